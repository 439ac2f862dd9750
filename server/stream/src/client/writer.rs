//! Appends. A stream has one writer, so it does the primary's work: it picks each record's offset,
//! sends the record to all replicas at once, and answers in offset order when all have synced it.
//!
//! It therefore knows exactly what it has acknowledged. After a failure it has the extent sealed at
//! that length, which needs no word from any replica, and sends the rest again in a new extent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{BoxFuture, try_join_all};
use futures::stream::FuturesOrdered;
use futures::{FutureExt, StreamExt};
use rand::RngExt;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::Instant;
use wasctl_proto::{Backoff, Epoch, Error, ErrorKind, ExtentId, Result, TraceId, traced, traced_now};

use super::pace::{Lap, Pace};
use super::{Streams, WORK_LIMIT};
use crate::allowance::Allowance;
use crate::location::Location;
use crate::protocol::{
    Allocated, Append, Edit, Extension, Finished, ManagerRequest, NodeRequest, Opened, Owner, Purpose,
};
use crate::topology::{Incarnation, Place};
use crate::{DiskId, Listed, Span, StreamReport, block, points};

pub const MAX_RECORD_BYTES: usize = 16 << 20;
pub const MAX_EXTENT_BYTES: u64 = 1 << 30;

/// No further record is sent while this much, or this many, are unanswered.
const WINDOW_BYTES: u64 = 16 << 20;
const WINDOW_RECORDS: usize = 256;
/// A replica has this long to sync a record, and more for the bytes ahead of it.
const APPEND_LIMIT: Duration = Duration::from_secs(2);
const SLOWEST_BYTES_A_SECOND: f64 = (4 << 20) as f64;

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

enum Job {
    Append(Record),
    Seal(oneshot::Sender<Result<()>>),
}

struct Record {
    bytes: Bytes,
    trace: Option<TraceId>,
    done: oneshot::Sender<Result<Span>>,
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
        let pipeline = Pipeline {
            streams: streams.clone(),
            owner: owner.clone(),
            extent_bytes: extent_bytes.min(MAX_EXTENT_BYTES),
            allowance,
            newest: opened.newest,
            tail: None,
            finished: None,
            waiting: VecDeque::new(),
            sent: VecDeque::new(),
            replies: FuturesOrdered::new(),
            trouble: None,
            pace: Pace::default(),
            slow: None,
        };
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

/// The extent that takes the appends.
struct Tail {
    extent: ExtentId,
    replicas: Arc<[(Place, Incarnation)]>,
    sent: u64,
    acknowledged: u64,
    most_bytes: u64,
}

struct Failure {
    place: Place,
    sent: Instant,
    error: Error,
}

/// The task behind a writer.
struct Pipeline {
    streams: Streams,
    owner: Owner,
    extent_bytes: u64,
    allowance: Allowance,
    newest: ExtentId,
    tail: Option<Tail>,
    /// The tail that was given up, until the manager has sealed it.
    finished: Option<Finished>,
    waiting: VecDeque<Job>,
    /// The records on their way to the tail and, in step with them, the replicas' answers.
    sent: VecDeque<Record>,
    replies: FuturesOrdered<BoxFuture<'static, Result<Lap, Failure>>>,
    /// Runs from the first failure to the next success.
    trouble: Option<Backoff>,
    pace: Pace,
    /// A slow disk of which the manager is yet to be told.
    slow: Option<DiskId>,
}

impl Pipeline {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let Err(error) = self.pump(&mut queue).await else { return };
        let error = error.context(format_args!("stream {}", self.owner.stream));
        self.give_up_tail();
        let refuse = |job| match job {
            Job::Append(record) => drop(record.done.send(Err(error.clone()))),
            Job::Seal(done) => drop(done.send(Err(error.clone()))),
        };
        self.waiting.drain(..).for_each(refuse);
        while let Some(job) = queue.recv().await {
            refuse(job);
        }
    }

    async fn pump(&mut self, queue: &mut mpsc::UnboundedReceiver<Job>) -> Result<()> {
        loop {
            self.dispatch().await?;
            tokio::select! {
                biased;
                Some(job) = queue.recv() => self.waiting.push_back(job),
                Some(reply) = self.replies.next() => match reply {
                    Ok(lap) => {
                        self.acknowledge(lap.sent);
                        self.leave_if_slow(lap);
                    }
                    Err(failure) => self.recover(failure).await?,
                },
                else => return Ok(()),
            }
        }
    }

    /// Starts as many waiting jobs as can start now.
    async fn dispatch(&mut self) -> Result<()> {
        while let Some(job) = self.waiting.front() {
            let fits = match (job, &self.tail) {
                (Job::Append(record), Some(tail)) => {
                    tail.sent == 0 || tail.sent + block::framed_length(record.bytes.len()) as u64 <= tail.most_bytes
                }
                _ => false,
            };
            let unanswered = self.tail.as_ref().map_or(0, |tail| tail.sent - tail.acknowledged);
            if (!fits && unanswered > 0) || unanswered >= WINDOW_BYTES || self.sent.len() >= WINDOW_RECORDS {
                break;
            }
            match job {
                Job::Append(_) if fits => {}
                Job::Append(_) => self.extend().await?,
                Job::Seal(_) => self.finish().await?,
            }
            match self.waiting.pop_front() {
                Some(Job::Append(record)) => self.send(record),
                Some(Job::Seal(done)) => drop(done.send(Ok(()))),
                None => {}
            }
        }
        Ok(())
    }

    fn send(&mut self, record: Record) {
        let Some(tail) = &mut self.tail else { return self.waiting.push_front(Job::Append(record)) };
        let (extent, offset, acknowledged) = (tail.extent, tail.sent, tail.acknowledged);
        let framed = block::frame(extent, offset, &record.bytes);
        tail.sent += framed.len() as u64;
        let limit = APPEND_LIMIT + Duration::from_secs_f64((tail.sent - acknowledged) as f64 / SLOWEST_BYTES_A_SECOND);
        let (host, replicas, allowance) = (self.streams.0.host.clone(), tail.replicas.clone(), self.allowance);
        let (trace, sent) = (record.trace, Instant::now());
        self.sent.push_back(record);
        self.replies.push_back(Box::pin(traced(trace, async move {
            let appends = replicas.iter().map(|(place, incarnation)| async {
                // Users' bulk bytes would push out the stamp's own, which a node reads from its own replica.
                let keep_cached = allowance == Allowance::Upkeep && place.address == *host.address();
                let append = Append { extent, incarnation: *incarnation, offset, acknowledged, allowance, keep_cached };
                let request = NodeRequest::Append(append);
                let time = request.send(&host, place, framed.clone(), limit).await.and_then(|reply| reply.unpack());
                time.map(|time| (place.disk, time)).map_err(|error| Failure { place: place.clone(), sent, error })
            });
            Ok(Lap { sent, times: try_join_all(appends).await? })
        })));
    }

    fn acknowledge(&mut self, sent: Instant) {
        if let (Some(tail), Some(record)) = (&mut self.tail, self.sent.pop_front()) {
            let span = Span::of_record(tail.extent, tail.acknowledged, record.bytes.len());
            tail.acknowledged = span.end();
            self.streams.0.activity.appends.done(sent, record.bytes.len());
            record.done.send(Ok(span)).ok();
            self.trouble = None;
        }
    }

    fn leave_if_slow(&mut self, lap: Lap) {
        if let Some(disk) = self.pace.landed(lap) {
            tracing::warn!(stream = self.owner.stream, %disk, "a disk is much slower than the others");
            self.slow = Some(disk);
            self.give_up_tail();
        }
    }

    async fn recover(&mut self, Failure { place, sent, error }: Failure) -> Result<()> {
        if sent.elapsed() >= APPEND_LIMIT {
            self.slow = self.pace.lagged(place.disk, sent, sent.elapsed());
        }
        let address = &place.address;
        traced_now(self.sent.front().and_then(|record| record.trace), || {
            tracing::info!(stream = self.owner.stream, extent = %self.newest, %address, %error, "an append failed");
        });
        self.streams.0.host.reach(points::APPEND_FAILED_OVER);
        self.streams.0.activity.appends.failures.add(1);
        if !matches!(error.kind, ErrorKind::Sealed | ErrorKind::NoSpace) {
            self.streams.0.suspects.add(address);
        }
        self.give_up_tail();
        match &mut self.trouble {
            None => self.trouble = Some(Backoff::within(WORK_LIMIT)),
            Some(backoff) => {
                if !backoff.wait().await {
                    let kind = if error.kind == ErrorKind::NoSpace { error.kind } else { ErrorKind::Unavailable };
                    return Err(kind.because(error));
                }
            }
        }
        Ok(())
    }

    /// From here on nothing more is acknowledged in the tail, whatever its replicas answer.
    fn give_up_tail(&mut self) {
        self.replies = FuturesOrdered::new();
        while let Some(record) = self.sent.pop_back() {
            self.waiting.push_front(Job::Append(record));
        }
        if let Some(tail) = self.tail.take() {
            self.finished = Some(Finished { extent: tail.extent, length: tail.acknowledged });
        }
    }

    async fn finish(&mut self) -> Result<()> {
        self.give_up_tail();
        match self.finished.take() {
            Some(finished) => self.streams.ask(ManagerRequest::Finish(self.owner.clone(), finished), WORK_LIMIT).await,
            None => Ok(()),
        }
    }

    /// Seals the tail and gets a new one, in one commit of the manager's.
    async fn extend(&mut self) -> Result<()> {
        self.give_up_tail();
        let shared = &self.streams.0;
        let extension = Extension {
            owner: self.owner.clone(),
            after: self.newest,
            finished: self.finished.take(),
            writer: shared.host.address().clone(),
            avoid: shared.suspects.list(),
            slow: self.slow.take(),
            allowance: self.allowance,
        };
        let Allocated { extent, replicas, most_bytes } =
            self.streams.ask(ManagerRequest::Extend(extension), WORK_LIMIT).await?;
        self.newest = extent;
        if !replicas.is_empty() {
            let places = replicas.iter().map(|(place, _)| place.clone()).collect();
            shared.locations.lock().insert(extent, Arc::new(Location::Replicas(places)));
            let most_bytes = most_bytes.min(self.extent_bytes);
            self.tail = Some(Tail { extent, replicas: replicas.into(), sent: 0, acknowledged: 0, most_bytes });
        }
        Ok(())
    }
}
