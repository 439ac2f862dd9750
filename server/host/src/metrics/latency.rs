use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::exposition::Value;

/// The longest time in each bucket, in microseconds. One more bucket takes all that is longer.
pub const LATENCY_BOUNDS: [u64; 16] = [
    100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000,
    5_000_000, 10_000_000,
];
pub const LATENCY_BUCKETS: usize = LATENCY_BOUNDS.len() + 1;

pub fn latency_bucket(time: Duration) -> usize {
    let micros = time.as_micros() as u64;
    LATENCY_BOUNDS.partition_point(|&bound| bound < micros)
}

/// A histogram that takes no lock. It is a cheap handle: clone it freely.
#[derive(Clone, Debug, Default)]
pub struct Latency(Arc<Buckets>);

#[derive(Debug, Default)]
struct Buckets {
    counts: [AtomicU64; LATENCY_BUCKETS],
    micros: AtomicU64,
}

impl Latency {
    pub fn observe(&self, time: Duration) {
        self.0.counts[latency_bucket(time)].fetch_add(1, Ordering::Relaxed);
        self.0.micros.fetch_add(time.as_micros() as u64, Ordering::Relaxed);
    }

    pub(super) fn read(&self) -> Value {
        let seconds = |micros: u64| micros as f64 / 1e6;
        let bounds = LATENCY_BOUNDS.into_iter().map(seconds).chain([f64::INFINITY]);
        let counts = self.0.counts.iter().map(|count| count.load(Ordering::Relaxed));
        Value::Histogram { sum: seconds(self.0.micros.load(Ordering::Relaxed)), buckets: bounds.zip(counts).collect() }
    }
}
