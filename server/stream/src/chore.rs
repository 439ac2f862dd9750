//! Work that an operator orders. It is planned as tasks of one extent each, which whoever runs the job
//! performs at its own pace, so a dry run shows the very tasks that would run.

use serde::{Deserialize, Serialize};
use wasctl_proto::ExtentId;

use crate::{Code, DiskId, Policy, Target};

/// As many as fit in one reply.
pub(crate) const MOST_TASKS: usize = 400_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chore {
    /// Bring every extent to its policy now, as far as the disks that are up allow, worst first.
    Repair,
    /// Read every piece back, and mend what is damaged.
    Scrub,
    /// Spread extents over failure domains, and even the disks out.
    Rebalance,
    /// Move everything off a node or a disk. `Streams::drain` has to come first, except in a dry run.
    Drain(Target),
    /// Code one extent, or every sealed one that holds blob bytes. The code defaults to the policy's.
    Encode { extent: Option<ExtentId>, code: Option<Code> },
    /// Give one coded extent, or all, their replicas back.
    Decode { extent: Option<ExtentId> },
    /// What `Repair` would do to the extents of this policy, if it had these terms. For a dry run.
    Conform { name: String, policy: Policy },
}

/// The tasks for a run of extents, in the order to do them. On a small stamp that is all of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub tasks: Vec<Task>,
    /// Where the next part starts.
    pub rest: Option<ExtentId>,
}

/// It is safe to perform a task twice, or after its extent is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub extent: ExtentId,
    /// About how much it reads or copies.
    pub bytes: u64,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Repair,
    Scrub,
    Move {
        from: DiskId,
        to: DiskId,
    },
    Leave(Target),
    /// Keep it in this code, or as replicas, until its policy is set again.
    Convert(Option<Code>),
}
