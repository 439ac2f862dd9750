//! The log-structured merge tree: memory tables over checkpoints, which lie in a stream.
//!
//! Every layer holds versions in the order of their keys, and a key's versions newest first. For any
//! one key, a layer's versions are newer than those of every layer below it.

mod bloom;
mod cache;
mod checkpoint;
mod cursor;
mod memtable;
mod retention;
mod rewrite;
mod segment;
mod spans;

use std::sync::Arc;

pub(crate) use cache::Reader;
pub(crate) use checkpoint::Checkpoint;
pub(crate) use cursor::{Cursor, Reading};
pub(crate) use memtable::Memtable;
pub(crate) use retention::{Keeps, Kept, Retention};
pub(crate) use rewrite::{Rewrite, worth_compacting};
pub(crate) use segment::SegmentWriter;
pub(crate) use spans::{Cover, Moves};
use wasctl_proto::{Result, Timestamp};

use crate::name::Key;
use crate::row::Version;

/// The layers of one partition at one moment, newest first. Only `memtable` still changes.
#[derive(Clone, Default)]
pub(crate) struct Layers {
    pub(crate) memtable: Arc<Memtable>,
    /// The memory table that is being written out.
    pub(crate) frozen: Option<Arc<Memtable>>,
    pub(crate) checkpoints: Vec<Arc<Checkpoint>>,
    /// Versions that only a read before this time would see may be gone, unless a moment keeps them.
    pub(crate) horizon: Timestamp,
}

impl Layers {
    pub(crate) fn memtables(&self) -> impl Iterator<Item = &Arc<Memtable>> {
        [&self.memtable].into_iter().chain(&self.frozen)
    }

    pub(crate) async fn get(&self, reader: &Reader, key: &Key, at: Timestamp) -> Result<Option<Version>> {
        if let Some(version) = self.memtables().find_map(|table| table.get(key, at)) {
            return Ok(Some(version));
        }
        for checkpoint in &self.checkpoints {
            if let Some(version) = checkpoint.get(reader, key, at).await? {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    pub(crate) fn live_bytes(&self) -> u64 {
        let stored = self.checkpoints.iter().map(|checkpoint| checkpoint.growth());
        self.memtables().map(|table| table.growth()).chain(stored).sum::<i64>().max(0) as u64
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        self.memtables().map(|table| table.bytes()).sum()
    }
}
