//! Work on a whole partition: checkpoints and compaction here, and beside them collection, evacuation and the audit.
//!
//! Each writes new rows, then a manifest, and only then lets old extents go. Locks are taken in the order
//! `collecting`, `upkeep`, `blobs`, `state`. Whoever keeps `upkeep` for long writes the checkpoints that fall due
//! meanwhile, or commits would have to wait.

mod audit;
mod collect;
mod evacuate;
mod pace;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use collect::Usage;
pub(super) use pace::UpkeepLock;
use tokio::time::timeout;
use wasctl_host::compute;
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};
use wasctl_stream::Writer;

use super::Partition;
use super::manifest::{Manifest, Writers, trim};
use super::state::Backlog;
use crate::store::{Layers, Retention, Rewrite, SegmentWriter, worth_compacting};
use crate::{OUTCOME_LIFETIME, points};

/// After this long with no checkpoint, a small one is worth the memory that it frees.
const QUIET: Duration = Duration::from_secs(60);

/// Whoever has this may replace the checkpoints.
pub(super) struct Upkeep {
    metadata: Writer,
    log: Writer,
    rows: Writer,
    /// The last one written.
    manifest: Manifest,
    /// The first extent of the metadata stream that it needs.
    manifest_extent: ExtentId,
    /// Of the segments that have been written anew in place, since the last compaction of everything.
    replaced_bytes: u64,
    /// No caller waits for what its holder does.
    is_background: bool,
}

impl Upkeep {
    pub(super) fn new(writers: Writers, manifest: Manifest) -> Self {
        let Writers { metadata, log, rows, .. } = writers;
        Self { metadata, log, rows, manifest, manifest_extent: ExtentId(0), replaced_bytes: 0, is_background: false }
    }

    /// Lets the extents of the row stream go that no checkpoint lies in.
    async fn trim_rows(&self) -> Result<()> {
        let needed: BTreeSet<_> =
            self.manifest.checkpoints.iter().flat_map(|checkpoint| checkpoint.extents()).collect();
        trim(&self.rows, |extent| !needed.contains(&extent)).await
    }
}

struct CloseOnDrop<'a>(&'a Partition);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Partition {
    pub(super) async fn keep_up(self: Arc<Self>, mut checkpoint_anyway: bool) {
        loop {
            if let Err(error) = self.catch_up(checkpoint_anyway).await {
                tracing::warn!(partition = %self.id, %error, "cannot compact");
            }
            let is_quiet = timeout(QUIET, self.checkpoint_due.notified()).await.is_err();
            checkpoint_anyway = is_quiet && self.backlog() >= Backlog::Growing;
        }
    }

    fn backlog(&self) -> Backlog {
        self.look(|state| state.backlog(&self.context.tuning))
    }

    fn segment_writer<'a>(&'a self, rows: &'a Writer) -> SegmentWriter<'a> {
        SegmentWriter { reader: &self.context.reader, rows, tuning: &self.context.tuning }
    }

    async fn catch_up(&self, checkpoint_anyway: bool) -> Result<()> {
        let upkeep = &mut *self.upkeep.lock_in_background().await;
        match checkpoint_anyway {
            true => self.flush(upkeep).await?,
            false => self.checkpoint_if_due(upkeep).await?,
        }
        let sizes: Vec<u64> = upkeep.manifest.checkpoints.iter().map(|checkpoint| checkpoint.bytes()).collect();
        if let Some(count) = worth_compacting(&sizes) {
            self.merge_newest(upkeep, count).await?;
            self.checkpoint_due.notify_one();
        }
        Ok(())
    }

    /// Writes out the memory table and empties the log.
    pub(crate) async fn checkpoint(&self) -> Result<()> {
        self.flush(&mut *self.upkeep.lock().await).await?;
        self.checkpoint_due.notify_one();
        Ok(())
    }

    /// Leaves one checkpoint, with nothing in it that was deleted or replaced before this call.
    pub(crate) async fn compact(&self) -> Result<()> {
        let upkeep = &mut *self.upkeep.lock().await;
        self.flush(upkeep).await?;
        self.merge_newest(upkeep, upkeep.manifest.checkpoints.len()).await
    }

    /// Compacts once the replaced segments outweigh the others. Each step of a long move can replace them all.
    async fn shed_replaced(&self, upkeep: &mut Upkeep) -> Result<()> {
        let in_use: u64 = upkeep.manifest.checkpoints.iter().map(|checkpoint| checkpoint.bytes()).sum();
        if upkeep.replaced_bytes <= in_use.max(self.context.tuning.log_bytes as u64) {
            return Ok(());
        }
        self.merge_newest(upkeep, upkeep.manifest.checkpoints.len()).await
    }

    async fn checkpoint_if_due(&self, upkeep: &mut Upkeep) -> Result<()> {
        if self.backlog() >= Backlog::Due { self.flush(upkeep).await } else { Ok(()) }
    }

    /// A table that was frozen and not written out cannot be thawed, and the next flush would drop it. So a flush that
    /// fails, or is cancelled, closes the partition, whose next load finds those commits in the log.
    async fn flush(&self, upkeep: &mut Upkeep) -> Result<()> {
        let unfinished = CloseOnDrop(self);
        self.try_flush(upkeep).await.map_err(|error| self.fail(error))?;
        std::mem::forget(unfinished);
        Ok(())
    }

    async fn try_flush(&self, upkeep: &mut Upkeep) -> Result<()> {
        let mut manifest = upkeep.manifest.clone();
        let (frozen, cut) = self.change(|state| {
            let frozen = state.layers.memtable.clone();
            state.layers =
                Layers { memtable: Arc::default(), frozen: Some(frozen.clone()), ..(*state.layers).clone() }.into();
            let now = state.tick();
            let retried_since = Timestamp(now.0.saturating_sub(OUTCOME_LIFETIME.as_nanos() as u64));
            manifest.checkpointed = now;
            state.tallies.save(now)?.into_iter().for_each(|sum| frozen.insert(sum));
            Retention { horizon: manifest.horizon, keeps: manifest.keeps, .. } = state.retention();
            state.floor = manifest.horizon;
            manifest.outcome_floor = manifest.outcome_floor.max(retried_since);
            manifest.pins = state.pins.clone();
            Ok((frozen, state.log.cut()))
        })?;
        let log_tail = cut.await.map_err(|_| ErrorKind::Unavailable.because("the commit log has failed"))?;

        let (writer, is_bottom) = (self.segment_writer(&upkeep.rows), manifest.checkpoints.is_empty());
        let mut rewrite = Rewrite::new(writer, Some(&frozen), &[], &self.names, manifest.retention(), is_bottom);
        let writing = async {
            while self.advance(&mut rewrite, upkeep).await? {}
            Ok(())
        };
        futures::try_join!(writing, self.link_log_extents())?;
        manifest.checkpoints.splice(..0, rewrite.finish());
        self.context.host.press(points::CHECKPOINT_BEFORE_MANIFEST).await?;
        self.install(upkeep, manifest).await?;
        // Freeing all its rows takes several milliseconds.
        compute(move || drop(frozen)).await?;
        self.context.host.press(points::CHECKPOINT_BEFORE_TRIM).await?;
        trim(&upkeep.log, |extent| extent <= log_tail).await
    }

    /// Merges the `count` newest checkpoints into one. Those that are written meanwhile stay above it.
    async fn merge_newest(&self, upkeep: &mut Upkeep, count: usize) -> Result<()> {
        let (rows, before) = (upkeep.rows.clone(), upkeep.manifest.clone());
        let below = before.checkpoints.len() - count;
        // The output gets extents of its own, so that those of the inputs can go whole.
        rows.seal().await?;
        let (writer, inputs) = (self.segment_writer(&rows), &before.checkpoints[..count]);
        let mut rewrite = Rewrite::new(writer, None, inputs, &self.names, before.retention(), below == 0);
        while self.advance(&mut rewrite, upkeep).await? {
            self.checkpoint_if_due(upkeep).await?;
            if self.should_give_up(upkeep) {
                rows.seal().await?;
                return upkeep.trim_rows().await;
            }
        }
        rows.seal().await?;

        let mut manifest = upkeep.manifest.clone();
        let end = manifest.checkpoints.len() - below;
        manifest.checkpoints.splice(end - count..end, rewrite.finish());
        self.context.host.press(points::COMPACT_BEFORE_MANIFEST).await?;
        self.install(upkeep, manifest).await.map_err(|error| self.fail(error))?;
        if below == 0 {
            upkeep.replaced_bytes = 0;
        }
        self.context.host.press(points::COMPACT_BEFORE_TRIM).await?;
        upkeep.trim_rows().await
    }

    /// Puts a manifest in force: first in the metadata stream, then for readers.
    async fn install(&self, upkeep: &mut Upkeep, manifest: Manifest) -> Result<()> {
        let extent = manifest.write(&upkeep.metadata, &self.context.tuning).await?;
        self.change(|state| {
            let (memtable, checkpoints) = (state.layers.memtable.clone(), manifest.checkpoints.clone());
            state.layers = Layers { memtable, frozen: None, checkpoints, horizon: manifest.horizon }.into();
            state.outcome_floor = manifest.outcome_floor;
            state.log.truncated();
            Ok(())
        })?;
        upkeep.manifest = manifest;
        if std::mem::replace(&mut upkeep.manifest_extent, extent) != extent {
            trim(&upkeep.metadata, |older| older < extent).await?;
        }
        Ok(())
    }
}
