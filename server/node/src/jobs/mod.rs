//! Long work. The leader runs each job from its record in the agenda, and the next leader starts it
//! again from there, so every step has to be safe to repeat.

mod check;
mod chores;
mod convert;
mod drain;
mod outage;
mod runner;
mod upgrade;

use std::collections::BTreeMap;

pub(crate) use convert::Conversion;
pub(crate) use runner::run_all;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ExtentId, NodeId, PartitionId, Timestamp};
use wasctl_stream::{Chore, Target};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: u64,
    /// Tells a repeated request from a new one.
    pub(crate) nonce: u64,
    pub(crate) work: Work,
    pub(crate) title: String,
    pub(crate) bytes_a_second: Option<u64>,
    pub(crate) state: State,
    pub(crate) started: Timestamp,
    pub(crate) ended: Option<Timestamp>,
    pub(crate) progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Work {
    /// Any but a drain, which is more than the stream layer's part of it.
    Chore(Chore),
    Drain(Target),
    Collect,
    Check {
        read_all: bool,
    },
    Compact(PartitionId),
    Upgrade,
    Convert(Conversion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    Running,
    /// Its work has to stop, and what it had set up has to be undone.
    Cancelling,
    Done,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) stage: String,
    pub(crate) done: u64,
    pub(crate) total: u64,
    pub(crate) failed: u64,
    pub(crate) bytes: u64,
    /// Damaged pieces that were mended.
    pub(crate) mended: u64,
    pub(crate) findings: Vec<String>,
    pub(crate) damaged: Vec<ExtentId>,
    /// What a check found the largest accounts to store.
    pub(crate) counted: Vec<(String, wasctl_objects::Level)>,
    /// A scrub has been through every extent up to this one.
    scrubbed: ExtentId,
    /// The run that each node was in when an upgrade began. One that is in another has been restarted.
    old_runs: BTreeMap<NodeId, u64>,
}

impl Job {
    pub(crate) fn new(nonce: u64, work: Work, title: String, bytes_a_second: Option<u64>, now: Timestamp) -> Self {
        let progress = Progress { stage: "waiting for its turn".into(), ..Progress::default() };
        Self { id: 0, nonce, work, title, bytes_a_second, state: State::Running, started: now, ended: None, progress }
    }

    pub(crate) fn brief(&self) -> Self {
        let mut job = self.clone();
        (job.progress.findings, job.progress.damaged, job.progress.counted) = Default::default();
        job
    }
}

impl Work {
    /// Whether the two have to take turns: two outages must not add up, and the same work twice at once is waste.
    fn excludes(&self, other: &Self) -> bool {
        if let (Self::Convert(one), Self::Convert(other)) = (self, other) {
            return (&one.account, &one.container) == (&other.account, &other.container);
        }
        self == other || matches!((self, other), (Self::Drain(_) | Self::Upgrade, Self::Drain(_) | Self::Upgrade))
    }
}

impl Progress {
    const MOST_FINDINGS: usize = 100;
    const MOST_DAMAGED: usize = 10_000;

    fn find(&mut self, finding: String) {
        if self.findings.len() < Self::MOST_FINDINGS && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    fn note_damaged(&mut self, extent: ExtentId) {
        if self.damaged.len() < Self::MOST_DAMAGED && !self.damaged.contains(&extent) {
            self.damaged.push(extent);
        }
    }
}
