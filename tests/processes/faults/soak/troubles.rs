//! What a soak does to the stamp. Each trouble is one that the fault model says is survived.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rustix::process::Signal;
use serde_json::Value;

use crate::faults::damage::{CUT_SHORT, ROT, damaged_raft_store_is_refused};
use crate::faults::overload::starve;
use crate::faults::site::{CLIENT, Site};
use crate::harness::{column, signal, wait_until};

/// This node is never made to end, so that its memory tells something.
pub(super) const LASTING: &str = "node-4";

type Trouble = fn(&mut Chaos);

pub(super) const TROUBLES: &[(&str, Trouble)] = &[
    ("kill a node", |chaos| {
        let node = chaos.mortal();
        chaos.kill(&[node], Duration::ZERO);
    }),
    ("kill a node for a while", |chaos| {
        let (node, time) = (chaos.mortal(), chaos.time());
        chaos.kill(&[node], time);
    }),
    ("kill all nodes but one", |chaos| chaos.kill(&chaos.site.others(&[LASTING]), Duration::from_secs(1))),
    ("pause a node", |chaos| {
        let node = chaos.node();
        chaos.pause(chaos.site.pid(node));
    }),
    ("pause a mount", |chaos| {
        let mount = *chaos.mounts.choose(&mut chaos.random).unwrap();
        chaos.pause(mount);
    }),
    ("cut a rack off", |chaos| {
        let rack = *[&["node-1", "node-2"][..], &["node-3"], &["node-4"]].choose(&mut chaos.random).unwrap();
        chaos.site.network.cut(rack, &[&chaos.site.others(rack)[..], &[CLIENT]].concat());
        sleep(chaos.time());
    }),
    ("cut the files' server off from the other nodes", |chaos| {
        let node = chaos.site.file_server();
        chaos.site.network.cut(&[node], &chaos.site.others(&[node]));
        sleep(chaos.time());
    }),
    ("lose what one node sends to another", |chaos| {
        let from = chaos.node();
        chaos.site.network.silence(&[from], &[chaos.site.others(&[from]).choose(&mut chaos.random).unwrap()]);
        sleep(chaos.time());
    }),
    ("damage the copies on a running node", |chaos| chaos.damage_copies()),
    ("damage a killed node's journal, copies and Raft store", |chaos| chaos.damage_node()),
    ("fail a disk", |chaos| chaos.spoil_disk("")),
    ("slow a disk", |chaos| chaos.spoil_disk("--slow 400ms")),
    ("fill a disk", |chaos| {
        let filler = format!("{}/disk/filler", chaos.node());
        chaos.site.sh(&format!("fallocate -l 1T {filler} || true; cat /dev/zero >> {filler} || true"));
        sleep(chaos.time());
        chaos.site.sh(&format!("rm {filler}"));
    }),
    ("take a node's descriptors", |chaos| {
        let node = chaos.mortal();
        starve(chaos.site, node, true);
        chaos.operate();
        starve(chaos.site, node, false);
        // It stops itself if its Raft store needed one.
        chaos.revive(node, |ending| ending.code() == Some(1));
    }),
    ("crash at pressure points", |chaos| chaos.crash_at_points()),
    ("crash at pressure points", |chaos| chaos.crash_at_points()),
    ("fail and delay at pressure points", |chaos| chaos.stumble_at_points()),
    ("fail and delay at pressure points", |chaos| chaos.stumble_at_points()),
];

pub(super) struct Chaos<'a> {
    site: &'a Site,
    mounts: [u32; 2],
    pub(super) random: SmallRng,
    /// How often each pressure point has been seen to fire.
    pub(super) fired: BTreeMap<String, u64>,
}

impl<'a> Chaos<'a> {
    pub(super) fn new(site: &'a Site, mounts: [u32; 2], random: SmallRng) -> Self {
        Self { site, mounts, random, fired: BTreeMap::new() }
    }

    /// Ends the trouble, and demands full health of every node that was not meant to end.
    pub(super) fn heal(&self) {
        self.site.network.heal();
        for node in self.site.nodes {
            self.revive(node, |_| false);
        }
        self.site.recover();
    }

    fn revive(&self, node: &str, is_expected: impl Fn(std::process::ExitStatus) -> bool) -> bool {
        let Some(ending) = self.site.ending(node) else { return false };
        assert!(is_expected(ending), "{node} has ended by itself: {ending}");
        self.site.start(node);
        true
    }

    fn node(&mut self) -> &'static str {
        self.site.nodes.choose(&mut self.random).unwrap()
    }

    fn mortal(&mut self) -> &'static str {
        self.site.others(&[LASTING]).choose(&mut self.random).unwrap()
    }

    /// Longer than the lease on a partition or a directory, and shorter than a session's.
    fn time(&mut self) -> Duration {
        Duration::from_millis(self.random.random_range(2000..8000))
    }

    fn harm(&mut self) -> &'static str {
        [CUT_SHORT, ROT].choose(&mut self.random).unwrap()
    }

    fn kill(&self, nodes: &[&str], time: Duration) {
        self.site.kill(nodes);
        sleep(time);
        nodes.iter().for_each(|node| self.site.start(node));
    }

    fn pause(&mut self, pid: u32) {
        signal(pid, Signal::STOP);
        sleep(self.time());
        signal(pid, Signal::CONT);
    }

    fn spoil_disk(&mut self, how: &str) {
        let node = self.node();
        self.site.order(&format!("fault disk {node} {how}"));
        sleep(self.time());
        self.site.order(&format!("fault clear --node {node}"));
    }

    fn scrub(&self) {
        self.site.recover();
        self.site.order("scrub");
    }

    fn damage_copies(&mut self) {
        let (node, extents) = (self.node(), self.site.ask("extent list"));
        let sealed: Vec<_> = extents.iter().filter(|extent| extent["sealed"] == true).collect();
        for extent in sealed.sample(&mut self.random, 16) {
            let Some(copy) = extent["copies"].as_array().unwrap().iter().find(|copy| copy["node"] == node) else {
                continue;
            };
            // The extent may have been collected meanwhile.
            if self.random.random() {
                let offset = self.random.random_range(0..=extent["length"].as_u64().unwrap());
                self.site.run(&format!("fault corrupt {} --node {node} --offset {offset}", extent["id"]));
            } else {
                self.site.try_sh(&format!("file={}; {CUT_SHORT}", copy["path"]));
            }
        }
        sleep(self.time());
        self.scrub();
    }

    fn damage_node(&mut self) {
        let (node, harm) = (self.mortal(), self.harm());
        let votes = self.site.ask("node list").iter().any(|listed| listed["name"] == node && !listed["role"].is_null());
        self.site.kill(&[node]);
        self.site.sh(&format!("for file in $(ls -t {node}/disk/*.{{journal,extent}} | sed -n 1,12p); do {harm}; done"));
        if votes {
            damaged_raft_store_is_refused(self.site, node, CUT_SHORT);
        }
        self.site.start(node);
        self.scrub();
    }

    fn points(&self, node: &str) -> Vec<Value> {
        self.site.ask(&format!("fault list --node {node}"))
    }

    fn crash_at_points(&mut self) {
        let node = self.mortal();
        let armed: Vec<_> = column(&self.points(node), "name").sample(&mut self.random, 8).cloned().collect();
        for point in armed {
            let after = self.random.random_range(0..2);
            if self.site.run(&format!("fault crash {point} --node {node} --after {after}")).code != 0 {
                break;
            }
        }
        self.operate();
        wait_until("the points are disarmed", || {
            if self.revive(node, |ending| ending.signal() == Some(9)) {
                let log = self.site.log(node);
                let point = log.rsplit_once("crashing at ").and_then(|(_, rest)| rest.split_whitespace().next());
                *self.fired.entry(point.unwrap().into()).or_default() += 1;
            }
            self.site.run(&format!("fault clear --node {node}")).code == 0
        });
    }

    fn stumble_at_points(&mut self) {
        let before: Vec<_> = self.site.nodes.iter().flat_map(|node| self.points(node)).collect();
        let mut waiting = self.points(LASTING);
        waiting.retain(|point| point["effects"].as_array().unwrap().len() > 1);
        let armed: Vec<_> = column(&waiting, "name").sample(&mut self.random, 8).cloned().collect();
        for point in armed {
            let delay = format!("delay {point} {}ms", self.random.random_range(1..3000));
            let effect = if self.random.random() { format!("fail {point}") } else { delay };
            self.site.order(&format!("fault {effect}"));
        }
        self.operate();
        for node in self.site.nodes {
            self.site.order(&format!("fault clear --node {node}"));
        }
        let after: Vec<_> = self.site.nodes.iter().flat_map(|node| self.points(node)).collect();
        for (before, after) in before.iter().zip(after).filter(|(before, after)| before["fired"] != after["fired"]) {
            let times = after["fired"].as_u64().unwrap() - before["fired"].as_u64().unwrap();
            *self.fired.entry(after["name"].as_str().unwrap().into()).or_default() += times;
        }
    }

    /// An operator's work, which leads to the rarer points. Any of it may fail for the trouble at hand.
    fn operate(&mut self) {
        let partitions = self.site.ask("partition list --table blob");
        let ids = column(&partitions, "id");
        let (index, node) = (self.random.random_range(0..ids.len()), self.node());
        let id = &ids[index];
        let reshape = match ids.get(index + 1) {
            Some(next) if ids.len() > 3 || self.random.random() => format!("merge {id} {next}"),
            _ => format!("split {id}"),
        };
        for command in [format!("move {id} --to {node}"), format!("checkpoint {id}"), reshape] {
            self.site.run(&format!("partition {command}"));
        }
        self.site.try_sh("timeout 10 wasctl gc");
    }
}
