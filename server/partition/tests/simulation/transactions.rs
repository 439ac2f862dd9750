//! What procedures can rely on, within a partition and across two.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::sleep;
use wasctl_partition::{MAX_ROW_BYTES, MAX_ROW_KEY_BYTES, OUTCOME_LIFETIME, Row};
use wasctl_proto::{ErrorKind, RequestId};

use crate::script::{COUNTER, MAIN, Op, name, numbered, with_blobs};
use crate::stamp::{Stamp, address, run_on, simulate};

/// With the names "a" and "z" in one partition, and then in two.
fn together_and_apart(scenario: impl AsyncFn(&Stamp)) {
    for apart in [false, true] {
        simulate(apart.into(), 3, async |stamp| {
            if apart {
                stamp.cut_at("m").await;
            }
            scenario(&stamp).await;
        });
    }
}

#[test]
fn of_two_transactions_that_each_need_the_others_range_empty_one_wins() {
    together_and_apart(async |stamp| {
        let claim = async |own, other| {
            let pause = Op::Pause(Duration::from_millis(50));
            stamp.write(own, &[Op::RequireEmpty(name(other)), pause, Op::Put(name(own), 1, numbered(1))]).await
        };
        let outcomes = join_all([claim("a", "z"), claim("z", "a")]).await;
        assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1, "{outcomes:?}");
        assert_eq!(stamp.keys("a").await.len() + stamp.keys("z").await.len(), 1);
    });
}

#[test]
fn a_slow_transaction_gets_through_to_a_busy_name() {
    together_and_apart(async |stamp| {
        let counted = Cell::new(0);
        let busy = join_all((0..4).map(|_| async {
            loop {
                stamp.write("z", &[Op::Count(name("z"))]).await.unwrap();
                assert!(counted.replace(counted.get() + 1) < 300, "it starves");
            }
        }));
        let slow = [Op::Count(name("z")), Op::Pause(Duration::from_millis(60)), Op::Count(name("a"))];
        tokio::select! {
            _ = busy => {}
            outcome = stamp.write("a", &slow) => drop(outcome.unwrap()),
        }
        assert_eq!(stamp.rows("a").await, [(COUNTER, numbered(1))]);
    });
}

#[test]
fn a_refused_or_oversized_transaction_writes_nothing() {
    together_and_apart(async |stamp| {
        let large = |key, bytes| Op::Put(name("z"), key, Row::new(vec![0; bytes]));
        let refusals = [
            (vec![Op::Count(name("z")), Op::Refuse], ErrorKind::Invalid),
            (vec![large(1, MAX_ROW_BYTES + 1)], ErrorKind::TooLarge),
            (vec![large(1, MAX_ROW_BYTES), large(2, MAX_ROW_BYTES)], ErrorKind::TooLarge),
            (vec![Op::Count(MAIN.name(vec![b'z'; MAX_ROW_KEY_BYTES]))], ErrorKind::TooLarge),
        ];
        for (mut ops, kind) in refusals {
            ops.insert(0, Op::Count(name("a")));
            assert_eq!(stamp.write("a", &ops).await.unwrap_err().kind, kind);
        }
        assert_eq!((stamp.keys("a").await, stamp.keys("z").await), (vec![], vec![]));
    });
}

#[test]
fn a_waiting_transaction_holds_nobody_up_and_wakes_at_a_change() {
    together_and_apart(async |stamp| {
        let (began, ops) = (stamp.world.elapsed(), [Op::Await(name("z"), 1), Op::Count(name("a"))]);
        let supply = async {
            sleep(Duration::from_millis(200)).await;
            stamp.put("a", 5, numbered(5)).await;
            assert_eq!(stamp.keys("a").await, [5]);
            stamp.put("z", 1, numbered(1)).await;
        };
        tokio::join!(stamp.write("a", &ops), supply).0.unwrap();
        assert!(stamp.world.elapsed() - began < Duration::from_secs(1));
        assert_eq!(stamp.keys("a").await, [COUNTER, 5]);
    });
}

#[test]
fn a_note_costs_no_append_and_lasts_until_its_time_or_a_crash() {
    together_and_apart(async |stamp| {
        let swap = async |value: &'static str| {
            let found = run_on(&stamp.partitions, &name("a"), None, &[Op::SwapNote(name("z"), value.into())]).await;
            let (kept_for, note) = found.unwrap().remove(0).remove(0);
            (note.value, kept_for)
        };
        assert_eq!(swap("first").await.0, "");
        assert_eq!(swap("second").await.0, "first");
        assert_eq!(stamp.partition_of("z").await.stats.unwrap().log_bytes, 0);
        sleep(Duration::from_secs(5)).await;
        assert_eq!(swap("third").await, ("".into(), 5));
        stamp.power_cycle().await;
        assert_eq!(swap("fourth").await, ("".into(), 0));
    });
}

#[test]
fn each_node_lists_the_marked_names_that_it_serves() {
    together_and_apart(async |stamp| {
        stamp.write("a", &["a", "b", "y", "z"].map(|text| Op::Mark(name(text), true))).await.unwrap();
        stamp.write("a", &[Op::Mark(name("y"), false)]).await.unwrap();
        stamp.power_cycle().await;
        let marked = async || {
            let mut all = Vec::new();
            for partitions in (1..=3).map(|node| stamp.inside(node)) {
                let mut after = None;
                while let Some(next) = partitions.marked(MAIN, after.as_ref(), 1).await.unwrap().pop() {
                    all.push(after.insert(next).clone());
                }
            }
            all.sort();
            all
        };
        stamp.until("marked", async || marked().await == ["a", "b", "z"].map(name)).await;
    });
}

#[test]
fn a_retry_applies_once_wherever_the_name_goes_until_it_is_too_old() {
    simulate(4, 3, async |stamp| {
        let id = stamp.partitions.request_id();
        let ops = [Op::Get(name("z"), COUNTER), Op::Count(name("z")), Op::Put(name("z"), 1, with_blobs(1, 10))];
        let send = async |id| run_on(&stamp.partitions, &name("z"), Some(id), &ops).await;
        let first = send(id).await;
        stamp.power_cycle().await;
        assert_eq!(send(id).await, first);
        let [left, right] = stamp.cut_at("m").await;
        assert_eq!(send(id).await, first);
        let whole = stamp.partitions.merge(left, right).await.unwrap();
        stamp.partitions.compact(whole).await.unwrap();
        assert_eq!(send(id).await, first);

        let later = (OUTCOME_LIFETIME + Duration::from_secs(1)).as_nanos() as i64;
        (1..=3).for_each(|node| stamp.world.set_clock_error(&address(node), later));
        stamp.partitions.compact(whole).await.unwrap();
        assert_eq!(send(id).await.unwrap_err().kind, ErrorKind::Expired);
        let ahead = RequestId { issued: id.issued.plus(Duration::from_hours(48)), ..id };
        assert_eq!(send(ahead).await.unwrap_err().kind, ErrorKind::Invalid);
        assert_eq!(stamp.rows("z").await[0], (COUNTER, numbered(1)));
    });
}

#[test]
fn a_request_that_was_refused_stays_refused_when_another_try_arrives() {
    simulate(5, 3, async |stamp| {
        stamp.put("a", 1, numbered(1)).await;
        let (id, ops) = (stamp.partitions.request_id(), [Op::RequireEmpty(name("a")), Op::Count(name("a"))]);
        for _ in 0..2 {
            assert_eq!(
                run_on(&stamp.partitions, &name("a"), Some(id), &ops).await.unwrap_err().kind,
                ErrorKind::NotEmpty
            );
            stamp.write("a", &[Op::Delete(name("a"), 1)]).await.unwrap();
        }
    });
}
