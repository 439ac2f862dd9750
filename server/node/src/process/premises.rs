//! A running node's hold on its data directory and its disks.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::RngExt;
use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use wasctl_consensus::Store;
use wasctl_host::{Disk, Host, LocalDisk};
use wasctl_partition::Tuning;
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::{JOURNAL_BYTES, NodeSetup, format_disk};

use crate::{Node, NodeConfig, NodeDirectory, Premises, ProcessLock, Setup, at_path, prepare_disk, sync_name};

const TRIAL_LIMIT: Duration = Duration::from_secs(20);
const MOVE_CHECK_PERIOD: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct OwnPremises(Arc<Shared>);

struct Shared {
    directory: NodeDirectory,
    config: Mutex<NodeConfig>,
    /// The directory of each disk, locked, so that no other process uses it.
    held: Mutex<BTreeMap<PathBuf, File>>,
    /// As it was named at the start, so that it is the new file once that has been replaced.
    program: PathBuf,
    restart: Notify,
    _lock: ProcessLock,
}

impl OwnPremises {
    pub(super) fn new(directory: NodeDirectory, config: NodeConfig, lock: ProcessLock) -> Result<Self> {
        let (config, program) = (Mutex::new(config), std::env::current_exe()?);
        let (held, restart) = (Mutex::default(), Notify::new());
        Ok(Self(Arc::new(Shared { directory, config, held, program, restart, _lock: lock })))
    }

    /// Waits until the node is asked to restart, and yields the program to run.
    pub(super) async fn await_restart(&self) -> PathBuf {
        self.0.restart.notified().await;
        self.0.program.clone()
    }

    /// Opens the Raft store and the disks. At the node's first start, it formats them.
    pub(super) async fn setup(&self, host: &Host, config: NodeConfig) -> Result<Setup> {
        let store = Store::rocksdb(&self.0.directory.raft_store(&config)?)?;
        let mut disks = Vec::new();
        for path in &config.disks {
            match self.hold(path) {
                Ok(disk) => disks.push(disk),
                Err(error) if error.kind == ErrorKind::Conflict || !config.formatted => return Err(error),
                // The manager misses the disk, and so it shows as down.
                Err(error) => tracing::error!(%error, "cannot open a disk"),
            }
        }
        let journal_disk = self.journal_disk(host, &config).await?;
        if !config.formatted {
            for disk in &disks {
                format_disk(host, config.id, disk).await?;
            }
            self.edit(|config| config.formatted = true).await?;
        }
        let extents = NodeSetup { member: config.member(), disks, journal_disk, journal_bytes: JOURNAL_BYTES };
        let NodeConfig { stamp, founders, voters, moved, .. } = config;
        Ok(Setup {
            stamp,
            extents,
            founders,
            voters,
            moved,
            store,
            entries_a_snapshot: None,
            tuning: Tuning { cores: std::thread::available_parallelism().map_or(1, usize::from), ..Tuning::default() },
            premises: Arc::new(self.clone()),
        })
    }

    /// After a power cut the journals hold acknowledged bytes that the node's other disks lack, so an empty
    /// mount point or another node's disk must not pass for them, nor may one deleted line drop them.
    async fn journal_disk(&self, host: &Host, config: &NodeConfig) -> Result<Option<Disk>> {
        match (config.journal_disk.as_deref().map(|path| self.locate(path)), &config.journal_label) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(ErrorKind::Invalid.because(format_args!(
                "{} no longer names the node's journal disk, which after a power cut has the last writes; put the line \
                 journal_disk back, start and stop the node, run `sync`, and then delete it along with journal_label",
                self.0.directory.config_path().display()
            ))),
            (Some(path), Some(label)) if path.join(label).is_file() => self.hold(&path).map(Some),
            (Some(path), Some(_)) => Err(ErrorKind::Damaged.because(format_args!(
                "the journal disk {} is missing, empty or swapped; put it back, or if it is lost for good, put another \
                 there and delete the line journal_label from {}",
                path.display(),
                self.0.directory.config_path().display()
            ))),
            (Some(path), None) => {
                let (disk, label) =
                    (self.hold(&path)?, format!("{:016x}.label", host.random(|rng| rng.random::<u64>())));
                let mark = path.join(&label);
                File::create(&mark).and_then(|file| file.sync_all()).map_err(at_path(&mark))?;
                sync_name(&mark)?;
                self.edit(|config| config.journal_label = Some(label)).await.map(|()| Some(disk))
            }
        }
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let path = self.0.directory.path().join(path);
        path.canonicalize().unwrap_or(path)
    }

    /// Opens a disk, and locks its directory.
    fn hold(&self, path: &Path) -> Result<Disk> {
        let path = self.locate(path);
        let disk = LocalDisk::open(&path).map_err(at_path(&path))?;
        let mut held = self.0.held.lock();
        held.remove(disk.path());
        let directory = File::open(disk.path()).map_err(at_path(&path))?;
        directory.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => ErrorKind::Conflict.because(format_args!(
                "another process is using the disk {}; each node needs disks of its own",
                path.display()
            )),
            TryLockError::Error(error) => at_path(&path)(error),
        })?;
        held.insert(disk.path().into(), directory);
        Ok(disk)
    }

    async fn edit(&self, change: impl FnOnce(&mut NodeConfig) + Send + 'static) -> Result<()> {
        self.blocking(|this| {
            let mut config = this.0.config.lock();
            let mut changed = config.clone();
            change(&mut changed);
            this.0.directory.save(&changed).map(|()| *config = changed)
        })
        .await
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(Self) -> Result<T> + Send + 'static) -> Result<T> {
        let this = self.clone();
        spawn_blocking(move || work(this)).await.map_err(|error| ErrorKind::Io.because(error))?
    }

    /// Once the stamp has recorded a move, the note of it could only mislead, after a later one.
    pub(super) async fn forget_move(self, node: Node) {
        let moved = self.0.config.lock().moved.clone();
        while !node.group.misplaced(&moved).is_empty() {
            tokio::time::sleep(MOVE_CHECK_PERIOD).await;
        }
        if !moved.is_empty()
            && let Err(error) = self.edit(|config| config.moved.clear()).await
        {
            tracing::error!(%error, "cannot record that the node's move is complete");
        }
    }

    /// All the voters that the node started with may be gone by its next start.
    pub(super) async fn remember_voters(self, node: Node) {
        let mut voters = node.leader.voters();
        while voters.changed().await.is_ok() {
            let now = voters.borrow_and_update().clone();
            if !now.is_empty()
                && self.0.config.lock().voters != now
                && let Err(error) = self.edit(|config| config.voters = now).await
            {
                tracing::error!(%error, "cannot record the stamp's voters");
            }
        }
    }
}

#[async_trait]
impl Premises for OwnPremises {
    fn pid(&self) -> u32 {
        std::process::id()
    }

    async fn open_disk(&self, path: &Path) -> Result<Disk> {
        let path = path.to_owned();
        self.blocking(move |this| {
            let (path, NodeConfig { disks, journal_disk, .. }) = (this.locate(&path), this.0.config.lock().clone());
            if disks.iter().all(|known| this.locate(known) != path) {
                let others: Vec<_> = disks.iter().chain(&journal_disk).map(|known| this.locate(known)).collect();
                prepare_disk(&path, &this.0.directory, &others)?;
            }
            this.hold(&path)
        })
        .await
    }

    async fn list_disk(&self, path: &Path, listed: bool) -> Result<()> {
        let (this, disk) = (self.clone(), path.to_owned());
        self.edit(move |config| {
            if !listed {
                config.disks.retain(|known| this.locate(known) != disk);
            } else if config.disks.iter().all(|known| this.locate(known) != disk) {
                config.disks.push(disk);
            }
        })
        .await?;
        if !listed {
            self.0.held.lock().remove(path);
        }
        Ok(())
    }

    async fn location_store(&self, generation: u64) -> Result<Store> {
        let open = move |this: Self| {
            let config = this.0.config.lock().clone();
            Store::rocksdb(&this.0.directory.location_store(&config, generation)?)
        };
        let store = self.blocking(open).await?;
        self.edit(move |config| config.location_generation = Some(generation)).await.map(|()| store)
    }

    async fn restart(&self) -> Result<()> {
        let trial = tokio::process::Command::new(&self.0.program).arg("--version").kill_on_drop(true).output();
        match tokio::time::timeout(TRIAL_LIMIT, trial).await {
            Ok(Ok(trial)) if trial.status.success() && trial.stdout.starts_with(b"wasctl ") => {
                self.0.restart.notify_one();
                Ok(())
            }
            _ => Err(ErrorKind::Io.because(format_args!(
                "{} does not run, so the node was not restarted; install wasctl there again",
                self.0.program.display()
            ))),
        }
    }
}
