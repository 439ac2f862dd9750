//! Ranges in which a scan found only deleted rows, so that the next one need not walk through them.

use std::collections::BTreeMap;

use wasctl_proto::Timestamp;

use crate::name::{Key, KeyRange};

const MOST_GAPS: usize = 1024;

/// The range has been empty ever since `emptied`.
#[derive(Clone)]
pub(super) struct Gap {
    pub(super) range: KeyRange,
    pub(super) emptied: Timestamp,
}

/// By their starts. No two overlap.
#[derive(Default)]
pub(super) struct Gaps(BTreeMap<Key, Gap>);

impl Gaps {
    pub(super) fn around(&self, key: &Key, at: Timestamp) -> Option<&Gap> {
        self.0.range(..=key).next_back().map(|(_, gap)| gap).filter(|gap| gap.range.reaches(key) && gap.emptied <= at)
    }

    pub(super) fn add(&mut self, gap: Gap) {
        self.fill(&gap.range.start);
        self.0.retain(|start, _| !gap.range.contains(start));
        if self.0.len() >= MOST_GAPS {
            let oldest = self.0.values().map(|gap| gap.emptied).min();
            self.0.retain(|_, gap| Some(gap.emptied) > oldest);
        }
        self.0.insert(gap.range.start.clone(), gap);
    }

    /// Ends the gap around a key that now has a row.
    pub(super) fn fill(&mut self, key: &Key) {
        if let Some((_, gap)) = self.0.range_mut(..=key).next_back()
            && gap.range.reaches(key)
        {
            gap.range.end = Some(key.clone());
        }
    }
}
