//! Starts Raft on a node, and turns its calls and errors into this crate's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use openraft::errors::{ClientWriteError, LinearizableReadError, RaftError};
use openraft::{BasicNode, ChangeMembers, Config, ReadPolicy, SnapshotPolicy};
use openraft_rt::WatchReceiver;
use parking_lot::RwLock;
use rand::RngExt;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};
use wasctl_host::Host;
use wasctl_proto::{Address, Error, ErrorKind, NodeId, Result, Service};

use crate::addresses::Addresses;
use crate::log::Log;
use crate::machine::Command;
use crate::metrics::{self, Commits};
use crate::peers::{Channel, Peers, RaftRole};
use crate::state::{Sections, State};
use crate::{Machine, Raft, Replicated, Runtime, Store, Types, points};

/// How long a majority has to answer.
const QUORUM_LIMIT: Duration = Duration::from_secs(3);
/// How long a new voter has to catch up.
const JOIN_LIMIT: Duration = Duration::from_secs(120);
const ENTRIES_A_SNAPSHOT: u64 = 2000;

/// Gathers a group's machines. Every node has to add the same ones.
#[derive(Default)]
pub struct GroupBuilder {
    sections: Sections,
    group: Group,
    entries_a_snapshot: Option<u64>,
    channel: Channel,
    moved: Vec<(NodeId, Address)>,
}

impl GroupBuilder {
    pub fn machine<M: Machine>(&mut self) -> Replicated<M> {
        let state = Arc::<RwLock<M>>::default();
        self.sections.insert(M::SECTION, state.clone());
        Replicated { state, group: self.group.clone() }
    }

    /// Sets how far the log grows before it is replaced by a snapshot.
    pub fn snapshot_every(&mut self, entries: u64) {
        self.entries_a_snapshot = Some(entries);
    }

    /// Makes this a group beside the stamp's own. It ignores the voters of any other `generation`.
    pub fn apart(&mut self, service: Service, generation: u64) {
        self.channel = Channel { service, generation };
    }

    /// Says where nodes are that have moved at the same time as this one, and so could not find it.
    pub fn look_for(&mut self, moved: Vec<(NodeId, Address)>) {
        self.moved = moved;
    }

    /// Loads the machines from `store` and takes part in the group until the host stops. If the store
    /// fails, the host is stopped.
    ///
    /// `founders` are the first voters, the same on each of them, and count only while the store is
    /// empty. Any other node waits to be made a voter.
    pub async fn start(self, host: &Host, id: NodeId, store: Store, founders: &[(NodeId, Address)]) -> Result<Group> {
        let entries_a_snapshot = self.entries_a_snapshot.unwrap_or(ENTRIES_A_SNAPSHOT);
        // A follower waits for the longest election timeout, then for a random one: about a second.
        let config = Config {
            heartbeat_interval: 200,
            election_timeout_min: 400,
            election_timeout_max: 600,
            install_snapshot_timeout: 60_000,
            enable_pre_vote: Some(true),
            backoff: Some("50ms 100ms 200ms".into()),
            max_payload_entries: 64,
            snapshot_policy: SnapshotPolicy::LogsSinceLast(entries_a_snapshot),
            max_in_snapshot_log_to_keep: entries_a_snapshot / 4,
            ..Config::default()
        };
        let (writer, mut stored) = store.open(host).await?;
        let (log, state) = (Log::load(writer.clone(), &stored)?, State::load(self.sections, writer, &mut stored)?);
        let addresses = Addresses::new(id, host.address().clone(), self.moved);
        let peers = Peers { host: host.clone(), channel: self.channel, addresses: addresses.clone() };
        let raft = seeded(host, Raft::new(id.0, Arc::new(config), peers.clone(), log, state)).await;
        let raft = raft.map_err(|error| ErrorKind::Damaged.because(error).context("cannot load the Raft log"))?;

        let commits = metrics::publish(host, self.channel.service, &raft);
        self.group.0.running.get_or_init(|| Running { host: host.clone(), raft: raft.clone(), addresses, commits });
        self.group.follow(host.clone(), raft.clone());
        if founders.iter().any(|(founder, _)| *founder == id) && !raft.is_initialized().await.map_err(unavailable)? {
            let voters: BTreeMap<_, _> = founders.iter().map(|(id, address)| (id.0, BasicNode::new(address))).collect();
            seeded(host, raft.initialize(voters)).await.map_err(unavailable)?;
        }
        host.serve(self.channel.service, RaftRole::new(peers, raft));
        Ok(self.group)
    }
}

/// This node's part in a group. It is a cheap handle: clone it freely.
#[derive(Clone, Default)]
pub struct Group(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Machines get their handles before the group starts.
    running: OnceLock<Running>,
    leadership: watch::Sender<Option<u64>>,
    left: Notify,
}

struct Running {
    host: Host,
    raft: Raft,
    addresses: Addresses,
    commits: Commits,
}

impl Group {
    /// The term, while this node believes that it leads.
    pub fn leadership(&self) -> watch::Receiver<Option<u64>> {
        self.0.leadership.subscribe()
    }

    /// The voters, as far as this node knows.
    pub fn voters(&self) -> BTreeSet<NodeId> {
        let voters =
            |raft: &Raft| raft.server_metrics().borrow_watched().membership_config.voter_ids().map(NodeId).collect();
        self.0.running.get().map(|running| voters(&running.raft)).unwrap_or_default()
    }

    /// Whether a change of voters was left half done, so that both the old and the new need a majority.
    /// [`Self::set_voters`] finishes it.
    pub fn is_changing_voters(&self) -> bool {
        let sets = |raft: &Raft| raft.server_metrics().borrow_watched().membership_config.get_joint_config().len();
        self.0.running.get().is_some_and(|running| sets(&running.raft) > 1)
    }

    /// The node that leads, as far as this node knows.
    pub fn leader(&self) -> Option<NodeId> {
        self.0.running.get()?.raft.server_metrics().borrow_watched().current_leader.map(NodeId)
    }

    /// On the leader, makes these the voters, once the new ones have caught up. It is safe to repeat.
    pub async fn set_voters(&self, voters: &[(NodeId, Address)]) -> Result<()> {
        let Running { host, raft, addresses, .. } = self.running()?;
        let change = async {
            let current = self.voters();
            for (id, address) in voters.iter().filter(|(id, _)| !current.contains(id)) {
                addresses.correct(id.0, address.clone());
                raft.add_learner(id.0, BasicNode::new(address), true).await?;
            }
            raft.change_membership(ChangeMembers::ReplaceAllVoters(voters.iter().map(|(id, _)| id.0).collect()), false)
                .await
        };
        timeout(JOIN_LIMIT, seeded(host, change)).await.map_err(no_majority)?.map_err(refused_write)?;
        host.reach(points::VOTERS_CHANGED);
        Ok(())
    }

    /// On the leader, has just these nodes keep a copy of the state without a vote. It is safe to repeat.
    pub async fn set_learners(&self, learners: &[(NodeId, Address)]) -> Result<()> {
        let Running { host, raft, .. } = self.running()?;
        let members = raft.server_metrics().borrow_watched().membership_config.clone();
        let mut spare: BTreeSet<_> = members.membership().non_write_voter_ids().collect();
        spare.retain(|id| learners.iter().all(|(wanted, _)| wanted.0 != *id));
        let change = async {
            for (id, address) in learners.iter().filter(|(id, _)| members.get_node(&id.0).is_none()) {
                raft.add_learner(id.0, BasicNode::new(address), false).await?;
            }
            if spare.is_empty() {
                return Ok(());
            }
            raft.change_membership(ChangeMembers::RemoveNodes(spare), false).await.map(drop)
        };
        timeout(QUORUM_LIMIT, seeded(host, change)).await.map_err(no_majority)?.map_err(refused_write)
    }

    /// Those of `nodes` that the membership has at another address, as far as this node knows.
    pub fn misplaced(&self, nodes: &[(NodeId, Address)]) -> Vec<(NodeId, Address)> {
        let Some(Running { raft, .. }) = self.0.running.get() else { return Vec::new() };
        let members = raft.server_metrics().borrow_watched().membership_config.clone();
        let differs = |(id, address): &&(NodeId, Address)| {
            members.get_node(&id.0).is_some_and(|recorded| recorded.addr != address.as_str())
        };
        nodes.iter().filter(differs).cloned().collect()
    }

    /// On the leader, records the addresses of those of `nodes` that have moved. It does nothing while the voters
    /// change, and is safe to repeat.
    pub async fn set_addresses(&self, nodes: &[(NodeId, Address)]) -> Result<()> {
        let (Running { host, raft, addresses, .. }, moved) = (self.running()?, self.misplaced(nodes));
        if moved.is_empty() || self.is_changing_voters() {
            return Ok(());
        }
        tracing::info!(?moved, "recording the new addresses of voters");
        let nodes = moved.iter().map(|(id, address)| (id.0, BasicNode::new(address))).collect();
        let change = raft.change_membership(ChangeMembers::SetNodes(nodes), false);
        timeout(QUORUM_LIMIT, seeded(host, change)).await.map_err(no_majority)?.map_err(refused_write)?;
        moved.into_iter().for_each(|(id, address)| addresses.correct(id.0, address));
        Ok(())
    }

    /// Ends this node's part in the group, while its host goes on.
    pub fn leave(&self) {
        self.0.left.notify_one();
    }

    /// On the leader, asks another voter to take over at once, so that this node can stop with no pause.
    pub async fn hand_over(&self, to: NodeId) -> Result<()> {
        let Running { host, raft, .. } = self.running()?;
        seeded(host, raft.trigger().transfer_leader(to.0)).await.map_err(unavailable)
    }

    pub(crate) async fn propose(&self, command: Command) -> Result<Bytes> {
        let Running { host, raft, commits, .. } = self.running()?;
        let began = Instant::now();
        let outcome = timeout(QUORUM_LIMIT, seeded(host, raft.client_write(command))).await;
        match &outcome {
            Ok(Ok(_)) => commits.time.observe(began.elapsed()),
            Ok(Err(_)) => {}
            Err(_) => commits.failures.add(1),
        }
        Ok(outcome.map_err(no_majority)?.map_err(refused_write)?.data)
    }

    pub(crate) async fn confirm_leadership(&self) -> Result<()> {
        let Running { host, raft, .. } = self.running()?;
        let confirm = seeded(host, raft.ensure_linearizable(ReadPolicy::ReadIndex));
        match timeout(QUORUM_LIMIT, confirm).await.map_err(no_majority)? {
            Ok(_) => Ok(()),
            Err(RaftError::APIError(LinearizableReadError::ForwardToLeader(_))) => Err(not_leader()),
            Err(RaftError::APIError(error)) => Err(no_majority(error)),
            Err(error) => Err(unavailable(error)),
        }
    }

    fn running(&self) -> Result<&Running> {
        self.0.running.get().ok_or_else(not_leader)
    }

    /// Publishes changes of leadership, and ties the lives of Raft and the host to each other.
    #[allow(clippy::disallowed_methods, reason = "this task outlives the host, to shut Raft down")]
    fn follow(&self, host: Host, raft: Raft) {
        let shared = self.0.clone();
        tokio::spawn(async move {
            let leadership = &shared.leadership;
            let mut metrics = raft.server_metrics();
            let watch = async {
                loop {
                    let term = {
                        let now = metrics.borrow_watched();
                        (now.state.is_leader() && now.vote.is_committed()).then_some(now.vote.leader_id.term)
                    };
                    if leadership.send_if_modified(|known| std::mem::replace(known, term) != term) {
                        tracing::info!(?term, "this node's leadership changed");
                    }
                    if metrics.changed().await.is_err() {
                        break;
                    }
                }
            };
            tokio::select! {
                biased;
                () = host.stopped() => {}
                () = shared.left.notified() => {}
                () = watch => {
                    tracing::error!("the Raft store failed, so this node stops");
                    host.stop();
                }
            }
            leadership.send_replace(None);
            raft.shutdown().await.ok();
        });
    }
}

/// Every call into openraft runs inside this, since any of them may start a task or draw a number.
pub(crate) fn seeded<F: Future>(host: &Host, call: F) -> impl Future<Output = F::Output> + use<F> {
    Runtime::scope(host.random(|rng| rng.random()), call)
}

fn refused_write(error: RaftError<Types, ClientWriteError<Types>>) -> Error {
    match error {
        RaftError::APIError(ClientWriteError::ForwardToLeader(_)) => not_leader(),
        error => unavailable(error),
    }
}

pub(crate) fn not_leader() -> Error {
    ErrorKind::Moved.because("the stamp's voters have no leader; a majority of them has to be up")
}

fn no_majority<E>(_: E) -> Error {
    ErrorKind::Unavailable.because("a majority of the stamp's voters did not answer")
}

pub(crate) fn unavailable(error: impl Display) -> Error {
    ErrorKind::Unavailable.because(error)
}
