//! The calls that find, give and take names.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{CreateStep, Inode, InodeId, LinkStep, Removal, RemoveStep, RenameStep, Replacement, Step};
use wasctl_proto::front::SNAPSHOTS_DIRECTORY;

use super::commits::Outcome;
use super::{Blobs, Moment, State, number};
use crate::tree::{Attributes, Caller, Errno, Ino, Names, NewNode, Result, errno};

/// How far on either side of a name its neighbours' inodes are fetched with its own.
const NEIGHBOURS: usize = 64;

#[async_trait]
impl Names for Blobs {
    async fn lookup(&self, caller: Caller, parent: Ino, name: Bytes) -> Result<Attributes> {
        let parent = self.id(parent)?;
        if is_snapshots(parent, &name) {
            return self.snapshots.enter(self.ino(parent.number), &*self.inode(parent).await?);
        }
        let (mut since, mut gone) = (self.moment(), None);
        while let Some(id) = self.entry(parent.home, &name, since).await?.filter(|id| gone != Some(*id)) {
            let neighbours = || {
                let state = self.state.lock();
                state
                    .cache
                    .peek(parent.home)
                    .map(|parent| parent.neighbours(&name, id.home, NEIGHBOURS))
                    .unwrap_or_default()
            };
            if let Some(inode) = self.find_inode(id, since, neighbours).await? {
                let state = &mut *self.state.lock();
                self.excuse_if_retrying(state, caller, id.number);
                return Ok(self.tell(state, &inode, Some((parent.number, name)), since));
            }
            // The file went between the two answers, but a rename may have put another in its place.
            (since, gone) = (self.moment(), Some(id));
        }
        self.check_absence(caller, parent.number, &name, since).await?;
        Err(Errno::NOENT)
    }

    fn forget(&self, ino: Ino, lookups: u64) {
        self.state.lock().nodes.forget(number(ino), lookups);
    }

    async fn make(&self, caller: Caller, parent: Ino, name: Bytes, new: NewNode) -> Result<Attributes> {
        self.by_path(caller, self.make_node(caller, self.id(parent)?, Some(name), new, |_, _, attributes| attributes))
            .await
    }

    async fn link(&self, caller: Caller, ino: Ino, parent: Ino, name: Bytes) -> Result<Attributes> {
        let (id, parent) = (self.id(ino)?, self.id(parent)?);
        self.by_path(caller, async {
            let since = self.moment();
            self.check_paths(caller, &[id.number, parent.number], since).await?;
            // A name that is meant to publish a file must not get ahead of its content.
            self.drain(id.number).await?;
            let link = LinkStep { directory: parent.home, name: name.clone(), replace: false };
            let linked = |state: &mut State, outcome: Outcome| {
                self.tell(state, &outcome.inode, Some((parent.number, name)), since)
            };
            self.change(vec![Step::on(id, Action::Link(link))], linked).await.map_err(errno)
        })
        .await
    }

    async fn remove(&self, caller: Caller, parent: Ino, name: Bytes, is_directory: bool) -> Result<()> {
        let parent = self.id(parent)?;
        self.by_path(caller, async {
            if is_snapshots(parent, &name) {
                return Err(Errno::ROFS);
            }
            self.check_paths(caller, &[parent.number], self.moment()).await?;
            let removal = if is_directory { Removal::EmptyDirectory } else { Removal::File };
            let remove = RemoveStep { name: name.clone(), removal: removal.into() };
            let gone = (parent.number, name);
            let removed = |state: &mut State, outcome: Outcome| {
                state.nodes.move_names(&outcome.touched, |place| (place != gone).then_some(place));
            };
            self.change(vec![Step::on(parent, Action::Remove(remove))], removed).await.map_err(errno)
        })
        .await
    }

    async fn rename(
        &self,
        caller: Caller,
        from: (Ino, Bytes),
        to: (Ino, Bytes),
        replacement: Replacement,
    ) -> Result<()> {
        let (from, name, to, to_name) = (self.id(from.0)?, from.1, self.id(to.0)?, to.1);
        self.by_path(caller, async {
            if is_snapshots(from, &name) {
                return Err(Errno::ROFS);
            }
            let since = self.moment();
            self.check_paths(caller, &[from.number, to.number], since).await?;
            if let Some(moved) = self.entry(from.home, &name, since).await? {
                self.drain(moved.number).await?;
            }
            let rename = RenameStep {
                name: name.clone(),
                to: to.home,
                to_name: to_name.clone(),
                replacement: replacement.into(),
            };
            let (source, target) = ((from.number, name), (to.number, to_name));
            let renamed = |state: &mut State, outcome: Outcome| {
                state.nodes.move_names(&outcome.touched, |place| match place {
                    _ if place == source => Some(target.clone()),
                    _ if place == target => (replacement == Replacement::Exchange).then(|| source.clone()),
                    _ => Some(place),
                });
            };
            self.change(vec![Step::on(from, Action::Rename(rename))], renamed).await.map_err(errno)
        })
        .await
    }
}

impl Blobs {
    /// The reply to a call that counts as a lookup.
    pub(super) fn tell(
        &self,
        state: &mut State,
        inode: &Inode,
        place: Option<(u64, Bytes)>,
        now: Moment,
    ) -> Attributes {
        let attributes = self.stat(state, inode);
        state.nodes.looked_up(state.cache.latest(inode), place, now.max(state.latest), attributes.fleeting);
        attributes
    }

    /// `then` runs in the moment in which the new inode enters the cache.
    pub(super) async fn make_node<T>(
        &self,
        caller: Caller,
        parent: InodeId,
        name: Option<Bytes>,
        new: NewNode,
        then: impl FnOnce(&mut State, &Inode, Attributes) -> T + Send,
    ) -> Result<T> {
        let since = self.moment();
        self.check_paths(caller, &[parent.number], since).await?;
        let NewNode { mode, umask, device, target, scratch } = new;
        let (uid, gid, scratch) = (Some(caller.uid), Some(caller.gid), scratch.then_some(true));
        let create =
            CreateStep { name: name.clone(), mode, umask, uid, gid, device, target, scratch, ..CreateStep::default() };
        let made = |state: &mut State, outcome: Outcome| {
            let attributes = self.tell(state, &outcome.inode, name.map(|name| (parent.number, name)), since);
            then(state, &outcome.inode, attributes)
        };
        self.change(vec![Step::on(parent, Action::Create(create))], made).await.map_err(errno)
    }
}

fn is_snapshots(parent: InodeId, name: &[u8]) -> bool {
    parent.home.is_container() && name == SNAPSHOTS_DIRECTORY.as_bytes()
}
