//! What to do next for one extent: the one function behind repair, drains, moves and coding.
//!
//! The steps always add, then mend, and only then drop, so stopping after any of them loses nothing.

use std::time::Duration;

use wasctl_proto::ExtentId;

use super::placement;
use super::view::{Site, View};
use crate::allowance::Allowance;
use crate::coding::Stripe;
use crate::manager::state::{Extent, Layout, Piece, PieceState, StreamState};
use crate::{Code, Coding, Copies, CopyHealth, DiskId, Policy, Target};

/// An open extent with too few replicas is left alone for this long, in case its writer has reasons.
const SHORT_GRACE: Duration = Duration::from_secs(5);
/// Smaller extents are not worth coding unasked.
const SMALLEST_CODED: u64 = 1 << 20;

/// What an operator asks beyond the policy. Background work asks nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    /// Wait out no delay.
    pub(crate) now: bool,
    /// Move pieces off this.
    pub(crate) leave: Option<Target>,
    /// Put new pieces nowhere but here.
    pub(crate) onto: Option<DiskId>,
}

impl Effort {
    pub(crate) const NOW: Self = Self { now: true, leave: None, onto: None };
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Seal,
    /// Adds pieces that are yet to be made, or gives up ones that were never in use.
    Rearrange(Layout),
    Mend(Vec<Piece>),
    /// Drops pieces, once what is kept is known to be good.
    Trim(Layout),
    /// Starts on fragments, on these disks.
    Draft(Code, Vec<DiskId>),
    /// Proves the draft, and drops all else.
    Adopt(Stripe),
}

/// One extent, with all that its next step depends on.
pub(crate) struct Case<'a> {
    pub(crate) extent: &'a Extent,
    pub(crate) policy: &'a Policy,
    view: &'a View,
    holds_blobs: bool,
    effort: Effort,
}

impl<'a> Case<'a> {
    pub(crate) fn new(state: &'a StreamState, extent: &'a Extent, view: &'a View, effort: Effort) -> Option<Self> {
        let policy = state.roster.policies.get(&extent.policy)?;
        Some(Self { extent, policy, view, holds_blobs: state.holds_blobs(extent.id), effort })
    }

    /// How many pieces the extent should have in its present form.
    pub(crate) fn wanted(&self) -> usize {
        self.extent.layout.stripe.map_or(self.copies(), |stripe| stripe.code.fragments())
    }

    /// How many of those are good now.
    pub(crate) fn good(&self) -> usize {
        self.extent.condition(|piece| self.view.is_good(piece)).good
    }

    pub(crate) fn margin(&self) -> Option<usize> {
        self.extent.margin(|piece| self.view.is_good(piece))
    }

    fn copies(&self) -> usize {
        self.policy.wanted(self.view.nodes)
    }

    fn age(&self) -> Duration {
        self.view.now.since(self.extent.since)
    }

    pub(crate) fn next_step(&self) -> Option<Step> {
        let layout = &self.extent.layout;
        if self.extent.sealed_length.is_none() {
            return self.should_seal().then_some(Step::Seal);
        }
        let goal = self.goal();
        if let Some(draft) = layout.draft {
            return Some(self.advance_draft(draft, goal));
        }
        // Another code is reached by way of replicas. Fragments are kept up until those have places.
        let stripe = layout.stripe.filter(|stripe| goal == Some(stripe.code) || self.replicas().len() < self.copies());
        let (pieces, wanted) = match stripe {
            Some(stripe) => (self.fragments(&stripe), stripe.code.fragments()),
            None => (self.replicas(), self.copies()),
        };
        let (known, new): (Vec<Piece>, Vec<Piece>) = pieces.iter().partition(|piece| layout.pieces.contains(piece));
        let has_source = |piece: &Piece| piece.state != PieceState::Lacking && self.is_up(piece);
        if !new.is_empty() && self.extent.margin(has_source).is_some() {
            return Some(Step::Rearrange(Layout { pieces: [&layout.pieces[..], &new].concat(), ..*layout }));
        }
        if let Some(mend) = self.mend(&known) {
            return Some(mend);
        }
        if pieces.len() < wanted || !pieces.iter().all(|piece| self.view.is_good(piece)) {
            return None;
        }
        if pieces.len() < layout.pieces.len() {
            return Some(Step::Trim(Layout { pieces, stripe, draft: None }));
        }
        goal.filter(|_| stripe.is_none()).and_then(|code| self.draft(code))
    }

    fn should_seal(&self) -> bool {
        let pieces = &self.extent.layout.pieces;
        let is_spent = |piece: &Piece| {
            let gone = |site: &Site| site.draining || site.is_down_for(Duration::ZERO);
            self.view.health(piece) == CopyHealth::Lacking || self.staying_site(piece).is_none_or(gone)
        };
        let could_be_better = || {
            let better = self.replicas();
            better.len() != pieces.len() || !better.iter().all(|piece| pieces.contains(piece))
        };
        pieces.iter().any(is_spent)
            || (self.holds_blobs && self.age() >= self.view.settings.cold_after)
            || ((self.effort.now || self.age() >= SHORT_GRACE) && could_be_better())
    }

    /// The code that the extent should be in.
    fn goal(&self) -> Option<Code> {
        let fits = |code: &Code| code.fragments() <= self.view.staying.len();
        let present = self.extent.layout.stripe.map(|stripe| stripe.code);
        let is_large = self.extent.sealed_length >= Some(SMALLEST_CODED);
        let is_ripe = self.holds_blobs && is_large && self.age() >= self.view.settings.cold_after;
        match (self.extent.wish.filter(|wish| wish.as_ref().is_none_or(fits)), self.policy.coding) {
            (Some(wish), _) => wish,
            (None, Coding::Never) => None,
            (None, Coding::Fixed(code)) => self.holds_blobs.then_some(code),
            (None, Coding::Auto) => {
                let keeps = present.filter(|code| fits(code) && self.is_as_safe_as_copies(*code));
                keeps.or_else(|| is_ripe.then(|| self.automatic_code()).flatten())
            }
        }
    }

    fn is_as_safe_as_copies(&self, code: Code) -> bool {
        code.tolerance() + 1 >= self.copies() && !matches!(self.policy.copies, Copies::PerDataCentre(_))
    }

    pub(crate) fn automatic_code(&self) -> Option<Code> {
        let saves = |code: &Code| code.fragments() < self.copies() * code.data_fragments();
        self.view.safe_codes().iter().copied().find(|code| saves(code) && self.is_as_safe_as_copies(*code))
    }

    fn is_up(&self, piece: &Piece) -> bool {
        self.view.health(piece) != CopyHealth::Unreachable
    }

    /// The piece's disk, unless the piece is to be replaced.
    fn staying_site(&self, piece: &Piece) -> Option<&'a Site> {
        let site = self.view.sites.get(&piece.disk)?;
        let delay = if self.effort.now { Duration::ZERO } else { self.view.settings.repair_delay };
        let cannot_be_mended = self.view.health(piece) == CopyHealth::Lacking && !site.takes(0, Allowance::Upkeep);
        let is_left = self.effort.leave.is_some_and(|target| site.is(target));
        (!site.is_down_for(delay) && !cannot_be_mended && !is_left).then_some(site)
    }

    /// The pieces with this id that can stay, best first.
    fn staying(&self, file: ExtentId) -> Vec<&'a Site> {
        let pieces = self.extent.layout.pieces.iter().filter(|piece| piece.file == file);
        let mut sites: Vec<_> =
            pieces.filter_map(|piece| Some((self.staying_site(piece)?, self.view.is_good(piece)))).collect();
        sites.sort_by_key(|(site, is_good)| (site.draining, !is_good));
        sites.into_iter().map(|(site, _)| site).collect()
    }

    /// The disks that could take a new piece, in the strategy's order.
    fn candidates(&self, bytes: u64, is_free: impl Fn(DiskId) -> bool) -> Vec<&'a Site> {
        let allowance = if self.holds_blobs { Allowance::Users } else { Allowance::Upkeep };
        let sites = self.view.sites.values().filter(|site| {
            // A slow disk is no reason to seal: the writer's next extent would avoid it too.
            let is_shunned = site.slow && self.extent.sealed_length.is_none() && !self.effort.now;
            let is_allowed = self.effort.onto.is_none_or(|onto| onto == site.disk);
            let is_left = self.effort.leave.is_some_and(|target| site.is(target));
            is_allowed && !is_left && !is_shunned && is_free(site.disk) && site.takes(bytes, allowance)
        });
        placement::order(sites.collect(), self.policy.placement, self.extent.hash, None)
    }

    /// Those of them that do not have `file` yet.
    fn candidates_for(&self, file: ExtentId) -> Vec<&'a Site> {
        let pieces = self.extent.layout.pieces.iter().filter(|piece| piece.file == file);
        let holders: Vec<DiskId> = pieces.map(|piece| piece.disk).collect();
        self.candidates(self.extent.file_length(file), |disk| !holders.contains(&disk))
    }

    fn piece(&self, file: ExtentId, site: &Site) -> Piece {
        let known = self.extent.layout.pieces.iter().find(|piece| (piece.file, piece.disk) == (file, site.disk));
        known.copied().unwrap_or(Piece { file, disk: site.disk, state: PieceState::Lacking })
    }

    /// The replicas that it should have: those that can stay, and new ones as far as there are disks.
    fn replicas(&self) -> Vec<Piece> {
        let (id, mut chosen) = (self.extent.id, Vec::new());
        let staying = self.staying(id);
        let lasting: Vec<&Site> = staying.iter().copied().filter(|site| !site.draining).collect();
        placement::fill(&mut chosen, &lasting, self.copies(), &self.policy.copies);
        placement::fill(&mut chosen, &staying, self.copies(), &self.policy.copies);
        if chosen.len() < self.copies() {
            placement::fill(&mut chosen, &self.candidates_for(id), self.copies(), &self.policy.copies);
        }
        chosen.into_iter().map(|site| self.piece(id, site)).collect()
    }

    /// The same for fragments. One may take the only safe place of another, so each has a turn at choosing first.
    fn fragments(&self, stripe: &Stripe) -> Vec<Piece> {
        let (mut kept, mut indexes, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (index, file) in stripe.files().enumerate() {
            placement::fill(&mut kept, &self.staying(file), indexes.len() + 1, &Copies::Standard);
            if kept.len() > indexes.len() { &mut indexes } else { &mut missing }.push(index);
        }
        let attempt = |first: usize| {
            let (mut chosen, mut placed, mut is_safe) = (kept.clone(), indexes.clone(), true);
            for &index in missing[first..].iter().chain(&missing[..first]) {
                let others = placed.iter().copied().zip(chosen.iter().map(|site| site.domains));
                let (closed, wanted) = (placement::closed_racks(stripe.code, index, others), placed.len() + 1);
                let mut candidates = self.candidates_for(stripe.file(index));
                let risky: Vec<_> = candidates.extract_if(.., |site| closed.contains(&site.domains.rack())).collect();
                placement::fill(&mut chosen, &candidates, wanted, &Copies::Standard);
                let safely_placed = chosen.len();
                placement::fill(&mut chosen, &risky, wanted, &Copies::Standard);
                is_safe &= chosen.len() == safely_placed;
                placed.extend((chosen.len() == wanted).then_some(index));
            }
            let pieces = placed.into_iter().zip(chosen).map(|(index, site)| self.piece(stripe.file(index), site));
            (pieces.collect(), is_safe)
        };
        match attempt(0) {
            (pieces, true) => pieces,
            (risky, false) => {
                (1..missing.len()).map(attempt).find(|(_, is_safe)| *is_safe).map_or(risky, |safe| safe.0)
            }
        }
    }

    fn mend(&self, pieces: &[Piece]) -> Option<Step> {
        let needs_it =
            |piece: &&Piece| self.is_up(piece) && (piece.state != PieceState::Settled || !self.view.is_good(piece));
        let pieces: Vec<Piece> = pieces.iter().filter(needs_it).copied().collect();
        (!pieces.is_empty()).then_some(Step::Mend(pieces))
    }

    fn draft(&self, code: Code) -> Option<Step> {
        let bytes = self.extent.sealed_length? / code.data_fragments() as u64;
        let sites = placement::stripe(code, &self.candidates(bytes, |_| true))?;
        let (stamp, is_fixed) = (&self.view.staying, self.policy.coding != Coding::Auto);
        // A policy's own code waits for a rack that is away, unless the stamp is no safer with it.
        let is_fit = self.extent.wish.is_some()
            || placement::outlasts_a_domain(code, &sites, stamp)
            || (is_fixed && !placement::can_hold_safely(code, stamp));
        is_fit.then(|| Step::Draft(code, sites.iter().map(|site| site.disk).collect()))
    }

    fn advance_draft(&self, draft: Stripe, goal: Option<Code>) -> Step {
        let (fragments, replicas): (Vec<Piece>, Vec<Piece>) =
            self.extent.layout.pieces.iter().partition(|piece| draft.index(piece.file).is_some());
        let can_finish = |piece: &Piece| self.is_up(piece) && self.staying_site(piece).is_some();
        let is_possible = fragments.len() == draft.code.fragments() && fragments.iter().all(can_finish);
        if goal != Some(draft.code) || !is_possible || self.good() < self.copies() {
            return Step::Rearrange(Layout { pieces: replicas, stripe: None, draft: None });
        }
        self.mend(&fragments).unwrap_or(Step::Adopt(draft))
    }
}
