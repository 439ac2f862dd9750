//! Takes the steps of a change.

use std::ops::Range;

use wasctl_partition::Blob;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, Changed};
use wasctl_proto::{ErrorKind, Result};

use super::names::check_container;
use super::status::check_time;
use super::tree::Tree;
use super::versions::guards::Edit;

impl Tree<'_> {
    /// `numbers` has one for each inode that the steps create, and for each that they copy to keep its version.
    pub(super) async fn change(&mut self, change: Change, numbers: Range<u64>, mut data: Blob) -> Result<Changed> {
        let malformed = |why| ErrorKind::Invalid.because(why).context("malformed change");
        (self.now, self.keeper.numbers) = (check_time(change.now)?, numbers);
        let (home, mut subject, mut progress) = (change.home(), None, 0);
        let actions = || change.steps.iter().filter_map(|step| step.action.as_ref());
        let is_mixed = change.steps.len() > 1 && actions().any(adds);
        let writes = actions().any(|action| matches!(action, Action::Write(write) if write.length > 0));
        for step in change.steps {
            let mut id = step.inode.or(subject).ok_or_else(|| malformed("the first step names no inode"))?;
            let unknown = || ErrorKind::Unsupported.because("this node does not know a step of the change");
            let action = step.action.ok_or_else(unknown)?;
            if let Some(edit) = edit_of(&action) {
                self.before_edit(id, edit).await?;
            }
            match action {
                Action::Create(create) => {
                    let number = self.number()?;
                    id = self.create(id, create, number).await?;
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
                Action::Restore(restore) => Box::pin(self.restore(id, restore)).await?,
                Action::Respell(respell) => Box::pin(self.respell(id, respell)).await?,
                Action::Reopen(reopen) => Box::pin(self.reopen(id, reopen)).await?,
                Action::RequireLock(lock) => self.require_lock(id, lock.session).await?,
            }
            subject = Some(id);
        }
        if !data.is_empty() {
            return Err(malformed("it brings more bytes than it writes"));
        }
        let inode = self.node(subject.ok_or_else(|| malformed("it has no steps"))?).await?.inode;
        let deltas = self.finish().await?;
        if is_mixed {
            self.forgo_excuses(writes);
        }
        Ok(Changed { inode, deltas, progress })
    }
}

/// Whether the step brings content, a name or an attribute.
fn adds(action: &Action) -> bool {
    match action {
        Action::SetAttribute(attribute) => attribute.value.is_some(),
        _ => matches!(action, Action::Create(_) | Action::Link(_) | Action::Write(_) | Action::Copy(_)),
    }
}

/// What the step does to the file that it names. Every step is listed, so that no new one gets past the guards unseen.
fn edit_of(action: &Action) -> Option<Edit> {
    match action {
        Action::Write(write) if write.offset.is_none() => Some(Edit::Append),
        Action::Write(_) | Action::Resize(_) | Action::Allocate(_) | Action::Copy(_) => Some(Edit::Content),
        Action::SetStatus(_) | Action::SetAttribute(_) => Some(Edit::Status),
        // These are guarded where names come and go.
        Action::Create(_) | Action::Remove(_) | Action::Rename(_) | Action::Link(_) => None,
        Action::Restore(_) | Action::Respell(_) | Action::Reopen(_) | Action::RequireLock(_) => None,
    }
}
