//! What the manager frees unasked: the streams of partitions that were split or merged, and dead bytes in extents.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use wasctl_proto::{Epoch, ErrorKind, Result};

use super::Manager;
use crate::engine::owner_of_stream;

const GARBAGE_PERIOD: Duration = Duration::from_secs(60);
/// Garbage is collected once this much has been added to it, and also a quarter of the live bytes.
const LEAST_GARBAGE_BYTES: u64 = 256 << 20;

impl Manager {
    /// Deletes the streams of partitions whose children have taken over.
    pub(super) async fn sweep(&self) -> Result<()> {
        let mut after = String::from("partition/");
        loop {
            let page = self.streams.streams(&after).await?;
            let owned: Vec<_> =
                page.into_iter().filter_map(|stream| Some((owner_of_stream(&stream.name)?, stream.name))).collect();
            let Some((_, last)) = owned.last() else { return Ok(()) };
            after.clone_from(last);
            for (_, name) in owned.iter().filter(|(owner, _)| self.map.peek(|map| map.is_retired(*owner))) {
                match self.streams.delete(name, Epoch(u64::MAX)).await {
                    // Another sweep is deleting it at this moment.
                    Err(error) if error.kind == ErrorKind::Fenced => {}
                    deleted => deleted?,
                }
            }
        }
    }

    pub(super) async fn sweep_now_and_then(&self) {
        loop {
            timeout(GARBAGE_PERIOD, self.born.notified()).await.ok();
            if let Err(error) = self.sweep().await {
                tracing::info!(%error, "cannot delete the streams of old partitions yet");
            }
        }
    }

    pub(super) async fn collect_now_and_then(&self) {
        // What the last pass could not free. It is worth another try only once a snapshot has been deleted.
        let mut leftover = 0;
        loop {
            sleep(GARBAGE_PERIOD).await;
            let Ok((garbage, live)) = self.weigh_garbage().await else { continue };
            let has_loosened = self.with_reign(|reign, _| reign.has_loosened()).unwrap_or(false);
            leftover = if has_loosened { 0 } else { garbage.min(leftover) };
            let is_full = self.streams.capacity().await.is_ok_and(|capacity| capacity.free_bytes == 0);
            if garbage - leftover > if is_full { LEAST_GARBAGE_BYTES } else { LEAST_GARBAGE_BYTES.max(live / 4) } {
                let outcome = self.partitions.collect_garbage().await;
                tracing::info!(?outcome, "collected garbage");
                leftover = outcome.map_or(leftover, |collected| garbage.saturating_sub(collected.freed_bytes));
            }
        }
    }

    /// Estimates the dead bytes and the live ones, from what the servers last said.
    async fn weigh_garbage(&self) -> Result<(u64, u64)> {
        let (stored, live) = (self.partitions.blob_bytes().await?, self.with_reign(|reign, _| reign.live_bytes())?);
        Ok((stored.saturating_sub(live), live))
    }
}
