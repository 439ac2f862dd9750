//! An operator who never rests. Under faults anything that is asked may be refused or left half done.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::FutureExt;
use tokio::time::{sleep, timeout};
use wasctl_partition::Balancing;
use wasctl_proto::api::work_order::{Coding, Conversion, Plain, Work};
use wasctl_proto::api::{CancelJob, JobInfo, JobState, Part, ShowJob, StartJob, UndoDrain, WorkOrder};
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::DEFAULT_POLICY;

use super::Trial;
use super::users::CONTAINERS;
use crate::harness::nodes::{address, name};
use crate::trials::{Chance, choices, together};

pub(super) const SECOND_POLICY: &str = "second";
const MOST_PARTITIONS: usize = 12;
const POLL: Duration = Duration::from_millis(250);

choices!(Operation {
    Split,
    Merge,
    Move,
    Checkpoint,
    Compact,
    Seal,
    CollectExtents,
    // The rest are done by jobs, or one at a time.
    ChangePolicy,
    Repair,
    Scrub,
    Rebalance,
    Collect,
    Encode,
    Decode,
    Convert,
    Check,
    Upgrade,
    DrainDisk,
    DrainNode,
    /// The victim is drained and removed.
    Decommission,
});

#[derive(Default)]
pub(super) struct Desk {
    pub(super) jobs: RefCell<Vec<(u64, Operation)>>,
    pub(super) has_converted: Cell<bool>,
}

pub(super) fn plain(work: Plain) -> Work {
    Work::Plain(work.into())
}

pub(super) fn conversion(policy: &str) -> Work {
    Work::Convert(Conversion { account: "home".into(), container: CONTAINERS[1].into(), policy: policy.into() })
}

impl Trial {
    pub(super) async fn set_the_stamp_up(&self) {
        let (streams, enabled) = (&self.stamp.streams, self.plan.has_balancer);
        streams.set_settings(self.plan.settings).await.unwrap();
        self.stamp
            .until("the policy fits", async || {
                streams.set_policy(SECOND_POLICY, self.plan.policies[0].clone()).await.is_ok()
            })
            .await;
        let balancing = Balancing {
            enabled,
            period: Duration::from_secs(1),
            split_requests: 8,
            merge_requests: 3,
            split_bytes: 64 << 10,
            throttle: 1,
        };
        self.stamp.partitions.set_balancing(balancing).await.unwrap();
    }

    /// So that transactions span partitions, and partitions nodes, from the start.
    pub(super) async fn shuffle_partitions(&self) {
        let partitions = &self.stamp.partitions;
        // The balancer keeps off what an operator has changed.
        for _ in 0..if self.plan.has_balancer { 0 } else { self.pick(&[1, 1, 2]) } {
            for partition in partitions.list().await.unwrap() {
                let halves = if self.one_in(3) { None } else { partitions.split(partition.id, None).await.ok() };
                let moved = halves.map_or(partition.id, |halves| self.pick(&halves));
                partitions.move_to(moved, self.pick(&self.stamp.nodes.ids())).await.unwrap();
            }
        }
    }

    pub(super) async fn operate(&self) {
        let (direct, by_jobs): (Vec<_>, Vec<_>) =
            self.plan.operations.iter().partition(|operation| (**operation as u8) < Operation::ChangePolicy as u8);
        let lane = async |operations: Vec<Operation>, longest_pause| {
            while !operations.is_empty() && !self.is_over.get() {
                let operation = self.pick(&operations);
                tracing::info!(?operation, "begins");
                let outcome = timeout(Duration::from_secs(8), self.perform(operation).boxed_local()).await;
                tracing::info!(?operation, ?outcome);
                match outcome {
                    Ok(Ok(true)) => self.count("operation", operation),
                    Ok(Err(error)) => assert_ne!(error.kind, ErrorKind::Damaged, "{operation:?} failed: {error}"),
                    _ => {}
                }
                self.pause(longest_pause).await;
            }
        };
        let replace = async {
            while !self.is_over.get() {
                self.pause(6000).await;
                if self.harm.lost_bytes.get() {
                    timeout(Duration::from_secs(4), self.see_to_hardware(false)).await.ok();
                }
            }
        };
        together([lane(direct, 1500).boxed_local(), lane(by_jobs, 3000).boxed_local(), replace.boxed_local()]).await;
    }

    /// Says whether it was done, or is to be counted when its job ends.
    async fn perform(&self, operation: Operation) -> Result<bool> {
        let (streams, partitions) = (&self.stamp.streams, &self.stamp.partitions);
        let job = async |work| self.await_job(self.start_for(operation, work).await?).await.map(|_| false);
        let code = || self.pick(&["rs-2-1", "rs-2-2"][..1 + usize::from(self.plan.shape.nodes > 3)]).to_owned();
        match operation {
            Operation::CollectExtents => partitions.collect_garbage().await.map(|_| true),
            Operation::ChangePolicy => {
                streams.set_policy(SECOND_POLICY, self.pick(&self.plan.policies)).await.map(|()| true)
            }
            Operation::Repair => job(plain(Plain::Repair)).await,
            Operation::Scrub => job(plain(Plain::Scrub)).await,
            Operation::Rebalance => job(plain(Plain::Rebalance)).await,
            Operation::Collect => job(plain(Plain::Collect)).await,
            Operation::Check => job(plain(Plain::QuickCheck)).await,
            Operation::Upgrade => job(plain(Plain::Upgrade)).await,
            Operation::Encode => job(Work::Encode(Coding { extent: None, code: Some(code()) })).await,
            Operation::Decode => job(Work::Decode(Coding::default())).await,
            Operation::Convert => {
                self.desk.has_converted.set(true);
                job(conversion(self.pick(&[DEFAULT_POLICY, SECOND_POLICY]))).await
            }
            Operation::DrainDisk | Operation::DrainNode | Operation::Decommission => self.drain(operation).await,
            _ => self.reshape(operation).await,
        }
    }

    async fn reshape(&self, operation: Operation) -> Result<bool> {
        let (streams, partitions) = (&self.stamp.streams, &self.stamp.partitions);
        let all = partitions.list().await?;
        let neighbours: Vec<_> = all.iter().zip(&all[1..]).filter(|(one, next)| one.table == next.table).collect();
        let one = self.pick(&all);
        match operation {
            Operation::Split | Operation::Merge if neighbours.is_empty() => drop(partitions.split(one.id, None).await?),
            Operation::Split if all.len() < MOST_PARTITIONS => drop(partitions.split(one.id, None).await?),
            Operation::Split | Operation::Merge => {
                let (one, next) = self.pick(&neighbours);
                return partitions.merge(one.id, next.id).await.map(|_| operation == Operation::Merge);
            }
            Operation::Move => partitions.move_to(one.id, self.pick(&self.stamp.nodes.ids())).await?,
            Operation::Checkpoint => partitions.checkpoint(one.id).await?,
            Operation::Compact => partitions.compact(one.id).await?,
            _ => streams.seal_stream(&self.pick(&streams.streams("").await?).name).await?,
        }
        Ok(operation != Operation::Merge)
    }

    async fn drain(&self, operation: Operation) -> Result<bool> {
        let nodes = &self.stamp.nodes;
        let node = if operation == Operation::Decommission { self.plan.victim } else { self.pick(&nodes.numbers()) };
        let Some(disk) = nodes.disks(node).pop() else { return Ok(false) };
        let disk = (operation == Operation::DrainDisk).then(|| format!("/{}/{disk}", address(node)));
        let part = Part { node: name(node), disk };
        let id = self.start_for(operation, Work::Drain(part.clone())).await?;
        match timeout(Duration::from_secs(6), self.await_job(id)).await {
            Ok(Ok(job)) if job.state() == JobState::Done && operation == Operation::Decommission => nodes.scrap(node),
            Ok(_) => drop(self.admin.call(UndoDrain { part }).await?),
            Err(_) => drop(self.admin.call(CancelJob { id }).await?),
        }
        Ok(false)
    }

    async fn start_for(&self, operation: Operation, work: Work) -> Result<u64> {
        self.start_job(work).await.inspect(|&id| self.desk.jobs.borrow_mut().push((id, operation)))
    }

    pub(super) async fn start_job(&self, work: Work) -> Result<u64> {
        let start =
            StartJob { nonce: self.fresh().into(), order: WorkOrder { work: Some(work) }, bytes_a_second: None };
        Ok(self.admin.call(start).await?.id)
    }

    pub(super) async fn await_job(&self, id: u64) -> Result<JobInfo> {
        loop {
            match self.admin.call(ShowJob { id }).await? {
                job if job.ended.is_some() => return Ok(job),
                _ => sleep(POLL).await,
            }
        }
    }
}
