//! The blobs as a [`Tree`].

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use wasctl_proto::api::{CopyStep, Replacement, SetAttributeStep};

use super::{Blobs, number};
use crate::tree::{
    Allocation, Attributes, Caller, Errno, Ino, Lock, NewAttributes, NewNode, OpenMode, Opened, Position, Result, Sink,
    Tree, Write,
};

/// A session that cannot be ended in this time is left to run out.
const FAREWELL: Duration = Duration::from_secs(1);

#[async_trait]
impl Tree for Blobs {
    async fn lookup(&self, caller: Caller, parent: Ino, name: Bytes) -> Result<Attributes> {
        self.look_up(caller, self.id(parent)?, name).await
    }

    fn forget(&self, ino: Ino, lookups: u64) {
        self.state.lock().nodes.forget(number(ino), lookups);
    }

    async fn attributes(&self, ino: Ino) -> Result<Attributes> {
        self.status(self.id(ino)?).await
    }

    async fn set_attributes(
        &self,
        caller: Caller,
        ino: Ino,
        handle: Option<u64>,
        new: NewAttributes,
    ) -> Result<Attributes> {
        let id = self.id(ino)?;
        match handle {
            Some(handle) => self.with_handle(id.number, handle, |_| ())?,
            None => self.check_unless_open(caller, id).await?,
        }
        if handle.is_none() && new.size.is_some() {
            self.reopen(id).await?;
        }
        self.set_status(id, new).await
    }

    async fn read_link(&self, ino: Ino) -> Result<Bytes> {
        self.inode(self.id(ino)?).await?.target.clone().ok_or(Errno::INVAL)
    }

    async fn make(&self, caller: Caller, parent: Ino, name: Bytes, new: NewNode) -> Result<Attributes> {
        self.by_path(caller, self.make_node(caller, self.id(parent)?, Some(name), new, |_, _, attributes| attributes))
            .await
    }

    async fn create(
        &self,
        caller: Caller,
        parent: Ino,
        name: Option<Bytes>,
        new: NewNode,
        mode: OpenMode,
    ) -> Result<(Attributes, Opened)> {
        self.by_path(caller, self.create_file(caller, self.id(parent)?, name, new, mode)).await
    }

    async fn link(&self, caller: Caller, ino: Ino, parent: Ino, name: Bytes) -> Result<Attributes> {
        self.by_path(caller, self.add_link(caller, self.id(ino)?, self.id(parent)?, name)).await
    }

    async fn remove(&self, caller: Caller, parent: Ino, name: Bytes, is_directory: bool) -> Result<()> {
        self.by_path(caller, self.remove_name(caller, self.id(parent)?, name, is_directory)).await
    }

    async fn rename(
        &self,
        caller: Caller,
        from: (Ino, Bytes),
        to: (Ino, Bytes),
        replacement: Replacement,
    ) -> Result<()> {
        self.by_path(caller, self.move_name(caller, (self.id(from.0)?, from.1), (self.id(to.0)?, to.1), replacement))
            .await
    }

    async fn open(&self, caller: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        self.by_path(caller, self.open_file(caller, self.id(ino)?, mode)).await
    }

    async fn read(&self, at: Position, length: u32) -> Result<Bytes> {
        self.read_file(self.id(at.ino)?, at.handle, at.offset, length).await
    }

    async fn write(&self, ino: Ino, handle: u64, write: Write) -> Result<()> {
        self.buffer(self.id(ino)?, handle, write).await
    }

    async fn flush(&self, ino: Ino, handle: u64, owner: u64) -> Result<()> {
        self.close_file(self.id(ino)?, handle, owner).await
    }

    async fn sync(&self, ino: Ino, handle: u64) -> Result<()> {
        self.sync_file(self.id(ino)?, handle).await
    }

    async fn release(&self, ino: Ino, handle: u64) {
        let id = self.state.lock().files.get(&number(ino)).map(|file| file.id);
        if let Some(id) = id {
            self.release_file(id, handle).await;
        }
    }

    async fn open_directory(&self, caller: Caller, ino: Ino) -> Result<u64> {
        self.by_path(caller, self.open_listing(caller, self.id(ino)?)).await
    }

    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()> {
        self.read_listing(self.id(at.ino)?, at, with_attributes, sink).await
    }

    fn release_directory(&self, _: Ino, handle: u64) {
        self.state.lock().listings.remove(&handle);
    }

    async fn get_extended(&self, ino: Ino, name: Bytes) -> Result<Bytes> {
        self.extended(self.id(ino)?, &name).await
    }

    async fn list_extended(&self, caller: Caller, ino: Ino) -> Result<Vec<Bytes>> {
        self.extended_names(caller, self.id(ino)?).await
    }

    async fn set_extended(
        &self,
        caller: Caller,
        ino: Ino,
        name: Bytes,
        value: Option<Bytes>,
        exists: Option<bool>,
    ) -> Result<()> {
        let id = self.id(ino)?;
        self.check_unless_open(caller, id).await?;
        self.change_extended(caller, id, SetAttributeStep { name, value, exists }).await
    }

    async fn test_lock(&self, ino: Ino, lock: Lock) -> Result<Option<Lock>> {
        self.find_conflict(self.id(ino)?, lock).await
    }

    async fn set_lock(&self, ino: Ino, handle: u64, lock: Lock, wait: Option<CancellationToken>) -> Result<()> {
        self.lock(self.id(ino)?, handle, lock, wait).await
    }

    async fn allocate(&self, caller: Caller, ino: Ino, handle: u64, allocation: Allocation) -> Result<()> {
        self.with_handle(number(ino), handle, |_| ())?;
        self.allocate_range(caller, self.id(ino)?, allocation).await
    }

    async fn seek(&self, from: Position, hole: bool) -> Result<u64> {
        self.seek_file(self.id(from.ino)?, from.offset, hole).await
    }

    async fn copy(&self, caller: Caller, from: Position, to: Position, length: u64) -> Result<u64> {
        self.with_handle(number(to.ino), to.handle, |_| ())?;
        let copy = if from.ino == self.ino(number(from.ino)) {
            self.with_handle(number(from.ino), from.handle, |_| ())?;
            let source = self.id(from.ino)?;
            CopyStep { source, source_offset: from.offset, offset: to.offset, length, snapshot: None }
        } else {
            self.snapshots.copy_from(from, to.offset, length)?
        };
        self.copy_range(caller, self.id(to.ino)?, copy).await
    }

    async fn shut_down(&self) -> Result<()> {
        let drained = self.drain_all().await;
        if let Some(session) = self.session.get() {
            timeout(FAREWELL, session.end()).await.ok();
        }
        drained
    }
}
