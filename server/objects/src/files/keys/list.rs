//! One page of a listing. A walk of the directories, depth first, meets the keys in byte order.

use std::collections::VecDeque;

use bytes::Bytes;
use wasctl_partition::RowRange;
use wasctl_proto::Result;
use wasctl_proto::api::{DirectoryEntry, DirectoryId};

use super::Walk;
use crate::blobs::operation::{Hidden, Item, LAST, Page, Seek, Shelf};
use crate::blobs::{Attributes, BlobInfo, Marker, Outcome, Refusal, UploadId};
use crate::encoding::from_row;
use crate::files::names::entries::parse_entry;
use crate::files::names::hidden::{hidden_row, parse_hidden, rows_start};

/// Past either of these a page ends early.
const PAGE_BYTES: usize = 1 << 20;
const PAGE_SCANS: usize = 2048;
/// Most directories on the way are only passed through, so scans start short, and grow.
const FIRST_STRIDE: usize = 4;
const LONGEST_STRIDE: usize = 256;

/// How far the walk has come in one directory.
struct Level {
    directory: DirectoryId,
    path: String,
    ready: VecDeque<DirectoryEntry>,
    next: Option<Bytes>,
    stride: usize,
}

impl Level {
    fn new(directory: DirectoryId, path: String) -> Self {
        Self { directory, path, ready: VecDeque::new(), next: Some(Bytes::new()), stride: FIRST_STRIDE }
    }
}

/// A page in the making.
struct Lister {
    prefix: String,
    seek: Seek,
    /// No key below this is wanted.
    from: Vec<u8>,
    page: Page,
    bytes: usize,
    scans: usize,
}

impl Lister {
    fn new(prefix: &str, seek: Seek) -> Self {
        let from = prefix.max(seek.from.key.as_str()).into();
        Self { prefix: prefix.into(), seek, from, page: Page::default(), bytes: 0, scans: 0 }
    }

    /// The common prefix that stands for the key, if any.
    fn common<'k>(&self, key: &'k str) -> Option<&'k str> {
        let delimiter = Some(&self.seek.delimiter).filter(|delimiter| !delimiter.is_empty())?;
        let found = key.strip_prefix(&self.prefix)?.find(delimiter)?;
        Some(&key[..self.prefix.len() + found + delimiter.len()])
    }

    /// Whether the page ends before this, in which case the next one starts with it, at the server of `near`.
    fn ends_at(&mut self, key: &str, id: u64, near: DirectoryId, is_elsewhere: bool) -> bool {
        let is_spent = self.bytes > PAGE_BYTES || self.scans > PAGE_SCANS && key > self.seek.from.key.as_str();
        let ends = is_elsewhere || is_spent || self.page.items.len() >= self.seek.limit;
        self.page.next = ends.then(|| (Marker { key: key.into(), id }, near));
        ends
    }

    fn take(&mut self, id: u64, info: BlobInfo) {
        self.bytes += 2 * info.key.len() + weight(&info.attributes);
        self.page.items.push(Item { key: info.key.clone(), id, info: Some(info.into()) });
    }

    /// Lists a common prefix, unless the page starts past its beginning, and skips all under it. Says whether to go on.
    fn take_common(&mut self, common: &str, near: DirectoryId) -> bool {
        if common.as_bytes() >= &self.from[..] {
            if self.ends_at(common, 0, near, false) {
                return false;
            }
            self.bytes += common.len();
            self.page.items.push(Item { key: common.into(), id: 0, info: None });
        }
        self.from = [common.as_bytes(), &[u8::MAX]].concat();
        true
    }
}

impl Walk<'_, '_> {
    pub(super) async fn list(&mut self, seek: Seek) -> Outcome<Page> {
        let (mut lister, mut levels) = (Lister::new(&self.key, seek), vec![Level::new(self.container, String::new())]);
        while let Some(level) = levels.last_mut() {
            let Some(entry) = level.ready.pop_front() else {
                match level.next.take() {
                    Some(next) => self.read_on(level, next, &mut lister).await?,
                    None => drop(levels.pop()),
                }
                continue;
            };
            let (key, is_directory) =
                (level.path.clone() + &String::from_utf8_lossy(&entry.key), entry.inode.is_directory());
            let is_before = key.as_bytes() < &lister.from[..];
            if is_before && !(is_directory && lister.from.starts_with(key.as_bytes())) {
                continue;
            }
            let near = level.directory;
            if !is_before && !key.starts_with(&lister.prefix) {
                break;
            } else if let Some(common) = lister.common(&key) {
                if !lister.take_common(common, near) {
                    break;
                }
            } else if is_directory {
                if !is_before && lister.ends_at(&key, 0, near, false) {
                    break;
                }
                levels.push(Level::new(entry.inode.home, key));
            } else if lister.ends_at(&key, LAST, near, !self.tree.tx.is_local(&self.tree.name(near))) {
                break;
            } else {
                let node = self.tree.node(entry.inode).await?;
                lister.take(LAST, self.describe(key, &node));
            }
        }
        Ok(lister.page)
    }

    async fn read_on(&mut self, level: &mut Level, next: Bytes, lister: &mut Lister) -> Result<()> {
        let wanted = lister.from.strip_prefix(level.path.as_bytes()).unwrap_or_default();
        let wanted = wanted.split_inclusive(|&byte| byte == b'/').next().unwrap_or_default();
        if wanted > &next[..] {
            level.stride = FIRST_STRIDE;
        }
        let (entries, next) = self.tree.entries_by_part(level.directory, wanted.max(&next), level.stride).await?;
        (level.ready, level.next, level.stride) = (entries.into(), next, LONGEST_STRIDE.min(4 * level.stride));
        lister.scans += 1;
        Ok(())
    }

    pub(super) async fn list_hidden(&mut self, hidden: Hidden, seek: Seek) -> Outcome<Page> {
        let mut rows = RowRange::with_prefix(rows_start(hidden, self.key.as_bytes())).starting_at(hidden_row(
            hidden,
            seek.from.key.as_bytes(),
            seek.from.id,
        ));
        let mut lister = Lister::new(&self.key, seek);
        loop {
            rows = rows.starting_at(rows_start(hidden, &lister.from));
            let found = self.tree.scan(self.container, rows.clone(), 4 * FIRST_STRIDE).await?.rows;
            let Some((last, _)) = found.last() else { return Ok(lister.page) };
            rows = rows.after(last);
            for (row_key, row) in found {
                let (key, id) = parse_hidden(&row_key)?;
                match lister.common(&key) {
                    Some(common) if lister.take_common(common, self.container) => {}
                    Some(_) => return Ok(lister.page),
                    None if lister.ends_at(&key, id, self.container, false) => return Ok(lister.page),
                    None if hidden == Hidden::History => {
                        lister.take(id, self.describe_past(key, from_row(&row)?).await?)
                    }
                    None => {
                        let node = self.tree.node(parse_entry(&row_key, &row)?.0.inode).await?;
                        lister.take(id, self.describe(key, &node));
                    }
                }
            }
        }
    }

    pub(super) async fn list_shelf(&mut self, upload: Option<UploadId>, from: &str, limit: usize) -> Outcome<Shelf> {
        let Some(shelf) = self.shelf(upload).await? else {
            return if upload.is_some() { Err(Refusal::NoUpload.into()) } else { Ok(Shelf::default()) };
        };
        let (mut entries, more) = self.tree.entries(shelf.inode.id.home, from.as_bytes(), limit.max(1)).await?;
        let (more, mut parts) = (more || entries.len() > limit, Vec::new());
        entries.truncate(limit);
        for entry in entries {
            let node = self.tree.node(entry.inode).await?;
            parts.push(self.describe(String::from_utf8_lossy(&entry.key).into(), &node));
        }
        Ok(Shelf { attributes: self.describe(String::new(), &shelf).attributes, parts, more })
    }
}

/// About what the attributes take in a reply.
fn weight(attributes: &Attributes) -> usize {
    wasctl_proto::encode(attributes).map_or(0, |bytes| bytes.len())
}
