//! A container's snapshot is a moment, so a secondary has to go through that state to keep it.
//!
//! Once a round's rows have arrived and are kept, the container is taken back to each snapshot that the secondary
//! lacks, the newest first, and then put forward again from the secondary's own moment. So a snapshot that is deleted
//! while it is being sent costs the round nothing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use wasctl_partition::{Kind, Moment, Side};
use wasctl_proto::{Result, Timestamp};

use super::luggage::Before;
use super::shipper::Shipper;
use crate::ledger::overtaken;
use crate::moments::{ROWS_AT_ONCE, deletion};
use crate::protocol::{Action, Request};
use crate::walk::{Progress, Walk};

const CHECKED_AT_ONCE: usize = 64;

impl Shipper {
    /// Deletes the rows that a clearing has spared for snapshots which are gone by `at`.
    pub(super) async fn delete_stale_snapshots(&self, at: Timestamp) -> Result<()> {
        let (_, stale) = self.sort_out(self.link.ask(&Request::Snapshots).await?, at).await?;
        for some in stale.chunks(ROWS_AT_ONCE) {
            let changes = some.iter().map(|snapshot| deletion(&snapshot.anchor)).collect();
            self.link.ask::<()>(&Request::Apply { fence: self.link.fence, changes, containers: Vec::new() }).await?;
        }
        Ok(())
    }

    /// Sends the snapshots of the moment `at` that the secondary lacks. It has all rows of that moment, which sum to `sum`.
    pub(super) async fn send_snapshots(&mut self, at: Timestamp, sum: u64) -> Result<()> {
        let mut wanted = self.lacking_snapshots(at).await?;
        if wanted.is_empty() {
            return Ok(());
        }
        self.link.step(Action::Seal { sum }).await?;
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
                self.link.step(keep).await?;
                (from, base) = (snapshot.at, self.link.copy.snapshot_at.ok_or_else(overtaken)?);
                self.snapshots_there.insert(snapshot.name.clone());
            }
        }
        Ok(())
    }

    /// The secondary is asked only about those that it has not been seen to have.
    async fn lacking_snapshots(&mut self, at: Timestamp) -> Result<Vec<Moment>> {
        let mut wanted = self.geo.snapshots(self.account).await?;
        let names: BTreeSet<_> = wanted.iter().map(|snapshot| snapshot.name.clone()).collect();
        self.snapshots_there.retain(|name| names.contains(name));
        wanted.retain(|snapshot| !self.snapshots_there.contains(&snapshot.name));
        (wanted, _) = self.sort_out(wanted, at).await?;
        if wanted.is_empty() {
            return Ok(wanted);
        }
        let mut theirs: Vec<Moment> = self.link.ask(&Request::Snapshots).await?;
        theirs.retain(|snapshot| names.contains(&snapshot.name) && !self.snapshots_there.contains(&snapshot.name));
        for some in theirs.chunks(CHECKED_AT_ONCE) {
            self.snapshots_there.extend(self.link.ask::<Vec<String>>(&Request::Whole(some.into())).await?);
        }
        wanted.retain(|snapshot| !self.snapshots_there.contains(&snapshot.name));
        Ok(wanted)
    }

    /// The snapshots that the account has at a moment, and those that it has not.
    async fn sort_out(&self, snapshots: Vec<Moment>, at: Timestamp) -> Result<(Vec<Moment>, Vec<Moment>)> {
        let (mut there, mut absent) = (Vec::new(), Vec::new());
        for some in snapshots.chunks(ROWS_AT_ONCE) {
            let rows: Vec<_> =
                some.iter().map(|moment| (moment.anchor.name.clone(), moment.anchor.row.clone())).collect();
            for (snapshot, row) in some.iter().zip(self.geo.0.partitions.rows(&rows, Some(at)).await?) {
                if row.is_some() { &mut there } else { &mut absent }.push(snapshot.clone());
            }
        }
        Ok((there, absent))
    }
}
