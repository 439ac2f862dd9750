//! What a mount promises. docs/mount.md names the test of each promise.

mod files;
mod leases;
mod lifetimes;
mod model;
pub(crate) mod random;
mod sharing;
