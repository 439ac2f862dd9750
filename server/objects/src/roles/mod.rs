//! What a stamp is for an account, and the checks that keep it from acting as anything else.
//!
//! The role is a row of the stamp's own. Nodes act on copies of it, whose age counts from when they were asked for,
//! so a change of role is in force once the older copies have run out. Two checks use them:
//!
//! - A partition's server commits a change of the account only by a deadline that a copy of "primary" gives it. So
//!   once a pause is in force the account's rows are still, and a last round of shipping carries them all.
//! - A front end checks before each call, and again before it replies. The second check is what silences a primary
//!   that has lost the location service's lease.

mod change;
mod gated;
mod locator;

use std::time::Duration;

pub(crate) use change::{Change, run};
pub use gated::{Gated, Pass};
pub use locator::{Locator, Place};
use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, Timestamp};

/// How long a copy is acted on, and by how much a commit that it allowed may outlast it.
#[derive(Clone, Copy)]
struct Validity {
    lifetime: Duration,
    overrun: Duration,
}

const SETTLED: Validity = Validity { lifetime: Duration::from_secs(1), overrun: Duration::from_millis(1500) };
const UNSETTLED: Validity = Validity { lifetime: Duration::from_millis(40), overrun: Duration::from_millis(200) };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// If `leased`, only while it holds the location service's lease.
    Primary {
        leased: bool,
    },
    /// A primary that starts no call, and commits nothing.
    Paused,
    Secondary,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub epoch: Epoch,
    pub role: Role,
    /// A primary that is about to stop. Its copies are short and it grants no directory lease, so that stopping
    /// holds clients up only briefly.
    pub is_closing: bool,
    /// Stays as it was through a pause.
    needs_lease: bool,
    /// The epoch since which the stamp has been primary or paused with no break.
    tenure: Epoch,
    /// When it last began to serve, unless it always has.
    pub(crate) arrived: Timestamp,
}

impl Standing {
    pub(crate) const FIRST: Self = Self {
        epoch: Epoch(0),
        role: Role::Primary { leased: false },
        is_closing: false,
        needs_lease: false,
        tenure: Epoch(0),
        arrived: Timestamp(0),
    };
    /// Of an account that the stamp has never had.
    pub const ABSENT: Self = Self { role: Role::Gone, ..Self::FIRST };

    pub fn is_primary(&self) -> bool {
        matches!(self.role, Role::Primary { .. })
    }

    /// Whether the rows here are the account's latest.
    pub fn holds_latest(&self) -> bool {
        self.is_primary() || self.role == Role::Paused
    }

    /// For how long after it was asked for a copy may be acted on.
    pub fn lifetime(&self) -> Duration {
        self.validity().lifetime
    }

    fn validity(&self) -> Validity {
        if self.is_primary() && !self.is_closing { SETTLED } else { UNSETTLED }
    }
}
