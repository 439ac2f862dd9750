//! Finds a disk that keeps a writer waiting. The replicas of a record all do the same work at the same time,
//! so load and distance do not make one look slow beside the others.

use std::time::Duration;

use tokio::time::Instant;

use crate::DiskId;

/// A disk lags if it takes this many times as long as any other, and this much more.
const FACTOR: u32 = 4;
const MARGIN: Duration = Duration::from_millis(50);
/// It is slow once it has lagged in this many rounds in a row, and for this long in all.
const ROUNDS: u32 = 3;
const LOST_TIME: Duration = Duration::from_secs(3);
/// A policy may leave no choice of disks, and then each report costs a seal for nothing.
const BETWEEN_REPORTS: Duration = Duration::from_secs(30);

/// How long each disk took over one record.
pub(super) struct Lap {
    pub(super) sent: Instant,
    pub(super) times: Vec<(DiskId, Duration)>,
}

#[derive(Default)]
pub(super) struct Pace {
    laggard: Option<Laggard>,
    reported: Option<Instant>,
}

struct Laggard {
    disk: DiskId,
    rounds: u32,
    lost: Duration,
    /// Records that were sent before this waited for the same thing, and are no new round.
    noted: Instant,
}

impl Pace {
    /// For a record that every replica has synced. Yields the disk to give up, if there is one.
    pub(super) fn landed(&mut self, Lap { sent, mut times }: Lap) -> Option<DiskId> {
        times.sort_by_key(|(_, time)| *time);
        if let [.., (_, next), (disk, slowest)] = times[..]
            && slowest > next * FACTOR + MARGIN
        {
            return self.lagged(disk, sent, slowest);
        }
        self.laggard.take_if(|laggard| times.iter().any(|(disk, _)| *disk == laggard.disk));
        None
    }

    /// For a disk that has kept a record waiting for `time`.
    pub(super) fn lagged(&mut self, disk: DiskId, sent: Instant, time: Duration) -> Option<DiskId> {
        self.laggard.take_if(|laggard| laggard.disk != disk);
        let laggard = self.laggard.get_or_insert(Laggard { disk, rounds: 0, lost: Duration::ZERO, noted: sent });
        if sent >= laggard.noted {
            (laggard.rounds, laggard.lost, laggard.noted) = (laggard.rounds + 1, laggard.lost + time, Instant::now());
        }
        let is_slow = laggard.rounds >= ROUNDS && laggard.lost >= LOST_TIME;
        let is_news = self.reported.is_none_or(|reported| reported.elapsed() >= BETWEEN_REPORTS);
        (is_slow && is_news).then(|| {
            self.reported = Some(Instant::now());
            disk
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    /// How many rounds it takes to give a disk up, if 100 are enough. Each is a burst of records.
    async fn rounds(pace: &mut Pace, millis: impl Fn(u32) -> [u64; 3]) -> Option<(u32, DiskId)> {
        for round in 1..=100 {
            let times: Vec<_> = (0..).map(DiskId).zip(millis(round).map(Duration::from_millis)).collect();
            let sent = Instant::now();
            sleep(times.iter().map(|(_, time)| *time).max().unwrap()).await;
            if let Some(disk) = (0..20).find_map(|_| pace.landed(Lap { sent, times: times.clone() })) {
                return Some((round, disk));
            }
        }
        None
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_disk_that_lags_alone_and_steadily_is_given_up() {
        let pace = &mut Pace::default();
        assert_eq!(rounds(pace, |_| [900, 800, 1000]).await, None);
        assert_eq!(rounds(pace, |round| [1, 2, if round % 3 == 0 { 1 } else { 1900 }]).await, None);
        assert_eq!(rounds(pace, |round| if round % 2 == 0 { [1, 1, 500] } else { [500, 1, 1] }).await, None);
        assert_eq!(rounds(pace, |_| [1, 300, 2]).await, Some((10, DiskId(1))));
        sleep(BETWEEN_REPORTS).await;
        assert_eq!(rounds(pace, |_| [1, 300, 2]).await, Some((1, DiskId(1))));
    }
}
