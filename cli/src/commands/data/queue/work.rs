//! `queue work`. A message is deleted only after its command has succeeded, so it is worked on at least once.

use std::ffi::OsString;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join;
use futures::stream::FuturesUnordered;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::timeout;
use wasctl_proto::api::{FileStatus, MessageClaim, QueueMessage};
use wasctl_proto::{Error, ErrorKind, Result};
use wasctl_rows::collection::check_name;
use wasctl_rows::message::{MAX_HIDING, claim_of};
use wasctl_rows::{Collections, Queue};

use super::{KIND, QUEUE, id_text};
use crate::commands::data::collection::named;
use crate::daemon::told_to_stop;
use crate::input::{self, IfNotExists, InAccount};
use crate::output::{Exit, Output, note};
use crate::session::Session;

const LEAST_HIDING: Duration = Duration::from_secs(1);
/// A message's hiding is renewed this many times within its length.
const RENEWALS: u32 = 3;

#[derive(clap::Args)]
pub(crate) struct Work {
    /// The queue, such as home/jobs
    #[arg(value_name = QUEUE)]
    queue: InAccount,
    /// How many commands run at once
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// How soon a message comes back if this process dies
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = input::duration)]
    visibility_timeout: Duration,
    /// How soon a message comes back after its command has failed
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = input::duration)]
    retry_delay: Duration,
    /// After this many tries, a message moves to the poison queue
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    max_tries: u32,
    /// The poison queue, which is made when it is first needed (default: NAME-poison)
    #[arg(long, value_name = "NAME")]
    poison: Option<String>,
    /// Stop once the queue is empty, with exit code 1 if a message was moved to the poison queue
    #[arg(long)]
    until_empty: bool,
    /// The program, and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = clap::ValueHint::CommandName)]
    command: Vec<OsString>,
}

struct Worker {
    work: Work,
    queue: Queue,
    queues: Collections,
    poison: String,
    /// Standard output is kept for the one JSON value.
    json: bool,
    stopping: AtomicBool,
    tally: parking_lot::Mutex<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    done: u64,
    failed: u64,
    poisoned: u64,
}

impl Work {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let poison = self.poison.clone().unwrap_or_else(|| format!("{}-poison", self.queue.name));
        check_name(KIND, &self.queue.name)?;
        check_name(KIND, &poison).map_err(|error| error.context("choose another --poison"))?;
        if poison == self.queue.name {
            return Err(ErrorKind::Invalid.because("--poison has to name another queue"));
        }
        if !(LEAST_HIDING..=MAX_HIDING).contains(&self.visibility_timeout) || self.retry_delay > MAX_HIDING {
            return Err(
                ErrorKind::Invalid.because("--visibility-timeout is from 1s to 7d, and --retry-delay at most 7d")
            );
        }
        let client = session.account(&self.queue.account).await?;
        let worker = Worker {
            queue: Queue::new(&client, &self.queue.name),
            queues: Collections::new(&client, KIND),
            work: self,
            poison,
            json: session.json,
            stopping: AtomicBool::new(false),
            tally: parking_lot::Mutex::default(),
        };
        let first_signal = told_to_stop()?;
        let signals = async {
            first_signal.await;
            let second_signal = told_to_stop()?;
            worker.stopping.store(true, Ordering::Relaxed);
            note("Waiting for the commands that are running; signal again to kill them.");
            second_signal.await;
            Err(ErrorKind::Io.because("killed the commands; their messages will come back"))
        };
        tokio::select! {
            biased;
            killed = signals => killed,
            worked = worker.run() => worked,
        }?;
        let Tally { done, failed, poisoned } = *worker.tally.lock();
        note(format!("Done: {done}. Failed tries: {failed}. Moved to {}: {poisoned}.", worker.poison));
        let facts = named(&worker.work.queue).with("done", done).with("failed", failed).with("poisoned", poisoned);
        let exit = if worker.work.until_empty && poisoned > 0 { Exit::Failed } else { Exit::Done };
        Ok(Output::lines(Vec::new(), facts).with_exit(exit))
    }
}

impl Worker {
    /// When one job fails, the others finish their commands first.
    async fn run(&self) -> Result<()> {
        let mut jobs: FuturesUnordered<_> = (0..self.work.jobs).map(|_| self.take_messages()).collect();
        let mut outcome = Ok(());
        while let Some(ended) = jobs.next().await {
            self.stopping.store(true, Ordering::Relaxed);
            outcome = outcome.and(ended);
        }
        outcome
    }

    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    async fn take_messages(&self) -> Result<()> {
        let mut wait = Duration::ZERO;
        while !self.is_stopping() {
            let received = self.queue.receive(1, self.work.visibility_timeout, wait).await?.pop();
            wait = if received.is_some() { Duration::ZERO } else { Duration::MAX };
            match received {
                Some(message) => match self.work_on(&message).await {
                    Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Conflict) => {
                        note(format!("Message {} is no longer ours: {error}.", id_text(message.id)));
                    }
                    worked => worked?,
                },
                None if self.work.until_empty && self.queue.describe().await?.messages == 0 => break,
                None => {}
            }
        }
        Ok(())
    }

    async fn work_on(&self, message: &QueueMessage) -> Result<()> {
        let mut claim = claim_of(message);
        // Its earlier tries ended with their workers.
        if message.dequeue_count > self.work.max_tries {
            return self.set_aside(claim).await;
        }
        let child = match self.start(message) {
            Ok(child) => child,
            Err(error) => return self.queue.update(claim, Duration::ZERO, None).await.and(Err(error)),
        };
        let mut running = pin!(feed(child, message));
        let status = loop {
            match timeout(self.work.visibility_timeout / RENEWALS, &mut running).await {
                Ok(status) => break status?,
                Err(_) => match self.queue.update(claim, self.work.visibility_timeout, None).await {
                    Ok(renewed) => claim = renewed,
                    // A command is not cut off halfway because its message is lost.
                    Err(error) => return running.await.and(Err(error)),
                },
            }
        };
        if status.success() {
            return self.queue.acknowledge(claim, None).await.map(|()| self.tally.lock().done += 1);
        }
        self.tally.lock().failed += 1;
        note(format!("Try {} of message {} failed with {status}.", message.dequeue_count, id_text(message.id)));
        // A Ctrl-C reaches the command too, and is not the message's fault.
        match (self.is_stopping(), message.dequeue_count == self.work.max_tries) {
            (true, _) => self.queue.update(claim, Duration::ZERO, None).await.map(drop),
            (false, true) => self.set_aside(claim).await,
            (false, false) => self.queue.update(claim, self.work.retry_delay, None).await.map(drop),
        }
    }

    fn start(&self, message: &QueueMessage) -> Result<Child> {
        let (program, arguments) =
            self.work.command.split_first().ok_or_else(|| ErrorKind::Invalid.because("give a command"))?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).kill_on_drop(true);
        command
            .env("WASCTL_MESSAGE_ID", id_text(message.id))
            .env("WASCTL_DEQUEUE_COUNT", message.dequeue_count.to_string());
        if self.json {
            command.stdout(std::io::stderr());
        }
        command
            .spawn()
            .map_err(|error| ErrorKind::Io.because(format_args!("cannot run {}: {error}", program.display())))
    }

    async fn set_aside(&self, claim: MessageClaim) -> Result<()> {
        IfNotExists::SET.created(self.queues.create(&self.poison, FileStatus::default()).await)?;
        self.queue.acknowledge(claim, Some(&self.poison)).await?;
        self.tally.lock().poisoned += 1;
        note(format!("Message {} is moved to {}.", id_text(claim.id), self.poison));
        Ok(())
    }
}

/// A command need not read its input.
async fn feed(mut child: Child, message: &QueueMessage) -> Result<ExitStatus> {
    let input = child.stdin.take();
    let writing = async {
        if let Some(mut input) = input {
            input.write_all(&message.body).await.ok();
        }
    };
    join(child.wait(), writing).await.0.map_err(Error::from)
}
