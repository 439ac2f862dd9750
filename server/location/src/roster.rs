//! The stamps that are joined, and their nodes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Address, Error, ErrorKind, NodeId, Result};

const USUAL_LIMIT_PERCENT: u32 = 70;

/// A generation and a version. A later one is greater.
pub(crate) type Edition = (u64, u64);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    /// Of the Raft group. Each takeover founds a higher one, which supersedes all before it. Zero is none.
    pub(crate) generation: u64,
    /// That of the atlas when the roster last changed.
    pub(crate) version: u64,
    /// The first voters of this generation.
    pub(crate) founders: Vec<(NodeId, Address)>,
    pub stamps: BTreeMap<String, Stamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Never used again.
    pub(crate) number: u64,
    pub region: Option<String>,
    pub nodes: Vec<Seat>,
    pub phase: Phase,
    /// In percent of its space.
    pub migrate_above: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It has never answered.
    Enrolled,
    /// It may have accounts that the atlas lacks.
    Unlisted,
    Serving,
    /// It goes once it has no voter.
    Leaving,
}

/// A node, whether it votes or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    /// Within its stamp.
    pub id: NodeId,
    pub address: Address,
    pub up: bool,
    pub votes: bool,
    /// It is being drained, so it is to give up its vote.
    pub retiring: bool,
}

impl Roster {
    pub(crate) fn edition(&self) -> Edition {
        (self.generation, self.version)
    }

    pub(crate) fn stamp(&self, name: &str) -> Result<&Stamp> {
        self.stamps.get(name).ok_or_else(|| no_stamp(name))
    }

    /// One that can be given an account.
    pub(crate) fn serving(&self, name: &str) -> Result<&Stamp> {
        let stamp = self.stamp(name)?;
        let refusal = match stamp.phase {
            Phase::Serving | Phase::Unlisted if stamp.is_up() => return Ok(stamp),
            Phase::Leaving => return Err(ErrorKind::Conflict.because(format_args!("stamp {name} is being removed"))),
            Phase::Enrolled => "has yet to be heard from; start its nodes",
            _ => "does not answer; see `wasctl status`",
        };
        Err(ErrorKind::Unavailable.because(format_args!("stamp {name} {refusal}")))
    }

    pub fn is_up(&self, stamp: &str) -> bool {
        self.stamps.get(stamp).is_some_and(Stamp::is_up)
    }

    /// Those that are up come first.
    pub fn addresses(&self, stamp: &str) -> Vec<Address> {
        let seats = || self.stamps.get(stamp).into_iter().flat_map(|stamp| &stamp.nodes);
        seats().filter(|seat| seat.up).chain(seats().filter(|seat| !seat.up)).map(|seat| seat.address.clone()).collect()
    }

    /// Each node, with the name of its stamp.
    pub(crate) fn seats(&self) -> impl Iterator<Item = (&String, &Seat)> {
        self.stamps.iter().flat_map(|(name, stamp)| stamp.nodes.iter().map(move |seat| (name, seat)))
    }
}

impl Stamp {
    pub(crate) fn new(number: u64, region: Option<String>, nodes: Vec<Seat>, phase: Phase) -> Self {
        Self { number, region, nodes, phase, migrate_above: USUAL_LIMIT_PERCENT }
    }

    pub fn is_up(&self) -> bool {
        self.nodes.iter().any(|seat| seat.up)
    }

    /// The node as the location service's Raft group knows it.
    pub(crate) fn voter(&self, seat: &Seat) -> (NodeId, Address) {
        (NodeId(self.number << 32 | seat.id.0), seat.address.clone())
    }
}

impl Seat {
    pub fn new(id: NodeId, address: Address) -> Self {
        Self { id, address, up: false, votes: false, retiring: false }
    }
}

pub(crate) fn no_stamp(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("no stamp named {name} is joined to this one; see `wasctl stamp list`"))
}
