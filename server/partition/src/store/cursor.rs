//! Reads several layers as one.

use std::cmp::Reverse;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use wasctl_proto::{Result, Timestamp};

use super::segment::Summary;
use super::{Checkpoint, Memtable, Reader, segment};
use crate::name::KeyRange;
use crate::row::Entry;

/// A memory table is copied out in pages that double between these sizes, since most scans are short.
const FIRST_PAGE_KEYS: usize = 8;
const LARGEST_PAGE_KEYS: usize = 512;
/// To decode a whole segment at once would keep other calls off the thread for milliseconds.
const DECODED_AT_ONCE: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Reading {
    /// For each key the version that was newest at this time, through the caches.
    At(Timestamp),
    /// Every version from after the first time up to the second, through the caches. Blocks with none are not read.
    Between(Timestamp, Timestamp),
    /// Every version, a whole segment at a time, past the caches.
    Everything,
}

impl Reading {
    fn skips(self, run: &Summary) -> bool {
        matches!(self, Self::Between(after, until) if !run.reaches_into(after, until))
    }
}

pub(crate) struct Cursor<'a> {
    reader: &'a Reader,
    reading: Reading,
    sources: Vec<Source<'a>>,
}

struct Source<'a> {
    feed: Feed<'a>,
    /// What is left to read, as far as the feed needs to know.
    range: KeyRange,
    page: Arc<Vec<Entry>>,
    next: usize,
    /// The rest of a segment that was read whole. It comes before what the feed has.
    undecoded: Bytes,
}

enum Feed<'a> {
    Memory {
        table: &'a Memtable,
        keys: usize,
    },
    /// With no block, the next is the first in the segment that reaches the range.
    Stored {
        checkpoint: &'a Checkpoint,
        segment: usize,
        block: Option<usize>,
    },
    Ended,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(
        reader: &'a Reader,
        memtables: impl IntoIterator<Item = &'a Arc<Memtable>>,
        checkpoints: &'a [Arc<Checkpoint>],
        range: &KeyRange,
        reading: Reading,
    ) -> Self {
        let page = Arc::<Vec<Entry>>::default();
        let source = |feed, range| Source { feed, range, page: page.clone(), next: 0, undecoded: Bytes::new() };
        let memory =
            memtables.into_iter().map(|table| source(Feed::Memory { table, keys: FIRST_PAGE_KEYS }, range.clone()));
        let stored = checkpoints.iter().map(|checkpoint| {
            let range = range.clip(&checkpoint.names);
            let segment = checkpoint.segments.partition_point(|segment| segment.summary.last < range.start);
            source(Feed::Stored { checkpoint, segment, block: None }, range)
        });
        Self { reader, reading, sources: memory.chain(stored).collect() }
    }

    /// Deletions are entries too.
    pub(crate) async fn next(&mut self) -> Result<Option<Entry>> {
        loop {
            let Some(entry) = self.take().await? else { return Ok(None) };
            match self.reading {
                Reading::Everything => return Ok(Some(entry)),
                Reading::Between(after, until) if after < entry.version.at && entry.version.at <= until => {
                    return Ok(Some(entry));
                }
                Reading::Between(..) => {}
                Reading::At(at) if entry.version.at > at => {}
                Reading::At(_) => {
                    for source in &mut self.sources {
                        while source.fill(self.reader, self.reading).await?.is_some_and(|older| older.key == entry.key)
                        {
                            source.next += 1;
                        }
                    }
                    return Ok(Some(entry));
                }
            }
        }
    }

    async fn take(&mut self) -> Result<Option<Entry>> {
        for source in &mut self.sources {
            source.fill(self.reader, self.reading).await?;
        }
        let heads = self.sources.iter().enumerate().filter_map(|(number, source)| Some((number, source.head()?)));
        let Some((number, entry)) = heads.min_by_key(|(_, entry)| &entry.key) else { return Ok(None) };
        let entry = entry.clone();
        self.sources[number].next += 1;
        Ok(Some(entry))
    }
}

impl Source<'_> {
    fn head(&self) -> Option<&Entry> {
        self.page.get(self.next).filter(|entry| self.range.reaches(&entry.key))
    }

    async fn fill(&mut self, reader: &Reader, reading: Reading) -> Result<Option<&Entry>> {
        while self.next >= self.page.len() && !matches!(self.feed, Feed::Ended) {
            self.turn_page(reader, reading).await?;
        }
        Ok(self.head())
    }

    async fn turn_page(&mut self, reader: &Reader, reading: Reading) -> Result<()> {
        match &mut self.feed {
            Feed::Stored { .. } if !self.undecoded.is_empty() => {
                let (page, bytes) = segment::first_entries(&self.undecoded, DECODED_AT_ONCE)?;
                self.undecoded.advance(bytes);
                (self.next, self.page) = (page.partition_point(|entry| entry.key < self.range.start), page.into());
            }
            Feed::Memory { table, keys } => {
                (self.page, self.next) = (table.page(&self.range, reading, *keys).into(), 0);
                match self.page.last().filter(|_| self.page.len() >= *keys) {
                    Some(last) => (self.range.start, *keys) = (last.key.successor(), LARGEST_PAGE_KEYS.min(*keys * 2)),
                    None => self.feed = Feed::Ended,
                }
            }
            Feed::Stored { checkpoint, segment: number, block } => {
                let Some(segment) = checkpoint.segments.get(*number).filter(|next| self.range.reaches(&next.first))
                else {
                    self.feed = Feed::Ended;
                    return Ok(());
                };
                if reading.skips(&segment.summary) {
                    *number += 1;
                    return Ok(());
                }
                if let Reading::Everything = reading {
                    self.undecoded = Box::pin(reader.streams.read(segment.blocks())).await?;
                    *number += 1;
                    return Ok(());
                }
                let index = reader.index(segment).await?;
                let first = || index.seek((&self.range.start, Reverse(Timestamp(u64::MAX))));
                let mut wanted = block.unwrap_or_else(first);
                while let Some(skipped) = index.blocks.get(wanted).filter(|block| reading.skips(block)) {
                    wanted = if self.range.reaches(&skipped.last) { wanted + 1 } else { index.blocks.len() };
                }
                let Some(place) = index.place(wanted) else {
                    (*number, *block) = (*number + 1, None);
                    return Ok(());
                };
                self.page = reader.block(segment, place).await?;
                *block = Some(wanted + 1);
                self.next = self.page.partition_point(|entry| entry.key < self.range.start);
            }
            Feed::Ended => {}
        }
        Ok(())
    }
}
