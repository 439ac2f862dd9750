//! The code for each of the object layer's refusals.

use wasctl_frontend::rest::content_range;
use wasctl_objects::blobs::{BlobError, Refusal};

use crate::auth;
use crate::fault::{Code, Fault};
use crate::time;

impl From<BlobError> for Fault {
    fn from(error: BlobError) -> Self {
        let refusal = match error {
            BlobError::Failed(error) => return error.into(),
            BlobError::Refused(Refusal::NotPublic) => return auth::hidden(),
            BlobError::Refused(refusal) => refusal,
        };
        let fault = code(&refusal).because(&refusal);
        match refusal {
            Refusal::OutOfRange { size } => fault.with("content-range", content_range(0..0, size)),
            Refusal::Unchanged(found) => fault
                .with("etag", format_args!("\"{}\"", found.etag))
                .with("last-modified", time::http_of(found.modified)),
            _ => fault,
        }
    }
}

/// For the deletion of a container.
pub(super) fn of_container(error: BlobError) -> Fault {
    match error {
        BlobError::Refused(Refusal::Held) => Code::ContainerHasLegalHold.because(error),
        BlobError::Refused(Refusal::Retained { is_locked: true, .. }) => {
            Code::ContainerImmutabilityPolicyLocked.because(error)
        }
        _ => error.into(),
    }
}

fn code(refusal: &Refusal) -> Code {
    match refusal {
        Refusal::NoContainer => Code::ContainerNotFound,
        Refusal::ContainerExists => Code::ContainerAlreadyExists,
        Refusal::ContainerName | Refusal::EmptyKey => Code::InvalidResourceName,
        Refusal::NoBlob | Refusal::NoVersion | Refusal::Deleted(_) | Refusal::IsMarker(_) => Code::BlobNotFound,
        Refusal::IsCurrent => Code::OperationNotAllowedOnRootBlob,
        Refusal::NotCurrent | Refusal::KeepsVersions | Refusal::LocksOff | Refusal::NeedsVersioning => {
            Code::InvalidOperation
        }
        Refusal::Retained { .. } | Refusal::RetentionLocked | Refusal::TooManyToCheck => Code::BlobImmutableDueToPolicy,
        Refusal::Held => Code::BlobImmutableDueToLegalHold,
        Refusal::BadRetention => Code::InvalidHeaderValue,
        Refusal::NotPublic => Code::ResourceNotFound,
        Refusal::KeyTooLong => Code::OutOfRangeInput,
        Refusal::MetadataTooLarge => Code::MetadataTooLarge,
        Refusal::BadMetadata => Code::InvalidMetadata,
        Refusal::BodyTooLarge(_) => Code::RequestBodyTooLarge,
        Refusal::OutOfRange { .. } => Code::InvalidRange,
        Refusal::WrongKind => Code::InvalidBlobType,
        Refusal::Sealed => Code::BlobIsSealed,
        Refusal::HasSnapshots => Code::SnapshotsPresent,
        Refusal::Changed | Refusal::NothingToMatch => Code::ConditionNotMet,
        Refusal::Unchanged(_) => Code::NotModified,
        Refusal::AppendPosition => Code::AppendPositionConditionNotMet,
        Refusal::MaxSize => Code::MaxBlobSizeConditionNotMet,
        Refusal::SequenceNumber => Code::SequenceNumberConditionNotMet,
        Refusal::SequenceOverflow => Code::SequenceNumberIncrementTooLarge,
        Refusal::LeaseIdMissing => Code::LeaseIdMissing,
        Refusal::LeaseIdMismatch => Code::LeaseIdMismatchWithBlobOperation,
        Refusal::LeaseNotPresent => Code::LeaseNotPresentWithBlobOperation,
        Refusal::LeaseLost => Code::LeaseLost,
        Refusal::AlreadyLeased => Code::LeaseAlreadyPresent,
        Refusal::NoLeaseToActOn => Code::LeaseNotPresentWithLeaseOperation,
        Refusal::NotTheLease => Code::LeaseIdMismatchWithLeaseOperation,
        Refusal::BreakingCannotAcquire => Code::LeaseIsBreakingAndCannotBeAcquired,
        Refusal::BreakingCannotChange => Code::LeaseIsBreakingAndCannotBeChanged,
        Refusal::BrokenCannotRenew => Code::LeaseIsBrokenAndCannotBeRenewed,
        Refusal::NoPart => Code::InvalidBlockList,
        Refusal::BlockId => Code::InvalidBlobOrBlock,
        Refusal::TooManyBlocks => Code::BlockCountExceedsLimit,
        Refusal::SourceChanged | Refusal::PolicyChanged(_) => Code::ServerBusy,
        Refusal::Source(inner) => match code(inner) {
            Code::ConditionNotMet | Code::NotModified => Code::SourceConditionNotMet,
            Code::ContainerNotFound | Code::BlobNotFound | Code::ResourceNotFound => Code::CannotVerifyCopySource,
            code => code,
        },
        Refusal::ContainerHasSnapshots => Code::SnapshotsPresent,
        Refusal::ContainerNotEmpty | Refusal::NoUpload => Code::InternalError,
    }
}
