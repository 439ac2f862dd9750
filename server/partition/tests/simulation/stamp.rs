//! A simulated stamp, and a client on a machine of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::sleep;
use tracing_subscriber::EnvFilter;
use wasctl_consensus::{GroupBuilder, Leader, Store};
use wasctl_host::sim::{self, World};
use wasctl_partition::{
    Blob, PartitionName, PartitionReport, Partitions, Procedure, Row, Tuning, start_manager, start_server,
};
use wasctl_proto::{Address, ExtentId, Message, NodeId, PartitionId, RequestId, Result};
use wasctl_stream::{Member, NodeSetup, Streams, Writer, format_disk, start_extent_node, start_stream_manager};

use crate::script::{MAIN, Op, Rows, SIDE, Script, contents, name};

/// Small, so that a short test goes through many checkpoints and compactions.
pub(crate) const TUNING: Tuning = Tuning {
    memtable_bytes: 16 << 10,
    log_bytes: 64 << 10,
    cache_bytes: 64 << 10,
    segment_bytes: 4 << 10,
    block_bytes: 512,
    cores: 2,
};

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) world: World,
    pub(crate) nodes: u64,
    pub(crate) streams: Streams,
    pub(crate) partitions: Partitions,
    /// Each node's own client, of its latest start.
    inside: Arc<Mutex<BTreeMap<u64, Partitions>>>,
}

pub(crate) fn address(node: u64) -> Address {
    Address::new(format!("node{node}:1"))
}

fn member(node: u64) -> Member {
    Member::new(NodeId(node), &format!("node{node}"), address(node), &format!("rack{}", node % 3))
}

fn voters() -> Vec<Address> {
    (1..=3).map(address).collect()
}

/// Runs a scenario on a new stamp. `RUST_LOG` shows what the nodes log.
pub(crate) fn simulate<T>(seed: u64, nodes: u64, scenario: impl AsyncFnOnce(Stamp) -> T) -> T {
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(std::env::var("RUST_LOG").unwrap_or("off".into())))
        .with_test_writer()
        .without_time()
        .try_init()
        .ok();
    sim::run(seed, async |world| {
        let host = world.boot(&Address::new("client"));
        let leader = Leader::new(host.clone(), voters());
        let (streams, partitions) = (Streams::new(host.clone(), leader.clone()), Partitions::new(host, leader));
        let stamp = Stamp { world, nodes, streams, partitions, inside: Arc::default() };
        for node in 1..=nodes {
            let host = stamp.world.boot(&address(node));
            format_disk(&host, NodeId(node), &stamp.world.disk(&host, "data")).await.unwrap();
            stamp.boot(node).await.unwrap();
        }
        stamp.until_served().await;
        scenario(stamp).await
    })
}

pub(crate) async fn run_on(
    partitions: &Partitions,
    home: &PartitionName,
    id: Option<RequestId>,
    ops: &[Op],
) -> Result<Vec<Rows>> {
    partitions.call(home, id, Message::pack(&ops)?).await?.unpack()
}

impl Stamp {
    pub(crate) async fn boot(&self, node: u64) -> Result<()> {
        let host = self.world.boot(&address(node));
        let leader = Leader::new(host.clone(), voters());
        let (streams, partitions) =
            (Streams::new(host.clone(), leader.clone()), Partitions::new(host.clone(), leader.clone()));
        let mut group = GroupBuilder::default();
        group.snapshot_every(200);
        start_stream_manager(&host, group.machine(), (1..=self.nodes).map(member).collect());
        start_manager(&host, group.machine(), streams.clone(), partitions.clone());
        let founders: Vec<_> = (1..).map(NodeId).zip(voters()).collect();
        group.start(&host, NodeId(node), Store::on_disk(self.world.disk(&host, "raft")), &founders).await?;
        let disks = vec![self.world.disk(&host, "data")];
        start_extent_node(
            &host,
            NodeSetup { member: member(node), disks, journal_disk: None, journal_bytes: 256 << 10 },
            leader,
        )
        .await?;
        let script: Arc<dyn Procedure> = Arc::new(Script);
        start_server(&host, member(node), streams, &partitions, vec![(MAIN, script.clone()), (SIDE, script)], TUNING);
        self.inside.lock().insert(node, partitions);
        Ok(())
    }

    pub(crate) fn crash(&self, node: u64) {
        self.world.crash(&address(node));
    }

    pub(crate) async fn restart_the_dead(&self) {
        for node in 1..=self.nodes {
            while self.world.host(&address(node)).is_none() {
                self.boot(node).await.ok();
            }
        }
    }

    /// Cuts the power of every machine, and starts them again.
    pub(crate) async fn power_cycle(&self) {
        (1..=self.nodes).for_each(|node| self.crash(node));
        self.restart_the_dead().await;
        self.until_served().await;
    }

    pub(crate) fn inside(&self, node: u64) -> Partitions {
        self.inside.lock()[&node].clone()
    }

    pub(crate) async fn write(&self, home: &str, ops: &[Op]) -> Result<Vec<Rows>> {
        run_on(&self.partitions, &name(home), Some(self.partitions.request_id()), ops).await
    }

    pub(crate) async fn put(&self, home: &str, key: u32, row: Row) {
        self.write(home, &[Op::Put(name(home), key, row)]).await.unwrap();
    }

    pub(crate) async fn rows(&self, home: &str) -> Rows {
        run_on(&self.partitions, &name(home), None, &[Op::Scan(name(home), 0, usize::MAX)]).await.unwrap().remove(0)
    }

    pub(crate) async fn keys(&self, home: &str) -> Vec<u32> {
        self.rows(home).await.into_iter().map(|(key, _)| key).collect()
    }

    /// The same row, with its bytes in an extent of `upload` and not attached.
    pub(crate) async fn upload(upload: &Writer, row: Row) -> Result<Row> {
        Ok(Row { blobs: vec![Blob::Stored(upload.append(contents(&row.value)).await?)], ..row })
    }

    /// Panics if the blobs hold other bytes than were written.
    pub(crate) async fn read_blobs(&self, rows: &Rows) -> Result<()> {
        for (key, row) in rows {
            let mut bytes = Vec::new();
            for blob in &row.blobs {
                bytes.extend_from_slice(&self.streams.read(blob.span().unwrap()).await?);
            }
            assert!(bytes == contents(&row.value), "the blobs of row {key} hold other bytes");
        }
        Ok(())
    }

    pub(crate) async fn main_partitions(&self) -> Vec<PartitionReport> {
        self.partitions.list().await.unwrap().into_iter().filter(|partition| partition.table == MAIN).collect()
    }

    pub(crate) async fn partition_of(&self, home: &str) -> PartitionReport {
        self.main_partitions().await.into_iter().find(|partition| partition.range.contains(home.as_bytes())).unwrap()
    }

    /// Makes `at` the start of a partition, on another server than the names before it.
    pub(crate) async fn cut_at(&self, at: &str) -> [PartitionId; 2] {
        let whole = self.partition_of(at).await;
        let parts = self.partitions.split(whole.id, Some(Bytes::from(at.to_owned()))).await.unwrap();
        self.partitions.move_to(parts[1], NodeId(whole.server.id.0 % self.nodes + 1)).await.unwrap();
        parts
    }

    /// The length of all extents, with one copy of each.
    pub(crate) async fn stored_bytes(&self) -> u64 {
        let (mut after, mut bytes) = (ExtentId(0), 0);
        loop {
            let page = self.streams.extents(after).await.unwrap();
            let Some(last) = page.last() else { return bytes };
            after = last.id;
            bytes += page.iter().map(|extent| extent.length).sum::<u64>();
        }
    }

    pub(crate) async fn until(&self, what: &str, holds: impl AsyncFn() -> bool) {
        for _ in 0..600 {
            if holds().await {
                return;
            }
            sleep(Duration::from_millis(250)).await;
        }
        panic!("never {what}: {:#?}", self.partitions.list().await);
    }

    pub(crate) async fn until_served(&self) {
        let served =
            |all: Vec<PartitionReport>| all.len() >= 2 && all.iter().all(|partition| partition.stats.is_some());
        self.until("served", async || self.partitions.list().await.is_ok_and(served)).await;
    }

    pub(crate) async fn check_all(&self) {
        for partition in self.partitions.list().await.unwrap() {
            let problems = self.partitions.check(partition.id).await.unwrap();
            assert!(problems.is_empty(), "{problems:#?}");
        }
    }
}
