//! Mounts as processes: starting one, finding those of this home, and ending them.

mod keyring;
mod options;
pub(crate) mod point;
mod revocation;
mod rotation;
mod serve;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use options::{Options, Source, from_mount_helper};
use serde::{Deserialize, Serialize};
pub(crate) use serve::serve;
use wasctl_logs::Series;
use wasctl_node::{ProcessLock, at_path, create_private_directory, read_toml};
use wasctl_proto::{ErrorKind, Result};

use crate::daemon;
use crate::home::{Home, entries};
use crate::session::Session;

/// How long a mount that has left the tree is given to commit what it still holds.
const COMMIT_LIMIT: Duration = Duration::from_secs(60);
const OLD_LOGS_KEPT: usize = 16;
const ANSWER_LIMIT: Duration = Duration::from_secs(2);
const EXIT_LIMIT: Duration = Duration::from_secs(5);

/// What a mount's process records when it starts, and removes once it has committed everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mount {
    pub(crate) point: PathBuf,
    pub(crate) source: String,
    pub(crate) options: String,
    pub(crate) stamps: Vec<String>,
}

impl Mount {
    fn of(session: &Session, source: &Source, point: &Path, options: &Options) -> Result<Self> {
        let stamps = match source.account() {
            Some(account) => vec![session.stamp_of(account)?.name],
            None => session.stamps()?.into_iter().map(|stamp| stamp.name).collect(),
        };
        Ok(Self { point: point.into(), source: source.to_string(), options: options.to_string(), stamps })
    }

    /// Whether all that it shows is served by these stamps. An account may have moved since it was mounted.
    pub(crate) async fn needs_only(&self, session: &Session, stamps: &[String]) -> bool {
        let (Ok(source), Ok(options)) = (self.source.parse::<Source>(), self.options.parse::<Options>()) else {
            return false;
        };
        for stamp in self.stamps.iter().filter_map(|name| session.about(name).stamp().ok()) {
            if stamp.is_alone() {
                if !stamps.contains(&stamp.name) {
                    return false;
                }
                continue;
            }
            let is_shown = |account: &str| source.account().is_none_or(|own| own == account);
            for (account, key) in stamp.profile.accounts.iter().filter(|(account, _)| is_shown(account)) {
                let client = options.reading(stamp.client(account, key, ANSWER_LIMIT));
                client.learn_endpoints().await.ok();
                if client.learnt().and_then(|learnt| learnt.stamp).is_none_or(|serving| !stamps.contains(&serving)) {
                    return false;
                }
            }
        }
        true
    }

    /// The mounts of this home that are in the tree, with the process of each that still has one.
    pub(crate) fn all(home: &Home) -> Result<Vec<(Self, Option<u32>)>> {
        let mut mounts = Vec::new();
        for name in entries(&home.mounts())?.iter().filter(|name| name.ends_with(".toml")) {
            let Ok(mount) = read_toml::<Self>(&home.mounts().join(name)) else { continue };
            if is_ours(&mount.point)? {
                let process = ProcessLock::holder(&Files::of(home, &mount.point).lock)?;
                mounts.push((mount, process));
            }
        }
        Ok(mounts)
    }
}

/// What this home keeps for one mount point.
struct Files {
    lock: PathBuf,
    record: PathBuf,
    log: Series,
}

impl Files {
    fn of(home: &Home, point: &Path) -> Self {
        Self::named(home, &format!("{:016x}", xxhash_rust::xxh3::xxh3_64(point.as_os_str().as_bytes())))
    }

    fn named(home: &Home, stem: &str) -> Self {
        let path = |kind| home.mounts().join(stem).with_extension(kind);
        Self { lock: path("lock"), record: path("toml"), log: Series::at(path("log")) }
    }
}

/// `point` is resolved.
pub(crate) fn log_of(home: &Home, point: &Path) -> Result<Series> {
    Some(Files::of(home, point).log).filter(|log| log.path().exists()).ok_or_else(|| {
        let point = point.display();
        ErrorKind::NotFound
            .because(format_args!("there is no log of a mount at {point}; `wasctl status` lists the mounts"))
    })
}

/// Keeps the logs of only the latest points that are no longer mounted, since a script may use a new one each night.
fn forget_old_logs(home: &Home, own: &Files) {
    let names = entries(&home.mounts()).unwrap_or_default();
    let all = names.iter().filter_map(|name| name.strip_suffix(".log")).map(|stem| Files::named(home, stem));
    // Looking at its own lock would make this process lose it.
    let ended = all.filter(|files| files.lock != own.lock && matches!(ProcessLock::holder(&files.lock), Ok(None)));
    let mut logs: Vec<_> = ended.map(|files| files.log).collect();
    logs.sort_by_cached_key(|log| fs::metadata(log.path()).and_then(|facts| facts.modified()).ok());
    logs.iter().rev().skip(OLD_LOGS_KEPT).for_each(|log| drop(log.delete()));
}

fn is_ours(point: &Path) -> Result<bool> {
    Ok(point::mounted_type(point)?.as_deref() == Some(wasctl_fuse::OUR_TYPE))
}

/// Mounts from a process of its own, unless the very same mount is there already. `point` is resolved.
pub(crate) async fn start(session: &Session, source: &Source, point: &Path, options: &Options) -> Result<()> {
    let files = Files::of(&session.home, point);
    if is_ours(point)? && !point::is_dead(point).await && ProcessLock::holder(&files.lock)?.is_some() {
        let (there, wanted): (Mount, _) = (read_toml(&files.record)?, Mount::of(session, source, point, options)?);
        if (there.source, there.options) == (wanted.source, wanted.options)
            && there.stamps.iter().all(|stamp| wanted.stamps.contains(stamp))
        {
            return Ok(());
        }
    }
    check_usable(point, options).await?;
    create_private_directory(&session.home.mounts())?;
    let mut arguments = session.arguments();
    arguments.extend(["mount", "--foreground", "-o", &options.to_string(), &source.to_string()].map(Into::into));
    arguments.push(point.into());
    daemon::start(arguments, &files.log).await
}

async fn is_dead_mount(point: &Path) -> Result<bool> {
    Ok(is_ours(point)? && point::is_dead(point).await)
}

/// Comes as late as it can, so that a mount which fails leaves the dead one in place.
async fn clear_if_dead(files: &Files, point: &Path) -> Result<()> {
    if is_dead_mount(point).await? {
        point::unmount(point, true)?;
        point::prepare(point)?;
    }
    if !is_ours(point)? {
        daemon::ends_within(&files.lock, EXIT_LIMIT).await?;
    }
    Ok(())
}

/// An empty directory that is a mount of another kind, such as a container's volume, can be mounted over. A dead mount
/// can be replaced.
async fn check_usable(point: &Path, options: &Options) -> Result<()> {
    if is_dead_mount(point).await? {
        return point::check_fuse(options);
    }
    if is_ours(point)? {
        let point = point.display();
        return Err(ErrorKind::Conflict.because(format_args!(
            "{point} is busy: something else is mounted there; run `wasctl umount {point}` or name another directory"
        )));
    }
    point::check_fuse(options)?;
    point::prepare(point)
}

/// Unmounts, and returns once the mount's process has committed everything. `point` is resolved.
pub(crate) async fn stop(home: &Home, point: &Path, force: bool) -> Result<()> {
    if !is_ours(point)? {
        return Err(
            ErrorKind::NotFound.because(format_args!("{} is not a wasctl mount; see `wasctl status`", point.display()))
        );
    }
    let files = Files::of(home, point);
    if ProcessLock::holder(&files.lock)?.is_none() {
        point::unmount(point, force || point::is_dead(point).await)?;
        return fs::remove_file(&files.record)
            .or_else(|error| if files.record.exists() { Err(error) } else { Ok(()) })
            .map_err(at_path(&files.record));
    }
    if force {
        daemon::stop(&files.lock, COMMIT_LIMIT).await?;
        if is_ours(point)? {
            point::unmount(point, true)?;
        }
    } else {
        point::unmount(point, false)?;
    }
    let (ended, point, log) =
        (daemon::ends_within(&files.lock, COMMIT_LIMIT).await?, point.display(), files.log.path().display());
    match (ended, files.record.exists()) {
        (_, false) => Ok(()),
        (true, true) => {
            Err(ErrorKind::Io.because(format_args!("{point} is unmounted, but not all was committed; see {log}")))
        }
        (false, true) => Err(ErrorKind::Unavailable
            .because(format_args!("{point} is unmounted, but its process is still at work; see {log}"))),
    }
}
