//! One node of a local stamp: a directory in the home, or a link to one elsewhere, and the process that runs on it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wasctl_node::{Log, NodeDirectory, at_path, create_private_directory, sync_name};
use wasctl_proto::{ErrorKind, Result};

use crate::daemon;

const STOP_GRACE: Duration = Duration::from_secs(10);

pub(crate) struct LocalNode {
    pub(crate) name: String,
    pub(crate) directory: NodeDirectory,
}

impl LocalNode {
    /// A link to a disk that is not mounted counts, so that the node is missed.
    pub(crate) fn exists(&self) -> bool {
        self.directory.holds_node() || self.directory.path().is_symlink()
    }

    /// Makes its directory at `place`, has `fill` make a node of it, and then links to it. Removing the node deletes
    /// `place`, so that has to be new. Its parent has to exist, or a disk that is not mounted would go unnoticed.
    pub(crate) async fn make_at(
        &self,
        place: &Path,
        fill: impl AsyncFnOnce(&NodeDirectory) -> Result<()>,
    ) -> Result<()> {
        let (link, place) = (self.directory.path(), std::path::absolute(place).map_err(at_path(place))?);
        if place.symlink_metadata().is_ok() {
            let inside = place.join(&self.name);
            return Err(ErrorKind::Exists.because(format_args!(
                "{} exists; name a new directory, such as {}",
                place.display(),
                inside.display()
            )));
        }
        if let Some(parent) = place.parent().filter(|parent| !parent.is_dir()) {
            return Err(ErrorKind::NotFound
                .because(format_args!("there is no directory {}; mount that disk, or make it", parent.display())));
        }
        // An earlier try that failed may have left its directory, with an empty disk in it.
        if link.exists() {
            fs::remove_dir(self.directory.default_disk()).ok();
            fs::remove_dir(link).map_err(at_path(link))?;
        }
        create_private_directory(&place)?;
        if let Err(error) = fill(&NodeDirectory::at(place.clone())).await {
            fs::remove_dir_all(&place).ok();
            return Err(error);
        }
        symlink(&place, link).map_err(at_path(link))?;
        sync_name(link)
    }

    /// Deletes its directory, also where that was moved and is linked to. Yields its disks that lie elsewhere.
    pub(crate) fn delete(&self) -> Result<Vec<PathBuf>> {
        let path = self.directory.path();
        let disks = self.directory.config().map(|config| config.disks).unwrap_or_default();
        if self.directory.holds_node() {
            path.canonicalize().and_then(fs::remove_dir_all).map_err(at_path(path))?;
        }
        if path.is_symlink() {
            fs::remove_file(path).map_err(at_path(path))?;
        }
        Ok(disks.into_iter().filter(|disk| disk.is_absolute() && disk.exists()).collect())
    }

    /// Fails if its directory is on a disk that is not there.
    pub(crate) fn check_present(&self) -> Result<()> {
        match fs::read_link(self.directory.path()) {
            Ok(target) if !self.directory.holds_node() => Err(ErrorKind::Io.because(format_args!(
                "its directory {} is missing or empty; mount that disk, or if it is lost, run `wasctl node remove {}`",
                target.display(),
                self.name
            ))),
            _ => Ok(()),
        }
    }

    /// Says whether it had to be started.
    pub(super) async fn start(&self) -> Result<bool> {
        let path = self.directory.path();
        if self.directory.process()?.is_some() {
            return Ok(false);
        }
        let threads = format!("--threads={}", daemon::threads());
        let arguments = vec!["node".into(), "run".into(), threads.into(), "--data".into(), path.into()];
        let start = async {
            self.check_present()?;
            daemon::start(arguments, &self.directory.log(Log::Events)).await
        };
        let started = start.await;
        started.map(|()| true).map_err(|error| error.context(format_args!("cannot start {}", self.name)))
    }

    /// Says whether it was running.
    pub(crate) async fn stop(&self) -> Result<bool> {
        daemon::stop(&self.directory.lock_path(), STOP_GRACE).await
    }
}
