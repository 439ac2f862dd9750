//! A bill is called closed only once nothing can change it.

use std::time::Duration;

use wasctl_billing::{Bill, Decimal, Item, Payer, Period, Prices};
use wasctl_geo::Account;
use wasctl_objects::terms::Edit;
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{RemoveStamp, TakeOver};
use wasctl_proto::encode;

use super::{Provider, prices, simulate};

async fn bill_at(provider: &Provider, stamp: usize, payer: Payer<'_>, month: &str) -> Bill {
    wasctl_billing::bill(&provider.admin(stamp), payer, Period::month(month).unwrap()).await.unwrap()
}

#[test]
fn a_stamp_that_may_have_missed_a_change_of_prices_closes_no_bill() {
    simulate(6, 1, async |provider| {
        let (stamps, cents) = (&provider.stamps, |cents| prices("EUR", &[(Item::Storage, 0, cents)]));
        let january = async || bill_at(&provider, 1, Payer::Account("home"), "2027-01").await;
        provider.go_to("2027-01-20").await;
        provider.plan("basic", Change::Create(cents(500))).await;
        let key = provider.open("home", 1).await;
        provider.assign("home", None, Some("basic")).await;
        provider.client(&key).put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        provider.go_to("2027-01-25").await;

        // As if the cut came just after the edit had heard from every stamp.
        stamps.cut_off(1);
        let edit =
            Edit::SetPlan { name: "basic".into(), prices: encode(&Prices::try_from(&cents(900)).unwrap()).unwrap() };
        let front_end = stamps.nodes[0].latest_runs()[0].front_end.clone();
        front_end.objects().edit_catalogue(stamps.nonce(), edit, Duration::ZERO).await.unwrap();
        provider.go_to("2027-02-02").await;
        assert!(!january().await.is_closed);

        stamps.world.heal();
        stamps.until("the bill is closed", async || january().await.is_closed).await;
        let closed = january().await;
        let storage = closed.lines.iter().filter(|line| line.item == Item::Storage);
        let charged: Vec<_> = storage.filter_map(|line| Some(line.charge.as_ref()?.price)).collect();
        assert_eq!(charged, [5, 9].map(Decimal::from));
        stamps.cut_off(1);
        assert_eq!(january().await, closed);
    });
}

#[test]
fn a_closed_bill_outlasts_a_forced_failover_and_one_that_has_lost_an_account_says_so() {
    simulate(7, 1, async |provider| {
        let (stamps, home, north) = (&provider.stamps, Payer::Account("home"), Payer::Group("north"));
        provider.go_to("2027-01-20").await;
        provider.group("north").await;
        let (key, _) = (provider.open("home", 0).await, provider.open("shop", 0).await);
        for name in ["home", "shop"] {
            provider.assign(name, Some("north"), None).await;
        }
        provider.client(&key).put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        stamps.order("home", Kind::Replicate, Some(1)).await;
        provider.go_to("2027-02-02").await;
        let january = bill_at(&provider, 0, home, "2027-01").await;
        assert!(january.is_closed && bill_at(&provider, 0, north, "2027-01").await.is_closed);

        // The secondary goes on answering, and falls behind.
        let node = stamps.nodes[0].latest_runs()[0].clone();
        let record = node.front_end.objects().account("home".into()).await.unwrap();
        let (epoch, account) = (record.standing.epoch, Account { id: record.id, name: record.name });
        node.geo.stop(&account, epoch, "s1").await.unwrap();
        provider.go_to("2027-02-10").await;
        provider.client(&key).put_blob("files", b"b", &[1; 100][..]).await.unwrap();
        provider.go_to("2027-03-02").await;
        let february = bill_at(&provider, 0, home, "2027-02").await;
        assert!(!february.is_closed);

        stamps.crash(0);
        stamps.admin_of(1).call(TakeOver {}).await.unwrap();
        assert!(stamps.order("home", Kind::ForceFailOver, None).await.kept_until.is_some());
        assert_eq!(bill_at(&provider, 1, home, "2027-01").await.lines, january.lines);
        assert_ne!(bill_at(&provider, 1, home, "2027-02").await.lines, february.lines);

        stamps.admin_of(1).call(RemoveStamp { name: "s0".into(), lost: true }).await.unwrap();
        provider.go_to("2027-03-03").await;
        assert_eq!(bill_at(&provider, 1, home, "2027-01").await, january);
        let lacking = bill_at(&provider, 1, north, "2027-01").await;
        assert_eq!((lacking.is_closed, lacking.lost), (false, vec!["shop".to_owned()]));
        assert!(bill_at(&provider, 1, north, "2027-02").await.is_closed);
    });
}
