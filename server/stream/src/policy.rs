//! What an operator asks of the stream layer.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Code;

/// The stamp's own policy. It always exists.
pub const DEFAULT_POLICY: &str = "default";

/// How an extent is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub copies: Copies,
    pub level: WriteLevel,
    pub placement: Strategy,
    pub coding: Coding,
}

/// The replicas of an extent that is not coded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Copies {
    /// Three, or one on each node of a smaller stamp.
    #[default]
    Standard,
    Total(usize),
    PerDataCentre(BTreeMap<String, usize>),
}

/// How few replicas a new extent may have while nodes are down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteLevel {
    One,
    #[default]
    Quorum,
    All,
}

/// How to choose among disks that would spread an extent equally well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    /// At random, by free space and load, with one replica on the writer's node.
    #[default]
    Balanced,
    /// In the order of the disks' tokens on a ring, from the extent's hash.
    Ring,
}

/// What becomes of a sealed extent of blob bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coding {
    Never,
    /// Once it is cold, the cheapest code that is safe on this stamp, if there is one.
    #[default]
    Auto,
    /// This code, as soon as it is sealed.
    Fixed(Code),
}

impl Policy {
    /// The replicas that an extent should have on a stamp of `nodes`.
    pub fn wanted(&self, nodes: usize) -> usize {
        match &self.copies {
            Copies::Standard => nodes.clamp(1, 3),
            Copies::Total(copies) => *copies,
            Copies::PerDataCentre(copies) => copies.values().fold(0, |sum, copies| sum.saturating_add(*copies)),
        }
    }

    /// Nothing is acknowledged, or becomes visible, with fewer replicas than this.
    pub fn least(&self, nodes: usize) -> usize {
        match self.level {
            WriteLevel::One => 1,
            WriteLevel::Quorum => self.wanted(nodes) / 2 + 1,
            WriteLevel::All => self.wanted(nodes),
        }
    }
}

/// The pace of background work, for the whole stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// How long a disk may be away before its pieces are rebuilt elsewhere.
    pub repair_delay: Duration,
    /// How long after its seal an extent counts as cold.
    pub cold_after: Duration,
    /// Each piece is read back and checked once in this time.
    pub scrub_period: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            repair_delay: Duration::from_mins(1),
            cold_after: Duration::from_hours(1),
            scrub_period: Duration::from_hours(14 * 24),
        }
    }
}
