//! The handle by which a stream's owner appends to it, and edits its list of extents.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use rand::RngExt;
use tokio::sync::{Mutex, mpsc, oneshot};
use wasctl_proto::{Epoch, ErrorKind, ExtentId, Result, TraceId};

use super::pipeline::{Job, Pipeline, Record};
use super::{Streams, WORK_LIMIT};
use crate::allowance::Allowance;
use crate::protocol::{Edit, ManagerRequest, Opened, Owner, Purpose};
use crate::{Listed, Span, StreamReport};

pub const MAX_RECORD_BYTES: usize = 16 << 20;
pub const MAX_EXTENT_BYTES: u64 = 1 << 30;

/// The right to change one stream, until it is opened again. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Writer(Arc<Shared>);

struct Shared {
    streams: Streams,
    owner: Owner,
    found: Vec<Listed>,
    jobs: mpsc::UnboundedSender<Job>,
    /// Held for the length of an edit, since edits have to arrive in the order of their numbers.
    edits: Mutex<u64>,
}

impl Writer {
    pub(super) async fn open(
        streams: Streams,
        name: &str,
        epoch: Epoch,
        extent_bytes: u64,
        purpose: Purpose,
        allowance: Allowance,
    ) -> Result<Self> {
        let host = &streams.0.host;
        let owner = Owner { stream: name.into(), epoch, token: host.random(|rng| rng.random()) };
        let opened: Opened = streams.ask(ManagerRequest::Open(owner.clone(), purpose), WORK_LIMIT).await?;
        let (jobs, queue) = mpsc::unbounded_channel();
        let pipeline = Pipeline::new(streams.clone(), owner.clone(), opened.newest, extent_bytes, allowance);
        host.spawn(pipeline.run(queue));
        Ok(Self(Arc::new(Shared { streams, owner, found: opened.extents, jobs, edits: Mutex::new(0) })))
    }

    /// The extents that the stream listed when it was opened, oldest first.
    pub fn found(&self) -> &[Listed] {
        &self.0.found
    }

    /// Appends a record of 1 to [`MAX_RECORD_BYTES`] bytes, whole or not at all, and yields its place once
    /// every replica has synced it.
    ///
    /// Records land in the order of these calls, whether or not the futures are polled, and it is up to
    /// the caller to bound how many are outstanding. A run of them can land twice, when the manager
    /// seals an extent under the writer. Once a record of a proper size has failed, so does every later
    /// one: those that failed may have landed, with no gap, and the stream has to be opened again.
    pub fn append(&self, bytes: Bytes) -> impl Future<Output = Result<Span>> + Send + use<> {
        let (done, outcome) = oneshot::channel();
        if (1..=MAX_RECORD_BYTES).contains(&bytes.len()) {
            self.0.jobs.send(Job::Append(Record { bytes, trace: TraceId::current(), done })).ok();
        } else {
            let refusal = format!("a record holds 1 to {MAX_RECORD_BYTES} bytes, not {}", bytes.len());
            done.send(Err(ErrorKind::TooLarge.because(refusal))).ok();
        }
        outcome.map(|outcome| outcome.unwrap_or_else(stopping))
    }

    /// Seals the last extent after the records appended so far. Later ones go into a new extent.
    pub fn seal(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let (done, outcome) = oneshot::channel();
        self.0.jobs.send(Job::Seal(done)).ok();
        outcome.map(|outcome| outcome.unwrap_or_else(stopping))
    }

    /// The extents that the stream lists now, oldest first.
    pub async fn extents(&self) -> Result<Vec<Listed>> {
        let report: StreamReport =
            self.0.streams.ask(ManagerRequest::Stream(self.0.owner.stream.clone()), WORK_LIMIT).await?;
        Ok(report.extents)
    }

    /// Lists extents of other streams, sealed or not, in this one too. Fails with `NotFound`, and lists
    /// none, if one of them is gone.
    pub async fn link(&self, extents: &[ExtentId]) -> Result<()> {
        self.edit(extents.into(), Vec::new()).await
    }

    /// Takes extents off the list; not the one that is taking this stream's appends. An extent that no
    /// stream lists is deleted.
    pub async fn unlink(&self, extents: &[ExtentId]) -> Result<()> {
        self.edit(Vec::new(), extents.into()).await
    }

    /// Deletes the stream, and those of its extents that no other stream lists.
    pub async fn delete(&self) -> Result<()> {
        self.seal().await?;
        self.0.streams.ask(ManagerRequest::Delete(self.0.owner.clone()), WORK_LIMIT).await
    }

    async fn edit(&self, link: Vec<ExtentId>, unlink: Vec<ExtentId>) -> Result<()> {
        let mut sequence = self.0.edits.lock().await;
        *sequence += 1;
        let edit = Edit { sequence: *sequence, link, unlink };
        self.0.streams.ask(ManagerRequest::Edit(self.0.owner.clone(), edit), WORK_LIMIT).await
    }
}

fn stopping<T>(_: oneshot::error::RecvError) -> Result<T> {
    Err(ErrorKind::Unavailable.because("the node is stopping"))
}
