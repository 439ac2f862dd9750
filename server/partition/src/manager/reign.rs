//! What a manager knows in memory during one term: whose lease runs, and how busy each partition is.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{ErrorKind, NodeId, PartitionId, Result};

use super::balance::Load;
use super::crowds::Crowds;
use super::{LEASE, PartitionMap};
use crate::protocol::{Heartbeat, Serving};

/// Allows for clocks that run at different rates.
const MARGIN: Duration = Duration::from_millis(100);
/// Heartbeats are kept this many to a period, to measure load.
const SAMPLES_A_PERIOD: u32 = 8;
/// A partition counts as throttled if more than one in so many of its requests were.
const THROTTLED_ONE_IN: u64 = 4;

pub(super) struct Reign {
    pub(super) term: u64,
    /// No lease that this manager does not know of was granted later.
    counted_from: Instant,
    heard: BTreeMap<NodeId, Instant>,
    /// Servers that get no lease until their eviction is committed.
    evicting: BTreeSet<NodeId>,
    /// Oldest first, and going back about a period.
    samples: BTreeMap<PartitionId, VecDeque<(Instant, Serving)>>,
    pub(super) crowds: Crowds,
}

impl Reign {
    pub(super) fn new(term: u64) -> Self {
        Self {
            term,
            counted_from: Instant::now(),
            heard: BTreeMap::new(),
            evicting: BTreeSet::new(),
            samples: BTreeMap::new(),
            crowds: Crowds::default(),
        }
    }

    /// Gives every server a whole lease from now in which to be heard.
    pub(super) fn count_afresh(&mut self) {
        self.counted_from = Instant::now();
    }

    /// Whether a live server may not have been heard yet.
    pub(super) fn is_young(&self) -> bool {
        self.counted_from.elapsed() < LEASE
    }

    pub(super) fn hear(&mut self, heartbeat: &Heartbeat, period: Duration) -> Result<()> {
        if self.evicting.contains(&heartbeat.member.id) {
            return Err(ErrorKind::Unavailable.because("the lease has run out"));
        }
        let now = Instant::now();
        self.heard.insert(heartbeat.member.id, now);
        for serving in &heartbeat.serving {
            let samples = self.samples.entry(serving.id).or_default();
            if samples.back().is_some_and(|(_, last)| last.stats.requests > serving.stats.requests) {
                samples.clear();
            }
            if samples.back().is_none_or(|(at, _)| now - *at >= period / SAMPLES_A_PERIOD) {
                samples.push_back((now, *serving));
            }
            while samples.get(1).is_some_and(|(at, _)| now - *at >= period) {
                samples.pop_front();
            }
        }
        Ok(())
    }

    pub(super) fn live(&self) -> Vec<NodeId> {
        self.heard.iter().filter(|(_, heard)| heard.elapsed() < LEASE).map(|(server, _)| *server).collect()
    }

    /// Picks a server that has partitions and surely no lease, and grants it none from now on.
    pub(super) fn condemn(&mut self, map: &PartitionMap) -> Option<NodeId> {
        self.samples.retain(|id, _| map.partitions.contains_key(id));
        let silence =
            |server| self.heard.get(&server).map_or(self.counted_from, |heard| self.counted_from.max(*heard)).elapsed();
        let expired =
            map.partitions.values().map(|placement| placement.server).find(|&server| silence(server) > LEASE + MARGIN);
        self.evicting.extend(expired.filter(|_| !self.live().is_empty()));
        self.evicting.first().copied()
    }

    pub(super) fn evicted(&mut self, server: NodeId) {
        self.evicting.remove(&server);
    }

    /// The partitions that have been watched for at least half a period.
    pub(super) fn loads(&self, map: &PartitionMap) -> Vec<Load> {
        let load = |placement: &super::Placement| {
            let samples = self.samples.get(&placement.id)?;
            let ((start, first), (end, last)) = (samples.front()?, samples.back()?);
            (*end - *start >= map.balancing.period / 2).then(|| Load {
                placement: placement.clone(),
                requests_a_second: ((last.stats.requests - first.stats.requests) as f64 / (*end - *start).as_secs_f64())
                    as u64,
                row_bytes: last.stats.row_bytes,
                moments: last.stats.moments,
                divisible: last.divisible,
                is_throttled: last.throttled.saturating_sub(first.throttled) * THROTTLED_ONE_IN
                    > last.stats.requests - first.stats.requests,
            })
        };
        map.in_key_order().into_iter().filter_map(load).collect()
    }

    pub(super) fn has_loosened(&self) -> bool {
        self.samples.values().filter_map(VecDeque::back).any(|(_, serving)| serving.stats.has_loosened)
    }

    pub(super) fn live_bytes(&self) -> u64 {
        self.samples.values().filter_map(VecDeque::back).map(|(_, serving)| serving.stats.live_bytes).sum()
    }
}
