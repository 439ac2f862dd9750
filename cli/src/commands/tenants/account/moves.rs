//! `account replicate`, `migrate` and `failover`.

use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{AccountPlace, JobInfo, JobState, ListPolicies, MigrationPlan, MoveAccount, PlanMigration};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use crate::commands::upkeep::job::{self, Waiting};
use crate::input::{self, Consent};
use crate::output::{Output, Record, Size, note};
use crate::session::{Directory, Session};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("secondary").required(true))]
pub(crate) struct Replicate {
    /// The account, by its name in `wasctl account list`
    name: String,
    /// The stamp that is to keep a copy
    #[arg(long, value_name = "STAMP", value_parser = input::name, group = "secondary")]
    to: Option<String>,
    /// Stop replicating to this stamp instead, and delete its copy
    #[arg(long, value_name = "STAMP", value_parser = input::name, group = "secondary")]
    stop: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
    /// Show how much would be copied, and do nothing
    #[arg(long, short = 'n', conflicts_with_all = ["no_wait", "stop"])]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub(crate) struct Migrate {
    /// The account, by its name in `wasctl account list`
    name: String,
    /// The stamp that it moves to
    #[arg(long, value_name = "STAMP", value_parser = input::name)]
    to: String,
    #[command(flatten)]
    waiting: Waiting,
    /// Show how much would be moved, and do nothing
    #[arg(long, short = 'n', conflicts_with = "no_wait")]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(crate) struct FailOver {
    /// The account, by its name in `wasctl account list`
    name: String,
    /// The secondary that becomes the primary (default: the one with the latest copy)
    #[arg(long, value_name = "STAMP", value_parser = input::name)]
    to: Option<String>,
    /// Say what would be done and what would be lost, and do nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
}

async fn begin(directory: &Directory, name: &str, kind: Kind, stamp: Option<String>) -> Result<JobInfo> {
    directory.admin()?.call(MoveAccount { nonce: rand::random(), name: name.into(), kind: kind.into(), stamp }).await
}

async fn preview(directory: &Directory, name: String, stamp: String) -> Result<Output> {
    directory.admin()?.call(PlanMigration { name, stamp }).await.map(migrations)
}

/// Without this, a container's data would be kept under the other stamp's default policy.
async fn check_policies(session: &Session, directory: &Directory, name: &str, to: &str) -> Result<()> {
    // The order itself is refused, and says why.
    if directory.info(to).is_none_or(|info| info.nodes_up == 0) || !directory.locate(name, true).await?.answers() {
        return Ok(());
    }
    let known = directory.stamp(to)?.admin()?.call(ListPolicies {}).await?.policies;
    let mut wanted = session.account(name).await?.containers().await?.into_iter().filter_map(|it| it.inode.policy);
    match wanted.find(|policy| known.iter().all(|known| known.name != *policy)) {
        Some(policy) => Err(ErrorKind::Conflict.because(format_args!(
            "a container of {name} has policy {policy}, which stamp {to} lacks; make it with \
             `wasctl policy create {policy} --stamp {to}`"
        ))),
        None => Ok(()),
    }
}

pub(crate) fn migrations(plan: MigrationPlan) -> Output {
    Output::list(plan.migrations.into_iter().map(|step| {
        let record = Record::new().with("account", step.account).with("from", step.from).with("to", step.to);
        record.with("bytes", Size(step.bytes)).with("job", step.job)
    }))
}

impl Replicate {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let directory = Directory::of(&session.stamp_of(&self.name)?).await?;
        if let Some(to) = &self.to {
            check_policies(session, &directory, &self.name, to).await?;
        }
        let job = match (self.to, self.stop) {
            (Some(to), _) if self.dry_run => return preview(&directory, self.name, to).await,
            (None, Some(stamp)) => {
                let place = directory.locate(&self.name, false).await?;
                if place.former_stamps.contains(&stamp) || place.secondaries.iter().any(|copy| copy.stamp == stamp) {
                    self.consent.ask(&format!("delete the copy of account {} on stamp {stamp}", self.name))?;
                }
                begin(&directory, &self.name, Kind::StopReplicating, Some(stamp)).await?
            }
            (to, _) => begin(&directory, &self.name, Kind::Replicate, to).await?,
        };
        self.waiting.follow(session, &directory.contact.shared_admin()?, job).await
    }
}

impl Migrate {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let directory = Directory::of(&session.stamp_of(&self.name)?).await?;
        check_policies(session, &directory, &self.name, &self.to).await?;
        if self.dry_run {
            return preview(&directory, self.name, self.to).await;
        }
        let job = begin(&directory, &self.name, Kind::Migrate, Some(self.to)).await?;
        self.waiting.follow(session, &directory.contact.shared_admin()?, job).await
    }
}

impl FailOver {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let (name, directory) = (&self.name, Directory::of(&session.stamp_of(&self.name)?).await?);
        let place = directory.locate(name, true).await?;
        let (old, forced) = (&place.stamp, !place.answers());
        if self.to.as_ref() == Some(old) {
            return Ok(Output::said(
                format!("Stamp {old} is the primary of {name} already."),
                outcome(name, old, None),
            ));
        }
        let (new, kept_until) = self.choose(&place)?;
        let takes_over = forced && has_stopped_majority(&directory);
        let deed = match forced {
            true => format!(
                "make stamp {new} the primary of {name} without stamp {old}, which does not answer, and give up what \
                 was written after {}",
                moment(kept_until)
            ),
            false => format!("make stamp {new} the primary of {name}, and stamp {old} a secondary, losing nothing"),
        };
        if self.dry_run {
            return Ok(Output::said(format!("This would {deed}."), outcome(name, new, forced.then_some(kept_until))));
        }
        if forced {
            self.consent.ask(&deed)?;
        }
        if takes_over {
            take_over(&directory).await?;
        }
        let (kind, to) =
            if forced { (Kind::ForceFailOver, self.to.clone()) } else { (Kind::FailOver, Some(new.into())) };
        let job = job::wait(&directory.contact.shared_admin()?, begin(&directory, name, kind, to).await?).await?;
        if job.state() != JobState::Done {
            return Err(ErrorKind::Io.because(job::verdict(&job).trim_end_matches('.')));
        }
        let new = directory.locate(name, false).await?.stamp;
        let mut lines = vec![format!("Stamp {new} is the primary of {name}.")];
        lines.extend(match job.kept_until {
            None => [format!("Nothing was lost. Stamp {old} is a secondary now.")].to_vec(),
            Some(time) => vec![
                format!("All that was written before {} is kept. Later changes are lost.", moment(time)),
                format!("Once stamp {old} is back, `wasctl account replicate {name} --to {old}` makes it a secondary."),
            ],
        });
        Ok(Output::lines(lines, outcome(name, &new, job.kept_until)))
    }

    /// The secondary, and the time before which it has everything.
    fn choose<'a>(&self, place: &'a AccountPlace) -> Result<(&'a str, u64)> {
        let wanted = || place.secondaries.iter().filter(|copy| self.to.as_ref().is_none_or(|to| *to == copy.stamp));
        let cause = match (wanted().filter_map(|copy| Some((copy.kept_until?, &copy.stamp))).max(), &self.to) {
            (Some((kept_until, stamp)), _) => return Ok((stamp, kept_until)),
            _ if wanted().any(|copy| copy.answers()) => "its first copy is not whole yet; see `wasctl job list`".into(),
            _ if wanted().next().is_some() => "no secondary answers; see `wasctl status`".into(),
            (None, Some(to)) => {
                format!("stamp {to} is not one of its secondaries; see `wasctl account show {}`", place.name)
            }
            (None, None) => {
                format!("it has no secondary; make one with `wasctl account replicate {} --to STAMP`", place.name)
            }
        };
        Err(ErrorKind::Conflict.because(format_args!("cannot fail {} over: {cause}", place.name)))
    }
}

/// A takeover is safe only once the voters that it replaces are stopped. Of local stamps, that can be seen.
fn has_stopped_majority(directory: &Directory) -> bool {
    let stamps = || directory.list.stamps.iter();
    let is_stopped = |name| directory.stamp(name).is_ok_and(|stamp| stamp.check_running().is_err());
    let stopped: u64 = stamps().filter(|info| is_stopped(&info.name)).map(|info| info.voters).sum();
    !directory.list.current && 2 * stopped > stamps().map(|info| info.voters).sum()
}

async fn take_over(directory: &Directory) -> Result<()> {
    let name = &directory.contact.name;
    note(format!("note: most of the location service's voters are stopped, so stamp {name} takes it over"));
    match directory.contact.take_over().await {
        Err(error) if error.kind != ErrorKind::Conflict => Err(error),
        _ => Ok(()),
    }
}

fn moment(nanos: u64) -> String {
    jiff::Timestamp::from_nanosecond(nanos.into()).map_or_else(|_| nanos.to_string(), |time| format!("{time:.3}"))
}

fn outcome(name: &str, stamp: &str, kept_until: Option<u64>) -> Record {
    Record::new()
        .with("name", name)
        .with("stamp", stamp)
        .with("forced", kept_until.is_some())
        .with("kept_until", kept_until.map(Timestamp))
        .with("kept_until_nanos", kept_until)
}
