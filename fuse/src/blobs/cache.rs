//! What the mount knows of directories: of each, some entries and inodes, all at one revision.
//!
//! A call may use a directory if it started no later than the directory's `valid_until`. That is the
//! end of a lease or, with no lease, when the request for it was sent. Until then no other client has
//! changed it, and this mount's own changes are applied here before they return.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hashlink::LinkedHashMap;
use rangemap::RangeSet;
use wasctl_proto::api::{DirectoryDelta, DirectoryEntry, DirectoryId, DirectoryView, Inode, InodeId, ViewDirectory};
use wasctl_proto::front::MAX_NAME_BYTES;

use super::Moment;

const MAX_BYTES: usize = 96 << 20;
const IDLE: Duration = Duration::from_secs(120);
/// About what each of these takes in memory, apart from names and attributes.
const DIRECTORY_BYTES: usize = 2048;
const ENTRY_BYTES: usize = 256;
const INODE_BYTES: usize = 384;
/// Sorts after every key.
const END: Bytes = Bytes::from_static(&[u8::MAX; MAX_NAME_BYTES + 2]);
/// Stands for the revision zero, of a directory of which nothing is left, which comes after all others.
const GONE: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Cache {
    /// The least recently used first.
    directories: LinkedHashMap<DirectoryId, Directory>,
    bytes: usize,
    /// When a directory was last evicted, or recalled while absent. What it knew then is lost, so no
    /// lease that was asked for earlier counts.
    forgot: Moment,
}

#[derive(Default)]
pub(super) struct Directory {
    revision: u64,
    valid_until: Moment,
    /// No lease that was asked for before this counts.
    recalled: Moment,
    /// Others are changing it, so that what is fetched will not be used twice.
    pub(super) contended: bool,
    /// The keys of which it is known whether they have an entry.
    known: RangeSet<Bytes>,
    entries: BTreeMap<Bytes, DirectoryEntry>,
    /// None for an inode that is known not to exist.
    inodes: BTreeMap<u64, Option<Arc<Inode>>>,
    bytes: usize,
}

impl Cache {
    pub(super) fn peek(&self, id: DirectoryId) -> Option<&Directory> {
        self.directories.get(&id)
    }

    /// The directory, if a call that started at `since` may use it.
    pub(super) fn valid(&mut self, id: DirectoryId, since: Moment) -> Option<&Directory> {
        self.directories.to_back(&id).filter(|directory| directory.valid_until >= since).map(|directory| &*directory)
    }

    /// `inode`, unless the cache has it too, and so no older.
    pub(super) fn latest<'a>(&'a self, inode: &'a Inode) -> &'a Inode {
        let cached = self.peek(inode.id.home).and_then(|directory| directory.inodes.get(&inode.id.number));
        cached.and_then(Option::as_deref).unwrap_or(inode)
    }

    /// Takes in the answer to a request that was sent at `sent`.
    pub(super) fn absorb(&mut self, request: &ViewDirectory, view: DirectoryView, sent: Moment, now: Moment) {
        let forgot = self.forgot;
        self.edit(request.directory, now, |directory| {
            let term = Duration::from_millis(view.lease_millis.into());
            let counts = sent > forgot && sent > directory.recalled;
            directory.valid_until = directory.valid_until.max(if counts { sent + term } else { sent });
            directory.contended = term.is_zero();
            let revision = if view.revision == 0 { GONE } else { view.revision };
            if revision > directory.revision {
                directory.restart(revision);
            }
            if revision == directory.revision {
                directory.merge(request, view);
            }
        });
    }

    /// Whether the delta has to wait for an earlier one, or else cost all that is known of its directory.
    pub(super) fn is_early(&self, delta: &DirectoryDelta) -> bool {
        self.peek(delta.directory).is_some_and(|directory| directory.revision < delta.revision.saturating_sub(1))
    }

    /// Takes in a change of this mount's.
    pub(super) fn apply(&mut self, delta: DirectoryDelta, now: Moment) {
        self.edit(delta.directory, now, |directory| {
            if delta.revision <= directory.revision {
                return;
            }
            if delta.revision != directory.revision + 1 {
                directory.restart(delta.revision);
            } else if delta.revision == 1 {
                directory.known.insert(Bytes::new()..END);
            }
            directory.revision = delta.revision;
            delta.removed.iter().for_each(|key| directory.set_entry(key, None));
            delta.added.iter().for_each(|entry| directory.set_entry(&entry.key, Some(entry)));
            delta.inodes.into_iter().for_each(|inode| directory.set_inode(inode.id.number, Some(inode)));
        });
    }

    pub(super) fn recall(&mut self, id: DirectoryId, now: Moment) {
        match self.directories.get_mut(&id) {
            Some(directory) => (directory.valid_until, directory.recalled) = (directory.valid_until.min(now), now),
            None => self.forgot = now,
        }
    }

    pub(super) fn drop_idle(&mut self, now: Moment) {
        while self.directories.front().is_some_and(|(_, directory)| directory.valid_until + IDLE < now) {
            self.evict(now);
        }
    }

    /// Makes room first, so that what is put in can then be read.
    fn edit(&mut self, id: DirectoryId, now: Moment, edit: impl FnOnce(&mut Directory)) {
        self.directories.to_back(&id);
        while self.bytes > MAX_BYTES && self.directories.front().is_some_and(|(oldest, _)| *oldest != id) {
            self.evict(now);
        }
        let directory = self.directories.entry(id).or_insert_with(Directory::default);
        let (before, is_full) = (directory.bytes, self.bytes > MAX_BYTES);
        if before == 0 || is_full {
            directory.restart(directory.revision);
        }
        edit(directory);
        self.bytes = self.bytes - before + directory.bytes;
    }

    fn evict(&mut self, now: Moment) {
        if let Some((_, directory)) = self.directories.pop_front() {
            self.bytes -= directory.bytes;
            self.forgot = now;
        }
    }
}

impl Directory {
    pub(super) fn knows_entries(&self) -> bool {
        !self.entries.is_empty()
    }

    /// None if that is not known.
    pub(super) fn entry(&self, name: &Bytes) -> Option<Option<InodeId>> {
        if let Some(entry) = self.entries.get(name) {
            return Some(Some(entry.inode));
        }
        let key = DirectoryEntry::directory_key(name);
        match self.entries.get(&key) {
            Some(entry) => Some(Some(entry.inode)),
            None => (self.known.contains(name) && self.known.contains(&key)).then_some(None),
        }
    }

    /// None if that is not known.
    pub(super) fn inode(&self, number: u64) -> Option<Option<Arc<Inode>>> {
        self.inodes.get(&number).cloned()
    }

    /// Up to `limit` entries from the key `from` on, and none only if there are none. None if that is not known.
    pub(super) fn page(&self, from: &Bytes, limit: usize) -> Option<Vec<DirectoryEntry>> {
        let end = &self.known.get(from)?.end;
        let page: Vec<_> =
            self.entries.range::<Bytes, _>(from..end).take(limit).map(|(_, entry)| entry.clone()).collect();
        (!page.is_empty() || *end == END).then_some(page)
    }

    /// The inodes in `home` of the entries from `name` on, and then of a few before it.
    pub(super) fn neighbours(&self, name: &Bytes, home: DirectoryId, reach: usize) -> Vec<u64> {
        let (after, before) = (self.entries.range::<Bytes, _>(name..), self.entries.range::<Bytes, _>(..name).rev());
        let near = after.take(reach).chain(before.take(reach));
        near.filter(|(_, entry)| entry.inode.home == home).map(|(_, entry)| entry.inode.number).collect()
    }

    fn restart(&mut self, revision: u64) {
        let Self { valid_until, recalled, contended, .. } = *self;
        *self = Self { revision, valid_until, recalled, contended, bytes: DIRECTORY_BYTES, ..Self::default() };
    }

    fn merge(&mut self, request: &ViewDirectory, view: DirectoryView) {
        let end = view.next.as_deref().map_or(END, Bytes::copy_from_slice);
        if request.from < end {
            self.known.insert(request.from.clone()..end);
        }
        if let Some(name) = request.name.as_ref().filter(|_| view.named.is_none()) {
            self.set_entry(name, None);
            self.set_entry(&DirectoryEntry::directory_key(name), None);
        }
        view.entries.iter().chain(&view.named).for_each(|entry| self.set_entry(&entry.key, Some(entry)));
        for &number in request.numbers.iter().chain([&request.directory.number]) {
            self.set_inode(number, None);
        }
        view.inodes.into_iter().for_each(|inode| self.set_inode(inode.id.number, Some(inode)));
    }

    /// Bytes are copied on their way in, since a slice would keep its whole reply alive.
    fn set_entry(&mut self, key: &Bytes, entry: Option<&DirectoryEntry>) {
        let key = Bytes::copy_from_slice(key);
        if !self.known.contains(&key) {
            self.known.insert(key.clone()..successor(&key));
            self.bytes += ENTRY_BYTES + 2 * key.len();
        }
        let bytes = ENTRY_BYTES + key.len();
        let old = match entry {
            Some(entry) => self.entries.insert(key.clone(), DirectoryEntry { key, ..*entry }),
            None => self.entries.remove(&key),
        };
        self.bytes = self.bytes + entry.map_or(0, |_| bytes) - old.map_or(0, |_| bytes);
    }

    fn set_inode(&mut self, number: u64, mut inode: Option<Inode>) {
        inode.iter_mut().for_each(detach);
        self.bytes += inode_bytes(inode.as_ref());
        if let Some(old) = self.inodes.insert(number, inode.map(Arc::new)) {
            self.bytes -= inode_bytes(old.as_deref());
        }
    }
}

/// Copies the inode's bytes out of the reply that it came in.
pub(super) fn detach(inode: &mut Inode) {
    let attributes = inode.attributes.iter_mut().flat_map(|attribute| [&mut attribute.name, &mut attribute.value]);
    attributes.chain(&mut inode.target).for_each(|bytes| *bytes = Bytes::copy_from_slice(bytes));
}

pub(super) fn inode_bytes(inode: Option<&Inode>) -> usize {
    let extra = |inode: &Inode| {
        let attributes = inode.attributes.iter().map(|attribute| 96 + attribute.name.len() + attribute.value.len());
        attributes.sum::<usize>() + inode.target().len()
    };
    INODE_BYTES + inode.map_or(0, extra)
}

/// The first key after `key`.
pub(super) fn successor(key: &[u8]) -> Bytes {
    [key, &[0]].concat().into()
}
