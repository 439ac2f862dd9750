//! Plans the moves that spread each extent as well as the stamp allows, and then even the disks out.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use super::placement::{self, crowding};
use super::plan::{Case, Effort};
use super::view::{Site, View};
use crate::allowance::Allowance;
use crate::manager::state::{Extent, StreamState};
use crate::{Action, Copies, DiskId, Policy, Strategy, Task};

/// Disks whose fullness differs by less than this part are even enough.
const TOLERANCE: f64 = 0.1;

/// A healthy extent, as the moves so far would leave it.
struct Holding<'a> {
    extent: &'a Extent,
    policy: &'a Policy,
    /// Of each piece.
    bytes: u64,
    sites: Vec<&'a Site>,
}

impl Holding<'_> {
    /// The racks that piece `place` had better stay out of.
    fn closed_racks(&self, place: usize) -> Vec<u64> {
        let pieces = &self.extent.layout.pieces;
        let Some((stripe, index)) = self.extent.fragment(pieces[place].file) else { return Vec::new() };
        let placed = pieces.iter().zip(&self.sites);
        let placed = placed.filter_map(|(piece, site)| Some((stripe.index(piece.file)?, site.domains)));
        placement::closed_racks(stripe.code, index, placed.filter(|(other, _)| *other != index))
    }
}

struct Planner<'a> {
    /// The disks in use, by node.
    nodes: Vec<Vec<&'a Site>>,
    /// For each disk, the bytes of its pieces, and of the whole disk.
    used: BTreeMap<DiskId, (f64, f64)>,
    /// No disk is less full than this.
    emptiest: f64,
    tasks: Vec<Task>,
}

/// Moves only `extents`, but weighs the disks by all that they hold.
pub(crate) fn plan<'a>(state: &'a StreamState, view: &'a View, extents: &[&'a Extent]) -> Vec<Task> {
    let sites: Vec<&Site> = view.sites.values().filter(|site| site.beat().is_some() && !site.draining).collect();
    let total = |site: &Site| site.beat().map_or(1, |beat| beat.total_bytes.max(1)) as f64;
    let held = |site: &Site| state.catalogue.held(site.disk).map_or(0, |held| held.bytes) as f64;
    let used: BTreeMap<_, _> = sites.iter().map(|site| (site.disk, (held(site), total(site)))).collect();
    let mut holdings = Vec::new();
    for case in extents.iter().filter_map(|extent| Case::new(state, extent, view, Effort::default())) {
        let (extent, pieces) = (case.extent, &case.extent.layout.pieces);
        let sites: Vec<&Site> =
            pieces.iter().filter_map(|piece| view.sites.get(&piece.disk)).filter(|site| !site.draining).collect();
        let is_whole = [case.good(), sites.len(), pieces.len()] == [case.wanted(); 3];
        if let Some(piece) = pieces.first().filter(|_| is_whole) {
            holdings.push(Holding { extent, policy: case.policy, bytes: extent.file_length(piece.file), sites });
        }
    }
    holdings.sort_by_key(|holding| Reverse(holding.bytes));

    let emptiest = used.values().map(|(used, total)| used / total).fold(f64::MAX, f64::min);
    let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    sites.into_iter().for_each(|site| nodes.entry(site.member.id).or_default().push(site));
    let mut planner = Planner { nodes: nodes.into_values().collect(), used, emptiest, tasks: Vec::new() };
    // Moving an open extent seals it, which is worth while only to make it safer. An idle log stays open for good.
    let open = holdings.extract_if(.., |holding| holding.extent.sealed_length.is_none());
    open.for_each(|mut holding| planner.spread(&mut holding));
    let is_on_ring =
        |holding: &mut Holding| holding.policy.placement == Strategy::Ring && holding.extent.layout.stripe.is_none();
    holdings.extract_if(.., is_on_ring).for_each(|mut holding| planner.follow_ring(&mut holding));
    holdings.iter_mut().for_each(|holding| planner.spread(holding));
    // Moving only from above the mean to below it moves no byte twice. Failure domains can keep whole
    // racks off the mean, so what is still uneven within them is then evened in pairs.
    let (stored, total) = planner.used.values().fold((0.0, 0.0), |sum, disk| (sum.0 + disk.0, sum.1 + disk.1));
    for mean in [Some(stored / total), None] {
        holdings.iter_mut().for_each(|holding| planner.even_out(holding, mean));
    }
    planner.tasks
}

impl<'a> Planner<'a> {
    fn fullness(&self, site: &Site, more_bytes: f64) -> f64 {
        self.used.get(&site.disk).map_or(1.0, |(used, total)| (used + more_bytes) / total)
    }

    fn shift(&mut self, holding: &mut Holding<'a>, index: usize, to: &'a Site) {
        let from = std::mem::replace(&mut holding.sites[index], to);
        self.used.entry(from.disk).and_modify(|(used, _)| *used -= holding.bytes as f64);
        self.used.entry(to.disk).and_modify(|(used, _)| *used += holding.bytes as f64);
        self.emptiest = self.emptiest.min(self.fullness(from, 0.0));
        let action = Action::Move { from: from.disk, to: to.disk };
        self.tasks.push(Task { extent: holding.extent.id, bytes: holding.bytes, action });
    }

    /// The best other disk for a piece, least crowded and then emptiest, among those whose crowding `will_do`
    /// beside that of where the piece is. One that puts the extent at risk is never offered.
    fn best(&self, holding: &Holding, index: usize, will_do: fn(Ordering) -> bool) -> Option<&'a Site> {
        let from = holding.sites[index];
        let others = holding.sites.iter().filter(|site| site.disk != from.disk);
        let others: Vec<_> = others.map(|site| site.domains).collect();
        let closed = Some(holding.closed_racks(index)).filter(|closed| !closed.contains(&from.domains.rack()));
        let keeps_centre = matches!(holding.policy.copies, Copies::PerDataCentre(_));
        let here = crowding(&from.domains, &others).unwrap_or([usize::MAX; 4]);
        let nodes = self.nodes.iter().filter_map(|disks| {
            let Site { member, domains, .. } = disks.first()?;
            let there = crowding(domains, &others).filter(|there| will_do(there.cmp(&here)))?;
            let is_allowed = !keeps_centre || member.data_centre == from.member.data_centre;
            let is_safe = closed.as_ref().is_none_or(|closed| !closed.contains(&domains.rack()));
            (is_allowed && is_safe).then(|| disks.iter().map(move |&to| (there, to)))
        });
        let disks = nodes.flatten().filter(|(_, to)| to.disk != from.disk && to.takes(holding.bytes, Allowance::Users));
        Some(disks.min_by_key(|(there, to)| (*there, self.fullness(to, holding.bytes as f64).to_bits(), to.disk))?.1)
    }

    /// The pieces, those on the fullest disks first.
    fn fullest_first(&self, holding: &Holding) -> Vec<usize> {
        let mut indexes: Vec<usize> = (0..holding.sites.len()).collect();
        indexes.sort_by_key(|&index| Reverse(self.fullness(holding.sites[index], 0.0).to_bits()));
        indexes
    }

    fn spread(&mut self, holding: &mut Holding<'a>) {
        for index in self.fullest_first(holding) {
            if let Some(to) = self.best(holding, index, Ordering::is_lt) {
                self.shift(holding, index, to);
            }
        }
    }

    fn even_out(&mut self, holding: &mut Holding<'a>, mean: Option<f64>) {
        for index in self.fullest_first(holding) {
            let half = holding.bytes as f64 / 2.0;
            let high = self.fullness(holding.sites[index], -half);
            if high <= self.emptiest * (1.0 + TOLERANCE) {
                continue;
            }
            let Some(to) = self.best(holding, index, Ordering::is_le) else { continue };
            let low = self.fullness(to, half);
            if high > low * (1.0 + TOLERANCE) && mean.is_none_or(|mean| high > mean && low < mean) {
                self.shift(holding, index, to);
            }
        }
    }

    fn follow_ring(&mut self, holding: &mut Holding<'a>) {
        let holds = |holding: &Holding, site: &Site| holding.sites.iter().any(|held| held.disk == site.disk);
        let usable = self
            .nodes
            .iter()
            .flatten()
            .copied()
            .filter(|site| holds(holding, site) || site.takes(holding.bytes, Allowance::Users));
        let (order, mut ideal) =
            (placement::order(usable.collect(), Strategy::Ring, holding.extent.hash, None), Vec::new());
        placement::fill(&mut ideal, &order, holding.sites.len(), &holding.policy.copies);
        for &to in &ideal {
            let misplaced = (0..holding.sites.len())
                .filter(|&index| ideal.iter().all(|site| site.disk != holding.sites[index].disk));
            let nearest = misplaced.min_by_key(|&index| {
                let from = &holding.sites[index].member;
                (from.id != to.member.id, from.data_centre != to.member.data_centre)
            });
            if let Some(index) = nearest.filter(|_| !holds(holding, to)) {
                self.shift(holding, index, to);
            }
        }
    }
}
