//! Which owners are heavy on this node.
//!
//! The measure is an owner's **load**: how many of its calls are here, running or waiting, on average. Calls a second
//! would not do. One client can make more of them than a crowd that is being held back, yet it makes nobody queue.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;

use super::company::{Company, MOST_NAMED};
use super::sample_hold::CAPACITY;

pub(super) const WINDOW: Duration = Duration::from_millis(50);
/// An owner is heavy once it has had this load, and this part of the greatest, for so many windows in a row. It
/// stays heavy down to half of that.
const HEAVY_LOAD: f64 = 4.0;
const HEAVY_PART: f64 = 1.0 / 8.0;
const HEAVY_WINDOWS: u8 = 2;
/// An owner is at work for this long after it has made so many calls within that time, or has had this load. One that
/// does less costs the others nothing.
const AT_WORK_FOR: Duration = Duration::from_secs(1);
const AT_WORK_CALLS: usize = 3;
const AT_WORK_LOAD: f64 = 0.5;
/// One call in so many waits a moment to see whether a crowd follows it.
const CALLS_A_PROBE: u64 = 16;
const MOST_LANES: usize = 4 * CAPACITY;

pub(super) struct Lanes {
    lanes: BTreeMap<u64, Lane>,
    window_began: Instant,
}

struct Lane {
    entered: u64,
    present: u32,
    /// The time that its calls have spent here in this window, up to `counted`.
    spent: Duration,
    counted: Instant,
    /// In the last window.
    load: f64,
    crowded_windows: u8,
    /// The oldest first.
    calls: [Option<Instant>; AT_WORK_CALLS - 1],
    at_work_until: Instant,
}

impl Lane {
    fn count_to(&mut self, now: Instant) {
        self.spent += (now - self.counted) * self.present;
        self.counted = self.counted.max(now);
    }

    fn is_heavy(&self) -> bool {
        self.crowded_windows == HEAVY_WINDOWS
    }
}

impl Lanes {
    pub(super) fn new(now: Instant) -> Self {
        Self { lanes: BTreeMap::new(), window_began: now }
    }

    /// Only an owner that Sample-Hold has found gets a lane. Says whether the call is in one, which it has to leave.
    pub(super) fn enter(&mut self, owner: u64, is_sampled: bool, now: Instant) -> bool {
        if is_sampled && self.lanes.len() < MOST_LANES {
            self.lanes.entry(owner).or_insert_with(|| Lane {
                entered: 0,
                present: 0,
                spent: Duration::ZERO,
                counted: now,
                load: 0.0,
                crowded_windows: 0,
                calls: Default::default(),
                at_work_until: now,
            });
        }
        let Some(lane) = self.lanes.get_mut(&owner) else { return false };
        lane.count_to(now);
        lane.entered += 1;
        lane.present += 1;
        true
    }

    /// Whether the call that has just entered should let others that are ready come in first. A read from memory runs to
    /// its end unbroken, so a crowd of them would queue for the thread, and never be here together.
    pub(super) fn may_be_in_crowd(&self, owner: u64) -> bool {
        let lane = self.lanes.get(&owner);
        lane.is_some_and(|lane| lane.present > 1 || lane.load > 1.0 || lane.entered.is_multiple_of(CALLS_A_PROBE))
    }

    /// Says whether the owner has only now come to be at work.
    pub(super) fn note_work(&mut self, owner: u64, now: Instant) -> bool {
        let Some(lane) = self.lanes.get_mut(&owner) else { return false };
        let oldest = lane.calls[0].replace(now);
        lane.calls.rotate_left(1);
        oldest.is_some_and(|oldest| now - oldest <= AT_WORK_FOR)
            && std::mem::replace(&mut lane.at_work_until, now + AT_WORK_FOR) <= now
    }

    pub(super) fn leave(&mut self, owner: u64, now: Instant) {
        if let Some(lane) = self.lanes.get_mut(&owner) {
            lane.count_to(now);
            lane.present -= 1;
        }
    }

    /// Ends the window if it is time to, and says so.
    pub(super) fn advance(&mut self, now: Instant) -> bool {
        let window = now - self.window_began;
        if window < WINDOW {
            return false;
        }
        self.window_began = now;
        let mut greatest: f64 = 0.0;
        for lane in self.lanes.values_mut() {
            lane.count_to(now);
            lane.load = std::mem::take(&mut lane.spent).div_duration_f64(window);
            greatest = greatest.max(lane.load);
        }
        let bar = HEAVY_LOAD.max(HEAVY_PART * greatest);
        self.lanes.retain(|_, lane| {
            let is_crowded = lane.load >= if lane.is_heavy() { bar / 2.0 } else { bar };
            lane.crowded_windows = if is_crowded { HEAVY_WINDOWS.min(lane.crowded_windows + 1) } else { 0 };
            if lane.load >= AT_WORK_LOAD {
                lane.at_work_until = now + AT_WORK_FOR;
            }
            let has_called = lane.calls.iter().flatten().any(|call| now - *call <= AT_WORK_FOR);
            lane.present > 0 || lane.at_work_until > now || has_called
        });
        true
    }

    pub(super) fn is_heavy(&self, owner: u64) -> bool {
        self.lanes.get(&owner).is_some_and(Lane::is_heavy)
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = u64> {
        self.lanes.keys().copied()
    }

    pub(super) fn load(&self, owner: u64) -> f64 {
        self.lanes.get(&owner).map_or(0.0, |lane| lane.load)
    }

    /// The greatest load of an owner that is neither among `heavy` nor about to be.
    pub(super) fn greatest_light_load(&self, heavy: &BTreeSet<u64>) -> f64 {
        let light = self.lanes.iter().filter(|(owner, lane)| lane.crowded_windows == 0 && !heavy.contains(owner));
        light.map(|(_, lane)| lane.load).fold(0.0, f64::max)
    }

    pub(super) fn company(&self, now: Instant) -> Company {
        let at_work = |is_heavy: bool| {
            let lanes = self.lanes.iter().filter(|(_, lane)| lane.at_work_until > now && lane.is_heavy() == is_heavy);
            lanes.map(|(owner, _)| *owner).take(MOST_NAMED).collect()
        };
        Company { heavy: at_work(true), light: at_work(false) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each owner has so many calls here for a whole window. Yields the heavy ones.
    fn window(lanes: &mut Lanes, loads: &[(u64, usize)]) -> Vec<u64> {
        let (start, calls) = (lanes.window_began, || loads.iter().flat_map(|&(owner, calls)| vec![owner; calls]));
        assert!(calls().all(|owner| lanes.enter(owner, true, start)));
        calls().for_each(|owner| lanes.leave(owner, start + WINDOW));
        assert!(lanes.advance(start + WINDOW));
        lanes.company(start + WINDOW).heavy.into_iter().collect()
    }

    #[test]
    fn only_a_lasting_crowd_that_is_not_dwarfed_is_heavy() {
        let lanes = &mut Lanes::new(Instant::now());
        assert!(window(lanes, &[(1, 64), (2, 6), (3, 500)]).is_empty());
        assert_eq!(window(lanes, &[(1, 64), (2, 6), (3, 1)]), [1]);
        assert_eq!(window(lanes, &[(1, 64), (2, 6), (3, 1)]), [1]);
        assert_eq!(window(lanes, &[(1, 2), (2, 3), (3, 1)]), [1]);
        assert!(window(lanes, &[(1, 1), (2, 3), (3, 1)]).is_empty());
        lanes.advance(lanes.window_began + 2 * AT_WORK_FOR);
        assert!(lanes.lanes.is_empty());
    }

    #[test]
    fn a_call_now_and_then_is_no_work() {
        let start = Instant::now();
        let (mut lanes, at) = (Lanes::new(start), |millis| start + Duration::from_millis(millis));
        lanes.enter(1, true, start);
        let begins = [0, 600, 1200, 1800, 1900, 2000].map(|millis| lanes.note_work(1, at(millis)));
        assert_eq!(begins, [false, false, false, false, true, false]);
    }
}
