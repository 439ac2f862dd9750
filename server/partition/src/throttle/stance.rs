//! Whom a node holds back, and to how many places.

use std::collections::BTreeSet;

use super::company::{Company, Contention};
use super::lanes::Lanes;

/// With no light owner to make way for, there are this many times the places.
const SHARING_FACTOR: usize = 16;

pub(super) enum Stance {
    /// There is nobody to hold back, or nobody to hold them back for.
    Watching,
    /// The owners that are heavy here share these places equally. There are enough to keep the node busy.
    Sharing { places: usize },
    /// Heavy owners make way for light ones. These places are few, and empty for half of the time, so no queue forms
    /// behind them: at a thread, a commit log or a disk.
    Yielding {
        places: usize,
        /// On any node. Even a few calls of a flood, run back to back, keep the disks of three nodes busy.
        heavy: BTreeSet<u64>,
    },
}

impl Stance {
    /// `places` are the node's own, unless the throttle is off.
    pub(super) fn of(lanes: &Lanes, here: &Company, everywhere: Company, places: Option<usize>) -> Self {
        match (places, everywhere.contention()) {
            (Some(places), Contention::AmongHeavy) if here.heavy.len() > 1 => {
                Self::Sharing { places: places.saturating_mul(SHARING_FACTOR) }
            }
            (Some(places), Contention::WithLight) if !everywhere.heavy.is_empty() => {
                // To have many clients must not leave an owner with less than one that has a few.
                let places = places.max(2 * lanes.greatest_light_load(&everywhere.heavy) as usize);
                Self::Yielding { places, heavy: everywhere.heavy }
            }
            _ => Self::Watching,
        }
    }

    pub(super) fn is_yielding(&self) -> bool {
        matches!(self, Self::Yielding { .. })
    }

    pub(super) fn places(&self) -> Option<usize> {
        match self {
            Self::Sharing { places } | Self::Yielding { places, .. } => Some(*places),
            Self::Watching => None,
        }
    }

    /// None if the owner is not held back.
    pub(super) fn places_for(&self, owner: u64, lanes: &Lanes) -> Option<usize> {
        let is_heavy_elsewhere = matches!(self, Self::Yielding { heavy, .. } if heavy.contains(&owner));
        self.places().filter(|_| is_heavy_elsewhere || lanes.is_heavy(owner))
    }
}
