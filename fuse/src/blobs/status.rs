//! Attributes, extended attributes, and the changes of content that are not writes.

use bytes::Bytes;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{AllocateStep, CopyStep, Inode, InodeId, ResizeStep, SetAttributeStep, SetStatusStep, Step};
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL, mode};

use super::commits::Outcome;
use super::files::handle_errno;
use super::{Blobs, State};
use crate::tree::{Allocation, Attributes, Caller, Errno, NewAttributes, Result, errno};

const TRUSTED: &[u8] = b"trusted.";
const NAMESPACES: [&[u8]; 3] = [b"user.", b"security.", TRUSTED];

impl Blobs {
    pub(super) async fn status(&self, id: InodeId) -> Result<Attributes> {
        let inode = self.inode(id).await?;
        Ok(self.show(&mut self.state.lock(), &inode))
    }

    /// The reply to a call that gives the kernel an inode's attributes. If another client has changed
    /// a file that is open here, its readers get to see that.
    fn show(&self, state: &mut State, inode: &Inode) -> Attributes {
        let (number, version) = (inode.id.number, state.cache.latest(inode).version);
        let is_watched = state.files.get(&number).is_some_and(|file| file.writes.is_clean());
        if let Some(node) = state.nodes.get_mut(number) {
            if is_watched && version > node.sized && version > node.paged {
                let blobs = self.clone();
                tokio::spawn(async move { blobs.refresh_pages(number, version).await });
            }
            (node.seen, node.sized) = (node.seen.max(version), version);
        }
        self.stat(state, inode)
    }

    /// Checks the path of a call that may have come by one. A call on a descriptor is not tried again
    /// after `ESTALE`, so it is left alone wherever there can be a descriptor.
    pub(super) async fn check_unless_open(&self, caller: Caller, id: InodeId) -> Result<()> {
        let is_open = {
            let state = self.state.lock();
            state.files.contains_key(&id.number) || state.listings.values().any(|listing| listing.number == id.number)
        };
        if is_open || !matches!(self.inode(id).await?.file_type(), mode::REGULAR | mode::DIRECTORY) {
            return Ok(());
        }
        self.by_path(caller, self.check_paths(caller, &[id.number], self.moment())).await
    }

    pub(super) async fn set_status(&self, id: InodeId, new: NewAttributes) -> Result<Attributes> {
        let NewAttributes { mode, uid, gid, size, accessed, modified, clear_set_id } = new;
        let status = SetStatusStep { mode, uid, gid, accessed, modified, clear_set_id: clear_set_id.then_some(true) };
        if size.is_none() {
            let (inode, now) = (self.inode(id).await?, self.context.now());
            let state = &mut *self.state.lock();
            let (latest, is_clean) = (state.cache.latest(&inode), state.is_clean(id.number));
            let mut wanted = latest.clone();
            status.apply_to(&mut wanted);
            // A new mode changes an ACL, which only the server does.
            let can_ride = latest.attribute(ACCESS_ACL).is_none();
            if (is_clean && wanted == *latest)
                || (can_ride && state.files.get_mut(&id.number).is_some_and(|file| file.writes.add_status(status, now)))
            {
                return Ok(self.show(state, &inode));
            }
        }
        loop {
            let actions =
                size.map(|size| Action::Resize(ResizeStep { size })).into_iter().chain([Action::SetStatus(status)]);
            let shown = |state: &mut State, outcome: Outcome| (outcome.inode.size, self.show(state, &outcome.inode));
            let (reached, attributes) = self.edit(id, actions.collect(), shown).await?.map_err(inode_errno)?;
            if size.is_none_or(|size| size == reached) {
                return Ok(attributes);
            }
        }
    }

    pub(super) async fn allocate_range(&self, caller: Caller, id: InodeId, allocation: Allocation) -> Result<()> {
        let Allocation { mut offset, mut length, punch, grow } = allocation;
        while length > 0 && (punch || grow) {
            let progress =
                self.edit_content(caller, id, Action::Allocate(AllocateStep { offset, length, punch, grow })).await?;
            (offset, length) = (offset + progress, length.saturating_sub(progress.max(1)));
        }
        Ok(())
    }

    pub(super) async fn copy_range(&self, caller: Caller, id: InodeId, mut copy: CopyStep) -> Result<u64> {
        if copy.snapshot.is_none() {
            self.drain(copy.source.number).await?;
            // A copy within one file must not go on into what it has added.
            copy.length = copy.length.min(self.inode(copy.source).await?.size.saturating_sub(copy.source_offset));
        }
        let mut done = 0;
        while done < copy.length {
            let rest = CopyStep {
                source_offset: copy.source_offset + done,
                offset: copy.offset + done,
                length: copy.length - done,
                ..copy
            };
            match self.edit_content(caller, id, Action::Copy(rest)).await? {
                0 => break,
                progress => done += progress,
            }
        }
        Ok(done)
    }

    /// Says how many bytes the step did. The kernel leaves it to the mount to clear set-id bits here.
    async fn edit_content(&self, caller: Caller, id: InodeId, action: Action) -> Result<u64> {
        let clear = (caller.uid != 0)
            .then(|| Action::SetStatus(SetStatusStep { clear_set_id: Some(true), ..Default::default() }));
        self.edit(id, [action].into_iter().chain(clear).collect(), |_, outcome| outcome.progress)
            .await?
            .map_err(handle_errno)
    }

    /// Takes steps on one inode, after its buffered writes and under any lock that this mount holds on it.
    pub(super) async fn edit<T>(
        &self,
        id: InodeId,
        actions: Vec<Action>,
        then: impl FnOnce(&mut State, Outcome) -> T + Send,
    ) -> Result<wasctl_proto::Result<T>> {
        self.drain(id.number).await?;
        let turn = self.turn(id.number).unwrap_or_default();
        let _turn = turn.lock().await;
        let fence = self.state.lock().files.get(&id.number).and_then(|file| file.fence());
        Ok(self.change(fence.into_iter().chain(actions).map(|action| Step::on(id, action)).collect(), then).await)
    }

    pub(super) async fn extended(&self, id: InodeId, name: &[u8]) -> Result<Bytes> {
        self.inode(id).await?.attribute(name).cloned().ok_or(Errno::NODATA)
    }

    pub(super) async fn extended_names(&self, caller: Caller, id: InodeId) -> Result<Vec<Bytes>> {
        Ok(visible_attributes(caller, &*self.inode(id).await?))
    }

    pub(super) async fn change_extended(&self, caller: Caller, id: InodeId, mut step: SetAttributeStep) -> Result<()> {
        let is_acl = [ACCESS_ACL, DEFAULT_ACL].contains(&&step.name[..]);
        if !is_acl && !NAMESPACES.iter().any(|namespace| step.name.starts_with(namespace)) {
            return Err(Errno::OPNOTSUPP);
        }
        step.exists = step.exists.filter(|_| !is_acl);
        let inode = self.inode(id).await?;
        let old = inode.attribute(&step.name);
        match (step.exists, old) {
            (Some(true), None) => return Err(Errno::NODATA),
            (Some(false), Some(_)) => return Err(Errno::EXIST),
            _ if old == step.value.as_ref() => return Ok(()),
            _ => {}
        }
        let gid = inode.gid.unwrap_or(self.context.owner.1);
        let loses_group = step.name == ACCESS_ACL
            && step.value.is_some()
            && inode.mode & mode::SET_GROUP != 0
            && caller.uid != 0
            && !self.context.kernel.is_in_group(caller, gid);
        let clear = loses_group.then(|| {
            Action::SetStatus(SetStatusStep { mode: Some(inode.mode & !mode::SET_GROUP), ..Default::default() })
        });
        match self
            .edit(id, clear.into_iter().chain([Action::SetAttribute(step)]).collect(), |_, _| ())
            .await?
            .map_err(errno)
        {
            Err(Errno::NOENT) => Err(Errno::NODATA),
            outcome => outcome,
        }
    }
}

pub(super) fn visible_attributes(caller: Caller, inode: &Inode) -> Vec<Bytes> {
    let names = inode.attributes.iter().map(|attribute| attribute.name.clone());
    names.filter(|name| caller.uid == 0 || !name.starts_with(TRUSTED)).collect()
}

/// If the inode is gone, the kernel has to look its name up again.
pub(super) fn inode_errno(error: wasctl_proto::Error) -> Errno {
    match errno(error) {
        Errno::NOENT => Errno::STALE,
        other => other,
    }
}
