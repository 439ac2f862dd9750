//! What a row holds.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;
use wasctl_stream::Span;

use crate::Share;
use crate::name::Key;

/// The most that the value of a row and its list of blobs may take. The blobs' bytes do not count.
pub const MAX_ROW_BYTES: usize = 4 << 20;

/// A value that the engine does not read, and bytes in streams that it keeps alive for the row.
///
/// Garbage collection may put another span with the same bytes in the place of any blob, so a value
/// refers to its blobs by their places in the list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub value: Bytes,
    pub blobs: Vec<Blob>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blob {
    /// Bytes in an extent, which some stream has to list until the commit returns.
    Stored(Span),
    /// Bytes that are to ride in the commit log. Later transactions find them `Stored`.
    Attached(Bytes),
}

impl Row {
    pub fn new(value: impl Into<Bytes>) -> Self {
        Self { value: value.into(), blobs: Vec::new() }
    }

    pub(crate) fn spans(&self) -> impl Iterator<Item = Span> {
        self.blobs.iter().filter_map(Blob::span)
    }

    pub(crate) fn has_attached(&self) -> bool {
        self.blobs.iter().any(|blob| blob.span().is_none())
    }

    /// The bytes of the value and of the blobs.
    pub(crate) fn live_bytes(&self) -> i64 {
        self.value.len() as i64 + self.blobs.iter().map(|blob| i64::from(blob.len())).sum::<i64>()
    }

    /// About what the row takes in memory or in a checkpoint.
    pub(crate) fn size(&self) -> usize {
        self.value.len() + self.blobs.len() * size_of::<Blob>()
    }

    pub(crate) fn attached_bytes(&self) -> usize {
        self.blobs.iter().filter(|blob| blob.span().is_none()).map(|blob| blob.len() as usize).sum()
    }
}

impl Blob {
    pub fn len(&self) -> u32 {
        match self {
            Self::Stored(span) => span.len(),
            Self::Attached(bytes) => bytes.len().try_into().unwrap_or(u32::MAX),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The part of the blob in `range`, which is clipped to it.
    #[must_use]
    pub fn slice(&self, range: Range<u32>) -> Self {
        match self {
            Self::Stored(span) => Self::Stored(span.slice(range)),
            Self::Attached(bytes) => {
                let end = range.end.min(self.len());
                Self::Attached(bytes.slice(range.start.min(end) as usize..end as usize))
            }
        }
    }

    /// None only for a blob that this very transaction has attached.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Stored(span) => Some(*span),
            Self::Attached(_) => None,
        }
    }
}

/// What a key holds from one commit to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(crate) at: Timestamp,
    /// The live bytes that this version added to those before it. Their sum is a partition's size.
    pub(crate) growth: i64,
    /// None where the row was deleted.
    pub(crate) row: Option<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) key: Key,
    pub(crate) version: Version,
}

impl Entry {
    /// About what the entry takes in memory.
    pub(crate) fn size(&self) -> usize {
        size_of::<Self>() + self.key.size() + self.version.row.as_ref().map_or(0, Row::size)
    }

    /// A copy that shares no buffer, so that a small row does not keep a large request in memory.
    pub(crate) fn detached(mut self) -> Self {
        let value = self.version.row.as_mut().map(|row| &mut row.value);
        for bytes in [&mut self.key.name, &mut self.key.row].into_iter().chain(value) {
            *bytes = Bytes::copy_from_slice(bytes);
        }
        self
    }
}

/// A change to a row that has no timestamp yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Write {
    pub(crate) key: Key,
    pub(crate) growth: i64,
    pub(crate) share: Option<Share>,
    pub(crate) row: Option<Row>,
}

impl Write {
    /// A change to one of the engine's own rows, which count as no live bytes.
    pub(crate) fn internal(key: Key, row: Option<Row>) -> Self {
        Self { key, growth: 0, share: None, row }
    }

    pub(crate) fn at(self, at: Timestamp) -> Entry {
        Entry { key: self.key, version: Version { at, growth: self.growth, row: self.row } }
    }
}
