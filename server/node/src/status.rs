//! What is wrong with the stamp, what is being done about it, and how much more it can take.

use std::collections::BTreeSet;
use std::path::Path;

use wasctl_proto::Result;
use wasctl_proto::api::{DiskInfo, DiskSpace, Health, NodeInfo, ProcessInfo, StampStatus};
use wasctl_stream::{DiskFault, NodeReport, Survey};

use crate::Node;
use crate::jobs::Job;
use crate::leading::alarms;
use crate::wording::counted;

pub const NO_LOCATION_SERVICE: &str = "the location service does not answer, so replicated accounts cannot be used";

pub(crate) async fn gather(node: &Node, stamp: &str) -> Result<StampStatus> {
    let stream_layer = async {
        let survey = node.streams.survey().await?;
        Ok((describe_nodes(node, &survey).await?, survey))
    };
    let ((nodes, survey), capacity, partitions, jobs) =
        tokio::try_join!(stream_layer, node.streams.capacity(), node.partitions.list(), node.registry.jobs())?;
    let idle = partitions.iter().filter(|partition| partition.stats.is_none()).count() as u64;
    let (outages, mut faults) = (outages(&survey, idle), faults(&survey, &nodes));
    if node.is_joined().await? && !node.location.guide().finds_leader().await {
        faults.push(NO_LOCATION_SERVICE.into());
    }
    let health = match (outages.is_empty(), faults.is_empty()) {
        (true, true) => Health::Ok,
        (true, false) => Health::Degraded,
        (false, _) => Health::Unavailable,
    };
    let voters = || nodes.iter().filter(|node| node.voter);
    Ok(StampStatus {
        stamp: stamp.into(),
        health: health.into(),
        copies: survey.copies as u64,
        margin: survey.margin as u64,
        voter_margin: voters().filter(|node| node.up).count().saturating_sub(voters().count() / 2 + 1) as u64,
        extents: survey.extents,
        degraded_extents: survey.degraded_extents,
        unavailable_extents: survey.unavailable_extents,
        backlog: survey.backlog,
        partitions: partitions.len() as u64,
        idle_partitions: idle,
        live_bytes: partitions
            .iter()
            .filter_map(|partition| partition.stats.as_ref())
            .map(|stats| stats.live_bytes)
            .sum(),
        stored_bytes: survey.stored_bytes(),
        free_bytes: capacity.free_bytes,
        problems: [outages, faults].concat(),
        activities: activities(&survey, &jobs),
        cautions: [cautions(&survey, &nodes), alarms::sentences(node).await].concat(),
        nodes,
    })
}

pub(crate) async fn describe_nodes(node: &Node, survey: &Survey) -> Result<Vec<NodeInfo>> {
    let members: Vec<_> = survey.nodes.iter().map(|report| report.member.clone()).collect();
    let (quorum, processes) = tokio::join!(node.registry.quorum(), node.processes(&members));
    let quorum = quorum?;
    let nodes = survey.nodes.iter().zip(members).map(|(report, member)| NodeInfo {
        address: member.address.to_string(),
        up: report.up && processes.contains_key(&member.id),
        recovering: report.recovering,
        draining: report.draining,
        voter: quorum.voters.contains(&member.id),
        leader: quorum.leader == member.id,
        process: processes.get(&member.id).map(|process| ProcessInfo {
            pid: process.pid,
            version: process.version.clone(),
            started: process.started.0,
        }),
        disks: disks(report),
        name: member.name,
        data_centre: member.data_centre,
        rack: member.rack,
        upgrade_domain: member.upgrade_domain,
    });
    Ok(nodes.collect())
}

fn disks(node: &NodeReport) -> Vec<DiskInfo> {
    let fault_at = |path: &Path| node.faults.iter().find(|fault| fault.path == path).map(|fault| fault.cause.clone());
    let known = node.disks.iter().map(|disk| DiskInfo {
        id: Some(disk.id.to_string()),
        path: disk.path.display().to_string(),
        draining: disk.draining,
        pieces: disk.replicas,
        space: disk.usage.map(|usage| DiskSpace {
            total_bytes: usage.total_bytes,
            free_bytes: usage.free_bytes,
            stored_bytes: usage.stored_bytes,
        }),
        fault: fault_at(&disk.path),
    });
    let strangers = node.faults.iter().filter(|fault| node.disks.iter().all(|disk| disk.path != fault.path));
    let unknown = |fault: &DiskFault| DiskInfo {
        path: fault.path.display().to_string(),
        fault: Some(fault.cause.clone()),
        ..DiskInfo::default()
    };
    known.chain(strangers.map(unknown)).collect()
}

/// What keeps something from being read or written.
fn outages(survey: &Survey, idle_partitions: u64) -> Vec<String> {
    let mut outages = Vec::new();
    if survey.unavailable_extents > 0 {
        outages.push(format!(
            "{} cannot be read; `wasctl fsck` names the files",
            counted(survey.unavailable_extents, "extent")
        ));
    }
    if !survey.writable {
        outages.push("too few nodes are up, with room on their disks, to take writes".into());
    }
    if idle_partitions > 0 {
        outages.push(format!("no node serves {} at the moment", counted(idle_partitions, "partition")));
    }
    outages
}

/// What has used up some of the stamp's redundancy. What has been drained is not missed.
fn faults(survey: &Survey, nodes: &[NodeInfo]) -> Vec<String> {
    let mut faults = Vec::new();
    let down: Vec<_> =
        nodes.iter().filter(|node| !node.up && !is_drained(node)).map(|node| node.name.as_str()).collect();
    if !down.is_empty() {
        faults.push(format!("{} {} down", down.join(", "), if down.len() == 1 { "is" } else { "are" }));
    }
    for node in nodes.iter().filter(|node| node.up) {
        let unused = node.disks.iter().filter(|disk| disk.space.is_none() || disk.fault.is_some());
        for disk in unused.filter(|disk| !(disk.draining && disk.pieces == 0)) {
            let cause =
                disk.fault.as_deref().unwrap_or("it has failed or was replaced; `wasctl disk remove` lets it go");
            faults.push(format!("{} does not use its disk {}: {cause}", node.name, disk.path));
        }
    }
    if survey.degraded_extents > 0 {
        faults.push(format!("too few copies of {}", counted(survey.degraded_extents, "extent")));
    }
    faults
}

pub(crate) fn is_drained(node: &NodeInfo) -> bool {
    node.draining && !node.voter && node.disks.iter().all(|disk| disk.pieces == 0)
}

fn activities(survey: &Survey, jobs: &[Job]) -> Vec<String> {
    let running = jobs.iter().filter(|job| job.ended.is_none());
    let mut activities: Vec<_> =
        running.map(|job| format!("job {} ({}): {}", job.id, job.title, job.progress.stage)).collect();
    if survey.backlog > 0 {
        let trouble = survey.last_error.as_ref().map(|error| format!(" (last error: {error})")).unwrap_or_default();
        activities.push(format!("repairing or converting {}{trouble}", counted(survey.backlog, "extent")));
    } else if survey.degraded_extents > 0 {
        let is_all_up = survey.nodes.iter().all(|node| node.up && node.disks.iter().all(|disk| disk.usage.is_some()));
        let waiting = if is_all_up { "about to make the missing copies" } else { "waiting for what is down to return" };
        activities.push(format!("{waiting}; `wasctl repair` rebuilds now, where there is a node for it"));
    }
    activities
}

/// Of a stamp on several machines, the one whose several voters leave the others no majority.
fn ruling_machine<'a>(survey: &'a Survey, nodes: &[NodeInfo]) -> Option<&'a str> {
    let machines = || survey.nodes.iter().map(|node| node.member.machine());
    let voters = Vec::from_iter(machines().zip(nodes).filter(|(_, node)| node.voter).map(|(machine, _)| machine));
    let rules = |machine: &&str| {
        let votes = voters.iter().filter(|other| *other == machine).count();
        votes > 1 && 2 * votes >= voters.len() && machines().any(|other| other != *machine)
    };
    voters.iter().copied().find(rules)
}

fn cautions(survey: &Survey, nodes: &[NodeInfo]) -> Vec<String> {
    let mut cautions = Vec::new();
    let devices = survey
        .nodes
        .iter()
        .flat_map(|node| node.disks.iter().filter_map(move |disk| Some((node.member.machine(), disk.usage?.device))));
    let devices: Vec<_> = devices.collect();
    if survey.copies == 1 {
        cautions.push("there is only one copy of the data, so losing a disk loses data".into());
    } else if devices.len() > 1 && devices.iter().collect::<BTreeSet<_>>().len() == 1 {
        cautions.push("all copies share one disk, so losing that disk loses everything".into());
    }
    cautions.extend(survey.vital_machines.iter().map(|machine| {
        format!(
            "losing the host {machine} loses data, since too many copies are there; `wasctl rebalance` spreads them"
        )
    }));
    cautions.extend(ruling_machine(survey, nodes).map(|machine| {
        format!("losing the host {machine} loses the stamp, since half of the voters or more are there; it takes three hosts to outlast one")
    }));
    for node in &survey.nodes {
        cautions.extend(node.disks.iter().filter(|disk| disk.slow).map(|disk| {
            let (path, name) = (disk.path.display(), &node.member.name);
            format!(
                "the disk {path} of {name} is much slower than the others, so writes avoid it; check it, or drain it"
            )
        }));
    }
    if nodes.len() == 2 {
        cautions
            .push("a stamp of two nodes stops when either is down, and cannot do without either; add a third".into());
    }
    cautions.extend(
        nodes.iter().filter(|node| is_drained(node)).map(|node| format!("{} is drained and can be removed", node.name)),
    );
    let versions: BTreeSet<_> = nodes.iter().filter_map(|node| Some(node.process.as_ref()?.version.as_str())).collect();
    if versions.len() > 1 {
        cautions.push(format!("the nodes run different versions: {}", Vec::from_iter(versions).join(", ")));
    }
    cautions
}
