//! One account's inodes within one transaction. Every operation on files is a method of [`Tree`].
//!
//! Changed inodes gather in memory, and [`Tree::finish`] writes them, with one new revision for each directory.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasctl_partition::{Page, PartitionName, Row, RowRange, Transaction};
use wasctl_proto::api::{DirectoryDelta, DirectoryEntry, DirectoryId, FileTime, InodeId};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::content::MAX_PIECES;
use super::node::{Life, Node};
use super::versions::history::Keeper;
use super::{INODE, ORPHAN, REVISION, name_of};
use crate::AccountId;
use crate::blobs::Lease;
use crate::encoding::{from_row, key, to_row};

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
    /// Whether the call is by key. Such a call checks leases itself, and leaves implicit directories implicit.
    pub(super) by_key: bool,
    pub(super) keeper: Keeper,
    /// The entries that were removed whose names are not plain, each with its alias.
    pub(super) vacated: BTreeMap<(DirectoryId, Bytes), Option<Bytes>>,
    edits: BTreeMap<DirectoryId, Edits>,
    /// While this is set, reads are of the snapshot of that time.
    pub(super) past: Option<Timestamp>,
    /// The directories that others may hold leases on, and whose revision has been raised.
    pub(super) revised: Vec<DirectoryId>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(tx: &'a mut Transaction, account: AccountId) -> Self {
        let (vacated, edits, revised) = Default::default();
        Self {
            tx,
            account,
            now: FileTime::default(),
            pieces_left: MAX_PIECES,
            by_key: false,
            keeper: Keeper::default(),
            past: None,
            vacated,
            edits,
            revised,
        }
    }

    pub(super) fn name(&self, directory: DirectoryId) -> PartitionName {
        name_of(self.account, directory)
    }

    pub(super) async fn get(&mut self, directory: DirectoryId, row: impl Into<Bytes> + Send) -> Result<Option<Row>> {
        match self.past {
            Some(at) => self.tx.get_at(at, &self.name(directory), row.into()).await,
            None => self.tx.get(&self.name(directory), row.into()).await,
        }
    }

    pub(super) async fn load<T: DeserializeOwned>(
        &mut self,
        directory: DirectoryId,
        row: impl Into<Bytes> + Send,
    ) -> Result<Option<T>> {
        self.get(directory, row).await?.as_ref().map(from_row).transpose()
    }

    pub(super) async fn scan(&mut self, directory: DirectoryId, rows: RowRange, limit: usize) -> Result<Page> {
        match self.past {
            Some(at) => self.tx.scan_at(at, &self.name(directory), rows, limit).await,
            None => self.tx.scan(&self.name(directory), rows, limit).await,
        }
    }

    pub(super) fn put(&mut self, directory: DirectoryId, key: impl Into<Bytes>, row: Row) {
        self.tx.put(&self.name(directory), key, row);
    }

    pub(super) fn store(
        &mut self,
        directory: DirectoryId,
        key: impl Into<Bytes>,
        value: &impl Serialize,
    ) -> Result<()> {
        to_row(value).map(|row| self.put(directory, key, row))
    }

    pub(super) fn delete(&mut self, directory: DirectoryId, key: impl Into<Bytes>) {
        self.tx.delete(&self.name(directory), key);
    }

    /// For a row that the transaction has not read: a partition takes off its size only the bytes that it has seen.
    pub(super) async fn delete_unread(&mut self, directory: DirectoryId, key: impl Into<Bytes> + Send) -> Result<()> {
        let key = key.into();
        if self.get(directory, key.clone()).await?.is_some() {
            self.delete(directory, key);
        }
        Ok(())
    }

    pub(super) async fn revision(&mut self, directory: DirectoryId) -> Result<u64> {
        self.load(directory, REVISION).await.map(Option::unwrap_or_default)
    }

    /// The inode, even if it is doomed.
    pub(super) async fn find_node(&mut self, id: InodeId) -> Result<Option<Node>> {
        if let Some(node) = self.edits.get(&id.home).and_then(|edits| edits.nodes.get(&id.number))
            && self.past.is_none()
        {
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
    pub(super) async fn set_life(&mut self, node: &mut Node, life: Life) -> Result<()> {
        let id = node.inode.id;
        if node.life != Life::Named {
            self.delete_unread(id.home, key(ORPHAN, &[id.number])).await?;
        }
        if life != Life::Named {
            self.store(id.home, key(ORPHAN, &[id.number]), &life)?;
        }
        node.life = life;
        Ok(())
    }

    /// Stops a mount from changing what is leased.
    pub(super) fn respect_lease(&mut self, node: &mut Node) -> Result<()> {
        if node.lease.is_some() && !self.by_key {
            let refusal =
                |_| ErrorKind::Conflict.because("it is leased; release or break the lease through the Azure API");
            node.set_lease(Lease::guard(node.lease, None, self.tx.timestamp()).map_err(refusal)?);
        }
        Ok(())
    }

    /// Keeps an entry that has come or gone for the directory's delta.
    pub(super) fn note_entry(&mut self, directory: DirectoryId, key: Bytes, entry: Option<DirectoryEntry>) {
        self.edits.entry(directory).or_default().entries.insert(key, entry);
    }

    pub(super) fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Writes the saved inodes, and raises the revision of each directory that changed.
    pub(super) async fn finish(&mut self) -> Result<Vec<DirectoryDelta>> {
        if !self.keeper.vacant.is_empty() {
            Box::pin(self.mark_vacant_keys()).await?;
        }
        let entries =
            self.edits.iter().flat_map(|(&directory, edits)| edits.entries.iter().map(move |entry| (directory, entry)));
        let gone = entries.filter(|(_, (key, entry))| entry.is_none() && key.ends_with(b"/"));
        for (directory, key) in gone.map(|(directory, (key, _))| (directory, key.clone())).collect::<Vec<_>>() {
            Box::pin(self.return_name(directory, &key)).await?;
        }
        if self.has_edits() && !self.keeper.surveyed.is_empty() {
            Box::pin(self.void_surveys()).await?;
        }
        let mut deltas = Vec::new();
        for (directory, edits) in std::mem::take(&mut self.edits) {
            let revision = self.revision(directory).await? + 1;
            self.store(directory, REVISION, &revision)?;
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

pub(super) fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(name))
}

fn gone() -> Error {
    ErrorKind::NotFound.because("the file or directory has been removed")
}
