//! One run: directories side by side, and then the hard links between them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::stream::{self, FuturesUnordered};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wasctl_proto::api::InodeId;
use wasctl_proto::front::in_task;
use wasctl_proto::{Error, ErrorKind, Result};

use crate::Excludes;
use crate::directory::{Directory, Visit};
use crate::rehearsal::Rehearsal;
use crate::tree::{Destination, Item, Listed, Source};

const DIRECTORIES_AT_ONCE: usize = 32;
const LARGE_FILES_AT_ONCE: usize = 2;
/// Of the small files that have been read and are not yet stored.
const BUFFERED_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub excludes: Excludes,
    /// Removes what the source lacks, unless it is excluded.
    pub delete: bool,
    /// Lets `delete` go ahead though the source is empty, as a disk that is not mounted is.
    pub allow_empty_source: bool,
    /// Tells what would be done, and changes nothing.
    pub dry_run: bool,
    /// Copies a file even if its size and its time are right.
    pub ignore_times: bool,
    /// Keeps a large file that is not whole under a hidden name, for the next run to go on with.
    pub partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Copy,
    MakeDirectory,
    Link,
    /// Only the mode, owner, time or attributes differed.
    SetStatus,
    Delete,
}

/// Paths are relative to the top of the transfer.
#[derive(Debug)]
pub enum Event<'a> {
    /// This many more bytes are to be copied.
    Found(u64),
    Moved(u64),
    Did(Deed, &'a Path, u64),
    Unchanged,
    Skipped(&'a Path, &'static str),
    /// The rest of the transfer goes on.
    Failed(&'a Path, Error),
}

pub type Listener = Box<dyn Fn(Event<'_>) + Send + Sync>;

/// Whether the paths that are left would fail too: the stamp is away or refuses the key, or there is no more room.
pub(crate) fn ends_the_run(error: &Error) -> bool {
    use ErrorKind::*;
    error.is_transient() || matches!(error.kind, OverQuota | NoSpace | Denied | ReadOnly | Suspended)
}

pub struct Transfer {
    pub(crate) source: Arc<dyn Source>,
    pub(crate) destination: Arc<dyn Destination>,
    pub(crate) options: Options,
    pub(crate) tell: Listener,
    pub(crate) buffers: Semaphore,
    pub(crate) large_files: Semaphore,
    /// For each file of the source with several names: its copy, once the first name that was met has one.
    pub(crate) copies: Mutex<BTreeMap<InodeId, Option<Item>>>,
}

impl Transfer {
    pub fn new(
        mut source: Arc<dyn Source>,
        mut destination: Arc<dyn Destination>,
        options: Options,
        tell: Listener,
    ) -> Arc<Self> {
        if options.dry_run {
            source = Arc::new(Rehearsal(source));
            destination = Arc::new(Rehearsal(destination));
        }
        let (buffers, large_files) = (Semaphore::new(BUFFERED_BYTES), Semaphore::new(LARGE_FILES_AT_ONCE));
        Arc::new(Self { source, destination, options, tell, buffers, large_files, copies: Mutex::default() })
    }

    /// Gives the directory `to` the contents and the status of `from`.
    pub async fn mirror(self: &Arc<Self>, from: Item, to: &Path) -> Result<()> {
        let destination = self.destination.make_path(to).await?;
        self.run(Directory::new(self, Visit { relative: PathBuf::new(), source: Some(from), destination }).mirror())
            .await
    }

    /// Copies items into the directory `to`, each under the name that comes with it.
    pub async fn copy_into(self: &Arc<Self>, items: Vec<(OsString, Item)>, to: &Path) -> Result<()> {
        let destination = self.destination.make_path(to).await?;
        let items = items.into_iter().map(|(name, item)| (name, Listed::Item(item))).collect();
        self.run(Directory::new(self, Visit { relative: PathBuf::new(), source: None, destination }).add(items)).await
    }

    /// Goes deep before it goes wide, so that few directories wait.
    async fn run(self: &Arc<Self>, first: impl Future<Output = Result<Directory>>) -> Result<()> {
        let (mut waiting, mut unfinished, mut running) = (Vec::new(), Vec::new(), FuturesUnordered::new());
        let mut visited = Some(first.await?);
        while let Some(mut directory) = visited {
            waiting.extend(directory.take_subdirectories().into_iter().rev());
            if directory.has_links_to_make() {
                unfinished.push(directory);
            }
            while running.len() < DIRECTORIES_AT_ONCE
                && let Some(next) = waiting.pop()
            {
                running.push(in_task(next.mirror()));
            }
            visited = running.try_next().await?;
        }
        let linking = stream::iter(unfinished).map(|directory| in_task(directory.make_links()));
        linking.buffer_unordered(DIRECTORIES_AT_ONCE).try_collect().await
    }

    /// Tells a failure that concerns only its path. Any other ends the transfer.
    pub(crate) fn survive<T>(&self, path: &Path, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if !ends_the_run(&error) => {
                (self.tell)(Event::Failed(path, error));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
