//! What a node counts and times, for Prometheus.
//!
//! A layer asks for its counters and latencies once and keeps the handles, so that a request pays only for atomic
//! adds. Gauges cost nothing until a scrape, which reads them from the state that the layers keep anyway.

mod exposition;
mod latency;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use exposition::{CONTENT_TYPE, Readings};
pub use latency::{LATENCY_BOUNDS, LATENCY_BUCKETS, Latency, latency_bucket};
use parking_lot::Mutex;

use self::exposition::Value;

/// The whole name, but for the `_total` that a counter gets, and a sentence that says what it measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric(pub &'static str, pub &'static str);

type Labels = Vec<(&'static str, String)>;
type Reader = Arc<dyn Fn(&mut Readings) + Send + Sync>;

/// It is a cheap handle: clone it freely.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }
}

/// One for each [`Host`](crate::Host). The same metric with the same labels is the same series, whoever asks.
/// A series stays for the host's life, so its labels must come from a small set.
#[derive(Default)]
pub struct Metrics(Mutex<Series>);

#[derive(Default)]
struct Series {
    counters: BTreeMap<(Metric, Labels), Counter>,
    latencies: BTreeMap<(Metric, Labels), Latency>,
    readers: Vec<Reader>,
    is_closed: bool,
}

impl Metrics {
    pub fn counter(&self, metric: Metric, labels: &[(&'static str, &str)]) -> Counter {
        self.0.lock().counters.entry((metric, owned(labels))).or_default().clone()
    }

    pub fn latency(&self, metric: Metric, labels: &[(&'static str, &str)]) -> Latency {
        self.0.lock().latencies.entry((metric, owned(labels))).or_default().clone()
    }

    /// Has `read` called at each scrape, until the host stops. It must not wait for a disk or another node.
    pub fn gauges(&self, read: impl Fn(&mut Readings) + Send + Sync + 'static) {
        let mut series = self.0.lock();
        if !series.is_closed {
            series.readers.push(Arc::new(read));
        }
    }

    pub fn read(&self) -> Readings {
        let (mut readings, series) = (Readings::default(), self.0.lock());
        for ((metric, labels), counter) in &series.counters {
            readings.put(*metric, labels.clone(), Value::Counter(counter.0.load(Ordering::Relaxed) as f64));
        }
        for ((metric, labels), latency) in &series.latencies {
            readings.put(*metric, labels.clone(), latency.read());
        }
        // A reader takes its layer's locks, under which the layer may ask for a series.
        let readers = series.readers.clone();
        drop(series);
        readers.iter().for_each(|read| read(&mut readings));
        readings
    }

    /// The readers hold the layers, which hold the host.
    pub(crate) fn close(&self) {
        let mut series = self.0.lock();
        series.is_closed = true;
        let readers = std::mem::take(&mut series.readers);
        drop(series);
        drop(readers);
    }
}

fn owned(labels: &[(&'static str, &str)]) -> Labels {
    labels.iter().map(|&(name, value)| (name, value.into())).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_series_is_shared_by_all_who_ask_and_labels_stay_text() {
        let (metrics, disk) = (Metrics::default(), [("disk", "a \"b\"\n")]);
        for amount in [2, 3] {
            metrics.counter(Metric("errors", "Errors."), &disk).add(amount);
        }
        let latency = metrics.latency(Metric("wait_seconds", "Waits."), &[]);
        [1, 2, 60_000].into_iter().for_each(|millis| latency.observe(Duration::from_millis(millis)));
        let text = metrics.read().into_text();
        for line in [
            r#"errors_total{disk="a \"b\"\n"} 5.0"#,
            r#"wait_seconds_bucket{le="0.0005"} 0"#,
            r#"wait_seconds_bucket{le="0.001"} 1"#,
            r#"wait_seconds_bucket{le="0.0025"} 2"#,
            r#"wait_seconds_bucket{le="+Inf"} 3"#,
            "wait_seconds_sum 60.003",
        ] {
            assert!(text.lines().any(|found| found == line), "{line} is not in\n{text}");
        }
    }

    #[test]
    fn a_gauge_has_a_bounded_number_of_series_and_ends_with_its_host() {
        let metrics = Metrics::default();
        metrics.gauges(|readings| {
            (0..5000).for_each(|n| readings.gauge(Metric("level", "Levels."), &[("of", &n.to_string())], 1.0));
        });
        let series = || metrics.read().into_text().lines().filter(|line| line.starts_with("level")).count();
        assert_eq!(series(), exposition::MOST_SERIES);
        metrics.close();
        assert_eq!(series(), 0);
    }
}
