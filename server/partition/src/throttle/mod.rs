//! Keeps an owner that floods a node from slowing the others.
//!
//! A client's call passes the throttle of the node that sends it, and that of the node that serves it. An owner is
//! heavy on a node while a queue of its calls stands there. If other owners are at work too, the calls of heavy ones
//! need a place, and wait for it here, where waiting costs nothing. A refusal would cost as much as an answer, so it
//! comes only after a wait.
//!
//! | Module | Says |
//! |---|---|
//! | `claim` | which calls are a client's |
//! | `sample_hold`, `figures` | who is busiest |
//! | `lanes`, `company` | who is heavy or light, here and in the stamp |
//! | `stance` | whom to hold back, and to how many places |
//! | `places` | whose turn it is |

mod claim;
mod company;
mod figures;
mod lanes;
mod places;
mod sample_hold;
mod stance;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use claim::Claim;
pub use claim::{Demand, for_client, note_begun};
pub(crate) use company::{Company, Contention, Outlook};
pub use figures::{Busiest, BusyOwner, Calls, Counts, Rates};
use parking_lot::Mutex;
pub(crate) use places::Way;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use wasctl_host::Host;
use wasctl_host::metrics::{Counter, Metric};
use wasctl_proto::{Error, ErrorKind, Result};

use self::lanes::{Lanes, WINDOW};
use self::places::{Asked, Filled, Flow, Places, Ticket};
use self::sample_hold::SampleHold;
use self::stance::Stance;
use crate::PartitionName;

const REFUSE_AFTER: Duration = Duration::from_millis(500);
/// What cannot be refused goes ahead with no place after this.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A call takes one more place for each so many bytes. A shorter transfer is part of its call.
const BYTES_A_PLACE: usize = 128 << 10;
/// Beside a light owner, the requests in so many places may keep one thread busy.
const PLACES_A_THREAD: f64 = 16.0;
/// And the node may write this many bytes of checkpoints a second for each place.
const UPKEEP_BYTES_A_PLACE: f64 = (2 << 20) as f64;

const DELAYED: Metric = Metric("wasctl_partition_delayed", "Calls of heavy accounts that were made to wait.");
const REFUSED: Metric = Metric("wasctl_partition_throttled", "Calls of heavy accounts that were refused.");
const OVERLOADED: Metric = Metric("wasctl_partition_overloaded", "Whether this node holds an account back.");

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
    cores: usize,
    outlook: Outlook,
    stance: Stance,
    /// When the checkpoints that have been written beside light owners are paid for.
    upkeep_until: Instant,
}

/// Work counts as its owner's load, and keeps its place, until this is dropped.
#[derive(Default)]
pub struct Seat(Option<Seated>);

struct Seated {
    throttle: Arc<Throttle>,
    owner: u64,
    ticket: Option<Ticket>,
}

impl State {
    fn advance(&mut self, now: Instant) {
        if self.lanes.advance(now) {
            self.judge(now);
        }
    }

    /// Says whether there is more contention than the stamp knows of.
    fn judge(&mut self, now: Instant) -> bool {
        let (here, known) = (self.lanes.company(now), &self.outlook.company);
        let everywhere = Company::of_all([&here, known].into_iter());
        let is_news = everywhere.contention() > known.contention();
        self.stance = Stance::of(&self.lanes, &here, everywhere, self.outlook.share(self.cores));
        self.places.release(|owner| self.stance.places_for(owner, &self.lanes).is_some());
        is_news
    }
}

impl Throttle {
    pub(crate) fn start(host: &Host, cores: usize, news: Arc<Notify>) -> Arc<Self> {
        let (now, random) = (Instant::now(), || host.random(StdRng::from_rng));
        let throttle = Arc::new(Self {
            state: Mutex::new(State {
                owners: SampleHold::new(random(), now),
                names: SampleHold::new(random(), now),
                lanes: Lanes::new(now),
                places: Places::default(),
                cores,
                outlook: Outlook::default(),
                stance: Stance::Watching,
                upkeep_until: now,
            }),
            stirred: Notify::new(),
            news,
            delayed: host.metrics().counter(DELAYED, &[]),
            refused: host.metrics().counter(REFUSED, &[]),
        });
        let measured = throttle.clone();
        host.metrics().gauges(move |readings| {
            let State { stance, lanes, .. } = &*measured.state.lock();
            readings.flag(OVERLOADED, &[], lanes.owners().any(|owner| stance.places_for(owner, lanes).is_some()));
        });
        host.spawn(throttle.clone().keep_filling());
        throttle
    }

    async fn keep_filling(self: Arc<Self>) {
        loop {
            let now = Instant::now();
            let (filled, is_yielding) = {
                let mut state = self.state.lock();
                state.advance(now);
                (state.stance.places().and_then(|count| state.places.fill(count, now)), state.stance.is_yielding())
            };
            match filled {
                // One at a time, so that a light call finds one ahead of it on the thread, and not a batch.
                Some(Filled::One) if is_yielding => tokio::task::yield_now().await,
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
        way: Way,
        bytes: usize,
        claim: &mut Claim,
    ) -> Result<Seat> {
        let seated = self.seat(Flow { owner, is_transfer: false }, way, bytes, claim).await;
        seated.inspect_err(|_| self.count(Some(owner), name, Counts::REFUSED))
    }

    /// For bytes that go to the stream layer or come from it.
    pub(crate) async fn seat_transfer(self: &Arc<Self>, owner: u64, bytes: usize) -> Seat {
        if bytes < BYTES_A_PLACE {
            return Seat::default();
        }
        note_begun();
        let mut claim = Claim { demand: Demand::Work, may_be_refused: false, was_delayed: false, was_sent: false };
        let seat = self.seat(Flow { owner, is_transfer: true }, Way::Within, bytes, &mut claim).await;
        self.state.lock().owners.count(&owner, if claim.was_delayed { Counts::DELAYED } else { Counts::SERVED });
        seat.unwrap_or_default()
    }

    async fn seat(self: &Arc<Self>, flow: Flow, way: Way, bytes: usize, claim: &mut Claim) -> Result<Seat> {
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
            let count = state.stance.places_for(owner, &state.lanes);
            let gives_way = state.outlook.places_a_core > 0 && state.lanes.may_be_in_crowd(owner);
            (count.map(|count| state.places.ask(flow, way, width, count, now)), gives_way)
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
            self.state.lock().places.leave(ticket, 0.0, Instant::now());
        }
        self.go_unplaced(seat, claim)
    }

    /// Most of a small request's cost lies outside its call: in checking its signature, and in its XML.
    fn charge(&self, spent: Duration) {
        let mut state = self.state.lock();
        if let Stance::Yielding { share, .. } = state.stance {
            let idle = (PLACES_A_THREAD / share - 1.0).max(0.0);
            state.places.close_for(spent.mul_f64(idle), Instant::now());
        }
    }

    /// Whether light owners are at work beside a flood, anywhere in the stamp.
    pub(crate) fn is_yielding(&self) -> bool {
        self.state.lock().stance.is_yielding()
    }

    /// For upkeep that has written so many bytes, and can wait. All the node's partitions share one allowance.
    pub(crate) async fn rest_after(&self, bytes: u64) {
        let until = {
            let mut state = self.state.lock();
            let Stance::Yielding { share, .. } = state.stance else { return };
            let rest = Duration::from_secs_f64(bytes as f64 / (UPKEEP_BYTES_A_PLACE * share));
            state.upkeep_until = state.upkeep_until.max(Instant::now()) + rest;
            state.upkeep_until
        };
        sleep_until(until).await;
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
            let is_held_back = stance.places_for(owner, lanes).is_some();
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
            let rest = state.stance.rest();
            state.places.leave(ticket, rest, now);
            if state.places.has_queue() {
                self.throttle.stirred.notify_one();
            }
        }
    }
}
