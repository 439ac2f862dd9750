//! A stamp with pressure points, whose nodes each have a host of their own. Commands run on one more host.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Signal;
use serde_json::Value;
use wasctl_node::{Member, NodeConfig, NodeDirectory, StampIdentity, first_voters};
use wasctl_proto::front::Client;
use wasctl_proto::net::{Links, Trust};
use wasctl_proto::{Address, Credential, NodeId, Secret};

use crate::harness::{Network, Stamp, column, signal, wait_until};

pub(super) const CLIENT: &str = "client";
const NODES: [&str; 4] = ["node-1", "node-2", "node-3", "node-4"];

pub(super) struct Site {
    stamp: Stamp,
    pub(super) network: Network,
    pub(super) nodes: &'static [&'static str],
    identity: StampIdentity,
    running: Mutex<BTreeMap<String, Child>>,
}

impl Deref for Site {
    type Target = Stamp;

    fn deref(&self) -> &Stamp {
        &self.stamp
    }
}

impl Site {
    /// A node in each of `racks`, such as "aabc", with `home/files`, and a mount at `was`.
    pub(super) fn up(racks: &str) -> Self {
        Self::up_after(racks, |_, _| {})
    }

    /// `prepare` is given each node while its directory is still empty.
    pub(super) fn up_after(racks: &str, prepare: impl Fn(&Self, &str)) -> Self {
        let nodes = &NODES[..racks.len()];
        let network = Network::of(&[nodes, &[CLIENT]].concat());
        let mut identity = StampIdentity::generate("site", None, &mut rand::rng()).unwrap();
        identity.pressure_points = true;
        let stamp = Stamp::empty().in_network(network.file(CLIENT));
        let site = Self { stamp, network, nodes, identity, running: Mutex::default() };

        let places = (1..).zip(nodes).zip(racks.chars());
        let founders: Vec<_> = places
            .map(|((id, node), rack)| Member::new(NodeId(id), node, site.address(node), &rack.to_string()))
            .collect();
        let voters: Vec<_> = first_voters(&founders).into_iter().map(|(_, address)| address).collect();
        for member in &founders {
            fs::create_dir(site.directory(&member.name)).unwrap();
            prepare(&site, &member.name);
            let listen: SocketAddr = member.address.as_str().parse().unwrap();
            let config = NodeConfig::new(member.clone(), listen, voters.clone(), site.identity.clone());
            let config = NodeConfig { founders: founders.clone(), ..config };
            NodeDirectory::at(site.directory(&member.name)).save(&config).unwrap();
            site.start(&member.name);
        }
        site.ok("connect --from-node node-1");
        site.wait_for_health("ok");
        site.sh("wasctl account create home; wasctl container create home/files; wasctl mount was");
        site
    }

    pub(super) fn address(&self, node: &str) -> Address {
        Address::new(format!("{}:7400", self.network.address(node)))
    }

    pub(super) fn directory(&self, node: &str) -> PathBuf {
        self.path(node)
    }

    pub(super) fn log(&self, node: &str) -> String {
        fs::read_to_string(self.path(&format!("{node}.log"))).unwrap()
    }

    pub(super) fn others(&self, nodes: &[&str]) -> Vec<&'static str> {
        self.nodes.iter().copied().filter(|node| !nodes.contains(node)).collect()
    }

    pub(super) fn start(&self, node: &str) {
        self.start_under(node, "");
    }

    /// `limits` are options of prlimit(1).
    pub(super) fn start_under(&self, node: &str, limits: &str) {
        let log = OpenOptions::new().append(true).create(true).open(self.path(&format!("{node}.log"))).unwrap();
        let mut command = self.command("nsenter");
        command.arg(format!("--net={}", self.network.file(node))).arg("prlimit").args(limits.split_whitespace());
        command.args(["wasctl", "node", "run", "--threads=1", "--data", node]).stdout(Stdio::null()).stderr(log);
        // The allocator would otherwise take a gibibyte of addresses at once, which counts against a cap.
        command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
        assert!(self.running.lock().insert(node.into(), command.spawn().unwrap()).is_none(), "{node} is running");
    }

    /// Starts the node, which has to end at once with these words.
    #[track_caller]
    pub(super) fn refuses_to_start(&self, node: &str, limits: &str, words: &[&str]) {
        let before = self.log(node).len();
        self.start_under(node, limits);
        let (ending, said) = (self.wait_for_end(node), self.log(node).split_off(before));
        assert!(ending.code() == Some(1) && words.iter().all(|word| said.contains(word)), "{ending}: {said}");
    }

    pub(super) fn pid(&self, node: &str) -> u32 {
        self.running.lock()[node].id()
    }

    /// How the node has ended, if it has. That is told once.
    pub(super) fn ending(&self, node: &str) -> Option<ExitStatus> {
        let mut running = self.running.lock();
        running.get_mut(node)?.try_wait().unwrap().inspect(|_| drop(running.remove(node)))
    }

    #[track_caller]
    pub(super) fn wait_for_end(&self, node: &str) -> ExitStatus {
        let mut ending = None;
        wait_until(&format!("{node} has ended"), || {
            ending = self.ending(node);
            ending.is_some()
        });
        ending.unwrap()
    }

    /// `kill -9` of these nodes at once.
    pub(super) fn kill(&self, nodes: &[&str]) {
        nodes.iter().for_each(|node| signal(self.pid(node), Signal::KILL));
        for node in nodes {
            self.wait_for_end(node);
        }
    }

    /// Waits until every node is up and every copy is whole, and hurries the repairs.
    #[track_caller]
    pub(super) fn recover(&self) {
        let is_well = |status: Value| status["health"] == "ok";
        wait_until("the stamp has recovered", || {
            let is_repaired = self.run("repair").code == 0;
            is_repaired && is_well(self.status())
        });
    }

    /// Waits until `fsck` finds nothing, not even a repair that is under way.
    #[track_caller]
    pub(super) fn prove_sound(&self) {
        self.recover();
        self.order("fsck");
    }

    /// Runs a command that is safe to repeat, until it succeeds.
    #[track_caller]
    pub(super) fn order(&self, arguments: &str) {
        wait_until(&format!("`{arguments}` is done"), || self.run(arguments).code == 0);
    }

    /// As `wasctl --json ARGUMENTS`, which is tried until the stamp answers.
    #[track_caller]
    pub(super) fn ask(&self, arguments: &str) -> Vec<Value> {
        let mut answer = None;
        wait_until(&format!("`{arguments}` is answered"), || {
            answer = serde_json::from_str(&self.run(&format!("--json {arguments}")).out).ok();
            answer.is_some()
        });
        answer.unwrap()
    }

    /// The node that serves the first partition of files.
    pub(super) fn file_server(&self) -> &'static str {
        let server = column(&self.ask("partition list --table blob"), "server").remove(0);
        self.nodes.iter().find(|node| **node == server).unwrap()
    }

    pub(super) fn key(&self) -> Secret {
        Secret::new(self.json("account keys home")["key"].as_str().unwrap())
    }

    /// Connections as account `home`. They work only on the client's host.
    pub(super) fn links(&self, key: &Secret) -> Arc<Links> {
        let trust = Trust { authority: self.identity.authority.clone(), identity: None };
        Links::new(Credential::Account { name: "home".into(), key: key.clone() }, trust)
    }

    /// A client that knows no node but this one.
    pub(super) fn client_of(&self, node: &str, key: &Secret, patience: Duration) -> Client {
        Client::new(self.links(key), vec![self.address(node)], patience)
    }

    /// Puts a file system of its own at `path`: ext4 on a loop device, or else one in memory.
    pub(super) fn make_disk(&self, path: &str, mebibytes: u64, on_loop_device: bool) {
        let image = format!("{}.image", path.replace('/', "-"));
        self.sh(&match on_loop_device {
            true => format!("mkdir -p {path}; truncate -s {mebibytes}M {image}; mkfs.ext4 -qm0 {image}; mount -o loop {image} {path}"),
            false => format!("mkdir -p {path}; mount -t tmpfs -o size={mebibytes}m none {path}"),
        });
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for node in self.running.get_mut().values_mut() {
            node.kill().and_then(|()| node.wait()).ok();
        }
    }
}

/// A figure in KiB from a process's status, such as `VmHWM`, in MiB.
pub(super) fn mebibytes_of(pid: u32, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}
