//! `container`. What `set` changes is in `rules` and `schedule`, but for the policy, which takes a job.

mod rules;
mod schedule;

use futures::TryStreamExt;
use wasctl_node::counted;
use wasctl_proto::api::work_order::{Conversion, Work};
use wasctl_proto::api::{GetRules, Inode, ListSnapshots, Versioning};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};

use self::rules::Keeping;
use self::schedule::Scheduling;
use super::collection::named;
use crate::commands::upkeep::job::Moving;
use crate::input::{self, Consent, IfNotExists, InAccount};
use crate::output::{Output, Record, Size, progress};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a container
    #[command(
        after_help = "Examples:\n  wasctl container create home/photos\n  wasctl container create home/old --policy archive"
    )]
    Create {
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
        /// How its bytes are kept: one of `wasctl policy list` (default: the stamp's own)
        #[arg(long, value_parser = input::name)]
        policy: Option<String>,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the containers of an account, or of every account whose key is held
    #[command(after_help = "Example:\n  wasctl container list home")]
    List {
        /// Only those of this account
        account: Option<String>,
    },
    /// Show a container, and count what it holds
    #[command(after_help = "Example:\n  wasctl container show home/photos")]
    Show {
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
    },
    /// Change a container's policy, versioning, retention, legal hold or schedule of snapshots
    ///
    /// A new policy converts what the container holds, which stays in use meanwhile.
    #[command(
        after_help = "Examples:\n  wasctl container set home/photos --policy archive --rate 50MiB\n  wasctl container set home/files --snapshot-every 1d --snapshot-keep 30\n  wasctl container set home/files --versioning on\n  wasctl container set home/backups --retention 90d --lock --yes"
    )]
    Set {
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
        /// One of `wasctl policy list`
        #[arg(long, value_parser = input::name)]
        policy: Option<String>,
        #[command(flatten)]
        moving: Moving,
        #[command(flatten)]
        scheduling: Scheduling,
        #[command(flatten)]
        keeping: Keeping,
        #[command(flatten)]
        consent: Consent,
    },
    /// Delete a container, with every blob in it and every snapshot of it
    #[command(after_help = "Example:\n  wasctl container delete home/photos --yes")]
    Delete {
        /// The container, such as home/files
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { container, policy, if_not_exists } => {
                let client = session.account(&container.account).await?;
                let creation = client.create_container_under(&container.name, policy).await;
                let created = if_not_exists.created(creation.map_err(|error| match error.kind {
                    ErrorKind::Exists => error.kind.because(format_args!("container {container} exists already")),
                    _ => error,
                }))?;
                Ok(Output::created(&format!("Container {container}"), created, ".", named(&container)))
            }
            Self::List { account } => list(session, account).await,
            Self::Show { container } => show(session, &container).await,
            Self::Set { container, policy: Some(policy), moving, scheduling, keeping, .. } => {
                if scheduling.is_given() || keeping.is_given() {
                    return Err(
                        ErrorKind::Invalid.because("a new policy is a job of its own; set it in another command")
                    );
                }
                let InAccount { account, name } = container;
                let session = session.about(&session.primary_of(&account).await?.name);
                moving.run(&session, Work::Convert(Conversion { account, container: name, policy })).await
            }
            Self::Set { container, policy: None, moving, scheduling, keeping, consent } => {
                if moving.is_given() {
                    return Err(ErrorKind::Invalid.because("--dry-run, --rate and --no-wait go only with --policy"));
                }
                let mut said = Vec::new();
                if keeping.is_given() {
                    said = keeping.apply(&session.account(&container.account).await?, &container, consent).await?;
                }
                if scheduling.is_given() {
                    said.push(scheduling.apply(session, &container, consent).await?);
                }
                if said.is_empty() {
                    return Err(input::nothing_to_set("container"));
                }
                Ok(Output::lines(said, settings(&session.account(&container.account).await?, &container).await?))
            }
            Self::Delete { container, consent } => {
                let client = session.account(&container.account).await?;
                let list = ListSnapshots { container: client.container(&container.name).await?.id.number, name: None };
                let snapshots = match client.call(list).await?.snapshots.len() {
                    0 => String::new(),
                    count => format!(", and its {}", counted(count as u64, "snapshot")),
                };
                consent.ask(&format!("delete container {container} and every blob in it{snapshots}"))?;
                client.destroy_container(&container.name).await?;
                Ok(Output::said(format!("Container {container} is deleted."), named(&container)))
            }
        }
    }
}

fn described(container: &InAccount, inode: &Inode) -> Record {
    named(container).with("policy", inode.policy.clone().unwrap_or("default".into())).with("modified", inode.modified)
}

async fn list(session: &Session, account: Option<String>) -> Result<Output> {
    let mut rows = Vec::new();
    for (account, client) in session.accounts(account).await? {
        for entry in client.containers().await? {
            let name = String::from_utf8_lossy(&entry.name).into_owned();
            rows.push(described(&InAccount { account: account.clone(), name }, &entry.inode));
        }
    }
    Ok(Output::list(rows))
}

/// All that `set` can change.
async fn settings(client: &Client, container: &InAccount) -> Result<Record> {
    let inode = client.container(&container.name).await?;
    let rules = client.call(GetRules { container: container.name.clone() }).await?;
    schedule::describe(client, inode.id.number, rules::describe(&rules, described(container, &inode))).await
}

async fn show(session: &Session, container: &InAccount) -> Result<Output> {
    let client = session.account(&container.account).await?;
    let (settings, bar) = (settings(&client, container).await?, progress::count("counted"));
    let (mut listing, mut blobs, mut bytes) = (client.list_blobs(&container.name, b"").await?, 0_u64, 0_u64);
    while let Some(blob) = listing.try_next().await? {
        bar.inc(1);
        (blobs, bytes) = (blobs + 1, bytes.saturating_add(blob.inode.size));
    }
    let counts = settings.with("blobs", blobs).with("bytes", Size(bytes));
    if client.call(GetRules { container: container.name.clone() }).await?.versioning() == Versioning::Off {
        return Ok(Output::one(counts));
    }
    let (mut listing, mut earlier, mut bytes) = (client.list_versions(&container.name, b"").await?, 0_u64, 0_u64);
    while let Some(version) = listing.try_next().await? {
        bar.inc(1);
        if let Some(inode) = version.inode.filter(|_| !version.latest) {
            (earlier, bytes) = (earlier + 1, bytes.saturating_add(inode.size));
        }
    }
    Ok(Output::one(counts.with("earlier_versions", earlier).with("earlier_bytes", Size(bytes))))
}
