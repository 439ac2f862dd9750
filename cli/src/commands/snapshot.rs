//! The `snapshot` commands, and the flags of `container set` that put them on a schedule.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use wasctl_copy::Restore;
use wasctl_node::counted;
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::{CreateSnapshot, DeleteSnapshot, ListSnapshots, ScheduleSnapshots, Snapshot, SnapshotSchedule};
use wasctl_proto::front::{Client, SNAPSHOTS_DIRECTORY};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::copy::Report;
use crate::input::{self, Consent, IfNotExists, InAccount};
use crate::output::{Output, Record};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Keep a container as it is now. This copies nothing, and takes the same time at any size
    ///
    /// A mount shows the snapshot, read-only, as CONTAINER/.was-snapshots/NAME.
    #[command(after_help = "Example:\n  wasctl snapshot create home/files \"$(date +%F)\"")]
    Create {
        #[arg(value_name = "ACCOUNT/CONTAINER")]
        container: InAccount,
        name: String,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List a container's snapshots, oldest first
    #[command(after_help = "Example:\n  wasctl snapshot list home/files")]
    List {
        #[arg(value_name = "ACCOUNT/CONTAINER")]
        container: InAccount,
    },
    /// Make a container, or one path in it, what it was in a snapshot
    ///
    /// What has been added there since is deleted, and what has changed is replaced. No bytes are copied. If it is
    /// cut off, the same command goes on where it stopped. To copy out to this machine instead, use
    /// `wasctl cp --snapshot`.
    #[command(
        after_help = "Examples:\n  wasctl snapshot restore home/files monday --dry-run\n  wasctl snapshot restore home/files monday docs/plan.txt --yes\n  wasctl snapshot restore home/files monday docs --to docs-of-monday"
    )]
    Restore(Restoration),
    /// Delete a snapshot. What only it kept is freed by the next collection, or by `wasctl gc`
    #[command(after_help = "Example:\n  wasctl snapshot delete home/files monday --yes")]
    Delete {
        #[arg(value_name = "ACCOUNT/CONTAINER")]
        container: InAccount,
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub(crate) struct Restoration {
    #[arg(value_name = "ACCOUNT/CONTAINER")]
    container: InAccount,
    name: String,
    /// A file or directory, from the top of the container (default: all of it)
    path: Option<PathBuf>,
    /// Put it at this path of the container instead
    #[arg(long, value_name = "PATH")]
    to: Option<PathBuf>,
    /// List what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Name each file as it is changed
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { container, name, if_not_exists } => {
                let (client, number) = open(session, &container).await?;
                let creation = client.call(CreateSnapshot { container: number, name: name.clone() }).await;
                let is_new = if_not_exists.created(creation.clone())?;
                let snapshot = if is_new { creation? } else { client.snapshot(number, &name).await? };
                let (state, place) = (if is_new { "is taken" } else { "exists already" }, SNAPSHOTS_DIRECTORY);
                let sentence =
                    format!("Snapshot {name} {state}. A mount shows it as {}/{place}/{name}.", container.name);
                Ok(Output::said(sentence, described(&container, &snapshot)))
            }
            Self::List { container } => {
                let (client, number) = open(session, &container).await?;
                let all = client.call(ListSnapshots { container: number, name: None }).await?;
                Ok(Output::list(all.snapshots.iter().map(|snapshot| described(&container, snapshot))))
            }
            Self::Restore(restoration) => Box::pin(restoration.run(session)).await,
            Self::Delete { container, name, consent } => {
                let (client, number) = open(session, &container).await?;
                let snapshot = find(&client, &container, number, &name).await?;
                consent.ask(&format!("delete snapshot {name} of {container}"))?;
                client.call(DeleteSnapshot { container: number, id: snapshot.id }).await?;
                Ok(Output::said(format!("Snapshot {name} is deleted."), described(&container, &snapshot)))
            }
        }
    }
}

impl Restoration {
    async fn run(self, session: &Session) -> Result<Output> {
        let Self { container, name, path, to, dry_run, verbose, consent } = self;
        let (path, (client, number)) = (path.unwrap_or_default(), open(session, &container).await?);
        let place = to.as_ref().unwrap_or(&path);
        let (from, to, snapshot) = (names(&path)?, names(place)?, find(&client, &container, number, &name).await?.id);
        let looks_local = place.is_absolute() && from != to;
        let is_destructive =
            Restore::new(client.clone(), number, snapshot, true, |_| ()).would_replace(&from, &to).await?;
        if is_destructive && !dry_run {
            let place = if to.is_empty() { format!("all of {container}") } else { place.display().to_string() };
            consent.ask(&format!("make {place} what snapshot {name} has, and discard what was written there since"))?;
        }
        let report = Arc::new(Report::new(dry_run, verbose));
        let listener = report.clone();
        let outcome =
            Restore::new(client, number, snapshot, dry_run, move |event| listener.take(event)).run(&from, &to).await;
        report.clear();
        match outcome {
            Err(error) if looks_local && error.kind == ErrorKind::NotFound => Err(error.kind.because(format_args!(
                "{error}; --to is a path in the container, and `wasctl cp --snapshot` copies to this machine"
            ))),
            outcome => outcome.map(|()| report.output_as("Restored")),
        }
    }
}

/// The flags of `container set`.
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

async fn open(session: &Session, container: &InAccount) -> Result<(Client, u64)> {
    let client = session.account(&container.account).await?;
    let number = client.container(&container.name).await?.id.number;
    Ok((client, number))
}

/// `number` is that of the container.
pub(super) async fn find(client: &Client, container: &InAccount, number: u64, name: &str) -> Result<Snapshot> {
    client.snapshot(number, name).await.map_err(|error| match error.kind {
        ErrorKind::NotFound => error.kind.because(format_args!("{error}; see `wasctl snapshot list {container}`")),
        _ => error,
    })
}

fn names(path: &Path) -> Result<Vec<Bytes>> {
    let name = |component| match component {
        Component::Normal(name) => Some(Ok(Bytes::copy_from_slice(name.as_bytes()))),
        Component::ParentDir => Some(Err(ErrorKind::Invalid.because("a path in a container cannot have \"..\" in it"))),
        _ => None,
    };
    path.components().filter_map(name).collect()
}

fn described(container: &InAccount, snapshot: &Snapshot) -> Record {
    Record::new()
        .detail("account", &container.account)
        .detail("container", &container.name)
        .with("name", &snapshot.name)
        .with("created", Timestamp(snapshot.created))
        .with("scheduled", snapshot.is_scheduled())
}
