//! The one error type of all layers. Its kinds, and what each asks of a caller, are in `contract/wire.proto`.

use std::fmt::Display;
use std::io;

use serde::{Deserialize, Serialize};

use crate::ErrorKind;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A kind for programs to act on, and a message for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl ErrorKind {
    pub fn because(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }
}

impl Error {
    /// Says what was being done when the error happened.
    #[must_use]
    pub fn context(self, doing: impl Display) -> Self {
        self.kind.because(format_args!("{doing}: {}", self.message))
    }

    /// Whether it is an everyday answer about the caller's own names and data, which no log could add to.
    pub fn is_routine(&self) -> bool {
        use ErrorKind::*;
        matches!(self.kind, NotFound | Exists | Conflict | Invalid | TooLarge | Unsupported)
            || matches!(self.kind, NotEmpty | NotDirectory | IsDirectory | NameTooLong | CrossContainer)
    }

    /// Whether the same call may succeed later, or at another node.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Moved | ErrorKind::Busy)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists | io::ErrorKind::AddrInUse => ErrorKind::Exists,
            io::ErrorKind::PermissionDenied => ErrorKind::Denied,
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::NoSpace,
            // These pass, and say nothing of the file.
            io::ErrorKind::OutOfMemory => ErrorKind::Unavailable,
            _ if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => ErrorKind::Unavailable,
            _ => ErrorKind::Io,
        };
        kind.because(error)
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        ErrorKind::Invalid.because(error)
    }
}
