//! Inodes within one transaction.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Page, PartitionName, Row, RowRange, Transaction};
use wasctl_proto::api::{DirectoryDelta, DirectoryEntry, DirectoryId, FileTime, Inode, InodeId};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::content::{MAX_PIECES, Piece};
use super::history::{Edition, EditionRow, Keeper};
use super::places::Place;
use super::{INODE, ORPHAN, REVISION, name_of};
use crate::AccountId;
use crate::blobs::{Lease, Record};
use crate::encoding::{Proto, from_row, key, to_row};

/// A draft that gets no more bytes for this long is freed. Its writer, if there still is one, then fails.
pub(super) const DRAFT_LIFE: Duration = Duration::from_mins(10);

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
    /// A front end is filling it, to give it a name. It is left alone until then.
    Draft {
        until: Timestamp,
    },
}

impl Life {
    /// Whether the inode can go, once nobody has it open.
    pub(super) fn is_over(self, now: Timestamp) -> bool {
        match self {
            Self::Named => false,
            Self::Draft { until } => until < now,
            Self::Unnamed | Self::Unlinked | Self::Doomed => true,
        }
    }
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) inode: Inode,
    pub(super) life: Life,
    /// The name of a directory that was made only for a blob's sake, and goes with its last blob.
    pub(super) implicit: Option<Bytes>,
    /// The content, in order. None if it is in rows of its own.
    pub(super) inline: Option<Vec<Piece>>,
    pub(super) created: Timestamp,
    /// Counts the changes that a blob's ETag follows, beside those to its content.
    pub(super) edits: u64,
    pub(super) lease: Option<Lease>,
    pub(super) record: Option<Box<Record>>,
    /// One of its names. A file may have lost it since.
    pub(super) place: Option<Place>,
    pub(super) edition: Edition,
}

#[derive(Serialize, Deserialize)]
struct NodeRow {
    inode: Proto<Inode>,
    life: Life,
    implicit: Option<Bytes>,
    /// Where in the file each of the row's blobs starts.
    offsets: Option<Vec<u64>>,
    created: Timestamp,
    edits: u64,
    lease: Option<Lease>,
    record: Option<Box<Record>>,
    /// Its directory is left out if that is the inode's parent, or else its home.
    place: Option<(Option<DirectoryId>, Bytes)>,
    edition: EditionRow,
}

impl Node {
    pub(super) fn new(inode: Inode) -> Self {
        let (created, inline) = (inode.changed.into(), Some(Vec::new()));
        Self {
            inode,
            life: Life::Named,
            implicit: None,
            inline,
            created,
            edits: 0,
            lease: None,
            record: None,
            place: None,
            edition: Edition::new(created),
        }
    }

    pub(super) fn set_lease(&mut self, lease: Option<Lease>) {
        (self.lease, self.inode.leased_until) = (lease, lease.map(|lease| lease.ends().0));
    }

    pub(super) fn from_row(row: Row) -> Result<Self> {
        let NodeRow { inode, life, implicit, offsets, created, edits, lease, record, place, edition } = from_row(&row)?;
        let pieces = |offsets: Vec<u64>| {
            offsets.into_iter().zip(row.blobs).map(|(offset, blob)| Piece { offset, blob }).collect()
        };
        let usual = inode.0.parent.unwrap_or(inode.0.id.home);
        let place = place.map(|(directory, part)| Place { directory: directory.unwrap_or(usual), part });
        let edition = edition.edition(created);
        Ok(Self {
            inode: inode.0,
            life,
            implicit,
            inline: offsets.map(pieces),
            created,
            edits,
            lease,
            record,
            place,
            edition,
        })
    }

    pub(super) fn into_row(self) -> Result<Row> {
        let offsets = self.inline.as_ref().map(|pieces| pieces.iter().map(|piece| piece.offset).collect());
        let Self { inode, life, implicit, inline, created, edits, lease, record, place, edition } = self;
        let usual = inode.parent.unwrap_or(inode.id.home);
        let place = place.map(|Place { directory, part }| ((directory != usual).then_some(directory), part));
        let edition = EditionRow::of(edition, created);
        let row = to_row(&NodeRow {
            inode: Proto(inode),
            life,
            implicit,
            offsets,
            created,
            edits,
            lease,
            record,
            place,
            edition,
        })?;
        Ok(Row { blobs: inline.into_iter().flatten().map(|piece| piece.blob).collect(), ..row })
    }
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

    pub(super) async fn scan(&mut self, directory: DirectoryId, rows: RowRange, limit: usize) -> Result<Page> {
        match self.past {
            Some(at) => self.tx.scan_at(at, &self.name(directory), rows, limit).await,
            None => self.tx.scan(&self.name(directory), rows, limit).await,
        }
    }

    pub(super) fn put(&mut self, directory: DirectoryId, key: impl Into<Bytes>, row: Row) {
        self.tx.put(&self.name(directory), key, row);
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
        self.get(directory, REVISION).await?.as_ref().map_or(Ok(0), from_row)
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
            self.put(id.home, key(ORPHAN, &[id.number]), to_row(&life)?);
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

pub(super) fn quoted(name: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(name))
}

fn gone() -> Error {
    ErrorKind::NotFound.because("the file or directory has been removed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_under_no_rules_pays_a_few_bytes_and_its_name_for_versions() {
        let home = DirectoryId { container: 70_000, area: 80_000, number: 90_000 };
        let (made, id) = (Timestamp(1_800_000_000_000_000_000), InodeId { home, number: 90_001 });
        let bare = Node::new(Inode { id, changed: made.into(), ..Inode::default() });
        let place = Some(Place { directory: home, part: "name".into() });
        let plain = Node { place, edition: Edition::new(made.plus(Duration::from_millis(5))), ..bare.clone() };
        let length = |node: &Node| node.clone().into_row().unwrap().value.len();
        let mut moved = plain.clone();
        moved.edition.written = Timestamp(5);
        moved.place.iter_mut().for_each(|place| place.directory = DirectoryId::of_container(70_000));
        assert_eq!(length(&plain) - length(&bare), "name".len() + 5);
        for node in [bare, plain, moved] {
            let read = Node::from_row(node.clone().into_row().unwrap()).unwrap();
            assert!(read.place == node.place && read.edition == node.edition);
        }
    }
}
