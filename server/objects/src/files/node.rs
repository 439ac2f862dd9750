//! An inode with all that the stamp keeps beside it, and its row.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::Row;
use wasctl_proto::api::{DirectoryId, Inode};
use wasctl_proto::{Result, Timestamp};

use super::content::Piece;
use super::names::places::Place;
use super::versions::history::{Edition, EditionRow};
use crate::blobs::{Lease, Record};
use crate::encoding::{Proto, from_row, to_row};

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

#[cfg(test)]
mod tests {
    use wasctl_proto::api::InodeId;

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
