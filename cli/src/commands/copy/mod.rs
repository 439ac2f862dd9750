//! `cp` and `sync`.

mod past;
mod place;
mod report;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use past::Past;
use place::Place;
pub(super) use report::Report;
use wasctl_copy::{Disk, Excludes, Item, Listed, Options, Rehearsal, Stamp, Transfer, Tree};
use wasctl_node::at_path;
use wasctl_proto::front::{Client, SNAPSHOTS_DIRECTORY, mode};
use wasctl_proto::{ErrorKind, Result};

use super::snapshot;
use crate::daemon::told_to_stop;
use crate::input::{self, Consent, InAccount};
use crate::output::Output;
use crate::session::Session;

const MAX_PATTERNS_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Copy {
    /// Local paths, or ACCOUNT/CONTAINER[/PATH]
    #[arg(value_name = "SOURCE", required = true, num_args = 1.., value_hint = clap::ValueHint::AnyPath)]
    sources: Vec<OsString>,
    /// A directory on the other side, which is made if need be; or the new name of one file
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    destination: OsString,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub(crate) struct Sync {
    /// A local directory, or ACCOUNT/CONTAINER[/PATH]
    #[arg(value_hint = clap::ValueHint::DirPath)]
    source: OsString,
    /// A directory on the other side, which is made if need be
    #[arg(value_hint = clap::ValueHint::DirPath)]
    destination: OsString,
    /// Delete what the source lacks, unless it is excluded
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
struct How {
    /// Copy out of this snapshot of the source's container
    #[arg(long, value_name = "NAME")]
    snapshot: Option<String>,
    /// Leave alone what matches: *.o at any depth, /build at the top, cache/ if it is a directory
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Read patterns to exclude from a file, one a line
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    exclude_from: Vec<PathBuf>,
    /// Copy a file even if its size and its time are the same on both sides
    #[arg(long, short = 'I')]
    ignore_times: bool,
    /// Keep an unfinished large file under a hidden name, and go on with it next time
    #[arg(long)]
    partial: bool,
    /// List what would be done, and do none of it
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Name each path as it is done
    #[arg(long, short, conflicts_with = "dry_run")]
    verbose: bool,
}

impl How {
    fn options(&self) -> Result<Options> {
        let mut excludes = Excludes::default();
        self.exclude.iter().try_for_each(|pattern| excludes.add(pattern))?;
        for file in &self.exclude_from {
            let text =
                input::text(File::open(file).map_err(at_path(file))?, MAX_PATTERNS_BYTES, &file.display().to_string())?;
            let mut patterns =
                text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            patterns.try_for_each(|pattern| excludes.add(pattern)).map_err(|error| error.context(file.display()))?;
        }
        Ok(Options { excludes, delete: false, ignore_times: self.ignore_times, partial: self.partial })
    }
}

struct Ends {
    source: Arc<dyn Tree>,
    destination: Arc<dyn Tree>,
    stamp: Arc<Stamp>,
}

impl Ends {
    async fn open(session: &Session, sources: &[Place], destination: &Place, how: &How) -> Result<Self> {
        let accounts: BTreeSet<_> = sources.iter().map(|source| source.account.as_ref()).collect();
        let account = match (&Vec::from_iter(accounts)[..], &destination.account) {
            ([None], Some(account)) | (&[Some(account)], None) => account,
            _ => {
                return Err(ErrorKind::Invalid.because(
                    "one side has to be local, and the other ACCOUNT/CONTAINER[/PATH] in one account; see `wasctl container list`",
                ));
            }
        };
        let guard = place::guard(session)?;
        for local in sources.iter().chain([destination]).filter(|place| place.account.is_none()) {
            // A copy through a mount into the tree that it shows would never end.
            if let Some((above, reason)) = local.path.ancestors().find_map(|above| Some((above, guard(above)?))) {
                let (typed, above) = (local.typed.display(), above.display());
                return Err(ErrorKind::Invalid
                    .because(format_args!("{typed} lies in {above}, and {reason}; use rsync for that")));
            }
        }
        let client = session.account(account).await?;
        let stamp = Arc::new(Stamp::new(client.clone()));
        let mut ends: [Arc<dyn Tree>; 2] = [Arc::new(Disk::new(guard)?), stamp.clone()];
        if destination.account.is_none() {
            ends.reverse();
        }
        if let Some(name) = &how.snapshot {
            ends[0] = Arc::new(past(client, sources, name).await?);
        } else if let Some(container) = destination.container() {
            client.container(&container.name).await.map_err(|error| match error.kind {
                ErrorKind::NotFound => {
                    error.kind.because(format_args!("{error}; make it with `wasctl container create {container}`"))
                }
                _ => error,
            })?;
        }
        let [source, destination] = ends.map(|end| -> Arc<dyn Tree> {
            if how.dry_run { Arc::new(Rehearsal(end)) } else { end }
        });
        Ok(Self { source, destination, stamp })
    }

    async fn find_source(&self, place: &Place) -> Result<Item> {
        match self.source.find(&place.path).await? {
            Some(Listed::Item(item)) => Ok(item),
            Some(Listed::Failed(error)) => Err(error.context(place.typed.display())),
            _ if place.account.is_some() && place.path.iter().nth(1) == Some(SNAPSHOTS_DIRECTORY.as_ref()) => {
                Err(ErrorKind::NotFound.because(format_args!(
                    "only a mount has {SNAPSHOTS_DIRECTORY}; give the path as it is in the container, and --snapshot NAME"
                )))
            }
            _ => Err(ErrorKind::NotFound.because(format_args!("there is no {}", place.typed.display()))),
        }
    }

    async fn run(
        self,
        how: &How,
        options: Options,
        work: impl AsyncFnOnce(Arc<Transfer>) -> Result<()>,
    ) -> Result<Output> {
        let (report, interrupted) = (Arc::new(Report::new(how.dry_run, how.verbose)), told_to_stop()?);
        let listener = report.clone();
        let transfer = Transfer::new(self.source, self.destination, options, move |event| listener.take(event));
        let outcome = tokio::select! {
            outcome = work(transfer) => outcome,
            () = interrupted => Err(ErrorKind::Io.because("interrupted; run the same command again to go on")),
        };
        report.clear();
        // If this is left out or fails, the session ends by itself.
        if !outcome.as_ref().is_err_and(wasctl_proto::Error::is_transient) {
            self.stamp.close().await.ok();
        }
        outcome.map(|()| report.output_as("Copied"))
    }
}

async fn past(client: Client, sources: &[Place], name: &str) -> Result<Past> {
    let mut containers: Vec<Option<InAccount>> = sources.iter().map(Place::container).collect();
    containers.dedup();
    let [Some(container)] = &containers[..] else {
        return Err(ErrorKind::Invalid.because(
            "with --snapshot, the sources have to be in one container; `wasctl snapshot create` takes a snapshot",
        ));
    };
    let number = client.container(&container.name).await?.id.number;
    let snapshot = snapshot::find(&client, container, number, name).await?.id;
    Ok(Past::new(client, number, snapshot))
}

impl Copy {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let sources: Vec<_> =
            self.sources.iter().map(|source| Place::parse(session, source)?.resolve(false)).collect::<Result<_>>()?;
        let (destination, options) = (Place::parse(session, &self.destination)?.resolve(true)?, self.how.options()?);
        let ends = Ends::open(session, &sources, &destination, &self.how).await?;
        let (mut items, mut names) = (Vec::new(), BTreeSet::new());
        for source in &sources {
            let name = source.name()?;
            if !names.insert(name.clone()) {
                return Err(ErrorKind::Invalid.because(format_args!("two sources are named {}", name.display())));
            }
            items.push((name, ends.find_source(source).await?));
        }
        let old_type = match ends.destination.find(&destination.path).await? {
            Some(Listed::Item(old)) => Some(old.inode.file_type()),
            _ => None,
        };
        let is_directory = old_type == Some(mode::DIRECTORY);
        let mut directory = destination.path.clone();
        if let [(name, item)] = &mut items[..]
            && !(item.is_directory() || is_directory || destination.ends_with_slash)
        {
            // Whoever names /dev/null or a pipe means to write to it, not to replace it.
            let is_special = |old| !matches!(old, mode::REGULAR | mode::SYMLINK);
            if item.inode.file_type() == mode::REGULAR && old_type.is_some_and(is_special) {
                return Err(ErrorKind::Conflict.because(format_args!(
                    "{} is a device, a pipe or a socket; `wasctl blob get` writes to one",
                    destination.typed.display()
                )));
            }
            *name = destination.name()?;
            directory.pop();
        }
        ends.run(&self.how, options, async |transfer| transfer.copy_into(items, &directory).await).await
    }
}

impl Sync {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let [source, destination] =
            [&self.source, &self.destination].map(|place| Place::parse(session, place)?.resolve(true));
        let (source, destination, options) =
            (source?, destination?, Options { delete: self.delete, ..self.how.options()? });
        let ends = Ends::open(session, std::slice::from_ref(&source), &destination, &self.how).await?;
        let (top, from, to) = (ends.find_source(&source).await?, source.typed.display(), destination.typed.display());
        if !top.is_directory() {
            return Err(ErrorKind::Invalid.because(format_args!("{from} is not a directory; copy it with `wasctl cp`")));
        }
        if self.delete && !self.how.dry_run {
            self.consent.ask(&format!("delete all in {to} that {from} lacks"))?;
        }
        ends.run(&self.how, options, async |transfer| transfer.mirror(top, &destination.path).await).await
    }
}
