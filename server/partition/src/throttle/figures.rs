//! Who is busy, for operators.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::PartitionName;

/// A call that was delayed is one of those that were served.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Calls<T> {
    pub served: T,
    pub delayed: T,
    pub refused: T,
}

pub type Counts = Calls<u64>;
/// A second.
pub type Rates = Calls<f64>;

impl<T: AddAssign> AddAssign for Calls<T> {
    fn add_assign(&mut self, other: Self) {
        self.served += other.served;
        self.delayed += other.delayed;
        self.refused += other.refused;
    }
}

impl Counts {
    pub(super) const SERVED: Self = Self { served: 1, delayed: 0, refused: 0 };
    pub(super) const DELAYED: Self = Self { served: 1, delayed: 1, refused: 0 };
    pub(super) const REFUSED: Self = Self { served: 0, delayed: 0, refused: 1 };

    pub(super) fn over(self, span: Duration) -> Rates {
        let rate = |count| count as f64 / span.as_secs_f64();
        Rates { served: rate(self.served), delayed: rate(self.delayed), refused: rate(self.refused) }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct BusyOwner {
    pub rates: Rates,
    /// Since it was last idle.
    pub counts: Counts,
    /// Its calls that are running or waiting, on average, at the node where they are most.
    pub load: f64,
    pub is_held_back: bool,
}

/// Of one node, or of several together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Busiest {
    pub owners: BTreeMap<u64, BusyOwner>,
    pub names: BTreeMap<PartitionName, Rates>,
}

impl AddAssign for Busiest {
    fn add_assign(&mut self, other: Self) {
        for (owner, more) in other.owners {
            let sum = self.owners.entry(owner).or_default();
            sum.rates += more.rates;
            sum.counts += more.counts;
            sum.load = sum.load.max(more.load);
            sum.is_held_back |= more.is_held_back;
        }
        for (name, more) in other.names {
            *self.names.entry(name).or_default() += more;
        }
    }
}
