//! The part of a secondary's ledger that says which rows its copy of the account has.
//!
//! The rows are those of the cut that is shown, unless a round is writing over them or an undo is putting them back.

use serde::{Deserialize, Serialize};
use wasctl_proto::{Result, Timestamp};

use super::{Cut, Origin, overtaken};
use crate::walk::Progress;

/// A secondary's side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Copy {
    /// Tells this copy from those on other stamps, and from earlier ones.
    pub(crate) identity: u64,
    pub(crate) shown: Option<Cut>,
    /// From when this stamp was the primary. The new one may have any of them too. The latest is last.
    pub(crate) spares: Vec<Cut>,
    pub(crate) round: Option<Round>,
    /// Where the rows have to be put back to, before anything else is written.
    pub(crate) undo: Option<Undo>,
    /// The time of the last snapshot that was kept.
    pub(crate) snapshot_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Undo {
    ToNothing,
    To(Timestamp),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    /// None for a seeding.
    pub(crate) from: Option<Cut>,
    pub(crate) to: Origin,
    pub(crate) progress: Progress,
    /// Once all rows have arrived, and only snapshots are missing.
    pub(crate) whole: Option<Cut>,
}

impl Copy {
    /// The cuts that a round can start from, the likeliest first.
    pub(crate) fn bases(&self) -> impl Iterator<Item = Cut> {
        self.shown.into_iter().chain(self.spares.iter().rev().copied())
    }

    /// Whether the rows are just those of the cut with this id.
    pub(crate) fn rests_at(&self, id: Option<u64>) -> bool {
        self.round.is_none() && self.undo.is_none() && self.shown.is_some_and(|shown| Some(shown.origin.id) == id)
    }

    /// Starts a round, or goes on with it if it is the one that was under way.
    pub(crate) fn begin(&mut self, from: Option<u64>, to: Origin) -> Result<()> {
        let is_there = self.rests_at(from);
        let base = |id| self.bases().find(|cut| cut.origin.id == id).ok_or_else(overtaken);
        let from = from.map(base).transpose()?;
        match &self.round {
            Some(round) if (round.from, round.to.id) == (from, to.id) => {
                self.undo = round.whole.map(|whole| Undo::To(whole.at)).or(self.undo);
            }
            _ => {
                self.undo = (!is_there).then(|| from.map_or(Undo::ToNothing, |cut| Undo::To(cut.at)));
                self.round = Some(Round { from, to, progress: Progress::default(), whole: None });
            }
        }
        Ok(())
    }

    pub(crate) fn round(&mut self) -> Result<&mut Round> {
        self.round.as_mut().ok_or_else(overtaken)
    }

    pub(crate) fn show(&mut self, whole: Cut) {
        // Snapshots are made by changing the rows after the moment was kept.
        self.undo = self.round.take().and_then(|round| round.whole).map(|whole| Undo::To(whole.at));
        (self.shown, self.spares) = (Some(whole), Vec::new());
    }

    /// Has the round start afresh.
    pub(crate) fn abandon(&mut self) {
        self.undo = self.round.take().map(|round| round.from.map_or(Undo::ToNothing, |cut| Undo::To(cut.at)));
    }
}
