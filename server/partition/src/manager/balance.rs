//! Decides which partitions to split, merge and move. [`plan`] is the whole strategy.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, NodeId, PartitionId, Result, Timestamp};

use super::Placement;
use crate::moment::MANY_MOMENTS;

/// How long a partition is left alone after an operator changed it.
const OPERATOR_GRACE: Duration = Duration::from_mins(10);
/// After any change a partition waits this many periods to be split or moved, and this many to be merged.
const PERIODS_TO_SETTLE: u32 = 1;
const PERIODS_TO_MERGE: u32 = 4;

/// The stamp's settings for the balancer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Balancing {
    pub enabled: bool,
    /// How often it looks, and over how long it measures.
    pub period: Duration,
    /// A partition is split when it gets more requests a second than this, or has more bytes of rows.
    pub split_requests: u64,
    pub split_bytes: u64,
    /// Neighbours are merged when together they get fewer requests a second than this, and have under a
    /// quarter of `split_bytes`.
    pub merge_requests: u64,
    /// How many calls a machine runs at once, for each core, for owners that crowd light ones out. With 0 none is held back.
    pub throttle: u32,
}

impl Default for Balancing {
    fn default() -> Self {
        Self {
            enabled: true,
            period: Duration::from_secs(15),
            split_requests: 3000,
            split_bytes: 4 << 30,
            merge_requests: 20,
            throttle: 1,
        }
    }
}

impl Balancing {
    pub(crate) fn check(&self) -> Result<()> {
        let refusal = if !(Duration::from_secs(1)..=Duration::from_hours(24)).contains(&self.period) {
            "the balancer's period has to be between a second and a day"
        } else if self.split_requests == 0 || self.split_bytes == 0 {
            "the load and the size at which a partition is split have to be above zero"
        } else if self.merge_requests > self.split_requests / 2 {
            "the load at which partitions are merged can be half of that at which they are split, at most"
        } else {
            return Ok(());
        };
        Err(ErrorKind::Invalid.because(refusal))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Split(PartitionId),
    Merge(PartitionId, PartitionId),
    Move(PartitionId, NodeId),
}

/// A partition that is being served, with what was measured of it over the last period.
#[derive(Clone, Debug)]
pub(super) struct Load {
    pub(super) placement: Placement,
    pub(super) requests_a_second: u64,
    pub(super) row_bytes: u64,
    pub(super) moments: usize,
    pub(super) divisible: bool,
    pub(super) is_throttled: bool,
}

/// `loads` are in key order, and `servers` are those that may be given partitions. No partition is in two steps.
pub(super) fn plan(settings: &Balancing, loads: &[Load], servers: &[NodeId], now: Timestamp) -> Vec<Step> {
    let rested = |load: &Load, periods: u32| {
        let Placement { changed, by_operator, .. } = load.placement;
        load.placement.is_steady()
            && now.since(changed) >= if by_operator { OPERATOR_GRACE } else { settings.period * periods }
    };
    let (mut steps, mut movable) = (Vec::new(), Vec::new());
    let mut rest = loads.iter().peekable();
    while let Some(load) = rest.next() {
        let is_hot = load.requests_a_second > settings.split_requests && load.divisible;
        let are_cold = |next: &&Load| {
            load.placement.precedes(&next.placement)
                && [load, next].iter().all(|load| rested(load, PERIODS_TO_MERGE) && !load.is_throttled)
                && load.requests_a_second + next.requests_a_second < settings.merge_requests
                && load.row_bytes + next.row_bytes < settings.split_bytes / 4
                && load.moments + next.moments < MANY_MOMENTS / 2
        };
        if !rested(load, PERIODS_TO_SETTLE) {
            continue;
        } else if is_hot || load.row_bytes > settings.split_bytes || load.moments > MANY_MOMENTS {
            steps.push(Step::Split(load.placement.id));
        } else if let Some(next) = rest.next_if(are_cold) {
            steps.push(Step::Merge(load.placement.id, next.placement.id));
        } else {
            movable.push(load);
        }
    }
    let (throttled, movable) = movable.into_iter().partition(|load| load.is_throttled);
    let spread = spread(settings, loads, throttled, servers);
    steps.extend(if spread.is_empty() { relieve(settings, loads, movable, servers) } else { spread });
    steps
}

fn totals(loads: &[Load], servers: &[NodeId]) -> BTreeMap<NodeId, u64> {
    let mut totals: BTreeMap<NodeId, u64> = servers.iter().map(|&server| (server, 0)).collect();
    for load in loads {
        totals.entry(load.placement.server).and_modify(|total| *total += load.requests_a_second);
    }
    totals
}

/// Gives throttled partitions the servers that have none, the idlest first, and so ends when there are no more.
/// One that is alone on its server is split for that. One that cannot be leaves only for much quieter neighbours.
fn spread(settings: &Balancing, loads: &[Load], mut throttled: Vec<&Load>, servers: &[NodeId]) -> Vec<Step> {
    let (totals, mut crowds) = (totals(loads, servers), BTreeMap::<NodeId, usize>::new());
    for load in loads.iter().filter(|load| load.is_throttled) {
        *crowds.entry(load.placement.server).or_default() += 1;
    }
    let mut calm: Vec<_> = totals.iter().filter(|(server, _)| !crowds.contains_key(server)).collect();
    calm.sort_by_key(|&(_, total)| Reverse(total));
    throttled.sort_by_key(|load| Reverse(load.requests_a_second));
    let mut steps = Vec::new();
    for load in throttled {
        let Some(&(&idlest, &least)) = calm.last() else { break };
        let Placement { id, server, .. } = load.placement;
        let neighbours = totals.get(&server).map_or(0, |total| total - load.requests_a_second);
        steps.push(match crowds.get_mut(&server) {
            Some(crowd) if *crowd > 1 => {
                *crowd -= 1;
                Step::Move(id, idlest)
            }
            _ if load.divisible => Step::Split(id),
            _ if neighbours > 2 * least + settings.merge_requests => Step::Move(id, idlest),
            _ => continue,
        });
        calm.pop();
    }
    steps
}

/// Takes a fifth off each busy server, the busiest first, for as long as that can be done. A server that cannot be
/// helped, as one with a single hot name, does not stand in the way of the others.
fn relieve(settings: &Balancing, loads: &[Load], movable: Vec<&Load>, servers: &[NodeId]) -> Vec<Step> {
    let (mut totals, mut steps) = (totals(loads, servers), Vec::new());
    let mut by_server = BTreeMap::<NodeId, Vec<&Load>>::new();
    for load in movable.into_iter().filter(|load| load.requests_a_second > 0) {
        by_server.entry(load.placement.server).or_default().push(load);
    }
    loop {
        let busiest = by_server.keys().filter_map(|server| Some((*totals.get(server)?, *server))).max();
        let Some((_, server)) = busiest.filter(|(total, _)| *total > settings.split_requests / 2) else { return steps };
        let (mut own, mut after) = (by_server.remove(&server).unwrap_or_default(), totals.clone());
        if let Some(moves) = shed_a_fifth(server, &mut own, &mut after) {
            totals = after;
            steps.extend(moves);
            by_server.insert(server, own);
        }
    }
}

/// Moves some of a server's `own` partitions to the idlest servers, until a fifth of its load is gone. None if that
/// would leave another server busier than this one's goal, so no move is ever undone under the same load.
fn shed_a_fifth(server: NodeId, own: &mut Vec<&Load>, totals: &mut BTreeMap<NodeId, u64>) -> Option<Vec<Step>> {
    let (mut left, mut moves) = (*totals.get(&server)?, Vec::new());
    let goal = left * 4 / 5;
    while left > goal {
        let (least, idlest) = totals.iter().map(|(&server, &total)| (total, server)).min()?;
        let fitting =
            own.iter().map(|load| load.requests_a_second).enumerate().filter(|(_, rate)| least + rate <= goal);
        let (place, rate) = fitting.min_by_key(|(_, rate)| (left - rate).max(least + rate))?;
        left -= rate;
        totals.extend([(server, left), (idlest, least + rate)]);
        moves.push(Step::Move(own.remove(place).placement.id, idlest));
    }
    Some(moves)
}

#[cfg(test)]
mod tests {
    use wasctl_proto::Epoch;

    use super::*;
    use crate::{NameRange, Table};

    const SERVERS: [NodeId; 2] = [NodeId(1), NodeId(2)];
    const NOW: Timestamp = Timestamp(1 << 50);

    /// Neighbours, numbered from 0, each with its server and its requests a second.
    fn loads(partitions: &[(u64, u64)]) -> Vec<Load> {
        let load = |(id, &(server, requests_a_second)): (u8, _)| Load {
            placement: Placement {
                id: PartitionId(id.into()),
                table: Table::new("t"),
                names: NameRange { start: vec![id].into(), end: Some(vec![id + 1].into()) },
                epoch: Epoch(1),
                server: NodeId(server),
                moving_to: None,
                parents: Vec::new(),
                born: true,
                changed: Timestamp(0),
                by_operator: false,
            },
            requests_a_second,
            row_bytes: 0,
            moments: 0,
            divisible: true,
            is_throttled: false,
        };
        (0..).zip(partitions).map(load).collect()
    }

    fn steps(loads: &[Load]) -> Vec<Step> {
        plan(&Balancing::default(), loads, &SERVERS, NOW)
    }

    #[test]
    fn splits_what_is_hot_or_large_but_not_one_hot_name() {
        let mut loads = loads(&[(1, 5000), (2, 5000), (2, 100)]);
        loads[1].divisible = false;
        loads[2].row_bytes = 5 << 30;
        assert_eq!(steps(&loads), [Step::Split(PartitionId(0)), Step::Split(PartitionId(2))]);
    }

    #[test]
    fn merges_cold_neighbours_in_pairs() {
        assert_eq!(steps(&loads(&[(1, 0), (2, 1), (1, 0), (1, 500)])), [Step::Merge(PartitionId(0), PartitionId(1))]);
    }

    #[test]
    fn keeps_partitions_well_below_their_limit_of_moments() {
        let mut loads = loads(&[(1, 0), (1, 0), (1, 0)]);
        (loads[0].moments, loads[1].moments, loads[2].moments) = (8193, 4000, 100);
        assert_eq!(steps(&loads), [Step::Split(PartitionId(0))]);
    }

    #[test]
    fn spreads_load_and_then_rests() {
        assert_eq!(steps(&loads(&[(1, 2000), (1, 1900)])), [Step::Move(PartitionId(0), NodeId(2))]);
        assert_eq!(steps(&loads(&[(2, 2000), (1, 1900)])), []);
        assert_eq!(steps(&loads(&[(1, 2900)])), []);
    }

    #[test]
    fn moves_several_equally_busy_partitions_together_and_then_rests() {
        let mut loads = loads(&[(1, 200); 20]);
        assert_eq!(steps(&loads), Vec::from_iter((0..8).map(|id| Step::Move(PartitionId(id), NodeId(2)))));
        loads[..8].iter_mut().for_each(|load| load.placement.server = NodeId(2));
        assert_eq!(steps(&loads), []);
    }

    #[test]
    fn one_hot_name_does_not_keep_other_servers_from_being_relieved() {
        let mut loads = loads(&[(1, 9000), (2, 2000), (2, 1900)]);
        loads[0].divisible = false;
        let steps = plan(&Balancing::default(), &loads, &[1, 2, 3].map(NodeId), NOW);
        assert_eq!(steps, [Step::Move(PartitionId(1), NodeId(3))]);
    }

    #[test]
    fn spreads_what_is_throttled_until_every_server_has_some() {
        let throttled = |partitions: &[(u64, u64)], count: usize, divisible: bool| {
            let mut loads = loads(partitions);
            loads.iter_mut().take(count).for_each(|load| (load.is_throttled, load.divisible) = (true, divisible));
            steps(&loads)
        };
        assert_eq!(throttled(&[(1, 800)], 1, true), [Step::Split(PartitionId(0))]);
        assert_eq!(throttled(&[(1, 300), (1, 500)], 2, true), [Step::Move(PartitionId(1), NodeId(2))]);
        assert_eq!(throttled(&[(1, 5), (2, 5)], 2, true), []);
        assert_eq!(throttled(&[(1, 800), (1, 100)], 1, false), [Step::Move(PartitionId(0), NodeId(2))]);
        assert_eq!(throttled(&[(2, 800), (1, 100)], 1, false), []);
    }

    #[test]
    fn leaves_an_operators_change_alone_for_ten_minutes() {
        let mut loads = loads(&[(1, 5000)]);
        loads[0].placement.by_operator = true;
        for (minutes, count) in [(9, 0), (10, 1)] {
            loads[0].placement.changed = Timestamp(NOW.0 - minutes * 60_000_000_000);
            assert_eq!(steps(&loads).len(), count);
        }
    }
}
