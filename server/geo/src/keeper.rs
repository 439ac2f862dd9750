//! The node that serves an account's ledger sees to it: it runs the shippers, finishes orders, converts bytes and lets
//! go of moments. Two nodes may do so at once for a while, and then get in each other's way, but do no harm.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use wasctl_objects::{AccountId, Container, replica};
use wasctl_proto::{Epoch, Result};

use crate::ledger::{Duty, Ledger};
use crate::{Geo, primary};

const PERIOD: Duration = Duration::from_millis(500);
/// A stamp that knows of no other has nothing to ship.
const LONE_PERIOD: Duration = Duration::from_secs(5);
/// A moment that is no longer shown stays this long, for the reads that are under way.
const READERS_GRACE: Duration = Duration::from_secs(2);
const CONVERSION_STEP_BYTES: u64 = 64 << 20;
const CONVERSION_PASSES: usize = 4;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);

type Task = AbortOnDropHandle<Option<()>>;

pub(crate) async fn keep_all(geo: Geo) {
    let mut keepers = BTreeMap::<AccountId, Task>::new();
    loop {
        sleep(if geo.0.roles.locator().stamps().is_empty() { LONE_PERIOD } else { PERIOD }).await;
        // This looks only at the node's own memory and caches.
        let Ok(busy) = replica::busy(&geo.0.partitions).await else { continue };
        keepers.retain(|account, _| busy.binary_search(account).is_ok());
        for account in busy {
            let keeper = || Keeper { geo: geo.clone(), account, state: State::default() };
            keepers.entry(account).or_insert_with(|| Task::new(geo.0.host.spawn(keeper().run())));
        }
    }
}

struct Keeper {
    geo: Geo,
    account: AccountId,
    state: State,
}

#[derive(Default)]
struct State {
    shippers: BTreeMap<(String, Epoch), Task>,
    chore: Option<Task>,
    /// The ledger for which no moment was left to release.
    tidy: Option<Ledger>,
    /// Since when each moment has been known to be needless.
    needless: BTreeMap<String, Instant>,
}

impl Keeper {
    async fn run(mut self) {
        loop {
            if let Err(error) = self.look().await {
                tracing::info!(account = self.account.0, %error, "cannot see to an account's replication for now");
            }
            sleep(PERIOD).await;
        }
    }

    async fn look(&mut self) -> Result<()> {
        let (geo, account, state) = (&self.geo, self.account, &mut self.state);
        let ledger = geo.ledger(account).await?;
        let wanted: Vec<_> = ledger.routes().map(|(stamp, route)| (stamp.clone(), route.epoch)).collect();
        state.shippers.retain(|key, _| wanted.contains(key));
        for (stamp, epoch) in wanted {
            let start = || Task::new(geo.0.host.spawn(primary::ship(geo.clone(), account, stamp.clone(), epoch)));
            state.shippers.entry((stamp.clone(), epoch)).or_insert_with(start);
        }

        let has_chore =
            matches!(ledger.duty, Duty::Promoting { .. } | Duty::Discarding) || !ledger.converting.is_empty();
        if has_chore && state.chore.as_ref().is_none_or(Task::is_finished) {
            state.chore = Some(Task::new(geo.0.host.spawn(geo.clone().do_chores(account, ledger.clone()))));
        }

        if state.tidy.as_ref() != Some(&ledger) {
            let mut moments = geo.needless(account).await?;
            state.needless.retain(|name, _| moments.iter().any(|moment| moment.name == *name));
            state.tidy = moments.is_empty().then_some(ledger.clone());
            if !matches!(ledger.duty, Duty::Sending(_)) {
                let mut since = |name: &String| *state.needless.entry(name.clone()).or_insert_with(Instant::now);
                moments.retain(|moment| since(&moment.name).elapsed() >= READERS_GRACE);
            }
            geo.release(&moments).await?;
        }
        Ok(())
    }
}

impl Geo {
    /// For an account that may have no keeper from now on. If this fails, the moments go for lack of their anchor.
    pub(crate) async fn release_after_grace(self, account: AccountId) {
        sleep(READERS_GRACE).await;
        if let Ok(moments) = self.needless(account).await {
            self.release(&moments).await.ok();
        }
    }

    async fn do_chores(self, account: AccountId, ledger: Ledger) {
        let done = async { self.convert(account, &self.carry_out(account, ledger).await?).await };
        if let Err(error) = done.await {
            tracing::warn!(account = account.0, %error, "cannot bring an account's copy into order for now");
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }

    /// A primary converts bytes without changing any row, so a secondary has to do the same by itself.
    async fn convert(&self, account: AccountId, ledger: &Ledger) -> Result<()> {
        let is_under_way = |fence| match &ledger.duty {
            Duty::Receiving(copy) => copy.shown.is_none() || (copy.round.is_some() && fence == ledger.fence),
            _ => false,
        };
        for (&number, &fence) in ledger.converting.iter().filter(|(_, fence)| !is_under_way(**fence)) {
            let (objects, container) = (self.0.front_end.objects(), Container { account, number });
            let policy = replica::policy_at(&self.0.partitions, container, None).await?;
            let passes = if self.has_policy(&policy).await? { CONVERSION_PASSES } else { 0 };
            for _ in 0..passes {
                let strays = objects.strays(container, &policy).await?;
                if strays.is_empty() {
                    break;
                }
                let mut pass = objects.convert(container, strays.into_keys().collect(), &policy);
                while pass.step(CONVERSION_STEP_BYTES).await?.is_some() {}
            }
            let done = |ledger: &mut Ledger| {
                ledger.converting.retain(|other, found| (*other, *found) != (number, fence));
                Ok(())
            };
            self.update(account, &done).await?;
        }
        Ok(())
    }
}
