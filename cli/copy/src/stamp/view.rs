//! Reads an account's containers as they are, or one of them as it was in a snapshot.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use wasctl_proto::api::{DirectoryId, Inode, MapFile, ReadFile, Walk};
use wasctl_proto::front::{Blob, Client, no_container};
use wasctl_proto::{ErrorKind, Result};

use super::steps::bytes;
use crate::tree::{Item, Listed, Pieces, READS_AT_ONCE, Source, Tree, changed_meanwhile};

pub struct View {
    client: Client,
    past: Option<Past>,
}

#[derive(Clone, Copy)]
struct Past {
    container: DirectoryId,
    snapshot: u64,
}

impl View {
    pub fn live(client: Client) -> Self {
        Self { client, past: None }
    }

    /// `container` and `snapshot` are their numbers. Every path is taken to be in that container.
    pub fn of_snapshot(client: Client, container: u64, snapshot: u64) -> Self {
        Self { client, past: Some(Past { container: DirectoryId::of_container(container), snapshot }) }
    }

    fn snapshot(&self) -> Option<u64> {
        self.past.map(|past| past.snapshot)
    }

    async fn find_live(&self, path: &Path) -> Result<Option<Inode>> {
        let mut inodes = self.client.call(Walk { names: path.iter().map(bytes).collect() }).await?.inodes;
        if inodes.is_empty() {
            return Err(no_container(&path.iter().next().unwrap_or_default().to_string_lossy()));
        }
        let is_whole = inodes.len() == path.iter().count();
        Ok(inodes.pop().filter(|_| is_whole))
    }

    async fn find_past(&self, Past { container, snapshot }: Past, path: &Path) -> Result<Option<Inode>> {
        let mut found = self.client.inode(Some(snapshot), container.inode()).await?;
        for name in path.iter().skip(1) {
            let Some(directory) = found.filter(|inode| inode.id.is_directory()) else { return Ok(None) };
            found = self.client.look_up(Some(snapshot), directory.id.home, bytes(name)).await?;
        }
        Ok(found)
    }

    /// A short answer is refused, since what it lacks would become a hole in the copy.
    async fn read_range(&self, file: &Inode, Range { start, end }: Range<u64>) -> Result<(u64, Bytes)> {
        let read = ReadFile { inode: file.id, offset: start, length: (end - start) as u32, snapshot: self.snapshot() };
        let (read, data) = self.client.call_with(read, Bytes::new()).await?;
        let is_unchanged = self.past.is_some() || read.version == file.version;
        let is_whole = start + data.len() as u64 >= end.min(file.size);
        if is_unchanged && is_whole { Ok((start, data)) } else { Err(changed_meanwhile()) }
    }
}

#[async_trait]
impl Tree for View {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        let found = match self.past {
            Some(past) => self.find_past(past, path).await?,
            None => self.find_live(path).await?,
        };
        Ok(found.map(|inode| Listed::Item(Item { path: path.into(), inode })))
    }

    async fn list(&self, directory: &Item) -> Result<Vec<(OsString, Listed)>> {
        let entry = |Blob { name, inode }| {
            let name = OsStr::from_bytes(&name);
            // A name that is anything but one plain name would lead out of a directory on a disk.
            let listed = match Path::new(name).file_name() == Some(name) {
                true => Listed::Item(Item { path: directory.path.join(name), inode }),
                false => Listed::Failed(ErrorKind::Invalid.because("no file can have this name")),
            };
            (name.to_owned(), listed)
        };
        self.client.list_directory_in(self.snapshot(), directory.inode.id.home).map_ok(entry).try_collect().await
    }
}

#[async_trait]
impl Source for View {
    async fn ranges(&self, Item { inode, .. }: &Item) -> Result<Vec<Range<u64>>> {
        if inode.stored == inode.size {
            return Ok(std::iter::once(0..inode.size).collect());
        }
        let (mut ranges, mut offset) = (Vec::<Range<u64>>::new(), 0);
        loop {
            let map = self.client.call(MapFile { inode: inode.id, offset, snapshot: self.snapshot() }).await?;
            for piece in map.pieces {
                offset = piece.offset + u64::from(piece.length);
                let end = inode.size.min(offset);
                match ranges.last_mut() {
                    Some(last) if last.end == piece.offset => last.end = end,
                    _ => ranges.extend((piece.offset < end).then_some(piece.offset..end)),
                }
            }
            if !map.more {
                // A map names no version, so a read has to show that the file is still the one that was listed.
                return self.read_range(inode, 0..1).await.map(|_| ranges);
            }
        }
    }

    async fn read(&self, file: &Item, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        let reads: Vec<_> = ranges.into_iter().map(|range| self.read_range(&file.inode, range).boxed()).collect();
        stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
    }
}
