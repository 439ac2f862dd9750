//! Checks that a history is strictly serializable.
//!
//! Every transaction first reads the counter of each name that it touches, and raises those of the names
//! that it writes. That fixes the only order in which it can have run; the model then runs it there.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use wasctl_partition::PartitionName;

use crate::script::{COUNTER, Op, Rows, number, numbered};

type Values = BTreeMap<u32, Bytes>;

#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) began: Duration,
    pub(crate) ended: Duration,
    pub(crate) ops: Vec<Op>,
    pub(crate) found: Vec<Rows>,
}

impl Event {
    fn writes(&self, name: &PartitionName) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Count(counted) if counted == name))
    }

    /// The counter of each name, as the transaction first read it.
    fn counters(&self) -> BTreeMap<&PartitionName, u32> {
        let mut counters = BTreeMap::new();
        for (op, rows) in self.ops.iter().zip(&self.found) {
            if let Op::Get(name, COUNTER) | Op::Scan(name, COUNTER, _) = op {
                let counter = rows.first().filter(|(key, _)| *key == COUNTER);
                counters.entry(name).or_insert(counter.map_or(0, |(_, row)| number(&row.value)));
            }
        }
        counters
    }
}

/// For each name, its rows at each value of its counter.
#[derive(Default)]
struct Model(BTreeMap<PartitionName, Vec<Values>>);

impl Model {
    fn versions(&mut self, name: &PartitionName) -> &mut Vec<Values> {
        self.0.entry(name.clone()).or_insert_with(|| vec![Values::new()])
    }

    fn rows(&mut self, name: &PartitionName) -> &mut Values {
        self.versions(name).last_mut().unwrap()
    }

    fn counter(&self, name: &PartitionName) -> u32 {
        self.0.get(name).map_or(0, |versions| versions.len() as u32 - 1)
    }

    fn run(&mut self, event: &Event) {
        for (op, found) in event.ops.iter().zip(&event.found) {
            assert_eq!(values(found), self.step(op), "{op:?} in {event:#?}");
        }
    }

    fn step(&mut self, op: &Op) -> Values {
        let pair = |(key, value): (&u32, &Bytes)| (*key, value.clone());
        match op {
            Op::Get(name, key) => return self.rows(name).range(key..=key).map(pair).collect(),
            Op::Scan(name, from, limit) => return self.rows(name).range(from..).take(*limit).map(pair).collect(),
            Op::Put(name, key, row) => drop(self.rows(name).insert(*key, row.value.clone())),
            Op::Delete(name, key) => drop(self.rows(name).remove(key)),
            Op::Rename(from, key, to) => {
                let moved = self.rows(from).remove_entry(key);
                self.rows(to).extend(moved);
            }
            Op::Count(name) => {
                let mut next = self.rows(name).clone();
                next.insert(COUNTER, numbered(self.counter(name) + 1).value);
                self.versions(name).push(next);
            }
            _ => {}
        }
        Values::new()
    }
}

fn values(rows: &Rows) -> Values {
    rows.iter().map(|(key, row)| (*key, row.value.clone())).collect()
}

/// Each of `snapshots` is a scan of every name, at a time that was pinned between its `began` and `ended`.
pub(crate) fn check(history: &[Event], snapshots: &[Event]) {
    let mut model = Model::default();
    let mut pending: Vec<_> = history.iter().map(|event| (event, event.counters())).collect();
    pending.sort_by_key(|(event, _)| event.began);
    while let Some(first_end) = pending.iter().map(|(event, _)| event.ended).min() {
        let is_next = |(event, counters): &(&Event, BTreeMap<&PartitionName, u32>)| {
            counters.iter().all(|(name, counter)| {
                let readers = pending.iter().filter(|(_, others)| others.get(name) == Some(counter));
                model.counter(name) == *counter && (!event.writes(name) || readers.count() == 1)
            })
        };
        let candidates = pending.iter().take_while(|(event, _)| event.began <= first_end);
        let Some(next) = candidates.clone().position(is_next) else {
            let counters: Vec<_> = model.0.keys().map(|name| (name, model.counter(name))).collect();
            let stuck: Vec<_> = candidates.map(|(event, counters)| (event.began, event.ended, counters)).collect();
            panic!("no serial order: with the counters at {counters:?}, none of these can come next: {stuck:#?}");
        };
        model.run(pending.remove(next).0);
    }
    snapshots.iter().for_each(|snapshot| check_snapshot(&mut model, history, snapshot));
}

fn check_snapshot(model: &mut Model, history: &[Event], snapshot: &Event) {
    let shown = snapshot.counters();
    for (op, found) in snapshot.ops.iter().zip(&snapshot.found) {
        let Op::Scan(name, ..) = op else { continue };
        assert_eq!(values(found), model.versions(name)[shown[name] as usize], "{name:?} in a snapshot");
    }
    for event in history {
        let written = event.counters().into_iter().filter(|(name, _)| event.writes(name));
        let included: Vec<bool> = written.filter_map(|(name, counter)| Some(*shown.get(name)? > counter)).collect();
        let (some, all) = (included.contains(&true), !included.contains(&false));
        assert!(all || !some, "a snapshot shows half of {event:#?}");
        assert!(all || event.ended >= snapshot.began, "a snapshot lacks {event:#?}");
    }
}

#[test]
fn the_model_refuses_a_stale_read_and_a_write_applied_twice() {
    let name = crate::script::name("a");
    let event = |second, counter: Option<u32>, writes: bool| Event {
        began: Duration::from_secs(second),
        ended: Duration::from_secs(second),
        ops: [Op::Get(name.clone(), COUNTER)].into_iter().chain(writes.then(|| Op::Count(name.clone()))).collect(),
        found: vec![counter.map(|counter| (COUNTER, numbered(counter))).into_iter().collect(), Vec::new()],
    };
    for (read, is_right) in [(None, false), (Some(1), true), (Some(2), false)] {
        let history = [event(0, None, true), event(1, read, false)];
        assert_eq!(std::panic::catch_unwind(|| check(&history, &[])).is_ok(), is_right);
    }
}
