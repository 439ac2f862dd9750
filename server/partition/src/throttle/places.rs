//! The places in which the calls of heavy owners run, and the queues for them.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

/// A call that takes longer than this is waiting for something else, and loses its place.
const LONGEST_STAY: Duration = Duration::from_millis(250);
/// For the work around a call that is not timed, such as reading it and sending its answer.
const LEAST_REST: Duration = Duration::from_micros(500);
/// No timer is finer than this, so a shorter closure is only owed.
const TICK: Duration = Duration::from_millis(1);
const MOST_IN_A_QUEUE: usize = 4096;

/// Transfers queue apart from the same owner's calls, or a commit would wait behind all the bytes of other requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Flow {
    pub(super) owner: u64,
    pub(super) is_transfer: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Ticket(Flow, u64);

pub(super) enum Asked {
    Placed(Ticket),
    Queued(Ticket, oneshot::Receiver<()>),
    QueueIsFull,
}

pub(super) enum Filled {
    One,
    NoneBefore(Instant),
}

#[derive(Default)]
pub(super) struct Places {
    taken: BTreeMap<u64, Stay>,
    queues: BTreeMap<Flow, Queue>,
    /// What the queue that was served last had had by then. A new queue starts there.
    level: usize,
    last_number: u64,
    closed_until: Option<Instant>,
}

struct Stay {
    /// How many places it takes. One that is free is enough to let it in.
    width: usize,
    since: Instant,
    until: Instant,
}

struct Queue {
    /// The widths that it has had.
    served: usize,
    waiting: BTreeMap<u64, (usize, oneshot::Sender<()>)>,
}

impl Places {
    /// `count` is the number of places, here and below.
    pub(super) fn ask(&mut self, flow: Flow, width: usize, count: usize, now: Instant) -> Asked {
        self.last_number += 1;
        let number = self.last_number;
        if self.queues.is_empty() && self.has_room(count, now) {
            self.taken.insert(number, Stay { width, since: now, until: now + LONGEST_STAY });
            return Asked::Placed(Ticket(flow, number));
        }
        let queue = self.queues.entry(flow).or_insert_with(|| Queue { served: self.level, waiting: BTreeMap::new() });
        if queue.waiting.len() == MOST_IN_A_QUEUE {
            return Asked::QueueIsFull;
        }
        let (call, called) = oneshot::channel();
        queue.waiting.insert(number, (width, call));
        Asked::Queued(Ticket(flow, number), called)
    }

    /// Gives up a place, or the wait for one. A place that `rests` stays empty for as long as it was in use.
    pub(super) fn leave(&mut self, Ticket(flow, number): Ticket, rests: bool, now: Instant) {
        self.dequeue(flow, number);
        if let Some(stay) = self.taken.get_mut(&number) {
            stay.until = if rests { now + (now - stay.since).clamp(LEAST_REST, LONGEST_STAY) } else { now };
        }
    }

    /// Fills one place, from the queue that has had least. None if nobody waits.
    pub(super) fn fill(&mut self, count: usize, now: Instant) -> Option<Filled> {
        let (&flow, queue) = self.queues.iter().min_by_key(|(_, queue)| queue.served)?;
        let (&number, &(width, _)) = queue.waiting.first_key_value()?;
        if !self.has_room(count, now) {
            let closed_until = self.closed_until.filter(|_| self.is_closed(now));
            return closed_until.or_else(|| self.taken.values().map(|stay| stay.until).min()).map(Filled::NoneBefore);
        }
        let queue = self.queues.get_mut(&flow)?;
        self.level = queue.served;
        queue.served += width;
        self.taken.insert(number, Stay { width, since: now, until: now + LONGEST_STAY });
        self.dequeue(flow, number)?.send(()).ok();
        Some(Filled::One)
    }

    /// Lets nobody in for this much longer.
    pub(super) fn close_for(&mut self, time: Duration, now: Instant) {
        let from = self.closed_until.map_or(now, |until| until.max(now));
        self.closed_until = Some((from + time).min(now + LONGEST_STAY));
    }

    /// Lets the calls of those owners go that are held back no longer.
    pub(super) fn release(&mut self, is_held_back: impl Fn(u64) -> bool) {
        self.queues.retain(|flow, _| is_held_back(flow.owner));
    }

    pub(super) fn has_queue(&self) -> bool {
        !self.queues.is_empty()
    }

    fn is_closed(&self, now: Instant) -> bool {
        self.closed_until.is_some_and(|until| until > now + TICK)
    }

    fn has_room(&mut self, count: usize, now: Instant) -> bool {
        self.taken.retain(|_, stay| stay.until > now);
        !self.is_closed(now) && self.taken.values().map(|stay| stay.width).sum::<usize>() < count
    }

    fn dequeue(&mut self, flow: Flow, number: u64) -> Option<oneshot::Sender<()>> {
        let queue = self.queues.get_mut(&flow)?;
        let (_, call) = queue.waiting.remove(&number)?;
        if queue.waiting.is_empty() {
            self.queues.remove(&flow);
        }
        Some(call)
    }
}
