//! What the front end has served: as metrics, and as a short history.

mod history;

use std::sync::OnceLock;

use parking_lot::Mutex;
use wasctl_host::Host;
use wasctl_host::metrics::{Counter, Latency, Metric};
use wasctl_proto::Result;
use wasctl_proto::api::{GetTraffic, TrafficHistory};

use self::history::History;
use crate::FrontEnd;
use crate::visits::{Class, Entrance, Outcome, Report};

const REQUESTS: Metric = Metric("wasctl_requests", "Clients' requests, by how they ended.");
const TIME: Metric = Metric("wasctl_request_duration_seconds", "The time to the start of the answer to a client.");
const RECEIVED: Metric = Metric("wasctl_received_bytes", "The bytes of data that clients have sent.");
const SENT: Metric = Metric("wasctl_sent_bytes", "The bytes of data that clients have been sent.");

pub(crate) struct Traffic {
    host: Host,
    doors: Vec<Series>,
    history: Mutex<History>,
}

/// The metrics of one door.
struct Series {
    /// By outcome. They exist from the start, since Prometheus sees no rise in a series that appears with it.
    requests: Vec<Counter>,
    /// By class, from its first request.
    times: [OnceLock<Latency>; Class::ALL.len()],
    received: Counter,
    sent: Counter,
}

impl Traffic {
    pub(crate) fn new(host: &Host) -> Self {
        let door = |entrance: Entrance| {
            let (metrics, door) = (host.metrics(), ("door", entrance.label()));
            let requests = |outcome: Outcome| metrics.counter(REQUESTS, &[door, ("outcome", outcome.label())]);
            Series {
                requests: Outcome::ALL.map(requests).into(),
                times: Default::default(),
                received: metrics.counter(RECEIVED, &[door]),
                sent: metrics.counter(SENT, &[door]),
            }
        };
        Self { host: host.clone(), doors: Entrance::ALL.map(door).into(), history: Mutex::default() }
    }

    /// The admin's calls and upkeep are left out: they go on while nothing is used, and some wait on purpose.
    pub(crate) fn count(&self, report: &Report) {
        let class = report.ask.as_ref().map(|ask| ask.class);
        let is_served = matches!(report.outcome, Outcome::Done | Outcome::Failed);
        let is_admins = report.entrance == Entrance::Native && report.holder.is_none() && is_served;
        if is_admins || class == Some(Class::Upkeep) {
            return;
        }
        let door = &self.doors[report.entrance as usize];
        door.requests[report.outcome as usize].add(1);
        door.received.add(report.bytes_in);
        door.sent.add(report.bytes_out);
        // A refusal is quick, and would make a stamp that throttles look fast. An idle consumer would make it look slow.
        let is_refusal = matches!(report.outcome, Outcome::Refused | Outcome::Throttled);
        let timed = class.filter(|_| !is_refusal && !report.may_await_messages());
        if let Some(class) = timed {
            let labels = [("door", report.entrance.label()), ("class", class.label())];
            door.times[class as usize]
                .get_or_init(|| self.host.metrics().latency(TIME, &labels))
                .observe(report.latency);
        }
        let (now, mut history) = (self.host.wall_time(), self.history.lock());
        let slot = history.at(now);
        slot.requests += 1;
        slot.failed += u64::from(matches!(report.outcome, Outcome::Broken | Outcome::Retry));
        slot.throttled += u64::from(report.outcome == Outcome::Throttled);
        slot.bytes_in += report.bytes_in;
        slot.bytes_out += report.bytes_out;
        if let Some(class) = timed {
            slot.took(matches!(class, Class::Write | Class::Delete), report.latency);
        }
    }
}

impl FrontEnd {
    /// Without the node's name.
    pub fn traffic(&self, wanted: GetTraffic) -> Result<TrafficHistory> {
        self.traffic.history.lock().read(wanted)
    }
}
