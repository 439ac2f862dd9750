//! An open queue. Each line is sent in the write that ends it.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::FileStatus;
use wasctl_rows::Queue;
use wasctl_rows::message::Lines;

use super::{Queues, SharedView, refuse_lines};
use crate::rows::store::{File, unless_missing};
use crate::tree::{Errno, Result, Write, errno};

pub(super) struct Appender {
    queues: Queues,
    name: String,
    queue: Queue,
    view: Option<SharedView>,
    lines: Lines,
    /// Where a write that is no append has to start. Before the first, that is the end of the file.
    next_offset: Option<u64>,
    writer: Option<u64>,
    /// After a failed write, what follows could be the rest of a line that was lost.
    failure: Option<Errno>,
}

impl Appender {
    pub(super) fn new(queues: &Queues, name: &str, view: Option<SharedView>, is_empty: bool) -> Self {
        let (queues, name, queue, next_offset) =
            (queues.clone(), name.into(), queues.queue(name), is_empty.then_some(0));
        Self { queues, name, queue, view, lines: Lines::default(), next_offset, writer: None, failure: None }
    }

    /// Whether `offset` is the end of the file.
    async fn is_end(&self, offset: u64) -> Result<bool> {
        let state = unless_missing(self.queues.state(&self.name).await)?.ok_or(Errno::NOENT)?;
        Ok(offset == state.line_bytes || offset == 0 && state.messages == 0)
    }

    async fn send(&self, bodies: &[Bytes]) -> Result<()> {
        if bodies.is_empty() { Ok(()) } else { self.queue.send(bodies).await.map(drop).map_err(errno) }
    }

    async fn take(&mut self, write: &Write) -> Result<()> {
        let goes_on = match self.next_offset {
            _ if write.append => true,
            Some(next) => next == write.offset,
            None => self.is_end(write.offset).await?,
        };
        if !goes_on {
            return Err(Errno::PERM);
        }
        (self.next_offset, self.writer) = (Some(write.offset + write.data.len() as u64), write.owner);
        let bodies = self.lines.push(&write.data).map_err(|error| refuse_lines(&self.name, error))?;
        self.send(&bodies).await
    }
}

#[async_trait]
impl File for Appender {
    async fn read(&mut self, offset: u64, length: u32) -> Result<Bytes> {
        let view = self.view.get_or_insert_with(|| self.queues.view(&self.name));
        view.lock().await.read(offset, length).await
    }

    async fn write(&mut self, write: Write) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.take(&write).await.err();
        }
        self.failure.map_or(Ok(()), Err)
    }

    async fn resize(&mut self, size: u64) -> Result<()> {
        if self.next_offset.is_some_and(|next| next == size && size > 0) || self.is_end(size).await? {
            Ok(())
        } else {
            Err(Errno::PERM)
        }
    }

    fn defers(&mut self, _: FileStatus) -> bool {
        false
    }

    async fn commit(&mut self, _: &[String], _: FileStatus, closer: Option<u64>) -> Result<bool> {
        if self.failure.is_none() && closer.zip(self.writer).is_none_or(|(closer, writer)| closer == writer) {
            self.failure = match self.lines.finish() {
                Ok(last) => self.send(last.as_slice()).await.err(),
                Err(error) => Some(refuse_lines(&self.name, error)),
            };
        }
        self.failure.map_or(Ok(false), Err)
    }

    /// It would make a message of half a line.
    fn is_committed_by_sync(&self) -> bool {
        false
    }
}
