//! `cp` and `sync`: finds the two ends that were named, and hands them to `wasctl_copy`.

mod place;
mod report;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use wasctl_copy::{Destination, Disk, Excludes, Item, Listed, Listener, Options, Source, Stamp, Transfer, View};
use wasctl_node::at_path;
use wasctl_proto::front::{Client, SNAPSHOTS_DIRECTORY, mode};
use wasctl_proto::{ErrorKind, Result};

use self::place::Place;
pub(super) use self::report::Telling;
use super::snapshot;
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
    /// Do so even if the source is empty, as a disk that is not mounted is
    #[arg(long, requires = "delete")]
    allow_empty_source: bool,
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
    #[command(flatten)]
    telling: Telling,
}

impl How {
    fn options(&self) -> Result<Options> {
        let mut excludes = Excludes::default();
        self.exclude.iter().try_for_each(|pattern| excludes.add(pattern))?;
        for file in &self.exclude_from {
            let text =
                input::text(File::open(file).map_err(at_path(file))?, MAX_PATTERNS_BYTES, &file.display().to_string())?;
            excludes.add_lines(&text).map_err(|error| error.context(file.display()))?;
        }
        let Self { ignore_times, partial, telling, .. } = *self;
        Ok(Options { excludes, ignore_times, partial, dry_run: telling.dry_run, ..Options::default() })
    }
}

struct Ends {
    source: Arc<dyn Source>,
    destination: Arc<dyn Destination>,
    /// The destination, if it is a stamp.
    stamp: Option<Arc<Stamp>>,
}

impl Ends {
    async fn open(session: &Session, sources: &[Place], destination: &Place, how: &How) -> Result<Self> {
        let accounts: BTreeSet<_> = sources.iter().map(|source| source.account.as_ref()).collect();
        let account = match (&Vec::from_iter(accounts)[..], &destination.account) {
            ([None], Some(account)) | (&[Some(account)], None) => account,
            _ => {
                return Err(ErrorKind::Invalid.because(
                    "one side has to be local, and the other ACCOUNT/CONTAINER[/PATH] in one account; see \
                     `wasctl container list`, and put was: before an account whose key is not held here yet",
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
        let (client, disk) = (session.account(account).await?, Arc::new(Disk::new(guard)?));
        let Some(container) = destination.container().filter(|_| how.snapshot.is_none()) else {
            let view = match &how.snapshot {
                Some(name) => snapshot_view(client, sources, name).await?,
                None => View::live(client),
            };
            return Ok(Self { source: Arc::new(view), destination: disk, stamp: None });
        };
        client.container(&container.name).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                error.kind.because(format_args!("{error}; make it with `wasctl container create {container}`"))
            }
            _ => error,
        })?;
        let stamp = Arc::new(Stamp::new(client));
        Ok(Self { source: disk, destination: stamp.clone(), stamp: Some(stamp) })
    }

    async fn find_source(&self, place: &Place, how: &How) -> Result<Item> {
        match self.source.find(&place.path).await? {
            Some(Listed::Item(item)) => Ok(item),
            Some(Listed::Failed(error)) => Err(error.context(place.typed.display())),
            _ if place.account.is_some() && place.path.iter().nth(1) == Some(SNAPSHOTS_DIRECTORY.as_ref()) => {
                Err(ErrorKind::NotFound.because(format_args!(
                    "only a mount has {SNAPSHOTS_DIRECTORY}; give the path as it is in the container, and --snapshot NAME"
                )))
            }
            _ => {
                let within = how.snapshot.as_ref().map(|name| format!(" in snapshot {name}")).unwrap_or_default();
                Err(ErrorKind::NotFound.because(format_args!("there is no {}{within}", place.typed.display())))
            }
        }
    }

    async fn run(
        self,
        how: &How,
        options: Options,
        work: impl AsyncFnOnce(Arc<Transfer>) -> Result<()>,
    ) -> Result<Output> {
        let Self { source, destination, stamp } = self;
        let transfer = async |tell: Listener| work(Transfer::new(source, destination, options, tell)).await;
        let outcome = how.telling.watch("Copied", transfer).await;
        // If this is left out or fails, the session ends by itself.
        if let Some(stamp) = stamp.filter(|_| !outcome.as_ref().is_err_and(wasctl_proto::Error::is_transient)) {
            stamp.close().await.ok();
        }
        outcome
    }
}

async fn snapshot_view(client: Client, sources: &[Place], name: &str) -> Result<View> {
    let mut containers: Vec<Option<InAccount>> = sources.iter().map(Place::container).collect();
    containers.dedup();
    let [Some(container)] = &containers[..] else {
        return Err(ErrorKind::Invalid.because(
            "with --snapshot, the sources have to be in one container; `wasctl snapshot create` takes a snapshot",
        ));
    };
    let number = client.container(&container.name).await?.id.number;
    let snapshot = snapshot::find(&client, container, number, name).await?.id;
    Ok(View::of_snapshot(client, number, snapshot))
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
            items.push((name, ends.find_source(source, &self.how).await?));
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
        let (source, destination) = (source?, destination?);
        let options =
            Options { delete: self.delete, allow_empty_source: self.allow_empty_source, ..self.how.options()? };
        let ends = Ends::open(session, std::slice::from_ref(&source), &destination, &self.how).await?;
        let (top, from, to) =
            (ends.find_source(&source, &self.how).await?, source.typed.display(), destination.typed.display());
        if !top.is_directory() {
            return Err(ErrorKind::Invalid.because(format_args!("{from} is not a directory; copy it with `wasctl cp`")));
        }
        if self.delete && !options.dry_run {
            self.consent.ask(&format!("delete all in {to} that {from} lacks"))?;
        }
        ends.run(&self.how, options, async |transfer| transfer.mirror(top, &destination.path).await).await
    }
}
