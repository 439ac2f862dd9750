//! What the leader has heard from the nodes in its term. None of it is stored.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;
use wasctl_proto::{ExtentId, NodeId, Timestamp};

use super::decide::placement::Placed;
use super::decide::view::{SILENCE, Site, Status, View};
use super::state::StreamState;
use crate::protocol::{DiskBeat, Heartbeat};
use crate::{DiskFault, DiskId};

/// After this long, a disk that was slow is tried again.
const SLOW_FOR: Duration = Duration::from_secs(60);
/// A view takes time in proportion to the disks, so it is used again for this long for each so many. That
/// leaves only loads, free space and the length of silences a little behind: any other news makes a new one.
const REUSE: (Duration, usize) = (Duration::from_millis(2), 64);

pub(super) struct Liveness {
    pub(super) term: u64,
    began: Instant,
    nodes: BTreeMap<NodeId, (Instant, Vec<DiskFault>)>,
    disks: BTreeMap<DiskId, (Instant, Arc<DiskBeat>)>,
    slow: BTreeMap<DiskId, Instant>,
    /// The last view, with the state's edition and when it is too old.
    viewed: Option<(Arc<View>, u64, Instant)>,
}

impl Liveness {
    pub(super) fn new(term: u64) -> Self {
        let (nodes, disks, slow) = Default::default();
        Self { term, began: Instant::now(), nodes, disks, slow, viewed: None }
    }

    pub(super) fn hear(&mut self, beat: Heartbeat) {
        let now = Instant::now();
        self.nodes.insert(beat.member.id, (now, beat.faults));
        for disk in beat.disks {
            let is_as_before = self.disks.get(&disk.id).is_some_and(|(heard, last)| {
                now - *heard < SILENCE
                    && (last.incarnation, last.ailing, &last.damaged) == (disk.incarnation, disk.ailing, &disk.damaged)
            });
            self.viewed.take_if(|_| !is_as_before);
            self.disks.insert(disk.id, (now, disk.into()));
        }
    }

    pub(super) fn note_slow(&mut self, disk: DiskId) {
        self.slow.insert(disk, Instant::now());
        self.viewed = None;
    }

    /// Saves waiting for the disk's next heartbeat to say the same.
    pub(super) fn set_damaged(&mut self, disk: DiskId, file: ExtentId, damaged: bool) {
        if let Some((_, beat)) = self.disks.get_mut(&disk) {
            self.viewed.take_if(|_| beat.damaged.contains(&file) != damaged);
            let list = &mut Arc::make_mut(beat).damaged;
            list.retain(|listed| *listed != file);
            list.extend(damaged.then_some(file));
        }
    }

    /// The node's faults, if it is up.
    pub(super) fn node(&self, node: NodeId) -> Option<&[DiskFault]> {
        self.nodes.get(&node).filter(|(heard, _)| heard.elapsed() < SILENCE).map(|(_, faults)| &faults[..])
    }

    pub(super) fn view(&mut self, state: &StreamState, now: Timestamp) -> Arc<View> {
        match &self.viewed {
            Some((view, edition, until)) if *edition == state.edition && Instant::now() < *until => view.clone(),
            _ => {
                let view = Arc::new(self.new_view(state, now));
                let until = Instant::now() + REUSE.0 * (view.sites.len() / REUSE.1) as u32;
                self.viewed = Some((view.clone(), state.edition, until));
                view
            }
        }
    }

    pub(super) fn new_view(&self, state: &StreamState, now: Timestamp) -> View {
        let (roster, instant) = (&state.roster, Instant::now());
        let members: BTreeMap<_, _> =
            roster.members.iter().map(|(id, member)| (id, (member, member.domains()))).collect();
        let sites = roster.disks.iter().filter_map(|(&disk, record)| {
            let status = match self.disks.get(&disk) {
                Some((heard, beat)) if instant - *heard < SILENCE => Status::Up(beat.clone()),
                Some((heard, _)) => Status::Unheard(instant - *heard),
                None => Status::Unheard(instant - self.began),
            };
            let &(member, domains) = members.get(&record.node)?;
            let slow = self.slow.get(&disk).is_some_and(|noted| instant - *noted < SLOW_FOR);
            let (draining, load) = (roster.is_draining(disk), state.catalogue.held(disk).map_or(0, |held| held.open));
            Some((disk, Site { disk, member: member.clone(), domains, draining, load, slow, status }))
        });
        View {
            sites: sites.collect(),
            nodes: roster.members.len(),
            staying: roster.staying().into_iter().cloned().collect(),
            settings: roster.settings,
            now,
            safe_codes: OnceLock::new(),
            capacity: OnceLock::new(),
        }
    }

    /// Whether this term is so young that a node which is up may not have been heard yet.
    pub(super) fn is_fresh(&self) -> bool {
        self.began.elapsed() < SILENCE / 4
    }
}
