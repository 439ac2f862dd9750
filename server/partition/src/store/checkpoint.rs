//! A checkpoint is a list of segments. After a split both children list the same ones, each for its own names.

use std::cmp::Reverse;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp, decode};

use super::segment::{self, Segment, SegmentBuilder, SegmentWriter, position};
use super::{Moves, Reader};
use crate::name::{Key, KeyRange, NameRange, Space};
use crate::row::{Entry, Version};

/// A sorted run of versions that never changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(super) segments: Vec<Segment>,
    /// Entries of other names are left over from before a split, and are never shown. After a merge they
    /// would bring deleted rows back.
    pub(super) names: NameRange,
}

impl Checkpoint {
    pub(super) async fn get(&self, reader: &Reader, key: &Key, at: Timestamp) -> Result<Option<Version>> {
        let wanted = (key, Reverse(at));
        let segment = self.segments.get(self.segments.partition_point(|segment| segment.summary.is_before(wanted)));
        let Some(segment) = segment.filter(|segment| segment.first <= *key && self.names.contains(&key.name)) else {
            return Ok(None);
        };
        let index = reader.index(segment).await?;
        if !index.bloom.may_hold(key) {
            return Ok(None);
        }
        if let Some(entry) = reader.rows.get(&(segment.record, key.clone())).filter(|entry| entry.version.at <= at) {
            return Ok(Some(entry.version));
        }
        let Some(place) = index.place(index.seek(wanted)) else { return Ok(None) };
        let block = reader.block(segment, place).await?;
        let found = block.partition_point(|entry| position(entry) < wanted);
        let Some(entry) = block.get(found).filter(|entry| entry.key == *key) else { return Ok(None) };
        if block[..found].last().is_some_and(|before| before.key != *key) {
            reader.rows.insert((segment.record, entry.key.clone()), entry.clone(), 2 * entry.size());
        }
        Ok(Some(entry.version.clone()))
    }

    /// The part of the checkpoint that holds these names. It reads only around the two ends.
    pub(crate) async fn clip(&self, reader: &Reader, names: &NameRange) -> Result<Self> {
        let names = self.names.intersect(names);
        let ranges = Space::STORED.map(|space| KeyRange::of_names(space, &names));
        let rows = KeyRange::of_names(Space::Rows, &names);
        let mut segments = Vec::new();
        for segment in &self.segments {
            if ranges.iter().any(|range| overlaps(range, &segment.first, &segment.summary.last)) {
                let mut segment = segment.clone();
                segment.summary.growth = growth_within(reader, &segment, &rows).await?;
                segments.push(segment);
            }
        }
        Ok(Self { segments, names })
    }

    /// The numbers of the segments that can have keys of the range.
    pub(crate) fn segments_in(&self, range: &KeyRange) -> Vec<usize> {
        let range = range.clip(&self.names);
        let has_some = |segment: &Segment| overlaps(&range, &segment.first, &segment.summary.last);
        (0..self.segments.len()).filter(|&number| has_some(&self.segments[number])).collect()
    }

    /// Writes a segment anew, if any of its rows point to bytes that have moved. Yields the size of what that replaced.
    ///
    /// Intents stay as they are. Whoever resolves one may have read it already, and counts on it to keep those extents.
    pub(crate) async fn repoint(&mut self, number: usize, moves: &Moves, writer: SegmentWriter<'_>) -> Result<u64> {
        let mut entries = segment::entries(&writer.reader.streams.read(self.segments[number].blocks()).await?)?;
        entries.retain(|entry| self.names.contains(&entry.key.name));
        let stored = entries.iter_mut().filter(|entry| entry.key.space == Space::Rows);
        let stored = stored.filter_map(|entry| entry.version.row.as_mut());
        if !stored.fold(false, |has_moved, row| has_moved | moves.repoint(row)) {
            return Ok(0);
        }
        let mut builder = SegmentBuilder::default();
        for entry in entries {
            builder.add(entry, writer.tuning.block_bytes)?;
            tokio::task::consume_budget().await;
        }
        let Some(segment) = writer.write(builder).await? else { return Ok(0) };
        Ok(std::mem::replace(&mut self.segments[number], segment).record.len().into())
    }

    /// Reads every byte, and fails unless the entries are in order and their indexes find them.
    pub(crate) async fn verify(&self, reader: &Reader) -> Result<()> {
        let mut before: Option<Entry> = None;
        for segment in &self.segments {
            let index: segment::Index = decode(&reader.streams.read(segment.index()).await?)?;
            let blocks = reader.streams.read(segment.blocks()).await?;
            for (number, place) in (0..).map_while(|number| Some((number, index.place(number)?))) {
                for entry in segment::entries(blocks.get(place.start as usize..place.end as usize).unwrap_or(&[]))? {
                    let in_order = before.as_ref().is_none_or(|before| position(before) < position(&entry));
                    if !in_order || !index.bloom.may_hold(&entry.key) || index.seek(position(&entry)) != number {
                        let extent = segment.record.extent();
                        return Err(
                            ErrorKind::Damaged.because(format_args!("rows are out of order in extent {extent}"))
                        );
                    }
                    before = Some(entry);
                }
            }
        }
        Ok(())
    }

    /// Names at even steps through the stored rows.
    pub(crate) async fn sample_names(&self, reader: &Reader) -> Result<Vec<Bytes>> {
        const ENOUGH: usize = 16;
        let mut keys: Vec<Key> = self.segments.iter().map(|segment| segment.first.clone()).collect();
        if keys.len() < ENOUGH {
            for segment in &self.segments {
                keys.extend(reader.index(segment).await?.blocks.iter().map(|block| block.last.clone()));
            }
        }
        keys.retain(|key| key.space == Space::Rows && self.names.contains(&key.name));
        Ok(keys.into_iter().map(|key| key.name).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.segments.iter().map(|segment| u64::from(segment.record.len())).sum()
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = ExtentId> {
        self.segments.iter().map(|segment| segment.record.extent())
    }

    pub(super) fn growth(&self) -> i64 {
        self.segments.iter().map(|segment| segment.summary.growth).sum()
    }
}

fn overlaps(range: &KeyRange, first: &Key, last: &Key) -> bool {
    range.start <= *last && range.reaches(first)
}

async fn growth_within(reader: &Reader, segment: &Segment, rows: &KeyRange) -> Result<i64> {
    let covers = |first: &Key, last: &Key| rows.contains(first) && rows.contains(last);
    if covers(&segment.first, &segment.summary.last) {
        return Ok(segment.summary.growth);
    }
    if !overlaps(rows, &segment.first, &segment.summary.last) {
        return Ok(0);
    }
    let index = reader.index(segment).await?;
    let (mut first, mut growth) = (&segment.first, 0);
    for (number, block) in index.blocks.iter().enumerate() {
        if covers(first, &block.last) {
            growth += block.growth;
        } else if let Some(place) = index.place(number).filter(|_| overlaps(rows, first, &block.last)) {
            let entries = reader.block(segment, place).await?;
            let within = entries.iter().filter(|entry| rows.contains(&entry.key));
            growth += within.map(|entry| entry.version.growth).sum::<i64>();
        }
        first = &block.last;
    }
    Ok(growth)
}
