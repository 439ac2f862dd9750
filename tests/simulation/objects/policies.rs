//! A container's policy, and the check of the files' invariants.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join;
use tokio::time::sleep;
use wasctl_host::{Action, Trigger};
use wasctl_objects::Damage;
use wasctl_partition::points::COMMIT_BEFORE_LINK;
use wasctl_proto::api::Replacement;
use wasctl_proto::{ErrorKind, ExtentId};
use wasctl_stream::{Copies, Policy};

use crate::harness::machine::Machine;
use crate::harness::nodes::address;
use crate::harness::stamp::{Stamp, content, simulate};

const SIZES: [usize; 3] = [100, 400_000, 5 << 20];

async fn add_policy(stamp: &Stamp) {
    stamp.streams.set_policy("two", Policy { copies: Copies::Total(2), ..Policy::default() }).await.unwrap();
}

/// The policy and the number of copies of each extent that holds some of the blob.
async fn keeping(stamp: &Stamp, container: &str, name: &str) -> Vec<(String, usize)> {
    let (client, mut found) = (stamp.client("home").await, BTreeSet::new());
    for piece in client.locate_blob(&client.blob(container, name.as_bytes()).await.unwrap()).await.unwrap() {
        let extent = stamp.streams.extent(ExtentId(piece.extent)).await.unwrap();
        found.insert((extent.policy, extent.copies.len()));
    }
    found.into_iter().collect()
}

#[test]
fn writes_of_every_size_follow_the_policy_and_a_restarted_node_lets_go_of_them() {
    simulate(1, async |stamp| {
        let client = stamp.client("home").await;
        let create = async || client.create_container_under("cheap", Some("two".into())).await;
        assert_eq!(create().await.unwrap_err().kind, ErrorKind::NotFound);
        add_policy(&stamp).await;
        create().await.unwrap();
        assert_eq!(stamp.front_end().delete_policy("two").await.unwrap_err().kind, ErrorKind::Conflict);
        for size in SIZES {
            client.put_blob("cheap", b"blob", &content(1, size)[..]).await.unwrap();
            assert_eq!(keeping(&stamp, "cheap", "blob").await, [("two".into(), 2)]);
        }

        stamp.crash_all();
        stamp.restart_the_dead().await;
        client.delete_container("cheap", true).await.unwrap();
        stamp.collect_garbage().await;
        stamp.front_end().delete_policy("two").await.unwrap();
        stamp.collect_garbage().await;
    });
}

#[test]
fn a_conversion_moves_one_container_across_partitions_and_a_check_tells_of_an_unfinished_one() {
    simulate(2, async |stamp| {
        let (client, mount) = (stamp.client("home").await, Machine::mount(&stamp, "one").await);
        add_policy(&stamp).await;
        client.create_container("other").await.unwrap();
        for size in SIZES {
            for container in ["files", "other"] {
                client.put_blob(container, format!("{size}/blob").as_bytes(), &content(1, size)[..]).await.unwrap();
            }
        }
        stamp.split_and_move().await;
        let front_end = stamp.front_end();
        let objects = front_end.objects();
        let container = objects.find_container("home", "files").await.unwrap();
        objects.set_policy(container, "two").await.unwrap();
        let findings = objects.check_files(Damage::default()).await.unwrap().findings;
        assert!(findings.len() == 1 && findings[0].starts_with("home/files: some of its bytes"), "{findings:?}");

        let strays = objects.strays(container, "two").await.unwrap();
        assert_eq!(strays.values().sum::<u64>(), SIZES.iter().sum::<usize>() as u64);
        let mut pass = objects.convert(container, strays.into_keys().collect(), "two");
        while join(pass.step(1), stamp.split_and_move()).await.0.unwrap().is_some() {}
        assert!(objects.strays(container, "two").await.unwrap().is_empty());
        stamp.collect_garbage().await;
        for size in SIZES {
            let name = format!("{size}/blob");
            assert_eq!(keeping(&stamp, "files", &name).await, [("two".into(), 2)]);
            assert_eq!(keeping(&stamp, "other", &name).await, [("default".into(), 3)]);
            assert!(mount.get(&name).await.unwrap() == content(1, size));
        }
        stamp.check().await;
    });
}

#[test]
fn a_commit_that_is_held_up_across_a_change_of_policy_leaves_nothing_under_the_old_one() {
    simulate(4, async |stamp| {
        let (mount, front_end) = (Machine::mount(&stamp, "one").await, stamp.front_end());
        add_policy(&stamp).await;
        let container = front_end.objects().find_container("home", "files").await.unwrap();
        let trigger = Trigger { action: Action::Delay(Duration::from_secs(5)), after: 0, times: 1 };
        for node in 1..=3 {
            stamp.world.host(&address(node)).unwrap().pressure().unwrap().arm(COMMIT_BEFORE_LINK, trigger);
        }
        let change = async {
            sleep(Duration::from_millis(500)).await;
            front_end.objects().set_policy(container, "two").await.unwrap();
            assert!(front_end.objects().strays(container, "two").await.unwrap().is_empty());
        };
        join(mount.put("late", &content(1, SIZES[1])), change).await.0.unwrap();
        assert_eq!(keeping(&stamp, "files", "late").await, [("two".into(), 2)]);
    });
}

#[test]
fn a_check_finds_no_fault_in_what_changes_under_it() {
    simulate(3, async |stamp| {
        let mount = Machine::mount(&stamp, "one").await;
        for directory in ["a", "b", "c"] {
            mount.mkdir(directory).await.unwrap();
        }
        mount.put("a/file", b"text").await.unwrap();
        for _ in 0..3 {
            stamp.split_and_move().await;
        }
        let moves = async {
            loop {
                mount.rename("a/file", "c/file", Replacement::Allow).await.unwrap();
                mount.rename("c/file", "a/file", Replacement::Allow).await.unwrap();
            }
        };
        let checks = async {
            for _ in 0..20 {
                stamp.check().await;
            }
        };
        tokio::select! { () = checks => {}, _ = moves => {} }
    });
}
