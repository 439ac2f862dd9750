//! A simulated stamp, with the account `home` and its container `files`.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::format::Writer;
use wasctl_consensus::Leader;
use wasctl_frontend::FrontEnd;
use wasctl_fuse::PATIENCE;
use wasctl_host::sim::{self, World};
use wasctl_partition::{PartitionReport, Partitions, Table};
use wasctl_proto::admin::AdminClient;
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Credential, ExtentId, NodeId, Secret};
use wasctl_stream::Streams;

pub(crate) use super::nodes::{NODES, address};
use super::nodes::{Nodes, Shape, admin_key};
use super::tap::Tap;

const BLOBS: Table = Table::new("blob");

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) world: World,
    pub(crate) nodes: Nodes,
    pub(crate) streams: Streams,
    pub(crate) partitions: Partitions,
}

thread_local! {
    static STARTED: Instant = Instant::now();
}

/// Simulated seconds, from the start of this thread's first scenario, and the request that the line is about.
fn log_time(line: &mut Writer<'_>) -> fmt::Result {
    write!(line, "{:7.3}", STARTED.with(Instant::elapsed).as_secs_f64())?;
    wasctl_proto::TraceId::current().iter().try_for_each(|request| write!(line, " {request}"))
}

/// Runs a scenario on a new stamp of three nodes. `RUST_LOG` shows what is logged.
pub(crate) fn simulate<T>(seed: u64, scenario: impl AsyncFnOnce(Stamp) -> T) -> T {
    simulate_on(seed, Shape::default(), scenario)
}

pub(crate) fn simulate_on<T>(seed: u64, shape: Shape, scenario: impl AsyncFnOnce(Stamp) -> T) -> T {
    simulate_world(seed, async |world| {
        let stamp = Stamp::of(&world, Nodes::found(&world, shape).await);
        stamp.admin().create_account("home").await.unwrap();
        stamp.client("home").await.create_container("files").await.unwrap();
        Box::pin(scenario(stamp)).await
    })
}

/// Runs a scenario that founds its own stamps.
pub(crate) fn simulate_world<T>(seed: u64, scenario: impl AsyncFnOnce(World) -> T) -> T {
    let filter = EnvFilter::new(std::env::var("RUST_LOG").unwrap_or("off".into()));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_test_writer().with_ansi(false);
    log.with_timer(log_time as fn(&mut Writer<'_>) -> fmt::Result).try_init().ok();
    sim::run(seed, async |world| {
        STARTED.with(|_| ());
        Box::pin(scenario(world)).await
    })
}

impl Stamp {
    /// A handle on a stamp that runs already.
    pub(crate) fn of(world: &World, nodes: Nodes) -> Self {
        let host = world.boot(&Address::new(format!("operator of {}", nodes.addresses()[0])));
        let leader = Leader::new(host.clone(), nodes.addresses());
        let (streams, partitions) = (Streams::new(host.clone(), leader.clone()), Partitions::new(host, leader));
        Self { world: world.clone(), nodes, streams, partitions }
    }

    pub(crate) fn crash(&self, node: u64) {
        self.world.crash(&address(node));
    }

    pub(crate) fn crash_all(&self) {
        self.nodes.numbers().into_iter().for_each(|node| self.crash(node));
    }

    pub(crate) fn front_end(&self) -> Arc<FrontEnd> {
        self.nodes.latest_runs()[0].front_end.clone()
    }

    /// The files' invariants hold, and the tallies are right.
    pub(crate) async fn check(&self) {
        let checked = self.front_end().objects().check_files(Default::default()).await.unwrap();
        assert!(checked.inodes > 1 && checked.findings.is_empty(), "{checked:?}");
        assert_eq!(self.front_end().objects().recount().await.unwrap().findings, [""; 0]);
    }

    pub(crate) async fn restart_the_dead(&self) {
        self.nodes.restart_the_dead().await;
    }

    pub(crate) fn admin(&self) -> Client {
        self.connect("admin", Credential::Admin(admin_key())).0
    }

    pub(crate) fn operator(&self) -> AdminClient {
        let network = self.world.client(&Address::new("admin"), Credential::Admin(admin_key()));
        AdminClient::new(network, self.nodes.addresses(), Duration::from_secs(10))
    }

    pub(crate) async fn key(&self, account: &str) -> Credential {
        Credential::Account {
            name: account.into(),
            key: Secret::new(&self.admin().account(account).await.unwrap().key),
        }
    }

    pub(crate) async fn client(&self, account: &str) -> Client {
        self.connect("client", self.key(account).await).0
    }

    /// A client on the machine `name`, and a record of its calls.
    pub(crate) fn connect(&self, name: &str, credential: Credential) -> (Client, Arc<Tap>) {
        let tap = Arc::new(Tap::new(self.world.client(&Address::new(name), credential)));
        let mut random = StdRng::seed_from_u64(self.world.random(|rng| rng.random()));
        let mut endpoints = self.nodes.addresses();
        if self.nodes.shape.clients_scatter {
            endpoints.shuffle(&mut random);
        }
        (Client::with_random(tap.clone(), endpoints, PATIENCE, random), tap)
    }

    pub(crate) async fn blob_partitions(&self) -> Vec<PartitionReport> {
        self.partitions.list().await.unwrap().into_iter().filter(|partition| partition.table == BLOBS).collect()
    }

    /// The bytes of the Blob table's rows and of the content that they point to.
    pub(crate) async fn live_bytes(&self) -> u64 {
        let live =
            |partition: &PartitionReport| partition.stats.as_ref().map_or(u32::MAX.into(), |stats| stats.live_bytes);
        self.blob_partitions().await.iter().map(live).sum()
    }

    /// The length of all extents, each counted once.
    pub(crate) async fn stored_bytes(&self) -> usize {
        self.streams.extents(ExtentId(0)).await.unwrap().iter().map(|extent| extent.length as usize).sum()
    }

    /// Splits the Blob table once more, if it can, and moves the upper part to another node.
    pub(crate) async fn split_and_move(&self) {
        let Some(largest) = self
            .blob_partitions()
            .await
            .into_iter()
            .max_by_key(|part| part.stats.as_ref().map(|stats| stats.live_bytes))
        else {
            return;
        };
        if let Ok([_, upper]) = self.partitions.split(largest.id, None).await {
            self.partitions.move_to(upper, NodeId(largest.server.id.0 % NODES + 1)).await.ok();
        }
    }

    pub(crate) async fn collect_garbage(&self) {
        for node in self.nodes.latest_runs() {
            node.front_end.release_garbage().await.unwrap();
        }
        self.partitions.collect_garbage().await.unwrap();
    }

    pub(crate) async fn until(&self, what: &str, holds: impl AsyncFn() -> bool) {
        for _ in 0..600 {
            if holds().await {
                return;
            }
            sleep(Duration::from_millis(250)).await;
        }
        panic!("it never came about that {what}");
    }
}

/// The same bytes for the same seed, and never a zero among them.
pub(crate) fn content(seed: u64, length: usize) -> Vec<u8> {
    let mut rng = StdRng::seed_from_u64(seed);
    let block: Vec<u8> = (0..length.min(251)).map(|_| rng.random_range(1..=u8::MAX)).collect();
    let mut bytes = block.repeat(length.div_ceil(251));
    bytes.truncate(length);
    bytes
}
