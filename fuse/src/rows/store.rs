//! What tables and queues each have to say for themselves.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::{FileStatus, FileTime};
use wasctl_proto::{Error, ErrorKind};

use crate::tree::{Errno, OpenMode, Result, Write, errno};

/// The names from the tree's root down.
pub(super) type Path = Arc<[String]>;

#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    pub(super) is_directory: bool,
    pub(super) size: u64,
    pub(super) status: FileStatus,
    pub(super) changed: Option<FileTime>,
}

pub(super) struct Entry {
    /// Where a listing goes on after this entry.
    pub(super) next: String,
    pub(super) name: String,
    pub(super) found: Found,
}

/// What a path can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Directory,
    File,
    Temporary,
    Invalid,
}

/// Each call but `sort` and `list` is given only paths of a sort that it applies to.
#[async_trait]
pub(super) trait Store: Send + Sync {
    fn sort(&self, path: &[String]) -> Sort;

    async fn find(&self, path: &[String]) -> Result<Option<Found>>;

    /// Some entries from `from` on, and none only at the end. Without `with_attributes`, only their sort is right.
    async fn list(&self, path: &[String], from: String, limit: u32, with_attributes: bool) -> Result<Vec<Entry>>;

    async fn make_directory(&self, path: &[String], status: FileStatus) -> Result<()>;

    async fn set_status(&self, path: &[String], status: FileStatus) -> Result<()>;

    async fn remove(&self, path: &[String]) -> Result<()>;

    async fn rename(&self, from: &[String], to: &[String], may_replace: bool) -> Result<()>;

    async fn open(&self, path: &[String], mode: OpenMode) -> Result<Option<(Box<dyn File>, Found)>>;

    /// Says what the stamp has there, if the file is not to appear there only at its first commit.
    async fn create(
        &self,
        path: &[String],
        status: FileStatus,
        mode: OpenMode,
    ) -> Result<(Box<dyn File>, Option<Found>)>;

    /// Gives the path the content of a temporary file.
    async fn install(&self, path: &[String], content: &[u8], status: FileStatus, may_replace: bool) -> Result<()>;

    /// The content for a temporary file that the path is renamed to.
    async fn set_aside(&self, path: &[String]) -> Result<Vec<u8>>;
}

/// An open row or queue.
#[async_trait]
pub(super) trait File: Send {
    async fn read(&mut self, offset: u64, length: u32) -> Result<Bytes>;

    async fn write(&mut self, write: Write) -> Result<()>;

    async fn resize(&mut self, size: u64) -> Result<()>;

    /// Whether a commit is to come, which this change of status can go with.
    fn defers(&mut self, status: FileStatus) -> bool;

    /// With `closer`, only if that process was the last to write: a shell's children close its files
    /// too, halfway through. Says whether `status` was stored.
    async fn commit(&mut self, path: &[String], status: FileStatus, closer: Option<u64>) -> Result<bool>;

    fn is_committed_by_sync(&self) -> bool {
        true
    }
}

pub(super) fn unless_missing<T>(outcome: wasctl_proto::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(errno),
    }
}

/// Logs why content is refused, which the number cannot say.
pub(super) fn refuse(path: &[String], error: &Error, number: Errno) -> Errno {
    tracing::warn!(path = ?path.join("/"), "refused: {error}");
    number
}

pub(super) fn slice(content: &[u8], offset: u64, length: u32) -> Bytes {
    let rest = usize::try_from(offset).ok().and_then(|offset| content.get(offset..)).unwrap_or_default();
    Bytes::copy_from_slice(&rest[..rest.len().min(length as usize)])
}

/// Where a write to `content` ends, if that is within `limit`.
pub(super) fn end_of(content: &[u8], write: &Write, limit: usize) -> Option<usize> {
    let start = if write.append { content.len() } else { usize::try_from(write.offset).ok()? };
    start.checked_add(write.data.len()).filter(|&end| end <= limit)
}

pub(super) fn overwrite(content: &mut Vec<u8>, end: usize, data: &[u8]) {
    content.resize(content.len().max(end), 0);
    content[end - data.len()..end].copy_from_slice(data);
}
