//! Snapshots of containers: taking, browsing, restoring and deleting them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::TryStreamExt;
use tokio::time::sleep;
use wasctl_copy::Deed;
use wasctl_fuse::tree::{Errno, NewAttributes};
use wasctl_objects::blobs::{Conditions, Refusal};
use wasctl_partition::{ANCHOR_GRACE, NameRange, Table};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::{
    CreateSnapshot, DeleteSnapshot, ListSnapshots, ListVersions, Replacement, RetentionPeriod, ScheduleSnapshots,
    SetRules, SnapshotSchedule, Versioning,
};
use wasctl_proto::front::Client;
use wasctl_stream::{Copies, Policy};

use crate::harness::machine::{Machine, READ, TRUNCATE, WRITE};
use crate::harness::restoring::{files_under, restore, take};
use crate::harness::stamp::{Stamp, content, simulate};

/// A client, the number of the container `files`, and a mount of that.
async fn begin(stamp: &Stamp) -> (Client, u64, Machine) {
    let client = stamp.client("home").await;
    let container = client.container("files").await.unwrap().id.number;
    (client, container, Machine::mount(stamp, "one").await)
}

/// What the Blob table's rows point to, in any version that is kept.
async fn used_bytes(stamp: &Stamp) -> u64 {
    stamp.collect_garbage().await;
    stamp.partitions.usage_of(Table::new("blob"), &NameRange::default()).await.unwrap().values().sum()
}

#[test]
fn a_snapshot_outlives_removal_collection_conversion_and_reshaping_and_frees_its_bytes_when_deleted() {
    simulate(1, async |stamp| {
        let (client, container, mount) = begin(&stamp).await;
        for (seed, directory) in (0..).zip(["a", "b", "c"]) {
            mount.mkdir(directory).await.unwrap();
            mount.put(&format!("{directory}/small"), &content(seed, 1000)).await.unwrap();
            mount.put(&format!("{directory}/large"), &content(seed, 400_000)).await.unwrap();
        }
        stamp.split_and_move().await;
        let (files, snapshot) = (files_under(&mount, "").await, take(&client, container, "one").await);
        for path in files.keys() {
            mount.remove(path, false).await.unwrap();
        }
        mount.drop_caches();
        stamp.until("the files are gone", async || stamp.live_bytes().await < 2000).await;
        stamp.split_and_move().await;
        sleep(2 * ANCHOR_GRACE).await;
        assert_eq!(used_bytes(&stamp).await, 3 * 401_000);

        stamp.streams.set_policy("two", Policy { copies: Copies::Total(2), ..Policy::default() }).await.unwrap();
        let front_end = stamp.front_end();
        let (objects, own) = (front_end.objects(), front_end.objects().find_container("home", "files").await.unwrap());
        objects.set_policy(own, "two").await.unwrap();
        let strays = objects.strays(own, "two").await.unwrap();
        assert_eq!(strays.values().sum::<u64>(), 3 * 401_000);
        let mut pass = objects.convert(own, strays.into_keys().collect(), "two");
        while pass.step(1).await.unwrap().is_some() {}
        assert!(objects.strays(own, "two").await.unwrap().is_empty());
        stamp.crash_all();
        stamp.restart_the_dead().await;
        assert_eq!(used_bytes(&stamp).await, 3 * 401_000);
        assert!(files_under(&mount, ".was-snapshots/one").await == files);
        stamp.check().await;

        let (open, mut directory) = (
            mount.open(".was-snapshots/one/a/large", READ).await.unwrap(),
            mount.open_directory(".was-snapshots/one/b").await.unwrap(),
        );
        client.call(DeleteSnapshot { container, id: snapshot.id }).await.unwrap();
        assert_eq!(used_bytes(&stamp).await, 0);
        open.drop_pages();
        assert_eq!(open.read().await, Err(Errno::IO));
        assert_eq!(mount.read_directory(&mut directory, 9, false).await, Err(Errno::STALE));
        assert_eq!(mount.stat(".was-snapshots/one").await, Err(Errno::NOENT));
    });
}

#[test]
fn snapshots_are_unlisted_and_read_only_with_inode_numbers_of_their_own_and_copies_share_their_bytes() {
    simulate(2, async |stamp| {
        let (client, container, mount) = begin(&stamp).await;
        mount.put("file", &content(1, 300_000)).await.unwrap();
        mount.link("file", "link").await.unwrap();
        let names = Vec::from_iter((100..170).map(|number| number.to_string()));
        for name in &names {
            take(&client, container, name).await;
        }
        assert_eq!(mount.list("").await.unwrap(), ["file", "link"]);
        assert_eq!(mount.list(".was-snapshots").await.unwrap(), names);
        let ino = async |path: &str| mount.stat(path).await.unwrap().ino;
        let mut inos = BTreeSet::new();
        for path in
            ["", "file", ".was-snapshots", ".was-snapshots/100", ".was-snapshots/100/file", ".was-snapshots/101/file"]
        {
            assert!(inos.insert(ino(path).await), "{path}");
        }
        let first = ino(".was-snapshots/100/file").await;
        mount.drop_caches();
        assert_eq!(ino(".was-snapshots/100/link").await, first);
        assert_eq!(mount.open(".was-snapshots/100/file", WRITE).await.err(), Some(Errno::ROFS));
        assert_eq!(mount.remove(".was-snapshots", true).await, Err(Errno::ROFS));

        let (old, new) =
            (mount.open(".was-snapshots/100/file", READ).await.unwrap(), mount.open("file", TRUNCATE).await.unwrap());
        let tree = mount.file_system.copying_tree(old.ino, new.ino).unwrap();
        assert_eq!(tree.copy(mount.caller, old.at(0), new.at(0), 1 << 30).await, Ok(300_000));
        new.close().await.unwrap();
        assert!(Machine::mount(&stamp, "two").await.get("link").await.unwrap() == content(1, 300_000));
        assert_eq!(used_bytes(&stamp).await, 300_000);

        for (name, kind) in [("100", ErrorKind::Exists), ("a/b", ErrorKind::Invalid), ("auto-1", ErrorKind::Invalid)] {
            assert_eq!(client.call(CreateSnapshot { container, name: name.into() }).await.unwrap_err().kind, kind);
        }
        let everywhere = [(Table::new("blob"), NameRange::default())];
        assert_eq!(stamp.partitions.moments(&everywhere, "").await.unwrap().len(), names.len());
    });
}

#[test]
fn a_restore_changes_only_what_differs_and_keeps_links_attributes_and_keys() {
    simulate(3, async |stamp| {
        let (client, container, mount) = begin(&stamp).await;
        for directory in ["gone", "gone/deep", "was-directory"] {
            mount.mkdir(directory).await.unwrap();
        }
        for path in ["same", "edited", "was-file", "gone/deep/linked", "was-directory/in"] {
            mount.put(path, path.as_bytes()).await.unwrap();
        }
        mount.link("gone/deep/linked", "link").await.unwrap();
        let edited = mount
            .set("edited", NewAttributes { mode: Some(0o4750), uid: Some(7), ..Default::default() })
            .await
            .unwrap();
        mount.tree.set_extended(mount.caller, edited.ino, "user.a".into(), Some("b".into()), None).await.unwrap();
        let long_key = format!("by/key/{}", "k".repeat(300));
        client.put_blob("files", long_key.as_bytes(), &b"long"[..]).await.unwrap();
        let pieces = mount.create("pieces", WRITE).await.unwrap();
        for piece in 0..1100 {
            pieces.write(2 * piece, b"x").await.unwrap();
        }
        pieces.close().await.unwrap();
        let keys = async || {
            let blobs = client.list_blobs("files", b"").await.unwrap();
            let status = |inode: wasctl_proto::api::Inode| {
                (inode.mode, inode.uid, inode.links, inode.modified, inode.attributes)
            };
            blobs.map_ok(|blob| (blob.name, status(blob.inode))).try_collect::<Vec<_>>().await.unwrap()
        };
        let (files, before, snapshot) =
            (files_under(&mount, "").await, keys().await, take(&client, container, "s").await);
        let (same, gone) = (mount.stat("same").await.unwrap(), mount.stat("gone").await.unwrap());

        mount.put("edited", b"other").await.unwrap();
        for path in ["was-file", "link", "gone/deep/linked", "was-directory/in", "pieces"] {
            mount.remove(path, false).await.unwrap();
        }
        for path in ["gone/deep", "gone", "was-directory"] {
            mount.remove(path, true).await.unwrap();
        }
        client.delete_blob("files", long_key.as_bytes()).await.unwrap();
        mount.mkdir("was-file").await.unwrap();
        for path in ["was-file/new", "was-directory", "new"] {
            mount.put(path, b"new").await.unwrap();
        }

        let one = restore(&client, container, &snapshot, "gone/deep/linked", "gone/deep/linked").await;
        assert_eq!((one.deeds.len(), mount.get("gone/deep/linked").await.unwrap()), (3, files["link"].clone()));
        restore(&client, container, &snapshot, "edited", "beside").await;
        assert_eq!(
            [mount.get("edited").await.unwrap(), mount.get("beside").await.unwrap()],
            [&b"other"[..], b"edited"]
        );

        let whole = restore(&client, container, &snapshot, "", "").await;
        assert!(
            whole.failed.is_empty()
                && whole.deeds.contains(&(Deed::Link, "link".into()))
                    != whole.deeds.contains(&(Deed::Link, "gone/deep/linked".into())),
            "{whole:?}"
        );
        assert_eq!((files_under(&mount, "").await, keys().await), (files, before));
        assert_eq!(
            (mount.stat("same").await.unwrap().ino, mount.stat("gone").await.unwrap().modified),
            (same.ino, gone.modified)
        );
        assert_eq!(restore(&client, container, &snapshot, "", "").await.deeds, BTreeSet::new());
        client.delete_blob("files", long_key.as_bytes()).await.unwrap();
        assert_eq!(mount.stat("by").await, Err(Errno::NOENT));
        stamp.check().await;
    });
}

#[test]
fn a_restore_leaves_what_is_retained_and_with_versioning_keeps_what_it_replaces() {
    simulate(6, async |stamp| {
        let (client, container, mount) = begin(&stamp).await;
        for path in ["edited", "removed"] {
            mount.put(path, b"old").await.unwrap();
        }
        let (files, snapshot) = (files_under(&mount, "").await, take(&client, container, "s").await);
        mount.remove("removed", false).await.unwrap();
        mount.mkdir("added").await.unwrap();
        for path in ["edited", "added/file"] {
            mount.put(path, b"new").await.unwrap();
        }
        let rules = SetRules { container: "files".into(), ..SetRules::default() };
        let retention = Some(RetentionPeriod { millis: 3_600_000, locked: true });
        client.call(SetRules { retention, ..rules.clone() }).await.unwrap();

        let mut failed = restore(&client, container, &snapshot, "", "").await.failed;
        failed.sort();
        assert_eq!(failed, ["added", "added/file", "edited"]);
        let left = [("added/file", b"new"), ("edited", b"new"), ("removed", b"old")];
        assert_eq!(files_under(&mount, "").await, left.map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).into());
        assert_eq!(client.destroy_container("files").await.unwrap_err().kind, ErrorKind::NotPermitted);

        client.call(SetRules { versioning: Some(Versioning::Enabled.into()), ..rules }).await.unwrap();
        assert_eq!(restore(&client, container, &snapshot, "", "").await.failed, [""; 0]);
        assert_eq!(files_under(&mount, "").await, files);
        let list = ListVersions { container: "files".into(), ..ListVersions::default() };
        let versions = client.call(list).await.unwrap().versions;
        let earlier = versions.iter().filter(|version| !version.latest).map(|version| &version.key[..]);
        assert_eq!(Vec::from_iter(earlier), ["added/file", "edited"]);
        stamp.check().await;
    });
}

#[test]
fn only_its_destruction_removes_a_container_that_has_snapshots() {
    simulate(4, async |stamp| {
        let (client, container, mount) = begin(&stamp).await;
        mount.put("file", &content(1, 1000)).await.unwrap();
        take(&client, container, "s").await;
        mount.remove("file", false).await.unwrap();
        client.create_container("empty").await.unwrap();
        let all = Machine::mount_tree(&stamp, "two", "blobs", Default::default()).await;
        assert_eq!(all.remove("files", true).await, Err(Errno::NOTEMPTY));
        assert_eq!(all.rename("empty", "files", Replacement::Allow).await, Err(Errno::NOTEMPTY));
        assert_eq!(client.delete_container("files", true).await.unwrap_err().kind, ErrorKind::NotEmpty);
        assert_eq!(stamp.admin().delete_account("home", true).await.unwrap_err().kind, ErrorKind::NotEmpty);
        let front_end = stamp.front_end();
        let blobs = front_end.blobs(front_end.account("home").await.unwrap().id, "files");
        for with_contents in [false, true] {
            let refusal = blobs.delete_container(with_contents, Conditions::default()).await.unwrap_err();
            assert_eq!(refusal, Refusal::ContainerHasSnapshots.into());
        }

        all.rename("files", "renamed", Replacement::Allow).await.unwrap();
        assert!(all.get("renamed/.was-snapshots/s/file").await.unwrap() == content(1, 1000));
        client.destroy_container("renamed").await.unwrap();
        assert_eq!(
            client.call(CreateSnapshot { container, name: "late".into() }).await.unwrap_err().kind,
            ErrorKind::NotFound
        );
        mount.file_system.shut_down().await.unwrap();
        stamp.until("its bytes are freed", async || used_bytes(&stamp).await == 0).await;
        stamp.admin().delete_account("home", true).await.unwrap();
    });
}

#[test]
fn a_schedule_takes_one_snapshot_a_period_through_a_restart_and_deletes_only_its_own() {
    simulate(5, async |stamp| {
        let (client, container, _) = begin(&stamp).await;
        let schedule = async |every_seconds, keep: Option<Keep>| {
            let schedule = keep.map(|keep| SnapshotSchedule { every_seconds, keep: Some(keep) });
            client.call(ScheduleSnapshots { container, schedule }).await.map_err(|error| error.kind)
        };
        let periods = async || {
            let all = client.call(ListSnapshots { container, name: None }).await.unwrap().snapshots;
            assert_eq!(all[0].name, "by hand");
            Vec::from_iter(all[1..].iter().map(|snapshot| snapshot.created / 10_000_000_000))
        };
        take(&client, container, "by hand").await;
        for (every, keep) in [(0, Keep::Count(1)), (10, Keep::Count(0)), (1, Keep::Seconds(86_400))] {
            assert_eq!(schedule(every, Some(keep)).await.unwrap_err(), ErrorKind::Invalid);
        }
        schedule(10, Some(Keep::Count(3))).await.unwrap();
        sleep(Duration::from_secs(15)).await;
        stamp.crash_all();
        stamp.restart_the_dead().await;
        sleep(Duration::from_secs(50)).await;
        let kept = periods().await;
        assert_eq!(kept, [kept[0], kept[0] + 1, kept[0] + 2]);

        schedule(10, Some(Keep::Seconds(15))).await.unwrap();
        sleep(Duration::from_secs(20)).await;
        schedule(10, None).await.unwrap();
        let last = periods().await;
        assert!(last.len() == 2 && last[0] > kept[2], "{last:?}");
        sleep(Duration::from_secs(30)).await;
        assert_eq!(periods().await, last);
        assert_eq!(stamp.partitions.moments(&[(Table::new("blob"), NameRange::default())], "").await.unwrap().len(), 3);
    });
}
