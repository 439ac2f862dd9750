//! Reads tallies. A range has to hold all of a tally's names, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use futures::future::try_join_all;
use wasctl_proto::{Result, Timestamp};

use super::Partitions;
use crate::protocol::{Request, Survey};
use crate::transaction::Cancel;
use crate::{NameRange, Share, Table, Weight};

/// How far someone has followed the tallies of this node's partitions, by each one's load.
#[derive(Default)]
pub struct TallyWatch(BTreeMap<u64, Timestamp>);

/// One partition's part of some tallies.
pub struct PinnedTallies {
    pub names: NameRange,
    /// When its rows were as the shares count them.
    pub at: Timestamp,
    pub shares: Vec<Share>,
}

impl Partitions {
    /// The tallies of these names that are not zero, with every commit that returned before this call. It reads no
    /// row and costs no append.
    pub async fn tallies(&self, ranges: &[(Table, NameRange)]) -> Result<BTreeMap<Bytes, Weight>> {
        let mut tallies = BTreeMap::<_, Weight>::new();
        for (_, share) in self.sums(ranges).await? {
            *tallies.entry(share.tally).or_default() += share.weight;
        }
        tallies.retain(|_, weight| !weight.is_zero());
        Ok(tallies)
    }

    async fn sums(&self, ranges: &[(Table, NameRange)]) -> Result<Vec<(Bytes, Share)>> {
        Ok(self.survey::<Vec<_>>(ranges, Survey::Tallies).await?.concat())
    }

    /// Lets go of the sums of tallies that have come to nothing only in their total.
    pub(super) async fn cancel_sums(&self) -> Result<()> {
        for table in self.fetch_map().await?.iter().map(|route| route.placement.table).collect::<BTreeSet<_>>() {
            let mut tallies = BTreeMap::<Bytes, Vec<(Bytes, Share)>>::new();
            for sum in self.sums(&[(table, NameRange::default())]).await? {
                tallies.entry(sum.1.tally.clone()).or_default().push(sum);
            }
            for sums in tallies.into_values() {
                let total: Weight = sums.iter().map(|(_, share)| share.weight).sum();
                if let Some(first) = sums.first().filter(|_| total.is_zero()).map(|(name, _)| table.name(name.clone()))
                {
                    self.ask::<()>(&first, Request::Cancel(Cancel(sums))).await?;
                }
            }
        }
        Ok(())
    }

    /// The sum of the tallies, for ranges that do not overlap. It asks each partition from the first range to the last once.
    pub async fn total(&self, ranges: &[(Table, NameRange)]) -> Result<Weight> {
        let mut by_table = BTreeMap::<Table, Vec<NameRange>>::new();
        ranges.iter().for_each(|(table, names)| by_table.entry(*table).or_default().push(names.clone()));
        let of_table = |(table, mut ranges): (Table, Vec<NameRange>)| async move {
            ranges.sort_by(|one, other| one.start.cmp(&other.start));
            let start = ranges.first().map(|first| first.start.clone()).unwrap_or_default();
            let hull = NameRange { start, end: ranges.last().and_then(|last| last.end.clone()) };
            self.survey::<Weight>(&[(table, hull)], Survey::Total(ranges)).await
        };
        Ok(try_join_all(by_table.into_iter().map(of_table)).await?.into_iter().flatten().sum())
    }

    /// For comparing tallies with rows that are being written. Unless partitions are split or merged meanwhile, or a
    /// transaction across them is just being decided, the shares add up to what the rows weigh at those times.
    pub async fn pin_tallies(&self, table: Table, names: NameRange, lifetime: Duration) -> Result<Vec<PinnedTallies>> {
        let parts = self.walk(table, names, Survey::PinTallies(lifetime)).await?;
        Ok(parts.into_iter().map(|(names, (at, shares))| PinnedTallies { names, at, shares }).collect())
    }

    /// The tallies whose rows were written in this node's partitions since the last call, and all those of a partition
    /// that has been loaded since. Some may be there twice.
    pub fn tallies_changed(&self, watch: &mut TallyWatch) -> Vec<Bytes> {
        let (before, mut changed) = (std::mem::take(&mut watch.0), Vec::new());
        for partition in self.served_here() {
            let mut since = before.get(&partition.run).copied().unwrap_or_default();
            changed.extend(partition.tallies_changed(&mut since));
            watch.0.insert(partition.run, since);
        }
        changed
    }
}
