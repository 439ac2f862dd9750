//! A partition's parts of the tallies.
//!
//! A commit logs what it adds to each tally, and a checkpoint stores the sums as rows, under the first name that added
//! to each. So a split hands each sum whole to one child, and only the total over all of a tally's names has meaning.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use wasctl_proto::{Result, Timestamp, decode, encode};

use super::{Context, Partition};
use crate::name::{Key, KeyRange, Space};
use crate::row::{Entry, Row, Write};
use crate::store::{Checkpoint, Cursor, Reading};
use crate::{NameRange, Share, Weight};

/// A sum that has come to nothing stays for this long, and as long after a load, so that watchers learn of it.
const ZERO_KEPT: Duration = Duration::from_secs(30);
/// A page ends at the next name once it has this many sums.
const PAGE_SUMS: usize = 16_384;

/// A name, and a tally.
type Place = (Bytes, Bytes);

#[derive(Default)]
struct Sum {
    weight: Weight,
    changed: Timestamp,
}

#[derive(Default)]
pub(super) struct Tallies {
    sums: BTreeMap<Place, Sum>,
    /// The name under which each tally grows. After a merge it can have a sum under another too.
    names: BTreeMap<Bytes, Bytes>,
    by_change: BTreeSet<(Timestamp, Place)>,
    /// Those that have changed since the last checkpoint began.
    unsaved: BTreeSet<Place>,
    pub(super) loaded: Timestamp,
}

impl Tallies {
    /// Takes in the sums that some checkpoints hold for these names.
    pub(super) async fn read(
        &mut self,
        context: &Context,
        checkpoints: &[std::sync::Arc<Checkpoint>],
        names: &NameRange,
    ) -> Result<()> {
        let range = KeyRange::of_names(Space::Tallies, names);
        let mut cursor = Cursor::new(&context.reader, None, checkpoints, &range, Reading::At(Timestamp(u64::MAX)));
        while let Some(entry) = cursor.next().await? {
            let Entry { key, version } = entry.detached();
            if let Some(row) = version.row {
                let (weight, changed) = decode(&row.value)?;
                self.names.entry(key.row.clone()).or_insert_with(|| key.name.clone());
                self.change((key.name, key.row), weight, changed);
            }
        }
        Ok(())
    }

    /// For a write under `name`, in the commit at this time.
    pub(super) fn add(&mut self, name: &Bytes, Share { tally, weight }: Share, at: Timestamp) {
        let own = self.sums.get_key_value(&(name.clone(), tally.clone())).map(|(place, _)| place.clone());
        let usual = || self.names.get_key_value(&tally).map(|(tally, name)| (name.clone(), tally.clone()));
        let place = match own.or_else(usual) {
            Some(place) => place,
            None => {
                let (name, tally) = (Bytes::copy_from_slice(name), Bytes::copy_from_slice(&tally));
                self.names.insert(tally.clone(), name.clone());
                (name, tally)
            }
        };
        self.unsaved.insert(place.clone());
        self.change(place, weight, at);
    }

    fn change(&mut self, place: Place, weight: Weight, at: Timestamp) {
        let sum = self.sums.entry(place.clone()).or_default();
        self.by_change.remove(&(sum.changed, place.clone()));
        (sum.weight, sum.changed) = (sum.weight + weight, sum.changed.max(at));
        self.by_change.insert((sum.changed, place));
    }

    /// The rows that a checkpoint which begins now has to hold.
    pub(super) fn save(&mut self, now: Timestamp) -> Result<Vec<Entry>> {
        let loaded = self.loaded;
        let is_over = |_: &Place, sum: &mut Sum| sum.weight.is_zero() && now.since(sum.changed.max(loaded)) > ZERO_KEPT;
        for (place, sum) in self.sums.extract_if(.., is_over) {
            if self.names.get(&place.1) == Some(&place.0) {
                self.names.remove(&place.1);
            }
            self.by_change.remove(&(sum.changed, place.clone()));
            self.unsaved.insert(place);
        }
        let entry = |place: Place| {
            let value = self.sums.get(&place).map(|sum| encode(&(sum.weight, sum.changed))).transpose()?;
            Ok(Write::internal(Key::new(Space::Tallies, &place.0, place.1), value.map(Row::new)).at(now))
        };
        std::mem::take(&mut self.unsaved).into_iter().map(entry).collect()
    }

    fn within<'a>(&'a self, names: &'a NameRange) -> impl Iterator<Item = (&'a Place, Weight)> {
        let sums = self.sums.range((names.start.clone(), Bytes::new())..);
        sums.take_while(|((name, _), _)| names.contains(name)).map(|(place, sum)| (place, sum.weight))
    }

    /// Some sums, each with its name, and the name to go on from.
    fn page(&self, names: &NameRange, most: usize) -> (Vec<(Bytes, Share)>, Option<Bytes>) {
        let (mut shares, mut last) = (Vec::new(), None);
        for ((name, tally), weight) in self.within(names).filter(|(_, weight)| !weight.is_zero()) {
            if last.replace(name) != Some(name) && shares.len() >= most {
                return (shares, Some(name.clone()));
            }
            shares.push((name.clone(), Share { tally: tally.clone(), weight }));
        }
        (shares, None)
    }
}

impl Partition {
    /// Yields what `look` finds once every commit to these names that has returned is counted, and is certain.
    async fn look_at_tallies<T>(&self, names: &NameRange, look: impl FnOnce(&Tallies) -> T) -> Result<T> {
        self.settle(names).await?;
        let (found, logged) = self.look(|state| (look(&state.tallies), state.logged));
        self.synced(logged).await?;
        self.confirm_lease().await.map(|()| found)
    }

    /// Some of the sums under these names, and the name where the rest begin.
    pub(crate) async fn tallies(&self, names: &NameRange) -> Result<(Vec<(Bytes, Share)>, Option<Bytes>)> {
        let (shares, next) = self.look_at_tallies(names, |tallies| tallies.page(names, PAGE_SUMS)).await?;
        Ok((shares, next.or_else(|| self.names.end.clone())))
    }

    /// The total of the sums under those of `names` that lie in any of the ranges.
    pub(crate) async fn total(&self, names: &NameRange, ranges: &[NameRange]) -> Result<Weight> {
        let of = |tallies: &Tallies, range: &NameRange| -> Weight {
            tallies.within(&range.intersect(names)).map(|(_, weight)| weight).sum()
        };
        self.look_at_tallies(names, |tallies| ranges.iter().map(|range| of(tallies, range)).sum()).await
    }

    /// The sums under these names, and a time at which the rows that they count stay readable for `lifetime`.
    pub(crate) async fn pin_tallies(&self, names: &NameRange, lifetime: Duration) -> Result<(Timestamp, Vec<Share>)> {
        self.settle(names).await?;
        let (at, shares) = self.change(|state| Ok((state.pin(lifetime)?, state.tallies.page(names, usize::MAX).0)))?;
        self.synced(at).await.map(|()| (at, shares.into_iter().map(|(_, share)| share).collect()))
    }

    /// The tallies whose rows were written after a time, which is then moved up.
    pub(crate) fn tallies_changed(&self, since: &mut Timestamp) -> Vec<Bytes> {
        self.look(|state| {
            let (changes, after) = (state.tallies.by_change.iter().rev(), std::mem::replace(since, state.latest));
            changes.take_while(|(at, _)| *at > after).map(|(_, (_, tally))| tally.clone()).collect()
        })
    }
}
