//! An open row. Each handle has the text as it was at its open, and commits its own, whole.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::FileStatus;

use super::{Tables, text};
use crate::rows::store::{File, end_of, overwrite, refuse, slice};
use crate::tree::{Errno, OpenMode, Result, Write};

/// A write that cannot be the last is checked only once the text has grown by this part, so that
/// tiny writes do not take quadratic time.
const CHECKED_EVERY: usize = 256;

pub(super) struct Draft {
    tables: Tables,
    /// As it was at the open.
    path: Vec<String>,
    content: Vec<u8>,
    /// The row is not in the stamp yet.
    is_new: bool,
    is_exclusive: bool,
    is_dirty: bool,
    /// Only its times were set, as `touch` does.
    is_touched: bool,
    writer: Option<u64>,
    unchecked_bytes: usize,
    /// A write was refused, so the rest is not what its writer meant.
    refusal: Option<Errno>,
    /// Of the last commit, if nothing was written since.
    failure: Option<Errno>,
}

impl Draft {
    pub(super) fn new(tables: &Tables, path: &[String], content: Option<Vec<u8>>, mode: OpenMode) -> Self {
        Self {
            tables: tables.clone(),
            path: path.into(),
            is_new: content.is_none(),
            is_exclusive: content.is_none() && mode.exclusive,
            content: content.filter(|_| !mode.truncate).unwrap_or_default(),
            is_dirty: false,
            is_touched: false,
            writer: None,
            unchecked_bytes: 0,
            refusal: None,
            failure: None,
        }
    }

    fn take(&mut self, write: &Write) -> Result<()> {
        let end = end_of(&self.content, write, text::MAX_FILE_BYTES).ok_or(Errno::FBIG)?;
        overwrite(&mut self.content, end, &write.data);
        self.unchecked_bytes += write.data.len();
        if let [_, partition, row] = &self.path[..]
            && (self.unchecked_bytes * CHECKED_EVERY >= end || write.data.trim_ascii_end().ends_with(b"}"))
        {
            self.unchecked_bytes = 0;
            // What lies beyond the write may yet be overwritten or cut off.
            text::check_start(&self.content[..end], partition, row)
                .map_err(|error| refuse(&self.path, &error, Errno::INVAL))?;
        }
        Ok(())
    }
}

#[async_trait]
impl File for Draft {
    async fn read(&mut self, offset: u64, length: u32) -> Result<Bytes> {
        Ok(slice(&self.content, offset, length))
    }

    async fn write(&mut self, write: Write) -> Result<()> {
        (self.is_dirty, self.writer, self.failure) = (true, write.owner, None);
        self.refusal = self.refusal.or_else(|| self.take(&write).err());
        self.refusal.map_or(Ok(()), Err)
    }

    async fn resize(&mut self, size: u64) -> Result<()> {
        let size = usize::try_from(size).ok().filter(|&size| size <= text::MAX_FILE_BYTES).ok_or(Errno::FBIG)?;
        // Emptying starts afresh, and is by itself nothing to commit.
        self.is_dirty = size > 0 && (self.is_dirty || size != self.content.len());
        (self.refusal, self.failure) = (self.refusal.filter(|_| size > 0), None);
        self.content.resize(size, 0);
        Ok(())
    }

    fn defers(&mut self, status: FileStatus) -> bool {
        self.is_touched |= self.is_new && status.modified.is_some();
        self.is_dirty || self.is_new
    }

    async fn commit(&mut self, path: &[String], status: FileStatus, closer: Option<u64>) -> Result<bool> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        let content: &[u8] = match (self.is_dirty, self.is_touched) {
            (true, _) => &self.content,
            (false, true) => b"{}\n",
            (false, false) => return Ok(false),
        };
        // A commit that failed is not tried again behind the back of whoever was told so.
        if self.failure.is_some() || closer.zip(self.writer).is_some_and(|(closer, writer)| closer != writer) {
            return self.failure.map_or(Ok(false), Err);
        }
        let may_replace = self.is_dirty && !self.is_exclusive;
        match self.tables.store_row(path, content, status, may_replace).await {
            Err(Errno::EXIST) if !self.is_exclusive => {}
            stored => stored.inspect_err(|&errno| self.failure = Some(errno))?,
        }
        (self.is_new, self.is_exclusive, self.is_dirty, self.is_touched) = (false, false, false, false);
        self.path = path.into();
        Ok(true)
    }
}
