//! From the stamp's errors to the kernel's numbers.

pub use rustix::io::Errno;
use wasctl_proto::{Error, ErrorKind};

pub type Result<T> = std::result::Result<T, Errno>;

/// Logs the errors that the number alone does not explain.
pub(crate) fn errno(error: Error) -> Errno {
    match error.kind {
        ErrorKind::NotFound => Errno::NOENT,
        ErrorKind::Exists => Errno::EXIST,
        ErrorKind::Conflict => Errno::BUSY,
        ErrorKind::Invalid => Errno::INVAL,
        ErrorKind::TooLarge => Errno::FBIG,
        ErrorKind::Denied | ErrorKind::Suspended => Errno::ACCESS,
        ErrorKind::ReadOnly => Errno::ROFS,
        ErrorKind::NoSpace => Errno::NOSPC,
        ErrorKind::OverQuota => Errno::DQUOT,
        ErrorKind::Unsupported => Errno::OPNOTSUPP,
        ErrorKind::NotPermitted => Errno::PERM,
        ErrorKind::NotEmpty => Errno::NOTEMPTY,
        ErrorKind::NotDirectory => Errno::NOTDIR,
        ErrorKind::IsDirectory => Errno::ISDIR,
        ErrorKind::NameTooLong => Errno::NAMETOOLONG,
        ErrorKind::CrossContainer => Errno::XDEV,
        _ => {
            tracing::error!(%error, "a call fails with EIO");
            Errno::IO
        }
    }
}

/// For a call on an inode. If that is gone, the kernel has to look its name up again.
pub(crate) fn inode_errno(error: Error) -> Errno {
    if error.kind == ErrorKind::NotFound { Errno::STALE } else { errno(error) }
}

/// For a call on an open file, which can be gone only if the mount's session ended.
pub(crate) fn handle_errno(error: Error) -> Errno {
    errno(if error.kind == ErrorKind::NotFound { ErrorKind::Expired.because(error) } else { error })
}
