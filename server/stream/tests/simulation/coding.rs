//! Erasure coding, from the order to the read.

use std::time::Duration;

use wasctl_host::sim;
use wasctl_proto::{Epoch, ErrorKind};
use wasctl_stream::{Chore, Code, Coding, DEFAULT_POLICY, MAX_EXTENT_BYTES, Policy, Settings};

use crate::stamp::{Stamp, file_name, scan_all};

fn code(name: &str) -> Option<Code> {
    Some(name.parse().unwrap())
}

#[test]
fn reed_solomon_reads_with_a_node_dead_and_another_rotten_and_decodes() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 6).await;
        let (id, written) = stamp.write_one_extent(20).await;
        stamp.run(Chore::Encode { extent: None, code: code("rs-4-2") }).await.unwrap();
        stamp.until_tidy(1..=6).await;
        let extent = stamp.streams.extent(id).await.unwrap();
        let stored: usize = (1..=6).map(|node| stamp.stored_bytes(node)).sum();
        assert!((stored as f64) < 1.51 * extent.length as f64, "{stored} for {}", extent.length);

        stamp.crash(extent.copies[0].node.0);
        stamp.disk(extent.copies[2].node.0).damage(file_name(&extent.copies[2]), |bytes| bytes.fill(1));
        stamp.check(&written).await;
        let reopened =
            stamp.streams.open_blobs(DEFAULT_POLICY, Epoch(2), MAX_EXTENT_BYTES, DEFAULT_POLICY).await.unwrap();
        assert!(scan_all(&stamp.streams, &reopened).await.unwrap() == written);

        stamp.boot(extent.copies[0].node.0).await.unwrap();
        stamp.until_healthy().await;
        assert_eq!(stamp.run(Chore::Decode { extent: Some(id) }).await.unwrap().0, 1);
        assert_eq!(stamp.streams.extent(id).await.unwrap().code, None);
        stamp.until_tidy(1..=6).await;
        stamp.check(&written).await;
    });
}

#[test]
fn an_extent_shorter_than_its_code_is_wide_is_coded() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 8).await;
        let writer = stamp.streams.open_blobs("tiny", Epoch(1), MAX_EXTENT_BYTES, DEFAULT_POLICY).await.unwrap();
        let written = stamp.write(&writer, 1, 1).await;
        writer.seal().await.unwrap();
        for name in ["rs-7-1", "lrc-4-2-2"] {
            stamp.run(Chore::Encode { extent: None, code: code(name) }).await.unwrap();
            stamp.until_tidy(1..=8).await;
            assert_eq!(stamp.extents().await[0].code, code(name));
            stamp.check(&written).await;
        }
    });
}

#[test]
fn a_local_code_mends_from_its_group_alone() {
    sim::run(2, async |world| {
        let stamp = Stamp::start(&world, 10).await;
        let (id, written) = stamp.write_one_extent(10).await;
        stamp.run(Chore::Encode { extent: Some(id), code: code("lrc-6-2-2") }).await.unwrap();
        stamp.until_tidy(1..=10).await;
        let copies = stamp.streams.extent(id).await.unwrap().copies;
        let whole = stamp.contents(&copies[1]);
        [3, 4, 5, 7, 8, 9].into_iter().for_each(|index| stamp.disk(copies[index].node.0).set_broken(true));
        stamp.disk(copies[1].node.0).lose_file(file_name(&copies[1]));
        stamp.until("mended", async || stamp.contents(&copies[1]) == whole).await;
        copies.iter().for_each(|copy| stamp.disk(copy.node.0).set_broken(false));
        stamp.until_healthy().await;
        stamp.check(&written).await;
    });
}

#[test]
fn rot_in_a_replica_does_not_get_into_the_fragments() {
    sim::run(3, async |world| {
        let stamp = Stamp::start(&world, 4).await;
        let (id, written) = stamp.write_one_extent(10).await;
        stamp.until_tidy(1..=4).await;
        let copies = stamp.streams.extent(id).await.unwrap().copies;
        copies[..2].iter().for_each(|copy| stamp.rot(copy, |length| length / 3));
        stamp.run(Chore::Encode { extent: Some(id), code: code("rs-2-2") }).await.unwrap();
        stamp.until_tidy(1..=4).await;
        for copy in &stamp.streams.extent(id).await.unwrap().copies[..2] {
            stamp.disk(copy.node.0).set_broken(true);
        }
        stamp.check(&written).await;
    });
}

#[test]
fn cold_blob_extents_are_coded_unasked_and_logs_are_not() {
    sim::run(4, async |world| {
        let stamp = Stamp::start(&world, 7).await;
        stamp
            .streams
            .set_settings(Settings { cold_after: Duration::from_secs(10), ..Settings::default() })
            .await
            .unwrap();
        let log = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let logged = stamp.write(&log, 70, 40_000).await[0].0.extent();
        log.seal().await.unwrap();
        let (id, written) = stamp.write_one_extent(70).await;
        assert_eq!(stamp.streams.extent(id).await.unwrap().code, None);
        stamp.until("coded", async || stamp.streams.extent(id).await.unwrap().code == code("rs-4-2")).await;
        assert_eq!(stamp.streams.extent(logged).await.unwrap().code, None);

        let lost = stamp.streams.extent(id).await.unwrap().copies.iter().map(|copy| copy.node.0).max().unwrap();
        stamp.crash(lost);
        stamp.until_survey("noticed", |survey| survey.degraded_extents > 0).await;
        stamp.run(Chore::Repair).await.unwrap();
        assert_eq!(stamp.streams.extent(id).await.unwrap().margin, Some(2));

        stamp.streams.set_policy(DEFAULT_POLICY, Policy { coding: Coding::Never, ..Policy::default() }).await.unwrap();
        stamp.until("decoded", async || stamp.streams.extent(id).await.unwrap().code.is_none()).await;
        stamp.check(&written).await;
    });
}

#[test]
fn a_code_that_does_not_fit_is_refused() {
    sim::run(5, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        stamp.write_one_extent(1).await;
        for code in [code("rs-4-2"), None] {
            assert_eq!(stamp.run(Chore::Encode { extent: None, code }).await.unwrap_err().kind, ErrorKind::Conflict);
        }
    });
}
