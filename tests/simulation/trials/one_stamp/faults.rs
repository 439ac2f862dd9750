//! What goes wrong. Each fault undoes itself after a while, except where it has destroyed something.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::FutureExt;
use rand::RngExt;
use tokio::time::sleep;
use wasctl_host::sim::{SimDisk, Weather};
use wasctl_host::{Action, Point, Trigger};
use wasctl_partition::points::COMMIT_BEFORE_LINK;
use wasctl_proto::Address;
use wasctl_proto::api::ListNodes;
use wasctl_proto::front::SESSION_LEASE;

use super::{Trial, tally};
use crate::harness::nodes::{JOURNAL_DISK, RAFT_DISK, address};
use crate::trials::{Chance, choices, together};

/// Well under the time for which a request's outcome is kept.
pub(super) const GREATEST_CLOCK_ERROR: Duration = Duration::from_secs(90);
/// Less than the reserve, which users' bytes leave alone, and enough for the stamp's own work.
const RESERVE_LEFT: u64 = 500 << 20;

choices!(Fault {
    /// The process dies, and its unsynced writes stay.
    Kill,
    PowerCut,
    PowerCutEverywhere,
    PowerCutDuringSync,
    /// For longer than a lease, more often than not.
    Pause,
    Isolation,
    /// Clients reach the node, and the other nodes do not.
    Sideline,
    /// A partition's server loses its lease, while the nodes that do not lead still send it requests.
    CutFromLeader,
    OneWayCut,
    /// The machines, the users' among them, fall into two halves.
    NetworkSplit,
    LostMessages,
    LateMessages,
    RepeatedMessages,
    ClockJump,
    SlowDisk,
    FullDisk,
    FullStamp,
    FailedRaftSync,
    CrashAtPoint,
    DelayAtPoint,
    FailureAtPoint,
    /// Uploads wait for their commits while garbage is collected.
    SlowCommitOfUpload,
    UserDies,
    /// Now and then for longer than its session lasts.
    UserPauses,
    // The rest destroy stored bytes, and strike only the victim.
    FailedSync,
    BrokenDisk,
    Rot,
    /// In the last block of every file, and in the journal, where it looks like a torn write.
    RotInTails,
    LostFiles,
    LostDisk,
    LostNode,
});

impl Fault {
    pub(super) fn fills_disks(self) -> bool {
        matches!(self, Self::FullDisk | Self::FullStamp)
    }
}

/// What the faults have done that outlasts them.
#[derive(Default)]
pub(super) struct Harm {
    pub(super) was_full: Cell<bool>,
    pub(super) lost_bytes: Cell<bool>,
    /// Of the victim.
    pub(super) lost_disks: RefCell<BTreeSet<String>>,
    /// How long a node that has stopped may stay away, in milliseconds.
    absence: Arc<AtomicU64>,
    weather: Cell<Weather>,
}

impl Trial {
    /// Starts the node again whenever it stops, until its machine is scrapped.
    pub(super) fn keep_running(&self, node: u64) {
        let (world, nodes, absence) = (self.stamp.world.clone(), self.stamp.nodes.clone(), self.harm.absence.clone());
        tokio::spawn(async move {
            while nodes.numbers().contains(&node) {
                if let Some(host) = world.host(&address(node)) {
                    host.stopped().await;
                }
                let most = absence.load(Ordering::Relaxed) >> world.random(|rng| 2 * rng.random_range(0..3));
                sleep(Duration::from_millis(world.random(|rng| rng.random_range(1..=most + 20)))).await;
                nodes.boot(node).await.inspect_err(|error| tracing::info!(node, %error, "cannot start")).ok();
            }
        });
    }

    pub(super) async fn cause_faults(&self) {
        let one_after_another = async || {
            loop {
                self.pause(3000).await;
                if self.is_over.get() {
                    return;
                }
                let fault = self.pick(&self.plan.faults);
                if self.cause(fault).await.is_some() {
                    self.count("fault", fault);
                }
            }
        };
        self.harm.absence.store(6000, Ordering::Relaxed);
        together((0..self.plan.faults_at_once).map(|_| one_after_another().boxed_local())).await;
        self.harm.absence.store(0, Ordering::Relaxed);
    }

    /// Has `set` begin the fault, and after a while end it.
    async fn for_a_while(&self, set: impl Fn(bool)) {
        set(true);
        self.pause(self.pick(&[1000, 4000, 7000])).await;
        set(false);
    }

    fn disk_of(&self, node: u64) -> Option<(String, SimDisk)> {
        let mut disks = self.stamp.nodes.disks(node);
        disks.retain(|disk| !self.is_lost(node, disk));
        let name = (!disks.is_empty()).then(|| self.pick(&disks))?;
        Some((name.clone(), self.stamp.world.raw_disk(&address(node), &name)))
    }

    /// None if there was nothing for the fault to strike.
    async fn cause(&self, fault: Fault) -> Option<()> {
        let (world, node, nodes) =
            (&self.stamp.world, self.pick(&self.stamp.nodes.numbers()), self.stamp.nodes.addresses());
        let (at, own) = (&address(node), &[address(node)]);
        let pause = |at: &Address, on| if on { world.pause(at) } else { world.resume(at) };
        tracing::warn!(?fault, node, "a fault begins");
        match fault {
            Fault::Kill => world.kill(at),
            Fault::PowerCut => world.crash(at),
            Fault::PowerCutEverywhere => nodes.iter().for_each(|node| world.crash(node)),
            Fault::PowerCutDuringSync => {
                let disk = if self.one_in(3) { world.raw_disk(at, RAFT_DISK) } else { self.disk_of(node)?.1 };
                self.for_a_while(|on| disk.cut_power_after(if on { self.below(8) as u32 } else { u32::MAX })).await;
            }
            Fault::Pause => self.for_a_while(|on| pause(at, on)).await,
            Fault::Isolation => self.part(own, &world.addresses(), true).await,
            Fault::Sideline => self.part(own, &nodes, true).await,
            Fault::CutFromLeader => {
                let leader = self.admin.call(ListNodes {}).await.ok()?.nodes.into_iter().find(|node| node.leader)?;
                let server = self.pick(&self.stamp.partitions.list().await.ok()?).server.address;
                self.part(&[server], &[Address::new(leader.address)], true).await;
            }
            Fault::OneWayCut => match self.below(3) {
                0 => self.part(own, &nodes, false).await,
                1 => self.part(&nodes, own, false).await,
                _ => self.part(own, &[self.pick(&nodes)], false).await,
            },
            Fault::NetworkSplit => {
                let (one, other): (Vec<_>, Vec<_>) = world.addresses().into_iter().partition(|_| self.one_in(2));
                self.part(&one, &other, true).await;
            }
            Fault::LostMessages => self.storm(&[0.01, 0.05], |weather| &mut weather.lost).await,
            Fault::LateMessages => self.storm(&[0.01, 0.05], |weather| &mut weather.late).await,
            Fault::RepeatedMessages => self.storm(&[0.05, 0.3], |weather| &mut weather.repeated).await,
            Fault::ClockJump => {
                let most = GREATEST_CLOCK_ERROR.as_nanos() as i64 / self.pick(&[1, 10, 1000]);
                let machine = if self.one_in(5) { self.pick(&world.addresses()) } else { at.clone() };
                world.set_clock_error(&machine, world.random(|rng| rng.random_range(-most..=most)));
            }
            Fault::SlowDisk => {
                let disk = if self.one_in(4) { world.raw_disk(at, RAFT_DISK) } else { self.disk_of(node)?.1 };
                self.for_a_while(|on| disk.set_slow(on.then(|| Duration::from_millis(self.pick(&[50, 500, 4000])))))
                    .await;
            }
            Fault::FullDisk => self.fill(&[self.disk_of(node)?.1], self.below(20_000) as u64).await,
            Fault::FullStamp => self.fill(&self.data_disks(), RESERVE_LEFT).await,
            Fault::FailedRaftSync => self.for_a_while(|on| world.raw_disk(at, RAFT_DISK).fail_syncs(on.into())).await,
            Fault::CrashAtPoint => self.press(Action::Crash).await?,
            Fault::DelayAtPoint => {
                self.press(Action::Delay(Duration::from_millis(self.pick(&[100, 1500, 4000])))).await?
            }
            Fault::FailureAtPoint => self.press(Action::Fail).await?,
            Fault::SlowCommitOfUpload => {
                let slow = Trigger { action: Action::Delay(Duration::from_secs(3)), after: 0, times: 2 };
                nodes.iter().for_each(|node| world.pressure(node).arm(COMMIT_BEFORE_LINK, slow));
                for node in self.stamp.nodes.latest_runs() {
                    let front_end = node.front_end;
                    node.host.spawn(async move { front_end.release_garbage().await });
                }
                sleep(Duration::from_secs(3)).await;
                nodes.iter().for_each(|node| world.pressure(node).disarm(COMMIT_BEFORE_LINK));
            }
            Fault::UserDies => self.records.living.borrow()[&self.a_user()?].cancel(),
            Fault::UserPauses => {
                let user = self.a_user()?;
                pause(&user, true);
                sleep(if self.one_in(4) { SESSION_LEASE * 5 / 4 } else { Duration::from_secs(2) }).await;
                pause(&user, false);
            }
            _ => self.destroy(fault).await?,
        }
        tracing::warn!(?fault, node, "a fault ends");
        Some(())
    }

    async fn destroy(&self, fault: Fault) -> Option<()> {
        let (world, victim) = (&self.stamp.world, self.plan.victim);
        let (name, disk) = self.disk_of(victim)?;
        let journal = if self.plan.shape.has_journal_disk {
            world.raw_disk(&address(victim), JOURNAL_DISK)
        } else {
            disk.clone()
        };
        let named = |disk: &SimDisk, suffix| disk.names().into_iter().filter(move |name| name.ends_with(suffix));
        let flip = |name: &str, place: &dyn Fn(usize) -> usize| {
            if let Some(place) = disk.contents(name).filter(|bytes| !bytes.is_empty()).map(|bytes| place(bytes.len())) {
                disk.damage(name, |bytes| bytes.get_mut(place).into_iter().for_each(|byte| *byte ^= 0x10));
            }
        };
        self.harm.lost_bytes.set(true);
        tracing::warn!(victim, disk = name);
        match fault {
            Fault::FailedSync => {
                let disk = self.pick(&[&disk, &journal]);
                self.for_a_while(|on| disk.fail_syncs(if on { self.pick(&[1, 10]) } else { 0 })).await;
            }
            Fault::BrokenDisk => {
                let is_lost = || self.harm.lost_disks.borrow().contains(&name);
                self.for_a_while(|on| disk.set_broken(on || is_lost())).await;
            }
            Fault::Rot => {
                named(&disk, ".extent").filter(|_| self.one_in(2)).for_each(|name| flip(&name, &|end| self.below(end)));
            }
            Fault::RotInTails => {
                match self.below(3) {
                    0 => self.stamp.nodes.addresses().iter().for_each(|node| world.crash(node)),
                    1 => world.crash(&address(victim)),
                    _ => world.crash(&self.pick(&self.stamp.nodes.addresses())),
                }
                named(&disk, ".extent").for_each(|name| flip(&name, &|end| end - 1));
                named(&journal, ".journal").for_each(|name| journal.damage(&name, |bytes| bytes.fill(0x55)));
            }
            Fault::LostFiles => {
                for name in named(&disk, ".extent").filter(|_| self.one_in(2)) {
                    if self.one_in(2) {
                        disk.lose_file(&name)
                    } else {
                        disk.damage(&name, |bytes| bytes.truncate(bytes.len() / 2))
                    }
                }
            }
            Fault::LostDisk => {
                disk.set_broken(true);
                self.harm.lost_disks.borrow_mut().insert(name);
            }
            _ => self.stamp.nodes.scrap(victim),
        }
        Some(())
    }

    fn a_user(&self) -> Option<Address> {
        let users: Vec<_> = self.records.living.borrow().keys().cloned().collect();
        (!users.is_empty()).then(|| self.pick(&users))
    }

    fn data_disks(&self) -> Vec<SimDisk> {
        let of = |node| {
            self.stamp.nodes.disks(node).into_iter().map(move |disk| self.stamp.world.raw_disk(&address(node), &disk))
        };
        self.stamp.nodes.numbers().into_iter().flat_map(of).collect()
    }

    async fn fill(&self, disks: &[SimDisk], free: u64) {
        self.harm.was_full.set(true);
        self.for_a_while(|on| disks.iter().for_each(|disk| disk.set_free(on.then_some(free)))).await;
    }

    async fn storm(&self, chances: &[f64], of: impl Fn(&mut Weather) -> &mut f64) {
        let set = |on| {
            let mut weather = self.harm.weather.get();
            *of(&mut weather) = if on { self.pick(chances) } else { 0.0 };
            self.harm.weather.set(weather);
            self.stamp.world.set_weather(weather);
        };
        self.for_a_while(set).await;
    }

    /// Keeps what `senders` send from `receivers`, for good or until the fault is over.
    async fn part(&self, senders: &[Address], receivers: &[Address], both_ways: bool) {
        let (world, nodes, stalls) = (&self.stamp.world, self.stamp.nodes.addresses(), self.one_in(2));
        let ways = senders.iter().flat_map(|from| receivers.iter().map(move |to| (from, to)));
        let ways: Vec<_> =
            ways.flat_map(|(from, to)| [(from, to)].into_iter().chain(both_ways.then_some((to, from)))).collect();
        let set = |on: bool| {
            for &(from, to) in &ways {
                match on {
                    false => world.mend(from, to),
                    // A client's connection outlasts a fault of seconds.
                    true if stalls || !nodes.contains(from) || !nodes.contains(to) => world.stall(from, to),
                    true => world.cut(from, to),
                }
            }
        };
        self.for_a_while(set).await;
    }

    /// Arms a few points on every node, since most are reached only where a leader or a partition is.
    async fn press(&self, action: Action) -> Option<()> {
        let world = &self.stamp.world;
        let fit: Vec<Point> = tally::points().filter(|point| point.waits || action == Action::Crash).collect();
        let (points, nodes) = ([(); 5].map(|()| self.pick(&fit)), self.stamp.nodes.addresses());
        let fired = || points.iter().map(|&point| world.reached(point).fired).sum::<u64>();
        let before = fired();
        tracing::warn!(points = ?points.map(|point| point.name), ?action);
        let set = |on: bool| {
            for (node, &point) in nodes.iter().flat_map(|node| points.iter().map(move |point| (node, point))) {
                let times = if action == Action::Crash { 1 } else { self.pick(&[1, 4]) };
                world
                    .pressure(node)
                    .arm(point, Trigger { action, after: self.pick(&[0, 0, 3]), times: if on { times } else { 0 } });
            }
        };
        self.for_a_while(set).await;
        (fired() > before).then_some(())
    }
}
