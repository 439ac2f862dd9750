//! Mounts and clients whose account moves to another stamp, is failed over, or is read at a secondary.

use std::time::Duration;

use futures::future::join;
use tokio::time::{sleep, timeout};
use wasctl_fuse::tree::{Errno, InodeBounds};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{CloseAccount, FileLock, Hello, JobState, LockKind, Replacement, RotateAccountKey, SetLock};
use wasctl_proto::front::SESSION_LEASE;
use wasctl_proto::{Credential, Secret};

use crate::harness::machine::{APPEND, Machine, READ, WRITE};
use crate::harness::nodes::{Shape, admin_key};
use crate::harness::stamp::{Stamp, simulate_on};
use crate::harness::stamps::Stamps;

/// `home` starts on the first of three stamps, which is all that its clients are told of.
fn among_three(scenario: impl AsyncFnOnce(Stamp, Stamps)) {
    simulate_on(1, Shape { nodes: 1, ..Shape::default() }, async |stamp| {
        let stamps = Stamps::around(&stamp.world, stamp.nodes.clone(), 3).await;
        scenario(stamp, stamps).await;
    });
}

async fn order(stamps: &Stamps, kind: Kind, to: usize) {
    let job = stamps.order("home", kind, Some(to)).await;
    assert_eq!(job.state(), JobState::Done, "{job:?}");
}

#[test]
fn open_files_locks_and_unanswered_changes_move_with_the_account() {
    among_three(async |stamp, stamps| {
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        for name in ["locked", "unlinked", "log"] {
            one.put(name, name.as_bytes()).await.unwrap();
        }
        let (locked, unlinked) = (one.open("locked", WRITE).await.unwrap(), one.open("unlinked", READ).await.unwrap());
        locked.lock(LockKind::Exclusive).await.unwrap();
        two.remove("unlinked", false).await.unwrap();

        // The old stamp makes this change, and only the new one gets to say so.
        let log = two.open("log", APPEND).await.unwrap();
        log.write(0, b" once").await.unwrap();
        two.tap.hold_answers(Duration::from_secs(15));
        join(log.sync(), order(&stamps, Kind::Migrate, 1)).await.0.unwrap();
        stamps.crash(0);
        sleep(SESSION_LEASE + Duration::from_secs(10)).await;

        assert_eq!(one.get("log").await.unwrap(), b"log once");
        unlinked.drop_pages();
        assert_eq!(unlinked.read().await.unwrap(), b"unlinked");
        let rival = two.open("locked", WRITE).await.unwrap();
        assert_eq!(rival.try_lock(rival.whole(LockKind::Exclusive)).await, Err(Errno::AGAIN));
        locked.write(0, b"LOCKED").await.unwrap();
        locked.close().await.unwrap();
        rival.lock(LockKind::Exclusive).await.unwrap();
        assert_eq!(rival.read().await.unwrap(), b"LOCKED");
    });
}

#[test]
fn a_primary_that_is_cut_off_falls_silent_and_mounts_drop_what_was_given_up() {
    among_three(async |stamp, stamps| {
        let (mount, key) = (Machine::mount(&stamp, "one").await, stamp.key("home").await);
        mount.put("file", b"kept").await.unwrap();
        let queues = Machine::mount_tree(&stamp, "queues", "queues", InodeBounds::default()).await;
        let jobs = queues.create("jobs", APPEND).await.unwrap();
        jobs.write(0, b"kept\n").await.unwrap();
        // As a file's session or the process of a mount would, this tells it of the other stamps.
        queues.client.learn_endpoints().await.unwrap();
        order(&stamps, Kind::Replicate, 1).await;
        let (stranded, command) = (stamps.connect("stranded", key.clone(), 0), stamps.connect("command", key, 0));
        command.learn_endpoints().await.unwrap();
        sleep(Duration::from_secs(5)).await;

        stamps.cut_off(0);
        mount.put("file", b"lost").await.unwrap();
        mount.put("new", b"lost").await.unwrap();
        jobs.write(0, b"lost\n").await.unwrap();
        assert_eq!(jobs.read().await.unwrap(), b"kept\nlost\n");
        let (open, lost) = (mount.open("file", WRITE).await.unwrap(), mount.stat("new").await.unwrap().ino);
        assert_eq!(open.read().await.unwrap(), b"lost");
        order(&Stamps { nodes: stamps.nodes[1..].into(), ..stamps.clone() }, Kind::ForceFailOver, 1).await;

        let wait = Duration::from_secs(20);
        assert!(timeout(wait, stranded.container("files")).await.is_err(), "the old primary was read");
        assert!(timeout(wait, stranded.create_container("late")).await.is_err(), "the old primary was written");
        assert_eq!(command.call(Hello {}).await.unwrap_err().kind, ErrorKind::Fenced);

        assert_eq!(open.sync().await, Err(Errno::IO));
        assert_eq!(mount.list("").await.unwrap(), ["file"]);
        assert_eq!(queues.get("jobs").await.unwrap(), b"kept\n");
        assert_eq!(jobs.write(0, b"late\n").await, Err(Errno::IO));
        // Another mount takes the file through as many versions as were lost.
        let second = Stamp::of(&stamp.world, stamps.nodes[1].clone());
        let other = Machine::mount(&second, "two").await;
        other.put("file", b"anew").await.unwrap();
        other.put("other", b"").await.unwrap();
        assert_eq!(mount.get("file").await.unwrap(), b"anew");
        assert_ne!(mount.stat("other").await.unwrap().ino, lost);
        mount.rename("file", "moved", Replacement::Allow).await.unwrap();
        mount.open("moved", WRITE).await.unwrap().lock(LockKind::Exclusive).await.unwrap();
        second.check().await;
    });
}

#[test]
fn any_stamp_leads_to_the_primary_or_to_a_secondary_which_can_only_be_read() {
    among_three(async |stamp, stamps| {
        order(&stamps, Kind::Replicate, 1).await;
        let admin = stamps.connect("admin", Credential::Admin(admin_key()), 2);
        let rotated = admin.call(RotateAccountKey { name: "home".into() }).await.unwrap();
        assert!(admin.accounts().await.unwrap().is_empty());
        let with = |key: &str| Credential::Account { name: "home".into(), key: Secret::new(key) };
        assert_eq!(with(&rotated.key), stamp.key("home").await);
        for start in 0..3 {
            let stranger = stamps.connect("stranger", with("wrong"), start);
            assert_eq!(stranger.call(Hello {}).await.unwrap_err().kind, ErrorKind::Denied);
            stamps
                .connect("writer", with(&rotated.key), start)
                .create_container(&format!("from{start}"))
                .await
                .unwrap();
        }

        let reader = stamps.connect("reader", with(&rotated.key), 2).of_secondary(None);
        stamps.until("the secondary shows it", async || reader.container("from2").await.is_ok()).await;
        let misled = stamps.connect("reader", with(&rotated.key), 0).of_secondary(Some("s2"));
        assert_eq!(misled.call(Hello {}).await.unwrap_err().kind, ErrorKind::Conflict);
        // A mount frees the lock that it was refused, and goes on trying until that works.
        let inode = reader.container("from0").await.unwrap().id;
        let set = |kind: LockKind| {
            reader.call(SetLock { inode, lock: FileLock { kind: kind.into(), ..FileLock::default() } })
        };
        assert_eq!(set(LockKind::Shared).await.unwrap_err().kind, ErrorKind::NotPermitted);
        set(LockKind::None).await.unwrap();
        stamps.crash(0);
        reader.container("from0").await.unwrap();
        assert_eq!(reader.create_container("more").await.unwrap_err().kind, ErrorKind::NotPermitted);
    });
}

#[test]
fn only_a_stamp_that_knows_an_account_is_gone_denies_its_key() {
    among_three(async |stamp, stamps| {
        let key = stamp.key("home").await;
        order(&stamps, Kind::Migrate, 1).await;
        (0..3).for_each(|stamp| stamps.crash(stamp));
        stamps.nodes[2].restart_the_dead().await;
        let early = stamps.connect("early", key.clone(), 2);
        let restart = async {
            sleep(Duration::from_secs(10)).await;
            stamps.restart_the_dead().await;
        };
        join(early.container("files"), restart).await.0.unwrap();

        stamps.settle().await;
        stamps.admin().call(CloseAccount { nonce: stamps.nonce(), name: "home".into() }).await.unwrap();
        sleep(Duration::from_secs(2)).await;
        for start in 0..3 {
            let refusal = stamps.connect("late", key.clone(), start).call(Hello {}).await.unwrap_err();
            assert_eq!(refusal.kind, ErrorKind::Denied, "at s{start}: {refusal}");
        }
    });
}
