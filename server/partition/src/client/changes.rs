//! Reads the rows that differ between two moments, and writes them elsewhere.

use std::collections::VecDeque;

use bytes::Bytes;
use wasctl_proto::{Result, Timestamp};

use super::Partitions;
use crate::engine::{Difference, Portion};
use crate::name::KeyRange;
use crate::protocol::Request;
use crate::store::Cover;
use crate::{Change, Guard, Kind, NameRange, PartitionName, Row, Side, Table};

/// One call takes no more than this, unless a single change is larger.
const CALL_ROWS: usize = 1024;
const CALL_BYTES: usize = 4 << 20;
/// Beyond this many spans, bytes that two distant rows share count as if they did not.
const MOST_SPANS: usize = 1 << 19;

/// A place in a run of changes. A clone goes on from the same place.
#[derive(Clone)]
pub struct Changes {
    partitions: Partitions,
    rest: VecDeque<(Table, Kind, KeyRange)>,
    from: Side,
    to: Side,
}

/// What a moment has that a later state lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outlived {
    pub blob_bytes: u64,
    /// Of the keys and values.
    pub row_bytes: u64,
}

impl Changes {
    /// The next page, which is never empty. After an error it can be asked for again.
    pub async fn next(&mut self) -> Result<Option<Vec<Change>>> {
        while let Some((table, kind, range)) = self.rest.front_mut() {
            let (table, kind) = (*table, *kind);
            let request = Request::Changes(range.clone(), self.from, self.to);
            let page: Portion<Difference> = self.partitions.ask(&table.name(range.start.name.clone()), request).await?;
            match page.next {
                Some(next) => range.start = next,
                None => drop(self.rest.pop_front()),
            }
            if !page.found.is_empty() {
                let change =
                    |(key, old, new): Difference| Change { kind, name: table.name(key.name), key: key.row, old, new };
                return Ok(Some(page.found.into_iter().map(change).collect()));
            }
        }
        Ok(None)
    }
}

impl Partitions {
    /// What turns `from` into `to`, of which either may be the earlier: by range, then kind, name and key. Between two
    /// times, that takes as long as there are changes, however many rows there are. Fails with `Expired` if a time is
    /// not kept.
    pub fn changes(&self, ranges: &[(Table, NameRange)], kinds: &[Kind], from: Side, to: Side) -> Changes {
        let each = ranges.iter().filter(|(_, names)| !names.is_empty()).flat_map(|(table, names)| {
            kinds.iter().map(move |kind| (*table, *kind, KeyRange::of_names(kind.space(), names)))
        });
        Changes { partitions: self.clone(), rest: each.collect(), from, to }
    }

    /// What a moment alone keeps, as against a later state. It reads the rows that differ. Bytes count once, and not
    /// at all if one of those rows still points to them.
    pub async fn outlived(&self, ranges: &[(Table, NameRange)], moment: Timestamp, later: Side) -> Result<Outlived> {
        let (mut changes, mut outlived) =
            (self.changes(ranges, Kind::ROWS, Side::At(moment), later), Outlived::default());
        let (mut all, mut new) = (Cover::default(), Cover::default());
        while let Some(page) = changes.next().await? {
            for change in page {
                change.old.iter().chain(&change.new).flat_map(Row::spans).for_each(|span| all.add(span));
                change.new.iter().flat_map(Row::spans).for_each(|span| new.add(span));
                outlived.row_bytes += change.old.map_or(0, |old| change.key.len() + old.size()) as u64;
            }
            if all.len() + new.len() > MOST_SPANS {
                outlived.blob_bytes += std::mem::take(&mut all).bytes() - std::mem::take(&mut new).bytes();
            }
        }
        Ok(Outlived { blob_bytes: outlived.blob_bytes + all.bytes() - new.bytes(), ..outlived })
    }

    /// Writes the new side of each change, in order, with one commit for those that follow each other in a partition.
    /// Fails with `Fenced` once the guard does not hold. A late try of an earlier call is stopped only by that.
    pub async fn apply(&self, mut changes: Vec<Change>, guard: Option<&Guard>) -> Result<()> {
        changes.iter_mut().for_each(|change| change.old = None);
        let mut rest = &changes[..];
        while let Some(first) = rest.first() {
            let size = |row: &Row| row.size() + row.attached_bytes();
            let sizes =
                rest.iter().map(|change| (&change.name, change.key.len() + change.new.as_ref().map_or(0, size)));
            let request = Request::Apply(rest[..self.one_call(sizes)].into(), guard.cloned().map(Box::new));
            let done: usize = self.ask(&first.name, request).await?;
            rest = rest.get(done..).unwrap_or_default();
        }
        Ok(())
    }

    /// Reads rows at a kept time, or else each as it is at some time during the call.
    pub async fn rows(&self, keys: &[(PartitionName, Bytes)], at: Option<Timestamp>) -> Result<Vec<Option<Row>>> {
        let mut rows = Vec::new();
        while let Some(rest @ [(first, _), ..]) = keys.get(rows.len()..) {
            let count = self.one_call(rest.iter().map(|(name, key)| (name, key.len())));
            let keys = rest[..count].iter().map(|(name, key)| (name.bytes.clone(), key.clone())).collect();
            rows.extend(self.ask::<Vec<Option<Row>>>(first, Request::Rows(keys, at)).await?);
        }
        Ok(rows)
    }

    /// How many of these names, each with its bytes, to send to the partition of the first.
    fn one_call<'a>(&self, mut items: impl Iterator<Item = (&'a PartitionName, usize)>) -> usize {
        let Some((first, mut bytes)) = items.next() else { return 0 };
        let route = self.route(first);
        let fits = |(name, more): &(&PartitionName, usize)| {
            bytes += name.bytes.len() + more;
            let is_there = route.as_ref().is_none_or(|route| route.placement.names.contains(&name.bytes));
            name.table == first.table && is_there && bytes <= CALL_BYTES
        };
        1 + items.take(CALL_ROWS - 1).take_while(fits).count()
    }
}
