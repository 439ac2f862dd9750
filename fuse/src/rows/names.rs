//! The calls that find, give and take names. What a call does depends on the [`Sort`] of its paths.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::Replacement;
use wasctl_proto::front::mode;

use super::Rows;
use super::store::Sort;
use crate::tree::{Attributes, Caller, Errno, Ino, Names, NewNode, Result};

#[async_trait]
impl Names for Rows {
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
}
