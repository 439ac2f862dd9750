//! `mount` and `umount`.

use std::path::{Path, PathBuf};

use wasctl_proto::{ErrorKind, Result};

use crate::home::Home;
use crate::local::LocalStamp;
use crate::mounts::{self, Options, Source, point};
use crate::output::{Output, Record};
use crate::session::Session;

pub(super) const MOUNT_HELP: &str = "\
Mount options:
  ro, rw        Refuse or allow changes (default: rw)
  allow_other   Let other users in, as modes and ACLs decide
  suid, dev     Honour set-id bits and device files; for root only
  secondary     Read a secondary, and not the primary; secondary=STAMP says which
  noexec        Run no programs from the mount
  timeout=TIME  How long a call waits for a stamp that is away before it fails (at most, and by default, 5m)
  home=DIR      As --home, for /etc/fstab
  stamp=NAME    As --stamp, for /etc/fstab

Examples:
  wasctl mount ~/was
  wasctl mount home/files /mnt/files -o ro,allow_other
  wasctl mount home /mnt/copy -o secondary

In /etc/fstab, where the source all-accounts stands for every account:
  home/files  /mnt/files  fuse.wasctl  home=/etc/wasctl,allow_other,_netdev,nofail  0 0";

#[derive(clap::Args)]
#[command(override_usage = "wasctl mount [OPTIONS] [ACCOUNT[/CONTAINER]] <DIR>")]
pub(crate) struct Mount {
    /// What to mount. Leave it out, and give only DIR, for every account whose key is held
    // The directory, if it stands alone. clap cannot leave out a first operand that options may follow.
    #[arg(value_name = "ACCOUNT[/CONTAINER]", value_hint = clap::ValueHint::DirPath)]
    first: PathBuf,
    /// An empty directory, which is made if need be
    #[arg(value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
    /// Mount options, with commas between them
    #[arg(short, long)]
    options: Vec<String>,
    /// Serve the mount from this process until it is unmounted or told to stop
    #[arg(short, long)]
    foreground: bool,
    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
}

#[derive(clap::Args)]
pub(crate) struct Umount {
    /// Where it is mounted
    #[arg(value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,
    /// Unmount though files are open. What was written to them is committed first
    #[arg(short, long)]
    force: bool,
}

pub(super) fn parse_options(lists: &[String]) -> Result<Options> {
    lists.join(",").parse().map_err(|cause: String| ErrorKind::Invalid.because(cause))
}

impl Mount {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let (source, dir) = match self.dir {
            Some(dir) => {
                (self.first.to_string_lossy().parse().map_err(|cause| ErrorKind::Invalid.because(cause))?, dir)
            }
            None => (Source::All, self.first),
        };
        let options = parse_options(&self.options)?;
        let home = options.home.as_deref().map_or(Ok(session.home.clone()), |home| Home::locate(Some(home)))?;
        let session = Session { home, chosen: options.stamp.clone().or(session.chosen.clone()), ..session.clone() };
        let point = point::resolve(&dir)?;
        if self.foreground {
            return mounts::serve(&session, &source, &point, &options).await.map(|()| Output::nothing());
        }
        mounts::start(&session, &source, &point, &options).await?;
        let facts = Record::new().with("dir", point.as_path()).with("source", source.to_string());
        Ok(if self.quiet { Output::nothing() } else { Output::said(format!("Mounted at {}.", point.display()), facts) })
    }
}

impl Umount {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let point = point::resolve(&self.dir)?;
        let stopped = mounts::stop(&session.home, &point, self.force).await;
        let absent = stopped.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound);
        if !((stopped.is_ok() || absent) && forget(&session.home, &point)?) {
            stopped?;
        }
        Ok(Output::said(format!("Unmounted {}.", point.display()), Record::new().with("dir", point.as_path())))
    }
}

/// Keeps `up` from mounting there again, and says whether it would have.
fn forget(home: &Home, point: &Path) -> Result<bool> {
    let mut known = false;
    for stamp in LocalStamp::all(home)? {
        let _turn = stamp.take_turn()?;
        let mut habits = stamp.habits()?;
        if habits.mounts.remove(point).is_some() {
            stamp.save_habits(&habits)?;
            known = true;
        }
    }
    Ok(known)
}
