//! Reads of the past. A pin keeps every version from its time on, until it expires. A kept moment keeps just those
//! of its own time, until it is released. Any other old version is dropped by the next checkpoint.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::log::{Commit, Pinning};
use super::{Partition, Snapshot, State, conflict};
use crate::NameRange;
use crate::store::Retention;

/// Pins within about a second of each other are kept as one.
const PIN_GRAIN: u64 = 1 << 30;

/// Keeps the versions that a read `at` that time or later sees.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Pin {
    pub(super) at: Timestamp,
    pub(super) until: Timestamp,
}

/// From the time of each to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Pins(BTreeMap<Timestamp, Timestamp>);

impl Pins {
    pub(super) fn add(&mut self, pin: Pin) {
        let until = self.0.entry(Timestamp(pin.at.0 / PIN_GRAIN * PIN_GRAIN)).or_default();
        *until = pin.until.max(*until);
    }

    pub(super) fn add_all(&mut self, other: Self) {
        other.0.into_iter().for_each(|(at, until)| self.add(Pin { at, until }));
    }

    fn oldest(&mut self, now: Timestamp) -> Option<Timestamp> {
        self.0.retain(|_, until| *until > now);
        self.0.keys().next().copied()
    }
}

impl State {
    pub(super) fn pin(&mut self, lifetime: Duration) -> Result<Timestamp> {
        let at = self.tick();
        let pin = Pin { at, until: at.plus(lifetime) };
        self.pins.add(pin);
        self.append(Commit::pinning(Pinning::Pin(pin), at))
    }

    /// What reads from now on can ask for.
    pub(super) fn retention(&mut self) -> Retention {
        let now = self.clock.now();
        self.promises.retain(|_, promise| promise.until > now);
        let promised = self.promises.values().map(|promise| promise.at);
        let horizon = promised.chain(self.pins.oldest(now)).fold(self.latest, Timestamp::min);
        Retention { horizon: horizon.max(self.floor), keeps: self.keeps.clone(), outcome_floor: self.outcome_floor }
    }

    /// Fails unless the layers have what these names held at that time. A run that a checkpoint has overtaken gets a
    /// conflict, and so is repeated.
    pub(super) fn check_kept(&self, at: Timestamp, names: impl FnOnce() -> NameRange) -> Result<()> {
        if at >= self.layers.horizon {
            return Ok(());
        }
        let (names, mut keeps) = (names(), self.keeps.between(at, at.next()).peekable());
        if keeps.peek().is_none() {
            return Err(conflict());
        }
        if keeps.any(|kept| kept.covers(&names)) { Ok(()) } else { Err(not_kept()) }
    }
}

impl Partition {
    /// Keeps the present readable for `lifetime`, through any crash, and yields its time.
    pub(crate) async fn pin(&self, lifetime: Duration) -> Result<Timestamp> {
        let at = self.change(|state| state.pin(lifetime))?;
        self.synced(at).await.map(|()| at)
    }

    /// The snapshot at a time that was pinned or kept.
    pub(crate) fn pinned(&self, at: Timestamp) -> Result<Snapshot> {
        let state = self.state.lock();
        if !(state.layers.horizon..=state.latest).contains(&at) && state.keeps.between(at, at.next()).next().is_none() {
            return Err(not_kept());
        }
        Ok(Snapshot { at, doubtful: state.doubtful_at(at).cloned().collect() })
    }

    /// As [`Self::pinned`], once the name is not in doubt.
    pub(crate) async fn snapshot_at(&self, name: &Bytes, at: Timestamp) -> Result<Snapshot> {
        self.until_certain(&NameRange::only(name.clone()), at).await?;
        self.pinned(at)
    }
}

fn not_kept() -> Error {
    ErrorKind::Expired.because("the snapshot is no longer kept; start the query again")
}
