//! Numbers and names that all layers share, each a type of its own.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

macro_rules! number {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl $name {
            #[must_use]
            pub fn next(self) -> Self {
                Self(self.0.saturating_add(1))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

number!(NodeId);
number!(ExtentId);
number!(PartitionId);
number! {
    /// Counts the owners of a stream or a partition. A higher epoch fences every lower one.
    Epoch
}
number! {
    /// A hybrid logical timestamp: nanoseconds since 1970, raised where needed to keep causal order.
    Timestamp
}

impl Timestamp {
    #[must_use]
    pub fn plus(self, time: Duration) -> Self {
        Self(self.0.saturating_add(time.as_nanos().try_into().unwrap_or(u64::MAX)))
    }

    /// The time from `earlier` to this, or zero if it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// Names one change, over all its retries, so that it applies once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId {
    /// The stamp's time, as the client knew it at the first try. Outcomes are forgotten by this age.
    pub issued: Timestamp,
    /// Random, and new each time a client starts.
    pub client: u64,
    pub sequence: u64,
}

/// Where a node listens, as `host:port`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(Arc<str>);

impl Address {
    pub fn new(address: impl fmt::Display) -> Self {
        Self(address.to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// An IPv6 host keeps its brackets.
    pub fn host_and_port(&self) -> Option<(&str, u16)> {
        self.0.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
