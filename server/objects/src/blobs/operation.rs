//! What a front end asks of the server of a directory, by key.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;
use wasctl_proto::api::{DirectoryId, InodeId};
use wasctl_stream::Span;

use super::{
    Attributes, BlobInfo, Block, Conditions, ContainerUpdate, Deletion, LeaseAction, LockUpdate, Marker, Pairs,
    Portion, Public, Record, Refusal, RulesUpdate, Summary, Update, UploadId,
};
use crate::files::Located;

/// Where a blob itself comes among the snapshots of its key, and the id of its staged blocks.
pub(crate) const LAST: u64 = u64::MAX;

#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) container: String,
    pub(crate) key: String,
    /// For the inodes that it may create.
    pub(crate) numbers: Range<u64>,
    pub(crate) operation: Operation,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) reached: Option<Reached>,
    pub(crate) outcome: Result<Bytes, Refusal>,
}

/// The deepest directory on the way to a key, and how many bytes of the key lead to it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reached {
    pub(crate) directory: DirectoryId,
    pub(crate) bytes: usize,
}

/// The comment on each gives the type of its answer.
#[derive(Serialize, Deserialize)]
pub(crate) enum Operation {
    /// [`Opened`]
    Open {
        snapshot: Option<Timestamp>,
        conditions: Conditions,
        portion: Option<Portion>,
    },
    /// [`Stored`]
    Store(Box<Store>),
    /// Its time and its `Summary`, unless it takes more than one transaction.
    Snapshot {
        conditions: Conditions,
        metadata: Option<Pairs>,
    },
    /// `Summary`. With `seen`, the blob has to have that ETag still.
    Update {
        conditions: Conditions,
        update: Box<Update>,
        seen: Option<String>,
    },
    /// `Summary`
    Append {
        conditions: Conditions,
        bytes: Incoming,
    },
    /// `Summary`, and how far it got. With no bytes, it clears the pages.
    WritePages {
        conditions: Conditions,
        range: Range<u64>,
        bytes: Option<Incoming>,
    },
    /// `Leased`
    Lease {
        conditions: Conditions,
        action: LeaseAction,
    },
    /// `Lock`
    SetLock {
        snapshot: Option<Timestamp>,
        update: LockUpdate,
        conditions: Conditions,
    },
    /// `Deleted`, once it is done.
    Delete {
        conditions: Conditions,
        deletion: Deletion,
    },

    /// `UploadId`
    BeginUpload(Box<Attributes>),
    /// [`Shelf`]. With no upload, of the staged blocks.
    ListShelf {
        upload: Option<UploadId>,
        from: String,
        limit: usize,
    },
    /// `()`
    AbortUpload(UploadId),

    /// [`Page`], of the keys that start with the call's.
    List(Seek),
    ListHidden(Hidden, Seek),

    /// `ContainerInfo`, for these four.
    CreateContainer {
        metadata: Pairs,
        public: Public,
    },
    DescribeContainer {
        conditions: Conditions,
    },
    UpdateContainer {
        conditions: Conditions,
        update: ContainerUpdate,
    },
    DeleteContainer {
        conditions: Conditions,
        with_contents: bool,
    },
    /// `Rules`, or else the time after which to ask again.
    SetRules(RulesUpdate),
    /// Whether the container now holds its name.
    ClaimName,
    /// `Leased`
    LeaseContainer {
        conditions: Conditions,
        action: LeaseAction,
    },
}

impl Operation {
    pub(super) fn changes(&self) -> bool {
        !matches!(
            self,
            Self::Open { .. }
                | Self::ListShelf { .. }
                | Self::List(_)
                | Self::ListHidden(..)
                | Self::DescribeContainer { .. }
        )
    }

    pub(super) fn most_inodes(&self, key: &str) -> u64 {
        match self {
            Self::Delete { conditions, .. } if conditions.version.is_some() => key.matches('/').count() as u64,
            Self::Delete { .. } => 1,
            Self::Store(_) => 2 + key.matches('/').count() as u64,
            Self::Snapshot { .. } | Self::BeginUpload(_) | Self::CreateContainer { .. } => 1,
            _ => 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Opened {
    pub(crate) info: BlobInfo,
    pub(crate) range: Range<u64>,
    pub(crate) located: Option<Located>,
}

/// Bytes for a file, in order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Incoming {
    pub(crate) sources: Vec<Source>,
    /// What they are stored under, unless they are the container's own already.
    pub(crate) policy: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Source {
    /// The data of the call, which is this long.
    Attached(u64),
    Stored(Span),
    Hole(u64),
    /// Of a file that still has a name, and this version.
    Excerpt {
        inode: InodeId,
        version: u64,
        range: Range<u64>,
    },
}

impl Source {
    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::Attached(length) | Self::Hole(length) => *length,
            Self::Stored(span) => span.len().into(),
            Self::Excerpt { range, .. } => range.end - range.start,
        }
    }
}

/// Adds bytes to a new file. If they are too many pieces for one transaction, or there is no
/// target yet, the file is left as a draft for the next call to go on with.
#[derive(Serialize, Deserialize)]
pub(crate) struct Store {
    pub(crate) draft: Option<InodeId>,
    pub(crate) bytes: Incoming,
    pub(crate) target: Option<Target>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) role: Role,
    pub(crate) conditions: Conditions,
    pub(crate) record: Record,
    pub(crate) blocks: Vec<Block>,
    /// The ETag that the blob still has to have.
    pub(crate) seen: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Ends the upload that its record names, if any.
    Blob,
    /// Of an upload, or else a staged block.
    Part {
        upload: Option<UploadId>,
        name: String,
    },
    Snapshot,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Stored {
    Draft { draft: InodeId, taken: u64 },
    Done { summary: Box<Summary>, snapshot: Option<Timestamp> },
}

/// A page of an upload's parts, or of a blob's staged blocks, in the order of their names.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Shelf {
    pub(crate) attributes: Attributes,
    pub(crate) parts: Vec<BlobInfo>,
    pub(crate) more: bool,
}

/// What a key can have beside its blob. No mount shows these.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Hidden {
    Snapshot,
    Upload,
    Blocks,
    /// The file of an earlier version.
    Version,
    /// These two name no inode; see `files::history`.
    History,
    Null,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Seek {
    pub(crate) delimiter: String,
    pub(crate) from: Marker,
    pub(crate) limit: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Page {
    pub(crate) items: Vec<Item>,
    /// Where to go on, and at which directory's server. A page can be short, or empty, without being the last.
    pub(crate) next: Option<(Marker, DirectoryId)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) key: String,
    pub(crate) id: u64,
    /// None for a prefix that stands for all keys under it.
    pub(crate) info: Option<Box<BlobInfo>>,
}
