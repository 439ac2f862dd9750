//! Raft's messages between voters, from both ends.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, SnapshotResponse, TransferLeaderRequest, TransferLeaderResponse,
    VoteRequest, VoteResponse,
};
use openraft::type_config::alias::{LogIdOf, SnapshotMetaOf, SnapshotOf, VoteOf};
use openraft::{BasicNode, RaftNetworkFactory, RaftNetworkV2, Snapshot};
use openraft_rt::WatchReceiver;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasctl_host::{Host, Role};
use wasctl_proto::{Address, ErrorKind, Message, Result, Service};

use crate::addresses::{Addresses, Envelope};
use crate::group::{seeded, unavailable};
use crate::{Raft, Types, points};

/// Enough for a sync on a busy disk. A call that hangs holds up its peer's heartbeats for this long.
const SHORTEST_LIMIT: Duration = Duration::from_millis(600);
const SNAPSHOT_CHUNK_BYTES: usize = 1 << 20;
/// The last chunk is answered once the whole snapshot is restored and stored, at no less than this rate.
const INSTALLED_BYTES_A_SECOND: usize = 10 << 20;

/// Tells a group's messages from those of any other group on the same nodes.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub(crate) service: Service,
    pub(crate) generation: u64,
}

impl Default for Channel {
    fn default() -> Self {
        Self { service: Service::Raft, generation: 0 }
    }
}

impl Channel {
    /// Only a request for a [`View`], which any node may answer, goes without an envelope.
    pub(crate) fn pack(self, envelope: Option<Envelope>, request: &Request) -> Result<Message> {
        Message::pack(&(self.generation, envelope, request))
    }

    fn unpack(self, message: &Message) -> Result<(Option<Envelope>, Request)> {
        match message.unpack::<(u64, _, _)>()? {
            (generation, envelope, request) if generation == self.generation => Ok((envelope, request)),
            _ => Err(ErrorKind::Fenced.because("this node is in another generation of the group")),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Append(AppendEntriesRequest<Types>),
    Vote(VoteRequest<Types>),
    PreVote(VoteRequest<Types>),
    TakeOver(TransferLeaderRequest<Types>),
    /// The message's data is the chunk. The last one is answered with a `SnapshotResponse`.
    SnapshotChunk(Chunk),
    /// Answered with a [`View`].
    View,
}

#[derive(Serialize, Deserialize)]
enum Appended {
    Through(Option<LogIdOf<Types>>),
    Conflict(LogIdOf<Types>),
    HigherVote(VoteOf<Types>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Chunk {
    vote: VoteOf<Types>,
    meta: SnapshotMetaOf<Types>,
    offset: usize,
    total: usize,
}

/// The group, as one node sees it.
#[derive(Serialize, Deserialize)]
pub(crate) struct View {
    pub(crate) term: u64,
    pub(crate) leader: Option<Address>,
    /// Where in the log these voters were set.
    pub(crate) voters_index: Option<u64>,
    pub(crate) voters: Vec<Address>,
}

#[derive(Clone)]
pub(crate) struct Peers {
    pub(crate) host: Host,
    pub(crate) channel: Channel,
    pub(crate) addresses: Addresses,
}

impl RaftNetworkFactory<Types> for Peers {
    type Network = Peer;

    async fn new_client(&mut self, id: u64, node: &BasicNode) -> Peer {
        Peer { peers: self.clone(), id, recorded: node.clone() }
    }
}

pub(crate) struct Peer {
    peers: Peers,
    id: u64,
    recorded: BasicNode,
}

impl Peer {
    async fn call<T: DeserializeOwned>(
        &self,
        request: Request,
        data: Bytes,
        option: &RPCOption,
    ) -> Result<T, RPCError<Types>> {
        let installed = match &request {
            Request::SnapshotChunk(chunk) if chunk.offset + data.len() == chunk.total => chunk.total,
            _ => 0,
        };
        let installing = Duration::from_secs((installed / INSTALLED_BYTES_A_SECOND) as u64);
        let limit = option.soft_ttl().max(SHORTEST_LIMIT) + installing;
        let call = async {
            let Peers { host, channel, addresses } = &self.peers;
            let message = channel.pack(Some(addresses.envelope(self.id)), &request)?.with_data(data);
            host.call(&addresses.of(self.id, &self.recorded), channel.service, message, limit).await?.unpack()
        };
        call.await.map_err(|error: wasctl_proto::Error| RPCError::Unreachable(Unreachable::new(&error)))
    }
}

impl RaftNetworkV2<Types> for Peer {
    type SnapshotData = Bytes;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        option: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        Ok(match self.call(Request::Append(request), Bytes::new(), &option).await? {
            Appended::Through(log_id) => Ok(log_id),
            Appended::Conflict(log_id) => Err(AppendError::Conflict { log_id, hint: None }),
            Appended::HigherVote(vote) => Err(AppendError::HigherVote(vote)),
        })
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.call(Request::Vote(request), Bytes::new(), &option).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        option: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.call(Request::PreVote(request), Bytes::new(), &option).await
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        option: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        self.call(Request::TakeOver(request), Bytes::new(), &option).await
    }

    async fn full_snapshot(
        &mut self,
        vote: VoteOf<Types>,
        snapshot: SnapshotOf<Types, Bytes>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        option: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        let Snapshot { meta, snapshot: mut rest } = snapshot;
        let total = rest.len();
        let send = async {
            loop {
                let chunk =
                    Request::SnapshotChunk(Chunk { vote, meta: meta.clone(), offset: total - rest.len(), total });
                let data = rest.split_to(rest.len().min(SNAPSHOT_CHUNK_BYTES));
                if let Some(response) = self.call(chunk, data, &option).await? {
                    return Ok(response);
                }
            }
        };
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            outcome = send => outcome,
        }
    }
}

pub(crate) struct RaftRole {
    peers: Peers,
    raft: Raft,
    /// The start of the snapshot that is arriving, with its first chunk's description.
    arriving: Mutex<Option<(Chunk, Vec<u8>)>>,
}

impl RaftRole {
    pub(crate) fn new(peers: Peers, raft: Raft) -> Self {
        Self { peers, raft, arriving: Mutex::default() }
    }

    async fn dispatch(&self, message: Message) -> Result<Message> {
        let raft = &self.raft;
        let (envelope, request) = self.peers.channel.unpack(&message)?;
        envelope.map(|envelope| self.peers.addresses.accept(envelope)).transpose()?;
        match request {
            Request::Append(request) => {
                Message::pack(&match raft.append_entries(request).await.map_err(unavailable)? {
                    Ok(log_id) => Appended::Through(log_id),
                    Err(AppendError::Conflict { log_id, .. }) => Appended::Conflict(log_id),
                    Err(AppendError::HigherVote(vote)) => Appended::HigherVote(vote),
                })
            }
            Request::Vote(request) => Message::pack(&raft.vote(request).await.map_err(unavailable)?),
            Request::PreVote(request) => Message::pack(&raft.pre_vote(request).await.map_err(unavailable)?),
            Request::TakeOver(request) => {
                Message::pack(&raft.handle_transfer_leader(request).await.map_err(unavailable)?)
            }
            Request::SnapshotChunk(chunk) => Message::pack(&match self.gather(chunk, &message.data)? {
                Some((Chunk { vote, meta, .. }, data)) => {
                    let snapshot = Snapshot { meta, snapshot: data.into() };
                    let response = raft.install_full_snapshot(vote, snapshot).await.map_err(unavailable)?;
                    self.peers.host.reach(points::SNAPSHOT_INSTALLED);
                    Some(response)
                }
                None => None,
            }),
            Request::View => Message::pack(&self.view()),
        }
    }

    /// Yields the snapshot once it is whole.
    fn gather(&self, chunk: Chunk, data: &[u8]) -> Result<Option<(Chunk, Vec<u8>)>> {
        let mut arriving = self.arriving.lock();
        match &mut *arriving {
            _ if chunk.offset == 0 => *arriving = Some((chunk, data.into())),
            Some((first, bytes))
                if (first.vote, &first.meta, bytes.len()) == (chunk.vote, &chunk.meta, chunk.offset) =>
            {
                bytes.extend_from_slice(data);
            }
            _ => return Err(ErrorKind::Conflict.because("a chunk of a snapshot is out of order")),
        }
        Ok(arriving.take_if(|(first, bytes)| bytes.len() == first.total))
    }

    fn view(&self) -> View {
        let metrics = self.raft.server_metrics().borrow_watched().clone();
        let members = &metrics.membership_config;
        let address = |id| members.get_node(&id).map(|node| self.peers.addresses.of(id, node));
        View {
            term: metrics.vote.leader_id.term,
            leader: metrics.current_leader.and_then(address),
            voters_index: members.log_id().map(|id| id.index),
            voters: members.voter_ids().filter_map(address).collect(),
        }
    }
}

#[async_trait]
impl Role for RaftRole {
    async fn answer(&self, message: Message) -> Result<Message> {
        seeded(&self.peers.host, self.dispatch(message)).await
    }
}
