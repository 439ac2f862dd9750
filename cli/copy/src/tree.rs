//! What a transfer needs of its two ends: a [`Source`] that it reads, and a [`Destination`] that it edits.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use wasctl_proto::api::Inode;
use wasctl_proto::front::mode;
use wasctl_proto::{Error, ErrorKind, Result};

/// How many reads of files, or of one file's ranges, are sent together.
pub(crate) const READS_AT_ONCE: usize = 16;
/// The most content that is read or written at once. A file of this size or less travels in one piece.
pub(crate) const CHUNK_BYTES: u64 = 4 << 20;
pub(crate) const CHUNKS_IN_FLIGHT: usize = 4;
/// Around the name of a file that is not whole yet.
pub(crate) const DRAFT_PREFIX: &str = wasctl_proto::front::PARTIAL_PREFIX;
pub(crate) const DRAFT_SUFFIX: &str = wasctl_proto::front::PARTIAL_SUFFIX;

/// A file of any type, or a directory. Its id is equal only to those of its hard links.
#[derive(Clone, Debug, Default)]
pub struct Item {
    pub path: PathBuf,
    pub inode: Inode,
}

impl Item {
    pub fn is_directory(&self) -> bool {
        self.inode.file_type() == mode::DIRECTORY
    }
}

#[expect(clippy::large_enum_variant, reason = "nearly all are items")]
pub enum Listed {
    Item(Item),
    /// It is to be left alone, for this reason.
    Skipped(&'static str),
    Failed(Error),
}

/// Content, by offset. What lies between is holes.
pub(crate) type Pieces = Vec<(u64, Bytes)>;

pub struct Edit {
    pub name: OsString,
    /// What has the name now. A directory has to be empty.
    pub old: Option<Item>,
    pub action: Action,
}

pub enum Action {
    Remove,
    Put(Inode, Pieces),
    Link(Item),
    SetStatus(Inode),
}

/// A file that takes more than one chunk.
pub struct LargeFile<'a> {
    pub name: &'a OsStr,
    pub inode: &'a Inode,
    /// The name under which it outlasts this run while it is not whole, and what an earlier run left there.
    pub draft: Option<(OsString, Option<Item>)>,
    /// In order, so that a draft holds all that lies below its size.
    pub chunks: BoxStream<'static, Result<Pieces>>,
}

/// What both ends can do.
#[async_trait]
pub trait Tree: Send + Sync {
    /// A symbolic link at the end of the path is not followed.
    async fn find(&self, path: &Path) -> Result<Option<Listed>>;

    async fn list(&self, directory: &Item) -> Result<Vec<(OsString, Listed)>>;
}

#[async_trait]
pub trait Source: Tree {
    /// The parts of a file that are not holes, in order.
    async fn ranges(&self, file: &Item) -> Result<Vec<Range<u64>>>;

    /// Fails if the file is no longer as it was listed.
    async fn read(&self, file: &Item, ranges: Vec<Range<u64>>) -> Result<Pieces>;

    /// [`Source::read`] of all the ranges of each file.
    async fn read_whole(&self, files: Vec<Item>) -> Result<Vec<Result<Pieces>>> {
        let read = |file: Item| async move { self.read(&file, self.ranges(&file).await?).await }.boxed();
        let reads: Vec<_> = files.into_iter().map(read).collect();
        let survive = |read: Result<Pieces>| match read {
            Err(error) if error.is_transient() => Err(error),
            read => Ok(read),
        };
        stream::iter(reads).buffered(READS_AT_ONCE).map(survive).try_collect().await
    }
}

#[async_trait]
pub trait Destination: Tree {
    /// Finds a directory, and makes it and those above it if need be.
    async fn make_path(&self, path: &Path) -> Result<Item>;

    /// Leaves out of an inode what this tree cannot keep.
    fn adapt(&self, _inode: &mut Inode) {}

    /// Gives, for each edit, what has the name then. Each is whole or not at all.
    async fn apply(&self, directory: &Item, edits: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>>;

    /// In place of any file of the name.
    async fn put_large(&self, directory: &Item, file: LargeFile<'_>) -> Result<Item>;

    /// Makes the edits of a directory durable and, with `inode`, gives it that status.
    async fn settle(&self, directory: &Item, inode: Option<&Inode>) -> Result<()>;
}

pub(crate) fn changed_meanwhile() -> Error {
    ErrorKind::Conflict.because("it changed while it was being read; run this again")
}
