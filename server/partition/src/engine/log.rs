//! The commit log. Commits that arrive while earlier ones are being synced leave together, in one record.
//!
//! ```text
//! record = version: u8, (commit, lengths of its attachments, their bytes), ...
//! ```
//!
//! An attachment has no span until its record has landed. Till then its row holds an empty `Attached`
//! in its place, and a reader that meets one waits.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp, TraceId, traced_now};
use wasctl_stream::{Span, Writer};

use super::Partition;
use super::pins::Pin;
use super::tallies::Tallies;
use crate::Share;
use crate::name::Key;
use crate::points;
use crate::row::{Blob, Entry, Row, Write};
use crate::store::{Kept, Memtable};

const VERSION: u8 = 1;
/// While a record is on its way, commits gather until it lands or they fill the next.
const FULL_RECORD_BYTES: usize = 1 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Commit {
    /// Rises from each commit to the next, so it also tells a record that landed twice.
    pub(super) at: Timestamp,
    /// Those that resolve an intent are older than `at`.
    pub(super) entries: Vec<Entry>,
    /// What entries add to tallies, each with the place of its entry.
    pub(super) shares: Vec<(usize, Share)>,
    pub(super) pin: Option<Pinning>,
}

/// What a commit does to the old versions that are kept.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Pinning {
    Pin(Pin),
    Keep(Box<Kept>),
    Release(Vec<String>),
}

impl Commit {
    /// Its entries are of the time `written`.
    pub(super) fn of(writes: Vec<Write>, written: Timestamp, at: Timestamp) -> Self {
        let (mut entries, mut shares) = (Vec::with_capacity(writes.len()), Vec::new());
        for mut write in writes {
            shares.extend(write.share.take().map(|share| (entries.len(), share)));
            entries.push(write.at(written));
        }
        Self { at, entries, shares, pin: None }
    }

    pub(super) fn pinning(pin: Pinning, at: Timestamp) -> Self {
        Self { at, entries: Vec::new(), shares: Vec::new(), pin: Some(pin) }
    }

    /// Adds its shares under some names to the tallies.
    pub(super) fn count(&mut self, tallies: &mut Tallies, is_wanted: impl Fn(&[u8]) -> bool) {
        for (place, share) in self.shares.drain(..) {
            if let Some(entry) = self.entries.get(place).filter(|entry| is_wanted(&entry.key.name)) {
                tallies.add(&entry.key.name, share, self.at);
            }
        }
    }
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    last: Timestamp,
    attachments: Vec<Attachment>,
    /// A record is traced as part of the request that made its first commit.
    trace: Option<TraceId>,
}

struct Attachment {
    memtable: Arc<Memtable>,
    key: Key,
    at: Timestamp,
    place: Range<u32>,
}

pub(super) struct Flight(Step);

enum Step {
    Record { landing: BoxFuture<'static, Result<Span>>, last: Timestamp, attachments: Vec<Attachment> },
    Cut { sealing: BoxFuture<'static, Result<()>>, done: oneshot::Sender<ExtentId> },
}

pub(super) struct Log {
    writer: Writer,
    batch: Batch,
    flights: mpsc::UnboundedSender<Flight>,
    in_flight: usize,
    /// The bytes that a load would replay, after the last cut and before it.
    since_cut: usize,
    before_cut: usize,
}

impl Log {
    pub(super) fn new(writer: Writer, replayed_bytes: usize) -> (Self, mpsc::UnboundedReceiver<Flight>) {
        let (flights, landings) = mpsc::unbounded_channel();
        (
            Self { writer, batch: Batch::default(), flights, in_flight: 0, since_cut: replayed_bytes, before_cut: 0 },
            landings,
        )
    }

    pub(super) fn bytes(&self) -> usize {
        self.since_cut + self.before_cut
    }

    /// Takes the attachments out of a commit whose entries are about to enter `memtable`.
    pub(super) fn push(&mut self, commit: &mut Commit, memtable: &Arc<Memtable>) -> Result<()> {
        let mut attached = Vec::new();
        for Entry { key, version } in &mut commit.entries {
            for blob in version.row.iter_mut().flat_map(|row| &mut row.blobs) {
                if let Blob::Attached(bytes) = blob {
                    attached.push((key.clone(), version.at, std::mem::take(bytes)));
                }
            }
        }
        let lengths: Vec<u32> = attached.iter().map(|(_, _, bytes)| bytes.len() as u32).collect();
        let head = wasctl_proto::encode(&(&*commit, &lengths))?;

        let batch = &mut self.batch;
        let before = batch.bytes.len();
        batch.bytes.reserve(1 + head.len() + lengths.iter().sum::<u32>() as usize);
        if before == 0 {
            batch.bytes.push(VERSION);
            batch.trace = TraceId::current();
        }
        batch.bytes.extend_from_slice(&head);
        for (key, at, bytes) in attached {
            let start = batch.bytes.len() as u32;
            batch.bytes.extend_from_slice(&bytes);
            batch.attachments.push(Attachment {
                memtable: memtable.clone(),
                key,
                at,
                place: start..batch.bytes.len() as u32,
            });
        }
        batch.last = commit.at;
        self.since_cut += batch.bytes.len() - before;
        if self.in_flight == 0 || batch.bytes.len() >= FULL_RECORD_BYTES {
            self.send();
        }
        Ok(())
    }

    fn send(&mut self) {
        if !self.batch.bytes.is_empty() {
            let Batch { bytes, last, attachments, trace } = std::mem::take(&mut self.batch);
            let landing = traced_now(trace, || self.writer.append(bytes.into())).boxed();
            self.flights.send(Flight(Step::Record { landing, last, attachments })).ok();
            self.in_flight += 1;
        }
    }

    /// Ends the extent. Yields the last extent that holds a commit from before now, once all those are
    /// synced. It holds no later one, nor does any extent before it.
    pub(super) fn cut(&mut self) -> oneshot::Receiver<ExtentId> {
        self.send();
        let (done, outcome) = oneshot::channel();
        self.flights.send(Flight(Step::Cut { sealing: self.writer.seal().boxed(), done })).ok();
        self.before_cut += std::mem::take(&mut self.since_cut);
        outcome
    }

    /// Notes that a checkpoint holds everything before the last cut.
    pub(super) fn truncated(&mut self) {
        self.before_cut = 0;
    }
}

fn settle(row: &mut Row, span: Span) {
    if let Some(blob) = row.blobs.iter_mut().find(|blob| blob.span().is_none()) {
        *blob = Blob::Stored(span);
    }
}

impl Partition {
    /// Follows the log's records as they land, until one does not.
    pub(super) async fn land(&self, mut flights: mpsc::UnboundedReceiver<Flight>, mut tail: ExtentId) -> Result<()> {
        while let Some(Flight(step)) = flights.recv().await {
            match step {
                Step::Record { landing, last, attachments } => {
                    let record = landing.await?;
                    self.context.host.press(points::COMMIT_AFTER_SYNC).await?;
                    tail = record.extent();
                    let mut state = self.state.lock();
                    for Attachment { memtable, key, at, place } in attachments {
                        memtable.amend(&key, at, |row| settle(row, record.slice(place)));
                        state.use_extent(tail, last);
                    }
                    state.log.in_flight -= 1;
                    if state.closed {
                        break;
                    }
                    if state.log.in_flight == 0 {
                        state.log.send();
                    }
                    drop(state);
                    self.synced.send_modify(|synced| *synced = synced.and(Some(last)));
                }
                Step::Cut { sealing, done } => {
                    sealing.await?;
                    done.send(tail).ok();
                }
            }
        }
        Ok(())
    }
}

/// The commits of a record, with the spans of their attachments.
pub(super) fn parse(record: Span, bytes: &Bytes) -> Result<Vec<Commit>> {
    let damaged = || ErrorKind::Damaged.because(format_args!("extent {} holds no commit log", record.extent()));
    let Some((&VERSION, mut rest)) = bytes.split_first() else {
        return Err(
            ErrorKind::Unsupported.because("a newer version of wasctl wrote this commit log; upgrade this node")
        );
    };
    let mut commits = Vec::new();
    while !rest.is_empty() {
        let ((mut commit, lengths), after): ((Commit, Vec<u32>), _) =
            postcard::take_from_bytes(rest).map_err(|_| damaged())?;
        rest = after;
        let rows = commit.entries.iter_mut().filter_map(|entry| entry.version.row.as_mut());
        let mut lengths = lengths.into_iter();
        for blob in rows.flat_map(|row| &mut row.blobs).filter(|blob| blob.span().is_none()) {
            let (start, length) = ((bytes.len() - rest.len()) as u32, lengths.next().ok_or_else(damaged)?);
            rest = rest.get(length as usize..).ok_or_else(damaged)?;
            *blob = Blob::Stored(record.slice(start..start + length));
        }
        commits.push(commit);
    }
    Ok(commits)
}

#[cfg(test)]
mod tests {
    use wasctl_proto::{decode, encode};

    use super::*;
    use crate::name::Space;

    #[test]
    fn a_fuzzed_record_is_refused_or_has_a_place_for_every_blob() {
        let span = |length: usize| decode::<Span>(&encode(&(7_u64, 0_u64, 0_u32, length as u32)).unwrap()).unwrap();
        let row =
            Row { value: "value".into(), blobs: vec![Blob::Attached(Bytes::new()), Blob::Attached(Bytes::new())] };
        let entry = |row| Write::internal(Key::new(Space::Rows, &"name".into(), "key"), row);
        let commit = Commit::of(vec![entry(Some(row)), entry(None)], Timestamp(4), Timestamp(5));
        let record = [&[VERSION][..], &encode(&(commit, vec![3_u32, 5])).unwrap(), b"oneother"].concat();
        let record = [&record[..], &record[1..]].concat();
        assert_eq!(parse(span(record.len()), &record.clone().into()).unwrap().len(), 2);
        for input in wasctl_fuzz::mutants(5000, &[record]) {
            let commits = parse(span(input.len()), &input.to_vec().into()).unwrap_or_default();
            let rows = commits.iter().flat_map(|commit| &commit.entries).filter_map(|entry| entry.version.row.as_ref());
            for found in rows.flat_map(|row| &row.blobs) {
                assert!(found.span().is_some());
            }
        }
    }
}
