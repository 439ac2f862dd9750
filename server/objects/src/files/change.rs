//! Takes the steps of a change.

use std::ops::Range;

use wasctl_partition::Blob;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, Changed};
use wasctl_proto::{ErrorKind, Result};

use super::names::check_container;
use super::status::check_time;
use super::tree::Tree;

impl Tree<'_> {
    /// `numbers` has one for each inode that the steps create.
    pub(super) async fn change(&mut self, change: Change, mut numbers: Range<u64>, mut data: Blob) -> Result<Changed> {
        let malformed = |why| ErrorKind::Invalid.because(why).context("malformed change");
        self.now = check_time(change.now)?;
        let (home, mut subject, mut progress) = (change.home(), None, 0);
        for step in change.steps {
            let mut id = step.inode.or(subject).ok_or_else(|| malformed("the first step names no inode"))?;
            match step
                .action
                .ok_or_else(|| ErrorKind::Unsupported.because("this node does not know a step of the change"))?
            {
                Action::Create(create) => {
                    id = self.create(id, create, numbers.next().ok_or_else(|| malformed("too few numbers"))?).await?;
                }
                Action::Remove(remove) => self.remove(id, remove).await?,
                Action::Rename(rename) => self.rename(id, rename).await?,
                Action::Link(link) => self.link(id, link).await?,
                Action::Write(write) => {
                    if write.length > data.len() {
                        return Err(malformed("it writes more bytes than it brings"));
                    }
                    // The bytes were stored under the policy of the first step's container.
                    check_container(home, id.home)?;
                    self.write(id, write.offset, data.slice(0..write.length)).await?;
                    data = data.slice(write.length..data.len());
                }
                Action::Resize(resize) => self.resize(id, resize.size).await?,
                Action::Allocate(allocate) => progress = self.allocate(id, allocate).await?,
                Action::Copy(copy) => progress = self.copy(id, copy).await?,
                Action::SetStatus(status) => self.set_status(id, status).await?,
                Action::SetAttribute(attribute) => self.set_attribute(id, attribute).await?,
                Action::RequireLock(lock) => self.require_lock(id, lock.session).await?,
            }
            subject = Some(id);
        }
        if !data.is_empty() {
            return Err(malformed("it brings more bytes than it writes"));
        }
        let inode = self.node(subject.ok_or_else(|| malformed("it has no steps"))?).await?.inode;
        Ok(Changed { inode, deltas: self.finish().await?, progress })
    }
}
