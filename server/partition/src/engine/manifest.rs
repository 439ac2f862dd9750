//! A partition's four streams, and the manifest in the metadata stream that says what they hold.
//!
//! ```text
//! record = WHOLE, manifest  |  PART, some bytes of a manifest  |  PARTS, the spans of those
//! ```
//!
//! A manifest grows with the partition, so it can be too long for one record. Its parts count only once the record
//! that lists them has landed.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, ErrorKind, ExtentId, PartitionId, Result, Timestamp, decode, encode};
use wasctl_stream::{DEFAULT_POLICY, Listed, Span, Streams, Writer};

use super::pins::Pins;
use crate::Tuning;
use crate::store::{Checkpoint, Keeps, Retention};

/// The first byte of a record. Any other is from a later version.
const WHOLE: u8 = 1;
const PART: u8 = 2;
const PARTS: u8 = 3;
/// A manifest is cut into parts of the size of this many segments.
const SEGMENTS_A_PART: usize = 4;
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
    /// The last one that was written in full.
    pub(super) async fn read(streams: &Streams, metadata: &Writer) -> Result<Option<Self>> {
        let Some(record) = last_manifest(streams, metadata).await? else { return Ok(None) };
        match record.split_first() {
            Some((&WHOLE, manifest)) => decode(manifest).map(Some),
            Some((&PARTS, spans)) => {
                let mut manifest = Vec::new();
                for span in decode::<Vec<Span>>(spans)? {
                    manifest.extend_from_slice(&streams.read(span).await?);
                }
                decode(&manifest).map(Some)
            }
            _ => {
                Err(ErrorKind::Unsupported.because("a newer version of wasctl wrote this partition; upgrade this node"))
            }
        }
    }

    /// Yields the first extent that it went into.
    pub(super) async fn write(&self, metadata: &Writer, tuning: &Tuning) -> Result<ExtentId> {
        let (whole, part_bytes) = (encode(&(WHOLE, self))?, SEGMENTS_A_PART * tuning.segment_bytes);
        if whole.len() <= part_bytes {
            return Ok(metadata.append(whole).await?.extent());
        }
        let mut spans = Vec::new();
        for part in whole[1..].chunks(part_bytes) {
            let record = metadata.append([&[PART][..], part].concat().into()).await?;
            spans.push(record.slice(1..record.len()));
        }
        let list = metadata.append(encode(&(PARTS, &spans))?).await?;
        Ok(spans.first().unwrap_or(&list).extent())
    }

    /// What a rewrite of its checkpoints may leave out.
    pub(super) fn retention(&self) -> Retention {
        Retention { horizon: self.horizon, keeps: self.keeps.clone(), outcome_floor: self.outcome_floor }
    }
}

/// The last record that is no mere part.
async fn last_manifest(streams: &Streams, metadata: &Writer) -> Result<Option<Bytes>> {
    for extent in metadata.found().iter().rev() {
        let Some(length @ 1..) = extent.sealed_length else { continue };
        let (mut records, mut last) = (streams.scan(extent.id, 0, length), None);
        while let Some((_, record)) = records.next().await? {
            if record.first() != Some(&PART) {
                last = Some(record);
            }
        }
        if last.is_some() {
            return Ok(last);
        }
    }
    Ok(None)
}
