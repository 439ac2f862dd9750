//! Tests of the object layer, the front ends and the mount's logic, on a whole stamp in one thread.
//! They need no mount. `WASCTL_SEEDS=N` or `FROM..TO` chooses the seeds of those that are random.
//!
//! This is an example rather than a test target, so that it is also a program: the long run of `trials::hunt`.

// The lint's exception for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
// The program needs only the trials.
#![cfg_attr(not(test), allow(dead_code, unused_imports))]

mod harness;
mod mount;
mod objects;
mod stamps;
mod tenants;
mod traces;
mod trials;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    trials::hunt::main()
}
