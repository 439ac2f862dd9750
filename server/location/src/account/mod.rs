//! Where one account is, and what each stamp has to do about it. `task` has the steps by which that changes.
//!
//! Each stamp's [`Duty`] follows from the account's state. A change of duty leaves a *post* pending, under a new
//! epoch, until that stamp has carried it out. A stamp refuses epochs lower than one that it has seen.
//!
//! Two primaries are ruled out by order alone. `primary` changes only once the old one has confirmed its pause, or
//! its lease has been withheld for longer than a lease lasts.

mod task;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wasctl_proto::Epoch;

pub use self::task::Order;
pub(crate) use self::task::{Event, Stage, Task, no_secondary};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    /// The same on every stamp. It is also when the account was made.
    pub id: u64,
    /// That of the last change.
    pub epoch: Epoch,
    pub primary: String,
    pub secondaries: BTreeSet<String>,
    /// Primaries that a forced failover left behind. They keep what they have.
    pub formers: BTreeSet<String>,
    /// Until the new primary has taken over.
    pub(crate) arrival: Option<Arrival>,
    /// It is deleted, and stays until each stamp has let go of it.
    pub(crate) closed: bool,
    pub(crate) task: Option<Task>,
    /// The stamps that have yet to take up their duty, each with the epoch in which that changed.
    pub(crate) posts: BTreeMap<String, Epoch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Arrival {
    /// None if that stamp has been removed.
    from: Option<String>,
    fate: Fate,
    since: Epoch,
}

/// What becomes of the old primary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    Emptied,
    Secondary,
    Former,
}

/// What a stamp is to be for an account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duty {
    Create,
    Delete,
    Primary { leased: bool, paused: bool, ships_to: BTreeSet<String> },
    Secondary,
    Former,
    Gone,
}

/// How a secondary becomes the primary.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Promotion {
    /// It stays the same though the post is replaced.
    pub epoch: Epoch,
    /// The old primary, if that may follow the new one later.
    pub follower: Option<String>,
    pub forced: bool,
}

impl Account {
    pub(crate) fn new(id: u64, primary: String) -> Self {
        let (secondaries, formers, posts) = Default::default();
        Self { id, epoch: Epoch(0), primary, secondaries, formers, arrival: None, closed: false, task: None, posts }
    }

    pub fn job(&self) -> Option<u64> {
        self.task.as_ref().map(|task| task.job.id)
    }

    pub(crate) fn stage(&self) -> Option<&Stage> {
        self.task.as_ref().map(|task| &task.stage)
    }

    pub(crate) fn is_leased_to(&self, stamp: &str) -> bool {
        self.primary == stamp && !matches!(self.stage(), Some(Stage::Fencing(_)))
    }

    /// Whether its job is making a copy on `stamp`.
    pub(crate) fn is_bound_for(&self, stamp: &str) -> bool {
        use Stage::{CatchingUp, Leasing, Pausing, Seeding};
        matches!(self.stage(), Some(Leasing(to) | Seeding { to, .. } | CatchingUp(to, _) | Pausing(to, _)) if to == stamp)
    }

    /// The stamps that hold a copy or are getting one.
    pub(crate) fn followers(&self) -> impl Iterator<Item = &String> {
        let incoming = match self.stage() {
            Some(Stage::CatchingUp(to, _) | Stage::Pausing(to, _)) => Some(to),
            _ => None,
        };
        self.secondaries.iter().chain(incoming.filter(|to| !self.secondaries.contains(*to)))
    }

    /// The old primary, until the new one has taken over.
    pub(crate) fn leaving(&self) -> Option<&String> {
        self.arrival.as_ref()?.from.as_ref()
    }

    /// The stamp that the account goes to if its primary is lost. It is known to have a whole copy.
    pub(crate) fn heir(&self) -> Option<&String> {
        self.leaving().or(match self.stage() {
            Some(Stage::Pausing(to, _)) => Some(to),
            Some(Stage::CatchingUp(..)) => None,
            _ => self.formers.first().filter(|_| self.formers.len() == 1),
        })
    }

    /// Every stamp that has anything of the account, or may have.
    pub(crate) fn stamps(&self) -> BTreeSet<String> {
        let others = self.followers().chain(&self.formers).chain(self.posts.keys()).chain(self.leaving());
        others.chain([&self.primary]).cloned().collect()
    }

    /// None for an old primary, which stays as it is until the new one has taken over.
    pub(crate) fn duty(&self, stamp: &str) -> Option<Duty> {
        Some(match self.stage() {
            _ if self.closed => Duty::Gone,
            _ if self.leaving().is_some_and(|from| from == stamp) => return None,
            Some(Stage::Opening) => Duty::Create,
            Some(Stage::Closing) if stamp == self.primary => Duty::Delete,
            stage if stamp == self.primary => Duty::Primary {
                leased: !self.secondaries.is_empty()
                    || matches!(stage, Some(Stage::Leasing(_)))
                    || self.arrival.as_ref().is_some_and(|arrival| arrival.fate == Fate::Secondary),
                paused: matches!(stage, Some(Stage::Pausing(..))),
                ships_to: self.followers().filter(|to| !self.posts.contains_key(*to)).cloned().collect(),
            },
            _ if self.followers().any(|follower| follower == stamp) => Duty::Secondary,
            _ if self.formers.contains(stamp) => Duty::Former,
            _ => Duty::Gone,
        })
    }

    pub(crate) fn promotion(&self) -> Option<Promotion> {
        self.arrival.as_ref().map(|Arrival { from, fate, since }| Promotion {
            epoch: *since,
            follower: from.clone().filter(|_| *fate != Fate::Emptied),
            forced: *fate == Fate::Former,
        })
    }

    /// Posts each duty that differs from what it was `before`.
    pub(crate) fn post_changes(&mut self, before: &Self, epoch: Epoch) {
        self.epoch = epoch;
        let stamps = &before.stamps() | &self.stamps();
        // Whom the primary ships to depends on the others' posts, so it comes last.
        let (primary, others): (Vec<_>, Vec<_>) = stamps.into_iter().partition(|stamp| *stamp == self.primary);
        for stamp in others.into_iter().chain(primary) {
            match self.duty(&stamp) {
                None => drop(self.posts.remove(&stamp)),
                duty if duty != before.duty(&stamp) => drop(self.posts.insert(stamp, epoch)),
                _ => {}
            }
        }
        if let Some(task) = self.task.as_mut().filter(|task| before.stage() != Some(&task.stage)) {
            task.since = epoch;
        }
        if let Some(arrival) = self.arrival.as_mut().filter(|_| before.primary != self.primary) {
            arrival.since = epoch;
        }
    }
}
