//! Appends, seals and fencing, one fault at a time.

use futures::FutureExt;
use wasctl_host::sim;
use wasctl_proto::{Address, Epoch, ErrorKind};
use wasctl_stream::{Chore, MAX_EXTENT_BYTES};

use crate::stamp::{Stamp, address, file_name, scan_all};

#[test]
fn records_and_their_parts_read_back_on_stamps_of_any_size() {
    for nodes in 1..=4 {
        sim::run(nodes, async |world| {
            let stamp = Stamp::start(&world, nodes).await;
            let writer = stamp.streams.open("log", Epoch(1), 100_000).await.unwrap();
            let written = stamp.write(&writer, 12, 50_000).await;
            stamp.check(&written).await;
            let (span, record) = written.iter().max_by_key(|(span, _)| span.len()).unwrap();
            assert_eq!(stamp.streams.read(span.slice(16_000..17_000)).await.unwrap(), record[16_000..17_000]);
            let reopened = stamp.streams.open("log", Epoch(2), 100_000).await.unwrap();
            assert!(reopened.found().len() > 1);
            assert!(scan_all(&stamp.streams, &reopened).await.unwrap() == written);
            assert!(stamp.extents().await.iter().all(|extent| extent.copies.len() as u64 == nodes.min(3)));
        });
    }
}

#[test]
fn once_a_node_has_recovered_the_other_holder_of_a_short_extent_may_fail() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        stamp.crash(3);
        let writer = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let written = stamp.write(&writer, 5, 3000).await;
        stamp.crash(1);
        stamp.boot(3).await.unwrap();
        stamp.boot(1).await.unwrap();
        stamp.until_survey("recovered", |survey| survey.nodes.iter().all(|node| node.up && !node.recovering)).await;
        stamp.crash(2);
        let reopened = stamp.streams.open("log", Epoch(2), MAX_EXTENT_BYTES).await.unwrap();
        assert!(scan_all(&stamp.streams, &reopened).await.unwrap() == written);
    });
}

#[test]
fn writes_go_on_with_a_node_down_and_the_third_copy_comes_back() {
    for victim in 1..=3 {
        sim::run(victim, async |world| {
            let stamp = Stamp::start(&world, 3).await;
            let writer = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
            let mut written = stamp.write(&writer, 5, 3000).await;
            stamp.crash(victim);
            written.extend(stamp.write(&writer, 5, 3000).await);
            stamp.check(&written).await;
            stamp.until_survey("degraded", |survey| survey.degraded_extents == 2 && survey.margin == 1).await;
            stamp.boot(victim).await.unwrap();
            stamp.until_healthy().await;
            stamp.until_tidy(1..=3).await;
            written.extend(stamp.write(&writer, 5, 3000).await);
            stamp.check(&written).await;
        });
    }
}

#[test]
fn nothing_is_acknowledged_on_one_copy_of_three() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let writer = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        stamp.write(&writer, 1, 10).await;
        (1..=2).for_each(|node| stamp.disk(node).set_broken(true));
        assert_eq!(writer.append(stamp.record(10)).await.unwrap_err().kind, ErrorKind::Unavailable);
    });
}

#[test]
fn a_later_owner_fences_the_earlier() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let old = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let written = stamp.write(&old, 3, 100).await;
        let new = stamp.streams.open("log", Epoch(2), MAX_EXTENT_BYTES).await.unwrap();
        assert_eq!(old.append(stamp.record(10)).await.unwrap_err().kind, ErrorKind::Fenced);
        assert_eq!(old.unlink(&[written[0].0.extent()]).await.unwrap_err().kind, ErrorKind::Fenced);
        assert_eq!(stamp.streams.delete("log", Epoch(1)).await.unwrap_err().kind, ErrorKind::Fenced);
        assert!(scan_all(&stamp.streams, &new).await.unwrap() == written);
    });
}

#[test]
fn rot_in_the_last_block_does_not_shorten_a_seal() {
    for (victim, all_restart) in (0..3).flat_map(|victim| [(victim, false), (victim, true)]) {
        sim::run(1, async |world| {
            let stamp = Stamp::start(&world, 3).await;
            let writer = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
            // Large enough to bypass the journal, whose replay would mend the rot.
            let record = bytes::Bytes::from(vec![7; 50_000]);
            let written = vec![(writer.append(record.clone()).await.unwrap(), record)];
            stamp.rot(&stamp.extents().await[0].copies[victim], |length| length - 1);
            for node in (1..=3).filter(|_| all_restart) {
                stamp.crash(node);
                stamp.boot(node).await.unwrap();
            }
            let reopened = stamp.streams.open("log", Epoch(2), MAX_EXTENT_BYTES).await.unwrap();
            assert!(scan_all(&stamp.streams, &reopened).await.unwrap() == written);
            stamp.until_tidy(1..=3).await;
        });
    }
}

#[test]
fn a_tail_that_was_never_acknowledged_is_copied_before_it_shows() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let doomed = Stamp::connect(&world, "doomed", 3);
        let writer = doomed.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        stamp.write(&writer, 1, 100).await;
        let before = stamp.stored_bytes(1);
        (2..=3).for_each(|node| world.cut(&Address::new("doomed"), &address(node)));
        assert!(writer.append(stamp.record(100)).now_or_never().is_none());
        stamp.until("on one replica", async || stamp.stored_bytes(1) > before).await;
        world.kill(&Address::new("doomed"));
        stamp.crash(3);
        stamp.boot(2).await.unwrap();
        let reopened = stamp.streams.open("log", Epoch(2), MAX_EXTENT_BYTES).await.unwrap();
        assert_eq!(reopened.found()[0].sealed_length, Some(stamp.stored_bytes(1) as u64));
        assert_eq!(stamp.stored_bytes(2), stamp.stored_bytes(1));
    });
}

#[test]
fn damaged_replicas_are_never_served_and_mend_each_other() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let (id, written) = stamp.write_one_extent(10).await;
        stamp.until_tidy(1..=3).await;
        let copies = stamp.streams.extent(id).await.unwrap().copies;
        stamp.rot(&copies[0], |_| 20);
        stamp.rot(&copies[1], |length| length - 1);
        stamp.disk(copies[2].node.0).lose_file(file_name(&copies[2]));
        stamp.check(&written).await;
        stamp.run(Chore::Scrub).await.unwrap();
        stamp.until_tidy(1..=3).await;

        copies.iter().for_each(|copy| stamp.rot(copy, |_| 9));
        assert_eq!(stamp.streams.read(written[0].0).await.unwrap_err().kind, ErrorKind::Damaged);
        stamp.check(&written[1..].to_vec()).await;
        stamp.until_survey("reported", |survey| survey.unavailable_extents == 1).await;
    });
}

#[test]
fn an_extent_lives_while_any_stream_lists_it() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        let first = stamp.streams.open("first", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let second = stamp.streams.open("second", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let written = stamp.write(&first, 3, 1000).await;
        let id = written[0].0.extent();
        second.link(&[id]).await.unwrap();
        assert_eq!(first.unlink(&[id]).await.unwrap_err().kind, ErrorKind::Conflict);
        first.delete().await.unwrap();
        stamp.until_tidy(1..=3).await;
        stamp.check(&written).await;
        second.unlink(&[id]).await.unwrap();
        stamp.streams.sweep().await.unwrap();
        assert!((1..=3).all(|node| stamp.stored_bytes(node) == 0));
        assert_eq!(stamp.streams.read(written[0].0).await.unwrap_err().kind, ErrorKind::NotFound);
        assert_eq!(second.link(&[id]).await.unwrap_err().kind, ErrorKind::NotFound);
    });
}

#[test]
fn bytes_past_a_seal_that_a_journal_brings_back_are_cut_and_are_no_damage() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 3).await;
        stamp.write_one_extent(3).await;
        // Until the replicas are settled, nobody expects a length of them.
        stamp.run(wasctl_stream::Chore::Repair).await.unwrap();
        let copy = stamp.extents().await.remove(0).copies.remove(0);
        let sealed = stamp.contents(&copy);
        stamp.disk(copy.node.0).damage(crate::stamp::file_name(&copy), |bytes| bytes.extend([7; 100]));
        stamp.streams.sweep().await.unwrap();
        assert!(stamp.contents(&copy) == sealed);
        assert_eq!(world.reached(wasctl_stream::points::PIECE_DAMAGED).reached, 0);
    });
}

#[test]
fn a_disk_that_a_running_node_opens_again_does_not_vote_its_records_away() {
    sim::run(1, async |world| {
        let stamp = Stamp::start(&world, 1).await;
        let node = stamp.boot_with(1, "data").await.unwrap();
        stamp.until_healthy().await;
        let writer = stamp.streams.open("log", Epoch(1), MAX_EXTENT_BYTES).await.unwrap();
        let written = stamp.write(&writer, 3, 1000).await;
        let disk = world.disk(&world.host(&address(1)).unwrap(), "data");
        node.forget_disk(disk.path());
        node.add_disk(disk).await.unwrap();
        let writer = stamp.streams.open("log", Epoch(2), MAX_EXTENT_BYTES).await.unwrap();
        assert!(scan_all(&stamp.streams, &writer).await.unwrap() == written);
    });
}
