//! What operators, and the balancer, do to partitions. Every call is safe to repeat, and a split, merge
//! or move that the manager has taken on is finished whether or not its caller stays.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{join_all, try_join};
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_proto::{Backoff, ErrorKind, Message, NodeId, PartitionId, Result};

use super::routing::MANAGER_TRY;
use super::{CALL_LIMIT, Partitions};
use crate::engine::stream_names;
use crate::manager::{Command, Reshape, no_partition};
use crate::protocol::{Chore, ManagerRequest, Route, ServerRequest};
use crate::{Balancing, PartitionReport, PartitionStats, Problem, Step};

/// How long a server has to say how a partition is, and to do a chore that reads or writes all of it.
const STATS_LIMIT: Duration = Duration::from_secs(2);
const CHORE_LIMIT: Duration = Duration::from_hours(6);
/// A checkpoint before a partition is closed only shortens the pause, so it is not waited for long.
const CHECKPOINT_LIMIT: Duration = Duration::from_secs(3);

impl Partitions {
    /// Every partition, in the order of tables and keys.
    pub async fn list(&self) -> Result<Vec<PartitionReport>> {
        Ok(join_all(self.fetch_map().await?.iter().map(|route| self.report(route))).await)
    }

    pub async fn show(&self, id: PartitionId) -> Result<PartitionReport> {
        Ok(self.report(&*self.find(id).await?).await)
    }

    /// Writes out the partition's memory table, and empties its commit log.
    pub async fn checkpoint(&self, id: PartitionId) -> Result<()> {
        self.chore(id, Chore::Checkpoint).await
    }

    /// Merges all of the partition's rows into one checkpoint.
    pub async fn compact(&self, id: PartitionId) -> Result<()> {
        self.chore(id, Chore::Compact).await
    }

    /// Reads all of the partition's checkpoints, and follows its rows' pointers. It lists 1000 problems at most.
    pub async fn check(&self, id: PartitionId) -> Result<Vec<Problem>> {
        match self.chore(id, Chore::Audit).await {
            Err(error) if error.kind == ErrorKind::Damaged => {
                Ok(vec![Problem { partition: id, row: None, fault: error.message }])
            }
            outcome => outcome,
        }
    }

    /// Cuts a partition in two before the name `at`, or in the middle of its recent requests or else of its
    /// rows. Returns once both parts are served.
    pub async fn split(&self, id: PartitionId, at: Option<Bytes>) -> Result<[PartitionId; 2]> {
        let parts = self.split_for(id, at, true).await?;
        parts
            .try_into()
            .map_err(|_| ErrorKind::Conflict.because(format_args!("partition {id} was changed by someone else")))
    }

    /// Joins two neighbours, on the server of the first in key order. Returns once the result is served.
    pub async fn merge(&self, one: PartitionId, other: PartitionId) -> Result<PartitionId> {
        let merged = self.merge_for(one, other, true).await?;
        merged.first().copied().ok_or_else(|| no_partition(one))
    }

    /// Returns once the node serves the partition.
    pub async fn move_to(&self, id: PartitionId, node: NodeId) -> Result<()> {
        self.move_for(id, node, true).await
    }

    /// Moves every partition off a node and gives it no more, or lets it have them again.
    pub async fn set_draining(&self, node: NodeId, draining: bool) -> Result<()> {
        self.change(Command::Drain { node, draining }).await?;
        while draining && let Some(route) = self.fetch_map().await?.iter().find(|route| route.server.id == node) {
            let refuge: Option<NodeId> = self.ask_manager(&ManagerRequest::Refuge(node)).await?;
            let Some(refuge) = refuge else {
                self.change(Command::Drain { node, draining: false }).await?;
                let refusal = format!("no other node is up to take the partitions of {}", route.server.name);
                return Err(ErrorKind::Conflict.because(refusal));
            };
            match self.move_for(route.placement.id, refuge, false).await {
                Err(error) if error.kind == ErrorKind::NotFound => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    pub async fn balancing(&self) -> Result<Balancing> {
        self.ask_manager(&ManagerRequest::Balancing).await
    }

    pub async fn set_balancing(&self, balancing: Balancing) -> Result<()> {
        balancing.check()?;
        self.change(Command::SetBalancing(balancing)).await.map(drop)
    }

    /// What the balancer would do now, even if it is turned off. Unless this is a `dry_run`, it is done, but for the
    /// steps that turn out to be impossible, which are left out of the result.
    pub async fn rebalance(&self, dry_run: bool) -> Result<Vec<Step>> {
        let planned: Vec<Step> = self.ask_manager(&ManagerRequest::Plan).await?;
        if dry_run {
            return Ok(planned);
        }
        let mut taken = Vec::new();
        for step in planned {
            match self.take_step(&step).await {
                // A large partition may have only one name, and the balancer itself may have been quicker.
                Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => {
                    tracing::info!(?step, %error, "a step of a rebalance is left out");
                }
                outcome => outcome.map(|()| taken.push(step))?,
            }
        }
        Ok(taken)
    }

    pub(crate) async fn take_step(&self, step: &Step) -> Result<()> {
        match *step {
            Step::Split(id) => self.split_for(id, None, false).await.map(drop),
            Step::Merge(left, right) => self.merge_for(left, right, false).await.map(drop),
            Step::Move(id, node) => self.move_for(id, node, false).await,
        }
    }

    async fn split_for(&self, id: PartitionId, mut at: Option<Bytes>, by_operator: bool) -> Result<Vec<PartitionId>> {
        if self.find(id).await.is_ok() {
            if at.is_none() {
                let middle: Option<Bytes> = self.chore(id, Chore::FindMiddle).await?;
                let refusal = format!(
                    "partition {id} has fewer than two partition names, so it has no middle; name a key to split at"
                );
                at = Some(middle.ok_or_else(|| ErrorKind::Conflict.because(refusal))?);
            }
            self.shorten_log(id).await;
        }
        self.reshape(Reshape::Split { id, at }, by_operator).await
    }

    async fn merge_for(&self, one: PartitionId, other: PartitionId, by_operator: bool) -> Result<Vec<PartitionId>> {
        let mut backoff = Backoff::within(CALL_LIMIT);
        loop {
            if let Ok((one, other)) = try_join(self.find(one), self.find(other)).await {
                let (left, right) = if one.placement.precedes(&other.placement) { (one, other) } else { (other, one) };
                if left.placement.precedes(&right.placement) {
                    self.move_for(right.placement.id, left.server.id, by_operator).await?;
                    tokio::join!(self.shorten_log(left.placement.id), self.shorten_log(right.placement.id));
                }
            }
            match self.reshape(Reshape::Merge(one, other), by_operator).await {
                Err(error) if error.kind == ErrorKind::Conflict && backoff.wait().await => {}
                outcome => return outcome,
            }
        }
    }

    async fn move_for(&self, id: PartitionId, to: NodeId, by_operator: bool) -> Result<()> {
        let route = self.find(id).await?;
        if route.server.id != to {
            self.shorten_log(id).await;
        }
        self.reshape(Reshape::Move { id, epoch: route.placement.epoch, to }, by_operator).await?;
        match self.find(id).await?.server.clone() {
            server if server.id == to => Ok(()),
            server => {
                Err(ErrorKind::Unavailable.because(format_args!("partition {id} has gone to {} instead", server.name)))
            }
        }
    }

    async fn shorten_log(&self, id: PartitionId) {
        timeout(CHECKPOINT_LIMIT, self.checkpoint(id)).await.ok();
    }

    /// Returns once the resulting partitions are served.
    async fn reshape(&self, reshape: Reshape, by_operator: bool) -> Result<Vec<PartitionId>> {
        let results = self.change(Command::Reshape { reshape, at: self.now(), by_operator }).await?;
        let mut backoff = Backoff::within(CALL_LIMIT);
        for &id in &results {
            loop {
                let route = self.find(id).await?;
                if route.placement.is_steady() && self.stats(&route).await.is_ok() {
                    break;
                }
                if !backoff.wait().await {
                    let delay = format!("{} does not serve partition {id} yet; it will once it can", route.server.name);
                    return Err(ErrorKind::Unavailable.because(delay));
                }
            }
        }
        Ok(results)
    }

    async fn change(&self, command: Command) -> Result<Vec<PartitionId>> {
        self.ask_manager_within(&ManagerRequest::Change(command), MANAGER_TRY, CALL_LIMIT).await
    }

    async fn find(&self, id: PartitionId) -> Result<Arc<Route>> {
        self.fetch_map().await?.iter().find(|route| route.placement.id == id).cloned().ok_or_else(|| no_partition(id))
    }

    async fn stats(&self, route: &Route) -> Result<PartitionStats> {
        let request = Message::pack(&ServerRequest::Partition(route.placement.id, Chore::Stats))?;
        self.call_server(route, request, STATS_LIMIT).await?.unpack()
    }

    async fn report(&self, route: &Route) -> PartitionReport {
        let placement = &route.placement;
        PartitionReport {
            id: placement.id,
            table: placement.table,
            range: placement.names.clone(),
            epoch: placement.epoch,
            server: route.server.clone(),
            streams: stream_names(placement.id).into(),
            stats: self.stats(route).await.ok(),
        }
    }

    pub(super) async fn chore<T: DeserializeOwned>(&self, id: PartitionId, chore: Chore) -> Result<T> {
        let request = Message::pack(&ServerRequest::Partition(id, chore))?;
        // A chore can run for long before it fails, so the time for retries counts from then.
        let mut backoff = None;
        loop {
            let route = self.find(id).await?;
            match self.call_server(&route, request.clone(), CHORE_LIMIT).await {
                Err(error) if error.is_transient() => {
                    self.recover(Some(&route), error, backoff.get_or_insert_with(|| Backoff::within(CALL_LIMIT)))
                        .await?;
                }
                outcome => return outcome?.unpack(),
            }
        }
    }
}
