//! `node run` and `node join`: a node on a host of its own.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};

use wasctl_node::{Ending, Log, NodeConfig, NodeDirectory, REQUEST_LOG, RunningNode, at_path};
use wasctl_proto::{Error, ErrorKind, Result};

use super::site::Site;
use crate::daemon;
use crate::output::{Output, Record};
use crate::session::{Grant, Session, Stamp, Token};

const LOG_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    data: DataDirectory,
    /// First make a new node, and join the stamp whose token is on standard input
    #[arg(long)]
    join: bool,
    /// How many threads do its work, apart from those that wait for disks (default: one for each core)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(crate) threads: Option<u16>,
    #[command(flatten)]
    site: Site,
}

#[derive(clap::Args)]
pub(crate) struct Join {
    #[command(flatten)]
    data: DataDirectory,
    #[command(flatten)]
    site: Site,
}

#[derive(clap::Args)]
pub(crate) struct DataDirectory {
    /// The node's data directory (default: node/ in the home)
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    data: Option<PathBuf>,
}

impl DataDirectory {
    pub(crate) fn resolve(&self, session: &Session) -> Result<NodeDirectory> {
        let path = self.data.clone().unwrap_or_else(|| session.home.node());
        check_owner(&path)?;
        Ok(NodeDirectory::at(path::absolute(&path).map_err(at_path(&path))?))
    }
}

/// Root would leave files in another user's directory that the node cannot open once that user runs it.
fn check_owner(path: &Path) -> Result<()> {
    let owner = fs::metadata(path).map_or(0, |metadata| metadata.uid());
    if owner == 0 || !rustix::process::geteuid().is_root() {
        return Ok(());
    }
    let (users, owner) = (fs::read_to_string("/etc/passwd").unwrap_or_default(), owner.to_string());
    let name = users.lines().find(|line| line.split(':').nth(2) == Some(&owner)).and_then(|it| it.split(':').next());
    let user = name.map_or_else(|| format!("'#{owner}'"), Into::into);
    Err(ErrorKind::Denied.because(format_args!(
        "{} belongs to user {user}; run this with `sudo -u {user}`, or make root its owner",
        path.display()
    )))
}

impl Join {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let (directory, stamp) = (self.data.resolve(session)?, invitation(session, "wasctl node token")?);
        let _lock = directory.lock()?;
        self.site.join(&stamp, &directory).await?;
        let (NodeConfig { name, address, .. }, path) = (directory.config()?, directory.path());
        let sentence = format!(
            "{name} is enrolled in stamp {}. Start it with `wasctl node run --data {}`.",
            stamp.name,
            path.display()
        );
        let facts = Record::new().with("name", name).with("stamp", stamp.name);
        Ok(Output::said(sentence, facts.with("address", address.as_str()).with("data", path)))
    }
}

impl Run {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        if !self.join && !self.site.is_only_addresses() {
            return Err(ErrorKind::Invalid.because(
                "only a new node is described, with --join; one that exists needs just --data, and --listen to move",
            ));
        }
        let directory = self.data.resolve(session)?;
        let invited = if self.join {
            Some(invitation(session, "wasctl node token")?)
        } else {
            directory.config().map(|_| None)?
        };
        let lock = directory.lock()?;
        if let Some(stamp) = invited {
            self.site.join(&stamp, &directory).await?;
        } else {
            self.site.relocate(&session.home, &directory)?;
        }
        let (events, requests) = (directory.log(Log::Events), directory.log(Log::Requests));
        daemon::settle_in(wasctl_logs::Setup { events, apart: Some((REQUEST_LOG, requests)), total_bytes: LOG_BYTES })?;
        let stop = daemon::told_to_stop()?;
        let node = RunningNode::start(directory.clone(), lock).await?;
        if session.detached {
            daemon::report(&Ok(()));
        }
        match node.serve_until(stop).await? {
            Ending::Stopped => Ok(Output::nothing()),
            Ending::Restart(program) => {
                wasctl_logs::flush();
                let mut again = std::process::Command::new(program);
                again.args(["node", "run"]).args(self.threads.map(|threads| format!("--threads={threads}")));
                let error = again.args(session.home.arguments()).arg("--data").arg(directory.path()).exec();
                Err(Error::from(error).context("cannot restart"))
            }
        }
    }
}

/// The stamp of the token on standard input, with the token's key as its admin key.
pub(crate) fn invitation(session: &Session, maker: &str) -> Result<Stamp> {
    let token = Token::from_standard_input(maker)?;
    if !matches!(token.grant, Grant::Join(_)) {
        return Err(
            ErrorKind::Invalid.because(format_args!("this token is for an account; a node needs one from `{maker}`"))
        );
    }
    Ok(Stamp::unrecorded(&session.home, token.stamp.clone(), token.profile()))
}
