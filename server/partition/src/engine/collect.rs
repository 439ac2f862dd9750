//! The list of the blob stream: extents join it before a commit points into them, and leave it when
//! no version of any row does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::{ErrorKind, ExtentId, Message, Result};
use wasctl_stream::{Span, Writer};

use super::Partition;
use super::manifest::{DATA_EXTENT_BYTES, copy_stream_name, ids, trim};
use super::state::Listing;
use super::upkeep::Upkeep;
use crate::name::{Key, KeyRange, Space};
use crate::row::{Blob, Row};
use crate::store::{Cursor, Reading};
use crate::transaction::{Call, execute};
use crate::{Procedure, Transaction, points};

/// Live bytes are copied in records of about this size, and swapped for this many rows at a time.
const COPY_BYTES: usize = 2 << 20;
const SWAP_ROWS: usize = 256;

/// For each extent that a partition lists, the bytes in it that its rows point to.
pub(crate) type Usage = BTreeMap<ExtentId, u64>;

impl Partition {
    pub(super) async fn list(&self, extents: &BTreeSet<ExtentId>) -> Result<()> {
        self.context.host.press(points::COMMIT_BEFORE_LINK).await?;
        self.link(|state| extents.iter().filter(|extent| !state.listed.contains_key(extent)).copied().collect()).await
    }

    /// Lists the log's extents that hold attachments, so that the log can let go of them.
    pub(super) async fn link_log_extents(&self) -> Result<()> {
        self.link(|state| state.listed.iter().filter(|(_, listing)| !listing.linked).map(|(id, _)| *id).collect()).await
    }

    async fn link(&self, choose: impl FnOnce(&super::State) -> Vec<ExtentId>) -> Result<()> {
        let blobs = self.blobs.lock().await;
        let extents = self.look(choose);
        if extents.is_empty() {
            return Ok(());
        }
        blobs.link(&extents).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                ErrorKind::Expired.because(error).context("the bytes to commit were given up; send them again")
            }
            ErrorKind::Unavailable => error,
            _ => self.fail(error),
        })?;
        self.change(|state| {
            let used = state.latest;
            for extent in extents {
                state.listed.entry(extent).or_insert(Listing { used, linked: true }).linked = true;
            }
            Ok(())
        })
    }

    /// Sums what the rows and intents that `read` yields point to. Holding `upkeep` keeps their checkpoints.
    async fn usage<'a>(&self, upkeep: &mut Upkeep, read: impl Fn(&KeyRange) -> Cursor<'a>) -> Result<Usage> {
        let mut usage = Usage::new();
        for space in [Space::Rows, Space::Intents] {
            let mut cursor = read(&KeyRange::of_names(space, &self.names));
            while let Some(entry) = cursor.next().await? {
                for span in entry.version.row.iter().flat_map(Row::spans) {
                    *usage.entry(span.extent()).or_default() += u64::from(span.len());
                }
                self.checkpoint_if_due(upkeep).await?;
            }
        }
        Ok(usage)
    }

    /// What [`Self::tidy`] would find, with the extents that it would take off the list at zero.
    pub(crate) async fn weigh(&self) -> Result<Usage> {
        let upkeep = &mut *self.upkeep.lock().await;
        let (layers, now, listed): (_, _, Vec<_>) = self
            .look(|state| (state.layers.clone(), Reading::At(state.latest), state.listed.keys().copied().collect()));
        let rows = |range: &_| Cursor::new(&self.context.reader, layers.memtables(), &layers.checkpoints, range, now);
        let usage = self.usage(upkeep, rows).await?;
        Ok(listed.into_iter().map(|extent| (extent, 0)).chain(usage).collect())
    }

    /// Compacts, then takes the extents that nothing points into off the list.
    pub(crate) async fn tidy(&self) -> Result<Usage> {
        let _collecting = self.collecting.lock().await;
        // A crash may have left this behind.
        self.context.streams.delete(&copy_stream_name(self.id), self.epoch).await?;
        self.compact().await?;
        let upkeep = &mut *self.upkeep.lock().await;
        let manifest = upkeep.manifest.clone();
        let rows =
            |range: &_| Cursor::new(&self.context.reader, None, &manifest.checkpoints, range, Reading::Everything);
        let usage = self.usage(upkeep, rows).await?;

        self.context.host.press(points::COLLECT_BEFORE_UNLIST).await?;
        // A commit after the checkpoints has marked its extents as used. One that comes after this step
        // finds its extent unlisted, and has to link it again, which fails if it is gone.
        let blobs = self.blobs.lock().await;
        let kept: BTreeSet<ExtentId> = self.change(|state| {
            state.listed.retain(|extent, listing| listing.used > manifest.checkpointed || usage.contains_key(extent));
            Ok(state.listed.keys().copied().collect())
        })?;
        trim(&blobs, |extent| !kept.contains(&extent)).await?;
        Ok(ids(&blobs.extents().await?).map(|extent| (extent, usage.get(&extent).copied().unwrap_or(0))).collect())
    }

    /// Copies the bytes that `rows` point to out of `victims`, into new extents of `policy`. Yields how many
    /// and, if it stopped because they had reached `most_bytes`, the key to go on from.
    pub(crate) async fn evacuate(
        self: &Arc<Self>,
        victims: &BTreeSet<ExtentId>,
        policy: &str,
        rows: &KeyRange,
        most_bytes: u64,
        frees: bool,
    ) -> Result<(u64, Option<Key>)> {
        let _collecting = self.collecting.lock().await;
        let name = copy_stream_name(self.id);
        let copies = match frees {
            true => self.context.streams.open_collected(&name, self.epoch, DATA_EXTENT_BYTES, policy).await?,
            false => self.context.streams.open_blobs(&name, self.epoch, DATA_EXTENT_BYTES, policy).await?,
        };
        let copied = self.copy_all(victims, &copies, rows.clip(&self.names), most_bytes).await;
        let deleted = copies.delete().await;
        copied.and_then(|copied| deleted.map(|()| copied))
    }

    async fn copy_all(
        self: &Arc<Self>,
        victims: &BTreeSet<ExtentId>,
        copies: &Writer,
        mut rest: KeyRange,
        most_bytes: u64,
    ) -> Result<(u64, Option<Key>)> {
        let (mut batch, mut batch_bytes, mut copied) = (Vec::new(), 0, 0);
        loop {
            let page = self.glance(&rest, SWAP_ROWS).await?;
            for (key, row) in &page.rows {
                if copied >= most_bytes {
                    return Ok((copied + self.copy(batch, copies).await?, Some(key.clone())));
                }
                for span in row.spans().filter(|span| victims.contains(&span.extent())) {
                    let full = batch_bytes + span.len() as usize > COPY_BYTES || batch.len() >= SWAP_ROWS;
                    if full && !batch.is_empty() {
                        copied += self.copy(std::mem::take(&mut batch), copies).await?;
                        batch_bytes = 0;
                    }
                    batch.push((key.clone(), span));
                    // The rows are written again too, and a transaction holds only so much.
                    batch_bytes += span.len() as usize + row.size();
                }
            }
            match page.next {
                Some(next) => rest.start = next,
                None => return Ok((copied + self.copy(batch, copies).await?, None)),
            }
        }
    }

    async fn copy(self: &Arc<Self>, batch: Vec<(Key, Span)>, copies: &Writer) -> Result<u64> {
        let Some(home) = batch.first().map(|(key, _)| self.table.name(key.name.clone())) else { return Ok(0) };
        let (mut record, mut places) = (Vec::new(), BTreeMap::new());
        for span in batch.iter().map(|(_, span)| *span).collect::<BTreeSet<_>>() {
            match self.context.streams.read(span).await {
                Ok(bytes) => {
                    places.insert(span, record.len() as u32..(record.len() + bytes.len()) as u32);
                    record.extend_from_slice(&bytes);
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => {
                    tracing::warn!(partition = %self.id, %error, "bytes that cannot be read stay where they are")
                }
            }
        }
        let copied = record.len() as u64;
        // A record cannot be empty, though all its spans may be.
        record.resize(record.len().max(1), 0);
        let record = copies.append(Bytes::from(record)).await?;
        let copies = places.into_iter().map(|(span, place)| (span, record.slice(place))).collect();
        let swap = Swap { rows: batch.into_iter().map(|(key, _)| key).collect(), copies };
        self.context.host.press(points::COLLECT_BEFORE_SWAP).await?;
        execute(self, &swap, &home, Call::default()).await?;
        Ok(copied)
    }
}

/// Points rows to copies of their blobs, where they still point to the originals.
struct Swap {
    rows: BTreeSet<Key>,
    copies: BTreeMap<Span, Span>,
}

#[async_trait]
impl Procedure for Swap {
    async fn run(&self, tx: &mut Transaction, _: Message) -> Result<Message> {
        for key in &self.rows {
            let name = tx.home().table.name(key.name.clone());
            let Some(mut row) = tx.get(&name, key.row.clone()).await? else { continue };
            for blob in &mut row.blobs {
                if let Some(copy) = blob.span().and_then(|span| self.copies.get(&span)) {
                    *blob = Blob::Stored(*copy);
                }
            }
            tx.put(&name, key.row.clone(), row);
        }
        Ok(Message::default())
    }
}
