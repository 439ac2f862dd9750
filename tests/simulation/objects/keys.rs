//! Blobs by key, as the doors use them, beside a mount.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_fuse::tree::{Errno, NewNode};
use wasctl_host::sim::seeds;
use wasctl_objects::blobs::{
    Attributes, Blobs, BlockChoice, Conditions, CopySource, Deletion, Kind, LeaseAction, Listed, Marker, Outcome,
    Portion, Public, Query, Refusal,
};
use wasctl_proto::Timestamp;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, Replacement, Step, WriteStep};
use wasctl_proto::front::mode;
use wasctl_stream::{Copies, Policy};

use crate::harness::by_key::{body, container, put};
use crate::harness::machine::{Machine, WRITE};
use crate::harness::stamp::{content, simulate};

const DAY: Duration = Duration::from_hours(24);

async fn read(blobs: &Blobs, key: &str, snapshot: Option<Timestamp>) -> Outcome<Vec<u8>> {
    let reading = blobs.read(key, snapshot, Conditions::default(), Portion::All).await?;
    Ok(reading.content.try_collect::<Vec<_>>().await?.concat())
}

/// All pages, each of which but the last has to be full.
async fn list(blobs: &Blobs, prefix: &str, delimiter: &str, limit: usize) -> Vec<String> {
    let (mut names, mut next) = (Vec::new(), Some(Marker::default()));
    while let Some(from) = next {
        let query = Query { prefix: prefix.into(), delimiter: delimiter.into(), from, limit, ..Query::default() };
        let page = blobs.list(&query).await.unwrap();
        assert!(page.next.is_none() || page.items.len() == limit);
        names.extend(page.items.into_iter().map(|listed| match listed {
            Listed::Item(blob) => blob.key,
            Listed::Prefix(prefix) => prefix,
        }));
        next = page.next;
    }
    names
}

/// Every path on the mount, with the content of those that are files.
async fn walk(mount: &Machine) -> BTreeMap<String, Option<Vec<u8>>> {
    mount.drop_caches();
    let (mut found, mut unseen) = (BTreeMap::new(), mount.list("").await.unwrap());
    while let Some(path) = unseen.pop() {
        if mount.stat(&path).await.unwrap().mode & mode::TYPE == mode::DIRECTORY {
            unseen.extend(mount.list(&path).await.unwrap().iter().map(|name| format!("{path}/{name}")));
            found.insert(path, None);
        } else {
            found.insert(path.clone(), Some(mount.get(&path).await.unwrap()));
        }
    }
    found
}

/// The keys, which have to be in order and lead to the very files that the mount has.
async fn compare(blobs: &Blobs, mount: &Machine) -> BTreeMap<String, Vec<u8>> {
    let (keys, mut by_key) = (list(blobs, "", "", 7).await, BTreeMap::new());
    assert!(keys.is_sorted_by(|one, next| one < next), "{keys:?}");
    for key in keys {
        by_key.insert(key.clone(), read(blobs, &key, None).await.unwrap());
    }
    let (mut keyed, mut named): (Vec<_>, Vec<_>) =
        (by_key.values().cloned().collect(), walk(mount).await.into_values().flatten().collect());
    keyed.sort();
    named.sort();
    assert_eq!(keyed, named);
    by_key
}

#[test]
fn any_keys_coexist_list_in_order_and_stay_in_step_with_a_mount() {
    let long = "l".repeat(300);
    let parts = ["a", "a", "a", "", "a-", "..", "a%%file", "%%empty", "\0", ".was-snapshots", &long];
    for seed in seeds(0..1) {
        simulate(seed, async |stamp| {
            let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
            let (mut rng, mut model) = (StdRng::seed_from_u64(seed), BTreeMap::new());
            let any_key = |rng: &mut StdRng| {
                (0..rng.random_range(1..4)).map(|_| *parts.choose(rng).unwrap()).collect::<Vec<_>>().join("/")
            };
            for step in 0..120_u32 {
                let key = any_key(&mut rng);
                if step % 3 == 2 {
                    let key = model.range(key.clone()..).next().map_or(key, |(key, _)| String::clone(key));
                    let deleted = blobs.delete(&key, Deletion::Blob, Conditions::default()).await;
                    assert_eq!(deleted.is_ok(), model.remove(&key).is_some(), "{key:?}");
                } else if !key.is_empty() {
                    put(&blobs, &key, &step.to_be_bytes()).await;
                    model.insert(key, step.to_be_bytes().to_vec());
                }
                if step % 50 == 49 {
                    stamp.split_and_move().await;
                }
            }
            assert_eq!(compare(&blobs, &mount).await, model);
            for _ in 0..20 {
                let prefix: String = any_key(&mut rng).chars().take(rng.random_range(0..4)).collect();
                let delimiter = *["/", "/", "", "-", "/a", "a"].choose(&mut rng).unwrap();
                let shown = |key: &String| match key.strip_prefix(&prefix)?.find(delimiter) {
                    Some(found) if !delimiter.is_empty() => Some(key[..prefix.len() + found + delimiter.len()].into()),
                    _ => Some(key.clone()),
                };
                let expected = Vec::from_iter(model.keys().filter_map(shown).collect::<BTreeSet<String>>());
                assert_eq!(
                    list(&blobs, &prefix, delimiter, rng.random_range(1..5)).await,
                    expected,
                    "{prefix:?} {delimiter:?}"
                );
            }

            for _ in 0..3 {
                let paths = Vec::from_iter(walk(&mount).await.into_keys());
                for _ in 0..15 {
                    let (from, mut to) = (paths.choose(&mut rng).unwrap(), paths.choose(&mut rng).unwrap().clone());
                    to += ["", "", "%%file", "/%%empty", "/a"].choose(&mut rng).unwrap();
                    let replacement = *[Replacement::Allow, Replacement::Exchange].choose(&mut rng).unwrap();
                    mount.rename(from, &to, replacement).await.ok();
                }
                compare(&blobs, &mount).await;
                stamp.check().await;
            }
            stamp.admin().delete_account("home", true).await.unwrap();
            stamp.until("nothing is left", async || stamp.live_bytes().await == 0).await;
        });
    }
}

#[test]
fn a_file_stands_aside_for_a_directory_and_keeps_its_key_through_a_rename() {
    simulate(1, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        for key in ["a", "a/b"] {
            put(&blobs, key, key.as_bytes()).await;
        }
        mount.put("draft", b"edited").await.unwrap();
        mount.rename("draft", "a%%file", Replacement::Allow).await.unwrap();
        assert_eq!(read(&blobs, "a", None).await.unwrap(), b"edited");
        mount.rename("a", "moved", Replacement::Allow).await.unwrap();
        assert_eq!(mount.list("").await.unwrap(), ["a", "moved"]);
        assert_eq!(list(&blobs, "", "", 9).await, ["a", "moved/b"]);
    });
}

#[test]
fn snapshots_parts_and_blocks_outlive_collection_and_conversion_and_go_with_their_container() {
    simulate(2, async |stamp| {
        let (blobs, before, none) = (container(&stamp, "other").await, stamp.live_bytes().await, Conditions::default);
        blobs.create_container(Vec::new(), Public::Container).await.unwrap();
        let [old, part, block] = [1, 2, 3].map(|seed| content(seed, 300_000));
        put(&blobs, "in/blob", &old).await;
        let (snapshot, _) = blobs.snapshot("in/blob", None, none()).await.unwrap();
        blobs.delete("in/blob", Deletion::Blob, none()).await.unwrap();
        assert_eq!(blobs.delete_container(false, none()).await.unwrap_err(), Refusal::ContainerNotEmpty.into());
        let mut uploads = Vec::new();
        for key in ["parts", "left"] {
            uploads.push(blobs.begin_upload(key, Attributes::default()).await.unwrap());
            blobs.put_part(key, (uploads[uploads.len() - 1], 1), body(&blobs, &part).await, None).await.unwrap();
        }
        blobs.stage_block("blocks", b"id", body(&blobs, &block).await, none()).await.unwrap();
        stamp.split_and_move().await;

        stamp.streams.set_policy("two", Policy { copies: Copies::Total(2), ..Policy::default() }).await.unwrap();
        let front_end = stamp.front_end();
        let (objects, late) = (front_end.objects(), body(&blobs, &old).await);
        let found = objects.find_container("home", "other").await.unwrap();
        objects.set_policy(found, "two").await.unwrap();
        let mut conversion =
            objects.convert(found, objects.strays(found, "two").await.unwrap().into_keys().collect(), "two");
        while conversion.step(u64::MAX).await.unwrap().is_some() {}
        // A body that awaits its commit neither holds up a collection, nor is lost to it, nor keeps the old policy.
        stamp.collect_garbage().await;
        blobs.put("late", late, Attributes::default(), none()).await.unwrap();
        stamp.collect_garbage().await;
        stamp.check().await;

        let parts = blobs.parts("parts", uploads[0], 0, 9).await.unwrap().parts;
        blobs.complete_upload("parts", (uploads[0], &parts), Attributes::default(), none()).await.unwrap();
        blobs.put_blocks("blocks", &[(BlockChoice::Latest, "id".into())], Attributes::default(), none()).await.unwrap();
        for (key, snapshot, data) in
            [("in/blob", Some(snapshot), &old), ("late", None, &old), ("parts", None, &part), ("blocks", None, &block)]
        {
            assert!(read(&blobs, key, snapshot).await.unwrap() == *data, "{key}");
        }
        stamp.check().await;
        blobs.delete_container(true, none()).await.unwrap();
        stamp.until("all is freed", async || stamp.live_bytes().await <= before + 8).await;
        assert_eq!(objects.name_holder("other").await.unwrap(), None);
    });
}

#[test]
fn an_upload_goes_a_week_after_its_last_part() {
    simulate(3, async |stamp| {
        let blobs = container(&stamp, "files").await;
        let set_day = async |day: u32| {
            stamp
                .world
                .addresses()
                .iter()
                .for_each(|node| stamp.world.set_clock_error(node, (DAY * day).as_nanos() as i64));
            sleep(Duration::from_secs(10)).await;
        };
        let upload = blobs.begin_upload("key", Attributes::default()).await.unwrap();
        blobs.stage_block("key", b"id", body(&blobs, &content(1, 100_000)).await, Conditions::default()).await.unwrap();
        set_day(6).await;
        blobs.put_part("key", (upload, 1), body(&blobs, &content(2, 100_000)).await, None).await.unwrap();
        assert_eq!(blobs.blocks("key", None, Conditions::default()).await.unwrap().staged.len(), 1);
        set_day(12).await;
        assert_eq!(blobs.blocks("key", None, Conditions::default()).await.unwrap_err(), Refusal::NoBlob.into());
        assert_eq!(blobs.parts("key", upload, 0, 9).await.unwrap().parts.len(), 1);
        set_day(14).await;
        assert_eq!(blobs.parts("key", upload, 0, 9).await.err(), Some(Refusal::NoUpload.into()));
        stamp.until("their bytes are freed", async || stamp.live_bytes().await < 10_000).await;
        stamp.check().await;
    });
}

#[test]
fn a_file_of_more_pieces_than_a_transaction_takes_is_copied_whole_and_shares_its_bytes() {
    simulate(4, async |stamp| {
        let (client, blobs, data) = (stamp.client("home").await, container(&stamp, "files").await, content(1, 4200));
        let file = client.put_blob("files", b"source", &b""[..]).await.unwrap().id;
        for half in data.chunks(2100) {
            let steps = vec![Step::on(file, Action::Write(WriteStep { offset: None, length: 1 })); half.len()];
            client.change(Change { steps, ..Change::default() }, &Bytes::copy_from_slice(half).into()).await.unwrap();
        }
        let source = CopySource { blobs: &blobs, key: "source", snapshot: None, conditions: Conditions::default() };
        let copy = blobs.copy("new/copy", source, Conditions::default(), |_, _| {}).await.unwrap();
        let pieces = async |inode| client.locate_blob(&inode).await.unwrap();
        assert!(pieces(copy.inode).await == pieces(client.blob("files", b"source").await.unwrap()).await);
        let end = blobs.read("new/copy", None, Conditions::default(), Portion::Last(200)).await.unwrap();
        let (snapshot, _) = blobs.snapshot("source", None, Conditions::default()).await.unwrap();
        let kept = blobs.info("source", Some(snapshot), Conditions::default()).await.unwrap().summary.inode;
        assert_eq!((kept.size, kept.stored), (4200, 4200));
        assert_eq!(end.content.map(Result::unwrap).collect::<Vec<_>>().await.concat(), data[4000..]);
        stamp.check().await;
    });
}

#[test]
fn a_lease_stops_a_mount_until_it_runs_out() {
    simulate(5, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        for key in ["blob", "other"] {
            put(&blobs, key, b"old").await;
        }
        let open = mount.open("blob", WRITE).await.unwrap();
        let acquire = LeaseAction::Acquire { id: 1, duration: Some(Duration::from_secs(15)) };
        blobs.lease("blob", acquire, Conditions::default()).await.unwrap();
        open.write(0, b"new").await.unwrap();
        let (top, new) =
            (mount.stat("").await.unwrap().ino, NewNode { mode: mode::REGULAR | 0o644, ..NewNode::default() });
        let refused = [
            open.close().await,
            // As the kernel asks if the blob came just after it had looked the name up.
            mount.tree.create(mount.caller, top, Some("blob".into()), new, WRITE).await.map(drop),
            mount.open("blob", WRITE).await.map(drop),
            mount.remove("blob", false).await,
            mount.rename("blob", "away", Replacement::Allow).await,
            mount.rename("other", "blob", Replacement::Allow).await,
        ];
        assert_eq!(refused, [Err(Errno::BUSY); 6]);
        assert_eq!(mount.get("blob").await.unwrap(), b"old");
        sleep(Duration::from_secs(16)).await;
        mount.put("blob", b"new").await.unwrap();
        let renewed = blobs.lease("blob", LeaseAction::Renew(1), Conditions::default()).await;
        assert_eq!(renewed.unwrap_err(), Refusal::NotTheLease.into());
    });
}

#[test]
fn a_blob_that_is_never_still_can_have_a_snapshot() {
    simulate(6, async |stamp| {
        let (blobs, none) = (container(&stamp, "files").await, Conditions::default);
        blobs
            .put_empty("log", Kind::Append { blocks: 0, sealed: false }, 0, Attributes::default(), none())
            .await
            .unwrap();
        let append = async |_| blobs.append("log", body(&blobs, b"line").await, none()).await.unwrap();
        let appends = stream::iter(0..100).map(append).buffer_unordered(4).count();
        let (time, summary) = futures::future::join(appends, blobs.snapshot("log", None, none())).await.1.unwrap();
        assert!(summary.size < 400);
        assert_eq!(read(&blobs, "log", Some(time)).await.unwrap(), b"line".repeat(summary.size as usize / 4));
    });
}
