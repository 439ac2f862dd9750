//! How the layers above reach partitions.

mod admin;
mod busiest;
mod changes;
mod evacuation;
mod garbage;
mod moments;
mod tallies;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::RwLock;
use rand::RngExt;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use wasctl_consensus::Leader;
use wasctl_host::Host;
use wasctl_proto::{Address, Backoff, Error, ErrorKind, Message, RequestId, Result, Service, Timestamp};
use wasctl_stream::Streams;

pub use self::changes::Changes;
pub use self::evacuation::Evacuation;
pub use self::tallies::{Outlived, PinnedTallies, TallyWatch};
use crate::clock::HybridClock;
use crate::name::{Key, KeyRange, Space, successor};
use crate::protocol::{ManagerRequest, Request, Route, ServerRequest};
use crate::server::{REQUEST_LIMIT, Server};
use crate::throttle::{Claim, Seat};
use crate::{NameRange, PartitionName, Table};

pub const MAX_SNAPSHOT_LIFETIME: Duration = Duration::from_hours(1);

/// How long a call is retried.
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// How long one voter is given, and how long the manager is sought.
const MANAGER_TRY: Duration = Duration::from_secs(2);
const MANAGER_LIMIT: Duration = Duration::from_secs(5);
/// While a server is silent, the map is looked at this often, in case it has been replaced.
const SILENCE: Duration = Duration::from_millis(300);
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
        let call = Request::Call { id, resent: false, pinned: None, claim: Claim::next(), head: request.head };
        self.send(name, call, request.data).await
    }

    /// Runs a procedure that only reads, at the time of a snapshot or a kept moment. Fails with `Expired` once that is gone.
    pub async fn call_at(&self, name: &PartitionName, snapshot: Timestamp, request: Message) -> Result<Message> {
        let (pinned, claim) = (Some(snapshot), Claim::next());
        let call = Request::Call { id: None, resent: false, pinned, claim, head: request.head };
        self.send(name, call, request.data).await
    }

    /// Keeps one moment of these names readable for `lifetime`. It has every commit that returned before
    /// this call, and of each transaction all or nothing.
    pub async fn snapshot(&self, table: Table, names: NameRange, lifetime: Duration) -> Result<Timestamp> {
        if lifetime > MAX_SNAPSHOT_LIFETIME {
            return Err(ErrorKind::TooLarge.because(format_args!("a snapshot lasts {MAX_SNAPSHOT_LIFETIME:?} at most")));
        }
        let pinned = self.pin_all(table, &names, lifetime).await?;
        if pinned.len() > 1 {
            // These carry this node's clock, so each partition durably passes the highest of the times.
            self.pin_all(table, &names, lifetime).await?;
        }
        Ok(pinned.into_iter().max().unwrap_or_default())
    }

    async fn pin_all(&self, table: Table, names: &NameRange, lifetime: Duration) -> Result<Vec<Timestamp>> {
        let (mut next, mut pinned) = (Some(names.start.clone()), Vec::new());
        while let Some(start) = next {
            let (at, end): (_, Option<Bytes>) = self.ask(&table.name(start), Request::Pin(lifetime)).await?;
            pinned.push(at);
            next = end.filter(|end| names.contains(end));
        }
        Ok(pinned)
    }

    /// The first marked names after `after`, among the partitions that this node serves. It is a hint:
    /// a transaction has to check what there is to do.
    pub async fn marked(
        &self,
        table: Table,
        after: Option<&PartitionName>,
        limit: usize,
    ) -> Result<Vec<PartitionName>> {
        let mut partitions = self.local().map(|server| server.serving()).unwrap_or_default();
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

    /// The node that had the name when this one last looked.
    pub fn server_of(&self, name: &PartitionName) -> Option<Address> {
        self.route(name).map(|route| route.server.address.clone())
    }

    pub(crate) fn clock(&self) -> &Arc<HybridClock> {
        &self.0.clock
    }

    pub(crate) fn attach(&self, server: &Arc<Server>) {
        self.0.local.get_or_init(|| Arc::downgrade(server));
    }

    fn local(&self) -> Option<Arc<Server>> {
        self.0.local.get()?.upgrade()
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, name: &PartitionName, request: Request) -> Result<T> {
        self.send(name, request, Bytes::new()).await?.unpack()
    }

    async fn send(&self, name: &PartitionName, mut request: Request, data: Bytes) -> Result<Message> {
        Key::first_of(Space::Rows, &name.bytes).check()?;
        let mut backoff = Backoff::within(CALL_LIMIT);
        loop {
            let route = self.route(name);
            let outcome = match (&route, self.local()) {
                (Some(route), Some(local)) if route.server.address == *self.0.host.address() => {
                    self.0
                        .host
                        .serving(Service::PartitionServer, local.handle(name, request.clone(), data.clone()))
                        .await
                }
                (Some(route), local) => {
                    let _seat = match (local, &mut request) {
                        (Some(local), Request::Call { claim: Some(claim), head, .. }) => {
                            local.seat_outgoing(name, head.len() + data.len(), claim).await?
                        }
                        _ => Seat::default(),
                    };
                    let message = Message::pack(&ServerRequest::Name(name.clone(), self.now(), request.clone()))?;
                    let limit = backoff.remaining().min(REQUEST_LIMIT + MANAGER_TRY);
                    Box::pin(self.call_server(route, message.with_data(data.clone()), limit)).await
                }
                (None, _) => {
                    Err(ErrorKind::Moved.because(format_args!("the table {} has no partition yet", name.table)))
                }
            };
            let error = match outcome {
                // `Busy` is for whoever made the request, to make it anew.
                Err(error) if error.is_transient() && error.kind != ErrorKind::Busy => error,
                outcome => return outcome,
            };
            if let Request::Call { resent, claim, .. } = &mut request {
                *resent |= error.kind == ErrorKind::Unavailable;
                claim.iter_mut().for_each(|claim| claim.may_be_refused &= !*resent);
            }
            Box::pin(self.recover(route.as_deref(), error, &mut backoff)).await?;
        }
    }

    /// Prepares another try after a failure along `route`, or gives up.
    async fn recover(&self, route: Option<&Route>, error: Error, backoff: &mut Backoff) -> Result<()> {
        let fetched = self.fetch_map().await;
        let moved = route.is_some_and(|route| !self.stands(route));
        if (moved && !backoff.remaining().is_zero()) || backoff.wait().await {
            return Ok(());
        }
        Err(ErrorKind::Unavailable.because(fetched.err().unwrap_or(error)))
    }

    /// Gives up as soon as the partition is seen to be elsewhere.
    async fn call_server(&self, route: &Route, request: Message, limit: Duration) -> Result<Message> {
        let replaced = async {
            while self.stands(route) {
                sleep(SILENCE).await;
                self.fetch_map().await.ok();
            }
            ErrorKind::Unavailable
                .because(format_args!("{} has lost partition {}", route.server.name, route.placement.id))
        };
        let reply = tokio::select! {
            biased;
            reply = self.0.host.call(&route.server.address, Service::PartitionServer, request, limit) => reply?,
            error = replaced => return Err(error),
        };
        let (clock, head) = reply.unpack()?;
        self.0.clock.observe(clock);
        Ok(Message { head, data: reply.data })
    }

    fn route(&self, name: &PartitionName) -> Option<Arc<Route>> {
        let map = self.0.map.read();
        let after = map.partition_point(|route| {
            (route.placement.table, &route.placement.names.start) <= (name.table, &name.bytes)
        });
        map[..after].last().filter(|route| route.placement.table == name.table).cloned()
    }

    fn stands(&self, route: &Route) -> bool {
        let now = self.route(&route.placement.table.name(route.placement.names.start.clone()));
        now.is_some_and(|now| (now.placement.id, &now.server.address) == (route.placement.id, &route.server.address))
    }

    /// The map as it was at some moment during this call. Callers that overlap share a fetch.
    async fn fetch_map(&self) -> Result<Arc<[Arc<Route>]>> {
        let called = Instant::now();
        let fetch = async {
            let mut fetched = self.0.fetched.lock().await;
            if fetched.is_none_or(|began| began <= called) {
                let began = Instant::now();
                let routes: Vec<Route> = self.ask_manager(&ManagerRequest::Map).await?;
                *self.0.map.write() = routes.into_iter().map(Arc::new).collect();
                *fetched = Some(began);
            }
            Ok(self.0.map.read().clone())
        };
        let silent =
            || ErrorKind::Unavailable.because("the stamp's voters have no leader; a majority of them has to be up");
        tokio::time::timeout(MANAGER_LIMIT, fetch).await.unwrap_or_else(|_| Err(silent()))
    }

    async fn ask_manager<T: DeserializeOwned>(&self, request: &ManagerRequest) -> Result<T> {
        self.ask_manager_within(request, MANAGER_TRY, MANAGER_LIMIT).await
    }

    pub(crate) async fn ask_manager_within<T: DeserializeOwned>(
        &self,
        request: &ManagerRequest,
        each_try: Duration,
        in_all: Duration,
    ) -> Result<T> {
        self.0.leader.call(Service::PartitionManager, Message::pack(request)?, each_try, in_all).await?.unpack()
    }
}
