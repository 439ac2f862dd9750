//! The inodes that the kernel knows, and what it has been told of each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use wasctl_proto::api::{Inode, InodeId};

use super::Moment;

/// One shedding takes at least this part of the bound.
const SHED_SHARE: usize = 5;
const MAX_NAMES: usize = 8;
/// By this time after it was told of a name, the kernel has asked again or is not using it.
pub(super) const NAME_IN_USE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Nodes {
    nodes: BTreeMap<u64, Node>,
    /// Those whose last name this mount removed. A process may still have one as its directory, or
    /// open as a pipe or a device, which the kernel does not tell.
    unlinked: BTreeSet<u64>,
    /// Where the last shedding stopped.
    shed_until: u64,
}

pub(super) struct Node {
    pub(super) id: InodeId,
    lookups: u64,
    /// The oldest first.
    pub(super) names: Vec<Name>,
    /// The latest version of the content that this mount has seen, the one whose size the kernel has,
    /// and the one that its pages are of.
    pub(super) seen: u64,
    pub(super) sized: u64,
    pub(super) paged: u64,
}

/// A name that the kernel may have in its cache.
pub(super) struct Name {
    pub(super) parent: u64,
    pub(super) name: Bytes,
    pub(super) told: Moment,
    /// Until when a call may come by it with no lookup.
    pub(super) cached_until: Moment,
}

impl Node {
    fn new(id: InodeId, version: u64) -> Self {
        Self { id, lookups: 0, names: Vec::with_capacity(1), seen: version, sized: version, paged: version }
    }
}

impl Nodes {
    pub(super) fn get(&self, number: u64) -> Option<&Node> {
        self.nodes.get(&number)
    }

    pub(super) fn get_mut(&mut self, number: u64) -> Option<&mut Node> {
        self.nodes.get_mut(&number)
    }

    pub(super) fn unlinked(&self) -> impl Iterator<Item = u64> {
        self.unlinked.iter().copied()
    }

    /// Makes a node that is never forgotten.
    pub(super) fn pin(&mut self, id: InodeId) {
        self.nodes.insert(id.number, Node { lookups: u64::MAX, ..Node::new(id, 0) });
    }

    /// Counts a lookup, whose reply gives the kernel the inode's attributes, and perhaps a name in a parent.
    pub(super) fn looked_up(&mut self, inode: &Inode, place: Option<(u64, Bytes)>, now: Moment, fleeting: bool) {
        let node = self.nodes.entry(inode.id.number).or_insert_with(|| Node::new(inode.id, inode.version));
        node.lookups = node.lookups.saturating_add(1);
        (node.seen, node.sized) = (node.seen.max(inode.version), inode.version);
        if let Some((parent, name)) = place {
            let before = node.names.iter().find(|old| (old.parent, &old.name) == (parent, &name));
            let cached_until = if fleeting { before.map_or(now, |old| old.cached_until) } else { now + NAME_IN_USE };
            // The kernel now drops a directory's other name, but a call that has come by it may still be under way.
            node.names.retain(|old| (old.parent, &old.name) != (parent, &name));
            if node.names.len() == MAX_NAMES {
                node.names.remove(0);
            }
            node.names.push(Name { parent, name, told: now, cached_until });
        }
    }

    pub(super) fn forget(&mut self, number: u64, lookups: u64) {
        if let Some(node) = self.nodes.get_mut(&number).filter(|node| node.id.number != 0) {
            node.lookups = node.lookups.saturating_sub(lookups);
            if node.lookups == 0 {
                self.nodes.remove(&number);
                self.unlinked.remove(&number);
            }
        }
    }

    /// For when versions have gone back, so that an equal one need not mean equal content.
    pub(super) fn forget_versions(&mut self) {
        self.nodes.values_mut().for_each(|node| (node.seen, node.sized, node.paged) = (0, u64::MAX, u64::MAX));
    }

    /// If nobody else's change came between, the kernel's size and pages are as right as they were.
    pub(super) fn note_own_change(&mut self, inode: &Inode, content_steps: u64) {
        if let Some(node) = self.nodes.get_mut(&inode.id.number) {
            node.seen = node.seen.max(inode.version);
            for version in [&mut node.sized, &mut node.paged] {
                if version.saturating_add(content_steps) == inode.version {
                    *version = inode.version;
                }
            }
        }
    }

    /// Follows what the kernel does with its own cache after a removal or a rename: `moved` gives
    /// each name of the touched inodes its new place, or none if it is gone.
    pub(super) fn move_names(&mut self, touched: &[(u64, u32)], moved: impl Fn((u64, Bytes)) -> Option<(u64, Bytes)>) {
        for &(number, links) in touched {
            let Some(node) = self.nodes.get_mut(&number) else { continue };
            node.names.retain_mut(|name| {
                moved((name.parent, name.name.clone())).map(|place| (name.parent, name.name) = place).is_some()
            });
            if links == 0 {
                self.unlinked.insert(number);
            }
        }
    }

    /// The inodes that the kernel should forget, if there are more than `bound`.
    pub(super) fn excess(&mut self, bound: usize) -> impl Iterator<Item = &Node> {
        let count = if self.nodes.len() > bound { (self.nodes.len() - bound).max(bound / SHED_SHARE) } else { 0 };
        let round = self.nodes.range(self.shed_until..).chain(self.nodes.range(..self.shed_until));
        round.take(count).map(|(&number, node)| {
            self.shed_until = number + 1;
            node
        })
    }
}
