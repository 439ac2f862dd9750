//! One seed's trial of a whole stamp: users and an operator at work under faults. Then the faults end, and
//! the stamp has to become whole, to agree with the models, and to give all its space back.

mod faults;
mod history;
mod messages;
mod names;
mod operator;
mod plan;
mod recovery;
mod rows;
mod shared_files;
mod snapshots;
pub(super) mod tally;
mod tenants;
mod users;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::FutureExt;
use plan::Plan;
use tally::Tally;
use tokio::time::sleep;
use wasctl_host::sim::World;
use wasctl_proto::admin::AdminClient;

use crate::harness::stamp::{Stamp, simulate_on};
use crate::trials::{Chance, together, within};

/// After the faults, how long any one step of the recovery may take, in simulated time.
const RECOVERY_LIMIT: Duration = Duration::from_secs(200);

pub(crate) struct Verdict {
    pub(crate) tally: Tally,
    /// Equal in two runs only if every message was.
    pub(crate) fingerprint: u32,
}

/// Panics unless the stamp keeps its promises.
pub(crate) fn run(seed: u64) -> Verdict {
    let plan = Plan::draw(seed);
    simulate_on(seed, plan.shape.clone(), async |stamp| {
        tracing::info!(?plan);
        let trial = Trial {
            admin: stamp.operator(),
            stamp,
            plan,
            is_over: Cell::default(),
            serial: Cell::default(),
            tally: RefCell::default(),
            harm: faults::Harm::default(),
            desk: operator::Desk::default(),
            records: users::Records::default(),
        };
        trial.conduct().await;
        let mut tally = trial.tally.take();
        tally.add_points(&trial.stamp.world);
        Verdict { tally, fingerprint: trial.stamp.world.fingerprint() }
    })
}

struct Trial {
    stamp: Stamp,
    admin: AdminClient,
    plan: Plan,
    /// Set when the time for faults is up. Everyone finishes what they are doing.
    is_over: Cell<bool>,
    serial: Cell<u32>,
    tally: RefCell<Tally>,
    harm: faults::Harm,
    desk: operator::Desk,
    records: users::Records,
}

impl Chance for Trial {
    fn world(&self) -> &World {
        &self.stamp.world
    }
}

impl Trial {
    async fn conduct(&self) {
        self.set_the_stamp_up().await;
        self.set_the_account_up().await;
        self.shuffle_partitions().await;
        self.stamp.nodes.numbers().into_iter().for_each(|node| self.keep_running(node));
        let ordeal = async {
            let end = sleep(self.plan.length).map(|()| self.is_over.set(true));
            together([end.boxed_local(), self.cause_faults().boxed_local(), self.operate().boxed_local()]).await;
            self.recover().await;
        };
        let work = within(self.plan.length + RECOVERY_LIMIT, "the users' calls return", self.serve_users());
        together([ordeal.boxed_local(), work.boxed_local()]).await;
        self.cut_all_power().await;
        within(RECOVERY_LIMIT, "all can be read", self.check_records().boxed_local()).await;
        self.check_whole().boxed_local().await;
        self.check_nothing_leaks().boxed_local().await;
    }

    /// A number above zero that this trial has not used before.
    fn fresh(&self) -> u32 {
        self.serial.update(|serial| serial + 1);
        self.serial.get()
    }

    fn count(&self, kind: &str, what: impl std::fmt::Debug) {
        self.tally.borrow_mut().add(tally::label(kind, what), 1);
    }
}
