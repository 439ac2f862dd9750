//! The stream layer: append-only, replicated extents, and streams that list them.
//!
//! A node runs an extent node for its disks and, on the Raft group, a part of the stream manager. The
//! layers above use [`Streams`]. Nothing here knows what the bytes mean.

mod allowance;
mod block;
mod chore;
mod claims;
mod client;
mod coding;
mod location;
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
