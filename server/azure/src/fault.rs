//! Azure's error codes, each with its status.

use std::fmt::Display;

use serde_json::json;
use wasctl_frontend::rest::Failure;
use wasctl_proto::{Door, Error, ErrorKind};

use crate::reply::Reply;
use crate::xml::Xml;

pub(crate) type Outcome<T> = Result<T, Fault>;

macro_rules! codes {
    ($($status:literal: $($code:ident)+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code {
            $($($code,)+)+
        }

        impl Code {
            fn status(self) -> u16 {
                match self {
                    $($(Self::$code)|+ => $status,)+
                }
            }
        }
    };
}

codes! {
    304: NotModified;
    400: BlockListTooLong CommandsInBatchActOnDifferentPartitions Crc64Mismatch EmptyMetadataKey EntityTooLarge
        InvalidBlobOrBlock InvalidBlockId InvalidBlockList InvalidDuplicateRow InvalidHeaderValue InvalidInput
        InvalidMd5 InvalidMetadata InvalidOperation InvalidQueryParameterValue InvalidResourceName InvalidTag
        InvalidUri InvalidXmlDocument InvalidXmlNodeValue Md5Mismatch MetadataTooLarge MissingRequiredHeader
        MissingRequiredQueryParameter OutOfRangeInput OutOfRangeQueryParameterValue PopReceiptMismatch
        PreviousSnapshotCannotBeNewer MutuallyExclusiveQueryParameters PropertiesNeedValue TagsTooLarge;
    403: AccountIsDisabled AuthenticationFailed AuthorizationFailure AuthorizationPermissionMismatch AuthorizationProtocolMismatch
        AuthorizationResourceTypeMismatch AuthorizationServiceMismatch AuthorizationSourceIPMismatch
        InsufficientAccountPermissions CorsPreflightFailure QuotaExceeded OperationNotAllowedOnRootBlob;
    404: BlobNotFound CannotVerifyCopySource ContainerNotFound MessageNotFound QueueNotFound ResourceNotFound
        TableNotFound;
    405: UnsupportedHttpVerb;
    409: BlobImmutableDueToLegalHold BlobImmutableDueToPolicy ContainerHasLegalHold ContainerImmutabilityPolicyLocked
        ImmutabilityPolicyDeleteOnLockedPolicy
        BlobAlreadyExists BlobIsSealed BlockCountExceedsLimit ContainerAlreadyExists EntityAlreadyExists
        InvalidBlobType LeaseAlreadyPresent LeaseIdMismatchWithLeaseOperation LeaseIsBreakingAndCannotBeAcquired
        LeaseIsBreakingAndCannotBeChanged LeaseIsBrokenAndCannotBeRenewed LeaseNotPresentWithLeaseOperation
        NoPendingCopyOperation OutcomeUnknown PreviousSnapshotNotFound QueueAlreadyExists QueueBeingDeleted ResourceAlreadyExists
        SequenceNumberIncrementTooLarge SnapshotsPresent TableAlreadyExists TableBeingDeleted;
    412: AppendPositionConditionNotMet ConditionNotMet LeaseIdMismatchWithBlobOperation
        LeaseIdMismatchWithContainerOperation LeaseIdMissing LeaseLost LeaseNotPresentWithBlobOperation
        LeaseNotPresentWithContainerOperation MaxBlobSizeConditionNotMet SequenceNumberConditionNotMet
        SourceConditionNotMet UpdateConditionNotSatisfied;
    413: RequestBodyTooLarge;
    415: AtomFormatNotSupported;
    416: InvalidPageRange InvalidRange;
    500: InternalError OperationTimedOut;
    501: NotImplemented;
    503: ServerBusy;
    507: InsufficientStorage;
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) code: Code,
    /// That of the code, unless the fault is of the source of a copy.
    pub(crate) status: u16,
    pub(crate) message: String,
    pub(crate) headers: Vec<(&'static str, String)>,
}

impl Code {
    pub(crate) fn because(self, message: impl Display) -> Fault {
        Fault { code: self, status: self.status(), message: message.to_string(), headers: Vec::new() }
    }
}

pub(crate) fn not_implemented(what: impl Display) -> Fault {
    Code::NotImplemented.because(format_args!("wasctl does not implement {what}"))
}

impl Fault {
    /// `codes` says what some kinds of error mean for the operation at hand.
    pub(crate) fn of(error: Error, codes: &[(ErrorKind, Code)]) -> Self {
        let special = codes.iter().find(|(kind, _)| *kind == error.kind).map(|&(_, code)| code);
        let code = special.unwrap_or(match error.kind {
            ErrorKind::Moved | ErrorKind::Busy | ErrorKind::Throttled => Code::ServerBusy,
            ErrorKind::Unavailable | ErrorKind::Expired => Code::OperationTimedOut,
            // No SDK repeats a request that gets this.
            ErrorKind::Fenced => Code::OutcomeUnknown,
            ErrorKind::NotFound => Code::ResourceNotFound,
            ErrorKind::Exists => Code::ResourceAlreadyExists,
            ErrorKind::Invalid => Code::InvalidInput,
            ErrorKind::NameTooLong => Code::OutOfRangeInput,
            ErrorKind::TooLarge => Code::RequestBodyTooLarge,
            ErrorKind::Denied => Code::AuthenticationFailed,
            ErrorKind::NotPermitted => Code::AuthorizationFailure,
            ErrorKind::OverQuota => Code::QuotaExceeded,
            ErrorKind::NoSpace => Code::InsufficientStorage,
            ErrorKind::ReadOnly => Code::InsufficientAccountPermissions,
            ErrorKind::Suspended => Code::AccountIsDisabled,
            ErrorKind::Unsupported => Code::NotImplemented,
            _ => Code::InternalError,
        });
        code.because(error.message)
    }

    pub(crate) fn with(mut self, header: &'static str, value: impl Display) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    pub(crate) fn reply(self, door: Door) -> Reply {
        if self.code == Code::InternalError {
            tracing::warn!(error = self.message, "an Azure request failed");
        }
        let reply =
            self.headers.into_iter().fold(Reply::new(self.status), |reply, (name, value)| reply.with_text(name, value));
        if self.code == Code::NotModified {
            return reply.with("x-ms-error-code", "ConditionNotMet");
        }
        let code = format!("{:?}", self.code);
        let outcome = match self.code {
            Code::ServerBusy => Some(wasctl_frontend::Outcome::Throttled),
            Code::OperationTimedOut | Code::OutcomeUnknown => Some(wasctl_frontend::Outcome::Retry),
            _ => None,
        };
        let mut reply = reply.with("x-ms-error-code", &code);
        reply.failure = Some(Failure { code: code.clone(), message: self.message.clone(), outcome }.into());
        if door == Door::Table {
            let error = json!({"odata.error": {"code": code, "message": {"lang": "en-US", "value": self.message}}});
            return reply.body("application/json;charset=utf-8", error.to_string());
        }
        reply.xml(Xml::document("Error", &[], |xml| xml.text("Code", code).text("Message", self.message)))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::of(error, &[])
    }
}

pub(crate) trait Coded<T> {
    /// See [`Fault::of`].
    fn coded(self, codes: &[(ErrorKind, Code)]) -> Outcome<T>;
}

impl<T> Coded<T> for Result<T, Error> {
    fn coded(self, codes: &[(ErrorKind, Code)]) -> Outcome<T> {
        self.map_err(|error| Fault::of(error, codes))
    }
}
