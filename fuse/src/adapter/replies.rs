//! From the values of a tree to the kernel's replies.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use fuser::{
    FileAttr, FileHandle, FileType, FopenFlags, Generation, INodeNo, ReplyAttr, ReplyCreate, ReplyData, ReplyDirectory,
    ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyLock, ReplyLseek, ReplyOpen, ReplyStatfs, ReplyWrite, ReplyXattr,
};
use wasctl_proto::api::{FileTime, LockKind, Space};
use wasctl_proto::front::{MAX_NAME_BYTES, NUMBER_BITS, mode};

use crate::tree::{Attributes, Errno, Listed, Lock, Opened, Result};

const BLOCK_BYTES: u32 = 4096;
/// The size of write that programs are advised to make.
const GOOD_WRITE_BYTES: u32 = 128 << 10;
/// An inode's number is never used again.
const GENERATION: Generation = Generation(0);

pub(super) trait Reply: Send + 'static {
    type Value: Send;

    fn send(self, outcome: Result<Self::Value>);
}

macro_rules! replies {
    ($($reply:ty: $value:ty => |$this:ident, $pattern:pat_param| $send:expr;)*) => {$(
        impl Reply for $reply {
            type Value = $value;

            fn send(self, outcome: Result<$value>) {
                let $this = self;
                match outcome {
                    Ok($pattern) => $send,
                    Err(errno) => $this.error(to_errno(errno)),
                }
            }
        }
    )*};
}

replies! {
    ReplyEmpty: () => |reply, ()| reply.ok();
    ReplyEntry: Attributes => |reply, attributes| reply.entry(&attributes.fresh_for(), &to_attr(&attributes), GENERATION);
    ReplyAttr: Attributes => |reply, attributes| reply.attr(&attributes.fresh_for(), &to_attr(&attributes));
    ReplyData: Bytes => |reply, data| reply.data(&data);
    ReplyOpen: Opened => |reply, opened| reply.opened(FileHandle(opened.handle), to_flags(opened));
    ReplyCreate: (Attributes, Opened) => |reply, (attributes, opened)| {
        reply.created(&attributes.fresh_for(), &to_attr(&attributes), GENERATION, FileHandle(opened.handle), to_flags(opened))
    };
    ReplyWrite: u32 => |reply, bytes| reply.written(bytes);
    ReplyLseek: u64 => |reply, offset| reply.offset(offset.cast_signed());
    ReplyXattr: (Bytes, u32) => |reply, (value, room)| match room as usize {
        0 => reply.size(value.len() as u32),
        room if room < value.len() => reply.error(fuser::Errno::ERANGE),
        _ => reply.data(&value),
    };
    ReplyLock: Option<Lock> => |reply, lock| match lock {
        Some(lock) if lock.kind == LockKind::Shared => reply.locked(lock.first, lock.last, libc::F_RDLCK, lock.pid),
        Some(lock) => reply.locked(lock.first, lock.last, libc::F_WRLCK, lock.pid),
        None => reply.locked(0, 0, libc::F_UNLCK, 0),
    };
    ReplyStatfs: Space => |reply, space| {
        let (blocks, free) = (space.total_bytes / u64::from(BLOCK_BYTES), space.free_bytes / u64::from(BLOCK_BYTES));
        let [files, free_files] = [space.total_objects, space.free_objects].map(|count| count.unwrap_or(1 << NUMBER_BITS));
        reply.statfs(blocks, free, free, files, free_files, BLOCK_BYTES, MAX_NAME_BYTES as u32, BLOCK_BYTES)
    };
    ReplyDirectory: () => |reply, ()| reply.ok();
    ReplyDirectoryPlus: () => |reply, ()| reply.ok();
}

/// A reply that takes entries before it is sent.
pub(super) trait Listing: Reply<Value = ()> {
    const WITH_ATTRIBUTES: bool;

    /// Whether the entry fitted.
    fn take(&mut self, entry: Listed<'_>) -> bool;
}

impl Listing for ReplyDirectory {
    const WITH_ATTRIBUTES: bool = false;

    fn take(&mut self, entry: Listed<'_>) -> bool {
        !self.add(INodeNo(entry.ino), entry.next, to_kind(entry.file_type), OsStr::from_bytes(entry.name))
    }
}

impl Listing for ReplyDirectoryPlus {
    const WITH_ATTRIBUTES: bool = true;

    fn take(&mut self, entry: Listed<'_>) -> bool {
        let attributes =
            entry.attributes.unwrap_or(Attributes { ino: entry.ino, mode: entry.file_type, ..Attributes::default() });
        !self.add(
            INodeNo(entry.ino),
            entry.next,
            OsStr::from_bytes(entry.name),
            &attributes.fresh_for(),
            &to_attr(&attributes),
            GENERATION,
        )
    }
}

fn to_errno(errno: Errno) -> fuser::Errno {
    fuser::Errno::from_i32(errno.raw_os_error())
}

fn to_flags(opened: Opened) -> FopenFlags {
    let mut flags = FopenFlags::empty();
    flags.set(FopenFlags::FOPEN_DIRECT_IO, opened.direct);
    flags.set(FopenFlags::FOPEN_KEEP_CACHE, opened.keep_pages);
    flags
}

fn to_attr(attributes: &Attributes) -> FileAttr {
    FileAttr {
        ino: INodeNo(attributes.ino),
        size: attributes.size,
        blocks: attributes.stored.div_ceil(512),
        atime: to_time(attributes.accessed),
        mtime: to_time(attributes.modified),
        ctime: to_time(attributes.changed),
        crtime: UNIX_EPOCH,
        kind: to_kind(attributes.mode),
        perm: (attributes.mode & mode::PERMISSIONS) as u16,
        nlink: attributes.links,
        uid: attributes.uid,
        gid: attributes.gid,
        rdev: attributes.device,
        blksize: GOOD_WRITE_BYTES,
        flags: 0,
    }
}

fn to_kind(bits: u32) -> FileType {
    match bits & mode::TYPE {
        mode::DIRECTORY => FileType::Directory,
        mode::SYMLINK => FileType::Symlink,
        mode::FIFO => FileType::NamedPipe,
        mode::SOCKET => FileType::Socket,
        mode::BLOCK_DEVICE => FileType::BlockDevice,
        mode::CHARACTER_DEVICE => FileType::CharDevice,
        _ => FileType::RegularFile,
    }
}

fn to_time(time: FileTime) -> SystemTime {
    let seconds = Duration::from_secs(time.seconds.unsigned_abs());
    let whole = if time.seconds < 0 { UNIX_EPOCH.checked_sub(seconds) } else { UNIX_EPOCH.checked_add(seconds) };
    whole.and_then(|whole| whole.checked_add(Duration::from_nanos(time.nanos.into()))).unwrap_or(UNIX_EPOCH)
}

pub(super) fn from_time(time: SystemTime) -> FileTime {
    const SECOND: i128 = 1_000_000_000;
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos().cast_signed(),
        Err(before) => -before.duration().as_nanos().cast_signed(),
    };
    FileTime { seconds: nanos.div_euclid(SECOND) as i64, nanos: nanos.rem_euclid(SECOND) as u32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_time_survives_the_way_to_the_kernel_and_back() {
        for seconds in [i64::MIN, -315_619_200, -1, 0, 1, 4_102_444_800, i64::MAX] {
            for nanos in [0, 1, 999_999_999] {
                assert_eq!(from_time(to_time(FileTime { seconds, nanos })), FileTime { seconds, nanos });
            }
        }
    }
}
