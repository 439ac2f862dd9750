//! The order of a disk's work: users first, and background work in the gaps or after a short wait.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout};
use wasctl_proto::{ErrorKind, Result};

use crate::protocol::Urgency;

/// The longest that one step of background work, of about a megabyte, waits for a gap.
const YIELD: Duration = Duration::from_millis(20);

pub(super) struct Schedule {
    foreground: Mutex<Foreground>,
    idle: Notify,
    background: Semaphore,
}

#[derive(Default)]
struct Foreground {
    began: BTreeMap<u64, Instant>,
    next: u64,
}

pub(super) enum Turn<'a> {
    Foreground(&'a Schedule, u64),
    Background { _permit: Option<SemaphorePermit<'a>> },
}

impl Default for Schedule {
    fn default() -> Self {
        Self { foreground: Mutex::default(), idle: Notify::new(), background: Semaphore::new(1) }
    }
}

impl Schedule {
    /// The turn is to be held while the disk works, and never while another node is waited for.
    pub(super) async fn turn(&self, urgency: Urgency) -> Result<Turn<'_>> {
        if urgency == Urgency::Background {
            let _permit = self.background.acquire().await.ok();
            let idle = self.idle.notified();
            if !self.foreground.lock().began.is_empty() {
                timeout(YIELD, idle).await.ok();
            }
            return Ok(Turn::Background { _permit });
        }
        let mut foreground = self.foreground.lock();
        if let (Urgency::Within(deadline), Some(oldest)) = (urgency, foreground.began.values().next())
            && oldest.elapsed() > deadline
        {
            return Err(ErrorKind::Unavailable.because("the disk is too far behind"));
        }
        let number = foreground.next;
        foreground.next += 1;
        foreground.began.insert(number, Instant::now());
        Ok(Turn::Foreground(self, number))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Self::Foreground(schedule, number) = self {
            let mut foreground = schedule.foreground.lock();
            foreground.began.remove(number);
            if foreground.began.is_empty() {
                schedule.idle.notify_waiters();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn background_work_yields_to_users_and_is_not_starved() {
        let (schedule, start) = (Schedule::default(), Instant::now());
        drop(schedule.turn(Urgency::Background).await.unwrap());
        let _user = schedule.turn(Urgency::Foreground).await.unwrap();
        assert_eq!(start.elapsed(), Duration::ZERO);
        let _background = schedule.turn(Urgency::Background).await.unwrap();
        let _second_user = schedule.turn(Urgency::Foreground).await.unwrap();
        assert_eq!(start.elapsed(), YIELD);
    }

    #[tokio::test(start_paused = true)]
    async fn a_disk_that_is_behind_refuses_a_deadline_at_once() {
        let (schedule, hurry) = (Schedule::default(), Urgency::Within(Duration::from_millis(100)));
        let stuck = schedule.turn(Urgency::Foreground).await.unwrap();
        assert!(schedule.turn(hurry).await.is_ok());
        sleep(Duration::from_millis(101)).await;
        assert!(schedule.turn(hurry).await.is_err());
        assert!(schedule.turn(Urgency::Foreground).await.is_ok());
        drop(stuck);
        assert!(schedule.turn(hurry).await.is_ok());
    }
}
