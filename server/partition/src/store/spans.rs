//! Sets of bytes in extents. Versions of a row, and copies of it, point to the same bytes or to parts of them.

use std::collections::{BTreeMap, BTreeSet};

use wasctl_stream::Span;

use crate::{Blob, Row};

/// Spans that do not overlap. Each one that was added lies within one of them.
#[derive(Default)]
pub(crate) struct Cover {
    spans: BTreeSet<Span>,
    bytes: u64,
}

impl Cover {
    pub(crate) fn add(&mut self, mut span: Span) {
        loop {
            let before = self.spans.range(..=span).next_back().and_then(|other| Some((*other, other.join(&span)?)));
            let after = || self.spans.range(span..).next().and_then(|other| Some((*other, span.join(other)?)));
            let Some((other, joined)) = before.or_else(after) else { break };
            self.spans.remove(&other);
            self.bytes -= u64::from(other.len());
            span = joined;
        }
        self.bytes += u64::from(span.len());
        self.spans.insert(span);
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    pub(crate) fn take(&mut self) -> BTreeSet<Span> {
        std::mem::take(self).spans
    }
}

/// Spans that have been copied, each with its copy.
#[derive(Clone, Default)]
pub(crate) struct Moves(pub(crate) BTreeMap<Span, Span>);

impl Moves {
    pub(crate) fn copy_of(&self, span: Span) -> Option<Span> {
        // Of spans that start together, the longer sorts later.
        let nearest = self.0.range(span..).next().into_iter().chain(self.0.range(..span).next_back());
        nearest.filter_map(|(source, copy)| Some(copy.slice(span.within(source)?))).next()
    }

    /// Points the row to the copies, and says whether that changed it.
    pub(crate) fn repoint(&self, row: &mut Row) -> bool {
        let mut has_changed = false;
        for blob in &mut row.blobs {
            if let Some(copy) = blob.span().and_then(|span| self.copy_of(span)) {
                (*blob, has_changed) = (Blob::Stored(copy), true);
            }
        }
        has_changed
    }
}

#[cfg(test)]
mod tests {
    use wasctl_proto::{decode, encode};

    use super::*;

    fn record(extent: u64) -> Span {
        decode(&encode(&(extent, 77_u64, 0_u32, 1_000_000_u32)).unwrap()).unwrap()
    }

    #[test]
    fn overlapping_spans_are_copied_once_and_each_finds_its_own_bytes() {
        let parts = [300_000..400_000, 0..10, 10..20, 100_000..350_000, 100_000..100_001, 399_999..500_000, 5..5];
        let mut cover = Cover::default();
        parts.iter().for_each(|part| cover.add(record(1).slice(part.clone())));
        assert_eq!((cover.len(), cover.bytes()), (3, 400_020));
        let copy = |span: Span| (span, record(2).slice(span.within(&record(1)).unwrap()));
        let moves = Moves(cover.take().into_iter().map(copy).collect());
        for part in parts {
            assert_eq!(moves.copy_of(record(1).slice(part.clone())), Some(record(2).slice(part)));
        }
        assert_eq!(moves.copy_of(record(1).slice(5..15)), None);
        assert_eq!(moves.copy_of(record(3).slice(0..10)), None);
    }
}
