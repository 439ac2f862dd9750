//! Reads of files and of their snapshots, with read-ahead that grows for as long as a handle reads in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::AbortOnDropHandle;
use wasctl_proto::api::{Inode, InodeId, MapFile, ReadFile};
use wasctl_proto::front::Client;

use super::Moment;
use crate::tree::{Context, Errno, Result, handle_errno};

const MAX_CHUNK_BYTES: u64 = 1 << 20;
const MAX_WINDOW_BYTES: u64 = 8 << 20;
/// Reading ahead starts once this much has been read in order.
const LEAST_RUN_BYTES: u64 = 128 << 10;
const IDLE: Duration = Duration::from_secs(2);

/// Where a file's bytes come from.
pub(super) struct Source<'a> {
    pub(super) context: &'a Context,
    pub(super) client: &'a Client,
    pub(super) id: InodeId,
    pub(super) snapshot: Option<u64>,
}

/// The chunks that hold all of a range, or none. It is to be kept for the length of the read.
pub(super) struct Ahead {
    chunks: Vec<Chunk>,
    offset: u64,
    end: u64,
    _reading: Arc<()>,
}

#[derive(Default)]
pub(super) struct ReadAhead {
    /// Where the last read ended, and how much was read in order up to there.
    next: u64,
    run: u64,
    used: Moment,
    /// Each read that is under way holds this. One that a rate holds up can take far longer than [`IDLE`].
    reading: Arc<()>,
    /// Each starts where the one before ends.
    chunks: VecDeque<Chunk>,
}

#[derive(Clone)]
struct Chunk {
    offset: u64,
    end: u64,
    /// The version of the file, and its bytes.
    content: Shared<BoxFuture<'static, Option<(u64, Bytes)>>>,
    _budget: Arc<OwnedSemaphorePermit>,
}

impl ReadAhead {
    pub(super) fn drop_if_idle(&mut self, now: Moment) {
        if Arc::strong_count(&self.reading) > 1 {
            self.used = now;
        } else if self.used + IDLE < now {
            self.chunks = VecDeque::new();
        }
    }

    /// What has been read ahead of this range. Fetches further, up to `size`.
    pub(super) fn take(&mut self, source: &Source, offset: u64, length: u32, size: u64, now: Moment) -> Ahead {
        let end = offset.saturating_add(length.into());
        self.used = now;
        while self.chunks.front().is_some_and(|chunk| chunk.end <= offset) {
            self.chunks.pop_front();
        }
        let is_ahead = self.chunks.front().is_some_and(|chunk| chunk.offset <= offset);
        if !is_ahead {
            self.chunks.clear();
        }
        self.run = if is_ahead || offset == self.next { self.run.saturating_add(end - offset) } else { 0 };
        self.next = end;
        if self.run >= LEAST_RUN_BYTES {
            let window = self.run.min(MAX_WINDOW_BYTES);
            let mut from = self.chunks.back().map_or(end, |chunk| chunk.end);
            while from < size.min(end + window) {
                let length = window.next_power_of_two().min(MAX_CHUNK_BYTES);
                let Ok(budget) = source.context.read_budget.clone().try_acquire_many_owned(length as u32) else {
                    break;
                };
                let fetch = AbortOnDropHandle::new(tokio::spawn(source.fetch(from, length as u32)));
                let content = fetch.map(|ended| ended.ok()?.ok()).boxed().shared();
                self.chunks.push_back(Chunk { offset: from, end: from + length, content, _budget: Arc::new(budget) });
                from += length;
            }
        }
        let held: Vec<_> = self.chunks.iter().take_while(|chunk| chunk.offset < end).cloned().collect();
        let is_whole = is_ahead && held.last().is_some_and(|chunk| chunk.end >= end);
        Ahead { chunks: if is_whole { held } else { Vec::new() }, offset, end, _reading: self.reading.clone() }
    }
}

impl Source<'_> {
    pub(super) async fn read(&self, offset: u64, length: u32) -> Result<Bytes> {
        Ok(self.fetch(offset, length).await.map_err(handle_errno)?.1)
    }

    /// Yields the file's version too.
    fn fetch(&self, offset: u64, length: u32) -> impl Future<Output = wasctl_proto::Result<(u64, Bytes)>> + use<> {
        let (client, read) =
            (self.client.clone(), ReadFile { inode: self.id, offset, length, snapshot: self.snapshot });
        async move { client.call_with(read, Bytes::new()).await.map(|(read, data)| (read.version, data)) }
    }

    /// The start of the next hole, or of the next data.
    pub(super) async fn seek(&self, inode: &Inode, mut offset: u64, hole: bool) -> Result<u64> {
        if offset >= inode.size {
            return Err(Errno::NXIO);
        }
        if inode.stored == inode.size {
            return Ok(if hole { inode.size } else { offset });
        }
        loop {
            let map = self
                .client
                .call(MapFile { inode: self.id, offset, snapshot: self.snapshot })
                .await
                .map_err(handle_errno)?;
            if !hole {
                return map.pieces.first().map(|piece| piece.offset.max(offset)).ok_or(Errno::NXIO);
            }
            for piece in map.pieces {
                if piece.offset > offset {
                    return Ok(offset);
                }
                offset = piece.offset + u64::from(piece.length);
            }
            if !map.more {
                return Ok(offset);
            }
        }
    }
}

impl Ahead {
    pub(super) fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// The range's bytes, unless a chunk failed, is older than the version `seen`, or differs from the others in its version.
    pub(super) async fn join(&self, seen: u64) -> Option<Bytes> {
        let &Self { ref chunks, offset, end, .. } = self;
        let (mut parts, mut first_version) = (Vec::new(), None);
        for chunk in chunks {
            let (version, data) = chunk.content.clone().await?;
            if version < seen || version != *first_version.get_or_insert(version) {
                return None;
            }
            let within = |at: u64| data.len().min(at.saturating_sub(chunk.offset) as usize);
            parts.push(data.slice(within(offset)..within(end)));
        }
        match &parts[..] {
            [] => None,
            [whole] => Some(whole.clone()),
            _ => Some(parts.concat().into()),
        }
    }
}
