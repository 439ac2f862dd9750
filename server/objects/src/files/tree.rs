//! Inodes and entries within one transaction.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Page, PartitionName, Row, RowRange, Transaction};
use wasctl_proto::api::{DirectoryDelta, DirectoryEntry, DirectoryId, FileTime, Inode, InodeId};
use wasctl_proto::front::MAX_NAME_BYTES;
use wasctl_proto::{Error, ErrorKind, Result};

use super::content::{MAX_PIECES, Piece};
use super::{ENTRY, INODE, ORPHAN, REVISION, name_of};
use crate::AccountId;
use crate::encoding::{Proto, from_row, key, to_row};

/// Every inode but a named one has an orphan row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Life {
    Named,
    /// Made without a name, which it may still be given.
    Unnamed,
    /// Its last name is gone. Whoever has it open can go on.
    Unlinked,
    /// Nobody has it open, and it is being taken apart. To clients it is gone.
    Doomed,
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) inode: Inode,
    pub(super) life: Life,
    /// The name of a directory that was made only for a blob's sake, and goes with its last blob.
    pub(super) implicit: Option<Bytes>,
    /// The content, in order. None if it is in rows of its own.
    pub(super) inline: Option<Vec<Piece>>,
}

#[derive(Serialize, Deserialize)]
struct NodeRow {
    inode: Proto<Inode>,
    life: Life,
    implicit: Option<Bytes>,
    /// Where in the file each of the row's blobs starts.
    offsets: Option<Vec<u64>>,
}

impl Node {
    pub(super) fn from_row(row: Row) -> Result<Self> {
        let NodeRow { inode, life, implicit, offsets } = from_row(&row)?;
        let pieces = |offsets: Vec<u64>| {
            offsets.into_iter().zip(row.blobs).map(|(offset, blob)| Piece { offset, blob }).collect()
        };
        Ok(Self { inode: inode.0, life, implicit, inline: offsets.map(pieces) })
    }

    pub(super) fn into_row(self) -> Result<Row> {
        let offsets = self.inline.as_ref().map(|pieces| pieces.iter().map(|piece| piece.offset).collect());
        let row = to_row(&NodeRow { inode: Proto(self.inode), life: self.life, implicit: self.implicit, offsets })?;
        Ok(Row { blobs: self.inline.into_iter().flatten().map(|piece| piece.blob).collect(), ..row })
    }
}

#[derive(Serialize, Deserialize)]
struct EntryRow {
    /// The container, area and number of the inode's home, and its own number.
    inode: [u64; 4],
    file_type: u32,
}

/// What a transaction has done to one directory.
#[derive(Default)]
struct Edits {
    entries: BTreeMap<Bytes, Option<DirectoryEntry>>,
    nodes: BTreeMap<u64, Node>,
}

/// One account's files. Nothing that is saved here counts until [`Tree::finish`].
pub(super) struct Tree<'a> {
    pub(super) tx: &'a mut Transaction,
    pub(super) account: AccountId,
    /// The time that changes are stamped with.
    pub(super) now: FileTime,
    /// How many more pieces of content this transaction may replace.
    pub(super) pieces_left: usize,
    edits: BTreeMap<DirectoryId, Edits>,
    /// The directories that others may hold leases on, and whose revision has been raised.
    pub(super) revised: Vec<DirectoryId>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(tx: &'a mut Transaction, account: AccountId) -> Self {
        let (edits, revised) = (BTreeMap::new(), Vec::new());
        Self { tx, account, now: FileTime::default(), pieces_left: MAX_PIECES, edits, revised }
    }

    pub(super) fn name(&self, directory: DirectoryId) -> PartitionName {
        name_of(self.account, directory)
    }

    pub(super) async fn get(&mut self, directory: DirectoryId, row: impl Into<Bytes> + Send) -> Result<Option<Row>> {
        self.tx.get(&self.name(directory), row.into()).await
    }

    pub(super) async fn scan(&mut self, directory: DirectoryId, rows: RowRange, limit: usize) -> Result<Page> {
        self.tx.scan(&self.name(directory), rows, limit).await
    }

    pub(super) fn put(&mut self, directory: DirectoryId, key: impl Into<Bytes>, row: Row) {
        self.tx.put(&self.name(directory), key, row);
    }

    pub(super) fn delete(&mut self, directory: DirectoryId, key: impl Into<Bytes>) {
        self.tx.delete(&self.name(directory), key);
    }

    pub(super) async fn revision(&mut self, directory: DirectoryId) -> Result<u64> {
        self.get(directory, REVISION).await?.as_ref().map_or(Ok(0), from_row)
    }

    /// The inode, even if it is doomed.
    pub(super) async fn find_node(&mut self, id: InodeId) -> Result<Option<Node>> {
        if let Some(node) = self.edits.get(&id.home).and_then(|edits| edits.nodes.get(&id.number)) {
            return Ok(Some(node.clone()));
        }
        self.get(id.home, key(INODE, &[id.number])).await?.map(Node::from_row).transpose()
    }

    pub(super) async fn node(&mut self, id: InodeId) -> Result<Node> {
        self.find_node(id).await?.filter(|node| node.life != Life::Doomed).ok_or_else(gone)
    }

    /// A directory that has not been removed.
    pub(super) async fn directory(&mut self, id: InodeId) -> Result<Node> {
        if !id.is_directory() {
            return Err(ErrorKind::NotDirectory.because("not a directory"));
        }
        Some(self.node(id).await?).filter(|node| node.life == Life::Named).ok_or_else(gone)
    }

    pub(super) fn save(&mut self, node: Node) {
        self.edits.entry(node.inode.id.home).or_default().nodes.insert(node.inode.id.number, node);
    }

    /// Writes an inode that no client can see any more, so that no lease is disturbed.
    pub(super) fn save_unseen(&mut self, node: Node) -> Result<()> {
        let id = node.inode.id;
        self.put(id.home, key(INODE, &[id.number]), node.into_row()?);
        Ok(())
    }

    /// Changes the inode's life, and its orphan row with it.
    pub(super) fn set_life(&mut self, node: &mut Node, life: Life) -> Result<()> {
        let id = node.inode.id;
        if life == Life::Named {
            self.delete(id.home, key(ORPHAN, &[id.number]));
        } else {
            self.put(id.home, key(ORPHAN, &[id.number]), to_row(&life)?);
        }
        node.life = life;
        Ok(())
    }

    /// The entry of a name, be it a directory's or not.
    pub(super) async fn entry(&mut self, directory: DirectoryId, name: &Bytes) -> Result<Option<DirectoryEntry>> {
        if name.len() > MAX_NAME_BYTES {
            return Err(ErrorKind::NameTooLong.because(format_args!("a name holds at most {MAX_NAME_BYTES} bytes")));
        }
        if matches!(&name[..], b"" | b"." | b"..") || name.iter().any(|byte| matches!(byte, b'/' | 0)) {
            return Err(ErrorKind::Invalid.because(format_args!("{} cannot be a name", quoted(name))));
        }
        for key in [entry_key(name), entry_key(&DirectoryEntry::directory_key(name))] {
            if let Some(row) = self.get(directory, key.clone()).await? {
                return parse_entry(&key, &row).map(Some);
            }
        }
        Ok(None)
    }

    /// Up to `limit` entries from the key `from` on, and whether there are more.
    pub(super) async fn entries(
        &mut self,
        directory: DirectoryId,
        from: &[u8],
        limit: usize,
    ) -> Result<(Vec<DirectoryEntry>, bool)> {
        let page = self.scan(directory, RowRange::with_prefix(vec![ENTRY]).starting_at(entry_key(from)), limit).await?;
        Ok((page.rows.iter().map(|(key, row)| parse_entry(key, row)).collect::<Result<_>>()?, page.more))
    }

    pub(super) fn add_entry(&mut self, directory: DirectoryId, name: &Bytes, inode: &Inode) -> Result<()> {
        let key = if inode.id.is_directory() { DirectoryEntry::directory_key(name) } else { name.clone() };
        self.put(directory, entry_key(&key), entry_row(inode)?);
        let entry = DirectoryEntry { key: key.clone(), inode: inode.id, file_type: inode.file_type() };
        self.edits.entry(directory).or_default().entries.insert(key, Some(entry));
        Ok(())
    }

    pub(super) fn remove_entry(&mut self, directory: DirectoryId, entry: &DirectoryEntry) {
        self.delete(directory, entry_key(&entry.key));
        self.edits.entry(directory).or_default().entries.insert(entry.key.clone(), None);
    }

    /// Writes the saved inodes, and raises the revision of each directory that changed.
    pub(super) async fn finish(&mut self) -> Result<Vec<DirectoryDelta>> {
        let mut deltas = Vec::new();
        for (directory, edits) in std::mem::take(&mut self.edits) {
            let revision = self.revision(directory).await? + 1;
            self.put(directory, REVISION, to_row(&revision)?);
            if revision > 1 {
                self.revised.push(directory);
            }
            if edits.nodes.values().any(|node| node.life != Life::Named) {
                self.tx.mark(&self.name(directory), true);
            }
            let mut delta = DirectoryDelta { directory, revision, ..DirectoryDelta::default() };
            for (key, entry) in edits.entries {
                match entry {
                    Some(entry) => delta.added.push(entry),
                    None => delta.removed.push(key),
                }
            }
            for node in edits.nodes.into_values() {
                delta.inodes.push(node.inode.clone());
                self.save_unseen(node)?;
            }
            deltas.push(delta);
        }
        Ok(deltas)
    }
}

fn entry_key(key: &[u8]) -> Bytes {
    [&[ENTRY], key].concat().into()
}

pub(super) fn entry_row(inode: &Inode) -> Result<Row> {
    let InodeId { home, number } = inode.id;
    to_row(&EntryRow { inode: [home.container, home.area, home.number, number], file_type: inode.file_type() })
}

pub(super) fn parse_entry(key: &Bytes, row: &Row) -> Result<DirectoryEntry> {
    let EntryRow { inode: [container, area, home, number], file_type } = from_row(row)?;
    let inode = InodeId { home: DirectoryId { container, area, number: home }, number };
    Ok(DirectoryEntry { key: key.slice(1..), inode, file_type })
}

pub(super) fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(name))
}

fn gone() -> Error {
    ErrorKind::NotFound.because("the file or directory has been removed")
}
