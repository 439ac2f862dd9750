//! Slows checkpoints and compaction while light owners are at work beside a flood.
//!
//! The throttle holds back a flood's calls, but the rewrites that the flood has caused would still take a core each.
//! So a rewrite that nobody waits for writes small segments, and rests after each.

use std::sync::Arc;

use tokio::sync::{Mutex, MutexGuard, Notify};
use wasctl_proto::Result;

use super::{Backlog, Partition, Upkeep};
use crate::store::Rewrite;

/// With more checkpoints than this, reads suffer more from them than from their compaction.
const MOST_CHECKPOINTS: usize = 24;
const PARTS_OF_A_SEGMENT: usize = 4;

/// The lock on a partition's upkeep, whose holder can tell that others are waiting.
pub(in crate::engine) struct UpkeepLock {
    upkeep: Mutex<Upkeep>,
    /// Each waiter holds a clone.
    waiters: Arc<()>,
    wanted: Notify,
}

impl UpkeepLock {
    pub(in crate::engine) fn new(upkeep: Upkeep) -> Self {
        Self { upkeep: upkeep.into(), waiters: Arc::default(), wanted: Notify::new() }
    }

    /// For work that a caller waits for.
    pub(super) async fn lock(&self) -> MutexGuard<'_, Upkeep> {
        let _waiting = self.waiters.clone();
        self.wanted.notify_waiters();
        self.take(false).await
    }

    pub(super) async fn lock_in_background(&self) -> MutexGuard<'_, Upkeep> {
        self.take(true).await
    }

    async fn take(&self, is_background: bool) -> MutexGuard<'_, Upkeep> {
        let mut upkeep = self.upkeep.lock().await;
        upkeep.is_background = is_background;
        upkeep
    }

    fn is_wanted(&self) -> bool {
        Arc::strong_count(&self.waiters) > 1
    }
}

impl Partition {
    /// Writes the rewrite's next segment. Returns false once there is none.
    pub(super) async fn advance(&self, rewrite: &mut Rewrite<'_>, upkeep: &Upkeep) -> Result<bool> {
        let (wanted, bytes) = (self.upkeep.wanted.notified(), self.context.tuning.segment_bytes);
        if !self.makes_way(upkeep) || self.upkeep.is_wanted() {
            return rewrite.step(bytes).await;
        }
        let before = rewrite.bytes_written();
        let has_written = rewrite.step(bytes / PARTS_OF_A_SEGMENT).await?;
        tokio::select! {
            biased;
            () = wanted => {}
            () = self.context.throttle.rest_after(rewrite.bytes_written() - before) => {}
        }
        Ok(has_written)
    }

    /// Whether to drop a compaction for now. To finish it would hold up either the waiter or the light owners.
    pub(super) fn should_give_up(&self, upkeep: &Upkeep) -> bool {
        self.upkeep.is_wanted() && self.makes_way(upkeep)
    }

    fn makes_way(&self, upkeep: &Upkeep) -> bool {
        upkeep.is_background
            && self.context.throttle.is_yielding()
            && self.backlog() < Backlog::Pressing
            && upkeep.manifest.checkpoints.len() <= MOST_CHECKPOINTS
    }
}
