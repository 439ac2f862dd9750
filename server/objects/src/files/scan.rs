//! Reads the rows of a whole account or container, for the work that has to see them all.

use std::collections::BTreeMap;

use bytes::Bytes;
use wasctl_partition::{NameRange, Partitions, Row, Transaction};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{ExtentId, Message, Result, Timestamp};

use super::{Request, TABLE, parse_name};
use crate::Objects;
use crate::encoding::key;

const PAGE_ROWS: usize = 2048;

/// The directories whose ids start with these numbers: an account's, and then a container's.
pub(super) fn names_under(numbers: &[u64]) -> NameRange {
    NameRange::with_prefix(key(b'd', numbers))
}

pub(super) struct Scan<'a> {
    partitions: &'a Partitions,
    /// The name and key to go on from.
    next: Option<(Bytes, Bytes)>,
    until: Option<Bytes>,
    snapshot: Option<Timestamp>,
}

impl<'a> Scan<'a> {
    /// With no snapshot, each page is of a later moment than the one before.
    pub(super) fn new(partitions: &'a Partitions, names: NameRange, snapshot: Option<Timestamp>) -> Self {
        Self { partitions, next: Some((names.start, Bytes::new())), until: names.end, snapshot }
    }

    /// Rows in order, each with its directory and key. A page can be empty without being the last.
    pub(super) async fn page(&mut self) -> Result<Option<Vec<(DirectoryId, Bytes, Row)>>> {
        let Some((name, from)) = self.next.take() else { return Ok(None) };
        let (name, request) = (TABLE.name(name), Message::pack(&Request::Scan { from, until: self.until.clone() })?);
        let reply = match self.snapshot {
            Some(snapshot) => self.partitions.call_at(&name, snapshot, request).await?,
            None => self.partitions.call(&name, None, request).await?,
        };
        let rows: Vec<(Bytes, Bytes, Row)>;
        (rows, self.next) = reply.unpack()?;
        rows.into_iter()
            .map(|(name, key, row)| Ok((parse_name(&TABLE.name(name))?.1, key, row)))
            .collect::<Result<_>>()
            .map(Some)
    }
}

pub(super) async fn answer(tx: &mut Transaction, from: Bytes, until: Option<Bytes>) -> Result<Message> {
    let page = tx.scan_table(from, until, PAGE_ROWS).await?;
    Message::pack(&(page.rows, page.next))
}

impl Objects {
    pub(super) async fn policies_of_extents(&self) -> Result<BTreeMap<ExtentId, String>> {
        let mut policies = BTreeMap::new();
        loop {
            let page = self.streams.extents(policies.keys().next_back().copied().unwrap_or(ExtentId(0))).await?;
            if page.is_empty() {
                return Ok(policies);
            }
            policies.extend(page.into_iter().map(|extent| (extent.id, extent.policy)));
        }
    }
}
