//! What a node remembers of its partitions' checkpoints. A span's bytes never change, so nothing here
//! is ever out of date.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use wasctl_proto::{Result, decode};
use wasctl_stream::{Span, Streams};

use super::segment::{self, Index, Segment};
use crate::name::Key;
use crate::row::Entry;

/// Forgets what was used least recently, to stay within a number of bytes.
pub(super) struct Cache<K, V> {
    capacity: usize,
    contents: Mutex<Contents<K, V>>,
}

struct Contents<K, V> {
    values: LinkedHashMap<K, (V, usize)>,
    bytes: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    fn new(capacity: usize) -> Self {
        Self { capacity, contents: Mutex::new(Contents { values: LinkedHashMap::new(), bytes: 0 }) }
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        self.contents.lock().values.to_back(key).map(|(value, _)| value.clone())
    }

    pub(super) fn insert(&self, key: K, value: V, bytes: usize) {
        let contents = &mut *self.contents.lock();
        contents.bytes += bytes;
        contents.bytes -= contents.values.insert(key, (value, bytes)).map_or(0, |(_, bytes)| bytes);
        while contents.bytes > self.capacity
            && let Some((_, (_, bytes))) = contents.values.pop_front()
        {
            contents.bytes -= bytes;
        }
    }
}

/// Reads checkpoints, through the caches.
pub(crate) struct Reader {
    pub(super) streams: Streams,
    indexes: Cache<Span, Arc<Index>>,
    blocks: Cache<Span, Arc<Vec<Entry>>>,
    /// A key's newest entry in a segment.
    pub(super) rows: Cache<(Span, Key), Entry>,
}

impl Reader {
    pub(crate) fn new(streams: Streams, cache_bytes: usize) -> Self {
        let (half, quarter) = (cache_bytes / 2, cache_bytes / 4);
        Self { streams, indexes: Cache::new(half), blocks: Cache::new(quarter), rows: Cache::new(quarter) }
    }

    pub(super) async fn index(&self, segment: &Segment) -> Result<Arc<Index>> {
        match self.indexes.get(&segment.record) {
            Some(index) => Ok(index),
            None => Ok(self.keep_index(segment, decode(&Box::pin(self.streams.read(segment.index())).await?)?)),
        }
    }

    pub(super) fn keep_index(&self, segment: &Segment, index: Index) -> Arc<Index> {
        let index = Arc::new(index);
        self.indexes.insert(segment.record, index.clone(), index.size());
        index
    }

    pub(super) async fn block(&self, segment: &Segment, place: Range<u32>) -> Result<Arc<Vec<Entry>>> {
        let span = segment.record.slice(place);
        if let Some(block) = self.blocks.get(&span) {
            return Ok(block);
        }
        let block = Arc::new(segment::entries(&Box::pin(self.streams.read(span)).await?)?);
        self.blocks.insert(span, block.clone(), block.iter().map(Entry::size).sum());
        Ok(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_the_least_recently_used() {
        let cache = Cache::new(30);
        (0..3).for_each(|n| cache.insert(n, n, 10));
        cache.insert(2, 2, 10);
        assert_eq!(cache.get(&0), Some(0));
        cache.insert(3, 3, 10);
        assert_eq!([0, 1, 2, 3].map(|n| cache.get(&n)), [Some(0), None, Some(2), Some(3)]);
    }
}
