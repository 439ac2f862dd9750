//! Reads of one version of a blob.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use wasctl_proto::api::{Inode, ReadFile};
use wasctl_proto::front::{blob_changed, mode};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::body::CHUNK_BYTES;
use super::operation::{Opened, Operation};
use super::{BlobInfo, Blobs, Conditions, Outcome};
use crate::files::Located;

const CHUNKS_AHEAD: usize = 3;

/// The bytes that a reader wants. But for `All`, there has to be at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Portion {
    All,
    /// Both are included, and `last` may lie past the end.
    Between {
        first: u64,
        last: Option<u64>,
    },
    Last(u64),
    /// One of the parts that it was put together from, counted from 1. Any other blob is one part.
    Part(u32),
}

pub struct Reading {
    pub info: BlobInfo,
    pub range: Range<u64>,
    /// Fails rather than mix two versions. A symbolic link reads as its target, and a special file as nothing.
    pub content: BoxStream<'static, Result<Bytes>>,
}

impl Blobs {
    pub async fn info(&self, key: &str, snapshot: Option<Timestamp>, conditions: Conditions) -> Outcome<BlobInfo> {
        Ok(self.call::<Opened>(key, Operation::Open { snapshot, conditions, portion: None }).await?.info)
    }

    /// As [`Blobs::read`], without the bytes.
    pub async fn measure(
        &self,
        key: &str,
        snapshot: Option<Timestamp>,
        conditions: Conditions,
        portion: Portion,
    ) -> Outcome<(BlobInfo, Range<u64>)> {
        let opened: Opened = self.call(key, Operation::Open { snapshot, conditions, portion: Some(portion) }).await?;
        Ok((opened.info, opened.range))
    }

    /// Returns once the first chunk has been read, so a small blob's damage is an error here, not in the stream.
    pub async fn read(
        &self,
        key: &str,
        snapshot: Option<Timestamp>,
        conditions: Conditions,
        portion: Portion,
    ) -> Outcome<Reading> {
        let open = Operation::Open { snapshot, conditions, portion: Some(portion) };
        let Opened { info, range, located } = self.call(key, open).await?;
        let mut rest = self.content(info.inode(), range.clone(), located);
        let first = rest.try_next().await?;
        Ok(Reading { info, range, content: stream::iter(first.map(Ok)).chain(rest).boxed() })
    }

    /// As far as `located` reaches, the bytes can be read whatever happens to the file meanwhile.
    pub(super) fn content(
        &self,
        inode: &Inode,
        range: Range<u64>,
        located: Option<Located>,
    ) -> BoxStream<'static, Result<Bytes>> {
        if inode.file_type() != mode::REGULAR || range.is_empty() {
            let target = inode.target().get(range.start as usize..range.end as usize).unwrap_or_default();
            return stream::iter([Ok(Bytes::copy_from_slice(target))]).boxed();
        }
        let (blobs, id, version, located) = (self.clone(), inode.id, inode.version, located.map(Arc::new));
        let read = move |window: Range<u64>| {
            let (objects, account, located) = (blobs.objects.clone(), blobs.account, located.clone());
            async move {
                if let Some(located) = located.filter(|located| window.end <= located.until) {
                    match objects.read_located(account, &located, window.clone()).await {
                        Err(error) if error.kind == ErrorKind::NotFound => {}
                        outcome => return outcome,
                    }
                }
                let length = (window.end - window.start) as u32;
                match objects.read(account, ReadFile { inode: id, offset: window.start, length, snapshot: None }).await
                {
                    Ok((read, data)) if read.version == version => Ok(data),
                    Err(error) if error.kind != ErrorKind::NotFound => Err(error),
                    _ => Err(blob_changed()),
                }
            }
        };
        let chunk = CHUNK_BYTES as u64;
        if range.end - range.start <= chunk {
            return stream::once(read(range)).boxed();
        }
        let windows = (range.start / chunk..range.end.div_ceil(chunk))
            .map(move |index| range.start.max(index * chunk)..range.end.min((index + 1) * chunk));
        // Each in a task of its own, or it would time out unpolled while the reader is slow.
        let host = self.objects.host.clone();
        let read_ahead = move |window| {
            let (host, read) = (host.clone(), read(window));
            async move { host.run_to_end(read).await }
        };
        stream::iter(windows).map(read_ahead).buffered(CHUNKS_AHEAD).boxed()
    }
}
