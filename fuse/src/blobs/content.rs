//! The bytes of open files. Whatever is not a write commits the file's buffered writes first.

use async_trait::async_trait;
use bytes::Bytes;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{AllocateStep, CopyStep, InodeId, SetStatusStep};
use wasctl_proto::front::MAX_FILE_BYTES;

use super::reads::{ReadAhead, Source};
use super::{Blobs, Moment, number};
use crate::tree::{Allocation, Caller, Content, Errno, Ino, Position, Result, Write, handle_errno};

#[async_trait]
impl Content for Blobs {
    async fn read(&self, Position { ino, handle, offset }: Position, length: u32) -> Result<Bytes> {
        let id = self.id(ino)?;
        // If that fails, the writers hear of it, and this reads what is left.
        self.drain(id.number).await.ok();
        let (source, now) = (self.source(id), self.moment());
        let size = self.find_inode(id, Moment::ZERO, Vec::new).await?.ok_or(Errno::IO)?.size;
        let (seen, ahead) = {
            let mut state = self.state.lock();
            let seen = state.nodes.get(id.number).map_or(u64::MAX, |node| node.seen);
            (seen, self.usable(&mut state, id.number, handle)?.reads.take(&source, offset, length, size, now))
        };
        if !ahead.is_empty() {
            match ahead.join(seen).await {
                Some(data) => return Ok(data),
                None => self.with_handle(id.number, handle, |handle| handle.reads = ReadAhead::default())?,
            }
        }
        source.read(offset, length).await
    }

    async fn write(&self, ino: Ino, handle: u64, write: Write) -> Result<()> {
        if write.offset.checked_add(write.data.len() as u64).is_none_or(|end| end > MAX_FILE_BYTES) {
            return Err(Errno::FBIG);
        }
        if write.data.is_empty() {
            return Ok(());
        }
        self.buffer(self.id(ino)?, handle, &write).await?;
        if write.sync { self.sync(ino, handle).await } else { Ok(()) }
    }

    /// Commits what any handle has written to the file.
    async fn sync(&self, ino: Ino, handle: u64) -> Result<()> {
        let drained = self.drain(number(ino)).await;
        self.check_handle(number(ino), handle).and(drained)
    }

    async fn allocate(&self, caller: Caller, ino: Ino, handle: u64, allocation: Allocation) -> Result<()> {
        let id = self.id(ino)?;
        self.check_handle(id.number, handle)?;
        let Allocation { mut offset, mut length, punch, grow } = allocation;
        while length > 0 && (punch || grow) {
            let progress =
                self.edit_content(caller, id, Action::Allocate(AllocateStep { offset, length, punch, grow })).await?;
            (offset, length) = (offset + progress, length.saturating_sub(progress.max(1)));
        }
        Ok(())
    }

    async fn seek(&self, from: Position, hole: bool) -> Result<u64> {
        let id = self.id(from.ino)?;
        self.drain(id.number).await.ok();
        self.source(id).seek(&*self.inode(id).await?, from.offset, hole).await
    }

    async fn copy(&self, caller: Caller, from: Position, to: Position, length: u64) -> Result<u64> {
        let id = self.id(to.ino)?;
        self.check_handle(id.number, to.handle)?;
        let copy = self.copy_from(from, to.offset, length).await?;
        let mut done = 0;
        while done < copy.length {
            let rest = CopyStep {
                source_offset: copy.source_offset + done,
                offset: copy.offset + done,
                length: copy.length - done,
                ..copy
            };
            match self.edit_content(caller, id, Action::Copy(rest)).await? {
                0 => break,
                progress => done += progress,
            }
        }
        Ok(done)
    }
}

impl Blobs {
    /// The step that copies from an open file of this tree, or of a snapshot.
    async fn copy_from(&self, from: Position, offset: u64, length: u64) -> Result<CopyStep> {
        if from.ino != self.ino(number(from.ino)) {
            return self.snapshots.copy_from(from, offset, length);
        }
        let source = self.id(from.ino)?;
        self.check_handle(source.number, from.handle)?;
        self.drain(source.number).await?;
        // A copy within one file must not go on into what it has added.
        let length = length.min(self.inode(source).await?.size.saturating_sub(from.offset));
        Ok(CopyStep { source, source_offset: from.offset, offset, length, snapshot: None })
    }

    /// Says how many bytes the step did. The kernel leaves it to the mount to clear set-id bits here.
    async fn edit_content(&self, caller: Caller, id: InodeId, action: Action) -> Result<u64> {
        let clear = (caller.uid != 0)
            .then(|| Action::SetStatus(SetStatusStep { clear_set_id: Some(true), ..Default::default() }));
        self.edit(id, [action].into_iter().chain(clear).collect(), handle_errno, |_, outcome| outcome.progress).await
    }

    fn source(&self, id: InodeId) -> Source<'_> {
        Source { context: &self.context, client: &self.client, id, snapshot: None }
    }
}
