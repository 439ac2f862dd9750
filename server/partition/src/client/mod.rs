//! How the layers above reach partitions. [`Partitions`] has its calls in one module for each subject, and they all
//! travel by `routing`.

mod admin;
mod busiest;
mod changes;
mod evacuation;
mod garbage;
mod measure;
mod moments;
mod routing;
mod survey;
mod tallies;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::RwLock;
use rand::RngExt;
use tokio::sync::Mutex;
use tokio::time::Instant;
use wasctl_consensus::Leader;
use wasctl_host::Host;
use wasctl_proto::{Message, RequestId, Result, Timestamp};
use wasctl_stream::Streams;

pub use self::changes::{Changes, Outlived};
pub use self::evacuation::Evacuation;
pub use self::moments::MAX_PIN_LIFETIME;
pub use self::tallies::{PinnedTallies, TallyWatch};
use crate::clock::HybridClock;
use crate::engine::Partition;
use crate::name::{KeyRange, Space, successor};
use crate::protocol::{Route, Work};
use crate::server::Server;
use crate::throttle::Claim;
use crate::{NameRange, PartitionName, Table};

/// How long a call is retried.
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// A client's timestamp cannot take the clock further ahead of the calendar than this.
const MOST_SKEW: Duration = Duration::from_mins(1);

/// A node's way into the partition layer. It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Partitions(Arc<Shared>);

struct Shared {
    host: Host,
    leader: Leader,
    streams: Streams,
    clock: Arc<HybridClock>,
    /// In key order.
    map: RwLock<Arc<[Arc<Route>]>>,
    /// When the last fetch of the map that succeeded began. Locked during a fetch.
    fetched: Mutex<Option<Instant>>,
    local: OnceLock<Weak<Server>>,
    client: u64,
    sequence: AtomicU64,
}

impl Partitions {
    pub fn new(host: Host, leader: Leader) -> Self {
        Self(Arc::new(Shared {
            streams: Streams::new(host.clone(), leader.clone()),
            leader,
            clock: HybridClock::new(host.clone()).into(),
            map: RwLock::default(),
            fetched: Mutex::default(),
            local: OnceLock::new(),
            client: host.random(|rng| rng.random()),
            sequence: AtomicU64::new(0),
            host,
        }))
    }

    /// Runs the table's procedure on the server that has `name`, and retries for half a minute.
    ///
    /// With an `id`, the request is carried out once, however often it is sent within
    /// [`OUTCOME_LIFETIME`](crate::OUTCOME_LIFETIME). After `Unavailable` it may or may not have been.
    pub async fn call(&self, name: &PartitionName, id: Option<RequestId>, request: Message) -> Result<Message> {
        let call = Work::Call { id, resent: false, pinned: None, claim: Claim::next(), head: request.head };
        self.send(name, call, request.data).await
    }

    /// Runs a procedure that only reads, at the time of a pin or a kept moment. Fails with `Expired` once that is gone.
    pub async fn call_at(&self, name: &PartitionName, at: Timestamp, request: Message) -> Result<Message> {
        let (pinned, claim) = (Some(at), Claim::next());
        let call = Work::Call { id: None, resent: false, pinned, claim, head: request.head };
        self.send(name, call, request.data).await
    }

    /// The first marked names after `after`, among the partitions that this node serves. It is a hint:
    /// a transaction has to check what there is to do.
    pub async fn marked(
        &self,
        table: Table,
        after: Option<&PartitionName>,
        limit: usize,
    ) -> Result<Vec<PartitionName>> {
        let mut partitions = self.served_here();
        partitions.retain(|partition| partition.table == table);
        partitions.sort_by_key(|partition| partition.names.start.clone());
        let wanted = NameRange { start: after.map(|name| successor(&name.bytes)).unwrap_or_default(), end: None };
        let mut names = Vec::new();
        for partition in partitions {
            let range = KeyRange::of_names(Space::Marks, &wanted.intersect(&partition.names));
            let found = partition.glance(&range, limit - names.len()).await?;
            names.extend(found.rows.into_iter().map(|(key, _)| table.name(key.name)));
            if found.next.is_some() {
                break;
            }
        }
        Ok(names)
    }

    /// The stamp's time, as this node knows it. No reply that the node has seen was committed later.
    pub fn now(&self) -> Timestamp {
        self.0.clock.now()
    }

    /// Makes later commits come after a time that a client has seen.
    pub fn observe(&self, seen: Timestamp) {
        self.0.clock.observe(seen.min(self.0.host.wall_time().plus(MOST_SKEW)));
    }

    /// An id for a request that this node makes of its own accord.
    pub fn request_id(&self) -> RequestId {
        RequestId {
            issued: self.now(),
            client: self.0.client,
            sequence: self.0.sequence.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(crate) fn clock(&self) -> &Arc<HybridClock> {
        &self.0.clock
    }

    pub(crate) fn attach(&self, server: &Arc<Server>) {
        self.0.local.get_or_init(|| Arc::downgrade(server));
    }

    fn served_here(&self) -> Vec<Arc<Partition>> {
        self.local().map(|server| server.serving()).unwrap_or_default()
    }

    fn local(&self) -> Option<Arc<Server>> {
        self.0.local.get()?.upgrade()
    }
}
