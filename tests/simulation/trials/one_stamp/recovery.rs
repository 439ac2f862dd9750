//! After the faults: what an operator has to do, and all that the stamp then has to show.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use wasctl_partition::{Balancing, OUTCOME_LIFETIME};
use wasctl_proto::api::work_order::{Plain, Work};
use wasctl_proto::api::{
    AddDisk, GetStatus, Health, JobInfo, JobState, JoinStamp, ListNodes, NodeInfo, Part, RemoveDisk, RemoveNode,
    UndoDrain,
};
use wasctl_proto::{Address, ErrorKind, ExtentId, NodeId, Result};
use wasctl_stream::{CopyReport, ExtentReport};

use super::faults::GREATEST_CLOCK_ERROR;
use super::operator::{SECOND_POLICY, conversion, plain};
use super::users::Workload;
use super::{RECOVERY_LIMIT, Trial, snapshots};
use crate::harness::nodes::{address, file_name, name};
use crate::trials::within;

const POLL: Duration = Duration::from_millis(500);
/// The number of the machine that replaces the victim.
const REPLACEMENT: u64 = 100;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(ErrorKind::Conflict.because(otherwise())) }
}

impl Trial {
    async fn until(&self, what: &str, holds: impl AsyncFn() -> Result<()>) {
        let began = Instant::now();
        tracing::warn!("waiting until {what}");
        while let Err(error) = Box::pin(holds()).await {
            tracing::debug!(%error);
            assert!(began.elapsed() < RECOVERY_LIMIT, "it never came about that {what}: {error}");
            sleep(POLL).await;
        }
    }

    fn set_all_clocks_ahead(&self, lead: Duration) {
        let world = &self.stamp.world;
        world.addresses().iter().for_each(|machine| world.set_clock_error(machine, lead.as_nanos() as i64));
    }

    /// Replaces what was lost, and has nodes try again the disks that they could not use when they started.
    pub(super) async fn see_to_hardware(&self, undo_drains: bool) -> Result<()> {
        let (nodes, mut outcome) = (&self.stamp.nodes, Ok(()));
        if (nodes.numbers().len() as u64) < self.plan.shape.nodes {
            let join = JoinStamp { name: name(REPLACEMENT), address: address(REPLACEMENT).to_string() };
            nodes.install(REPLACEMENT, NodeId(self.admin.call(join).await?.id)).await;
            self.keep_running(REPLACEMENT);
            self.count("operation", "node joined");
        }
        for node in self.admin.call(ListNodes {}).await?.nodes {
            if nodes.addresses().contains(&Address::new(&node.address)) {
                outcome = outcome.and(self.see_to_disks(&node, undo_drains).await);
            } else {
                let removed = self.admin.call(RemoveNode { name: node.name }).await;
                outcome = outcome.and(removed.map(|_| self.count("operation", "node removed")));
            }
        }
        outcome
    }

    async fn see_to_disks(&self, info: &NodeInfo, undo_drains: bool) -> Result<()> {
        let (node, is_victim) = (|| info.name.clone(), info.name == name(self.plan.victim));
        let is_lost = |disk: &str| is_victim && self.harm.lost_disks.borrow().contains(disk);
        let undo = async |disk| self.admin.call(UndoDrain { part: Part { node: node(), disk } }).await;
        if is_victim && self.stamp.nodes.disks(self.plan.victim).iter().all(|disk| is_lost(disk)) {
            self.admin.call(AddDisk { node: node(), path: format!("/{}/new{}", info.address, self.fresh()) }).await?;
        }
        for disk in &info.disks {
            if is_lost(file_name(Path::new(&disk.path))) {
                self.admin.call(RemoveDisk { node: node(), disk: disk.path.clone() }).await?;
                self.count("operation", "disk replaced");
            } else if disk.fault.is_some() {
                self.admin.call(AddDisk { node: node(), path: disk.path.clone() }).await?;
            } else if undo_drains && disk.draining {
                undo((!info.draining).then(|| disk.path.clone())).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn recover(&self) {
        self.set_all_clocks_ahead(GREATEST_CLOCK_ERROR);
        let calm = Balancing { enabled: false, ..Balancing::default() };
        self.until("the balancer is off", async || self.stamp.partitions.set_balancing(calm).await).await;
        self.until_healthy().await;
        for (id, operation) in self.desk.jobs.take() {
            if self.await_job(id).await.unwrap().state() == JobState::Done {
                self.count("operation", operation);
            }
        }
    }

    async fn until_healthy(&self) {
        let is_healthy = async || {
            let mut status = self.admin.call(GetStatus {}).await;
            let is_in_use = |node: &NodeInfo| node.up && node.disks.iter().all(|disk| !disk.draining);
            let is_whole =
                |nodes: &[NodeInfo]| nodes.len() as u64 == self.plan.shape.nodes && nodes.iter().all(is_in_use);
            if !status.as_ref().is_ok_and(|status| status.health() == Health::Ok && is_whole(&status.nodes)) {
                let seen_to = self.see_to_hardware(true).await;
                status = status.and_then(|status| {
                    seen_to.map(|()| status.clone()).map_err(|error| error.context(status.problems.join("; ")))
                });
            }
            let status = status?;
            let is_well = status.health() == Health::Ok && is_whole(&status.nodes) && status.activities.is_empty();
            require(is_well && status.nodes.iter().all(|node| !node.recovering), || {
                format!("{:?} {:?}", status.problems, status.activities)
            })
        };
        self.until("the stamp is healthy", is_healthy).await;
    }

    /// So that nothing which is read afterwards was only in memory.
    pub(super) async fn cut_all_power(&self) {
        self.stamp.nodes.addresses().iter().for_each(|node| self.stamp.world.crash(node));
        self.until_healthy().await;
    }

    async fn run_job(&self, work: Work) -> JobInfo {
        let run = async { self.await_job(self.start_job(work).await?).await };
        let job = within(RECOVERY_LIMIT, "a job ends", run).await.unwrap();
        assert_eq!(job.state(), JobState::Done, "{} failed: {} {:?}", job.title, job.stage, job.findings);
        job
    }

    pub(super) async fn check_whole(&self) {
        if self.desk.has_converted.get() {
            self.run_job(conversion(SECOND_POLICY)).await;
        }
        // Unless bytes were destroyed, the check itself must find nothing to mend.
        if self.harm.lost_bytes.get() {
            self.run_job(plain(Plain::Scrub)).await;
            self.until_healthy().await;
        }
        let findings = self.run_job(plain(Plain::Check)).await.findings;
        assert!(findings.is_empty(), "fsck finds {findings:?}");
        self.until("the replicas of each sealed extent are identical", async || self.compare_replicas().await).await;
    }

    async fn extents(&self) -> Result<Vec<ExtentReport>> {
        self.stamp.streams.extents(ExtentId(0)).await
    }

    fn bytes_of(&self, copy: &CopyReport) -> Option<Vec<u8>> {
        let disk = copy.path.parent().unwrap();
        let machine = Address::new(file_name(disk.parent().unwrap()));
        self.stamp.world.raw_disk(&machine, file_name(disk)).contents(file_name(&copy.path))
    }

    async fn compare_replicas(&self) -> Result<()> {
        for extent in self.extents().await?.iter().filter(|extent| extent.sealed) {
            let nodes: BTreeSet<_> = extent.copies.iter().map(|copy| copy.node).collect();
            let contents: BTreeSet<_> = extent.copies.iter().map(|copy| self.bytes_of(copy)).collect();
            let lengths: BTreeSet<_> =
                contents.iter().map(|bytes| bytes.as_ref().map(|bytes| bytes.len() as u64)).collect();
            let are_alike = match extent.code {
                None => contents.len() == 1 && lengths.contains(&Some(extent.length)),
                Some(_) => lengths.len() == 1 && !lengths.contains(&None),
            };
            let is_spread = [nodes.len(), extent.copies.len()] == [extent.wanted; 2];
            require(are_alike && is_spread, || format!("{lengths:?} in {extent:?}"))?;
        }
        Ok(())
    }

    /// With every account and ledger deleted and every request forgotten, only the partitions' manifests may be left.
    pub(super) async fn check_nothing_leaks(&self) {
        let admin = self.stamp.admin();
        if self.plan.workloads.contains(&Workload::Snapshots) {
            self.stamp.client("home").await.destroy_container(snapshots::CONTAINER).await.unwrap();
        }
        for account in admin.accounts().await.unwrap() {
            admin.delete_account(&account.name, true).await.unwrap();
        }
        // The last requests are entered first, or their outcomes would be of the later time.
        sleep(Duration::from_secs(5)).await;
        self.stamp.erase_ledgers().await.unwrap();
        self.set_all_clocks_ahead(2 * (GREATEST_CLOCK_ERROR + OUTCOME_LIFETIME));
        let is_empty = async || {
            self.run_job(plain(Plain::Collect)).await;
            let partitions = self.stamp.partitions.list().await?;
            let manifests: BTreeSet<_> = partitions.iter().map(|partition| &partition.streams[0]).collect();
            let mut listed = BTreeSet::new();
            for extent in self.extents().await? {
                let is_manifest = extent.streams.len() == 1 && manifests.contains(&extent.streams[0]);
                require(is_manifest, || format!("{} bytes are left in {:?}", extent.length, extent.streams))?;
                listed.extend(extent.copies.into_iter().map(|copy| copy.path));
            }
            for node in self.stamp.nodes.numbers() {
                for disk in self.stamp.nodes.disks(node).into_iter().filter(|disk| !self.is_lost(node, disk)) {
                    let files = self.stamp.world.raw_disk(&address(node), &disk).names();
                    let paths =
                        files.iter().map(|file| Path::new("/").join(address(node).as_str()).join(&disk).join(file));
                    let stray = paths
                        .filter(|path| path.extension() == Some("extent".as_ref()))
                        .find(|path| !listed.contains(path));
                    require(stray.is_none(), || format!("{stray:?} is in no extent"))?;
                }
            }
            Ok(())
        };
        self.until("all space is given back", is_empty).await;
    }

    pub(super) fn is_lost(&self, node: u64, disk: &str) -> bool {
        node == self.plan.victim && self.harm.lost_disks.borrow().contains(disk)
    }
}
