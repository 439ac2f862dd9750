//! A directory's entries, by the names that a mount sees and by the parts of keys.
//!
//! Most are one row, which serves both. An entry that is spelled differently in a key has a second row under that
//! spelling, its alias, and each of the two holds the other's. So each side scans its own rows in its own order.
//! A plain name never has an alias, and a mount pays nothing for this.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Row, RowRange};
use wasctl_proto::api::{DirectoryEntry, DirectoryId, Inode, InodeId};
use wasctl_proto::front::{ESCAPE, MAX_NAME_BYTES, as_key};
use wasctl_proto::{ErrorKind, Result};

use super::places::Place;
use super::spelling::{BESIDE, is_plain, name_for, name_with, part_for};
use crate::encoding::{from_row, to_row};
use crate::files::tree::{Tree, quoted};
use crate::files::{ALIAS, ENTRY};

#[derive(Serialize, Deserialize)]
struct EntryRow {
    inode: InodeId,
    file_type: u32,
    /// The key of its other row, if it has two.
    other: Option<Bytes>,
}

impl Tree<'_> {
    /// The entry of a name, be it a directory's or not.
    pub(crate) async fn entry(&mut self, directory: DirectoryId, name: &Bytes) -> Result<Option<DirectoryEntry>> {
        if name.len() > MAX_NAME_BYTES {
            return Err(ErrorKind::NameTooLong.because(format_args!("a name holds at most {MAX_NAME_BYTES} bytes")));
        }
        if matches!(&name[..], b"" | b"." | b"..") || name.iter().any(|byte| matches!(byte, b'/' | 0)) {
            return Err(ErrorKind::Invalid.because(format_args!("{} cannot be a name", quoted(name))));
        }
        for key in [name.clone(), DirectoryEntry::directory_key(name)] {
            if let Some((entry, _)) = self.entry_row(directory, ENTRY, &key).await? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// The entry of a part of a key. That of a directory ends in a slash.
    pub(crate) async fn entry_by_part(
        &mut self,
        directory: DirectoryId,
        part: &[u8],
    ) -> Result<Option<DirectoryEntry>> {
        if let Some((entry, None)) = self.entry_row(directory, ENTRY, part).await? {
            return Ok(Some(entry));
        }
        let alias = self.entry_row(directory, ALIAS, part).await?;
        Ok(alias.and_then(|(entry, key)| Some(DirectoryEntry { key: key?, ..entry })))
    }

    /// Up to `limit` entries from the key `from` on, and whether there are more.
    pub(crate) async fn entries(
        &mut self,
        directory: DirectoryId,
        from: &[u8],
        limit: usize,
    ) -> Result<(Vec<DirectoryEntry>, bool)> {
        let page = self.scan(directory, rows_from(ENTRY, from), limit).await?;
        Ok((page.rows.iter().map(|(key, row)| Ok(parse_entry(key, row)?.0)).collect::<Result<_>>()?, page.more))
    }

    /// About `limit` entries from the part `from` on, each with its part for a key, and where to go on.
    pub(crate) async fn entries_by_part(
        &mut self,
        directory: DirectoryId,
        from: &[u8],
        limit: usize,
    ) -> Result<(Vec<DirectoryEntry>, Option<Bytes>)> {
        let (mut entries, mut next) = (Vec::new(), None::<Bytes>);
        for tag in [ENTRY, ALIAS] {
            let page = self.scan(directory, rows_from(tag, from), limit).await?;
            let end = page.rows.last().filter(|_| page.more).map(|(last, _)| [&last[1..], &[0]].concat().into());
            next = next.into_iter().chain(end).min();
            for (key, row) in &page.rows {
                let (entry, other) = parse_entry(key, row)?;
                entries.extend((tag == ALIAS || other.is_none()).then_some(entry));
            }
        }
        entries.retain(|entry| next.as_ref().is_none_or(|next| entry.key < next));
        entries.sort_by(|one, other| one.key.cmp(&other.key));
        Ok((entries, next))
    }

    /// The name has to be free. If this transaction freed it, its key stays the same.
    pub(crate) async fn add_entry(&mut self, directory: DirectoryId, name: &Bytes, inode: &Inode) -> Result<Place> {
        let entry = new_entry(name, inode.id, inode.file_type());
        let alias = match self.vacated.remove(&(directory, entry.key.clone())) {
            Some(alias) => alias,
            None => self.choose_alias(directory, &entry).await?,
        };
        let part = alias.clone().unwrap_or_else(|| entry.key.clone());
        self.put_entry(directory, entry, alias).await.map(|()| Place { directory, part })
    }

    /// How a key spells the entry.
    pub(crate) async fn part_of(&mut self, directory: DirectoryId, entry: &DirectoryEntry) -> Result<Bytes> {
        let row = if is_plain(&entry.key) { None } else { self.entry_row(directory, ENTRY, &entry.key).await? };
        Ok(row.and_then(|(_, alias)| alias).unwrap_or_else(|| entry.key.clone()))
    }

    /// The part, which has no slash here, has to be free. Says what name it got.
    pub(crate) async fn add_part(&mut self, directory: DirectoryId, part: &str, inode: &Inode) -> Result<Bytes> {
        let mut name = name_for(part, directory.is_container());
        match self.entry(directory, &name).await? {
            None => {}
            Some(file) if inode.id.is_directory() && !file.inode.is_directory() && is_plain(&name) => {
                self.remove_entry(directory, &file).await?;
                let aside = self.choose_name(directory, part, false).await?;
                self.put_entry(directory, new_entry(&aside, file.inode, file.file_type), Some(file.key)).await?;
            }
            Some(_) => name = self.choose_name(directory, part, inode.id.is_directory()).await?,
        }
        let alias = (name != part).then(|| new_entry(part.as_bytes(), inode.id, 0).key);
        self.put_entry(directory, new_entry(&name, inode.id, inode.file_type()), alias).await?;
        Ok(name)
    }

    pub(crate) async fn remove_entry(&mut self, directory: DirectoryId, entry: &DirectoryEntry) -> Result<()> {
        if !is_plain(&entry.key) {
            let alias = self.entry_row(directory, ENTRY, &entry.key).await?.and_then(|(_, alias)| alias);
            if let Some(alias) = &alias {
                self.delete_unread(directory, row_key(ALIAS, alias)).await?;
            }
            self.vacated.insert((directory, entry.key.clone()), alias);
        }
        if directory == DirectoryId::TOP {
            self.name_container(entry, false).await?;
        }
        self.delete(directory, row_key(ENTRY, &entry.key));
        self.note_entry(directory, entry.key.clone(), None);
        Ok(())
    }

    /// For when the directory of this key has gone: a file that stood aside for it gets its own name back.
    /// If a mount has put another file there, that one gets the key, and the first a key like its name.
    pub(crate) async fn return_name(&mut self, directory: DirectoryId, key: &Bytes) -> Result<()> {
        let name = key.slice(..key.len() - 1);
        if !is_plain(&name) {
            return Ok(());
        }
        let Some((file, Some(aside))) = self.entry_row(directory, ALIAS, &name).await? else { return Ok(()) };
        let is_free = self.entry(directory, &name).await?.is_none();
        if !is_free && !self.rules(directory).await?.keeps_nothing() {
            let cause = format!("{} is the key of another file, whose version has to keep it", quoted(&name));
            return Err(ErrorKind::NotPermitted.because(cause));
        }
        let aside = DirectoryEntry { key: aside, ..file.clone() };
        self.remove_entry(directory, &aside).await?;
        let entry = if is_free { file } else { aside };
        let alias = self.choose_alias(directory, &entry).await?;
        self.put_entry(directory, entry, alias).await
    }

    async fn choose_alias(&mut self, directory: DirectoryId, entry: &DirectoryEntry) -> Result<Option<Bytes>> {
        let (name, is_file) = (entry.name(), !entry.inode.is_directory());
        if is_plain(&name) {
            return Ok(None);
        }
        let (at_top, text) = (directory.is_container(), as_key(&name));
        let mut first = part_for(&name, at_top);
        if let Some(stem) = text.strip_suffix(BESIDE).filter(|stem| is_file && is_plain(stem.as_bytes()))
            && let Some((_, None)) =
                self.entry_row(directory, ENTRY, &DirectoryEntry::directory_key(stem.as_bytes())).await?
        {
            first = stem.into();
        }
        let (mut part, mut tries) = (Some(first).filter(|first| !(first.is_empty() && at_top && is_file)), 0);
        loop {
            if let Some(key) = part.map(|part| new_entry(part.as_bytes(), entry.inode, 0).key)
                && self.entry_by_part(directory, &key).await?.is_none()
            {
                return Ok((key != entry.key).then_some(key));
            }
            tries += 1;
            part = Some(if tries == 1 { text.clone() } else { format!("{text}{ESCAPE}{tries}") });
        }
    }

    /// For a part whose first choice of a name is taken.
    async fn choose_name(&mut self, directory: DirectoryId, part: &str, is_directory: bool) -> Result<Bytes> {
        let mut tries = 1 + u64::from(is_directory);
        loop {
            let suffix = if tries == 1 { BESIDE.into() } else { format!("{ESCAPE}{tries}") };
            let name = name_with(part, &suffix, directory.is_container());
            if self.entry(directory, &name).await?.is_none() {
                return Ok(name);
            }
            tries += 1;
        }
    }

    async fn put_entry(&mut self, directory: DirectoryId, entry: DirectoryEntry, alias: Option<Bytes>) -> Result<()> {
        if let Some(alias) = &alias {
            self.put(
                directory,
                row_key(ALIAS, alias),
                entry_row(entry.inode, entry.file_type, Some(entry.key.clone()))?,
            );
        }
        if directory == DirectoryId::TOP {
            self.name_container(&entry, true).await?;
        }
        self.put(directory, row_key(ENTRY, &entry.key), entry_row(entry.inode, entry.file_type, alias)?);
        self.note_entry(directory, entry.key.clone(), Some(entry));
        Ok(())
    }

    async fn entry_row(
        &mut self,
        directory: DirectoryId,
        tag: u8,
        key: &[u8],
    ) -> Result<Option<(DirectoryEntry, Option<Bytes>)>> {
        let key = row_key(tag, key);
        self.get(directory, key.clone()).await?.map(|row| parse_entry(&key, &row)).transpose()
    }
}

fn new_entry(name: &[u8], inode: InodeId, file_type: u32) -> DirectoryEntry {
    let key = if inode.is_directory() { DirectoryEntry::directory_key(name) } else { Bytes::copy_from_slice(name) };
    DirectoryEntry { key, inode, file_type }
}

fn row_key(tag: u8, key: &[u8]) -> Bytes {
    [&[tag], key].concat().into()
}

fn rows_from(tag: u8, from: &[u8]) -> RowRange {
    RowRange::with_prefix(vec![tag]).starting_at(row_key(tag, from))
}

pub(crate) fn entry_row(inode: InodeId, file_type: u32, other: Option<Bytes>) -> Result<Row> {
    to_row(&EntryRow { inode, file_type, other })
}

/// The entry under the row's own key, and the key of its other row.
pub(crate) fn parse_entry(key: &Bytes, row: &Row) -> Result<(DirectoryEntry, Option<Bytes>)> {
    let EntryRow { inode, file_type, other } = from_row(row)?;
    Ok((DirectoryEntry { key: key.slice(1..), inode, file_type }, other))
}
