//! A simulated stamp, and a client on a machine of its own.

use std::time::Duration;

use bytes::Bytes;
use rand::{Rng, RngExt};
use tokio::time::sleep;
use wasctl_consensus::{GroupBuilder, Leader, Store};
use wasctl_host::sim::{SimDisk, World};
use wasctl_proto::{Address, Epoch, ExtentId, NodeId, Result};
use wasctl_stream::{
    Chore, CopyReport, DEFAULT_POLICY, ExtentNode, ExtentReport, Member, NodeSetup, Span, Streams, Survey, Writer,
    format_disk, start_extent_node, start_stream_manager,
};

pub(crate) type Written = Vec<(Span, Bytes)>;

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) world: World,
    pub(crate) streams: Streams,
    pub(crate) founders: u64,
}

pub(crate) fn address(node: u64) -> Address {
    Address::new(format!("node{node}:1"))
}

/// There are three racks, and the nodes from 11 on are in a second data centre.
fn member(node: u64) -> Member {
    let member = Member::new(NodeId(node), &format!("node{node}"), address(node), &format!("rack{}", node % 3));
    if node > 10 { Member { data_centre: "far".into(), ..member } } else { member }
}

impl Stamp {
    pub(crate) async fn start(world: &World, nodes: u64) -> Self {
        let stamp = Self { world: world.clone(), streams: Self::connect(world, "client", nodes), founders: nodes };
        for node in 1..=nodes {
            stamp.add(node).await;
        }
        stamp.until_healthy().await;
        stamp
    }

    pub(crate) fn connect(world: &World, name: &str, nodes: u64) -> Streams {
        let host = world.boot(&Address::new(name));
        Streams::new(host.clone(), Leader::new(host, (1..=nodes.min(3)).map(address).collect()))
    }

    pub(crate) async fn add(&self, node: u64) {
        let host = self.world.boot(&address(node));
        format_disk(&host, NodeId(node), &self.world.disk(&host, "data")).await.unwrap();
        self.boot(node).await.unwrap();
    }

    pub(crate) async fn boot(&self, node: u64) -> Result<()> {
        self.boot_with(node, "data").await.map(drop)
    }

    pub(crate) async fn boot_with(&self, node: u64, disk: &str) -> Result<ExtentNode> {
        let host = self.world.boot(&address(node));
        let voters: Vec<_> = (1..=self.founders.min(3)).map(|voter| (NodeId(voter), address(voter))).collect();
        let mut group = GroupBuilder::default();
        group.snapshot_every(40);
        start_stream_manager(&host, group.machine(), (1..=self.founders).map(member).collect());
        group.start(&host, NodeId(node), Store::on_disk(self.world.disk(&host, "raft")), &voters).await?;
        let leader = Leader::new(host.clone(), voters.into_iter().map(|(_, address)| address).collect());
        let disks = vec![self.world.disk(&host, disk)];
        // The even nodes have a journal disk.
        let journal_disk = node.is_multiple_of(2).then(|| self.world.disk(&host, "journal"));
        let setup = NodeSetup { member: member(node), disks, journal_disk, journal_bytes: 128 << 10 };
        start_extent_node(&host, setup, leader).await
    }

    pub(crate) fn crash(&self, node: u64) {
        self.world.crash(&address(node));
    }

    pub(crate) fn disk(&self, node: u64) -> SimDisk {
        self.world.raw_disk(&address(node), "data")
    }

    pub(crate) fn stored_bytes(&self, node: u64) -> usize {
        let disk = self.disk(node);
        disk.names()
            .iter()
            .filter(|name| name.ends_with(".extent"))
            .map(|name| disk.contents(name).unwrap().len())
            .sum()
    }

    pub(crate) fn contents(&self, copy: &CopyReport) -> Option<Vec<u8>> {
        self.disk(copy.node.0).contents(file_name(copy))
    }

    pub(crate) fn rot(&self, copy: &CopyReport, at: impl Fn(usize) -> usize) {
        self.disk(copy.node.0).damage(file_name(copy), |bytes| {
            let index = at(bytes.len());
            bytes[index] ^= 1;
        });
    }

    pub(crate) fn record(&self, most: usize) -> Bytes {
        self.world.random(|rng| {
            let mut bytes = vec![0; rng.random_range(1..=most)];
            rng.fill_bytes(&mut bytes);
            bytes.into()
        })
    }

    pub(crate) async fn write(&self, writer: &Writer, records: usize, most: usize) -> Written {
        let mut written = Vec::new();
        for _ in 0..records {
            let record = self.record(most);
            written.push((writer.append(record.clone()).await.unwrap(), record));
        }
        written
    }

    /// Sealed extents of blob bytes, of about `extent_bytes` each.
    pub(crate) async fn write_blobs(&self, policy: &str, records: usize, extent_bytes: u64) -> Written {
        let writer = self.streams.open_blobs(policy, Epoch(1), extent_bytes, policy).await.unwrap();
        let written = self.write(&writer, records, 40_000).await;
        writer.seal().await.unwrap();
        written
    }

    pub(crate) async fn write_one_extent(&self, records: usize) -> (ExtentId, Written) {
        let written = self.write_blobs(DEFAULT_POLICY, records, u64::MAX).await;
        (written[0].0.extent(), written)
    }

    pub(crate) async fn check(&self, written: &Written) {
        for (span, record) in written {
            assert!(self.streams.read(*span).await.unwrap() == record, "{span:?} has other bytes");
        }
    }

    pub(crate) async fn extents(&self) -> Vec<ExtentReport> {
        self.streams.extents(ExtentId(0)).await.unwrap()
    }

    /// Yields how many tasks there were, and how many damaged pieces they found.
    pub(crate) async fn run(&self, chore: Chore) -> Result<(usize, u64)> {
        let (tasks, mut damaged) = (self.streams.plan(chore).await?, 0);
        for task in &tasks {
            damaged += self.streams.perform(task).await?;
        }
        Ok((tasks.len(), damaged))
    }

    pub(crate) async fn until(&self, what: &str, holds: impl AsyncFn() -> bool) {
        for _ in 0..600 {
            if holds().await {
                return;
            }
            sleep(Duration::from_millis(250)).await;
        }
        panic!("never {what}: {:#?} {:#?}", self.streams.survey().await, self.extents().await);
    }

    pub(crate) async fn until_survey(&self, what: &str, holds: impl Fn(&Survey) -> bool) {
        self.until(what, async || self.streams.survey().await.is_ok_and(|survey| holds(&survey))).await;
    }

    pub(crate) async fn until_healthy(&self) {
        self.until_survey("healthy", |survey| {
            let all_up = survey.nodes.iter().all(|node| node.up && node.disks.iter().all(|disk| disk.usage.is_some()));
            all_up && survey.writable && survey.degraded_extents + survey.unavailable_extents + survey.backlog == 0
        })
        .await;
    }

    /// Waits until the replicas of every extent are alike, and the disks hold nothing else.
    pub(crate) async fn until_tidy(&self, nodes: impl Iterator<Item = u64> + Clone) {
        self.until("tidy", async || {
            let extents = self.extents().await;
            let listed = extents
                .iter()
                .flat_map(|extent| &extent.copies)
                .map(|copy| self.contents(copy).map_or(0, |bytes| bytes.len()));
            let is_alike = |extent: &ExtentReport| {
                let first = self.contents(&extent.copies[0]).filter(|bytes| bytes.len() as u64 == extent.length);
                extent.code.is_some()
                    || extent.copies.iter().all(|copy| first.is_some() && self.contents(copy) == first)
            };
            extents.iter().all(|extent| extent.copies.len() == extent.wanted && is_alike(extent))
                && listed.sum::<usize>() == nodes.clone().map(|node| self.stored_bytes(node)).sum()
        })
        .await;
    }
}

pub(crate) fn file_name(copy: &CopyReport) -> &str {
    copy.path.file_name().unwrap().to_str().unwrap()
}

pub(crate) async fn scan_all(streams: &Streams, writer: &Writer) -> Result<Written> {
    let mut found = Vec::new();
    for extent in writer.found() {
        let mut scan = streams.scan(extent.id, 0, extent.sealed_length.unwrap());
        while let Some(record) = scan.next().await? {
            found.push(record);
        }
    }
    Ok(found)
}
