//! The wire contract of a stamp, and the client that speaks it.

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
pub use transport::{Handler, MAX_MESSAGE_BYTES, Message, Network, decode, encode};

/// The messages of the `.proto` files in `contract/`.
#[allow(clippy::large_enum_variant, clippy::doc_overindented_list_items, unreachable_pub)]
pub mod api {
    include!(concat!(env!("OUT_DIR"), "/wasctl.v1.rs"));
}
