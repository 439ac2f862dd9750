//! One seed's trial of three stamps. Users write to one account and read its secondaries, while an operator replicates
//! it, migrates it and fails it over, and nodes, stamps and the links between them fail.

mod faults;
mod log;
mod moves;
mod readers;
mod writers;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::FutureExt;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_host::sim::World;
use wasctl_objects::AccountId;
use wasctl_partition::Tuning;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Address, Credential, Timestamp};

use self::faults::Fault;
use self::log::{Act, Log};
use self::moves::Move;
use crate::harness::nodes::{Shape, stamp_name};
use crate::harness::stamp::{Stamp, simulate_world};
use crate::harness::stamps::Stamps;
use crate::trials::one_stamp::tally::{Tally, label};
use crate::trials::{Chance, together, within};

const STAMPS: usize = 3;
const ACCOUNT: &str = "home";
/// For how long faults and moves begin.
const LENGTH: Duration = Duration::from_secs(30);
/// After that, how long any one step may take, in simulated time.
const RECOVERY_LIMIT: Duration = Duration::from_secs(200);

/// Everything that a long run has to reach, at zero.
pub(crate) fn goals() -> Tally {
    let mut labels = Vec::from(["secondary", "snapshot on a secondary"].map(|what| label("view", what)));
    labels
        .extend(["changes given up", "migration cancelled", "former primary follows"].map(|what| label("path", what)));
    labels.extend(Act::ALL.iter().map(|act| label("step", act)));
    labels.extend(Move::ALL.iter().map(|kind| label("move", kind)));
    labels.extend(Fault::ALL.iter().map(|fault| label("fault", fault)));
    Tally::of(labels)
}

/// Panics unless the stamps keep their promises.
pub(crate) fn run(seed: u64) -> Tally {
    let mut rng = StdRng::seed_from_u64(seed);
    let nodes = if rng.random_ratio(1, 4) { 3 } else { 1 };
    let memtable_bytes = [8 << 10, 64 << 10, 1 << 20][rng.random_range(0..3)];
    let tuning = Tuning { memtable_bytes, log_bytes: 2 << 20, ..Tuning::default() };
    let shape = Shape { nodes, racks: nodes, tuning, clients_scatter: true, ..Shape::default() };
    let mut faults = Fault::ALL.to_vec();
    faults.retain(|fault| *fault == Fault::LinkCut || rng.random());
    simulate_world(seed, async |world| {
        tracing::info!(nodes, memtable_bytes, ?faults);
        let joined = Stamps::found(&world, shape, STAMPS).await;
        let key = joined.create(ACCOUNT, 0).await;
        let stamps: Vec<_> = joined.nodes.iter().map(|nodes| Stamp::of(&world, nodes.clone())).collect();
        let directories = writers::furnish(&stamps[0]).await;
        let voyage = Voyage {
            account: stamps[0].front_end().objects().account(ACCOUNT.into()).await.unwrap().id,
            stamps,
            key,
            directories,
            faults,
            lost: Default::default(),
            is_over: Cell::default(),
            log: RefCell::default(),
            tally: goals().into(),
        };
        voyage.conduct().boxed_local().await;
        voyage.tally.into_inner()
    })
}

struct Voyage {
    stamps: Vec<Stamp>,
    account: AccountId,
    key: Credential,
    /// Those of [`writers::DIRECTORIES`].
    directories: [DirectoryId; 2],
    faults: Vec<Fault>,
    lost: faults::Lost,
    /// Set when the time for faults is up. Everyone finishes what they are doing.
    is_over: Cell<bool>,
    log: RefCell<Log>,
    tally: RefCell<Tally>,
}

impl Chance for Voyage {
    fn world(&self) -> &World {
        &self.stamps[0].world
    }
}

impl Voyage {
    async fn conduct(&self) {
        let mut work = self.writers().await;
        self.keep_nodes_running();
        work.extend(
            (0..STAMPS).flat_map(|stamp| [self.probe(stamp).boxed_local(), self.read_secondary(stamp).boxed_local()]),
        );
        work.push(sleep(LENGTH).map(|()| self.is_over.set(true)).boxed_local());
        work.extend([
            self.cause_faults().boxed_local(),
            self.do_upkeep().boxed_local(),
            self.move_about().boxed_local(),
        ]);
        within(LENGTH + RECOVERY_LIMIT, "every call returns and every job ends", together(work).boxed_local()).await;
        self.log.borrow().check_tenures();

        let primary = within(RECOVERY_LIMIT, "the account is on all stamps", self.spread().boxed_local()).await;
        within(RECOVERY_LIMIT, "all can be read", self.read_primary().boxed_local()).await;
        let given_up = self.log.borrow().check_views();
        self.tally.borrow_mut().add(label("path", "changes given up"), given_up);
        for secondary in (0..STAMPS).filter(|stamp| *stamp != primary) {
            self.stamps[primary].until_mirrored(&self.stamps[secondary], self.account).boxed_local().await;
            let recount = self.stamps[secondary].front_end().objects().recount().boxed_local().await;
            assert_eq!(recount.unwrap().findings, [""; 0]);
        }
        self.stamps[primary].check().boxed_local().await;
        within(RECOVERY_LIMIT, "the account is gone", self.close().boxed_local()).await;
    }

    /// No clock is wrong in this trial, so the times that stamps report can be held against this.
    fn now(&self) -> Timestamp {
        self.stamps[0].world.clock(&Address::new("admin")).wall_time()
    }

    /// Pauses, and says whether there is time for more.
    async fn goes_on(&self, most_millis: usize) -> bool {
        self.pause(most_millis).await;
        !self.is_over.get()
    }

    fn count(&self, kind: &str, what: impl std::fmt::Debug) {
        self.tally.borrow_mut().add(label(kind, what), 1);
    }
}

#[test]
fn an_account_that_moves_between_failing_stamps_has_one_primary_and_loses_only_what_was_said() {
    const HAVE_FAILED: [u64; 1] = [2327];
    for seed in wasctl_host::sim::seeds(0..2).chain(HAVE_FAILED) {
        println!("seed {seed}");
        println!("{}", run(seed));
    }
}
