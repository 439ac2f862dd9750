//! Tests of the object layer, the front ends and the mount's logic, on a whole stamp in one thread.
//! They need no mount. `WASCTL_SEEDS=N` or `FROM..TO` chooses the seeds of those that are random.

// The lint's exception for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod blobs;
mod files;
mod leases;
mod lifetimes;
mod machine;
mod model;
mod policies;
mod queues;
mod random;
mod sharing;
mod stamp;
mod tables;
