//! What the mount remembers of snapshots.
//!
//! A file has its own inode number in each snapshot, and a snapshot's id and a file's number do not fit in one
//! together. So the mount's numbers are handed out in **bands**, each for the files of one snapshot whose numbers
//! differ only in their low bits. A band is never taken back, which keeps every number stable while the mount lasts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use hashlink::LinkedHashMap;
use wasctl_proto::api::Inode;

use super::listing::Listing;
use crate::blobs::Moment;
use crate::blobs::cache::{detach, inode_bytes};
use crate::blobs::nodes::NAME_IN_USE;
use crate::blobs::reads::ReadAhead;
use crate::tree::{Errno, Ino, Result, Surplus};

const BAND_BITS: u32 = 28;
const MAX_BANDS: usize = 1 << 20;
const CACHE_BYTES: usize = 32 << 20;

/// A name, and what it stands for.
#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: Bytes,
    /// None for the directory that lists a container's snapshots.
    pub(super) snapshot: Option<u64>,
    pub(super) inode: Arc<Inode>,
}

impl Entry {
    /// One that keeps no reply alive.
    pub(super) fn detached(name: &[u8], snapshot: Option<u64>, mut inode: Inode) -> Self {
        detach(&mut inode);
        Self { name: Bytes::copy_from_slice(name), snapshot, inode: inode.into() }
    }

    fn bytes(&self) -> usize {
        self.name.len() + inode_bytes(Some(&self.inode))
    }
}

/// An inode that the kernel knows, with the name that it was last told.
struct Node {
    entry: Entry,
    parent: Ino,
    lookups: u64,
    told: Moment,
}

pub(super) enum Handle {
    File(ReadAhead),
    Directory(Listing),
}

#[derive(Default)]
pub(super) struct State {
    base: Ino,
    bands: BTreeMap<(Option<u64>, u64), u64>,
    nodes: BTreeMap<Ino, Node>,
    /// Where the last shedding stopped.
    shed_until: Ino,
    /// By parent and name, the least recently used first.
    cache: LinkedHashMap<(Ino, Bytes), Entry>,
    cache_bytes: usize,
    handles: BTreeMap<u64, (Ino, Handle)>,
    last_handle: u64,
}

impl State {
    pub(super) fn new(base: Ino) -> Self {
        Self { base, ..Self::default() }
    }

    pub(super) fn ino(&mut self, entry: &Entry) -> Result<Ino> {
        let (number, count) = (entry.inode.id.number, self.bands.len());
        let place = (entry.snapshot, number >> BAND_BITS);
        if count >= MAX_BANDS && !self.bands.contains_key(&place) {
            return Err(Errno::OVERFLOW);
        }
        Ok(self.base | *self.bands.entry(place).or_insert(count as u64 + 1) << BAND_BITS | (number % (1 << BAND_BITS)))
    }

    pub(super) fn entry(&self, ino: Ino) -> Result<&Entry> {
        self.nodes.get(&ino).map(|node| &node.entry).ok_or(Errno::STALE)
    }

    pub(super) fn parent(&self, ino: Ino) -> Result<Ino> {
        self.nodes.get(&ino).map(|node| node.parent).ok_or(Errno::STALE)
    }

    pub(super) fn looked_up(&mut self, parent: Ino, entry: &Entry, told: Moment) -> Result<Ino> {
        let ino = self.ino(entry)?;
        let lookups = self.nodes.get(&ino).map_or(0, |node| node.lookups).saturating_add(1);
        self.nodes.insert(ino, Node { entry: entry.clone(), parent, lookups, told });
        Ok(ino)
    }

    pub(super) fn forget(&mut self, ino: Ino, lookups: u64) {
        if let Some(node) = self.nodes.get_mut(&ino) {
            node.lookups = node.lookups.saturating_sub(lookups);
            if node.lookups == 0 {
                self.nodes.remove(&ino);
            }
        }
    }

    pub(super) fn recall(&mut self, parent: Ino, name: &Bytes) -> Option<Entry> {
        self.cache.to_back(&(parent, name.clone())).cloned()
    }

    pub(super) fn remember(&mut self, parent: Ino, entry: Entry) {
        self.cache_bytes += entry.bytes();
        self.cache_bytes -= self.cache.insert((parent, entry.name.clone()), entry).map_or(0, |old| old.bytes());
        while self.cache_bytes > CACHE_BYTES
            && let Some((_, oldest)) = self.cache.pop_front()
        {
            self.cache_bytes -= oldest.bytes();
        }
    }

    pub(super) fn open(&mut self, ino: Ino, handle: Handle) -> u64 {
        self.last_handle += 1;
        self.handles.insert(self.last_handle, (ino, handle));
        self.last_handle
    }

    pub(super) fn handle(&mut self, handle: u64) -> Result<&mut Handle> {
        self.handles.get_mut(&handle).map(|(_, handle)| handle).ok_or(Errno::BADF)
    }

    pub(super) fn close(&mut self, handle: u64) {
        self.handles.remove(&handle);
    }

    pub(super) fn tick(&mut self, now: Moment, bound: usize) -> Vec<Surplus> {
        for (_, handle) in self.handles.values_mut() {
            if let Handle::File(reads) = handle {
                reads.drop_if_idle(now);
            }
        }
        let open: BTreeSet<Ino> = self.handles.values().map(|(ino, _)| *ino).collect();
        let round = self.nodes.range(self.shed_until..).chain(self.nodes.range(..self.shed_until));
        let idle = round.filter(|(ino, node)| node.told + NAME_IN_USE <= now && !open.contains(ino));
        let surplus = |(&ino, Node { entry, parent, .. }): (&Ino, &Node)| {
            self.shed_until = ino + 1;
            Surplus { parent: *parent, name: entry.name.clone(), ino, is_directory: entry.inode.id.is_directory() }
        };
        idle.take(self.nodes.len().saturating_sub(bound)).map(surplus).collect()
    }
}
