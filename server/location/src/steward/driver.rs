//! Carries out the posts and the tasks in the atlas.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{AbortHandle, abortable, join_all};
use futures::stream::FuturesUnordered;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use wasctl_proto::{Epoch, ErrorKind, Result, Timestamp};

use super::Steward;
use crate::account::{Event, Stage};
use crate::atlas::{Atlas, Command};
use crate::porter::Request;
use crate::{Account, Duty, LEASE, Link, Post};

const POSTS_AT_ONCE: usize = 16;
const TICK: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Allows for clocks that run at different rates.
const LEASE_MARGIN: Duration = Duration::from_secs(1);
/// An account is paused only after a round that took no longer than this.
const QUICK_ROUND: Duration = Duration::from_secs(1);
/// Under heavy writing no round may be quick. After this many, any that ends in time will do.
const SLOW_ROUNDS: usize = 5;
/// A job ends only once the voters have followed its account, or have had this long to.
const SETTLE_LIMIT: Duration = Duration::from_secs(10);

/// One thing that the steward keeps trying, until the atlas no longer calls for it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step {
    pub(super) account: String,
    /// The stamp that a post is for. Without one, the step watches over the stage of the account's task.
    pub(super) stamp: Option<String>,
    epoch: Epoch,
}

#[derive(Default)]
pub(super) struct Progress {
    pub(super) bytes: u64,
    /// Since when it has been failing, and why it last did.
    pub(super) trouble: Option<(Instant, String)>,
}

fn steps(atlas: &Atlas) -> BTreeSet<Step> {
    let mut steps = BTreeSet::new();
    for (name, account) in atlas.busy() {
        let step = |stamp, epoch| Step { account: name.clone(), stamp, epoch };
        steps.extend(account.posts.iter().map(|(stamp, epoch)| step(Some(stamp.clone()), *epoch)));
        let is_done = |stamp: &String| !account.posts.contains_key(stamp);
        let ready = account.task.iter().filter(|task| match &task.stage {
            Stage::Opening | Stage::Closing | Stage::Leasing(_) => false,
            Stage::Seeding { to, .. } | Stage::CatchingUp(to, _) | Stage::Pausing(to, _) => {
                is_done(&account.primary) && is_done(to)
            }
            Stage::Fencing(_) => true,
            // A stamp that is down does its part when it returns.
            Stage::Finishing => {
                account.arrival.is_none() && account.posts.keys().all(|stamp| !atlas.chart.roster.is_up(stamp))
            }
        });
        steps.extend(ready.map(|task| step(None, task.since)));
    }
    steps
}

impl Steward {
    pub(super) async fn drive(&self) {
        let (mut news, mut runs) = (self.news.subscribe(), FuturesUnordered::new());
        let mut running = BTreeMap::<Step, AbortHandle>::new();
        loop {
            news.mark_unchanged();
            let wanted = self.atlas.peek(steps);
            running.extract_if(.., |step, _| !wanted.contains(step)).for_each(|(_, run)| run.abort());
            self.progress.lock().retain(|step, _| wanted.contains(step));
            for step in wanted {
                running.entry(step).or_insert_with_key(|step| {
                    let (run, handle) = abortable(Box::pin(self.persist(step.clone())));
                    runs.push(run);
                    handle
                });
            }
            tokio::select! {
                biased;
                _ = news.changed() => {}
                () = sleep(TICK) => {}
                () = async { while runs.next().await.is_some() {} }, if !runs.is_empty() => {}
            }
        }
    }

    /// Runs until it is aborted.
    async fn persist(&self, step: Step) {
        let (began, mut pause) = (self.location.host.lease_time(), POLL / 2);
        loop {
            let account = self.atlas.peek(|atlas| atlas.chart.accounts.get(&step.account).cloned());
            let outcome = match (&account, &step.stamp) {
                (Some(account), Some(stamp)) => self.post(&step, account, stamp).await,
                (Some(account), None) => self.watch_over(&step, account, began).await,
                (None, _) => Ok(()),
            };
            pause = if outcome.is_ok() { POLL } else { LONGEST_PAUSE.min(2 * pause) };
            self.note(&step, |progress| match outcome {
                Ok(()) => progress.trouble = None,
                Err(error) => {
                    let since = progress.trouble.take().map(|(since, _)| since).unwrap_or_else(|| {
                        tracing::info!(step.account, step.stamp, %error, "a step of the location service has to wait");
                        Instant::now()
                    });
                    progress.trouble = Some((since, error.to_string()));
                }
            });
            sleep(pause).await;
        }
    }

    fn note(&self, step: &Step, edit: impl FnOnce(&mut Progress)) {
        edit(self.progress.lock().entry(step.clone()).or_default());
    }

    async fn post(&self, step: &Step, account: &Account, stamp: &str) -> Result<()> {
        // A duty may go out only under its own epoch.
        let Some(duty) = account.duty(stamp).filter(|_| account.posts.get(stamp) == Some(&step.epoch)) else {
            return Ok(());
        };
        let (roster, may_refuse) = (self.roster(), matches!(duty, Duty::Create | Duty::Delete));
        let peers = match &duty {
            Duty::Primary { ships_to, .. } => ships_to.iter().map(|to| (to.clone(), roster.addresses(to))).collect(),
            _ => Vec::new(),
        };
        let post = Post {
            name: step.account.clone(),
            id: account.id,
            epoch: step.epoch,
            duty,
            promotion: account.promotion(),
            peers,
            spared: account.stamps().into_iter().filter(|other| account.duty(other) != Some(Duty::Gone)).collect(),
        };
        let turns =
            self.turns.lock().entry(stamp.into()).or_insert_with(|| Arc::new(Semaphore::new(POSTS_AT_ONCE))).clone();
        let _turn = turns.acquire().await;
        let refusal = match self.ask(stamp, Request::Assume(post)).await {
            Ok(true) => None,
            Ok(false) => return Ok(()),
            Err(error) if may_refuse && !error.is_transient() => Some(error),
            Err(error) => return Err(error),
        };
        let (name, stamp) = (step.account.clone(), stamp.into());
        self.apply(Command::Settle { name, stamp, epoch: step.epoch, refusal }).await.map(drop)
    }

    /// `began` is a lease time after the stage was committed.
    async fn watch_over(&self, step: &Step, account: &Account, began: Duration) -> Result<()> {
        let host = &self.location.host;
        let Some(task) = account.task.as_ref().filter(|task| task.since == step.epoch) else { return Ok(()) };
        let flush = |to: &String| self.ask::<()>(&account.primary, Request::Flush(account.id, to.clone()));
        let waited = host.lease_time().saturating_sub(began);
        let event = match &task.stage {
            Stage::Seeding { to, .. } | Stage::CatchingUp(to, _) if self.lag(step, account, to).await?.is_none() => {
                return Ok(());
            }
            Stage::Seeding { to, .. } => match flush(to).await {
                // Under heavy writing no round may be quick, and one that began after the order is enough.
                Err(_) if self.lag(step, account, to).await?.is_some_and(|lag| lag < waited) => Event::CaughtUp,
                flushed => flushed.map(|()| Event::CaughtUp)?,
            },
            Stage::CatchingUp(to, _) => {
                for _ in 0..SLOW_ROUNDS {
                    let round = Instant::now();
                    flush(to).await?;
                    if round.elapsed() <= QUICK_ROUND {
                        break;
                    }
                }
                Event::CaughtUp
            }
            Stage::Pausing(to, _) => flush(to).await.map_or(Event::FlushFailed, |()| Event::Flushed),
            Stage::Fencing(_) if waited < LEASE + LEASE_MARGIN => return Ok(()),
            Stage::Fencing(to) => self.freshest(account, to.as_ref()).await?,
            Stage::Finishing
                if task.job.listed && waited < SETTLE_LIMIT && !self.atlas.peek(|atlas| atlas.chart.is_settled()) =>
            {
                return Ok(());
            }
            Stage::Finishing => Event::Finished(host.wall_time()),
            Stage::Opening | Stage::Closing | Stage::Leasing(_) => return Ok(()),
        };
        tracing::info!(step.account, ?task.stage, ?event, "a stage is over");
        self.apply(Command::Observe { name: step.account.clone(), since: step.epoch, event }).await.map(drop)
    }

    /// None until the copy is whole.
    async fn lag(&self, step: &Step, account: &Account, to: &str) -> Result<Option<Duration>> {
        let links: Vec<Link> = self.ask(&account.primary, Request::Links(account.id)).await?;
        let Some(link) = links.into_iter().find(|link| link.stamp == to) else { return Ok(None) };
        self.note(step, |progress| progress.bytes = link.sent_bytes);
        link.trouble.map_or(Ok(link.lag), |trouble| Err(ErrorKind::Unavailable.because(trouble)))
    }

    async fn freshest(&self, account: &Account, wanted: Option<&String>) -> Result<Event> {
        let stamps: Vec<_> = account.secondaries.iter().filter(|stamp| wanted.is_none_or(|to| to == *stamp)).collect();
        let asked: Vec<_> = stamps.iter().map(|stamp| self.ask(stamp, Request::KeptUntil(account.id))).collect();
        let held: Vec<Result<Option<Timestamp>>> = join_all(asked).await;
        let whole = held.into_iter().zip(stamps).filter_map(|(held, stamp)| Some((held.ok()??, stamp)));
        let freshest = whole.max().map(|(kept_until, stamp)| Event::Chosen(stamp.clone(), kept_until));
        freshest.ok_or_else(|| ErrorKind::Unavailable.because("no secondary that answers has a whole copy"))
    }
}
