//! The snapshots of containers on a secondary. `primary/snapshots.rs` says how they get there.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use wasctl_objects::{AccountId, replica, snapshot_anchors};
use wasctl_partition::Moment;
use wasctl_proto::{ErrorKind, Result};

use crate::Geo;
use crate::ledger::{Ledger, Naming};
use crate::moments::{ROWS_AT_ONCE, deletion};

impl Geo {
    /// Gives its name to the snapshot that the ledger has waiting, if any. Only a moment that has been checked ever
    /// gets such a name, so this can be repeated however late.
    pub(crate) async fn name_snapshot(&self, account: AccountId, ledger: Ledger) -> Result<Ledger> {
        let Some(Naming { kept, snapshot }) = &ledger.naming else { return Ok(ledger) };
        match self.0.partitions.keep_again(&Moment { at: kept.at, ..snapshot.clone() }).await {
            // Another node has done it, and let go of the moment.
            Err(error) if error.kind == ErrorKind::Expired => {}
            named => named?,
        }
        let named = |now: &mut Ledger| {
            now.naming.take_if(|naming| naming.kept == *kept);
            Ok(())
        };
        self.update(account, &named).await
    }

    /// The names of those that are neither half taken nor half released.
    pub(crate) async fn whole(&self, moments: &[Moment]) -> Result<Vec<String>> {
        let kept = try_join_all(moments.iter().map(|moment| self.is_kept(&moment.ranges, moment.at))).await?;
        Ok(moments.iter().zip(kept).filter(|(_, is_kept)| *is_kept).map(|(moment, _)| moment.name.clone()).collect())
    }

    /// A cut can name a snapshot that was deleted soon after, and whose moment never came or has been let go.
    pub(crate) async fn delete_hollow_snapshots(&self, account: AccountId, fence: u64) -> Result<()> {
        let kept: BTreeSet<_> = self.snapshots(account).await?.into_iter().map(|moment| moment.anchor).collect();
        let mut hollow = snapshot_anchors(&self.0.partitions, account).await?;
        hollow.retain(|anchor| !kept.contains(anchor));
        for some in hollow.chunks(ROWS_AT_ONCE) {
            self.0
                .partitions
                .apply(some.iter().map(deletion).collect(), Some(&replica::guard(account, fence)?))
                .await?;
        }
        Ok(())
    }
}
