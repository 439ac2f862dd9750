//! `up` and `down`: a local stamp and its mounts, as one thing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use wasctl_node::{NO_LOCATION_SERVICE, StampIdentity, counted};
use wasctl_proto::api::{GetStatus, Health, StampStatus};
use wasctl_proto::{Backoff, Error, ErrorKind, Result};

use super::account;
use super::mount::parse_options;
use crate::exit::Exit;
use crate::input::IfNotExists;
use crate::local::{Habits, Layout, LocalStamp};
use crate::mounts::{self, Mount, Source, point};
use crate::output::{Output, Record, Value, note};
use crate::session::Session;

const DEFAULT_STAMP: &str = "local";
const DEFAULT_NODES: u16 = 3;
const FIRST_ACCOUNT: &str = "home";
const FIRST_CONTAINER: &str = "files";
/// Ample for the extents that were open when the nodes stopped to be sealed.
pub(super) const RECOVERY_LIMIT: Duration = Duration::from_secs(5);
const SERVE_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(crate) struct Up {
    /// Mount every account here, now and at each later `up`, until `wasctl umount`
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    mount: Option<PathBuf>,
    /// Options for that mount, as for `wasctl mount`
    #[arg(short, long, requires = "mount")]
    options: Vec<String>,
    #[command(flatten)]
    shape: Shape,
}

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
    pub(super) pressure_points: bool,
}

#[derive(clap::Args)]
pub(crate) struct Down {
    /// Unmount though files are open. What was written to them is committed first
    #[arg(short, long)]
    force: bool,
}

impl Shape {
    pub(super) fn lay_out(self, stamp: &LocalStamp) -> Result<Layout> {
        let nodes = self.nodes.unwrap_or(DEFAULT_NODES.max(self.racks.unwrap_or(0)));
        match self.racks.unwrap_or(nodes) {
            racks if racks > nodes => Err(ErrorKind::Invalid.because("--racks cannot be more than --nodes")),
            racks => Ok(Layout { listens: stamp.free_ports(nodes.into())?, racks }),
        }
    }

    pub(super) fn identity(self, name: &str, region: Option<String>) -> Result<StampIdentity> {
        let mut identity = StampIdentity::generate(name, region, &mut rand::rng())?;
        identity.pressure_points = self.pressure_points;
        Ok(identity)
    }

    pub(super) fn is_given(self) -> bool {
        self.nodes.or(self.racks).is_some()
    }

    fn check(self, stamp: &LocalStamp) -> Result<()> {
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
            "stamp {} exists, with {} in {}; --nodes and --racks size only a new one, so leave them out and use `wasctl node add`",
            stamp.name,
            counted(nodes, "node"),
            counted(racks, "rack")
        )))
    }
}

impl Up {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let options = parse_options(&self.options)?;
        if options.home.is_some() || options.stamp.is_some() {
            return Err(ErrorKind::Invalid.because("give `up` --home and --stamp, not home= and stamp="));
        }
        let asked = self.mount.as_deref().map(point::resolve).transpose()?;
        let mut stamps = local_stamps(session)?;
        if stamps.is_empty() {
            stamps.push(LocalStamp::named(&session.home, session.chosen.as_deref().unwrap_or(DEFAULT_STAMP)));
        }
        // Joined stamps need each other for their location service. Any failure shows again below.
        for stamp in stamps.iter().filter(|stamp| stamps.len() > 1 && self.shape.check(stamp).is_ok()) {
            let _turn = stamp.take_turn()?;
            stamp.start_nodes().await?;
        }
        let (mut lines, mut described, mut troubles) = (Vec::new(), Vec::new(), Vec::new());
        for stamp in &stamps {
            let _turn = stamp.take_turn()?;
            if stamp.exists() {
                self.shape.check(stamp)?;
            } else {
                let (layout, identity) = (self.shape.lay_out(stamp)?, self.shape.identity(&stamp.name, None)?);
                stamp.create(layout, identity, &Habits { unfurnished: true, ..Habits::default() })?;
            }
            let (status, failures) = bring_up(session, stamp).await?;
            troubles.extend(failures);
            lines.push(announce(stamp, &status));
            described.push(super::status::summary(&status));
        }

        if let Some(point) = &asked {
            let _turn = stamps[0].take_turn()?;
            let mut habits = stamps[0].habits()?;
            let known = habits.mounts.get(point).filter(|_| self.options.is_empty());
            let options = known.map_or(Ok(options), |known| parse_options(std::slice::from_ref(known)))?;
            mounts::start(session, &Source::All, point, &options).await?;
            habits.mounts.insert(point.clone(), options.to_string());
            stamps[0].save_habits(&habits)?;
        }
        let mounted = remount(session, &stamps, &mut troubles).await?;
        lines.extend(mounted.iter().map(|point| directions(session, point)));
        lines.push(format!("For S3 and Azure clients: eval \"$(wasctl account env {})\"", example_account(session)));
        troubles.iter().for_each(|error| note(format!("error: {error}")));
        let facts = Record::new()
            .with("stamps", described)
            .with("mounts", mounted.iter().map(PathBuf::as_path).collect::<Value>());
        Ok(Output::lines(lines, facts).with_exit(if troubles.is_empty() { Exit::Done } else { Exit::Failed }))
    }
}

/// The chosen stamp if it is a local one, or else all local ones.
fn local_stamps(session: &Session) -> Result<Vec<LocalStamp>> {
    let mut stamps = LocalStamp::all(&session.home)?;
    stamps.retain(|stamp| session.chosen.as_ref().is_none_or(|chosen| *chosen == stamp.name));
    Ok(stamps)
}

/// Returns once the stamp serves, with the errors of any nodes that it has to do without.
pub(super) async fn bring_up(session: &Session, local: &LocalStamp) -> Result<(StampStatus, Vec<Error>)> {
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

pub(super) fn announce(stamp: &LocalStamp, status: &StampStatus) -> String {
    status.cautions.iter().for_each(|caution| note(format!("note: {caution}")));
    if status.health() != Health::Ok {
        status.problems.iter().for_each(|problem| note(format!("warning: {problem}")));
    }
    let (nodes, copies) = (counted(status.nodes.len(), "node"), counted(status.copies, "copy"));
    format!("Stamp {} is up: {nodes}, {copies}, in {}.", stamp.name, stamp.path().display())
}

async fn remount(session: &Session, stamps: &[LocalStamp], troubles: &mut Vec<Error>) -> Result<Vec<PathBuf>> {
    let mut mounted = Vec::new();
    for stamp in stamps {
        let _turn = stamp.take_turn()?;
        for (point, options) in stamp.habits()?.mounts {
            match mounts::start(session, &Source::All, &point, &parse_options(&[options])?).await {
                Ok(()) => mounted.push(point),
                Err(error) => troubles.push(error.context(format_args!("cannot mount {} again", point.display()))),
            }
        }
    }
    Ok(mounted)
}

fn example_account(session: &Session) -> &'static str {
    let first = session.stamp_of(FIRST_ACCOUNT).is_ok_and(|stamp| stamp.profile.accounts.contains_key(FIRST_ACCOUNT));
    if first { FIRST_ACCOUNT } else { "ACCOUNT" }
}

fn directions(session: &Session, point: &Path) -> String {
    let account = example_account(session);
    let below = format!("{account}/blobs/{}", if account == FIRST_ACCOUNT { FIRST_CONTAINER } else { "CONTAINER" });
    format!("Mounted at {}. Files go in {}.", point.display(), point.join(below).display())
}

impl Down {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let stamps = local_stamps(session)?;
        if stamps.is_empty() && session.chosen.is_some() {
            session.stamp()?.local()?;
        }
        let _turns = stamps.iter().map(LocalStamp::take_turn).collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = stamps.iter().map(|stamp| stamp.name.clone()).collect();
        let (mut lines, mut unmounted) = (Vec::new(), Vec::new());
        // Mounts go first, while there is still a stamp to commit to.
        for (mount, _) in Mount::all(&session.home)? {
            if session.chosen.is_none() || mount.needs_only(session, &names).await {
                mounts::stop(&session.home, &mount.point, self.force).await?;
                lines.push(format!("Unmounted {}.", mount.point.display()));
                unmounted.push(Value::from(mount.point.as_path()));
            }
        }
        for stamp in &stamps {
            let state = if stamp.stop_nodes().await? { "is stopped" } else { "was stopped already" };
            lines.push(format!("Stamp {} {state}. Its data stays in {}.", stamp.name, stamp.path().display()));
        }
        if lines.is_empty() {
            lines.push("There is no local stamp and no mount.".into());
        }
        Ok(Output::lines(lines, Record::new().with("stamps", names).with("mounts", unmounted)))
    }
}
