//! Checkpoints, compaction and snapshots within one partition.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::RngExt;
use tokio::time::sleep;
use wasctl_host::{Action, Trigger};
use wasctl_partition::points::COMPACT_BEFORE_MANIFEST;
use wasctl_partition::{NameRange, Row};
use wasctl_proto::{ErrorKind, Message};

use crate::script::{MAIN, Op, Rows, name, number, numbered, with_blobs};
use crate::stamp::{TUNING, address, simulate};

#[test]
fn a_partition_larger_than_its_memory_table_checkpoints_compacts_and_reloads() {
    simulate(1, 3, async |stamp| {
        let (mut model, mut counts) = (BTreeMap::new(), Vec::new());
        for round in 0..150 {
            let mut ops = Vec::new();
            for _ in 0..20 {
                let (key, deletes) = stamp.world.random(|rng| (rng.random_range(0..1500), rng.random_bool(0.2)));
                let row = with_blobs(round, 100);
                match deletes {
                    true => model.remove(&key),
                    false => model.insert(key, row.value.clone()),
                };
                ops.push(if deletes { Op::Delete(name("a"), key) } else { Op::Put(name("a"), key, row) });
            }
            stamp.write("a", &ops).await.unwrap();
            let stats = stamp.partition_of("a").await.stats.unwrap();
            assert!(
                stats.log_bytes < 3 * TUNING.log_bytes as u64 && stats.memory_bytes < 3 * TUNING.memtable_bytes as u64
            );
            counts.push(stats.checkpoints);
        }
        assert!(counts.windows(2).any(|pair| pair[1] < pair[0]), "never compacted");
        assert!(counts.iter().all(|count| *count <= 16), "{counts:?}");

        let partition = stamp.partition_of("a").await;
        assert!(partition.stats.unwrap().row_bytes > 3 * TUNING.memtable_bytes as u64);
        stamp.power_cycle().await;
        let log = stamp.streams.stream(&partition.streams[1]).await.unwrap().extents;
        assert!(log.iter().filter_map(|extent| extent.sealed_length).sum::<u64>() < 3 * TUNING.log_bytes as u64);
        for _ in 0..2 {
            let rows = stamp.rows("a").await;
            assert!(rows.iter().map(|(key, row)| (key, &row.value)).eq(&model));
            stamp.read_blobs(&rows[..100].to_vec()).await.unwrap();
            let found =
                stamp.write("a", &Vec::from_iter((0..1500).step_by(7).map(|key| Op::Get(name("a"), key)))).await;
            let expected = model.iter().filter(|(key, _)| *key % 7 == 0);
            assert!(found.unwrap().iter().flatten().map(|(key, row)| (key, &row.value)).eq(expected));
            stamp.partitions.compact(partition.id).await.unwrap();
        }
        let stats = stamp.partition_of("a").await.stats.unwrap();
        assert_eq!((stats.checkpoints, stats.log_bytes, stats.live_bytes), (1, 0, model.len() as u64 * 108));
        let rows = stamp.streams.stream(&partition.streams[2]).await.unwrap().extents;
        assert!(rows.iter().filter_map(|extent| extent.sealed_length).sum::<u64>() < stats.row_bytes * 11 / 10);
        stamp.check_all().await;
    });
}

#[test]
fn a_manifest_that_is_too_long_for_a_record_counts_once_all_its_parts_have_landed() {
    simulate(5, 3, async |stamp| {
        // A manifest has two keys for each segment, and here a segment holds two rows.
        let home = "n".repeat(3000);
        stamp
            .write(&home, &Vec::from_iter((1..=100).map(|key| Op::Put(name(&home), key, numbered(key)))))
            .await
            .unwrap();
        let partition = stamp.partition_of(&home).await;
        for _ in 0..3 {
            stamp.partitions.checkpoint(partition.id).await.unwrap();
        }
        let metadata = stamp.streams.open(&partition.streams[0], partition.epoch, 1 << 20).await.unwrap();
        let (mut bytes, mut longest) = (0, 0);
        for extent in metadata.found() {
            let mut records = stamp.streams.scan(extent.id, 0, extent.sealed_length.unwrap());
            while let Some((_, record)) = records.next().await.unwrap() {
                (bytes, longest) = (bytes + record.len(), longest.max(record.len()));
            }
        }
        assert!((300_000..700_000).contains(&bytes), "{bytes}");
        assert_eq!(longest, 4 * TUNING.segment_bytes + 1);

        metadata.append("\x02the first part of a manifest that is cut short".into()).await.unwrap();
        stamp.power_cycle().await;
        assert_eq!(stamp.keys(&home).await, Vec::from_iter(1..=100));
    });
}

#[test]
fn scans_over_runs_of_deleted_rows_find_what_is_put_among_them() {
    simulate(2, 3, async |stamp| {
        let mut model = std::collections::BTreeSet::new();
        for _ in 0..150 {
            let (start, length, from) =
                stamp.world.random(|rng| (rng.random_range(0..400), rng.random_range(0..90), rng.random_range(0..400)));
            let mut ops = vec![Op::Put(name("q"), from, numbered(0))];
            ops.extend((start..start + length).map(|key| Op::Delete(name("q"), key)));
            model.insert(from);
            model.retain(|key| !(start..start + length).contains(key));
            ops.push(Op::Scan(name("q"), start / 2, 3));
            let own = stamp.write("q", &ops).await.unwrap().pop().unwrap();
            assert!(own.iter().map(|(key, _)| key).eq(model.range(start / 2..).take(3)));
            assert!(stamp.keys("q").await.iter().eq(&model));
        }
    });
}

#[test]
fn a_snapshot_outlasts_compaction_a_split_and_a_crash_until_it_expires() {
    simulate(3, 3, async |stamp| {
        stamp.put("a", 1, numbered(1)).await;
        stamp.put("z", 1, with_blobs(1, 500)).await;
        let at = stamp.partitions.pin(MAIN, NameRange::default(), Duration::from_secs(30)).await.unwrap();
        stamp
            .write(
                "a",
                &[Op::Put(name("a"), 1, numbered(2)), Op::Put(name("a"), 2, numbered(2)), Op::Delete(name("z"), 1)],
            )
            .await
            .unwrap();
        stamp.cut_at("m").await;
        stamp.power_cycle().await;
        stamp.partitions.collect_garbage().await.unwrap();

        let run = async |ops: &[Op]| {
            stamp.partitions.call_at(&name("a"), at, Message::pack(&ops)?).await?.unpack::<Vec<Rows>>()
        };
        let read = [Op::Scan(name("a"), 0, 9), Op::Get(name("z"), 1)];
        let found = run(&read).await.unwrap();
        assert_eq!((found[0].len(), number(&found[0][0].1.value), found[1].len()), (1, 1, 1));
        stamp.read_blobs(&found[1]).await.unwrap();
        assert_eq!(run(&[Op::Put(name("a"), 3, Row::default())]).await.unwrap_err().kind, ErrorKind::Invalid);

        sleep(Duration::from_secs(30)).await;
        stamp.partitions.collect_garbage().await.unwrap();
        assert_eq!(run(&read).await.unwrap_err().kind, ErrorKind::Expired);
        let is_freed = async || stamp.read_blobs(&found[1]).await.is_err_and(|error| error.kind == ErrorKind::NotFound);
        stamp.until("the blob's disks have let go of it", is_freed).await;
    });
}

#[test]
fn a_compaction_after_a_load_does_not_claim_the_commits_that_were_replayed() {
    simulate(4, 3, async |stamp| {
        let hold_compaction_off = |times| {
            let trigger = Trigger { action: Action::Fail, after: 0, times };
            (1..=3).for_each(|node| stamp.world.pressure(&address(node)).arm(COMPACT_BEFORE_MANIFEST, trigger));
        };
        hold_compaction_off(u32::MAX);
        for key in 1..=5 {
            stamp.put("a", key, numbered(key)).await;
            stamp.partitions.checkpoint(stamp.partition_of("a").await.id).await.unwrap();
        }
        stamp.put("a", 6, numbered(6)).await;
        (1..=3).for_each(|node| stamp.crash(node));
        hold_compaction_off(0);
        stamp.restart_the_dead().await;
        let is_compacted = async || {
            let stats = stamp.partitions.list().await.into_iter().flatten().filter_map(|partition| partition.stats);
            stats.into_iter().any(|stats| stats.checkpoints == 1 && stats.memory_bytes > 0)
        };
        stamp.until("only the checkpoints are compacted", is_compacted).await;
        stamp.power_cycle().await;
        assert_eq!(stamp.keys("a").await, [1, 2, 3, 4, 5, 6]);
    });
}
