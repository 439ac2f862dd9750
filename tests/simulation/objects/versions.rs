//! Versions and retention, by key and through a mount.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::TryStreamExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;
use wasctl_fuse::tree::{Errno, NewAttributes};
use wasctl_host::sim::seeds;
use wasctl_objects::blobs::{
    Attributes, BlobError, BlobInfo, Blobs, Conditions, CopySource, Deletion, Kind, Listed, LockUpdate, Marker,
    Outcome, Period, Portion, Query, Refusal, Retention, RulesUpdate, Update, VersionId, Versioning,
};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    AllocateStep, Change, CopyStep, CreateStep, InodeId, LinkStep, Removal, RemoveStep, Replacement, ResizeStep,
    SetAttributeStep, Step, WriteStep,
};
use wasctl_proto::front::{Client, mode};
use wasctl_proto::{ErrorKind, NodeId, Result};

use crate::harness::by_key::{body, container, put};
use crate::harness::machine::{APPEND, Machine, WRITE};
use crate::harness::stamp::{NODES, Stamp, content, simulate};

const RETAINED: Duration = Duration::from_secs(50);

/// A key's versions from the newest: whether each is the null version, and its content unless it is a delete marker.
type History = Vec<(bool, Option<Vec<u8>>)>;

async fn set_versioning(blobs: &Blobs, versioning: Versioning) {
    blobs.set_rules(RulesUpdate { versioning: Some(versioning), ..RulesUpdate::default() }).await.unwrap();
}

async fn set_retention(blobs: &Blobs, duration: Duration) -> Outcome<()> {
    let retention = Some(Some(Period { duration, is_locked: true }));
    blobs.set_rules(RulesUpdate { retention, ..RulesUpdate::default() }).await.map(drop)
}

fn id(blob: &BlobInfo) -> VersionId {
    blob.summary.version.unwrap().id()
}

/// In pages of three, each of which starts after the last version of the one before, as in S3.
async fn versions(blobs: &Blobs) -> Vec<BlobInfo> {
    let (mut all, mut from) = (Vec::<BlobInfo>::new(), Marker::default());
    loop {
        let page = blobs.list_versions(&Query { from, limit: 3, ..Query::default() }).await.unwrap();
        all.extend(
            page.items.into_iter().filter_map(|item| if let Listed::Item(blob) = item { Some(blob) } else { None }),
        );
        let (Some(_), Some(last)) = (page.next, all.last()) else { return all };
        from = blobs.marker_after(&last.key, id(last)).await.unwrap();
    }
}

async fn read(blobs: &Blobs, key: &str, version: Option<VersionId>) -> Outcome<Vec<u8>> {
    let reading = blobs.read(key, None, Conditions::of_version(version), Portion::All).await?;
    Ok(reading.content.try_collect::<Vec<_>>().await?.concat())
}

async fn histories(blobs: &Blobs) -> BTreeMap<String, History> {
    let mut found = BTreeMap::<String, History>::new();
    for blob in versions(blobs).await {
        let history = found.entry(blob.key.clone()).or_default();
        assert_eq!(blob.is_latest, history.is_empty(), "{blob:?}");
        let content = read(blobs, &blob.key, Some(id(&blob))).await.ok();
        assert_eq!(content.is_none(), blob.is_marker, "{blob:?}");
        history.push((id(&blob) == VersionId::Null, content));
    }
    found
}

async fn destroy(blobs: &Blobs, blob: &BlobInfo) -> Outcome<()> {
    let conditions = Conditions { bypass: true, ..Conditions::of_version(Some(id(blob))) };
    blobs.delete(&blob.key, Deletion::Blob, conditions).await.map(drop)
}

/// What any holder of the account's key can send.
async fn step(client: &Client, id: InodeId, action: Action, data: &'static [u8]) -> Result<()> {
    let change = Change { now: client.now().await?.into(), steps: vec![Step::on(id, action)], ticket: None };
    client.change(change, &bytes::Bytes::from_static(data).into()).await.map(drop)
}

/// Puts the directory, and all that sorts after it, in a partition of another node than its container's.
async fn split_off(stamp: &Stamp, path: &str) {
    let names = ["files"].into_iter().chain(path.split('/')).map(|name| name.to_owned().into()).collect();
    let walked = stamp.client("home").await.call(wasctl_proto::api::Walk { names }).await.unwrap();
    let (home, account) = (walked.inodes.last().unwrap().id.home, stamp.front_end().account("home").await.unwrap().id);
    let numbers = [account.0, home.container, home.area, home.number].into_iter().flat_map(u64::to_be_bytes);
    let whole = stamp.blob_partitions().await.remove(0);
    let [_, upper] = stamp.partitions.split(whole.id, Some([b'd'].into_iter().chain(numbers).collect())).await.unwrap();
    stamp.partitions.move_to(upper, NodeId(whole.server.id.0 % NODES + 1)).await.unwrap();
}

#[test]
fn keys_and_a_mount_make_the_versions_that_a_model_does_and_deleting_them_frees_all() {
    for seed in seeds(0..1) {
        simulate(seed, async |stamp| {
            let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
            mount.mkdir("d").await.unwrap();
            mount.mkdir("d/e").await.unwrap();
            put(&blobs, "a", b"old").await;
            split_off(&stamp, "d/e").await;
            set_versioning(&blobs, Versioning::Enabled).await;
            let mut model = BTreeMap::from([("a".to_owned(), vec![(true, Some(b"old".to_vec()))])]);
            let (mut rng, mut is_null, keys) = (StdRng::seed_from_u64(seed), false, ["a", "a-", "d/b", "d/e/c"]);
            for round in 0..80 {
                let (key, other) = (*keys.choose(&mut rng).unwrap(), *keys.choose(&mut rng).unwrap());
                let (data, current) = (content(round, 5000), model.get(key).and_then(|all| all.first()?.1.clone()));
                let is_empty = model.is_empty();
                let mut add = |key: &str, content| {
                    let history = model.entry(key.to_owned()).or_default();
                    history.retain(|(was_null, _)| !(is_null && *was_null));
                    history.insert(0, (is_null, content));
                };
                mount.drop_caches();
                match (rng.random_range(0..12), current) {
                    (0, _) => {
                        blobs.delete(key, Deletion::Blob, Conditions::default()).await.unwrap();
                        add(key, None);
                    }
                    (1, Some(old)) => {
                        let file = mount.open(key, APPEND).await.unwrap();
                        for half in data.chunks(2500) {
                            file.write(0, half).await.unwrap();
                            file.sync().await.unwrap();
                        }
                        file.close().await.unwrap();
                        add(key, Some([old, data].concat()));
                    }
                    (2, Some(_)) if !is_null => {
                        mount.remove(key, false).await.unwrap();
                        add(key, None);
                    }
                    (3 | 4, Some(old)) if !is_null && other != key => {
                        mount.rename(key, other, Replacement::Allow).await.unwrap();
                        add(key, None);
                        add(other, Some(old));
                    }
                    (5 | 6, _) if !is_empty => {
                        let all = versions(&blobs).await;
                        let at = rng.random_range(0..all.len());
                        destroy(&blobs, &all[at]).await.unwrap();
                        let newer = all[..at].iter().filter(|blob| blob.key == all[at].key).count();
                        model.get_mut(&all[at].key).unwrap().remove(newer);
                        model.retain(|_, history| !history.is_empty());
                    }
                    (7, _) => {
                        is_null = !is_null && rng.random();
                        set_versioning(&blobs, if is_null { Versioning::Suspended } else { Versioning::Enabled }).await;
                    }
                    (8 | 9, _) => {
                        mount.put(key, &data).await.unwrap();
                        add(key, Some(data));
                    }
                    _ => {
                        put(&blobs, key, &data).await;
                        add(key, Some(data));
                    }
                }
            }
            stamp.collect_garbage().await;
            assert!(histories(&blobs).await == model, "seed {seed}");
            stamp.check().await;
            for blob in versions(&blobs).await {
                destroy(&blobs, &blob).await.unwrap();
            }
            mount.drop_caches();
            stamp.until("the versions are freed", async || stamp.live_bytes().await < 2500).await;
            stamp.check().await;
        });
    }
}

#[test]
fn a_locked_retention_stops_every_way_in_until_the_calendar_has_passed_it() {
    simulate(1, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        let (client, none, plain) = (stamp.client("home").await, Conditions::default, Attributes::default);
        mount.mkdir("d").await.unwrap();
        mount.put("d/old", b"kept").await.unwrap();
        blobs.put_empty("log", Kind::Append { blocks: 0, sealed: false }, 0, plain(), none()).await.unwrap();
        blobs.put_empty("disk", Kind::Page { sequence: 0 }, 512, plain(), none()).await.unwrap();
        let (snapshot, _) = blobs.snapshot("log", None, none()).await.unwrap();
        // The node that serves the directory now remembers that the container has no rules.
        split_off(&stamp, "d").await;
        mount.put("d/old", b"kept").await.unwrap();
        set_retention(&blobs, RETAINED).await.unwrap();
        assert_eq!(mount.remove("d/old", false).await, Err(Errno::PERM));
        mount.put("d/new", b"kept").await.unwrap();
        mount.link("d/new", "link").await.unwrap();
        for node in stamp.nodes.latest_runs() {
            node.partitions.observe(stamp.partitions.now().plus(2 * RETAINED));
        }

        for path in ["d/old", "d/new", "link"] {
            let shorter = NewAttributes { size: Some(1), ..NewAttributes::default() };
            let private = NewAttributes { mode: Some(0), ..NewAttributes::default() };
            let tried = [
                mount.open(path, WRITE).await.err(),
                mount.set(path, shorter).await.err(),
                mount.set(path, private).await.err(),
                mount.remove(path, false).await.err(),
                mount.rename(path, "away", Replacement::Allow).await.err(),
                mount.rename("log", path, Replacement::Allow).await.err(),
                mount.rename("log", path, Replacement::Exchange).await.err(),
                mount.rename("d", "away", Replacement::Allow).await.err(),
            ];
            assert_eq!(tried, [Some(Errno::PERM); 8], "{path}");
        }
        let (file, log) =
            (client.blob("files", b"d/new").await.unwrap().id, client.blob("files", b"log").await.unwrap().id);
        let attribute = SetAttributeStep { name: "user.a".into(), value: Some("b".into()), exists: None };
        for (id, action, data) in [
            (file, Action::Write(WriteStep { offset: None, length: 1 }), &b"x"[..]),
            (file, Action::Resize(ResizeStep { size: 0 }), b""),
            (file, Action::Allocate(AllocateStep { offset: 0, length: 4, punch: true, grow: false }), b""),
            (file, Action::Copy(CopyStep { source: file, source_offset: 2, length: 2, ..CopyStep::default() }), b""),
            (file, Action::SetAttribute(attribute), b""),
            (log, Action::Link(LinkStep { directory: file.home, name: "new".into(), replace: true }), b""),
            (log.home.inode(), Action::Remove(RemoveStep { name: "d".into(), removal: Removal::Tree.into() }), b""),
        ] {
            let refusal = step(&client, id, action.clone(), data).await.unwrap_err();
            assert_eq!(refusal.kind, ErrorKind::NotPermitted, "{action:?}: {refusal}");
        }
        let source = CopySource { blobs: &blobs, key: "log", snapshot: None, conditions: none() };
        let bypass = Conditions { bypass: true, ..Conditions::of_version(Some(VersionId::Null)) };
        for outcome in [
            blobs.put("d/old", body(&blobs, b"x").await, plain(), none()).await.map(drop),
            blobs.put_blocks("d/old", &[], plain(), none()).await.map(drop),
            blobs.copy("d/old", source, none(), |_, _| ()).await.map(drop),
            blobs.update("d/old", Update { metadata: Some(Vec::new()), ..Update::default() }, none()).await.map(drop),
            blobs.delete("d/old", Deletion::Blob, none()).await.map(drop),
            blobs.delete("d/old", Deletion::Blob, bypass).await.map(drop),
            blobs.append("log", body(&blobs, b"x").await, none()).await.map(drop),
            blobs.delete("log", Deletion::Snapshot(snapshot), none()).await.map(drop),
            blobs.delete("log", Deletion::OnlySnapshots, none()).await.map(drop),
            blobs.write_pages("disk", 0, body(&blobs, &[1; 512]).await, none()).await.map(drop),
            blobs.clear_pages("disk", 0..512, none()).await.map(drop),
            blobs.update("disk", Update { size: Some(0), ..Update::default() }, none()).await.map(drop),
            blobs.delete_container(true, none()).await.map(drop),
        ] {
            assert!(
                matches!(outcome, Err(BlobError::Refused(Refusal::Retained { is_locked: true, .. }))),
                "{outcome:?}"
            );
        }
        assert_eq!(set_retention(&blobs, RETAINED / 2).await, Err(Refusal::RetentionLocked.into()));
        stamp.crash_all();
        stamp.restart_the_dead().await;
        assert_eq!(client.destroy_container("files").await.unwrap_err().kind, ErrorKind::NotPermitted);
        assert_eq!(stamp.admin().delete_account("home", true).await.unwrap_err().kind, ErrorKind::NotPermitted);
        for path in ["d/old", "d/new"] {
            assert_eq!(mount.get(path).await.unwrap(), b"kept");
        }
        stamp.check().await;

        sleep(RETAINED).await;
        mount.remove("d/old", false).await.unwrap();
        stamp.admin().delete_account("home", true).await.unwrap();
        stamp.until("nothing is left", async || stamp.live_bytes().await == 0).await;
    });
}

#[test]
fn a_locked_version_stays_under_its_key_whatever_a_mount_does() {
    simulate(2, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        let (client, none) = (stamp.client("home").await, Conditions::default);
        let rules = RulesUpdate { versioning: Some(Versioning::Enabled), object_lock: true, ..RulesUpdate::default() };
        blobs.set_rules(rules).await.unwrap();
        mount.mkdir("d").await.unwrap();
        let retention = Some(Retention { until: stamp.partitions.now().plus(RETAINED), is_locked: true });
        let (mut locked, still_open) = (Vec::new(), mount.create("d/open", WRITE).await.unwrap());
        still_open.write(0, b"d/open").await.unwrap();
        still_open.sync().await.unwrap();
        for key in ["d/open", "d/written", "d/chmod", "d/moved", "d/swapped", "d/removed", "d/linked"] {
            if key != "d/open" {
                mount.put(key, key.as_bytes()).await.unwrap();
            }
            blobs.set_lock(key, None, LockUpdate::Retention(retention), none()).await.unwrap();
            locked.push(blobs.info(key, None, none()).await.unwrap());
        }
        still_open.write(0, b"other").await.unwrap();
        still_open.close().await.unwrap();
        mount.put("d/written", b"other").await.unwrap();
        mount.set("d/chmod", NewAttributes { mode: Some(0o400), ..NewAttributes::default() }).await.unwrap();
        mount.rename("d/moved", "moved", Replacement::Allow).await.unwrap();
        mount.rename("moved", "d/swapped", Replacement::Exchange).await.unwrap();
        mount.remove("d/removed", false).await.unwrap();
        mount.link("d/linked", "link").await.unwrap();
        assert_eq!(mount.put("link", b"other").await, Err(Errno::PERM));
        mount.remove("d/linked", false).await.unwrap();
        mount.put("link", b"other").await.unwrap();
        assert_eq!(mount.rename("d", "e", Replacement::Allow).await, Err(Errno::XDEV));

        for blob in &locked {
            let found = blobs.info(&blob.key, None, Conditions::of_version(Some(id(blob)))).await.unwrap();
            let facts = |blob: &BlobInfo| (blob.summary.content_tag.clone(), blob.summary.inode.mode, blob.protection);
            assert_eq!((found.is_latest, facts(&found)), (false, facts(blob)), "{}", blob.key);
            let resize = step(&client, found.summary.inode.id, Action::Resize(ResizeStep { size: 0 }), b"").await;
            assert_eq!(resize.unwrap_err().kind, ErrorKind::NotPermitted);
            assert!(matches!(destroy(&blobs, blob).await, Err(BlobError::Refused(Refusal::Retained { .. }))));
            assert_eq!(read(&blobs, &blob.key, Some(id(blob))).await.unwrap(), blob.key.as_bytes());
        }
        assert_eq!(client.destroy_container("files").await.unwrap_err().kind, ErrorKind::NotPermitted);
        stamp.check().await;
        sleep(RETAINED).await;
        client.destroy_container("files").await.unwrap();
        stamp.admin().delete_account("home", false).await.unwrap();
        stamp.until("nothing is left", async || stamp.live_bytes().await == 0).await;
    });
}

#[test]
fn a_write_into_a_file_of_more_pieces_than_a_transaction_takes_keeps_its_version() {
    simulate(3, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        let (file, mut old) = (mount.create("long", WRITE).await.unwrap(), vec![0; 2 * 4200 - 1]);
        for offset in (0..old.len()).step_by(2) {
            old[offset] = offset as u8 | 1;
            file.write(offset as u64, &old[offset..=offset]).await.unwrap();
        }
        file.close().await.unwrap();
        set_versioning(&blobs, Versioning::Enabled).await;
        mount.put("long", b"short").await.unwrap();
        assert!(histories(&blobs).await["long"] == [(false, Some(b"short".to_vec())), (true, Some(old))]);
        stamp.check().await;
    });
}

#[test]
fn a_container_too_large_for_one_check_goes_once_nothing_in_it_is_protected() {
    simulate(4, async |stamp| {
        let (blobs, client, none) = (container(&stamp, "files").await, stamp.client("home").await, Conditions::default);
        put(&blobs, "a/first", b"").await;
        put(&blobs, "z/last", b"").await;
        let top = client.container("files").await.unwrap().id;
        let create = |number: u32| {
            let name = Some(format!("m{number}").into());
            Step::on(top, Action::Create(CreateStep { name, mode: mode::REGULAR, ..CreateStep::default() }))
        };
        for numbers in [0..2300, 2300..4600] {
            let (now, steps) = (client.now().await.unwrap().into(), numbers.map(create).collect());
            client.change(Change { now, steps, ticket: None }, &bytes::Bytes::new().into()).await.unwrap();
        }
        blobs.set_rules(RulesUpdate { blob_locks: true, ..RulesUpdate::default() }).await.unwrap();
        let hold =
            async |key, is_held| blobs.set_lock(key, None, LockUpdate::LegalHold(is_held), none()).await.unwrap();
        hold("z/last", true).await;
        assert_eq!(blobs.delete_container(true, none()).await.map(drop), Err(Refusal::Held.into()));

        // A deletion that fails for another reason leaves a finished survey, which a hold then has to void.
        hold("z/last", false).await;
        let unmet = Conditions { if_match: vec!["other".into()], ..none() };
        assert_eq!(blobs.delete_container(true, unmet).await.map(drop), Err(Refusal::Changed.into()));
        hold("a/first", true).await;
        assert_eq!(client.destroy_container("files").await.unwrap_err().kind, ErrorKind::NotPermitted);
        hold("a/first", false).await;
        stamp.admin().delete_account("home", true).await.unwrap();
    });
}

#[test]
fn a_log_stops_making_versions_and_loses_no_byte() {
    simulate(5, async |stamp| {
        let (blobs, mount) = (container(&stamp, "files").await, Machine::mount(&stamp, "one").await);
        set_versioning(&blobs, Versioning::Enabled).await;
        mount.put("log", b"x").await.unwrap();
        let append = async || {
            let file = mount.open("log", APPEND).await.unwrap();
            file.write(0, b"x").await.unwrap();
            file.close().await.unwrap();
        };
        for _ in 0..70 {
            append().await;
        }
        // A protected version is never added to.
        set_retention(&blobs, RETAINED).await.unwrap();
        append().await;
        mount.put("log", b"new").await.unwrap();
        let sizes: Vec<_> = versions(&blobs).await.iter().map(|blob| blob.summary.size).collect();
        assert_eq!(sizes, [3, 72, 71].into_iter().chain((1..=64).rev()).collect::<Vec<_>>());
    });
}
