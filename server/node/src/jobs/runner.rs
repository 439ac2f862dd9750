//! Runs jobs on the leader: in turn where they would clash, with their progress recorded, until they end or are cancelled.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::sleep;
use wasctl_proto::{Backoff, Result};

use super::{Job, Progress, State, Work, check, chores, convert, drain, upgrade};
use crate::Node;
use crate::registry::{Agenda, Command};

/// How often progress is recorded, and a cancellation looked for.
const TICK: Duration = Duration::from_millis(250);
const IDLE_TICK: Duration = Duration::from_secs(2);
/// How long a job bears with a stamp that does not answer.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs the unfinished jobs, for as long as it is polled.
pub(crate) async fn run_all(node: &Node) {
    let (mut runs, mut running) = (FuturesUnordered::new(), BTreeSet::new());
    // Only after this does the node's own copy hold all that earlier leaders recorded.
    while node.registry.agenda.read(|_| ()).await.is_err() {
        sleep(TICK).await;
    }
    loop {
        for job in node.registry.agenda.peek(|agenda| ready(agenda, &running)) {
            running.insert(job.id);
            runs.push(Run { node, progress: Mutex::new(job.progress.clone()), job }.see_through());
        }
        tokio::select! {
            biased;
            Some(id) = runs.next() => drop(running.remove(&id)),
            () = node.registry.news.notified() => {}
            () = sleep(IDLE_TICK) => {}
        }
    }
}

fn ready(agenda: &Agenda, running: &BTreeSet<u64>) -> Vec<Job> {
    let unfinished = || agenda.jobs.values().filter(|job| job.ended.is_none());
    let has_turn = |job: &Job| !unfinished().any(|other| other.id < job.id && other.work.excludes(&job.work));
    let startable = |job: &&Job| !running.contains(&job.id) && (job.state == State::Cancelling || has_turn(job));
    unfinished().filter(startable).cloned().collect()
}

/// One leader's go at a job.
pub(super) struct Run<'a> {
    pub(super) node: &'a Node,
    pub(super) job: Job,
    progress: Mutex<Progress>,
}

impl Run<'_> {
    pub(super) fn progress<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> T {
        change(&mut self.progress.lock())
    }

    pub(super) fn stage(&self, stage: impl Into<String>) {
        self.progress(|progress| progress.stage = stage.into());
    }

    /// Records the progress now, for a step that must not come before that.
    pub(super) async fn save(&self) -> Result<()> {
        let progress = self.progress(|progress| progress.clone());
        self.node.registry.agenda.propose(Command::Advance(self.job.id, progress)).await?.map(drop)
    }

    /// If the end cannot be recorded, the job is still unfinished, and is run again.
    async fn see_through(self) -> u64 {
        let outcome = tokio::select! {
            biased;
            () = self.watch() => None,
            outcome = self.work_patiently() => Some(outcome),
        };
        let (state, stage) = match outcome {
            Some(Ok(summary)) if self.progress(|progress| progress.failed) == 0 => (State::Done, summary),
            Some(Ok(summary)) => (State::Failed, summary),
            Some(Err(error)) => (State::Failed, error.to_string()),
            None => (State::Cancelled, "what was done by then stays done".into()),
        };
        if let Err(error) = self.undo(state).await {
            self.progress(|progress| progress.find(format!("cannot put the nodes back to use: {error}")));
        }
        tracing::info!(job = self.job.id, title = self.job.title, ?state, stage, "a job has ended");
        let progress = Progress { stage, ..self.progress(|progress| progress.clone()) };
        let end = Command::End(self.job.id, progress, state, self.node.host.wall_time());
        if self.node.registry.agenda.propose(end).await.is_err() {
            sleep(TICK).await;
        }
        self.job.id
    }

    /// Records progress, until the job is cancelled.
    async fn watch(&self) {
        loop {
            let recorded = self.node.registry.agenda.peek(|agenda| agenda.jobs.get(&self.job.id).cloned());
            let Some(recorded) = recorded.filter(|job| job.state == State::Running) else { return };
            if self.progress(|progress| *progress != recorded.progress) {
                self.save().await.ok();
            }
            sleep(TICK).await;
        }
    }

    async fn work_patiently(&self) -> Result<String> {
        let mut patience = None;
        loop {
            let before = self.progress(|progress| progress.done);
            let outcome = self.work().await;
            // A job of days may meet many outages, and bears with each.
            if self.progress(|progress| progress.done) > before {
                patience = None;
            }
            let again = outcome.as_ref().is_err_and(wasctl_proto::Error::is_transient);
            if !again || !patience.get_or_insert_with(|| Backoff::within(PATIENCE)).wait().await {
                return outcome;
            }
        }
    }

    /// Yields what came of it, in a few words.
    async fn work(&self) -> Result<String> {
        match &self.job.work {
            Work::Chore(chore) => chores::run(self, chore).await,
            Work::Drain(target) => drain::run(self, *target).await,
            Work::Collect => chores::collect(self).await,
            Work::Check { read_all } => check::run(self, *read_all).await,
            Work::Upgrade => upgrade::run(self).await,
            Work::Convert(conversion) => convert::run(self, conversion).await,
            Work::Compact(partition) => {
                self.stage("compacting");
                self.node.partitions.compact(*partition).await.map(|_| format!("partition {partition} is compacted"))
            }
        }
    }

    /// A drain that failed stays in force, so that running it again has less to do. So does whatever
    /// another job of the same work relies on.
    async fn undo(&self, state: State) -> Result<()> {
        let is_twin = |job: &Job| job.id != self.job.id && job.state == State::Running && job.work == self.job.work;
        if self.node.registry.agenda.peek(|agenda| agenda.jobs.values().any(is_twin)) {
            return Ok(());
        }
        match (&self.job.work, state) {
            (Work::Drain(target), State::Cancelled) => self.node.undo_drain(*target).await,
            (Work::Upgrade, State::Cancelled | State::Failed) => upgrade::readmit_all(self.node).await,
            _ => Ok(()),
        }
    }
}
