//! A queue as its readers on this mount see it. FUSE has one size for all handles of a file, so they
//! share the lines, and those only grow: a message that leaves the queue stays here until the last close.

use std::io::{Read, Seek, SeekFrom, Write};

use bytes::Bytes;
use tempfile::SpooledTempFile;
use wasctl_proto::Error;
use wasctl_proto::api::QueueState;
use wasctl_rows::Queue;
use wasctl_rows::message::to_line;

use crate::tree::{Result, errno};

/// More lines than this go to a temporary file.
const BYTES_IN_MEMORY: usize = 1 << 20;

pub(super) struct View {
    queue: Queue,
    lines: SpooledTempFile,
    length: u64,
    /// The id of the last message in `lines`.
    last: u64,
    /// Whether the lines have ever reached the end of the queue.
    has_caught_up: bool,
}

impl View {
    pub(super) fn new(queue: Queue) -> Self {
        Self { queue, lines: SpooledTempFile::new(BYTES_IN_MEMORY), length: 0, last: 0, has_caught_up: false }
    }

    /// Adds the next page of messages, and says whether there are more.
    async fn fetch(&mut self) -> wasctl_proto::Result<(QueueState, bool)> {
        let page = self.queue.read(self.last).await?;
        let text: String = page.messages.iter().map(|message| to_line(&message.body).into_owned() + "\n").collect();
        let written = self.lines.seek(SeekFrom::Start(self.length)).and_then(|_| self.lines.write_all(text.as_bytes()));
        written.map_err(|error| {
            wasctl_proto::ErrorKind::Io.because(error).context("cannot keep a queue's lines in TMPDIR")
        })?;
        self.length += text.len() as u64;
        self.last = page.messages.last().map_or(self.last, |message| message.id);
        self.has_caught_up |= !page.more;
        Ok((page.state, page.more))
    }

    /// The state, with the size of this view. A long queue is not fetched just to be measured.
    pub(super) async fn state(&mut self) -> wasctl_proto::Result<QueueState> {
        if !self.has_caught_up && self.length > 0 {
            let state = self.queue.describe().await?;
            return Ok(QueueState { line_bytes: state.line_bytes.max(self.length), ..state });
        }
        loop {
            match self.fetch().await? {
                (state, false) => return Ok(QueueState { line_bytes: self.length, ..state }),
                (state, true) if !self.has_caught_up => return Ok(state),
                (_, true) => {}
            }
        }
    }

    pub(super) async fn read(&mut self, offset: u64, length: u32) -> Result<Bytes> {
        let end = offset.saturating_add(length.into());
        while self.length < end && self.fetch().await.map_err(errno)?.1 {}
        let mut data = vec![0; end.min(self.length).saturating_sub(offset) as usize];
        if !data.is_empty() {
            let read = self.lines.seek(SeekFrom::Start(offset)).and_then(|_| self.lines.read_exact(&mut data));
            read.map_err(|error| errno(Error::from(error)))?;
        }
        Ok(data.into())
    }
}
