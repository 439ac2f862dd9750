//! Puts, changes and deletes.

use serde::{Deserialize, Serialize};
use wasctl_proto::api::InodeId;
use wasctl_proto::{ErrorKind, Timestamp};

use super::operation::{Incoming, Operation, Role, Source, Store, Stored, Target};
use super::{
    Access, Attributes, BlobError, Blobs, Body, Checksum, Conditions, CopyRecord, Deleted, Kind, LeaseAction, Leased,
    Outcome, Pairs, Properties, Record, Refusal, Summary,
};

const SOURCES_A_CALL: usize = 1024;

/// What is absent stays as it is. Tags and access alone change neither the ETag nor the time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Update {
    pub properties: Option<Properties>,
    pub metadata: Option<Pairs>,
    pub tags: Option<Pairs>,
    pub access: Option<Access>,
    /// These two go with new properties.
    pub copy: Option<CopyRecord>,
    pub checksum: Option<Checksum>,
    /// Of an append blob.
    pub seal: bool,
    /// Of a page blob.
    pub sequence: Option<Sequence>,
    pub size: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Sequence {
    Set(u64),
    AtLeast(u64),
    Increment,
}

/// Snapshots belong to a key, so they can outlive its blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deletion {
    /// The blob. Its snapshots stay. Where versions are kept, this leaves a delete marker even if there was none.
    Blob,
    /// The blob, unless it has snapshots. As in Azure, these three refuse a protected blob even if it would be kept.
    Alone,
    WithSnapshots,
    OnlySnapshots,
    Snapshot(Timestamp),
}

impl Target {
    pub(super) fn new(role: Role, conditions: Conditions, record: Record) -> Self {
        Self { role, conditions, record, blocks: Vec::new(), seen: None }
    }
}

impl Blobs {
    /// Makes a block blob, in place of any blob of the key, and of its staged blocks. Readers see the old one or the
    /// new one, whole. A lease, the mode and the owner pass from the old file to the new.
    pub async fn put(&self, key: &str, body: Body, attributes: Attributes, conditions: Conditions) -> Outcome<Summary> {
        let record = Record { attributes, content_tag: Some(hex::encode(body.md5)), ..Record::default() };
        Ok(self.store(key, None, body, Target::new(Role::Blob, conditions, record)).await?.0)
    }

    /// As [`Blobs::put`], of a blob that is `size` bytes of zeros and takes no space.
    pub async fn put_empty(
        &self,
        key: &str,
        kind: Kind,
        size: u64,
        attributes: Attributes,
        conditions: Conditions,
    ) -> Outcome<Summary> {
        let target = Target::new(Role::Blob, conditions, Record { attributes, kind, ..Record::default() });
        Ok(self.store(key, None, Body::of(vec![Source::Hole(size)]), target).await?.0)
    }

    /// As [`Blobs::put`], of a file of this container that a client made without a name.
    pub async fn put_file(&self, key: &str, file: InodeId) -> Outcome<Summary> {
        let target = Target::new(Role::Blob, Conditions::default(), Record::default());
        Ok(self.store(key, Some(file), Body::default(), target).await?.0)
    }

    /// Adds one block to an append blob. It starts at the summary's size, less its own length.
    pub async fn append(&self, key: &str, mut body: Body, conditions: Conditions) -> Outcome<Summary> {
        self.call_bringing(key, &mut body, |bytes| Operation::Append { conditions: conditions.clone(), bytes }).await
    }

    /// Where versions are kept, new metadata makes a new version, and has to come alone.
    pub async fn update(&self, key: &str, mut update: Update, mut conditions: Conditions) -> Outcome<Summary> {
        loop {
            let (size, later) = (update.size, conditions.only_lease());
            let metadata = update.metadata.clone();
            let call = Operation::Update { conditions: conditions.clone(), update: update.into(), seen: None };
            let summary: Summary = match (self.call(key, call).await, metadata) {
                (Err(BlobError::Refused(Refusal::KeepsVersions)), Some(metadata)) => {
                    return Box::pin(self.rewrite_metadata(key, metadata, conditions)).await;
                }
                (outcome, _) => outcome?,
            };
            // A blob of many pieces shrinks in steps.
            if size.is_none_or(|size| size == summary.size) {
                return Ok(summary);
            }
            (update, conditions) = (Update { size, ..Update::default() }, later);
        }
    }

    /// While it is in force, a mount cannot change, rename or remove the file either.
    pub async fn lease(&self, key: &str, action: LeaseAction, conditions: Conditions) -> Outcome<Leased> {
        self.call(key, Operation::Lease { conditions, action }).await
    }

    /// Directories that were made only for keys go with their last blob. The key `a/` also removes
    /// an empty directory that a mount made. Where versions are kept, only the one that the conditions name is lost.
    pub async fn delete(&self, key: &str, deletion: Deletion, conditions: Conditions) -> Outcome<Deleted> {
        loop {
            if let Some(deleted) =
                self.call(key, Operation::Delete { conditions: conditions.clone(), deletion }).await?
            {
                return Ok(deleted);
            }
        }
    }

    /// Nothing shows before the last call, which checks the conditions. A draft that is left behind expires.
    pub(super) async fn store(
        &self,
        key: &str,
        mut draft: Option<InodeId>,
        mut body: Body,
        target: Target,
    ) -> Outcome<(Summary, Option<Timestamp>)> {
        body.bytes.sources.retain(|source| source.len() > 0);
        loop {
            let store = |mut bytes: Incoming| {
                let target = (bytes.sources.len() <= SOURCES_A_CALL).then(|| target.clone());
                bytes.sources.truncate(SOURCES_A_CALL);
                Operation::Store(Store { draft, bytes, target }.into())
            };
            match self.call_bringing(key, &mut body, store).await? {
                Stored::Done { summary, snapshot } => return Ok((*summary, snapshot)),
                Stored::Draft { taken: 0, .. } => return Err(ErrorKind::Io.because("a blob takes no more").into()),
                Stored::Draft { draft: file, taken } => {
                    draft = Some(file);
                    body.advance(taken);
                }
            }
        }
    }
}
