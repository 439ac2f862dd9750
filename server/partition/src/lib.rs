//! The partition layer: ordered key ranges with transactions, kept in streams.
//!
//! The layer above registers a [`Procedure`] for each [`Table`] with [`start_server`], and calls it
//! through [`Partitions`]. The voters run [`start_manager`] over a [`PartitionMap`].

mod client;
mod clock;
mod engine;
mod manager;
mod metrics;
mod moment;
mod name;
mod outcome;
pub mod points;
mod protocol;
mod report;
mod row;
mod server;
mod store;
mod tally;
mod throttle;
mod transaction;
mod tuning;

pub use client::{Changes, Evacuation, MAX_SNAPSHOT_LIFETIME, Outlived, Partitions, PinnedTallies, TallyWatch};
pub use manager::{Balancing, PartitionMap, Step, start_manager};
pub use moment::{ANCHOR_GRACE, Anchor, Change, Guard, Kind, Moment, Ranges, Side};
pub use name::{MAX_NAME_BYTES, MAX_ROW_KEY_BYTES, NameRange, PartitionName, RowRange, Table};
pub use outcome::OUTCOME_LIFETIME;
pub use report::{Collected, PartitionReport, PartitionStats, Problem};
pub use row::{Blob, MAX_ROW_BYTES, Row};
pub use server::start_server;
pub use tally::{Share, Weight};
pub use throttle::{Busiest, BusyOwner, Calls, Counts, Demand, Rates, Seat, for_client, note_begun};
pub use transaction::{MAX_TRANSACTION_BYTES, Note, Page, Procedure, TablePage, Transaction};
pub use tuning::Tuning;
