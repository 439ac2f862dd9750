//! Bills outlast the stamp on which an account was deleted.

use wasctl_billing::{Item, Payer, Period};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::change_plan::Change;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{CloseAccount, ListStamps, RemoveStamp};

use super::{prices, simulate};

#[test]
fn a_stamp_hands_over_the_ledgers_of_deleted_accounts_before_it_is_removed() {
    simulate(5, 1, async |provider| {
        let (stamps, january) = (&provider.stamps, Period::month("2027-01").unwrap());
        provider.go_to("2027-01-20").await;
        provider.plan("basic", Change::Create(prices("EUR", &[(Item::Writes, 0, 500)]))).await;
        provider.group("north").await;
        // The heir has never heard of the one, and has had a copy of the other.
        let names = ["home", "shop"];
        for name in names {
            let key = provider.open(name, 1).await;
            provider.assign(name, Some("north"), Some("basic")).await;
            provider.client(&key).put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        }
        stamps.order("shop", Kind::Replicate, Some(0)).await;
        provider.go_to("2027-01-25").await;
        for name in names {
            stamps.admin().call(CloseAccount { nonce: stamps.nonce(), name: name.into() }).await.unwrap();
        }
        // This draws the location service to the stamp that stays.
        provider.open("other", 0).await;
        provider.go_to("2027-02-02").await;
        stamps.settle().await;
        let payers = [Payer::Group("north"), Payer::Account("home"), Payer::Account("shop")];
        let bills = async || {
            let mut bills = Vec::new();
            for payer in payers {
                bills.push(wasctl_billing::bill(&provider.admin(0), payer, january).await.unwrap());
            }
            bills
        };
        let before = bills().await;
        assert!(
            before[0].is_closed && names.iter().all(|name| before[0].lines.iter().any(|line| line.account == *name))
        );

        let remove = async || stamps.admin_of(0).call(RemoveStamp { name: "s1".into(), lost: false }).await;
        let nodes_up = async || stamps.admin_of(0).call(ListStamps {}).await.unwrap().stamps[1].nodes_up;
        stamps.crash(1);
        stamps.until("the stamp is missed", async || nodes_up().await == 0).await;
        let refusal = remove().await.unwrap_err();
        assert!(refusal.kind == ErrorKind::Conflict && refusal.message.contains("bills will lack"), "{refusal}");
        stamps.restart_the_dead().await;
        stamps.until("the stamp is back", async || nodes_up().await == 1).await;

        // As by a removal that is cut short: both stamps have one of the ledgers.
        let front_end = stamps.nodes[1].latest_runs()[0].front_end.clone();
        let (own, heir) = (front_end.objects(), stamps.nodes[0].latest_runs()[0].front_end.clone());
        let first = own.estates(None).await.unwrap().remove(0);
        let page = own.read_estate(first.account, Default::default()).await.unwrap();
        heir.objects().inherit(first, page).await.unwrap();
        assert_eq!(bills().await, before);
        assert_eq!(provider.bill(payers[0], january).await, before[0]);

        remove().await.unwrap();
        stamps.crash(1);
        assert_eq!(bills().await, before);
    });
}
