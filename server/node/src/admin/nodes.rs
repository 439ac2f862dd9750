//! Nodes and their disks: listing, joining, and removing.

use std::path::Path;
use std::time::Duration;

use rand::RngExt;
use wasctl_proto::api::{AddDisk, Enrolment, InviteNode, JoinStamp, NodeInvitation, NodeList, Part, RemoveDisk};
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, Backoff, ErrorKind, Result, Secret};
use wasctl_stream::{DiskReport, NodeReport, Target};

use crate::control::{Process, Request};
use crate::node::no_node;
use crate::registry::Command;
use crate::status::describe_nodes;
use crate::{Node, StampIdentity};

/// How long a change on a node takes, at most, to reach the manager with its heartbeats.
const REPORT_LIMIT: Duration = Duration::from_secs(10);

impl Node {
    async fn report(&self, name: &str) -> Result<NodeReport> {
        self.streams
            .survey()
            .await?
            .nodes
            .into_iter()
            .find(|node| node.member.name == name)
            .ok_or_else(|| no_node(name))
    }

    /// Returns once the manager's report of the node shows a change on it.
    async fn await_report(&self, name: &str, shows: impl Fn(&NodeReport) -> bool) -> Result<()> {
        let mut backoff = Backoff::within(REPORT_LIMIT);
        while !shows(&self.report(name).await?) {
            if !backoff.wait().await {
                return Err(
                    ErrorKind::Unavailable.because(format_args!("the manager has yet to hear of the change on {name}"))
                );
            }
        }
        Ok(())
    }
}

pub(super) async fn list(node: &Node) -> Result<NodeList> {
    Ok(NodeList { nodes: describe_nodes(node, &node.streams.survey().await?).await? })
}

pub(super) async fn invite(node: &Node, call: InviteNode) -> Result<NodeInvitation> {
    let key = Secret::from_random(node.host.random(|rng| rng.random()));
    let expires = node.host.wall_time().plus(Duration::from_millis(call.valid_millis));
    node.registry.apply(Command::Invite(key.clone(), expires)).await?;
    Ok(NodeInvitation { key: key.expose().into() })
}

pub(super) async fn enrol(node: &Node, stamp: &StampIdentity, call: JoinStamp) -> Result<Enrolment> {
    let (members, address) = (node.streams.members().await?, Address::new(&call.address));
    if let Some(twin) = members.iter().find(|member| member.name == call.name || member.address == address) {
        return Err(ErrorKind::Exists.because(format_args!(
            "the stamp has a node {} at {} already; choose another name and address, or `wasctl node remove` that one",
            twin.name, twin.address
        )));
    }
    if is_loopback(&address) != is_loopback(node.host.address()) {
        return Err(ErrorKind::Invalid.because(format_args!(
            "nodes at {address} and {} could not reach each other: either all are on loopback or none is",
            node.host.address()
        )));
    }
    // This node's own list of the voters can be seconds old, and name only nodes that are about to go.
    let seated = node.registry.quorum().await?.voters;
    let voters = members.iter().filter(|member| seated.contains(&member.id));
    let voters = voters.map(|member| member.address.to_string()).collect();
    Ok(stamp.enrolment(node.registry.apply(Command::Enrol).await?, voters))
}

/// A path can name two disks: one that was lost, and the one in its place.
fn disks_named<'a>(node: &'a NodeReport, name: &str) -> Vec<&'a DiskReport> {
    let mut disks: Vec<_> =
        node.disks.iter().filter(|disk| disk.id.to_string() == name || disk.path == Path::new(name)).collect();
    disks.sort_by_key(|disk| disk.usage.is_some());
    disks
}

fn no_disk(node: &str, disk: &str) -> wasctl_proto::Error {
    ErrorKind::NotFound.because(format_args!("{node} has no disk {disk}; see `wasctl disk list`"))
}

pub(super) async fn target(node: &Node, part: &Part) -> Result<Target> {
    let report = node.report(&part.node).await?;
    let Some(name) = &part.disk else { return Ok(Target::Node(report.member.id)) };
    disks_named(&report, name).first().map(|disk| Target::Disk(disk.id)).ok_or_else(|| no_disk(&part.node, name))
}

pub(super) async fn remove(node: &Node, name: &str) -> Result<()> {
    let report = node.report(name).await?;
    let id = report.member.id;
    let answers = node.tell::<Process>(&report.member, Request::Describe).await.is_ok();
    let votes = node.location.guide().votes(id) || node.registry.quorum().await?.voters.contains(&id);
    if answers && (!report.draining || votes) {
        return Err(ErrorKind::Conflict.because(format_args!("{name} is in use; run `wasctl node drain {name}` first")));
    }
    if !answers && !report.draining {
        // The manager misses a node some seconds after it has stopped answering.
        node.await_report(name, |report| !report.up).await?;
    }
    node.streams.remove(Target::Node(id)).await?;
    node.registry.apply(Command::Retire(id, false)).await?;
    if let Err(error) = node.front_end.release_for_removed_nodes().await {
        tracing::warn!(%error, "the removed node's uploads keep their space until the next `wasctl gc`");
    }
    Ok(())
}

pub(super) async fn add_disk(node: &Node, call: AddDisk) -> Result<()> {
    let id: wasctl_stream::DiskId =
        node.tell(&node.member(&call.node).await?, Request::AddDisk(call.path.into())).await?;
    // The disk that was at this path before has to be missed too, or the path would name either.
    let shows = |report: &NodeReport| {
        let up = || report.disks.iter().filter(|disk| disk.usage.is_some());
        up().any(|added| added.id == id && up().filter(|disk| disk.path == added.path).count() == 1)
    };
    node.await_report(&call.node, shows).await
}

pub(super) async fn remove_disk(node: &Node, call: RemoveDisk) -> Result<()> {
    let report = node.report(&call.node).await?;
    let path = match disks_named(&report, &call.disk).first() {
        Some(disk) => {
            node.streams.remove(Target::Disk(disk.id)).await?;
            if report.disks.iter().any(|other| other.id != disk.id && other.path == disk.path) {
                return Ok(());
            }
            &disk.path
        }
        None => {
            let fault = report.faults.iter().find(|fault| fault.path == Path::new(&call.disk));
            &fault.ok_or_else(|| no_disk(&call.node, &call.disk))?.path
        }
    };
    node.tell::<()>(&report.member, Request::ForgetDisk(path.clone())).await.map_err(|error| {
        ErrorKind::Io.because(format_args!(
            "the stamp has let the disk go, but its node still lists it ({error}); remove it again once the node is up"
        ))
    })?;
    node.await_report(&call.node, |report| report.faults.iter().all(|fault| fault.path != *path)).await
}
