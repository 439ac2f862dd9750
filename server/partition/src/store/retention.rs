//! Which old versions a partition still needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use crate::name::{Key, Space};
use crate::{ANCHOR_GRACE, Moment, NameRange};

/// A moment, with the names for which this partition has kept it without a break. After a merge that may be
/// fewer than the moment asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) moment: Moment,
    /// In order, and apart.
    held: Vec<NameRange>,
}

impl Kept {
    pub(crate) fn new(moment: Moment, ranges: impl IntoIterator<Item = NameRange>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by(|one, other| one.start.cmp(&other.start));
        let mut held: Vec<NameRange> = Vec::new();
        for range in ranges {
            match held.last_mut().filter(|last| last.end.as_ref().is_none_or(|end| range.start <= end)) {
                Some(last) => last.end = last.end.take().zip(range.end).map(|(one, other)| one.max(other)),
                None => held.push(range),
            }
        }
        Self { moment, held }
    }

    pub(crate) fn first_name(&self) -> Option<&Bytes> {
        self.held.first().map(|held| &held.start)
    }

    pub(crate) fn holds(&self, name: &[u8]) -> bool {
        self.held.iter().any(|held| held.contains(name))
    }

    pub(crate) fn covers(&self, names: &NameRange) -> bool {
        names.is_empty() || self.held.iter().any(|held| held.intersect(names) == *names)
    }

    pub(crate) fn overlaps(&self, names: &NameRange) -> bool {
        self.held.iter().any(|held| !held.intersect(names).is_empty())
    }
}

/// A partition's kept moments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Keeps {
    /// Oldest first. No two have one name.
    all: Vec<Arc<Kept>>,
    /// When garbage was last collected, and whether a lasting moment that held some back then has gone since.
    collected: Timestamp,
    pub(crate) has_loosened: bool,
}

impl Keeps {
    pub(crate) fn all(&self) -> &[Arc<Kept>] {
        &self.all
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Kept> {
        self.all.iter().find(|kept| kept.moment.name == name).map(Arc::as_ref)
    }

    /// Those from `start` up to, but not including, `end`.
    pub(crate) fn between(&self, start: Timestamp, end: Timestamp) -> impl Iterator<Item = &Arc<Kept>> {
        let first = self.all.partition_point(|kept| kept.moment.at < start);
        self.all[first..].iter().take_while(move |kept| kept.moment.at < end)
    }

    /// Whether [`Keeps::add`] would change nothing.
    pub(crate) fn has(&self, new: &Kept) -> bool {
        self.named(&new.moment.name).is_some_and(|old| {
            old.moment.at > new.moment.at
                || (old.moment.at == new.moment.at && new.held.iter().all(|names| old.covers(names)))
        })
    }

    /// Whether other moments keep all that this one would.
    pub(crate) fn has_time_of(&self, new: &Kept) -> bool {
        let at = new.moment.at;
        new.held.iter().all(|names| self.between(at, at.next()).any(|old| old.covers(names)))
    }

    /// Of two moments with one name, the later stays.
    pub(crate) fn add(&mut self, mut new: Kept) {
        if new.held.is_empty() || self.has(&new) {
            return;
        }
        if let Some(place) = self.all.iter().position(|old| old.moment.name == new.moment.name) {
            let old = self.all.remove(place);
            if old.moment.at == new.moment.at {
                new = Kept::new(new.moment, new.held.into_iter().chain(old.held.clone()));
            }
        }
        self.all.insert(self.all.partition_point(|kept| kept.moment.at <= new.moment.at), new.into());
    }

    pub(crate) fn release(&mut self, names: &[String], now: Timestamp) {
        let names = BTreeSet::from_iter(names);
        for gone in self.all.extract_if(.., |kept| names.contains(&kept.moment.name)) {
            self.has_loosened |= gone.moment.at < self.collected && now.since(gone.moment.at) > ANCHOR_GRACE;
        }
    }

    pub(crate) fn note_collection(&mut self, now: Timestamp) {
        (self.collected, self.has_loosened) = (now, false);
    }

    /// Takes over what another partition has kept of these names.
    pub(crate) fn inherit(&mut self, other: Self, names: &NameRange) {
        let clip = |kept: Arc<Kept>| Kept::new(kept.moment.clone(), kept.held.iter().map(|held| held.intersect(names)));
        let clipped = other.all.into_iter().map(clip).filter(|kept| !kept.held.is_empty());
        match self.all.is_empty() {
            true => self.all.extend(clipped.map(Arc::new)),
            false => clipped.for_each(|kept| self.add(kept)),
        }
        self.collected = self.collected.max(other.collected);
        self.has_loosened |= other.has_loosened;
    }
}

/// What a rewrite may leave out.
#[derive(Clone)]
pub(crate) struct Retention {
    /// No read will be at an earlier time, but for those at the times of `keeps`.
    pub(crate) horizon: Timestamp,
    pub(crate) keeps: Keeps,
    /// Outcomes of requests issued before this are not needed.
    pub(crate) outcome_floor: Timestamp,
}

impl Retention {
    /// Whether any read can still see the version that `key` had from `written` until `replaced`.
    pub(crate) fn needs(&self, key: &Key, written: Timestamp, replaced: Timestamp) -> bool {
        replaced > self.horizon
            || (!matches!(key.space, Space::Intents | Space::Decisions | Space::Tallies)
                && self.keeps.between(written, replaced).any(|kept| kept.holds(&key.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Anchor, Table};

    fn names(start: &'static str, end: &'static str) -> NameRange {
        NameRange { start: start.into(), end: Some(end.into()) }
    }

    fn keeps(name: &str, at: u64, held: NameRange) -> Keeps {
        let anchor = Anchor { name: Table::new("t").name("a"), row: "r".into() };
        let moment = Moment { name: name.into(), at: Timestamp(at), ranges: Vec::new(), anchor };
        let mut keeps = Keeps::default();
        keeps.add(Kept::new(moment, [held]));
        keeps
    }

    #[test]
    fn a_merge_claims_only_the_names_that_a_parent_kept() {
        let mut merged = keeps("m", 5, names("a", "c"));
        merged.inherit(keeps("m", 5, names("e", "g")), &NameRange::default());
        assert!(!merged.named("m").unwrap().covers(&names("b", "f")));
        merged.inherit(keeps("m", 5, names("c", "e")), &NameRange::default());
        assert!(merged.named("m").unwrap().covers(&names("a", "g")));
        merged.inherit(keeps("m", 6, names("x", "z")), &NameRange::default());
        assert!(merged.all().len() == 1 && !merged.named("m").unwrap().holds(b"b"));
    }

    #[test]
    fn only_the_version_that_a_moment_sees_is_needed_and_only_in_its_names() {
        let keeps = keeps("m", 5, names("a", "c"));
        let retention = Retention { horizon: Timestamp(20), keeps, outcome_floor: Timestamp(0) };
        let needs = |name: &'static str, written, replaced| {
            retention.needs(&Key::first_of(Space::Rows, &name.into()), Timestamp(written), Timestamp(replaced))
        };
        assert!(needs("b", 5, 6) && needs("b", 1, 9) && needs("c", 1, 21));
        assert!(!needs("b", 1, 5) && !needs("b", 6, 9) && !needs("c", 1, 9));
    }
}
