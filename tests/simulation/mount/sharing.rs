//! What several mounts promise each other.

use std::time::Duration;

use futures::future::{join, join_all};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use wasctl_fuse::tree::{Errno, Lock, NewAttributes};
use wasctl_proto::api::{LockKind, Replacement};
use wasctl_proto::front::SESSION_LEASE;

use crate::harness::machine::{APPEND, EXCLUSIVE, Machine, READ, WRITE};
use crate::harness::stamp::{NODES, Stamp, content, simulate};

async fn two_mounts(stamp: &Stamp) -> (Machine, Machine) {
    (Machine::mount(stamp, "one").await, Machine::mount(stamp, "two").await)
}

#[test]
fn an_open_sees_the_last_close_even_at_the_same_size_and_time_and_else_keeps_the_pages() {
    simulate(1, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        one.put("file", b"old").await.unwrap();
        let modified = Some(one.stat("file").await.unwrap().modified);
        assert_eq!(two.get("file").await.unwrap(), b"old");
        two.tap.take();
        assert_eq!(two.get("file").await.unwrap(), b"old");
        assert_eq!(two.tap.take().reads, 0);

        one.put("file", b"new").await.unwrap();
        one.set("file", NewAttributes { modified, ..NewAttributes::default() }).await.unwrap();
        assert_eq!(two.get("file").await.unwrap(), b"new");
    });
}

#[test]
fn an_open_that_has_to_wait_for_the_stamp_still_sees_that_its_name_was_replaced() {
    simulate(1, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for (name, text) in [("file", b"old"), ("next", b"new")] {
            one.put(name, text).await.unwrap();
        }
        two.stat("file").await.unwrap();
        one.rename("next", "file", Replacement::Exchange).await.unwrap();
        two.tap.stall(Duration::from_secs(3));
        assert_eq!(two.get("file").await.unwrap(), b"new");
    });
}

#[test]
fn an_open_does_not_follow_a_directory_that_was_replaced() {
    simulate(2, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for (directory, text) in [("current", b"old"), ("next", b"new")] {
            one.mkdir(directory).await.unwrap();
            one.mkdir(&format!("{directory}/in")).await.unwrap();
            one.put(&format!("{directory}/in/file"), text).await.unwrap();
        }
        assert_eq!(two.get("current/in/file").await.unwrap(), b"old");
        one.rename("next", "current", Replacement::Exchange).await.unwrap();
        assert_eq!(two.get("current/in/file").await.unwrap(), b"new");
    });
}

#[test]
fn a_stall_anywhere_in_an_open_by_a_replaced_path_does_not_fail_it() {
    simulate(15, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for delay in 0..8 {
            let [current, next] = ["current", "next"].map(|name| format!("{name}{delay}"));
            for directory in [&current, &next] {
                two.mkdir(directory).await.unwrap();
                two.put(&format!("{directory}/file"), b"old").await.unwrap();
            }
            one.put(&format!("{next}/file"), b"new").await.unwrap();
            one.rename(&next, &current, Replacement::Exchange).await.unwrap();
            let stall = async {
                sleep(Duration::from_millis(delay)).await;
                two.tap.stall(Duration::from_secs(3));
            };
            let path = format!("{current}/file");
            assert_eq!(join(two.get(&path), stall).await.0.unwrap(), b"new");
            sleep(Duration::from_secs(6)).await;
        }
    });
}

#[test]
fn an_old_name_of_a_file_neither_fails_a_call_nor_leads_a_later_one_astray() {
    simulate(14, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for name in ["a", "b", "c"] {
            two.put(name, name.as_bytes()).await.unwrap();
        }
        one.rename("a", "b", Replacement::Exchange).await.unwrap();
        one.rename("c", "d", Replacement::Allow).await.unwrap();
        assert_eq!(two.link("a", "d").await, Err(Errno::EXIST));
        assert_eq!(two.get("d").await.unwrap(), b"c");
        assert_eq!(two.get("c").await, Err(Errno::NOENT));
        assert_eq!(two.get("b").await.unwrap(), b"a");
    });
}

#[test]
fn one_exclusive_create_wins_and_plain_ones_share_the_file() {
    simulate(3, async |stamp| {
        let mounts = join_all(["one", "two", "three", "four"].map(|name| Machine::mount(&stamp, name))).await;
        let outcomes = join_all(mounts.iter().map(|mount| mount.create("lock", EXCLUSIVE))).await;
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
        assert!(outcomes.iter().all(|outcome| matches!(outcome, Ok(_) | Err(Errno::EXIST))));

        let opened = join_all(mounts.iter().map(async |mount| mount.create("shared", WRITE).await.unwrap().ino)).await;
        assert_eq!(opened, [opened[0]; 4]);
    });
}

#[test]
fn appends_from_two_mounts_are_whole_and_all_there_though_nodes_crash() {
    simulate(4, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        let append = async |mount: &Machine, tag: char| {
            let file = mount.create("log", APPEND).await.unwrap();
            for number in 0..120 {
                file.write(0, format!("{tag}{number}\n").as_bytes()).await.unwrap();
                if number % 3 == 0 {
                    file.sync().await.unwrap();
                }
            }
            file.close().await.unwrap();
        };
        let crash = async {
            for node in 1..=NODES {
                sleep(Duration::from_millis(90)).await;
                stamp.crash(node);
                stamp.restart_the_dead().await;
            }
        };
        join(join(append(&one, 'a'), append(&two, 'b')), crash).await;
        let text = String::from_utf8(one.get("log").await.unwrap()).unwrap();
        for tag in ['a', 'b'] {
            assert!(
                text.lines()
                    .filter_map(|line| line.strip_prefix(tag))
                    .map(|number| number.parse::<u32>().unwrap())
                    .eq(0..120)
            );
        }
        assert_eq!(text.lines().count(), 240);
    });
}

#[test]
fn two_moves_at_once_make_no_loop() {
    simulate(5, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for round in 0..6 {
            let (a, b) = (format!("a{round}"), format!("b{round}"));
            for path in [&a, &b, &format!("{a}/in"), &format!("{b}/in")] {
                one.mkdir(path).await.unwrap();
                two.stat(path).await.unwrap();
            }
            stamp.split_and_move().await;
            let (into_b, into_a) = (format!("{b}/in/a"), format!("{a}/in/b"));
            let moves =
                join(one.rename(&a, &into_b, Replacement::Allow), two.rename(&b, &into_a, Replacement::Allow)).await;
            assert!(moves.0.is_ok() != moves.1.is_ok(), "{moves:?}");
        }
        assert_eq!(one.list("").await.unwrap().len(), 6);
    });
}

#[test]
fn an_open_file_outlives_its_name_and_goes_with_its_last_handle() {
    simulate(6, async |stamp| {
        let ((one, two), data) = (two_mounts(&stamp).await, content(1, 600_000));
        one.put("file", &data).await.unwrap();
        let file = two.open("file", WRITE).await.unwrap();
        one.remove("file", false).await.unwrap();
        one.drop_caches();
        stamp.crash_all();
        sleep(3 * SESSION_LEASE).await;
        stamp.restart_the_dead().await;
        sleep(2 * SESSION_LEASE).await;
        stamp.collect_garbage().await;

        assert!(file.read().await.unwrap() == data);
        assert_eq!(file.stat().await.unwrap().links, 0);
        file.write(0, b"still writable").await.unwrap();
        file.close().await.unwrap();
        stamp.until("the file is gone", async || stamp.live_bytes().await < 1000).await;
    });
}

#[test]
fn an_open_file_goes_with_its_session_and_the_mount_carries_on() {
    simulate(7, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        one.put("file", &content(1, 50_000)).await.unwrap();
        let file = two.open("file", READ).await.unwrap();
        stamp.world.isolate(&two.address);
        one.remove("file", false).await.unwrap();
        one.drop_caches();
        stamp.until("the file is gone", async || stamp.live_bytes().await < 1000).await;

        stamp.world.heal();
        assert_eq!(file.read().await, Err(Errno::IO));
        two.put("next", b"text").await.unwrap();
        assert_eq!(one.get("next").await.unwrap(), b"text");
    });
}

#[test]
fn a_counter_under_a_lock_loses_no_step() {
    simulate(8, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        one.put("counter", &[0]).await.unwrap();
        let count = async |process: Machine| {
            let file = process.open("counter", WRITE).await.unwrap();
            for _ in 0..15 {
                file.lock(LockKind::Exclusive).await.unwrap();
                file.write(0, &[file.read().await.unwrap()[0] + 1]).await.unwrap();
                file.lock(LockKind::None).await.unwrap();
            }
            file.close().await.unwrap();
        };
        join_all([one.process(1), one.process(2), two.process(1), two.process(2)].map(count)).await;
        assert_eq!(one.get("counter").await.unwrap(), [60]);
    });
}

#[test]
fn locks_meet_by_range_kind_and_sort_and_outlast_a_failover() {
    simulate(9, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        let (first, second) = (one.create("file", WRITE).await.unwrap(), two.open("file", WRITE).await.unwrap());
        let range = |kind, first, last| Lock { kind, first, last, ..second.whole(kind) };
        first.try_lock(range(LockKind::Exclusive, 10, 19)).await.unwrap();
        first.try_lock(range(LockKind::Shared, 20, 29)).await.unwrap();
        stamp.crash(stamp.blob_partitions().await[0].server.id.0);

        assert_eq!(second.try_lock(range(LockKind::Shared, 0, 10)).await, Err(Errno::AGAIN));
        assert_eq!(second.try_lock(range(LockKind::Exclusive, 29, 40)).await, Err(Errno::AGAIN));
        let found = two.tree.test_lock(second.ino, range(LockKind::Shared, 0, 99)).await.unwrap().unwrap();
        assert_eq!((found.kind, found.first, found.last), (LockKind::Exclusive, 10, 19));
        second.try_lock(range(LockKind::Exclusive, 0, 9)).await.unwrap();
        second.try_lock(range(LockKind::Shared, 20, 40)).await.unwrap();
        second.try_lock(Lock { flock: true, ..second.whole(LockKind::Exclusive) }).await.unwrap();
        assert_eq!(first.try_lock(Lock { flock: true, ..first.whole(LockKind::Shared) }).await, Err(Errno::AGAIN));

        // Closing any handle of the file ends the process's fcntl locks, but not the flock of another handle.
        two.open("file", READ).await.unwrap().close().await.unwrap();
        first.try_lock(first.whole(LockKind::Exclusive)).await.unwrap();
        assert_eq!(first.try_lock(Lock { flock: true, ..first.whole(LockKind::Shared) }).await, Err(Errno::AGAIN));
        second.close().await.unwrap();
        first.try_lock(Lock { flock: true, ..first.whole(LockKind::Exclusive) }).await.unwrap();
    });
}

#[test]
fn a_wait_for_a_lock_can_be_interrupted() {
    simulate(10, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        let (first, second) = (one.create("file", WRITE).await.unwrap(), two.open("file", WRITE).await.unwrap());
        first.lock(LockKind::Exclusive).await.unwrap();
        let signal = CancellationToken::new();
        let wait = two.tree.set_lock(second.ino, second.handle, second.whole(LockKind::Shared), Some(signal.clone()));
        let interrupt = async {
            sleep(2 * SESSION_LEASE).await;
            signal.cancel();
        };
        assert_eq!(join(wait, interrupt).await.0, Err(Errno::INTR));
    });
}

#[test]
fn the_lock_of_a_silent_mount_is_freed_and_what_it_wrote_under_it_never_lands() {
    simulate(11, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        let (first, second) = (one.create("file", WRITE).await.unwrap(), two.open("file", WRITE).await.unwrap());
        first.lock(LockKind::Exclusive).await.unwrap();
        stamp.world.isolate(&one.address);
        first.write(0, b"too late").await.unwrap();
        assert!(timeout(SESSION_LEASE / 2, second.lock(LockKind::Exclusive)).await.is_err());
        timeout(SESSION_LEASE, second.lock(LockKind::Exclusive)).await.unwrap().unwrap();
        second.write(0, b"in time").await.unwrap();
        second.close().await.unwrap();

        stamp.world.heal();
        assert_eq!(first.sync().await, Err(Errno::IO));
        assert_eq!(first.write(0, b"more").await, Err(Errno::IO));
        assert_eq!(first.close().await, Err(Errno::IO));
        assert_eq!(one.get("file").await.unwrap(), b"in time");
        sleep(2 * SESSION_LEASE).await;
        one.open("file", WRITE).await.unwrap().lock(LockKind::Exclusive).await.unwrap();
    });
}

#[test]
fn a_mount_that_shuts_down_commits_and_frees_its_locks_at_once() {
    simulate(12, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        let file = one.create("file", WRITE).await.unwrap();
        file.lock(LockKind::Exclusive).await.unwrap();
        file.write(0, b"buffered").await.unwrap();
        one.file_system.shut_down().await.unwrap();
        let other = two.open("file", WRITE).await.unwrap();
        other.try_lock(other.whole(LockKind::Exclusive)).await.unwrap();
        assert_eq!(other.read().await.unwrap(), b"buffered");
    });
}

#[test]
fn a_call_that_came_by_the_old_name_of_a_directory_is_checked_though_it_looks_up_the_new_one() {
    simulate(14, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for path in ["old", "old/inner"] {
            two.mkdir(path).await.unwrap();
        }
        one.rename("old", "new", Replacement::Refuse).await.unwrap();
        for path in ["old", "old/inner"] {
            one.mkdir(path).await.unwrap();
        }
        two.rename("new", "old/inner/moved", Replacement::Refuse).await.unwrap();
        assert_eq!(one.list("old/inner/moved").await.unwrap(), ["inner"]);
    });
}

#[test]
fn a_listing_neither_repeats_nor_skips_while_others_come_and_go() {
    simulate(13, async |stamp| {
        let (one, two) = two_mounts(&stamp).await;
        for number in 0..60 {
            one.put(&format!("{number:02}-{}", if number % 2 == 0 { "stays" } else { "goes" }), b"").await.unwrap();
        }
        let (mut at, mut seen) = (two.open_directory("").await.unwrap(), Vec::new());
        for round in 0..30 {
            seen.extend(two.read_directory(&mut at, 4, round % 2 == 0).await.unwrap());
            one.remove(&format!("{:02}-goes", round * 7 % 30 * 2 + 1), false).await.unwrap();
            one.put(&format!("{:02}-comes", round * 11 % 60), b"").await.unwrap();
        }
        assert!(seen.windows(2).all(|pair| pair[0] < pair[1]), "{seen:?}");
        assert_eq!(seen.iter().filter(|name| name.ends_with("stays")).count(), 30);

        at.offset = seen.iter().position(|name| name == "20-stays").unwrap() as u64;
        assert!(two.read_directory(&mut at, 3, false).await.unwrap().contains(&"20-stays".into()));
    });
}
