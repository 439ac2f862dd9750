//! Who is held back when an account floods a stamp, and who is not.
//!
//! Work takes no time here, so these show what the throttle does. `tests/benchmarks/isolation` shows what that gains.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use wasctl_fuse::tree::Errno;
use wasctl_partition::{Balancing, PartitionReport};
use wasctl_proto::api::{BusyAccount, CollectionKind, EntityAction, FileStatus, GetEntity, GetTop, LockKind, Top};
use wasctl_proto::front::{Client, SESSION_LEASE};
use wasctl_proto::{Address, NodeId};
use wasctl_rows::entity::{Value, operation, property};
use wasctl_rows::{Collections, Table};

use crate::harness::machine::{Machine, WRITE};
use crate::harness::nodes;
use crate::harness::stamp::{Stamp, address, content, simulate};

const SECOND: Duration = Duration::from_secs(1);

/// Clients that each write one entity after another, under a partition key of their own, until this is dropped.
struct Writers {
    tasks: JoinSet<()>,
    writes: Arc<AtomicU64>,
}

impl Writers {
    fn start(client: &Client, count: usize) -> Self {
        let (mut tasks, writes) = (JoinSet::new(), Arc::<AtomicU64>::default());
        for key in 0..count {
            let (table, writes) = (Table::new(client, "rows"), writes.clone());
            tasks.spawn(async move {
                loop {
                    let write = operation(EntityAction::InsertOrReplace, "row".to_owned(), Vec::new());
                    table.write(&format!("{key:03}"), vec![write]).await.unwrap();
                    writes.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        Self { tasks, writes }
    }

    /// Since the last time.
    fn take(&mut self) -> u64 {
        assert!(self.tasks.try_join_next().is_none(), "a writer has failed");
        self.writes.swap(0, Ordering::Relaxed)
    }
}

/// Slow disks keep the number of calls down.
async fn prepare(stamp: &Stamp, disk_delay: Duration) -> (Client, Client) {
    stamp.admin().create_account("other").await.unwrap();
    let (home, other) = (stamp.client("home").await, stamp.client("other").await);
    for client in [&home, &other] {
        Collections::new(client, CollectionKind::Table).create("rows", FileStatus::default()).await.unwrap();
    }
    other.create_container("files").await.unwrap();
    for node in stamp.nodes.numbers() {
        for disk in stamp.nodes.disks(node) {
            stamp.world.raw_disk(&address(node), &disk).set_slow(Some(disk_delay));
        }
    }
    // Neither is at work after this.
    sleep(2 * SECOND).await;
    (home, other)
}

async fn top(stamp: &Stamp) -> Top {
    stamp.operator().call(GetTop {}).await.unwrap()
}

async fn figures(stamp: &Stamp, account: &str) -> BusyAccount {
    top(stamp).await.accounts.into_iter().find(|busy| busy.name == account).unwrap()
}

async fn entity_partitions(stamp: &Stamp) -> Vec<PartitionReport> {
    let partitions = stamp.partitions.list().await.unwrap();
    partitions.into_iter().filter(|partition| partition.table.to_string() == "entity").collect()
}

fn is_untouched(account: &BusyAccount) -> bool {
    !account.is_held_back && account.delayed_calls + account.refused_calls == 0
}

#[test]
fn a_flood_is_held_back_only_while_another_account_is_at_work_on_any_node() {
    simulate(1, async |stamp| {
        let (home, _) = prepare(&stamp, SECOND / 40).await;
        let mut flood = Writers::start(&home, 64);
        sleep(SECOND).await;
        let (alone, top_alone) = (flood.take(), top(&stamp).await);
        assert!(is_untouched(&top_alone.accounts[0]) && top_alone.accounts[0].at_once > 60.0, "{top_alone:?}");

        // The light account goes through the one node that neither takes the flood in nor serves it.
        let serving = top_alone.names.iter().find(|name| name.name == "rows/000").unwrap().server.clone();
        let idle = [2, 3].into_iter().find(|node| nodes::name(*node) != serving).unwrap();
        stamp.partitions.move_to(stamp.blob_partitions().await[0].id, NodeId(idle)).await.unwrap();
        let network = stamp.world.client(&Address::new("light"), stamp.key("other").await);
        let random = rand::SeedableRng::seed_from_u64(1);
        let light = Client::with_random(network, vec![address(idle)], SECOND, random);
        let work = async |time| {
            let puts = async {
                loop {
                    light.put_blob("files", b"notes/today", &b"text"[..]).await.unwrap();
                }
            };
            tokio::time::timeout(time, puts).await.ok();
        };
        work(SECOND / 2).await;
        flood.take();
        work(SECOND).await;
        let (beside, top_beside) = (flood.take(), top(&stamp).await);
        assert!((10..alone / 8).contains(&beside), "{alone} writes alone, and then {beside}");
        let [busiest, lighter] = &top_beside.accounts[..] else { panic!("{top_beside:?}") };
        assert!(busiest.name == "home" && busiest.is_held_back && busiest.calls.delayed > 0.0, "{busiest:?}");
        assert!(lighter.name == "other" && is_untouched(lighter), "{lighter:?}");
        let directory = top_beside.names.iter().find(|name| name.name == "files/notes/").unwrap();
        assert!(directory.account() == "other" && directory.calls.delayed == 0.0 && directory.calls.served > 1.0);

        stamp.until("the flood is let go", async || !figures(&stamp, "home").await.is_held_back).await;
        assert!(flood.take() > 0);
    });
}

#[test]
fn heavy_accounts_share_equally_and_none_is_held_back_with_the_throttle_off() {
    simulate(2, async |stamp| {
        let (home, other) = prepare(&stamp, SECOND / 20).await;
        let (mut large, mut small) = (Writers::start(&home, 160), Writers::start(&other, 40));
        let mut writes_after_settling = async || {
            sleep(SECOND).await;
            large.take();
            small.take();
            sleep(SECOND).await;
            (large.take(), small.take())
        };
        let (more, fewer) = writes_after_settling().await;
        assert!(fewer > 50 && more.abs_diff(fewer) < fewer / 4, "{more} and {fewer}");
        stamp.partitions.set_balancing(Balancing { throttle: 0, ..Balancing::default() }).await.unwrap();
        let (more, fewer) = writes_after_settling().await;
        assert!(more > 3 * fewer, "{more} and {fewer}");
    });
}

#[test]
fn the_mount_of_an_account_that_is_being_refused_is_only_slowed_and_the_balancer_is_told() {
    simulate(3, async |stamp| {
        let (home, other) = prepare(&stamp, SECOND / 20).await;
        let settings = Balancing { period: 2 * SECOND, merge_requests: 0, ..Balancing::default() };
        stamp.partitions.set_balancing(settings).await.unwrap();
        let (one, two) = (Machine::mount(&stamp, "one").await, Machine::mount(&stamp, "two").await);
        one.put("locked", b"").await.unwrap();
        let (holder, rival) = (one.open("locked", WRITE).await.unwrap(), two.open("locked", WRITE).await.unwrap());
        holder.lock(LockKind::Exclusive).await.unwrap();
        let doomed = Collections::new(&home, CollectionKind::Table);
        doomed.create("doomed", FileStatus::default()).await.unwrap();

        let mut light = Writers::start(&other, 1);
        let mut flood = Writers::start(&home, 64);
        stamp.until("the flood is refused", async || figures(&stamp, "home").await.refused_calls > 0).await;
        let data = content(1, 300 << 10);
        let (stored, ..) = tokio::join!(one.put("large", &data), sleep(SESSION_LEASE + SECOND), async {
            // The name is free only once the stamp's own work has freed the rows.
            doomed.delete("doomed", true).await.unwrap();
            stamp
                .until("the table is gone", async || doomed.create("doomed", FileStatus::default()).await.is_ok())
                .await;
        });
        stored.unwrap();
        assert_eq!(two.get("large").await.unwrap(), data);
        assert_eq!(rival.try_lock(rival.whole(LockKind::Exclusive)).await, Err(Errno::AGAIN));
        assert!(!one.tap.may_have_lost_session());
        assert!(figures(&stamp, "home").await.is_held_back && is_untouched(&figures(&stamp, "other").await));
        assert!(flood.take() > 0 && light.take() > 0);

        // Its rate is far below that at which a partition is split anyway.
        let is_spread = async || {
            let entities = entity_partitions(&stamp).await;
            entities.iter().map(|partition| partition.server.id).collect::<BTreeSet<_>>().len() > 1
        };
        stamp.until("the flood's partition is split, and a half is moved", is_spread).await;
    });
}

#[test]
fn a_flood_is_held_back_also_on_a_node_that_gets_little_of_it() {
    simulate(4, async |stamp| {
        let (home, other) = prepare(&stamp, SECOND / 40).await;
        let entities = entity_partitions(&stamp).await[0].server.id;
        let apart = entities.0 % 3 + 1;
        stamp.partitions.move_to(stamp.blob_partitions().await[0].id, NodeId(apart)).await.unwrap();
        let network = stamp.world.client(&Address::new("stray"), stamp.key("home").await);
        let stray = Client::with_random(network, vec![address(apart)], SECOND, rand::SeedableRng::seed_from_u64(1));
        let put = async |key: &[u8]| {
            for _ in 0..6 {
                stray.put_blob("files", key, &b"text"[..]).await.unwrap();
            }
        };
        // Three at once are too few to be heavy by themselves.
        let time_puts = async || {
            let began = Instant::now();
            tokio::join!(put(b"a"), put(b"b"), put(b"c"));
            began.elapsed()
        };
        let _flood = Writers::start(&home, 64);
        sleep(SECOND).await;
        let free = time_puts().await;
        let _light = Writers::start(&other, 1);
        sleep(SECOND).await;
        let held = time_puts().await;
        assert!(held > free * 3 / 2, "{free:?}, and then {held:?}");
    });
}

#[test]
fn compaction_makes_way_for_a_light_account_but_keeps_no_caller_waiting() {
    simulate(5, async |stamp| {
        let (home, other) = prepare(&stamp, SECOND / 100).await;
        let (table, id) = (Table::new(&other, "rows"), entity_partitions(&stamp).await[0].id);
        let checkpoints = async || stamp.partitions.show(id).await.unwrap().stats.unwrap().checkpoints;
        let value = |round| Value::Binary(content(round, 60 << 10).into());
        let _busy = (Writers::start(&home, 16), Writers::start(&other, 1));
        stamp.until("the flood is held back", async || figures(&stamp, "home").await.is_held_back).await;
        // Four checkpoints of 2 MiB are due to be merged, at 4 MiB a second.
        for round in 0..4 {
            let properties = vec![property("data", value(round))];
            let rows = (0..34).map(|row| operation(EntityAction::Insert, row.to_string(), properties.clone()));
            table.write(&format!("large{round}"), rows.collect()).await.unwrap();
            stamp.until("it is written out", async || checkpoints().await > round).await;
        }
        sleep(SECOND).await;
        assert_eq!(checkpoints().await, 4);

        let began = Instant::now();
        stamp.partitions.checkpoint(id).await.unwrap();
        assert!(began.elapsed() < SECOND / 2 && checkpoints().await == 5, "{:?}", began.elapsed());
        stamp.until("the compaction is begun again, and ends", async || checkpoints().await == 1).await;
        for round in 0..4 {
            let mut entity = table.get(&format!("large{round}"), "33").await.unwrap().unwrap();
            assert_eq!(entity.properties.pop().unwrap().value, Some(value(round)));
        }
        stamp.check().await;
    });
}

#[test]
fn a_client_follows_its_entities_to_the_node_that_the_balancer_gives_them() {
    simulate(6, async |stamp| {
        let (home, _) = prepare(&stamp, Duration::ZERO).await;
        let get = || GetEntity { table: "rows".into(), partition_key: "key".into(), row_key: "row".into() };
        for node in [2, 3, 1] {
            stamp.partitions.move_to(entity_partitions(&stamp).await[0].id, NodeId(node)).await.unwrap();
            let is_direct = async || home.call_noting_endpoint(get()).await.unwrap().1 == address(node);
            stamp.until("the client calls the server itself", is_direct).await;
        }
    });
}
