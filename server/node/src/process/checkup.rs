//! Facts about the machine that a process runs on. Whoever asks for them judges them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};
use wasctl_proto::Result;

use crate::NodeDirectory;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkup {
    /// The same for all processes under one kernel.
    pub boot: String,
    pub open_files: u64,
    /// As far as a node raises it.
    pub most_open_files: u64,
    pub disks: Vec<DiskFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiskFacts {
    pub path: PathBuf,
    /// Otherwise it is the node's directory, or its journal disk.
    pub holds_extents: bool,
    pub volume: Result<Volume>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Volume {
    pub device: u64,
    pub file_system: String,
    pub is_writable: bool,
    pub total_bytes: u64,
    pub free_bytes: u64,
    /// None where the file system has no fixed number.
    pub free_inodes: Option<u64>,
}

impl Checkup {
    pub(super) fn of_node(directory: &NodeDirectory) -> Result<Self> {
        let config = directory.config()?;
        let others = [directory.path().to_owned()].into_iter().chain(config.journal_disk).map(|path| (path, false));
        let paths = others.chain(config.disks.into_iter().map(|path| (path, true)));
        let disks = paths.map(|(path, holds_extents)| DiskFacts::at(directory.path().join(path), holds_extents));
        Ok(Self { disks: disks.collect(), ..Self::of_process() })
    }

    /// With no disks.
    pub fn of_process() -> Self {
        Self {
            boot: fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default(),
            open_files: fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as u64,
            most_open_files: getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX),
            disks: Vec::new(),
        }
    }
}

impl DiskFacts {
    pub fn at(path: PathBuf, holds_extents: bool) -> Self {
        Self { volume: Volume::under(&path).map_err(Into::into), path, holds_extents }
    }
}

impl Volume {
    fn under(path: &Path) -> std::io::Result<Self> {
        let (path, space) = (path.canonicalize()?, rustix::fs::statvfs(path)?);
        let table = fs::read("/proc/self/mounts").unwrap_or_default();
        Ok(Self {
            device: fs::metadata(&path)?.dev(),
            file_system: file_system(&String::from_utf8_lossy(&table), &path).unwrap_or("unknown").into(),
            is_writable: rustix::fs::access(&path, rustix::fs::Access::WRITE_OK).is_ok(),
            total_bytes: space.f_blocks.saturating_mul(space.f_frsize),
            free_bytes: space.f_bavail.saturating_mul(space.f_frsize),
            free_inodes: (space.f_files > 0).then_some(space.f_favail),
        })
    }
}

/// That of the nearest mount over `path`, and of the latest among those at one point.
fn file_system<'a>(table: &'a str, path: &Path) -> Option<&'a str> {
    let mounts = table.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    });
    mounts.filter(|(point, _)| path.starts_with(point)).max_by_key(|(point, _)| point.len()).map(|(_, kind)| kind)
}
