//! Plans the moves that spread each extent as well as the stamp allows, and then even the disks out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::StreamState;
use super::extent::Extent;
use super::placement::{self, crowding};
use super::plan::{Case, Effort};
use super::view::{Site, View};
use crate::allowance::Allowance;
use crate::{Action, Copies, DiskId, Policy, Strategy, Task};

/// Disks whose fullness differs by less than this part are even enough.
const TOLERANCE: f64 = 0.1;

/// A healthy, sealed extent, as the moves so far would leave it.
struct Holding<'a> {
    extent: &'a Extent,
    policy: &'a Policy,
    /// Of each piece.
    bytes: u64,
    sites: Vec<&'a Site>,
}

struct Planner<'a> {
    sites: Vec<&'a Site>,
    /// For each disk, the bytes of its pieces, and of the whole disk.
    used: BTreeMap<DiskId, (f64, f64)>,
    tasks: Vec<Task>,
}

pub(super) fn plan(state: &StreamState, view: &View) -> Vec<Task> {
    let sites: Vec<&Site> = view.sites.values().filter(|site| site.beat().is_some() && !site.draining).collect();
    let total = |site: &Site| site.beat().map_or(1, |beat| beat.total_bytes.max(1)) as f64;
    let mut used: BTreeMap<_, _> = sites.iter().map(|site| (site.disk, (0.0, total(site)))).collect();
    let mut holdings = Vec::new();
    for case in state.catalogue.all().filter_map(|extent| Case::new(state, extent, view, Effort::default())) {
        let (extent, pieces) = (case.extent, &case.extent.layout.pieces);
        for piece in pieces {
            used.entry(piece.disk).and_modify(|(used, _)| *used += extent.file_length(piece.file) as f64);
        }
        let sites: Vec<&Site> =
            pieces.iter().filter_map(|piece| view.sites.get(&piece.disk)).filter(|site| !site.draining).collect();
        let is_whole = [case.good(), sites.len(), pieces.len()] == [case.wanted(); 3];
        if let Some(piece) = pieces.first().filter(|_| is_whole && extent.sealed_length.is_some()) {
            holdings.push(Holding { extent, policy: case.policy, bytes: extent.file_length(piece.file), sites });
        }
    }
    holdings.sort_by_key(|holding| Reverse(holding.bytes));

    let mut planner = Planner { sites, used, tasks: Vec::new() };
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
        let action = Action::Move { from: from.disk, to: to.disk };
        self.tasks.push(Task { extent: holding.extent.id, bytes: holding.bytes, action });
    }

    /// The best other disk for a piece, least crowded and then emptiest, and whether it is less crowded
    /// than where the piece is. A more crowded one is never offered.
    fn best(&self, holding: &Holding, index: usize) -> Option<(&'a Site, bool)> {
        let from = holding.sites[index];
        let others = || holding.sites.iter().filter(|site| site.disk != from.disk).map(|site| &*site.member);
        let keeps_centre = matches!(holding.policy.copies, Copies::PerDataCentre(_));
        let candidates = self.sites.iter().filter(|to| {
            let is_allowed = !keeps_centre || to.member.data_centre == from.member.data_centre;
            to.disk != from.disk && is_allowed && to.takes(holding.bytes, Allowance::Users)
        });
        let scored = candidates.filter_map(|&to| Some((crowding(&to.member, others())?, to)));
        let (there, to) =
            scored.min_by_key(|(crowding, to)| (*crowding, self.fullness(to, holding.bytes as f64).to_bits()))?;
        let here = crowding(&from.member, others()).unwrap_or([usize::MAX; 4]);
        (there <= here).then_some((to, there < here))
    }

    /// The pieces, those on the fullest disks first.
    fn fullest_first(&self, holding: &Holding) -> Vec<usize> {
        let mut indexes: Vec<usize> = (0..holding.sites.len()).collect();
        indexes.sort_by_key(|&index| Reverse(self.fullness(holding.sites[index], 0.0).to_bits()));
        indexes
    }

    fn spread(&mut self, holding: &mut Holding<'a>) {
        for index in self.fullest_first(holding) {
            if let Some((to, true)) = self.best(holding, index) {
                self.shift(holding, index, to);
            }
        }
    }

    fn even_out(&mut self, holding: &mut Holding<'a>, mean: Option<f64>) {
        for index in self.fullest_first(holding) {
            let Some((to, _)) = self.best(holding, index) else { continue };
            let half = holding.bytes as f64 / 2.0;
            let (high, low) = (self.fullness(holding.sites[index], -half), self.fullness(to, half));
            if high > low * (1.0 + TOLERANCE) && mean.is_none_or(|mean| high > mean && low < mean) {
                self.shift(holding, index, to);
            }
        }
    }

    fn follow_ring(&mut self, holding: &mut Holding<'a>) {
        let holds = |holding: &Holding, site: &Site| holding.sites.iter().any(|held| held.disk == site.disk);
        let usable = self
            .sites
            .iter()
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
