//! The extent node: keeps pieces on this node's disks, and tells the manager how they are.
//!
//! A `volume` is one disk. It takes an append through its `journal`, and notes in its `ledger` how far each replica is
//! durable. `mend` has a replica's part in seals and repairs. `audit` and `scrub` look for files that should not be
//! there, or are missing or rotten.

mod audit;
mod journal;
mod label;
mod ledger;
mod mend;
mod schedule;
mod scrub;
mod volume;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use label::Label;
use parking_lot::RwLock;
use rand::RngExt;
use tokio::task::JoinHandle;
use tokio::time::Instant;
pub use volume::OPEN_FILES;
use volume::Volume;
use wasctl_consensus::Leader;
use wasctl_host::metrics::Readings;
use wasctl_host::{Disk, Host, Role};
use wasctl_proto::{ErrorKind, Message, NodeId, Result, Service};

use crate::metrics::read_disk;
use crate::protocol::{Briefing, Heartbeat, ManagerRequest, NodeRequest};
use crate::{DiskFault, DiskId, Member};

pub const JOURNAL_BYTES: usize = 16 << 20;
const HEARTBEAT_PERIOD: Duration = Duration::from_millis(400);
const HEARTBEAT_LIMIT: Duration = Duration::from_millis(500);

pub struct NodeSetup {
    pub member: Member,
    /// Each a directory of its own, made ready by [`format_disk`].
    pub disks: Vec<Disk>,
    /// Holds the journals of all the disks, in place of each holding its own.
    pub journal_disk: Option<Disk>,
    /// The size of each disk's journal: [`JOURNAL_BYTES`], outside tests.
    pub journal_bytes: usize,
}

/// Labels a directory as a disk of `node`, unless it is one already. Only an operator's word leads here:
/// a node never takes an empty directory for a new disk, since it may be a missing mount.
pub async fn format_disk(host: &Host, node: NodeId, disk: &Disk) -> Result<()> {
    let fresh = host.random(|rng| Label { id: DiskId(rng.random()), node, salt: rng.random() });
    let format =
        disk.run(move |directory| Label::read(directory, node)?.map_or_else(|| fresh.write(directory), |_| Ok(())));
    format.await.map_err(|error| error.context(format_args!("cannot use {}", disk.path().display())))
}

/// Recovers the disks, then serves them until the host stops. A disk that cannot be used is reported to
/// the manager, and fails the start only if a newer version wrote it.
pub async fn start_extent_node(host: &Host, setup: NodeSetup, leader: Leader) -> Result<ExtentNode> {
    let node = ExtentNode(Arc::new(Shared { host: host.clone(), setup, leader, disks: RwLock::default() }));
    for outcome in join_all(node.0.setup.disks.iter().map(|disk| node.add_disk(disk.clone()))).await {
        match outcome {
            Err(error) if error.kind == ErrorKind::Unsupported => return Err(error),
            Err(error) => tracing::error!(%error),
            Ok(_) => {}
        }
    }
    host.serve(Service::ExtentNode, node.clone());
    host.serve(Service::ExtentControl, node.clone());
    host.spawn(node.clone().send_heartbeats());
    let measured = node.clone();
    host.metrics().gauges(move |readings| measured.read_gauges(readings));
    Ok(node)
}

/// It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct ExtentNode(Arc<Shared>);

struct Shared {
    host: Host,
    setup: NodeSetup,
    leader: Leader,
    disks: RwLock<Disks>,
}

#[derive(Default)]
struct Disks {
    /// Each with the task that watches it.
    volumes: BTreeMap<DiskId, (Arc<Volume>, JoinHandle<Option<()>>)>,
    faults: BTreeMap<PathBuf, String>,
}

impl ExtentNode {
    /// Starts to use a formatted disk, unless it is in use already. Calls for one disk must not overlap.
    pub async fn add_disk(&self, disk: Disk) -> Result<DiskId> {
        let path = disk.path().to_owned();
        let outcome = self.open(disk).await;
        let faults = &mut self.0.disks.write().faults;
        match &outcome {
            Ok(_) => faults.remove(&path),
            Err(error) => faults.insert(path.clone(), error.to_string()),
        };
        outcome.map_err(|error| error.context(format_args!("cannot use {}", path.display())))
    }

    async fn open(&self, disk: Disk) -> Result<DiskId> {
        let Shared { host, setup, leader, disks } = &*self.0;
        let node = setup.member.id;
        let label = disk.run(move |directory| Label::read(directory, node)).await?;
        if let Some(label) = label
            && let Some((volume, _)) = disks.read().volumes.get(&label.id)
        {
            let twin = || ErrorKind::Conflict.because(format_args!("it is a copy of {}", volume.disk.path().display()));
            return if volume.disk.path() == disk.path() { Ok(volume.id) } else { Err(twin()) };
        }
        self.forget_disk(disk.path());
        let label = label.ok_or_else(|| {
            ErrorKind::NotFound.because("it is empty or not mounted; mount it, or add it as a new disk")
        })?;
        let volume = Volume::open(host, setup, disk, label).await?;
        let (id, watcher) = (volume.id, host.spawn(audit::keep_watch(volume.clone(), leader.clone())));
        disks.write().volumes.insert(id, (volume, watcher));
        Ok(id)
    }

    /// Lets go of a disk that the stamp has removed.
    pub fn forget_disk(&self, path: &Path) {
        let mut disks = self.0.disks.write();
        disks.faults.remove(path);
        disks
            .volumes
            .extract_if(.., |_, (volume, _)| volume.disk.path() == path)
            .for_each(|(_, (_, watcher))| watcher.abort());
    }

    fn read_gauges(&self, readings: &mut Readings) {
        let disks = self.0.disks.read();
        disks.faults.keys().for_each(|path| read_disk(readings, path, None));
        disks.volumes.values().for_each(|(volume, _)| read_disk(readings, volume.disk.path(), volume.beat()));
    }

    /// Touches no disk, so a heartbeat never waits behind data.
    async fn send_heartbeats(self) {
        let mut refusal = None;
        loop {
            match self.beat().await {
                Ok(briefings) => self.0.disks.read().volumes.values().for_each(|(volume, _)| volume.brief(&briefings)),
                Err(error) if error.is_transient() => continue,
                Err(error) if refusal.replace(error.clone()).as_ref() == Some(&error) => {}
                Err(error) => tracing::error!(%error, "the stream manager refuses this node"),
            }
            tokio::time::sleep(HEARTBEAT_PERIOD).await;
        }
    }

    async fn beat(&self) -> Result<Vec<(DiskId, Briefing)>> {
        let request = {
            let disks = self.0.disks.read();
            let faults =
                disks.faults.iter().map(|(path, cause)| DiskFault { path: path.clone(), cause: cause.clone() });
            Message::pack(&ManagerRequest::Heartbeat(Heartbeat {
                member: self.0.setup.member.clone(),
                disks: disks.volumes.values().filter_map(|(volume, _)| volume.beat()).collect(),
                faults: faults.collect(),
            }))?
        };
        self.0.leader.call(Service::StreamManager, request, HEARTBEAT_LIMIT, 2 * HEARTBEAT_LIMIT).await?.unpack()
    }
}

#[async_trait]
impl Role for ExtentNode {
    async fn answer(&self, message: Message) -> Result<Message> {
        let (disk, request): (DiskId, NodeRequest) = message.unpack()?;
        let volume = self.0.disks.read().volumes.get(&disk).map(|(volume, _)| volume.clone());
        let volume = volume.ok_or_else(|| ErrorKind::Unavailable.because("the node has no such disk"))?;
        let (data, note) = (|bytes| Message::default().with_data(bytes), |error: &_| volume.note_write_failure(error));
        match request {
            NodeRequest::Append(append) => {
                let (arrived, bytes) = (Instant::now(), message.data.len());
                let appended = volume.append(append, message.data).await.inspect_err(note);
                volume.activity.appends.ended(arrived, &appended, |()| bytes);
                appended.and_then(|()| Message::pack(&arrived.elapsed()))
            }
            NodeRequest::Read(span, urgency) => volume.read(span, urgency).await.map(data),
            NodeRequest::Fetch { extent, offset, urgency } => volume.fetch(extent, offset, urgency).await.map(data),
            NodeRequest::Raw { extent, offset, length } => volume.raw(extent, offset, length).await.map(data),
            NodeRequest::Freeze { extent, incarnation } => Message::pack(&volume.freeze(extent, incarnation).await),
            NodeRequest::Measure(extent) => Message::pack(&volume.measure(extent).await?),
            NodeRequest::Mend(mend) => Message::pack(&volume.mend(mend).await.inspect_err(note)?),
            NodeRequest::Check(extent, length) => Message::pack(&volume.check(extent, length).await?),
            NodeRequest::Prove(extent, stripe, places) => Message::pack(&volume.prove(extent, stripe, places).await?),
            NodeRequest::Audit => Message::pack(&audit::audit(&volume, &self.0.leader).await.map(drop)?),
            NodeRequest::Length(extent) => Message::pack(&volume.length(extent).await?),
            NodeRequest::StoredBytes if volume.briefing().is_none() => {
                Err(ErrorKind::Unavailable.because("the manager has not heard from this run of the node yet"))
            }
            NodeRequest::StoredBytes => Message::pack(&volume.list().await?.values().sum::<u64>()),
        }
    }
}
