//! What accounts store, as their users count it. Each table says what its rows weigh, and the partitions keep the sums.

mod figures;
mod recount;

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::ops::Add;

use bytes::Bytes;
pub use figures::Holder;
pub(crate) use figures::{Figures, Tally};
pub use recount::Recount;
use serde::{Deserialize, Serialize};
use wasctl_partition::{NameRange, PartitionName, Partitions, Ranges, Share, Table, TallyWatch, Weight};
use wasctl_proto::{Result, Timestamp};

use crate::{AccountId, Objects, collections, files, queues, tables};

/// Those whose rows count.
pub(crate) const TABLES: [Table; 3] = [files::TABLE, tables::TABLE, queues::TABLE];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub bytes: u64,
    pub objects: u64,
}

impl Add for Level {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_add(other.bytes), objects: self.objects.saturating_add(other.objects) }
    }
}

impl Sum for Level {
    fn sum<I: Iterator<Item = Self>>(levels: I) -> Self {
        levels.fold(Self::default(), Add::add)
    }
}

/// Partitions are asked at slightly different times, so a sum of writes that are under way can be below zero.
impl From<Weight> for Level {
    fn from(weight: Weight) -> Self {
        let Figures { bytes, objects, .. } = weight.into();
        Self { bytes: bytes.max(0).cast_unsigned(), objects: objects.max(0).cast_unsigned() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stored {
    /// The levels have every commit that returned before this time.
    pub at: Timestamp,
    /// None is zero.
    pub levels: BTreeMap<Holder, Level>,
}

impl Stored {
    pub fn total(&self) -> Level {
        self.levels.values().copied().sum()
    }
}

/// Where levels may have changed in this node's partitions since the last call with `watch`, with all of a partition
/// that has been loaded since. It asks no other node.
pub(crate) fn changed(partitions: &Partitions, watch: &mut TallyWatch) -> BTreeSet<(AccountId, Table)> {
    let changed = partitions.tallies_changed(watch);
    let tallies = changed.iter().filter_map(|name| Tally::parse(name));
    tallies.map(|(account, tally)| (account, tally.holder().table())).collect()
}

/// What a row of any table counts for. One that cannot be read counts for nothing.
pub(crate) fn weigh(name: &PartitionName, key: &[u8], value: &Bytes) -> Option<Share> {
    match name.table {
        files::TABLE => files::weigh(name, key, value),
        tables::TABLE | queues::TABLE => collections::weigh(name, key, value),
        _ => None,
    }
}

/// The names of an account under which rows count.
pub(crate) fn ranges(account: AccountId) -> Ranges {
    account.ranges().into_iter().filter(|(table, _)| TABLES.contains(table)).collect()
}

fn whole_stamp() -> Ranges {
    TABLES.map(|table| (table, NameRange::default())).into()
}

/// The tallies that are not zero, gathered by what `group` makes of each.
fn levels<K: Ord>(tallies: &BTreeMap<Bytes, Weight>, group: impl Fn(AccountId, Tally) -> K) -> BTreeMap<K, Level> {
    let mut levels = BTreeMap::<K, Level>::new();
    for (name, &weight) in tallies.iter().filter(|(_, weight)| Level::from(**weight) != Level::default()) {
        if let Some((account, tally)) = Tally::parse(name) {
            let level = levels.entry(group(account, tally)).or_default();
            *level = *level + weight.into();
        }
    }
    levels
}

/// Whatever this stamp is for the account. It costs a call to each of its partitions, which answer from memory.
pub async fn stored(partitions: &Partitions, account: AccountId) -> Result<Stored> {
    let at = partitions.now();
    let tallies = Box::pin(partitions.tallies(&ranges(account))).await?;
    Ok(Stored { at, levels: levels(&tallies, |_, tally| tally.holder()) })
}

/// As [`stored`], for one object table.
pub(crate) async fn levels_in(
    partitions: &Partitions,
    account: AccountId,
    table: Table,
) -> Result<BTreeMap<Holder, Level>> {
    let ranges: Ranges = account.ranges().into_iter().filter(|(own, _)| *own == table).collect();
    Ok(levels(&Box::pin(partitions.tallies(&ranges)).await?, |_, tally| tally.holder()))
}

impl Objects {
    pub async fn stored(&self, account: AccountId) -> Result<Stored> {
        stored(&self.partitions, account).await
    }

    /// Of every account that has anything on this stamp: also copies, and what deleted ones have left.
    pub async fn stored_by_account(&self) -> Result<BTreeMap<AccountId, Level>> {
        Ok(levels(&Box::pin(self.partitions.tallies(&whole_stamp())).await?, |account, _| account))
    }
}
