//! Kept moments, and the changes between them.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use crate::name::Space;
use crate::{NameRange, PartitionName, Row, Table};

/// How long a new moment is kept without its anchor. Whoever writes the anchor afterwards has to commit by then.
pub const ANCHOR_GRACE: Duration = Duration::from_mins(1);

/// Of one partition. They are all in each of its manifests.
pub(crate) const MOST_MOMENTS: usize = 16_384;
/// A partition with more is split, so that some names' moments do not crowd out those of their neighbours.
pub(crate) const MANY_MOMENTS: usize = MOST_MOMENTS / 2;

pub type Ranges = Vec<(Table, NameRange)>;

/// Some names as they were at one time. They stay readable until the moment is released, or its anchor is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub name: String,
    pub at: Timestamp,
    pub ranges: Ranges,
    pub anchor: Anchor,
}

/// The row that moments are kept for. Partitions look for it now and then, so that a moment which was half taken or
/// half released in a crash does not stay for ever.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Anchor {
    pub name: PartitionName,
    pub row: Bytes,
}

/// What a name holds beside its notes. Only rows are for the layers above to look into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Row,
    Outcome,
    Mark,
}

impl Kind {
    pub const ALL: &[Self] = &[Self::Row, Self::Outcome, Self::Mark];
    pub const ROWS: &[Self] = &[Self::Row];

    pub(crate) fn space(self) -> Space {
        match self {
            Self::Row => Space::Rows,
            Self::Outcome => Space::Outcomes,
            Self::Mark => Space::Marks,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub kind: Kind,
    pub name: PartitionName,
    pub key: Bytes,
    pub old: Option<Row>,
    pub new: Option<Row>,
}

/// One of the two states that changes lie between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Nothing,
    At(Timestamp),
    /// Each page is of a later time than the one before.
    Now,
}

/// A row that has to have this value for a write to go ahead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    pub name: PartitionName,
    pub row: Bytes,
    pub value: Bytes,
}
