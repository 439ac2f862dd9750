//! `fault`: pressure points, and disks that fail on demand.

use std::time::Duration;

use futures::future::try_join_all;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::cause_fault::Fault;
use wasctl_proto::api::effect::Kind;
use wasctl_proto::api::{
    ArmPoint, CauseFault, ClearFaults, CorruptBlock, Effect, FaultList, ListFaults, ShowExtent, SpoilDisk, Trigger,
};
use wasctl_proto::{ErrorKind, Result};

use crate::input::{self, millis};
use crate::output::{Output, Record, warn};
use crate::session::{Session, Stamp};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the points, how often running nodes have reached each, and what is armed
    #[command(after_help = "Example:\n  wasctl fault list --node node-1")]
    List(Nodes),
    /// Have a node end, as by kill -9, when it reaches a point
    #[command(after_help = "Example:\n  wasctl fault crash POINT --node node-1 --after 100")]
    Crash(Arming),
    /// Have the step at a point fail
    #[command(after_help = "Example:\n  wasctl fault fail POINT --times 3")]
    Fail {
        #[command(flatten)]
        arming: Arming,
        #[command(flatten)]
        repeat: Repeat,
    },
    /// Hold up the step at a point
    #[command(after_help = "Example:\n  wasctl fault delay POINT 5s --node node-1")]
    Delay {
        #[command(flatten)]
        arming: Arming,
        /// Such as 200ms or 5s
        #[arg(value_parser = input::duration)]
        time: Duration,
        #[command(flatten)]
        repeat: Repeat,
    },
    /// Make a node's disks fail, or be slow, until they are cleared
    #[command(after_help = "Examples:\n  wasctl fault disk node-1\n  wasctl fault disk node-2 --slow 300ms")]
    Disk {
        /// The node, by its name in `wasctl node list`
        node: String,
        /// Only the disk with this path
        path: Option<String>,
        /// Add this to every read and write, in place of failing it
        #[arg(long, value_name = "TIME", value_parser = input::duration)]
        slow: Option<Duration>,
    },
    /// Overwrite a few bytes of one copy of an extent
    #[command(after_help = "Example:\n  wasctl fault corrupt 7 --node node-1 --offset 1MiB")]
    Corrupt {
        /// The extent, by its id in `wasctl extent list`
        extent: u64,
        /// The node whose copy it is
        #[arg(long)]
        node: String,
        /// Where in the copy's file
        #[arg(long, default_value = "0", value_parser = input::size)]
        offset: u64,
    },
    /// Disarm a point, or all points and all faults of disks
    #[command(after_help = "Example:\n  wasctl fault clear")]
    Clear {
        /// Only this point
        point: Option<String>,
        #[command(flatten)]
        nodes: Nodes,
    },
}

#[derive(clap::Args)]
pub(crate) struct Nodes {
    /// Only on this node (default: each that is up)
    #[arg(long)]
    node: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Arming {
    /// As `wasctl fault list` names it
    point: String,
    #[command(flatten)]
    nodes: Nodes,
    /// First let the point be passed this many times
    #[arg(long, value_name = "N", default_value_t = 0)]
    after: u32,
}

#[derive(clap::Args)]
pub(crate) struct Repeat {
    /// How many times in a row
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    times: u32,
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let stamp = session.stamp()?;
        let admin = stamp.admin()?;
        let (nodes, fault, deed) = match self {
            Self::List(nodes) => return list(&admin, nodes.names(&stamp).await?).await,
            Self::Crash(arming) => arming.order(effect(Kind::Crash, None), 1),
            Self::Fail { arming, repeat } => arming.order(effect(Kind::Fail, None), repeat.times),
            Self::Delay { arming, time, repeat } => arming.order(effect(Kind::Delay, Some(time)), repeat.times),
            Self::Disk { node, path, slow } => {
                let path = path.map(|path| super::disk::as_listed(&stamp, path));
                let effect = effect(if slow.is_some() { Kind::Delay } else { Kind::Fail }, slow);
                let deed = format!("{} will {}", path.as_deref().unwrap_or("Each disk"), in_words(&effect));
                (Nodes { node: Some(node) }, Fault::Spoil(SpoilDisk { path, effect }), deed)
            }
            Self::Corrupt { extent, node, offset } => {
                let copies = admin.call(ShowExtent { id: extent }).await?.copies;
                let copy = copies.into_iter().find(|copy| copy.node == node).ok_or_else(|| {
                    let cause = format!("{node} has no copy of extent {extent}; see `wasctl extent show {extent}`");
                    ErrorKind::NotFound.because(cause)
                })?;
                let deed = format!("Extent {extent} is damaged at byte {offset}");
                (Nodes { node: Some(node) }, Fault::Corrupt(CorruptBlock { path: copy.path, offset }), deed)
            }
            Self::Clear { point, nodes } => {
                let deed = format!("{} is cleared", point.as_deref().unwrap_or("Every fault"));
                (nodes, Fault::Clear(ClearFaults { point }), deed)
            }
        };
        let nodes = nodes.names(&stamp).await?;
        try_join_all(
            nodes.iter().map(|node| admin.call(CauseFault { node: node.clone(), fault: Some(fault.clone()) })),
        )
        .await?;
        Ok(Output::said(format!("{deed} on {}.", nodes.join(", ")), Record::new().with("nodes", nodes)))
    }
}

impl Nodes {
    async fn names(self, stamp: &Stamp) -> Result<Vec<String>> {
        match self.node {
            Some(name) => Ok(vec![name]),
            None => {
                let (answering, silent): (Vec<_>, _) =
                    stamp.nodes().await?.into_iter().partition(|node| node.process.is_some());
                silent.iter().for_each(|node| warn(format!("{} does not answer, so it is left out", node.name)));
                Ok(answering.into_iter().map(|node| node.name).collect())
            }
        }
    }
}

impl Arming {
    fn order(self, effect: Effect, times: u32) -> (Nodes, Fault, String) {
        let deed = format!("{} will {}", self.point, in_words(&effect));
        let trigger = Trigger { effect, after: self.after.into(), times: times.into() };
        (self.nodes, Fault::Arm(ArmPoint { point: self.point, trigger }), deed)
    }
}

fn effect(kind: Kind, delay: Option<Duration>) -> Effect {
    Effect { kind: kind.into(), delay_millis: delay.map_or(0, millis) }
}

fn in_words(effect: &Effect) -> String {
    match effect.kind() {
        Kind::Crash => "crash".into(),
        Kind::Fail => "fail".into(),
        Kind::Delay => format!("delay by {:?}", Duration::from_millis(effect.delay_millis)),
    }
}

/// One row for each point, summed over the nodes, and one for each disk that has a fault.
async fn list(admin: &AdminClient, nodes: Vec<String>) -> Result<Output> {
    let lists = try_join_all(nodes.iter().map(|node| admin.call(ListFaults { node: node.clone() }))).await?;
    let lists: Vec<(&String, FaultList)> = nodes.iter().zip(lists).collect();
    let row = |name: &str, effects: &[&str], counts: Option<(u64, u64)>, armed: Vec<String>, about: &str| {
        Record::new()
            .with("name", name)
            .with("effects", effects.to_vec())
            .with("reached", counts.map(|counts| counts.0))
            .with("fired", counts.map(|counts| counts.1))
            .with("armed", armed)
            .with("about", about)
    };
    let points = lists.iter().take(1).flat_map(|(_, list)| &list.points).map(|point| {
        let (mut reached, mut fired, mut armed) = (0, 0, Vec::new());
        for (node, list) in &lists {
            for own in list.points.iter().filter(|own| own.name == point.name) {
                (reached, fired) = (reached + own.reached, fired + own.fired);
                armed.extend(own.trigger.map(|trigger| format!("{node}: {}", in_words(&trigger.effect))));
            }
        }
        let effects: &[&str] = if point.waits { &["crash", "fail", "delay"] } else { &["crash"] };
        row(&point.name, effects, Some((reached, fired)), armed, &point.about)
    });
    let disks = lists.iter().flat_map(|(node, list)| list.disks.iter().map(move |disk| (node, disk)));
    let disks = disks
        .map(|(node, disk)| row("disk", &[], None, vec![format!("{node}: {}", in_words(&disk.effect))], disk.path()));
    Ok(Output::list(points.chain(disks)))
}
