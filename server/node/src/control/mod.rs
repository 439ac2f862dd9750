//! What one node does at another's request: describe itself, change its disks, restart.

pub(crate) mod faults;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::join_all;
use rand::RngExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use wasctl_consensus::Store;
use wasctl_host::{Disk, Role};
use wasctl_proto::{Address, ErrorKind, Message, NodeId, Result, Service, Timestamp};
use wasctl_stream::{DiskId, Member, format_disk};

use self::faults::Faults;
use crate::Node;

const DESCRIBE_LIMIT: Duration = Duration::from_secs(1);
const WORK_LIMIT: Duration = Duration::from_secs(30);
const REAP_LIMIT: Duration = Duration::from_mins(30);

/// The process that a node runs in, and the configuration that it starts from.
#[async_trait]
pub trait Premises: Send + Sync + 'static {
    fn pid(&self) -> u32;
    /// Opens a directory that is empty, or is one of the node's disks already.
    async fn open_disk(&self, path: &Path) -> Result<Disk>;
    /// Durably adds the disk to those that the node starts with, or takes it off them.
    async fn list_disk(&self, path: &Path, listed: bool) -> Result<()>;
    /// Opens the Raft store for one generation of the location service. Those of earlier ones are of no more use.
    async fn location_store(&self, generation: u64) -> Result<Store>;
    /// Has the process start again, from the program as it is now installed, unless that cannot run.
    async fn restart(&self) -> Result<()>;
}

/// One run of a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Process {
    /// Drawn at random at the start.
    pub(crate) run: u64,
    pub(crate) pid: u32,
    pub(crate) version: String,
    pub(crate) started: Timestamp,
}

/// Every request is safe to repeat. Beside each is its reply.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// `Process`
    Describe,
    /// `DiskId`
    AddDisk(PathBuf),
    /// `()`
    ForgetDisk(PathBuf),
    /// `()`. It counts only in this run.
    Restart { run: u64 },
    /// `()`, once the files that were deleted on this node's partitions have let go of their bytes
    Reap,
    /// `Bytes`, which encode a `FaultList`
    ListFaults,
    /// `()`. The bytes encode a `CauseFault`.
    CauseFault(Bytes),
    /// `()`. The leader says where it is.
    LedFrom(Address),
}

impl Request {
    /// Any other node than `receiver` refuses it: one may have taken that node's address.
    pub(crate) fn addressed(self, receiver: Option<NodeId>) -> Result<Message> {
        Message::pack(&(receiver, self))
    }
}

impl Node {
    pub(crate) async fn tell<T: DeserializeOwned>(&self, member: &Member, request: Request) -> Result<T> {
        let limit = match request {
            Request::Describe | Request::LedFrom(_) => DESCRIBE_LIMIT,
            Request::Reap => REAP_LIMIT,
            _ => WORK_LIMIT,
        };
        let reply =
            self.host.call(&member.address, Service::NodeControl, request.addressed(Some(member.id))?, limit).await;
        reply.map_err(|error| error.context(&member.name))?.unpack()
    }

    /// The process of each member that answers.
    pub(crate) async fn processes(&self, members: &[Member]) -> BTreeMap<NodeId, Process> {
        let describe = |member| self.tell(member, Request::Describe);
        let answers = join_all(members.iter().map(describe).collect::<Vec<_>>()).await;
        members.iter().zip(answers).filter_map(|(member, answer)| Some((member.id, answer.ok()?))).collect()
    }
}

pub(crate) struct Control {
    node: Node,
    premises: Arc<dyn Premises>,
    process: Process,
    disk_turn: Mutex<()>,
    faults: Faults,
}

impl Control {
    pub(crate) fn new(node: Node, premises: Arc<dyn Premises>, faults: Faults) -> Self {
        let (run, started) = (node.host.random(|rng| rng.random()), node.host.wall_time());
        let process = Process { run, pid: premises.pid(), version: env!("CARGO_PKG_VERSION").into(), started };
        Self { node, premises, process, disk_turn: Mutex::default(), faults }
    }

    /// The disk is listed before it is used, so that none that holds data is forgotten by a restart.
    async fn add_disk(&self, path: &Path) -> Result<DiskId> {
        let _turn = self.disk_turn.lock().await;
        let disk = self.faults.adopt(self.premises.open_disk(path).await?);
        format_disk(&self.node.host, self.node.me.id, &disk).await?;
        self.premises.list_disk(disk.path(), true).await?;
        self.node.extents.add_disk(disk).await
    }

    async fn forget_disk(&self, path: &Path) -> Result<()> {
        let _turn = self.disk_turn.lock().await;
        self.premises.list_disk(path, false).await?;
        self.node.extents.forget_disk(path);
        Ok(())
    }
}

#[async_trait]
impl Role for Control {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (receiver, request): (Option<NodeId>, Request) = request.unpack()?;
        let Member { id, name, address, .. } = &*self.node.me;
        if receiver.is_some_and(|receiver| receiver != *id) {
            return Err(ErrorKind::Unavailable.because(format_args!("{name} is now at its address, {address}")));
        }
        match request {
            Request::Describe => return Message::pack(&self.process),
            Request::AddDisk(path) => return Message::pack(&self.add_disk(&path).await?),
            Request::ForgetDisk(path) => self.forget_disk(&path).await?,
            Request::Restart { run } if run == self.process.run => self.premises.restart().await?,
            Request::Restart { .. } => {}
            Request::LedFrom(leader) => self.node.leader.also_ask(leader),
            Request::Reap => self.node.front_end.release_garbage().await?,
            Request::ListFaults => return Message::pack(&Message::from_proto(&self.faults.list()?).head),
            Request::CauseFault(call) => self.faults.cause(prost::Message::decode(call)?).await?,
        }
        Message::pack(&())
    }
}
