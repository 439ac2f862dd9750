//! Sends the difference between two moments. While the rows of some batches are being written, the bytes of the next
//! are on their way.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::channel::mpsc;
use futures::future::{self, try_join};
use futures::{SinkExt, StreamExt, TryStreamExt};
use tokio::sync::watch;
use tokio::time::sleep;
use wasctl_objects::replica;
use wasctl_partition::{Blob, Change};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::link::Link;
use super::luggage::{Before, Luggage, in_lots};
use super::status::Gauge;
use crate::Geo;
use crate::protocol::{Request, Step};
use crate::walk::{Progress, Walk};

/// The rows of a batch point to about this many bytes at most. Progress is made a batch at a time.
const BATCH_BYTES: usize = 64 << 20;
const BATCHES_AT_ONCE: usize = 6;
/// How often the secondary is told how far a round has come.
const NOTE_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Transfer<'a> {
    pub(super) geo: &'a Geo,
    pub(super) link: &'a Link,
    pub(super) gauge: &'a Gauge,
    pub(super) before: Before,
    /// The primary's moment that the round leads to.
    pub(super) at: Timestamp,
}

struct Batch {
    changes: Vec<Change>,
    containers: Vec<u64>,
    /// Once this batch and all before it are written.
    progress: Progress,
}

fn blobs(change: &Change) -> impl Iterator<Item = &Blob> {
    change.new.iter().flat_map(|row| &row.blobs)
}

impl Transfer<'_> {
    /// Yields the sum of the changes. With `resumed`, it goes on from there, and can itself be resumed.
    /// `opening` is made before any row is written, while bytes are already on their way.
    pub(super) async fn run(&self, walk: Walk, resumed: Option<Progress>, opening: Option<Step>) -> Result<u64> {
        let (batches, ready) = mpsc::channel(0);
        let (written, latest) = watch::channel(Progress::default());
        let writing = ready.map(|batch| self.write(batch)).buffered(BATCHES_AT_ONCE).try_for_each(|progress| {
            written.send_replace(progress);
            future::ok(())
        });
        let writing = async {
            if let Some(step) = opening {
                self.link.make(step).await?;
            }
            writing.await
        };
        tokio::select! {
            biased;
            sent = try_join(self.prepare(walk, resumed.clone().unwrap_or_default(), batches), writing) => Ok(sent?.0),
            Err(error) = self.keep_noting(latest), if resumed.is_some() => Err(error),
        }
    }

    async fn keep_noting(&self, mut latest: watch::Receiver<Progress>) -> Result<()> {
        loop {
            sleep(NOTE_PERIOD).await;
            let Ok(()) = latest.changed().await else { return Ok(()) };
            let progress = latest.borrow_and_update().clone();
            self.link.ask::<()>(&Request::Note { fence: self.link.fence, progress }).await?;
            self.gauge.reading.send_modify(|reading| reading.headway += 1);
        }
    }

    async fn prepare(&self, mut walk: Walk, mut progress: Progress, mut batches: mpsc::Sender<Batch>) -> Result<u64> {
        let mut luggage = Luggage::new(self.geo, self.link, self.gauge, self.before, self.at);
        while let Some(page) = walk.next().await? {
            luggage.survey(&page);
            for mut changes in in_lots(page, BATCH_BYTES, |change| blobs(change).map(|blob| blob.len() as usize).sum())
            {
                progress.pass(&changes);
                let containers = self.to_convert(&changes)?;
                luggage.carry(&mut changes).await?;
                let batch = Batch { changes, containers, progress: progress.clone() };
                batches.send(batch).await.map_err(|error| ErrorKind::Io.because(error))?;
            }
        }
        Ok(progress.sum)
    }

    /// The containers of which the secondary may have bytes under another policy than their new one.
    fn to_convert(&self, changes: &[Change]) -> Result<Vec<u64>> {
        let mut containers = Vec::new();
        for change in changes.iter().filter(|change| change.old.is_some() || matches!(self.before, Before::Likeness(_)))
        {
            containers.extend(replica::labelled(change)?.map(|container| container.number));
        }
        if !containers.is_empty() && matches!(self.before, Before::Base(_)) {
            self.geo.0.places.lock().forget(self.link.copy.identity, None);
        }
        Ok(containers)
    }

    async fn write(&self, Batch { changes, containers, progress }: Batch) -> Result<Progress> {
        let extents: BTreeSet<_> =
            changes.iter().flat_map(blobs).filter_map(|blob| Some(blob.span()?.extent())).collect();
        let rows = changes.len() as u64;
        match self.link.ask(&Request::Apply { fence: self.link.fence, changes, containers }).await {
            Ok(()) => self.gauge.note(|shipment| shipment.sent_rows += rows),
            Err(error) => {
                if error.kind == ErrorKind::Expired {
                    self.geo.0.places.lock().forget(self.link.copy.identity, Some(&extents));
                }
                return Err(error);
            }
        }
        Ok(progress)
    }
}
