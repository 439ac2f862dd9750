use futures::TryStreamExt;
use wasctl_proto::api::Inode;
use wasctl_proto::api::work_order::{Conversion, Work};
use wasctl_proto::{ErrorKind, Result};

use super::blob::time;
use super::job::Moving;
use crate::input::{self, Consent, IfNotExists, InAccount};
use crate::output::{Output, Record, Size};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a container
    #[command(
        after_help = "Examples:\n  wasctl container create home/photos\n  wasctl container create home/old --policy archive"
    )]
    Create {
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
    List { account: Option<String> },
    /// Show a container, and count what it holds
    #[command(after_help = "Example:\n  wasctl container show home/photos")]
    Show {
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
    },
    /// Give a container another policy, and convert what it holds. It stays in use meanwhile
    #[command(after_help = "Example:\n  wasctl container set home/photos --policy archive --rate 50MiB")]
    Set {
        #[arg(value_name = "ACCOUNT/NAME")]
        container: InAccount,
        /// One of `wasctl policy list`
        #[arg(long, value_parser = input::name)]
        policy: String,
        #[command(flatten)]
        moving: Moving,
    },
    /// Delete a container and every blob in it
    #[command(after_help = "Example:\n  wasctl container delete home/photos --yes")]
    Delete {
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
                let sentence =
                    format!("Container {container} {}.", if created { "is created" } else { "exists already" });
                Ok(Output::said(sentence, named(&container).with("created", created)))
            }
            Self::List { account } => list(session, account).await,
            Self::Show { container } => show(session, &container).await,
            Self::Set { container: InAccount { account, name }, policy, moving } => {
                let session = session.about(&session.stamp_of(&account)?.name);
                moving.run(&session, Work::Convert(Conversion { account, container: name, policy })).await
            }
            Self::Delete { container, consent } => {
                let client = session.account(&container.account).await?;
                client.container(&container.name).await?;
                consent.ask(&format!("delete container {container} and every blob in it"))?;
                client.delete_container(&container.name, true).await?;
                Ok(Output::said(format!("Container {container} is deleted."), named(&container)))
            }
        }
    }
}

fn named(container: &InAccount) -> Record {
    Record::new().with("account", &container.account).with("name", &container.name)
}

fn described(container: &InAccount, inode: &Inode) -> Record {
    named(container)
        .with("policy", inode.policy.clone().unwrap_or("default".into()))
        .with("modified", time(inode.modified))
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

async fn show(session: &Session, container: &InAccount) -> Result<Output> {
    let client = session.account(&container.account).await?;
    let inode = client.container(&container.name).await?;
    let (mut listing, mut blobs, mut bytes) = (client.list_blobs(&container.name, b"").await?, 0_u64, 0_u64);
    while let Some(blob) = listing.try_next().await? {
        (blobs, bytes) = (blobs + 1, bytes.saturating_add(blob.inode.size));
    }
    Ok(Output::one(described(container, &inode).with("blobs", blobs).with("bytes", Size(bytes))))
}
