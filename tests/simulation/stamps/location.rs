//! The location service, on simulated stamps of one node each unless a test needs more.

use std::time::Duration;

use futures::TryStreamExt;
use rand::RngExt;
use tokio::time::sleep;
use wasctl_host::sim::{Weather, seeds};
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{
    BalanceStamps, CancelJob, CloseAccount, JobState, ListJobs, ListStamps, LocateAccount, MoveAccount, OpenAccount,
    RemoveStamp, SetStampLimit, TakeOver,
};
use wasctl_proto::front::Client;
use wasctl_proto::{Credential, ErrorKind, Result, Secret};

use crate::harness::nodes::{Shape, address, admin_key, first_machine, stamp_name};
use crate::harness::stamp::{content, simulate_on};
use crate::harness::stamps::Stamps;

/// The client is that of `home`, which was made on the first stamp before any other joined.
fn simulate(seed: u64, count: usize, nodes: u64, scenario: impl AsyncFnOnce(Stamps, Client)) {
    simulate_on(seed, Shape { nodes, racks: nodes, ..Shape::default() }, async |first| {
        let key = first.key("home").await;
        let stamps = Stamps::around(&first.world, first.nodes.clone(), count).await;
        let client = stamps.connect("client", key, 0);
        client.also_try(stamps.addresses());
        put(&client, "first").await.unwrap();
        Box::pin(scenario(stamps, client)).await;
    });
}

/// A client from before a forced failover is refused afterwards.
async fn fresh_client(stamps: &Stamps, stamp: usize) -> Client {
    let account = stamps.connect("admin", Credential::Admin(admin_key()), stamp).account("home").await.unwrap();
    stamps.connect("fresh", Credential::Account { name: account.name, key: Secret::new(&account.key) }, stamp)
}

async fn put(client: &Client, name: &str) -> Result<()> {
    client.put_blob("files", name.as_bytes(), name.as_bytes()).await.map(drop)
}

async fn holds(client: &Client, name: &str) -> bool {
    let Ok(blob) = client.blob("files", name.as_bytes()).await else { return false };
    client.read_blob(&blob).try_collect::<Vec<_>>().await.unwrap().concat() == name.as_bytes()
}

async fn voters(stamps: &Stamps) -> Vec<u64> {
    stamps.settle().await;
    stamps.admin().call(ListStamps {}).await.unwrap().stamps.iter().map(|stamp| stamp.voters).collect()
}

fn leased(stamps: &Stamps, stamp: usize) -> bool {
    let nodes = stamps.nodes[stamp].latest_runs();
    nodes.iter().any(|node| !node.host.is_stopped() && node.location.guide().holds_lease("home"))
}

#[test]
fn names_are_global_and_a_stamp_leaves_only_when_it_is_empty() {
    simulate(1, 3, 1, async |stamps, _| {
        let admin = stamps.admin_of(2);
        let open = async |name: &str| {
            admin.call(OpenAccount { nonce: stamps.nonce(), name: name.into(), stamp: None, region: None }).await
        };
        assert_eq!(open("home").await.unwrap_err().kind, ErrorKind::Exists);
        assert_eq!([open("one").await.unwrap().stamp, open("two").await.unwrap().stamp], ["s1", "s2"]);
        let direct = stamps.connect("admin", Credential::Admin(admin_key()), 1).create_account("two").await;
        assert_eq!(direct.unwrap_err().kind, ErrorKind::Conflict);
        assert_eq!(voters(&stamps).await, [1, 1, 1]);

        let remove = async || admin.call(RemoveStamp { name: "s1".into(), lost: false }).await;
        assert_eq!(remove().await.unwrap_err().kind, ErrorKind::Conflict);
        admin.call(CloseAccount { nonce: 1, name: "one".into() }).await.unwrap();
        remove().await.unwrap();
        stamps.crash(1);
        assert_ne!(open("one").await.unwrap().stamp, "s1");
    });
}

#[test]
fn a_migration_outlasts_a_crash_of_everything_at_any_step() {
    for (seed, millis) in (1..).zip([0, 1500, 3300, 3700, 4200]) {
        simulate(seed, 2, 1, async |stamps, client| {
            let job = stamps.begin("home", Kind::Migrate, Some(1)).await.unwrap();
            sleep(Duration::from_millis(millis)).await;
            (0..2).for_each(|stamp| stamps.crash(stamp));
            stamps.restart_the_dead().await;
            put(&client, "second").await.unwrap();
            assert_eq!(stamps.wait(job).await.state(), JobState::Done);
            assert_eq!(voters(&stamps).await, [0, 1]);
            stamps.crash(0);
            assert!(holds(&client, "first").await && holds(&client, "second").await);
            stamps.create("later", 1).await;
        });
    }
}

#[test]
fn a_migration_that_is_cancelled_leaves_the_account_where_it_was() {
    simulate(2, 2, 1, async |stamps, client| {
        let job = stamps.begin("home", Kind::Migrate, Some(1)).await.unwrap();
        sleep(Duration::from_secs(2)).await;
        stamps.crash(1);
        put(&client, "meanwhile").await.unwrap();
        let job = stamps.wait(stamps.admin().call(CancelJob { id: job.id }).await.unwrap()).await;
        assert_eq!((job.state(), stamps.place("home").await.stamp.as_str()), (JobState::Cancelled, "s0"));
        stamps.restart_the_dead().await;
        assert_eq!(stamps.order("home", Kind::Migrate, Some(1)).await.state(), JobState::Done);
        assert!(holds(&client, "meanwhile").await);
    });
}

#[test]
fn a_primary_that_is_cut_off_loses_its_lease_before_another_gets_it() {
    simulate(3, 3, 1, async |stamps, _| {
        for to in [1, 2] {
            stamps.order("home", Kind::Replicate, Some(to)).await;
        }
        stamps.order("home", Kind::FailOver, Some(1)).await;
        stamps.order("home", Kind::FailOver, Some(0)).await;
        stamps.cut_off(0);
        let force = MoveAccount { nonce: 1, name: "home".into(), kind: Kind::ForceFailOver.into(), stamp: None };
        let job = stamps.admin_of(1).call(force).await.unwrap();
        stamps.until("another stamp has the lease", async || leased(&stamps, 1) || leased(&stamps, 2)).await;
        assert!(!leased(&stamps, 0));
        assert!(stamps.wait(job).await.kept_until.is_some());
        let client = fresh_client(&stamps, 1).await;
        assert!(holds(&client, "first").await);
        put(&client, "second").await.unwrap();

        stamps.world.heal();
        stamps.order("home", Kind::Replicate, Some(0)).await;
        stamps.order("home", Kind::FailOver, Some(0)).await;
        assert_eq!(stamps.place("home").await.secondaries.len(), 2);
        assert!(holds(&client, "second").await);
    });
}

#[test]
fn an_old_primary_takes_the_account_back_though_the_new_one_is_lost_before_it_ships() {
    simulate(6, 3, 1, async |stamps, _| {
        stamps.order("home", Kind::Replicate, Some(1)).await;
        let job = stamps.begin("home", Kind::FailOver, Some(1)).await.unwrap();
        stamps.until("the primary changes", async || stamps.place("home").await.stamp == "s1").await;
        stamps.crash(0);
        stamps.wait(job).await;
        stamps.crash(1);
        stamps.nodes[0].restart_the_dead().await;
        let is_whole = async || stamps.place("home").await.secondaries[0].kept_until.is_some();
        stamps.until("the old primary offers its copy", is_whole).await;
        let refusal = stamps.begin("home", Kind::StopReplicating, Some(0)).await.unwrap_err();
        assert!(refusal.to_string().contains("the only copy"), "{refusal}");
        assert_eq!(stamps.order("home", Kind::ForceFailOver, None).await.state(), JobState::Done);
        let client = fresh_client(&stamps, 0).await;
        assert!(holds(&client, "first").await);
        put(&client, "second").await.unwrap();
    });
}

#[test]
fn a_former_primary_with_the_only_copy_keeps_it_and_gets_the_account_back() {
    simulate(7, 3, 1, async |stamps, _| {
        stamps.order("home", Kind::Replicate, Some(1)).await;
        stamps.order("home", Kind::ForceFailOver, None).await;
        stamps.crash(1);
        let is_missed = async || stamps.admin().call(ListStamps {}).await.unwrap().stamps[1].nodes_up == 0;
        stamps.until("the new primary is missed", is_missed).await;
        let remove = async |name: &str, lost| stamps.admin_of(2).call(RemoveStamp { name: name.into(), lost }).await;
        let stop = stamps.begin("home", Kind::StopReplicating, Some(0)).await.unwrap_err();
        for refusal in [stop, remove("s0", false).await.unwrap_err()] {
            assert!(refusal.to_string().contains("the only copy"), "{refusal}");
        }
        remove("s1", true).await.unwrap();
        assert_eq!(stamps.order("home", Kind::Migrate, Some(2)).await.state(), JobState::Done);
        let client = fresh_client(&stamps, 2).await;
        assert!(holds(&client, "first").await);
        put(&client, "second").await.unwrap();
    });
}

#[test]
fn an_account_is_not_sent_to_a_stamp_that_has_no_room_for_it() {
    simulate(8, 2, 1, async |stamps, client| {
        client.put_blob("files", b"large", &content(1, 2 << 20)[..]).await.unwrap();
        let disk = stamps.world.raw_disk(&address(first_machine(1)), "data0");
        disk.set_capacity(100 << 30);
        disk.set_free(Some(1 << 20));
        sleep(Duration::from_secs(10)).await;
        for kind in [Kind::Migrate, Kind::Replicate] {
            assert_eq!(stamps.begin("home", kind, Some(1)).await.unwrap_err().kind, ErrorKind::NoSpace);
        }
        disk.set_free(Some(50 << 30));
        sleep(Duration::from_secs(10)).await;
        assert_eq!(stamps.order("home", Kind::Migrate, Some(1)).await.state(), JobState::Done);
    });
}

#[test]
fn the_last_of_two_stamps_takes_over_and_the_other_submits_when_it_returns() {
    simulate(4, 2, 3, async |stamps, _| {
        stamps.order("home", Kind::Replicate, Some(1)).await;
        let plain = stamps.connect("other", stamps.create("plain", 1).await, 1);
        assert_eq!(voters(&stamps).await, [3, 0]);
        assert_eq!(stamps.admin_of(1).call(TakeOver {}).await.unwrap_err().kind, ErrorKind::Conflict);
        (0..2).for_each(|stamp| stamps.crash(stamp));
        stamps.nodes[1].restart_the_dead().await;
        plain.create_container("works").await.unwrap();
        let locate = LocateAccount { name: "home".into(), survey: true };
        assert_eq!(stamps.admin().call(locate).await.unwrap().answers, Some(false));

        stamps.admin_of(1).call(TakeOver {}).await.unwrap();
        assert!(stamps.order("home", Kind::ForceFailOver, None).await.kept_until.is_some());
        let client = fresh_client(&stamps, 1).await;
        put(&client, "second").await.unwrap();
        stamps.restart_the_dead().await;
        for _ in 0..300 {
            assert!(!leased(&stamps, 0));
            sleep(Duration::from_millis(50)).await;
        }
        stamps.order("home", Kind::Replicate, Some(0)).await;
        stamps.order("home", Kind::FailOver, None).await;
        assert!(holds(&client, "first").await && holds(&client, "second").await);
        assert_eq!(voters(&stamps).await, [3, 0]);
    });
}

#[test]
fn a_stamp_that_passes_its_limit_gives_up_an_account_as_planned() {
    simulate(5, 2, 1, async |stamps, client| {
        let limit = async |percent| {
            stamps.admin().call(SetStampLimit { name: "s0".into(), migrate_above_percent: percent }).await.unwrap()
        };
        limit(100).await;
        stamps.create("small", 0).await;
        client.put_blob("files", b"large", &content(1, 1 << 20)[..]).await.unwrap();
        let disk = stamps.world.raw_disk(&address(first_machine(0)), "data0");
        disk.set_capacity(100 << 30);
        disk.set_free(Some(25 << 30));
        sleep(Duration::from_secs(20)).await;
        let plan = async || stamps.admin().call(BalanceStamps { dry_run: true }).await.unwrap().migrations;
        assert_eq!(plan().await, []);

        limit(70).await;
        let first = plan().await.remove(0);
        assert_eq!((first.account.as_str(), first.to.as_str(), first.bytes >> 20), ("home", "s1", 1));
        stamps.until("the account moves by itself", async || stamps.place("home").await.stamp == "s1").await;
        assert!(holds(&client, "first").await);
    });
}

/// Orders of every kind meet crashes and a bad network. Afterwards every job ends, and the account can still move.
#[test]
fn orders_that_are_given_and_cancelled_at_random_all_come_to_an_end() {
    for seed in seeds(0..1) {
        simulate(seed, 2 + seed as usize % 2, 1 + seed % 4 / 2 * 2, async |stamps, client| {
            let (draw, count) =
                (|below: usize| stamps.world.random(|rng| rng.random_range(0..below)), stamps.nodes.len());
            let (admin, mut jobs) = (stamps.admin().with_patience(Duration::from_secs(2)), Vec::new());
            stamps.world.set_weather(Weather { lost: 0.005, late: 0.002, repeated: 0.02 });
            for _ in 0..24 {
                let kind = [Kind::Replicate, Kind::StopReplicating, Kind::Migrate, Kind::FailOver][draw(4)].into();
                let order = MoveAccount {
                    nonce: stamps.nonce(),
                    name: "home".into(),
                    kind,
                    stamp: Some(stamp_name(draw(count))),
                };
                jobs.extend(admin.call(order).await);
                sleep(Duration::from_millis(draw(5000) as u64)).await;
                match (draw(8), jobs.last()) {
                    (0 | 1, Some(job)) => drop(admin.call(CancelJob { id: job.id }).await),
                    (2, _) => stamps.crash(draw(count)),
                    (3, _) => stamps.cut_off(draw(count)),
                    _ => {
                        stamps.world.heal();
                        stamps.restart_the_dead().await;
                    }
                }
            }
            stamps.world.heal();
            stamps.world.set_weather(Weather::default());
            stamps.restart_the_dead().await;
            stamps.settle().await;
            for job in stamps.admin().call(ListJobs {}).await.unwrap().jobs {
                stamps.wait(job).await;
            }
            for to in 0..count {
                assert_eq!(stamps.order("home", Kind::Migrate, Some(to)).await.state(), JobState::Done, "seed {seed}");
                put(&client, "last").await.unwrap();
                assert!(holds(&client, "first").await, "seed {seed}");
            }
        });
    }
}
