//! The calendar, and the clock that leases run on.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasctl_proto::Timestamp;

/// The clocks that tokio lacks. Timeouts and pauses come from `tokio::time`.
pub trait Clock: Send + Sync + 'static {
    /// The calendar. It can jump either way.
    fn wall_time(&self) -> Timestamp;

    /// Time from some fixed moment, which keeps running while the machine is suspended.
    fn lease_time(&self) -> Duration;
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn wall_time(&self) -> Timestamp {
        Timestamp(0).plus(read(ClockId::Realtime))
    }

    fn lease_time(&self) -> Duration {
        read(ClockId::Boottime)
    }
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
