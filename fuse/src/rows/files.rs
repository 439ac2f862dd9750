//! Open rows, queues and temporary files.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::Mutex;
use wasctl_proto::api::FileStatus;

use super::Rows;
use super::store::{File, Found, Sort, slice};
use crate::tree::{
    Attributes, Caller, Content, Errno, Files, Ino, Locks, NewNode, OpenMode, Opened, Position, Result, Write,
};

pub(super) struct Handle {
    ino: Ino,
    pub(super) mode: OpenMode,
    /// The client's count when it was opened. After a forced failover, what went through it may be gone.
    eras_passed: u64,
    /// None while it is that of a temporary file, whose node has the content.
    pub(super) file: Mutex<Option<Box<dyn File>>>,
}

#[async_trait]
impl Files for Rows {
    async fn create(
        &self,
        caller: Caller,
        parent: Ino,
        name: Option<Bytes>,
        new: NewNode,
        mode: OpenMode,
    ) -> Result<(Attributes, Opened)> {
        let (path, status) = (self.child(parent, &name.ok_or(Errno::OPNOTSUPP)?)?, self.new_status(caller, &new));
        let blank = Found { status, changed: Some(self.context.now()), ..Found::default() };
        let (file, found) = match self.store.sort(&path) {
            Sort::File => self.store.create(&path, status, mode).await.map(|(file, found)| (Some(file), found))?,
            Sort::Temporary => self.state.lock().nodes.check_room_for_temporary(0).map(|()| (None, Some(blank)))?,
            Sort::Directory => return Err(Errno::PERM),
            Sort::Invalid => return Err(Errno::INVAL),
        };
        let attributes = self.tell(parent, path, found.or(Some(blank)));
        if file.is_none() {
            self.state.lock().nodes.set_content(attributes.ino, Some(Vec::new()))?;
        } else if found.is_none() {
            self.with_node(attributes.ino, |node| (node.is_new, node.deferred) = (true, status))?;
        }
        Ok((attributes, self.add_handle(attributes.ino, mode, file)?))
    }

    async fn open(&self, _: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        if self.with_node(ino, |node| node.content.is_some())? {
            if mode.truncate {
                self.resize(ino, None, 0).await?;
            }
            return self.add_handle(ino, mode, None);
        }
        let path = self.path(ino)?.ok_or(Errno::STALE)?;
        let file = match self.store.open(&path, mode).await? {
            Some((file, found)) => self.with_node(ino, |node| node.found = found).map(|()| file)?,
            None if self.is_only_here(&path) => self.store.create(&path, FileStatus::default(), mode).await?.0,
            None => return Err(Errno::STALE),
        };
        self.context.kernel.drop_attributes(ino);
        self.add_handle(ino, mode, Some(file))
    }

    async fn flush(&self, _: Ino, handle: u64, owner: u64) -> Result<()> {
        self.commit(&*self.handle(handle)?, Some(owner)).await
    }

    async fn release(&self, ino: Ino, number: u64) {
        let Ok(handle) = self.handle(number) else { return };
        // A close has reported whatever can be reported.
        self.commit(&handle, None).await.ok();
        let state = &mut *self.state.lock();
        state.handles.remove(&number);
        if let Ok(node) = state.nodes.get(ino) {
            node.handles.retain(|&other| other != number);
            if node.handles.is_empty() {
                (node.is_new, node.deferred) = (false, FileStatus::default());
            }
        }
        state.nodes.drop_if_unused(ino);
        self.context.kernel.drop_attributes(ino);
    }

    async fn shut_down(&self) -> Result<()> {
        let handles: Vec<_> = self.state.lock().handles.values().cloned().collect();
        let mut outcome = Ok(());
        for handle in handles {
            outcome = outcome.and(self.commit(&handle, None).await);
        }
        outcome
    }
}

#[async_trait]
impl Content for Rows {
    async fn read(&self, at: Position, length: u32) -> Result<Bytes> {
        if let Some(data) =
            self.with_node(at.ino, |node| node.content.as_ref().map(|content| slice(content, at.offset, length)))?
        {
            return Ok(data);
        }
        let handle = self.handle(at.handle)?;
        self.file(&handle, &mut *handle.file.lock().await).await?.read(at.offset, length).await
    }

    async fn write(&self, ino: Ino, handle: u64, write: Write) -> Result<()> {
        if self.state.lock().nodes.write_temporary(ino, self.context.now(), &write)? {
            return Ok(());
        }
        self.with_node(ino, |node| node.deferred.modified = None)?;
        let handle = self.handle(handle)?;
        self.file(&handle, &mut *handle.file.lock().await).await?.write(write).await
    }

    async fn sync(&self, _: Ino, handle: u64) -> Result<()> {
        let handle = self.handle(handle)?;
        let commits = handle.file.lock().await.as_ref().is_some_and(|file| file.is_committed_by_sync());
        if commits || !self.is_of_this_era(&handle) { self.commit(&handle, None).await } else { Ok(()) }
    }
}

impl Locks for Rows {}

impl Rows {
    /// Reads and writes pass the kernel's pages by, since each handle of a row has its own content.
    fn add_handle(&self, ino: Ino, mode: OpenMode, file: Option<Box<dyn File>>) -> Result<Opened> {
        let state = &mut *self.state.lock();
        state.last_handle += 1;
        state.nodes.get(ino)?.handles.push(state.last_handle);
        let handle = Handle { ino, mode, eras_passed: self.client.eras_passed(), file: file.into() };
        state.handles.insert(state.last_handle, handle.into());
        Ok(Opened { handle: state.last_handle, direct: true, keep_pages: false })
    }

    fn handle(&self, handle: u64) -> Result<Arc<Handle>> {
        self.state.lock().handles.get(&handle).cloned().ok_or(Errno::BADF)
    }

    fn is_of_this_era(&self, handle: &Handle) -> bool {
        handle.eras_passed == self.client.eras_passed()
    }

    pub(super) fn handles_of(&self, ino: Ino) -> Vec<Arc<Handle>> {
        let state = &mut *self.state.lock();
        let numbers = state.nodes.get(ino).map(|node| &node.handles[..]).unwrap_or_default();
        numbers
            .iter()
            .filter_map(|number| state.handles.get(number).filter(|it| self.is_of_this_era(it)).cloned())
            .collect()
    }

    /// The handle's file. One that was opened as a temporary file gets it once that has been renamed into place.
    async fn file<'a>(&self, handle: &Handle, file: &'a mut Option<Box<dyn File>>) -> Result<&'a mut dyn File> {
        match file {
            _ if !self.is_of_this_era(handle) => Err(Errno::IO),
            Some(file) => Ok(file.as_mut()),
            None => {
                let path = self.path(handle.ino)?.ok_or(Errno::STALE)?;
                let mode = OpenMode { truncate: false, ..handle.mode };
                Ok(file.insert(self.store.open(&path, mode).await?.ok_or(Errno::STALE)?.0).as_mut())
            }
        }
    }

    pub(super) async fn resize(&self, ino: Ino, handle: Option<u64>, size: u64) -> Result<()> {
        if self.state.lock().nodes.resize_temporary(ino, self.context.now(), size)? {
            return Ok(());
        }
        if let Some(handle) = handle {
            let handle = self.handle(handle)?;
            return self.file(&handle, &mut *handle.file.lock().await).await?.resize(size).await;
        }
        let (path, mode) = (self.path(ino)?.ok_or(Errno::STALE)?, OpenMode { writable: true, ..OpenMode::default() });
        let (mut file, _) = self.store.open(&path, mode).await?.ok_or(Errno::STALE)?;
        file.resize(size).await?;
        file.commit(&path, FileStatus::default(), None).await.map(drop)
    }

    /// Commits what the handle holds back. With `closer`, only if that process wrote it.
    pub(super) async fn commit(&self, handle: &Handle, closer: Option<u64>) -> Result<()> {
        let mut file = handle.file.lock().await;
        let Some(file) = file.as_mut().filter(|_| handle.mode.writable) else { return Ok(()) };
        if !self.is_of_this_era(handle) {
            return Err(Errno::IO);
        }
        let place = self.with_node(handle.ino, |node| {
            node.path.clone().filter(|_| node.content.is_none()).zip(Some(node.deferred))
        });
        let Ok(Some((path, status))) = place else { return Ok(()) };
        let committed = file.commit(&path, status, closer).await;
        if committed == Ok(true) {
            self.with_node(handle.ino, |node| (node.is_new, node.deferred) = (false, FileStatus::default())).ok();
        }
        // The kernel's size is that of what was written, which may have been refused or laid out anew.
        self.context.kernel.drop_attributes(handle.ino);
        committed.map(drop)
    }
}
