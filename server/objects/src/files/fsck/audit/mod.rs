//! The invariants of one account's rows, checked as they go by in order.
//!
//! An entry and its inode cancel out, so that memory grows with the directories, and with the files
//! that have left their homes, but not with all files.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use md5::{Digest, Md5};
use wasctl_partition::{Blob, Row};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::front::mode;
use wasctl_proto::{ExtentId, Result};

use crate::blobs::operation::Hidden;
use crate::encoding::numbers;
use crate::files::content::Piece;
use crate::files::names::entries::parse_entry;
use crate::files::names::hidden::{hidden_name, rows_start};
use crate::files::node::{Life, Node};
use crate::files::versions::history::{Stage, companions};
use crate::files::{ALIAS, BLOCKS, ENTRY, HIDDEN, HISTORY, INODE, ORPHAN, PIECE};

const MOST_FAULTS: usize = 1000;

/// What an entry says of its inode: its number, home and type, and a directory's parent.
type Claim = (u64, DirectoryId, u32, Option<DirectoryId>);

#[derive(Default)]
pub(crate) struct Audit {
    pub(crate) inodes: u64,
    /// Each with the number of the inode that it is about.
    pub(crate) faults: BTreeSet<(u64, String)>,
    /// The parent and name of each directory that has them.
    pub(crate) places: BTreeMap<u64, (u64, Bytes)>,
    /// Of each container, its policy, and the extents that hold its bytes.
    pub(crate) containers: BTreeMap<u64, (Option<String>, BTreeSet<ExtentId>)>,
    /// Entries less links, where that is not zero.
    balances: BTreeMap<Claim, i64>,
    current: Directory,
}

#[derive(Default)]
struct Directory {
    id: DirectoryId,
    subdirectories: u32,
    /// Inodes with no name whose orphan rows are yet to come.
    unnamed: BTreeSet<u64>,
    /// Files whose pieces are yet to come.
    contents: BTreeMap<u64, Content>,
    /// Lists of blocks whose inodes are yet to come.
    layouts: BTreeSet<u64>,
    /// The inode and the name of each entry whose alias is yet to come, by that alias.
    aliases: BTreeMap<Bytes, (u64, Bytes)>,
    /// The digests of the rows of versions, each of which comes once by itself and once from a history.
    versions: u128,
}

impl Directory {
    fn toggle(&mut self, row_key: &[u8]) {
        self.versions ^= u128::from_be_bytes(Md5::digest(row_key).into());
    }
}

struct Content {
    size: u64,
    /// The stored bytes that no piece has accounted for.
    left: i128,
    end: u64,
    is_in_order: bool,
}

impl Content {
    fn add(&mut self, piece: &Piece) {
        self.is_in_order &= self.end <= piece.offset && piece.end() <= self.size;
        (self.end, self.left) = (piece.end(), self.left - i128::from(piece.blob.len()));
    }
}

impl Audit {
    pub(crate) fn take(&mut self, directory: DirectoryId, key: &Bytes, row: Row) {
        if directory != self.current.id {
            self.leave_directory(directory);
        }
        let extents = row.blobs.iter().filter_map(Blob::span).map(|span| span.extent());
        self.containers.entry(directory.container).or_default().1.extend(extents);
        if let Err(error) = self.take_row(directory, key, row) {
            self.find(directory.number, format!("its row {} cannot be read: {error}", key.escape_ascii()));
        }
    }

    pub(crate) fn finish(&mut self) {
        self.leave_directory(DirectoryId::TOP);
        for ((number, ..), balance) in std::mem::take(&mut self.balances) {
            let fault = match balance {
                1.. => "a name leads to it that its inode does not count, or its inode is missing",
                _ => "its inode counts a name that is missing",
            };
            self.find(number, fault);
        }
        let mut walked = BTreeMap::new();
        for start in self.places.keys().copied().collect::<Vec<_>>() {
            let mut at = start;
            while let (Some((parent, _)), Entry::Vacant(new)) = (self.places.get(&at), walked.entry(at)) {
                new.insert(start);
                at = *parent;
            }
            if walked.get(&at) == Some(&start) {
                self.find(at, "it lies within itself");
            }
        }
    }

    fn take_row(&mut self, directory: DirectoryId, key: &Bytes, row: Row) -> Result<()> {
        match key.first().copied() {
            Some(BLOCKS) => drop(self.current.layouts.insert(numbers::<1>(key)?[0])),
            Some(ALIAS) => {
                let (entry, name) = parse_entry(key, &row)?;
                if self.current.aliases.remove(&entry.key) != name.map(|name| (entry.inode.number, name)) {
                    self.find(entry.inode.number, "a key leads to it that none of its names stands for");
                }
            }
            Some(HISTORY) => companions(key, &row)?.iter().for_each(|other| self.current.toggle(other)),
            Some(tag @ (ENTRY | HIDDEN)) => {
                if key.starts_with(&rows_start(Hidden::Version, b"")) {
                    self.current.toggle(key);
                }
                let (entry, alias) = parse_entry(key, &row)?;
                self.current.aliases.extend(alias.map(|alias| (alias, (entry.inode.number, entry.key.clone()))));
                let (id, parent) = (entry.inode, entry.inode.is_directory().then_some(directory));
                if id.is_directory() {
                    self.current.subdirectories += u32::from(tag == ENTRY);
                    let name = if tag == ENTRY { entry.name().to_vec() } else { hidden_name(key)?.into() };
                    self.places.insert(id.number, (directory.number, name.into()));
                }
                self.count((id.number, id.home, entry.file_type, parent), 1);
            }
            Some(INODE) => self.take_node(numbers::<1>(key)?[0], Node::from_row(row)?),
            Some(ORPHAN) => {
                let [number] = numbers(key)?;
                if !self.current.unnamed.remove(&number) {
                    self.find(number, "it is listed for deletion, but has a name or no inode");
                }
            }
            Some(PIECE) => {
                let ([number, _], piece) = (numbers(key)?, Piece::from_row(key, row)?);
                match self.current.contents.get_mut(&number) {
                    Some(content) => content.add(&piece),
                    None => self.find(number, "it has pieces that its inode does not know of"),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn take_node(&mut self, number: u64, Node { inode, life, inline, record, edition, .. }: Node) {
        let (home, file_type) = (self.current.id, inode.file_type());
        self.inodes += 1;
        let has_parts = file_type == mode::REGULAR && record.is_some_and(|record| record.parts > 0);
        if !self.current.layouts.remove(&number) && has_parts {
            self.find(number, "its list of blocks is missing");
        }
        if life != Life::Named {
            self.current.unnamed.insert(number);
        } else if inode.id.is_directory() {
            if inode.links != 2 + self.current.subdirectories {
                self.find(number, "its link count does not fit its subdirectories");
            }
            self.count((number, home, file_type, inode.parent), -i64::from(home != DirectoryId::TOP));
        } else {
            if (inode.links == 0) != (edition.stage == Stage::Past) {
                self.find(number, "its link count does not fit its being an earlier version or not");
            }
            self.count((number, home, file_type, None), -i64::from(inode.links.max(1)));
        }
        if number == home.container {
            self.containers.entry(number).or_default().0 = inode.policy;
        }
        if file_type == mode::REGULAR {
            let mut content = Content { size: inode.size, left: inode.stored.into(), end: 0, is_in_order: true };
            match inline {
                Some(pieces) => {
                    pieces.iter().for_each(|piece| content.add(piece));
                    self.judge(number, &content);
                }
                None => drop(self.current.contents.insert(number, content)),
            }
        }
    }

    fn leave_directory(&mut self, next: DirectoryId) {
        let left = std::mem::replace(&mut self.current, Directory { id: next, ..Directory::default() });
        if left.versions != 0 {
            self.find(left.id.number, "its earlier versions are not those that the histories of its keys list");
        }
        for number in left.unnamed {
            self.find(number, "it has no name, and is not listed for deletion");
        }
        for number in left.layouts {
            self.find(number, "it has a list of blocks, but no inode");
        }
        for (number, _) in left.aliases.into_values() {
            self.find(number, "no key leads to it");
        }
        for (number, content) in left.contents {
            self.judge(number, &content);
        }
    }

    fn judge(&mut self, number: u64, content: &Content) {
        if !content.is_in_order {
            self.find(number, "its pieces overlap, or lie past its end");
        } else if content.left != 0 {
            self.find(number, "its pieces do not add up to the bytes that it should have");
        }
    }

    fn count(&mut self, claim: Claim, change: i64) {
        let balance = self.balances.entry(claim).or_default();
        *balance += change;
        if *balance == 0 {
            self.balances.remove(&claim);
        }
    }

    fn find(&mut self, number: u64, fault: impl Into<String>) {
        if self.faults.len() < MOST_FAULTS {
            self.faults.insert((number, fault.into()));
        }
    }
}

#[cfg(test)]
mod tests;
