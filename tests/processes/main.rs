//! Tests of the `wasctl` binary: real processes, real sockets, real mounts.

// The lint's exception for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bad_input;
mod billing;
mod clients;
mod commands;
mod copying;
mod crashes;
mod docs;
mod extents;
mod faults;
mod first_run;
mod following;
mod groups;
mod harness;
mod hosts;
mod installing;
mod keys;
mod logs;
mod manual;
mod membership;
mod mounting;
mod partitions;
mod policies;
mod posix;
mod queues;
mod snapshots;
mod stamps;
mod tables;
mod versions;
