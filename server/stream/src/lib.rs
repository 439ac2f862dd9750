//! The stream layer: append-only, replicated extents, and streams that list them.
//!
//! Nothing here knows what the bytes mean. There are three parts, which call each other only by `protocol`:
//!
//! - `client`: [`Streams`] and [`Writer`], for the layers above. Appends and reads go straight to extent nodes.
//! - `node`: the extent node, which keeps files on this node's disks.
//! - `manager`: on the Raft group, records where each extent is, and has it sealed, repaired, moved and coded.
//!
//! A **piece** is one file on one disk: a replica of an extent, or a fragment of a coded one. Both are made of
//! `block`s, and both readers and repairs get them through the `fetcher`.

mod allowance;
mod block;
mod chore;
mod claims;
mod client;
mod coding;
mod fetcher;
mod manager;
mod metrics;
mod node;
pub mod points;
mod policy;
mod protocol;
mod report;
mod span;
mod suspects;
mod topology;

pub use chore::{Action, Chore, Plan, Task};
pub use client::{MAX_EXTENT_BYTES, MAX_RECORD_BYTES, Scan, Streams, Writer};
pub use coding::Code;
pub use manager::{StreamState, start_stream_manager};
pub use node::{ExtentNode, JOURNAL_BYTES, NodeSetup, OPEN_FILES, format_disk, start_extent_node};
pub use policy::{Coding, Copies, DEFAULT_POLICY, Policy, Settings, Strategy, WriteLevel};
pub use report::{
    Capacity, CopyHealth, CopyReport, DiskFault, DiskReport, DiskUsage, ExtentReport, Listed, NodeReport, StreamReport,
    StreamSummary, Survey,
};
pub use span::Span;
pub use topology::{DiskId, Member, Target};
