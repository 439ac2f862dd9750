//! The stamp's disks at one moment: the roster, joined with what the leader has heard. All decisions
//! about placement and repair are functions of a view.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wasctl_proto::{ExtentId, Result, Timestamp};

use super::placement::{self, Domains};
use crate::allowance::Allowance;
use crate::coding::Stripe;
use crate::manager::state::{Extent, Piece, PieceState};
use crate::protocol::{DiskBeat, Location};
use crate::topology::Place;
use crate::{Capacity, Code, CopyHealth, DiskId, Member, Settings, Target};

/// A node that has not been heard for this long is down.
pub(crate) const SILENCE: Duration = Duration::from_secs(3);

pub(crate) struct View {
    pub(crate) sites: BTreeMap<DiskId, Site>,
    /// How many nodes the stamp has, up or not.
    pub(crate) nodes: usize,
    /// Those of them that have a disk which is not being drained.
    pub(crate) staying: Vec<Member>,
    pub(crate) settings: Settings,
    pub(crate) now: Timestamp,
    pub(crate) safe_codes: OnceLock<Vec<Code>>,
    pub(crate) capacity: OnceLock<Result<Capacity>>,
}

/// A disk, with its node.
pub(crate) struct Site {
    pub(crate) disk: DiskId,
    pub(crate) member: Arc<Member>,
    pub(crate) domains: Domains,
    pub(crate) draining: bool,
    /// How many open extents it has.
    pub(crate) load: usize,
    /// It has lately kept a writer waiting, so it takes appends only where no other disk can.
    pub(crate) slow: bool,
    pub(crate) status: Status,
}

pub(crate) enum Status {
    Up(Arc<DiskBeat>),
    /// For less than [`SILENCE`], this only means that a new leader has not heard from it yet.
    Unheard(Duration),
}

impl Site {
    pub(crate) fn place(&self) -> Place {
        Place { address: self.member.address.clone(), disk: self.disk }
    }

    pub(crate) fn beat(&self) -> Option<&DiskBeat> {
        match &self.status {
            Status::Up(beat) => Some(beat),
            Status::Unheard(_) => None,
        }
    }

    pub(crate) fn is_down_for(&self, time: Duration) -> bool {
        matches!(self.status, Status::Unheard(unheard) if unheard >= time.max(SILENCE))
    }

    pub(crate) fn is(&self, target: Target) -> bool {
        target == Target::Disk(self.disk) || target == Target::Node(self.member.id)
    }

    /// Whether a new piece of `bytes` may go here.
    pub(crate) fn takes(&self, bytes: u64, allowance: Allowance) -> bool {
        self.beat().is_some_and(|beat| {
            !self.draining && !beat.ailing && beat.free_bytes >= allowance.kept(beat.total_bytes) + bytes
        })
    }
}

impl View {
    pub(crate) fn health(&self, piece: &Piece) -> CopyHealth {
        let Some(beat) = self.sites.get(&piece.disk).and_then(Site::beat) else {
            return CopyHealth::Unreachable;
        };
        match piece.state {
            _ if beat.damaged.contains(&piece.file) => CopyHealth::Lacking,
            PieceState::Open(placed_in) if placed_in != beat.incarnation => CopyHealth::Lacking,
            PieceState::Lacking => CopyHealth::Lacking,
            _ => CopyHealth::Good,
        }
    }

    pub(crate) fn is_good(&self, piece: &Piece) -> bool {
        self.health(piece) == CopyHealth::Good
    }

    /// The codes that the stamp may choose by itself, best first.
    pub(crate) fn safe_codes(&self) -> &[Code] {
        self.safe_codes.get_or_init(|| placement::safe_codes(&self.staying))
    }

    /// Where to read an extent, leaving out the piece `except`. Pieces that may be short or damaged come
    /// last but are there, since each block proves itself.
    pub(crate) fn locate(&self, extent: &Extent, except: Option<&Piece>) -> Location {
        match extent.layout.stripe {
            Some(stripe) => Location::Fragments(stripe, self.stripe_places(extent, &stripe, except)),
            None => Location::Replicas(self.places(extent, extent.id, except)),
        }
    }

    pub(crate) fn stripe_places(&self, extent: &Extent, stripe: &Stripe, except: Option<&Piece>) -> Vec<Vec<Place>> {
        stripe.files().map(|file| self.places(extent, file, except)).collect()
    }

    fn places(&self, extent: &Extent, file: ExtentId, except: Option<&Piece>) -> Vec<Place> {
        let mut pieces: Vec<&Piece> =
            extent.layout.pieces.iter().filter(|&piece| piece.file == file && Some(piece) != except).collect();
        pieces.sort_by_key(|piece| self.health(piece) as u8);
        pieces.iter().filter_map(|piece| self.sites.get(&piece.disk)).map(Site::place).collect()
    }
}
