//! A stamp that exists only in its manager's mind, made by the commands that a real one would send.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use wasctl_consensus::Machine;
use wasctl_proto::{Address, Epoch, ExtentId, NodeId, Timestamp};

use crate::coding::Stripe;
use crate::manager::liveness::Liveness;
use crate::manager::state::{Command, Layout, NewExtent, Piece, PieceState, Proposal, StreamState};
use crate::protocol::{DiskBeat, Finished, Heartbeat, Order, Owner, Purpose};
use crate::topology::Incarnation;
use crate::{Code, Coding, DEFAULT_POLICY, DiskId, Member, Policy};

pub(super) const NOW: Timestamp = Timestamp(1 << 60);
const EXTENT_BYTES: u64 = 1 << 30;
/// Each node serves ten partitions, each with one stream of blobs and three others.
const PARTITIONS_A_NODE: usize = 10;

pub(super) struct Model {
    pub(super) state: StreamState,
    /// Node `n` is in rack `n % racks`.
    pub(super) nodes: Vec<Heartbeat>,
    pub(super) racks: usize,
    rng: StdRng,
}

impl Model {
    pub(super) fn new(nodes: usize, racks: usize, disks_a_node: usize) -> Self {
        let mut model = Self { state: StreamState::default(), nodes: Vec::new(), racks, rng: StdRng::seed_from_u64(1) };
        for node in 0..nodes {
            let (name, rack) = (format!("node-{node}"), format!("rack-{}", node % racks));
            let member = Member::new(NodeId(node as u64 + 1), &name, Address::new(format!("{name}:7400")), &rack);
            let member = Member { upgrade_domain: format!("domain-{}", node / racks % 10), ..member };
            let disk = |device| DiskBeat {
                id: DiskId(model.rng.random()),
                incarnation: Incarnation(model.rng.random()),
                path: format!("/srv/disk-{device}").into(),
                device,
                total_bytes: 8 << 40,
                free_bytes: 3 << 40,
                used_before: false,
                ailing: false,
                damaged: Vec::new(),
            };
            let disks: Vec<DiskBeat> = (0..disks_a_node as u64).map(disk).collect();
            let paths = disks.iter().map(|disk| (disk.id, disk.path.clone())).collect();
            model.apply(Command::Register { founders: Vec::new(), member: member.clone(), disks: paths });
            model.nodes.push(Heartbeat { member, disks, faults: Vec::new() });
        }
        model
    }

    pub(super) fn apply(&mut self, command: Command) -> ExtentId {
        self.state.apply(Proposal(command)).unwrap()
    }

    /// Every stream gets an open extent. Of the sealed ones, half have three replicas and half are coded.
    pub(super) fn fill(&mut self, extents: usize) {
        let plain = Policy { coding: Coding::Never, ..Policy::default() };
        self.apply(Command::Order(Order::SetPolicy("plain".into(), plain)));
        let mut writers = Vec::new();
        for partition in 0..self.nodes.len() * PARTITIONS_A_NODE {
            for kind in ["log", "manifest", "rows"] {
                let owner = self.open(format!("partition/{partition}/{kind}"), Purpose::Working);
                self.extend(&owner, ExtentId(0));
            }
            let policy = [DEFAULT_POLICY, "plain"][partition % 2].into();
            let owner = self.open(format!("partition/{partition}/blobs"), Purpose::Blobs { policy });
            writers.push((self.extend(&owner, ExtentId(0)), owner));
        }
        let (code, count) = ("lrc-12-2-2".parse().unwrap(), writers.len());
        for turn in 0..extents - 4 * count {
            let (newest, owner) = &mut writers[turn % count];
            let sealed = std::mem::replace(newest, self.extend(owner, *newest));
            if turn % 2 == 0 {
                let disks = self.disks(16).into_iter().map(|(disk, _)| disk).collect();
                self.code(sealed, code, disks);
            } else {
                let mut layout = self.state.catalogue.get(sealed).unwrap().layout.clone();
                layout.pieces.iter_mut().for_each(|piece| piece.state = PieceState::Settled);
                self.rearrange(sealed, layout);
            }
        }
    }

    pub(super) fn open(&mut self, stream: String, purpose: Purpose) -> Owner {
        let owner = Owner { stream, epoch: Epoch(1), token: self.rng.random() };
        self.apply(Command::Open(owner.clone(), purpose));
        owner
    }

    /// Seals `after`, and yields the next extent.
    pub(super) fn extend(&mut self, owner: &Owner, after: ExtentId) -> ExtentId {
        let finished = (after != ExtentId(0)).then_some(Finished { extent: after, length: EXTENT_BYTES });
        let new = NewExtent { replicas: self.disks(3), hash: self.rng.random(), now: NOW };
        self.apply(Command::Extend { owner: owner.clone(), after, finished, new })
    }

    pub(super) fn code(&mut self, extent: ExtentId, code: Code, disks: Vec<DiskId>) {
        let stripe = Stripe { code, first: self.apply(Command::TakeIds(code.fragments())), length: EXTENT_BYTES };
        let pieces = stripe.files().zip(disks).map(|(file, disk)| Piece { file, disk, state: PieceState::Settled });
        self.rearrange(extent, Layout { pieces: pieces.collect(), stripe: Some(stripe), draft: None });
    }

    pub(super) fn rearrange(&mut self, extent: ExtentId, layout: Layout) {
        let revision = self.state.catalogue.get(extent).unwrap().revision;
        self.apply(Command::Rearrange { extent, revision, layout });
    }

    /// One at random in each of as many racks in a row.
    fn disks(&mut self, count: usize) -> Vec<(DiskId, Incarnation)> {
        let first = self.rng.random_range(0..self.racks);
        let pick = |rack: usize| {
            let row = self.rng.random_range(0..self.nodes.len() / self.racks);
            let node = &self.nodes[row * self.racks + rack % self.racks];
            let disk = &node.disks[self.rng.random_range(0..node.disks.len())];
            (disk.id, disk.incarnation)
        };
        (first..first + count).map(pick).collect()
    }

    /// A leader that has not heard from the nodes that are `lost` for longer than the repair delay.
    pub(super) async fn liveness(&self, lost: impl Fn(usize) -> bool) -> Liveness {
        let mut liveness = Liveness::new(1);
        tokio::time::advance(self.state.roster.settings.repair_delay + Duration::from_secs(1)).await;
        self.nodes
            .iter()
            .enumerate()
            .filter(|(node, _)| !lost(*node))
            .for_each(|(_, beat)| liveness.hear(beat.clone()));
        liveness
    }
}
