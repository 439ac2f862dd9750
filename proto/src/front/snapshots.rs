//! Snapshots of containers.

use super::{Client, no_container};
use crate::api::snapshot_schedule::Keep;
use crate::api::{DestroyContainer, ListSnapshots, Snapshot, SnapshotSchedule};
use crate::{ErrorKind, Result, Timestamp};

/// The directory, in each container on a mount, that holds its snapshots.
pub const SNAPSHOTS_DIRECTORY: &str = ".was-snapshots";
/// Starts the names of the snapshots that a schedule takes, and of no others.
pub const SCHEDULED_PREFIX: &str = "auto-";

impl Snapshot {
    pub fn is_scheduled(&self) -> bool {
        self.name.starts_with(SCHEDULED_PREFIX)
    }
}

impl SnapshotSchedule {
    /// Those of `snapshots`, which are oldest first, that go when the schedule takes one more `now`.
    pub fn surplus<'a>(&self, snapshots: &'a [Snapshot], now: Timestamp) -> Vec<&'a Snapshot> {
        let mut own: Vec<_> = snapshots.iter().filter(|snapshot| snapshot.is_scheduled()).collect();
        match self.keep {
            Some(Keep::Count(count)) => own.truncate((own.len() + 1).saturating_sub(count as usize)),
            Some(Keep::Seconds(age)) => own.retain(|snapshot| now.since(Timestamp(snapshot.created)).as_secs() >= age),
            None => own.clear(),
        }
        own
    }
}

/// These need an account's key.
impl Client {
    /// `container` is its number.
    pub async fn snapshot(&self, container: u64, name: &str) -> Result<Snapshot> {
        let found = self.call(ListSnapshots { container, name: Some(name.into()) }).await?.snapshots.pop();
        found.ok_or_else(|| ErrorKind::NotFound.because(format_args!("the container has no snapshot {name:?}")))
    }

    /// Deletes a container with its contents and its snapshots.
    pub async fn destroy_container(&self, name: &str) -> Result<()> {
        match self.call(DestroyContainer { name: name.into() }).await {
            Err(error) if error.kind == ErrorKind::NotFound => Err(no_container(name)),
            outcome => outcome.map(drop),
        }
    }
}
