//! Tests of the `wasctl` binary: real processes, real sockets, real mounts.

// The lint's exception for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cli;
mod clients;
mod docs;
mod faults;
mod harness;
mod mount;
mod objects;
mod operating;
mod stamps;
mod tenants;
