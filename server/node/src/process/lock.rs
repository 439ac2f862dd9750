//! Keeps a second process out of a directory, and tells which one is in it.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{FlockType, Pid, fcntl_getlk};
use wasctl_proto::Result;

use crate::at_path;

/// A lock that the kernel drops when its process ends, and whose holder the kernel can name. So
/// there is no stale lock to clear, and no recorded process id that could come to mean another process.
///
/// It is a POSIX record lock: the holder loses it by closing the file anywhere, [`Self::holder`] included.
pub struct ProcessLock {
    _file: File,
}

impl ProcessLock {
    /// Takes the lock, unless another process has it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let file = Self::create(path)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(Errno::AGAIN | Errno::ACCESS) => Ok(None),
            Err(error) => Err(at_path(path)(error.into())),
        }
    }

    /// Blocks until the lock is free, and takes it.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = Self::create(path)?;
        rustix::io::retry_on_intr(|| fcntl_lock(&file, FlockOperation::LockExclusive))
            .map_err(|error| at_path(path)(error.into()))?;
        Ok(Self { _file: file })
    }

    /// The id of the other process that has the lock. It is 0 for one in another PID namespace.
    pub fn holder(path: &Path) -> Result<Option<u32>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(at_path(path))?,
        };
        let lock = fcntl_getlk(&file, &FlockType::WriteLock.into()).map_err(|error| at_path(path)(error.into()))?;
        Ok(lock.map(|lock| Pid::as_raw(lock.pid).unsigned_abs()))
    }

    fn create(path: &Path) -> Result<File> {
        OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path).map_err(at_path(path))
    }
}
