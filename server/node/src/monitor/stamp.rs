//! The gauges of the whole stamp, which are those of `wasctl status`. Only the leader has them.

use wasctl_host::metrics::{Metric, Readings};
use wasctl_proto::api::{Health, StampStatus};

use crate::Node;
use crate::jobs::State;
use crate::status::is_drained;

const HEALTH: Metric =
    Metric("wasctl_stamp_health", "1 for the state that `wasctl status` gives, and 0 for the others.");
const NODE_UP: Metric = Metric("wasctl_stamp_node_up", "Whether the leader hears from a node that is not drained.");
const MARGIN: Metric = Metric("wasctl_stamp_margin_nodes", "How many more nodes the data, or the quorum, can lose.");
const EXTENTS: Metric = Metric("wasctl_stamp_extents", "Extents that are whole, short of copies, or unreadable.");
const BACKLOG: Metric =
    Metric("wasctl_stamp_backlog_extents", "Extents that are being repaired or converted, or wait.");
const PARTITIONS: Metric =
    Metric("wasctl_stamp_partitions", "Partitions that a node serves, and those that none does.");
const LIVE: Metric = Metric("wasctl_stamp_live_bytes", "What the stamp holds, counted once.");
const STORED: Metric = Metric("wasctl_stamp_stored_bytes", "What the disks hold, with all copies and garbage.");
const FREE: Metric = Metric("wasctl_stamp_free_bytes", "How much more users can store.");
const JOBS: Metric = Metric("wasctl_jobs", "Jobs that run, and those that have ended in the last hour.");
const STEPS_LEFT: Metric =
    Metric("wasctl_job_remaining_steps", "The steps that running jobs know that they have left.");

const RECENT: std::time::Duration = std::time::Duration::from_hours(1);

pub(super) fn read(readings: &mut Readings, node: &Node, status: &StampStatus) {
    for (health, state) in [(Health::Ok, "ok"), (Health::Degraded, "degraded"), (Health::Unavailable, "unavailable")] {
        readings.flag(HEALTH, &[("state", state)], status.health() == health);
    }
    for member in status.nodes.iter().filter(|member| !is_drained(member)) {
        readings.flag(NODE_UP, &[("name", &member.name)], member.up);
    }
    let whole = status.extents.saturating_sub(status.degraded_extents + status.unavailable_extents);
    for (metric, labels, value) in [
        (MARGIN, &[("of", "data")][..], status.margin),
        (MARGIN, &[("of", "quorum")], status.voter_margin),
        (EXTENTS, &[("state", "whole")], whole),
        (EXTENTS, &[("state", "degraded")], status.degraded_extents),
        (EXTENTS, &[("state", "unavailable")], status.unavailable_extents),
        (BACKLOG, &[], status.backlog),
        (PARTITIONS, &[("state", "served")], status.partitions - status.idle_partitions),
        (PARTITIONS, &[("state", "unserved")], status.idle_partitions),
        (LIVE, &[], status.live_bytes),
        (STORED, &[], status.stored_bytes),
        (FREE, &[], status.free_bytes),
    ] {
        readings.gauge(metric, labels, value as f64);
    }
    read_jobs(readings, node);
}

fn read_jobs(readings: &mut Readings, node: &Node) {
    let now = node.host.wall_time();
    node.registry.agenda.peek(|agenda| {
        let recent = || agenda.jobs.values().filter(|job| job.ended.is_none_or(|ended| now.since(ended) < RECENT));
        for (states, name) in [
            (&[State::Running, State::Cancelling][..], "running"),
            (&[State::Done], "done"),
            (&[State::Failed], "failed"),
            (&[State::Cancelled], "cancelled"),
        ] {
            readings.gauge(JOBS, &[("state", name)], recent().filter(|job| states.contains(&job.state)).count() as f64);
        }
        let running = recent().filter(|job| job.ended.is_none());
        let left: u64 = running.map(|job| job.progress.total.saturating_sub(job.progress.done)).sum();
        readings.gauge(STEPS_LEFT, &[], left as f64);
    });
}
