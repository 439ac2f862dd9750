//! A secondary's answers. Any of its nodes can give them: all that they share is in the ledger.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use wasctl_host::Role;
use wasctl_objects::AccountId;
use wasctl_objects::replica::{self, Shown};
use wasctl_partition::{Blob, Change, Moment, Row, Side};
use wasctl_proto::{Epoch, Error, ErrorKind, Message, Result, Timestamp};
use wasctl_stream::{DEFAULT_POLICY, Span};

use crate::Geo;
use crate::ledger::{Copy, Cut, Ledger, Naming, overtaken};
use crate::protocol::{Action, Greeting, Request, Step};

/// A step that takes longer goes on, and the shipper asks again.
const STEP_WAIT: Duration = Duration::from_secs(2);
const POLICIES_KEPT: Duration = Duration::from_secs(2);

/// The names of the stamp's policies, and when they were read.
pub(crate) type KnownPolicies = Mutex<Option<(Instant, BTreeSet<String>)>>;

#[async_trait]
impl Role for Geo {
    async fn answer(&self, message: Message) -> Result<Message> {
        let (account, request) = Request::unpack(&message)?;
        match request {
            Request::Hello(epoch) => Message::pack(&self.greet(account, epoch).await?),
            Request::Confirm { epoch, cut, as_of } => Message::pack(&self.confirm(account, epoch, cut, as_of).await?),
            Request::Step(step) => {
                let (geo, fence) = (self.clone(), step.fence);
                let flight = self.fly((account, fence), async move { geo.step(account, step).await }.boxed());
                match timeout(STEP_WAIT, flight).await {
                    Ok(ledger) => Message::pack(&Some(ledger?.copy_behind(fence)?)),
                    Err(_) => Message::pack(&None::<Copy>),
                }
            }
            Request::Store { epoch, policy } => {
                Message::pack(&self.store(account, epoch, &policy, message.data).await?)
            }
            Request::Locate { at, rows } => {
                let spans = |row: Option<Row>| row.iter().flat_map(|row| &row.blobs).filter_map(Blob::span).collect();
                let found = self.0.partitions.rows(&rows, Some(at)).await?;
                Message::pack(&found.into_iter().map(spans).collect::<Vec<Vec<Span>>>())
            }
            Request::Digest(spans) => Message::pack(&self.digests(&spans).await),
            Request::Apply { fence, changes, containers } => {
                Message::pack(&self.apply(account, fence, changes, containers).await?)
            }
            Request::Note { fence, progress } => {
                let note = |ledger: &mut Ledger| {
                    ledger.copy_behind(fence)?.round()?.progress = progress.clone();
                    Ok(())
                };
                Message::pack(&self.update(account, &note).await.map(drop)?)
            }
            Request::Snapshots => Message::pack(&self.snapshots(account).await?),
            Request::Whole(moments) => Message::pack(&self.whole(&moments).await?),
            Request::Report => Message::pack(&self.report(account).await?),
            Request::Flush { stamp, limit } => Message::pack(&self.flush_here(account, stamp, limit).await?),
        }
    }
}

impl Geo {
    async fn greet(&self, account: AccountId, epoch: Epoch) -> Result<Greeting> {
        let mut ledger = self.ledger(account).await?;
        let copy = ledger.copy(epoch)?.clone();
        let nodes = self.0.streams.members().await?.into_iter().map(|member| member.address).collect();
        Ok(Greeting { fence: ledger.fence, copy, nodes })
    }

    async fn confirm(&self, account: AccountId, epoch: Epoch, cut: u64, as_of: Timestamp) -> Result<()> {
        let shown = self.ledger(account).await?.copy(epoch)?.shown.filter(|shown| shown.origin.id == cut);
        replica::confirm(&self.0.partitions, account, Shown { moment: shown.ok_or_else(overtaken)?.at, as_of }).await
    }

    /// Nothing holds the bytes for long. If they are gone before a row points to them, that commit fails. No row
    /// changes, so this needs no fence, and may overtake the beginning of its round.
    async fn store(&self, account: AccountId, epoch: Epoch, policy: &str, data: Bytes) -> Result<(Span, bool)> {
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

    async fn apply(&self, account: AccountId, fence: u64, changes: Vec<Change>, containers: Vec<u64>) -> Result<()> {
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

    /// A step that leaves rows to be put back does that behind a fence of its own, between the old and the new.
    async fn step(&self, account: AccountId, step: Step) -> Result<Ledger> {
        let between = !step.fence;
        let mut ledger = self.name_snapshot(account, self.ledger(account).await?).await?;
        if ledger.fence == step.after {
            let kept = self.keep_for(account, &step, ledger.copy(step.epoch)?).await?;
            ledger = self.update(account, &|ledger| advance(ledger, &step, kept.as_ref())).await?;
            ledger = self.name_snapshot(account, ledger).await?;
        }
        if let Some(undo) = ledger.copy_behind(between).ok().and_then(|copy| copy.undo) {
            self.undo(account, undo, between).await?;
            let undone = |ledger: &mut Ledger| {
                if let Ok(copy) = ledger.copy_behind(between) {
                    copy.undo = None;
                    ledger.fence = step.fence;
                }
                Ok(())
            };
            ledger = self.update(account, &undone).await?;
        }
        Ok(ledger)
    }

    /// Keeps the moment that a step calls for, and checks that it differs from its base by just what was sent.
    /// So no stray write or lost row, whatever its cause, is ever shown or promoted.
    async fn keep_for(&self, account: AccountId, step: &Step, copy: &mut Copy) -> Result<Option<Moment>> {
        let (ranges, base, sum) = match &step.action {
            Action::Begin { .. } => return Ok(None),
            Action::Snapshot { snapshot, base, sum } => (snapshot.ranges.clone(), Side::At(*base), *sum),
            Action::Seal { sum } | Action::Show { sum } => {
                let round = copy.round()?;
                if round.whole.is_some() {
                    return Ok(None);
                }
                self.0.partitions.observe(round.to.clock);
                (account.ranges(), round.from.map_or(Side::Nothing, |from| Side::At(from.at)), *sum)
            }
        };
        let kept = self.keep(account, step.after, &ranges).await?;
        if self.sum(&ranges, base, kept.at).await? == sum {
            return Ok(Some(kept));
        }
        let fresh = self.fresh();
        let abandon = |ledger: &mut Ledger| {
            let copy = ledger.copy_behind(step.after)?;
            if copy.round()?.whole.is_none() {
                copy.abandon();
            }
            ledger.fence = fresh;
            Ok(())
        };
        self.update(account, &abandon).await.and(Err(differs()))
    }
}

fn advance(ledger: &mut Ledger, step: &Step, kept: Option<&Moment>) -> Result<()> {
    if [step.fence, !step.fence].contains(&ledger.fence) {
        return Ok(());
    }
    ledger.copy(step.epoch)?;
    let (copy, mut naming) = (ledger.copy_behind(step.after)?, None);
    let whole = |copy: &mut Copy| {
        let round = copy.round()?;
        round.whole.or(kept.map(|kept| Cut { origin: round.to, at: kept.at })).ok_or_else(overtaken)
    };
    match &step.action {
        Action::Begin { from, to } => copy.begin(*from, *to)?,
        Action::Seal { .. } => copy.round()?.whole = Some(whole(copy)?),
        Action::Snapshot { snapshot, .. } => {
            copy.snapshot_at = kept.map(|kept| kept.at);
            naming = kept.map(|kept| Naming { kept: kept.clone(), snapshot: (**snapshot).clone() });
        }
        Action::Show { .. } => whole(copy).map(|whole| copy.show(whole))?,
    }
    ledger.fence = if copy.undo.is_some() { !step.fence } else { step.fence };
    (ledger.epoch, ledger.naming) = (step.epoch, naming);
    Ok(())
}

fn differs() -> Error {
    ErrorKind::Conflict.because("the secondary's rows are not those that were sent, so they are sent again")
}
