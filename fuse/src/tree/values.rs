//! The arguments and replies of a tree's calls.

use std::time::Duration;

use bytes::Bytes;
use wasctl_proto::api::{FileTime, LockKind};
use wasctl_proto::front::mode;

/// An inode's number in the mount. Its high bits say which tree it belongs to.
pub type Ino = u64;

/// The bits of an [`Ino`] that are a tree's own. They are zero for its root.
pub(crate) const LOCAL_BITS: u32 = 52;

/// How long the kernel may keep a name or attributes. It never keeps the absence of a name.
const FRESH_FOR: Duration = Duration::from_millis(900);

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
    /// The process, as [`super::Files::flush`] names it. The kernel tells it only for a direct write.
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

/// The offsets of a listing that "." and ".." take.
pub(crate) const DOTS: u64 = 2;

/// Gives those of "." and ".." that are at `at.offset` or after it. Says whether there is room for more.
pub(crate) fn list_dots(at: Position, parent: Ino, sink: Sink<'_>) -> bool {
    let mut dots = (1..).zip([(&b"."[..], at.ino), (b"..", parent)]).skip(at.offset as usize);
    dots.all(|(next, (name, ino))| sink(Listed { next, name, ino, file_type: mode::DIRECTORY, attributes: None }))
}
