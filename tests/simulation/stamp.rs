//! Three simulated nodes, with the account `home` and its container `files`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep, sleep_until};
use tracing_subscriber::EnvFilter;
use wasctl_consensus::{GroupBuilder, Leader, Store};
use wasctl_frontend::FrontEnd;
use wasctl_fuse::PATIENCE;
use wasctl_host::sim::{self, World};
use wasctl_partition::{PartitionReport, Partitions, Table, Tuning, start_manager, start_server};
use wasctl_proto::api::FrontRequest;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Credential, Message, Network, NodeId, Result, Secret, Service};
use wasctl_stream::{Member, NodeSetup, Streams, format_disk, start_extent_node, start_stream_manager};

pub(crate) const NODES: u64 = 3;
const BLOBS: Table = Table::new("blob");

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) world: World,
    pub(crate) streams: Streams,
    pub(crate) partitions: Partitions,
    front_ends: Arc<Mutex<BTreeMap<u64, Arc<FrontEnd>>>>,
}

pub(crate) fn address(node: u64) -> Address {
    Address::new(format!("node{node}:1"))
}

fn addresses() -> Vec<Address> {
    (1..=NODES).map(address).collect()
}

fn member(node: u64) -> Member {
    Member::new(NodeId(node), &format!("node{node}"), address(node), &format!("rack{node}"))
}

fn admin_key() -> Secret {
    Secret::new("admin")
}

/// Runs a scenario on a new stamp. `RUST_LOG` shows what is logged.
pub(crate) fn simulate<T>(seed: u64, scenario: impl AsyncFnOnce(Stamp) -> T) -> T {
    let filter = EnvFilter::new(std::env::var("RUST_LOG").unwrap_or("off".into()));
    tracing_subscriber::fmt().with_env_filter(filter).with_test_writer().without_time().try_init().ok();
    sim::run(seed, async |world| {
        let host = world.boot(&Address::new("operator"));
        let leader = Leader::new(host.clone(), addresses());
        let (streams, partitions) = (Streams::new(host.clone(), leader.clone()), Partitions::new(host, leader));
        let stamp = Stamp { world, streams, partitions, front_ends: Arc::default() };
        for node in 1..=NODES {
            let host = stamp.world.boot(&address(node));
            format_disk(&host, NodeId(node), &stamp.world.disk(&host, "data")).await.unwrap();
            stamp.boot(node).await.unwrap();
        }
        stamp.admin().create_account("home").await.unwrap();
        stamp.client("home").await.create_container("files").await.unwrap();
        Box::pin(scenario(stamp)).await
    })
}

impl Stamp {
    async fn boot(&self, node: u64) -> Result<()> {
        let host = self.world.boot(&address(node));
        let leader = Leader::new(host.clone(), addresses());
        let (streams, partitions) =
            (Streams::new(host.clone(), leader.clone()), Partitions::new(host.clone(), leader.clone()));
        let mut group = GroupBuilder::default();
        start_stream_manager(&host, group.machine(), (1..=NODES).map(member).collect());
        start_manager(&host, group.machine(), streams.clone(), partitions.clone());
        let founders: Vec<_> = (1..).map(NodeId).zip(addresses()).collect();
        group.start(&host, NodeId(node), Store::on_disk(self.world.disk(&host, "raft")), &founders).await?;
        let disks = vec![self.world.disk(&host, "data")];
        let setup = NodeSetup { member: member(node), disks, journal_disk: None, journal_bytes: 256 << 10 };
        start_extent_node(&host, setup, leader).await?;
        // Small, so that rows are also read back from checkpoints.
        let tuning = Tuning { memtable_bytes: 256 << 10, log_bytes: 2 << 20, ..Tuning::default() };
        start_server(&host, member(node), streams.clone(), &partitions, wasctl_objects::procedures(&host), tuning);
        self.front_ends
            .lock()
            .insert(node, wasctl_frontend::start(&host, NodeId(node), streams, partitions, admin_key()));
        Ok(())
    }

    pub(crate) fn crash(&self, node: u64) {
        self.world.crash(&address(node));
    }

    pub(crate) fn crash_all(&self) {
        (1..=NODES).for_each(|node| self.crash(node));
    }

    pub(crate) fn front_end(&self) -> Arc<FrontEnd> {
        self.front_ends.lock()[&1].clone()
    }

    /// The files' invariants hold.
    pub(crate) async fn check(&self) {
        let checked = self.front_end().objects().check_files(Default::default()).await.unwrap();
        assert!(checked.inodes > 1 && checked.findings.is_empty(), "{checked:?}");
    }

    pub(crate) async fn restart_the_dead(&self) {
        for node in 1..=NODES {
            while self.world.host(&address(node)).is_none() {
                self.boot(node).await.ok();
            }
        }
    }

    pub(crate) fn admin(&self) -> Client {
        self.connect("admin", Credential::Admin(admin_key())).0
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
        let tap = Arc::new(Tap {
            network: self.world.client(&Address::new(name), credential),
            counts: Mutex::default(),
            held_until: Mutex::default(),
        });
        let random = StdRng::seed_from_u64(self.world.random(|rng| rng.random()));
        (Client::with_random(tap.clone(), addresses(), PATIENCE, random), tap)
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
        let front_ends: Vec<_> = self.front_ends.lock().values().cloned().collect();
        for front_end in front_ends {
            front_end.release_garbage().await.unwrap();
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

/// Counts the calls about files that a client sends.
pub(crate) struct Tap {
    network: Arc<dyn Network>,
    counts: Mutex<Counts>,
    held_until: Mutex<Option<Instant>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub(crate) views: usize,
    pub(crate) reads: usize,
    pub(crate) changes: usize,
}

impl Tap {
    /// For this long, changes are made but their answers do not arrive.
    pub(crate) fn hold_answers(&self, time: Duration) {
        *self.held_until.lock() = Some(Instant::now() + time);
    }

    /// Those since the last time.
    pub(crate) fn take(&self) -> Counts {
        std::mem::take(&mut self.counts.lock())
    }
}

#[async_trait]
impl Network for Tap {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let call = request.to_proto::<FrontRequest>()?.call;
        match call {
            Some(Call::ViewDirectory(_)) => self.counts.lock().views += 1,
            Some(Call::ReadFile(_)) => self.counts.lock().reads += 1,
            Some(Call::Change(_)) => self.counts.lock().changes += 1,
            _ => {}
        }
        let answer = self.network.call(to, service, request, limit).await;
        let held_until = self.held_until.lock().filter(|_| matches!(call, Some(Call::Change(_))));
        if let Some(until) = held_until {
            sleep_until(until).await;
        }
        answer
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
