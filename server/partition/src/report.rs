//! What the partition layer tells operators about itself.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, PartitionId};
use wasctl_stream::Member;

use crate::{NameRange, PartitionName, Table};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionReport {
    pub id: PartitionId,
    pub table: Table,
    pub range: NameRange,
    pub epoch: Epoch,
    pub server: Member,
    pub streams: Vec<String>,
    /// None while the partition is not being served.
    pub stats: Option<PartitionStats>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PartitionStats {
    /// The values and blobs of the rows that exist. A row that was replaced or deleted unread counts until
    /// the next full compaction.
    pub live_bytes: u64,
    /// The size of the checkpoints.
    pub row_bytes: u64,
    pub memory_bytes: u64,
    /// How much of the commit log a load would replay.
    pub log_bytes: u64,
    pub checkpoints: u64,
    /// Since the partition was loaded.
    pub requests: u64,
    pub moments: usize,
    /// Whether a snapshot that held garbage back in the last collection has been deleted since.
    pub has_loosened: bool,
}

/// What one pass of garbage collection did. Bytes are counted once, not for each copy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Collected {
    pub freed_bytes: u64,
    /// Live bytes that were moved out of mostly dead extents.
    pub copied_bytes: u64,
}

/// A broken invariant, or data that is lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub partition: PartitionId,
    /// The name and key of the row that is affected, if it is just one.
    pub row: Option<(PartitionName, Bytes)>,
    pub fault: String,
}
