//! Leases on blobs and containers, by Azure's rules.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use super::{Refusal, Summary};

/// The bits of a UUID.
pub type LeaseId = u128;

const NEVER: Timestamp = Timestamp(u64::MAX);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LeaseState {
    #[default]
    Available,
    Leased {
        infinite: bool,
    },
    Expired,
    Breaking,
    Broken,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LeaseAction {
    /// With no duration, it lasts until it is released or broken.
    Acquire {
        id: LeaseId,
        duration: Option<Duration>,
    },
    Renew(LeaseId),
    Change {
        id: LeaseId,
        to: LeaseId,
    },
    Release(LeaseId),
    /// Ends it after this long at the latest. With no period, a lease runs out, and an infinite one ends now.
    Break(Option<Duration>),
}

/// The answer to a [`LeaseAction`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leased {
    pub summary: Summary,
    /// After a break, how long it takes.
    pub remaining: Duration,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Lease {
    id: LeaseId,
    duration: Option<Duration>,
    ends: Timestamp,
    is_broken: bool,
}

impl LeaseState {
    pub fn is_locked(self) -> bool {
        matches!(self, Self::Leased { .. } | Self::Breaking)
    }
}

impl Lease {
    fn new(id: LeaseId, duration: Option<Duration>, now: Timestamp) -> Self {
        Self { id, duration, ends: duration.map_or(NEVER, |duration| now.plus(duration)), is_broken: false }
    }

    pub(crate) fn state(lease: Option<Self>, now: Timestamp) -> LeaseState {
        match lease.map(|lease| (lease.is_broken, lease.ends <= now, lease.duration.is_none())) {
            None => LeaseState::Available,
            Some((false, false, infinite)) => LeaseState::Leased { infinite },
            Some((false, true, _)) => LeaseState::Expired,
            Some((true, false, _)) => LeaseState::Breaking,
            Some((true, true, _)) => LeaseState::Broken,
        }
    }

    pub(crate) fn ends(self) -> Timestamp {
        self.ends
    }

    pub(crate) fn remaining(lease: Option<Self>, now: Timestamp) -> Duration {
        lease.filter(|lease| lease.is_broken).map(|lease| lease.ends.since(now)).unwrap_or_default()
    }

    /// Whether a call that shows this id may go ahead, if it is one that needs none.
    pub(crate) fn admit(lease: Option<Self>, shown: Option<LeaseId>, now: Timestamp) -> Result<(), Refusal> {
        let (state, is_held) = (Self::state(lease, now), lease.map(|lease| lease.id) == shown);
        match (shown, state.is_locked(), is_held) {
            (None, ..) | (_, true, true) => Ok(()),
            (_, true, false) => Err(Refusal::LeaseIdMismatch),
            (_, false, true) if state == LeaseState::Expired => Err(Refusal::LeaseLost),
            (_, false, _) => Err(Refusal::LeaseNotPresent),
        }
    }

    /// As [`Lease::admit`] for a change. It leaves the lease that is returned: one that has ended is forgotten.
    pub(crate) fn guard(lease: Option<Self>, shown: Option<LeaseId>, now: Timestamp) -> Result<Option<Self>, Refusal> {
        Self::admit(lease, shown, now)?;
        match (Self::state(lease, now).is_locked(), shown) {
            (true, None) => Err(Refusal::LeaseIdMissing),
            (is_locked, _) => Ok(lease.filter(|_| is_locked)),
        }
    }

    pub(crate) fn act(lease: Option<Self>, action: LeaseAction, now: Timestamp) -> Result<Option<Self>, Refusal> {
        let state = Self::state(lease, now);
        let of = |id| lease.filter(|lease| lease.id == id).ok_or(Refusal::NotTheLease);
        Ok(Some(match action {
            LeaseAction::Acquire { id, duration } => match (state, of(id)) {
                (LeaseState::Leased { .. } | LeaseState::Breaking, Err(_)) => return Err(Refusal::AlreadyLeased),
                (LeaseState::Breaking, Ok(_)) => return Err(Refusal::BreakingCannotAcquire),
                _ => Self::new(id, duration, now),
            },
            LeaseAction::Renew(id) => match of(id)? {
                lease if lease.is_broken => return Err(Refusal::BrokenCannotRenew),
                lease => Self::new(id, lease.duration, now),
            },
            LeaseAction::Change { .. } if !state.is_locked() => return Err(Refusal::NoLeaseToActOn),
            LeaseAction::Change { id, to } => match of(id).or_else(|_| of(to))? {
                lease if lease.is_broken => return Err(Refusal::BreakingCannotChange),
                lease => Self { id: to, ..lease },
            },
            LeaseAction::Release(id) => return of(id).map(|_| None),
            LeaseAction::Break(period) => {
                let lease = lease.ok_or(Refusal::NoLeaseToActOn)?;
                let period = period.or((lease.ends == NEVER).then_some(Duration::ZERO));
                let ends = period.map_or(lease.ends, |period| lease.ends.min(now.plus(period)));
                Self { ends, is_broken: true, ..lease }
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Timestamp {
        Timestamp(0).plus(Duration::from_secs(seconds))
    }

    fn acquired(seconds: Option<u64>) -> Option<Lease> {
        Lease::act(None, LeaseAction::Acquire { id: 1, duration: seconds.map(Duration::from_secs) }, at(0)).unwrap()
    }

    #[test]
    fn an_expired_lease_can_be_renewed_until_somebody_else_writes() {
        let lease = acquired(Some(15));
        assert_eq!(Lease::guard(lease, None, at(14)).unwrap_err(), Refusal::LeaseIdMissing);
        assert_eq!(Lease::guard(lease, Some(2), at(14)).unwrap_err(), Refusal::LeaseIdMismatch);
        assert_eq!(Lease::guard(lease, Some(1), at(15)).unwrap_err(), Refusal::LeaseLost);
        let renewed = Lease::act(lease, LeaseAction::Renew(1), at(20)).unwrap();
        assert_eq!(Lease::state(renewed, at(34)), LeaseState::Leased { infinite: false });
        let written = Lease::guard(lease, None, at(20)).unwrap();
        assert_eq!(Lease::act(written, LeaseAction::Renew(1), at(20)).unwrap_err(), Refusal::NotTheLease);
    }

    #[test]
    fn a_break_only_ever_shortens_a_lease() {
        let broken = |lease, period: Option<u64>| {
            Lease::act(lease, LeaseAction::Break(period.map(Duration::from_secs)), at(5)).unwrap()
        };
        let left = |lease| Lease::remaining(lease, at(5)).as_secs();
        assert_eq!([None, Some(3), Some(60)].map(|period| left(broken(acquired(Some(15)), period))), [10, 3, 10]);
        assert_eq!([None, Some(60)].map(|period| left(broken(acquired(None), period))), [0, 60]);
        let breaking = broken(acquired(None), Some(10));
        assert_eq!(left(broken(breaking, Some(30))), 10);
        assert!(Lease::guard(breaking, Some(1), at(14)).is_ok());
        let again = LeaseAction::Acquire { id: 1, duration: None };
        assert_eq!(Lease::act(breaking, again, at(14)).unwrap_err(), Refusal::BreakingCannotAcquire);
        assert_eq!(Lease::state(breaking, at(15)), LeaseState::Broken);
        assert!(Lease::act(breaking, again, at(15)).is_ok());
    }
}
