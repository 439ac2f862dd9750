//! February 2027, with all that can happen to an account in it. The bill is worked out here from the script alone.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::TryStreamExt;
use tokio::time::sleep;
use wasctl_billing::{Bill, Item, Payer, Period};
use wasctl_host::sim::seeds;
use wasctl_objects::ACCOUNT_TABLE;
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{CloseAccount, DeleteGroup, JobState, ListBlobs};
use wasctl_proto::{Credential, ErrorKind};

use super::{Provider, Rate, SETTLING, look_at, prices, simulate, time};
use crate::harness::stamp::content;

const KIB: u64 = 1 << 10;
const FEBRUARY_SECONDS: u128 = 28 * 86_400;

// The prices are high, so that little traffic makes a difference in the last place.
const BASIC: &[Rate] = &[
    (Item::Storage, 0, 900_001),
    (Item::Storage, 300 * KIB, 700_003),
    (Item::Objects, 0, 5_000_000),
    (Item::Reads, 0, 0),
    (Item::Reads, 5, 4001),
    (Item::Writes, 0, 50_003),
    (Item::BytesOut, 0, 1_200_007),
];
const BULK: &[Rate] = &[
    (Item::Storage, 0, 600_011),
    (Item::Storage, 400 * KIB, 300_007),
    (Item::Reads, 0, 3001),
    (Item::Reads, 30, 1009),
    (Item::Lists, 0, 70_001),
    (Item::Deletes, 0, 9001),
    (Item::BytesIn, 0, 100_003),
];
const CHEAPER_BULK: &[Rate] = &[(Item::Storage, 0, 200_003), (Item::Reads, 0, 503), (Item::Writes, 0, 20_011)];

/// Until when it holds, who pays, the currency and the prices.
type Deal = (&'static str, &'static str, &'static str, &'static [Rate]);

/// Joined stamps give each other two seconds' notice of new prices.
const HOME: &[Deal] = &[
    ("2027-02-10T13:37:21", "north", "EUR", BASIC),
    ("2027-02-15T08:00:59", "north", "USD", BULK),
    ("2027-02-24T17:45:12", "south", "USD", BULK),
    ("2027-03-01", "south", "USD", CHEAPER_BULK),
];
const SHOP: &[Deal] = &[("2027-03-01", "south", "EUR", BASIC)];

/// An account, and a diary of what it does.
struct Tenant<'a> {
    provider: &'a Provider,
    name: &'static str,
    key: Credential,
    blobs: BTreeMap<&'static str, u64>,
    /// The second, the item, and how much of it was used. For what is stored, by how much that changed.
    diary: Vec<(u64, Item, i64)>,
}

fn second(text: &str) -> u64 {
    time(text).0 / 1_000_000_000
}

impl<'a> Tenant<'a> {
    async fn open(provider: &'a Provider, name: &'static str, stamp: usize) -> Self {
        Self { provider, name, key: provider.open(name, stamp).await, blobs: BTreeMap::new(), diary: Vec::new() }
    }

    fn note(&mut self, used: &[(Item, i64)]) {
        let now = self.provider.held.load(std::sync::atomic::Ordering::Relaxed) / 1_000_000_000;
        self.diary.extend(used.iter().map(|&(item, amount)| (now, item, amount)));
    }

    /// Each of these looks the blob up first.
    async fn put(&mut self, name: &'static str, size: u64) {
        let bytes = content(size, size as usize);
        self.provider.client(&self.key).put_blob("files", name.as_bytes(), &bytes[..]).await.unwrap();
        self.blobs.insert(name, size);
        let size = size as i64;
        self.note(&[
            (Item::Reads, 1),
            (Item::Writes, 1),
            (Item::BytesIn, size),
            (Item::Storage, size),
            (Item::Objects, 1),
        ]);
    }

    async fn get(&mut self, name: &str) {
        let client = self.provider.client(&self.key);
        let blob = client.blob("files", name.as_bytes()).await.unwrap();
        client.read_blob(&blob).try_collect::<Vec<_>>().await.unwrap();
        self.note(&[(Item::Reads, 2), (Item::BytesOut, self.blobs[name] as i64)]);
    }

    /// Its bytes count until they are freed, so the calendar stands still for that long.
    async fn delete(&mut self, name: &str) {
        self.provider.client(&self.key).delete_blob("files", name.as_bytes()).await.unwrap();
        self.note(&[(Item::Reads, 1), (Item::Deletes, 1)]);
        sleep(2 * SETTLING).await;
        let size = self.blobs.remove(name).unwrap() as i64;
        self.note(&[(Item::Storage, -size), (Item::Objects, -1)]);
    }

    async fn list(&mut self) {
        let list = ListBlobs { container: "files".into(), ..ListBlobs::default() };
        self.provider.client(&self.key).call(list).await.unwrap();
        self.note(&[(Item::Lists, 1)]);
    }

    /// From the start of February until a time.
    fn used(&self, item: Item, until: &str) -> u128 {
        let (start, until) = (second("2027-02-01"), second(until));
        let weight = |at: u64| match item {
            Item::Storage | Item::Objects => until.saturating_sub(at.max(start)),
            _ => u64::from((start..until).contains(&at)),
        };
        let own = self.diary.iter().filter(|entry| entry.1 == item);
        own.map(|&(at, _, amount)| i128::from(amount) * i128::from(weight(at))).sum::<i128>() as u128
    }

    fn expected(&self, deals: &[Deal]) -> Vec<Owed> {
        let (mut owed, mut from) = (Vec::new(), "2027-02-01");
        for &(until, group, currency, rates) in deals {
            for item in Item::ALL {
                let (seconds, unit) = match item {
                    Item::Storage => (FEBRUARY_SECONDS, 1 << 30),
                    Item::Objects => (FEBRUARY_SECONDS, 1_000_000),
                    Item::BytesIn | Item::BytesOut => (1, 1 << 30),
                    _ => (1, 1000),
                };
                let (mut done, end) = (self.used(item, from), self.used(item, until));
                while done < end {
                    let tiers = || {
                        rates.iter().filter(|rate| rate.0 == item).map(|rate| (u128::from(rate.1) * seconds, rate.2))
                    };
                    let cents = tiers().rfind(|tier| tier.0 <= done).map_or(0, |tier| u128::from(tier.1));
                    let used = tiers().find(|tier| tier.0 > done).map_or(end, |tier| tier.0.min(end)) - done;
                    let millionths = (2 * used * cents * 10_000 / (unit * seconds)).div_ceil(2);
                    let (account, group, currency) = (self.name.into(), group.into(), currency.into());
                    owed.push(Owed { account, group, item, used, millionths, currency });
                    done += used;
                }
            }
            from = until;
        }
        owed
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Owed {
    account: String,
    group: String,
    item: Item,
    used: u128,
    millionths: u128,
    currency: String,
}

fn assert_is(bill: &Bill, expected: &[Owed]) {
    let owed = bill.lines.iter().cloned().map(|line| {
        let (charge, group) = (line.charge.unwrap(), line.group.unwrap());
        let millionths = charge.amount.to_string().replace('.', "").parse().unwrap();
        Owed { account: line.account, group, item: line.item, used: line.used, millionths, currency: charge.currency }
    });
    assert_eq!(owed.collect::<Vec<_>>(), expected);
    let mut sums = BTreeMap::<_, u128>::new();
    expected.iter().for_each(|owed| *sums.entry(&owed.currency).or_default() += owed.millionths);
    let cents = sums.into_iter().map(|(currency, sum)| (currency, (sum + 5000) / 10_000));
    let due: Vec<_> = cents.map(|(currency, cents)| format!("{}.{:02} {currency}", cents / 100, cents % 100)).collect();
    assert_eq!(bill.totals.iter().map(|total| format!("{} {}", total.due, total.currency)).collect::<Vec<_>>(), due);
}

/// The node that has the ledger dies while another has requests to enter.
async fn crash(home: &mut Tenant<'_>) {
    let (stamps, client) = (&home.provider.stamps, home.provider.client(&home.key));
    let keeper = stamps.nodes[0].latest_runs()[0].partitions.server_of(&ACCOUNT_TABLE.name("i")).unwrap();
    let survivor = stamps.nodes[0].addresses().into_iter().find(|node| *node != keeper).unwrap();
    for round in 0..12 {
        look_at(&client, &survivor).await;
        if round == 5 {
            stamps.world.crash(&keeper);
        }
    }
    stamps.restart_the_dead().await;
    home.note(&[(Item::Reads, 12)]);
}

/// It is read all the while, so requests are counted on a stamp that can no longer enter them.
async fn migrate(home: &mut Tenant<'_>) {
    let stamps = home.provider.stamps.clone();
    let moving = tokio::spawn(async move { stamps.order("home", Kind::Migrate, Some(1)).await });
    while !moving.is_finished() {
        home.get("small").await;
        sleep(Duration::from_millis(150)).await;
    }
    assert_eq!(moving.await.unwrap().state(), JobState::Done);
}

#[test]
fn a_scripted_month_gives_the_bill_that_its_script_does() {
    seeds(1..2).for_each(month);
}

fn month(seed: u64) {
    simulate(seed, 3, async |provider| {
        let february = Period::month("2027-02").unwrap();
        provider.go_to("2027-01-29T12:00:00").await;
        provider.plan("basic", Change::Create(prices("EUR", BASIC))).await;
        provider.plan("bulk", Change::Create(prices("USD", BULK))).await;
        futures::join!(provider.group("north"), provider.group("south"));
        let (mut home, mut shop) = (Tenant::open(&provider, "home", 0).await, Tenant::open(&provider, "shop", 1).await);
        provider.assign("home", Some("north"), Some("basic")).await;
        provider.assign("shop", Some("south"), Some("basic")).await;
        home.put("old", 700 * KIB).await;
        shop.put("stock", 123_457).await;

        provider.go_to("2027-02-03T09:15:07").await;
        home.put("small", 1001).await;
        home.get("old").await;
        shop.get("stock").await;
        provider.go_to("2027-02-07T23:59:59").await;
        crash(&mut home).await;

        // Requests come just before each change and just after it, within the same minute.
        provider.go_to("2027-02-10T13:37:20").await;
        home.put("large", 400 * KIB).await;
        provider.go_to("2027-02-10T13:37:21").await;
        provider.assign("home", None, Some("bulk")).await;
        home.list().await;
        home.get("large").await;
        provider.go_to("2027-02-15T08:00:31").await;
        home.delete("old").await;
        provider.go_to("2027-02-15T08:00:59").await;
        let so_far = provider.bill(Payer::Account("home"), Period::default()).await;
        assert!(!so_far.is_closed);
        assert_is(&so_far, &home.expected(&HOME[..2]));
        provider.assign("home", Some("south"), None).await;
        home.put("later", 77_777).await;

        provider.go_to("2027-02-20T03:00:00").await;
        let first_half = Period { from: None, to: Some(time("2027-02-15T08:01")) };
        let early = provider.bill(Payer::Account("home"), first_half).await;
        migrate(&mut home).await;
        provider.go_to("2027-02-24T17:45:10").await;
        home.list().await;
        provider.plan("bulk", Change::Set(prices("USD", CHEAPER_BULK))).await;
        provider.go_to("2027-02-24T17:45:13").await;
        home.put("last", 5000).await;
        shop.put("more", 250_001).await;

        provider.go_to("2027-03-01T00:00:03").await;
        home.put("march", 9).await;
        let all = [home.expected(HOME), shop.expected(SHOP)].concat();
        let payers = [Payer::Account("home"), Payer::Account("shop"), Payer::Group("north"), Payer::Group("south")];
        let mut bills = Vec::new();
        for payer in payers {
            let is_its = |owed: &&Owed| [Payer::Account(&owed.account), Payer::Group(&owed.group)].contains(&payer);
            let bill = provider.bill(payer, february).await;
            assert!(bill.is_closed);
            assert_is(&bill, &all.iter().filter(is_its).cloned().collect::<Vec<_>>());
            bills.push(bill);
        }
        assert_eq!(provider.bill(Payer::Account("home"), first_half).await, early);

        let fsck = provider.stamps.nodes[1].latest_runs()[0].front_end.objects().recount().await.unwrap();
        assert_eq!(fsck.findings, [""; 0]);
        for tenant in [&home, &shop] {
            let (usage, counted) = (provider.figures(tenant.name).await, fsck.counted[tenant.name]);
            assert_eq!((usage.stored_bytes, usage.objects), (counted.bytes, counted.objects));
            assert_eq!(usage.stored_bytes, tenant.blobs.values().sum::<u64>());
        }

        let own = provider.client(&home.key);
        assert_eq!(wasctl_billing::bill(&own, payers[0], february).await.unwrap(), bills[0]);
        for other in &payers[1..] {
            assert_eq!(wasctl_billing::bill(&own, *other, february).await.unwrap_err().kind, ErrorKind::Denied);
        }

        provider.go_to("2027-03-05").await;
        let (admin, nonce) = (provider.stamps.admin(), || provider.stamps.nonce());
        for name in ["home", "shop"] {
            admin.call(CloseAccount { nonce: nonce(), name: name.into() }).await.unwrap();
        }
        for (group, plan) in [("north", "basic"), ("south", "bulk")] {
            admin.call(DeleteGroup { nonce: nonce(), name: group.into() }).await.unwrap();
            provider.plan(plan, Change::Delete(true)).await;
        }
        provider.open("home", 0).await;
        provider.go_to("2027-04-09").await;
        for (payer, bill) in payers.into_iter().zip(bills) {
            assert_eq!(provider.bill(payer, february).await, bill);
        }
        assert_eq!(provider.figures("shop").await, Default::default());
    });
}
