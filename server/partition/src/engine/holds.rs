//! The names that transactions across partitions have to themselves, and the ways to wait for them.
//!
//! A held name is in doubt: its holder may have committed elsewhere already, so what is stored under it cannot be told.

use std::collections::BTreeSet;

use bytes::Bytes;
use tokio::time::Instant;
use wasctl_proto::{Result, Timestamp};

use super::{Partition, State, TransactionId, conflict};
use crate::{NameRange, PartitionName};

/// A transaction across partitions has a name to itself, from before it is decided until it is applied.
#[derive(Clone)]
pub(super) struct Hold {
    pub(super) owner: TransactionId,
    /// None in the partition that decides, where a hold is in memory only.
    pub(super) prepared: Option<Prepared>,
}

#[derive(Clone)]
pub(super) struct Prepared {
    pub(super) at: Timestamp,
    pub(super) home: PartitionName,
    pub(super) since: Instant,
}

impl State {
    pub(crate) fn check_free<'a>(
        &self,
        owner: TransactionId,
        mut names: impl Iterator<Item = &'a Bytes>,
    ) -> Result<()> {
        let held = names.any(|name| self.holds.get(name).is_some_and(|hold| hold.owner != owner));
        if held { Err(conflict()) } else { Ok(()) }
    }

    pub(crate) fn hold(&mut self, owner: TransactionId, names: &BTreeSet<Bytes>) -> Result<()> {
        self.check_free(owner, names.iter())?;
        self.holds.extend(names.iter().map(|name| (name.clone(), Hold { owner, prepared: None })));
        Ok(())
    }

    /// Lets go of what is held in memory. An intent stays until it is resolved.
    pub(crate) fn release(&mut self, owner: TransactionId) {
        self.holds.retain(|_, hold| hold.owner != owner || hold.prepared.is_some());
    }

    /// The names whose holders may yet commit at this time or before. Any other is decided after its intent's time,
    /// or by this partition's clock.
    pub(super) fn doubtful_at(&self, at: Timestamp) -> impl Iterator<Item = &Bytes> {
        let is_older = move |hold: &Hold| hold.prepared.as_ref().is_some_and(|prepared| prepared.at < at);
        self.holds.iter().filter(move |(_, hold)| is_older(hold)).map(|(name, _)| name)
    }

    /// The time of the intent that this transaction has under the name, if any.
    pub(super) fn prepared_at(&self, name: &Bytes, owner: TransactionId) -> Option<Timestamp> {
        Some(self.holds.get(name).filter(|hold| hold.owner == owner)?.prepared.as_ref()?.at)
    }
}

impl Partition {
    /// Waits until nobody holds the name.
    pub(crate) async fn until_free(&self, name: &Bytes) -> Result<()> {
        self.until(|state| !state.holds.contains_key(name)).await
    }

    /// Waits for the transactions that hold any of these names now. They may have been acknowledged already.
    pub(super) async fn settle(&self, names: &NameRange) -> Result<()> {
        let holders = self.look(|state| {
            let held = state.holds.iter().filter(|(name, _)| names.contains(name));
            held.map(|(name, hold)| (name.clone(), hold.owner)).collect::<Vec<_>>()
        });
        let is_over = |state: &State| {
            holders.iter().all(|(name, owner)| state.holds.get(name).is_none_or(|hold| hold.owner != *owner))
        };
        self.until(is_over).await
    }

    /// Waits until no holder of these names can commit at this time or before.
    pub(super) async fn until_certain(&self, names: &NameRange, at: Timestamp) -> Result<()> {
        self.until(|state| !state.doubtful_at(at).any(|name| names.contains(name))).await
    }
}
