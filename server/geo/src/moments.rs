//! The moments that a stamp keeps of an account, and the way back to one of them.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use wasctl_objects::{ACCOUNT_TABLE, AccountId, SNAPSHOT_MOMENTS, replica, usage};
use wasctl_partition::{Anchor, Change, Kind, Moment, NameRange, Side, Table};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::Geo;
use crate::ledger::{Ledger, Undo};
use crate::walk::Progress;

const PREFIX: &str = "geo/";
const RELEASED_AT_ONCE: usize = 16;
/// Of the rows of snapshots, in one call.
pub(crate) const ROWS_AT_ONCE: usize = 512;

/// Deletes the row of a snapshot. Its moment then goes for lack of an anchor.
pub(crate) fn deletion(Anchor { name, row }: &Anchor) -> Change {
    Change { kind: Kind::Row, name: name.clone(), key: row.clone(), old: None, new: None }
}

fn prefix_of(account: AccountId, ticket: u64) -> String {
    format!("{PREFIX}{:x}/{ticket:x}/", account.0)
}

impl Geo {
    /// The moment stays while the ledger has the ticket, or lists it as a cut.
    pub(crate) async fn keep(&self, account: AccountId, ticket: u64, ranges: &[(Table, NameRange)]) -> Result<Moment> {
        // A name of its own, so that a try which comes late replaces nothing.
        let name = format!("{}{:x}", prefix_of(account, ticket), self.fresh());
        self.0.partitions.keep_moment(&name, ranges, replica::anchor(account)).await
    }

    /// The moments of the account's containers, which users know as snapshots.
    pub(crate) async fn snapshots(&self, account: AccountId) -> Result<Vec<Moment>> {
        self.0.partitions.moments(&account.ranges(), SNAPSHOT_MOMENTS).await
    }

    /// Whether every partition of the ranges can still be read at this time.
    pub(crate) async fn is_kept(&self, ranges: &[(Table, NameRange)], at: Timestamp) -> Result<bool> {
        match self.0.partitions.changed_since(ranges, &[], at).await {
            Err(error) if error.kind == ErrorKind::Expired => Ok(false),
            asked => asked.map(|_| true),
        }
    }

    /// The moments that will never be needed again. They are listed before the ledger is read, which makes that so.
    pub(crate) async fn needless(&self, account: AccountId) -> Result<Vec<Moment>> {
        let mut moments = self.0.partitions.moments(&account.ranges(), PREFIX).await?;
        let ledger = self.ledger(account).await?;
        moments.retain(|moment| !needs(&ledger, account, moment));
        Ok(moments)
    }

    pub(crate) async fn release(&self, moments: &[Moment]) -> Result<()> {
        for some in moments.chunks(RELEASED_AT_ONCE) {
            try_join_all(some.iter().map(|moment| self.0.partitions.release_moment(moment))).await?;
        }
        Ok(())
    }

    /// The sum of the difference between two of this stamp's moments.
    pub(crate) async fn sum(&self, ranges: &[(Table, NameRange)], from: Side, to: Timestamp) -> Result<u64> {
        let mut changes = self.0.partitions.changes(ranges, &[Kind::Row, Kind::Mark], from, Side::At(to));
        let mut progress = Progress::default();
        while let Some(page) = changes.next().await? {
            progress.pass(&page);
        }
        Ok(progress.sum)
    }

    /// Puts the account's rows back, behind `fence`. The rows of snapshots outlast a clearing, since those would go
    /// with them, and the moment that is shown meanwhile still has them. So does the ledger of a deleted account.
    pub(crate) async fn undo(&self, account: AccountId, undo: Undo, fence: u64) -> Result<()> {
        let (to, snapshots) = match undo {
            Undo::To(at) => (Side::At(at), Vec::new()),
            Undo::ToNothing => (Side::Nothing, self.snapshots(account).await?),
        };
        let spared: BTreeSet<_> = snapshots.iter().map(|moment| (&moment.anchor.name, &moment.anchor.row)).collect();
        let guard = replica::guard(account, fence)?;
        let mut ranges = account.ranges();
        if usage::was_deleted_here(&self.0.partitions, account).await? {
            ranges.retain(|(table, _)| *table != ACCOUNT_TABLE);
        }
        let mut changes = self.0.partitions.changes(&ranges, Kind::ALL, Side::Now, to);
        while let Some(mut page) = changes.next().await? {
            page.retain(|change| change.kind != Kind::Row || !spared.contains(&(&change.name, &change.key)));
            match self.0.partitions.apply(page, Some(&guard)).await {
                // Collection has moved bytes that the page points to.
                Err(error) if error.kind == ErrorKind::Expired => return Err(ErrorKind::Unavailable.because(error)),
                applied => applied?,
            }
        }
        Ok(())
    }
}

fn needs(ledger: &Ledger, account: AccountId, moment: &Moment) -> bool {
    ledger.cuts().iter().any(|cut| cut.at == moment.at)
        || ledger.naming.as_ref().is_some_and(|naming| naming.kept.name == moment.name)
        || ledger.tickets().into_iter().any(|ticket| moment.name.starts_with(&prefix_of(account, ticket)))
}
