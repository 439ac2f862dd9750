//! `stamp`: listing, showing and upgrading stamps. The other verbs are in the modules below.

mod create;
mod removal;
mod settings;

use std::path::PathBuf;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;
use wasctl_node::{NodeConfig, NodeDirectory, usual_dns_address};
use wasctl_proto::Result;
use wasctl_proto::api::work_order::Plain;
use wasctl_proto::api::{BalanceStamps, GetSettings, StampInfo};

use self::create::Create;
use self::removal::Remove;
use self::settings::Settings;
use super::node;
use crate::commands::tenants::account::moves;
use crate::commands::upkeep::job::{self, Waiting};
use crate::commands::watch::status;
use crate::home::Profile;
use crate::input::{self, Consent};
use crate::output::{Output, Record, Value, warn};
use crate::session::{Directory, GLANCE, Session, Stamp};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a stamp: its first node on this host, or with --local all of its nodes
    ///
    /// It joins the stamps that are operated from here, if there are any.
    #[command(
        after_help = "Examples:\n  wasctl stamp create prod --data /var/lib/wasctl --listen 10.0.0.1 --disk /srv/d1 --rack r1\n  wasctl stamp create trial --local --nodes 6\n  wasctl stamp create west --join --region us --listen 10.1.0.1 < token"
    )]
    Create(Box<Create>),
    /// Print a token with which a stamp on other hosts can join
    ///
    /// Whoever holds it can read and change everything, on every stamp.
    #[command(
        after_help = "Example:\n  wasctl stamp token | ssh west1 wasctl stamp create west --join --listen 10.1.0.1"
    )]
    Token {
        /// How long the token can be used
        #[arg(long, value_name = "TIME", value_parser = input::duration, default_value = "1h")]
        valid_for: Duration,
    },
    /// List the stamps that are known here, and those that they are joined to
    #[command(after_help = "Example:\n  wasctl stamp list")]
    List,
    /// Show a stamp's state and settings
    #[command(after_help = "Example:\n  wasctl stamp show prod")]
    Show(Named),
    /// Change a stamp's settings
    #[command(after_help = "Example:\n  wasctl stamp set --repair-delay 10m --scrub-period 30d")]
    Set {
        #[command(flatten)]
        stamp: Named,
        #[command(flatten)]
        settings: Settings,
    },
    /// Restart the nodes, one upgrade domain at a time, into the wasctl that is now installed on each
    ///
    /// Each domain's partitions are moved away first. It is refused if the stamp could not serve
    /// without one of the domains, and it stops at the first trouble.
    #[command(after_help = "Examples:\n  wasctl stamp upgrade --dry-run\n  wasctl stamp upgrade")]
    Upgrade {
        #[command(flatten)]
        stamp: Named,
        #[command(flatten)]
        waiting: Waiting,
        /// List the restarts in their order, and do nothing
        #[arg(long, short = 'n', conflicts_with = "no_wait")]
        dry_run: bool,
    },
    /// Start moving accounts off the stamps that are too full, as the location service would by itself
    #[command(after_help = "Example:\n  wasctl stamp balance --dry-run")]
    Balance {
        /// List the moves, and do nothing
        #[arg(long, short = 'n')]
        dry_run: bool,
    },
    /// Remove a stamp that holds no accounts and no secondaries, or one that is lost
    ///
    /// A local stamp is also stopped, and its data is deleted.
    #[command(after_help = "Examples:\n  wasctl stamp remove east --yes\n  wasctl stamp remove east --lost --yes")]
    Remove(Remove),
    /// Move the location service to a stamp, after most of its voters were lost with other stamps
    ///
    /// This is safe only once the lost stamps are stopped. One that runs but is cut off would go on serving
    /// the accounts that you then fail over.
    #[command(after_help = "Example:\n  wasctl stamp takeover west --yes")]
    Takeover {
        #[command(flatten)]
        stamp: Named,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// As --stamp
    #[arg(value_parser = input::name)]
    name: Option<String>,
}

impl Named {
    fn within(&self, session: &Session) -> Session {
        self.name.as_deref().map_or_else(|| session.clone(), |name| session.about(name))
    }
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create(create) => Box::pin(create.run(session)).await,
            Self::Token { valid_for } => node::token(Directory::of(&session.family()?).await?.contact, valid_for).await,
            Self::List => list(session).await,
            Self::Balance { dry_run } => {
                let admin = Directory::of(&session.family()?).await?.admin()?;
                admin.call(BalanceStamps { dry_run }).await.map(moves::migrations)
            }
            Self::Remove(remove) => Box::pin(remove.run(session)).await,
            Self::Takeover { stamp, consent } => removal::take_over(&stamp.within(session).stamp()?, consent).await,
            Self::Show(stamp) => {
                let stamp = stamp.within(session).stamp()?;
                let (status, settings) = (status::fetch(&stamp).await?, stamp.admin()?.call(GetSettings {}).await?);
                let record = status::summary(&status)
                    .with("region", stamp.profile.region.clone())
                    .with("local", stamp.local.is_some());
                settings::shown(record, &stamp, &settings).await
            }
            Self::Set { stamp, settings } => settings.apply(&stamp.within(session).stamp()?).await,
            Self::Upgrade { stamp, dry_run: true, .. } => {
                job::preview(&stamp.within(session), job::plain(Plain::Upgrade)).await
            }
            Self::Upgrade { stamp, waiting, .. } => {
                waiting.run(&stamp.within(session), job::plain(Plain::Upgrade), None).await
            }
        }
    }
}

/// The stamps that are known here, and those that they are joined to.
async fn list(session: &Session) -> Result<Output> {
    let families = session.families()?;
    let directories = join_all(families.iter().map(|stamp| timeout(2 * GLANCE, Directory::of(stamp)))).await;
    let directories: Vec<_> = directories.into_iter().flatten().flatten().collect();
    let row = |stamp: &Stamp| {
        let directory = directories.iter().find(|it| it.contact.profile.authority == stamp.profile.authority);
        listed(stamp, directory.and_then(|directory| directory.info(&stamp.name)))
    };
    if directories.iter().any(|directory| !directory.list.current) {
        warn("the location service does not answer, so this is how things last stood");
    }
    Ok(Output::list(session.known_stamps()?.iter().map(row)))
}

/// `info` is there if the stamp is joined to others.
fn listed(stamp: &Stamp, info: Option<&StampInfo>) -> Record {
    let state = info.map(|info| match info {
        _ if stamp.check_running().is_err() => "stopped",
        StampInfo { joining: true, .. } => "joining",
        StampInfo { nodes_up: 0, .. } => "down",
        _ => "up",
    });
    let dns = stamp.profile.endpoints.iter().filter_map(|node| usual_dns_address(node.as_str().parse().ok()?));
    Record::new()
        .with("name", &stamp.name)
        .with("region", stamp.profile.region.clone())
        .with("local", stamp.local.is_some())
        .with("operator", stamp.profile.admin_key.is_some())
        .with("state", state)
        .with("primaries", info.map(|info| info.accounts))
        .with("secondaries", info.map(|info| info.secondaries))
        .with("voters", info.map(|info| info.voters))
        .detail("migrate_above_percent", info.map(|info| info.migrate_above_percent))
        .detail("accounts", stamp.profile.accounts.keys().collect::<Value>())
        .with("endpoints", stamp.profile.endpoints.iter().map(|endpoint| endpoint.as_str()).collect::<Value>())
        .detail("dns", dns.map(|address| address.to_string()).collect::<Value>())
}

/// Makes this user an operator of the stamp of the node in `directory`.
pub(crate) fn adopt(session: &Session, directory: PathBuf) -> Result<Output> {
    let NodeConfig { stamp, address, mut voters, .. } = NodeDirectory::at(directory).config()?;
    voters.retain(|voter| *voter != address);
    voters.push(address);
    let (name, found) = (session.chosen.clone().unwrap_or(stamp.name.clone()), Profile::of_operator(&stamp, voters));
    session.home.add_to_profile(&name, found)?;
    Ok(Output::said(format!("You are an operator of stamp {name}."), listed(&session.about(&name).stamp()?, None)))
}
