//! One node's knowledge of how much an account or a group stores, and what it lets in on that. Nothing here waits.
//!
//! Between two looks at the tallies a node lets in a small share of the quota at most, so all nodes together exceed it
//! by no more than their shares. A write is refused only on a look that began after it came.

use std::time::Duration;

use tokio::time::Instant;
use wasctl_partition::Weight;

use crate::tally::Figures;

/// A node's share is the quota divided by this.
const SHARES: i64 = 256;
/// How long a look is good for. With much room left, nobody waits for the next.
const NEAR_LIFE: Duration = Duration::from_secs(1);
const FAR_LIFE: Duration = Duration::from_secs(10);
const FAR_BYTES: i64 = 1 << 40;
const FAR_OBJECTS: i64 = 1 << 28;
/// With room for those divided by this, a node waits for a look only once it has let in its share.
const AMPLE: i64 = 64;
/// Under a smaller quota, metadata can still take this much.
const LEAST_METADATA: u64 = 16 << 20;
/// A changed time or mode can make a row this much longer.
const METADATA_SLACK: i64 = 64;
/// What has been deleted is freed within this time, unless it is open.
pub(super) const FREEING: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quota {
    pub(super) bytes: Option<u64>,
    pub(super) objects: Option<u64>,
}

/// A limit, with one of the figures that it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bound {
    pub(super) what: &'static str,
    pub(super) limit: i64,
    pub(super) used: i64,
    pub(super) wanted: i64,
    admitted: i64,
    leaving: i64,
    far: i64,
}

impl Bound {
    fn room(&self) -> i64 {
        self.limit.saturating_sub(self.used).saturating_sub(self.admitted).saturating_sub(self.wanted)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Admit,
    /// And look again, with nobody waiting.
    AdmitAndLook,
    /// Judge again after a look. Should none succeed, this says whether there seems to be room.
    Look {
        fits: bool,
    },
    /// Something that was deleted may soon make room.
    Await(Bound),
    Refuse(Bound),
}

#[derive(Clone, Copy)]
pub(super) struct Look {
    /// Rises with each that the node begins.
    pub(super) number: u64,
    pub(super) began: Instant,
    /// What had been let in by then.
    admitted: Weight,
}

#[derive(Default)]
pub(super) struct Gauge {
    used: Weight,
    /// Since the last look began.
    admitted: Weight,
    last: Option<Look>,
    /// When a look last found that something had been stored, deleted or freed. A new empty file does not count.
    moved: Option<Instant>,
    pub(super) running: Option<Look>,
}

/// The part of a change that quotas apply to. One that deletes may add some metadata for that.
pub(super) fn claim_of(growth: Figures) -> Option<Figures> {
    let deletes =
        growth.objects < 0 || growth.leaving_objects > 0 || growth.leaving_bytes > 0 || growth.leaving_trees > 0;
    let metadata = if deletes || growth.metadata <= METADATA_SLACK { 0 } else { growth.metadata };
    let claim = Figures { bytes: growth.bytes.max(0), objects: growth.objects.max(0), metadata, ..Figures::default() };
    (claim != Figures::default()).then_some(claim)
}

impl Gauge {
    /// Says whether the caller is to take the look, since none is under way.
    pub(super) fn begin_look(&mut self, number: u64, now: Instant) -> bool {
        let is_idle = self.running.is_none();
        self.running.get_or_insert(Look { number, began: now, admitted: self.admitted });
        is_idle
    }

    pub(super) fn end_look(&mut self, found: Option<Weight>, now: Instant) {
        let Some((look, found)) = self.running.take().zip(found) else { return };
        let (old, new) = (Figures::from(self.used), Figures::from(found));
        if new != (Figures { metadata: new.metadata, objects: old.objects.max(new.objects), ..old }) {
            self.moved = Some(now);
        }
        (self.used, self.admitted, self.last) = (found, self.admitted - look.admitted, Some(look));
    }

    pub(super) fn admit(&mut self, claim: Figures) {
        self.admitted += claim.into();
    }

    /// For a claim that came when the node's last look to begin had the number `arrived`.
    pub(super) fn judge(&self, quota: Quota, claim: Figures, arrived: u64, now: Instant) -> Verdict {
        let bounds = self.bounds(quota, claim);
        let bounds = || bounds.iter().flatten();
        let is_fresh = self.last.is_some_and(|look| look.number > arrived);
        let is_younger = |life| self.last.is_some_and(|look| now - look.began < life);
        if let Some(&broken) = bounds().find(|bound| bound.room() < 0) {
            let may_fit = Figures::from(self.used).leaving_trees > 0
                || bounds().all(|bound| bound.room().saturating_add(bound.leaving) >= 0);
            // What was let in during the look may be counted twice.
            return match is_fresh && bounds().any(|bound| bound.room().saturating_add(bound.admitted) < 0) {
                false => Verdict::Look { fits: false },
                true if may_fit && self.moved.is_some_and(|moved| now - moved < FREEING) => Verdict::Await(broken),
                true => Verdict::Refuse(broken),
            };
        }
        let is_within_share = |bound: &Bound| bound.admitted.saturating_add(bound.wanted) <= bound.limit / SHARES;
        if bounds().all(|bound| bound.room() >= bound.far) {
            if is_younger(FAR_LIFE) { Verdict::Admit } else { Verdict::AdmitAndLook }
        } else if is_fresh || (is_younger(NEAR_LIFE) && bounds().all(is_within_share)) {
            Verdict::Admit
        } else if self.last.is_some()
            && bounds().all(|bound| is_within_share(bound) && bound.room() >= bound.far / AMPLE)
        {
            Verdict::AdmitAndLook
        } else {
            Verdict::Look { fits: true }
        }
    }

    /// Those that the claim comes nearer to.
    fn bounds(&self, quota: Quota, claim: Figures) -> [Option<Bound>; 3] {
        let (used, admitted) = (Figures::from(self.used), Figures::from(self.admitted));
        let bound = |what, limit: Option<u64>, figure: fn(Figures) -> i64, leaving, far| {
            let limit = limit.filter(|_| figure(claim) > 0)?.try_into().unwrap_or(i64::MAX);
            Some(Bound {
                what,
                limit,
                used: figure(used),
                wanted: figure(claim),
                admitted: figure(admitted),
                leaving,
                far,
            })
        };
        // How much metadata is about to go is not known.
        let (metadata, leaving) = (quota.bytes.map(|bytes| bytes.max(LEAST_METADATA)), used.leaving_objects > 0);
        let leaving = if leaving { used.metadata } else { 0 };
        [
            bound("bytes", quota.bytes, |figures| figures.bytes, used.leaving_bytes, FAR_BYTES),
            bound("objects", quota.objects, |figures| figures.objects, used.leaving_objects, FAR_OBJECTS),
            bound("bytes of names and metadata", metadata, |figures| figures.metadata, leaving, FAR_BYTES),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUOTA: Quota = Quota { bytes: Some(256_000), objects: None };

    fn looked(used: Figures, now: Instant) -> Gauge {
        let mut gauge = Gauge::default();
        assert!(gauge.begin_look(1, now) && !gauge.begin_look(2, now));
        gauge.end_look(Some(used.into()), now);
        gauge
    }

    #[test]
    fn between_looks_a_node_lets_in_only_its_share() {
        let (now, claim) = (Instant::now(), Figures::of_bytes(500));
        let mut gauge = looked(Figures::default(), now);
        assert_eq!(gauge.judge(QUOTA, claim, 1, now + NEAR_LIFE), Verdict::Look { fits: true });
        for _ in 0..2 {
            assert_eq!(gauge.judge(QUOTA, claim, 1, now), Verdict::Admit);
            gauge.admit(claim);
        }
        assert_eq!(gauge.judge(QUOTA, claim, 1, now), Verdict::Look { fits: true });
        assert_eq!(gauge.judge(QUOTA, Figures::of_bytes(255_000), 0, now), Verdict::Admit);
        assert_eq!(gauge.judge(QUOTA, Figures::of_bytes(255_001), 0, now), Verdict::Look { fits: false });
        assert!(matches!(gauge.judge(QUOTA, Figures::of_bytes(256_001), 0, now), Verdict::Refuse(_)));
    }

    #[test]
    fn a_write_waits_only_for_deleted_bytes_that_would_make_room_and_are_not_stuck() {
        let now = Instant::now();
        let gauge = looked(Figures { leaving_bytes: 100, ..Figures::of_bytes(256_000) }, now);
        assert_eq!(gauge.judge(QUOTA, Figures::of_bytes(100), 1, now), Verdict::Look { fits: false });
        assert!(matches!(gauge.judge(QUOTA, Figures::of_bytes(100), 0, now), Verdict::Await(_)));
        assert!(matches!(gauge.judge(QUOTA, Figures::of_bytes(101), 0, now), Verdict::Refuse(_)));
        assert!(matches!(gauge.judge(QUOTA, Figures::of_bytes(100), 0, now + FREEING), Verdict::Refuse(_)));
    }

    #[test]
    fn with_ample_room_a_write_waits_only_once_the_share_is_spent() {
        let (now, quota) = (Instant::now(), Quota { bytes: Some(256 << 30), objects: None });
        let (claim, later) = (Figures::of_bytes(1 << 30), now + FAR_LIFE);
        assert_eq!(Gauge::default().judge(quota, claim, 0, now), Verdict::Look { fits: true });
        assert_eq!(
            looked(Figures::of_bytes(240 << 30), now).judge(quota, claim, 1, later),
            Verdict::Look { fits: true }
        );
        let mut gauge = looked(Figures::of_bytes(200 << 30), now);
        assert_eq!(gauge.judge(quota, claim, 1, later), Verdict::AdmitAndLook);
        gauge.admit(claim);
        assert_eq!(gauge.judge(quota, claim, 1, later), Verdict::Look { fits: true });
    }

    #[test]
    fn far_from_its_quota_no_write_waits() {
        let (now, quota) = (Instant::now(), Quota { bytes: Some(crate::terms::USUAL_QUOTA), objects: None });
        let claim = Figures { objects: 1, metadata: 400, ..Figures::of_bytes(5 << 30) };
        assert_eq!(Gauge::default().judge(quota, claim, 0, now), Verdict::AdmitAndLook);
        assert_eq!(looked(claim, now).judge(quota, claim, 1, now + NEAR_LIFE), Verdict::Admit);
    }
}
