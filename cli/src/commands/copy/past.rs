//! A snapshot of one container, as the source of a copy. A path starts with the name of that container.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use wasctl_copy::{Edit, Item, LargeFile, Listed, Pieces, READS_AT_ONCE, Tree};
use wasctl_proto::api::{DirectoryId, Inode, MapFile, ReadFile};
use wasctl_proto::front::{Blob, Client};
use wasctl_proto::{ErrorKind, Result};

pub(super) struct Past {
    client: Client,
    container: DirectoryId,
    snapshot: Option<u64>,
}

impl Past {
    /// `container` and `snapshot` are their numbers.
    pub(super) fn new(client: Client, container: u64, snapshot: u64) -> Self {
        Self { client, container: DirectoryId::of_container(container), snapshot: Some(snapshot) }
    }

    async fn read_range(&self, file: &Inode, Range { start, end }: Range<u64>) -> Result<(u64, Bytes)> {
        let read = ReadFile { inode: file.id, offset: start, length: (end - start) as u32, snapshot: self.snapshot };
        Ok((start, self.client.call_with(read, Bytes::new()).await?.1))
    }
}

fn read_only<T>() -> Result<T> {
    Err(ErrorKind::ReadOnly.because("a snapshot cannot be changed"))
}

#[async_trait]
impl Tree for Past {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        let mut found = self.client.inode(self.snapshot, self.container.inode()).await?;
        for name in path.iter().skip(1) {
            let Some(directory) = found.filter(|inode| inode.id.is_directory()) else { return Ok(None) };
            let name = Bytes::copy_from_slice(name.as_bytes());
            found = self.client.look_up(self.snapshot, directory.id.home, name).await?;
        }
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
        self.client.list_directory_in(self.snapshot, directory.inode.id.home).map_ok(entry).try_collect().await
    }

    async fn ranges(&self, Item { inode, .. }: &Item) -> Result<Vec<Range<u64>>> {
        if inode.stored == inode.size {
            return Ok(std::iter::once(0..inode.size).collect());
        }
        let (mut ranges, mut offset) = (Vec::<Range<u64>>::new(), 0);
        loop {
            let map = self.client.call(MapFile { inode: inode.id, offset, snapshot: self.snapshot }).await?;
            for piece in map.pieces {
                offset = piece.offset + u64::from(piece.length);
                let end = inode.size.min(offset);
                match ranges.last_mut() {
                    Some(last) if last.end == piece.offset => last.end = end,
                    _ => ranges.extend((piece.offset < end).then_some(piece.offset..end)),
                }
            }
            if !map.more {
                return Ok(ranges);
            }
        }
    }

    async fn read(&self, file: &Item, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        let reads: Vec<_> = ranges.into_iter().map(|range| self.read_range(&file.inode, range).boxed()).collect();
        stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
    }

    async fn make_path(&self, _: &Path) -> Result<Item> {
        read_only()
    }

    async fn apply(&self, _: &Item, _: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>> {
        read_only()
    }

    async fn put_large(&self, _: &Item, _: LargeFile<'_>) -> Result<Item> {
        read_only()
    }

    async fn settle(&self, _: &Item, _: Option<&Inode>) -> Result<()> {
        read_only()
    }
}
