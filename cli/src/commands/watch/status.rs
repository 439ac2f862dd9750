//! `status`: the health of every stamp that is operated from here, and the mounts.

use futures::future::join_all;
use wasctl_node::counted;
use wasctl_proto::api::{GetStatus, Health, StampStatus};
use wasctl_proto::{Error, Result};

use crate::mounts::Mount;
use crate::output::{Exit, Output, Record, Size, Value};
use crate::session::{Session, Stamp};

/// With several stamps, the figures are their sums and the health is that of the worst.
pub(super) async fn run(session: &Session) -> Result<Output> {
    let stamps = session.operated_stamps().await?;
    let (mut lines, mut records, mut answered, mut exit) = (Vec::new(), Vec::new(), Vec::new(), Exit::Done);
    for (stamp, outcome) in stamps.iter().zip(join_all(stamps.iter().map(fetch)).await) {
        match outcome {
            Ok(status) => {
                lines.extend(report(&status));
                records.push(summary(&status));
                answered.push(status);
            }
            Err(error) if error.is_transient() => {
                let problems = silence(stamp, &error)?;
                lines.push(format!("Stamp {} is unavailable.", stamp.name));
                lines.extend(problems.iter().map(|problem| format!("  Problem: {problem}")));
                records.push(
                    Record::new()
                        .with("name", &stamp.name)
                        .with("health", word(Health::Unavailable))
                        .with("problems", problems),
                );
                exit = Exit::Unreachable;
            }
            Err(error) => return Err(error),
        }
    }
    let whole = exit == Exit::Done;
    let health = answered.iter().map(StampStatus::health).max().filter(|_| whole).unwrap_or(Health::Unavailable);
    if whole && health != Health::Ok {
        exit = Exit::Degraded;
    }
    let mut mounts = Vec::new();
    for (mount, pid) in Mount::all(&session.home)? {
        let dead = if pid.is_some() { "" } else { " Its process has ended; mount it again." };
        lines.push(format!("Mounted: {} at {}.{dead}", mount.source, mount.point.display()));
        mounts.push(Record::new().with("dir", mount.point.as_path()).with("source", mount.source).with("pid", pid));
    }
    let sum = |figure: fn(&StampStatus) -> u64| Value::from(whole.then(|| answered.iter().map(figure).sum::<u64>()));
    let facts = Record::new()
        .with("health", word(health))
        .with("live_bytes", sum(|status| status.live_bytes))
        .with("stored_bytes", sum(|status| status.stored_bytes))
        .with("stamps", records)
        .with("mounts", mounts);
    Ok(Output::lines(lines, facts).with_exit(exit))
}

pub(crate) async fn fetch(stamp: &Stamp) -> Result<StampStatus> {
    let admin = stamp.admin()?.with_patience(std::time::Duration::from_secs(4));
    admin.call(GetStatus {}).await.inspect(|status| stamp.learn_nodes(&status.nodes))
}

/// What can be said of a stamp that does not answer.
fn silence(stamp: &Stamp, error: &Error) -> Result<Vec<String>> {
    let mut stopped = Vec::new();
    for node in stamp.local.iter().filter(|_| stamp.check_running().is_ok()).flat_map(|local| local.nodes()).flatten() {
        stopped.extend(node.directory.process()?.is_none().then_some(node.name));
    }
    let hint =
        (!stopped.is_empty()).then(|| format!("not running: {}; start them with `wasctl up`", stopped.join(", ")));
    Ok([error.to_string()].into_iter().chain(hint).collect())
}

fn word(health: Health) -> &'static str {
    match health {
        Health::Ok => "ok",
        Health::Degraded => "degraded",
        Health::Unavailable => "unavailable",
    }
}

fn nodes_up(status: &StampStatus) -> usize {
    status.nodes.iter().filter(|node| node.up).count()
}

fn report(status: &StampStatus) -> Vec<String> {
    let health = if status.health() == Health::Unavailable { "unavailable in part" } else { word(status.health()) };
    let failures =
        |count: u64| if count == 0 { "no more node failures".into() } else { counted(count, "more node failure") };
    let (live, stored, free) = (Size(status.live_bytes), Size(status.stored_bytes), Size(status.free_bytes));
    let mut lines = vec![
        format!(
            "Stamp {} is {health}: {} of {} up.",
            status.stamp,
            nodes_up(status),
            counted(status.nodes.len(), "node")
        ),
        format!("  Data:    {live} live, {stored} on disk, room for {free} more"),
        format!(
            "  Margin:  the data survives {}, and the quorum {}",
            failures(status.margin),
            failures(status.voter_margin)
        ),
    ];
    for (label, sentences) in
        [("Problem:", &status.problems), ("Doing:", &status.activities), ("Note:", &status.cautions)]
    {
        lines.extend(sentences.iter().map(|sentence| format!("  {label:<8} {sentence}")));
    }
    lines
}

pub(crate) fn summary(status: &StampStatus) -> Record {
    Record::new()
        .with("name", &status.stamp)
        .with("health", word(status.health()))
        .with("nodes", status.nodes.len())
        .with("nodes_up", nodes_up(status))
        .with("copies", status.copies)
        .with("margin", status.margin)
        .with("quorum_margin", status.voter_margin)
        .with("extents", status.extents)
        .with("partitions", status.partitions)
        .with("live_bytes", Size(status.live_bytes))
        .with("stored_bytes", Size(status.stored_bytes))
        .with("free_bytes", Size(status.free_bytes))
        .with("problems", status.problems.clone())
        .with("activities", status.activities.clone())
        .with("notes", status.cautions.clone())
}
