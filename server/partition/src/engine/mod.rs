//! One partition, as loaded on its server.
//!
//! A commit changes the memory table and joins the log in one step, under one lock, so the order of
//! the log is that of the timestamps. Later transactions build on it at once, but no reply leaves
//! before the log has synced everything that went into it.
//!
//! | Modules | Are about |
//! |---|---|
//! | `load`, `manifest`, `log` | what is in the partition's streams, and how it comes back |
//! | `state`, `turns`, `room` | commits, and the conflicts between them |
//! | `holds`, `intents` | transactions across partitions |
//! | `read`, `gaps`, `versions` | reads of one version, and of several |
//! | `pins`, `moments` | which old versions stay readable |
//! | `notes`, `tallies`, `traffic` | what is kept beside the rows |
//! | `upkeep` | checkpoints, compaction and garbage |

mod gaps;
mod holds;
mod intents;
mod load;
mod log;
mod manifest;
mod moments;
mod notes;
mod pins;
mod read;
mod room;
mod state;
mod tallies;
mod traffic;
mod turns;
mod upkeep;
mod versions;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub(crate) use intents::Verdict;
pub(crate) use manifest::{owner_of_stream, stream_names};
pub(crate) use notes::NoteChange;
use parking_lot::Mutex;
pub(crate) use read::Scanned;
pub(crate) use room::Room;
use state::Backlog;
pub(crate) use state::{ReadSet, Snapshot, State, TransactionId};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
pub(crate) use turns::Turn;
pub(crate) use upkeep::Usage;
pub(crate) use versions::{Difference, Portion};
use wasctl_host::Host;
use wasctl_proto::{Epoch, Error, ErrorKind, ExtentId, PartitionId, Result, Timestamp};
use wasctl_stream::{Streams, Writer};

use crate::manager::LEASE;
use crate::name::{NameRange, PartitionName, Table};
use crate::row::{Row, Write};
use crate::store::Reader;
use crate::throttle::Throttle;
use crate::{PartitionStats, Partitions, Procedure, Tuning, points};

/// What the partitions of one server share.
pub(crate) struct Context {
    pub(crate) host: Host,
    pub(crate) streams: Streams,
    pub(crate) partitions: Partitions,
    pub(crate) reader: Reader,
    pub(crate) tuning: Tuning,
    pub(crate) room: Room,
    pub(crate) throttle: Arc<Throttle>,
    /// The two halves of a split take turns to open their parent's streams, or each would fence the other.
    pub(crate) inheriting: tokio::sync::Mutex<()>,
    /// The lease time until which the manager gives this server's partitions to no other.
    pub(crate) lease: watch::Sender<Duration>,
}

pub(crate) struct Partition {
    pub(crate) id: PartitionId,
    epoch: Epoch,
    pub(crate) table: Table,
    pub(crate) names: NameRange,
    pub(crate) context: Arc<Context>,
    pub(crate) procedure: Arc<dyn Procedure>,
    /// Drawn at random for each load. A snapshot means nothing to another load.
    pub(crate) run: u64,
    state: Mutex<State>,
    /// Everything committed up to this time is synced. None once the partition is closed.
    synced: watch::Sender<Option<Timestamp>>,
    closing: Notify,
    /// Wakes those that wait for a change, for a name to be let go, or for room.
    changed: Notify,
    checkpoint_due: Notify,
    turns: turns::Turns,
    /// Locked for the length of each change to the list of the blob stream.
    blobs: tokio::sync::Mutex<Writer>,
    upkeep: upkeep::UpkeepLock,
    /// Locked by a collection, an evacuation and an audit, so that no extent leaves the list under another.
    collecting: tokio::sync::Mutex<()>,
}

impl Partition {
    pub(crate) fn has(&self, name: &PartitionName) -> bool {
        name.table == self.table && self.names.contains(&name.bytes)
    }

    pub(crate) fn look<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.state.lock())
    }

    /// Changes the state, unless the partition is closed.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        if state.closed {
            return Err(self.gone());
        }
        let outcome = change(&mut state);
        if state.backlog(&self.context.tuning) >= Backlog::Due {
            self.checkpoint_due.notify_one();
        }
        drop(state);
        self.changed.notify_waiters();
        outcome
    }

    /// Waits until `ready` holds. It is tried again after every change.
    pub(crate) async fn until(&self, mut ready: impl FnMut(&State) -> bool) -> Result<()> {
        loop {
            let changed = self.changed.notified();
            match self.look(|state| (!state.closed).then(|| ready(state))) {
                None => return Err(self.gone()),
                Some(true) => return Ok(()),
                Some(false) => changed.await,
            }
        }
    }

    /// Waits until the commit at this time is synced, with all before it.
    pub(crate) async fn synced(&self, at: Timestamp) -> Result<()> {
        let mut synced = self.synced.subscribe();
        let reached = synced.wait_for(|synced| synced.is_none_or(|synced| synced >= at)).await;
        // Not `Moved`, which would say that nothing happened.
        reached.ok().and_then(|synced| synced.map(drop)).ok_or_else(|| ErrorKind::Unavailable.because(self.gone()))
    }

    /// Shows that no other server can have changed what was read before this call. A commit needs no such
    /// proof: a new owner seals the log before it serves.
    pub(crate) async fn confirm_lease(&self) -> Result<()> {
        let Context { host, lease, .. } = &*self.context;
        let now = host.lease_time();
        if *lease.borrow() <= now {
            host.reach(points::LEASE_LAPSED);
            let silent = |_| ErrorKind::Unavailable.because(format_args!("{} cannot renew its lease", host.address()));
            timeout(3 * LEASE, lease.subscribe().wait_for(|until| *until > now)).await.map(drop).map_err(silent)?;
        }
        if self.look(|state| state.closed) { Err(self.gone()) } else { Ok(()) }
    }

    /// Commits `writes` with `commit`, once there is room and the blob stream lists every extent that
    /// they point into. Fails with `Expired` if one of those is gone.
    pub(crate) async fn commit<T>(
        &self,
        writes: Vec<Write>,
        commit: impl FnOnce(&mut State, Vec<Write>) -> Result<T>,
    ) -> Result<T> {
        let rows = writes.iter().filter_map(|write| write.row.as_ref());
        let extents: BTreeSet<ExtentId> = rows.flat_map(Row::spans).map(|span| span.extent()).collect();
        self.until(|state| state.backlog(&self.context.tuning) < Backlog::Overdue).await?;
        let mut ready = Some((writes, commit));
        loop {
            let committed = self.change(|state| {
                let listed = extents.iter().all(|extent| state.listed.contains_key(extent));
                ready.take_if(|_| listed).map(|(writes, commit)| commit(state, writes)).transpose()
            })?;
            match committed {
                Some(outcome) => return Ok(outcome),
                None => Box::pin(self.list(&extents)).await?,
            }
        }
    }

    /// Lets one transaction at a time start on a name. That only saves conflicts; safety does not rest on it.
    pub(crate) async fn turn(&self, name: &Bytes) -> Result<Turn> {
        let turn = self.turns.take(name).await;
        self.until_free(name).await?;
        Ok(turn)
    }

    /// Stops serving, for good. Commits on their way may still land.
    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.synced.send_replace(None);
        self.changed.notify_waiters();
        self.closing.notify_waiters();
    }

    pub(crate) async fn closed(&self) {
        let closing = self.closing.notified();
        if !self.look(|state| state.closed) {
            closing.await;
        }
    }

    /// Closes the partition after one of its streams failed. Its server then loads it again.
    fn fail(&self, error: Error) -> Error {
        if !self.look(|state| state.closed) {
            tracing::warn!(partition = %self.id, %error, "a partition stops serving");
        }
        self.close();
        ErrorKind::Unavailable.because(error).context(format_args!("partition {}", self.id))
    }

    fn gone(&self) -> Error {
        ErrorKind::Moved.because(format_args!("{} no longer serves partition {}", self.context.host.address(), self.id))
    }

    /// Runs `work` in a task of its own, until the partition closes.
    pub(crate) fn spawn(self: &Arc<Self>, work: impl Future<Output: Send> + Send + 'static) {
        let partition = self.clone();
        self.context.host.spawn(async move {
            tokio::select! {
                biased;
                () = partition.closed() => {}
                _ = work => {}
            }
        });
    }

    pub(crate) fn stats(&self) -> PartitionStats {
        self.look(|state| PartitionStats {
            live_bytes: state.layers.live_bytes(),
            row_bytes: state.layers.checkpoints.iter().map(|checkpoint| checkpoint.bytes()).sum(),
            memory_bytes: state.layers.memory_bytes() as u64,
            log_bytes: state.log.bytes() as u64,
            checkpoints: state.layers.checkpoints.len() as u64,
            requests: state.traffic.requests(),
            moments: state.keeps.all().len(),
            has_loosened: state.keeps.has_loosened,
        })
    }
}

/// Makes the engine run a transaction again. It never reaches a caller.
pub(crate) fn conflict() -> Error {
    ErrorKind::Conflict.because("another transaction got in the way")
}
