//! Reads at a kept moment, from a transaction that runs at another time. What they find can never change, so
//! they are not checked at the commit.

use bytes::Bytes;
use wasctl_proto::{Result, Timestamp};

use super::{Page, Transaction};
use crate::name::{Key, KeyRange, Space};
use crate::protocol::{Request, View, When};
use crate::{PartitionName, Row, RowRange};

impl Transaction {
    /// The time that the whole run reads at, if its caller chose one. Such a run can change nothing.
    pub fn pinned(&self) -> Option<Timestamp> {
        self.is_pinned.then_some(self.snapshot.at)
    }

    /// The time of the moment that is kept of `name` under this name of its own.
    pub async fn moment(&mut self, name: &PartitionName, moment: &str) -> Result<Option<Timestamp>> {
        if self.is_local(name) {
            return Ok(self.partition.time_of(moment, &name.bytes));
        }
        let found = Box::pin(self.partition.context.partitions.ask(name, Request::TimeOf(moment.into()))).await;
        self.unless_failed(found)
    }

    pub async fn get_at(&mut self, at: Timestamp, name: &PartitionName, row: impl Into<Bytes>) -> Result<Option<Row>> {
        let (partition, key) = (&self.partition, Key::new(Space::Rows, &name.bytes, row));
        let read = async {
            if partition.has(name) {
                return partition.get(&partition.snapshot_at(&name.bytes, at).await?, &key).await;
            }
            let (_, row): (View, _) =
                partition.context.partitions.ask(name, Request::Get(When::Pinned(at), key)).await?;
            Ok((row, Timestamp(0)))
        };
        let found = Box::pin(read).await.map(|found| self.read_locally(found));
        self.unless_failed(found)
    }

    pub async fn scan_at(&mut self, at: Timestamp, name: &PartitionName, rows: RowRange, limit: usize) -> Result<Page> {
        let (partition, range) = (&self.partition, KeyRange::of_rows(&name.bytes, rows));
        let read = async {
            if partition.has(name) {
                return partition.scan(&partition.snapshot_at(&name.bytes, at).await?, &range, limit).await;
            }
            let request = Request::Scan(When::Pinned(at), range, limit);
            let (_, found): (View, _) = partition.context.partitions.ask(name, request).await?;
            Ok((found, Timestamp(0)))
        };
        let found = Box::pin(read).await.map(|found| self.read_locally(found));
        self.unless_failed(found).map(Page::of)
    }
}
