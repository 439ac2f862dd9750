//! Goes through the changes between two moments in a way that can be resumed. Two stamps compare what they have by
//! the hashes here: of changes, and of bytes.

use std::collections::VecDeque;

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use wasctl_partition::{Change, Changes, Kind, NameRange, PartitionName, Partitions, Row, Side, Table};
use wasctl_proto::Result;
use wasctl_stream::Span;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::Geo;

const READS_AT_ONCE: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Position {
    kind: Kind,
    name: PartitionName,
    key: Bytes,
}

/// How far a walk has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    last: Option<Position>,
    /// The hashes of the new rows, less those of the old. Two stamps get the same for the same difference.
    pub(crate) sum: u64,
}

impl Progress {
    pub(crate) fn pass(&mut self, changes: &[Change]) {
        // Each stamp forgets outcomes in its own time.
        for change in changes.iter().filter(|change| change.kind != Kind::Outcome) {
            self.sum = self.sum.wrapping_add(hash(change, &change.new)).wrapping_sub(hash(change, &change.old));
        }
        if let Some(Change { kind, name, key, .. }) = changes.last() {
            self.last = Some(Position { kind: *kind, name: name.clone(), key: key.clone() });
        }
    }
}

/// Of blobs, only the lengths count: their places differ from stamp to stamp.
fn hash(change: &Change, row: &Option<Row>) -> u64 {
    let Some(row) = row else { return 0 };
    let mut hasher = Xxh3::new();
    hasher.update(&[u8::from(change.kind == Kind::Row)]);
    for part in [&change.name.bytes, &change.key, &row.value] {
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    row.blobs.iter().for_each(|blob| hasher.update(&blob.len().to_le_bytes()));
    hasher.digest()
}

pub(crate) struct Walk {
    parts: VecDeque<Changes>,
    done: Option<Position>,
}

impl Walk {
    /// What is left after `progress`. `ranges` has each table once at most.
    pub(crate) fn new(
        partitions: &Partitions,
        ranges: &[(Table, NameRange)],
        kinds: &[Kind],
        (from, to): (Side, Side),
        progress: &Progress,
    ) -> Self {
        let resumed = progress.last.as_ref().and_then(|last| {
            let range = ranges.iter().position(|(table, _)| *table == last.name.table)?;
            Some((last, range, kinds.iter().position(|kind| *kind == last.kind)?))
        });
        let mut parts = match resumed {
            None => vec![(ranges.to_vec(), kinds)],
            Some((last, range, kind)) => {
                let rest = NameRange { start: last.name.bytes.clone(), end: ranges[range].1.end.clone() };
                vec![
                    (vec![(last.name.table, rest)], &kinds[kind..=kind]),
                    (ranges[range..=range].to_vec(), &kinds[kind + 1..]),
                    (ranges[range + 1..].to_vec(), kinds),
                ]
            }
        };
        parts.retain(|(ranges, kinds)| !ranges.is_empty() && !kinds.is_empty());
        let parts = parts.iter().map(|(ranges, kinds)| partitions.changes(ranges, kinds, from, to)).collect();
        Self { parts, done: progress.last.clone() }
    }

    /// A page, which is never empty.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Change>>> {
        while let Some(part) = self.parts.front_mut() {
            let Some(mut page) = part.next().await? else {
                self.parts.pop_front();
                continue;
            };
            if let Some(done) = &self.done {
                page.retain(|change| change.kind != done.kind || change.name != done.name || change.key > done.key);
            }
            if !page.is_empty() {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }
}

impl Geo {
    /// The hash of each span's bytes. None for those that cannot be read now.
    pub(crate) async fn digests(&self, spans: &[Span]) -> Vec<Option<u128>> {
        let digest = async |span: Span| self.0.streams.read(span).await.ok().map(|bytes| xxh3_128(&bytes));
        let reading: Vec<_> = spans.iter().copied().map(digest).collect();
        stream::iter(reading).buffered(READS_AT_ONCE).collect().await
    }
}
