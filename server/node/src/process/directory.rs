//! A node's data directory.
//!
//! ```text
//! node.toml   who the node is, its disks, and the stamp's keys
//! lock        held by the process that runs the node
//! *.log*      its logs
//! raft/       its copy of the stamp's replicated state
//! location/   its copy of the location service's, on a stamp that is joined to others
//! disk/       its disk, unless it was given others
//! ```

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, NodeId, Result};
use wasctl_stream::Member;

use crate::{CertificateFiles, ProcessLock, StampIdentity, at_path, create_private_directory, read_toml, write_toml};

const DEFAULT_DISK: &str = "disk";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeConfig {
    pub id: NodeId,
    pub name: String,
    /// Where others reach the node.
    pub address: Address,
    /// Its HTTP doors take the next ports.
    pub listen: SocketAddr,
    /// Under which clients of its HTTP doors use host-style names.
    pub domain: Option<String>,
    /// Where it answers DNS, if not in the usual place.
    pub dns: Option<SocketAddr>,
    pub tls: Option<CertificateFiles>,
    pub rack: String,
    pub data_centre: String,
    pub upgrade_domain: String,
    /// Where to look for the stamp's leader. The node keeps this up to date.
    pub voters: Vec<Address>,
    /// The new addresses of nodes that have moved at the same time as this one, until the stamp has recorded them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<(NodeId, Address)>,
    /// Whether the disks have been labelled and `raft/` made. Neither is ever done again, so that one
    /// that is unmounted or wiped is noticed.
    pub formatted: bool,
    /// Absolute, or relative to the node's directory.
    pub disks: Vec<PathBuf>,
    pub journal_disk: Option<PathBuf>,
    /// The name of the file that marks the journal disk as this node's, once it has been used.
    pub journal_label: Option<String>,
    /// The latest generation of the location service that it has made a store for.
    pub location_generation: Option<u64>,
    /// The nodes that the stamp began with. Empty on a node that joined later.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub founders: Vec<Member>,
    pub stamp: StampIdentity,
}

impl NodeConfig {
    pub fn member(&self) -> Member {
        Member {
            id: self.id,
            name: self.name.clone(),
            address: self.address.clone(),
            rack: self.rack.clone(),
            data_centre: self.data_centre.clone(),
            upgrade_domain: self.upgrade_domain.clone(),
        }
    }

    /// Fails on a stamp that is joined to others, since the location service knows each node by its address.
    pub fn check_movable(&self) -> Result<()> {
        if self.stamp.joined || self.location_generation.is_some() {
            return Err(ErrorKind::Conflict.because(format_args!(
                "stamp {} has been joined to others, so its nodes keep their addresses; {}",
                self.stamp.name,
                if is_loopback(&self.address) {
                    "make a new stamp at the new address, and copy the data to it"
                } else {
                    "join a new node at the new address, then drain and remove the old one"
                }
            )));
        }
        Ok(())
    }

    /// Has the node start at another address. It tells the stamp by itself.
    pub fn move_to(&mut self, listen: SocketAddr, address: Address) {
        self.voters.iter_mut().filter(|voter| **voter == self.address).for_each(|voter| *voter = address.clone());
        self.dns.iter_mut().filter(|dns| dns.ip() == self.listen.ip()).for_each(|dns| dns.set_ip(listen.ip()));
        (self.listen, self.address) = (listen, address);
    }

    /// A node that has yet to run, on the disk inside its directory.
    pub fn new(member: Member, listen: SocketAddr, voters: Vec<Address>, stamp: StampIdentity) -> Self {
        let Member { id, name, address, rack, data_centre, upgrade_domain } = member;
        let (disks, founders) = (vec![DEFAULT_DISK.into()], Vec::new());
        let (formatted, journal_disk, journal_label) = (false, None, None);
        Self {
            id,
            name,
            address,
            listen,
            domain: None,
            dns: None,
            tls: None,
            rack,
            data_centre,
            upgrade_domain,
            voters,
            moved: Vec::new(),
            formatted,
            disks,
            journal_disk,
            journal_label,
            location_generation: None,
            founders,
            stamp,
        }
    }
}

/// Creates the directory of a new disk if need be, and makes sure that it is writable and empty. It may
/// not lie within what could be drained and wiped: one of the node's `others`, or the directory or a disk of
/// another node than `own`. Yields its canonical path.
pub fn prepare_disk(path: &Path, own: &NodeDirectory, others: &[PathBuf]) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).map_err(at_path(path))?;
    let existing = absolute.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    let own = own.path().canonicalize().unwrap_or_default();
    let is_taken = |outer: &&Path| {
        let is_another_nodes = *outer != own && NodeDirectory::at(outer.into()).holds_node();
        is_another_nodes || holds_disk(outer) || others.iter().any(|other| other == outer)
    };
    if let Some(outer) = existing.ancestors().find(is_taken) {
        return Err(ErrorKind::Invalid.because(format_args!(
            "{} lies within {}, which a node uses; name a directory of its own",
            path.display(),
            outer.display()
        )));
    }
    create_private_directory(path)?;
    if let Err(error) = access(path, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK) {
        return Err(ErrorKind::Denied.because(format_args!(
            "cannot write to {} ({error}); make the user who runs the node its owner",
            path.display()
        )));
    }
    if fs::read_dir(path).map_err(at_path(path))?.flatten().any(|entry| entry.file_name() != "lost+found") {
        return Err(ErrorKind::NotEmpty.because(format_args!(
            "{} is not empty; a disk has to be a directory of its own, so empty it or name another",
            path.display()
        )));
    }
    path.canonicalize().map_err(at_path(path))
}

/// A disk that a node has opened has a label and a journal.
fn holds_disk(path: &Path) -> bool {
    let is_journal = |entry: fs::DirEntry| entry.path().extension().is_some_and(|end| end == "journal");
    path.join("label").is_file() && fs::read_dir(path).into_iter().flatten().flatten().any(is_journal)
}

#[derive(Clone, Debug)]
pub struct NodeDirectory(PathBuf);

impl NodeDirectory {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn lock_path(&self) -> PathBuf {
        self.0.join("lock")
    }

    pub fn default_disk(&self) -> PathBuf {
        self.0.join(DEFAULT_DISK)
    }

    pub(super) fn config_path(&self) -> PathBuf {
        self.0.join("node.toml")
    }

    pub fn holds_node(&self) -> bool {
        self.config_path().exists()
    }

    /// The id of the process that runs the node.
    pub fn process(&self) -> Result<Option<u32>> {
        ProcessLock::holder(&self.lock_path())
    }

    /// Creates the directory if need be, and keeps other processes out of it.
    pub fn lock(&self) -> Result<ProcessLock> {
        create_private_directory(&self.0)?;
        ProcessLock::try_take(&self.lock_path())?.ok_or_else(|| {
            let holder = self.process().ok().flatten().map_or("another process".into(), |pid| format!("process {pid}"));
            ErrorKind::Conflict.because(format_args!(
                "{holder} is using the data directory {}; stop it first, or give this node a directory of its own",
                self.0.display()
            ))
        })
    }

    pub fn config(&self) -> Result<NodeConfig> {
        read_toml(&self.config_path()).map_err(|error| match error.kind {
            ErrorKind::NotFound => error.kind.because(format_args!(
                "{} holds no node; make one with `wasctl stamp create`, or with `wasctl node run --join`",
                self.0.display()
            )),
            _ => error,
        })
    }

    pub fn save(&self, config: &NodeConfig) -> Result<()> {
        write_toml(&self.config_path(), config)
    }

    /// Keeps a stopped node from ever voting again in the location service as it knew it.
    pub fn depose(&self) -> Result<()> {
        let (_lock, config) = (self.lock()?, self.config()?);
        self.save(&NodeConfig { location_generation: config.location_generation.map(|known| known + 1), ..config })
    }

    /// Where the Raft store is, or may be made. A voter that forgot its log could help elect a leader
    /// that lacks committed changes, so a store that has gone missing is an error.
    pub(super) fn raft_store(&self, config: &NodeConfig) -> Result<PathBuf> {
        remembered(self.0.join("raft"), config.formatted, &config.name)
    }

    /// As [`Self::raft_store`]. It deletes the stores of earlier generations, in which the node never votes again.
    pub(super) fn location_store(&self, config: &NodeConfig, generation: u64) -> Result<PathBuf> {
        if config.location_generation > Some(generation) {
            return Err(ErrorKind::Fenced
                .because("another stamp has taken the location service over, and has yet to be heard from"));
        }
        let stores = self.0.join("location");
        create_private_directory(&stores)?;
        for entry in fs::read_dir(&stores).map_err(at_path(&stores))?.flatten() {
            if entry.file_name().to_str().and_then(|name| name.parse::<u64>().ok()).is_some_and(|of| of < generation) {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        let was_made = config.location_generation == Some(generation);
        let path = remembered(stores.join(generation.to_string()), was_made, &config.name)?;
        create_private_directory(&path).map(|()| path)
    }
}

fn remembered(store: PathBuf, was_made: bool, node: &str) -> Result<PathBuf> {
    if was_made && !fs::read_dir(&store).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ErrorKind::Damaged.because(format_args!(
            "{} is missing or empty, so {node} has forgotten its votes; put the directory back, or replace the node",
            store.display()
        )));
    }
    Ok(store)
}
