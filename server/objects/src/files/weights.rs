//! What the rows of the Blob table count for. A file counts in its inode, so once, however many names it has.

use bytes::Bytes;
use wasctl_partition::{PartitionName, Row, Share};
use wasctl_proto::api::DirectoryId;

use super::node::{Life, Node};
use super::tree::Tree;
use super::{BLOCKS, HISTORY, INODE, PIECE, parse_name, snapshots};
use crate::blobs::operation::Hidden;
use crate::tally::{Figures, Tally};

/// An entry's own row does not count, so each link stands for a usual one.
const LINK_BYTES: usize = 128;

pub(crate) fn weigh(name: &PartitionName, key: &[u8], value: &Bytes) -> Option<Share> {
    let (account, directory) = parse_name(name).ok()?;
    let figures = match key {
        [INODE, ..] => of_node(&Node::from_row(Row::new(value.clone())).ok()?, key.len() + value.len()),
        [BLOCKS, ..] => Figures::of_row(key.len() + value.len()),
        [HISTORY, sort, ..] if *sort == Hidden::History as u8 => Figures::of_row(key.len() + value.len()),
        _ if directory == DirectoryId::TOP => return snapshots::weigh(account, key, value),
        _ => return None,
    };
    Some(figures.towards(Tally::Files(directory.container), account))
}

fn of_node(Node { inode, life, record, .. }: &Node, row_bytes: usize) -> Figures {
    let is_leaving = i64::from(matches!(life, Life::Unlinked | Life::Doomed));
    if inode.id.is_directory() {
        return Figures { leaving_trees: is_leaving, ..Figures::of_row(row_bytes + LINK_BYTES) };
    }
    let (bytes, objects) = (inode.stored.cast_signed(), i64::from(record.as_ref().is_none_or(|own| !own.is_part)));
    let own = Figures::of_row(row_bytes + LINK_BYTES * inode.links as usize);
    Figures { bytes, objects, leaving_bytes: bytes * is_leaving, leaving_objects: objects * is_leaving, ..own }
}

/// As [`weigh`], for a check: the bytes are those that the rows point to.
pub(crate) fn count(name: &PartitionName, key: &[u8], row: &Row) -> Option<Share> {
    let weighed = weigh(name, key, &row.value);
    if !matches!(key.first(), Some(&INODE | &PIECE)) {
        return weighed;
    }
    let (account, directory) = parse_name(name).ok()?;
    let rest = Figures::from(weighed.map(|share| share.weight).unwrap_or_default());
    let bytes = row.blobs.iter().map(|blob| i64::from(blob.len())).sum();
    Some(Figures { bytes, ..rest }.towards(Tally::Files(directory.container), account))
}

impl Tree<'_> {
    /// Has the change need one more byte of room under the quotas. It is for those that add nothing themselves, and
    /// yet let snapshots keep more.
    pub(super) fn require_room(&mut self) {
        self.tx.spare(Figures { bytes: -1, ..Figures::default() }.into());
    }

    /// For a change that adds something, once all its rows are written. It needs room for its net growth even if it
    /// deletes too. If it writes content it needs some room whatever it cuts off, since snapshots may keep that.
    pub(super) fn forgo_excuses(&mut self, writes: bool) {
        let growth = Figures::from(self.tx.growth());
        let bytes = if writes { (growth.bytes - 1).min(0) } else { 0 };
        self.tx.spare(Figures { bytes, objects: growth.objects.min(0), metadata: 0, ..growth }.into());
    }
}
