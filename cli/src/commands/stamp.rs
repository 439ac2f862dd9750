use std::path::PathBuf;
use std::time::Duration;

use wasctl_node::{NodeConfig, NodeDirectory};
use wasctl_proto::api::work_order::Plain;
use wasctl_proto::api::{GetSettings, SetSettings, StampSettings};
use wasctl_proto::{ErrorKind, NodeId, Result};

use super::job::{self, Waiting};
use super::node_run::{DataDirectory, Site};
use super::{status, up};
use crate::home::Profile;
use crate::input::{self, IfNotExists};
use crate::local::{Habits, LocalStamp};
use crate::output::{Output, Record, Size, Value};
use crate::session::{Session, Stamp};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a stamp: its first node on this host, or with --local all of its nodes
    #[command(
        after_help = "Examples:\n  wasctl stamp create prod --data /var/lib/wasctl --listen 10.0.0.1 --disk /srv/d1 --rack r1\n  wasctl stamp create trial --local --nodes 6"
    )]
    Create(Box<Create>),
    /// List the stamps that are known here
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
        #[arg(long, conflicts_with = "no_wait")]
        dry_run: bool,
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

#[derive(clap::Args)]
pub(crate) struct Create {
    #[arg(value_name = "NAME", value_parser = input::name)]
    stamp_name: String,
    /// Run all its nodes on this machine, and start them
    #[arg(long, conflicts_with_all = ["Site", "data"])]
    local: bool,
    #[command(flatten)]
    shape: up::Shape,
    /// The region that it is in
    #[arg(long, value_parser = input::name)]
    region: Option<String>,
    #[command(flatten)]
    if_not_exists: IfNotExists,
    #[command(flatten)]
    data: DataDirectory,
    #[command(flatten)]
    site: Site,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(crate) struct Settings {
    /// How long a disk may be away before its copies are rebuilt elsewhere
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    repair_delay: Option<Duration>,
    /// How long after its seal an extent may be erasure-coded
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    cold_after: Option<Duration>,
    /// How often each copy is read back and checked
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    scrub_period: Option<Duration>,
    /// Whether partitions are split, merged and moved without being asked
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    balance: Option<bool>,
    /// How often the balancer looks at the load
    #[arg(long, value_name = "TIME", value_parser = input::duration)]
    balance_period: Option<Duration>,
    /// Split a partition that gets more requests a second than this
    #[arg(long, value_name = "N")]
    split_requests: Option<u64>,
    /// Merge neighbours that together get fewer requests a second than this
    #[arg(long, value_name = "N")]
    merge_requests: Option<u64>,
    /// Split a partition that has more bytes of rows than this
    #[arg(long, value_name = "SIZE", value_parser = input::size)]
    split_size: Option<u64>,
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create(create) => create.run(session).await,
            Self::List => Ok(Output::list(session.known_stamps()?.iter().map(listed))),
            Self::Show(stamp) => {
                let stamp = stamp.within(session).stamp()?;
                let (status, settings) = (status::fetch(&stamp).await?, stamp.admin()?.call(GetSettings {}).await?);
                let record = status::summary(&status)
                    .with("region", stamp.profile.region.clone())
                    .with("local", stamp.local.is_some());
                Ok(Output::one(with_settings(record, &settings)))
            }
            Self::Set { stamp, settings } => {
                let settings = stamp.within(session).admin()?.call(SetSettings { settings: settings.into() }).await?;
                Ok(Output::one(with_settings(Record::new(), &settings)))
            }
            Self::Upgrade { stamp, dry_run: true, .. } => {
                job::preview(&stamp.within(session), job::plain(Plain::Upgrade)).await
            }
            Self::Upgrade { stamp, waiting, .. } => {
                waiting.run(&stamp.within(session), job::plain(Plain::Upgrade), None).await
            }
        }
    }
}

impl From<Settings> for StampSettings {
    fn from(settings: Settings) -> Self {
        let millis = |time: Option<Duration>| time.map(input::millis);
        Self {
            repair_delay_millis: millis(settings.repair_delay),
            cold_after_millis: millis(settings.cold_after),
            scrub_period_millis: millis(settings.scrub_period),
            balance: settings.balance,
            balance_period_millis: millis(settings.balance_period),
            split_requests: settings.split_requests,
            merge_requests: settings.merge_requests,
            split_bytes: settings.split_size,
        }
    }
}

fn with_settings(record: Record, settings: &StampSettings) -> Record {
    record
        .with("repair_delay_seconds", settings.repair_delay_millis.map(Duration::from_millis))
        .with("cold_after_seconds", settings.cold_after_millis.map(Duration::from_millis))
        .with("scrub_period_seconds", settings.scrub_period_millis.map(Duration::from_millis))
        .with("balance", settings.balance)
        .with("balance_period_seconds", settings.balance_period_millis.map(Duration::from_millis))
        .with("split_requests", settings.split_requests)
        .with("merge_requests", settings.merge_requests)
        .with("split_size_bytes", settings.split_bytes.map(Size))
}

fn listed(stamp: &Stamp) -> Record {
    Record::new()
        .with("name", &stamp.name)
        .with("region", stamp.profile.region.clone())
        .with("local", stamp.local.is_some())
        .with("operator", stamp.profile.admin_key.is_some())
        .with("accounts", stamp.profile.accounts.keys().collect::<Value>())
        .with("endpoints", stamp.profile.endpoints.iter().map(|endpoint| endpoint.as_str()).collect::<Value>())
}

impl Create {
    async fn run(self, session: &Session) -> Result<Output> {
        let (name, session) = (&self.stamp_name, session.about(&self.stamp_name));
        if !self.local && self.shape.is_given() {
            return Err(ErrorKind::Invalid
                .because("--nodes and --racks need --local; other stamps grow with `wasctl node token`"));
        }
        let local = LocalStamp::named(&session.home, name);
        let _turn = local.take_turn()?;
        let sentence = if local.exists() || session.home.stamps()?.contains(name) {
            self.if_not_exists
                .created::<()>(Err(ErrorKind::Exists.because(format_args!("stamp {name} exists already"))))?;
            format!("Stamp {name} exists already.")
        } else if self.local {
            self.shape.create(&local, self.region, &Habits::default())?;
            let (status, failures) = up::bring_up(&session, &local).await?;
            failures.into_iter().try_for_each(Err)?;
            up::announce(&local, &status)
        } else {
            let directory = self.data.resolve(&session)?;
            let _lock = directory.lock()?;
            let stamp = self.shape.identity(name, self.region)?;
            let address = self.site.prepare(&directory)?;
            let config = self.site.config(NodeId(1), vec![address], stamp)?;
            directory.save(&NodeConfig { founders: vec![config.member()], ..config })?;
            adopt(&session, directory.path().into())?;
            format!(
                "Stamp {name} is created. Start its first node with `wasctl node run --data {}`.",
                directory.path().display()
            )
        };
        Ok(Output::said(sentence, listed(&session.stamp()?)))
    }
}

/// Makes this user an operator of the stamp of the node in `directory`.
pub(super) fn adopt(session: &Session, directory: PathBuf) -> Result<Output> {
    let NodeConfig { stamp, address, mut voters, .. } = NodeDirectory::at(directory).config()?;
    voters.retain(|voter| *voter != address);
    voters.push(address);
    let (name, found) = (session.chosen.clone().unwrap_or(stamp.name.clone()), Profile::of_operator(&stamp, voters));
    session.home.add_to_profile(&name, found)?;
    Ok(Output::said(format!("You are an operator of stamp {name}."), listed(&session.about(&name).stamp()?)))
}
