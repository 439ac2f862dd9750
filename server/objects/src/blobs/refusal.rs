//! Why a call by key did nothing. Each door has its own code for each reason.

use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, Timestamp};

use super::{MAX_KEY_BYTES, MAX_METADATA_BYTES, MOST_CHECKED, Summary, Version};

pub type Outcome<T> = Result<T, BlobError>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BlobError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The stamp could not do it: it is away, full or damaged.
    #[error(transparent)]
    Failed(#[from] Error),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such container")]
    NoContainer,
    #[error("the container exists already")]
    ContainerExists,
    #[error("the container is not empty")]
    ContainerNotEmpty,
    #[error("the container has snapshots; delete them first, or use `wasctl container delete`")]
    ContainerHasSnapshots,
    #[error("a container's name is 3 to 63 lower-case letters and digits, with single hyphens between them")]
    ContainerName,
    #[error("there is no such blob")]
    NoBlob,
    #[error("the blob is not public")]
    NotPublic,
    #[error("a key cannot be empty")]
    EmptyKey,
    #[error("a key holds at most {MAX_KEY_BYTES} bytes")]
    KeyTooLong,
    #[error("metadata holds at most {MAX_METADATA_BYTES} bytes, in at most 250 names of 250 bytes")]
    MetadataTooLarge,
    #[error("metadata needs distinct names that a header can have, and values without control characters")]
    BadMetadata,
    #[error("the body is longer than {0} bytes")]
    BodyTooLarge(u64),
    #[error("the range lies outside the blob's {size} bytes")]
    OutOfRange { size: u64 },
    #[error("the blob is of another type")]
    WrongKind,
    #[error("the blob is sealed")]
    Sealed,
    #[error("the blob has snapshots")]
    HasSnapshots,

    /// `if_match` or `if_unmodified_since` does not hold.
    #[error("it is not the version that the conditions ask for")]
    Changed,
    /// `if_none_match` or `if_modified_since` does not hold. A read answers 304.
    #[error("it is the version that the conditions rule out")]
    Unchanged(Box<Summary>),
    /// A put has `if_match`, and the key has no blob.
    #[error("there is no blob for the conditions to match")]
    NothingToMatch,
    #[error("the blob does not end at the position that the conditions name")]
    AppendPosition,
    #[error("the blob would grow past the size that the conditions allow")]
    MaxSize,
    #[error("the sequence number is not one that the conditions allow")]
    SequenceNumber,
    #[error("the sequence number cannot go higher")]
    SequenceOverflow,

    // Of a call that a lease guards.
    #[error("it is leased, and the request has no lease id")]
    LeaseIdMissing,
    #[error("it is leased under another id")]
    LeaseIdMismatch,
    #[error("the request has a lease id, but there is no lease")]
    LeaseNotPresent,
    #[error("the lease has run out")]
    LeaseLost,

    // Of a `LeaseAction`.
    #[error("it is leased already")]
    AlreadyLeased,
    #[error("there is no lease to act on")]
    NoLeaseToActOn,
    #[error("there is no lease of this id")]
    NotTheLease,
    #[error("the lease is being broken, so it cannot be acquired")]
    BreakingCannotAcquire,
    #[error("the lease is being broken, so it cannot be changed")]
    BreakingCannotChange,
    #[error("the lease has been broken, so it cannot be renewed")]
    BrokenCannotRenew,

    #[error("there is no such upload: it was completed, aborted, or left alone for a week")]
    NoUpload,
    /// A block of a block list, or a part of an upload, is missing or is not the one that was named.
    #[error("the list names a block or a part that is not there")]
    NoPart,
    #[error("a block's id is 1 to 64 bytes, and as long as the other ids of its blob")]
    BlockId,
    #[error("the blob would have too many blocks")]
    TooManyBlocks,

    #[error("there is no such version")]
    NoVersion,
    /// As `NoBlob`, of a key whose newest version is this delete marker.
    #[error("there is no such blob")]
    Deleted(Version),
    #[error("the version is a delete marker")]
    IsMarker(Version),
    #[error("this is the current version; delete the blob first")]
    IsCurrent,
    #[error("an earlier version or a snapshot cannot be changed")]
    NotCurrent,
    /// Of a change in place. The call makes the new version by itself.
    #[error("the change needs a new version")]
    KeepsVersions,
    #[error("a blob is under {} retention until {:.0}", if *.is_locked { "a locked" } else { "an unlocked" }, date(*.until))]
    Retained { until: Timestamp, is_locked: bool },
    #[error("a blob is under a legal hold")]
    Held,
    #[error("a retention has to end in the future, and within 100 years")]
    BadRetention,
    #[error("the container's retention is locked, so it can only be extended")]
    RetentionLocked,
    #[error("Object Lock is not enabled for the container")]
    LocksOff,
    #[error("Object Lock needs versioning to be on, and to stay on")]
    NeedsVersioning,
    #[error(
        "it holds over {MOST_CHECKED} items, any of which may be protected; move it in parts, or delete it while nothing writes to it"
    )]
    TooManyToCheck,

    /// What was said of the source of a copy.
    #[error("the source: {0}")]
    Source(Box<Refusal>),
    /// Trying again may help.
    #[error("what was to be copied keeps changing")]
    SourceChanged,
    /// The bytes were stored for another policy. The call stores them again by itself, unless this keeps happening.
    #[error("the container has just been given the policy {0}")]
    PolicyChanged(String),
}

fn date(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or_default()
}

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        let refusal = match error {
            BlobError::Failed(error) => return error,
            BlobError::Refused(refusal) => refusal,
        };
        let kind = match refusal {
            Refusal::NoContainer | Refusal::NoBlob | Refusal::NoUpload => ErrorKind::NotFound,
            Refusal::ContainerExists => ErrorKind::Exists,
            Refusal::ContainerNotEmpty | Refusal::ContainerHasSnapshots => ErrorKind::NotEmpty,
            Refusal::KeyTooLong => ErrorKind::NameTooLong,
            Refusal::EmptyKey | Refusal::ContainerName | Refusal::BadRetention => ErrorKind::Invalid,
            Refusal::NoVersion | Refusal::Deleted(_) | Refusal::IsMarker(_) => ErrorKind::NotFound,
            Refusal::Retained { .. }
            | Refusal::Held
            | Refusal::RetentionLocked
            | Refusal::NotCurrent
            | Refusal::TooManyToCheck => ErrorKind::NotPermitted,
            _ => ErrorKind::Conflict,
        };
        kind.because(refusal)
    }
}
