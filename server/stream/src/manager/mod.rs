//! The stream manager. It runs on every voter and acts on the leader.
//!
//! [`state`] is what Raft keeps. `liveness` is what the leader has heard, and joins the two into a view of the disks.
//! [`decide`] has plain functions of a state and a view. The other modules act: they call nodes, and commit.
//!
//! | Asked by | Modules |
//! |---|---|
//! | writers | `allocate`, `seal` |
//! | extent nodes | `members` |
//! | operators | `members`, `perform`, `reports` |
//! | nobody | `supervisor` |
//!
//! Repairs, moves and coding all end in `tend`, whoever starts them.
//!
//! While the state is locked no command applies and no lease is renewed. So whatever takes time in
//! proportion to the number of extents works on a clone.

mod allocate;
mod calls;
mod decide;
mod liveness;
mod members;
mod perform;
mod reports;
#[cfg(test)]
mod scale;
mod seal;
mod state;
mod supervisor;
mod tend;

use std::sync::Arc;
use std::time::Duration;

use calls::ManagerRole;
use decide::view::View;
use liveness::Liveness;
use parking_lot::{Mutex, MutexGuard};
pub use state::StreamState;
use state::{Command, Proposal};
use supervisor::Progress;
use wasctl_consensus::Replicated;
use wasctl_host::{Host, compute};
use wasctl_proto::{Address, ErrorKind, ExtentId, Result, Service};

use crate::Member;
use crate::claims::Claims;

/// How often a new leader looks whether it has heard from everyone.
const LISTEN_PERIOD: Duration = Duration::from_millis(10);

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
    /// Apart from `tending`, so that no writer waits for a seal behind a long copy.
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
}
