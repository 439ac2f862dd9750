//! `node add`, `start` and `stop`: the nodes of a local stamp.

use std::path::PathBuf;
use std::time::Duration;

use wasctl_proto::api::CheckStop;
use wasctl_proto::{Backoff, ErrorKind, Result};

use super::site::Site;
use crate::commands::setup::launch::RECOVERY_LIMIT;
use crate::input;
use crate::local::LocalNode;
use crate::output::{Output, Record, warn};
use crate::session::Stamp;

const RETURN_LIMIT: Duration = Duration::from_secs(30);
const SAFE_VOTERS: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Add {
    /// Its name (default: node-N)
    #[arg(value_parser = input::name)]
    name: Option<String>,
    /// Its rack (default: one of its own)
    #[arg(long, value_parser = input::name)]
    rack: Option<String>,
    /// Its data centre (default: dc1)
    #[arg(long, alias = "data-center", value_name = "NAME", value_parser = input::name)]
    data_centre: Option<String>,
    /// Make its whole directory here, so that it outlasts the disk of the home (default: in the home)
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    data: Option<PathBuf>,
    /// An empty directory to keep extents in; give one for each disk (default: one in its directory)
    #[arg(long = "disk", value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    disks: Vec<PathBuf>,
}

impl Add {
    pub(super) async fn run(self, stamp: &Stamp) -> Result<Output> {
        let local = stamp.local()?;
        let _turn = local.take_turn()?;
        let nodes = stamp.nodes().await?;
        let number = nodes.iter().filter_map(|node| node.name.strip_prefix("node-")?.parse::<u32>().ok()).max();
        let name = self.name.unwrap_or_else(|| format!("node-{}", number.map_or(1, |number| u64::from(number) + 1)));
        let (node, listen) = (local.place_of(&name), local.free_ports(1)?.pop());
        if node.exists() || node.directory.path().is_file() {
            return Err(ErrorKind::Exists.because(format_args!("the name {name} is taken; choose another")));
        }
        let site = Site {
            name: Some(name),
            listen,
            rack: self.rack,
            data_centre: self.data_centre,
            disks: self.disks,
            ..Site::default()
        };
        match &self.data {
            Some(place) => node.make_at(place, async |directory| site.join(stamp, directory).await).await?,
            None => {
                wasctl_node::create_private_directory(node.directory.path())?;
                site.join(stamp, &node.directory).await?;
            }
        }
        local.write_profile()?;
        let started = start(stamp, &node).await?;
        wait_for_voters(stamp).await.map(|()| started)
    }
}

/// Seats are given out a moment after nodes join. Until three have one, the stamp cannot do without any voter.
async fn wait_for_voters(stamp: &Stamp) -> Result<()> {
    let mut backoff = Backoff::within(RETURN_LIMIT);
    loop {
        let nodes = stamp.nodes().await?;
        let able = nodes.iter().filter(|node| node.up && !node.draining).count();
        if able < SAFE_VOTERS || nodes.iter().filter(|node| node.voter).count() >= SAFE_VOTERS {
            return Ok(());
        }
        if !backoff.wait().await {
            warn("fewer than three nodes vote so far; see `wasctl status` before you stop one");
            return Ok(());
        }
    }
}

/// Returns once the stamp counts the node as up, if enough others run for the stamp to answer.
pub(super) async fn start(stamp: &Stamp, node: &LocalNode) -> Result<Output> {
    let (local, facts) = (stamp.local()?, Record::new().with("name", &node.name).with("stamp", &stamp.name));
    let mut backoff = Backoff::within(RETURN_LIMIT);
    loop {
        local.start_node(node).await?;
        let nodes = local.nodes()?;
        if 2 * nodes.iter().filter(|node| matches!(node.directory.process(), Ok(Some(_)))).count() <= nodes.len() {
            return Ok(Output::said(format!("{} is running, and waits for more of the nodes.", node.name), facts));
        }
        match stamp.refreshed()?.nodes().await?.iter().find(|other| other.name == node.name && other.up) {
            Some(up) if !up.recovering => return Ok(Output::said(format!("{} is up.", node.name), facts)),
            Some(_) if RETURN_LIMIT - backoff.remaining() > RECOVERY_LIMIT => {
                return Ok(Output::said(
                    format!("{} is up, and still recovering; see `wasctl status`.", node.name),
                    facts,
                ));
            }
            _ => {}
        }
        if !backoff.wait().await {
            return Err(ErrorKind::Unavailable
                .because(format_args!("{0} runs but has not joined in; see `wasctl logs --node {0}`", node.name)));
        }
    }
}

pub(super) async fn stop(stamp: &Stamp, name: &str, force: bool) -> Result<Output> {
    let _turn = stamp.local()?.take_turn()?;
    let node = stamp.local()?.node(name)?;
    if !force && node.directory.process()?.is_some() {
        let checked = stamp.admin()?.call(CheckStop { node: name.into() }).await;
        checked.map_err(|error| {
            error.kind.because(format_args!("{error}; add --force to stop it anyway, or use `wasctl down`"))
        })?;
    }
    let state = if node.stop().await? { "is stopped" } else { "was stopped already" };
    Ok(Output::said(format!("{name} {state}."), Record::new().with("name", name).with("stamp", &stamp.name)))
}
