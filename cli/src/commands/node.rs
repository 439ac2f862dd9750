use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use wasctl_proto::api::work_order::Work;
use wasctl_proto::api::{CheckStop, InviteNode, NodeInfo, Part, RemoveNode, UndoDrain};
use wasctl_proto::{Address, Backoff, ErrorKind, Result, Secret, Timestamp};

use super::job::Moving;
use super::node_run::{Run, Site};
use super::up::RECOVERY_LIMIT;
use super::{account, disk};
use crate::exit::Exit;
use crate::input::{self, Consent};
use crate::local::{LocalNode, LocalStamp};
use crate::output::{Output, Record, Size, note};
use crate::session::{Session, Stamp};
use crate::token::Grant;

const RETURN_LIMIT: Duration = Duration::from_secs(30);
const SAFE_VOTERS: usize = 3;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a node in the foreground, until SIGTERM
    #[command(
        after_help = "Examples:\n  wasctl node run --data /var/lib/wasctl\n  wasctl node run --data /var/lib/wasctl --join --listen 10.0.0.2 --disk /srv/d1 --rack r2 < token"
    )]
    Run(Box<Run>),
    /// Print a token with which nodes can join the stamp
    ///
    /// Whoever holds it can become a node, and so read and change everything.
    #[command(after_help = "Example:\n  wasctl node token --valid-for 10m")]
    Token {
        /// How long the token can be used
        #[arg(long, value_name = "TIME", value_parser = input::duration, default_value = "1h")]
        valid_for: Duration,
    },
    /// List the nodes
    #[command(after_help = "Example:\n  wasctl node list")]
    List,
    /// Show a node and its disks
    #[command(after_help = "Example:\n  wasctl node show node-1")]
    Show { name: String },
    /// Move a node's partitions, vote and data to the others. It can then be unplugged
    #[command(
        after_help = "Examples:\n  wasctl node drain node-3 --dry-run\n  wasctl node drain node-3 && wasctl node remove node-3 --yes"
    )]
    Drain {
        name: String,
        #[command(flatten)]
        how: Draining,
    },
    /// Take a node that is drained, or lost for good, out of the stamp
    ///
    /// A local node is also stopped, and its data directory is deleted.
    #[command(after_help = "Example:\n  wasctl node remove node-3 --yes")]
    Remove {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Add a node to a local stamp, and start it
    #[command(
        after_help = "Examples:\n  wasctl node add --data /mnt/usb/wasctl\n  wasctl node add --rack rack-2 --disk /srv/d1 --disk /srv/d2"
    )]
    Add(Add),
    /// Start a node of a local stamp
    #[command(after_help = "Example:\n  wasctl node start node-2")]
    Start { name: String },
    /// Stop a node of a local stamp
    #[command(after_help = "Example:\n  wasctl node stop node-2")]
    Stop {
        name: String,
        /// Stop it even if the stamp cannot serve without it
        #[arg(long, short)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Draining {
    #[command(flatten)]
    moving: Moving,
    /// Put it back to use instead
    #[arg(long, conflicts_with_all = ["dry_run", "no_wait", "rate"])]
    undo: bool,
}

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

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Run(run) => run.run(session).await,
            Self::Token { valid_for } => token(session.stamp()?, valid_for).await,
            Self::List => {
                let (stamps, mut rows, mut exit) = (session.all_stamps().await?, Vec::new(), Exit::Done);
                for (stamp, nodes) in stamps.iter().zip(join_all(stamps.iter().map(survey)).await) {
                    match nodes {
                        Err(error) if error.is_transient() && stamps.len() > 1 => {
                            note(format!("warning: the nodes of stamp {} are left out: {error}", stamp.name));
                            exit = Exit::Unreachable;
                        }
                        nodes => rows.extend(nodes?.into_iter().map(|(_, record)| record)),
                    }
                }
                Ok(Output::list(rows).with_exit(exit))
            }
            Self::Show { name } => {
                let found = survey(&session.stamp()?).await?.into_iter().find(|(other, _)| *other == name);
                found.map(|(_, record)| Output::one(record)).ok_or_else(|| no_node(&name))
            }
            Self::Drain { name, how } => how.run(session, Part { node: name, disk: None }).await,
            Self::Remove { name, consent } => remove(&session.stamp()?, &name, consent).await,
            Self::Add(add) => add.run(&session.stamp()?).await,
            Self::Start { name } => {
                let stamp = session.stamp()?;
                let _turn = stamp.local()?.take_turn()?;
                start(&stamp, &stamp.local()?.node(&name)?).await
            }
            Self::Stop { name, force } => stop(&session.stamp()?, &name, force).await,
        }
    }
}

impl Draining {
    pub(super) async fn run(self, session: &Session, part: Part) -> Result<Output> {
        if !self.undo {
            return self.moving.run(session, Work::Drain(part)).await;
        }
        let facts = Record::new().with("node", &part.node).with("disk", part.disk.clone());
        session.admin()?.call(UndoDrain { part }).await?;
        Ok(Output::said("It is in use again. `wasctl rebalance` moves data back to it.", facts))
    }
}

pub(super) async fn token(stamp: Stamp, valid_for: Duration) -> Result<Output> {
    let endpoints = stamp.nodes().await?.iter().map(|node| Address::new(&node.address)).collect();
    let key = stamp.admin()?.call(InviteNode { valid_millis: input::millis(valid_for) }).await?.key;
    account::print_token(stamp, endpoints, Grant::Join(Secret::new(&key)))
}

pub(super) fn no_node(name: &str) -> wasctl_proto::Error {
    ErrorKind::NotFound.because(format_args!("there is no node {name}; see `wasctl node list`"))
}

/// Each node by its name. The nodes of a local stamp are listed even while it does not answer.
async fn survey(stamp: &Stamp) -> Result<Vec<(String, Record)>> {
    let nodes = match (stamp.nodes().await, &stamp.local) {
        (Err(error), Some(local)) if error.is_transient() => {
            note(format!("warning: {error}"));
            from_directories(local)?
        }
        (nodes, _) => nodes?,
    };
    let entry = |node: NodeInfo| {
        let local = stamp.local.as_ref().map(|local| local.place_of(&node.name)).filter(LocalNode::exists);
        let pid = local
            .as_ref()
            .map_or(Ok(node.process.as_ref().map(|process| process.pid)), |node| node.directory.process())?;
        Ok((node.name.clone(), described(stamp, &node, pid, local.is_some())))
    };
    nodes.into_iter().map(entry).collect()
}

fn from_directories(local: &LocalStamp) -> Result<Vec<NodeInfo>> {
    let info = |config: wasctl_node::NodeConfig| NodeInfo {
        disks: config.disks.iter().map(|path| disk::unknown(&local.path().join(&config.name).join(path))).collect(),
        address: config.address.to_string(),
        name: config.name,
        data_centre: config.data_centre,
        rack: config.rack,
        upgrade_domain: config.upgrade_domain,
        ..NodeInfo::default()
    };
    Ok(local.configs()?.into_iter().map(info).collect())
}

fn described(stamp: &Stamp, node: &NodeInfo, pid: Option<u32>, local: bool) -> Record {
    let state = match (node.up, node.draining) {
        _ if local && pid.is_none() => "stopped",
        (false, _) => "down",
        (true, true) if !node.voter && node.disks.iter().all(|disk| disk.pieces == 0) => "drained",
        (true, true) => "draining",
        (true, false) => "up",
    };
    let role = [(node.leader, "leader"), (node.voter, "voter")].into_iter().find_map(|(is, role)| is.then_some(role));
    let stored =
        node.disks.iter().filter_map(|disk| disk.space).map(|space| space.stored_bytes).reduce(u64::saturating_add);
    Record::new()
        .with("name", &node.name)
        .with("stamp", &stamp.name)
        .with("state", state)
        .with("role", role)
        .with("rack", &node.rack)
        .detail("data_centre", &node.data_centre)
        .detail("upgrade_domain", &node.upgrade_domain)
        .with("address", &node.address)
        .with("pid", pid)
        .with("stored_bytes", stored.map(Size))
        .detail("version", node.process.as_ref().map(|process| &process.version))
        .detail("started", node.process.as_ref().map(|process| Timestamp(process.started)))
        .detail("disks", node.disks.iter().map(|disk| disk::described(Record::new(), disk)).collect::<Vec<_>>())
}

impl Add {
    async fn run(self, stamp: &Stamp) -> Result<Output> {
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
            note("warning: fewer than three nodes vote so far; see `wasctl status` before you stop one");
            return Ok(());
        }
    }
}

/// Returns once the stamp counts the node as up, if enough others run for the stamp to answer.
async fn start(stamp: &Stamp, node: &LocalNode) -> Result<Output> {
    let (local, facts) = (stamp.local()?, Record::new().with("name", &node.name).with("stamp", &stamp.name));
    let mut backoff = Backoff::within(RETURN_LIMIT);
    loop {
        node.start().await?;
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

async fn stop(stamp: &Stamp, name: &str, force: bool) -> Result<Output> {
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

async fn remove(stamp: &Stamp, name: &str, consent: Consent) -> Result<Output> {
    let local = stamp.local.as_ref().and_then(|local| Some((local, local.node(name).ok()?)));
    let is_member = stamp.nodes().await?.iter().any(|node| node.name == name);
    if !is_member && local.is_none() {
        return Err(no_node(name));
    }
    consent.ask(&format!("take {name} out of stamp {} for good", stamp.name))?;
    // A local node that is no member is left from a removal that was cut short.
    if is_member {
        stamp
            .admin()?
            .call(RemoveNode { name: name.into() })
            .await
            .or_else(|error| if error.kind == ErrorKind::NotFound { Ok(Default::default()) } else { Err(error) })?;
    }
    let facts = Record::new().with("name", name).with("stamp", &stamp.name);
    let Some((local, node)) = local else {
        stamp.nodes().await?;
        return Ok(Output::said(format!("{name} is removed. Stop it, and wipe its data directory and disks."), facts));
    };
    let _turn = local.take_turn()?;
    node.stop().await?;
    for disk in node.delete()? {
        note(format!("note: its disk {} is left as it is; empty it before it is used again", disk.display()));
    }
    local.write_profile()?;
    Ok(Output::said(format!("{name} is removed."), facts))
}
