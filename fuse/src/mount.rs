//! A mount's life: it is attached to a directory, serves, and commits what it holds when it is unmounted.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fuser::{Config, MountOption, Session, SessionACL, SessionUnmounter};
use rustix::process::{getegid, geteuid};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio_util::sync::{CancellationToken, DropGuard};
use wasctl_host::SystemClock;
use wasctl_proto::{Error, ErrorKind, Result};

use crate::adapter::{Adapter, Notices};
use crate::tree::{Context, InodeBounds};
use crate::{FileSystem, Keyring, Root};

/// How long a call on a mount waits for a stamp that is away, before it fails with `EIO`. It has to
/// stay below the time for which the stamp remembers request ids.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A mount's type, as the mount table shows it.
pub const OUR_TYPE: &str = "fuse.wasctl";

#[derive(Clone, Debug)]
pub struct Options {
    /// What the mount table shows as the device.
    pub source: String,
    pub read_only: bool,
    pub allow_other: bool,
    pub suid: bool,
    pub dev: bool,
    pub exec: bool,
}

/// A mount that is serving. If it is dropped, or [`Mount::serve_until`] is, it stays in the tree and fails every call:
/// with `EIO`, and with `ENOTCONN` once the process has ended.
pub struct Mount {
    file_system: Arc<FileSystem>,
    unmounter: SessionUnmounter,
    ended: oneshot::Receiver<std::io::Result<()>>,
    serving: DropGuard,
}

/// Returns once the mount serves.
pub async fn mount(keyring: Keyring, root: Root, directory: &Path, options: Options) -> Result<Mount> {
    let kernel = Arc::new(Notices::default());
    let owner = (geteuid().as_raw(), getegid().as_raw());
    let context = Context::new(Arc::new(SystemClock), kernel.clone(), owner, InodeBounds::default());
    let file_system = Arc::new(FileSystem::new(context.clone(), keyring, &root).await?);
    let dropped = CancellationToken::new();
    let (adapter, directory) = (Adapter::new(file_system.clone(), context, dropped.clone()), directory.to_owned());
    let mut session =
        spawn_blocking(move || Session::new(adapter, directory, &options.config())).await.map_err(broken)??;
    kernel.connect(session.notifier(), file_system.root());
    let (unmounter, (end, ended)) = (session.unmount_callable(), oneshot::channel());
    // Not a blocking task, since a runtime cannot shut down while one of those runs.
    std::thread::Builder::new().name("fuse".into()).spawn(move || end.send(session.run()))?;
    Ok(Mount { file_system, unmounter, ended, serving: dropped.drop_guard() })
}

impl Mount {
    /// Serves until someone unmounts, or until `stop`, which unmounts. Either way it then commits all
    /// that is buffered, and fails if some of that is lost.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { file_system, mut unmounter, ended, serving: _serving } = self;
        let served = tokio::select! {
            ended = ended => ended.map_err(broken).and_then(|ended| Ok(ended?)),
            () = stop => spawn_blocking(move || unmounter.unmount()).await.map_err(broken).and_then(|done| Ok(done?)),
        };
        let lost =
            |errno| ErrorKind::Io.because(errno).context("writes to files that were still open were not committed");
        file_system.shut_down().await.map_err(lost).and(served)
    }
}

fn broken(error: impl std::fmt::Display) -> Error {
    ErrorKind::Io.because(error).context("the mount's thread failed")
}

impl Options {
    fn config(&self) -> Config {
        let choose = |on, yes, no| if on { yes } else { no };
        let mut config = Config::default();
        config.acl = if self.allow_other { SessionACL::All } else { SessionACL::Owner };
        config.mount_options = vec![
            MountOption::FSName(self.source.clone()),
            // `MountOption::Subtype` reaches only fusermount3, and root mounts without that.
            MountOption::CUSTOM("subtype=wasctl".into()),
            MountOption::DefaultPermissions,
            MountOption::NoAtime,
            choose(self.read_only, MountOption::RO, MountOption::RW),
            choose(self.suid, MountOption::Suid, MountOption::NoSuid),
            choose(self.dev, MountOption::Dev, MountOption::NoDev),
            choose(self.exec, MountOption::Exec, MountOption::NoExec),
        ];
        config
    }
}
