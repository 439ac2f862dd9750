//! What the manager records of an extent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};

use crate::coding::Stripe;
use crate::topology::Incarnation;
use crate::{Code, DiskId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) id: ExtentId,
    pub(crate) policy: Arc<str>,
    /// Random. Every choice of disks for this extent follows from it.
    pub(crate) hash: u64,
    pub(crate) sealed_length: Option<u64>,
    /// When it was made or, once it is, sealed.
    pub(crate) since: Timestamp,
    /// The form that an operator has asked for, in place of the policy's.
    pub(crate) wish: Option<Option<Code>>,
    /// Rises with each change, so that a change that was planned on an older state is refused.
    pub(crate) revision: u64,
    pub(crate) layout: Layout,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) pieces: Vec<Piece>,
    /// Set when readers use fragments. Any replicas are then still being made.
    pub(crate) stripe: Option<Stripe>,
    /// Fragments that are being made, while readers use the replicas.
    pub(crate) draft: Option<Stripe>,
}

/// A file on a disk: a replica if it has the extent's id, and otherwise a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(crate) file: ExtentId,
    pub(crate) disk: DiskId,
    pub(crate) state: PieceState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PieceState {
    /// It takes appends, for as long as its disk is in this incarnation.
    Open(Incarnation),
    /// It has all of the sealed length, and perhaps more.
    Uncut,
    /// It may be short, or not there yet.
    Lacking,
    Settled,
}

/// How an extent stands, if only some of its pieces count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Condition {
    pub(crate) code: Option<Code>,
    /// Replicas, or different fragments.
    pub(crate) good: usize,
    /// How many more can be lost, whichever they are. None if they are too few already.
    pub(crate) margin: Option<usize>,
}

impl Extent {
    /// The pieces that readers use.
    pub(crate) fn in_use(&self) -> impl Iterator<Item = &Piece> {
        self.layout.pieces.iter().filter(|piece| match &self.layout.stripe {
            Some(stripe) => stripe.index(piece.file).is_some(),
            None => piece.file == self.id,
        })
    }

    /// The stripe that `file` is a fragment of, and its place there.
    pub(crate) fn fragment(&self, file: ExtentId) -> Option<(Stripe, usize)> {
        self.layout.stripe.iter().chain(&self.layout.draft).find_map(|stripe| Some((*stripe, stripe.index(file)?)))
    }

    /// How long a piece's file is when it is settled.
    pub(crate) fn file_length(&self, file: ExtentId) -> u64 {
        self.fragment(file).map_or(self.sealed_length.unwrap_or_default(), |(stripe, _)| stripe.file_length())
    }

    pub(crate) fn condition(&self, counts: impl Fn(&Piece) -> bool) -> Condition {
        let counted = self.in_use().filter(|piece| counts(piece));
        let Some(stripe @ Stripe { code, .. }) = self.layout.stripe else {
            let good = counted.count();
            return Condition { code: None, good, margin: good.checked_sub(1) };
        };
        let present = counted.filter_map(|piece| stripe.index(piece.file)).fold(0u64, |bits, index| bits | 1 << index);
        let good = present.count_ones() as usize;
        let margin = code.tolerance().checked_sub(code.fragments() - good);
        let margin = margin.or_else(|| code.can_decode(|index| present & 1 << index != 0).then_some(0));
        Condition { code: Some(code), good, margin }
    }

    /// While every disk is well.
    pub(crate) fn condition_at_best(&self) -> Condition {
        self.condition(|piece| piece.state != PieceState::Lacking)
    }

    pub(crate) fn margin(&self, counts: impl Fn(&Piece) -> bool) -> Option<usize> {
        self.condition(counts).margin
    }

    /// Fails if it has too few pieces that `counts`, apart from those on `disks`.
    pub(crate) fn check_can_lose(&self, disks: &[DiskId], counts: impl Fn(&Piece) -> bool) -> Result<()> {
        match self.margin(|piece| !disks.contains(&piece.disk) && counts(piece)) {
            Some(_) => Ok(()),
            None => Err(ErrorKind::Conflict.because(format_args!(
                "extent {} cannot be read without it; bring it, or the other nodes that are down, back first",
                self.id
            ))),
        }
    }

    /// Whether the record alone shows that there is work to do.
    pub(crate) fn is_restless(&self) -> bool {
        self.layout.draft.is_some() || self.layout.pieces.iter().any(|piece| piece.state != PieceState::Settled)
    }
}
