//! Listings, in the byte order of whole names.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::containers::owned;
use super::{Blob, Client};
use crate::Result;
use crate::api::{DirectoryEntry, DirectoryId, Inode, ViewDirectory};

const PAGE_ENTRIES: u32 = 512;
const HOMES_AT_ONCE: usize = 16;

/// How far the listing of one directory has come.
struct Level {
    directory: DirectoryId,
    /// What comes before a key in a blob's name.
    path: Vec<u8>,
    /// Only keys that start with this are listed.
    prefix: Bytes,
    next: Option<Bytes>,
    /// An entry has no inode here if the listing descends into it.
    ready: VecDeque<(DirectoryEntry, Option<Inode>)>,
}

impl Level {
    fn new(directory: DirectoryId, path: Vec<u8>, prefix: Bytes) -> Self {
        Self { directory, path, next: Some(prefix.clone()), prefix, ready: VecDeque::new() }
    }
}

impl Client {
    /// Everything but directories whose name starts with `prefix`.
    pub async fn list_blobs(&self, container: &str, prefix: &[u8]) -> Result<BoxStream<'static, Result<Blob>>> {
        let mut names: Vec<Bytes> = prefix.split(|&byte| byte == b'/').map(owned).collect();
        let partial = names.pop().unwrap_or_default();
        let path = prefix[..prefix.len() - partial.len()].to_vec();
        let start = self.walk(container, &names).await?.get(names.len()).map(|inode| inode.id);
        let start = start.filter(|id| id.is_directory()).map(|id| Level::new(id.home, path, partial));
        Ok(self.list(start, true))
    }

    /// The entries of one directory, subdirectories too, each under its own name.
    pub fn list_directory(&self, directory: DirectoryId) -> BoxStream<'static, Result<Blob>> {
        self.list(Some(Level::new(directory, Vec::new(), Bytes::new())), false)
    }

    fn list(&self, start: Option<Level>, descend: bool) -> BoxStream<'static, Result<Blob>> {
        let next = move |(client, mut levels): (Self, Vec<Level>)| async move {
            Ok(client.next_blob(&mut levels, descend).await?.map(|blob| (blob, (client, levels))))
        };
        stream::try_unfold((self.clone(), Vec::from_iter(start)), next).boxed()
    }

    async fn next_blob(&self, levels: &mut Vec<Level>, descend: bool) -> Result<Option<Blob>> {
        while let Some(level) = levels.last_mut() {
            match (level.ready.pop_front(), level.next.clone()) {
                (Some((entry, Some(inode))), _) => {
                    return Ok(Some(Blob { name: [&level.path[..], &entry.name()].concat().into(), inode }));
                }
                (Some((entry, None)), _) => {
                    let path = [&level.path[..], &entry.key].concat();
                    levels.push(Level::new(entry.inode.home, path, Bytes::new()));
                }
                (None, Some(from)) => self.fetch_page(level, from, descend).await?,
                (None, None) => drop(levels.pop()),
            }
        }
        Ok(None)
    }

    async fn fetch_page(&self, level: &mut Level, from: Bytes, descend: bool) -> Result<()> {
        let request = ViewDirectory { directory: level.directory, from, limit: PAGE_ENTRIES, ..Default::default() };
        let mut view = self.call(request).await?;
        level.next = view.next.filter(|next| next.starts_with(&level.prefix));
        view.entries.retain(|entry| entry.key.starts_with(&level.prefix));
        let is_descended = |entry: &DirectoryEntry| descend && entry.inode.is_directory();

        let mut elsewhere = BTreeMap::<DirectoryId, Vec<u64>>::new();
        for entry in view.entries.iter().filter(|entry| entry.inode.home != level.directory && !is_descended(entry)) {
            elsewhere.entry(entry.inode.home).or_default().push(entry.inode.number);
        }
        let fetch = |(directory, numbers)| self.call(ViewDirectory { directory, numbers, ..Default::default() });
        let others: Vec<_> = stream::iter(elsewhere).map(fetch).buffered(HOMES_AT_ONCE).try_collect().await?;
        let inodes = others.into_iter().flat_map(|view| view.inodes).chain(view.inodes);
        let inodes: BTreeMap<u64, Inode> = inodes.map(|inode| (inode.id.number, inode)).collect();

        for entry in view.entries {
            if is_descended(&entry) {
                level.ready.push_back((entry, None));
            } else if let Some(inode) = inodes.get(&entry.inode.number) {
                level.ready.push_back((entry, Some(inode.clone())));
            }
        }
        Ok(())
    }
}
