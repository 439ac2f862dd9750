//! The leader's background work: tends the extents that `triage` finds, so many at a time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, Fuse, FusedFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::time::{Instant, MissedTickBehavior, interval};
use wasctl_host::compute;
use wasctl_proto::{ExtentId, Result};

use super::Manager;
use super::decide::census::{self, Census};
use super::decide::plan::Effort;
use super::decide::triage::{Backlog, Rank, Ranked, Rotation, SWEPT_A_LOOK, rank, search};
use super::decide::view::View;
use super::state::StreamState;
use crate::DiskId;

const LOOK_PERIOD: Duration = Duration::from_millis(500);
/// The state is let go after ranking this many.
pub(super) const RANKED_AT_ONCE: usize = 100;
const SEALS_AT_ONCE: usize = 64;
/// One for every two nodes, and at least this many.
const COPIES_AT_ONCE: usize = 3;
/// While the same disks are away, a search is followed by a pause of this many times its length.
const SEARCH_PAUSE: u32 = 4;
const SHORTEST_SEARCH_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(30);

/// For `status`.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) backlog: u64,
    pub(super) last_error: Option<String>,
    /// That of the last search, while disks are away.
    pub(super) census: Option<Census>,
}

struct Failure {
    rest: Duration,
    until: Instant,
    message: String,
}

struct Supervisor {
    manager: Arc<Manager>,
    rotation: Rotation,
    backlog: Backlog,
    failures: BTreeMap<ExtentId, Failure>,
    running: BTreeMap<ExtentId, Rank>,
    copies_at_once: usize,
    work: FuturesUnordered<BoxFuture<'static, (ExtentId, Result<()>)>>,
    search: Fuse<BoxFuture<'static, Result<Ranked>>>,
    /// The disks that were away when the last search began, and when that was.
    searched: (Vec<DiskId>, Instant),
    next_search: Instant,
}

pub(super) async fn supervise_while_leading(manager: Arc<Manager>) {
    let mut leadership = manager.state.leadership();
    while leadership.wait_for(Option::is_some).await.is_ok() {
        manager.progress.lock().census = None;
        let supervisor = Supervisor {
            manager: manager.clone(),
            rotation: Rotation::default(),
            backlog: Backlog::default(),
            failures: BTreeMap::new(),
            running: BTreeMap::new(),
            copies_at_once: COPIES_AT_ONCE,
            work: FuturesUnordered::new(),
            search: Fuse::terminated(),
            searched: (Vec::new(), Instant::now()),
            next_search: Instant::now(),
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
                _ = looks.tick() => {
                    self.look().await;
                    // However long that took, the work gets its turn.
                    looks.reset();
                }
                found = &mut self.search, if !self.search.is_terminated() => {
                    let pause = SHORTEST_SEARCH_PAUSE.max(SEARCH_PAUSE * self.searched.1.elapsed());
                    self.next_search = Instant::now() + pause;
                    self.enlist(found.unwrap_or_default());
                }
                Some((id, outcome)) = self.work.next() => self.finished(id, outcome),
            }
            self.start_work();
            let last_error = self.failures.values().max_by_key(|failure| failure.until - failure.rest);
            let mut progress = self.manager.progress.lock();
            progress.backlog = (self.backlog.len() + self.running.len()) as u64;
            progress.last_error = last_error.map(|failure| failure.message.clone());
        }
    }

    async fn look(&mut self) {
        let Ok(view) = self.manager.view() else { return };
        self.copies_at_once = COPIES_AT_ONCE.max(view.nodes / 2);
        let ids = self.manager.state.peek(|state| {
            let mut ids = self.rotation.next(state, &view, self.backlog.len());
            ids.extend(self.backlog.ids().filter(|id| state.catalogue.get(*id).is_none()));
            ids
        });
        for (turn, ids) in ids.chunks(RANKED_AT_ONCE).enumerate() {
            if turn > 0 {
                tokio::task::yield_now().await;
            }
            self.enlist(self.manager.state.peek(|state| rank(state, &view, ids)));
        }
        self.failures.retain(|id, _| self.backlog.contains(*id) || self.running.contains_key(id));
        if self.search.is_terminated() {
            self.consider_search(view);
        }
    }

    fn enlist(&mut self, ranked: Ranked) {
        let idle = ranked.into_iter().filter(|(id, _)| !self.running.contains_key(id));
        idle.for_each(|(id, rank)| self.backlog.set(id, rank));
    }

    /// On a stamp that one look does not cover, finds the extents of the disks that are away by their index.
    fn consider_search(&mut self, view: Arc<View>) {
        let manager = self.manager.clone();
        let away = manager.state.peek(|state| {
            let is_large = state.catalogue.len() > SWEPT_A_LOOK;
            census::away(state, &view).map(|(disk, _)| disk).take_while(|_| is_large).collect::<Vec<_>>()
        });
        if away.is_empty() || manager.liveness.lock().is_fresh() {
            manager.progress.lock().census = None;
            self.searched.0.clear();
        } else if away != self.searched.0 || self.next_search <= Instant::now() {
            self.searched = (away, Instant::now());
            let state = manager.state.peek(StreamState::clone);
            let find = async move {
                let ((census, worst), state, view) = compute(move || (search(&state, &view), state, view)).await?;
                manager.progress.lock().census = Some(census);
                compute(move || rank(&state, &view, &worst)).await
            };
            self.search = find.boxed().fuse();
        }
    }

    fn start_work(&mut self) {
        let seals = self.running.values().filter(|rank| **rank == Rank::Seal).count();
        let (mut seals, mut copies) = (seals, self.running.len() - seals);
        let has_room = |(rank, id): &(Rank, ExtentId)| {
            let (count, most) =
                if *rank == Rank::Seal { (&mut seals, SEALS_AT_ONCE) } else { (&mut copies, self.copies_at_once) };
            let starts = *count < most && self.failures.get(id).is_none_or(|failure| failure.until <= Instant::now());
            *count += usize::from(starts);
            starts
        };
        for (rank, id) in self.backlog.take(has_room) {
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
            self.backlog.set(id, Some(rank));
        }
    }
}
