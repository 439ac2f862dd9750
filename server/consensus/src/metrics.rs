//! What a node says of its part in a Raft group.

use openraft_rt::WatchReceiver;
use wasctl_host::Host;
use wasctl_host::metrics::{Counter, Latency, Metric};
use wasctl_proto::Service;

use crate::Raft;

const COMMITS: Metric = Metric("wasctl_raft_commit_duration_seconds", "The time to commit a command, on the leader.");
const FAILURES: Metric = Metric("wasctl_raft_commit_failures", "Commands that a majority did not sync in time.");
const TERM: Metric = Metric("wasctl_raft_term", "The term, which rises with each election.");
const APPLIED: Metric = Metric("wasctl_raft_applied_index", "The last entry of the log that this node has applied.");
const VOTER: Metric = Metric("wasctl_raft_is_voter", "Whether this node votes.");
const LEADER: Metric = Metric("wasctl_raft_is_leader", "Whether this node believes that it leads.");

pub(crate) struct Commits {
    pub(crate) time: Latency,
    pub(crate) failures: Counter,
}

/// The gauges end when this node leaves the group.
pub(crate) fn publish(host: &Host, service: Service, raft: &Raft) -> Commits {
    let labels = [("group", if service == Service::Raft { "stamp" } else { "location" })];
    let watched = raft.metrics();
    host.metrics().gauges(move |readings| {
        let now = watched.borrow_watched();
        if now.running_state.is_ok() && now.state != openraft::ServerState::Shutdown {
            readings.gauge(TERM, &labels, now.current_term as f64);
            readings.gauge(APPLIED, &labels, now.last_applied.as_ref().map_or(0, |entry| entry.index) as f64);
            readings.flag(VOTER, &labels, now.membership_config.voter_ids().any(|voter| voter == now.id));
            readings.flag(LEADER, &labels, now.state.is_leader());
        }
    });
    Commits { time: host.metrics().latency(COMMITS, &labels), failures: host.metrics().counter(FAILURES, &labels) }
}
