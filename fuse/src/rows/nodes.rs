//! The inodes that the kernel knows, and the temporary files.

use std::collections::{BTreeMap, BTreeSet};

use hashlink::LinkedHashMap;
use sha2::{Digest, Sha256};
use wasctl_proto::api::FileStatus;

use super::store::{Found, Path};
use crate::tree::{Errno, Ino, LOCAL_BITS, Result, Surplus};

/// An eviction follows each time that this part of the bound has been looked up.
const EVICTION_SHARE: usize = 16;

#[derive(Default)]
pub(super) struct Node {
    /// None once it has been removed or replaced through this mount.
    pub(super) path: Option<Path>,
    pub(super) parent: Ino,
    lookups: u64,
    pub(super) handles: Vec<u64>,
    /// As it was last seen.
    pub(super) found: Found,
    /// What the next commit is to store.
    pub(super) deferred: FileStatus,
    /// A row that is open and not yet committed.
    pub(super) is_new: bool,
    /// Of a temporary file.
    pub(super) content: Option<Vec<u8>>,
}

pub(super) struct Nodes {
    pub(super) root: Ino,
    /// In the order of their last lookups.
    all: LinkedHashMap<Ino, Node>,
    named: BTreeMap<Path, Ino>,
    pub(super) temporaries: BTreeSet<Ino>,
    lookups_since_eviction: usize,
}

impl Nodes {
    pub(super) fn new(root: Ino) -> Self {
        let found = Found { is_directory: true, ..Found::default() };
        let node = Node { path: Some(Path::default()), parent: root, lookups: 1, found, ..Node::default() };
        let all = [(root, node)].into_iter().collect();
        Self { root, all, named: BTreeMap::new(), temporaries: BTreeSet::new(), lookups_since_eviction: 0 }
    }

    pub(super) fn get(&mut self, ino: Ino) -> Result<&mut Node> {
        self.all.get_mut(&ino).ok_or(Errno::STALE)
    }

    pub(super) fn peek(&self, ino: Ino) -> Option<&Node> {
        self.all.get(&ino)
    }

    pub(super) fn at(&self, path: &[String]) -> Option<(Ino, &Node)> {
        self.named.get(path).and_then(|&ino| Some((ino, self.peek(ino)?)))
    }

    /// It follows from the path, so that it is the same after the kernel has forgotten it.
    pub(super) fn number(&self, path: &[String]) -> Ino {
        self.named.get(path).copied().unwrap_or_else(|| {
            let mut wanted =
                Sha256::digest(path.join("/")).iter().fold(0, |number: u64, &byte| number << 8 | u64::from(byte));
            loop {
                match self.root | wanted & ((1 << LOCAL_BITS) - 1) {
                    taken if self.all.contains_key(&taken) => wanted = wanted.wrapping_add(1),
                    free => return free,
                }
            }
        })
    }

    pub(super) fn look_up(&mut self, parent: Ino, path: Path) -> (Ino, &mut Node) {
        let ino = self.number(&path);
        self.named.insert(path.clone(), ino);
        self.lookups_since_eviction += 1;
        self.all.to_back(&ino);
        let node = self.all.entry(ino).or_insert_with(Node::default);
        (node.path, node.parent, node.lookups) = (Some(path), parent, node.lookups + 1);
        (ino, node)
    }

    pub(super) fn set_content(&mut self, ino: Ino, content: Option<Vec<u8>>) -> Result<()> {
        let (is_temporary, node) = (content.is_some(), self.get(ino)?);
        node.content = content;
        match is_temporary {
            true => self.temporaries.insert(ino),
            false => self.temporaries.remove(&ino),
        };
        Ok(())
    }

    pub(super) fn temporaries_in(&self, directory: &[String]) -> Vec<Path> {
        let paths = self.temporaries.iter().filter_map(|&ino| self.peek(ino)?.path.clone());
        paths.filter(|path| path.split_last().is_some_and(|(_, above)| above == directory)).collect()
    }

    pub(super) fn forget(&mut self, ino: Ino, lookups: u64) {
        if let Ok(node) = self.get(ino) {
            node.lookups = node.lookups.saturating_sub(lookups);
            self.drop_if_unused(ino);
        }
    }

    pub(super) fn drop_if_unused(&mut self, ino: Ino) {
        let is_unused = |node: &Node| {
            node.lookups == 0 && node.handles.is_empty() && (node.content.is_none() || node.path.is_none())
        };
        if ino != self.root && self.peek(ino).is_some_and(is_unused) {
            self.temporaries.remove(&ino);
            if let Some(path) = self.all.remove(&ino).and_then(|node| node.path) {
                self.named.remove(&path);
            }
        }
    }

    pub(super) fn unlink(&mut self, path: &[String]) {
        if let Some(ino) = self.named.remove(path) {
            self.get(ino).map(|node| node.path = None).ok();
            self.drop_if_unused(ino);
        }
    }

    /// The kernel keeps the inode of a renamed file, so its number goes with it.
    pub(super) fn rename(&mut self, from: &[String], parent: Ino, to: Path) {
        self.unlink(&to);
        if let Some(ino) = self.named.remove(from) {
            self.named.insert(to.clone(), ino);
            self.get(ino).map(|node| (node.path, node.parent) = (Some(to), parent)).ok();
        }
    }

    /// Beyond `bound`, the names that were looked up longest ago: twice as many as have been since the last time.
    pub(super) fn excess(&mut self, bound: usize) -> Vec<Surplus> {
        let between = bound.div_ceil(EVICTION_SHARE);
        if self.all.len() <= bound || self.lookups_since_eviction < between {
            return Vec::new();
        }
        self.lookups_since_eviction = 0;
        let oldest: Vec<Ino> = self.all.keys().take(2 * between).copied().collect();
        let name = |ino| {
            let node = self.all.to_back(&ino).filter(|node| node.handles.is_empty())?;
            let name = node.path.as_ref()?.last()?.clone().into();
            Some(Surplus { parent: node.parent, name, ino, is_directory: node.found.is_directory })
        };
        oldest.into_iter().filter_map(name).collect()
    }
}
