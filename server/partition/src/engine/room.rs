//! Logs may use the disks' reserve, so that rows can be deleted and collected when the stamp is full.
//! What would store more is refused then, or it would use that reserve up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::Streams;

const LOOK_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Room {
    is_full: AtomicBool,
    reserve_is_low: AtomicBool,
    wanted: Notify,
}

impl Room {
    /// Goes by what the stream manager last said, so it costs a commit nothing. A little is granted in a full
    /// stamp, for locks and the like, until the reserve runs low.
    pub(crate) fn claim(&self, is_little: bool) -> Result<()> {
        self.wanted.notify_one();
        if (if is_little { &self.reserve_is_low } else { &self.is_full }).load(Ordering::Relaxed) {
            return Err(
                ErrorKind::NoSpace.because("the stamp is full; delete something and run `wasctl gc`, or add a disk")
            );
        }
        Ok(())
    }

    pub(crate) async fn watch(&self, streams: &Streams) {
        loop {
            if !self.is_full.load(Ordering::Relaxed) {
                self.wanted.notified().await;
            }
            if let Ok(capacity) = streams.capacity().await {
                self.is_full.store(capacity.free_bytes == 0 && capacity.total_bytes > 0, Ordering::Relaxed);
                self.reserve_is_low.store(capacity.reserve_is_low, Ordering::Relaxed);
            }
            sleep(LOOK_PERIOD).await;
        }
    }
}
