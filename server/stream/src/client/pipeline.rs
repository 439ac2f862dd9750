//! The task behind a writer. A stream has only one, so no replica has to order appends. It picks each record's
//! offset, sends the record to all replicas at once, and answers in offset order when all have synced it.
//!
//! It therefore knows exactly what it has acknowledged. After a failure it has the extent sealed at
//! that length, which needs no word from any replica, and sends the rest again in a new extent.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::{BoxFuture, try_join_all};
use futures::stream::FuturesOrdered;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use wasctl_proto::{Backoff, Error, ErrorKind, ExtentId, Result, TraceId, traced, traced_now};

use super::pace::{Lap, Pace};
use super::{Streams, WORK_LIMIT};
use crate::allowance::Allowance;
use crate::protocol::{Allocated, Append, Extension, Finished, Location, ManagerRequest, NodeRequest, Owner};
use crate::topology::{Incarnation, Place};
use crate::{DiskId, MAX_EXTENT_BYTES, Span, block, points};

/// No further record is sent while this much, or this many, are unanswered.
const WINDOW_BYTES: u64 = 16 << 20;
const WINDOW_RECORDS: usize = 256;
/// A replica has this long to sync a record, and more for the bytes ahead of it.
const APPEND_LIMIT: Duration = Duration::from_secs(2);
const SLOWEST_BYTES_A_SECOND: f64 = (4 << 20) as f64;

pub(super) enum Job {
    Append(Record),
    Seal(oneshot::Sender<Result<()>>),
}

pub(super) struct Record {
    pub(super) bytes: Bytes,
    pub(super) trace: Option<TraceId>,
    pub(super) done: oneshot::Sender<Result<Span>>,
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

pub(super) struct Pipeline {
    streams: Streams,
    owner: Owner,
    extent_bytes: u64,
    allowance: Allowance,
    /// The last extent that is known to have been made for the stream.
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
    pub(super) fn new(
        streams: Streams,
        owner: Owner,
        newest: ExtentId,
        extent_bytes: u64,
        allowance: Allowance,
    ) -> Self {
        Self {
            streams,
            owner,
            extent_bytes: extent_bytes.min(MAX_EXTENT_BYTES),
            allowance,
            newest,
            tail: None,
            finished: None,
            waiting: VecDeque::new(),
            sent: VecDeque::new(),
            replies: FuturesOrdered::new(),
            trouble: None,
            pace: Pace::default(),
            slow: None,
        }
    }

    /// Once a job has failed, it refuses all that follow, so that the stream has no gap.
    pub(super) async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Job>) {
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
