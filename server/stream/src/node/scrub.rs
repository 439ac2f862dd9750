//! Reading pieces back to find rot, and proving new fragments before the replicas go.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::sync::mpsc;
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::volume::Volume;
use crate::coding::{Stripe, combine};
use crate::fetcher::Fetcher;
use crate::protocol::{FETCH_BYTES, Location, Urgency};
use crate::topology::Place;

const QUEUED_PIECES: usize = 4096;

/// Gives each piece a random moment in each period. So the work is even, and a restart loses no place.
pub(super) struct Scrubber {
    volume: Arc<Volume>,
    considered: Timestamp,
    queue: mpsc::Sender<(ExtentId, u64)>,
}

impl Scrubber {
    pub(super) fn start(volume: Arc<Volume>) -> Self {
        let (queue, mut due) = mpsc::channel(QUEUED_PIECES);
        let worker = volume.clone();
        volume.host.spawn(async move {
            while let Some((file, length)) = due.recv().await {
                worker.check(file, length).await.ok();
            }
        });
        Self { considered: volume.host.wall_time(), volume, queue }
    }

    /// Queues those of the pieces whose moment has come since the last call.
    pub(super) fn consider(&mut self, pieces: &[(ExtentId, u64)], period: Duration) {
        let now = self.volume.host.wall_time();
        let since = std::mem::replace(&mut self.considered, now);
        for &(file, length) in pieces.iter().filter(|(file, _)| is_due(file.0 ^ self.volume.id.0, period, since, now)) {
            self.queue.try_send((file, length)).ok();
        }
    }
}

fn is_due(piece: u64, period: Duration, since: Timestamp, now: Timestamp) -> bool {
    let period = Timestamp(0).plus(period).0.max(1);
    let moment = |round: u64| (round * period).saturating_add(xxh3_64_with_seed(&piece.to_le_bytes(), round) % period);
    (since.0 / period..=now.0 / period).take(3).any(|round| (since.0..now.0).contains(&moment(round)))
}

impl Volume {
    /// Whether the disk itself has `length` bytes of good blocks. The manager is told if not.
    pub(super) async fn check(&self, extent: ExtentId, length: u64) -> Result<bool> {
        let _claim = self.claims.claim(extent).await;
        let read_back = async {
            let file = self.reopen(extent).await?;
            let (mut offset, cached) = (0, file.clone());
            self.disk.run(move |_| Ok(cached.forget_cached()?)).await?;
            while offset < length {
                let _turn = self.schedule.turn(Urgency::Background).await?;
                match self.own_blocks(extent, file.clone(), offset..length).await.len() {
                    0 => return Err(ErrorKind::Damaged.because(format_args!("the block at {offset} is bad"))),
                    good => offset += good as u64,
                }
            }
            self.disk.run(move |_| Ok(file.forget_cached()?)).await
        };
        match read_back.await {
            Ok(()) => Ok(true),
            Err(error) if error.is_transient() => Err(error),
            Err(error) => {
                self.distrust(extent, &error);
                Ok(false)
            }
        }
    }

    /// Checks that each parity, and the first data fragment, can be made from the others as they are stored,
    /// and that the data fragments hold every block of the extent.
    pub(super) async fn prove(&self, extent: ExtentId, stripe: Stripe, places: Vec<Vec<Place>>) -> Result<()> {
        let fetcher = Fetcher { host: &self.host, suspects: &self.suspects, urgency: Urgency::Background };
        let (data, wrong) = (stripe.code.data_fragments(), || ErrorKind::Damaged.because("the fragments disagree"));
        let recipes =
            (data..stripe.code.fragments()).chain([0]).map(|index| Some((index, stripe.code.recipe(index, |_| true)?)));
        let recipes: Vec<_> = recipes.collect::<Option<_>>().ok_or_else(wrong)?;
        for start in (0..stripe.run()).step_by(FETCH_BYTES) {
            let end = stripe.run().min(start + FETCH_BYTES as u64);
            let reads =
                places.iter().enumerate().map(|(index, at)| fetcher.stored_fragment(&stripe, at, index, start..end));
            let stored = try_join_all(reads.collect::<Vec<_>>()).await?;
            for (index, recipe) in &recipes {
                let terms = recipe.iter().map(|&(source, factor)| (&stored[source][..], factor));
                if combine((end - start) as usize, terms) != stored[*index] {
                    return Err(wrong());
                }
            }
        }
        let (location, mut offset) = (Location::Fragments(stripe, places), 0);
        while offset < stripe.length {
            offset += fetcher.blocks(extent, &location, offset).await?.len() as u64;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_is_due_once_a_period() {
        let at = |seconds: u64| Timestamp(seconds * 1_000_000_000);
        for piece in 0..50 {
            let due =
                (0..100).filter(|look| is_due(piece, Duration::from_secs(600), at(look * 30), at(look * 30 + 30)));
            assert_eq!(due.count(), 5);
        }
    }
}
