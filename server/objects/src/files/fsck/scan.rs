//! Reads the rows of a whole account in order, page by page.

use bytes::Bytes;
use wasctl_partition::{NameRange, Partitions, Row, Transaction};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Message, Result, Timestamp};

use crate::files::{Request, TABLE, parse_name};

const PAGE_ROWS: usize = 2048;

pub(crate) struct Scan<'a> {
    partitions: &'a Partitions,
    /// The name and key to go on from.
    next: Option<(Bytes, Bytes)>,
    until: Option<Bytes>,
    snapshot: Option<Timestamp>,
}

impl<'a> Scan<'a> {
    /// With no snapshot, each page is of a later moment than the one before.
    pub(crate) fn new(partitions: &'a Partitions, names: NameRange, snapshot: Option<Timestamp>) -> Self {
        Self { partitions, next: Some((names.start, Bytes::new())), until: names.end, snapshot }
    }

    /// Rows in order, each with its directory and key. A page can be empty without being the last.
    pub(crate) async fn page(&mut self) -> Result<Option<Vec<(DirectoryId, Bytes, Row)>>> {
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

pub(crate) async fn answer(tx: &mut Transaction, from: Bytes, until: Option<Bytes>) -> Result<Message> {
    let page = tx.scan_table(from, until, PAGE_ROWS).await?;
    Message::pack(&(page.rows, page.next))
}
