//! A stamp whose nodes are processes of this user on this machine. Once it listens beyond loopback, other hosts can
//! join it; their nodes are not among those here.

mod moving;
mod node;
mod ports;

use std::collections::BTreeMap;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use futures::future::join_all;
use serde::{Deserialize, Serialize};
use wasctl_node::{
    Member, NodeConfig, NodeDirectory, ProcessLock, StampIdentity, at_path, create_private_directory, first_voters,
    read_toml, sync_name, write_toml,
};
use wasctl_proto::{Address, Error, ErrorKind, NodeId, Result};

pub(crate) use self::moving::{check_own, is_elsewhere};
pub(crate) use self::node::LocalNode;
use crate::home::{Home, Profile, entries};

#[derive(Clone)]
pub(crate) struct LocalStamp {
    pub(crate) name: String,
    home: Home,
    path: PathBuf,
}

/// What `up` remembers of a stamp.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Habits {
    /// Whether the first account and its container are yet to be made.
    pub(crate) unfurnished: bool,
    /// Where the nodes listen, if `up` has been told.
    pub(crate) listen: Option<IpAddr>,
    /// The options of each mount point that `up` mounts.
    #[serde(default)]
    pub(crate) mounts: BTreeMap<PathBuf, String>,
}

/// Where the nodes of a new stamp listen, and how many racks they are dealt into.
pub(crate) struct Layout {
    pub(crate) listens: Vec<SocketAddr>,
    pub(crate) racks: u16,
}

impl LocalStamp {
    pub(crate) fn named(home: &Home, name: &str) -> Self {
        Self { name: name.into(), home: home.clone(), path: home.local_stamps().join(name) }
    }

    pub(crate) fn all(home: &Home) -> Result<Vec<Self>> {
        let names = entries(&home.local_stamps())?;
        Ok(names
            .iter()
            .filter(|name| !name.starts_with('.'))
            .map(|name| Self::named(home, name))
            .filter(Self::exists)
            .collect())
    }

    pub(crate) fn exists(&self) -> bool {
        self.path.is_dir()
    }

    /// Keeps other commands from starting, stopping or resizing the stamp.
    pub(crate) fn take_turn(&self) -> Result<ProcessLock> {
        create_private_directory(&self.home.local_stamps())?;
        ProcessLock::wait(&self.path.with_file_name(format!(".{}.lock", self.name)))
    }

    /// Lays the nodes out under another name and then renames, so that a crash leaves all or none.
    pub(crate) fn create(
        &self,
        Layout { listens, racks }: Layout,
        stamp: StampIdentity,
        habits: &Habits,
    ) -> Result<()> {
        if self.exists() || self.home.stamps()?.contains(&self.name) {
            return Err(ErrorKind::Exists.because(format_args!(
                "a stamp named {} is known already ({}); choose another name with --stamp",
                self.name,
                self.home.profile_path(&self.name).display()
            )));
        }
        let draft = self.path.with_file_name(format!(".{}.new", self.name));
        if draft.exists() {
            fs::remove_dir_all(&draft).map_err(at_path(&draft))?;
        }
        let member = |(n, listen): (u16, &SocketAddr)| {
            let (name, rack) = (format!("node-{}", n + 1), format!("rack-{}", n % racks + 1));
            Member::new(NodeId(u64::from(n) + 1), &name, Address::new(listen), &rack)
        };
        let founders: Vec<_> = (0..).zip(&listens).map(member).collect();
        let voters: Vec<_> = first_voters(&founders).into_iter().map(|(_, address)| address).collect();
        for (member, listen) in founders.iter().zip(listens) {
            let directory = NodeDirectory::at(draft.join(&member.name));
            create_private_directory(directory.path())?;
            let config = NodeConfig::new(member.clone(), listen, voters.clone(), stamp.clone());
            directory.save(&NodeConfig { founders: founders.clone(), ..config })?;
        }
        write_toml(&draft.join("up.toml"), habits)?;
        fs::rename(&draft, &self.path).map_err(at_path(&self.path))?;
        sync_name(&self.path)
    }

    /// Where new nodes can listen, without taking what a stopped one will want back.
    pub(crate) fn free_ports(&self, count: usize) -> Result<Vec<SocketAddr>> {
        let mut taken = Vec::new();
        for stamp in Self::all(&self.home)? {
            taken.extend(stamp.configs()?.iter().map(|config| config.listen.port()));
        }
        // Nodes that have outlasted the home still know their address.
        let theirs = self.configs()?.first().map(|config| config.listen.ip());
        let ip = self.habits()?.listen.or(theirs).unwrap_or(Ipv4Addr::LOCALHOST.into());
        ports::choose(&self.home.local_stamps(), ip, &taken, count)
    }

    /// Brings the profile in line with the nodes, and makes it again if it has been lost.
    pub(crate) fn write_profile(&self) -> Result<()> {
        let configs = self.configs()?;
        let Some(first) = configs.first() else { return Ok(()) };
        let mut endpoints: Vec<_> = configs.iter().map(|config| config.address.clone()).collect();
        endpoints.extend(self.other_hosts(&configs));
        endpoints.sort();
        self.home.add_to_profile(&self.name, Profile::of_operator(&first.stamp, endpoints))
    }

    /// Those that can be read. A node whose own cannot be says so when it is started.
    pub(crate) fn configs(&self) -> Result<Vec<NodeConfig>> {
        Ok(self.nodes()?.iter().filter_map(|node| node.directory.config().ok()).collect())
    }

    /// In the order of their numbers: node-10 comes after node-9.
    pub(crate) fn nodes(&self) -> Result<Vec<LocalNode>> {
        let mut names = entries(&self.path)?;
        names.sort_by_key(String::len);
        Ok(names.iter().map(|name| self.place_of(name)).filter(LocalNode::exists).collect())
    }

    pub(crate) fn place_of(&self, name: &str) -> LocalNode {
        LocalNode { name: name.into(), directory: NodeDirectory::at(self.path.join(name)) }
    }

    pub(crate) fn node(&self, name: &str) -> Result<LocalNode> {
        self.nodes()?.into_iter().find(|node| node.name == name).ok_or_else(|| {
            ErrorKind::NotFound
                .because(format_args!("stamp {} has no local node {name}; see `wasctl node list`", self.name))
        })
    }

    pub(crate) fn is_running(&self) -> Result<bool> {
        self.nodes()?.iter().try_fold(false, |any, node| Ok(any || node.directory.process()?.is_some()))
    }

    /// Says whether it had to be started.
    pub(crate) async fn start_node(&self, node: &LocalNode) -> Result<bool> {
        self.finish_move(node).map_err(|error| error.context(format_args!("cannot start {}", node.name)))?;
        node.start().await
    }

    /// Starts each node that is not running, and returns the errors of those that would not.
    pub(crate) async fn start_nodes(&self) -> Result<Vec<Error>> {
        let nodes = self.nodes()?;
        Ok(join_all(nodes.iter().map(|node| self.start_node(node))).await.into_iter().filter_map(Result::err).collect())
    }

    /// Says whether any node was running.
    pub(crate) async fn stop_nodes(&self) -> Result<bool> {
        let nodes = self.nodes()?;
        join_all(nodes.iter().map(LocalNode::stop)).await.into_iter().try_fold(false, |any, stopped| Ok(any | stopped?))
    }

    pub(crate) fn habits(&self) -> Result<Habits> {
        match read_toml(&self.path.join("up.toml")) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Habits::default()),
            habits => habits,
        }
    }

    pub(crate) fn save_habits(&self, habits: &Habits) -> Result<()> {
        write_toml(&self.path.join("up.toml"), habits)
    }

    /// `up` goes on mounting what it mounted for this stamp, if there is another to remember that.
    pub(crate) fn bequeath_mounts(&self, heir: Option<&Self>) -> Result<()> {
        let Some(heir) = heir else { return Ok(()) };
        let mut habits = heir.habits()?;
        habits.mounts.extend(self.habits()?.mounts);
        heir.save_habits(&habits)
    }

    /// Moves the stamp to where nothing starts it.
    pub(crate) fn set_aside(&self) -> Result<PathBuf> {
        let aside = self.path.with_file_name(format!(".{}.removed-{}", self.name, jiff::Timestamp::now().as_second()));
        fs::rename(&self.path, &aside).map_err(at_path(&self.path))?;
        sync_name(&aside).map(|()| aside)
    }

    /// Yields its disks that lie elsewhere.
    pub(crate) fn delete(&self) -> Result<Vec<PathBuf>> {
        let aside = Self { path: self.set_aside()?, ..self.clone() };
        let disks = aside.nodes()?.iter().map(LocalNode::delete).collect::<Result<Vec<_>>>()?;
        fs::remove_dir_all(&aside.path).map_err(at_path(&aside.path)).map(|()| disks.concat())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}
