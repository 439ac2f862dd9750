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
const TABLES: [Table; 3] = [files::TABLE, tables::TABLE, queues::TABLE];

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

/// Follows the writes to the partitions that this node serves. It asks no other node.
#[derive(Default)]
pub struct StoredWatch(TallyWatch);

impl StoredWatch {
    /// The accounts whose levels may have changed since the last call, and all those of a partition that has been
    /// loaded since.
    pub fn changed(&mut self, partitions: &Partitions) -> BTreeSet<AccountId> {
        let changed = partitions.tallies_changed(&mut self.0);
        changed.iter().filter_map(|name| Tally::parse(name)).map(|(account, _)| account).collect()
    }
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

impl Objects {
    pub async fn stored(&self, account: AccountId) -> Result<Stored> {
        stored(&self.partitions, account).await
    }

    /// Of every account that has anything on this stamp: also copies, and what deleted ones have left.
    pub async fn stored_by_account(&self) -> Result<BTreeMap<AccountId, Level>> {
        Ok(levels(&Box::pin(self.partitions.tallies(&whole_stamp())).await?, |account, _| account))
    }
}
