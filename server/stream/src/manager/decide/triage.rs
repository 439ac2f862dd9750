//! Finding the extents that need a step, and putting the worst first.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use wasctl_proto::ExtentId;

use super::census::{self, Census};
use super::plan::{Case, Effort, Step};
use super::view::View;
use crate::DiskId;
use crate::manager::state::StreamState;

/// Each look takes in the open and the damaged extents and, in rotation, this many of the restless and as
/// many of all. With a backlog that long there is no hurry, and it takes a tenth as many.
pub(crate) const SWEPT_A_LOOK: usize = 1000;
const LONGEST_BACKLOG: usize = 10_000;

/// Lower comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Seal,
    /// With the losses that the extent can still take.
    Degraded(Option<usize>),
    Healthy,
}

impl Rank {
    pub(crate) fn of(case: &Case) -> Option<Self> {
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
pub(crate) struct Backlog {
    queue: BTreeSet<(Rank, ExtentId)>,
    ranks: BTreeMap<ExtentId, Rank>,
}

impl Backlog {
    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = ExtentId> {
        self.ranks.keys().copied()
    }

    pub(crate) fn contains(&self, id: ExtentId) -> bool {
        self.ranks.contains_key(&id)
    }

    /// Offers each to `wants`, worst first.
    pub(crate) fn take(&mut self, wants: impl FnMut(&(Rank, ExtentId)) -> bool) -> Vec<(Rank, ExtentId)> {
        let taken: Vec<_> = self.queue.extract_if(.., wants).collect();
        for (_, id) in &taken {
            self.ranks.remove(id);
        }
        taken
    }

    pub(crate) fn set(&mut self, id: ExtentId, rank: Option<Rank>) {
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
pub(crate) struct Rotation {
    restless: ExtentId,
    all: ExtentId,
}

impl Rotation {
    /// The extents for one look.
    pub(crate) fn next(&mut self, state: &StreamState, view: &View, backlog: usize) -> Vec<ExtentId> {
        let catalogue = &state.catalogue;
        let count = if backlog < SWEPT_A_LOOK { SWEPT_A_LOOK } else { SWEPT_A_LOOK / 10 };
        let restless: Vec<_> = catalogue.restless(self.restless).take(count).collect();
        let all: Vec<_> = catalogue.starting_at(self.all).take(count).map(|extent| extent.id).collect();
        let next = |ids: &[ExtentId]| ids.get(count - 1).map_or(ExtentId(0), |last| last.next());
        *self = Self { restless: next(&restless), all: next(&all) };
        let known = catalogue.open().chain(census::damaged(state, view));
        known.chain(restless).chain(all).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub(crate) type Ranked = Vec<(ExtentId, Option<Rank>)>;

pub(crate) fn rank(state: &StreamState, view: &View, ids: &[ExtentId]) -> Ranked {
    let rank = |id| Rank::of(&Case::new(state, state.catalogue.get(id)?, view, Effort::default())?);
    ids.iter().map(|&id| (id, rank(id))).collect()
}

/// Counts the extents of the disks that are away, and picks those nearest to loss that are due for repair.
pub(crate) fn search(state: &StreamState, view: &View) -> (Census, Vec<ExtentId>) {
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
