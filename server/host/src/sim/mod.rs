//! Machines, disks and a network that exist only in memory, with faults drawn from a seed.

mod disk;
mod network;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub use disk::SimDisk;
use network::SimNetwork;
pub use network::Weather;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::Instant;
use wasctl_proto::{Address, Credential, Network, Secret, Timestamp};

use crate::{Clock, Disk, Host};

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
    /// Pairs of sender and receiver between which nothing arrives.
    cuts: BTreeSet<(Address, Address)>,
    weather: Weather,
    fingerprint: u32,
}

#[derive(Default)]
struct Machine {
    host: Option<Host>,
    disks: BTreeMap<String, SimDisk>,
    clock_error_nanos: i64,
}

impl World {
    fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: StdRng::seed_from_u64(seed),
            started: Instant::now(),
            machines: BTreeMap::new(),
            cuts: BTreeSet::new(),
            weather: Weather::default(),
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
        look(self.0.lock().machines.entry(address.clone()).or_default())
    }

    /// Starts a process at `address`, ending the one that ran there.
    pub fn boot(&self, address: &Address) -> Host {
        self.kill(address);
        let network = Arc::new(SimNetwork::new(self, address, Credential::Node(Self::node_key())));
        let host = Host::new(address.clone(), Self::node_key(), network, self.clock(address), self.fork_random());
        self.with_machine(address, |machine| machine.host = Some(host.clone()));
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

    /// The disk `name` of the machine that runs `host`. It keeps its files over restarts, and this
    /// handle stops working when the process ends.
    pub fn disk(&self, host: &Host, name: &str) -> Disk {
        self.raw_disk(host.address(), name).attach(self, host)
    }

    /// The same disk from outside, to look at or to damage.
    pub fn raw_disk(&self, address: &Address, name: &str) -> SimDisk {
        let random = self.fork_random();
        let new = || SimDisk::new(format!("/{address}/{name}").into(), random);
        self.with_machine(address, |machine| machine.disks.entry(name.into()).or_insert_with(new).clone())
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
        self.0.lock().cuts.insert((from.clone(), to.clone()));
    }

    /// Cuts `address` off from every machine, both ways.
    pub fn isolate(&self, address: &Address) {
        let others: Vec<_> = self.0.lock().machines.keys().cloned().collect();
        for other in &others {
            self.cut(address, other);
            self.cut(other, address);
        }
    }

    pub fn heal(&self) {
        self.0.lock().cuts.clear();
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
