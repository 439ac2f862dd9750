//! Kept moments, and the changes between them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use tokio::time::sleep;
use wasctl_host::{Action, Trigger};
use wasctl_partition::points::MOMENT_BEFORE_KEEP;
use wasctl_partition::{
    ANCHOR_GRACE, Anchor, Blob, Change, Guard, Kind, Moment, NameRange, PartitionName, Ranges, Row, Side,
};
use wasctl_proto::{Address, ErrorKind, Message, Result};

use crate::script::{MAIN, Op, Rows, SIDE, key, name, number, numbered, with_blobs};
use crate::stamp::{Stamp, run_on, simulate};

/// The value of each row.
pub(crate) type Shown = BTreeMap<(PartitionName, u32), Bytes>;

pub(crate) fn anchor() -> Anchor {
    Anchor { name: SIDE.name("anchor"), row: key(1).into() }
}

pub(crate) async fn set_anchor(stamp: &Stamp, is_there: bool) {
    let name = anchor().name;
    let op = [if is_there { Op::Put(name.clone(), 1, numbered(7)) } else { Op::Delete(name.clone(), 1) }];
    stamp.until("anchored", async || run_on(&stamp.partitions, &name, None, &op).await.is_ok()).await;
}

async fn rows_at(stamp: &Stamp, moment: &Moment, name: &PartitionName) -> Result<Rows> {
    let scan = Message::pack(&vec![Op::Scan(name.clone(), 0, usize::MAX)])?;
    Ok(stamp.partitions.call_at(name, moment.at, scan).await?.unpack::<Vec<Rows>>()?.remove(0))
}

pub(crate) async fn shown_at(stamp: &Stamp, moment: &Moment, names: &[PartitionName]) -> Result<Shown> {
    let mut shown = Shown::new();
    for name in names {
        shown
            .extend(rows_at(stamp, moment, name).await?.into_iter().map(|(key, row)| ((name.clone(), key), row.value)));
    }
    Ok(shown)
}

/// Reads the blobs too.
pub(crate) async fn read_all_at(stamp: &Stamp, moment: &Moment, names: &[PartitionName]) -> Result<Shown> {
    for name in names {
        stamp.read_blobs(&rows_at(stamp, moment, name).await?).await?;
    }
    shown_at(stamp, moment, names).await
}

async fn changes(stamp: &Stamp, ranges: &Ranges, kinds: &[Kind], from: Side, to: Side) -> Result<Vec<Change>> {
    let (mut pages, mut all) = (stamp.partitions.changes(ranges, kinds, from, to), Vec::new());
    while let Some(page) = pages.next().await? {
        all.extend(page);
    }
    Ok(all)
}

/// Panics unless the changes turn what one moment showed into what the other did.
pub(crate) async fn check_changes(stamp: &Stamp, from: &(Moment, Shown), to: &(Moment, Shown)) -> Result<()> {
    let mut rows = from.1.clone();
    for change in changes(stamp, &from.0.ranges, Kind::ROWS, Side::At(from.0.at), Side::At(to.0.at)).await? {
        let place = (change.name, number(&change.key));
        let old = match change.new {
            Some(new) => rows.insert(place, new.value),
            None => rows.remove(&place),
        };
        assert_eq!(old, change.old.map(|row| row.value));
    }
    assert_eq!(rows, to.1);
    Ok(())
}

fn before(end: &'static str) -> Ranges {
    vec![(MAIN, NameRange { start: Bytes::new(), end: Some(end.into()) })]
}

#[test]
fn a_moment_keeps_only_what_it_sees_through_reshaping_and_collection_and_only_while_it_is_anchored() {
    simulate(1, 3, async |stamp| {
        let (partitions, names) = (&stamp.partitions, ["a", "k"].map(name));
        set_anchor(&stamp, true).await;
        let fill = async |seed: u32| {
            for (home, key) in ["a", "k", "z"].into_iter().flat_map(|home| (1..=4).map(move |key| (home, key))) {
                stamp.put(home, key, with_blobs(seed + key, 10_000)).await;
            }
        };
        fill(0).await;
        let moment = partitions.keep_moment("one", &before("m"), anchor()).await.unwrap();
        let shown = shown_at(&stamp, &moment, &names).await.unwrap();
        fill(100).await;
        let [left, right] = stamp.cut_at("f").await;
        fill(200).await;
        stamp.power_cycle().await;
        partitions.merge(left, right).await.unwrap();
        sleep(2 * ANCHOR_GRACE).await;
        partitions.collect_garbage().await.unwrap();
        stamp.power_cycle().await;

        assert_eq!(read_all_at(&stamp, &moment, &names).await.unwrap(), shown);
        assert_eq!(rows_at(&stamp, &moment, &name("z")).await.unwrap_err().kind, ErrorKind::Expired);
        assert_eq!(partitions.moments(&before("b"), "o").await.unwrap(), std::slice::from_ref(&moment));
        let used = async || partitions.usage_of(MAIN, &NameRange::default()).await.unwrap().values().sum::<u64>();
        assert_eq!(used().await, 200_000);
        assert_eq!(stamp.partition_of("a").await.stats.unwrap().live_bytes, 12 * 10_008);
        stamp.check_all().await;

        let again = Moment { name: "two".into(), ranges: before("b"), ..moment.clone() };
        partitions.keep_again(&again).await.unwrap();
        partitions.release_moments(&before("m"), "one", moment.at.next()).await.unwrap();
        assert!(stamp.partition_of("a").await.stats.unwrap().has_loosened);
        partitions.collect_garbage().await.unwrap();
        assert_eq!((used().await, rows_at(&stamp, &again, &names[0]).await.unwrap().len()), (160_000, 4));
        assert_eq!(partitions.keep_again(&moment).await.unwrap_err().kind, ErrorKind::Expired);

        set_anchor(&stamp, false).await;
        stamp.until("released", async || partitions.moments(&before("m"), "").await.unwrap().is_empty()).await;
        partitions.collect_garbage().await.unwrap();
        assert_eq!(used().await, 120_000);
        assert_eq!(rows_at(&stamp, &again, &names[0]).await.unwrap_err().kind, ErrorKind::Expired);
    });
}

#[test]
fn a_moment_whose_versions_are_dropped_between_its_two_steps_is_taken_again() {
    simulate(6, 3, async |stamp| {
        let (partitions, names) = (&stamp.partitions, ["a", "k"].map(name));
        stamp.cut_at("f").await;
        let set = async |value| stamp.write("a", &names.clone().map(|name| Op::Put(name, 1, numbered(value)))).await;
        set(1).await.unwrap();
        let slow = Trigger { action: Action::Delay(Duration::from_secs(30)), after: 0, times: 1 };
        stamp.world.pressure(&Address::new("client")).arm(MOMENT_BEFORE_KEEP, slow);
        let meanwhile = async {
            stamp.until("timed", async || stamp.world.reached(MOMENT_BEFORE_KEEP).fired > 0).await;
            set(2).await.unwrap();
            stamp.power_cycle().await;
            partitions.compact(stamp.partition_of("k").await.id).await.unwrap();
        };
        let moment = join(partitions.keep_moment("m", &before("m"), anchor()), meanwhile).await.0.unwrap();
        set(3).await.unwrap();
        let shown = shown_at(&stamp, &moment, &names).await.unwrap();
        assert_eq!(Vec::from_iter(shown.values().map(|value| number(value))), [2, 2]);
        assert_eq!(partitions.moments(&before("m"), "").await.unwrap(), [moment]);
    });
}

#[test]
fn collection_copies_what_versions_share_once_and_changes_nothing() {
    simulate(2, 3, async |stamp| {
        let (partitions, ranges) = (&stamp.partitions, before("m"));
        stamp.put("a", 1, with_blobs(1, 30_000)).await;
        stamp.put("z", 1, with_blobs(2, 50_000)).await;
        stamp.write("z", &[Op::Delete(name("z"), 1)]).await.unwrap();
        let first = partitions.keep_moment("first", &ranges, anchor()).await.unwrap();
        partitions.checkpoint(stamp.partition_of("a").await.id).await.unwrap();
        let whole = stamp.rows("a").await.remove(0).1;
        stamp.put("a", 1, Row { blobs: vec![whole.blobs[1].slice(5..9000)], ..numbered(1) }).await;
        let second = partitions.keep_moment("second", &ranges, anchor()).await.unwrap();

        assert_eq!(partitions.collect_garbage().await.unwrap().copied_bytes, 30_000);
        assert!(!partitions.changed_since(&ranges, Kind::ALL, second.at).await.unwrap());
        assert!(partitions.changed_since(&ranges, Kind::ROWS, first.at).await.unwrap());
        stamp.power_cycle().await;
        let change = changes(&stamp, &ranges, Kind::ROWS, Side::At(first.at), Side::Now).await.unwrap().remove(0);
        let (old, new) = (change.old.unwrap(), change.new.unwrap());
        assert_ne!(old, whole);
        assert_eq!(new.blobs, [old.blobs[1].slice(5..9000)]);
        stamp.read_blobs(&vec![(1, old)]).await.unwrap();
    });
}

#[test]
fn changes_read_no_checkpoint_that_has_none_and_an_idle_look_appends_nothing() {
    simulate(3, 3, async |stamp| {
        let (partitions, ranges) = (&stamp.partitions, before("m"));
        stamp.write("a", &Vec::from_iter((1..1500).map(|key| Op::Put(name("a"), key, numbered(key))))).await.unwrap();
        let partition = stamp.partition_of("a").await;
        partitions.compact(partition.id).await.unwrap();
        let moment = partitions.keep_moment("m", &ranges, anchor()).await.unwrap();
        let all = changes(&stamp, &ranges, Kind::ROWS, Side::Nothing, Side::At(moment.at)).await.unwrap();
        assert!(all.iter().map(|change| number(&change.key)).eq(1..1500));

        let logged = async || stamp.partition_of("a").await.stats.unwrap().log_bytes;
        let at_first = logged().await;
        stamp.power_cycle().await;
        for extent in stamp.streams.stream(&partition.streams[2]).await.unwrap().extents {
            crate::garbage::lose(&stamp, extent.id).await;
        }
        assert!(!partitions.changed_since(&ranges, Kind::ALL, moment.at).await.unwrap());
        assert_eq!(changes(&stamp, &ranges, Kind::ALL, Side::At(moment.at), Side::Now).await.unwrap(), []);
        partitions.release_moments(&ranges, "other", moment.at.next()).await.unwrap();
        assert_eq!(logged().await, at_first);
    });
}

#[test]
fn applied_changes_roll_back_and_bring_outcomes_and_marks_along_while_the_guard_holds() {
    simulate(4, 3, async |stamp| {
        let (partitions, ranges) = (&stamp.partitions, before("m"));
        stamp.cut_at("f").await;
        set_anchor(&stamp, true).await;
        stamp.put("k", 2, with_blobs(2, 100)).await;
        let first = partitions.keep_moment("first", &ranges, anchor()).await.unwrap();
        let ops = [Op::Count(name("a")), Op::Rename(name("k"), 2, name("a")), Op::Mark(name("k"), true)];
        let (id, home) = (Some(partitions.request_id()), name("a"));
        run_on(partitions, &home, id, &ops).await.unwrap();
        let second = partitions.keep_moment("second", &ranges, anchor()).await.unwrap();

        let guard = |value| Guard { name: anchor().name, row: anchor().row, value: numbered(value).value };
        let back = changes(&stamp, &ranges, Kind::ALL, Side::Now, Side::At(first.at)).await.unwrap();
        assert_eq!(partitions.apply(back.clone(), Some(&guard(8))).await.unwrap_err().kind, ErrorKind::Fenced);
        assert_eq!(stamp.keys("a").await, [0, 2]);
        partitions.apply(back, Some(&guard(7))).await.unwrap();
        assert_eq!(changes(&stamp, &ranges, Kind::ALL, Side::At(first.at), Side::Now).await.unwrap(), []);
        stamp.read_blobs(&stamp.rows("k").await).await.unwrap();

        let mut forth = changes(&stamp, &ranges, Kind::ALL, Side::At(first.at), Side::At(second.at)).await.unwrap();
        let kinds: Vec<_> = forth.iter().map(|change| change.kind).collect();
        assert_eq!(kinds, [Kind::Row, Kind::Row, Kind::Row, Kind::Outcome, Kind::Mark]);
        forth[1].new.as_mut().unwrap().blobs = with_blobs(2, 100).blobs;
        partitions.apply(forth, None).await.unwrap();
        run_on(partitions, &home, id, &ops).await.unwrap();
        let keys = [("a", 0), ("a", 2), ("k", 2)].map(|(home, row)| (name(home), key(row).into()));
        let rows = partitions.rows(&keys, None).await.unwrap();
        assert_eq!((&rows[0], &rows[2]), (&Some(numbered(1)), &None));
        assert!(rows[1].as_ref().unwrap().blobs.iter().all(|blob| matches!(blob, Blob::Stored(_))));
    });
}

#[test]
fn moments_do_not_disturb_a_long_transaction() {
    simulate(5, 3, async |stamp| {
        let (partitions, ranges) = (&stamp.partitions, before("m"));
        stamp.cut_at("f").await;
        let (pause, began) = (Duration::from_secs(3), stamp.world.elapsed());
        let long = [Op::Count(name("a")), Op::Count(name("k")), Op::Pause(pause)];
        let rounds = async {
            for round in 0.. {
                let moment = partitions.keep_moment(&round.to_string(), &ranges, anchor()).await.unwrap();
                partitions.release_moments(&ranges, "", moment.at).await.unwrap();
                sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            done = stamp.write("a", &long) => drop(done.unwrap()),
            () = rounds => {}
        }
        assert!(stamp.world.elapsed() - began < 2 * pause);
    });
}
