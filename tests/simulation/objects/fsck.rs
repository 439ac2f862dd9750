//! The check of a whole stamp, while that changes.

use std::time::Duration;

use tokio::time::sleep;
use wasctl_proto::api::work_order::{Plain, Work};
use wasctl_proto::api::{JobState, ShowJob, StartJob, WorkOrder};

use crate::harness::stamp::simulate;

#[test]
fn a_partition_that_is_split_or_merged_during_a_check_is_no_finding() {
    simulate(1, async |stamp| {
        let (client, operator) = (stamp.client("home").await, stamp.operator());
        for name in ["one", "two", "three"] {
            client.create_container(name).await.unwrap();
            client.put_blob(name, b"blob", &b"text"[..]).await.unwrap();
        }
        let reshaping = async {
            let mut whole = stamp.blob_partitions().await[0].id;
            loop {
                let [lower, upper] = stamp.partitions.split(whole, None).await.unwrap();
                whole = stamp.partitions.merge(lower, upper).await.unwrap();
            }
        };
        let checking = async {
            for nonce in 0..4 {
                let order = WorkOrder { work: Some(Work::Plain(Plain::QuickCheck.into())) };
                let mut job = operator.call(StartJob { nonce, order, bytes_a_second: None }).await.unwrap();
                while job.ended.is_none() {
                    sleep(Duration::from_millis(20)).await;
                    job = operator.call(ShowJob { id: job.id }).await.unwrap();
                }
                assert!(job.state() == JobState::Done && job.stage.ends_with("all is sound"), "{job:?}");
            }
        };
        tokio::select! {
            biased;
            () = checking => {}
            () = reshaping => {}
        }
    });
}
