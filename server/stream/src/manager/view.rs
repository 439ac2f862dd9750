//! The stamp's disks at one moment: the roster, joined with what the leader has heard. All decisions
//! about placement and repair are functions of a view.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wasctl_proto::{ExtentId, Result, Timestamp};

use super::extent::{Extent, Piece, PieceState};
use super::placement::{self, Domains};
use crate::allowance::Allowance;
use crate::location::{Location, Stripe};
use crate::protocol::DiskBeat;
use crate::topology::{Incarnation, Place};
use crate::{Capacity, Code, CopyHealth, DiskId, Member, Settings, Target};

/// A node that has not been heard for this long is down.
pub(super) const SILENCE: Duration = Duration::from_secs(3);

pub(super) struct View {
    pub(super) sites: BTreeMap<DiskId, Site>,
    /// How many nodes the stamp has, up or not.
    pub(super) nodes: usize,
    /// Those of them that have a disk which is not being drained.
    pub(super) staying: Vec<Member>,
    pub(super) settings: Settings,
    pub(super) now: Timestamp,
    pub(super) safe_codes: OnceLock<Vec<Code>>,
    pub(super) capacity: OnceLock<Result<Capacity>>,
}

pub(super) struct Site {
    pub(super) disk: DiskId,
    pub(super) member: Arc<Member>,
    pub(super) domains: Domains,
    pub(super) draining: bool,
    /// How many open extents it has.
    pub(super) load: usize,
    /// It has lately kept a writer waiting, so it takes appends only where no other disk can.
    pub(super) slow: bool,
    pub(super) status: Status,
}

pub(super) enum Status {
    Up(Incarnation, Arc<DiskBeat>),
    /// For less than [`SILENCE`], this only means that a new leader has not heard from it yet.
    Unheard(Duration),
}

impl Site {
    pub(super) fn place(&self) -> Place {
        Place { address: self.member.address.clone(), disk: self.disk }
    }

    pub(super) fn beat(&self) -> Option<&DiskBeat> {
        match &self.status {
            Status::Up(_, beat) => Some(beat),
            Status::Unheard(_) => None,
        }
    }

    pub(super) fn is_down_for(&self, time: Duration) -> bool {
        matches!(self.status, Status::Unheard(unheard) if unheard >= time.max(SILENCE))
    }

    pub(super) fn is(&self, target: Target) -> bool {
        target == Target::Disk(self.disk) || target == Target::Node(self.member.id)
    }

    /// Whether a new piece of `bytes` may go here.
    pub(super) fn takes(&self, bytes: u64, allowance: Allowance) -> bool {
        self.beat().is_some_and(|beat| {
            !self.draining && !beat.ailing && beat.free_bytes >= allowance.kept(beat.total_bytes) + bytes
        })
    }
}

impl View {
    pub(super) fn health(&self, piece: &Piece) -> CopyHealth {
        let Some(Status::Up(incarnation, beat)) = self.sites.get(&piece.disk).map(|site| &site.status) else {
            return CopyHealth::Unreachable;
        };
        match piece.state {
            _ if beat.damaged.contains(&piece.file) => CopyHealth::Lacking,
            PieceState::Open(placed_in) if placed_in != *incarnation => CopyHealth::Lacking,
            PieceState::Lacking => CopyHealth::Lacking,
            _ => CopyHealth::Good,
        }
    }

    pub(super) fn is_good(&self, piece: &Piece) -> bool {
        self.health(piece) == CopyHealth::Good
    }

    /// The codes that the stamp may choose by itself, best first.
    pub(super) fn safe_codes(&self) -> &[Code] {
        self.safe_codes.get_or_init(|| placement::safe_codes(&self.staying))
    }

    /// Where to read an extent, leaving out the piece `except`. Pieces that may be short or damaged come
    /// last but are there, since each block proves itself.
    pub(super) fn locate(&self, extent: &Extent, except: Option<&Piece>) -> Location {
        match extent.layout.stripe {
            Some(stripe) => Location::Fragments(stripe, self.stripe_places(extent, &stripe, except)),
            None => Location::Replicas(self.places(extent, extent.id, except)),
        }
    }

    pub(super) fn stripe_places(&self, extent: &Extent, stripe: &Stripe, except: Option<&Piece>) -> Vec<Vec<Place>> {
        stripe.files().map(|file| self.places(extent, file, except)).collect()
    }

    fn places(&self, extent: &Extent, file: ExtentId, except: Option<&Piece>) -> Vec<Place> {
        let mut pieces: Vec<&Piece> =
            extent.layout.pieces.iter().filter(|&piece| piece.file == file && Some(piece) != except).collect();
        pieces.sort_by_key(|piece| self.health(piece) as u8);
        pieces.iter().filter_map(|piece| self.sites.get(&piece.disk)).map(Site::place).collect()
    }
}
