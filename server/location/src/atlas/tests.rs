use wasctl_proto::NodeId;

use super::*;
use crate::chart::Serials;
use crate::{Duty, FIRST_JOB, Stamp, Verdict};

const NOW: Timestamp = Timestamp(5);

/// Three stamps, and the account `home` on the first.
fn atlas() -> Atlas {
    let mut chart = Chart { version: 1, last: Serials { stamp: 3, account: 0, job: FIRST_JOB }, ..Chart::default() };
    chart.roster.generation = 1;
    for (number, name) in (1..).zip(["a", "b", "c"]) {
        let seat = Seat { up: true, ..Seat::new(NodeId(1), Address::new(name)) };
        chart.roster.stamps.insert(name.into(), Stamp::new(number, None, vec![seat], Phase::Serving));
    }
    let mut atlas = Atlas::default();
    atlas.apply(Command::Found(chart.into())).unwrap();
    atlas.open_on("home", "a").unwrap();
    atlas.finish();
    atlas
}

impl Atlas {
    fn home(&self) -> &Account {
        &self.chart.accounts["home"]
    }

    fn open_on(&mut self, name: &str, stamp: &str) -> Result<u64> {
        self.apply(Command::Open { nonce: self.chart.version, now: NOW, name: name.into(), stamp: stamp.into() })
    }

    fn give(&mut self, order: Order) -> Result<u64> {
        self.apply(Command::Order { nonce: self.chart.version, now: NOW, name: "home".into(), order })
    }

    fn settle(&mut self, stamp: &str, refusal: Option<Error>) {
        let epoch = self.home().posts[stamp];
        self.apply(Command::Settle { name: "home".into(), stamp: stamp.into(), epoch, refusal }).unwrap();
    }

    fn settle_all(&mut self) {
        while let Some(stamp) = self.chart.accounts.get("home").and_then(|home| home.posts.keys().next().cloned()) {
            self.settle(&stamp, None);
        }
    }

    fn see(&mut self, event: Event) {
        let since = self.home().task.as_ref().unwrap().since;
        self.apply(Command::Observe { name: "home".into(), since, event }).unwrap();
    }

    fn finish(&mut self) {
        self.settle_all();
        self.see(Event::Finished(NOW));
    }

    fn replicate(&mut self, to: &str) {
        self.give(Order::Replicate(to.into())).unwrap();
        self.settle_all();
        self.see(Event::CaughtUp);
        self.finish();
    }

    fn pause_for(&mut self, order: Order) -> u64 {
        let job = self.give(order).unwrap();
        self.settle_all();
        self.see(Event::CaughtUp);
        self.settle_all();
        job
    }

    fn remove(&mut self, stamp: &str, lost: bool) -> Result<u64> {
        self.chart.roster.stamps.get_mut(stamp).unwrap().nodes[0].up = !lost;
        self.apply(Command::Leave { stamp: stamp.into(), lost })
    }
}

fn primary(leased: bool, paused: bool, ships_to: &[&str]) -> Option<Duty> {
    Some(Duty::Primary { leased, paused, ships_to: ships_to.iter().map(|&to| to.into()).collect() })
}

#[test]
fn names_and_ids_are_global() {
    let mut atlas = atlas();
    assert_eq!(atlas.open_on("home", "b").unwrap_err().kind, ErrorKind::Exists);
    atlas.open_on("work", "b").unwrap();
    assert!(atlas.chart.accounts["work"].id > atlas.home().id);
}

#[test]
fn a_secondary_is_added_only_once_the_primary_needs_the_lease() {
    let mut atlas = atlas();
    atlas.give(Order::Replicate("b".into())).unwrap();
    assert_eq!((atlas.home().duty("a"), atlas.home().secondaries.len()), (primary(true, false, &[]), 0));
    assert_eq!(atlas.give(Order::Force(None)).unwrap_err().kind, ErrorKind::Conflict);
    atlas.settle("a", None);
    atlas.settle("b", None);
    assert_eq!(atlas.home().duty("a"), primary(true, false, &["b"]));
}

#[test]
fn the_old_primary_keeps_everything_until_the_new_one_serves() {
    let mut atlas = atlas();
    let job = atlas.pause_for(Order::Migrate("b".into()));
    assert_eq!(atlas.home().duty("a"), primary(false, true, &["b"]));
    atlas.see(Event::Flushed);
    atlas.apply(Command::Cancel(job)).unwrap();
    assert_eq!((atlas.home().duty("a"), atlas.home().duty("b")), (None, primary(false, false, &[])));
    atlas.settle("b", None);
    assert_eq!((atlas.home().duty("a"), atlas.home().posts.len()), (Some(Duty::Gone), 1));
    atlas.finish();
    assert!(atlas.busy.is_empty() && atlas.home().stamps().len() == 1);
}

#[test]
fn what_was_seen_in_an_earlier_pause_does_not_count() {
    let mut atlas = atlas();
    atlas.pause_for(Order::Migrate("b".into()));
    let since = atlas.home().task.as_ref().unwrap().since;
    atlas.see(Event::FlushFailed);
    atlas.see(Event::CaughtUp);
    atlas.apply(Command::Observe { name: "home".into(), since, event: Event::Flushed }).unwrap();
    assert_eq!(atlas.home().primary, "a");
}

#[test]
fn a_cancelled_migration_resumes_the_source_and_empties_the_target() {
    let mut atlas = atlas();
    let job = atlas.pause_for(Order::Migrate("b".into()));
    atlas.apply(Command::Cancel(job)).unwrap();
    assert_eq!((atlas.home().duty("a"), atlas.home().duty("b")), (primary(false, false, &[]), Some(Duty::Gone)));
    assert_eq!(atlas.home().posts.len(), 2);
}

#[test]
fn a_forced_failover_displaces_a_job_and_withholds_the_lease() {
    let mut atlas = atlas();
    atlas.replicate("b");
    let migration = atlas.pause_for(Order::Migrate("c".into()));
    assert_eq!(atlas.give(Order::Migrate("b".into())).unwrap_err().kind, ErrorKind::Conflict);
    atlas.give(Order::Force(None)).unwrap();
    assert!(["a", "b", "c"].iter().all(|stamp| !atlas.home().is_leased_to(stamp)));
    assert!(matches!(atlas.jobs().find(|job| job.id == migration).unwrap().verdict, Some(Verdict::Cancelled(_))));
    atlas.see(Event::Chosen("b".into(), NOW));
    atlas.finish();
    assert_eq!((atlas.home().duty("a"), atlas.home().duty("b")), (Some(Duty::Former), primary(false, false, &[])));
    atlas.replicate("a");
    assert_eq!((atlas.home().duty("b"), atlas.home().formers.len()), (primary(true, false, &["a"]), 0));
}

#[test]
fn an_account_whose_deletion_is_refused_stays_with_its_secondaries() {
    let mut atlas = atlas();
    atlas.replicate("b");
    atlas.give(Order::Close).unwrap();
    atlas.settle("a", Some(ErrorKind::NotPermitted.because("retained")));
    atlas.finish();
    assert_eq!(atlas.home().duty("a"), primary(true, false, &["b"]));
    atlas.give(Order::Close).unwrap();
    atlas.settle("a", None);
    assert_eq!(atlas.open_on("home", "c").unwrap_err().kind, ErrorKind::Conflict);
    atlas.finish();
    assert!(atlas.chart.accounts.is_empty());
}

#[test]
fn a_stamp_leaves_only_when_it_is_empty_or_lost() {
    let mut atlas = atlas();
    atlas.replicate("b");
    for (stamp, lost) in [("b", false), ("a", true), ("a", false)] {
        assert_eq!(atlas.remove(stamp, lost).unwrap_err().kind, ErrorKind::Conflict);
    }
    atlas.remove("b", true).unwrap();
    assert_eq!((atlas.home().duty("a"), atlas.home().stamps().len()), (primary(false, false, &[]), 1));
}

#[test]
fn an_account_returns_from_a_stamp_that_is_lost_before_it_serves() {
    let mut atlas = atlas();
    atlas.pause_for(Order::Migrate("b".into()));
    atlas.see(Event::Flushed);
    atlas.remove("b", true).unwrap();
    assert_eq!((atlas.home().duty("a"), atlas.home().posts.len()), (primary(false, false, &[]), 1));
    assert!(atlas.home().promotion().unwrap().forced);
    atlas.finish();
    assert!(atlas.busy.is_empty() && atlas.home().stamps().len() == 1);
}

#[test]
fn an_account_goes_on_to_its_new_stamp_if_the_old_is_lost_during_the_pause() {
    let mut atlas = atlas();
    atlas.pause_for(Order::Migrate("b".into()));
    atlas.remove("a", true).unwrap();
    assert_eq!((atlas.home().duty("b"), atlas.home().posts.len()), (primary(false, false, &[]), 1));
    assert_eq!(atlas.home().promotion().unwrap().epoch, atlas.home().posts["b"]);
}

#[test]
fn a_stamp_that_never_took_over_is_promoted_when_the_account_falls_back_to_it() {
    let mut atlas = atlas();
    atlas.replicate("c");
    atlas.pause_for(Order::Migrate("b".into()));
    atlas.see(Event::Flushed);
    atlas.give(Order::Force(None)).unwrap();
    atlas.see(Event::Chosen("c".into(), NOW));
    atlas.remove("c", true).unwrap();
    assert_eq!((atlas.home().primary.as_str(), atlas.home().duty("a")), ("b", Some(Duty::Former)));
    assert_eq!(atlas.home().promotion().unwrap().epoch, atlas.home().posts["b"]);
}

#[test]
fn the_lease_is_no_longer_withheld_for_a_secondary_that_is_removed() {
    let mut atlas = atlas();
    ["b", "c"].into_iter().for_each(|to| atlas.replicate(to));
    atlas.give(Order::Force(Some("b".into()))).unwrap();
    atlas.remove("b", true).unwrap();
    assert!(atlas.home().is_leased_to("a"));
}

#[test]
fn a_chart_catches_up_from_any_age_and_never_goes_back() {
    let (mut atlas, mut chart) = (atlas(), Chart::default());
    let early = atlas.update(chart.edition());
    for changes in [1, 3, KEPT_CHANGES + 1] {
        assert!(chart.apply(atlas.update(chart.edition())));
        assert_eq!(chart, atlas.chart);
        (0..changes).for_each(|n| atlas.put(&format!("n{n}"), (changes != 3).then(|| Account::new(9, "a".into()))));
    }
    assert!(chart.apply(atlas.update(chart.edition())) && chart.apply(early));
    assert_eq!(chart, atlas.chart);
}
