//! A node on a real machine, run from its data directory.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rand::RngExt;
use rustix::process::{Resource, Signal, getpid, getrlimit, kill_process};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_blocking};
use wasctl_consensus::Store;
use wasctl_host::{Disk, Host, LocalDisk, Pressure, SystemClock};
use wasctl_partition::Tuning;
use wasctl_proto::net::{self, Links, is_loopback};
use wasctl_proto::{Credential, Error, ErrorKind, Result};
use wasctl_stream::{JOURNAL_BYTES, NodeSetup, OPEN_FILES, format_disk};

use crate::{
    Dns, Doors, Node, NodeConfig, NodeDirectory, Premises, ProcessLock, Setup, at_path, prepare_disk, sync_name,
};

const BACKLOG: u32 = 1024;
/// The descriptors that a node needs for itself, beside those of its disks, and the least that it needs for clients.
const OWN_FILES: usize = 256;
const LEAST_CONNECTIONS: usize = 128;
const TRIAL_LIMIT: Duration = Duration::from_secs(20);

pub struct RunningNode {
    node: Node,
    site: Site,
    server: JoinHandle<Option<Result<()>>>,
}

/// Why a node has ended.
pub enum Ending {
    Stopped,
    /// The caller is to replace this process with that program.
    Restart(PathBuf),
}

impl RunningNode {
    /// Returns once the node answers calls, which may be before the stamp serves.
    pub async fn start(directory: NodeDirectory, lock: ProcessLock) -> Result<Self> {
        let config = directory.config()?;
        let (listener, doors) = (listen(config.listen)?, Doors::bind(config.listen)?);
        let (dns, trust) = (Dns::for_node(&config)?, config.stamp.node_trust()?);
        let network = Links::new(Credential::Node(config.stamp.node_key.clone()), trust.clone());
        let host = Host::new(
            config.address.clone(),
            config.stamp.node_key.clone(),
            network,
            Arc::new(SystemClock),
            rand::make_rng(),
        );
        if config.stamp.pressure_points {
            host.apply_pressure(Arc::new(Pressure::new(crash)));
        }
        crate::diagnostics::serve(&host, directory.clone(), config.stamp.admin_key.clone());
        let tls = (!is_loopback(&config.address)).then_some(trust);
        let server = host.spawn(net::serve(listener, Arc::new(host.clone()), tls, spare_descriptors(&config)?));

        let (program, restart, held) = (std::env::current_exe()?, Notify::new(), Mutex::default());
        let site = Site(Arc::new(Shared {
            directory,
            config: Mutex::new(config.clone()),
            held,
            program,
            restart,
            _lock: lock,
        }));
        crate::monitor::publish_process(&host);
        let setup = site.setup(&host, config.clone()).await?;
        let node = Node::start(&host, setup).await?;
        doors.open(&node, &config, spare_descriptors(&config)?)?;
        dns.map(|dns| dns.open(&node, config.domain.as_deref())).transpose()?;
        host.spawn(site.clone().remember_voters(node.clone()));
        tracing::info!(name = node.me.name, address = %host.address(), version = env!("CARGO_PKG_VERSION"), "the node is running");
        Ok(Self { node, site, server })
    }

    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<Ending> {
        let ending = tokio::select! {
            () = stop => Ok(Ending::Stopped),
            () = self.site.0.restart.notified() => Ok(Ending::Restart(self.site.0.program.clone())),
            ended = self.server => Err(ended.ok().flatten().and_then(Result::err).unwrap_or_else(|| {
                ErrorKind::Io.because("the node stopped itself after a failure; the lines above in its log say which")
            })),
        };
        self.node.host.stop();
        tracing::info!("the node has stopped");
        ending
    }
}

fn crash() {
    wasctl_logs::flush();
    kill_process(getpid(), Signal::KILL).ok();
}

/// How many descriptors clients can have, which is half of those that the node does not need for itself.
fn spare_descriptors(config: &NodeConfig) -> Result<usize> {
    let limit = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
    let own = OWN_FILES + OPEN_FILES * config.disks.len();
    let needed = own + 2 * LEAST_CONNECTIONS;
    if limit < needed {
        return Err(ErrorKind::Io.because(format_args!(
            "the node may open only {limit} files, and needs {needed}; raise the limit with `ulimit -n`, or with \
             LimitNOFILE in its service"
        )));
    }
    Ok((limit - own) / 2)
}

pub(crate) fn listen(address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).map_err(|error| cannot_listen(address, &error))
}

fn cannot_listen(listen: SocketAddr, error: &io::Error) -> Error {
    let port = listen.port();
    match error.kind() {
        io::ErrorKind::AddrInUse => ErrorKind::Conflict.because(format_args!(
            "port {port} is in use, so the node cannot listen on {listen}; stop the process that has it (`ss -tlpn sport = :{port}` names it)"
        )),
        _ => ErrorKind::Io.because(format_args!("cannot listen on {listen}: {error}; it has to be an address of this machine")),
    }
}

#[derive(Clone)]
struct Site(Arc<Shared>);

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

impl Site {
    async fn setup(&self, host: &Host, config: NodeConfig) -> Result<Setup> {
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
        let NodeConfig { stamp, founders, voters, .. } = config;
        Ok(Setup {
            stamp,
            extents,
            founders,
            voters,
            store,
            entries_a_snapshot: None,
            tuning: Tuning::default(),
            premises: Arc::new(self.clone()),
        })
    }

    /// After a power cut the journals hold acknowledged bytes that the node's other disks lack, so an empty
    /// mount point or another node's disk must not pass for them.
    async fn journal_disk(&self, host: &Host, config: &NodeConfig) -> Result<Option<Disk>> {
        let Some(path) = config.journal_disk.as_deref().map(|path| self.locate(path)) else { return Ok(None) };
        match &config.journal_label {
            Some(label) if path.join(label).is_file() => self.hold(&path).map(Some),
            Some(_) => Err(ErrorKind::Damaged.because(format_args!(
                "the journal disk {} is missing, empty or swapped; put it back, or if it is lost for good, put another \
                 there and delete the line journal_label from {}",
                path.display(),
                self.0.directory.config_path().display()
            ))),
            None => {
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
        self.blocking(|site| {
            let mut config = site.0.config.lock();
            let mut changed = config.clone();
            change(&mut changed);
            site.0.directory.save(&changed).map(|()| *config = changed)
        })
        .await
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(Self) -> Result<T> + Send + 'static) -> Result<T> {
        let site = self.clone();
        spawn_blocking(move || work(site)).await.map_err(|error| ErrorKind::Io.because(error))?
    }

    /// All the voters that the node started with may be gone by its next start.
    async fn remember_voters(self, node: Node) {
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
impl Premises for Site {
    fn pid(&self) -> u32 {
        std::process::id()
    }

    async fn open_disk(&self, path: &Path) -> Result<Disk> {
        let path = path.to_owned();
        self.blocking(move |site| {
            let (path, NodeConfig { disks, journal_disk, .. }) = (site.locate(&path), site.0.config.lock().clone());
            if disks.iter().all(|known| site.locate(known) != path) {
                let others: Vec<_> = disks.iter().chain(&journal_disk).map(|known| site.locate(known)).collect();
                prepare_disk(&path, &site.0.directory, &others)?;
            }
            site.hold(&path)
        })
        .await
    }

    async fn list_disk(&self, path: &Path, listed: bool) -> Result<()> {
        let (site, disk) = (self.clone(), path.to_owned());
        self.edit(move |config| {
            if !listed {
                config.disks.retain(|known| site.locate(known) != disk);
            } else if config.disks.iter().all(|known| site.locate(known) != disk) {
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
        let open = move |site: Self| {
            let config = site.0.config.lock().clone();
            Store::rocksdb(&site.0.directory.location_store(&config, generation)?)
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
