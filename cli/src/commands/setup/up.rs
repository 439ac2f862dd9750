//! `up` and `down`: a local stamp and its mounts, as one thing.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use wasctl_proto::{Error, ErrorKind, Result};

use super::launch::{FIRST_ACCOUNT, FIRST_CONTAINER, Shape, announce, bring_up};
use super::mount::parse_options;
use crate::commands::watch::status;
use crate::local::{Habits, LocalStamp, check_own};
use crate::mounts::{self, Mount, Source, point};
use crate::output::{Exit, Output, Record, Value, note};
use crate::session::Session;

const DEFAULT_STAMP: &str = "local";

#[derive(clap::Args)]
pub(crate) struct Up {
    /// Mount every account here, now and at each later `up`, until `wasctl umount`
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    mount: Option<PathBuf>,
    /// Options for that mount, as for `wasctl mount`
    #[arg(short, long, requires = "mount")]
    options: Vec<String>,
    /// Listen on this address of the machine from now on, with TLS, so that other hosts can join and connect. The
    /// stamp has to be new or stopped, and keeps its data and its ports (default: where it was, at first 127.0.0.1)
    #[arg(long, value_name = "IP")]
    listen: Option<IpAddr>,
    #[command(flatten)]
    shape: Shape,
}

#[derive(clap::Args)]
pub(crate) struct Down {
    /// Unmount though files are open. What was written to them is committed first
    #[arg(short, long)]
    force: bool,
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
        let listen = self.listen.map(|ip| ip.to_canonical());
        listen.map(check_own).transpose()?;
        if listen.is_some() && stamps.len() > 1 {
            return Err(ErrorKind::Invalid.because("there are several local stamps; say which is to move with --stamp"));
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
                listen.map(|ip| stamp.listen_on(ip)).transpose()?;
            } else {
                let (layout, identity) = (self.shape.lay_out(stamp)?, self.shape.identity(&stamp.name, None)?);
                stamp.create(layout, identity, &Habits { unfurnished: true, listen, ..Habits::default() })?;
            }
            let (status, failures) = bring_up(session, stamp).await?;
            troubles.extend(failures);
            lines.push(announce(stamp, &status));
            if listen.is_some() {
                lines.push(whereabouts(stamp)?);
            }
            described.push(status::summary(&status));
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
        let lacking_nodes = troubles.len();
        let mounted = remount(session, &stamps, &mut troubles).await?;
        let exit = match troubles.len() {
            0 => Exit::Done,
            count if count == lacking_nodes => Exit::Degraded,
            _ => Exit::Failed,
        };
        lines.extend(mounted.iter().map(|point| directions(session, point)));
        lines.push(format!("For S3 and Azure clients: eval \"$(wasctl account env {})\"", example_account(session)));
        troubles.iter().for_each(|error| note(format!("error: {error}")));
        let facts = Record::new()
            .with("stamps", described)
            .with("mounts", mounted.iter().map(PathBuf::as_path).collect::<Value>());
        Ok(Output::lines(lines, facts).with_exit(exit))
    }
}

fn whereabouts(stamp: &LocalStamp) -> Result<String> {
    let configs = stamp.configs()?;
    if configs.is_empty() {
        return Ok("It has no node on this machine; `wasctl node add` makes one at that address.".into());
    }
    let addresses = Vec::from_iter(configs.iter().map(|config| config.address.as_str())).join(", ");
    let reach = if configs.iter().all(|config| config.listen.ip().is_loopback()) {
        "Only this machine can reach it."
    } else {
        "Other hosts join with `wasctl node token`, and connect with `wasctl account invite`."
    };
    Ok(format!("It listens on {addresses}. {reach}"))
}

/// The chosen stamp if it is a local one, or else all local ones.
fn local_stamps(session: &Session) -> Result<Vec<LocalStamp>> {
    let mut stamps = LocalStamp::all(&session.home)?;
    stamps.retain(|stamp| session.chosen.as_ref().is_none_or(|chosen| *chosen == stamp.name));
    Ok(stamps)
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
