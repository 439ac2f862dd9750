//! Commits a run. Within one partition that is a single step.
//!
//! Across partitions, every written name is held first, here in memory and elsewhere by an intent.
//! Then all reads are confirmed, which makes that moment the transaction's place in the serial order.
//! The decision goes into this partition's log with its own writes.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::{MAX_TRANSACTION_BYTES, Part, Transaction};
use crate::engine::{Partition, State, TransactionId, Verdict, conflict};
use crate::name::{Key, Space};
use crate::protocol::{Prepare, Request, Validate};
use crate::row::Write;
use crate::{MAX_ROW_BYTES, PartitionName, Row, Table, points};

/// More than the log needs to frame one write.
const WRITE_OVERHEAD: usize = 64;
/// Deleting can take a few small rows of bookkeeping, so this much growth is allowed in a full stamp.
const SMALL_GROWTH: i64 = 1 << 10;
/// A row with nothing in it, or a number that has become longer. A mount needs such rows before it can delete.
const NO_GROWTH: i64 = 8;

impl Part {
    fn growth(&self, key: &Key, row: Option<&Row>) -> i64 {
        let before = self.seen.get(key).map_or(0, |seen| seen.live_bytes);
        if key.space == Space::Rows { row.map_or(0, Row::live_bytes) - before } else { 0 }
    }

    fn to_validate(&self, owner: TransactionId) -> Validate {
        Validate { owner, view: self.view, reads: self.reads.clone(), notes: self.notes.values().cloned().collect() }
    }
}

/// Lets go of a transaction's names however its commit ends. Until it has decided, that aborts it.
struct Holding<'a> {
    partition: &'a Arc<Partition>,
    owner: TransactionId,
    undecided: Vec<PartitionName>,
}

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        let owner = self.owner;
        let release = |state: &mut State| {
            state.release(owner);
            Ok(())
        };
        self.partition.change(release).ok();
        for name in self.undecided.drain(..) {
            let partitions = self.partition.context.partitions.clone();
            self.partition
                .spawn(async move { partitions.ask::<()>(&name, Request::Resolve(owner, Verdict::Aborted)).await });
        }
    }
}

impl Transaction {
    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.remote.values().chain([&self.local])
    }

    fn writes_of(&self, table: Table, part: &Part) -> Vec<Write> {
        let write = |(key, row): (&Key, &Option<Row>)| Write {
            key: key.clone(),
            growth: part.growth(key, row.as_ref()),
            share: self.share(table, part, key, row.as_ref()),
            row: row.clone(),
        };
        part.writes.iter().map(write).collect()
    }

    /// Whether the run has written anything so far.
    pub fn has_writes(&self) -> bool {
        self.parts().any(|part| !part.writes.is_empty())
    }

    /// Fails if the stamp is full and the transaction would store more in it.
    pub(super) fn claim_room(&self) -> Result<()> {
        let writes =
            || self.parts().flat_map(|part| part.writes.iter().map(move |(key, row)| (part, key, row.as_ref())));
        let growth: i64 = writes().map(|(part, key, row)| part.growth(key, row)).sum();
        let attaches = writes().any(|(_, _, row)| row.is_some_and(Row::has_attached));
        let is_little = !attaches && growth <= SMALL_GROWTH;
        let deletes = || writes().any(|(_, key, row)| key.space == Space::Rows && row.is_none());
        if is_little && (growth <= NO_GROWTH || deletes()) {
            Ok(())
        } else {
            self.partition.context.room.claim(is_little)
        }
    }

    /// Yields the time of the commit, if anything was written. It is not synced yet.
    pub(super) async fn commit(&mut self) -> Result<Option<Timestamp>> {
        let has_writes = self.has_writes();
        let changes = has_writes || self.parts().any(|part| !part.notes.is_empty());
        if !changes && (self.is_pinned || self.remote.is_empty()) {
            return Ok(None);
        }
        self.check_limits()?;
        if has_writes && !self.remote.is_empty() {
            return Box::pin(self.commit_across()).await.map(Some);
        }
        if has_writes {
            let commit = |state: &mut State, writes| self.confirm(state).and_then(|()| state.write(writes));
            return self.partition.commit(self.writes_of(self.home.table, &self.local), commit).await.map(Some);
        }
        Box::pin(self.validate_remote_reads()).await?;
        self.snapshot.at = self.partition.change(|state| self.confirm(state).map(|()| state.latest()))?;
        Ok(None)
    }

    /// Checks the local reads for the last time, and sets the notes.
    fn confirm(&self, state: &mut State) -> Result<()> {
        let Part { reads, writes, notes, .. } = &self.local;
        if self.deadline.is_some_and(|deadline| self.partition.context.partitions.now() > deadline) {
            return Err(conflict());
        }
        state.validate(self.id, reads, self.snapshot.at)?;
        state.check_free(self.id, writes.keys().map(|key| &key.name).chain(notes.keys()))?;
        state.set_notes(notes.values().cloned().collect());
        Ok(())
    }

    async fn validate_remote_reads(&self) -> Result<()> {
        let partitions = &self.partition.context.partitions;
        let unwritten = self.remote.iter().filter(|(_, part)| part.writes.is_empty());
        let asking =
            unwritten.map(|(name, part)| partitions.ask::<()>(name, Request::Validate(part.to_validate(self.id))));
        try_join_all(asking).await.map(drop)
    }

    async fn commit_across(&self) -> Result<Timestamp> {
        let (partition, owner, home) = (&self.partition, self.id, &self.home.bytes);
        let names: BTreeSet<_> = self.local.writes.keys().map(|key| &key.name).chain([home]).cloned().collect();
        partition.change(|state| {
            state.validate(owner, &self.local.reads, self.snapshot.at)?;
            state.hold(owner, &names)
        })?;
        let written = || self.remote.iter().filter(|(_, part)| !part.writes.is_empty());
        let mut holding = Holding { partition, owner, undecided: written().map(|(name, _)| name.clone()).collect() };

        let preparing = written().map(|(name, part)| {
            let prepare = Prepare {
                validate: part.to_validate(owner),
                home: self.home.clone(),
                writes: self.writes_of(name.table, part),
            };
            partition.context.partitions.ask::<()>(name, Request::Prepare(prepare))
        });
        // All are awaited, so that no abort overtakes the intent that it is meant for.
        join_all(preparing).await.into_iter().collect::<Result<()>>()?;
        if !holding.undecided.is_empty() {
            partition.context.host.press(points::TWO_PHASE_AFTER_PREPARE).await?;
        }
        self.validate_remote_reads().await?;

        let commit = |state: &mut State, writes| {
            self.confirm(state)?;
            state.release(owner);
            if holding.undecided.is_empty() {
                return Ok((state.write(writes)?, None));
            }
            let decision = state.decide((home, owner), std::mem::take(&mut holding.undecided), writes)?;
            Ok((decision.at, Some(decision)))
        };
        let (at, decision) = partition.commit(self.writes_of(self.home.table, &self.local), commit).await?;
        if let Some(decision) = decision {
            let (this, home) = (partition.clone(), home.clone());
            partition.spawn(async move { this.announce(&home, decision).await });
        }
        Ok(at)
    }

    fn check_limits(&self) -> Result<()> {
        if self.is_pinned {
            return Err(ErrorKind::Invalid.because("a snapshot cannot be changed"));
        }
        let mut total = 0;
        for (key, row) in self.parts().flat_map(|part| &part.writes) {
            key.check()?;
            let size = row.as_ref().map_or(0, Row::size);
            if size > MAX_ROW_BYTES {
                return Err(ErrorKind::TooLarge.because(format_args!("a row holds {MAX_ROW_BYTES} bytes, not {size}")));
            }
            total += WRITE_OVERHEAD + key.size() + size + row.as_ref().map_or(0, Row::attached_bytes);
        }
        if total > MAX_TRANSACTION_BYTES {
            let refusal = format!("a transaction writes {MAX_TRANSACTION_BYTES} bytes at most, not {total}");
            return Err(ErrorKind::TooLarge.because(refusal));
        }
        Ok(())
    }
}
