//! Making a local stamp and waiting until it serves, for `up` and for `stamp create --local`.

use std::time::Duration;

use wasctl_node::{NO_LOCATION_SERVICE, StampIdentity, counted};
use wasctl_proto::api::{GetStatus, Health, StampStatus};
use wasctl_proto::{Backoff, Error, ErrorKind, Result};

use crate::commands::tenants::account;
use crate::input::IfNotExists;
use crate::local::{Habits, Layout, LocalStamp};
use crate::output::{note, warn};
use crate::session::Session;

const DEFAULT_NODES: u16 = 3;
pub(super) const FIRST_ACCOUNT: &str = "home";
pub(super) const FIRST_CONTAINER: &str = "files";
/// Ample for the extents that were open when the nodes stopped to be sealed.
pub(crate) const RECOVERY_LIMIT: Duration = Duration::from_secs(5);
const SERVE_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Shape {
    /// How many nodes a new local stamp has (default: 3)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=32))]
    nodes: Option<u16>,
    /// How many racks they are dealt into (default: one each)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=32))]
    racks: Option<u16>,
    /// Make a new stamp one to test on, in which `wasctl fault` works
    #[arg(long)]
    pub(crate) pressure_points: bool,
}

impl Shape {
    pub(crate) fn lay_out(self, stamp: &LocalStamp) -> Result<Layout> {
        let nodes = self.nodes.unwrap_or(DEFAULT_NODES.max(self.racks.unwrap_or(0)));
        match self.racks.unwrap_or(nodes) {
            racks if racks > nodes => Err(ErrorKind::Invalid.because("--racks cannot be more than --nodes")),
            racks => Ok(Layout { listens: stamp.free_ports(nodes.into())?, racks }),
        }
    }

    pub(crate) fn identity(self, name: &str, region: Option<String>) -> Result<StampIdentity> {
        let mut identity = StampIdentity::generate(name, region, &mut rand::rng())?;
        identity.pressure_points = self.pressure_points;
        Ok(identity)
    }

    pub(crate) fn is_given(self) -> bool {
        self.nodes.or(self.racks).is_some()
    }

    /// Refuses flags that an existing stamp does not match.
    pub(super) fn check(self, stamp: &LocalStamp) -> Result<()> {
        if self.pressure_points && stamp.configs()?.iter().any(|config| !config.stamp.pressure_points) {
            return Err(ErrorKind::Conflict.because(format_args!(
                "stamp {} exists, without pressure points; only a new one can have them, so use another --home",
                stamp.name
            )));
        }
        let racks: std::collections::BTreeSet<_> = stamp.configs()?.into_iter().map(|config| config.rack).collect();
        let (nodes, racks) = (stamp.nodes()?.len(), racks.len());
        if [(self.nodes, nodes), (self.racks, racks)]
            .iter()
            .all(|(asked, is)| asked.is_none_or(|asked| usize::from(asked) == *is))
        {
            return Ok(());
        }
        Err(ErrorKind::Conflict.because(format_args!(
            "stamp {} exists, with {} in {}; --nodes and --racks size only a new one, so leave them out and use \
             `wasctl node add`",
            stamp.name,
            counted(nodes, "node"),
            counted(racks, "rack")
        )))
    }
}

/// Returns once the stamp serves, with the errors of any nodes that it has to do without.
pub(crate) async fn bring_up(session: &Session, local: &LocalStamp) -> Result<(StampStatus, Vec<Error>)> {
    local.write_profile()?;
    let session = session.about(&local.name);
    let mut backoff = Backoff::within(SERVE_LIMIT);
    loop {
        // A node that was killed a moment ago still looks alive, so each round looks again.
        let mut failures = local.start_nodes().await?;
        let nodes = local.nodes()?;
        if !failures.is_empty() && 2 * failures.len() >= nodes.len() {
            return Err(failures.swap_remove(0));
        }
        let cause = match session.admin().map(|admin| admin.with_patience(Duration::from_secs(2))) {
            Ok(admin) => match admin.call(GetStatus {}).await {
                Ok(status) if serves(&status, nodes.len() - failures.len(), SERVE_LIMIT - backoff.remaining()) => {
                    session.stamp()?.learn_nodes(&status.nodes);
                    furnish(&session, local).await?;
                    return Ok((status, failures));
                }
                Ok(status) => ErrorKind::Unavailable.because(status.problems.join("; ")),
                Err(error) => error,
            },
            Err(error) => error,
        };
        if !cause.is_transient() || !backoff.wait().await {
            return Err(cause.context(format_args!("stamp {} does not serve (see `wasctl logs`)", local.name)));
        }
    }
}

/// Damaged data or full disks hold `up` back only briefly: the rest has to be within reach, to be read
/// or deleted.
fn serves(status: &StampStatus, running: usize, waited: Duration) -> bool {
    let all_in = status.nodes.iter().filter(|node| node.up).count() >= running;
    let is_recovered = status.health() != Health::Unavailable
        && status.nodes.iter().all(|node| !node.recovering)
        && !status.problems.iter().any(|problem| problem == NO_LOCATION_SERVICE);
    all_in && status.idle_partitions == 0 && (is_recovered || waited > RECOVERY_LIMIT)
}

/// Makes the first account of a new stamp, and fetches the keys of a profile that had been lost.
async fn furnish(session: &Session, local: &LocalStamp) -> Result<()> {
    let (stamp, habits) = (session.stamp()?, local.habits()?);
    if habits.unfurnished {
        account::create(session, FIRST_ACCOUNT, None, None, IfNotExists::SET).await?;
        IfNotExists::SET.created(session.account(FIRST_ACCOUNT).await?.create_container(FIRST_CONTAINER).await)?;
        local.save_habits(&Habits { unfurnished: false, ..habits })?;
    } else if stamp.profile.accounts.is_empty() {
        let (mut accounts, others) = (stamp.accounts()?.accounts().await?, stamp.joined());
        accounts.retain(|account| others.iter().all(|other| !other.profile.accounts.contains_key(&account.name)));
        accounts.iter().try_for_each(|account| stamp.keep_key(account).map(drop))?;
    }
    Ok(())
}

pub(crate) fn announce(stamp: &LocalStamp, status: &StampStatus) -> String {
    status.cautions.iter().for_each(|caution| note(format!("note: {caution}")));
    if status.health() != Health::Ok {
        status.problems.iter().for_each(warn);
    }
    let (nodes, copies) = (counted(status.nodes.len(), "node"), counted(status.copies, "copy"));
    format!("Stamp {} is up: {nodes}, {copies}, in {}.", stamp.name, stamp.path().display())
}
