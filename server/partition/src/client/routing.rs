//! Finds the server of a name, and tries again when that fails or the partition has moved.
//!
//! The node's copy of the map is fetched anew only after a failure, so it may be of any age.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use wasctl_proto::{Address, Backoff, Error, ErrorKind, Message, PartitionId, Result, Service};
use wasctl_stream::Member;

use super::{CALL_LIMIT, Partitions};
use crate::manager::Placement;
use crate::name::{Key, Space};
use crate::protocol::{ManagerRequest, Request, Route, ServerRequest, Work};
use crate::server::REQUEST_LIMIT;
use crate::throttle::Seat;
use crate::{PartitionName, Table};

/// How long one voter is given, and how long the manager is sought.
pub(super) const MANAGER_TRY: Duration = Duration::from_secs(2);
const MANAGER_LIMIT: Duration = Duration::from_secs(5);
/// While a server is silent, the map is looked at this often, in case it has been replaced.
const SILENCE: Duration = Duration::from_millis(300);

impl Partitions {
    /// The node that had the name when this one last looked.
    pub fn server_of(&self, name: &PartitionName) -> Option<Address> {
        self.route(name).map(|route| route.server.address.clone())
    }

    /// Where the name was when this node last looked.
    pub fn partition_of(&self, name: &PartitionName) -> Option<(PartitionId, Member)> {
        self.route(name).map(|route| (route.placement.id, route.server.clone()))
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, name: &PartitionName, request: Request) -> Result<T> {
        self.send(name, Work::Own(request), Bytes::new()).await?.unpack()
    }

    pub(super) async fn send(&self, name: &PartitionName, mut request: Work, data: Bytes) -> Result<Message> {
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
                        (Some(local), Work::Call { claim: Some(claim), head, .. }) => {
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
            if let Work::Call { resent, claim, .. } = &mut request {
                *resent |= error.kind == ErrorKind::Unavailable;
                claim.iter_mut().for_each(|claim| claim.may_be_refused &= !*resent);
            }
            Box::pin(self.recover(route.as_deref(), error, &mut backoff)).await?;
        }
    }

    /// Prepares another try after a failure along `route`, or gives up.
    pub(super) async fn recover(&self, route: Option<&Route>, error: Error, backoff: &mut Backoff) -> Result<()> {
        let fetched = self.fetch_map().await;
        let moved = route.is_some_and(|route| !self.stands(route));
        if (moved && !backoff.remaining().is_zero()) || backoff.wait().await {
            return Ok(());
        }
        Err(ErrorKind::Unavailable.because(fetched.err().unwrap_or(error)))
    }

    /// Gives up as soon as the partition is seen to be elsewhere.
    pub(super) async fn call_server(&self, route: &Route, request: Message, limit: Duration) -> Result<Message> {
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

    pub(super) fn route(&self, name: &PartitionName) -> Option<Arc<Route>> {
        let map = self.0.map.read();
        let after = map.partition_point(|route| {
            (route.placement.table, &route.placement.names.start) <= (name.table, &name.bytes)
        });
        map[..after].last().filter(|route| route.placement.table == name.table).cloned()
    }

    /// Whether the map still has the same partition on the same server.
    fn stands(&self, route: &Route) -> bool {
        let now = self.route(&route.placement.table.name(route.placement.names.start.clone()));
        now.is_some_and(|now| (now.placement.id, &now.server.address) == (route.placement.id, &route.server.address))
    }

    /// By a fresh map.
    pub(super) async fn placement_of(&self, table: Table, name: &[u8]) -> Result<Placement> {
        let map = self.fetch_map().await?;
        let mut placements = map.iter().map(|route| &route.placement);
        let placement = placements.find(|found| found.table == table && found.names.contains(name));
        placement.cloned().ok_or_else(|| ErrorKind::Unavailable.because("the table has no partition yet"))
    }

    /// The map as it was at some moment during this call. Callers that overlap share a fetch.
    pub(super) async fn fetch_map(&self) -> Result<Arc<[Arc<Route>]>> {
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

    pub(super) async fn ask_manager<T: DeserializeOwned>(&self, request: &ManagerRequest) -> Result<T> {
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
