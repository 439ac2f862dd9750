//! The front ends' histories, added up.

use std::time::Duration;

use wasctl_proto::Timestamp;
use wasctl_proto::api::{GetTraffic, TrafficStep};

use crate::format;
use crate::query::Query;
use crate::source::Source;

/// Nodes count in slots of this length, and the one that is still filling would look like a drop.
const SLOT_NANOS: u64 = 5_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Range {
    pub(crate) name: &'static str,
    pub(crate) step_seconds: u32,
    steps: u32,
}

impl Range {
    pub(crate) const ALL: [Self; 3] = [
        Self { name: "5 min", step_seconds: 5, steps: 60 },
        Self { name: "15 min", step_seconds: 10, steps: 90 },
        Self { name: "1 hour", step_seconds: 30, steps: 120 },
    ];

    pub(crate) fn of(query: &Query) -> Self {
        Self::ALL.into_iter().find(|range| query.get("range") == Some(range.name)).unwrap_or(Self::ALL[0])
    }
}

pub(crate) struct Traffic {
    pub(crate) range: Range,
    start: Timestamp,
    pub(crate) steps: Vec<TrafficStep>,
    bound_micros: Vec<u64>,
    /// How many nodes did not answer.
    pub(crate) silent: u64,
}

impl Traffic {
    /// Of the node at one address, or of all.
    pub(crate) async fn fetch(source: &Source, of: Option<&str>, range: Range) -> Self {
        let Range { step_seconds, steps, .. } = range;
        let (now, length) = (format::now().0, Duration::from_secs((step_seconds * steps).into()));
        let start = (now - now % SLOT_NANOS).saturating_sub(length.as_nanos() as u64);
        let empty = vec![TrafficStep::default(); steps as usize];
        let mut traffic = Self { range, start: Timestamp(start), steps: empty, bound_micros: Vec::new(), silent: 0 };
        for (_, answer) in source.traffic(of, GetTraffic { start, step_seconds, steps }).await {
            match answer {
                Some(history) => {
                    traffic.steps.iter_mut().zip(&history.steps).for_each(|(sum, step)| add(sum, step));
                    traffic.bound_micros = history.bound_micros;
                }
                None => traffic.silent += 1,
            }
        }
        traffic
    }

    /// Whether no node has answered.
    pub(crate) fn is_unknown(&self) -> bool {
        self.bound_micros.is_empty()
    }

    /// When a step starts.
    pub(crate) fn time(&self, step: usize) -> Timestamp {
        self.start.plus(Duration::from_secs(self.range.step_seconds.into()) * step as u32)
    }

    /// For each step, a second.
    pub(crate) fn rates(&self, figure: fn(&TrafficStep) -> u64) -> Vec<Option<f64>> {
        self.steps.iter().map(|step| Some(figure(step) as f64 / f64::from(self.range.step_seconds))).collect()
    }

    /// For each step that had such requests, in milliseconds.
    pub(crate) fn latencies(&self, share: f64, buckets: fn(&TrafficStep) -> &[u64]) -> Vec<Option<f64>> {
        self.steps
            .iter()
            .map(|step| quantile(&self.bound_micros, buckets(step), share).map(|micros| micros / 1e3))
            .collect()
    }
}

fn add(sum: &mut TrafficStep, step: &TrafficStep) {
    sum.requests += step.requests;
    sum.failed += step.failed;
    sum.throttled += step.throttled;
    sum.bytes_in += step.bytes_in;
    sum.bytes_out += step.bytes_out;
    for (sums, counts) in
        [(&mut sum.read_latencies, &step.read_latencies), (&mut sum.write_latencies, &step.write_latencies)]
    {
        sums.resize(sums.len().max(counts.len()), 0);
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
}

/// As Prometheus does, it takes a bucket to be evenly filled, and what is past the last bound to be at it.
fn quantile(bounds: &[u64], counts: &[u64], share: f64) -> Option<f64> {
    let mut rank = share * counts.iter().sum::<u64>() as f64;
    for (bucket, &count) in counts.iter().enumerate() {
        if count > 0 && rank <= count as f64 {
            let low = bucket.checked_sub(1).and_then(|below| bounds.get(below)).copied().unwrap_or(0);
            let high = bounds.get(bucket).copied().unwrap_or(low);
            return Some(low as f64 + (high as f64 - low as f64) * rank / count as f64);
        }
        rank -= count as f64;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantile_lies_in_its_bucket_and_there_is_none_of_nothing() {
        let of = |counts: [u64; 4], share| quantile(&[100, 200, 400], &counts, share);
        assert_eq!(of([0, 10, 0, 0], 0.5), Some(150.0));
        assert_eq!(of([98, 0, 2, 0], 0.99), Some(300.0));
        assert_eq!(of([1, 0, 0, 9], 0.99), Some(400.0));
        assert_eq!(of([0; 4], 0.5), None);
    }
}
