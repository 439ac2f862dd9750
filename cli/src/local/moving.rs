//! Gives the nodes of a local stamp another IP address. Each keeps its ports.
//!
//! The one write that decides a move is that of the address to `up.toml`. Whatever starts a node first brings its
//! `node.toml` in line with that, so the next start finishes a move that was cut short, or that a node missed while its
//! disk was away. The nodes then tell the stamp where they are.

use std::net::{IpAddr, SocketAddr, UdpSocket};

use wasctl_node::{Doors, NodeConfig};
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, Result};

use super::{Habits, LocalNode, LocalStamp};

/// Fails unless others could call this machine at `ip`. It sends nothing.
pub(crate) fn check_own(ip: IpAddr) -> Result<()> {
    // A broadcast address can be bound, but not connected to.
    let is_own = UdpSocket::bind((ip, 0)).and_then(|socket| socket.connect(socket.local_addr()?)).is_ok();
    if !is_own || ip.is_unspecified() || ip.is_multicast() {
        return Err(ErrorKind::Invalid.because(format_args!(
            "{ip} is not an address of this machine; give --listen one that `ip address` shows"
        )));
    }
    Ok(())
}

impl LocalStamp {
    /// Decides that the nodes listen on `ip` from their next start, unless one could not.
    pub(crate) fn listen_on(&self, ip: IpAddr) -> Result<()> {
        let configs = self.configs()?;
        let other_hosts = self.other_hosts(&configs);
        if configs.is_empty() && ip.is_loopback() && !other_hosts.is_empty() {
            return Err(ErrorKind::Conflict.because(format_args!(
                "the nodes of stamp {} are all on other hosts, so it cannot move to loopback",
                self.name
            )));
        }
        for config in configs.iter().filter(|config| config.listen.ip() != ip) {
            config.check_movable()?;
            if self.place_of(&config.name).directory.process()?.is_some() {
                return Err(ErrorKind::Conflict.because(format_args!(
                    "stamp {} is running on {}; stop it with `wasctl down`, and then run this again",
                    self.name,
                    config.listen.ip()
                )));
            }
            let mut others = config.voters.iter().filter(|voter| is_elsewhere(voter, &configs)).chain(&other_hosts);
            if let Some(other) = others.next().filter(|_| ip.is_loopback()) {
                return Err(ErrorKind::Conflict.because(format_args!(
                    "the node at {other} could not reach nodes on loopback; drain and remove it first"
                )));
            }
            Doors::check_free(SocketAddr::new(ip, config.listen.port()))?;
        }
        self.save_habits(&Habits { listen: Some(ip), ..self.habits()? })
    }

    /// The nodes on other hosts, as the profile has them. An address with a local node's port is one that it has left.
    pub(super) fn other_hosts(&self, configs: &[NodeConfig]) -> Vec<Address> {
        let was_local = |address: &Address| {
            address.host_and_port().is_some_and(|(_, port)| configs.iter().any(|config| config.listen.port() == port))
        };
        let known = self.home.profile(&self.name).map(|profile| profile.endpoints).unwrap_or_default();
        known.into_iter().filter(|address| is_elsewhere(address, configs) && !was_local(address)).collect()
    }

    /// Brings a stopped node, and the profile, in line with the address that was decided. It tells the node where the
    /// others are at every start, since after two moves in quick succession the stamp may have recorded either.
    pub(super) fn finish_move(&self, node: &LocalNode) -> Result<()> {
        let Some(ip) = self.habits()?.listen else { return Ok(()) };
        if !node.directory.holds_node() || node.directory.process()?.is_some() {
            return Ok(());
        }
        let (_lock, mut config, configs) = (node.directory.lock()?, node.directory.config()?, self.configs()?);
        let listen = |config: &NodeConfig| SocketAddr::new(ip, config.listen.port());
        config.moved = configs.iter().map(|config| (config.id, Address::new(listen(config)))).collect();
        if config.listen.ip() == ip {
            // A node whose disk is full has to start all the same.
            node.directory.save(&config).ok();
            return Ok(());
        }
        config.voters.retain(|voter| is_elsewhere(voter, &configs));
        config.voters.extend(config.moved.iter().map(|(_, address)| address.clone()));
        config.move_to(listen(&config), Address::new(listen(&config)));
        node.directory.save(&config)?;
        self.write_profile()
    }
}

/// Whether `address` is on another host than the nodes of `configs`.
pub(crate) fn is_elsewhere(address: &Address, configs: &[NodeConfig]) -> bool {
    let ip = address.as_str().parse::<SocketAddr>().ok().map(|address| address.ip());
    !is_loopback(address) && configs.iter().all(|config| Some(config.listen.ip()) != ip)
}
