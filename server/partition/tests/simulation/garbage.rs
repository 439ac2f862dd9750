//! Garbage collection, and the check of a partition.

use std::time::Duration;

use futures::future::{join, join_all};
use tokio::time::sleep;
use wasctl_host::{Action, Trigger};
use wasctl_partition::{NameRange, Row, points};
use wasctl_proto::{Epoch, ErrorKind};
use wasctl_stream::{Copies, DEFAULT_POLICY, Policy};

use crate::script::{MAIN, Op, name, numbered, with_blobs};
use crate::stamp::{Stamp, address, simulate};

/// Stores rows 1 to `rows` of 10,000 bytes each, through an upload stream that is then deleted.
async fn upload_rows(stamp: &Stamp, home: &str, rows: u32, policy: &str) {
    let upload = stamp.streams.open_blobs("upload", Epoch(1), 100_000, policy).await.unwrap();
    for key in 1..=rows {
        stamp.put(home, key, Stamp::upload(&upload, with_blobs(key, 10_000)).await.unwrap()).await;
    }
    upload.delete().await.unwrap();
}

#[test]
fn collection_frees_what_was_deleted_and_keeps_the_rest_under_its_policy() {
    simulate(1, 3, async |stamp| {
        stamp.streams.set_policy("two", Policy { copies: Copies::Total(2), ..Policy::default() }).await.unwrap();
        upload_rows(&stamp, "a", 60, "two").await;
        for key in 1..=30 {
            stamp.put("b", key, with_blobs(key, 10_000)).await;
        }
        stamp.cut_at("m").await;
        // One row in ten survives, and some of those move to another partition.
        let doomed = (1..=60).filter(|key| key % 10 > 0);
        let mut ops: Vec<_> = doomed.flat_map(|key| ["a", "b"].map(|home| Op::Delete(name(home), key))).collect();
        ops.extend([10, 20].map(|key| Op::Rename(name("a"), key, name("z"))));
        stamp.write("a", &ops).await.unwrap();

        assert!(stamp.stored_bytes().await > 900_000);
        let collected = stamp.partitions.collect_garbage().await.unwrap();
        assert!(collected.freed_bytes > 750_000 && collected.copied_bytes == 90_000, "{collected:?}");
        assert!(stamp.stored_bytes().await < 130_000);
        stamp.power_cycle().await;
        for (home, count, policy) in [("a", 4, "two"), ("b", 3, DEFAULT_POLICY), ("z", 2, "two")] {
            let rows = stamp.rows(home).await;
            stamp.read_blobs(&rows).await.unwrap();
            let extent = stamp.streams.extent(rows[0].1.blobs[0].span().unwrap().extent()).await.unwrap();
            assert_eq!((rows.len(), &extent.policy[..]), (count, policy));
        }
        assert_eq!(stamp.partitions.collect_garbage().await.unwrap().copied_bytes, 0);
        stamp.check_all().await;
    });
}

#[test]
fn an_upload_is_safe_while_its_stream_lists_it_and_cannot_be_committed_afterwards() {
    simulate(2, 3, async |stamp| {
        let upload = stamp.streams.open_blobs("upload", Epoch(1), 100_000, DEFAULT_POLICY).await.unwrap();
        let mut rows = Vec::new();
        for seed in 0..3 {
            rows.push(Stamp::upload(&upload, with_blobs(seed, 1000)).await.unwrap());
        }
        for row in &rows[..2] {
            stamp.put("a", 1, row.clone()).await;
            stamp.read_blobs(&stamp.rows("a").await).await.unwrap();
            stamp.put("a", 1, numbered(0)).await;
            stamp.partitions.collect_garbage().await.unwrap();
        }
        upload.delete().await.unwrap();
        assert_eq!(
            stamp.write("a", &[Op::Put(name("a"), 1, rows.remove(2))]).await.unwrap_err().kind,
            ErrorKind::Expired
        );
        assert_eq!(stamp.rows("a").await, [(1, numbered(0))]);
    });
}

#[test]
fn an_intent_keeps_the_extents_that_it_was_prepared_with_while_their_bytes_move() {
    simulate(6, 3, async |stamp| {
        stamp.cut_at("m").await;
        upload_rows(&stamp, "z", 1, DEFAULT_POLICY).await;
        let (partitions, row) = (&stamp.partitions, stamp.rows("z").await.remove(0).1);
        let (extent, names) = (row.blobs[0].span().unwrap().extent(), NameRange::only("z".into()));
        let slow = Trigger { action: Action::Delay(Duration::from_secs(5)), after: 0, times: 1 };
        (1..=3).for_each(|node| stamp.world.pressure(&address(node)).arm(points::TWO_PHASE_AFTER_PREPARE, slow));
        let moving = async {
            stamp.until("prepared", async || stamp.world.reached(points::TWO_PHASE_AFTER_PREPARE).fired > 0).await;
            let mut pass = partitions.evacuate(MAIN, names.clone(), [extent].into(), DEFAULT_POLICY);
            assert_eq!(pass.step(u64::MAX).await.unwrap(), Some(10_000));
            assert_eq!(partitions.usage_of(MAIN, &names).await.unwrap().get(&extent), Some(&10_000));
            partitions.collect_garbage().await.unwrap();
        };
        join(stamp.write("a", &[Op::Put(name("z"), 2, row)]), moving).await.0.unwrap();
        partitions.collect_garbage().await.unwrap();
        assert_eq!(stamp.keys("z").await, [1, 2]);
        stamp.read_blobs(&stamp.rows("z").await).await.unwrap();
        stamp.check_all().await;
    });
}

#[test]
fn a_move_in_many_steps_does_not_pile_up_the_segments_that_it_replaces() {
    simulate(7, 3, async |stamp| {
        let padded = |row: Row| Row { value: [&row.value[..], &[0; 200]].concat().into(), ..row };
        let ops = Vec::from_iter((1..=60).map(|key| Op::Put(name("a"), key, padded(with_blobs(key, 30)))));
        stamp.write("a", &ops).await.unwrap();
        let (partitions, all) = (&stamp.partitions, NameRange::default());
        let victims = partitions.usage_of(MAIN, &all).await.unwrap().into_keys().collect();
        let (mut pass, mut steps) = (partitions.evacuate(MAIN, all, victims, DEFAULT_POLICY), 0);
        while pass.step(1).await.unwrap().is_some() {
            steps += 1;
        }
        stamp.power_cycle().await;
        let rows = stamp.streams.stream(&stamp.partition_of("a").await.streams[2]).await.unwrap().extents;
        let stored: u64 = rows.iter().filter_map(|extent| extent.sealed_length).sum();
        assert!(steps >= 60 && stored < 110_000, "{stored} bytes after {steps} steps");
        stamp.read_blobs(&stamp.rows("a").await).await.unwrap();
    });
}

#[test]
fn collections_that_sweep_the_same_retired_streams_all_succeed() {
    simulate(8, 3, async |stamp| {
        for at in ["f", "m", "t"] {
            stamp.partitions.split(stamp.partition_of(at).await.id, Some(at.into())).await.unwrap();
            let retired = stamp.partition_of(at).await.id;
            stamp.partitions.merge(stamp.partition_of("a").await.id, retired).await.unwrap();
            // As a server leaves it that has not heard of the merge yet.
            let late = format!("partition/{retired}/copies");
            stamp.streams.open(&late, Epoch(u64::MAX), 100_000).await.ok();
            for collected in join_all([(); 4].map(|()| stamp.partitions.collect_garbage())).await {
                collected.unwrap();
            }
            assert_eq!(stamp.streams.stream(&late).await.unwrap_err().kind, ErrorKind::NotFound);
        }
    });
}

#[test]
fn the_check_names_the_rows_whose_bytes_are_lost() {
    simulate(3, 3, async |stamp| {
        upload_rows(&stamp, "a", 12, DEFAULT_POLICY).await;
        stamp.check_all().await;
        let extent_of = |row: &Row| row.blobs[0].span().unwrap().extent();
        let rows = stamp.rows("a").await;
        let lost = extent_of(&rows[11].1);
        lose(&stamp, lost).await;
        assert_eq!(stamp.read_blobs(&rows).await.unwrap_err().kind, ErrorKind::Damaged);

        let id = stamp.partition_of("a").await.id;
        stamp.until("found", async || !stamp.partitions.check(id).await.unwrap().is_empty()).await;
        let named = stamp
            .partitions
            .check(id)
            .await
            .unwrap()
            .into_iter()
            .map(|problem| crate::script::number(&problem.row.unwrap().1));
        assert!(named.eq(rows.iter().filter(|(_, row)| extent_of(row) == lost).map(|(key, _)| *key)));
    });
}

#[test]
fn a_lost_checkpoint_is_an_error_and_never_an_absent_row() {
    simulate(4, 3, async |stamp| {
        stamp.put("a", 1, numbered(1)).await;
        let partition = stamp.partition_of("a").await;
        stamp.partitions.compact(partition.id).await.unwrap();
        lose(&stamp, stamp.streams.stream(&partition.streams[2]).await.unwrap().extents[0].id).await;
        assert_eq!(stamp.write("a", &[Op::Get(name("a"), 1)]).await.unwrap_err().kind, ErrorKind::Damaged);
        assert_eq!(stamp.partitions.check(partition.id).await.unwrap()[0].row, None);
    });
}

#[test]
fn a_full_stamp_refuses_more_but_reads_deletes_restarts_and_collects() {
    simulate(5, 3, async |stamp| {
        (1..=3).for_each(|node| stamp.world.raw_disk(&address(node), "data").set_capacity(3 << 20));
        let put = async |key| stamp.write("a", &[Op::Put(name("a"), key, with_blobs(key, 30_000))]).await;
        let mut rows = 0;
        let refusal = loop {
            match put(rows).await {
                Ok(_) => rows += 1,
                Err(error) => break error,
            }
            sleep(Duration::from_millis(400)).await;
        };
        assert_eq!(refusal.kind, ErrorKind::NoSpace);
        assert!((60..95).contains(&rows), "{rows}");
        stamp.power_cycle().await;
        assert_eq!(stamp.keys("a").await.len() as u32, rows);
        stamp.write("a", &Vec::from_iter((1..rows).map(|key| Op::Delete(name("a"), key)))).await.unwrap();
        stamp.partitions.collect_garbage().await.unwrap();
        stamp.until("writable", async || put(1).await.is_ok()).await;
        stamp.read_blobs(&stamp.rows("a").await).await.unwrap();
    });
}

/// Overwrites every copy of an extent.
pub(crate) async fn lose(stamp: &Stamp, extent: wasctl_proto::ExtentId) {
    for copy in stamp.streams.extent(extent).await.unwrap().copies {
        let disk = stamp.world.raw_disk(&address(copy.node.0), "data");
        disk.damage(copy.path.file_name().unwrap().to_str().unwrap(), |bytes| bytes.fill(0));
    }
}
