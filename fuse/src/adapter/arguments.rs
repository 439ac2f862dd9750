//! From the kernel's flags and numbers to the values of a tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bytes::Bytes;
use fuser::{LockOwner, OpenFlags, RenameFlags, WriteFlags};
use wasctl_proto::api::{LockKind, Replacement};

use crate::tree::{Allocation, Errno, Lock, OpenMode, Result, Write};

/// The kernel's own flag, among those of an open by `execve`.
const FMODE_EXEC: i32 = 0x20;

pub(super) fn bytes(name: impl AsRef<OsStr>) -> Bytes {
    Bytes::copy_from_slice(name.as_ref().as_bytes())
}

pub(super) fn open_mode(flags: i32, clear_set_id: bool) -> OpenMode {
    let has = |flag| flags & flag != 0;
    let writable = flags & libc::O_ACCMODE != libc::O_RDONLY;
    OpenMode {
        writable,
        execute: has(FMODE_EXEC),
        append: has(libc::O_APPEND),
        truncate: has(libc::O_TRUNC),
        exclusive: has(libc::O_EXCL),
        clear_set_id,
    }
}

pub(super) fn lock(owner: LockOwner, flock: bool, kind: i32, (first, last): (u64, u64), pid: u32) -> Lock {
    let kind = match kind {
        libc::F_RDLCK => LockKind::Shared,
        libc::F_WRLCK => LockKind::Exclusive,
        _ => LockKind::None,
    };
    Lock { owner: owner.0, flock, kind, first, last, pid }
}

pub(super) fn replacement(flags: RenameFlags) -> Result<Replacement> {
    match flags {
        RenameFlags::RENAME_NOREPLACE => Ok(Replacement::Refuse),
        RenameFlags::RENAME_EXCHANGE => Ok(Replacement::Exchange),
        _ if flags.is_empty() => Ok(Replacement::Allow),
        _ => Err(Errno::INVAL),
    }
}

pub(super) fn write(offset: u64, data: &[u8], origin: WriteFlags, flags: OpenFlags, owner: Option<LockOwner>) -> Write {
    // A page that was changed through mmap comes with any handle of the file, whose flags are not its own.
    let has = |flag| flags.0 & flag != 0 && !origin.contains(WriteFlags::FUSE_WRITE_CACHE);
    Write {
        offset,
        data: Bytes::copy_from_slice(data),
        append: has(libc::O_APPEND),
        sync: has(libc::O_DSYNC),
        owner: owner.map(|owner| owner.0),
        clear_set_id: origin.contains(WriteFlags::FUSE_WRITE_KILL_SUIDGID),
    }
}

pub(super) fn allocation(offset: u64, length: u64, mode: i32) -> Result<Allocation> {
    let punches = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_ZERO_RANGE;
    if mode & !(punches | libc::FALLOC_FL_KEEP_SIZE) != 0 {
        return Err(Errno::OPNOTSUPP);
    }
    Ok(Allocation { offset, length, punch: mode & punches != 0, grow: mode & libc::FALLOC_FL_KEEP_SIZE == 0 })
}

/// Whether an extended attribute has to exist already, or must not.
pub(super) fn must_exist(flags: i32) -> Option<bool> {
    (flags & (libc::XATTR_CREATE | libc::XATTR_REPLACE) != 0).then_some(flags & libc::XATTR_REPLACE != 0)
}
