//! A container's schedule of snapshots: the flags of `container set`, and the fields of `container show`.

use std::time::Duration;

use wasctl_node::counted;
use wasctl_proto::Result;
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::{ListSnapshots, ScheduleSnapshots, SnapshotSchedule};
use wasctl_proto::front::Client;

use crate::commands::data::snapshot::open;
use crate::input::{self, Consent, InAccount};
use crate::output::Record;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Scheduling {
    /// Take a snapshot now, and then this often
    #[arg(long, value_name = "TIME", value_parser = period, requires = "snapshot_keep")]
    snapshot_every: Option<Duration>,
    /// How many scheduled snapshots to keep, such as 24, or for how long, such as 30d
    #[arg(long, value_name = "COUNT|TIME", value_parser = keep, requires = "snapshot_every")]
    snapshot_keep: Option<Keep>,
    /// Stop taking and deleting snapshots on a schedule. Those that exist stay
    #[arg(long, conflicts_with = "snapshot_every")]
    no_snapshot_schedule: bool,
}

impl Scheduling {
    pub(super) fn is_given(&self) -> bool {
        self.snapshot_every.is_some() || self.no_snapshot_schedule
    }

    /// Asks first if the new schedule deletes more than the old one was about to. Says what it has set.
    pub(super) async fn apply(&self, session: &Session, container: &InAccount, consent: Consent) -> Result<String> {
        let (client, number) = open(session, container).await?;
        let schedule = self
            .snapshot_every
            .map(|every| SnapshotSchedule { every_seconds: every.as_secs(), keep: self.snapshot_keep });
        let (all, now) = (client.call(ListSnapshots { container: number, name: None }).await?, client.now().await?);
        let [before, after] =
            [all.schedule, schedule].map(|plan| plan.map_or(0, |plan| plan.surplus(&all.snapshots, now).len()));
        if after > before {
            consent
                .ask(&format!("delete {} of {container} when the next is taken", counted(after as u64, "snapshot")))?;
        }
        client.call(ScheduleSnapshots { container: number, schedule }).await?;
        Ok(match schedule {
            Some(schedule) => format!("Container {container} gets a snapshot {}.", in_words(&schedule)),
            None => format!("Container {container} gets no snapshots on a schedule."),
        })
    }
}

/// Adds what there is to say of a container's snapshots to its record.
pub(super) async fn describe(client: &Client, container: u64, record: Record) -> Result<Record> {
    let all = client.call(ListSnapshots { container, name: None }).await?;
    Ok(record
        .with("snapshots", all.snapshots.len() as u64)
        .with("snapshot_schedule", all.schedule.as_ref().map(in_words)))
}

fn in_words(schedule: &SnapshotSchedule) -> String {
    let time = |seconds: u64| {
        let units = [(86_400, "d"), (3600, "h"), (60, "m")];
        let (size, unit) = units.into_iter().find(|(size, _)| seconds.is_multiple_of(*size)).unwrap_or((1, "s"));
        format!("{}{unit}", seconds / size)
    };
    match (time(schedule.every_seconds), schedule.keep) {
        (every, Some(Keep::Count(count))) => format!("every {every}, keeping {count}"),
        (every, Some(Keep::Seconds(age))) => format!("every {every}, kept for {}", time(age)),
        (every, None) => format!("every {every}"),
    }
}

fn period(text: &str) -> Result<Duration, &'static str> {
    Some(input::duration(text)?).filter(|time| time.subsec_nanos() == 0 && !time.is_zero()).ok_or("give whole seconds")
}

fn keep(text: &str) -> Result<Keep, &'static str> {
    match text.trim().parse() {
        Ok(0) => Err("keep at least one"),
        Ok(count) => Ok(Keep::Count(count)),
        Err(_) => period(text)
            .map(|age| Keep::Seconds(age.as_secs()))
            .map_err(|_| "write a count such as 24, or a time such as 30d"),
    }
}
