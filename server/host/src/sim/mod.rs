//! Machines, disks and a network that exist only in memory, with faults drawn from a seed.

pub mod costs;
mod disk;
pub mod mishaps;
mod network;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use disk::SimDisk;
pub use network::Weather;
use network::{Obstacle, SimNetwork};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;
use tokio::time::Instant;
use wasctl_proto::{Address, Credential, Network, Secret, Timestamp};

use crate::gate::Gate;
use crate::{Clock, Disk, Host, Point, PointState, Pressure};

/// The calendar time at which every simulation starts, in January 2027.
const START: Timestamp = Timestamp(1_800_000_000_000_000_000);

/// Runs `scenario` in this thread, on a clock that skips ahead whenever every task waits.
///
/// # Panics
/// If the scenario or any task panics, or the scenario is not over after a simulated day.
#[allow(clippy::expect_used)]
pub fn run<F: Future>(seed: u64, scenario: impl FnOnce(World) -> F) -> F::Output {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true);
    #[cfg(tokio_unstable)]
    builder
        .rng_seed(tokio::runtime::RngSeed::from_bytes(&seed.to_le_bytes()))
        .unhandled_panic(tokio::runtime::UnhandledPanic::ShutdownRuntime);
    builder.build().expect("a runtime with no I/O can be built").block_on(async {
        let world = World::new(seed);
        let outcome = tokio::time::timeout(Duration::from_hours(24), scenario(world.clone())).await;
        let machines = std::mem::take(&mut world.0.lock().machines);
        machines.values().filter_map(|machine| machine.host.as_ref()).for_each(Host::stop);
        outcome.expect("the scenario hangs")
    })
}

/// The seeds to run: `usual`, or those that `WASCTL_SEEDS` names as `N` or `FROM..TO`.
///
/// # Panics
/// If the variable holds anything else.
#[allow(clippy::expect_used)]
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("WASCTL_SEEDS") else { return usual };
    let number = |text: &str| text.parse::<u64>().expect("WASCTL_SEEDS is N or FROM..TO");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

/// Everything outside the nodes' processes.
#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

struct State {
    random: StdRng,
    started: Instant,
    machines: BTreeMap<Address, Machine>,
    /// By sender and receiver.
    obstacles: BTreeMap<(Address, Address), Obstacle>,
    mended: Arc<Notify>,
    weather: Weather,
    mishaps: Arc<Pressure>,
    fingerprint: u32,
}

struct Machine {
    host: Option<Host>,
    gate: Arc<Gate>,
    pressure: Arc<Pressure>,
    disks: BTreeMap<String, SimDisk>,
    clock_error_nanos: i64,
}

impl Machine {
    fn new(world: &World, address: &Address) -> Self {
        let gate = Gate::new(tracing::error_span!(parent: None, "on", %address)).into();
        let (world, address) = (Arc::downgrade(&world.0), address.clone());
        let crash = move || world.upgrade().into_iter().for_each(|world| World(world).crash(&address));
        Self { host: None, gate, pressure: Pressure::new(crash).into(), disks: BTreeMap::new(), clock_error_nanos: 0 }
    }
}

impl World {
    fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: StdRng::seed_from_u64(seed),
            started: Instant::now(),
            machines: BTreeMap::new(),
            obstacles: BTreeMap::new(),
            mended: Arc::default(),
            weather: Weather::default(),
            mishaps: Pressure::new(|| ()).into(),
            fingerprint: 0,
        })))
    }

    pub fn node_key() -> Secret {
        Secret::new("simulated")
    }

    pub fn random<T>(&self, draw: impl FnOnce(&mut StdRng) -> T) -> T {
        draw(&mut self.0.lock().random)
    }

    fn fork_random(&self) -> StdRng {
        StdRng::seed_from_u64(self.random(|rng| rng.random()))
    }

    fn with_machine<T>(&self, address: &Address, look: impl FnOnce(&mut Machine) -> T) -> T {
        look(self.0.lock().machines.entry(address.clone()).or_insert_with(|| Machine::new(self, address)))
    }

    /// Starts a process at `address`, ending the one that ran there.
    pub fn boot(&self, address: &Address) -> Host {
        self.kill(address);
        let network = Arc::new(SimNetwork::new(self, address, Credential::Node(Self::node_key())));
        let host = Host::new(address.clone(), Self::node_key(), network, self.clock(address), self.fork_random());
        self.with_machine(address, |machine| {
            host.apply_pressure(machine.pressure.clone());
            host.put_behind(machine.gate.clone());
            machine.host = Some(host.clone());
        });
        host
    }

    /// The process at `address`, if one runs.
    pub fn host(&self, address: &Address) -> Option<Host> {
        self.with_machine(address, |machine| machine.host.clone()).filter(|host| !host.is_stopped())
    }

    /// Ends the process, as `kill -9` does: what it wrote but did not sync is still there.
    pub fn kill(&self, address: &Address) {
        if let Some(host) = self.with_machine(address, |machine| machine.host.take()) {
            host.stop();
        }
    }

    /// Cuts the machine's power: the process ends, and what was not synced is lost or torn.
    pub fn crash(&self, address: &Address) {
        self.kill(address);
        self.with_machine(address, |machine| machine.disks.clone()).values().for_each(SimDisk::lose_power);
    }

    /// Freezes the machine's process, and all that it sends or is sent, until [`World::resume`].
    pub fn pause(&self, address: &Address) {
        self.gate(address).shut();
    }

    pub fn resume(&self, address: &Address) {
        self.gate(address).open();
    }

    fn gate(&self, address: &Address) -> Arc<Gate> {
        self.with_machine(address, |machine| machine.gate.clone())
    }

    /// The machine's pressure points, which last over restarts. A crash at one is a power cut.
    pub fn pressure(&self, address: &Address) -> Arc<Pressure> {
        self.with_machine(address, |machine| machine.pressure.clone())
    }

    /// The counts of a point, or of one of the [`mishaps`], over all machines.
    pub fn reached(&self, point: Point) -> PointState {
        let state = self.0.lock();
        let all = state.machines.values().map(|machine| &machine.pressure).chain([&state.mishaps]);
        all.map(|pressure| pressure.state(point)).fold(PointState::default(), |sum, one| PointState {
            reached: sum.reached + one.reached,
            fired: sum.fired + one.fired,
            ..sum
        })
    }

    /// The disk `name` of the machine that runs `host`. It keeps its files over restarts, and this
    /// handle stops working when the process ends.
    pub fn disk(&self, host: &Host, name: &str) -> Disk {
        self.raw_disk(host.address(), name).attach(self, host)
    }

    /// The same disk from outside, to look at or to damage.
    pub fn raw_disk(&self, address: &Address, name: &str) -> SimDisk {
        let (random, mishaps) = (self.fork_random(), self.0.lock().mishaps.clone());
        let new = || SimDisk::new(format!("/{address}/{name}").into(), random, mishaps);
        self.with_machine(address, |machine| machine.disks.entry(name.into()).or_insert_with(new).clone())
    }

    /// Cuts a machine's power, and gives its disks to the one at `to`.
    pub fn move_disks(&self, from: &Address, to: &Address) {
        self.crash(from);
        let disks = self.with_machine(from, |machine| std::mem::take(&mut machine.disks));
        self.with_machine(to, |machine| machine.disks = disks);
    }

    /// The connections of a client at `address`.
    pub fn client(&self, address: &Address, credential: Credential) -> Arc<dyn Network> {
        Arc::new(SimNetwork::new(self, address, credential))
    }

    pub fn clock(&self, address: &Address) -> Arc<dyn Clock> {
        Arc::new(SimClock { world: self.clone(), address: address.clone() })
    }

    /// Makes the machine's calendar run ahead of the true time, or behind it.
    pub fn set_clock_error(&self, address: &Address, nanos: i64) {
        self.with_machine(address, |machine| machine.clock_error_nanos = nanos);
    }

    /// Drops everything that `from` sends to `to`, until [`World::heal`].
    pub fn cut(&self, from: &Address, to: &Address) {
        self.0.lock().obstacles.insert((from.clone(), to.clone()), Obstacle::Cut);
    }

    /// As [`World::cut`], but it all arrives afterwards, as over a connection that outlasts the fault.
    pub fn stall(&self, from: &Address, to: &Address) {
        self.0.lock().obstacles.insert((from.clone(), to.clone()), Obstacle::Stall);
    }

    /// Ends one cut or stall.
    pub fn mend(&self, from: &Address, to: &Address) {
        let state = &mut *self.0.lock();
        state.obstacles.remove(&(from.clone(), to.clone()));
        state.mended.notify_waiters();
    }

    pub fn addresses(&self) -> Vec<Address> {
        self.0.lock().machines.keys().cloned().collect()
    }

    /// Cuts `address` off from every machine, both ways.
    pub fn isolate(&self, address: &Address) {
        for other in &self.addresses() {
            self.cut(address, other);
            self.cut(other, address);
        }
    }

    pub fn heal(&self) {
        let state = &mut *self.0.lock();
        state.obstacles.clear();
        state.mended.notify_waiters();
    }

    pub fn set_weather(&self, weather: Weather) {
        self.0.lock().weather = weather;
    }

    pub fn elapsed(&self) -> Duration {
        self.0.lock().started.elapsed()
    }

    /// A digest of every message so far and when it was sent. Two runs of one seed give the same.
    pub fn fingerprint(&self) -> u32 {
        self.0.lock().fingerprint
    }
}

struct SimClock {
    world: World,
    address: Address,
}

impl Clock for SimClock {
    fn wall_time(&self) -> Timestamp {
        let error = self.world.with_machine(&self.address, |machine| machine.clock_error_nanos);
        Timestamp(START.plus(self.world.elapsed()).0.saturating_add_signed(error))
    }

    fn lease_time(&self) -> Duration {
        self.world.elapsed()
    }
}
