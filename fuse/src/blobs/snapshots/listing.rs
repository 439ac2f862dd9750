//! Open directories of snapshots. An offset is an entry's place in its directory.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use wasctl_proto::api::ListSnapshots;

use super::Snapshots;
use super::state::{Entry, Handle};
use crate::blobs::attributes_of;
use crate::tree::{Caller, DOTS, Errno, Ino, Listed, Listings, Position, Result, Sink, errno, inode_errno, list_dots};

const PAGE_SNAPSHOTS: usize = 64;

#[derive(Default)]
pub(super) struct Listing {
    /// For the first offset of each page after the first, the key that it starts from.
    starts: BTreeMap<u64, Bytes>,
    /// The last one that was read.
    page: Option<Arc<Page>>,
}

struct Page {
    offset: u64,
    entries: Vec<Entry>,
    is_last: bool,
}

impl Page {
    fn serves(&self, offset: u64) -> bool {
        self.offset <= offset && (self.is_last || offset < self.offset + self.entries.len() as u64)
    }
}

#[async_trait]
impl Listings for Snapshots {
    async fn open_directory(&self, _: Caller, ino: Ino) -> Result<u64> {
        Ok(self.state.lock().open(ino, Handle::Directory(Listing::default())))
    }

    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()> {
        if at.offset == 0 {
            self.with_listing(at, |listing| *listing = Listing::default())?;
        }
        let (offset, parent) = (at.offset.max(DOTS), self.state.lock().parent(at.ino)?);
        let page = self.page_at(at, offset).await?;
        if !list_dots(at, parent, sink) {
            return Ok(());
        }
        for (next, entry) in (page.offset + 1..).zip(&page.entries).skip((offset - page.offset) as usize) {
            let ino = self.state.lock().ino(entry)?;
            let attributes = with_attributes.then(|| attributes_of(&self.context, ino, &entry.inode));
            if !sink(Listed { next, name: &entry.name, ino, file_type: entry.inode.file_type(), attributes }) {
                break;
            }
            if with_attributes {
                self.tell(at.ino, entry)?;
            }
        }
        Ok(())
    }

    fn release_directory(&self, _: Ino, handle: u64) {
        self.state.lock().close(handle);
    }
}

impl Snapshots {
    fn with_listing<T>(&self, at: Position, look: impl FnOnce(&mut Listing) -> T) -> Result<T> {
        match self.state.lock().handle(at.handle)? {
            Handle::Directory(listing) => Ok(look(listing)),
            Handle::File(_) => Err(Errno::NOTDIR),
        }
    }

    async fn page_at(&self, at: Position, wanted: u64) -> Result<Arc<Page>> {
        loop {
            let (page, start) = self.with_listing(at, |listing| {
                let start = listing.starts.range(..=wanted).next_back().map(|(offset, key)| (*offset, key.clone()));
                (listing.page.clone().filter(|page| page.serves(wanted)), start)
            })?;
            if let Some(page) = page {
                return Ok(page);
            }
            let (offset, from) = start.unwrap_or((DOTS, Bytes::new()));
            let (entries, next) = self.fetch_page(at.ino, from).await?;
            self.with_listing(at, |listing| {
                let (is_last, end) = (next.is_none(), offset + entries.len() as u64);
                listing.starts.extend(next.map(|next| (end, next)));
                listing.page = Some(Page { offset, entries, is_last }.into());
            })?;
        }
    }

    /// The entries from a key on, and the key of the next.
    async fn fetch_page(&self, ino: Ino, from: Bytes) -> Result<(Vec<Entry>, Option<Bytes>)> {
        let Entry { snapshot, inode: directory, .. } = self.entry(ino)?;
        if snapshot.is_some() {
            let page = self.client.clone().directory_page(snapshot, directory.id.home, from).await;
            // With `ENOENT`, a directory of a snapshot that has been deleted would look empty.
            let (found, next) = page.map_err(inode_errno)?;
            let entries =
                Vec::from_iter(found.into_iter().map(|found| Entry::detached(&found.name, snapshot, found.inode)));
            let mut state = self.state.lock();
            entries.iter().for_each(|entry| state.remember(ino, entry.clone()));
            return Ok((entries, next));
        }
        let list = ListSnapshots { container: directory.id.number, name: None };
        let all = self.client.call(list).await.map_err(errno)?.snapshots;
        let by_name: BTreeMap<Bytes, u64> =
            all.into_iter().map(|snapshot| (snapshot.name.into(), snapshot.id)).collect();
        let mut rest = by_name.range(from..);
        let tops = rest.by_ref().take(PAGE_SNAPSHOTS).map(|(name, id)| self.top_of(&directory, *id, name.clone()));
        let tops = try_join_all(tops).await?;
        Ok((tops.into_iter().flatten().collect(), rest.next().map(|(name, _)| name.clone())))
    }
}
