//! `snapshot`: taking, listing, restoring and deleting the snapshots of a container.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use wasctl_copy::{Listener, Restore};
use wasctl_proto::api::{CreateSnapshot, DeleteSnapshot, ListSnapshots, Snapshot};
use wasctl_proto::front::{Client, SNAPSHOTS_DIRECTORY};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::copy::Telling;
use crate::input::{Consent, IfNotExists, InAccount};
use crate::output::{Output, Record};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Keep a container as it is now. This copies nothing, and takes the same time at any size
    ///
    /// A mount shows the snapshot, read-only, as CONTAINER/.was-snapshots/NAME.
    #[command(after_help = "Example:\n  wasctl snapshot create home/files \"$(date +%F)\"")]
    Create {
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/CONTAINER")]
        container: InAccount,
        /// A name for the snapshot
        name: String,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List a container's snapshots, oldest first
    #[command(after_help = "Example:\n  wasctl snapshot list home/files")]
    List {
        /// The container, such as home/files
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
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/CONTAINER")]
        container: InAccount,
        /// The snapshot, by its name in `wasctl snapshot list`
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub(crate) struct Restoration {
    /// The container, such as home/files
    #[arg(value_name = "ACCOUNT/CONTAINER")]
    container: InAccount,
    /// The snapshot, by its name in `wasctl snapshot list`
    name: String,
    /// A file or directory, from the top of the container (default: all of it)
    path: Option<PathBuf>,
    /// Put it at this path of the container instead
    #[arg(long, value_name = "PATH")]
    to: Option<PathBuf>,
    #[command(flatten)]
    telling: Telling,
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
                let rest = format!(". A mount shows it as {}/{SNAPSHOTS_DIRECTORY}/{name}.", container.name);
                Ok(Output::created(&format!("Snapshot {name}"), is_new, &rest, described(&container, &snapshot)))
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
        let Self { container, name, path, to, telling, consent } = self;
        let (path, (client, number)) = (path.unwrap_or_default(), open(session, &container).await?);
        let place = to.as_ref().unwrap_or(&path);
        let (from, to, snapshot) = (names(&path)?, names(place)?, find(&client, &container, number, &name).await?.id);
        let looks_local = place.is_absolute() && from != to;
        let is_destructive =
            Restore::new(client.clone(), number, snapshot, true, |_| ()).would_replace(&from, &to).await?;
        if is_destructive && !telling.dry_run {
            let place = if to.is_empty() { format!("all of {container}") } else { place.display().to_string() };
            consent.ask(&format!("make {place} what snapshot {name} has, and discard what was written there since"))?;
        }
        let restore =
            async |tell: Listener| Restore::new(client, number, snapshot, telling.dry_run, tell).run(&from, &to).await;
        match telling.watch("Restored", restore).await {
            Err(error) if looks_local && error.kind == ErrorKind::NotFound => Err(error.kind.because(format_args!(
                "{error}; --to is a path in the container, and `wasctl cp --snapshot` copies to this machine"
            ))),
            outcome => outcome,
        }
    }
}

/// A client of the container's account, and the container's number.
pub(super) async fn open(session: &Session, container: &InAccount) -> Result<(Client, u64)> {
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
