//! S3's code for each reason.

use http::header::{CONTENT_RANGE, LAST_MODIFIED};
use http::{HeaderMap, StatusCode};
use s3s::{S3Error, S3ErrorCode as Code, s3_error};
use wasctl_frontend::Outcome;
use wasctl_frontend::rest::{Failure, content_range, http_date};
use wasctl_objects::blobs::{BlobError, Refusal};
use wasctl_proto::{Error, ErrorKind};

use crate::attributes::{set, set_validators};
use crate::operations::versions::{set_version, spelled};

/// For where both a body and the stamp can fail.
pub(crate) struct Fault(pub(crate) S3Error);

impl From<BlobError> for Fault {
    fn from(error: BlobError) -> Self {
        Self(refused(error))
    }
}

/// A code that `s3s` does not know.
pub(crate) fn custom(code: &'static str, status: StatusCode, message: impl Into<String>) -> S3Error {
    let mut error = S3Error::with_message(Code::Custom(code.into()), message.into());
    error.set_status_code(status);
    error
}

pub(crate) fn not_implemented(what: impl std::fmt::Display) -> S3Error {
    s3_error!(NotImplemented, "This service does not implement {what}.")
}

pub(crate) fn denied() -> S3Error {
    s3_error!(AccessDenied, "Access Denied")
}

pub(crate) fn refused(error: BlobError) -> S3Error {
    match error {
        BlobError::Refused(refusal) => {
            let mut error = S3Error::with_message(code(&refusal), refusal.to_string());
            let mut headers = HeaderMap::new();
            match refusal {
                Refusal::OutOfRange { size } => set(&mut headers, CONTENT_RANGE, content_range(0..0, size)),
                Refusal::Deleted(marker) | Refusal::IsMarker(marker) => {
                    set(&mut headers, "x-amz-delete-marker", "true");
                    set(&mut headers, LAST_MODIFIED, http_date(marker.time).to_string());
                    set_version(&mut headers, spelled(Some(marker)));
                }
                _ => return error,
            }
            error.set_headers(headers);
            error
        }
        BlobError::Failed(error) => failed(error),
    }
}

/// As [`refused`], for a read, whose client may have the object already.
pub(crate) fn not_read(error: BlobError) -> S3Error {
    let BlobError::Refused(Refusal::Unchanged(summary)) = error else { return refused(error) };
    let (mut error, mut headers) = (s3_error!(NotModified), HeaderMap::new());
    set_validators(&mut headers, &summary);
    error.set_headers(headers);
    error
}

fn code(refusal: &Refusal) -> Code {
    match refusal {
        Refusal::NoContainer => Code::NoSuchBucket,
        Refusal::ContainerExists => Code::BucketAlreadyOwnedByYou,
        Refusal::ContainerNotEmpty | Refusal::ContainerHasSnapshots => Code::BucketNotEmpty,
        Refusal::ContainerName => Code::InvalidBucketName,
        Refusal::NoBlob | Refusal::Deleted(_) | Refusal::NothingToMatch => Code::NoSuchKey,
        Refusal::NoVersion => Code::NoSuchVersion,
        Refusal::IsMarker(_) => Code::MethodNotAllowed,
        Refusal::Retained { .. } | Refusal::Held => Code::AccessDenied,
        Refusal::NeedsVersioning => Code::InvalidBucketState,
        Refusal::NotPublic => Code::AccessDenied,
        Refusal::KeyTooLong => Code::KeyTooLongError,
        Refusal::MetadataTooLarge => Code::MetadataTooLarge,
        Refusal::BodyTooLarge(_) => Code::EntityTooLarge,
        Refusal::OutOfRange { .. } => Code::InvalidRange,
        Refusal::Changed | Refusal::Unchanged(_) => Code::PreconditionFailed,
        Refusal::NoUpload => Code::NoSuchUpload,
        Refusal::NoPart => Code::InvalidPart,
        Refusal::LeaseIdMissing => Code::OperationAborted,
        Refusal::SourceChanged | Refusal::PolicyChanged(_) => Code::SlowDown,
        Refusal::Source(refusal) if matches!(**refusal, Refusal::IsMarker(_)) => Code::InvalidRequest,
        Refusal::Source(refusal) => code(refusal),
        Refusal::EmptyKey | Refusal::BadMetadata | Refusal::BadRetention => Code::InvalidArgument,
        // Such as a lock in a bucket that has none, and what only Azure can ask.
        _ => Code::InvalidRequest,
    }
}

pub(crate) fn failed(error: Error) -> S3Error {
    match error.kind {
        ErrorKind::OverQuota => custom("QuotaExceeded", StatusCode::FORBIDDEN, error.message),
        ErrorKind::NoSpace => custom("InsufficientStorage", StatusCode::INSUFFICIENT_STORAGE, error.message),
        // No SDK repeats a request that gets this.
        ErrorKind::Fenced => custom("OutcomeUnknown", StatusCode::CONFLICT, error.message),
        ErrorKind::Denied => denied(),
        ErrorKind::TooLarge => s3_error!(EntityTooLarge, "{error}"),
        ErrorKind::NotPermitted | ErrorKind::ReadOnly => s3_error!(AccessDenied, "{error}"),
        ErrorKind::Suspended => s3_error!(AllAccessDisabled, "{error}"),
        ErrorKind::Busy | ErrorKind::Throttled => s3_error!(SlowDown, "{error}"),
        ErrorKind::Unavailable | ErrorKind::Moved | ErrorKind::Expired | ErrorKind::Conflict => {
            s3_error!(ServiceUnavailable, "{error}")
        }
        _ => {
            tracing::warn!(%error, "an S3 request fails");
            s3_error!(InternalError, "{error}")
        }
    }
}

/// For a request whose body did not come as it should.
pub(crate) fn broken(error: Error) -> S3Error {
    match error.kind {
        ErrorKind::Expired => s3_error!(RequestTimeout, "{error}"),
        ErrorKind::TooLarge => s3_error!(MaxMessageLengthExceeded, "{error}"),
        _ => s3_error!(IncompleteBody, "{error}"),
    }
}

/// What the XML of an error says. `s3s` writes its own errors and ours, and gives nothing else back.
pub(crate) fn failure_in(xml: &[u8]) -> Failure {
    let xml = String::from_utf8_lossy(xml);
    let field = |tag| xml.split_once(tag).and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
    let outcome = match field("<Code>") {
        "SlowDown" => Some(Outcome::Throttled),
        "OutcomeUnknown" => Some(Outcome::Retry),
        _ => None,
    };
    Failure { code: field("<Code>").into(), message: field("<Message>").into(), outcome }
}
