use wasctl_proto::ErrorKind;

/// The exit codes, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Conflict = 4,
    Denied = 5,
    Unreachable = 6,
    Degraded = 7,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Invalid | ErrorKind::NameTooLong => Self::Usage,
            ErrorKind::NotFound => Self::NotFound,
            ErrorKind::Exists | ErrorKind::Conflict | ErrorKind::NotEmpty => Self::Conflict,
            ErrorKind::Denied | ErrorKind::NotPermitted | ErrorKind::ReadOnly | ErrorKind::Suspended => Self::Denied,
            ErrorKind::Unavailable | ErrorKind::Moved | ErrorKind::Busy | ErrorKind::Throttled => Self::Unreachable,
            _ => Self::Failed,
        }
    }
}
