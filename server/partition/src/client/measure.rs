//! How much is stored under some names.

use wasctl_proto::Result;

use super::Partitions;
use crate::{Kind, NameRange, PartitionReport, Row, Side, Table};

impl Partitions {
    /// The bytes of the rows in these ranges, with their blobs. `partitions` is what [`Self::list`] gave. One that lies
    /// wholly within a range knows its size; in any other, the rows have to be read.
    pub async fn bytes_in(&self, ranges: Vec<(Table, NameRange)>, partitions: &[PartitionReport]) -> Result<u64> {
        let mut bytes = 0;
        for (table, names) in ranges {
            for PartitionReport { range, stats, .. } in partitions.iter().filter(|partition| partition.table == table) {
                let shared = range.intersect(&names);
                if let Some(stats) = stats.filter(|_| shared == *range) {
                    bytes += stats.live_bytes;
                    continue;
                }
                let mut changes = self.changes(&[(table, shared)], Kind::ROWS, Side::Nothing, Side::Now);
                while let Some(page) = changes.next().await? {
                    bytes +=
                        page.iter().filter_map(|change| change.new.as_ref()).map(Row::live_bytes).sum::<i64>() as u64;
                }
            }
        }
        Ok(bytes)
    }
}
