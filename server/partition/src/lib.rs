//! The partition layer: ordered key ranges with transactions, kept in streams.
//!
//! The layer above registers a [`Procedure`] for each [`Table`] with [`start_server`], and calls it
//! through [`Partitions`]. The voters run [`start_manager`] over a [`PartitionMap`].
//!
//! A call goes down through these modules, and `protocol` has the messages between nodes:
//!
//! | Module | Does |
//! |---|---|
//! | `client` | finds the server of a name, and retries |
//! | `server`, `throttle` | hold the lease, load partitions, and let calls in |
//! | `transaction` | runs the procedure, and commits what it wrote |
//! | `engine` | is one loaded partition: its log, its conflicts and its upkeep |
//! | `store` | keeps versions of rows, in memory and in checkpoints |
//!
//! The one way back up is a transaction that reaches into another partition, which it does as a client.
//!
//! A split asks the engine for its middle (`client/admin.rs`), and is one change of the map (`manager/map.rs`). The
//! server learns of it from its next heartbeat, and loads the halves from the parent's streams (`engine/load.rs`).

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

pub use client::{Changes, Evacuation, MAX_PIN_LIFETIME, Outlived, Partitions, PinnedTallies, TallyWatch};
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
