//! `node`: listing, draining and removing nodes. `run` and `site` are for real hosts, and `local` for local stamps.

mod local;
pub(super) mod run;
pub(super) mod site;

use std::time::Duration;

use wasctl_proto::api::work_order::Work;
use wasctl_proto::api::{InviteNode, NodeInfo, Part, RemoveNode, UndoDrain};
use wasctl_proto::{Address, ErrorKind, Result, Secret, Timestamp};

use self::local::Add;
use self::run::{Join, Run};
use super::disk;
use crate::commands::ask_each;
use crate::commands::setup::connect::print_token;
use crate::commands::upkeep::job::Moving;
use crate::input::{self, Consent};
use crate::local::{LocalNode, LocalStamp};
use crate::output::{Output, Record, Size, note, warn};
use crate::session::{Grant, Session, Stamp, no_node};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a node in the foreground, until SIGTERM
    ///
    /// A node that exists takes only --listen and --address, which move it to another address for good.
    #[command(
        after_help = "Examples:\n  wasctl node run --data /var/lib/wasctl\n  wasctl node run --data /var/lib/wasctl --join --listen 10.0.0.2 --disk /srv/d1 --rack r2 < token\n  wasctl node run --data /var/lib/wasctl --listen 10.0.0.7"
    )]
    Run(Box<Run>),
    /// Make a new node of the stamp whose token is on standard input, and do not start it
    ///
    /// This is for a node that a service manager runs. `wasctl node run --join` also starts it.
    #[command(after_help = "Example:\n  wasctl node join --data /var/lib/wasctl --listen 10.0.0.2 --rack r2 < token")]
    Join(Box<Join>),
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
    Show {
        /// The node, by its name in `wasctl node list`
        name: String,
    },
    /// Move a node's partitions, vote and data to the others. It can then be unplugged
    #[command(
        after_help = "Examples:\n  wasctl node drain node-3 --dry-run\n  wasctl node drain node-3 && wasctl node remove node-3 --yes"
    )]
    Drain {
        /// The node, by its name in `wasctl node list`
        name: String,
        #[command(flatten)]
        how: Draining,
    },
    /// Take a node that is drained, or lost for good, out of the stamp
    ///
    /// A local node is also stopped, and its data directory is deleted.
    #[command(after_help = "Example:\n  wasctl node remove node-3 --yes")]
    Remove {
        /// The node, by its name in `wasctl node list`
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
    Start {
        /// The node, by its name in `wasctl node list`
        name: String,
    },
    /// Stop a node of a local stamp
    #[command(after_help = "Example:\n  wasctl node stop node-2")]
    Stop {
        /// The node, by its name in `wasctl node list`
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

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Run(run) => run.run(session).await,
            Self::Join(join) => join.run(session).await,
            Self::Token { valid_for } => token(session.stamp()?, valid_for).await,
            Self::List => {
                let stamps = session.operated_stamps().await?;
                let (all, exit) = ask_each(&stamps, "nodes", survey).await?;
                Ok(Output::list(all.into_iter().flat_map(|(_, nodes)| nodes).map(|(_, row)| row)).with_exit(exit))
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
                local::start(&stamp, &stamp.local()?.node(&name)?).await
            }
            Self::Stop { name, force } => local::stop(&session.stamp()?, &name, force).await,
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
    print_token(stamp, endpoints, Grant::Join(Secret::new(&key)))
}

/// Each node by its name. The nodes of a local stamp are listed even while it does not answer.
async fn survey(stamp: &Stamp) -> Result<Vec<(String, Record)>> {
    let nodes = match (stamp.nodes().await, &stamp.local) {
        (Err(error), Some(local)) if error.is_transient() => {
            warn(&error.message);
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

async fn remove(stamp: &Stamp, name: &str, consent: Consent) -> Result<Output> {
    let local = stamp.local.as_ref().and_then(|local| Some((local, local.node(name).ok()?)));
    let members = stamp.nodes().await?;
    let is_member = members.iter().any(|node| node.name == name);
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
        // This takes its address out of the profile.
        stamp.nodes().await?;
        return Ok(Output::said(format!("{name} is removed. Stop it, and wipe its data directory and disks."), facts));
    };
    let _turn = local.take_turn()?;
    node.stop().await?;
    for disk in node.delete()? {
        note(format!("note: its disk {} is left as it is; empty it before it is used again", disk.display()));
    }
    local.write_profile()?;
    // The nodes on other hosts may be all that are left.
    stamp.learn_nodes(&members.into_iter().filter(|node| node.name != name).collect::<Vec<_>>());
    Ok(Output::said(format!("{name} is removed."), facts))
}
