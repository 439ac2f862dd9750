//! A container's snapshot is a moment, so a secondary has to go through that state to keep it.
//!
//! Once a round's rows have arrived and are kept, the container is taken back to each snapshot that the secondary
//! lacks, the newest first, and then put forward again from the secondary's own moment. So a snapshot that is deleted
//! while it is being sent costs the round nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use futures::future::try_join_all;
use wasctl_objects::{AccountId, SNAPSHOT_MOMENTS, replica, snapshot_anchors};
use wasctl_partition::{Anchor, Change, Kind, Moment, Side};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::Geo;
use crate::ledger::{Ledger, Naming, overtaken};
use crate::luggage::Before;
use crate::protocol::{Action, Request};
use crate::shipper::Shipper;
use crate::walk::{Progress, Walk};

const ROWS_AT_ONCE: usize = 512;
const CHECKED_AT_ONCE: usize = 64;

fn deletion(Anchor { name, row }: &Anchor) -> Change {
    Change { kind: Kind::Row, name: name.clone(), key: row.clone(), old: None, new: None }
}

impl Geo {
    pub(crate) async fn snapshots(&self, account: AccountId) -> Result<Vec<Moment>> {
        self.0.partitions.moments(&account.ranges(), SNAPSHOT_MOMENTS).await
    }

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

    /// The snapshots that the account has at a moment, and those that it has not.
    async fn sort_out(&self, snapshots: Vec<Moment>, at: Timestamp) -> Result<(Vec<Moment>, Vec<Moment>)> {
        let (mut there, mut absent) = (Vec::new(), Vec::new());
        for some in snapshots.chunks(ROWS_AT_ONCE) {
            let rows: Vec<_> =
                some.iter().map(|moment| (moment.anchor.name.clone(), moment.anchor.row.clone())).collect();
            for (snapshot, row) in some.iter().zip(self.0.partitions.rows(&rows, Some(at)).await?) {
                if row.is_some() { &mut there } else { &mut absent }.push(snapshot.clone());
            }
        }
        Ok((there, absent))
    }
}

impl Shipper {
    /// Deletes the rows that a clearing has spared for snapshots which are gone by `at`.
    pub(crate) async fn delete_stale_snapshots(&self, at: Timestamp) -> Result<()> {
        let (_, stale) = self.geo.sort_out(self.link.ask(&Request::Snapshots).await?, at).await?;
        for some in stale.chunks(ROWS_AT_ONCE) {
            let changes = some.iter().map(|snapshot| deletion(&snapshot.anchor)).collect();
            self.link.ask::<()>(&Request::Apply { fence: self.link.fence, changes, containers: Vec::new() }).await?;
        }
        Ok(())
    }

    /// Sends the snapshots of the moment `at` that the secondary lacks. It has all rows of that moment, which sum to `sum`.
    pub(crate) async fn send_snapshots(&mut self, at: Timestamp, sum: u64) -> Result<()> {
        let mut wanted = self.geo.snapshots(self.account).await?;
        let names: BTreeSet<_> = wanted.iter().map(|snapshot| snapshot.name.clone()).collect();
        self.snapshots_there.retain(|name| names.contains(name));
        wanted.retain(|snapshot| !self.snapshots_there.contains(&snapshot.name));
        (wanted, _) = self.geo.sort_out(wanted, at).await?;
        if wanted.is_empty() {
            return Ok(());
        }
        let mut theirs: Vec<Moment> = self.link.ask(&Request::Snapshots).await?;
        theirs.retain(|snapshot| names.contains(&snapshot.name) && !self.snapshots_there.contains(&snapshot.name));
        for some in theirs.chunks(CHECKED_AT_ONCE) {
            self.snapshots_there.extend(self.link.ask::<Vec<String>>(&Request::Whole(some.into())).await?);
        }
        wanted.retain(|snapshot| !self.snapshots_there.contains(&snapshot.name));
        if wanted.is_empty() {
            return Ok(());
        }
        self.link.step(Action::Seal { sum }, self.geo.fresh()).await?;
        let whole = self.link.copy.round()?.whole.ok_or_else(overtaken)?.at;
        wanted.sort_by_key(|snapshot| {
            (snapshot.ranges.first().map(|(_, names)| names.start.clone()), Reverse(snapshot.at))
        });
        for chain in wanted.chunk_by(|one, other| one.ranges == other.ranges) {
            let (mut from, mut base) = (at, whole);
            for snapshot in chain {
                if !self.geo.is_kept(&snapshot.ranges, snapshot.at).await? {
                    continue;
                }
                let sides = (Side::At(from), Side::At(snapshot.at));
                let kinds = &[Kind::Row, Kind::Mark];
                let walk = Walk::new(&self.geo.0.partitions, &snapshot.ranges, kinds, sides, &Progress::default());
                let sum = self.transfer(Before::Base(base), at).run(walk, None, None).await?;
                let keep = Action::Snapshot { snapshot: snapshot.clone().into(), base, sum };
                self.link.step(keep, self.geo.fresh()).await?;
                (from, base) = (snapshot.at, self.link.copy.snapshot_at.ok_or_else(overtaken)?);
                self.snapshots_there.insert(snapshot.name.clone());
            }
        }
        Ok(())
    }
}
