//! Where a voter keeps its vote, log and snapshot: a few keys, changed in atomic batches, in order.

mod file;
mod rocks;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use wasctl_host::{Disk, Host};
use wasctl_proto::{ErrorKind, Result, decode, encode};

/// Covers the keys, the entries and the state and commands of every machine.
const VERSION: u32 = 1;
const QUEUED_WRITES: usize = 1024;
/// The most descriptors that a store takes. A large snapshot lies in hundreds of files.
pub(crate) const OPEN_FILES: usize = 32;
/// The largest part of a snapshot.
pub(crate) const PART_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Key {
    Version,
    Vote,
    Committed,
    Purged,
    Snapshot,
    Entry(u64),
    /// Of the snapshot with this serial. These sort last.
    Part(u64, usize),
}

/// A key with its new value, or with none to remove it.
pub(crate) type Change = (Key, Option<Bytes>);
pub(crate) type Stored = BTreeMap<Key, Bytes>;
type OnSynced = Box<dyn FnOnce(io::Result<()>) + Send>;

impl Key {
    pub(crate) fn put(self, value: &impl Serialize) -> io::Result<Change> {
        Ok((self, Some(encode(value).map_err(io::Error::other)?)))
    }
}

#[async_trait]
trait Backend: Send + Sync {
    async fn load(&mut self) -> Result<Stored>;
    /// A crash keeps some prefix of the batches, which reaches at least to the last one that was synced.
    async fn write(&mut self, batch: Vec<Change>, sync: bool) -> Result<()>;
}

pub struct Store(Box<dyn Backend>);

impl Store {
    /// Opens or creates a RocksDB database in the directory `path`.
    pub fn rocksdb(path: &Path) -> Result<Self> {
        Ok(Self(Box::new(rocks::Rocks::open(path)?)))
    }

    /// For the simulation, whose disks RocksDB cannot use. It never gives space back.
    pub fn on_disk(disk: Disk) -> Self {
        Self(Box::new(file::BatchFile::new(disk)))
    }

    pub(crate) async fn open(mut self, host: &Host) -> Result<(StoreWriter, Stored)> {
        let stored = self.0.load().await.map_err(|error| error.context("cannot read the Raft store"))?;
        match stored.get(&Key::Version).map(|bytes| decode::<u32>(bytes)).transpose()? {
            Some(VERSION) => {}
            Some(_) => {
                return Err(
                    ErrorKind::Unsupported.because("a newer version of wasctl wrote the Raft store; run that version")
                );
            }
            None => self.0.write(vec![Key::Version.put(&VERSION)?], true).await?,
        }
        let (writes, queue) = mpsc::channel(QUEUED_WRITES);
        host.spawn(self.write_in_order(queue));
        Ok((StoreWriter(writes), stored))
    }

    /// Ends at the first failure, after which every write fails.
    async fn write_in_order(mut self, mut queue: mpsc::Receiver<(Vec<Change>, Option<OnSynced>)>) {
        let mut writes = Vec::new();
        while queue.recv_many(&mut writes, QUEUED_WRITES).await > 0 {
            let (changes, waiters): (Vec<_>, Vec<_>) = writes.drain(..).unzip();
            let sync = waiters.iter().any(Option::is_some);
            let outcome = self.0.write(changes.concat(), sync).await;
            waiters.into_iter().flatten().for_each(|waiter| waiter(outcome.clone().map_err(io::Error::other)));
            if let Err(error) = outcome {
                return tracing::error!(%error, "cannot write the Raft store");
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct StoreWriter(mpsc::Sender<(Vec<Change>, Option<OnSynced>)>);

impl StoreWriter {
    /// Queues a batch. It is synced only if someone is to be told of that.
    pub(crate) async fn write(&self, changes: Vec<Change>, on_synced: Option<OnSynced>) -> io::Result<()> {
        self.0.send((changes, on_synced)).await.map_err(closed)
    }

    pub(crate) async fn sync(&self, changes: Vec<Change>) -> io::Result<()> {
        let (done, outcome) = oneshot::channel();
        self.write(changes, Some(Box::new(|synced| drop(done.send(synced))))).await?;
        outcome.await.map_err(closed)?
    }
}

fn closed<E>(_: E) -> io::Error {
    io::Error::other("the Raft store is closed")
}
