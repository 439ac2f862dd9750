//! The receiving side. Any of the secondary's nodes can answer a shipper: all that they share is in the ledger.

mod snapshots;
mod steps;

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use wasctl_objects::AccountId;
use wasctl_objects::replica::{self, Shown};
use wasctl_partition::{Blob, Change, PartitionName, Row};
use wasctl_proto::{Epoch, ErrorKind, Result, Timestamp};
use wasctl_stream::{DEFAULT_POLICY, Span};

use crate::Geo;
use crate::ledger::{Copy, Ledger, overtaken};
use crate::protocol::{Greeting, Step};
use crate::walk::Progress;

/// A step that takes longer goes on, and the shipper asks again.
const STEP_WAIT: Duration = Duration::from_secs(2);
const POLICIES_KEPT: Duration = Duration::from_secs(2);

/// The names of the stamp's policies, and when they were read.
pub(crate) type KnownPolicies = Mutex<Option<(Instant, BTreeSet<String>)>>;

impl Geo {
    pub(crate) async fn greet(&self, account: AccountId, epoch: Epoch) -> Result<Greeting> {
        let mut ledger = self.ledger(account).await?;
        let copy = ledger.copy(epoch)?.clone();
        let nodes = self.0.streams.members().await?.into_iter().map(|member| member.address).collect();
        Ok(Greeting { fence: ledger.fence, copy, nodes })
    }

    pub(crate) async fn confirm(&self, account: AccountId, epoch: Epoch, cut: u64, as_of: Timestamp) -> Result<()> {
        let shown = self.ledger(account).await?.copy(epoch)?.shown.filter(|shown| shown.origin.id == cut);
        replica::confirm(&self.0.partitions, account, Shown { moment: shown.ok_or_else(overtaken)?.at, as_of }).await
    }

    /// None while the step is still being made.
    pub(crate) async fn follow_step(&self, account: AccountId, step: Step) -> Result<Option<Copy>> {
        let (geo, fence) = (self.clone(), step.fence);
        let flight = self.fly((account, fence), async move { geo.step(account, step).await }.boxed());
        let Ok(ledger) = timeout(STEP_WAIT, flight).await else { return Ok(None) };
        Ok(Some(ledger?.copy_behind(fence)?.clone()))
    }

    pub(crate) async fn note_progress(&self, account: AccountId, fence: u64, progress: Progress) -> Result<()> {
        let note = |ledger: &mut Ledger| {
            ledger.copy_behind(fence)?.round()?.progress = progress.clone();
            Ok(())
        };
        self.update(account, &note).await.map(drop)
    }

    pub(crate) async fn locate(&self, rows: &[(PartitionName, Bytes)], at: Timestamp) -> Result<Vec<Vec<Span>>> {
        let spans = |row: Option<Row>| row.iter().flat_map(|row| &row.blobs).filter_map(Blob::span).collect();
        Ok(self.0.partitions.rows(rows, Some(at)).await?.into_iter().map(spans).collect())
    }

    /// Nothing holds the bytes for long. If they are gone before a row points to them, that commit fails. No row
    /// changes, so this needs no fence, and may overtake the beginning of its round.
    pub(crate) async fn store(
        &self,
        account: AccountId,
        epoch: Epoch,
        policy: &str,
        data: Bytes,
    ) -> Result<(Span, bool)> {
        self.ledger(account).await?.copy(epoch)?;
        let has_policy = self.has_policy(policy).await?;
        Ok((self.0.front_end.store(if has_policy { policy } else { DEFAULT_POLICY }, data).await?, has_policy))
    }

    pub(crate) async fn has_policy(&self, policy: &str) -> Result<bool> {
        if let Some((read, names)) = &*self.0.policies.lock()
            && read.elapsed() < POLICIES_KEPT
        {
            return Ok(names.contains(policy));
        }
        let names = self.0.streams.policies().await?.into_keys().collect();
        Ok(self.0.policies.lock().insert((Instant::now(), names)).1.contains(policy))
    }

    pub(crate) async fn apply(
        &self,
        account: AccountId,
        fence: u64,
        changes: Vec<Change>,
        containers: Vec<u64>,
    ) -> Result<()> {
        let ranges = account.ranges();
        let is_own = |Change { name, .. }: &Change| {
            ranges.iter().any(|(table, names)| *table == name.table && names.contains(&name.bytes))
        };
        if !changes.iter().all(is_own) {
            return Err(ErrorKind::Invalid.because("a shipped row is not one of the account's"));
        }
        if !containers.is_empty() {
            let note = |ledger: &mut Ledger| {
                ledger.copy_behind(fence)?;
                ledger.converting.extend(containers.iter().map(|&container| (container, fence)));
                Ok(())
            };
            self.update(account, &note).await?;
        }
        self.0.partitions.apply(changes, Some(&replica::guard(account, fence)?)).await
    }
}
