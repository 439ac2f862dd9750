//! The stream manager. It runs on every voter and acts on the leader.
//!
//! `state`, `roster`, `catalogue` and `extent` are what Raft keeps. `placement`, `plan`, `rebalance` and
//! `census` decide, as plain functions of that and a `view` of the disks. The rest talk to nodes and commit.
//!
//! While the state is locked no command applies and no lease is renewed. So whatever takes time in
//! proportion to the number of extents works on a clone.

mod allocate;
mod catalogue;
mod census;
mod chores;
mod extent;
mod liveness;
mod pages;
mod placement;
mod plan;
mod rebalance;
mod reports;
mod roster;
#[cfg(test)]
mod scale;
mod seal;
mod state;
mod supervisor;
mod tend;
mod triage;
mod view;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use extent::{Piece, PieceState};
use liveness::Liveness;
use parking_lot::{Mutex, MutexGuard};
pub use state::StreamState;
use state::{Command, Proposal};
use supervisor::Progress;
use view::View;
use wasctl_consensus::Replicated;
use wasctl_host::{Host, Role, compute};
use wasctl_proto::{Address, ErrorKind, ExtentId, Message, Result, Service};

use crate::claims::Claims;
use crate::protocol::{DiskBeat, Heartbeat, ManagerRequest, Order, Orders, no_extent};
use crate::{CopyHealth, DiskFault, Member, Target};

/// How often a new leader looks whether it has heard from everyone.
const LISTEN_PERIOD: Duration = Duration::from_millis(10);
/// The disks' audits are spaced so that together they ask about no more pieces than this.
const AUDITED_A_SECOND: u32 = 100_000;

/// `founders` are the nodes that the stamp was created with.
pub fn start_stream_manager(host: &Host, state: Replicated<StreamState>, founders: Vec<Member>) {
    let manager = Arc::new(Manager {
        host: host.clone(),
        state,
        founders,
        liveness: Mutex::new(Liveness::new(0)),
        progress: Mutex::default(),
        sealing: Claims::default(),
        tending: Claims::default(),
    });
    host.spawn(supervisor::supervise_while_leading(manager.clone()));
    host.serve(Service::StreamManager, ManagerRole(manager));
}

struct Manager {
    host: Host,
    state: Replicated<StreamState>,
    founders: Vec<Member>,
    /// Where both are held, this is locked after the state.
    liveness: Mutex<Liveness>,
    progress: Mutex<Progress>,
    sealing: Claims,
    tending: Claims,
}

impl Manager {
    async fn propose(&self, command: Command) -> Result<ExtentId> {
        self.state.propose(Proposal(command)).await?
    }

    /// As a read, for work that takes long.
    async fn study<T: Send + 'static>(&self, look: impl FnOnce(&StreamState) -> T + Send + 'static) -> Result<T> {
        let state = self.state.read(StreamState::clone).await?;
        compute(move || look(&state)).await
    }

    /// Fails unless this node leads.
    fn liveness(&self) -> Result<MutexGuard<'_, Liveness>> {
        let term = self
            .state
            .leadership()
            .borrow()
            .ok_or_else(|| ErrorKind::Moved.because("the stamp's voters have no leader yet"))?;
        let mut liveness = self.liveness.lock();
        if liveness.term != term {
            *liveness = Liveness::new(term);
        }
        Ok(liveness)
    }

    fn view(&self) -> Result<Arc<View>> {
        self.state.peek(|state| Ok(self.liveness()?.view(state, self.host.wall_time())))
    }

    async fn full_view(&self) -> Result<Arc<View>> {
        self.view_of_all_but(&[]).await
    }

    /// A new leader first gives the nodes a moment to be heard, lest it take them for down.
    async fn view_of_all_but(&self, absent: &[Address]) -> Result<Arc<View>> {
        let is_listening = |state: &StreamState| -> Result<bool> {
            let (liveness, members) = (self.liveness()?, &state.roster.members);
            let mut expected = members.values().filter(|member| !absent.contains(&member.address));
            Ok(liveness.is_fresh() && (members.is_empty() || expected.any(|member| liveness.node(member.id).is_none())))
        };
        while self.state.peek(is_listening)? {
            tokio::time::sleep(LISTEN_PERIOD).await;
        }
        self.view()
    }

    async fn heartbeat(&self, mut beat: Heartbeat) -> Result<Orders> {
        drop(self.liveness()?);
        if !self.state.peek(|state| is_registered(state, &beat)) {
            let newcomers = self.state.read(|state| sift(state, &mut beat).map(|()| !is_registered(state, &beat)));
            if newcomers.await?? {
                let disks = beat.disks.iter().map(|disk| (disk.id, disk.path.clone())).collect();
                self.propose(Command::Register { founders: self.founders.clone(), member: beat.member.clone(), disks })
                    .await?;
            }
        }
        let orders = self.state.peek(|state| orders_for(state, &beat));
        self.liveness()?.hear(beat);
        Ok(orders)
    }

    async fn order(&self, order: Order) -> Result<()> {
        let view = self.full_view().await?;
        if let Order::Remove(target) = order {
            self.study(move |state| check_removable(state, &view, target)).await??;
        }
        while self.propose(Command::Order(order.clone())).await? != ExtentId::default() {}
        Ok(())
    }
}

fn orders_for(state: &StreamState, beat: &Heartbeat) -> Orders {
    Orders {
        oldest_open: state.catalogue.oldest_open(),
        drops: beat.disks.iter().filter_map(|disk| Some((disk.id, state.roster.disks.get(&disk.id)?.drops))).collect(),
        scrub_period: state.roster.settings.scrub_period,
        audit_gap: Duration::from_secs(state.catalogue.pieces() as u64) / AUDITED_A_SECOND,
    }
}

fn is_registered(state: &StreamState, beat: &Heartbeat) -> bool {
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

struct ManagerRole(Arc<Manager>);

#[async_trait]
impl Role for ManagerRole {
    async fn answer(&self, message: Message) -> Result<Message> {
        let (manager, state) = (&*self.0, &self.0.state);
        match message.unpack()? {
            ManagerRequest::Open(owner, purpose) => Message::pack(&manager.open(owner, purpose).await?),
            ManagerRequest::Extend(extension) => Message::pack(&manager.extend(extension).await?),
            ManagerRequest::Finish(owner, finished) => {
                done(manager.propose(Command::Finish(owner, finished, manager.host.wall_time())).await)
            }
            ManagerRequest::Edit(owner, edit) => done(manager.propose(Command::Edit(owner, edit)).await),
            ManagerRequest::Delete(owner) => done(manager.propose(Command::Delete(owner)).await),
            ManagerRequest::Locate(id) => {
                let extent =
                    state.read(|state| state.catalogue.get(id).cloned()).await?.ok_or_else(|| no_extent(id))?;
                Message::pack(&(extent.revision, manager.view()?.locate(&extent, None)))
            }
            ManagerRequest::Seal(id) => {
                state.read(|state| state.catalogue.get(id).map(drop)).await?.ok_or_else(|| no_extent(id))?;
                done(manager.seal(id).await)
            }
            ManagerRequest::Heartbeat(beat) => Message::pack(&manager.heartbeat(beat).await?),
            ManagerRequest::Inventory { disk, after } => {
                Message::pack(&state.read(|state| state.inventory(disk, after)).await??)
            }
            ManagerRequest::Members => {
                manager.full_view().await?;
                Message::pack(&state.read(|state| state.roster.members.values().cloned().collect::<Vec<_>>()).await?)
            }
            ManagerRequest::Stream(name) => Message::pack(&state.read(|state| state.stream_report(&name)).await??),
            ManagerRequest::Streams { after } => Message::pack(&state.read(|state| state.stream_page(&after)).await?),
            ManagerRequest::Extents { from, most } => Message::pack(&manager.extent_page(from, most).await?),
            ManagerRequest::Survey => Message::pack(&manager.survey().await?),
            ManagerRequest::Capacity => {
                let view = manager.full_view().await?;
                Message::pack(&view.capacity.get_or_init(|| state.peek(|state| state.capacity(&view))).clone()?)
            }
            ManagerRequest::Policies => Message::pack(&state.read(|state| state.roster.policies.clone()).await?),
            ManagerRequest::Settings => Message::pack(&state.read(|state| state.roster.settings).await?),
            ManagerRequest::Order(order) => done(manager.order(order).await),
            ManagerRequest::Sweep => {
                let view = manager.full_view().await?;
                Message::pack(&manager.sweep(&view).await)
            }
            ManagerRequest::Plan(chore, from) => {
                let view = manager.full_view().await?;
                Message::pack(&manager.study(move |state| chores::plan(state, &view, &chore, from)).await?)
            }
            ManagerRequest::Perform(task) => {
                manager.full_view().await?;
                let outcome = manager.perform(&task).await;
                // A failure is the task's own only if this node led throughout.
                state.read(|_| ()).await?;
                Message::pack(&outcome)
            }
        }
    }
}

fn done<T>(outcome: Result<T>) -> Result<Message> {
    outcome.map(|_| Message::default())
}
