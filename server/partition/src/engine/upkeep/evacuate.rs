//! Moves live bytes out of extents.
//!
//! A move is no change to a row: every version that points to the bytes is pointed to their one copy, and keeps its
//! time. The order is copy, list the copy, then write the checkpoints' segments anew, and a manifest. A crash before
//! that leaves a copy that nothing points to.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use wasctl_proto::{ExtentId, Result};
use wasctl_stream::{Span, Writer};

use crate::engine::Partition;
use crate::engine::manifest::{DATA_EXTENT_BYTES, copy_stream_name};
use crate::name::{Key, KeyRange};
use crate::points;
use crate::protocol::Evacuate;
use crate::store::{Checkpoint, Cover, Cursor, Moves, Reading};

/// Live bytes are copied in records of about this size.
const RECORD_BYTES: usize = 2 << 20;
/// Rows are pointed to the copies after this much. Bytes that rows further apart than this many spans share, are
/// copied for each.
const BATCH_BYTES: u64 = 1 << 30;
const BATCH_SPANS: usize = 1 << 17;

/// Has commits point to the copies too, for as long as it lives.
struct Redirecting<'a>(&'a Partition);

impl Drop for Redirecting<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if state.moves.take().is_some() {
            // One that has read a row before the move would write the old pointers back.
            state.interrupt();
        }
    }
}

impl Partition {
    /// Yields how many bytes it copied and, if it stopped because they had reached `most_bytes`, the key to go on from.
    pub(crate) async fn evacuate(&self, order: &Evacuate) -> Result<(u64, Option<Key>)> {
        let &Evacuate { ref victims, ref policy, ref rows, most_bytes, frees } = order;
        let _collecting = self.collecting.lock().await;
        let _redirecting = Redirecting(self);
        let name = copy_stream_name(self.id);
        let copies = match frees {
            true => self.context.streams.open_collected(&name, self.epoch, DATA_EXTENT_BYTES, policy).await?,
            false => self.context.streams.open_blobs(&name, self.epoch, DATA_EXTENT_BYTES, policy).await?,
        };
        let copied = self.move_all(victims, &copies, rows.clip(&self.names), most_bytes).await;
        let deleted = copies.delete().await;
        copied.and_then(|copied| deleted.map(|()| copied))
    }

    async fn move_all(
        &self,
        victims: &BTreeSet<ExtentId>,
        copies: &Writer,
        mut rest: KeyRange,
        most_bytes: u64,
    ) -> Result<(u64, Option<Key>)> {
        let (mut moves, mut copied) = (Moves::default(), 0);
        loop {
            let is_wanted = |span: Span| victims.contains(&span.extent()) && moves.copy_of(span).is_none();
            let (spans, next) = self.gather(&rest, BATCH_BYTES.min(most_bytes - copied), is_wanted).await?;
            // What was copied before a failure is put to use, which may make the room that the rest lacked.
            let outcome = self.copy(spans, copies, &mut moves).await;
            let batch = KeyRange { start: rest.start.clone(), end: next.clone().or_else(|| rest.end.clone()) };
            self.repoint(moves.clone().into(), &batch).await?;
            copied += outcome?;
            match next {
                Some(next) if copied < most_bytes => rest.start = next,
                next => return Ok((copied, next)),
            }
            if moves.0.len() >= BATCH_SPANS {
                moves = Moves::default();
            }
        }
    }

    /// The wanted bytes of the first rows of a range, and the key of the row after those.
    async fn gather(
        &self,
        range: &KeyRange,
        most_bytes: u64,
        is_wanted: impl Fn(Span) -> bool,
    ) -> Result<(BTreeSet<Span>, Option<Key>)> {
        let (mut rest, mut cover) = (range.clone(), Cover::default());
        loop {
            let page = self.needed(&rest).await?;
            for versions in page.found.chunk_by(|one, other| one.key == other.key) {
                if cover.bytes() >= most_bytes.max(1) || cover.len() >= BATCH_SPANS {
                    return Ok((cover.take(), Some(versions[0].key.clone())));
                }
                let spans = versions.iter().flat_map(|version| version.row.spans());
                spans.filter(|span| is_wanted(*span)).for_each(|span| cover.add(span));
            }
            match page.next {
                Some(next) => rest.start = next,
                None => return Ok((cover.take(), None)),
            }
        }
    }

    async fn copy(&self, spans: BTreeSet<Span>, copies: &Writer, moves: &mut Moves) -> Result<u64> {
        let (mut spans, mut copied) = (spans.into_iter().peekable(), 0);
        while spans.peek().is_some() {
            let (mut record, mut places) = (Vec::new(), Vec::new());
            while let Some(span) =
                spans.next_if(|span| record.is_empty() || record.len() + span.len() as usize <= RECORD_BYTES)
            {
                match self.context.streams.read(span).await {
                    Ok(bytes) => {
                        places.push((span, record.len() as u32..(record.len() + bytes.len()) as u32));
                        record.extend_from_slice(&bytes);
                    }
                    Err(error) if error.is_transient() => return Err(error),
                    Err(error) => {
                        tracing::warn!(partition = %self.id, %error, "bytes that cannot be read stay where they are")
                    }
                }
            }
            copied += record.len() as u64;
            // A record cannot be empty, though all its spans may be.
            record.resize(record.len().max(1), 0);
            let record = copies.append(Bytes::from(record)).await?;
            moves.0.extend(places.into_iter().map(|(span, place)| (span, record.slice(place))));
        }
        Ok(copied)
    }

    async fn repoint(&self, moves: Arc<Moves>, rows: &KeyRange) -> Result<()> {
        if moves.0.is_empty() {
            return Ok(());
        }
        self.context.host.press(points::COLLECT_BEFORE_SWAP).await?;
        self.list(&moves.0.values().map(Span::extent).collect()).await?;
        let upkeep = &mut *self.upkeep.lock().await;
        let memtable = self.change(|state| {
            state.moves = Some(moves.clone());
            Ok(state.layers.memtable.clone())
        })?;
        let mut recent = Cursor::new(&self.context.reader, [&memtable], &[], rows, Reading::Everything);
        while let Some(entry) = recent.next().await? {
            if entry.version.row.is_some_and(|mut row| moves.repoint(&mut row)) {
                self.flush(upkeep).await?;
                break;
            }
        }

        let (stream, mut patched) = (upkeep.rows.clone(), Vec::new());
        for old in upkeep.manifest.checkpoints.clone() {
            let mut new = Checkpoint::clone(&old);
            for segment in old.segments_in(rows) {
                upkeep.replaced_bytes += new.repoint(segment, &moves, self.segment_writer(&stream)).await?;
                self.checkpoint_if_due(upkeep).await?;
            }
            patched.push(Arc::new(new));
        }
        let mut manifest = upkeep.manifest.clone();
        manifest.checkpoints.splice(manifest.checkpoints.len() - patched.len().., patched);
        self.install(upkeep, manifest).await.map_err(|error| self.fail(error))?;
        self.shed_replaced(upkeep).await
    }
}
