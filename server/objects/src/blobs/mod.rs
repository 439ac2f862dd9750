//! Blobs by key: what S3, Azure and `wasctl blob` ask of the files that a mount sees.
//!
//! [`Blobs`] is a front end's handle on one container. Each of its calls is a transaction in `files::keys`,
//! which it sends as an `operation` to the server of the directory that `hints` gives for the key.
//!
//! Each other file has the calls and the types of one topic. `body` stores bytes ahead of their commit, and `writes`
//! makes a blob of them. `blocks`, `multipart` and `copies` make one from the bytes of other files, which stay where
//! they are. The rules in `conditions`, `lease` and `protection` are plain functions, which the transaction applies.

mod blocks;
mod body;
mod conditions;
mod containers;
mod copies;
mod cors;
mod hints;
mod info;
mod lease;
mod listing;
mod multipart;
pub(crate) mod operation;
mod pages;
mod protection;
mod reads;
mod refusal;
mod versions;
mod writes;

use std::sync::Arc;

pub use blocks::{Block, BlockChoice, Blocks, MAX_BLOCKS};
pub use body::{Body, Uploaded, Uploader, rides_in_log};
use bytes::Bytes;
pub use conditions::Conditions;
pub use containers::{ContainerInfo, ContainerUpdate, Public, Settings};
pub use copies::CopySource;
pub use cors::CorsRule;
pub(crate) use info::Record;
pub use info::{Access, Attributes, BlobInfo, Checksum, CopyRecord, Kind, Pairs, Properties, Summary};
pub(crate) use lease::Lease;
pub use lease::{LeaseAction, LeaseId, LeaseState, Leased};
pub use listing::{Listed, Listing, Marker, Query};
pub use multipart::{Part, Parts, UploadId, tag_of_parts};
use operation::{Call, Operation, Reached, Reply};
pub use pages::{PageRange, PageRanges};
pub use protection::{DefaultRetention, Lock, LockUpdate, Period, Retention, Rules, RulesUpdate, Versioning};
pub use reads::{Portion, Reading};
pub use refusal::{BlobError, Outcome, Refusal};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
pub use versions::{Deleted, Version, VersionId};
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{RequestId, decode};
pub use writes::{Deletion, Sequence, Update};

use crate::{AccountId, Objects};

pub(crate) const MAX_KEY_BYTES: usize = 4096;
/// One transaction looks at this many versions and directories to see that none is protected.
pub(crate) const MOST_CHECKED: usize = 4096;
/// For the names and values of one blob or container together.
pub(crate) const MAX_METADATA_BYTES: usize = 8 << 10;
/// Of all bodies together, this many chunks are on their way to the stream layer.
const CHUNKS_ON_THEIR_WAY: usize = 64;

/// What the handles of one node share.
pub(crate) struct Shared {
    hints: hints::Hints,
    chunks: Arc<Semaphore>,
}

impl Default for Shared {
    fn default() -> Self {
        Self { hints: hints::Hints::default(), chunks: Semaphore::new(CHUNKS_ON_THEIR_WAY).into() }
    }
}

/// One container, by name, which need not exist. Whoever makes the handle has checked who is calling.
#[derive(Clone)]
pub struct Blobs {
    objects: Arc<Objects>,
    uploader: Arc<dyn Uploader>,
    account: AccountId,
    container: Arc<str>,
    retried: Option<(RequestId, DirectoryId)>,
}

impl Blobs {
    pub fn new(objects: Arc<Objects>, uploader: Arc<dyn Uploader>, account: AccountId, container: &str) -> Self {
        Self { objects, uploader, account, container: container.into(), retried: None }
    }

    /// A handle for one change that its client may also send through other front ends. Outcomes are
    /// kept by directory, so all of them have to run it at the same one.
    #[must_use]
    pub fn once(self, id: RequestId, at: DirectoryId) -> Self {
        Self { retried: Some((id, at)), ..self }
    }

    /// The deepest directory on the way to `key` that this node knows of.
    pub fn directory_near(&self, key: &str) -> DirectoryId {
        self.hint(key).map_or(DirectoryId::TOP, |hint| hint.directory)
    }

    fn hint(&self, key: &str) -> Option<Reached> {
        self.objects.blobs.hints.find(self.account, &self.container, key)
    }

    fn call<T: DeserializeOwned>(&self, key: &str, operation: Operation) -> impl Future<Output = Outcome<T>> {
        self.call_at(None, key, operation, Bytes::new())
    }

    /// Any directory will do for `near`. It only decides which server runs the call, in place of the key's hint.
    async fn call_at<T: DeserializeOwned>(
        &self,
        near: Option<DirectoryId>,
        key: &str,
        operation: Operation,
        data: Bytes,
    ) -> Outcome<T> {
        if key.len() > MAX_KEY_BYTES {
            return Err(Refusal::KeyTooLong.into());
        }
        let hint = self.hint(key);
        let near = near.or(hint.map(|hint| hint.directory)).unwrap_or(DirectoryId::TOP);
        let (id, home) = match self.retried {
            _ if !operation.changes() => (None, near),
            Some((id, at)) => (Some(id), at),
            None => (Some(self.objects.partitions.request_id()), near),
        };
        let numbers = self.objects.take_numbers(self.account, operation.most_inodes(key)).await?;
        let call = Call { container: self.container.to_string(), key: key.into(), numbers, operation };
        let Reply { reached, outcome } = self.objects.call_by_key(self.account, home, id, call, data).await?;
        if reached != hint {
            self.objects.blobs.hints.learn(self.account, &self.container, key, reached);
        }
        Ok(decode(&outcome?)?)
    }
}
