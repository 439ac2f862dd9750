//! The nodes and disks of a stamp.

use std::fmt;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Address, NodeId};

/// A node, as its operator set it up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub id: NodeId,
    pub name: String,
    pub address: Address,
    pub data_centre: String,
    /// Racks of one name in two data centres are two racks.
    pub rack: String,
    /// Nodes of one upgrade domain may be restarted together.
    pub upgrade_domain: String,
}

impl Member {
    /// A node in the data centre `dc1`, and in an upgrade domain of its own.
    pub fn new(id: NodeId, name: &str, address: Address, rack: &str) -> Self {
        Self {
            id,
            name: name.into(),
            address,
            data_centre: "dc1".into(),
            rack: rack.into(),
            upgrade_domain: name.into(),
        }
    }

    /// The machine, which several nodes may share.
    pub fn machine(&self) -> &str {
        self.address.as_str().rsplit_once(':').map_or(self.address.as_str(), |(machine, _)| machine)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Target {
    Node(NodeId),
    Disk(DiskId),
}

/// Drawn at random when a disk is first used, and kept on it. A wiped disk is a new disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DiskId(pub u64);

impl fmt::Display for DiskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Drawn at random each time a node opens a disk, and so starts with no memory of its replicas. A replica takes
/// appends, and votes in a seal, only in the incarnation that it was placed in. So a restart freezes every replica
/// without a write to disk. It is a byte short of a word, which makes the manager's record of each piece a quarter
/// smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Incarnation(pub(crate) [u8; 7]);

/// Where to find a replica.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) address: Address,
    pub(crate) disk: DiskId,
}
