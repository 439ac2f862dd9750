//! What can be limited, and to how much.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Result};

/// The last three are counted over a minute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Measure {
    StoredBytes,
    Objects,
    Requests,
    BytesIn,
    BytesOut,
}

impl Measure {
    pub const ALL: [Self; 5] = [Self::StoredBytes, Self::Objects, Self::Requests, Self::BytesIn, Self::BytesOut];
    pub const STORED: [Self; 2] = [Self::StoredBytes, Self::Objects];
    pub const RATES: [Self; 3] = [Self::Requests, Self::BytesIn, Self::BytesOut];

    /// For programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::StoredBytes => "stored_bytes",
            Self::Objects => "objects",
            Self::Requests => "requests",
            Self::BytesIn => "bytes_in",
            Self::BytesOut => "bytes_out",
        }
    }

    pub fn is_of_bytes(self) -> bool {
        !matches!(self, Self::Objects | Self::Requests)
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StoredBytes => "stored bytes",
            Self::Objects => "objects",
            Self::Requests => "requests a minute",
            Self::BytesIn => "bytes in a minute",
            Self::BytesOut => "bytes out a minute",
        })
    }
}

/// One value for each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measured<T>([T; Measure::ALL.len()]);

pub type Amounts = Measured<u64>;
pub type Limits = Measured<Limit>;

impl<T> Index<Measure> for Measured<T> {
    type Output = T;

    fn index(&self, measure: Measure) -> &T {
        &self.0[measure as usize]
    }
}

impl<T> IndexMut<Measure> for Measured<T> {
    fn index_mut(&mut self, measure: Measure) -> &mut T {
        &mut self.0[measure as usize]
    }
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, more: Self) {
        self.0.iter_mut().zip(more.0).for_each(|(amount, more)| *amount = amount.saturating_add(more));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub warning: Option<u64>,
    pub hard: Option<u64>,
}

impl Limit {
    /// The highest level that `amount` has reached, and whether that is the hard one.
    pub fn reached(self, amount: u64) -> Option<(u64, bool)> {
        let reached = |level: Option<u64>| level.filter(|level| amount >= *level);
        reached(self.hard).map(|level| (level, true)).or(reached(self.warning).map(|level| (level, false)))
    }
}

/// Sets one level of one limit, or lifts it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LevelChange {
    pub measure: Measure,
    pub is_hard: bool,
    pub level: Option<u64>,
}

impl Limits {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// `usual` has what stands in for a hard level that is lifted.
    pub(super) fn changed(mut self, changes: &[LevelChange], usual: &Self) -> Result<Self> {
        for &LevelChange { measure, is_hard, level } in changes {
            match is_hard {
                true => self[measure].hard = level.or(usual[measure].hard),
                false => self[measure].warning = level,
            }
        }
        for measure in Measure::ALL {
            let refusal = match self[measure] {
                Limit { warning: Some(warning), hard: Some(hard) } if warning > hard => format!(
                    "the warning level for {measure}, {warning}, would be above the hard level, {hard}; change both at once"
                ),
                Limit { hard: Some(0), .. } if Measure::RATES.contains(&measure) => format!(
                    "a limit of 0 {measure} would have clients wait for ever; suspend the account, or make it read-only"
                ),
                _ => continue,
            };
            return Err(ErrorKind::Invalid.because(refusal));
        }
        Ok(self)
    }
}
