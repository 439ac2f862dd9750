//! What the kernel asks of a part of the mount, in plain values, so that it can be asked with no mount.
//!
//! There is a trait for each subject, which a tree implements in the file that has that subject's logic. A call that a
//! tree leaves out is refused as Linux would.

#![allow(unused_variables, reason = "the names of the parameters are the documentation")]

mod context;
mod errors;
mod values;

use async_trait::async_trait;
use bytes::Bytes;
use tokio_util::sync::CancellationToken;
use wasctl_proto::api::Replacement;

pub use self::context::{Context, InodeBounds, Kernel, Surplus};
pub use self::errors::{Errno, Result};
pub(crate) use self::errors::{errno, handle_errno, inode_errno};
pub use self::values::*;

/// A subtree of the mount. The kernel has checked permissions.
///
/// Any call but `flush`, `release` and `set_lock` can be dropped where it waits, if its caller is killed.
pub trait Tree: Names + Status + Listings + Files + Content + Locks + Send + Sync {}

impl<T: Names + Status + Listings + Files + Content + Locks + Send + Sync> Tree for T {}

/// The calls that find, give and take names. Each `Attributes` that they return counts as a lookup, until
/// [`Names::forget`].
#[async_trait]
pub trait Names {
    async fn lookup(&self, caller: Caller, parent: Ino, name: Bytes) -> Result<Attributes>;

    fn forget(&self, ino: Ino, lookups: u64) {}

    /// `mkdir`, `symlink` and `mknod`.
    async fn make(&self, caller: Caller, parent: Ino, name: Bytes, new: NewNode) -> Result<Attributes> {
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
}

/// What an inode says of itself.
#[async_trait]
pub trait Status {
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
}

/// Open directories.
#[async_trait]
pub trait Listings {
    async fn open_directory(&self, caller: Caller, ino: Ino) -> Result<u64> {
        Ok(0)
    }

    /// Lists from `at.offset` on, with "." and "..". Giving nothing ends the listing.
    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()>;

    fn release_directory(&self, ino: Ino, handle: u64) {}
}

/// Open files, from `open` to `release`.
#[async_trait]
pub trait Files {
    /// It counts as a lookup too. With no name, it is `O_TMPFILE`.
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

    async fn open(&self, caller: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        Err(Errno::ISDIR)
    }

    /// At every `close` of every duplicate of the handle. `owner` loses its `fcntl` locks on the file.
    async fn flush(&self, ino: Ino, handle: u64, owner: u64) -> Result<()> {
        Ok(())
    }

    /// The end of the handle, and of the locks that were taken through it.
    async fn release(&self, ino: Ino, handle: u64) {}

    /// Commits all that is buffered, and gives up what the tree holds in the stamp.
    async fn shut_down(&self) -> Result<()> {
        Ok(())
    }
}

/// The bytes of an open file.
#[async_trait]
pub trait Content: Status {
    /// Gives fewer bytes only at the end of the file.
    async fn read(&self, at: Position, length: u32) -> Result<Bytes> {
        Err(Errno::BADF)
    }

    async fn write(&self, ino: Ino, handle: u64, write: Write) -> Result<()> {
        Err(Errno::BADF)
    }

    async fn sync(&self, ino: Ino, handle: u64) -> Result<()> {
        Ok(())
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
}

/// The locks of `flock` and `fcntl`.
#[async_trait]
pub trait Locks {
    /// A lock that stands in the way of this one.
    async fn test_lock(&self, ino: Ino, lock: Lock) -> Result<Option<Lock>> {
        Err(Errno::NOLCK)
    }

    /// With `wait`, waits for the lock until that is cancelled.
    async fn set_lock(&self, ino: Ino, handle: u64, lock: Lock, wait: Option<CancellationToken>) -> Result<()> {
        Err(Errno::NOLCK)
    }
}
