//! The location service: which stamps are joined, and which of them hold each account. It is a Raft group of its own.
//! None of this runs on a stamp that was never joined to another.
//!
//! | The state | Is |
//! |---|---|
//! | [`Roster`] | the stamps and their nodes |
//! | [`Chart`] | the roster and every [`Account`]. Each node has a copy, and a fresh copy is that node's lease. |
//! | `Atlas` | what the Raft group holds: the chart, its recent changes, and the jobs that have ended |
//! | [`Charter`] | a stamp's own copy of the roster, by which it finds the others |
//!
//! | The actor | Runs on | And |
//! |---|---|---|
//! | [`Location`] | every node | starts the others, and takes an operator's orders |
//! | [`Guide`] | every node | knows the leader, and renews the chart |
//! | `Steward` | the leader | answers calls, and tells each stamp its [`Duty`] for an account, in a [`Post`] |
//! | `Porter` | every node | answers for its stamp, by way of the [`Site`] |
//!
//! The decisions are plain functions, in `account`, `atlas`, `balance` and `voters`.

mod account;
mod atlas;
mod balance;
mod chart;
mod charter;
pub mod dns;
mod guide;
mod job;
mod location;
mod porter;
mod roster;
mod site;
mod steward;
mod voters;

pub use account::{Account, Duty, Order, Promotion};
pub use balance::{Migration, Space};
pub use chart::Chart;
pub use charter::Charter;
pub use guide::{Guide, LEASE};
pub use job::{FIRST_JOB, Job, JobReport, Verdict};
pub use location::{Condition, Copy, Location};
pub use roster::{Phase, Roster, Seat, Stamp};
pub use site::{Link, Post, Site};
