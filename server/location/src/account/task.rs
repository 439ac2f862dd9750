//! The stages of an account's job. An order begins one, and the stamps' answers and the steward's events move it on:
//!
//! ```text
//! create, delete            Opening, Closing ─────────────┐
//! replicate                 Leasing ───► Seeding ─────────┤
//! migrate, fail over        CatchingUp ◄──► Pausing ──────┼──► Finishing
//! fail over by force        Fencing ──────────────────────┘
//! ```

use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, Error, ErrorKind, Result, Timestamp};

use super::{Account, Arrival, Fate};
use crate::{Job, Roster, Verdict};

const MOST_SECONDARIES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) job: Job,
    pub(crate) stage: Stage,
    /// When the stage began. What was observed in an earlier one does not count.
    pub(crate) since: Epoch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    Opening,
    Closing,
    /// The primary has to need the lease before there is a secondary to fail over to.
    Leasing(String),
    Seeding {
        to: String,
        is_new: bool,
    },
    CatchingUp(String, Fate),
    Pausing(String, Fate),
    /// The lease is withheld.
    Fencing(Option<String>),
    /// The verdict is known, and the stamps are carrying out their last posts.
    Finishing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    Replicate(String),
    StopReplicating(String),
    Migrate(String),
    FailOver(String),
    /// To this secondary, or else to the freshest.
    Force(Option<String>),
    Close,
}

/// What the steward saw while it watched a stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    CaughtUp,
    Flushed,
    FlushFailed,
    /// The lease has run out, and this secondary holds all that was written before that time.
    Chosen(String, Timestamp),
    Finished(Timestamp),
}

impl Account {
    fn enter(&mut self, stage: Stage) {
        self.task.iter_mut().for_each(|task| task.stage = stage.clone());
    }

    fn conclude(&mut self, verdict: Verdict) {
        self.enter(Stage::Finishing);
        self.task.iter_mut().for_each(|task| task.job.verdict = Some(verdict.clone()));
    }

    /// Yields the job, which has ended.
    fn end(&mut self, now: Timestamp) -> Option<Job> {
        self.task.take().map(|task| Job { ended: Some(now), ..task.job })
    }

    /// Begins `job`, and yields any that it displaces. After an error the account is to be thrown away.
    pub(crate) fn begin(&mut self, order: Order, job: Job, roster: &Roster) -> Result<Option<Job>> {
        let displaced = self.make_way(&order, job.started)?;
        self.task = Some(Task { job, stage: Stage::Finishing, since: self.epoch });
        match order {
            Order::Replicate(to) | Order::StopReplicating(to) if to == self.primary => {
                return Err(ErrorKind::Conflict.because(format_args!("stamp {to} is its primary; name another stamp")));
            }
            Order::Migrate(to) | Order::FailOver(to) | Order::Force(Some(to)) if to == self.primary => {
                self.conclude(Verdict::Done(format!("it is on stamp {to} already")));
            }
            Order::Replicate(to) if self.secondaries.contains(&to) => self.enter(Stage::Seeding { to, is_new: false }),
            Order::Replicate(_) if self.secondaries.len() >= MOST_SECONDARIES => {
                return Err(ErrorKind::Conflict.because(format_args!("it has {MOST_SECONDARIES} secondaries already")));
            }
            Order::Replicate(to) => {
                roster.serving(&to)?;
                self.enter(Stage::Leasing(to));
                if !self.secondaries.is_empty() {
                    self.add_secondary();
                }
            }
            Order::StopReplicating(at) => {
                roster.stamp(&at)?;
                self.secondaries.remove(&at);
                self.formers.remove(&at);
                self.conclude(Verdict::Done(format!("stamp {at} keeps no copy of it")));
            }
            Order::Migrate(to) => {
                roster.serving(&to)?;
                self.formers.remove(&to);
                self.enter(Stage::CatchingUp(to, Fate::Emptied));
            }
            Order::FailOver(to) | Order::Force(Some(to)) if !self.secondaries.contains(&to) => {
                return Err(ErrorKind::Conflict
                    .because(format_args!("stamp {to} is not one of its secondaries; see `wasctl account show`")));
            }
            Order::FailOver(to) => self.enter(Stage::CatchingUp(to, Fate::Secondary)),
            Order::Force(_) if self.secondaries.is_empty() => return Err(no_secondary()),
            Order::Force(to) => self.enter(Stage::Fencing(to)),
            Order::Close if self.posts.contains_key(&self.primary) => {
                return Err(ErrorKind::Unavailable.because(format_args!("stamp {} has yet to answer", self.primary)));
            }
            Order::Close => self.enter(Stage::Closing),
        }
        Ok(displaced)
    }

    /// One job at a time. A forced failover cannot wait for a job that may be waiting for the lost stamp.
    fn make_way(&mut self, order: &Order, now: Timestamp) -> Result<Option<Job>> {
        let Some(Task { job, stage, .. }) = self.task.clone() else { return Ok(None) };
        match (order, &stage) {
            (_, Stage::Finishing) if self.arrival.is_none() => {}
            (Order::Force(_), Stage::Finishing) => {}
            (Order::Force(_), _) => self.conclude(Verdict::Cancelled("a forced failover took its place".into())),
            _ => {
                return Err(ErrorKind::Conflict.because(format_args!(
                    "job {0} ({1}) is under way; run `wasctl job wait {0}` or `wasctl job cancel {0}`",
                    job.id, job.title
                )));
            }
        }
        Ok(self.end(now))
    }

    /// Past the moment at which the primary changes, there is no way back.
    pub(crate) fn cancel(&mut self) {
        match self.stage().cloned() {
            None | Some(Stage::Opening | Stage::Closing | Stage::Finishing) => return,
            Some(Stage::Seeding { to, is_new: true }) => drop(self.secondaries.remove(&to)),
            Some(_) => {}
        }
        self.conclude(Verdict::Cancelled(format!("the account stays as it was, on stamp {}", self.primary)));
    }

    /// `stamp` has carried out its post, or has refused to make or delete the account.
    pub(crate) fn settle(&mut self, stamp: &str, epoch: Epoch, refusal: Option<Error>) {
        if self.posts.get(stamp) != Some(&epoch) {
            return;
        }
        self.posts.remove(stamp);
        if stamp != self.primary {
            return;
        }
        match self.arrival.take() {
            Some(Arrival { from, fate: Fate::Secondary, .. }) => self.secondaries.extend(from),
            Some(Arrival { from, fate: Fate::Former, .. }) => self.formers.extend(from),
            _ => {}
        }
        match (self.stage(), refusal) {
            (Some(stage @ (Stage::Opening | Stage::Closing)), refusal) => {
                self.closed = if *stage == Stage::Closing { refusal.is_none() } else { refusal.is_some() };
                self.conclude(refusal.map_or(Verdict::Done("done".into()), Verdict::Refused));
            }
            _ => self.add_secondary(),
        }
    }

    /// For when the primary is known to need the lease.
    fn add_secondary(&mut self) {
        if let Some(Stage::Leasing(to)) = self.stage().cloned() {
            self.formers.remove(&to);
            self.secondaries.insert(to.clone());
            self.enter(Stage::Seeding { to, is_new: true });
        }
    }

    /// Yields the job, if it has ended.
    pub(crate) fn observe(&mut self, since: Epoch, event: Event) -> Option<Job> {
        let stage = self.task.as_ref().filter(|task| task.since == since)?.stage.clone();
        match (stage, event) {
            (Stage::Seeding { to, .. }, Event::CaughtUp) => {
                self.conclude(Verdict::Done(format!("stamp {to} has a whole copy")))
            }
            (Stage::CatchingUp(to, fate), Event::CaughtUp) => self.enter(Stage::Pausing(to, fate)),
            (Stage::Pausing(to, fate), Event::FlushFailed) => self.enter(Stage::CatchingUp(to, fate)),
            (Stage::Pausing(to, fate), Event::Flushed) => self.hand_over(to, fate),
            (Stage::Fencing(_), Event::Chosen(to, kept_until)) if self.secondaries.contains(&to) => {
                self.task.iter_mut().for_each(|task| task.job.kept_until = Some(kept_until));
                self.hand_over(to, Fate::Former);
            }
            (Stage::Finishing, Event::Finished(now)) if self.arrival.is_none() => return self.end(now),
            _ => {}
        }
        None
    }

    fn hand_over(&mut self, to: String, fate: Fate) {
        self.conclude(Verdict::Done(format!("its primary is stamp {to}")));
        self.secondaries.remove(&to);
        let from = Some(std::mem::replace(&mut self.primary, to));
        let unfinished = self.arrival.replace(Arrival { from, fate, since: self.epoch });
        self.formers.extend(unfinished.and_then(|unfinished| unfinished.from));
    }

    /// Does without a stamp that is gone for good. False if that leaves nothing of the account.
    pub(crate) fn lose(&mut self, stamp: &str) -> bool {
        self.secondaries.remove(stamp);
        self.formers.remove(stamp);
        let lost = || Verdict::Cancelled(format!("stamp {stamp} was removed"));
        let is_in_vain = |to: &Option<String>| to.as_deref().map_or(self.secondaries.is_empty(), |to| to == stamp);
        if self.is_bound_for(stamp) || matches!(self.stage(), Some(Stage::Fencing(to)) if is_in_vain(to)) {
            self.conclude(lost());
        }
        if self.primary != stamp || self.closed {
            return true;
        }
        // This is a forced failover: the lost stamp may have acknowledged more, and the heir may hold half a round.
        let Some(heir) = self.heir().cloned() else { return false };
        self.formers.remove(&heir);
        (self.primary, self.arrival) = (heir, Some(Arrival { from: None, fate: Fate::Former, since: self.epoch }));
        self.conclude(lost());
        true
    }
}

pub(crate) fn no_secondary() -> Error {
    ErrorKind::Conflict.because("it has no secondary to fail over to; `wasctl account replicate` makes one")
}
