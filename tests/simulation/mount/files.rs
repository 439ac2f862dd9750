//! What one mount promises about a file's content and times.

use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use tokio::time::sleep;
use wasctl_fuse::PATIENCE;
use wasctl_fuse::tree::{Allocation, Errno, NewAttributes};
use wasctl_proto::api::FileTime;
use wasctl_proto::front::MAX_FILE_BYTES;

use crate::harness::machine::{Machine, READ, WRITE, overwrite};
use crate::harness::stamp::{content, simulate};

#[test]
fn the_time_of_a_write_is_that_of_the_call_and_a_time_set_later_stays() {
    simulate(1, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        let file = one.create("file", WRITE).await.unwrap();
        sleep(Duration::from_millis(100)).await;
        file.write(0, b"text").await.unwrap();
        let written = FileTime::from(stamp.world.clock(&one.address).wall_time());
        sleep(Duration::from_millis(100)).await;
        file.sync().await.unwrap();
        assert_eq!(two.stat("file").await.unwrap().modified, written);

        let long_ago = FileTime { seconds: -315_619_200, nanos: 5 };
        file.write(0, b"more").await.unwrap();
        one.set("file", NewAttributes { modified: Some(long_ago), ..NewAttributes::default() }).await.unwrap();
        file.close().await.unwrap();
        assert_eq!(two.stat("file").await.unwrap().modified, long_ago);
    });
}

#[test]
fn writes_that_are_never_closed_are_committed_within_seconds() {
    simulate(2, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        one.create("file", WRITE).await.unwrap().write(0, b"text").await.unwrap();
        sleep(Duration::from_secs(3)).await;
        assert_eq!(two.get("file").await.unwrap(), b"text");
    });
}

#[test]
fn a_large_file_grows_in_order_through_a_crash_and_is_read_ahead() {
    simulate(3, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        let (data, file) = (content(1, 45 << 20), one.create("file", WRITE).await.unwrap());
        let write = async {
            file.write(0, &data).await.unwrap();
            file.sync().await.unwrap();
        };
        let watch = async {
            let mut crashed = false;
            loop {
                let seen = two.stat("file").await.unwrap();
                assert_eq!(seen.stored, seen.size, "the file has a hole");
                if seen.size == data.len() as u64 {
                    return;
                }
                if seen.size > 0 && !std::mem::replace(&mut crashed, true) {
                    stamp.crash(stamp.blob_partitions().await[0].server.id.0);
                }
                sleep(Duration::from_millis(1)).await;
            }
        };
        join(write, watch).await;
        two.tap.take();
        assert!(two.get("file").await.unwrap() == data);
        assert!(two.tap.take().reads < 60);
    });
}

#[test]
fn what_was_read_ahead_is_not_served_once_the_file_is_known_to_have_changed() {
    simulate(4, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        let (old, new, step) = (content(1, 1 << 20), content(2, 1 << 20), 128 << 10);
        one.put("file", &old).await.unwrap();
        let file = two.open("file", READ).await.unwrap();
        for offset in [0, step] {
            assert!(two.tree.read(file.at(offset as u64), step as u32).await.unwrap() == old[offset..][..step]);
        }
        one.put("file", &new).await.unwrap();
        two.open("file", READ).await.unwrap().close().await.unwrap();
        assert!(two.tree.read(file.at(2 * step as u64), step as u32).await.unwrap() == new[2 * step..][..step]);
    });
}

#[test]
fn holes_take_no_space_and_are_found() {
    simulate(5, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        let (file, far) = (mount.create("file", WRITE).await.unwrap(), 1 << 40);
        file.write(0, &content(1, 3000)).await.unwrap();
        file.write(far, b"island").await.unwrap();
        let hole = Allocation { offset: 1000, length: 1000, punch: true, grow: false };
        mount.tree.allocate(mount.caller, file.ino, file.handle, hole).await.unwrap();
        let seen = file.stat().await.unwrap();
        assert_eq!((seen.size, seen.stored), (far + 6, 2006));

        let seek = async |offset, hole| mount.tree.seek(file.at(offset), hole).await;
        assert_eq!(
            [seek(0, true).await, seek(1000, false).await, seek(2000, true).await],
            [Ok(1000), Ok(2000), Ok(3000)]
        );
        assert_eq!(
            [seek(3000, false).await, seek(far, true).await, seek(far + 6, false).await],
            [Ok(far), Ok(far + 6), Err(Errno::NXIO)]
        );
        assert_eq!(mount.tree.read(file.at(far - 2), 100).await.unwrap(), Bytes::from("\0\0island"));
        assert_eq!(file.write(MAX_FILE_BYTES, b"x").await, Err(Errno::FBIG));
    });
}

#[test]
fn a_file_in_very_many_pieces_is_read_copied_overwritten_and_cut() {
    simulate(6, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        let (file, mut expected) = (mount.create("file", WRITE).await.unwrap(), Vec::new());
        for piece in 0..4500 {
            file.write(2 * piece, &[piece as u8 | 1]).await.unwrap();
            overwrite(&mut expected, 2 * piece as usize, &[piece as u8 | 1]);
        }
        assert!(file.read().await.unwrap() == expected);

        let copy = mount.create("copy", WRITE).await.unwrap();
        assert_eq!(mount.tree.copy(mount.caller, file.at(0), copy.at(0), u32::MAX.into()).await, Ok(8999));
        file.write(0, &content(1, 9000)).await.unwrap();
        file.close().await.unwrap();
        mount.drop_caches();
        assert!(mount.get("file").await.unwrap() == content(1, 9000));

        mount.set("copy", NewAttributes { size: Some(5), ..NewAttributes::default() }).await.unwrap();
        mount.set("copy", NewAttributes { size: Some(9000), ..NewAttributes::default() }).await.unwrap();
        expected[5..].fill(0);
        expected.push(0);
        assert!(copy.read().await.unwrap() == expected);
    });
}

#[test]
fn a_copy_and_a_chmod_move_no_bytes_and_the_copy_outlives_its_source() {
    simulate(7, async |stamp| {
        let (mount, data) = (Machine::mount(&stamp, "one").await, content(1, 3 << 20));
        mount.put("file", &data).await.unwrap();
        mount.mkdir("elsewhere").await.unwrap();
        stamp.split_and_move().await;
        let (source, copy) =
            (mount.open("file", READ).await.unwrap(), mount.create("elsewhere/copy", WRITE).await.unwrap());
        assert_eq!(mount.tree.copy(mount.caller, source.at(0), copy.at(0), 1 << 30).await, Ok(3 << 20));
        mount.set("elsewhere/copy", NewAttributes { mode: Some(0o600), ..NewAttributes::default() }).await.unwrap();
        let client = stamp.client("home").await;
        let locate =
            async |name: &str| client.locate_blob(&client.blob("files", name.as_bytes()).await.unwrap()).await.unwrap();
        assert_eq!(locate("file").await, locate("elsewhere/copy").await);

        source.close().await.unwrap();
        mount.remove("file", false).await.unwrap();
        mount.drop_caches();
        stamp.collect_garbage().await;
        assert!(stamp.live_bytes().await < 4 << 20);
        assert!(copy.read().await.unwrap() == data);
    });
}

#[test]
fn calls_wait_for_a_stamp_that_is_away_and_past_the_limit_fail_for_good() {
    simulate(8, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        let (file, bystander) = (mount.create("file", WRITE).await.unwrap(), mount.open("file", READ).await.unwrap());
        let away_for = async |time| {
            sleep(time).await;
            stamp.restart_the_dead().await;
        };
        stamp.crash_all();
        file.write(0, b"patient").await.unwrap();
        join(file.sync(), away_for(PATIENCE / 2)).await.0.unwrap();

        stamp.crash_all();
        file.write(0, b"never committed").await.unwrap();
        assert_eq!(join(file.sync(), away_for(PATIENCE * 5 / 4)).await.0, Err(Errno::IO));
        assert_eq!(file.sync().await, Err(Errno::IO));
        assert_eq!(file.close().await, Err(Errno::IO));
        assert_eq!(bystander.read().await.unwrap(), b"patient");
        assert_eq!(bystander.stat().await.unwrap().size, 7);
        bystander.close().await.unwrap();
    });
}
