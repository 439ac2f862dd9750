//! What the leader has heard from the nodes in its term. None of it is stored.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{ExtentId, NodeId, Timestamp};

use super::StreamState;
use super::view::{SILENCE, Site, Status, View};
use crate::protocol::{DiskBeat, Heartbeat};
use crate::topology::Incarnation;
use crate::{DiskFault, DiskId};

/// After this long, a disk that was slow is tried again.
const SLOW_FOR: Duration = Duration::from_secs(60);

pub(super) struct Liveness {
    pub(super) term: u64,
    began: Instant,
    nodes: BTreeMap<NodeId, (Instant, Vec<DiskFault>)>,
    disks: BTreeMap<DiskId, (Instant, Incarnation, Arc<DiskBeat>)>,
    slow: BTreeMap<DiskId, Instant>,
}

impl Liveness {
    pub(super) fn new(term: u64) -> Self {
        Self { term, began: Instant::now(), nodes: BTreeMap::new(), disks: BTreeMap::new(), slow: BTreeMap::new() }
    }

    pub(super) fn hear(&mut self, beat: Heartbeat) {
        let now = Instant::now();
        self.nodes.insert(beat.member.id, (now, beat.faults));
        self.disks.extend(beat.disks.into_iter().map(|disk| (disk.id, (now, beat.incarnation, disk.into()))));
    }

    pub(super) fn note_slow(&mut self, disk: DiskId) {
        self.slow.insert(disk, Instant::now());
    }

    /// Saves waiting for the disk's next heartbeat to say the same.
    pub(super) fn set_damaged(&mut self, disk: DiskId, file: ExtentId, damaged: bool) {
        if let Some((_, _, beat)) = self.disks.get_mut(&disk) {
            let list = &mut Arc::make_mut(beat).damaged;
            list.retain(|listed| *listed != file);
            list.extend(damaged.then_some(file));
        }
    }

    /// The node's faults, if it is up.
    pub(super) fn node(&self, node: NodeId) -> Option<&[DiskFault]> {
        self.nodes.get(&node).filter(|(heard, _)| heard.elapsed() < SILENCE).map(|(_, faults)| &faults[..])
    }

    pub(super) fn view(&self, state: &StreamState, now: Timestamp) -> View {
        let roster = &state.roster;
        let sites = roster.disks.iter().filter_map(|(&disk, record)| {
            let status = match self.disks.get(&disk) {
                Some((heard, incarnation, beat)) if heard.elapsed() < SILENCE => Status::Up(*incarnation, beat.clone()),
                Some((heard, ..)) => Status::Unheard(heard.elapsed()),
                None => Status::Unheard(self.began.elapsed()),
            };
            let member = roster.members.get(&record.node)?.clone();
            let slow = self.slow.get(&disk).is_some_and(|noted| noted.elapsed() < SLOW_FOR);
            Some((disk, Site { disk, member, draining: roster.is_draining(disk), load: 0, slow, status }))
        });
        let mut sites: BTreeMap<DiskId, Site> = sites.collect();
        for piece in state.catalogue.open().flat_map(|extent| &extent.layout.pieces) {
            sites.entry(piece.disk).and_modify(|site| site.load += 1);
        }
        let staying = roster.staying().into_iter().cloned().collect();
        View {
            sites,
            nodes: roster.members.len(),
            staying,
            settings: roster.settings,
            now,
            safe_codes: OnceLock::new(),
        }
    }

    /// Whether this term is so young that a node which is up may not have been heard yet.
    pub(super) fn is_fresh(&self) -> bool {
        self.began.elapsed() < SILENCE / 4
    }
}
