//! Listings: of a container by keys, and of one directory by names.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::{Blob, Client, as_key};
use crate::Result;
use crate::api::{
    BlobPage, BlobVersion, DirectoryEntry, DirectoryId, Inode, InodeId, ListBlobs, ListVersions, ListedBlob,
    ViewDirectory,
};

const PAGE_ENTRIES: u32 = 512;
const HOMES_AT_ONCE: usize = 16;

impl Client {
    /// Everything but directories whose key starts with `prefix`, in byte order.
    pub async fn list_blobs(&self, container: &str, prefix: &[u8]) -> Result<BoxStream<'static, Result<Blob>>> {
        let list = ListBlobs { container: container.into(), prefix: as_key(prefix), from: None, snapshots: false };
        Ok(self.list(list).await?.map_ok(|blob| Blob { name: blob.key.into(), inode: blob.inode }).boxed())
    }

    /// All pages. It fails at once if the first does.
    pub async fn list(&self, list: ListBlobs) -> Result<BoxStream<'static, Result<ListedBlob>>> {
        let (BlobPage { blobs, next }, client) = (self.call(list.clone()).await?, self.clone());
        let rest = pages(next, move |from| {
            let (client, list) = (client.clone(), ListBlobs { from: Some(from), ..list.clone() });
            async move { client.call(list).await.map(|page| (page.blobs, page.next)) }
        });
        Ok(stream::iter(blobs).map(Ok).chain(rest).boxed())
    }

    /// The versions and delete markers of the keys that start with `prefix`, from the newest of each.
    pub async fn list_versions(
        &self,
        container: &str,
        prefix: &[u8],
    ) -> Result<BoxStream<'static, Result<BlobVersion>>> {
        let list = ListVersions { container: container.into(), prefix: as_key(prefix), from: None };
        let (first, client) = (self.call(list.clone()).await?, self.clone());
        let rest = pages(first.next, move |from| {
            let (client, list) = (client.clone(), ListVersions { from: Some(from), ..list.clone() });
            async move { client.call(list).await.map(|page| (page.versions, page.next)) }
        });
        Ok(stream::iter(first.versions).map(Ok).chain(rest).boxed())
    }

    /// The entries of one directory, subdirectories too, each under its own name.
    pub fn list_directory(&self, directory: DirectoryId) -> BoxStream<'static, Result<Blob>> {
        self.list_directory_in(None, directory)
    }

    /// The same, now or in a snapshot.
    pub fn list_directory_in(&self, snapshot: Option<u64>, directory: DirectoryId) -> BoxStream<'static, Result<Blob>> {
        let client = self.clone();
        pages(Some(Bytes::new()), move |from| client.clone().directory_page(snapshot, directory, from))
    }

    /// The inode that a name in a directory stands for, now or in a snapshot.
    pub async fn look_up(&self, snapshot: Option<u64>, directory: DirectoryId, name: Bytes) -> Result<Option<Inode>> {
        let view = self.call(ViewDirectory { directory, name: Some(name), snapshot, ..Default::default() }).await?;
        let Some(DirectoryEntry { inode: id, .. }) = view.named else { return Ok(None) };
        match view.inodes.into_iter().find(|inode| inode.id == id) {
            None => self.inode(snapshot, id).await,
            found => Ok(found),
        }
    }

    pub async fn inode(&self, snapshot: Option<u64>, id: InodeId) -> Result<Option<Inode>> {
        let view = ViewDirectory { directory: id.home, numbers: vec![id.number], snapshot, ..Default::default() };
        Ok(self.call(view).await?.inodes.into_iter().find(|inode| inode.id == id))
    }

    /// The entries from the key `from` on, and the key from which they go on.
    pub async fn directory_page(
        self,
        snapshot: Option<u64>,
        directory: DirectoryId,
        from: Bytes,
    ) -> Result<(Vec<Blob>, Option<Bytes>)> {
        let view =
            self.call(ViewDirectory { directory, from, limit: PAGE_ENTRIES, snapshot, ..Default::default() }).await?;
        let mut elsewhere = BTreeMap::<DirectoryId, Vec<u64>>::new();
        for entry in view.entries.iter().filter(|entry| entry.inode.home != directory) {
            elsewhere.entry(entry.inode.home).or_default().push(entry.inode.number);
        }
        let fetch =
            |(directory, numbers)| self.call(ViewDirectory { directory, numbers, snapshot, ..Default::default() });
        let others: Vec<_> = stream::iter(elsewhere).map(fetch).buffered(HOMES_AT_ONCE).try_collect().await?;
        let inodes = others.into_iter().flat_map(|view| view.inodes).chain(view.inodes);
        let inodes: BTreeMap<u64, Inode> = inodes.map(|inode| (inode.id.number, inode)).collect();
        let blob =
            |entry: &DirectoryEntry| Some(Blob { name: entry.name(), inode: inodes.get(&entry.inode.number)?.clone() });
        Ok((view.entries.iter().filter_map(blob).collect(), view.next))
    }
}

/// The items of the pages from `first` on. Each page says where the next starts.
fn pages<At: Send + 'static, T: Send + 'static, F: Future<Output = Result<(Vec<T>, Option<At>)>> + Send + 'static>(
    first: Option<At>,
    fetch: impl Fn(At) -> F + Send + 'static,
) -> BoxStream<'static, Result<T>> {
    let next = move |at: Option<At>| {
        let page = at.map(&fetch);
        async move {
            let Some(page) = page else { return Result::<_>::Ok(None) };
            let (items, next) = page.await?;
            Ok(Some((stream::iter(items).map(Result::<T>::Ok), next)))
        }
    };
    stream::try_unfold(first, next).try_flatten().boxed()
}
