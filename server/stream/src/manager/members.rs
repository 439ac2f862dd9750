//! Nodes and disks: their heartbeats, by which they join, and an operator's orders about them.

use wasctl_proto::{ErrorKind, Result};

use super::Manager;
use super::decide::view::View;
use super::perform::audit_time;
use super::state::{Command, Piece, PieceState, StreamState};
use crate::protocol::{Briefing, DiskBeat, Heartbeat, Order};
use crate::{CopyHealth, DiskFault, DiskId, Member, Target};

impl Manager {
    /// It costs no round trip to the voters, unless it brings a node or a disk that is not registered.
    pub(super) async fn heartbeat(&self, mut beat: Heartbeat) -> Result<Vec<(DiskId, Briefing)>> {
        drop(self.liveness()?);
        if !self.state.peek(|state| is_registered(state, &beat)) {
            let newcomers = self.state.read(|state| sift(state, &mut beat).map(|()| !is_registered(state, &beat)));
            if newcomers.await?? {
                let disks = beat.disks.iter().map(|disk| (disk.id, disk.path.clone())).collect();
                self.propose(Command::Register { founders: self.founders.clone(), member: beat.member.clone(), disks })
                    .await?;
            }
        }
        let briefings = self.state.peek(|state| briefings_for(state, &beat));
        self.liveness()?.hear(beat);
        Ok(briefings)
    }

    pub(super) async fn order(&self, order: Order) -> Result<()> {
        let view = self.full_view().await?;
        let Order::Remove(target) = order else { return self.propose(Command::Order(order)).await.map(drop) };
        self.study(move |state| check_removable(state, &view, target)).await??;
        // Each command takes only so many pieces off the target.
        while !self.state.peek(|state| state.roster.removed.contains(&target)) {
            self.propose(Command::Order(order.clone())).await?;
        }
        Ok(())
    }
}

pub(super) fn briefings_for(state: &StreamState, beat: &Heartbeat) -> Vec<(DiskId, Briefing)> {
    let (oldest_open, scrub_period) = (state.catalogue.oldest_open(), state.roster.settings.scrub_period);
    let audit_gap = audit_time(state.catalogue.pieces());
    let briefing = |disk: &DiskBeat| {
        let drops = state.roster.disks.get(&disk.id)?.drops;
        Some((disk.id, Briefing { oldest_open, drops, scrub_period, audit_gap }))
    };
    beat.disks.iter().filter_map(briefing).collect()
}

pub(super) fn is_registered(state: &StreamState, beat: &Heartbeat) -> bool {
    let is_known = |disk: &DiskBeat| state.roster.disks.get(&disk.id).is_some_and(|record| record.path == disk.path);
    state.roster.members.get(&beat.member.id).is_some_and(|member| **member == beat.member)
        && beat.disks.iter().all(is_known)
}

/// Turns the disks that must not be used into faults. A disk gets pieces only once it is registered, so
/// one that is unknown and has some belongs elsewhere, and an audit would wipe it.
fn sift(state: &StreamState, beat: &mut Heartbeat) -> Result<()> {
    let roster = &state.roster;
    if roster.removed.contains(&Target::Node(beat.member.id)) {
        return Err(ErrorKind::Denied.because("this node was removed from the stamp; wipe it, and join as a new node"));
    }
    let Member { id, name, address, .. } = &beat.member;
    if let Some(other) =
        roster.members.values().find(|other| other.id != *id && (other.name == *name || other.address == *address))
    {
        let cause = format!(
            "node {} at {} has this node's name or address; choose another, or remove it",
            other.name, other.address
        );
        return Err(ErrorKind::Exists.because(cause));
    }
    let is_foreign = |disk: &mut DiskBeat| {
        roster.removed.contains(&Target::Disk(disk.id)) || (disk.used_before && !roster.disks.contains_key(&disk.id))
    };
    let cause = "it was removed, or belongs to another stamp; empty it and add it as a new disk";
    beat.faults
        .extend(beat.disks.extract_if(.., is_foreign).map(|disk| DiskFault { path: disk.path, cause: cause.into() }));
    Ok(())
}

fn check_removable(state: &StreamState, view: &View, target: Target) -> Result<()> {
    let disks = state.roster.disks_of(target).unwrap_or_default();
    let is_in_use = |disk| view.sites.get(&disk).is_some_and(|site| site.beat().is_some());
    if disks.iter().any(|&disk| is_in_use(disk) && state.catalogue.held(disk).is_some()) {
        return Err(ErrorKind::Conflict.because("it is up and holds data; drain it first"));
    }
    let is_up = |piece: &Piece| view.health(piece) != CopyHealth::Unreachable && piece.state != PieceState::Lacking;
    state.on_disks(&disks).try_for_each(|extent| extent.check_can_lose(&disks, is_up))
}
