//! Keeps an owner that floods a node from slowing the others.
//!
//! A client's call passes the throttle of the node that sends it, and that of the node that serves it. A node is
//! overloaded while an owner is heavy there, which means that a queue of its calls stands. If other owners are at work
//! too, the calls of heavy ones need a place, and wait for it here, where waiting costs nothing. A refusal would cost
//! as much as an answer, so it comes only after a wait.

mod claim;
mod company;
mod figures;
mod lanes;
mod places;
mod sample_hold;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use claim::Claim;
pub use claim::{Demand, for_client, note_begun};
pub(crate) use company::{Company, Contention, Outlook};
pub use figures::{Busiest, BusyOwner, Calls, Counts, Rates};
use parking_lot::Mutex;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, timeout, timeout_at};
use wasctl_host::Host;
use wasctl_host::metrics::{Counter, Metric};
use wasctl_proto::{Error, ErrorKind, Result};

use self::lanes::{Lanes, WINDOW};
use self::places::{Asked, Filled, Flow, Places, Ticket};
use self::sample_hold::SampleHold;
use crate::PartitionName;

const REFUSE_AFTER: Duration = Duration::from_millis(500);
/// What cannot be refused goes ahead with no place after this.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A call takes one more place for each so many bytes. A shorter transfer is part of its call.
const BYTES_A_PLACE: usize = 128 << 10;
/// With no light owner to make way for, there are this many times the places.
const SHARING_FACTOR: usize = 8;
/// Beside a light owner, the requests in so many places may keep one thread busy.
const PLACES_A_THREAD: f64 = 16.0;

const DELAYED: Metric = Metric("wasctl_partition_delayed", "Calls of heavy accounts that were made to wait.");
const REFUSED: Metric = Metric("wasctl_partition_throttled", "Calls of heavy accounts that were refused.");
const OVERLOADED: Metric = Metric("wasctl_partition_overloaded", "Whether this node holds an account back.");

/// What a node does about its heavy owners.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stance {
    /// There is nobody to hold back, or nobody to hold them back for.
    Watching,
    /// They share these places equally. There are enough to keep the node busy.
    Sharing(usize),
    /// They make way for light owners. These places are few, and empty for half of the time, so no queue forms
    /// behind them: at a thread, a commit log or a disk.
    Yielding(usize),
}

pub(crate) struct Throttle {
    state: Mutex<State>,
    /// A queue has formed, or a place may be free sooner.
    stirred: Notify,
    /// Has the node send its heartbeat now.
    news: Arc<Notify>,
    delayed: Counter,
    refused: Counter,
}

struct State {
    owners: SampleHold<u64>,
    names: SampleHold<PartitionName>,
    lanes: Lanes,
    places: Places,
    outlook: Outlook,
    stance: Stance,
}

/// Work counts as its owner's load, and keeps its place, until this is dropped.
#[derive(Default)]
pub struct Seat(Option<Seated>);

struct Seated {
    throttle: Arc<Throttle>,
    owner: u64,
    ticket: Option<Ticket>,
}

impl Stance {
    fn places(self) -> Option<usize> {
        match self {
            Self::Sharing(places) | Self::Yielding(places) => Some(places),
            Self::Watching => None,
        }
    }
}

impl State {
    fn advance(&mut self, now: Instant) {
        if self.lanes.advance(now) {
            self.judge(now);
        }
    }

    /// Says whether there is more contention than the stamp knows of.
    fn judge(&mut self, now: Instant) -> bool {
        let (here, Outlook { company: known, places }) = (self.lanes.company(now), &self.outlook);
        let contention = Company::of_all([&here, known].into_iter()).contention();
        self.stance = match (contention, here.heavy.len()) {
            _ if *places == 0 => Stance::Watching,
            (Contention::None, _) | (_, 0) | (Contention::AmongHeavy, 1) => Stance::Watching,
            (Contention::AmongHeavy, _) => Stance::Sharing(places.saturating_mul(SHARING_FACTOR)),
            // To have many clients must not leave an owner with less than one that has a few.
            (Contention::WithLight, _) => {
                Stance::Yielding((2 * self.lanes.greatest_light_load() as usize).max(*places))
            }
        };
        let holds_back = self.stance.places().is_some();
        self.places.release(|owner| holds_back && self.lanes.is_heavy(owner));
        contention > known.contention()
    }
}

impl Throttle {
    pub(crate) fn start(host: &Host, news: Arc<Notify>) -> Arc<Self> {
        let (now, random) = (Instant::now(), || host.random(StdRng::from_rng));
        let throttle = Arc::new(Self {
            state: Mutex::new(State {
                owners: SampleHold::new(random(), now),
                names: SampleHold::new(random(), now),
                lanes: Lanes::new(now),
                places: Places::default(),
                outlook: Outlook::default(),
                stance: Stance::Watching,
            }),
            stirred: Notify::new(),
            news,
            delayed: host.metrics().counter(DELAYED, &[]),
            refused: host.metrics().counter(REFUSED, &[]),
        });
        let measured = throttle.clone();
        host.metrics().gauges(move |readings| {
            readings.flag(OVERLOADED, &[], measured.state.lock().stance.places().is_some());
        });
        host.spawn(throttle.clone().keep_filling());
        throttle
    }

    async fn keep_filling(self: Arc<Self>) {
        loop {
            let now = Instant::now();
            let (filled, stance) = {
                let mut state = self.state.lock();
                state.advance(now);
                (state.stance.places().and_then(|count| state.places.fill(count, now)), state.stance)
            };
            match filled {
                // One at a time, so that a light call finds one ahead of it on the thread, and not a batch.
                Some(Filled::One) if matches!(stance, Stance::Yielding(_)) => tokio::task::yield_now().await,
                Some(Filled::One) => {}
                Some(Filled::NoneBefore(then)) => {
                    timeout_at(then.min(now + WINDOW), self.stirred.notified()).await.ok();
                }
                None => self.stirred.notified().await,
            }
        }
    }

    /// For a call to `name` that brings so many bytes. It notes in the claim whether the call had to wait.
    pub(crate) async fn seat_call(
        self: &Arc<Self>,
        (owner, name): (u64, &PartitionName),
        bytes: usize,
        claim: &mut Claim,
    ) -> Result<Seat> {
        let seated = self.seat(Flow { owner, is_transfer: false }, bytes, claim).await;
        seated.inspect_err(|_| self.count(Some(owner), name, Counts::REFUSED))
    }

    /// For bytes that go to the stream layer or come from it.
    pub(crate) async fn seat_transfer(self: &Arc<Self>, owner: u64, bytes: usize) -> Seat {
        if bytes < BYTES_A_PLACE {
            return Seat::default();
        }
        note_begun();
        let mut claim = Claim { demand: Demand::Work, may_be_refused: false, was_delayed: false };
        let seat = self.seat(Flow { owner, is_transfer: true }, bytes, &mut claim).await;
        self.state.lock().owners.count(&owner, if claim.was_delayed { Counts::DELAYED } else { Counts::SERVED });
        seat.unwrap_or_default()
    }

    async fn seat(self: &Arc<Self>, flow: Flow, bytes: usize, claim: &mut Claim) -> Result<Seat> {
        let (owner, width) = (flow.owner, 1 + bytes / BYTES_A_PLACE);
        let (asked, gives_way) = {
            let (mut state, now) = (self.state.lock(), Instant::now());
            state.advance(now);
            let is_sampled = state.owners.sample(&owner, width, now);
            if !state.lanes.enter(owner, is_sampled, now) {
                return Ok(Seat::default());
            }
            if claim.demand == Demand::Work && state.lanes.note_work(owner, now) && state.judge(now) {
                self.news.notify_one();
            }
            let count = state.stance.places().filter(|_| state.lanes.is_heavy(owner));
            let gives_way = state.outlook.places > 0 && state.lanes.may_be_in_crowd(owner);
            (count.map(|count| state.places.ask(flow, width, count, now)), gives_way)
        };
        let seat = |ticket| Seat(Some(Seated { throttle: self.clone(), owner, ticket }));
        let seat = match asked {
            None => seat(None),
            Some(Asked::Placed(ticket)) => {
                claim::note_placed(self);
                seat(Some(ticket))
            }
            Some(Asked::Queued(ticket, called)) => return Box::pin(self.wait(seat(Some(ticket)), called, claim)).await,
            Some(Asked::QueueIsFull) => return self.go_unplaced(seat(None), claim),
        };
        if gives_way {
            tokio::task::yield_now().await;
        }
        Ok(seat)
    }

    async fn wait(self: &Arc<Self>, mut seat: Seat, called: oneshot::Receiver<()>, claim: &mut Claim) -> Result<Seat> {
        self.stirred.notify_one();
        self.delayed.add(1);
        claim.was_delayed = true;
        if timeout(if claim.may_be_refused { REFUSE_AFTER } else { LONGEST_WAIT }, called).await.is_ok() {
            claim::note_placed(self);
            return Ok(seat);
        }
        if let Some(ticket) = seat.0.as_mut().and_then(|seated| seated.ticket.take()) {
            self.state.lock().places.leave(ticket, false, Instant::now());
        }
        self.go_unplaced(seat, claim)
    }

    /// Most of a small request's cost lies outside its call: in checking its signature, and in its XML.
    fn charge(&self, spent: Duration) {
        let mut state = self.state.lock();
        if let Stance::Yielding(count) = state.stance {
            let idle = (PLACES_A_THREAD / count as f64 - 1.0).max(0.0);
            state.places.close_for(spent.mul_f64(idle), Instant::now());
        }
    }

    fn go_unplaced(&self, seat: Seat, claim: &Claim) -> Result<Seat> {
        if !claim.may_be_refused {
            return Ok(seat);
        }
        self.refused.add(1);
        Err(refusal())
    }

    /// For each call of a client that this node's partitions serve.
    pub(crate) fn count_served(&self, owner: Option<u64>, name: &PartitionName, was_delayed: bool) {
        self.count(owner, name, if was_delayed { Counts::DELAYED } else { Counts::SERVED });
    }

    fn count(&self, owner: Option<u64>, name: &PartitionName, counts: Counts) {
        let mut state = self.state.lock();
        if state.names.sample(name, 1, Instant::now()) {
            state.names.count(name, counts);
        }
        owner.into_iter().for_each(|owner| state.owners.count(&owner, counts));
    }

    /// For the heartbeat.
    pub(crate) fn company(&self) -> Company {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.advance(now);
        state.lanes.company(now)
    }

    pub(crate) fn hear(&self, outlook: Outlook) {
        let mut state = self.state.lock();
        state.outlook = outlook;
        state.judge(Instant::now());
    }

    pub(crate) fn busiest(&self) -> Busiest {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.advance(now);
        let State { owners, names, lanes, stance, .. } = &mut *state;
        let owners = owners.figures(now).map(|(&owner, rates, counts)| {
            let is_held_back = stance.places().is_some() && lanes.is_heavy(owner);
            (owner, BusyOwner { rates, counts, load: lanes.load(owner), is_held_back })
        });
        Busiest {
            owners: owners.collect(),
            names: names.figures(now).map(|(name, rates, _)| (name.clone(), rates)).collect(),
        }
    }
}

fn refusal() -> Error {
    ErrorKind::Throttled.because("this account has so many requests under way that it slows others; send fewer at once")
}

impl Drop for Seated {
    fn drop(&mut self) {
        let (mut state, now) = (self.throttle.state.lock(), Instant::now());
        state.lanes.leave(self.owner, now);
        if let Some(ticket) = self.ticket {
            let rests = matches!(state.stance, Stance::Yielding(_));
            state.places.leave(ticket, rests, now);
            if state.places.has_queue() {
                self.throttle.stirred.notify_one();
            }
        }
    }
}
