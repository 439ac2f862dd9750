//! Each disk keeps a reserve, so that a full stamp can still delete, collect and restart.

use serde::{Deserialize, Serialize};

/// How far into the reserve a write may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Allowance {
    /// Users' bytes: not at all.
    Users,
    /// Live bytes that are copied out of an extent to free it: three quarters of the way.
    Collection,
    /// Logs, checkpoints and repair: all the way, though no new piece starts in the last sixteenth.
    Upkeep,
}

impl Allowance {
    /// What it leaves free of a disk of `total_bytes`.
    pub(crate) fn kept(self, total_bytes: u64) -> u64 {
        let reserve = (total_bytes / 8).min(2 << 30);
        match self {
            Self::Users => reserve,
            Self::Collection => reserve / 4,
            Self::Upkeep => reserve / 16,
        }
    }
}

/// The longest extent for a disk of `total_bytes`: one whose live bytes can be copied within the reserve.
pub(crate) fn longest_extent(total_bytes: u64) -> u64 {
    Allowance::Users.kept(total_bytes) / 2
}
