//! Finding the extents that need a step, and putting the worst first.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use wasctl_proto::ExtentId;

use super::StreamState;
use super::census::{self, Census};
use super::plan::{Case, Effort, Step};
use super::view::View;
use crate::DiskId;

/// Each look takes in the open and the damaged extents and, in rotation, this many of the restless and as
/// many of all. With a backlog that long there is no hurry, and it takes a tenth as many.
pub(super) const SWEPT_A_LOOK: usize = 1000;
const LONGEST_BACKLOG: usize = 10_000;

/// Lower comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Seal,
    /// With the losses that the extent can still take.
    Degraded(Option<usize>),
    Healthy,
}

impl Rank {
    pub(super) fn of(case: &Case) -> Option<Self> {
        Some(match case.next_step()? {
            Step::Seal => Self::Seal,
            _ if case.good() < case.wanted() => Self::Degraded(case.margin()),
            _ => Self::Healthy,
        })
    }
}

/// Extents that need a step, worst first, and at most [`LONGEST_BACKLOG`]. A rank may be out of date: an
/// extent's step is planned again when its turn comes.
#[derive(Default)]
pub(super) struct Backlog {
    queue: BTreeSet<(Rank, ExtentId)>,
    ranks: BTreeMap<ExtentId, Rank>,
}

impl Backlog {
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = ExtentId> {
        self.ranks.keys().copied()
    }

    pub(super) fn contains(&self, id: ExtentId) -> bool {
        self.ranks.contains_key(&id)
    }

    /// Offers each to `wants`, worst first.
    pub(super) fn take(&mut self, wants: impl FnMut(&(Rank, ExtentId)) -> bool) -> Vec<(Rank, ExtentId)> {
        let taken: Vec<_> = self.queue.extract_if(.., wants).collect();
        for (_, id) in &taken {
            self.ranks.remove(id);
        }
        taken
    }

    pub(super) fn set(&mut self, id: ExtentId, rank: Option<Rank>) {
        if let Some(earlier) = self.ranks.remove(&id) {
            self.queue.remove(&(earlier, id));
        }
        self.ranks.extend(rank.map(|rank| (id, rank)));
        self.queue.extend(rank.map(|rank| (rank, id)));
        if self.queue.len() > LONGEST_BACKLOG
            && let Some((_, least)) = self.queue.pop_last()
        {
            self.ranks.remove(&least);
        }
    }
}

/// Where the rotations through the restless extents, and through all, go on.
#[derive(Default)]
pub(super) struct Sweep([ExtentId; 2]);

impl Sweep {
    /// The extents for one look.
    pub(super) fn next(&mut self, state: &StreamState, view: &View, backlog: usize) -> Vec<ExtentId> {
        let (catalogue, count) =
            (&state.catalogue, if backlog < SWEPT_A_LOOK { SWEPT_A_LOOK } else { SWEPT_A_LOOK / 10 });
        let swept: [Vec<ExtentId>; 2] = [
            catalogue.restless(self.0[0]).take(count).collect(),
            catalogue.starting_at(self.0[1]).take(count).map(|extent| extent.id).collect(),
        ];
        self.0 = swept.each_ref().map(|ids| ids.get(count - 1).map_or(ExtentId(0), |last| last.next()));
        let known = catalogue.open().chain(census::damaged(state, view));
        known.chain(swept.into_iter().flatten()).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub(super) type Ranked = Vec<(ExtentId, Option<Rank>)>;

pub(super) fn rank(state: &StreamState, view: &View, ids: &[ExtentId]) -> Ranked {
    let rank = |id| Rank::of(&Case::new(state, state.catalogue.get(id)?, view, Effort::default())?);
    ids.iter().map(|&id| (id, rank(id))).collect()
}

/// Counts the extents of the disks that are away, and picks those nearest to loss that are due for repair.
pub(super) fn search(state: &StreamState, view: &View) -> (Census, Vec<ExtentId>) {
    let lost = view.sites.values().filter(|site| site.is_down_for(view.settings.repair_delay));
    let (lost, mut worst): (Vec<DiskId>, _) = (lost.map(|site| site.disk).collect(), BinaryHeap::new());
    let census = census::take(state, view, |extent, condition| {
        let Some(margin) = condition.margin else { return };
        let is_worse = worst.len() < LONGEST_BACKLOG || worst.peek() > Some(&(margin, extent.id));
        if is_worse && extent.layout.pieces.iter().any(|piece| lost.binary_search(&piece.disk).is_ok()) {
            worst.push((margin, extent.id));
            if worst.len() > LONGEST_BACKLOG {
                worst.pop();
            }
        }
    });
    (census, worst.into_sorted_vec().into_iter().map(|(_, id)| id).collect())
}
