//! The machines of a simulated stamp, each running a whole node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use wasctl_consensus::Store;
use wasctl_host::sim::World;
use wasctl_host::{Disk, Host};
use wasctl_node::{Node, Premises, Setup, StampIdentity};
use wasctl_partition::Tuning;
use wasctl_proto::api::Enrolment;
use wasctl_proto::{Address, ErrorKind, NodeId, Result, Secret};
use wasctl_stream::{Member, NodeSetup, format_disk};

pub(crate) const NODES: u64 = 3;
pub(crate) const RAFT_DISK: &str = "raft";
pub(crate) const JOURNAL_DISK: &str = "journal";

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub(crate) nodes: u64,
    pub(crate) racks: u64,
    pub(crate) disks: usize,
    pub(crate) has_journal_disk: bool,
    pub(crate) journal_bytes: usize,
    pub(crate) entries_a_snapshot: u64,
    pub(crate) tuning: Tuning,
    /// Whether each client starts with a front end of its own, rather than with the first.
    pub(crate) clients_scatter: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            nodes: NODES,
            racks: NODES,
            disks: 1,
            has_journal_disk: false,
            journal_bytes: 256 << 10,
            entries_a_snapshot: 2000,
            // Small, so that rows are also read back from checkpoints.
            tuning: Tuning { memtable_bytes: 256 << 10, log_bytes: 2 << 20, ..Tuning::default() },
            clients_scatter: false,
        }
    }
}

pub(crate) fn name(node: u64) -> String {
    format!("node{node}")
}

pub(crate) fn address(node: u64) -> Address {
    Address::new(format!("{}:1", name(node)))
}

pub(crate) fn stamp_name(index: usize) -> String {
    format!("s{index}")
}

pub(crate) fn first_machine(stamp: usize) -> u64 {
    100 * stamp as u64 + 1
}

pub(crate) fn admin_key() -> Secret {
    Secret::new("admin")
}

pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// What a machine keeps in its configuration, and the node that it last started.
#[derive(Clone)]
struct Seat {
    id: NodeId,
    disks: BTreeSet<String>,
    moved: Vec<(NodeId, Address)>,
    node: Option<Node>,
}

/// Machines go by numbers. Those of the first stamp's founders are also the ids of their nodes.
#[derive(Clone)]
pub(crate) struct Nodes {
    world: World,
    stamp: usize,
    pub(crate) shape: Arc<Shape>,
    seats: Arc<Mutex<BTreeMap<u64, Seat>>>,
}

impl Nodes {
    pub(crate) async fn found(world: &World, shape: Shape) -> Self {
        Self::found_stamp(world, shape, 0).await
    }

    /// All stamps have the same keys. Any but the first waits to be joined.
    pub(crate) async fn found_stamp(world: &World, shape: Shape, stamp: usize) -> Self {
        let nodes = Self { world: world.clone(), stamp, shape: shape.into(), seats: Arc::default() };
        for (node, id) in nodes.founders() {
            nodes.install(node, id).await;
        }
        nodes.restart_the_dead().await;
        nodes
    }

    fn founders(&self) -> Vec<(u64, NodeId)> {
        (first_machine(self.stamp)..).zip((1..=self.shape.nodes).map(NodeId)).collect()
    }

    /// Sets a new machine up, and leaves it turned off.
    pub(crate) async fn install(&self, node: u64, id: NodeId) {
        let host = self.world.boot(&address(node));
        let disks: BTreeSet<_> = (0..self.shape.disks).map(|disk| format!("data{disk}")).collect();
        for disk in &disks {
            format_disk(&host, id, &self.world.disk(&host, disk)).await.unwrap();
        }
        host.stop();
        self.seats.lock().insert(node, Seat { id, disks, moved: Vec::new(), node: None });
    }

    /// Turns a machine off for good.
    pub(crate) fn scrap(&self, node: u64) {
        self.seats.lock().remove(&node);
        self.world.crash(&address(node));
    }

    /// Turns machines off, and moves each one's node to another number, in this order. Those that move together are
    /// told where the others go.
    pub(crate) fn relocate(&self, moves: &[(u64, u64)]) {
        moves.iter().for_each(|&(from, to)| self.world.move_disks(&address(from), &address(to)));
        let mut seats = self.seats.lock();
        let moved: Vec<_> = moves.iter().map(|(from, to)| (seats[from].id, address(*to))).collect();
        for (from, to) in moves {
            let seat = seats.remove(from).unwrap();
            seats.insert(*to, Seat { moved: moved.clone(), ..seat });
        }
    }

    pub(crate) fn numbers(&self) -> Vec<u64> {
        self.seats.lock().keys().copied().collect()
    }

    pub(crate) fn addresses(&self) -> Vec<Address> {
        self.numbers().into_iter().map(address).collect()
    }

    pub(crate) fn ids(&self) -> Vec<NodeId> {
        self.seats.lock().values().map(|seat| seat.id).collect()
    }

    /// Those that hold extents.
    pub(crate) fn disks(&self, node: u64) -> Vec<String> {
        self.seats.lock().get(&node).into_iter().flat_map(|seat| seat.disks.clone()).collect()
    }

    pub(crate) fn latest_runs(&self) -> Vec<Node> {
        self.seats.lock().values().filter_map(|seat| seat.node.clone()).collect()
    }

    pub(crate) async fn restart_the_dead(&self) {
        for node in self.numbers() {
            while self.world.host(&address(node)).is_none() {
                self.boot(node).await.ok();
            }
        }
    }

    /// A node that cannot start exits.
    pub(crate) async fn boot(&self, node: u64) -> Result<()> {
        let seat =
            self.seats.lock().get(&node).cloned().ok_or_else(|| ErrorKind::NotFound.because("it is scrapped"))?;
        let (shape, host) = (&self.shape, self.world.boot(&address(node)));
        let member = |node, id| Member::new(id, &name(node), address(node), &format!("rack{}", node % shape.racks));
        let founders =
            self.founders().into_iter().filter(|_| seat.id.0 <= shape.nodes).map(|(node, id)| member(node, id));
        let (stamp, joined) = (stamp_name(self.stamp), self.stamp > 0);
        let keys = Enrolment { stamp, joined, admin_key: admin_key().expose().into(), ..Enrolment::default() };
        let setup = Setup {
            stamp: StampIdentity::from_enrolment(keys),
            extents: NodeSetup {
                member: member(node, seat.id),
                disks: seat.disks.iter().map(|disk| self.world.disk(&host, disk)).collect(),
                journal_disk: shape.has_journal_disk.then(|| self.world.disk(&host, JOURNAL_DISK)),
                journal_bytes: shape.journal_bytes,
            },
            founders: founders.collect(),
            voters: self.addresses(),
            moved: seat.moved,
            store: Store::on_disk(self.world.disk(&host, RAFT_DISK)),
            entries_a_snapshot: Some(shape.entries_a_snapshot),
            tuning: shape.tuning.clone(),
            premises: Arc::new(Room { nodes: self.clone(), node, host: host.clone() }),
        };
        let started = Box::pin(Node::start(&host, setup)).await.inspect_err(|_| host.stop())?;
        self.seats.lock().entry(node).and_modify(|seat| seat.node = Some(started));
        Ok(())
    }
}

struct Room {
    nodes: Nodes,
    node: u64,
    host: Host,
}

#[async_trait]
impl Premises for Room {
    fn pid(&self) -> u32 {
        self.node as u32
    }

    async fn open_disk(&self, path: &Path) -> Result<Disk> {
        Ok(self.nodes.world.disk(&self.host, file_name(path)))
    }

    async fn list_disk(&self, path: &Path, listed: bool) -> Result<()> {
        if let Some(Seat { disks, .. }) = self.nodes.seats.lock().get_mut(&self.node) {
            disks.retain(|disk| disk != file_name(path));
            disks.extend(listed.then(|| file_name(path).to_owned()));
        }
        Ok(())
    }

    async fn location_store(&self, generation: u64) -> Result<Store> {
        Ok(Store::on_disk(self.nodes.world.disk(&self.host, &format!("location{generation}"))))
    }

    async fn restart(&self) -> Result<()> {
        self.host.stop();
        Ok(())
    }
}
