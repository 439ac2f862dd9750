//! Blobs, tables and queues, with their snapshots, versions and policies.

mod blobs;
mod fsck;
mod keys;
mod policies;
mod queues;
mod snapshots;
mod tables;
mod versions;
