//! How mounts share files: `locks` on them, and `leases` on directories, which `recalls` take back before a change.

mod leases;
mod locks;
pub(super) mod recalls;
