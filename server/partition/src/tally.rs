//! Sums over rows, which the layer above defines and the partitions keep exact.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// What a row counts for, or a sum or difference of those. The layer above gives each figure its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weight(pub [i64; 6]);

impl Weight {
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl Add for Weight {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|figure| self.0[figure].wrapping_add(other.0[figure])))
    }
}

impl Sub for Weight {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|figure| self.0[figure].wrapping_sub(other.0[figure])))
    }
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        weights.fold(Self::default(), Add::add)
    }
}

/// A weight, and the tally that it counts towards, whose name is not empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub tally: Bytes,
    pub weight: Weight,
}
