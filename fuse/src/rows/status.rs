//! Modes, owners, times and sizes.

use async_trait::async_trait;
use wasctl_proto::api::FileStatus;
use wasctl_proto::front::mode;
use wasctl_rows::collection::changed_status;

use super::Rows;
use super::store::Path;
use crate::tree::{Attributes, Caller, Errno, Ino, NewAttributes, Result, Status};

#[async_trait]
impl Status for Rows {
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
}

impl Rows {
    /// None for what the stamp knows nothing of: the root, a temporary file, and what has been removed.
    fn stored_path(&self, ino: Ino) -> Result<Option<Path>> {
        self.with_node(ino, |node| node.path.clone().filter(|path| !path.is_empty() && node.content.is_none()))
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
