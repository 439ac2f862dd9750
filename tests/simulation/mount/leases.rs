//! What directory leases save, and that they never cost a stale answer.

use std::time::Duration;

use futures::future::{join, join_all};
use tokio::time::{Instant, sleep, timeout};
use wasctl_fuse::tree::{Errno, NewAttributes};
use wasctl_proto::NodeId;
use wasctl_proto::api::{FileTime, Replacement};

use crate::harness::machine::{EXCLUSIVE, Machine, READ, WRITE};
use crate::harness::stamp::{NODES, address, content, simulate};
use crate::harness::tap::Counts;

#[test]
fn lookups_attributes_and_opens_are_local_under_a_lease() {
    simulate(1, async |stamp| {
        let (writer, reader) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "reader").await);
        for number in 0..50 {
            writer.put(&format!("{number}"), b"text").await.unwrap();
        }
        reader.open("0", READ).await.unwrap().close().await.unwrap();
        assert_eq!(reader.tap.take(), Counts { views: 1, ..Counts::default() });

        for number in 0..50 {
            let file = reader.open(&format!("{number}"), READ).await.unwrap();
            assert_eq!(file.stat().await.unwrap().size, 4);
            assert_eq!(reader.tree.get_extended(file.ino, "user.absent".into()).await, Err(Errno::NODATA));
            file.close().await.unwrap();
            assert_eq!(reader.stat(&format!("absent-{number}")).await, Err(Errno::NOENT));
        }
        assert_eq!(reader.list("").await.unwrap().len(), 50);
        assert_eq!(reader.tap.take(), Counts::default());
    });
}

#[test]
fn a_file_from_rsync_takes_five_commits_and_a_call_that_changes_nothing_takes_none() {
    simulate(2, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        mount.put("first", b"").await.unwrap();
        let set = async |new| mount.set(".file.tmp", new).await.unwrap();
        let mode = |mode| NewAttributes { mode: Some(mode), ..NewAttributes::default() };
        mount.list("").await.unwrap();
        mount.tap.take();

        assert_eq!(mount.stat("file").await, Err(Errno::NOENT));
        let file = mount.create(".file.tmp", EXCLUSIVE).await.unwrap();
        set(mode(0o644)).await;
        file.write(0, b"text").await.unwrap();
        set(mode(0o600)).await;
        file.close().await.unwrap();
        set(NewAttributes { modified: Some(FileTime { seconds: 7, nanos: 0 }), ..NewAttributes::default() }).await;
        set(NewAttributes { uid: Some(0), gid: Some(0), ..NewAttributes::default() }).await;
        set(mode(0o644)).await;
        mount.rename(".file.tmp", "file", Replacement::Allow).await.unwrap();
        assert_eq!(mount.tap.take(), Counts { changes: 5, ..Counts::default() });
    });
}

#[test]
fn linked_inodes_are_fetched_in_batches() {
    simulate(3, async |stamp| {
        let (writer, reader) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "reader").await);
        writer.mkdir("monday").await.unwrap();
        writer.mkdir("tuesday").await.unwrap();
        for number in 0..40 {
            writer.put(&format!("monday/{number:02}"), b"").await.unwrap();
            writer.link(&format!("monday/{number:02}"), &format!("tuesday/{number:02}")).await.unwrap();
        }
        for number in 0..40 {
            assert_eq!(reader.stat(&format!("tuesday/{number:02}")).await.unwrap().links, 2);
        }
        let counts = reader.tap.take();
        assert!(counts.views <= 5, "{counts:?}");
    });
}

#[test]
fn a_change_recalls_a_lease_rather_than_wait_it_out() {
    simulate(4, async |stamp| {
        let (writer, reader) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "reader").await);
        writer.mkdir("first").await.unwrap();
        assert_eq!(reader.stat("new").await, Err(Errno::NOENT));
        let started = Instant::now();
        writer.mkdir("new").await.unwrap();
        assert!(started.elapsed() < Duration::from_millis(100));
        reader.stat("new").await.unwrap();
    });
}

#[test]
fn a_recall_during_a_write_loses_nothing_of_either_mount() {
    simulate(5, async |stamp| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        let file = one.create("file", WRITE).await.unwrap();
        file.write(0, b"buffered").await.unwrap();
        two.set("file", NewAttributes { mode: Some(0o640), ..NewAttributes::default() }).await.unwrap();
        two.rename("file", "moved", Replacement::Allow).await.unwrap();
        let seen = file.stat().await.unwrap();
        assert_eq!((seen.size, seen.mode & 0o777), (8, 0o640));
        file.close().await.unwrap();
        assert_eq!(two.get("moved").await.unwrap(), b"buffered");
        assert_eq!(two.stat("moved").await.unwrap().mode & 0o777, 0o640);
    });
}

#[test]
fn a_holder_that_is_cut_off_delays_a_change_briefly_and_then_gives_no_old_answer() {
    simulate(6, async |stamp| {
        let (writer, holder) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "holder").await);
        writer.mkdir("first").await.unwrap();
        assert_eq!(holder.stat("new").await, Err(Errno::NOENT));
        stamp.world.isolate(&holder.address);
        timeout(Duration::from_secs(1), writer.mkdir("new")).await.unwrap().unwrap();
        assert!(timeout(Duration::from_secs(5), holder.stat("new")).await.is_err());
        stamp.world.heal();
        holder.stat("new").await.unwrap();
    });
}

#[test]
fn a_new_server_waits_out_the_leases_of_the_old() {
    simulate(7, async |stamp| {
        let (writer, holder) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "holder").await);
        for round in 0..NODES {
            let (name, partition) = (format!("new-{round}"), stamp.blob_partitions().await.remove(0));
            sleep(Duration::from_secs(1)).await;
            assert_eq!(holder.stat(&name).await, Err(Errno::NOENT));
            stamp.partitions.move_to(partition.id, NodeId(partition.server.id.0 % NODES + 1)).await.unwrap();
            writer.mkdir(&name).await.unwrap();
            holder.stat(&name).await.unwrap();
        }
    });
}

#[test]
fn a_holder_whose_front_end_is_gone_gives_no_old_answer() {
    simulate(8, async |stamp| {
        let server = stamp.blob_partitions().await.remove(0).server;
        let (writer, holder) = (Machine::mount(&stamp, "writer").await, Machine::mount(&stamp, "holder").await);
        stamp.world.cut(&holder.address, &server.address);
        writer.mkdir("first").await.unwrap();
        assert_eq!(holder.stat("new").await, Err(Errno::NOENT));
        sleep(Duration::from_secs(1)).await;
        assert_eq!(holder.stat("new").await, Err(Errno::NOENT));
        (1..=NODES)
            .map(address)
            .filter(|other| *other != server.address)
            .for_each(|other| stamp.world.cut(&server.address, &other));
        let heal = async {
            sleep(Duration::from_millis(100)).await;
            stamp.world.heal();
        };
        join(writer.mkdir("new"), heal).await.0.unwrap();
        holder.stat("new").await.unwrap();
    });
}

#[test]
fn busy_readers_hold_no_writer_off_and_always_see_its_last_close() {
    simulate(9, async |stamp| {
        let writer = Machine::mount(&stamp, "writer").await;
        writer.put("file", &0_u64.to_be_bytes()).await.unwrap();
        let closed = std::cell::Cell::new(0);
        let write = async {
            for number in 1..=60_u64 {
                writer.put("draft", &number.to_be_bytes()).await.unwrap();
                writer.rename("draft", "file", Replacement::Allow).await.unwrap();
                closed.set(number);
            }
        };
        let read = async |name| {
            let reader = Machine::mount(&stamp, name).await;
            while let least @ ..60 = closed.get() {
                assert!(u64::from_be_bytes(reader.get("file").await.unwrap().try_into().unwrap()) >= least);
                sleep(Duration::from_millis(1)).await;
            }
        };
        timeout(Duration::from_secs(20), join(write, join_all(["one", "two", "three"].map(read)))).await.unwrap();
    });
}

#[test]
fn processes_that_write_in_one_directory_at_once_keep_its_cache() {
    simulate(10, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        mount.put("first", b"").await.unwrap();
        mount.tap.take();
        let write = async |pid: u32| {
            for number in 0..10 {
                let (process, name) = (mount.process(pid), format!("{pid}-{number}"));
                process.put(&name, &content(pid.into(), 100)).await.unwrap();
                assert_eq!(process.stat(&name).await.unwrap().size, 100);
            }
        };
        join_all((1..=8).map(write)).await;
        let counts = mount.tap.take();
        assert!(counts.views < counts.changes / 4, "{counts:?}");
        assert_eq!(mount.list("").await.unwrap().len(), 81);
    });
}
