//! What the kernel asks of a part of the mount, in plain values, so that it can be asked with no mount.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
pub use rustix::io::Errno;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use wasctl_host::Clock;
use wasctl_proto::api::{FileTime, LockKind, Replacement};
use wasctl_proto::{Error, ErrorKind};

pub type Result<T> = std::result::Result<T, Errno>;

/// An inode's number in the mount. Its high bits say which tree it belongs to.
pub type Ino = u64;

/// The bits of an [`Ino`] that are a tree's own. They are zero for its root.
pub const LOCAL_BITS: u32 = 52;

/// How long the kernel may keep a name or attributes. It never keeps the absence of a name.
pub const FRESH_FOR: Duration = Duration::from_millis(900);

const BUFFERED_WRITE_BYTES: usize = 32 << 20;
const READ_AHEAD_BYTES: usize = 64 << 20;

/// Past this many inodes of one tree, the kernel is asked to forget some; it would otherwise wait until memory is short.
#[derive(Clone, Copy, Debug)]
pub struct InodeBounds {
    pub blobs: usize,
    pub rows: usize,
}

impl Default for InodeBounds {
    fn default() -> Self {
        Self { blobs: 250_000, rows: 1 << 15 }
    }
}

/// What all trees of a mount share.
pub struct Context {
    pub clock: Arc<dyn Clock>,
    pub kernel: Arc<dyn Kernel>,
    /// The user and group of whatever has none of its own.
    pub owner: (u32, u32),
    pub(crate) bounds: InodeBounds,
    pub(crate) write_budget: Arc<Semaphore>,
    pub(crate) read_budget: Arc<Semaphore>,
}

impl Context {
    pub fn new(clock: Arc<dyn Clock>, kernel: Arc<dyn Kernel>, owner: (u32, u32), bounds: InodeBounds) -> Arc<Self> {
        let budget = |bytes| Arc::new(Semaphore::new(bytes));
        let (write_budget, read_budget) = (budget(BUFFERED_WRITE_BYTES), budget(READ_AHEAD_BYTES));
        Arc::new(Self { clock, kernel, owner, bounds, write_budget, read_budget })
    }

    pub fn now(&self) -> FileTime {
        self.clock.wall_time().into()
    }
}

/// A name that the kernel should forget, and its inode with it.
#[derive(Clone, Debug)]
pub struct Surplus {
    pub parent: Ino,
    pub name: Bytes,
    pub ino: Ino,
    pub is_directory: bool,
}

/// The kernel's caches, and what it knows of callers.
#[async_trait]
pub trait Kernel: Send + Sync {
    /// Never waits.
    fn drop_attributes(&self, ino: Ino);

    /// Drops the attributes too. Waits for reads and writes of the file's pages, so none of those may await it.
    async fn drop_pages(&self, ino: Ino);

    /// Spares the directories that would be missed. Waits for calls in the parents, so no call may await it.
    async fn drop_names(&self, names: Vec<Surplus>);

    /// The names have to be looked up again, and stay in use meanwhile. No call may await this either.
    async fn expire_names(&self, names: Vec<(Ino, Bytes)>);

    fn is_in_group(&self, caller: Caller, gid: u32) -> bool;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    pub uid: u32,
    pub gid: u32,
    /// The thread.
    pub pid: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub ino: Ino,
    /// The type and the permissions.
    pub mode: u32,
    pub links: u32,
    pub uid: u32,
    pub gid: u32,
    pub size: u64,
    /// The size without the holes.
    pub stored: u64,
    pub device: u32,
    pub accessed: FileTime,
    pub modified: FileTime,
    pub changed: FileTime,
    /// The kernel may not keep these, or the name that they come with.
    pub fleeting: bool,
}

impl Attributes {
    pub fn fresh_for(&self) -> Duration {
        if self.fleeting { Duration::ZERO } else { FRESH_FOR }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NewAttributes {
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub size: Option<u64>,
    pub accessed: Option<FileTime>,
    pub modified: Option<FileTime>,
    pub clear_set_id: bool,
}

#[derive(Clone, Debug, Default)]
pub struct NewNode {
    /// The type and the permissions, before the umask.
    pub mode: u32,
    pub umask: u32,
    pub device: Option<u32>,
    pub target: Option<Bytes>,
    /// It is opened as `mkstemp` does: exclusively, to read and to write.
    pub scratch: bool,
}

/// The flags of `open(2)` that a tree acts on.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenMode {
    pub writable: bool,
    /// The kernel opens it to run it.
    pub execute: bool,
    pub append: bool,
    pub truncate: bool,
    pub exclusive: bool,
    /// With `truncate`.
    pub clear_set_id: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Opened {
    pub handle: u64,
    /// Reads and writes pass the kernel's pages by.
    pub direct: bool,
    /// The pages that the kernel has of the file are still right.
    pub keep_pages: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Write {
    pub offset: u64,
    pub data: Bytes,
    /// The offset is only the kernel's guess at the end of the file.
    pub append: bool,
    /// `O_SYNC` or `O_DSYNC`.
    pub sync: bool,
    /// The process, as [`Tree::flush`] names it. The kernel tells it only for a direct write.
    pub owner: Option<u64>,
    pub clear_set_id: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lock {
    pub owner: u64,
    /// Of `flock(2)`, not of `fcntl(2)`.
    pub flock: bool,
    pub kind: LockKind,
    pub first: u64,
    pub last: u64,
    pub pid: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub offset: u64,
    pub length: u64,
    pub punch: bool,
    pub grow: bool,
}

/// A place in an open file.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub ino: Ino,
    pub handle: u64,
    pub offset: u64,
}

pub struct Listed<'a> {
    /// Where the listing goes on after this entry. Never zero, which is its start.
    pub next: u64,
    pub name: &'a [u8],
    pub ino: Ino,
    pub file_type: u32,
    /// Where attributes were asked for, every entry but "." and ".." has them, and counts as a lookup.
    pub attributes: Option<Attributes>,
}

/// Takes the entries of a listing, until it returns false: that entry did not fit.
pub type Sink<'a> = &'a mut (dyn FnMut(Listed<'_>) -> bool + Send);

/// A subtree of the mount. The kernel has checked permissions.
///
/// Each `Attributes` that a call by name returns counts as a lookup, until [`Tree::forget`]. Any call
/// but `flush` and `release` can be dropped where it waits, if its caller is killed.
#[allow(unused_variables)]
#[async_trait]
pub trait Tree: Send + Sync {
    async fn lookup(&self, caller: Caller, parent: Ino, name: Bytes) -> Result<Attributes>;

    fn forget(&self, ino: Ino, lookups: u64) {}

    async fn attributes(&self, ino: Ino) -> Result<Attributes>;

    async fn set_attributes(
        &self,
        caller: Caller,
        ino: Ino,
        handle: Option<u64>,
        new: NewAttributes,
    ) -> Result<Attributes> {
        Err(Errno::PERM)
    }

    async fn read_link(&self, ino: Ino) -> Result<Bytes> {
        Err(Errno::INVAL)
    }

    /// `mkdir`, `symlink` and `mknod`.
    async fn make(&self, caller: Caller, parent: Ino, name: Bytes, new: NewNode) -> Result<Attributes> {
        Err(Errno::PERM)
    }

    /// With no name, `O_TMPFILE`.
    async fn create(
        &self,
        caller: Caller,
        parent: Ino,
        name: Option<Bytes>,
        new: NewNode,
        mode: OpenMode,
    ) -> Result<(Attributes, Opened)> {
        Err(Errno::PERM)
    }

    async fn link(&self, caller: Caller, ino: Ino, parent: Ino, name: Bytes) -> Result<Attributes> {
        Err(Errno::PERM)
    }

    async fn remove(&self, caller: Caller, parent: Ino, name: Bytes, is_directory: bool) -> Result<()> {
        Err(Errno::PERM)
    }

    async fn rename(
        &self,
        caller: Caller,
        from: (Ino, Bytes),
        to: (Ino, Bytes),
        replacement: Replacement,
    ) -> Result<()> {
        Err(Errno::PERM)
    }

    async fn open(&self, caller: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        Err(Errno::ISDIR)
    }

    /// Gives fewer bytes only at the end of the file.
    async fn read(&self, at: Position, length: u32) -> Result<Bytes> {
        Err(Errno::BADF)
    }

    async fn write(&self, ino: Ino, handle: u64, write: Write) -> Result<()> {
        Err(Errno::BADF)
    }

    /// At every `close` of every duplicate of the handle. `owner` loses its `fcntl` locks on the file.
    async fn flush(&self, ino: Ino, handle: u64, owner: u64) -> Result<()> {
        Ok(())
    }

    async fn sync(&self, ino: Ino, handle: u64) -> Result<()> {
        Ok(())
    }

    /// The end of the handle, and of the locks that were taken through it.
    async fn release(&self, ino: Ino, handle: u64) {}

    async fn open_directory(&self, caller: Caller, ino: Ino) -> Result<u64> {
        Ok(0)
    }

    /// Lists from `at.offset` on, with "." and "..". Giving nothing ends the listing.
    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()>;

    fn release_directory(&self, ino: Ino, handle: u64) {}

    async fn get_extended(&self, ino: Ino, name: Bytes) -> Result<Bytes> {
        Err(Errno::NODATA)
    }

    async fn list_extended(&self, caller: Caller, ino: Ino) -> Result<Vec<Bytes>> {
        Ok(Vec::new())
    }

    /// No value removes the attribute. `exists` says whether it has to exist already, or must not.
    async fn set_extended(
        &self,
        caller: Caller,
        ino: Ino,
        name: Bytes,
        value: Option<Bytes>,
        exists: Option<bool>,
    ) -> Result<()> {
        Err(Errno::OPNOTSUPP)
    }

    /// A lock that stands in the way of this one.
    async fn test_lock(&self, ino: Ino, lock: Lock) -> Result<Option<Lock>> {
        Err(Errno::NOLCK)
    }

    /// With `wait`, waits for the lock until that is cancelled.
    async fn set_lock(&self, ino: Ino, handle: u64, lock: Lock, wait: Option<CancellationToken>) -> Result<()> {
        Err(Errno::NOLCK)
    }

    async fn allocate(&self, caller: Caller, ino: Ino, handle: u64, allocation: Allocation) -> Result<()> {
        Err(Errno::OPNOTSUPP)
    }

    /// `SEEK_HOLE`, or else `SEEK_DATA`.
    async fn seek(&self, from: Position, hole: bool) -> Result<u64> {
        let size = self.attributes(from.ino).await?.size;
        if from.offset >= size { Err(Errno::NXIO) } else { Ok(if hole { size } else { from.offset }) }
    }

    /// After `EOPNOTSUPP` or `EXDEV` the kernel copies the bytes itself.
    async fn copy(&self, caller: Caller, from: Position, to: Position, length: u64) -> Result<u64> {
        Err(Errno::OPNOTSUPP)
    }

    /// Commits all that is buffered, and gives up what the tree holds in the stamp.
    async fn shut_down(&self) -> Result<()> {
        Ok(())
    }
}

/// The one mapping from the stamp's errors. It logs those that the number alone does not explain.
pub fn errno(error: Error) -> Errno {
    match error.kind {
        ErrorKind::NotFound => Errno::NOENT,
        ErrorKind::Exists => Errno::EXIST,
        ErrorKind::Conflict => Errno::BUSY,
        ErrorKind::Invalid => Errno::INVAL,
        ErrorKind::TooLarge => Errno::FBIG,
        ErrorKind::Denied | ErrorKind::Suspended => Errno::ACCESS,
        ErrorKind::ReadOnly => Errno::ROFS,
        ErrorKind::NoSpace => Errno::NOSPC,
        ErrorKind::OverQuota => Errno::DQUOT,
        ErrorKind::Unsupported => Errno::OPNOTSUPP,
        ErrorKind::NotPermitted => Errno::PERM,
        ErrorKind::NotEmpty => Errno::NOTEMPTY,
        ErrorKind::NotDirectory => Errno::NOTDIR,
        ErrorKind::IsDirectory => Errno::ISDIR,
        ErrorKind::NameTooLong => Errno::NAMETOOLONG,
        ErrorKind::CrossContainer => Errno::XDEV,
        _ => {
            tracing::error!(%error, "a call fails with EIO");
            Errno::IO
        }
    }
}
