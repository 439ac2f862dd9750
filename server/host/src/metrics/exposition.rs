//! The values of one scrape, and their text.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
pub use prometheus_client::encoding::prometheus_text::CONTENT_TYPE;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::{Labels, Metric, owned};

/// Of one metric. Further ones are left out, so a reader gives those that matter most first.
pub(super) const MOST_SERIES: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct Readings(BTreeMap<Metric, BTreeMap<Labels, Value>>);

#[derive(Clone, Debug)]
pub(super) enum Value {
    Gauge(f64),
    Counter(f64),
    Histogram { sum: f64, buckets: Vec<(f64, u64)> },
}

impl Readings {
    /// What is given for one series more than once is added up.
    pub fn gauge(&mut self, metric: Metric, labels: &[(&'static str, &str)], value: f64) {
        self.put(metric, owned(labels), Value::Gauge(value));
    }

    /// A gauge that is 1 or 0.
    pub fn flag(&mut self, metric: Metric, labels: &[(&'static str, &str)], is_set: bool) {
        self.gauge(metric, labels, f64::from(is_set));
    }

    /// A count that something else keeps, and that never falls.
    pub fn counter(&mut self, metric: Metric, labels: &[(&'static str, &str)], total: f64) {
        self.put(metric, owned(labels), Value::Counter(total));
    }

    pub(super) fn put(&mut self, metric: Metric, labels: Labels, value: Value) {
        let series = self.0.entry(metric).or_default();
        let has_room = series.len() < MOST_SERIES;
        match (series.get_mut(&labels), value) {
            (Some(Value::Gauge(sum) | Value::Counter(sum)), Value::Gauge(more) | Value::Counter(more)) => *sum += more,
            (None, value) if has_room => drop(series.insert(labels, value)),
            _ => {}
        }
    }

    /// In the format of [`CONTENT_TYPE`].
    pub fn into_text(self) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(self));
        // A string takes every write.
        prometheus_text::encode(&mut text, &registry).ok();
        text
    }
}

impl Collector for Readings {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (Metric(name, help), series) in &self.0 {
            let Some(first) = series.values().next() else { continue };
            let mut family = encoder.encode_descriptor(name, help, None, first.kind())?;
            for (labels, value) in series {
                match labels.is_empty() {
                    true => value.encode(&mut family)?,
                    false => value.encode(&mut family.encode_family(labels)?)?,
                }
            }
        }
        Ok(())
    }
}

impl Value {
    fn kind(&self) -> MetricType {
        match self {
            Self::Gauge(_) => MetricType::Gauge,
            Self::Counter(_) => MetricType::Counter,
            Self::Histogram { .. } => MetricType::Histogram,
        }
    }

    fn encode(&self, encoder: &mut MetricEncoder) -> fmt::Result {
        match self {
            Self::Gauge(value) => encoder.encode_gauge(value),
            Self::Counter(total) => encoder.encode_counter::<NoLabelSet, _, f64>(total, None),
            Self::Histogram { sum, buckets } => {
                let count = buckets.iter().map(|(_, count)| count).sum();
                encoder.encode_histogram::<NoLabelSet>(*sum, count, buckets, None)
            }
        }
    }
}
