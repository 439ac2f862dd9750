//! A partition's four streams, and the record in the metadata stream that says what they hold.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, ErrorKind, ExtentId, PartitionId, Result, Timestamp, decode, encode};
use wasctl_stream::{DEFAULT_POLICY, Listed, Streams, Writer};

use super::state::Pins;
use crate::store::{Checkpoint, Keeps};

const VERSION: u8 = 1;
const METADATA_EXTENT_BYTES: u64 = 256 << 10;
pub(super) const DATA_EXTENT_BYTES: u64 = 256 << 20;

pub(crate) fn stream_names(partition: PartitionId) -> [String; 4] {
    ["metadata", "log", "rows", "blobs"].map(|kind| format!("partition/{partition}/{kind}"))
}

/// Lists the copies that collection makes, until rows point to them.
pub(super) fn copy_stream_name(partition: PartitionId) -> String {
    format!("partition/{partition}/copies")
}

pub(crate) fn owner_of_stream(name: &str) -> Option<PartitionId> {
    name.strip_prefix("partition/")?.split_once('/')?.0.parse().ok()
}

pub(super) struct Writers {
    pub(super) metadata: Writer,
    pub(super) log: Writer,
    pub(super) rows: Writer,
    pub(super) blobs: Writer,
}

impl Writers {
    /// Fences the last owner. The order does not matter, since nothing is read until all four are open,
    /// and an owner takes nothing off a stream before a manifest that does without it is synced.
    pub(super) async fn open(streams: &Streams, partition: PartitionId, epoch: Epoch) -> Result<Self> {
        let [metadata, log, rows, blobs] = stream_names(partition);
        let (metadata, log, rows, blobs) = futures::try_join!(
            streams.open(&metadata, epoch, METADATA_EXTENT_BYTES),
            streams.open(&log, epoch, DATA_EXTENT_BYTES),
            streams.open(&rows, epoch, DATA_EXTENT_BYTES),
            streams.open_blobs(&blobs, epoch, DATA_EXTENT_BYTES, DEFAULT_POLICY),
        )?;
        Ok(Self { metadata, log, rows, blobs })
    }
}

pub(super) fn ids(extents: &[Listed]) -> impl Iterator<Item = ExtentId> {
    extents.iter().map(|extent| extent.id)
}

/// Takes off a stream's list the extents that are `unwanted`.
pub(super) async fn trim(stream: &Writer, unwanted: impl Fn(ExtentId) -> bool) -> Result<()> {
    let extents: Vec<_> = ids(&stream.extents().await?).filter(|&extent| unwanted(extent)).collect();
    if extents.is_empty() { Ok(()) } else { stream.unlink(&extents).await }
}

/// Each one replaces the one before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Newest first.
    pub(super) checkpoints: Vec<Arc<Checkpoint>>,
    /// The checkpoints hold every commit up to this time, and the log every later one.
    pub(super) checkpointed: Timestamp,
    pub(super) horizon: Timestamp,
    pub(super) outcome_floor: Timestamp,
    pub(super) pins: Pins,
    /// A rewrite goes by these, and not by the state's, whose releases a crash could still undo.
    pub(super) keeps: Keeps,
}

impl Manifest {
    pub(super) async fn read(streams: &Streams, metadata: &Writer) -> Result<Option<Self>> {
        let filled = metadata
            .found()
            .iter()
            .rev()
            .find_map(|extent| Some((extent.id, extent.sealed_length.filter(|&n| n > 0)?)));
        let Some((extent, length)) = filled else { return Ok(None) };
        let (mut records, mut last) = (streams.scan(extent, 0, length), None);
        while let Some((_, record)) = records.next().await? {
            last = Some(record);
        }
        match last.as_ref().and_then(|record| record.split_first()) {
            Some((&VERSION, manifest)) => decode(manifest).map(Some),
            _ => {
                Err(ErrorKind::Unsupported.because("a newer version of wasctl wrote this partition; upgrade this node"))
            }
        }
    }

    /// Yields the extent that it went into.
    pub(super) async fn write(&self, metadata: &Writer) -> Result<ExtentId> {
        Ok(metadata.append(encode(&(VERSION, self))?).await?.extent())
    }
}
