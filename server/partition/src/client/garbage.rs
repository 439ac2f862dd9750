//! Garbage collection over the whole stamp. What is live is decided by each partition alone, in the
//! order of its commits. The sums here only choose what is worth copying.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::sleep;
use wasctl_proto::{ErrorKind, ExtentId, PartitionId, Result};
use wasctl_stream::{CopyHealth, ExtentReport};

use super::{CALL_LIMIT, Partitions};
use crate::engine::{Usage, owner_of_stream, stream_names};
use crate::name::{Key, KeyRange, Space};
use crate::protocol::{Chore, Evacuate, ManagerRequest};
use crate::{Collected, NameRange, Table};

/// An extent is emptied once no more than this many hundredths of it are live.
const MOST_LIVE_PERCENT: u64 = 50;
/// In a stamp with no more than one part in so many free, much more copying is worth it.
const CRAMPED_PARTS: u64 = 20;
const MOST_LIVE_PERCENT_CRAMPED: u64 = 90;
/// Within this time, the stream manager hears of space that has been freed.
const SPACE_REPORTED_IN: Duration = Duration::from_millis(1500);
/// Each batch costs a pass over the partition's rows, so a paced one holds this much time's worth of bytes.
const BATCH_TIME: Duration = Duration::from_secs(10);

/// The extents to empty together, each lot with the pause that pays for it.
fn batches(victims: &BTreeSet<ExtentId>, usage: &Usage, rate: Option<u64>) -> Vec<(BTreeSet<ExtentId>, Duration)> {
    let mut batches: Vec<(BTreeSet<ExtentId>, Duration)> = Vec::new();
    for (&extent, &bytes) in usage.iter().filter(|(extent, _)| victims.contains(extent)) {
        let time = rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(bytes as f64 / rate.max(1) as f64));
        match batches.last_mut().filter(|(_, pause)| *pause < BATCH_TIME) {
            Some((batch, pause)) => {
                batch.insert(extent);
                *pause += time;
            }
            None => batches.push(([extent].into(), time)),
        }
    }
    batches
}

impl Partitions {
    /// Frees the space of everything that was deleted or replaced before this call and that no snapshot
    /// keeps, except where it lies in an extent that is mostly live or that an upload still lists.
    pub async fn collect_garbage(&self) -> Result<Collected> {
        self.collect_garbage_at(None).await
    }

    /// The same, copying no more than `bytes_a_second` on average.
    pub async fn collect_garbage_at(&self, bytes_a_second: Option<u64>) -> Result<Collected> {
        self.ask_manager_within::<()>(&ManagerRequest::Sweep, CALL_LIMIT, CALL_LIMIT).await?;
        if let Err(error) = Box::pin(self.cancel_sums()).await {
            tracing::info!(%error, "the sums of empty tallies are left for the next collection");
        }
        let (before, usages) = (self.blob_bytes().await?, self.usages(Chore::Tidy).await?);
        let is_at_rest = |extent: &ExtentReport| {
            extent.sealed && extent.streams.iter().all(|stream| owner_of_stream(stream).is_some())
        };
        let mut victims = self.mostly_dead(&usages).await?;
        victims.retain(|(extent, _)| is_at_rest(extent));
        victims.sort_by_key(|(extent, live)| live * 1000 / extent.length.max(1));
        let mut copied_bytes = 0;
        while !victims.is_empty() {
            // The copies are made before the originals go, so a stamp that is short of room makes it in rounds.
            let room = self.0.streams.capacity().await?.free_bytes / 2;
            let totals = victims.iter().scan(0, |total, (_, live)| {
                *total += live;
                Some(*total)
            });
            let fitting = totals.take_while(|total| *total <= room).count();
            let round = victims.drain(..fitting.max(1)).map(|(extent, _)| (extent.id, extent.policy)).collect();
            copied_bytes += self.empty(&round, &usages, bytes_a_second).await?;
            if !victims.is_empty() {
                self.0.streams.sweep().await?;
                sleep(SPACE_REPORTED_IN).await;
            }
        }
        Ok(Collected { freed_bytes: before.saturating_sub(self.blob_bytes().await?), copied_bytes })
    }

    /// Copies the live bytes out of `victims`, each named with its policy, and lets them go. Yields how many.
    async fn empty(
        &self,
        victims: &BTreeMap<ExtentId, String>,
        usages: &BTreeMap<PartitionId, Usage>,
        bytes_a_second: Option<u64>,
    ) -> Result<u64> {
        let mut copied_bytes = 0;
        for (&id, usage) in usages {
            let mut by_policy = BTreeMap::<&String, BTreeSet<ExtentId>>::new();
            for (extent, policy) in usage.keys().filter_map(|extent| victims.get_key_value(extent)) {
                by_policy.entry(policy).or_default().insert(*extent);
            }
            let batches = by_policy.iter().flat_map(|(&policy, victims)| {
                batches(victims, usage, bytes_a_second).into_iter().map(move |batch| (policy, batch))
            });
            for (policy, (victims, pause)) in batches.collect::<Vec<_>>() {
                sleep(pause).await;
                let rows = KeyRange::of_names(Space::Rows, &NameRange::default());
                let order = Evacuate { victims, policy: policy.clone(), rows, most_bytes: u64::MAX, frees: true };
                match self.chore_unless_gone::<(u64, Option<Key>)>(id, Chore::Evacuate(order.into())).await {
                    // What this pass has freed may leave the next one room to copy.
                    Err(error) if error.kind == ErrorKind::NoSpace => tracing::warn!(%error, "cannot copy live bytes"),
                    copied => copied_bytes += copied?.0,
                }
            }
            if !by_policy.is_empty() {
                self.chore_unless_gone::<Usage>(id, Chore::Tidy).await?;
            }
        }
        Ok(copied_bytes)
    }

    /// The extents that a collection would free once their writers had let go, each with the bytes to copy out of it.
    pub async fn plan_collection(&self) -> Result<Vec<(ExtentId, u64)>> {
        let victims = self.mostly_dead(&self.usages(Chore::Weigh(NameRange::default())).await?).await?;
        Ok(victims.into_iter().map(|(extent, live)| (extent.id, live)).collect())
    }

    /// The bytes in each extent that the rows of these names point to, in their current versions or in kept ones.
    pub async fn usage_of(&self, table: Table, names: &NameRange) -> Result<BTreeMap<ExtentId, u64>> {
        let (mut usage, mut rest) = (Usage::new(), names.clone());
        loop {
            let placement = self.placement_of(table, &rest.start).await?;
            match self.chore::<Usage>(placement.id, Chore::Weigh(rest.clone())).await {
                // It was split or merged meanwhile.
                Err(error) if error.kind == ErrorKind::NotFound => continue,
                more => more?.into_iter().for_each(|(extent, bytes)| *usage.entry(extent).or_default() += bytes),
            }
            match placement.names.end.filter(|end| rest.contains(end)) {
                Some(end) => rest.start = end,
                None => return Ok(usage.into_iter().filter(|(_, bytes)| *bytes > 0).collect()),
            }
        }
    }

    async fn usages(&self, chore: Chore) -> Result<BTreeMap<PartitionId, Usage>> {
        let mut usages = BTreeMap::new();
        for route in self.fetch_map().await?.iter() {
            usages.insert(route.placement.id, self.chore_unless_gone(route.placement.id, chore.clone()).await?);
        }
        Ok(usages)
    }

    /// A partition that was split or merged meanwhile is left to the next pass.
    async fn chore_unless_gone<T: DeserializeOwned + Default>(&self, id: PartitionId, chore: Chore) -> Result<T> {
        match self.chore(id, chore).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(T::default()),
            outcome => outcome,
        }
    }

    /// The extents that are worth emptying, each with its live bytes.
    async fn mostly_dead(&self, usages: &BTreeMap<PartitionId, Usage>) -> Result<Vec<(ExtentReport, u64)>> {
        let mut live = Usage::new();
        for (&extent, bytes) in usages.values().flatten() {
            *live.entry(extent).or_default() += bytes;
        }
        let capacity = self.0.streams.capacity().await?;
        let is_cramped = capacity.free_bytes <= capacity.total_bytes / CRAMPED_PARTS;
        let most_percent = if is_cramped { MOST_LIVE_PERCENT_CRAMPED } else { MOST_LIVE_PERCENT };
        let mut victims = Vec::new();
        let mut after = ExtentId(0);
        loop {
            let page = self.0.streams.extents(after).await?;
            let Some(last) = page.last() else { return Ok(victims) };
            after = last.id;
            for extent in page {
                // What can still be read of an extent that is beyond repair is moved to safety.
                let is_ruined =
                    extent.margin.is_none() && extent.copies.iter().all(|copy| copy.health != CopyHealth::Unreachable);
                let few = live.get(&extent.id).filter(|live| is_ruined || *live * 100 <= extent.length * most_percent);
                victims.extend(few.map(|&live| (extent, live)));
            }
        }
    }

    /// The size of the sealed extents that hold the partitions' blobs, in their logs or beyond.
    pub(crate) async fn blob_bytes(&self) -> Result<u64> {
        let mut lengths = BTreeMap::new();
        for route in self.fetch_map().await?.iter() {
            let [_, log, _, blobs] = stream_names(route.placement.id);
            for stream in [log, blobs] {
                let extents = match self.0.streams.stream(&stream).await {
                    Err(error) if error.kind == ErrorKind::NotFound => continue,
                    report => report?.extents,
                };
                lengths.extend(extents.iter().filter_map(|extent| Some((extent.id, extent.sealed_length?))));
            }
        }
        Ok(lengths.values().sum())
    }
}
