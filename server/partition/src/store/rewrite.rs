//! Makes one checkpoint out of a memory table, or out of several checkpoints.

use std::sync::Arc;

use wasctl_proto::Result;

use super::segment::SegmentBuilder;
use super::{Checkpoint, Cursor, Memtable, Reading, Retention, SegmentWriter};
use crate::name::{KeyRange, NameRange, Space};
use crate::outcome;
use crate::row::{Entry, Row};

/// This many checkpoints of about one size are merged.
const TIER: usize = 4;
const MOST_CHECKPOINTS: usize = 12;
/// A rewrite lets other tasks run after this many entries. A cold read on its thread waits for dozens of such turns.
const ENTRIES_A_TURN: usize = 16;

/// How many of the newest checkpoints to merge, given their sizes, newest first. A checkpoint is
/// rewritten only along with half as many newer bytes, so a byte is rewritten O(log n) times.
pub(crate) fn worth_compacting(sizes: &[u64]) -> Option<usize> {
    let (mut newer, mut run) = (0, 0);
    for (number, &size) in sizes.iter().enumerate() {
        if size <= 2 * newer {
            run = number + 1;
        }
        newer += size;
    }
    (run >= TIER).then_some(run).or((sizes.len() > MOST_CHECKPOINTS).then_some(TIER))
}

pub(crate) struct Rewrite<'a> {
    writer: SegmentWriter<'a>,
    memtable: Option<&'a Arc<Memtable>>,
    inputs: &'a [Arc<Checkpoint>],
    retention: Retention,
    /// No layer lies below those being rewritten, so a deletion hides nothing there.
    is_bottom: bool,
    spaces: std::array::IntoIter<Space, { Space::STORED.len() }>,
    cursor: Option<Cursor<'a>>,
    /// The last entry that was kept. Older versions may yet be folded into it.
    kept: Option<Entry>,
    output: Checkpoint,
    entries_read: usize,
    bytes_written: u64,
}

impl<'a> Rewrite<'a> {
    pub(crate) fn new(
        writer: SegmentWriter<'a>,
        memtable: Option<&'a Arc<Memtable>>,
        inputs: &'a [Arc<Checkpoint>],
        names: &NameRange,
        retention: Retention,
        is_bottom: bool,
    ) -> Self {
        let (spaces, output) = (Space::STORED.into_iter(), Checkpoint { segments: Vec::new(), names: names.clone() });
        Self {
            writer,
            memtable,
            inputs,
            retention,
            is_bottom,
            spaces,
            cursor: None,
            kept: None,
            output,
            entries_read: 0,
            bytes_written: 0,
        }
    }

    /// Writes the next segment, of about so many bytes. Returns false once there is none.
    pub(crate) async fn step(&mut self, bytes: usize) -> Result<bool> {
        let mut builder = SegmentBuilder::default();
        while builder.size() < bytes.max(1)
            && let Some(entry) = self.next_kept().await?
        {
            builder.add(entry, self.writer.tuning.block_bytes)?;
        }
        let Some(segment) = self.writer.write(builder).await? else { return Ok(false) };
        self.bytes_written += u64::from(segment.record.len());
        self.output.segments.push(segment);
        Ok(true)
    }

    pub(crate) fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    pub(crate) fn finish(self) -> Option<Arc<Checkpoint>> {
        (!self.output.is_empty()).then(|| self.output.into())
    }

    /// The next entry to write. It reads one ahead, since a version that is dropped leaves its growth to the one that
    /// replaced it, and a deletion can go only if no older version stays.
    async fn next_kept(&mut self) -> Result<Option<Entry>> {
        let (horizon, outcome_floor, is_bottom) =
            (self.retention.horizon, self.retention.outcome_floor, self.is_bottom);
        loop {
            let mut next = self.next_input().await?;
            if let Some(entry) = &mut next {
                let newer = self.kept.as_mut().filter(|kept| kept.key == entry.key);
                if is_bottom {
                    // Here the live bytes are known exactly, whatever the writers knew.
                    let counts = newer.is_none() && entry.key.space == Space::Rows;
                    entry.version.growth = entry.version.row.as_ref().filter(|_| counts).map_or(0, Row::live_bytes);
                }
                if let Some(newer) =
                    newer.filter(|newer| !self.retention.needs(&entry.key, entry.version.at, newer.version.at))
                {
                    newer.version.growth += entry.version.growth;
                    continue;
                }
            }
            let Some(entry) = std::mem::replace(&mut self.kept, next) else {
                match self.kept {
                    Some(_) => continue,
                    None => return Ok(None),
                }
            };
            let is_oldest = is_bottom && self.kept.as_ref().is_none_or(|older| older.key != entry.key);
            let hides_nothing = is_oldest && entry.version.row.is_none() && entry.version.at <= horizon;
            if !hides_nothing && !outcome::is_older(&entry.key, outcome_floor) {
                return Ok(Some(entry));
            }
        }
    }

    async fn next_input(&mut self) -> Result<Option<Entry>> {
        loop {
            if let Some(cursor) = &mut self.cursor
                && let Some(entry) = cursor.next().await?
            {
                self.entries_read += 1;
                if self.entries_read.is_multiple_of(ENTRIES_A_TURN) {
                    tokio::task::yield_now().await;
                }
                return Ok(Some(entry));
            }
            let Some(space) = self.spaces.next() else { return Ok(None) };
            let range = KeyRange::of_names(space, &self.output.names);
            self.cursor =
                Some(Cursor::new(self.writer.reader, self.memtable, self.inputs, &range, Reading::Everything));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checkpoints_stay_few_and_bytes_are_seldom_rewritten() {
        let (mut sizes, mut rewritten) = (Vec::new(), 0);
        for _ in 0..10_000 {
            sizes.insert(0, 1);
            while let Some(count) = worth_compacting(&sizes) {
                let merged: u64 = sizes.drain(..count).sum();
                sizes.insert(0, merged);
                rewritten += merged;
            }
            assert!(sizes.len() <= MOST_CHECKPOINTS);
        }
        assert!(rewritten < 15 * 10_000, "{rewritten}");
    }
}
