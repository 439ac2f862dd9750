//! The unit in which a checkpoint is stored: one record of the row stream.
//!
//! ```text
//! segment = block, ..., index       block = entry, ...
//! ```
//!
//! The manifest that lists a segment carries the version of this format.

use std::cmp::Reverse;
use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Result, Timestamp, encode};
use wasctl_stream::{Span, Writer};

use super::Reader;
use super::bloom::{self, Bloom};
use crate::Tuning;
use crate::name::Key;
use crate::row::{Entry, Version};

/// A place in the order of entries.
pub(super) type Position<'a> = (&'a Key, Reverse<Timestamp>);

pub(super) fn position(entry: &Entry) -> Position<'_> {
    (&entry.key, Reverse(entry.version.at))
}

/// Sums up a run of entries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) last: Key,
    last_at: Timestamp,
    /// Where the run ends in its segment.
    end: u32,
    pub(super) growth: i64,
    oldest: Timestamp,
    newest: Timestamp,
}

impl Summary {
    /// Whether the run can have a version from after one time, up to and including the other.
    pub(super) fn reaches_into(&self, after: Timestamp, until: Timestamp) -> bool {
        self.newest > after && self.oldest <= until
    }

    /// Sums up this run and the one that follows it.
    fn and(self, next: Self) -> Self {
        let (oldest, newest) = (self.oldest.min(next.oldest), self.newest.max(next.newest));
        Self { growth: self.growth + next.growth, oldest, newest, ..next }
    }

    pub(super) fn is_before(&self, wanted: Position) -> bool {
        (&self.last, Reverse(self.last_at)) < wanted
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    pub(super) record: Span,
    pub(super) first: Key,
    pub(super) summary: Summary,
}

impl Segment {
    pub(super) fn blocks(&self) -> Span {
        self.record.slice(0..self.summary.end)
    }

    pub(super) fn index(&self) -> Span {
        self.record.slice(self.summary.end..self.record.len())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) blocks: Vec<Summary>,
    pub(super) bloom: Bloom,
}

impl Index {
    /// The first block that has an entry at or after `wanted`.
    pub(super) fn seek(&self, wanted: Position) -> usize {
        self.blocks.partition_point(|block| block.is_before(wanted))
    }

    pub(super) fn place(&self, block: usize) -> Option<Range<u32>> {
        let end = self.blocks.get(block)?.end;
        Some(block.checked_sub(1).map_or(0, |before| self.blocks[before].end)..end)
    }

    pub(super) fn size(&self) -> usize {
        self.bloom.size() + self.blocks.iter().map(|block| size_of::<Summary>() + block.last.size()).sum::<usize>()
    }
}

/// The entries of one block, or of several in a row.
pub(super) fn entries(bytes: &[u8]) -> Result<Vec<Entry>> {
    Ok(first_entries(bytes, usize::MAX)?.0)
}

/// At most `count` of them, and how many bytes those took.
pub(super) fn first_entries(bytes: &[u8], count: usize) -> Result<(Vec<Entry>, usize)> {
    let (mut entries, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() && entries.len() < count {
        let entry;
        (entry, rest) = postcard::take_from_bytes(rest)
            .map_err(|error| ErrorKind::Damaged.because(error).context("cannot decode a checkpoint"))?;
        entries.push(entry);
    }
    Ok((entries, bytes.len() - rest.len()))
}

/// Gathers entries, in order, into a segment.
#[derive(Default)]
pub(super) struct SegmentBuilder {
    bytes: Vec<u8>,
    first: Option<Key>,
    blocks: Vec<Summary>,
    /// The block that is not full yet.
    open: Option<Summary>,
    hashes: Vec<u64>,
}

impl SegmentBuilder {
    pub(super) fn add(&mut self, entry: Entry, block_bytes: usize) -> Result<()> {
        self.bytes = postcard::to_extend(&entry, std::mem::take(&mut self.bytes))
            .map_err(|error| ErrorKind::Io.because(error).context("cannot encode"))?;
        self.first.get_or_insert_with(|| entry.key.clone());
        self.hashes.push(bloom::hash(&entry.key));
        let (Version { at, growth, .. }, end) = (entry.version, self.bytes.len() as u32);
        let added = Summary { last: entry.key, last_at: at, end, growth, oldest: at, newest: at };
        let block = match self.open.take() {
            Some(open) => open.and(added),
            None => added,
        };
        if (block.end - self.blocks.last().map_or(0, |before| before.end)) as usize >= block_bytes {
            self.blocks.push(block);
        } else {
            self.open = Some(block);
        }
        Ok(())
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// Where new segments go.
#[derive(Clone, Copy)]
pub(crate) struct SegmentWriter<'a> {
    pub(crate) reader: &'a Reader,
    pub(crate) rows: &'a Writer,
    pub(crate) tuning: &'a Tuning,
}

impl SegmentWriter<'_> {
    /// Appends the segment to the row stream, unless it is empty, and leaves its index in the cache.
    pub(super) async fn write(self, builder: SegmentBuilder) -> Result<Option<Segment>> {
        let SegmentBuilder { mut bytes, first, mut blocks, open, hashes } = builder;
        blocks.extend(open);
        let summary = blocks.iter().cloned().reduce(Summary::and);
        let (Some(first), Some(summary)) = (first, summary) else { return Ok(None) };
        let index = Index { blocks, bloom: Bloom::of(&hashes) };
        bytes.extend_from_slice(&encode(&index)?);
        let segment = Segment { record: self.rows.append(Bytes::from(bytes)).await?, first, summary };
        self.reader.keep_index(&segment, index);
        Ok(Some(segment))
    }
}

#[cfg(test)]
mod tests {
    use wasctl_proto::decode;

    use super::*;
    use crate::name::Space;
    use crate::row::{Row, Write};

    #[test]
    fn a_fuzzed_checkpoint_is_refused_or_can_be_searched() {
        let key = |number: u8| Key::new(Space::Rows, &"name".into(), vec![number]);
        let mut builder = SegmentBuilder::default();
        for number in 0..8 {
            builder.add(Write::internal(key(number), Some(Row::new("value"))).at(Timestamp(9)), 40).unwrap();
        }
        let summary = builder.blocks[1].clone();
        let record = decode(&encode(&(7_u64, 0_u64, 0_u32, 500_u32)).unwrap()).unwrap();
        let segment = encode(&Segment { record, first: key(0), summary }).unwrap();
        let index = encode(&Index { blocks: builder.blocks, bloom: Bloom::of(&builder.hashes) }).unwrap();
        for input in wasctl_fuzz::mutants(5000, &[&builder.bytes[..], &index, &segment]) {
            for entry in entries(&input).unwrap_or_default() {
                assert_eq!(entries(&encode(&entry).unwrap()).unwrap(), [entry]);
            }
            if let Ok(index) = decode::<Index>(&input) {
                let block = index.seek((&key(5), Reverse(Timestamp(9))));
                assert_eq!(index.place(block).is_some(), block < index.blocks.len());
                index.bloom.may_hold(&key(5));
            }
            if let Ok(segment) = decode::<Segment>(&input) {
                assert_eq!(segment.blocks().len() + segment.index().len(), segment.record.len());
            }
        }
    }
}
