//! Why a call by key did nothing. Each door has its own code for each reason.

use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind};

use super::{MAX_KEY_BYTES, MAX_METADATA_BYTES, Summary};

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

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        let refusal = match error {
            BlobError::Failed(error) => return error,
            BlobError::Refused(refusal) => refusal,
        };
        let kind = match refusal {
            Refusal::NoContainer | Refusal::NoBlob | Refusal::NoUpload => ErrorKind::NotFound,
            Refusal::ContainerExists => ErrorKind::Exists,
            Refusal::ContainerNotEmpty => ErrorKind::NotEmpty,
            Refusal::KeyTooLong => ErrorKind::NameTooLong,
            Refusal::EmptyKey | Refusal::ContainerName => ErrorKind::Invalid,
            _ => ErrorKind::Conflict,
        };
        kind.because(refusal)
    }
}
