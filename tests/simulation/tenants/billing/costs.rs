//! What metering costs the stamp.

use std::time::Duration;

use tokio::time::sleep;
use wasctl_objects::ACCOUNT_TABLE;
use wasctl_partition::{Kind, Side, Table};

use super::{SETTLING, simulate};
use crate::harness::stamp::simulate as simulate_alone;

#[test]
fn writing_blobs_leaves_the_partitions_of_entities_and_messages_alone() {
    simulate_alone(5, async |stamp| {
        let client = stamp.client("home").await;
        let requests = async || -> u64 {
            let mut partitions = stamp.partitions.list().await.unwrap();
            partitions.retain(|partition| ["entity", "message"].map(Table::new).contains(&partition.table));
            partitions.iter().map(|partition| partition.stats.unwrap().requests).sum()
        };
        client.put_blob("files", b"first", &[1; 10][..]).await.unwrap();
        sleep(SETTLING).await;
        let before = requests().await;
        for n in 0..10 {
            client.put_blob("files", &[b'a' + n], &[1; 10][..]).await.unwrap();
            sleep(Duration::from_secs(1)).await;
        }
        // The quota looks at each of the two every ten seconds.
        let made = requests().await - before;
        assert!(made <= 2, "{made}");
    });
}

#[test]
fn a_ledger_grows_by_a_small_row_for_each_minute_of_activity() {
    simulate(8, 1, async |provider| {
        provider.go_to("2027-01-20T10:00").await;
        let (key, node) = (provider.open("home", 0).await, provider.stamps.nodes[0].latest_runs()[0].clone());
        let mut ranges = node.front_end.objects().account("home".into()).await.unwrap().id.ranges();
        ranges.retain(|(table, _)| *table == ACCOUNT_TABLE);
        let row_sizes = async || -> Vec<usize> {
            let rows = node.partitions.changes(&ranges, Kind::ROWS, Side::Nothing, Side::Now).next().await;
            let ledger = rows.unwrap().unwrap().into_iter().filter(|row| row.key.starts_with(b"u"));
            ledger.map(|row| row.name.bytes.len() + row.key.len() + row.new.unwrap().value.len()).collect()
        };
        provider.client(&key).put_blob("files", b"a", &[1; 100][..]).await.unwrap();
        sleep(SETTLING).await;
        let before = row_sizes().await.len();
        for time in ["01:10", "01:20", "01:30", "40:00", "40:59"] {
            provider.go_to(&format!("2027-01-20T10:{time}")).await;
            provider.client(&key).put_blob("files", time.as_bytes(), &[1; 100][..]).await.unwrap();
        }
        sleep(SETTLING).await;
        let sizes = row_sizes().await;
        assert!(sizes.len() == before + 2 && sizes.iter().all(|size| *size <= 100), "{before}, then {sizes:?}");
    });
}
