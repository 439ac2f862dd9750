//! The memory table: the changes since the last checkpoint.

use std::collections::BTreeMap;

use bytes::Bytes;
use parking_lot::RwLock;
use wasctl_proto::Timestamp;

use super::Reading;
use crate::name::{Key, KeyRange, Space};
use crate::row::{Entry, Row, Version};

#[derive(Default)]
pub(crate) struct Memtable(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    /// Oldest version first.
    rows: BTreeMap<Key, Vec<Version>>,
    bytes: usize,
    growth: i64,
    newest: Timestamp,
}

fn up_to(versions: &[Version], at: Timestamp) -> &[Version] {
    &versions[..versions.partition_point(|version| version.at <= at)]
}

fn visible(versions: &[Version], at: Timestamp) -> Option<&Version> {
    up_to(versions, at).last()
}

impl Memtable {
    /// The entry has to be newer than every other of its key.
    pub(crate) fn insert(&self, entry: Entry) {
        let contents = &mut *self.0.write();
        contents.bytes += entry.size();
        contents.growth += entry.version.growth;
        contents.newest = contents.newest.max(entry.version.at);
        contents.rows.entry(entry.key).or_insert_with(|| Vec::with_capacity(1)).push(entry.version);
    }

    pub(crate) fn amend(&self, key: &Key, at: Timestamp, change: impl FnOnce(&mut Row)) {
        let contents = &mut *self.0.write();
        let version = contents.rows.get_mut(key).and_then(|versions| versions.iter_mut().rfind(|found| found.at == at));
        if let Some(row) = version.and_then(|version| version.row.as_mut()) {
            change(row);
        }
    }

    pub(super) fn get(&self, key: &Key, at: Timestamp) -> Option<Version> {
        visible(self.0.read().rows.get(key)?, at).cloned()
    }

    /// The first `keys` keys of the range that have versions to read, with those.
    pub(super) fn page(&self, range: &KeyRange, reading: Reading, keys: usize) -> Vec<Entry> {
        let contents = self.0.read();
        if matches!(reading, Reading::Between(after, _) if contents.newest <= after) {
            return Vec::new();
        }
        let rows = contents.rows.range(&range.start..).take_while(|(key, _)| range.reaches(key));
        let wanted = rows.map(|(key, versions)| match reading {
            Reading::At(at) => (key, visible(versions, at).map(std::slice::from_ref).unwrap_or_default()),
            Reading::Between(after, until) => (key, &up_to(versions, until)[up_to(versions, after.min(until)).len()..]),
            Reading::Everything => (key, &versions[..]),
        });
        let wanted = wanted.filter(|(_, versions)| !versions.is_empty());
        let mut page = Vec::new();
        for (key, versions) in wanted.take(keys) {
            page.extend(versions.iter().rev().map(|version| Entry { key: key.clone(), version: version.clone() }));
        }
        page
    }

    /// The name of every `step`th row.
    pub(crate) fn sample_names(&self, step: usize) -> Vec<Bytes> {
        let contents = self.0.read();
        let keys = contents.rows.keys().take_while(|key| key.space == Space::Rows);
        keys.step_by(step).map(|key| key.name.clone()).collect()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.read().bytes
    }

    pub(super) fn growth(&self) -> i64 {
        self.0.read().growth
    }
}
