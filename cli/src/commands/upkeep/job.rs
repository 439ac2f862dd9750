//! Jobs: the `job` commands, and the flags of every command that starts one.

use std::collections::BTreeMap;
use std::time::Duration;

use wasctl_node::{FIRST_LOCATION_JOB, counted};
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::work_order::{Plain, Work};
use wasctl_proto::api::{CancelJob, JobInfo, JobState, ListJobs, PlanWork, ShowJob, StartJob, WorkOrder, WorkPlan};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::commands::ask_each;
use crate::input;
use crate::output::{Exit, Output, Record, Size, note, progress};
use crate::session::Session;

const FIRST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_millis(300);
const STALL_LIMIT: Duration = Duration::from_secs(45);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the jobs that run, and the latest that have ended
    #[command(after_help = "Example:\n  wasctl job list")]
    List,
    /// Show a job, with its errors
    #[command(after_help = "Example:\n  wasctl job show 12")]
    Show {
        /// The job, by its id in `wasctl job list`
        id: u64,
    },
    /// Wait for a job to end, and exit as the command that started it would have
    #[command(after_help = "Example:\n  wasctl job wait \"$(wasctl scrub --no-wait)\"")]
    Wait {
        /// The job, by its id in `wasctl job list`
        id: u64,
    },
    /// Stop a job. What it has done stays done
    ///
    /// A node that was being drained is used again, and an account that was being moved stays where it is.
    #[command(after_help = "Example:\n  wasctl job cancel 12")]
    Cancel {
        /// The job, by its id in `wasctl job list`
        id: u64,
    },
}

impl Command {
    pub(crate) async fn run(self, session: &Session) -> Result<Output> {
        let admin = |id| if id < FIRST_LOCATION_JOB { session.admin() } else { session.family()?.shared_admin() };
        match self {
            Self::List => list(session).await,
            Self::Show { id } => Ok(Output::one(detailed(&admin(id)?.call(ShowJob { id }).await?))),
            Self::Wait { id } => conclude(session, &admin(id)?, admin(id)?.call(ShowJob { id }).await?).await,
            Self::Cancel { id } => {
                let job = wait(&admin(id)?, admin(id)?.call(CancelJob { id }).await?).await?;
                Ok(Output::said(verdict(&job), detailed(&job)))
            }
        }
    }
}

/// Each stamp lists its own jobs, and those of the location service.
async fn list(session: &Session) -> Result<Output> {
    let mut stamps = session.stamps()?;
    if stamps.iter().any(|stamp| stamp.admin().is_ok()) {
        stamps.retain(|stamp| stamp.admin().is_ok());
    }
    let (lists, exit) =
        ask_each(&stamps, "jobs", |stamp| async move { stamp.admin()?.call(ListJobs {}).await }).await?;
    let mut jobs = BTreeMap::new();
    for (stamp, list) in lists {
        jobs.extend(list.jobs.into_iter().map(|job| {
            let own = (job.id < FIRST_LOCATION_JOB).then_some(&stamp.name);
            ((own.is_none(), own, job.id, job.started), described(&job).with("stamp", own))
        }));
    }
    Ok(Output::list(jobs.into_values()).with_exit(exit))
}

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Waiting {
    /// Print the job's id and return at once
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Pace {
    #[command(flatten)]
    waiting: Waiting,
    /// Read or copy at most this much a second, on average
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| input::size(text.trim_end_matches("/s")))]
    rate: Option<u64>,
}

/// The flags of a job that moves data.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Moving {
    #[command(flatten)]
    pace: Pace,
    /// List what would be done, and do nothing
    #[arg(long, short = 'n', conflicts_with_all = ["no_wait", "rate"])]
    dry_run: bool,
}

pub(crate) fn plain(work: Plain) -> Work {
    Work::Plain(work.into())
}

impl Waiting {
    pub(crate) async fn run(self, session: &Session, work: Work, bytes_a_second: Option<u64>) -> Result<Output> {
        let start = StartJob { nonce: rand::random(), order: WorkOrder { work: Some(work) }, bytes_a_second };
        let admin = session.admin()?;
        self.follow(session, &admin, admin.call(start).await?).await
    }

    pub(crate) async fn follow(self, session: &Session, admin: &AdminClient, job: JobInfo) -> Result<Output> {
        if self.no_wait {
            Ok(Output::said(job.id.to_string(), described(&job)))
        } else {
            conclude(session, admin, job).await
        }
    }
}

impl Pace {
    pub(crate) async fn run(self, session: &Session, work: Work) -> Result<Output> {
        self.waiting.run(session, work, self.rate).await
    }
}

impl Moving {
    pub(crate) fn is_given(self) -> bool {
        self.dry_run || self.pace.rate.is_some() || self.pace.waiting.no_wait
    }

    pub(crate) async fn run(self, session: &Session, work: Work) -> Result<Output> {
        if self.dry_run { preview(session, work).await } else { self.pace.run(session, work).await }
    }
}

pub(crate) async fn preview(session: &Session, work: Work) -> Result<Output> {
    session.admin()?.call(PlanWork { order: WorkOrder { work: Some(work) } }).await.map(steps_of)
}

pub(crate) fn steps_of(plan: WorkPlan) -> Output {
    if plan.omitted > 0 {
        note(format!("Not shown: {} after these.", counted(plan.omitted, "step")));
    }
    let steps = plan.steps.into_iter();
    Output::list(steps.map(|step| {
        Record::new().with("action", step.action).with("extent", step.extent).with("bytes", Size(step.bytes))
    }))
}

pub(crate) async fn wait(admin: &AdminClient, mut job: JobInfo) -> Result<JobInfo> {
    let (bar, mut pause) = (progress::steps(), FIRST_POLL);
    while job.ended.is_none() {
        bar.set_length(job.total.max(1));
        bar.set_position(job.done);
        bar.set_message(format!("job {}: {}", job.id, crate::output::printable(&job.stage)));
        tokio::time::sleep(pause).await;
        pause = LONGEST_POLL.min(pause * 3 / 2);
        let id = job.id;
        if Duration::from_millis(job.stalled_millis()) > STALL_LIMIT {
            return Err(ErrorKind::Unavailable.because(format_args!(
                "job {id} is {}; it goes on when it can (`wasctl job wait {id}`, or `wasctl job cancel {id}`)",
                job.stage
            )));
        }
        let lost = |error: wasctl_proto::Error| {
            error.context(format_args!("lost sight of job {id}, which goes on (`wasctl job wait {id}`)"))
        };
        job = admin.call(ShowJob { id }).await.map_err(lost)?;
    }
    Ok(job)
}

async fn conclude(session: &Session, admin: &AdminClient, job: JobInfo) -> Result<Output> {
    let job = wait(admin, job).await?;
    let (mut lines, mut facts) = (job.findings.clone(), detailed(&job));
    let exit = match job.state() {
        JobState::Done if job.findings.is_empty() => Exit::Done,
        JobState::Done => Exit::Degraded,
        _ => Exit::Failed,
    };
    if exit == Exit::Degraded {
        let files = super::fsck::damaged_files(session, &job.damaged_extents).await;
        lines.extend(files.iter().map(|file| format!("damaged: {file}")));
        facts = facts.with("damaged_files", files);
    }
    lines.push(verdict(&job));
    if exit == Exit::Failed {
        lines.drain(..).for_each(note);
    }
    Ok(Output::lines(lines, facts).with_exit(exit))
}

fn state(job: &JobInfo) -> &'static str {
    match job.state() {
        JobState::Running => "running",
        JobState::Cancelling => "cancelling",
        JobState::Done => "done",
        JobState::Failed => "failed",
        JobState::Cancelled => "cancelled",
    }
}

pub(crate) fn verdict(job: &JobInfo) -> String {
    let verb = if job.state() == JobState::Failed { "has" } else { "is" };
    format!("Job {} ({}) {verb} {}: {}.", job.id, job.title, state(job), job.stage)
}

fn described(job: &JobInfo) -> Record {
    Record::new()
        .with("id", job.id)
        .with("title", &job.title)
        .with("state", state(job))
        .with("done", job.done)
        .with("total", job.total)
        .detail("failed", job.failed)
        .detail("bytes", Size(job.bytes))
        .with("started", Timestamp(job.started))
        .detail("ended", job.ended.map(Timestamp))
        .with("stage", &job.stage)
}

fn detailed(job: &JobInfo) -> Record {
    let findings: Vec<_> = job.findings.iter().map(|text| Record::new().with("text", text)).collect();
    let counted = job.counted.iter().map(|count| {
        Record::new().with("account", &count.account).with("bytes", Size(count.bytes)).with("objects", count.objects)
    });
    let record = described(job).with("findings", findings);
    if job.counted.is_empty() { record } else { record.with("counted", counted.collect::<Vec<_>>()) }
}
