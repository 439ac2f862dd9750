//! Names that no mount shows, which a container keeps by whole keys.
//!
//! A snapshot or an earlier version is a file. The parts of an upload, or the staged blocks of a blob, are the files of
//! a **shelf**, which is a directory. So their bytes are kept, checked, converted and freed as those of any other file.

use std::time::Duration;

use bytes::Bytes;
use wasctl_partition::{Row, RowRange};
use wasctl_proto::api::{CreateStep, DirectoryId, Inode, InodeId};
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::entries::{entry_row, parse_entry};
use crate::blobs::operation::Hidden;
use crate::encoding::{key, numbers};
use crate::files::node::{Life, Node};
use crate::files::tree::Tree;
use crate::files::{EXPIRY, HIDDEN, HISTORY};

/// A shelf goes once nothing has been put on it for this long.
const SHELF_LIFE: Duration = Duration::from_hours(7 * 24);
const EXPIRED_AT_ONCE: usize = 64;
/// Azure spells times in steps of 100 ns. Versions get the odd steps, and all else the even ones.
pub(crate) const ID_STEP: u64 = 200;

/// The start of the rows of the keys that start with `prefix`. Each byte is raised by one, which text leaves
/// room for, so that a zero can end the key.
pub(crate) fn rows_start(hidden: Hidden, prefix: &[u8]) -> Vec<u8> {
    let tag = if matches!(hidden, Hidden::History | Hidden::Null) { HISTORY } else { HIDDEN };
    [tag, hidden as u8].into_iter().chain(prefix.iter().map(|byte| byte.saturating_add(1))).collect()
}

/// The rows of one key.
pub(crate) fn rows_of(hidden: Hidden, key: &str) -> RowRange {
    RowRange::with_prefix([rows_start(hidden, key.as_bytes()), vec![0]].concat())
}

pub(crate) fn hidden_row(hidden: Hidden, key: &[u8], id: u64) -> Bytes {
    [&rows_start(hidden, key)[..], &[0], &id.to_be_bytes()].concat().into()
}

/// The key and the id in the key of a row.
pub(crate) fn parse_hidden(row: &[u8]) -> Result<(String, u64)> {
    let parse = || {
        let (key, id) = row.get(2..)?.split_last_chunk()?;
        let key = key.strip_suffix(&[0])?.iter().map(|byte| byte.wrapping_sub(1)).collect();
        Some((String::from_utf8(key).ok()?, u64::from_be_bytes(*id)))
    };
    parse().ok_or_else(|| ErrorKind::Damaged.because("a hidden name is malformed"))
}

/// For people.
pub(crate) fn hidden_name(row: &[u8]) -> Result<String> {
    let sorts = [(Hidden::Snapshot, "a snapshot"), (Hidden::Version, "an earlier version")];
    let sort = sorts.into_iter().find(|(hidden, _)| row.starts_with(&rows_start(*hidden, b"")));
    Ok(format!("{} ({})", parse_hidden(row)?.0, sort.map_or("an unfinished upload", |(_, words)| words)))
}

/// Sorts a container's shelves by their access times, which are no later than their last use.
fn expiry_row(shelf: &Inode) -> Bytes {
    key(EXPIRY, &[Timestamp::from(shelf.accessed).0, shelf.id.number])
}

impl Tree<'_> {
    pub(crate) async fn find_hidden(&mut self, container: DirectoryId, row: &Bytes) -> Result<Option<Node>> {
        match self.get(container, row.clone()).await? {
            Some(found) => self.node(parse_entry(row, &found)?.0.inode).await.map(Some),
            None => Ok(None),
        }
    }

    /// Each with the key of its row.
    pub(crate) async fn scan_hidden(
        &mut self,
        container: DirectoryId,
        rows: RowRange,
        limit: usize,
    ) -> Result<Vec<(Bytes, InodeId)>> {
        let page = self.scan(container, rows, limit).await?;
        page.rows.into_iter().map(|(key, row)| Ok((key.clone(), parse_entry(&key, &row)?.0.inode))).collect()
    }

    pub(crate) async fn has_snapshots(&mut self, container: DirectoryId) -> Result<bool> {
        let rows = RowRange::with_prefix(rows_start(Hidden::Snapshot, b""));
        Ok(!self.scan_hidden(container, rows, 1).await?.is_empty())
    }

    /// An id that the key does not have yet, made from the time, and its row.
    pub(crate) async fn new_hidden(
        &mut self,
        container: DirectoryId,
        hidden: Hidden,
        key: &str,
    ) -> Result<(u64, Bytes)> {
        let mut id = Timestamp::from(self.now).0.next_multiple_of(ID_STEP);
        while self.get(container, hidden_row(hidden, key.as_bytes(), id)).await?.is_some() {
            id += ID_STEP;
        }
        Ok((id, hidden_row(hidden, key.as_bytes(), id)))
    }

    pub(crate) fn hide(&mut self, container: DirectoryId, row: Bytes, inode: &Inode) -> Result<()> {
        self.put(container, row, entry_row(inode.id, inode.file_type(), None)?);
        Ok(())
    }

    /// The caller saves it.
    pub(crate) fn new_shelf(&mut self, container: DirectoryId, row: Bytes, number: u64) -> Result<Node> {
        let parent = Inode { id: container.inode(), ..Inode::default() };
        let shelf =
            self.new_node(&parent, CreateStep { mode: mode::DIRECTORY | 0o700, ..CreateStep::default() }, number)?;
        self.put(container, expiry_row(&shelf.inode), Row::new(row.clone()));
        self.tx.mark(&self.name(container), true);
        self.hide(container, row, &shelf.inode).map(|()| shelf)
    }

    /// Leaves the snapshot, or the shelf with all that is on it, to the reaper.
    pub(crate) async fn drop_hidden(&mut self, container: DirectoryId, row: Bytes, id: InodeId) -> Result<()> {
        if id.is_directory() {
            let expiry = expiry_row(&self.node(id).await?.inode);
            self.delete_unread(container, expiry).await?;
        }
        self.delete(container, row);
        self.drop_link(id, if id.is_directory() { Life::Doomed } else { Life::Unlinked }).await
    }

    /// Drops some of the shelves that were abandoned.
    pub(crate) async fn expire_shelves(&mut self, container: DirectoryId) -> Result<()> {
        let now = self.tx.timestamp();
        self.now = now.into();
        let oldest = now.0.saturating_sub(SHELF_LIFE.as_nanos() as u64);
        let due =
            self.scan(container, RowRange::between(key(EXPIRY, &[0]), key(EXPIRY, &[oldest])), EXPIRED_AT_ONCE).await?;
        for (expiry, Row { value: row, .. }) in due.rows {
            self.delete(container, expiry.clone());
            let Some(mut shelf) = self.find_hidden(container, &row).await? else { continue };
            if numbers::<2>(&expiry)?[1] != shelf.inode.id.number {
                continue;
            }
            if Timestamp::from(shelf.inode.modified).0 < oldest {
                self.drop_hidden(container, row, shelf.inode.id).await?;
            } else {
                shelf.inode.accessed = shelf.inode.modified;
                self.put(container, expiry_row(&shelf.inode), Row::new(row));
                self.save(shelf);
            }
        }
        self.finish().await.map(drop)
    }

    pub(crate) async fn has_shelves(&mut self, directory: DirectoryId) -> Result<bool> {
        Ok(directory.is_container()
            && !self.scan(directory, RowRange::with_prefix(vec![EXPIRY]), 1).await?.rows.is_empty())
    }
}
