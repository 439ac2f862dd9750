//! Erasure codes, as arithmetic on plain values.
//!
//! Every fragment is a linear combination of the data fragments over GF(256), so one elimination finds
//! how to rebuild any fragment from any others, for both families.

mod stripe;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

use reed_solomon_erasure::galois_8::{div, mul, mul_slice_xor};
use serde::{Deserialize, Serialize};
pub(crate) use stripe::Stripe;
use wasctl_proto::{Error, ErrorKind};

const MOST_DATA: usize = 24;
const MOST_PARITY: usize = 8;

/// Fragments are numbered from the data fragments on. The coefficients are a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Code {
    family: Family,
    data: u8,
    parity: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Family {
    /// Two groups, each with an XOR parity, then two global parities.
    Local,
    /// Parities from a Cauchy matrix.
    ReedSolomon,
}

/// A fragment as a sum of others, each with its coefficient.
pub(crate) type Recipe = Vec<(usize, u8)>;

impl Code {
    fn reed_solomon(data: usize, parity: usize) -> Self {
        Self { family: Family::ReedSolomon, data: data as u8, parity: parity as u8 }
    }

    fn local(data: usize) -> Self {
        Self { family: Family::Local, data: data as u8, parity: 4 }
    }

    /// The codes that a stamp may choose by itself, cheapest to store first, then cheapest to repair.
    pub(crate) fn automatic() -> Vec<Self> {
        let plain = (2..=12).flat_map(|data| (2..=4).map(move |parity| Self::reed_solomon(data, parity)));
        let mut codes: Vec<Self> = plain.chain((4..=12).step_by(2).map(Self::local)).collect();
        codes.sort_by(|a, b| {
            (a.fragments() * b.data_fragments()).cmp(&(b.fragments() * a.data_fragments())).then(a.cmp(b))
        });
        codes
    }

    pub fn data_fragments(self) -> usize {
        self.data.into()
    }

    pub fn fragments(self) -> usize {
        usize::from(self.data) + usize::from(self.parity)
    }

    /// Any this many fragments can be lost.
    pub(crate) fn tolerance(self) -> usize {
        match self.family {
            Family::Local => 3,
            Family::ReedSolomon => self.parity.into(),
        }
    }

    /// The fragments in an order in which any four in a row can be lost together, as far as the code allows.
    pub(crate) fn dealing_order(self) -> impl Iterator<Item = usize> {
        let half = self.data_fragments().div_ceil(2);
        (0..self.data_fragments())
            .map(move |turn| turn / 2 + turn % 2 * half)
            .chain(self.data_fragments()..self.fragments())
    }

    /// The local group that a fragment is in.
    fn group(self, index: usize) -> Option<usize> {
        match (self.family, index.checked_sub(self.data_fragments())) {
            (Family::Local, None) => Some(index / (self.data_fragments() / 2)),
            (Family::Local, Some(parity @ (0 | 1))) => Some(parity),
            _ => None,
        }
    }

    fn coefficient(self, index: usize, column: usize) -> u8 {
        let Some(parity) = index.checked_sub(self.data_fragments()) else { return u8::from(index == column) };
        if self.family == Family::ReedSolomon {
            return div(1, (index ^ column) as u8);
        }
        let (group, place) = (column / (self.data_fragments() / 2), (column % (self.data_fragments() / 2) + 1) as u8);
        let base = if group == 0 { place << 4 } else { place };
        match parity {
            0 | 1 => u8::from(parity == group),
            2 => base,
            _ => mul(base, base),
        }
    }

    /// A fragment in terms of the data, followed by the same in terms of all fragments.
    fn row(self, index: usize) -> Vec<u8> {
        let data = (0..self.data_fragments()).map(|column| self.coefficient(index, column));
        data.chain((0..self.fragments()).map(|other| u8::from(other == index))).collect()
    }

    /// How to make fragment `wanted` from those others that are `available`, if it can be done. It uses
    /// the local group alone where that is enough, and data fragments before parities.
    pub(crate) fn recipe(self, wanted: usize, available: impl Fn(usize) -> bool) -> Option<Recipe> {
        let mut sources: Vec<usize> =
            (0..self.fragments()).filter(|&index| index != wanted && available(index)).collect();
        sources.sort_by_key(|&index| self.group(wanted).is_some() && self.group(index) != self.group(wanted));
        let mut rest = self.row(wanted);
        let mut basis: Vec<(usize, Vec<u8>)> = Vec::new();
        for index in sources {
            let mut row = self.row(index);
            basis.iter().for_each(|(pivot, known)| eliminate(&mut row, *pivot, known));
            let Some(pivot) = row[..self.data_fragments()].iter().position(|&value| value != 0) else { continue };
            eliminate(&mut rest, pivot, &row);
            basis.push((pivot, row));
            if rest[..self.data_fragments()].iter().all(|&value| value == 0) {
                let terms = rest[self.data_fragments()..].iter().copied().enumerate();
                return Some(terms.filter(|&(index, factor)| index != wanted && factor != 0).collect());
            }
        }
        None
    }

    pub(crate) fn can_decode(self, available: impl Fn(usize) -> bool) -> bool {
        (0..self.data_fragments()).all(|index| available(index) || self.recipe(index, &available).is_some())
    }
}

fn eliminate(row: &mut [u8], pivot: usize, by: &[u8]) {
    let factor = div(row[pivot], by[pivot]);
    row.iter_mut().zip(by).for_each(|(value, &other)| *value ^= mul(factor, other));
}

/// The sum of `terms`, each of `length` bytes.
pub(crate) fn combine<'a>(length: usize, terms: impl IntoIterator<Item = (&'a [u8], u8)>) -> Vec<u8> {
    let mut sum = vec![0; length];
    // The vector version panics on an empty slice.
    terms.into_iter().filter(|_| length > 0).for_each(|(bytes, factor)| mul_slice_xor(factor, bytes, &mut sum));
    sum
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.family {
            Family::Local => write!(f, "lrc-{}-2-2", self.data),
            Family::ReedSolomon => write!(f, "rs-{}-{}", self.data, self.parity),
        }
    }
}

impl FromStr for Code {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        let (family, numbers) = lower.split_once('-').unwrap_or_default();
        let numbers: Vec<usize> = numbers.split('-').map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        match (family, &numbers[..]) {
            ("rs", &[data @ 2..=MOST_DATA, parity @ 1..=MOST_PARITY]) => Ok(Self::reed_solomon(data, parity)),
            ("lrc", &[data @ 4..=MOST_DATA, 2, 2]) if data % 2 == 0 => Ok(Self::local(data)),
            _ => Err(ErrorKind::Invalid.because(format_args!(
                "{text:?} is not a code; write rs-K-M (K from 2 to {MOST_DATA}, M from 1 to {MOST_PARITY}) \
                 or lrc-K-2-2 (K even, from 4 to {MOST_DATA})"
            ))),
        }
    }
}
