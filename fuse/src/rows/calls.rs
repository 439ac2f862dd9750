//! The kernel's calls on tables and queues.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::{FileStatus, Replacement};
use wasctl_proto::front::mode;
use wasctl_rows::collection::changed_status;

use super::Rows;
use super::store::{Found, Path, Sort, slice};
use crate::tree::{
    Attributes, Caller, Errno, Ino, NewAttributes, NewNode, OpenMode, Opened, Position, Result, Sink, Tree, Write,
};

#[async_trait]
impl Tree for Rows {
    async fn lookup(&self, _: Caller, parent: Ino, name: Bytes) -> Result<Attributes> {
        let path =
            self.child(parent, &name).map_err(|errno| if errno == Errno::INVAL { Errno::NOENT } else { errno })?;
        let found = match self.store.sort(&path) {
            Sort::Directory | Sort::File => self.store.find(&path).await?,
            Sort::Temporary | Sort::Invalid => None,
        };
        if found.is_none() && !self.is_only_here(&path) {
            return Err(Errno::NOENT);
        }
        Ok(self.tell(parent, path, found))
    }

    fn forget(&self, ino: Ino, lookups: u64) {
        self.state.lock().nodes.forget(ino, lookups);
    }

    async fn attributes(&self, ino: Ino) -> Result<Attributes> {
        let found = match self.stored_path(ino)? {
            Some(path) => Some(self.store.find(&path).await?),
            None => None,
        };
        self.with_node(ino, |node| {
            match found {
                Some(Some(found)) => node.found = found,
                Some(None) if node.handles.is_empty() => return Err(Errno::STALE),
                _ => {}
            }
            Ok(self.stat(ino, node))
        })?
    }

    async fn set_attributes(&self, _: Caller, ino: Ino, handle: Option<u64>, new: NewAttributes) -> Result<Attributes> {
        if let Some(size) = new.size {
            self.resize(ino, handle, size).await?;
        }
        // The time that comes with a new size is the kernel's own, and the commit has its own too.
        let modified = new.modified.filter(|_| new.size.is_none());
        let status =
            FileStatus { mode: new.mode.map(|bits| bits & mode::PERMISSIONS), uid: new.uid, gid: new.gid, modified };
        if status != FileStatus::default() {
            self.set_status(ino, status).await?;
        }
        self.attributes(ino).await
    }

    async fn make(&self, caller: Caller, parent: Ino, name: Bytes, new: NewNode) -> Result<Attributes> {
        let path = self.child(parent, &name)?;
        match (new.mode & mode::TYPE, self.store.sort(&path)) {
            (mode::DIRECTORY, Sort::Directory) => {
                self.store.make_directory(&path, self.new_status(caller, &new)).await?
            }
            (mode::DIRECTORY, Sort::Invalid) => return Err(Errno::INVAL),
            _ => return Err(Errno::PERM),
        }
        self.lookup(caller, parent, name).await
    }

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

    async fn remove(&self, _: Caller, parent: Ino, name: Bytes, _: bool) -> Result<()> {
        let path = self.child(parent, &name)?;
        if !self.state.lock().nodes.temporaries_in(&path).is_empty() {
            return Err(Errno::NOTEMPTY);
        }
        let removed = match self.store.sort(&path) {
            Sort::Directory | Sort::File => self.store.remove(&path).await,
            Sort::Temporary | Sort::Invalid => Err(Errno::NOENT),
        };
        match removed {
            Err(Errno::NOENT) if self.is_only_here(&path) => {}
            removed => removed?,
        }
        self.state.lock().nodes.unlink(&path);
        Ok(())
    }

    async fn rename(&self, _: Caller, from: (Ino, Bytes), to: (Ino, Bytes), replacement: Replacement) -> Result<()> {
        let (parent, from, to) = (to.0, self.child(from.0, &from.1)?, self.child(to.0, &to.1)?);
        let ino = self.state.lock().nodes.at(&from).ok_or(Errno::NOENT)?.0;
        let may_replace = replacement == Replacement::Allow;
        if replacement == Replacement::Exchange {
            return Err(Errno::INVAL);
        }
        for handle in self.handles_of(ino) {
            self.commit(&handle, None).await?;
        }
        match (self.store.sort(&from), self.store.sort(&to)) {
            (_, Sort::Invalid) => return Err(Errno::INVAL),
            (Sort::Temporary, Sort::Temporary) => {}
            (Sort::Temporary, Sort::File) => {
                let (content, status) = self.with_node(ino, |node| (node.content.clone(), node.found.status))?;
                self.store.install(&to, &content.ok_or(Errno::NOENT)?, status, may_replace).await?;
                self.state.lock().nodes.set_content(ino, None)?;
                self.context.kernel.drop_attributes(ino);
            }
            // The row stays in the stamp, so that it outlives an editor whose new text is then refused.
            (Sort::File, Sort::Temporary) => {
                let (content, mut state) = (self.store.set_aside(&from).await?, self.state.lock());
                state.nodes.check_room_for_temporary(content.len())?;
                state.nodes.set_content(ino, Some(content))?;
            }
            (Sort::File, Sort::File) => self.store.rename(&from, &to, may_replace).await?,
            // Then `mv` copies the contents.
            (Sort::Directory, Sort::Directory) => return Err(Errno::XDEV),
            _ => return Err(Errno::PERM),
        }
        self.state.lock().nodes.rename(&from, parent, to);
        Ok(())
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

    async fn flush(&self, _: Ino, handle: u64, owner: u64) -> Result<()> {
        self.commit(&*self.handle(handle)?, Some(owner)).await
    }

    async fn sync(&self, _: Ino, handle: u64) -> Result<()> {
        let handle = self.handle(handle)?;
        let commits = handle.file.lock().await.as_ref().is_some_and(|file| file.is_committed_by_sync());
        if commits || !self.is_of_this_era(&handle) { self.commit(&handle, None).await } else { Ok(()) }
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

    async fn open_directory(&self, _: Caller, _: Ino) -> Result<u64> {
        let state = &mut *self.state.lock();
        state.last_handle += 1;
        state.listings.insert(state.last_handle, Default::default());
        Ok(state.last_handle)
    }

    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()> {
        self.read_listing(at, with_attributes, sink).await
    }

    fn release_directory(&self, _: Ino, handle: u64) {
        self.state.lock().listings.remove(&handle);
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

impl Rows {
    /// Whether the path is that of a temporary file, or of a row that is not committed yet.
    fn is_only_here(&self, path: &[String]) -> bool {
        self.state.lock().nodes.at(path).is_some_and(|(_, node)| node.is_new || node.content.is_some())
    }

    /// None for what the stamp knows nothing of: the root, a temporary file, and what has been removed.
    fn stored_path(&self, ino: Ino) -> Result<Option<Path>> {
        self.with_node(ino, |node| node.path.clone().filter(|path| !path.is_empty() && node.content.is_none()))
    }

    async fn resize(&self, ino: Ino, handle: Option<u64>, size: u64) -> Result<()> {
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

    async fn set_status(&self, ino: Ino, status: FileStatus) -> Result<()> {
        let Some(path) = self.stored_path(ino)? else {
            return self.with_node(ino, |node| node.found.status = changed_status(node.found.status, status));
        };
        for handle in self.handles_of(ino).iter().filter(|handle| handle.mode.writable) {
            if handle.file.lock().await.as_mut().is_some_and(|file| file.defers(status)) {
                return self.with_node(ino, |node| node.deferred = changed_status(node.deferred, status));
            }
        }
        self.store.set_status(&path, status).await
    }
}
