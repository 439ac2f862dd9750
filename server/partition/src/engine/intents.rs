//! Two-phase commit, as each name that takes part sees it.
//!
//! A transaction leaves an intent under each name that it writes in another partition, then commits its
//! decision with its own partition's changes. Without a decision or a running transaction, it has
//! aborted. The decision is kept until every intent is resolved.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{join, join_all, try_join_all};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_proto::{ErrorKind, Result, Timestamp, decode, encode};

use super::log::Commit;
use super::{Partition, Snapshot, State, TransactionId, conflict};
use crate::name::{Key, PartitionName, Space};
use crate::points;
use crate::protocol::{Prepare, Request, Validate};
use crate::row::{Row, Write};

/// A transaction that has not been heard of for this long is asked after.
const PATIENCE: Duration = Duration::from_millis(500);
/// How long a turn is kept for a transaction that runs elsewhere.
const LOAN: Duration = Duration::from_millis(250);
/// No transaction runs for this long.
const LONGEST_RUN: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Intent {
    pub(super) owner: TransactionId,
    pub(super) home: PartitionName,
    /// Each with the number of its blobs. Those are the blobs of the intent's row, which keeps them alive.
    writes: Vec<(Write, usize)>,
}

impl Intent {
    fn row(owner: TransactionId, home: PartitionName, writes: Vec<Write>) -> Result<Row> {
        let mut blobs = Vec::new();
        let strip = |mut write: Write| {
            let own = write.row.as_mut().map(|row| std::mem::take(&mut row.blobs)).unwrap_or_default();
            let count = own.len();
            blobs.extend(own);
            (write, count)
        };
        let value = encode(&Self { owner, home, writes: writes.into_iter().map(strip).collect() })?;
        Ok(Row { value, blobs })
    }

    pub(super) fn from_row(row: &Row) -> Result<Self> {
        decode(&row.value)
    }

    fn writes(row: Row) -> Result<Vec<Write>> {
        let (intent, mut blobs) = (Self::from_row(&row)?, row.blobs.into_iter());
        let restore = |(mut write, count): (Write, usize)| {
            write.row.iter_mut().for_each(|row| row.blobs.extend(blobs.by_ref().take(count)));
            write
        };
        Ok(intent.writes.into_iter().map(restore).collect())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub(crate) owner: TransactionId,
    pub(crate) at: Timestamp,
    pub(crate) participants: Vec<PartitionName>,
}

impl Decision {
    fn key(home: &Bytes, owner: TransactionId) -> Key {
        Key::new(Space::Decisions, home, [owner.run, owner.began.0].map(u64::to_be_bytes).concat())
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Aborted,
    Committed(Timestamp),
}

impl State {
    /// Commits the writes of the home partition, and with them those of every participant.
    pub(crate) fn decide(
        &mut self,
        (home, owner): (&Bytes, TransactionId),
        participants: Vec<PartitionName>,
        mut writes: Vec<Write>,
    ) -> Result<Decision> {
        let decision = Decision { owner, at: self.tick(), participants };
        writes.push(Write::internal(Decision::key(home, owner), Some(Row::new(encode(&decision)?))));
        self.append(Commit::of(writes, decision.at, decision.at))?;
        Ok(decision)
    }
}

impl Partition {
    fn check(&self, state: &mut State, name: &Bytes, validate: Validate) -> Result<()> {
        let Validate { owner, view, reads, notes } = validate;
        state.check_free(owner, [name].into_iter())?;
        if let Some(view) = view {
            if view.run != self.run {
                return Err(conflict());
            }
            state.validate(owner, &reads, view.at)?;
        }
        state.set_notes(notes);
        Ok(())
    }

    /// Confirms the reads of a name that the transaction does not write.
    pub(crate) async fn validate(&self, name: &Bytes, validate: Validate) -> Result<()> {
        let _turn = self.turns.lent.lock().remove(&(validate.owner, name.clone()));
        self.change(|state| self.check(state, name, validate))?;
        self.confirm_lease().await
    }

    /// Confirms the reads of a name, and holds it until the transaction is resolved.
    pub(crate) async fn prepare(&self, name: &Bytes, Prepare { validate, home, writes }: Prepare) -> Result<()> {
        let owner = validate.owner;
        let turn = self.turns.lent.lock().remove(&(owner, name.clone()));
        let intent = Write::internal(Key::first_of(Space::Intents, name), Some(Intent::row(owner, home, writes)?));
        let prepare = |state: &mut State, writes| match state.prepared_at(name, owner) {
            Some(at) => Ok(at),
            None => self.check(state, name, validate).and_then(|()| state.write(writes)),
        };
        let at = self.commit(vec![intent], prepare).await?;
        drop(turn);
        self.synced(at).await
    }

    /// Applies or drops an intent, and returns once the name durably has none of this transaction's.
    pub(crate) async fn resolve(&self, name: &Bytes, owner: TransactionId, verdict: Verdict) -> Result<()> {
        let key = Key::first_of(Space::Intents, name);
        loop {
            let (at, prepared) = self.look(|state| (state.latest, state.prepared_at(name, owner)));
            let (row, written) = match self.get(&Snapshot::sure_at(at), &key).await {
                Err(error) if error.kind == ErrorKind::Conflict => continue,
                found => found?,
            };
            let (Some(prepared), Some(row)) = (prepared, row) else {
                self.synced(written).await?;
                return self.confirm_lease().await;
            };
            let (mut writes, mut written) = (Vec::new(), prepared);
            // An intent that is newer than the decision is a late copy of one that was applied already.
            if let Verdict::Committed(decided) = verdict
                && prepared < decided
            {
                self.context.partitions.clock().observe(decided);
                (writes, written) = (Intent::writes(row)?, decided);
            }
            let resolved = self.change(|state| {
                if state.prepared_at(name, owner) != Some(prepared) {
                    return Ok(None);
                }
                let at = state.tick();
                let mut commit = Commit::of(writes, written, at);
                commit.entries.push(Write::internal(key.clone(), None).at(at));
                state.append(commit).map(Some)
            })?;
            if let Some(at) = resolved {
                return self.synced(at).await;
            }
        }
    }

    /// What became of a transaction that was sent to `home`, once that is certain.
    pub(crate) async fn verdict(&self, home: &Bytes, owner: TransactionId) -> Result<Verdict> {
        self.until(|state| state.holds.get(home).is_none_or(|hold| hold.owner != owner)).await?;
        match self.look(|state| state.decisions.get(&Decision::key(home, owner)).map(|(decision, _)| decision.at)) {
            Some(at) => self.synced(at).await.map(|()| Verdict::Committed(at)),
            None => self.confirm_lease().await.map(|()| Verdict::Aborted),
        }
    }

    /// Tells the participants of a decision, then forgets it.
    pub(crate) async fn announce(&self, home: &Bytes, decision: Decision) -> Result<()> {
        self.synced(decision.at).await?;
        self.context.host.press(points::TWO_PHASE_AFTER_DECISION).await?;
        let request = || Request::Resolve(decision.owner, Verdict::Committed(decision.at));
        try_join_all(decision.participants.iter().map(|name| self.context.partitions.ask::<()>(name, request())))
            .await?;
        self.context.host.press(points::TWO_PHASE_BEFORE_FORGET).await?;
        self.change(|state| state.write(vec![Write::internal(Decision::key(home, decision.owner), None)]).map(drop))
    }

    /// Keeps the turn on a name for a transaction that has lost a race for it before.
    pub(crate) async fn lend_turn(self: &Arc<Self>, name: &Bytes, owner: TransactionId) -> Result<()> {
        let (turn, loan, this) = (self.turn(name).await?, (owner, name.clone()), self.clone());
        self.turns.lent.lock().insert(loan.clone(), turn);
        self.context.host.spawn(async move {
            sleep(LOAN).await;
            this.turns.lent.lock().remove(&loan);
        });
        Ok(())
    }

    /// Finishes the transactions that a crash or a lost message has left half done.
    pub(super) async fn follow_up(self: Arc<Self>) {
        loop {
            sleep(PATIENCE).await;
            let (mut intents, mut decisions) = (Vec::new(), Vec::new());
            {
                let state = &mut *self.state.lock();
                state.forget(Timestamp(state.clock.now().0.saturating_sub(LONGEST_RUN.as_nanos() as u64)));
                for (name, hold) in &state.holds {
                    let overdue = hold.prepared.as_ref().filter(|prepared| prepared.since.elapsed() >= PATIENCE);
                    intents.extend(overdue.map(|prepared| (name.clone(), hold.owner, prepared.home.clone())));
                }
                let overdue = state.decisions.iter().filter(|(_, (_, since))| since.elapsed() >= PATIENCE);
                decisions.extend(overdue.map(|(key, (decision, _))| (key.name.clone(), decision.clone())));
            }
            let asking = intents.iter().map(|(name, owner, home)| async {
                let verdict = self.context.partitions.ask(home, Request::Verdict(*owner)).await?;
                self.context.host.reach(match verdict {
                    Verdict::Committed(_) => points::TWO_PHASE_ASKED_COMMITTED,
                    Verdict::Aborted => points::TWO_PHASE_ASKED_ABORTED,
                });
                self.resolve(name, *owner, verdict).await
            });
            let telling = decisions.iter().map(|(home, decision)| self.announce(home, decision.clone()));
            let (asked, told) = join(join_all(asking), join_all(telling)).await;
            if let Some(error) = asked.into_iter().chain(told).find_map(Result::err) {
                tracing::info!(partition = %self.id, %error, "cannot finish a transaction yet");
            }
        }
    }
}
