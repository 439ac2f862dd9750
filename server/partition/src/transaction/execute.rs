//! Runs a procedure until a run of it commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tokio::time::{Instant, sleep, timeout};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Timestamp};

use super::{Part, Procedure, Transaction};
use crate::engine::{Partition, TransactionId, Turn};
use crate::protocol::Request;
use crate::{PartitionName, Seat, outcome, points};

/// A request of this age may be a retry, with an earlier try still on its way.
const RETRY_AGE: Duration = Duration::from_secs(1);
/// The outcome of a request from further in the future would be kept for too long.
const FURTHEST_AHEAD: Duration = Duration::from_hours(24);
/// After a conflict a transaction queues for this many of its names.
const MOST_TURNS: usize = 16;
/// How often a transaction that waits for a change in another partition looks again.
const REMOTE_POLL: Duration = Duration::from_millis(25);
/// Collection may move bytes from under this many runs before they count as lost.
const MOST_EXPIRIES: u32 = 2;

#[derive(Default)]
pub(crate) struct Call {
    pub(crate) id: Option<RequestId>,
    pub(crate) resent: bool,
    pub(crate) pinned: Option<Timestamp>,
    pub(crate) seat: Seat,
    pub(crate) message: Message,
}

enum Ending {
    /// To be told once the commit at this time is synced, or else what was read.
    Reply(Result<Message>, Option<Timestamp>),
    Wait(Duration),
}

pub(crate) async fn execute(
    partition: &Arc<Partition>,
    procedure: &dyn Procedure,
    home: &PartitionName,
    mut call: Call,
) -> Result<Message> {
    let arrived = Instant::now();
    let mut contested = BTreeSet::from_iter(call.id.map(|_| home.clone()));
    let (mut conflicts, mut expiries) = (0, 0);
    loop {
        let id = TransactionId { run: partition.run, began: partition.context.partitions.clock().tick() };
        let turns = take_turns(partition, &contested, id).await?;
        let mut tx = Transaction::begin(partition, home, id, arrived, call.pinned)?;
        let ending = tx.attempt(procedure, &call).await;
        drop(turns);
        match ending {
            Ok(Ending::Reply(reply, Some(committed))) => return partition.synced(committed).await.and(reply),
            Ok(Ending::Reply(reply, None)) => {
                partition.synced(tx.newest_read).await?;
                return partition.confirm_lease().await.and(reply);
            }
            Ok(Ending::Wait(limit)) => {
                call.seat = Seat::default();
                tx.await_change(limit).await?;
            }
            Err(error) if error.kind == ErrorKind::Expired && expiries < MOST_EXPIRIES => expiries += 1,
            Err(error) if error.kind == ErrorKind::Conflict => {
                partition.context.host.reach(points::TRANSACTION_CONFLICT);
                contested = tx.names();
                conflicts += 1;
                if conflicts > 2 {
                    let most = 1 << conflicts.min(7);
                    sleep(Duration::from_millis(partition.context.host.random(|rng| rng.random_range(1..most)))).await;
                }
            }
            Err(error) => return Err(error),
        }
    }
}

/// In the order of the names, so that no two transactions wait for each other.
async fn take_turns(partition: &Partition, names: &BTreeSet<PartitionName>, id: TransactionId) -> Result<Vec<Turn>> {
    let mut turns = Vec::new();
    for name in names {
        match partition.has(name) {
            true => turns.push(partition.turn(&name.bytes).await?),
            false => Box::pin(partition.context.partitions.ask::<()>(name, Request::LendTurn(id))).await?,
        }
    }
    Ok(turns)
}

impl Transaction {
    fn begin(
        partition: &Arc<Partition>,
        home: &PartitionName,
        id: TransactionId,
        arrived: Instant,
        pinned: Option<Timestamp>,
    ) -> Result<Self> {
        Ok(Self {
            snapshot: pinned.map_or_else(|| Ok(partition.look(|state| state.snapshot())), |at| partition.pinned(at))?,
            partition: partition.clone(),
            home: home.clone(),
            id,
            arrived,
            is_pinned: pinned.is_some(),
            newest_read: Timestamp(0),
            local: Part::default(),
            remote: BTreeMap::new(),
            failure: None,
            waiting: None,
            is_poll: false,
            deadline: None,
            spared: Default::default(),
        })
    }

    async fn attempt(&mut self, procedure: &dyn Procedure, call: &Call) -> Result<Ending> {
        if let Some(id) = call.id
            && let Some(reply) = self.recall(id).await?
        {
            return Ok(Ending::Reply(reply, None));
        }
        let reply = procedure.run(self, call.message.clone()).await;
        let reply = reply.and_then(|reply| self.claim_room().map(|()| reply));
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let waiting = self.waiting.filter(|_| reply.is_err());
        if let Err(error) = &reply {
            if error.is_transient() && waiting.is_none() {
                return Err(error.clone());
            }
            self.discard_writes();
            for part in self.remote.values_mut().chain([&mut self.local]) {
                part.notes.retain(|_, _| waiting.is_some());
            }
        }
        // A refusal is remembered too, or another try that is still on its way could be carried out after it.
        // Polls, and refusals for lack of space, would fill the log, so they are only if they may be retries.
        let now = self.partition.context.partitions.now();
        let lacks_space = |kind| matches!(kind, ErrorKind::NoSpace | ErrorKind::OverQuota);
        let is_cheap = self.is_poll || reply.as_ref().is_err_and(|error| lacks_space(error.kind));
        if let Some(id) = call.id.filter(|_| waiting.is_none())
            && (!is_cheap || self.has_writes() || call.resent || now.since(id.issued) > RETRY_AGE)
        {
            self.local.writes.insert(outcome::key(&self.home.bytes, id), Some(outcome::store(&reply)?));
        }
        let committed = self.commit().await?;
        Ok(waiting.map_or(Ending::Reply(reply, committed), Ending::Wait))
    }

    /// What an earlier try of the request returned, or why it cannot be carried out.
    async fn recall(&mut self, id: RequestId) -> Result<Option<Result<Message>>> {
        let home = self.home.clone();
        if let Some(row) = self.get_key(&home, outcome::key(&home.bytes, id)).await? {
            self.partition.context.host.reach(points::REQUEST_REPEATED);
            return Ok(Some(outcome::recall(&row)));
        }
        // Only now, since the outcome could have been dropped during the read.
        let refusal = if id.issued < self.partition.look(|state| state.outcome_floor) {
            ErrorKind::Expired.because("the request is too old for the stamp to know whether it was carried out")
        } else if id.issued.since(self.partition.context.partitions.now()) > FURTHEST_AHEAD {
            ErrorKind::Invalid.because("the request is dated in the future; check the client's clock")
        } else {
            return Ok(None);
        };
        Ok(Some(Err(refusal)))
    }

    async fn await_change(&self, limit: Duration) -> Result<()> {
        let (limit, mut since) =
            (if self.remote.is_empty() { limit } else { limit.min(REMOTE_POLL) }, self.snapshot.at);
        let changed = self
            .partition
            .until(|state| state.has_changed(&self.local.reads, std::mem::replace(&mut since, state.latest())));
        timeout(limit, changed).await.unwrap_or(Ok(()))
    }

    /// The names to queue for, those that were written before those that were read.
    fn names(&self) -> BTreeSet<PartitionName> {
        let Part { writes, reads, .. } = &self.local;
        let local = writes.keys().chain(&reads.keys).chain(reads.ranges.iter().map(|range| &range.start));
        let local = local.map(|key| self.home.table.name(key.name.clone()));
        let (written, read): (Vec<_>, Vec<_>) = self.remote.iter().partition(|(_, part)| !part.writes.is_empty());
        let mut names = BTreeSet::from([self.home.clone()]);
        for name in written
            .iter()
            .map(|(name, _)| (*name).clone())
            .chain(local)
            .chain(read.iter().map(|(name, _)| (*name).clone()))
        {
            if names.len() < MOST_TURNS {
                names.insert(name);
            }
        }
        names
    }
}
