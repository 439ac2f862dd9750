//! An account's containers as a tree. A path starts with the name of a container.

mod large;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use steps::{Steps, attribute_names, bytes};
use tokio::sync::{Mutex, OnceCell};
use wasctl_proto::api::{Change, Changed, Inode, ReadFile, Walk};
use wasctl_proto::front::{Blob, Client, Session, mode, no_container};
use wasctl_proto::{ErrorKind, Result};

use crate::tree::{Action, Edit, Item, LargeFile, Listed, Pieces, READS_AT_ONCE, Tree, changed_meanwhile};

pub struct Stamp {
    client: Client,
    /// Keeps the files that have no name yet, whose numbers are in `held`.
    session: OnceCell<Session>,
    held: Arc<Mutex<BTreeSet<u64>>>,
}

impl Stamp {
    pub fn new(client: Client) -> Self {
        Self { client, session: OnceCell::new(), held: Arc::default() }
    }

    /// Lets the stamp free what is unfinished now, rather than when a lease runs out.
    pub async fn close(&self) -> Result<()> {
        match self.session.get() {
            Some(session) => session.end().await,
            None => Ok(()),
        }
    }

    async fn commit(&self, mut steps: Steps) -> Result<Changed> {
        let data = steps.take_data().into();
        self.client
            .change(Change { now: self.client.now().await?.into(), steps: steps.steps, ticket: None }, &data)
            .await
    }

    /// One commit for all. If the stamp refuses that, each half is tried, so that only the edit at fault fails.
    fn commit_edits<'a>(
        &'a self,
        directory: &'a Item,
        edits: &'a [Edit],
    ) -> BoxFuture<'a, Result<Vec<Result<Option<Item>>>>> {
        async move {
            let mut steps = Steps::default();
            edits.iter().for_each(|edit| steps.edit(directory, edit));
            match self.commit(steps).await {
                Ok(changed) => Ok(outcomes(directory, edits, changed)),
                Err(error) if error.is_transient() => Err(error),
                Err(error) if edits.len() == 1 => Ok(vec![Err(error)]),
                Err(_) => {
                    let (first, second) = edits.split_at(edits.len() / 2);
                    Ok([self.commit_edits(directory, first).await?, self.commit_edits(directory, second).await?]
                        .concat())
                }
            }
        }
        .boxed()
    }

    async fn read_range(&self, file: &Inode, range: Range<u64>) -> Result<(u64, Bytes)> {
        let read =
            ReadFile { inode: file.id, offset: range.start, length: (range.end - range.start) as u32, snapshot: None };
        match self.client.call_with(read, Bytes::new()).await? {
            (read, data) if read.version == file.version => Ok((range.start, data)),
            _ => Err(changed_meanwhile()),
        }
    }
}

fn outcomes(directory: &Item, edits: &[Edit], changed: Changed) -> Vec<Result<Option<Item>>> {
    let own = changed.deltas.iter().filter(|delta| delta.directory == directory.inode.id.home);
    let added: BTreeMap<_, _> = own.flat_map(|delta| &delta.added).map(|entry| (entry.name(), entry.inode)).collect();
    let inodes: BTreeMap<_, _> =
        changed.deltas.iter().flat_map(|delta| &delta.inodes).map(|inode| (inode.id, inode)).collect();
    let outcome = |edit: &Edit| {
        let id = match (&edit.action, &edit.old) {
            (Action::Remove, _) => return Ok(None),
            (Action::SetStatus(_), Some(old)) => Some(&old.inode.id),
            _ => added.get(edit.name.as_bytes()),
        };
        let inode = id
            .and_then(|id| inodes.get(id))
            .ok_or_else(|| ErrorKind::Io.because("the stamp did not say what it made"))?;
        Ok(Some(Item { path: directory.path.join(&edit.name), inode: (*inode).clone() }))
    };
    edits.iter().map(outcome).collect()
}

#[async_trait]
impl Tree for Stamp {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        let mut inodes = self.client.call(Walk { names: path.iter().map(bytes).collect() }).await?.inodes;
        if inodes.is_empty() {
            return Err(no_container(&path.iter().next().unwrap_or_default().to_string_lossy()));
        }
        let is_whole = inodes.len() == path.iter().count();
        Ok(inodes.pop().filter(|_| is_whole).map(|inode| Listed::Item(Item { path: path.into(), inode })))
    }

    async fn make_path(&self, path: &Path) -> Result<Item> {
        let mut found = self.find(path).await?;
        if let (None, Some(parent), Some(name)) = (&found, path.parent(), path.file_name()) {
            let mut steps = Steps::default();
            steps.create(
                &self.make_path(parent).await?,
                Some(name),
                &Inode { mode: mode::DIRECTORY | 0o755, ..Inode::default() },
            );
            match self.commit(steps).await {
                Err(error) if error.kind != ErrorKind::Exists => return Err(error),
                _ => found = self.find(path).await?,
            }
        }
        match found {
            Some(Listed::Item(item)) if item.is_directory() => Ok(item),
            _ => Err(ErrorKind::Conflict.because(format_args!("{} is not a directory", path.display()))),
        }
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
        self.client.list_directory(directory.inode.id.home).map_ok(entry).try_collect().await
    }

    async fn ranges(&self, file: &Item) -> Result<Vec<Range<u64>>> {
        let (size, mut ranges) = (file.inode.size, Vec::<Range<u64>>::new());
        if file.inode.stored == size {
            return Ok(std::iter::once(0..size).collect());
        }
        for piece in self.client.locate_blob(&file.inode).await? {
            let end = size.min(piece.offset + u64::from(piece.length));
            match ranges.last_mut() {
                Some(last) if last.end == piece.offset => last.end = end,
                _ => ranges.extend((piece.offset < end).then_some(piece.offset..end)),
            }
        }
        // The map names no version, so this makes sure that it is that of the listed one.
        self.read_range(&file.inode, 0..1).await.map(|_| ranges)
    }

    async fn read(&self, file: &Item, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        let reads: Vec<_> = ranges.into_iter().map(|range| self.read_range(&file.inode, range).boxed()).collect();
        stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await
    }

    async fn apply(&self, directory: &Item, edits: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>> {
        if edits.is_empty() { Ok(Vec::new()) } else { self.commit_edits(directory, &edits).await }
    }

    async fn put_large(&self, directory: &Item, file: LargeFile<'_>) -> Result<Item> {
        self.store_large(directory, file).await
    }

    async fn settle(&self, directory: &Item, inode: Option<&Inode>) -> Result<()> {
        let (Some(inode), mut steps) = (inode, Steps::default()) else { return Ok(()) };
        steps.set_status(Some(directory.inode.id), inode, attribute_names(&directory.inode));
        self.commit(steps).await.map(drop)
    }
}
