//! Attributes, and extended attributes.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Inode, InodeId, ResizeStep, SetAttributeStep, SetStatusStep};
use wasctl_proto::front::{ACCESS_ACL, DEFAULT_ACL, mode};

use super::commits::Outcome;
use super::{Blobs, State};
use crate::tree::{Attributes, Caller, Errno, Ino, NewAttributes, Result, Status, errno, inode_errno};

const TRUSTED: &[u8] = b"trusted.";
const NAMESPACES: [&[u8]; 3] = [b"user.", b"security.", TRUSTED];

#[async_trait]
impl Status for Blobs {
    async fn attributes(&self, ino: Ino) -> Result<Attributes> {
        let inode = self.inode(self.id(ino)?).await?;
        Ok(self.show(&mut self.state.lock(), &inode))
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
            Some(handle) => self.check_handle(id.number, handle)?,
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

    async fn get_extended(&self, ino: Ino, name: Bytes) -> Result<Bytes> {
        self.inode(self.id(ino)?).await?.attribute(&name).cloned().ok_or(Errno::NODATA)
    }

    async fn list_extended(&self, caller: Caller, ino: Ino) -> Result<Vec<Bytes>> {
        Ok(visible_attributes(caller, &*self.inode(self.id(ino)?).await?))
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
        let is_acl = [ACCESS_ACL, DEFAULT_ACL].contains(&&name[..]);
        if !is_acl && !NAMESPACES.iter().any(|namespace| name.starts_with(namespace)) {
            return Err(Errno::OPNOTSUPP);
        }
        let step = SetAttributeStep { name, value, exists: exists.filter(|_| !is_acl) };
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
        let actions = clear.into_iter().chain([Action::SetAttribute(step)]).collect();
        match self.edit(id, actions, errno, |_, _| ()).await {
            Err(Errno::NOENT) => Err(Errno::NODATA),
            outcome => outcome,
        }
    }
}

impl Blobs {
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
    async fn check_unless_open(&self, caller: Caller, id: InodeId) -> Result<()> {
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
        // A file of many ranges is cut in several commits.
        loop {
            let actions =
                size.map(|size| Action::Resize(ResizeStep { size })).into_iter().chain([Action::SetStatus(status)]);
            let shown = |state: &mut State, outcome: Outcome| (outcome.inode.size, self.show(state, &outcome.inode));
            let (reached, attributes) = self.edit(id, actions.collect(), inode_errno, shown).await?;
            if size.is_none_or(|size| size == reached) {
                return Ok(attributes);
            }
        }
    }
}

pub(super) fn visible_attributes(caller: Caller, inode: &Inode) -> Vec<Bytes> {
    let names = inode.attributes.iter().map(|attribute| attribute.name.clone());
    names.filter(|name| caller.uid == 0 || !name.starts_with(TRUSTED)).collect()
}
