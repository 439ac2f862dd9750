//! Limits on requests and bytes a minute, in simulated time.

use std::time::Duration;

use futures::future::{join, join_all};
use tokio::time::{Instant, sleep, timeout};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, LimitKind, LockKind, PutGroup, Step, TermsEdit, Walk, WriteStep};
use wasctl_proto::front::{Client, TICKET_LIFETIME};

use super::{hard, limit, set_terms};
use crate::harness::machine::{Machine, WRITE};
use crate::harness::stamp::{Stamp, content, simulate};

const MINUTE: Duration = Duration::from_mins(1);
const MIB: usize = 1 << 20;

/// How many calls are answered in a minute, when each of the accounts has four clients at each front end.
async fn flood(stamp: &Stamp, accounts: &[&str]) -> usize {
    let mut clients = Vec::new();
    for account in accounts {
        let network = stamp.world.client(&wasctl_proto::Address::new("flood"), stamp.key(account).await);
        for node in stamp.nodes.addresses().iter().cycle().take(12) {
            let random = rand::SeedableRng::seed_from_u64(clients.len() as u64);
            // Being throttled takes much longer than this.
            clients.push(Client::with_random(network.clone(), vec![node.clone()], Duration::from_secs(1), random));
        }
    }
    let count = async |client: &Client| {
        let mut answered = 0;
        let calls = async {
            while answered < 1000 {
                client.call(Walk::default()).await.unwrap();
                answered += 1;
            }
        };
        timeout(MINUTE, calls).await.ok();
        answered
    };
    join_all(clients.iter().map(count)).await.into_iter().sum()
}

#[test]
fn requests_keep_to_the_rate_over_all_front_ends_and_through_a_crash() {
    simulate(1, async |stamp| {
        limit(&stamp, LimitKind::Requests, Some(300)).await;
        // Fifteen seconds' worth more at first, and two for each front end.
        let first = flood(&stamp, &["home"]).await;
        assert!((360..=405).contains(&first), "{first}");
        let second = flood(&stamp, &["home"]).await;
        assert!((270..=330).contains(&second), "{second}");

        stamp.crash_all();
        stamp.restart_the_dead().await;
        stamp.client("home").await.containers().await.unwrap();
        let after = flood(&stamp, &["home"]).await;
        assert!((300..=405).contains(&after), "{after}");
    });
}

#[test]
fn the_members_of_a_group_share_its_rate_and_others_are_not_held_up() {
    simulate(2, async |stamp| {
        let levels = hard(LimitKind::Requests, Some(300));
        stamp.operator().call(PutGroup { nonce: 1, name: "acme".into(), is_new: true, levels }).await.unwrap();
        for account in ["one", "two"] {
            stamp.admin().create_account(account).await.unwrap();
            set_terms(&stamp, account, TermsEdit { join: vec!["acme".into()], ..Default::default() }).await;
        }
        let outsider = stamp.client("home").await;
        let beside = async {
            sleep(MINUTE / 2).await;
            let began = Instant::now();
            for _ in 0..100 {
                outsider.container("files").await.unwrap();
            }
            began.elapsed()
        };
        let (together, taken) = join(flood(&stamp, &["one", "two"]), beside).await;
        assert!((360..=405).contains(&together), "{together}");
        assert!(taken < Duration::from_secs(2), "{taken:?}");
    });
}

#[test]
fn a_mount_slows_to_the_rates_of_bytes_and_keeps_its_lock() {
    simulate(3, async |stamp| {
        let (writer, data) = (Machine::mount(&stamp, "writer").await, content(1, 24 * MIB));
        limit(&stamp, LimitKind::BytesIn, Some(16 * MIB)).await;
        limit(&stamp, LimitKind::BytesOut, Some(16 * MIB)).await;
        let file = writer.create("a", WRITE).await.unwrap();
        file.lock(LockKind::Exclusive).await.unwrap();
        // 90 s, less the 15 s that are saved up, and less the last call, which is paid for afterwards.
        let (began, expected) = (Instant::now(), 40..90);
        file.write(0, &data).await.unwrap();
        file.sync().await.unwrap();
        assert!(expected.contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());

        let (reader, began) = (Machine::mount(&stamp, "reader").await, Instant::now());
        assert!(reader.get("a").await.unwrap() == data);
        assert!(expected.contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
        assert!(!writer.tap.may_have_lost_session());
        file.close().await.unwrap();
    });
}

#[test]
fn a_mount_that_is_held_up_sends_its_bytes_once() {
    simulate(5, async |stamp| {
        let (machine, data) = (Machine::mount(&stamp, "machine").await, content(1, 20 * MIB));
        // Each batch takes as long as a ticket lasts.
        limit(&stamp, LimitKind::BytesIn, Some(8 * MIB)).await;
        machine.put("a", &data[..4 * MIB]).await.unwrap();
        machine.put("b", &data[4 * MIB..]).await.unwrap();
        sleep(Duration::from_secs(5)).await;
        let usage = wasctl_billing::usage(&stamp.admin(), "home", Default::default(), false).await.unwrap();
        assert_eq!(usage.figures.bytes_in, data.len() as u64);
    });
}

#[test]
fn bytes_that_were_staged_before_a_rate_took_hold_are_billed_once() {
    simulate(7, async |stamp| {
        let client = stamp.client("home").await;
        let file = client.put_blob("files", b"a", &b""[..]).await.unwrap().id;
        limit(&stamp, LimitKind::BytesIn, Some(MIB)).await;
        let (staged, began) = (client.stage(file, content(1, MIB).into()).await.unwrap(), Instant::now());
        // As an earlier change of the file does, this waits for the staged bytes to be paid off.
        client.put_blob("files", b"b", &[1; 100][..]).await.unwrap();
        assert!(began.elapsed() > TICKET_LIFETIME);
        let steps = vec![Step::on(file, Action::Write(WriteStep { offset: Some(0), length: MIB as u32 }))];
        client.change(Change { now: client.now().await.unwrap().into(), steps, ticket: None }, &staged).await.unwrap();
        sleep(Duration::from_secs(3)).await;
        let usage = wasctl_billing::usage(&stamp.admin(), "home", Default::default(), false).await.unwrap();
        assert_eq!(usage.figures.bytes_in, MIB as u64 + 100);
    });
}

#[test]
fn what_was_spent_under_a_higher_limit_or_none_is_not_paid_off_at_a_lower_one() {
    simulate(6, async |stamp| {
        let (client, data) = (stamp.client("home").await, content(1, MIB / 2));
        // This has the front ends count.
        limit(&stamp, LimitKind::Requests, Some(60_000)).await;
        for earlier in [None, Some(4 * MIB)] {
            limit(&stamp, LimitKind::BytesIn, earlier).await;
            for _ in 0..2 {
                client.put_blob("files", b"large", &data[..]).await.unwrap();
            }
            limit(&stamp, LimitKind::BytesIn, Some(10_000)).await;
            for _ in 0..3 {
                timeout(MINUTE / 3, client.put_blob("files", b"small", &data[..200])).await.unwrap().unwrap();
            }
        }
    });
}

#[test]
fn a_change_waits_for_as_long_as_it_takes_and_goes_on_once_the_limit_is_lifted() {
    simulate(4, async |stamp| {
        let machine = Machine::mount(&stamp, "machine").await;
        limit(&stamp, LimitKind::BytesIn, Some(1000)).await;
        machine.put("a", &content(1, 100_000)).await.unwrap();
        let lift = async {
            // In a long run, for longer than request ids last.
            let is_long_run = std::env::var_os("WASCTL_SEEDS").is_some();
            sleep(MINUTE / 2 + if is_long_run { wasctl_partition::OUTCOME_LIFETIME } else { Duration::ZERO }).await;
            // Only what brings bytes is held up.
            machine.remove("a", false).await.unwrap();
            limit(&stamp, LimitKind::BytesIn, None).await;
            Instant::now()
        };
        let (written, lifted) = join(async { machine.put("b", b"late").await.map(|()| Instant::now()) }, lift).await;
        let (written, soon) = (written.unwrap(), Duration::from_secs(8));
        assert!(written + soon > lifted && written < lifted + soon);
        assert_eq!(machine.get("b").await.unwrap(), b"late");
    });
}
