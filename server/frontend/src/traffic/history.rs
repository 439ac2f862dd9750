//! The last hour of a front end's traffic, for charts. A slot exists only where there were requests, so an idle
//! node keeps no timer and no memory.

use std::collections::VecDeque;
use std::time::Duration;

use wasctl_host::metrics::{LATENCY_BOUNDS, LATENCY_BUCKETS, latency_bucket};
use wasctl_proto::api::{GetTraffic, TrafficHistory, TrafficStep};
use wasctl_proto::{ErrorKind, Result, Timestamp};

const SECOND_NANOS: u64 = 1_000_000_000;
const SLOT_NANOS: u64 = 5 * SECOND_NANOS;
const SLOTS: usize = 720;

/// Oldest first.
#[derive(Default)]
pub(super) struct History(VecDeque<Slot>);

#[derive(Default)]
pub(super) struct Slot {
    number: u64,
    pub(super) requests: u64,
    pub(super) failed: u64,
    pub(super) throttled: u64,
    pub(super) bytes_in: u64,
    pub(super) bytes_out: u64,
    /// Of reads, then of writes.
    latencies: [[u32; LATENCY_BUCKETS]; 2],
}

impl Slot {
    pub(super) fn took(&mut self, is_write: bool, time: Duration) {
        let count = &mut self.latencies[usize::from(is_write)][latency_bucket(time)];
        *count = count.saturating_add(1);
    }

    fn add_to(&self, step: &mut TrafficStep) {
        step.requests += self.requests;
        step.failed += self.failed;
        step.throttled += self.throttled;
        step.bytes_in += self.bytes_in;
        step.bytes_out += self.bytes_out;
        for (sums, counts) in [&mut step.read_latencies, &mut step.write_latencies].into_iter().zip(self.latencies) {
            sums.resize(LATENCY_BUCKETS, 0);
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += u64::from(count));
        }
    }
}

impl History {
    pub(super) fn at(&mut self, now: Timestamp) -> &mut Slot {
        let number = now.0 / SLOT_NANOS;
        // The calendar has been set back. One slot's difference is only a race between two requests.
        while self.0.pop_back_if(|latest| latest.number > number + 1).is_some() {}
        if self.0.back().is_none_or(|latest| latest.number < number) {
            if self.0.len() == SLOTS {
                self.0.pop_front();
            }
            self.0.push_back(Slot { number, ..Slot::default() });
        }
        let last = self.0.len() - 1;
        &mut self.0[last]
    }

    /// Without the node's name.
    pub(super) fn read(&self, GetTraffic { start, step_seconds, steps }: GetTraffic) -> Result<TrafficHistory> {
        if step_seconds == 0 || steps as usize > SLOTS {
            return Err(ErrorKind::Invalid.because(format_args!("ask for at most {SLOTS} steps of a second or more")));
        }
        let mut steps = vec![TrafficStep::default(); steps as usize];
        for slot in &self.0 {
            let since = (slot.number * SLOT_NANOS).checked_sub(start);
            let index = since.map(|since| since / (u64::from(step_seconds) * SECOND_NANOS));
            index.and_then(|index| steps.get_mut(index as usize)).into_iter().for_each(|step| slot.add_to(step));
        }
        Ok(TrafficHistory { node: String::new(), steps, bound_micros: LATENCY_BOUNDS.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requests(history: &History, start_second: u64, step_seconds: u32, steps: u32) -> Vec<u64> {
        let read = history.read(GetTraffic { start: start_second * SECOND_NANOS, step_seconds, steps });
        read.unwrap().steps.iter().map(|step| step.requests).collect()
    }

    #[test]
    fn requests_fall_in_their_steps_and_only_an_hour_is_kept() {
        let mut history = History::default();
        for second in [99, 100, 104, 109, 125, 130] {
            history.at(Timestamp(second * SECOND_NANOS)).requests += 1;
        }
        assert_eq!(requests(&history, 100, 10, 3), [3, 0, 1]);
        (200..8000).for_each(|second| history.at(Timestamp(second * SECOND_NANOS)).requests += 1);
        assert_eq!(requests(&history, 800, 3600, 2), [0, 3600]);
    }

    #[test]
    fn a_calendar_that_is_set_back_does_not_stop_the_history() {
        let mut history = History::default();
        for second in [100, 9000, 110] {
            history.at(Timestamp(second * SECOND_NANOS)).requests += 1;
        }
        assert_eq!(requests(&history, 100, 10, 2), [1, 1]);
    }
}
