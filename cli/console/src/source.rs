//! What the pages are made from. No question waits for long, and the last good answer outlives the stamp.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use wasctl_proto::admin::{AdminCall, AdminClient};
use wasctl_proto::api::{
    AdminRequest, GetStatus, GetTop, GetTraffic, JobInfo, ListJobs, ListPartitions, NodeInfo, PartitionInfo, Ping,
    StampStatus, Top, TrafficHistory,
};
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Error, ErrorKind, Message, Network, Result, Service, Timestamp};

use crate::{command, format};

const PATIENCE: Duration = Duration::from_secs(1);
/// A node says after five seconds that it finds no leader, which tells more than silence.
const QUESTION_LIMIT: Duration = Duration::from_secs(6);
const PING_LIMIT: Duration = Duration::from_millis(500);
const NODE_LIMIT: Duration = Duration::from_secs(2);
const ANSWER_KEPT: Duration = Duration::from_secs(1);
/// A failure that was slow to come is kept for longer, so that only one page in several waits for it.
const SLOW_FAILURE_KEPT: Duration = Duration::from_secs(8);
/// Load is the difference between two counts, which have to be this near to each other, and this far apart.
const FARTHEST_COUNTS: Duration = Duration::from_secs(30);
const NEAREST_COUNTS: Duration = Duration::from_millis(400);

/// The stamp that a console shows.
pub struct Target {
    pub name: String,
    /// It presents the admin credential.
    pub network: Arc<dyn Network>,
    pub endpoints: Vec<Address>,
    /// What makes a `wasctl` command act on this stamp.
    pub arguments: Vec<String>,
    /// Whether `wasctl node start` and `wasctl up` run its nodes.
    pub is_local: bool,
}

pub(crate) struct Source {
    pub(crate) target: Target,
    clients: Mutex<Clients>,
    status: Watched<StampStatus>,
    jobs: Watched<Vec<JobInfo>>,
    partitions: Watched<Vec<Partition>>,
    counts: Mutex<Option<Counts>>,
    top: Watched<Top>,
}

#[derive(Clone)]
struct Clients {
    endpoints: Vec<Address>,
    admin: AdminClient,
    front: Client,
}

pub(crate) struct Partition {
    pub(crate) info: PartitionInfo,
    /// Requests a second. None while it is not served, and just after it has moved.
    pub(crate) rate: Option<f64>,
}

/// The requests of each partition, by its id and epoch.
struct Counts(Instant, BTreeMap<(u64, u64), u64>);

/// The last good answer, and why there is no later one.
pub(crate) struct Seen<T> {
    pub(crate) last: Option<(Arc<T>, Timestamp)>,
    pub(crate) error: Option<Error>,
}

impl<T> Seen<T> {
    pub(crate) fn value(&self) -> Option<&T> {
        self.last.as_ref().map(|(value, _)| &**value)
    }

    pub(crate) fn current(&self) -> Option<&T> {
        self.value().filter(|_| self.error.is_none())
    }
}

/// With the time until which it is not asked for again.
struct Watched<T>(tokio::sync::Mutex<(Seen<T>, Instant)>);

impl<T> Watched<T> {
    fn new() -> Self {
        Self((Seen { last: None, error: None }, Instant::now()).into())
    }

    async fn get(&self, fetch: impl Future<Output = Result<T>>) -> Seen<T> {
        let (seen, until) = &mut *self.0.lock().await;
        let began = Instant::now();
        if began >= *until {
            match in_time(fetch).await {
                Ok(value) => *seen = Seen { last: Some((value.into(), format::now())), error: None },
                Err(error) => seen.error = Some(error),
            }
            let was_slow = seen.error.is_some() && began.elapsed() > 2 * PATIENCE;
            *until = Instant::now() + if was_slow { SLOW_FAILURE_KEPT } else { ANSWER_KEPT };
        }
        Seen { last: seen.last.clone(), error: seen.error.clone() }
    }
}

pub(crate) async fn in_time<T>(question: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Err(ErrorKind::Unavailable.because(format_args!("no answer came in {QUESTION_LIMIT:?}")));
    timeout(QUESTION_LIMIT, Box::pin(question)).await.unwrap_or_else(late)
}

impl Clients {
    fn new(network: &Arc<dyn Network>, endpoints: Vec<Address>) -> Self {
        let admin = AdminClient::new(network.clone(), endpoints.clone(), PATIENCE);
        Self { admin, front: Client::new(network.clone(), endpoints.clone(), QUESTION_LIMIT), endpoints }
    }
}

impl Source {
    pub(crate) fn new(target: Target) -> Self {
        Self {
            clients: Clients::new(&target.network, target.endpoints.clone()).into(),
            target,
            status: Watched::new(),
            jobs: Watched::new(),
            partitions: Watched::new(),
            counts: Mutex::default(),
            top: Watched::new(),
        }
    }

    /// `wasctl WORDS`, for this stamp.
    pub(crate) fn command(&self, words: &[&str]) -> String {
        let arguments = self.target.arguments.iter().map(String::as_str);
        command::line(["wasctl"].into_iter().chain(arguments).chain(words.iter().copied()))
    }

    pub(crate) fn front(&self) -> Client {
        self.clients.lock().front.clone()
    }

    pub(crate) async fn ask<C: AdminCall>(&self, call: C) -> Result<C::Answer> {
        in_time(async { self.admin().await.call(call).await }).await
    }

    /// A client keeps to one node, and would wait for longer than a page can if that has frozen.
    async fn admin(&self) -> AdminClient {
        let admin = self.clients.lock().admin.clone();
        if timeout(PING_LIMIT, admin.call(Ping {})).await.is_ok() {
            return admin;
        }
        let mut clients = self.clients.lock();
        *clients = Clients::new(&self.target.network, clients.endpoints.clone());
        clients.admin.clone()
    }

    pub(crate) async fn status(&self) -> Seen<StampStatus> {
        self.status.get(async { self.ask(GetStatus {}).await.inspect(|status| self.learn(&status.nodes)) }).await
    }

    fn learn(&self, nodes: &[NodeInfo]) {
        let mut endpoints: Vec<_> = nodes.iter().map(|node| Address::new(&node.address)).collect();
        endpoints.sort();
        let mut clients = self.clients.lock();
        if !endpoints.is_empty() && endpoints != clients.endpoints {
            *clients = Clients::new(&self.target.network, endpoints);
        }
    }

    /// Of a stamp that does not answer, a node is up if it answers for itself.
    pub(crate) async fn nodes(&self, status: &Seen<StampStatus>) -> Vec<NodeInfo> {
        if let Some(status) = status.current() {
            return status.nodes.clone();
        }
        let known = status.value().map_or(&[][..], |status| &status.nodes);
        let roll_call = self.traffic(None, GetTraffic { start: 0, step_seconds: 1, steps: 0 }).await;
        let node = |(address, answer): (Address, Option<TrafficHistory>)| {
            let (address, up) = (address.to_string(), answer.is_some());
            let mut known = known.iter().find(|node| node.address == address).cloned();
            // Its disks were missed only because it was.
            known.iter_mut().filter(|node| up && !node.up).for_each(|node| node.disks.clear());
            let name = answer.map_or_else(|| address.clone(), |answer| answer.node);
            NodeInfo { up, leader: false, ..known.unwrap_or(NodeInfo { name, address, ..NodeInfo::default() }) }
        };
        roll_call.into_iter().map(node).collect()
    }

    /// Asks one node, or each, directly, so that it needs no quorum.
    pub(crate) async fn traffic(&self, of: Option<&str>, call: GetTraffic) -> Vec<(Address, Option<TrafficHistory>)> {
        let nodes = of.map_or_else(|| self.clients.lock().endpoints.clone(), |address| vec![Address::new(address)]);
        let request = &Message::from_proto(&AdminRequest { call: Some(call.into_request()) });
        let ask = |node: Address| async move {
            let reply = self.target.network.call(&node, Service::Admin, request.clone(), NODE_LIMIT).await;
            (node, reply.and_then(|reply| reply.to_proto()).ok())
        };
        join_all(nodes.into_iter().map(ask).collect::<Vec<_>>()).await
    }

    pub(crate) async fn top(&self) -> Seen<Top> {
        self.top.get(self.ask(GetTop {})).await
    }

    /// The latest first.
    pub(crate) async fn jobs(&self) -> Seen<Vec<JobInfo>> {
        self.jobs.get(async { Ok(self.ask(ListJobs {}).await?.jobs.into_iter().rev().collect()) }).await
    }

    /// By table, and then in key order.
    pub(crate) async fn partitions(&self) -> Seen<Vec<Partition>> {
        let measure = async {
            if self.counts.lock().as_ref().is_none_or(|Counts(at, _)| at.elapsed() > FARTHEST_COUNTS) {
                self.count().await?;
                sleep(NEAREST_COUNTS).await;
            }
            self.count().await
        };
        self.partitions.get(measure).await
    }

    async fn count(&self) -> Result<Vec<Partition>> {
        // The servers that answer do so at once, however long the list then waits for one that does not.
        let now = Instant::now();
        let partitions = self.ask(ListPartitions {}).await?.partitions;
        let counts = partitions.iter().filter_map(|info| Some(((info.id, info.epoch), info.load?.requests)));
        let before = self.counts.lock().replace(Counts(now, counts.collect()));
        let rate = |info: &PartitionInfo| {
            let Counts(then, counts) = before.as_ref()?;
            let requests = info.load?.requests.checked_sub(*counts.get(&(info.id, info.epoch))?)?;
            Some(requests as f64 / (now - *then).as_secs_f64())
        };
        Ok(partitions.into_iter().map(|info| Partition { rate: rate(&info), info }).collect())
    }
}
