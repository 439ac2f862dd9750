//! The trees `CONTAINER/.was-snapshots` of one account. Nothing in a snapshot changes, so nothing here needs a lease.

mod listing;
mod state;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{CopyStep, Inode, Replacement};
use wasctl_proto::front::{Client, SNAPSHOTS_DIRECTORY, mode};

use self::state::{Entry, Handle, State};
use super::reads::{ReadAhead, Source};
use super::{Moment, attributes_of, status};
use crate::tree::{
    Attributes, Caller, Content, Context, Errno, Files, Ino, Lock, Locks, Names, NewAttributes, NewNode, OpenMode,
    Opened, Position, Result, Status, Surplus, errno, inode_errno,
};

pub(crate) struct Snapshots {
    context: Arc<Context>,
    client: Client,
    state: Mutex<State>,
}

impl Snapshots {
    /// Its inodes' numbers are those after `base`.
    pub(crate) fn new(context: Arc<Context>, client: Client, base: Ino) -> Self {
        Self { context, client, state: Mutex::new(State::new(base)) }
    }

    /// Looks up the directory of a container's snapshots. `parent` is the container's number in the mount.
    pub(super) fn enter(&self, parent: Ino, container: &Inode) -> Result<Attributes> {
        // One link tells `find` that the number of subdirectories is not known.
        let inode = Inode { mode: mode::DIRECTORY | 0o555, links: 1, attributes: Vec::new(), ..container.clone() };
        self.tell(parent, &Entry { name: SNAPSHOTS_DIRECTORY.into(), snapshot: None, inode: inode.into() })
    }

    /// The step that copies from an open file of a snapshot.
    pub(super) fn copy_from(&self, from: Position, offset: u64, length: u64) -> Result<CopyStep> {
        let Entry { snapshot, inode, .. } = self.entry(from.ino)?;
        let length = length.min(inode.size.saturating_sub(from.offset));
        Ok(CopyStep { source: inode.id, source_offset: from.offset, offset, length, snapshot })
    }

    /// Frees what idle handles have read ahead, and yields the names that the kernel should forget.
    pub(super) fn tick(&self, now: Moment) -> Vec<Surplus> {
        self.state.lock().tick(now, self.context.bounds.rows)
    }

    fn entry(&self, ino: Ino) -> Result<Entry> {
        self.state.lock().entry(ino).cloned()
    }

    fn tell(&self, parent: Ino, entry: &Entry) -> Result<Attributes> {
        let ino = self.state.lock().looked_up(parent, entry, self.context.clock.lease_time())?;
        Ok(attributes_of(&self.context, ino, &entry.inode))
    }

    /// A container's own directory, as a snapshot has it. None if that has been deleted.
    async fn top_of(&self, container: &Inode, snapshot: u64, name: Bytes) -> Result<Option<Entry>> {
        match self.client.inode(Some(snapshot), container.id).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => Ok(found.map_err(errno)?.map(|top| Entry { name, snapshot: Some(snapshot), inode: top.into() })),
        }
    }

    async fn find(&self, parent: Ino, name: Bytes) -> Result<Option<Entry>> {
        let Entry { snapshot, inode: directory, .. } = self.entry(parent)?;
        if snapshot.is_none() {
            let Ok(text) = str::from_utf8(&name) else { return Ok(None) };
            let id = self.client.snapshot(directory.id.number, text).await.map_err(errno)?.id;
            return self.top_of(&directory, id, name).await;
        }
        if let Some(entry) = self.state.lock().recall(parent, &name) {
            return Ok(Some(entry));
        }
        let found = self.client.look_up(snapshot, directory.id.home, name.clone()).await.map_err(inode_errno)?;
        let entry = found.map(|inode| Entry::detached(&name, snapshot, inode));
        entry.iter().for_each(|entry| self.state.lock().remember(parent, entry.clone()));
        Ok(entry)
    }

    fn source<'a>(&'a self, entry: &Entry) -> Source<'a> {
        Source { context: &self.context, client: &self.client, id: entry.inode.id, snapshot: entry.snapshot }
    }
}

#[async_trait]
impl Names for Snapshots {
    async fn lookup(&self, _: Caller, parent: Ino, name: Bytes) -> Result<Attributes> {
        self.tell(parent, &self.find(parent, name).await?.ok_or(Errno::NOENT)?)
    }

    fn forget(&self, ino: Ino, lookups: u64) {
        self.state.lock().forget(ino, lookups);
    }

    async fn make(&self, _: Caller, _: Ino, _: Bytes, _: NewNode) -> Result<Attributes> {
        Err(Errno::ROFS)
    }

    async fn link(&self, _: Caller, _: Ino, _: Ino, _: Bytes) -> Result<Attributes> {
        Err(Errno::ROFS)
    }

    async fn remove(&self, _: Caller, _: Ino, _: Bytes, _: bool) -> Result<()> {
        Err(Errno::ROFS)
    }

    async fn rename(&self, _: Caller, _: (Ino, Bytes), _: (Ino, Bytes), _: Replacement) -> Result<()> {
        Err(Errno::ROFS)
    }
}

#[async_trait]
impl Status for Snapshots {
    async fn attributes(&self, ino: Ino) -> Result<Attributes> {
        Ok(attributes_of(&self.context, ino, &self.entry(ino)?.inode))
    }

    async fn set_attributes(&self, _: Caller, _: Ino, _: Option<u64>, _: NewAttributes) -> Result<Attributes> {
        Err(Errno::ROFS)
    }

    async fn read_link(&self, ino: Ino) -> Result<Bytes> {
        self.entry(ino)?.inode.target.clone().ok_or(Errno::INVAL)
    }

    async fn get_extended(&self, ino: Ino, name: Bytes) -> Result<Bytes> {
        self.entry(ino)?.inode.attribute(&name).cloned().ok_or(Errno::NODATA)
    }

    async fn list_extended(&self, caller: Caller, ino: Ino) -> Result<Vec<Bytes>> {
        Ok(status::visible_attributes(caller, &self.entry(ino)?.inode))
    }

    async fn set_extended(&self, _: Caller, _: Ino, _: Bytes, _: Option<Bytes>, _: Option<bool>) -> Result<()> {
        Err(Errno::ROFS)
    }
}

#[async_trait]
impl Files for Snapshots {
    async fn create(
        &self,
        _: Caller,
        _: Ino,
        _: Option<Bytes>,
        _: NewNode,
        _: OpenMode,
    ) -> Result<(Attributes, Opened)> {
        Err(Errno::ROFS)
    }

    async fn open(&self, _: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        if mode.writable || mode.truncate {
            return Err(Errno::ROFS);
        }
        let handle = self.state.lock().open(ino, Handle::File(ReadAhead::default()));
        Ok(Opened { handle, direct: false, keep_pages: true })
    }

    async fn release(&self, _: Ino, handle: u64) {
        self.state.lock().close(handle);
    }
}

#[async_trait]
impl Content for Snapshots {
    async fn read(&self, at: Position, length: u32) -> Result<Bytes> {
        let (entry, now) = (self.entry(at.ino)?, self.context.clock.lease_time());
        let source = self.source(&entry);
        let ahead = match self.state.lock().handle(at.handle)? {
            Handle::File(reads) => reads.take(&source, at.offset, length, entry.inode.size, now),
            Handle::Directory(_) => return Err(Errno::ISDIR),
        };
        match ahead.join(0).await {
            Some(data) => Ok(data),
            None => source.read(at.offset, length).await,
        }
    }

    async fn seek(&self, from: Position, hole: bool) -> Result<u64> {
        let entry = self.entry(from.ino)?;
        self.source(&entry).seek(&entry.inode, from.offset, hole).await
    }
}

#[async_trait]
impl Locks for Snapshots {
    /// There is no writer to keep out, so every lock is granted. Databases take them even to read.
    async fn test_lock(&self, _: Ino, _: Lock) -> Result<Option<Lock>> {
        Ok(None)
    }

    async fn set_lock(&self, _: Ino, _: u64, _: Lock, _: Option<CancellationToken>) -> Result<()> {
        Ok(())
    }
}
