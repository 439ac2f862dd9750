//! What a procedure sees: rows at one time, and its own changes over them.
//!
//! `execute` runs a procedure until a run commits, and `commit` ends one run. `past` and `weighing` add reads at
//! kept moments, and tallies. `apply` is a procedure of this layer's own.

mod apply;
mod commit;
mod execute;
mod past;
mod weighing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use apply::Apply;
use async_trait::async_trait;
use bytes::Bytes;
pub(crate) use execute::{Call, execute};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use wasctl_proto::{Error, ErrorKind, Message, Result, Timestamp};

pub(crate) use self::weighing::Cancel;
use self::weighing::Seen;
use crate::engine::{NoteChange, Partition, ReadSet, Scanned, Snapshot, TransactionId};
use crate::name::{Key, KeyRange, Space};
use crate::protocol::{Request, View, When};
use crate::{NameRange, PartitionName, Row, RowRange, Share, Weight};

/// The most that one transaction may write: keys, values, attachments and its reply.
pub const MAX_TRANSACTION_BYTES: usize = 8 << 20;

/// The code of a table. It runs on the server that has the name which a call was sent to.
///
/// Transactions are strictly serializable, and optimistic: a run may be thrown away and repeated, so it
/// should have no effect but through its transaction. A run that returns an error writes nothing.
#[async_trait]
pub trait Procedure: Send + Sync + 'static {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message>;

    /// Whose load a client's call to the name is. A call to a name with no owner is never held back.
    fn owner(&self, _: &PartitionName) -> Option<u64> {
        None
    }

    /// What a row counts for, in any table that the procedure writes, given its name, key and value. The name and key
    /// alone choose the tally. A run has to read a row that counts before it replaces or deletes it.
    fn weigh(&self, _: &PartitionName, _: &[u8], _: &Bytes) -> Option<Share> {
        None
    }
}

#[derive(Debug, Default)]
pub struct Page {
    pub rows: Vec<(Bytes, Row)>,
    /// Whether the range has rows after these.
    pub more: bool,
}

impl Page {
    fn of(found: Scanned) -> Self {
        Self { more: found.next.is_some(), rows: found.rows.into_iter().map(|(key, row)| (key.row, row)).collect() }
    }
}

#[derive(Debug, Default)]
pub struct TablePage {
    /// Each with its name and its key.
    pub rows: Vec<(Bytes, Bytes, Row)>,
    /// The name and key to go on from, in a call to that name.
    pub next: Option<(Bytes, Bytes)>,
}

/// Soft state: a value that a name has in its server's memory only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// Empty if there is none.
    pub value: Bytes,
    /// How long this server has had the name. Notes from before then are lost.
    pub kept_for: Duration,
}

/// What a transaction has done in its own partition, or under one name of another.
#[derive(Default)]
struct Part {
    view: Option<View>,
    reads: ReadSet,
    seen: BTreeMap<Key, Seen>,
    /// What is added to sums directly, by the key of the write that carries it.
    shifts: BTreeMap<Key, Share>,
    writes: BTreeMap<Key, Option<Row>>,
    notes: BTreeMap<Bytes, NoteChange>,
}

/// One run of a procedure. It may read and write any name of any table. An error from one of its
/// methods ends the run, whatever the procedure then returns.
pub struct Transaction {
    partition: Arc<Partition>,
    home: PartitionName,
    id: TransactionId,
    arrived: Instant,
    snapshot: Snapshot,
    is_pinned: bool,
    /// What was read here is certain once the log is synced up to this time.
    newest_read: Timestamp,
    local: Part,
    remote: BTreeMap<PartitionName, Part>,
    failure: Option<Error>,
    waiting: Option<Duration>,
    is_poll: bool,
    deadline: Option<Timestamp>,
    spared: Weight,
}

impl Transaction {
    /// The name that the call was sent to.
    pub fn home(&self) -> &PartitionName {
        &self.home
    }

    /// Whether the name is in the same partition as the home name. Any other costs round trips, and
    /// writing it a two-phase commit.
    pub fn is_local(&self, name: &PartitionName) -> bool {
        self.partition.has(name)
    }

    /// A new time at each call, after that of everything read so far. No other transaction that commits
    /// under the home name ever gets the same.
    pub fn timestamp(&mut self) -> Timestamp {
        self.partition.context.partitions.clock().tick()
    }

    /// This node's calendar. Unlike a timestamp, no client can push it ahead.
    pub fn wall_time(&self) -> Timestamp {
        self.partition.context.host.wall_time()
    }

    /// Whether there is still time until `deadline`. If so, the run commits by then or is repeated: whoever reads
    /// what it writes, with a clock that is past the deadline, either sees the commit or never will.
    pub fn commits_by(&mut self, deadline: Timestamp) -> bool {
        let in_time = self.partition.context.partitions.now() <= deadline;
        self.deadline = self.deadline.into_iter().chain(in_time.then_some(deadline)).min();
        in_time
    }

    pub async fn get(&mut self, name: &PartitionName, row: impl Into<Bytes>) -> Result<Option<Row>> {
        self.get_key(name, Key::new(Space::Rows, &name.bytes, row)).await
    }

    /// The first `limit` rows of a range, or as many as make about 4 MiB.
    pub async fn scan(&mut self, name: &PartitionName, rows: RowRange, limit: usize) -> Result<Page> {
        self.scan_keys(name, KeyRange::of_rows(&name.bytes, rows), limit).await.map(Page::of)
    }

    /// As [`Transaction::scan`], from a row of the home name on through later names, up to but not
    /// including the name `until`. A page also ends where the partition does, so it can be empty.
    pub async fn scan_table(&mut self, from_row: Bytes, until: Option<Bytes>, limit: usize) -> Result<TablePage> {
        let (home, wanted) = (self.home.clone(), NameRange { start: self.home.bytes.clone(), end: until });
        let mut range = KeyRange::of_names(Space::Rows, &wanted.intersect(&self.partition.names));
        range.start.row = from_row;
        let found = self.scan_keys(&home, range, limit).await?;
        let beyond = self.partition.names.end.clone().filter(|end| wanted.contains(end));
        Ok(TablePage {
            rows: found.rows.into_iter().map(|(key, row)| (key.name, key.row, row)).collect(),
            next: found.next.map(|key| (key.name, key.row)).or(beyond.map(|name| (name, Bytes::new()))),
        })
    }

    pub fn put(&mut self, name: &PartitionName, row: impl Into<Bytes>, contents: Row) {
        self.part(name).writes.insert(Key::new(Space::Rows, &name.bytes, row), Some(contents));
    }

    pub fn delete(&mut self, name: &PartitionName, row: impl Into<Bytes>) {
        self.part(name).writes.insert(Key::new(Space::Rows, &name.bytes, row), None);
    }

    /// Takes back all that the run has written, for an answer that is a refusal but no error.
    pub fn discard_writes(&mut self) {
        self.remote.values_mut().chain([&mut self.local]).for_each(|part| part.writes.clear());
    }

    /// Says whether [`Partitions::marked`](crate::Partitions::marked) is to list the name.
    pub fn mark(&mut self, name: &PartitionName, marked: bool) {
        self.part(name).writes.insert(Key::first_of(Space::Marks, &name.bytes), marked.then(Row::default));
    }

    /// Reads a name's note. Like a row, it cannot change between this and the commit.
    pub async fn note(&mut self, name: &PartitionName) -> Result<Note> {
        let part = self.part(name);
        part.reads.keys.insert(Key::first_of(Space::Notes, &name.bytes));
        let own = part.notes.get(&name.bytes).map(|change| change.value.clone());
        let found = match self.is_local(name) {
            true => self.partition.note(&self.snapshot, &name.bytes),
            false => self.read_remote(name, Request::Note).await,
        };
        let note = self.unless_failed(found)?;
        Ok(Note { value: own.unwrap_or(note.value), ..note })
    }

    /// Replaces a name's note for `lifetime`, at no cost in appends. This takes effect if the run succeeds or
    /// waits. In another partition it can also take effect for a run that is then repeated.
    pub fn set_note(&mut self, name: &PartitionName, value: Bytes, lifetime: Duration) {
        self.part(name).notes.insert(name.bytes.clone(), NoteChange { name: name.bytes.clone(), value, lifetime });
    }

    /// An error that, when the procedure returns it, has the procedure run again once something that it
    /// read has changed, or after `limit`, or sooner. Nobody is held up meanwhile.
    pub fn wait(&mut self, limit: Duration) -> Error {
        self.waiting = Some(limit);
        ErrorKind::Unavailable.because("the request has to wait")
    }

    /// Says that the request does no harm if a stray try of it is carried out after it was answered. If it
    /// then changes nothing, it costs no append.
    pub fn poll(&mut self) {
        self.is_poll = true;
    }

    /// The time since the call arrived. After ten seconds it is given up, and its caller sends it again.
    pub fn waited(&self) -> Duration {
        self.arrived.elapsed()
    }

    fn part(&mut self, name: &PartitionName) -> &mut Part {
        if self.is_local(name) { &mut self.local } else { self.remote.entry(name.clone()).or_default() }
    }

    fn unless_failed<T>(&mut self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| self.failure = self.failure.take().or_else(|| Some(error.clone())))
    }

    fn read_locally<T>(&mut self, (found, newest): (T, Timestamp)) -> T {
        self.newest_read = self.newest_read.max(newest);
        found
    }

    async fn read_remote<T: DeserializeOwned>(
        &mut self,
        name: &PartitionName,
        request: impl FnOnce(When) -> Request,
    ) -> Result<T> {
        let view = self.part(name).view;
        let when = match view {
            _ if self.is_pinned => When::Pinned(self.snapshot.at),
            Some(view) => When::Again(view),
            None => When::Now,
        };
        let (view, found) = Box::pin(self.partition.context.partitions.ask(name, request(when))).await?;
        self.part(name).view = Some(view);
        Ok(found)
    }

    async fn get_key(&mut self, name: &PartitionName, key: Key) -> Result<Option<Row>> {
        let part = self.part(name);
        if let Some(own) = part.writes.get(&key) {
            return Ok(own.clone());
        }
        part.reads.keys.insert(key.clone());
        let found = match self.is_local(name) {
            true => self.partition.get(&self.snapshot, &key).await.map(|found| self.read_locally(found)),
            false => self.read_remote(name, |when| Request::Get(when, key.clone())).await,
        };
        let found = self.unless_failed(found)?;
        if let Some(row) = &found {
            self.part(name).seen.insert(key, Seen::of(row));
        }
        Ok(found)
    }

    async fn scan_stored(&mut self, name: &PartitionName, range: &KeyRange, limit: usize) -> Result<Scanned> {
        let found = match self.is_local(name) {
            true => self.partition.scan(&self.snapshot, range, limit).await.map(|found| self.read_locally(found)),
            false => self.read_remote(name, |when| Request::Scan(when, range.clone(), limit)).await,
        };
        let part = self.part(name);
        part.reads.ranges.push(found.as_ref().map_or_else(|_| range.clone(), |found| found.covered(range)));
        part.seen.extend(found.iter().flat_map(|found| &found.rows).map(|(key, row)| (key.clone(), Seen::of(row))));
        self.unless_failed(found)
    }

    /// Lays the transaction's own writes over what is stored.
    async fn scan_keys(&mut self, name: &PartitionName, mut range: KeyRange, limit: usize) -> Result<Scanned> {
        let mut rows = BTreeMap::new();
        loop {
            let own = self.part(name).writes.range(&range.start..).take_while(|(key, _)| range.reaches(key));
            let deleted = own.filter(|(_, row)| row.is_none()).count();
            let stored =
                self.scan_stored(name, &range, limit.saturating_sub(rows.len()).saturating_add(deleted)).await?;
            let writes = &self.part(name).writes;
            if rows.is_empty() && writes.range(&range.start..).next().is_none_or(|(key, _)| !range.reaches(key)) {
                return Ok(stored);
            }
            let seen = stored.covered(&range);
            rows.extend(stored.rows);
            for (key, row) in writes.range(&seen.start..).take_while(|(key, _)| seen.reaches(key)) {
                match row {
                    Some(row) => rows.insert(key.clone(), row.clone()),
                    None => rows.remove(key),
                };
            }
            match stored.next {
                Some(next) if writes.contains_key(&next) => range.start = next.successor(),
                Some(next) if rows.is_empty() && limit > 0 => range.start = next,
                next => {
                    let mut rows = rows.into_iter();
                    let page = rows.by_ref().take(limit).collect();
                    return Ok(Scanned { rows: page, next: rows.next().map(|(key, _)| key).or(next) });
                }
            }
        }
    }
}
