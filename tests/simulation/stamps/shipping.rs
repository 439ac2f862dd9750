//! Shipping between two stamps, which are told what to do by the tests rather than by a location service.

use std::cell::Cell;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use futures::{TryStreamExt, stream};
use tokio::time::sleep;
use wasctl_geo::{Account, Peer, Phase, Shipment};
use wasctl_objects::blobs::{Attributes, BlobError, BlockChoice, Conditions};
use wasctl_objects::{Role, replica};
use wasctl_partition::{Change, Kind, Row, Side};
use wasctl_proto::api::{
    CollectionKind, CreateSnapshot, DeleteSnapshot, EntityAction, FileStatus, ListSnapshots, RotateAccountKey,
};
use wasctl_proto::front::Client;
use wasctl_proto::{Epoch, ErrorKind, ExtentId};
use wasctl_rows::entity::operation;
use wasctl_rows::{Collections, Queue, Table};
use wasctl_stream::{Copies, Policy};

use crate::harness::machine::{Machine, WRITE};
use crate::harness::nodes::{Nodes, Shape};
use crate::harness::stamp::{Stamp, content, simulate_on};

const MIB: usize = 1 << 20;
const FLUSH_LIMIT: Duration = Duration::from_secs(60);

/// The account `home`, which starts on the first of two stamps.
struct Pair {
    stamps: [Stamp; 2],
    account: Account,
    client: Client,
    epoch: Cell<Epoch>,
}

fn with_pair(seed: u64, nodes: u64, scenario: impl AsyncFnOnce(Pair)) {
    let shape = Shape { nodes, ..Shape::default() };
    simulate_on(seed, shape.clone(), async |first| {
        let second = Stamp::of(&first.world, Nodes::found_stamp(&first.world, shape, 1).await);
        let id = first.front_end().objects().account("home".into()).await.unwrap().id;
        let (account, client) = (Account { id, name: "home".into() }, first.client("home").await);
        Box::pin(scenario(Pair { stamps: [first, second], account, client, epoch: Cell::default() })).await;
    });
}

impl Pair {
    fn next_epoch(&self) -> Epoch {
        self.epoch.update(Epoch::next);
        self.epoch.get()
    }

    async fn set_role(&self, stamp: usize, role: Role) {
        let (node, epoch) = (self.stamps[stamp].node(), self.next_epoch());
        node.front_end.objects().set_role("home", self.account.id, epoch, role, false).await.unwrap();
    }

    fn peer(&self, stamp: usize) -> Peer {
        Peer { stamp: stamp.to_string(), nodes: self.stamps[stamp].nodes.addresses() }
    }

    async fn replicate_to(&self, to: usize) {
        self.set_role(to, Role::Secondary).await;
        self.stamps[to].node().geo.follow(&self.account, self.epoch.get()).await.unwrap();
        self.stamps[1 - to].node().geo.ship(&self.account, self.epoch.get(), &self.peer(to)).await.unwrap();
    }

    async fn shipment(&self, to: usize) -> Shipment {
        self.stamps[1 - to].node().geo.shipments(self.account.id).await.unwrap().remove(0)
    }

    /// Yields the bytes that the shipper has sent so far.
    async fn flush(&self, to: usize) -> usize {
        self.stamps[1 - to].node().geo.flush(self.account.id, &to.to_string(), FLUSH_LIMIT).await.unwrap();
        self.shipment(to).await.sent_bytes as usize
    }

    async fn until_mirrored(&self, to: usize) {
        self.stamps[1 - to].until_mirrored(&self.stamps[to], self.account.id).await;
        let stored = async |stamp: &Stamp| wasctl_objects::stored(&stamp.partitions, self.account.id).await.unwrap();
        let is_equal = async || stored(&self.stamps[0]).await.levels == stored(&self.stamps[1]).await.levels;
        self.stamps[to].until("both stamps have the same tallies", is_equal).await;
    }

    async fn promote(&self, stamp: usize) {
        let (geo, old) = (self.stamps[stamp].node().geo, (1 - stamp).to_string());
        geo.promote(&self.account, self.next_epoch(), Some(&old)).await.unwrap();
        self.set_role(stamp, Role::Primary { leased: false }).await;
    }

    fn set_link(&self, is_up: bool) {
        let world = &self.stamps[0].world;
        for from in self.stamps[0].nodes.addresses() {
            for to in self.stamps[1].nodes.addresses() {
                if is_up { world.mend(&from, &to) } else { world.cut(&from, &to) }
            }
        }
    }

    async fn put(&self, name: &str, seed: u64, length: usize) {
        self.client.put_blob("files", name.as_bytes(), &content(seed, length)[..]).await.unwrap();
    }

    async fn snapshot(&self, name: &str) -> DeleteSnapshot {
        let container = self.client.container("files").await.unwrap().id.number;
        let id = self.client.call(CreateSnapshot { container, name: name.into() }).await.unwrap().id;
        DeleteSnapshot { container, id }
    }
}

async fn get(client: &Client, container: &str, name: &str) -> Option<Vec<u8>> {
    let blob = client.blob(container, name.as_bytes()).await.ok()?;
    Some(client.read_blob(&blob).try_collect::<Vec<_>>().await.unwrap().concat())
}

async fn split(stamp: &Stamp) {
    let partitions = stamp.blob_partitions().await;
    let largest = partitions.iter().max_by_key(|part| part.stats.as_ref().map(|stats| stats.live_bytes)).unwrap();
    stamp.partitions.split(largest.id, None).await.unwrap();
}

#[test]
fn all_of_an_account_travels_through_splits_collection_and_power_cuts_and_is_then_discarded() {
    with_pair(1, 3, async |pair| {
        let ([first, second], client) = (&pair.stamps, &pair.client);
        Collections::new(client, CollectionKind::Table).create("rows", FileStatus::default()).await.unwrap();
        Collections::new(client, CollectionKind::Queue).create("jobs", FileStatus::default()).await.unwrap();
        let mut snapshots = Vec::new();
        for round in 0..4 {
            for file in 0..6 {
                pair.put(&format!("{}/{file}", (round + file) % 3), round, [10, 5000, 300_000][file as usize % 3])
                    .await;
            }
            let insert = operation(EntityAction::Insert, round.to_string(), Vec::new());
            Table::new(client, "rows").write("key", vec![insert]).await.unwrap();
            Queue::new(client, "jobs").send(&[round.to_string().into()]).await.unwrap();
            snapshots.push(pair.snapshot(&format!("round{round}")).await);
            match round {
                0 => continue,
                1 => pair.replicate_to(1).await,
                _ => drop(client.call(snapshots.remove(0)).await.unwrap()),
            }
            pair.until_mirrored(1).await;
            for stamp in &pair.stamps {
                split(stamp).await;
                stamp.collect_garbage().await;
            }
            pair.stamps[round as usize % 2].crash_all();
            pair.stamps[round as usize % 2].restart_the_dead().await;
        }
        first.admin().call(RotateAccountKey { name: "home".into() }).await.unwrap();
        let (key, sent) = (first.key("home").await, first.contents(pair.account.id).await.unwrap());
        assert_eq!(sent.snapshots.len(), 2);

        pair.set_role(0, Role::Paused).await;
        pair.flush(1).await;
        pair.promote(1).await;
        pair.set_role(0, Role::Gone).await;
        first.node().geo.discard(&pair.account, pair.next_epoch()).await.unwrap();
        assert!(first.is_rid_of(pair.account.id).await);
        first.collect_garbage().await;
        assert!(first.stored_bytes().await < 200_000, "{}", first.stored_bytes().await);

        let moved = second.connect("client", key).0;
        assert!(get(&moved, "files", "2/5").await == Some(content(3, 300_000)));
        assert!(Table::new(&moved, "rows").get("key", "0").await.unwrap().is_some());
        assert_eq!(Queue::new(&moved, "jobs").peek(9).await.unwrap().len(), 4);
        assert!(second.contents(pair.account.id).await.unwrap().snapshots == sent.snapshots);
        second.check().await;
    });
}

#[test]
fn bytes_that_the_secondary_has_are_not_sent_again() {
    with_pair(2, 1, async |pair| {
        let first = &pair.stamps[0];
        pair.put("large", 1, 3 * MIB).await;
        pair.replicate_to(1).await;
        assert_eq!(pair.flush(1).await, 3 * MIB);

        let blobs = first.front_end().blobs(pair.account.id, "files");
        for block in [b"a", b"b"] {
            let data = stream::iter([Ok::<_, BlobError>(Bytes::from(content(2, MIB)))]);
            let body = blobs.receive(data, u64::MAX).await.unwrap();
            blobs.stage_block("blocks", block, body, Conditions::default()).await.unwrap();
        }
        assert_eq!(pair.flush(1).await, 5 * MIB);
        let list = ["b", "a"].map(|block| (BlockChoice::Latest, block.into()));
        blobs.put_blocks("blocks", &list, Attributes::default(), Conditions::default()).await.unwrap();
        assert_eq!(pair.flush(1).await, 5 * MIB);

        // The shipper forgets where it has put bytes, and the file outgrows its inode.
        first.crash_all();
        first.restart_the_dead().await;
        let file = Machine::mount(first, "one").await.open("large", WRITE).await.unwrap();
        for offset in 1..=10 {
            file.write(offset * 250_000, b"patch").await.unwrap();
        }
        file.close().await.unwrap();
        pair.snapshot("patched").await;
        assert_eq!(pair.flush(1).await, 50);
        pair.until_mirrored(1).await;
    });
}

#[test]
fn an_idle_account_has_a_small_lag_and_costs_no_appends_with_its_secondary_up_or_down() {
    with_pair(3, 1, async |pair| {
        let [first, second] = &pair.stamps;
        pair.put("blob", 1, 100).await;
        pair.replicate_to(1).await;
        sleep(Duration::from_secs(45)).await;
        let before = (first.stored_bytes().await, second.stored_bytes().await);
        sleep(Duration::from_secs(10)).await;
        assert_eq!((first.stored_bytes().await, second.stored_bytes().await), before);
        assert!(pair.shipment(1).await.lag.unwrap() < Duration::from_millis(1500));
        let shown = second.node().geo.shown(pair.account.id).await.unwrap().unwrap();
        assert!(first.partitions.now().since(shown.as_of) < Duration::from_millis(1500));

        second.crash_all();
        for round in 0..10 {
            pair.put("blob", round, 100).await;
            sleep(Duration::from_secs(1)).await;
        }
        let shipment = pair.shipment(1).await;
        assert!(shipment.phase == Phase::Waiting && shipment.error.is_some(), "{shipment:?}");
        assert!(shipment.lag.unwrap() >= Duration::from_secs(10));
        assert!(first.partitions.moments(&pair.account.id.ranges(), "").await.unwrap().len() <= 2);
        first.node().geo.stop(&pair.account, pair.next_epoch(), "1").await.unwrap();
        assert!(first.partitions.moments(&pair.account.id.ranges(), "").await.unwrap().is_empty());
    });
}

#[test]
fn a_seeding_resumes_and_a_second_one_hides_behind_the_old_moment_and_sends_only_new_bytes() {
    with_pair(4, 1, async |pair| {
        let ([first, second], ranges) = (&pair.stamps, pair.account.id.ranges());
        Collections::new(&pair.client, CollectionKind::Table).create("rows", FileStatus::default()).await.unwrap();
        for key in 0..40 {
            let rows = (0..100).map(|row| operation(EntityAction::Insert, row.to_string(), Vec::new()));
            Table::new(&pair.client, "rows").write(&key.to_string(), rows.collect()).await.unwrap();
        }
        pair.put("stays", 1, MIB).await;
        pair.put("goes", 2, 1000).await;
        pair.put("changes", 3, 2000).await;
        let (_, doomed) = (pair.snapshot("stays").await, pair.snapshot("goes").await);
        let disk = second.world.raw_disk(&second.nodes.addresses()[0], "data0");
        disk.set_slow(Some(Duration::from_millis(900)));
        pair.replicate_to(1).await;
        let has_come_to_the_table = async || {
            let ledger = replica::ledger(&second.partitions, pair.account.id).await.unwrap().unwrap();
            ledger.windows(5).any(|bytes| bytes == b"rows/")
        };
        first.until("the secondary notes how far the seeding is", has_come_to_the_table).await;
        first.crash_all();
        disk.set_slow(None);
        assert_eq!(second.node().geo.shown(pair.account.id).await.unwrap(), None);
        let refusal = second.node().geo.promote(&pair.account, pair.next_epoch(), None).await.unwrap_err();
        assert_eq!(refusal.kind, ErrorKind::Conflict);
        first.restart_the_dead().await;
        assert_eq!(pair.flush(1).await, 0);
        assert!(pair.shipment(1).await.sent_rows < 4000);

        // A primary that is short of space gives up what it kept for a secondary that stays away.
        let old = second.contents(pair.account.id).await.unwrap();
        pair.set_link(false);
        pair.client.delete_blob("files", b"goes").await.unwrap();
        pair.client.call(doomed).await.unwrap();
        pair.put("changes", 4, 2000).await;
        let disk = first.world.raw_disk(&first.nodes.addresses()[0], "data0");
        disk.set_capacity(1 << 40);
        disk.set_free(Some(50 << 30));
        first
            .until("it is given up", async || first.partitions.moments(&ranges, "geo/").await.unwrap().is_empty())
            .await;
        first.crash_all();
        first.restart_the_dead().await;
        let disk = second.world.raw_disk(&second.nodes.addresses()[0], "data0");
        disk.set_slow(Some(Duration::from_millis(300)));
        pair.set_link(true);
        first.until("it is seeded again", async || pair.shipment(1).await.sent_rows > 0).await;
        pair.set_link(false);
        disk.set_slow(None);
        second.collect_garbage().await;
        assert!(second.rows(&ranges, Side::Now).await.unwrap() != old.rows);
        assert!(second.contents(pair.account.id).await.unwrap() == old);
        pair.set_link(true);
        // The file that has changed; twice if collection took its bytes before its row had come.
        assert!([2000, 4000].contains(&pair.flush(1).await));
        pair.until_mirrored(1).await;
    });
}

#[test]
fn a_promotion_drops_half_a_round_and_shuts_out_the_old_primary_which_then_follows_without_a_seeding() {
    const UNTOUCHED_FILES: u64 = 25;
    with_pair(5, 1, async |pair| {
        let ([first, second], id) = (&pair.stamps, pair.account.id);
        pair.put("old", 1, MIB).await;
        for file in 0..UNTOUCHED_FILES {
            pair.put(&file.to_string(), file, 0).await;
        }
        // Until the ledger has them, so that the next rows to travel are the lost ones.
        sleep(Duration::from_secs(3)).await;
        pair.replicate_to(1).await;
        pair.flush(1).await;
        let (key, whole, rows) =
            (first.key("home").await, second.contents(id).await.unwrap(), pair.shipment(1).await.sent_rows);
        let cut_after_rows = async {
            while pair.shipment(1).await.sent_rows == rows {
                sleep(Duration::from_millis(1)).await;
            }
            pair.set_link(false);
        };
        let disk = second.world.raw_disk(&second.nodes.addresses()[0], "data0");
        disk.set_slow(Some(Duration::from_millis(100)));
        // With a snapshot to follow, the round takes several more calls.
        join(async { (pair.put("lost", 2, 1000).await, pair.snapshot("lost").await) }, cut_after_rows).await;
        disk.set_slow(None);
        assert!(second.rows(&id.ranges(), Side::Now).await.unwrap() != whole.rows);
        let stale = pair.epoch.get();
        pair.promote(1).await;
        pair.set_link(true);
        pair.put("lost too", 3, 1000).await;
        sleep(Duration::from_secs(10)).await;
        assert_eq!(pair.shipment(1).await.phase, Phase::Waiting);
        let geo = second.node().geo;
        assert_eq!(geo.follow(&pair.account, stale).await.unwrap_err().kind, ErrorKind::Fenced);
        assert_eq!(geo.discard(&pair.account, stale).await.unwrap_err().kind, ErrorKind::Fenced);
        assert!(second.contents(id).await.unwrap() == whole);

        let moved = second.connect("client", key).0;
        moved.put_blob("files", b"new", &content(4, 500)[..]).await.unwrap();
        pair.replicate_to(0).await;
        assert_eq!(pair.flush(0).await, 500);
        assert!(pair.shipment(0).await.sent_rows < UNTOUCHED_FILES);
        pair.until_mirrored(0).await;

        // As if a request from its time as the primary were committed only now.
        let name = whole.rows.keys().next_back().unwrap().1.clone();
        let stray = Change { kind: Kind::Row, name, key: "stray".into(), old: None, new: Some(Row::new("late")) };
        first.partitions.apply(vec![stray], None).await.unwrap();
        moved.put_blob("files", b"newer", &content(5, 500)[..]).await.unwrap();
        pair.flush(0).await;
        pair.until_mirrored(0).await;
    });
}

#[test]
fn a_promotion_brings_back_no_snapshot_without_its_contents() {
    with_pair(8, 1, async |pair| {
        let ([first, second], ranges) = (&pair.stamps, pair.account.id.ranges());
        pair.put("blob", 1, 1000).await;
        let (_, doomed) = (pair.snapshot("stays").await, pair.snapshot("goes").await);
        // As if it were deleted just after the cut, which has its row.
        let moments = first.partitions.moments(&ranges, "snapshot/").await.unwrap();
        first.partitions.release_moment(&moments[1]).await.unwrap();
        pair.replicate_to(1).await;
        pair.flush(1).await;
        pair.promote(1).await;
        let moved = second.connect("client", first.key("home").await).0;
        let listed = moved.call(ListSnapshots { container: doomed.container, name: None }).await.unwrap().snapshots;
        assert_eq!(Vec::from_iter(listed.into_iter().map(|snapshot| snapshot.name)), ["stays"]);
    });
}

#[test]
fn bytes_follow_their_policy_where_the_secondary_has_it_and_its_default_where_not() {
    with_pair(6, 3, async |pair| {
        let ([first, second], client) = (&pair.stamps, &pair.client);
        let two = Policy { copies: Copies::Total(2), ..Policy::default() };
        for (stamp, policy) in [(first, "both"), (second, "both"), (first, "here")] {
            stamp.streams.set_policy(policy, two.clone()).await.unwrap();
        }
        for name in ["both", "here"] {
            client.create_container_under(name, Some(name.into())).await.unwrap();
            client.put_blob(name, b"blob", &content(1, 1000)[..]).await.unwrap();
        }
        pair.put("blob", 1, 1000).await;
        pair.replicate_to(1).await;
        pair.flush(1).await;
        assert_eq!(Vec::from_iter(pair.shipment(1).await.lacking_policies), ["here"]);
        let front_end = first.front_end();
        let files = front_end.objects().find_container("home", "files").await.unwrap();
        front_end.objects().set_policy(files, "both").await.unwrap();
        pair.flush(1).await;

        let key = first.key("home").await;
        pair.promote(1).await;
        let moved = second.connect("client", key).0;
        moved.put_blob("here", b"blob", &content(2, 1000)[..]).await.unwrap();
        for (container, policy) in [("both", "both"), ("here", "default"), ("files", "both")] {
            let has_policy = async || {
                let pieces = moved.locate_blob(&moved.blob(container, b"blob").await.unwrap()).await.unwrap();
                second.streams.extent(ExtentId(pieces[0].extent)).await.is_ok_and(|extent| extent.policy == policy)
            };
            second.until(&format!("{container} is under {policy}"), has_policy).await;
        }
    });
}

#[test]
fn bytes_that_are_lost_on_the_primary_hold_shipping_up_only_until_their_file_is_deleted() {
    with_pair(7, 1, async |pair| {
        let first = &pair.stamps[0];
        pair.put("lost", 1, MIB).await;
        first.collect_garbage().await;
        let pieces = pair.client.locate_blob(&pair.client.blob("files", b"lost").await.unwrap()).await.unwrap();
        let disk = first.world.raw_disk(&first.nodes.addresses()[0], "data0");
        disk.damage(&format!("{:012}.extent", pieces[0].extent), |bytes| bytes[5000] ^= 1);
        pair.replicate_to(1).await;
        first.until("it fails", async || pair.shipment(1).await.error.is_some()).await;
        assert_eq!(pair.shipment(1).await.as_of, None);
        assert!(pair.shipment(1).await.error.unwrap().contains("wasctl fsck"));
        pair.client.delete_blob("files", b"lost").await.unwrap();
        pair.until_mirrored(1).await;
        pair.flush(1).await;
    });
}
