//! How the extents stand. The catalogue has that summed for a stamp whose disks are all well, so only the
//! extents that are open, damaged or on a disk that is away have to be looked at.

use wasctl_proto::ExtentId;

use super::view::View;
use crate::DiskId;
use crate::manager::state::{Condition, Extent, Held, Piece, PieceState, StreamState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Census {
    pub(crate) degraded: u64,
    pub(crate) unavailable: u64,
    /// The least of any extent.
    pub(crate) margin: usize,
}

/// The disks that are not heard from and hold something.
pub(crate) fn away<'a>(state: &'a StreamState, view: &'a View) -> impl Iterator<Item = (DiskId, &'a Held)> {
    let unheard = view.sites.values().filter(|site| site.beat().is_none());
    unheard.filter_map(|site| Some((site.disk, state.catalogue.held(site.disk)?)))
}

/// How many pieces those hold, which is about how many extents a census has to look at.
pub(crate) fn out_of_reach(state: &StreamState, view: &View) -> usize {
    away(state, view).map(|(_, held)| held.pieces()).sum()
}

/// The extent of each piece that its disk reports as damaged.
pub(crate) fn damaged(state: &StreamState, view: &View) -> impl Iterator<Item = ExtentId> {
    let beats = view.sites.values().filter_map(|site| site.beat());
    beats.flat_map(|beat| beat.damaged.iter().filter_map(|file| state.catalogue.owner_of(beat.id, *file)))
}

/// Shows `each` of the extents that it looks at.
pub(crate) fn take(state: &StreamState, view: &View, mut each: impl FnMut(&Extent, Condition)) -> Census {
    let catalogue = &state.catalogue;
    let ids: Vec<ExtentId> = if out_of_reach(state, view) >= catalogue.len() {
        catalogue.starting_at(ExtentId(0)).map(|extent| extent.id).collect()
    } else {
        let held = away(state, view).flat_map(|(_, held)| held.extents());
        let mut ids: Vec<_> = held.chain(catalogue.open()).chain(damaged(state, view)).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    };
    // This short list is far quicker to search than the view.
    let unwell = view.sites.values().filter(|site| site.beat().is_none_or(|beat| !beat.damaged.is_empty()));
    let unwell: Vec<DiskId> = unwell.map(|site| site.disk).collect();
    let is_good = |piece: &Piece| match piece.state {
        PieceState::Settled | PieceState::Uncut if unwell.binary_search(&piece.disk).is_err() => true,
        _ => view.is_good(piece),
    };
    let mut conditions = catalogue.conditions().clone();
    for extent in ids.into_iter().filter_map(|id| catalogue.get(id)) {
        let condition = extent.condition(is_good);
        conditions.entry((extent.policy.clone(), extent.condition_at_best())).and_modify(|count| *count -= 1);
        *conditions.entry((extent.policy.clone(), condition)).or_default() += 1;
        each(extent, condition);
    }
    let mut census = Census { degraded: 0, unavailable: 0, margin: usize::MAX };
    for ((policy, Condition { code, good, margin }), count) in conditions.into_iter().filter(|(_, count)| *count > 0) {
        let copies = state.roster.policies.get(&policy).map_or(0, |policy| policy.wanted(view.nodes));
        match margin {
            None => census.unavailable += count,
            Some(_) if good < code.map_or(copies, |code| code.fragments()) => census.degraded += count,
            Some(_) => {}
        }
        census.margin = census.margin.min(margin.unwrap_or(0));
    }
    census
}
