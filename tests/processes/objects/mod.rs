//! Blobs, tables and queues, with their snapshots, versions and policies.

mod policies;
mod queues;
mod snapshots;
mod tables;
mod versions;
