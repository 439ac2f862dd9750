//! The leader's background work: finds the extents that need a step, and tends the worst first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval};
use wasctl_proto::{ExtentId, Result};

use super::Manager;
use super::plan::{Case, Effort, Step};

const LOOK_PERIOD: Duration = Duration::from_millis(500);
/// Each look takes in the extents that are known to need it, and this many of the rest, in rotation.
const SWEPT_A_LOOK: usize = 1000;
const LONGEST_BACKLOG: usize = 10_000;
const SEALS_AT_ONCE: usize = 64;
const COPIES_AT_ONCE: usize = 3;
const LONGEST_REST: Duration = Duration::from_secs(30);

/// For `status`.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) backlog: u64,
    pub(super) last_error: Option<String>,
}

/// Lower comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Seal,
    /// With the losses that the extent can still take.
    Degraded(Option<usize>),
    Healthy,
}

impl Rank {
    pub(super) fn of(case: &Case) -> Option<Self> {
        Some(match case.next_step()? {
            Step::Seal => Self::Seal,
            _ if case.good() < case.wanted() => Self::Degraded(case.margin()),
            _ => Self::Healthy,
        })
    }
}

struct Failure {
    rest: Duration,
    until: Instant,
    message: String,
}

struct Supervisor {
    manager: Arc<Manager>,
    sweep: ExtentId,
    backlog: BTreeSet<(Rank, ExtentId)>,
    failures: BTreeMap<ExtentId, Failure>,
    running: BTreeMap<ExtentId, Rank>,
    work: FuturesUnordered<BoxFuture<'static, (ExtentId, Result<()>)>>,
}

pub(super) async fn supervise_while_leading(manager: Arc<Manager>) {
    let mut leadership = manager.state.leadership();
    while leadership.wait_for(Option::is_some).await.is_ok() {
        let supervisor = Supervisor {
            manager: manager.clone(),
            sweep: ExtentId(0),
            backlog: BTreeSet::new(),
            failures: BTreeMap::new(),
            running: BTreeMap::new(),
            work: FuturesUnordered::new(),
        };
        tokio::select! {
            biased;
            _ = leadership.changed() => {}
            () = supervisor.run() => {}
        }
    }
}

impl Supervisor {
    async fn run(mut self) {
        let mut looks = interval(LOOK_PERIOD);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                _ = looks.tick() => self.look(),
                Some((id, outcome)) = self.work.next() => self.finished(id, outcome),
            }
            self.start_work();
            let last_error = self.failures.values().max_by_key(|failure| failure.until - failure.rest);
            *self.manager.progress.lock() = Progress {
                backlog: (self.backlog.len() + self.running.len()) as u64,
                last_error: last_error.map(|failure| failure.message.clone()),
            };
        }
    }

    fn look(&mut self) {
        let Ok(view) = self.manager.view() else { return };
        self.backlog = self.manager.state.peek(|state| {
            let catalogue = &state.catalogue;
            let swept: Vec<_> = catalogue.starting_at(self.sweep).take(SWEPT_A_LOOK).collect();
            self.sweep = swept.get(SWEPT_A_LOOK - 1).map_or(ExtentId(0), |last| last.id.next());
            let beats = view.sites.values().filter_map(|site| site.beat());
            let damaged =
                beats.flat_map(|beat| beat.damaged.iter().filter_map(|file| catalogue.owner_of(beat.id, *file)));
            let waiting = self.backlog.iter().filter_map(|(_, id)| catalogue.get(*id));
            let extents = catalogue.restless().chain(damaged).chain(swept).chain(waiting);
            let extents: BTreeMap<_, _> = extents.map(|extent| (extent.id, extent)).collect();
            let idle = extents.into_values().filter(|extent| !self.running.contains_key(&extent.id));
            idle.filter_map(|extent| Some((Rank::of(&Case::new(state, extent, &view, Effort::default())?)?, extent.id)))
                .collect()
        });
        while self.backlog.len() > LONGEST_BACKLOG {
            self.backlog.pop_last();
        }
        let pending: BTreeSet<ExtentId> = self.backlog.iter().map(|(_, id)| *id).collect();
        self.failures.retain(|id, _| pending.contains(id) || self.running.contains_key(id));
    }

    fn start_work(&mut self) {
        let seals = self.running.values().filter(|rank| **rank == Rank::Seal).count();
        let (mut seals, mut copies) = (seals, self.running.len() - seals);
        let has_room = |(rank, id): &(Rank, ExtentId)| {
            let (count, most) =
                if *rank == Rank::Seal { (&mut seals, SEALS_AT_ONCE) } else { (&mut copies, COPIES_AT_ONCE) };
            let starts = *count < most && self.failures.get(id).is_none_or(|failure| failure.until <= Instant::now());
            *count += usize::from(starts);
            starts
        };
        for (rank, id) in self.backlog.extract_if(.., has_room) {
            let manager = self.manager.clone();
            let work = async move {
                if rank == Rank::Seal { manager.seal(id).await } else { manager.tend(id, Effort::default()).await }
            };
            self.running.insert(id, rank);
            self.work.push(work.map(move |outcome| (id, outcome)).boxed());
        }
    }

    fn finished(&mut self, id: ExtentId, outcome: Result<()>) {
        let (rank, earlier) = (self.running.remove(&id), self.failures.remove(&id));
        if let (Some(rank), Err(error)) = (rank, outcome) {
            tracing::info!(extent = %id, %error, "background work has to wait");
            let rest = earlier.map_or(LOOK_PERIOD, |failure| LONGEST_REST.min(2 * failure.rest));
            self.failures.insert(id, Failure { rest, until: Instant::now() + rest, message: error.to_string() });
            self.backlog.insert((rank, id));
        }
    }
}
