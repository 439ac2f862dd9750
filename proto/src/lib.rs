//! The wire contract of a stamp, and the clients that speak it. Every other crate builds on this one.
//!
//! - [`api`] has the messages, generated from `contract/`. Ids, errors and credentials are at the top level.
//! - A [`Network`] sends one [`Message`] once, and a [`Handler`] answers it. [`net`] implements both ends over TCP,
//!   and the simulation has its own.
//! - [`front`] and [`admin`] are the clients above that. They choose a node, and retry.

pub mod admin;
mod backoff;
mod credential;
mod door;
mod error;
pub mod front;
mod ids;
pub mod net;
mod shares;
mod trace;
mod transport;

pub use api::{ErrorKind, Service};
pub use backoff::Backoff;
pub use credential::{Credential, Secret};
pub use door::{Door, monitor_address, monitor_port};
pub use error::{Error, Result};
pub use ids::{Address, Epoch, ExtentId, NodeId, PartitionId, RequestId, Timestamp};
pub use shares::{Share, Shares};
pub use trace::{TraceId, traced, traced_now};
pub use transport::{Handler, MAX_MESSAGE_BYTES, Message, Network, answer_within, decode, encode};

/// The messages of the `.proto` files in `contract/`.
#[allow(clippy::large_enum_variant, clippy::doc_overindented_list_items, unreachable_pub)]
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/wasctl.v1.rs"));
}
