//! The clock that commits are dated by. Every message between nodes carries it, so no effect is dated before its cause.

use std::sync::atomic::{AtomicU64, Ordering};

use wasctl_host::Host;
use wasctl_proto::Timestamp;

/// A node's hybrid logical clock: the calendar, but never behind a timestamp that the node has seen.
pub(crate) struct HybridClock {
    host: Host,
    highest: AtomicU64,
}

impl HybridClock {
    pub(crate) fn new(host: Host) -> Self {
        Self { host, highest: AtomicU64::new(0) }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.host.wall_time().max(Timestamp(self.highest.load(Ordering::SeqCst)))
    }

    /// A timestamp above all that were seen or given out before.
    pub(crate) fn tick(&self) -> Timestamp {
        self.observe(self.host.wall_time());
        Timestamp(self.highest.fetch_add(1, Ordering::SeqCst)).next()
    }

    pub(crate) fn observe(&self, seen: Timestamp) {
        self.highest.fetch_max(seen.0, Ordering::SeqCst);
    }
}
