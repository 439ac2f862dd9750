//! Policies, repair, scrubs, drains and rebalancing.

use std::collections::BTreeSet;
use std::time::Duration;

use wasctl_host::sim;
use wasctl_proto::{Epoch, ErrorKind, NodeId};
use wasctl_stream::{Chore, Copies, DEFAULT_POLICY, Policy, Settings, Strategy, Target, WriteLevel};

use crate::stamp::{Stamp, address, file_name};

fn copies(copies: usize) -> Policy {
    Policy { copies: Copies::Total(copies), ..Policy::default() }
}

#[test]
fn a_lost_node_is_repaired_elsewhere_and_tidied_when_it_returns() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 4).await;
        let written = stamp.write_blobs(DEFAULT_POLICY, 20, 60_000).await;
        stamp.crash(2);
        stamp.until_survey("noticed", |survey| survey.degraded_extents > 0).await;
        stamp.until_survey("repaired", |survey| survey.degraded_extents == 0).await;
        stamp.boot(2).await.unwrap();
        stamp.until_tidy(1..=4).await;
        assert_eq!(stamp.stored_bytes(2), 0);
        stamp.check(&written).await;
    });
}

#[test]
fn repair_takes_the_fewest_copies_first() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 7).await;
        stamp.write_blobs(DEFAULT_POLICY, 40, 1).await;
        [4, 5].into_iter().for_each(|node| stamp.crash(node));
        stamp.until_survey("noticed", |survey| survey.nodes.iter().filter(|node| !node.up).count() == 2).await;
        let mut margins = Vec::new();
        for task in stamp.streams.plan(Chore::Repair).await.unwrap() {
            margins.push(stamp.streams.extent(task.extent).await.unwrap().margin.unwrap());
        }
        assert!(margins.is_sorted() && margins.contains(&0) && margins.contains(&1), "{margins:?}");
    });
}

#[test]
#[ignore = "too slow for a debug build; tests/benchmarks/managers runs it"]
fn repair_at_scale_finds_the_fewest_copies_among_more_extents_than_one_look_covers() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 7).await;
        let writer = stamp.streams.open_blobs("many", Epoch(1), 1, DEFAULT_POLICY).await.unwrap();
        let written = stamp.write(&writer, 3000, 100).await;
        writer.seal().await.unwrap();
        stamp.until_healthy().await;
        [4, 5].into_iter().for_each(|node| stamp.crash(node));
        stamp.until_survey("noticed", |survey| survey.nodes.iter().filter(|node| !node.up).count() == 2).await;
        let before = stamp.streams.survey().await.unwrap();
        assert_eq!((before.extents, before.margin), (3000, 0));
        stamp.until_survey("out of danger", |survey| survey.margin > 0).await;
        let left = stamp.streams.survey().await.unwrap().degraded_extents;
        assert!(left > before.degraded_extents / 3, "{left} of {}", before.degraded_extents);
        stamp.until_survey("repaired", |survey| survey.degraded_extents + survey.backlog == 0).await;
        stamp.check(&written).await;
    });
}

#[test]
fn rot_is_found_by_a_scrub_on_order_and_unasked() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let (id, _) = stamp.write_one_extent(5).await;
        stamp.until_tidy(1..=3).await;
        let copy = &stamp.streams.extent(id).await.unwrap().copies[1];
        let whole = stamp.contents(copy);
        stamp.rot(copy, |length| length / 2);
        assert_eq!(stamp.run(Chore::Scrub).await.unwrap(), (1, 1));
        assert!(stamp.contents(copy) == whole);
        // The node still has the file open.
        stamp.disk(copy.node.0).lose_file(file_name(copy));
        assert_eq!(stamp.run(Chore::Scrub).await.unwrap(), (1, 1));
        assert!(stamp.contents(copy) == whole);
        stamp.rot(copy, |length| length / 2);
        stamp
            .streams
            .set_settings(Settings { scrub_period: Duration::from_secs(40), ..Settings::default() })
            .await
            .unwrap();
        stamp.until_tidy(1..=3).await;
    });
}

#[test]
fn a_change_of_policy_converts_what_is_there_and_keeps_the_good_copy() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 4).await;
        stamp.streams.set_policy("few", copies(2)).await.unwrap();
        let written = stamp.write_blobs("few", 4, u64::MAX).await;
        for wanted in [4, 1] {
            stamp.until_tidy(1..=4).await;
            stamp.extents().await[0].copies.iter().rev().skip(1).for_each(|copy| stamp.rot(copy, |_| 10));
            stamp.streams.set_policy("few", copies(wanted)).await.unwrap();
            stamp.run(Chore::Repair).await.unwrap();
            assert_eq!(stamp.extents().await[0].copies.len(), wanted);
            stamp.run(Chore::Scrub).await.unwrap();
            stamp.check(&written).await;
        }
        let refusal = stamp.streams.set_policy("few", copies(5)).await.unwrap_err();
        assert!(refusal.message.contains("needs 5 nodes and there are 4"), "{refusal}");
        assert_eq!(stamp.streams.set_policy("none", copies(0)).await.unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(stamp.streams.delete_policy("few").await.unwrap_err().kind, ErrorKind::Conflict);
    });
}

#[test]
fn the_write_level_says_how_few_copies_will_do() {
    for (level, broken, is_written) in
        [(WriteLevel::All, 1, false), (WriteLevel::Quorum, 1, true), (WriteLevel::One, 2, true)]
    {
        sim::run(1, async |world| {
            let stamp = Stamp::start(&world, 3).await;
            stamp.streams.set_policy("level", Policy { level, ..Policy::default() }).await.unwrap();
            (1..=broken).for_each(|node| stamp.disk(node).set_broken(true));
            let writer = stamp.streams.open_blobs("blobs", Epoch(1), 1 << 20, "level").await.unwrap();
            assert_eq!(writer.append(stamp.record(10)).await.is_ok(), is_written, "{level:?}");
        });
    }
}

#[test]
fn copies_go_to_the_data_centres_that_the_policy_names() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let split = Policy {
            copies: Copies::PerDataCentre([("dc1".into(), 1), ("far".into(), 2)].into()),
            ..Policy::default()
        };
        assert_eq!(stamp.streams.set_policy("split", split.clone()).await.unwrap_err().kind, ErrorKind::Conflict);
        stamp.streams.set_policy("split", copies(3)).await.unwrap();
        stamp.write_blobs("split", 3, 1).await;
        for node in 11..=13 {
            stamp.add(node).await;
        }
        stamp.until_survey("grown", |survey| survey.nodes.len() == 6).await;
        stamp.streams.set_policy("split", split).await.unwrap();
        stamp.write_blobs("split", 3, 1).await;
        stamp.run(Chore::Repair).await.unwrap();
        for extent in stamp.extents().await {
            assert_eq!((extent.copies.len(), extent.copies.iter().filter(|copy| copy.node.0 > 10).count()), (3, 2));
        }
    });
}

#[test]
fn one_node_grows_into_three_copies() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 1).await;
        let writer = stamp.streams.open("log", Epoch(1), 1 << 20).await.unwrap();
        let written = stamp.write(&writer, 5, 1000).await;
        stamp.add(2).await;
        stamp.add(3).await;
        stamp.until("copied", async || stamp.extents().await[0].margin == Some(2)).await;
        stamp.disk(1).set_broken(true);
        stamp.check(&written).await;
    });
}

#[test]
fn a_drained_node_is_empty_and_stays_away_once_removed() {
    sim::run(1, async |world| {
        let (stamp, target) = (Stamp::start(&world, 4).await, Target::Node(NodeId(4)));
        let writer = stamp.streams.open("log", Epoch(1), 30_000).await.unwrap();
        let mut written = stamp.write(&writer, 30, 20_000).await;
        assert_eq!(stamp.streams.remove(target).await.unwrap_err().kind, ErrorKind::Conflict);
        stamp.streams.drain(target).await.unwrap();
        assert_eq!(stamp.streams.drain(Target::Node(NodeId(3))).await.unwrap_err().kind, ErrorKind::Conflict);
        assert!(stamp.run(Chore::Drain(target)).await.unwrap().0 > 0);
        written.extend(stamp.write(&writer, 10, 20_000).await);
        assert!(
            stamp
                .extents()
                .await
                .iter()
                .all(|extent| extent.margin == Some(2) && extent.copies.iter().all(|copy| copy.node.0 != 4))
        );
        stamp.streams.remove(target).await.unwrap();
        stamp.boot(4).await.unwrap();
        tokio::time::sleep(Duration::from_secs(5)).await;
        assert_eq!(stamp.streams.members().await.unwrap().len(), 3);
        stamp.check(&written).await;
    });
}

#[test]
fn the_last_copy_is_not_removed() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        stamp.streams.set_policy("one", copies(1)).await.unwrap();
        stamp.write_blobs("one", 1, 1).await;
        let node = stamp.extents().await[0].copies[0].node;
        stamp.crash(node.0);
        stamp.until_survey("noticed", |survey| survey.unavailable_extents == 1).await;
        assert_eq!(stamp.streams.remove(Target::Node(node)).await.unwrap_err().kind, ErrorKind::Conflict);
        assert_eq!(stamp.run(Chore::Repair).await.unwrap_err().kind, ErrorKind::Unavailable);
    });
}

#[test]
fn a_disk_that_is_empty_or_foreign_is_reported_and_left_alone() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let (_, written) = stamp.write_one_extent(3).await;
        stamp.boot_with(3, "unmounted").await.unwrap();
        stamp
            .until_survey("reported", |survey| survey.nodes[2].faults.len() == 1 && survey.degraded_extents == 1)
            .await;
        stamp.check(&written).await;
        assert_eq!(world.raw_disk(&address(3), "unmounted").names(), [""; 0]);

        // With its Raft stores lost, the stamp is a new one, to which all three disks are foreign.
        for node in 1..=3 {
            stamp.crash(node);
            world.raw_disk(&address(node), "raft").lose_file("raft");
        }
        let stamp = Stamp { streams: Stamp::connect(&world, "client", 3), ..stamp };
        for node in 1..=3 {
            stamp.boot(node).await.unwrap();
        }
        stamp
            .until_survey("refused", |survey| {
                survey.nodes.iter().all(|node| node.faults.len() == 1) && !survey.writable
            })
            .await;
        tokio::time::sleep(Duration::from_secs(40)).await;
        assert!((1..=3).all(|node| stamp.stored_bytes(node) > 0));
    });
}

#[test]
fn rebalancing_spreads_an_extent_that_is_still_open() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let writer = stamp.streams.open_blobs("open", Epoch(1), 1 << 20, DEFAULT_POLICY).await.unwrap();
        let mut written = stamp.write(&writer, 3, 1000).await;
        stamp.add(11).await;
        stamp.until_survey("grown", |survey| survey.nodes.len() == 4).await;
        stamp.run(Chore::Rebalance).await.unwrap();
        written.extend(stamp.write(&writer, 3, 1000).await);
        assert!(stamp.extents().await.iter().all(|extent| extent.copies.iter().any(|copy| copy.node == NodeId(11))));
        assert_eq!(stamp.streams.plan(Chore::Rebalance).await.unwrap(), []);
        stamp.check(&written).await;
    });
}

#[test]
fn rebalancing_evens_disks_and_moves_little_more_than_it_must() {
    for placement in [Strategy::Balanced, Strategy::Ring] {
        sim::run(1, async |world| {
            let stamp = Stamp::start(&world, 3).await;
            stamp.streams.set_policy(DEFAULT_POLICY, Policy { placement, ..Policy::default() }).await.unwrap();
            let written = stamp.write_blobs(DEFAULT_POLICY, 60, 1).await;
            let each = stamp.stored_bytes(1) as f64;
            for node in 4..=6 {
                stamp.add(node).await;
            }
            stamp.until_survey("grown", |survey| survey.nodes.len() == 6).await;
            let planned: u64 = stamp.streams.plan(Chore::Rebalance).await.unwrap().iter().map(|task| task.bytes).sum();
            stamp.run(Chore::Rebalance).await.unwrap();
            stamp.until_tidy(1..=6).await;
            let slack = if placement == Strategy::Ring { 0.25 } else { 0.05 };
            assert!((1..=6).all(|node| (stamp.stored_bytes(node) as f64 / each - 0.5).abs() < slack), "{placement:?}");
            assert_eq!(planned as usize, (4..=6).map(|node| stamp.stored_bytes(node)).sum());
            assert_eq!(stamp.streams.plan(Chore::Rebalance).await.unwrap(), []);
            for extent in stamp.extents().await {
                assert_eq!(extent.copies.iter().map(|copy| copy.node.0 % 3).collect::<BTreeSet<_>>().len(), 3);
            }
            stamp.check(&written).await;
        });
    }
}
