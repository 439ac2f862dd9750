//! Open directories. An offset stands for a name, so entries neither repeat nor vanish while others come and go.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use wasctl_proto::api::{DirectoryEntry, DirectoryId, Inode};

use super::cache::successor;
use super::{Blobs, Moment};
use crate::tree::{Caller, DOTS, Errno, Ino, Listed, Listings, Position, Result, Sink, list_dots};

/// The names of this many of the latest offsets are kept, and of the older ones each so-manieth.
const EXACT_OFFSETS: u64 = 1 << 16;
const LANDMARK_EVERY: u64 = 256;
const PLAIN_BATCH: usize = 256;
const BATCH_WITH_ATTRIBUTES: usize = 64;
const HOMES_AT_ONCE: usize = 16;

pub(super) struct Listing {
    pub(super) number: u64,
    /// For an offset, the key of the entry that came before it.
    keys: BTreeMap<u64, Bytes>,
}

impl Listing {
    /// The nearest known offset that is no later, and the key from which it goes on.
    fn resume(&self, offset: u64) -> (u64, Bytes) {
        self.keys.range(..=offset).next_back().map_or((DOTS, Bytes::new()), |(&known, key)| (known, successor(key)))
    }

    fn note(&mut self, offset: u64, key: Bytes) {
        self.keys.insert(offset, key);
        if let Some(old) = offset.checked_sub(EXACT_OFFSETS).filter(|old| old % LANDMARK_EVERY != 0) {
            self.keys.remove(&old);
        }
    }
}

#[async_trait]
impl Listings for Blobs {
    async fn open_directory(&self, caller: Caller, ino: Ino) -> Result<u64> {
        let id = self.id(ino)?;
        self.by_path(caller, async {
            self.check_paths(caller, &[id.number], self.moment()).await?;
            let mut state = self.state.lock();
            let handle = state.new_handle();
            state.listings.insert(handle, Listing { number: id.number, keys: BTreeMap::new() });
            Ok(handle)
        })
        .await
    }

    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()> {
        let id = self.id(at.ino)?;
        let since = self.moment();
        let mut parent = id.home;
        if at.offset < DOTS {
            parent = self.find_inode(id, since, Vec::new).await?.ok_or(Errno::NOENT)?.parent.unwrap_or(parent);
        }
        let batch = if with_attributes { BATCH_WITH_ATTRIBUTES } else { PLAIN_BATCH };
        let (mut offset, mut from) = self.state.lock().listings.get(&at.handle).ok_or(Errno::BADF)?.resume(at.offset);
        let (entries, inodes) = loop {
            let mut entries = self.page(id.home, &from, batch, since).await?;
            let Some(last) = entries.last() else { break (entries, BTreeMap::new()) };
            from = successor(&last.key);
            let passed = entries.len().min(at.offset.saturating_sub(offset) as usize);
            offset += entries.drain(..passed).len() as u64;
            let mut inodes = BTreeMap::new();
            if with_attributes {
                inodes = self.inodes_of(&entries, since).await?;
                entries.retain(|entry| inodes.contains_key(&entry.inode.number));
            }
            if !entries.is_empty() {
                break (entries, inodes);
            }
        };

        if !list_dots(at, self.ino(parent.number), sink) {
            return Ok(());
        }
        let mut state = self.state.lock();
        for (next, entry) in (offset + 1..).zip(entries) {
            let (name, inode) = (entry.name(), inodes.get(&entry.inode.number));
            let (ino, attributes) = (self.ino(entry.inode.number), inode.map(|inode| self.stat(&state, inode)));
            if !sink(Listed { next, name: &name, ino, file_type: entry.file_type, attributes }) {
                break;
            }
            if let Some(inode) = inode {
                self.tell(&mut state, inode, Some((id.number, name)), since);
            }
            if let Some(listing) = state.listings.get_mut(&at.handle) {
                listing.note(next, entry.key);
            }
        }
        Ok(())
    }

    fn release_directory(&self, _: Ino, handle: u64) {
        self.state.lock().listings.remove(&handle);
    }
}

impl Blobs {
    async fn inodes_of(&self, entries: &[DirectoryEntry], since: Moment) -> Result<BTreeMap<u64, Arc<Inode>>> {
        let mut homes = BTreeMap::<DirectoryId, Vec<u64>>::new();
        for entry in entries {
            homes.entry(entry.inode.home).or_default().push(entry.inode.number);
        }
        let fetched = stream::iter(homes).map(|(home, numbers)| self.inodes(home, numbers, since));
        let fetched: Vec<_> = fetched.buffer_unordered(HOMES_AT_ONCE).try_collect().await?;
        Ok(fetched.into_iter().flatten().map(|inode| (inode.id.number, inode)).collect())
    }
}
