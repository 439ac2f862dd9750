//! What stops a version of a blob from being changed or destroyed, and how that may itself be changed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use super::conditions::NANOS_A_SECOND;
use super::{Refusal, Version};

/// A hundred years, with their leap days.
const LONGEST_RETENTION: Duration = Duration::from_hours(36_525 * 24);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Versioning {
    /// It has never been on.
    #[default]
    Off,
    Enabled,
    /// A write makes the key's null version, in place of any other.
    Suspended,
}

/// A retention that counts from when a version was last written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub duration: Duration,
    pub is_locked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Retention {
    pub until: Timestamp,
    /// S3's COMPLIANCE. It can only be extended.
    pub is_locked: bool,
}

/// What protects one version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    pub retention: Option<Retention>,
    pub legal_hold: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LockUpdate {
    Retention(Option<Retention>),
    LegalHold(bool),
}

/// What a new version gets if its writer names no retention. A change leaves the older versions as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DefaultRetention {
    pub period: Period,
    /// How it was given, and is to be shown.
    pub in_years: bool,
}

/// What a container keeps of its blobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub versioning: Versioning,
    /// These two cover every version and snapshot, also those that were there before.
    pub retention: Option<Period>,
    pub legal_hold: bool,
    /// Whether a version may have a [`Lock`] of its own. This stays on.
    pub blob_locks: bool,
    /// S3's Object Lock: `blob_locks`, and versioning that stays on.
    pub object_lock: bool,
    pub default_retention: Option<DefaultRetention>,
    /// From this time on, every transaction reads these rules. Until it is set, all the others are at their defaults.
    pub(crate) watched: Option<Timestamp>,
}

/// What is absent or false stays as it is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RulesUpdate {
    pub versioning: Option<Versioning>,
    pub retention: Option<Option<Period>>,
    pub legal_hold: Option<bool>,
    pub blob_locks: bool,
    pub object_lock: bool,
    pub default_retention: Option<Option<DefaultRetention>>,
}

impl Period {
    /// It ends on a whole second, which every door can spell.
    pub(crate) fn starting(self, start: Timestamp) -> Retention {
        let until = start.plus(self.duration).0.checked_next_multiple_of(NANOS_A_SECOND).unwrap_or(u64::MAX);
        Retention { until: Timestamp(until), is_locked: self.is_locked }
    }
}

impl Retention {
    fn refusal(self) -> Refusal {
        Refusal::Retained { until: self.until, is_locked: self.is_locked }
    }

    /// Whether it can be given to a version now.
    pub(crate) fn check(self, now: Timestamp) -> Result<(), Refusal> {
        if now < self.until && self.until <= now.plus(LONGEST_RETENTION) { Ok(()) } else { Err(Refusal::BadRetention) }
    }
}

impl Lock {
    /// Whether the version may be changed or destroyed. `now` is by the calendar, which no client can push ahead.
    pub(crate) fn require_ended(self, now: Timestamp) -> Result<(), Refusal> {
        match self.retention.filter(|retention| now < retention.until) {
            _ if self.legal_hold => Err(Refusal::Held),
            Some(retention) => Err(retention.refusal()),
            None => Ok(()),
        }
    }

    /// Without a retention that is not locked.
    pub(crate) fn bypassed(self) -> Self {
        Self { retention: self.retention.filter(|retention| retention.is_locked), ..self }
    }

    pub(crate) fn updated(self, update: LockUpdate, bypass: bool, now: Timestamp) -> Result<Self, Refusal> {
        let new = match update {
            LockUpdate::LegalHold(legal_hold) => return Ok(Self { legal_hold, ..self }),
            LockUpdate::Retention(new) => new,
        };
        new.map(|new| new.check(now)).transpose()?;
        let binding = if bypass { self.bypassed() } else { self }.retention.filter(|old| now < old.until);
        match binding.filter(|old| new.is_none_or(|new| new.until < old.until || new.is_locked != old.is_locked)) {
            Some(old) => Err(old.refusal()),
            None => Ok(Self { retention: new, ..self }),
        }
    }
}

impl Rules {
    /// Whether what is overwritten or deleted is simply gone.
    pub fn keeps_nothing(&self) -> bool {
        self.versioning == Versioning::Off && !self.can_protect()
    }

    pub(crate) fn can_protect(&self) -> bool {
        self.retention.is_some() || self.legal_hold || self.blob_locks
    }

    /// Whether the version stays when another takes its place.
    pub(crate) fn keeps(&self, version: Version) -> bool {
        match self.versioning {
            Versioning::Off => false,
            Versioning::Enabled => true,
            Versioning::Suspended => !version.is_null,
        }
    }

    /// All that protects a version with this lock of its own.
    pub(crate) fn protection(&self, own: Lock, written: Timestamp) -> Lock {
        let retention = own.retention.max(self.retention.map(|period| period.starting(written)));
        Lock { retention, legal_hold: own.legal_hold || self.legal_hold }
    }

    pub(crate) fn updated(self, update: RulesUpdate) -> Result<Self, Refusal> {
        let object_lock = self.object_lock || update.object_lock;
        let new = Self {
            versioning: update.versioning.unwrap_or(self.versioning),
            retention: update.retention.unwrap_or(self.retention),
            legal_hold: update.legal_hold.unwrap_or(self.legal_hold),
            blob_locks: self.blob_locks || update.blob_locks || object_lock,
            object_lock,
            default_retention: update.default_retention.unwrap_or(self.default_retention),
            watched: self.watched,
        };
        let is_weaker = |old: Period| new.retention.is_none_or(|new| new.duration < old.duration || !new.is_locked);
        let mut periods = new.retention.into_iter().chain(new.default_retention.map(|default| default.period));
        if periods.any(|period| period.duration.is_zero() || period.duration > LONGEST_RETENTION) {
            Err(Refusal::BadRetention)
        } else if self.retention.is_some_and(|old| old.is_locked && is_weaker(old)) {
            Err(Refusal::RetentionLocked)
        } else if object_lock && new.versioning != Versioning::Enabled {
            Err(Refusal::NeedsVersioning)
        } else if new.default_retention.is_some() && !object_lock {
            Err(Refusal::LocksOff)
        } else if new.versioning == Versioning::Off && self.versioning != Versioning::Off {
            Ok(Self { versioning: Versioning::Suspended, ..new })
        } else {
            Ok(new)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_retention_is_only_extended_unless_it_is_unlocked_and_bypassed() {
        let retention = |until, is_locked| Some(Retention { until: Timestamp(until), is_locked });
        for is_locked in [false, true] {
            let lock = Lock { retention: retention(20, is_locked), legal_hold: false };
            let allowed = |bypass, now| {
                let new = [retention(30, is_locked), retention(30, !is_locked), retention(19, is_locked), None];
                new.map(|new| lock.updated(LockUpdate::Retention(new), bypass, Timestamp(now)).is_ok())
            };
            assert_eq!(allowed(false, 10), [true, false, false, false]);
            assert_eq!(allowed(true, 10), [true, !is_locked, !is_locked, !is_locked]);
            assert_eq!(allowed(false, 20), [true, true, false, true]);
        }
    }

    #[test]
    fn a_containers_locked_retention_is_only_extended() {
        let period = |seconds, is_locked| Some(Period { duration: Duration::from_secs(seconds), is_locked });
        let rules = Rules { retention: period(10, true), ..Rules::default() };
        let allowed = [period(10, true), period(11, true), period(9, true), period(11, false), None]
            .map(|new| rules.updated(RulesUpdate { retention: Some(new), ..RulesUpdate::default() }).is_ok());
        assert_eq!(allowed, [true, true, false, false, false]);
    }
}
