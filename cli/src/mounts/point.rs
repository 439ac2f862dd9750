//! A mount point, as the kernel sees it.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rustix::io::Errno;
use rustix::mount::UnmountFlags;
use wasctl_fuse::OUR_TYPE;
use wasctl_node::at_path;
use wasctl_proto::{Error, ErrorKind, Result};

const PROBE_LIMIT: Duration = Duration::from_secs(2);
const DEVICE: &str = "/dev/fuse";
const HELPER: &str = "fusermount3";

/// The path by which the kernel knows `point`. A mount there is not touched, as it may be dead or hung.
pub(crate) fn resolve(point: &Path) -> Result<PathBuf> {
    let point: PathBuf = path::absolute(point).map_err(at_path(point))?.components().collect();
    let (Some(parent), Some(name)) = (point.parent(), point.file_name()) else {
        return point.canonicalize().map_err(at_path(&point));
    };
    let point = resolve(parent)?.join(name);
    if mounted_type(&point)?.is_some() {
        return Ok(point);
    }
    match point.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(point),
        resolved => resolved.map_err(at_path(&point)),
    }
}

/// The type of the file system that is mounted at `point` itself, topmost.
pub(super) fn mounted_type(point: &Path) -> Result<Option<String>> {
    let table = Path::new("/proc/self/mounts");
    Ok(type_in(&fs::read(table).map_err(at_path(table))?, point))
}

/// Tells, without touching it, whether a path is one at which a stamp is mounted now.
pub(crate) fn our_mounts() -> Result<impl Fn(&Path) -> bool> {
    let table = Path::new("/proc/self/mounts");
    let table = fs::read(table).map_err(at_path(table))?;
    Ok(move |point: &Path| type_in(&table, point).as_deref() == Some(OUR_TYPE))
}

fn type_in(table: &[u8], point: &Path) -> Option<String> {
    let escape =
        |&byte: &u8| if b" \t\n\\".contains(&byte) { format!("\\{byte:03o}").into_bytes() } else { vec![byte] };
    let point: Vec<u8> = point.as_os_str().as_bytes().iter().flat_map(escape).collect();
    table.rsplit(|&byte| byte == b'\n').find_map(|line| {
        let mut fields = line.split(|&byte| byte == b' ').skip(1);
        (fields.next()? == point).then_some(String::from_utf8_lossy(fields.next()?).into_owned())
    })
}

/// Whether the process behind the mount is gone. One that is slow to answer is alive.
pub(super) async fn is_dead(point: &Path) -> bool {
    let point = point.to_owned();
    let probe = tokio::task::spawn_blocking(move || rustix::fs::statvfs(&point).map(drop));
    matches!(tokio::time::timeout(PROBE_LIMIT, probe).await, Ok(Ok(Err(Errno::NOTCONN | Errno::CONNABORTED))))
}

/// Makes the directory if need be. Files in it would be hidden by the mount, so they are refused.
pub(super) fn prepare(point: &Path) -> Result<()> {
    if point.exists() && !point.is_dir() {
        return Err(
            ErrorKind::Conflict.because(format_args!("{} is not a directory; name one to mount on", point.display()))
        );
    }
    fs::create_dir_all(point).map_err(at_path(point))?;
    match fs::read_dir(point).map_err(at_path(point))?.next() {
        None => Ok(()),
        Some(_) => Err(ErrorKind::NotEmpty.because(format_args!(
            "{} is not empty, and a mount would hide what is in it; move that away or name another directory",
            point.display()
        ))),
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub(crate) fn check_fuse(options: &super::Options) -> Result<()> {
    if let Err(error) = OpenOptions::new().read(true).write(true).open(DEVICE) {
        return Err(match error.kind() {
            io::ErrorKind::PermissionDenied => ErrorKind::Denied.because(
                "this user may not open /dev/fuse; have root run `chmod 666 /dev/fuse` (in a container, start it with \
                 `--device /dev/fuse --cap-add SYS_ADMIN`)",
            ),
            _ => ErrorKind::Unsupported.because(format_args!(
                "FUSE is missing ({DEVICE}: {error}); have root run `modprobe fuse` (in a container, start it with \
                 `--device /dev/fuse --cap-add SYS_ADMIN`)"
            )),
        });
    }
    if is_root() {
        return Ok(());
    }
    helper(Command::new(HELPER).arg("--version"))?;
    if options.suid || options.dev {
        return Err(ErrorKind::Denied.because("only root may mount with suid or dev; leave them out"));
    }
    let allowed = || {
        fs::read_to_string("/etc/fuse.conf")
            .is_ok_and(|text| text.lines().any(|line| line.trim() == "user_allow_other"))
    };
    if options.allow_other && !allowed() {
        return Err(ErrorKind::Denied.because("allow_other needs root, or the line user_allow_other in /etc/fuse.conf"));
    }
    Ok(())
}

fn helper(command: &mut Command) -> Result<std::process::Output> {
    command.env("LC_ALL", "C").output().map_err(|error| {
        ErrorKind::Unsupported.because(format_args!("cannot run {HELPER} ({error}); install the package fuse3"))
    })
}

/// With `lazily`, the mount leaves the tree even though files on it are open.
pub(super) fn unmount(point: &Path, lazily: bool) -> Result<()> {
    let failure = if is_root() {
        let flags = if lazily { UnmountFlags::DETACH } else { UnmountFlags::empty() };
        match rustix::mount::unmount(point, flags | UnmountFlags::NOFOLLOW) {
            Ok(()) => return Ok(()),
            Err(Errno::BUSY) => return Err(busy(point)),
            Err(error) => Error::from(io::Error::from(error)),
        }
    } else {
        let done = helper(Command::new(HELPER).arg(if lazily { "-uz" } else { "-u" }).arg(point))?;
        match String::from_utf8_lossy(&done.stderr).trim() {
            _ if done.status.success() => return Ok(()),
            said if said.ends_with("busy") => return Err(busy(point)),
            said => ErrorKind::Denied.because(said),
        }
    };
    Err(failure.context(format_args!("cannot unmount {}", point.display())))
}

fn busy(point: &Path) -> Error {
    let users = users(point);
    let by = if users.is_empty() { String::new() } else { format!(" by {}", users.join(", ")) };
    ErrorKind::Conflict.because(format_args!(
        "{} is in use{by}; close its files and leave its directories, or add --force",
        point.display()
    ))
}

/// A few of the processes that have a file or their working directory under `point`.
fn users(point: &Path) -> Vec<String> {
    let children =
        |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let user = |process: PathBuf| {
        let pid: u32 = process.file_name()?.to_str()?.parse().ok().filter(|&pid| pid != std::process::id())?;
        let mut links = children(process.join("fd")).chain([process.join("cwd")]);
        links.any(|link| link.read_link().is_ok_and(|file| file.starts_with(point))).then_some(())?;
        Some(format!("{} (process {pid})", fs::read_to_string(process.join("comm")).ok()?.trim_end()))
    };
    children("/proc".into()).filter_map(user).take(5).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_topmost_mount_is_found_whatever_its_name_holds() {
        let table = b"a /mnt/my\\040disk ext4 rw 0 0\nb /caf\xe9 xfs rw 0 0\nc /mnt/my\\040disk fuse.wasctl rw 0 0\n";
        assert_eq!(type_in(table, Path::new("/mnt/my disk")).as_deref(), Some(OUR_TYPE));
        assert_eq!(type_in(table, Path::new("/mnt/my")), None);
    }
}
