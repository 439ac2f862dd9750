//! Usage and bills, on two stamps whose calendar the test sets.

mod closing;
mod costs;
mod counting;
mod month;
mod removal;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::sleep;
use wasctl_billing::{Bill, Decimal, Figures, Item, Payer, Period, Prices, Tier};
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::{self, ChangePlan, FindBlob, PutGroup, SetTerms, TermsEdit};
use wasctl_proto::front::Client;
use wasctl_proto::{Address, Credential, Timestamp};

use crate::harness::nodes::{Shape, admin_key};
use crate::harness::stamp::simulate_world;
use crate::harness::stamps::Stamps;

/// Time enough for front ends to enter what they have counted, and for levels to be sampled.
const SETTLING: Duration = Duration::from_secs(3);
const CALENDAR_TICK: Duration = Duration::from_millis(250);

/// An item, the start of a tier, and its price in hundredths.
type Rate = (Item, u64, u64);

struct Provider {
    stamps: Stamps,
    /// The second in which every calendar stands still, or zero while they run.
    held: Arc<AtomicU64>,
}

fn simulate(seed: u64, nodes: u64, scenario: impl AsyncFnOnce(Provider)) {
    simulate_world(seed, async |world| {
        let stamps = Stamps::found(&world, Shape { nodes, racks: nodes, ..Shape::default() }, 2).await;
        let provider = Provider { stamps, held: Arc::default() };
        let (stamps, held) = (provider.stamps.clone(), provider.held.clone());
        tokio::spawn(async move {
            loop {
                set_calendars(&stamps, Timestamp(held.load(Ordering::Relaxed)));
                sleep(CALENDAR_TICK).await;
            }
        });
        Box::pin(scenario(provider)).await;
    });
}

fn set_calendars(stamps: &Stamps, time: Timestamp) {
    let error = time.0 as i64 - stamps.world.clock(&Address::new("sun")).wall_time().0 as i64;
    for node in stamps.addresses().iter().filter(|_| time.0 > 0) {
        stamps.world.set_clock_error(node, error);
    }
}

fn time(text: &str) -> Timestamp {
    Period::time(text).unwrap()
}

fn prices(currency: &str, rates: &[Rate]) -> api::Prices {
    let mut tiers = BTreeMap::<_, Vec<_>>::new();
    for &(item, above, cents) in rates {
        tiers.entry(item).or_default().push(Tier { above, price: Decimal::new(cents as i64, 2) });
    }
    (&Prices::new(currency, tiers).unwrap()).into()
}

/// One request that reads, to one front end, which has all the time that it needs.
async fn look_at(client: &Client, node: &Address) {
    let find = FindBlob { container: "files".into(), key: "absent".into() };
    client.call_at(node, find, Duration::from_mins(1)).await.unwrap();
}

impl Provider {
    /// Lets what is under way be entered, and then jumps. All that follows happens within that second of the calendar,
    /// so the test knows its moment.
    async fn go_to(&self, text: &str) {
        sleep(SETTLING).await;
        self.held.store(time(text).0, Ordering::Relaxed);
        set_calendars(&self.stamps, time(text));
    }

    fn admin(&self, stamp: usize) -> Client {
        self.stamps.connect("admin", Credential::Admin(admin_key()), stamp)
    }

    /// One whose idea of the time is new.
    fn client(&self, key: &Credential) -> Client {
        self.stamps.connect("client", key.clone(), 0)
    }

    /// With the container `files`.
    async fn open(&self, account: &str, stamp: usize) -> Credential {
        let key = self.stamps.create(account, stamp).await;
        self.client(&key).create_container("files").await.unwrap();
        key
    }

    async fn plan(&self, name: &str, change: Change) {
        let call = ChangePlan { nonce: self.stamps.nonce(), name: name.into(), change: Some(change) };
        self.admin(0).call(call).await.unwrap();
    }

    async fn group(&self, name: &str) {
        let put = PutGroup { nonce: self.stamps.nonce(), name: name.into(), is_new: true, levels: Vec::new() };
        self.stamps.admin().call(put).await.unwrap();
    }

    /// Moves the account to a group, or to a plan, or both.
    async fn assign(&self, account: &str, group: Option<&str>, plan: Option<&str>) {
        let (join, plan) = (Vec::from_iter(group.map(Into::into)), plan.map(Into::into));
        let edit = TermsEdit { leave_others: group.is_some(), join, plan, ..TermsEdit::default() };
        self.stamps.admin().call(SetTerms { nonce: self.stamps.nonce(), name: account.into(), edit }).await.unwrap();
    }

    /// Both stamps give the same, though those of an open period are not drawn up at the same instant.
    async fn bill(&self, payer: Payer<'_>, period: Period) -> Bill {
        let first = wasctl_billing::bill(&self.admin(0), payer, period).await.unwrap();
        let second = wasctl_billing::bill(&self.admin(1), payer, period).await.unwrap();
        assert_eq!(first.totals, second.totals);
        assert!(!first.is_closed || first == second);
        first
    }

    async fn figures(&self, account: &str) -> Figures {
        wasctl_billing::usage(&self.admin(0), account, Period::default(), false).await.unwrap().figures
    }
}
