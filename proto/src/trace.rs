//! The id by which one request is followed through every layer and node. Users know it as the request id.
//!
//! It belongs to the task that works on the request, and each carrier of calls takes it along. A task that is
//! spawned has none unless it is given one, so nothing that outlives a request goes on under its name.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tokio::task::futures::TaskLocalFuture;

use crate::{Error, ErrorKind};

tokio::task_local! {
    static CURRENT: Option<TraceId>;
}

/// Odd, so that no two numbers give the same product. It keeps ids that follow each other from looking alike.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

/// It is written as a UUID is. A client can choose its own, so it proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceId(u64, NonZeroU64);

impl TraceId {
    /// The request with this `number`, of a client or a node's run that is known by `origin`.
    pub fn new(origin: u64, number: u64) -> Self {
        let origin = NonZeroU64::new(origin.wrapping_mul(SCATTER)).unwrap_or(NonZeroU64::MIN);
        Self(number.wrapping_add(origin.get()).wrapping_mul(SCATTER), origin)
    }

    /// That of the request which this task is working on.
    pub fn current() -> Option<Self> {
        CURRENT.try_get().ok().flatten()
    }

    /// Spreads evenly over all ids.
    pub fn scattered(self) -> usize {
        (self.0 >> 32) as usize
    }

    pub(crate) fn to_bits(id: Option<Self>) -> u128 {
        id.map_or(0, |Self(high, low)| u128::from(high) << 64 | u128::from(low.get()))
    }

    pub(crate) fn from_bits(bits: u128) -> Option<Self> {
        Some(Self((bits >> 64) as u64, NonZeroU64::new(bits as u64)?))
    }
}

/// Does `work` as part of a request, or of none.
pub fn traced<F: Future>(id: Option<TraceId>, work: F) -> TaskLocalFuture<Option<TraceId>, F> {
    CURRENT.scope(id, work)
}

/// As [`traced`], for work that does not wait.
pub fn traced_now<T>(id: Option<TraceId>, work: impl FnOnce() -> T) -> T {
    CURRENT.sync_scope(id, work)
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (high, low) = (self.0, self.1.get());
        let (a, b, c, d, e) = (high >> 32, (high >> 16) as u16, high as u16, low >> 48, low << 16 >> 16);
        write!(f, "{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}")
    }
}

impl FromStr for TraceId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut bytes = [0; 16];
        let digits = hex::decode_to_slice(text.trim().replace('-', ""), &mut bytes).ok();
        digits.and_then(|()| Self::from_bits(u128::from_be_bytes(bytes))).ok_or_else(|| {
            ErrorKind::Invalid.because("a request id is 32 hex digits, such as 5d0c1f3a-77e2-41b9-8c04-9a6be2d13f58")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_read_as_it_is_written() {
        for id in [TraceId::new(0, 0), TraceId::new(7, 1), TraceId::new(u64::MAX, u64::MAX)] {
            let text = id.to_string();
            assert_eq!([text.parse(), text.to_uppercase().replace('-', "").parse()], [Ok(id), Ok(id)]);
            assert_eq!(TraceId::from_bits(TraceId::to_bits(Some(id))), Some(id));
        }
        assert!(["", "12", &"0".repeat(32), &"é".repeat(16)].iter().all(|text| text.parse::<TraceId>().is_err()));
    }
}
