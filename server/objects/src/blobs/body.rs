//! Takes in the bytes of a request, in bounded memory, ahead of the commit that points to them.

use std::any::Any;
use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, TryStreamExt};
use md5::{Digest, Md5};
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Backoff, ErrorKind, RequestId, Result, TraceId, traced};
use wasctl_stream::{DEFAULT_POLICY, Span};

use super::operation::{Incoming, Operation, Source};
use super::{BlobError, Blobs, Conditions, Outcome, Refusal};
use crate::Container;

/// Bodies are stored, and read back, in pieces of this size.
pub(super) const CHUNK_BYTES: usize = 2 << 20;
const CHUNKS_IN_FLIGHT: usize = 4;
const MAX_ATTACHED_BYTES: usize = 256 << 10;
const UPLOAD_LIMIT: Duration = Duration::from_secs(30);

/// Whether a write goes through its partition's log, rather than straight to the stream layer. None does
/// under another policy than the log's: no other stays as strong whatever an operator changes.
pub fn rides_in_log(policy: &str, bytes: usize) -> bool {
    bytes <= MAX_ATTACHED_BYTES && policy == DEFAULT_POLICY
}

/// A front end's way to the stream layer.
#[async_trait]
pub trait Uploader: Send + Sync + 'static {
    async fn policy(&self, container: Container) -> Result<String>;
    async fn upload(&self, policy: &str, data: Bytes) -> Result<Uploaded>;
}

pub struct Uploaded {
    pub span: Span,
    /// The bytes stay where they are while this lives.
    pub hold: Box<dyn Any + Send + Sync>,
}

/// Bytes that have arrived whole and belong to no blob yet. Dropping this leaves nothing behind.
#[derive(Default)]
pub struct Body {
    pub length: u64,
    pub md5: [u8; 16],
    pub(super) bytes: Incoming,
    pub(super) attached: Bytes,
    holds: Vec<Box<dyn Any + Send + Sync>>,
}

impl Body {
    pub(super) fn extend(&mut self, other: Self) {
        self.length += other.length;
        self.bytes.sources.extend(other.bytes.sources);
        self.bytes.policy = self.bytes.policy.take().or(other.bytes.policy);
        self.holds.extend(other.holds);
    }

    pub(super) fn of(sources: Vec<Source>) -> Self {
        let length = sources.iter().map(Source::len).sum();
        Self { length, bytes: Incoming { sources, policy: None }, ..Self::default() }
    }

    /// Drops the first bytes. Only an excerpt is ever taken in part.
    pub(super) fn advance(&mut self, mut taken: u64) {
        let is_taken = |source: &&Source| taken.checked_sub(source.len()).map(|left| taken = left).is_some();
        let whole = self.bytes.sources.iter().take_while(is_taken).count();
        self.bytes.sources.drain(..whole);
        if let Some(Source::Excerpt { range, .. }) = self.bytes.sources.first_mut() {
            range.start += taken;
        }
    }

    async fn add(&mut self, upload: JoinHandle<Option<Result<Uploaded>>>) -> Outcome<()> {
        let stopped = || Err(ErrorKind::Unavailable.because("the node is stopping"));
        let Uploaded { span, hold } = upload.await.ok().flatten().unwrap_or_else(stopped)?;
        self.bytes.sources.push(Source::Stored(span));
        self.holds.push(hold);
        Ok(())
    }
}

impl Blobs {
    /// Reads `content` to its end. The caller checks its checksums, and then hands the body to a call on this handle.
    pub async fn receive<E: From<BlobError> + Send>(
        &self,
        content: impl Stream<Item = Result<Bytes, E>> + Send,
        most_bytes: u64,
    ) -> Result<Body, E> {
        let mut md5 = Md5::new();
        let body = self.take_in(content.inspect_ok(|data| md5.update(data)), most_bytes, true).await?;
        Ok(Body { md5: md5.finalize().into(), ..body })
    }

    /// Works out no MD5.
    pub(super) async fn take_in<E: From<BlobError> + Send>(
        &self,
        content: impl Stream<Item = Result<Bytes, E>> + Send,
        most_bytes: u64,
        may_attach: bool,
    ) -> Result<Body, E> {
        let policy = self.policy().await?;
        let (mut body, mut content) = (Body::default(), pin!(content));
        let (mut chunk, mut uploads) = (BytesMut::new(), VecDeque::new());
        while let Some(mut data) = content.next().await.transpose()? {
            body.length += data.len() as u64;
            if body.length > most_bytes {
                return Err(BlobError::from(Refusal::BodyTooLarge(most_bytes)).into());
            }
            while chunk.len() + data.len() > CHUNK_BYTES {
                chunk.extend_from_slice(&data.split_to(CHUNK_BYTES - chunk.len()));
                if let Some(oldest) = (uploads.len() == CHUNKS_IN_FLIGHT).then(|| uploads.pop_front()).flatten() {
                    body.add(oldest).await?;
                }
                uploads.push_back(self.upload(&policy, std::mem::take(&mut chunk).freeze()).await?);
                chunk.reserve(CHUNK_BYTES);
            }
            chunk.extend_from_slice(&data);
        }
        if may_attach && rides_in_log(&policy, body.length as usize) {
            body.bytes.sources.push(Source::Attached(body.length));
            body.attached = chunk.freeze();
        } else if !chunk.is_empty() {
            uploads.push_back(self.upload(&policy, chunk.freeze()).await?);
        }
        for upload in uploads {
            body.add(upload).await?;
        }
        body.bytes.policy = Some(policy);
        Ok(body)
    }

    /// Makes a call that brings the body. If the container has been given another policy while that came, it
    /// first moves it there.
    pub(super) async fn call_bringing<T: DeserializeOwned>(
        &self,
        key: &str,
        body: &mut Body,
        operation: impl Fn(Incoming) -> Operation,
    ) -> Outcome<T> {
        let policy = match self.call_at(None, key, operation(body.bytes.clone()), body.attached.clone()).await {
            Err(BlobError::Refused(Refusal::PolicyChanged(policy))) => policy,
            outcome => return outcome,
        };
        Box::pin(self.move_body(body, policy)).await?;
        // The first id may have the refusal for its outcome.
        let retried = self.retried.map(|(id, at)| (RequestId { client: !id.client, ..id }, at));
        Box::pin(Self { retried, ..self.clone() }.call_at(None, key, operation(body.bytes.clone()), Bytes::new())).await
    }

    async fn move_body(&self, body: &mut Body, policy: String) -> Outcome<()> {
        for source in std::mem::take(&mut body.bytes.sources) {
            let data = match source {
                Source::Stored(span) => self.objects.streams.read(span).await?,
                Source::Attached(1..) => std::mem::take(&mut body.attached),
                Source::Excerpt { .. } => return Err(Refusal::SourceChanged.into()),
                Source::Attached(0) | Source::Hole(_) => {
                    body.bytes.sources.push(source);
                    continue;
                }
            };
            body.add(self.upload(&policy, data).await?).await?;
        }
        body.bytes.policy = Some(policy);
        Ok(())
    }

    /// As this node last saw it. The commit checks it.
    pub(super) async fn policy(&self) -> Outcome<String> {
        let number = match self.directory_near("") {
            DirectoryId::TOP => self.container(Conditions::default()).await?.number,
            directory => directory.container,
        };
        Ok(self.uploader.policy(Container { account: self.account, number }).await?)
    }

    /// In a task of its own, so that it goes on while the next bytes are awaited.
    async fn upload(&self, policy: &str, data: Bytes) -> Outcome<JoinHandle<Option<Result<Uploaded>>>> {
        let seat = self.objects.partitions.seat_transfer(self.account.0, data.len()).await;
        let permit = self.objects.blobs.chunks.clone().acquire_owned().await;
        let permit = permit.map_err(|error| ErrorKind::Unavailable.because(error))?;
        let (uploader, policy) = (self.uploader.clone(), policy.to_owned());
        Ok(self.objects.host.spawn(traced(TraceId::current(), async move {
            let (_seat, _permit, mut backoff) = (seat, permit, Backoff::within(UPLOAD_LIMIT));
            loop {
                match uploader.upload(&policy, data.clone()).await {
                    Err(error) if error.is_transient() && backoff.wait().await => {}
                    outcome => return outcome,
                }
            }
        })))
    }
}
