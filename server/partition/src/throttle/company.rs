//! What nodes learn of each other's owners, by way of the heartbeats. A commit goes to the disks of three nodes, so
//! a crowd on one node slows the light owners of others too.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A node names this many owners of each kind. It takes only one or two to know what to do.
pub(super) const MOST_NAMED: usize = 8;
const MOST_HEAVY: usize = 128;

/// The owners that are at work, on one node or in the stamp. None is of both kinds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Company {
    pub(crate) heavy: BTreeSet<u64>,
    pub(crate) light: BTreeSet<u64>,
}

/// What the manager tells a node with its lease.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outlook {
    pub(crate) company: Company,
    /// See [`Balancing::throttle`](crate::Balancing::throttle).
    pub(crate) places_a_core: u32,
    /// The other nodes of its machine on which an owner is heavy.
    pub(crate) crowded_neighbours: usize,
}

impl Outlook {
    /// The node's part of its machine's places. None if the throttle is off.
    pub(super) fn share(&self, cores: usize) -> Option<f64> {
        let places = cores as f64 * f64::from(self.places_a_core);
        (places > 0.0).then(|| places / (1 + self.crowded_neighbours) as f64)
    }
}

/// How much reason there is to watch for crowds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Contention {
    #[default]
    None,
    AmongHeavy,
    WithLight,
}

impl Company {
    /// An owner that is heavy anywhere is not light.
    pub(crate) fn of_all<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let heavy: BTreeSet<u64> = parts.clone().flat_map(|part| &part.heavy).copied().collect();
        let light = parts.flat_map(|part| &part.light).filter(|owner| !heavy.contains(owner));
        let light: BTreeSet<u64> = light.copied().collect();
        Self {
            heavy: heavy.into_iter().take(MOST_HEAVY).collect(),
            light: light.into_iter().take(MOST_NAMED).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.heavy.is_empty() && self.light.is_empty()
    }

    pub(crate) fn contention(&self) -> Contention {
        match (self.heavy.len(), self.light.len()) {
            (0, 0 | 1) | (1, 0) => Contention::None,
            (_, 0) => Contention::AmongHeavy,
            _ => Contention::WithLight,
        }
    }
}
