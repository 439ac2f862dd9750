//! What accounts store, as the tallies and `fsck` count it, and the quotas on that.

use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use tokio::time::{Instant, sleep};
use wasctl_fuse::tree::{Errno, NewAttributes};
use wasctl_objects::blobs::{Attributes, BlobError, BlockChoice, Conditions, RulesUpdate, Versioning};
use wasctl_objects::{Holder, Level};
use wasctl_partition::{Change, Kind, Row, Side};
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    CollectionKind, CreateSnapshot, DeleteSnapshot, DestroyContainer, EntityAction, FileStatus, GetSpace, LimitKind,
    PutGroup, Removal, RemoveStep, ResizeStep, ScheduleSnapshots, SnapshotSchedule, Step, TermsEdit, Upload, WriteStep,
};
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, NodeId, api};
use wasctl_rows::entity::{Value, operation, property};
use wasctl_rows::message::claim_of;
use wasctl_rows::{Collections, Queue, Table};

use super::{hard, limit, set_terms};
use crate::harness::by_key::{body, container, put};
use crate::harness::machine::{Machine, READ, WRITE};
use crate::harness::nodes::Shape;
use crate::harness::restoring::take;
use crate::harness::stamp::{NODES, Stamp, content, simulate, simulate_on};
use crate::harness::stamps::Stamps;

const QUOTA: usize = 256_000;

async fn levels(stamp: &Stamp, account: &str) -> Vec<(Holder, Level)> {
    let front_end = stamp.front_end();
    let id = front_end.objects().account(account.into()).await.unwrap().id;
    front_end.objects().stored(id).await.unwrap().levels.into_iter().collect()
}

/// Bytes and objects.
async fn stored(stamp: &Stamp, account: &str) -> (usize, usize) {
    let total: Level = levels(stamp, account).await.into_iter().map(|(_, level)| level).sum();
    (total.bytes as usize, total.objects as usize)
}

async fn until_stored(stamp: &Stamp, level: (usize, usize)) {
    stamp.until(&format!("the account stores {level:?}"), async || stored(stamp, "home").await == level).await;
}

/// A kernel forgets a file as it removes it.
async fn remove(mount: &Machine, path: &str) {
    mount.remove(path, false).await.unwrap();
    mount.drop_caches();
}

async fn table_and_queue(stamp: &Stamp) -> (Table, Queue) {
    let client = stamp.client("home").await;
    Collections::new(&client, CollectionKind::Table).create("People", FileStatus::default()).await.unwrap();
    Collections::new(&client, CollectionKind::Queue).create("jobs", FileStatus::default()).await.unwrap();
    (Table::new(&client, "People"), Queue::new(&client, "jobs"))
}

/// Of 20 bytes, with a key of one.
async fn insert(table: &Table, key: &str) -> wasctl_proto::Result<()> {
    let properties = vec![property("name", Value::String("fourteen bytes".into()))];
    table.write("p", vec![operation(EntityAction::Insert, key, properties)]).await.map(drop)
}

#[test]
fn the_tallies_count_as_users_do_through_splits_merges_and_crashes() {
    simulate(1, async |stamp| {
        let (mount, blobs) = (Machine::mount(&stamp, "one").await, container(&stamp, "files").await);
        for directory in ["a", "b"] {
            mount.mkdir(directory).await.unwrap();
            mount.put(&format!("{directory}/file"), &content(1, 1000)).await.unwrap();
        }
        stamp.split_and_move().await;
        mount.link("a/file", "b/link").await.unwrap();
        let sparse = mount.create("b/sparse", WRITE).await.unwrap();
        sparse.write(1 << 30, &content(2, 10)).await.unwrap();
        sparse.close().await.unwrap();
        assert_eq!(stored(&stamp, "home").await, (2010, 3));

        blobs.stage_block("staged", b"id", body(&blobs, &[1; 300]).await, Conditions::default()).await.unwrap();
        let versioning = RulesUpdate { versioning: Some(Versioning::Enabled), ..RulesUpdate::default() };
        blobs.set_rules(versioning).await.unwrap();
        put(&blobs, "a/file", &[2; 5000]).await;
        let (table, queue) = table_and_queue(&stamp).await;
        insert(&table, "k").await.unwrap();
        queue.send(&["four".into(), "and".into()]).await.unwrap();
        let expected = [
            // The earlier version is a copy, since the link goes on.
            (Holder::Container(stamp.client("home").await.container("files").await.unwrap().id.number), (8310, 5)),
            (Holder::Table("people".into()), (20, 1)),
            (Holder::Queue("jobs".into()), (7, 2)),
        ];
        let expected = expected.map(|(holder, (bytes, objects))| (holder, Level { bytes, objects }));
        assert_eq!(levels(&stamp, "home").await, expected);

        stamp.crash_all();
        stamp.restart_the_dead().await;
        assert_eq!(levels(&stamp, "home").await, expected);
        let halves = stamp.blob_partitions().await;
        let merged = stamp.partitions.merge(halves[0].id, halves[1].id).await.unwrap();
        stamp.partitions.compact(merged).await.unwrap();
        stamp.split_and_move().await;
        assert_eq!(levels(&stamp, "home").await, expected);
        let recount = stamp.front_end().objects().recount().await.unwrap();
        assert_eq!((recount.counted["home"], recount.findings), (Level { bytes: 8337, objects: 8 }, Vec::new()));

        drop(mount);
        stamp.admin().delete_account("home", true).await.unwrap();
        let is_empty = async || stamp.front_end().objects().stored_by_account().await.unwrap().is_empty();
        stamp.until("the deleted account stores nothing", is_empty).await;
        // The two halves have sums that only cancel each other.
        stamp
            .until("no partition has a sum left", async || {
                stamp.collect_garbage().await;
                let halves = stamp.blob_partitions().await;
                stamp.partitions.tallies(&[(halves[0].table, halves[0].range.clone())]).await.unwrap().is_empty()
            })
            .await;
    });
}

#[test]
fn a_check_names_a_container_whose_rows_disagree_with_its_tally_and_no_other_while_they_are_written() {
    simulate(2, async |stamp| {
        let (front_end, mount) = (stamp.front_end(), Machine::mount(&stamp, "one").await);
        mount.put("file", &content(1, 1000)).await.unwrap();
        let ranges = front_end.objects().account("home".into()).await.unwrap().id.ranges();
        let (mut rows, mut damage) = (stamp.partitions.changes(&ranges, Kind::ROWS, Side::Nothing, Side::Now), vec![]);
        while let Some(page) = rows.next().await.unwrap() {
            let files = page.into_iter().filter(|row| row.new.as_ref().is_some_and(|new| !new.blobs.is_empty()));
            damage.extend(files.map(|row| Change { new: row.new.clone().map(|new| Row::new(new.value)), ..row }));
        }
        stamp.partitions.apply(damage, None).await.unwrap();
        let (_, queue) = table_and_queue(&stamp).await;
        let writing = async {
            for number in 0.. {
                mount.put(&format!("{number}"), b"x").await.unwrap();
                queue.send(&["x".into()]).await.unwrap();
            }
        };
        let findings = tokio::select! {
            biased;
            () = writing => unreachable!(),
            recount = async { sleep(Duration::from_millis(50)).await; front_end.objects().recount().await } => {
                recount.unwrap().findings
            }
        };
        assert!(findings.len() == 1 && findings[0].starts_with("home/files: its rows hold "), "{findings:?}");
    });
}

#[test]
fn at_a_quota_on_bytes_only_what_adds_fails_and_a_delete_makes_room() {
    simulate(3, async |stamp| {
        let (mount, client) = (Machine::mount(&stamp, "one").await, stamp.client("home").await);
        let (table, queue) = table_and_queue(&stamp).await;
        limit(&stamp, LimitKind::StoredBytes, QUOTA).await;
        queue.send(&["x".into()]).await.unwrap();
        mount.put("big", &content(1, QUOTA - 1)).await.unwrap();
        sleep(Duration::from_secs(1)).await;
        let space = client.call(GetSpace {}).await.unwrap();
        assert_eq!((space.total_bytes, space.free_bytes, space.total_objects), (QUOTA as u64, 0, None));
        assert_eq!(mount.put("more", b"x").await, Err(Errno::DQUOT));
        assert_eq!(insert(&table, "k").await.unwrap_err().kind, ErrorKind::OverQuota);
        assert_eq!(queue.send(&["x".into()]).await.unwrap_err().kind, ErrorKind::OverQuota);

        limit(&stamp, LimitKind::StoredBytes, QUOTA / 2).await;
        let message = queue.receive(1, Duration::from_secs(60), Duration::ZERO).await.unwrap().remove(0);
        queue.acknowledge(claim_of(&message), None).await.unwrap();
        mount.set("big", NewAttributes { size: Some(QUOTA as u64 / 2), ..NewAttributes::default() }).await.unwrap();
        remove(&mount, "big").await;
        assert_eq!(client.call(GetSpace {}).await.unwrap().free_bytes, QUOTA as u64 / 2);
        mount.put("more", &content(2, QUOTA / 2)).await.unwrap();

        let held = mount.open("more", READ).await.unwrap();
        remove(&mount, "more").await;
        assert_eq!(mount.put("last", b"x").await, Err(Errno::DQUOT));
        let began = Instant::now();
        assert_eq!(mount.put("last", b"x").await, Err(Errno::DQUOT));
        assert!(began.elapsed() < Duration::from_secs(1), "only the first write waits for a file that stays open");
        held.close().await.unwrap();
        mount.drop_caches();
        until_stored(&stamp, (0, 1)).await;

        mount.put("last", &content(3, QUOTA / 2)).await.unwrap();
        client.call(DestroyContainer { name: "files".into() }).await.unwrap();
        insert(&table, "k").await.unwrap();
    });
}

#[test]
fn a_quota_on_objects_counts_files_entities_and_messages_but_no_parts() {
    simulate(4, async |stamp| {
        let (mount, blobs) = (Machine::mount(&stamp, "one").await, container(&stamp, "files").await);
        let (table, queue) = table_and_queue(&stamp).await;
        limit(&stamp, LimitKind::Objects, 3).await;
        limit(&stamp, LimitKind::StoredBytes, QUOTA).await;
        insert(&table, "k").await.unwrap();
        queue.send(&["x".into()]).await.unwrap();
        let list = ["a", "b", "c"].map(|id| (BlockChoice::Latest, Bytes::from(id)));
        for (_, id) in &list {
            let block = body(&blobs, &content(1, QUOTA / 4)).await;
            blobs.stage_block("blob", id, block, Conditions::default()).await.unwrap();
        }
        let repeated = [&list[..], &list[..]].concat();
        let refusal = blobs.put_blocks("blob", &repeated, Attributes::default(), Conditions::default()).await;
        assert!(matches!(refusal, Err(BlobError::Failed(error)) if error.kind == ErrorKind::OverQuota));
        blobs.put_blocks("blob", &list, Attributes::default(), Conditions::default()).await.unwrap();
        until_stored(&stamp, (21 + QUOTA / 4 * 3, 3)).await;

        let space = stamp.client("home").await.call(GetSpace {}).await.unwrap();
        assert_eq!((space.total_objects, space.free_objects), (Some(3), Some(0)));
        assert_eq!(mount.put("file", b"").await, Err(Errno::DQUOT));
        assert_eq!(insert(&table, "l").await.unwrap_err().kind, ErrorKind::OverQuota);
        remove(&mount, "blob").await;
        mount.put("file", b"").await.unwrap();
    });
}

#[test]
fn what_only_snapshots_keep_counts_until_they_are_deleted() {
    simulate(5, async |stamp| {
        let (mount, client) = (Machine::mount(&stamp, "one").await, stamp.client("home").await);
        let container = client.container("files").await.unwrap().id.number;
        mount.put("gone", &content(1, 1000)).await.unwrap();
        mount.put("changed", &content(2, 5000)).await.unwrap();
        let first = take(&client, container, "first").await;
        mount.put("brief", &content(3, 70)).await.unwrap();
        let second = take(&client, container, "second").await;
        let file = mount.open("changed", WRITE).await.unwrap();
        file.write(100, &content(4, 200)).await.unwrap();
        file.sync().await.unwrap();
        remove(&mount, "gone").await;
        remove(&mount, "brief").await;
        until_stored(&stamp, (6270, 1)).await;
        stamp.check().await;

        limit(&stamp, LimitKind::StoredBytes, 6270).await;
        file.write(0, b"in place").await.unwrap();
        assert_eq!(file.close().await, Err(Errno::DQUOT));
        client.call(DeleteSnapshot { container, id: second.id }).await.unwrap();
        until_stored(&stamp, (6200, 1)).await;
        client.call(DeleteSnapshot { container, id: first.id }).await.unwrap();
        assert_eq!(stored(&stamp, "home").await, (5000, 1));
    });
}

#[test]
fn a_write_needs_room_even_if_its_commit_truncates_too() {
    simulate(11, async |stamp| {
        let client = stamp.client("home").await;
        client.put_blob("files", b"file", &content(1, 1000)[..]).await.unwrap();
        take(&client, client.container("files").await.unwrap().id.number, "kept").await;
        let file = client.blob("files", b"file").await.unwrap().id;
        limit(&stamp, LimitKind::StoredBytes, 1000).await;
        let change = async |actions: Vec<Action>, length| {
            let steps = actions.into_iter().map(|action| Step::on(file, action)).collect();
            let data = client.stage(file, content(2, length).into()).await.unwrap();
            client.change(wasctl_proto::api::Change { steps, ..Default::default() }, &data).await.map(drop)
        };
        let write = |length| Action::Write(WriteStep { offset: Some(0), length });
        let cut = |size| Action::Resize(ResizeStep { size });
        for (actions, length) in [(vec![write(999), cut(999)], 999), (vec![cut(0), write(1000)], 1000)] {
            assert_eq!(change(actions, length).await.unwrap_err().kind, ErrorKind::OverQuota);
        }
        change(vec![cut(999)], 0).await.unwrap();
        limit(&stamp, LimitKind::StoredBytes, 2000).await;
        change(vec![cut(0), write(1000)], 1000).await.unwrap();
    });
}

#[test]
fn a_snapshot_does_not_keep_what_was_deleted_just_before_it() {
    simulate(8, async |stamp| {
        let (mount, client) = (Machine::mount(&stamp, "one").await, stamp.client("home").await);
        let container = client.container("files").await.unwrap().id.number;
        mount.put("stays", &content(1, 70)).await.unwrap();
        mount.put("gone", &content(2, 1000)).await.unwrap();
        remove(&mount, "gone").await;
        take(&client, container, "after").await;
        remove(&mount, "stays").await;
        until_stored(&stamp, (70, 0)).await;
    });
}

#[test]
fn over_a_quota_snapshots_are_taken_and_a_schedule_lets_deleted_files_go() {
    simulate(9, async |stamp| {
        let (mount, client) = (Machine::mount(&stamp, "one").await, stamp.client("home").await);
        let container = client.container("files").await.unwrap().id.number;
        mount.put("file", &content(1, 1000)).await.unwrap();
        limit(&stamp, LimitKind::StoredBytes, 500).await;
        let by_hand = take(&client, container, "by hand").await;
        let schedule = Some(SnapshotSchedule { every_seconds: 4, keep: Some(Keep::Count(4)) });
        client.call(ScheduleSnapshots { container, schedule }).await.unwrap();
        sleep(Duration::from_secs(4)).await;
        client.call(DeleteSnapshot { container, id: by_hand.id }).await.unwrap();
        remove(&mount, "file").await;
        until_stored(&stamp, (1000, 0)).await;
        until_stored(&stamp, (0, 0)).await;
        mount.put("file", &content(2, 500)).await.unwrap();
    });
}

#[test]
fn writers_on_two_stamps_overshoot_the_quota_of_their_group_by_seconds_and_a_silent_stamp_still_counts() {
    const FILE: usize = 8000;
    const PAUSE: Duration = Duration::from_millis(500);
    simulate_on(10, Shape { nodes: 1, racks: 1, ..Shape::default() }, async |first| {
        let stamps = Stamps::around(&first.world, first.nodes.clone(), 2).await;
        let put_group = async |is_new, quota| {
            let levels = hard(LimitKind::StoredBytes, quota);
            let put = PutGroup { nonce: stamps.nonce(), name: "team".into(), is_new, levels };
            stamps.admin_of(0).call(put).await.unwrap();
        };
        put_group(true, QUOTA).await;
        let mut clients = Vec::new();
        for (stamp, account) in ["here", "there"].into_iter().enumerate() {
            clients.push(stamps.connect(account, stamps.create(account, stamp).await, stamp));
            set_terms(&first, account, TermsEdit { join: vec!["team".into()], ..TermsEdit::default() }).await;
            clients[stamp].create_container("files").await.unwrap();
        }
        let put = async |client: &Client, name: &str, size| {
            let outcome = client.put_blob("files", name.as_bytes(), &content(1, size)[..]).await;
            outcome.inspect_err(|error| assert!(error.message.contains("group team"), "{error}")).is_ok()
        };
        let fill = async |client: &Client| {
            let mut files = 0;
            while put(client, &files.to_string(), FILE).await {
                files += 1;
                sleep(PAUSE).await;
            }
            files * FILE
        };
        let written = join_all(clients.iter().map(fill)).await;
        let (all, four_seconds) = (written[0] + written[1], 8 * FILE);
        assert!((QUOTA..=QUOTA + four_seconds + 2 * FILE).contains(&all), "{written:?}");

        for file in 0..written[1] / FILE - 1 {
            clients[1].delete_blob("files", file.to_string().as_bytes()).await.unwrap();
        }
        sleep(Duration::from_secs(10)).await;
        let room = QUOTA - written[0] - FILE;
        assert!(put(&clients[0], "rest", room).await);
        stamps.crash(1);
        sleep(Duration::from_secs(10)).await;
        assert!(!put(&clients[0], "more", 1).await);
        put_group(false, QUOTA + 1).await;
        assert!(put(&clients[0], "more", 1).await);
    });
}

#[test]
fn writers_on_every_node_overshoot_the_quota_of_their_group_only_by_their_shares() {
    const FILE: usize = 900;
    simulate(6, async |stamp| {
        let levels = hard(LimitKind::StoredBytes, QUOTA / 4);
        stamp.operator().call(PutGroup { nonce: 1, name: "team".into(), is_new: true, levels }).await.unwrap();
        let mut writers = Vec::new();
        for (node, account) in (1..=NODES).zip(["one", "two", "three"]) {
            stamp.admin().create_account(account).await.unwrap();
            set_terms(&stamp, account, TermsEdit { join: vec!["team".into()], ..TermsEdit::default() }).await;
            stamp.client(account).await.create_container("files").await.unwrap();
            let id = stamp.front_end().account(account).await.unwrap().id;
            let (table, names) = id.ranges().swap_remove(1);
            let last = stamp.blob_partitions().await.pop().filter(|last| last.table == table).unwrap();
            let [_, own] = stamp.partitions.split(last.id, Some(names.start)).await.unwrap();
            stamp.partitions.move_to(own, NodeId(node)).await.unwrap();
            writers.push(stamp.front_end().blobs(id, "files"));
        }
        let fill = async |blobs: &wasctl_objects::blobs::Blobs| {
            for number in 0.. {
                let (key, data) = (format!("{number}"), body(blobs, &[1; FILE]).await);
                if let Err(refusal) = blobs.put(&key, data, Attributes::default(), Conditions::default()).await {
                    assert!(matches!(refusal, BlobError::Failed(error) if error.message.contains("group team")));
                    return;
                }
            }
        };
        join_all(writers.iter().map(fill)).await;
        let all = stamp.front_end().objects().stored_by_account().await.unwrap().into_values().sum::<Level>().bytes;
        let most = QUOTA / 4 + NODES as usize * (QUOTA / 4 / 256 + FILE);
        assert!((QUOTA / 4 - FILE..=most).contains(&(all as usize)), "{all}");
    });
}

#[test]
fn names_and_metadata_cannot_grow_without_bound_under_a_quota() {
    simulate(7, async |stamp| {
        let (client, value) = (stamp.client("home").await, Bytes::from(vec![1; 60_000]));
        let home = client.container("files").await.unwrap().id;
        limit(&stamp, LimitKind::StoredBytes, 0).await;
        let mut made = 0;
        let refusal = loop {
            match client.change(directories_with(home, made, &value), &Bytes::new().into()).await {
                Ok(_) if made < 1000 => made += 40,
                outcome => break outcome.unwrap_err(),
            }
        };
        assert!(refusal.kind == ErrorKind::OverQuota && refusal.message.contains("metadata"), "{refusal}");
        assert_eq!((made, stored(&stamp, "home").await), (240, (0, 0)));
        let mut mixed = directories_with(home, made, &value);
        let remove = RemoveStep { name: "1".into(), removal: Removal::Tree.into() };
        mixed.steps.push(Step::on(home, Action::Remove(remove)));
        assert_eq!(client.change(mixed, &Bytes::new().into()).await.unwrap_err().kind, ErrorKind::OverQuota);

        limit(&stamp, LimitKind::StoredBytes, 1 << 30).await;
        client.change(directories_with(home, made, &value), &Bytes::new().into()).await.unwrap();
        limit(&stamp, LimitKind::StoredBytes, 0).await;
        let snapshot = client.call(CreateSnapshot { container: home.number, name: "refused".into() }).await;
        assert_eq!(snapshot.unwrap_err().kind, ErrorKind::OverQuota);
        let ranges = stamp.front_end().account("home").await.unwrap().id.ranges();
        assert!(stamp.partitions.moments(&ranges, "").await.unwrap().is_empty());
        Machine::mount(&stamp, "one").await.remove("0", true).await.unwrap();
    });
}

/// Makes 40 directories, each with an attribute.
fn directories_with(parent: wasctl_proto::api::InodeId, first: u32, value: &Bytes) -> wasctl_proto::api::Change {
    use wasctl_proto::api::{CreateStep, SetAttributeStep};
    let steps = (first..first + 40).flat_map(|number| {
        let (name, mode) = (Some(number.to_string().into()), wasctl_proto::front::mode::DIRECTORY | 0o755);
        let set = SetAttributeStep { name: "user.x".into(), value: Some(value.clone()), ..SetAttributeStep::default() };
        let create = Step::on(parent, Action::Create(CreateStep { name, mode, ..CreateStep::default() }));
        [create, Step { inode: None, action: Some(Action::SetAttribute(set)) }]
    });
    wasctl_proto::api::Change { steps: steps.collect(), ..Default::default() }
}

#[test]
fn uploads_that_are_never_committed_take_only_their_accounts_share_of_tickets() {
    simulate(9, async |stamp| {
        stamp.admin().create_account("other").await.unwrap();
        stamp.client("other").await.create_container("files").await.unwrap();
        let data = content(1, 1 << 20);
        // A change whose ticket is no good is sent a second time, with its data.
        for (account, abandoned, tries) in [("home", 1100, 2), ("other", 0, 1)] {
            let (client, tap) = stamp.connect(account, stamp.key(account).await);
            let file = client.put_blob("files", b"a", &b""[..]).await.unwrap().id;
            for _ in 0..abandoned / 20 {
                let upload = |_| client.call_with(Upload { container: file.home.container }, "x".into());
                assert!(join_all((0..20).map(upload)).await.iter().all(Result::is_ok));
            }
            let staged = client.stage(file, data.clone().into()).await.unwrap();
            let steps = vec![Step::on(file, Action::Write(WriteStep { offset: Some(0), length: data.len() as u32 }))];
            let change = api::Change { now: client.now().await.unwrap().into(), steps, ticket: None };
            tap.take();
            client.change(change, &staged).await.unwrap();
            assert_eq!(tap.take().changes, tries, "{account}");
        }
        assert!(Machine::mount(&stamp, "reader").await.get("a").await.unwrap() == data);
    });
}
