//! Each request is counted once, and where it belongs.

use std::time::Duration;

use tokio::time::sleep;
use wasctl_billing::{Payer, Period};
use wasctl_host::sim::{Weather, seeds};
use wasctl_objects::ACCOUNT_TABLE;
use wasctl_partition::Side;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{CollectionKind, FileStatus};
use wasctl_proto::{ErrorKind, NodeId};
use wasctl_rows::{Collections, Queue};

use super::{SETTLING, look_at, simulate, time};
use crate::harness::stamp::{NODES, simulate as simulate_alone};

#[test]
fn batches_that_are_lost_late_or_repeated_count_once() {
    for seed in seeds(0..2) {
        simulate_alone(seed, async |stamp| {
            let (client, admin) = (stamp.client("home").await, stamp.admin());
            let reads =
                async || wasctl_billing::usage(&admin, "home", Period::default(), false).await.unwrap().figures.reads;
            sleep(SETTLING).await;
            let mut expected = reads().await;
            for _ in 0..4 {
                for node in stamp.nodes.addresses() {
                    look_at(&client, &node).await;
                    expected += 1;
                }
                stamp.world.set_weather(Weather { lost: 0.15, late: 0.1, repeated: 0.3 });
                sleep(Duration::from_millis(1500)).await;
                stamp.world.set_weather(Weather::default());
            }
            stamp.until("all is entered", async || reads().await >= expected).await;
            sleep(4 * SETTLING).await;
            assert_eq!(reads().await, expected, "seed {seed}");
        });
    }
}

#[test]
fn usage_is_by_container_and_names_that_are_only_tried_get_no_meter() {
    simulate_alone(1, async |stamp| {
        let client = stamp.client("home").await;
        client.create_container("gone").await.unwrap();
        client.put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        client.put_blob("gone", b"b", &[1; 20][..]).await.unwrap();
        sleep(SETTLING).await;
        client.delete_container("gone", true).await.unwrap();
        for n in 0..50 {
            assert_eq!(client.blob(&format!("none{n}"), b"a").await.unwrap_err().kind, ErrorKind::NotFound);
        }
        sleep(4 * SETTLING).await;
        let usage = wasctl_billing::usage(&client, "home", Period::default(), true).await.unwrap();
        let parts =
            usage.containers.iter().map(|part| (part.name.as_str(), part.figures.stored_bytes, part.figures.bytes_in));
        assert_eq!(parts.collect::<Vec<_>>(), [("", 0, 0), ("files", 100, 100), ("gone", 0, 20)]);
        assert_eq!(usage.containers[0].figures.reads, 50);
        assert_eq!(usage.containers.iter().map(|part| part.figures.requests).sum::<u64>(), usage.figures.requests);
    });
}

#[test]
fn an_emptying_that_a_node_could_not_enter_before_it_died_is_entered_when_it_returns() {
    simulate_alone(4, async |stamp| {
        let (client, partitions) = (stamp.client("home").await, &stamp.partitions);
        let account = stamp.front_end().account("home").await.unwrap().id;
        // A client's `usage` would take a sample.
        let entered = async || {
            let (front_end, now) = (stamp.front_end(), stamp.front_end().now());
            front_end.objects().usage(account, now..now.plus(SETTLING), None).await.unwrap().total.level.bytes
        };
        let queues = Collections::new(&client, CollectionKind::Queue);
        queues.create("jobs", FileStatus::default()).await.unwrap();
        Queue::new(&client, "jobs").send(&["four".into()]).await.unwrap();
        // Loading the partition of the account's files would have it sampled too.
        let node = stamp.blob_partitions().await[0].server.id.0 % NODES + 1;
        let (table, _) = account.ranges().pop().unwrap();
        let partition = partitions.list().await.unwrap().into_iter().find(|part| part.table == table).unwrap();
        if partition.server.id != NodeId(node) {
            partitions.move_to(partition.id, NodeId(node)).await.unwrap();
        }
        stamp.until("the message is entered", async || entered().await == 4).await;
        let mut ranges = account.ranges();
        ranges.retain(|(table, _)| *table == ACCOUNT_TABLE);
        let mut rows = partitions.changes(&ranges, wasctl_partition::Kind::ROWS, Side::Nothing, Side::Now);
        let mut ledger = rows.next().await.unwrap().unwrap();
        ledger.retain(|row| row.key.starts_with(b"u"));

        queues.delete("jobs", true).await.unwrap();
        stamp.until("the queue is freed", async || entered().await == 0).await;
        sleep(Duration::from_secs(35)).await;
        // A checkpoint needs something to save.
        let other = stamp.admin().create_account("other").await.map(|_| stamp.client("other")).unwrap().await;
        Collections::new(&other, CollectionKind::Queue).create("jobs", FileStatus::default()).await.unwrap();
        partitions.checkpoint(partition.id).await.unwrap();
        // The ledger is as if it had taken no entry meanwhile.
        partitions.apply(ledger, None).await.unwrap();
        sleep(SETTLING).await;
        assert_eq!(entered().await, 4);
        stamp.crash(node);
        stamp.restart_the_dead().await;
        stamp.until("the ledger has the account as empty", async || entered().await == 0).await;
    });
}

#[test]
fn reads_of_a_secondary_count_though_the_primary_is_away_and_all_survives_a_failover() {
    simulate(2, 1, async |provider| {
        let (stamps, key) = (&provider.stamps, provider.open("home", 0).await);
        stamps.order("home", Kind::Replicate, Some(1)).await;
        sleep(SETTLING).await;
        let (before, reader) =
            (provider.figures("home").await.reads, stamps.connect("reader", key, 1).of_secondary(None));
        let secondary = &stamps.nodes[1].addresses()[0];
        stamps.cut_off(0);
        for _ in 0..5 {
            look_at(&reader, secondary).await;
            sleep(Duration::from_secs(1)).await;
        }
        stamps.world.heal();
        stamps.order("home", Kind::FailOver, Some(1)).await;
        sleep(2 * SETTLING).await;
        assert_eq!(provider.figures("home").await.reads, before + 5);
    });
}

#[test]
fn a_closed_bill_stays_as_it_is_when_the_clock_goes_back() {
    simulate(3, 1, async |provider| {
        provider.go_to("2027-01-31T23:00").await;
        let key = provider.open("home", 0).await;
        provider.client(&key).put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        provider.go_to("2027-02-01T00:00:05").await;
        let january = Period { from: None, to: Some(time("2027-02-01")) };
        let bill = provider.bill(Payer::Account("home"), january).await;
        assert!(bill.is_closed && bill.lines[0].used == 100 * 3600, "{bill:?}");

        provider.go_to("2027-01-31T23:30").await;
        (0..2).for_each(|stamp| provider.stamps.crash(stamp));
        provider.stamps.restart_the_dead().await;
        provider.client(&key).put_blob("files", b"b", &[1; 100][..]).await.unwrap();
        provider.go_to("2027-02-02").await;
        assert_eq!(provider.bill(Payer::Account("home"), january).await, bill);
        assert_eq!(provider.figures("home").await.bytes_in, 100);
    });
}
