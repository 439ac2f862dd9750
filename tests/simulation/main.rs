//! Tests of the object layer, the front ends and the mount's logic, on a whole stamp in one thread.
//! They need no mount. `WASCTL_SEEDS=N` or `FROM..TO` chooses the seeds of those that are random.
//!
//! This is an example rather than a test target, so that it is also a program: the long run of `hunt`.

// The lint's exception for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
// The program needs only the trials.
#![cfg_attr(not(test), allow(dead_code, unused_imports))]

mod access;
mod billing;
mod blobs;
mod copies;
mod files;
mod following;
mod groups;
mod hunt;
mod isolation;
mod keys;
mod leases;
mod lifetimes;
mod location;
mod machine;
mod model;
mod nodes;
mod policies;
mod queues;
mod quotas;
mod random;
mod rates;
mod sharing;
mod shipping;
mod snapshots;
mod stamp;
mod stamps;
mod tables;
mod tap;
mod throttling;
mod traces;
mod trial;
mod trials;
mod versions;
mod voyage;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    hunt::main()
}
