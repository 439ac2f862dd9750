//! Chooses the ports of local nodes.
//!
//! A stopped node listens on nothing, so each home marks its ports in a directory that all the homes of a user
//! share, `~/.local/state/wasctl/ports`: a link to the home, named as the first port of a run.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use etcetera::BaseStrategy;
use wasctl_node::{Dns, Doors, create_private_directory, usual_dns_address};
use wasctl_proto::{Door, ErrorKind, Result};

/// A node keeps its port for life, so that mounts find it again. These lie below the ports that the
/// kernel hands to outgoing connections, one of which could otherwise take it while the node is down.
const PORTS: Range<u16> = 10_240..32_768 - RUN;
/// A node, its doors, its metrics and its DNS.
const RUN: u16 = Door::PORTS + 1;

/// The first of each run of a node's ports that nothing listens on, that is not `taken`, and that no other home
/// has marked. Runs start at multiples of their length, so two either coincide or do not meet.
pub(super) fn choose(home: &Path, ip: IpAddr, taken: &[u16], count: usize) -> Result<Vec<SocketAddr>> {
    let (marks, first) = (marks(), rand::random_range(PORTS));
    let starts = (first..PORTS.end).chain(PORTS.start..first).filter(|port| port % RUN == 0);
    let free: Vec<SocketAddr> = starts
        .map(|port| SocketAddr::from((ip, port)))
        .filter(|address| !taken.contains(&address.port()) && Doors::check_free(*address).is_ok())
        .filter(|address| usual_dns_address(*address).is_none_or(|dns| Dns::bind(dns).is_ok()))
        .filter(|address| marks.as_ref().is_none_or(|marks| mark(&marks.join(address.port().to_string()), home)))
        .take(count)
        .collect();
    if free.len() < count {
        return Err(ErrorKind::Io.because(format_args!(
            "there are no free ports on {ip}; check that its interface is up, and delete unused homes"
        )));
    }
    Ok(free)
}

/// A user with nowhere to write but the home does without.
fn marks() -> Option<PathBuf> {
    let directory = etcetera::choose_base_strategy().ok()?.state_dir()?.join("wasctl/ports");
    create_private_directory(&directory).ok().map(|()| directory)
}

/// Says whether `home` may have the run. The mark of a home that is gone counts for nothing.
fn mark(link: &Path, home: &Path) -> bool {
    if link.is_symlink() && !link.exists() {
        fs::remove_file(link).ok();
    }
    let is_marked = symlink(home, link).is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
    !is_marked || fs::read_link(link).is_ok_and(|owner| owner == home)
}
