//! Whom a node holds back, and to how many places.

use std::collections::BTreeSet;

use super::company::{Company, Contention};
use super::lanes::Lanes;

/// With no light owner to make way for, there are this many times the places.
const SHARING_FACTOR: f64 = 16.0;
/// Beside a light owner, a place is in use for this part of the time.
const IN_USE: f64 = 1.0 / 3.0;

pub(super) enum Stance {
    /// There is nobody to hold back, or nobody to hold them back for.
    Watching,
    /// The owners that are heavy here share these places equally. There are enough to keep the node busy.
    Sharing { places: usize },
    /// Heavy owners make way for light ones. These places are few, and empty for most of the time, so no queue forms
    /// behind them: at a thread, a commit log or a disk.
    Yielding {
        /// Of the machine's places. It need not be a whole number.
        share: f64,
        /// On any node. Even a few calls of a flood, run back to back, keep the disks of three nodes busy.
        heavy: BTreeSet<u64>,
    },
}

impl Stance {
    /// `share` is the node's part of its machine's places, unless the throttle is off.
    pub(super) fn of(lanes: &Lanes, here: &Company, everywhere: Company, share: Option<f64>) -> Self {
        match (share, everywhere.contention()) {
            (Some(share), Contention::AmongHeavy) if here.heavy.len() > 1 => {
                Self::Sharing { places: (share * SHARING_FACTOR).ceil() as usize }
            }
            (Some(share), Contention::WithLight) if !everywhere.heavy.is_empty() => {
                // To have many clients must not leave an owner with less than one that has a few.
                let share = share.max(lanes.greatest_light_load(&everywhere.heavy).floor() / IN_USE);
                Self::Yielding { share, heavy: everywhere.heavy }
            }
            _ => Self::Watching,
        }
    }

    pub(super) fn is_yielding(&self) -> bool {
        matches!(self, Self::Yielding { .. })
    }

    pub(super) fn places(&self) -> Option<usize> {
        match self {
            Self::Sharing { places } => Some(*places),
            Self::Yielding { share, .. } => Some(share.ceil() as usize),
            Self::Watching => None,
        }
    }

    /// How long a place stays empty after a call, as a multiple of the call's time.
    pub(super) fn rest(&self) -> f64 {
        match self {
            Self::Yielding { share, .. } => share.ceil() / (share * IN_USE) - 1.0,
            _ => 0.0,
        }
    }

    /// None if the owner is not held back.
    pub(super) fn places_for(&self, owner: u64, lanes: &Lanes) -> Option<usize> {
        let is_heavy_elsewhere = matches!(self, Self::Yielding { heavy, .. } if heavy.contains(&owner));
        self.places().filter(|_| is_heavy_elsewhere || lanes.is_heavy(owner))
    }
}
