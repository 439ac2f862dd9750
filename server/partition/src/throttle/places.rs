//! The places in which the calls of heavy owners run, and the queues for them.
//!
//! A call that is sent on keeps its place here while it waits for one at its server. So the calls that other nodes have
//! sent never wait for such places, or two nodes that call each other would each wait for the other.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

/// A call that takes longer than this is waiting for something else, and loses its place.
const LONGEST_STAY: Duration = Duration::from_millis(250);
/// For the work around a call that is not timed, such as reading it and sending its answer.
const LEAST_STAY: Duration = Duration::from_micros(500);
/// No timer is finer than this, so a shorter closure is only owed.
const TICK: Duration = Duration::from_millis(1);
const MOST_IN_A_QUEUE: usize = 4096;

/// Transfers queue apart from the same owner's calls, or a commit would wait behind all the bytes of other requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Flow {
    pub(super) owner: u64,
    pub(super) is_transfer: bool,
}

/// Which way a call passes this node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Within,
    /// To another node's partition.
    Out,
    /// From another node's throttle.
    In,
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
    way: Way,
    since: Instant,
    until: Instant,
}

#[derive(Default)]
struct Queue {
    /// The widths that it has had.
    served: usize,
    waiting: BTreeMap<u64, Waiter>,
    /// Those of them whose way is `In`.
    incoming: BTreeSet<u64>,
}

struct Waiter {
    width: usize,
    way: Way,
    call: oneshot::Sender<()>,
}

impl Places {
    /// `count` is the number of places, here and below.
    pub(super) fn ask(&mut self, flow: Flow, way: Way, width: usize, count: usize, now: Instant) -> Asked {
        self.last_number += 1;
        let number = self.last_number;
        if self.queues.is_empty() && self.has_room(Way::Within, count, now) {
            self.taken.insert(number, Stay { width, way, since: now, until: now + LONGEST_STAY });
            return Asked::Placed(Ticket(flow, number));
        }
        let queue = self.queues.entry(flow).or_insert_with(|| Queue { served: self.level, ..Queue::default() });
        if queue.waiting.len() == MOST_IN_A_QUEUE {
            return Asked::QueueIsFull;
        }
        let (call, called) = oneshot::channel();
        queue.waiting.insert(number, Waiter { width, way, call });
        queue.incoming.extend((way == Way::In).then_some(number));
        Asked::Queued(Ticket(flow, number), called)
    }

    /// Gives up a place, or the wait for one. The place stays empty for `rest` times as long as it was in use.
    pub(super) fn leave(&mut self, Ticket(flow, number): Ticket, rest: f64, now: Instant) {
        self.dequeue(flow, number);
        if let Some(stay) = self.taken.get_mut(&number) {
            stay.until = now + (now - stay.since).max(LEAST_STAY).mul_f64(rest).min(LONGEST_STAY);
        }
    }

    /// Fills one place, from the queue that has had least. None if nobody waits.
    pub(super) fn fill(&mut self, count: usize, now: Instant) -> Option<Filled> {
        let first = self.next(|queue| queue.waiting.keys().next())?;
        let next = if self.has_room(Way::Within, count, now) {
            self.level = self.queues.get(&first.0)?.served;
            Some(first)
        } else {
            self.next(|queue| queue.incoming.first()).filter(|_| self.has_room(Way::In, count, now))
        };
        let Some(Ticket(flow, number)) = next else {
            let closed_until = self.closed_until.filter(|_| self.is_closed(now));
            return closed_until.or_else(|| self.taken.values().map(|stay| stay.until).min()).map(Filled::NoneBefore);
        };
        let Waiter { width, way, call } = self.dequeue(flow, number)?;
        self.queues.entry(flow).and_modify(|queue| queue.served += width);
        self.taken.insert(number, Stay { width, way, since: now, until: now + LONGEST_STAY });
        call.send(()).ok();
        Some(Filled::One)
    }

    /// Of the calls that the queues put `first`, that of the queue which has had least.
    fn next(&self, first: impl Fn(&Queue) -> Option<&u64>) -> Option<Ticket> {
        let calls = self.queues.iter().filter_map(|(flow, queue)| Some((queue.served, Ticket(*flow, *first(queue)?))));
        calls.min_by_key(|(served, _)| *served).map(|(_, ticket)| ticket)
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

    fn has_room(&mut self, way: Way, count: usize, now: Instant) -> bool {
        self.taken.retain(|_, stay| stay.until > now);
        let in_the_way = self.taken.values().filter(|stay| (way, stay.way) != (Way::In, Way::Out));
        !self.is_closed(now) && in_the_way.map(|stay| stay.width).sum::<usize>() < count
    }

    fn dequeue(&mut self, flow: Flow, number: u64) -> Option<Waiter> {
        let queue = self.queues.get_mut(&flow)?;
        let waiter = queue.waiting.remove(&number)?;
        queue.incoming.remove(&number);
        if queue.waiting.is_empty() {
            self.queues.remove(&flow);
        }
        Some(waiter)
    }
}
