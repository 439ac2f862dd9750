//! Orders as jobs, which operators list, wait for and cancel.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

/// The ids below this are those of the stamps' own jobs.
pub const FIRST_JOB: u64 = 1_000_000;

/// What an operator sees of one order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub id: u64,
    /// Tells a repeated order from a new one.
    pub(crate) nonce: u64,
    pub title: String,
    /// Making and deleting an account are not worth a line in the list.
    pub(crate) listed: bool,
    /// The stamp that a migration leaves.
    pub(crate) vacates: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// Known once only the tidying up is left.
    pub verdict: Option<Verdict>,
    /// A forced failover has kept all that was written before this.
    pub kept_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Done(String),
    Cancelled(String),
    Refused(wasctl_proto::Error),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobReport {
    pub job: Job,
    /// What it is doing, or what came of it.
    pub stage: String,
    pub bytes: u64,
    /// For how long its present step has been failing.
    pub stalled: Option<Duration>,
}
