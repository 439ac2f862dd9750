//! What the stream layer tells its users and operators about itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, ExtentId, NodeId};

use crate::{Code, DiskId, Member};

/// An extent, as a stream lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    pub id: ExtentId,
    /// None while the extent is open.
    pub sealed_length: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StreamReport {
    pub name: String,
    pub epoch: Epoch,
    /// Oldest first.
    pub extents: Vec<Listed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StreamSummary {
    pub name: String,
    pub epoch: Epoch,
    pub extents: u64,
    pub sealed_bytes: u64,
    /// The extent that takes this stream's appends, if one is open.
    pub tail: Option<ExtentId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExtentReport {
    pub id: ExtentId,
    pub sealed: bool,
    /// With block headers. For an open extent, that of the shortest replica that answered.
    pub length: u64,
    pub policy: String,
    /// None while it is kept as replicas.
    pub code: Option<Code>,
    /// How many replicas or fragments it should have.
    pub wanted: usize,
    /// How many more of them it can lose, whichever they are. None if it cannot be read whole now.
    pub margin: Option<usize>,
    pub copies: Vec<CopyReport>,
    /// The streams that list it.
    pub streams: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopyReport {
    pub node: NodeId,
    pub node_name: String,
    pub disk: DiskId,
    pub path: PathBuf,
    /// Which fragment it is, or None for a replica.
    pub fragment: Option<usize>,
    pub health: CopyHealth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CopyHealth {
    Good,
    /// Short or damaged, and waiting to be mended.
    Lacking,
    /// Its node or its disk is down.
    Unreachable,
}

/// The state of the whole stream layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub nodes: Vec<NodeReport>,
    /// How many copies a new extent gets when all nodes are up.
    pub copies: usize,
    /// Whether enough nodes are up, with room, for a new extent.
    pub writable: bool,
    pub extents: u64,
    /// Extents with fewer good copies than they should have, but at least one.
    pub degraded_extents: u64,
    /// Extents with no good copy within reach.
    pub unavailable_extents: u64,
    /// How many more nodes can fail, whichever they are, before some extent cannot be read.
    pub margin: usize,
    /// Of a stamp on several machines, those that have several nodes, and so many pieces of some extent that it could
    /// not be read without them.
    pub vital_machines: Vec<String>,
    /// Extents that are being repaired, moved or coded in the background, or wait their turn.
    pub backlog: u64,
    /// Why the latest of that work failed, unless it has since succeeded.
    pub last_error: Option<String>,
}

impl Survey {
    /// What the disks that are up hold, with all copies and garbage.
    pub fn stored_bytes(&self) -> u64 {
        self.nodes.iter().flat_map(|node| &node.disks).filter_map(|disk| Some(disk.usage?.stored_bytes)).sum()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeReport {
    pub member: Member,
    pub up: bool,
    /// It has restarted, and an extent that it held open is not sealed yet. It has no vote in that seal,
    /// so until then the extent may be stuck if another node fails.
    pub recovering: bool,
    pub draining: bool,
    pub disks: Vec<DiskReport>,
    pub faults: Vec<DiskFault>,
}

/// A directory that a node was given and does not use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DiskFault {
    pub path: PathBuf,
    pub cause: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiskReport {
    pub id: DiskId,
    pub path: PathBuf,
    /// With fragments.
    pub replicas: u64,
    pub draining: bool,
    /// Writers have lately found it much slower than others, and avoid it.
    pub slow: bool,
    /// None when the disk is down.
    pub usage: Option<DiskUsage>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DiskUsage {
    /// Equal for disks that are directories of one file system, which is then to be counted once.
    pub device: u64,
    pub total_bytes: u64,
    pub free_bytes: u64,
    /// The bytes of this disk's replicas.
    pub stored_bytes: u64,
}

/// The size of the stamp, for `statfs`, in bytes that users can store: copies are already allowed for.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Capacity {
    pub total_bytes: u64,
    pub free_bytes: u64,
    /// What is left of the disks' reserve is needed for deleting.
    pub reserve_is_low: bool,
}
