//! Ships accounts to other stamps, and keeps the copies that other stamps ship.
//!
//! A shipper works in rounds. It keeps a moment of the whole account, and sends what differs from the moment
//! before, bytes ahead of rows. The secondary writes that under its own timestamps, checks the result, keeps a
//! moment of its own and shows it to readers. A ledger on each stamp says which moments stand for each other.
//!
//! This layer does what it is told: who is primary is decided above it, and enforced below. `orders` write that
//! into the `ledger`, and a `keeper` starts whatever the ledger calls for. `primary` sends and `secondary` receives,
//! by `protocol`; both work with `moments`, and `walk` the changes between them.

mod flights;
mod keeper;
mod ledger;
mod moments;
mod orders;
mod primary;
mod protocol;
mod secondary;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
pub use primary::{Phase, Shipment};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use wasctl_frontend::FrontEnd;
use wasctl_host::Host;
use wasctl_objects::{AccountId, Gated};
use wasctl_partition::Partitions;
use wasctl_proto::{Address, Service};
use wasctl_stream::Streams;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    /// The same on every stamp.
    pub id: AccountId,
    pub name: String,
}

/// Another stamp.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peer {
    pub stamp: String,
    /// Some of its nodes. A shipper learns the others from them.
    pub nodes: Vec<Address>,
}

/// A node's part in replication. It is a cheap handle: clone it freely.
///
/// Each method acts on the node's own stamp, and can be cancelled and repeated, on any node. Each change of an
/// account's placement comes with a higher epoch, and a call that has been overtaken fails with `Fenced`.
#[derive(Clone)]
pub struct Geo(Arc<Shared>);

struct Shared {
    host: Host,
    streams: Streams,
    /// Rows are copied whatever the role, so this is not the gated way to them.
    partitions: Partitions,
    roles: Gated,
    front_end: Arc<FrontEnd>,
    flights: flights::Flights,
    places: Mutex<primary::Places>,
    gauges: primary::Gauges,
    /// For each other stamp, the bytes that may still be put on their way to it.
    windows: Mutex<BTreeMap<String, Arc<Semaphore>>>,
    policies: secondary::KnownPolicies,
}

impl Geo {
    /// Serves other stamps, and ships this node's share of the accounts, until the host stops.
    pub fn start(host: &Host, streams: Streams, roles: Gated, front_end: Arc<FrontEnd>) -> Self {
        let geo = Self(Arc::new(Shared {
            host: host.clone(),
            streams,
            partitions: Partitions::clone(&roles),
            roles,
            front_end,
            flights: Default::default(),
            places: Default::default(),
            gauges: Default::default(),
            windows: Default::default(),
            policies: Default::default(),
        }));
        host.serve(Service::Geo, geo.clone());
        host.spawn(keeper::keep_all(geo.clone()));
        let measured = geo.clone();
        host.metrics().gauges(move |readings| measured.read_gauges(readings));
        geo
    }

    /// A number that has never been used.
    fn fresh(&self) -> u64 {
        self.0.host.random(|rng| rng.random())
    }
}
