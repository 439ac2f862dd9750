//! Hosts in network namespaces, on a bridge in one more, so that nothing touches this machine's own network.

use std::cell::Cell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::process::{self, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::Ran;

const SWITCH: &str = "switch";
/// No host has this hardware address, so what is sent to it is lost without a word.
const NOWHERE: &str = "02:00:00:00:00:00";

pub(crate) struct Network {
    prefix: String,
    hosts: Vec<String>,
}

impl Network {
    /// The hosts are at 10.0.0.1, 10.0.0.2 and so on.
    pub(crate) fn of(hosts: &[impl ToString]) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let prefix = format!("wasctl-{}-{}", process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let network = Self { prefix, hosts: hosts.iter().map(ToString::to_string).collect() };
        let switch = network.namespace(SWITCH);
        sh(&format!("ip netns add {switch}; ip -n {switch} link add bridge0 up type bridge"));
        for (number, host) in network.hosts.iter().enumerate() {
            let (own, address) = (network.namespace(host), network.address(host));
            sh(&format!(
                "ip netns add {own}; ip -n {switch} link add port{number} type veth peer eth0 netns {own}
                 ip -n {switch} link set port{number} master bridge0 up
                 ip -n {own} address add {address}/24 dev eth0; ip -n {own} link set eth0 up; ip -n {own} link set lo up"
            ));
        }
        network
    }

    fn namespace(&self, host: &str) -> String {
        format!("{}-{host}", self.prefix)
    }

    pub(crate) fn address(&self, host: &str) -> String {
        format!("10.0.0.{}", 1 + self.hosts.iter().position(|known| known == host).unwrap())
    }

    /// The file that stands for the host's network.
    pub(crate) fn file(&self, host: &str) -> String {
        format!("/run/netns/{}", self.namespace(host))
    }

    /// Loses every packet from one of `from` to one of `to`.
    pub(crate) fn silence(&self, from: &[&str], to: &[&str]) {
        for (from, to) in from.iter().flat_map(|from| to.iter().map(move |to| (from, to))) {
            let (own, other) = (self.namespace(from), self.address(to));
            sh(&format!("ip -n {own} neighbour replace {other} lladdr {NOWHERE} nud permanent dev eth0"));
        }
    }

    pub(crate) fn cut(&self, one: &[&str], other: &[&str]) {
        self.silence(one, other);
        self.silence(other, one);
    }

    pub(crate) fn heal(&self) {
        for host in &self.hosts {
            sh(&format!("ip -n {} neighbour flush dev eth0 nud permanent", self.namespace(host)));
        }
    }

    /// Runs `work` in a thread that has the host's network.
    pub(crate) fn on<T: Send>(&self, host: &str, work: impl AsyncFnOnce() -> T + Send) -> T {
        let network = File::open(self.file(host)).unwrap();
        let run = move || {
            // SAFETY: it takes an open descriptor, and changes only which network this thread sees.
            #[allow(unsafe_code)]
            let entered = unsafe { libc::setns(network.as_raw_fd(), libc::CLONE_NEWNET) };
            assert_eq!(entered, 0);
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work())
        };
        thread::scope(|scope| scope.spawn(run).join().unwrap())
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for host in self.hosts.iter().map(String::as_str).chain([SWITCH]) {
            Command::new("ip").args(["netns", "delete", &self.namespace(host)]).output().ok();
        }
    }
}

/// Gives this thread, and all that it starts, a loopback interface of its own. Otherwise another test could
/// take the ports of a node that is stopped.
pub(super) fn keep_to_own_loopback() {
    thread_local!(static IS_APART: Cell<bool> = const { Cell::new(false) });
    if !IS_APART.replace(true) {
        // SAFETY: it changes only which network this thread sees.
        #[allow(unsafe_code)]
        let left = unsafe { libc::unshare(libc::CLONE_NEWNET) };
        assert_eq!(left, 0, "cannot make a network namespace; the tests have to run as root");
        sh("ip link set lo up");
    }
}

#[track_caller]
fn sh(script: &str) {
    Ran::of(Command::new("sh").args(["-ec", script])).succeeded(script);
}
