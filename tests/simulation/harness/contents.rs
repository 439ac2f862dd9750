//! Compares what two stamps have of an account, row by row and byte by byte.

use std::collections::BTreeMap;

use bytes::Bytes;
use wasctl_node::Node;
use wasctl_objects::{ACCOUNT_TABLE, AccountId};
use wasctl_partition::{Blob, Kind, NameRange, PartitionName, Side, Table};
use wasctl_proto::Result;

use super::stamp::Stamp;

/// Each row's value, and the bytes of its blobs.
pub(crate) type Rows = BTreeMap<(Kind, PartitionName, Bytes), (Bytes, Vec<Bytes>)>;

/// The account's rows, and those of each snapshot.
#[derive(PartialEq)]
pub(crate) struct Contents {
    pub(crate) rows: Rows,
    pub(crate) snapshots: BTreeMap<String, Rows>,
}

impl Stamp {
    /// One that runs, if any does.
    pub(crate) fn node(&self) -> Node {
        let runs = self.nodes.latest_runs();
        runs.iter().find(|node| !node.host.is_stopped()).unwrap_or(&runs[0]).clone()
    }

    pub(crate) async fn rows(&self, ranges: &[(Table, NameRange)], at: Side) -> Result<Rows> {
        let (mut changes, mut rows) =
            (self.partitions.changes(ranges, &[Kind::Row, Kind::Mark], Side::Nothing, at), Rows::new());
        while let Some(page) = changes.next().await? {
            for change in page {
                let (row, mut blobs) = (change.new.unwrap(), Vec::new());
                for span in row.blobs.iter().filter_map(Blob::span) {
                    blobs.push(self.streams.read(span).await?);
                }
                rows.insert((change.kind, change.name, change.key), (row.value, blobs));
            }
        }
        Ok(rows)
    }

    /// As a secondary shows them, and otherwise as they are now.
    pub(crate) async fn contents(&self, account: AccountId) -> Result<Contents> {
        let shown = wasctl_objects::replica::shown_in(&self.partitions, account).await?;
        let rows = self.rows(&account.ranges(), shown.map_or(Side::Now, |shown| Side::At(shown.moment))).await?;
        let mut snapshots = BTreeMap::new();
        for moment in self.partitions.moments(&account.ranges(), "snapshot/").await? {
            if rows.contains_key(&(Kind::Row, moment.anchor.name, moment.anchor.row)) {
                snapshots.insert(moment.name, self.rows(&moment.ranges, Side::At(moment.at)).await?);
            }
        }
        Ok(Contents { rows, snapshots })
    }

    /// Background work may change the primary between two looks, so this looks until they agree.
    pub(crate) async fn until_mirrored(&self, secondary: &Self, account: AccountId) {
        let agree = async || match (self.contents(account).await, secondary.contents(account).await) {
            (Ok(ours), Ok(theirs)) => ours == theirs,
            _ => false,
        };
        self.until("the secondary has what the primary has", agree).await;
    }

    /// Erases what bills need of deleted accounts, and nothing else, so that whatever is still there has leaked.
    pub(crate) async fn erase_ledgers(&self) -> Result<()> {
        let all = [(ACCOUNT_TABLE, NameRange::default())];
        let mut changes = self.partitions.changes(&all, &[Kind::Row], Side::Now, Side::Nothing);
        while let Some(mut page) = changes.next().await? {
            page.retain(|change| match &change.name.bytes[..] {
                [b'i', id @ ..] => id.len() == 8 && matches!(change.key.first(), Some(b'u' | b't' | b'h')),
                name => name == b"x",
            });
            self.partitions.apply(page, None).await?;
        }
        Ok(())
    }

    /// Whether no row and no moment of the account is left.
    pub(crate) async fn is_rid_of(&self, account: AccountId) -> bool {
        self.rows(&account.ranges(), Side::Now).await.is_ok_and(|rows| rows.is_empty())
            && self.partitions.moments(&account.ranges(), "").await.is_ok_and(|moments| moments.is_empty())
    }
}
