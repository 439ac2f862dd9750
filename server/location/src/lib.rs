//! The location service: which stamps are joined, and which of them hold each account.
//!
//! It is a Raft group of its own, whose state is the `Atlas`. Its leader, the `Steward`, carries out what the atlas
//! says by calling on each stamp's [`Site`]. Every node keeps a [`Chart`] of it through its [`Guide`], and a fresh
//! chart is that node's lease. None of this runs on a stamp that was never joined to another.

mod account;
mod atlas;
mod balance;
mod chart;
mod charter;
pub mod dns;
mod founding;
mod guide;
mod job;
mod location;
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
