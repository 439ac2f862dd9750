//! Split, merge and move, by an operator and by the balancer.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};
use wasctl_partition::{Balancing, Step};
use wasctl_proto::{ErrorKind, NodeId, PartitionId};

use crate::script::{Op, SIDE, name, numbered, with_blobs};
use crate::stamp::{Stamp, address, simulate};

async fn fill(stamp: &Stamp, homes: &[&str], rows: u32) {
    for home in homes {
        for start in (1..=rows).step_by(20) {
            let puts = (start..start + 20).map(|key| Op::Put(name(home), key, with_blobs(key, 200)));
            stamp.write(home, &Vec::from_iter(puts)).await.unwrap();
        }
    }
}

#[test]
fn a_split_and_a_merge_copy_nothing_and_bring_no_deleted_row_back() {
    simulate(1, 3, async |stamp| {
        fill(&stamp, &["a", "z"], 200).await;
        let whole = stamp.partition_of("a").await;
        stamp.partitions.compact(whole.id).await.unwrap();
        let before = stamp.stored_bytes().await;
        let [left, right] = stamp.partitions.split(whole.id, None).await.unwrap();
        assert_eq!(stamp.partitions.split(whole.id, None).await.unwrap(), [left, right]);
        assert!(stamp.stored_bytes().await < before + before / 20);
        let sizes = stamp.main_partitions().await.into_iter().map(|part| part.stats.unwrap().live_bytes);
        assert!(sizes.eq([200 * 208; 2]));

        // The left part still has the checkpoint in which these rows are alive.
        stamp.write("z", &Vec::from_iter((2..=200).map(|key| Op::Delete(name("z"), key)))).await.unwrap();
        stamp.partitions.compact(right).await.unwrap();
        stamp.partitions.move_to(right, NodeId(whole.server.id.0 % 3 + 1)).await.unwrap();
        let merged = stamp.partitions.merge(right, left).await.unwrap();
        assert_eq!(stamp.partitions.merge(left, right).await.unwrap(), merged);
        for _ in 0..2 {
            assert_eq!((stamp.keys("a").await.len(), stamp.keys("z").await), (200, vec![1]));
            stamp.partitions.compact(merged).await.unwrap();
        }
        stamp.read_blobs(&stamp.rows("a").await).await.unwrap();
        stamp.until("swept", async || stamp.streams.streams("").await.unwrap().len() == 8).await;
    });
}

#[test]
fn a_split_a_move_and_a_merge_survive_a_power_cut_at_any_moment() {
    simulate(2, 3, async |stamp| {
        fill(&stamp, &["a", "z"], 40).await;
        for (round, millis) in (1..).zip((10..400).step_by(20)) {
            stamp.write("a", &[Op::Count(name("a")), Op::Count(name("z"))]).await.unwrap();
            let reshape = async || {
                if stamp.main_partitions().await.len() == 1 {
                    stamp.cut_at("m").await;
                }
                let parts = stamp.main_partitions().await;
                stamp.partitions.merge(parts[0].id, parts[1].id).await.unwrap();
            };
            timeout(Duration::from_millis(millis), reshape()).await.ok();
            stamp.power_cycle().await;
            for home in ["a", "z"] {
                let rows = stamp.rows(home).await;
                assert_eq!((rows.len(), &rows[0].1), (41, &numbered(round)));
                stamp.read_blobs(&rows[..3].to_vec()).await.unwrap();
            }
            reshape().await;
        }
        stamp.check_all().await;
    });
}

#[test]
fn a_change_that_makes_no_sense_is_refused() {
    simulate(3, 3, async |stamp| {
        let (partitions, whole) = (&stamp.partitions, stamp.partition_of("a").await.id);
        assert_eq!(partitions.split(whole, None).await.unwrap_err().kind, ErrorKind::Conflict);
        assert_eq!(partitions.split(whole, Some("".into())).await.unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(partitions.split(PartitionId(99), None).await.unwrap_err().kind, ErrorKind::NotFound);
        assert_eq!(partitions.merge(whole, whole).await.unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(partitions.move_to(whole, NodeId(9)).await.unwrap_err().kind, ErrorKind::NotFound);
        let [left, _] = stamp.cut_at("m").await;
        assert_eq!(partitions.split(left, Some("x".into())).await.unwrap_err().kind, ErrorKind::Invalid);
        let side = partitions.list().await.unwrap().into_iter().find(|partition| partition.table == SIDE).unwrap();
        assert_eq!(partitions.merge(left, side.id).await.unwrap_err().kind, ErrorKind::Invalid);
        let flapping = Balancing { split_requests: 10, merge_requests: 10, ..Balancing::default() };
        assert_eq!(partitions.set_balancing(flapping).await.unwrap_err().kind, ErrorKind::Invalid);

        let down = stamp.partition_of("a").await.server.id.0 % 3 + 1;
        stamp.crash(down);
        sleep(Duration::from_secs(5)).await;
        assert_eq!(partitions.move_to(left, NodeId(down)).await.unwrap_err().kind, ErrorKind::Conflict);
    });
}

#[test]
fn a_drained_node_serves_nothing_and_the_last_cannot_be_drained() {
    simulate(4, 3, async |stamp| {
        let [left, _] = stamp.cut_at("m").await;
        for node in [1, 2] {
            stamp.partitions.set_draining(NodeId(node), true).await.unwrap();
        }
        assert!(stamp.partitions.list().await.unwrap().iter().all(|partition| partition.server.id == NodeId(3)));
        assert_eq!(stamp.partitions.move_to(left, NodeId(1)).await.unwrap_err().kind, ErrorKind::Conflict);
        assert_eq!(stamp.partitions.set_draining(NodeId(3), true).await.unwrap_err().kind, ErrorKind::Conflict);
        stamp.partitions.set_draining(NodeId(1), false).await.unwrap();
        stamp.partitions.move_to(left, NodeId(1)).await.unwrap();
    });
}

#[test]
fn a_rebalance_goes_on_past_a_large_partition_that_has_only_one_name() {
    simulate(6, 3, async |stamp| {
        let (partitions, period) = (&stamp.partitions, Duration::from_secs(2));
        let whole = stamp.partition_of("a").await.id;
        let halves = partitions.split(whole, Some("m".into())).await.unwrap();
        fill(&stamp, &["a", "x", "y"], 3).await;
        for half in halves {
            partitions.checkpoint(half).await.unwrap();
        }
        let settings = Balancing { enabled: false, period, split_bytes: 1, ..Balancing::default() };
        partitions.set_balancing(settings).await.unwrap();
        // An operator's split is left alone for ten minutes.
        (1..=3).for_each(|node| stamp.world.set_clock_error(&address(node), 601 * 1_000_000_000));
        stamp.until("planned", async || partitions.rebalance(true).await.unwrap() == halves.map(Step::Split)).await;
        assert_eq!(partitions.rebalance(false).await.unwrap(), [Step::Split(halves[1])]);
    });
}

#[test]
fn load_splits_and_spreads_a_table_and_it_merges_again_afterwards() {
    simulate(5, 3, async |stamp| {
        let period = Duration::from_secs(2);
        let settings =
            Balancing { enabled: false, period, split_requests: 50, merge_requests: 5, ..Balancing::default() };
        stamp.partitions.set_balancing(settings).await.unwrap();
        let load = join_all(["a", "b", "c", "d"].map(async |home| {
            loop {
                stamp.rows(home).await;
                sleep(Duration::from_millis(30)).await;
            }
        }));
        let spread = async {
            let whole = stamp.partition_of("a").await.id;
            stamp
                .until("planned", async || stamp.partitions.rebalance(true).await.unwrap() == [Step::Split(whole)])
                .await;
            assert_eq!(stamp.main_partitions().await.len(), 1);
            stamp.partitions.set_balancing(Balancing { enabled: true, ..settings }).await.unwrap();
            let servers = async || BTreeSet::from_iter(stamp.main_partitions().await.iter().map(|part| part.server.id));
            stamp.until("spread", async || servers().await.len() == 3).await;
            sleep(4 * period).await;
            let layout =
                async || Vec::from_iter(stamp.main_partitions().await.iter().map(|part| (part.id, part.epoch)));
            let settled = layout().await;
            sleep(6 * period).await;
            assert_eq!(layout().await, settled);
        };
        tokio::select! {
            _ = load => {}
            () = spread => {}
        }
        stamp.until("merged", async || stamp.main_partitions().await.len() == 1).await;
    });
}
