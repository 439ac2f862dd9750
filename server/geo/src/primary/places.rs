//! Remembers where on a secondary the bytes are that it has been sent, so that a row which points to them again,
//! such as that of a blob whose blocks were staged, costs no bytes.
//!
//! No entry can be wrong: an extent never changes, and a commit that points into one that is gone fails.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wasctl_proto::ExtentId;
use wasctl_stream::Span;

/// Smaller spans are remembered apart, so that many small files do not push out a large upload.
const LARGE_BYTES: u32 = 64 << 10;
/// A span is sought within this many of those that start before it.
const NEIGHBOURS: usize = 8;

/// Finds what is known of a span by a span around it. It has the latest `MOST` entries, and at most twice as many.
pub(super) struct SpanMap<V, const MOST: usize> {
    /// The newer first. Each key starts with the identity of a copy.
    generations: [BTreeMap<(u64, Span), V>; 2],
}

impl<V, const MOST: usize> Default for SpanMap<V, MOST> {
    fn default() -> Self {
        Self { generations: Default::default() }
    }
}

impl<V, const MOST: usize> SpanMap<V, MOST> {
    pub(super) fn insert(&mut self, copy: u64, span: Span, value: V) {
        if self.generations[0].len() >= MOST {
            self.generations[1] = std::mem::take(&mut self.generations[0]);
        }
        self.generations[0].insert((copy, span), value);
    }

    /// The span around `inner`, its value, and where in it `inner` lies.
    pub(super) fn find(&self, copy: u64, inner: Span) -> Option<(Span, &V, Range<u32>)> {
        let near = self.generations.iter().flat_map(|spans| {
            spans.range((copy, inner)..).take(1).chain(spans.range(..(copy, inner)).rev().take(NEIGHBOURS))
        });
        near.filter(|((of, _), _)| *of == copy)
            .find_map(|((_, outer), value)| Some((*outer, value, inner.within(outer)?)))
    }
}

/// From the primary's spans to the secondary's, for all the copies that this node ships to.
#[derive(Default)]
pub(crate) struct Places {
    small: SpanMap<Span, { 1 << 14 }>,
    large: SpanMap<Span, { 1 << 17 }>,
}

impl Places {
    pub(super) fn insert(&mut self, copy: u64, here: Span, there: Span) {
        match here.len() < LARGE_BYTES {
            true => self.small.insert(copy, here, there),
            false => self.large.insert(copy, here, there),
        }
    }

    pub(super) fn find(&self, copy: u64, here: Span) -> Option<Span> {
        let (_, there, part) = self.large.find(copy, here).or_else(|| self.small.find(copy, here))?;
        Some(there.slice(part))
    }

    /// Forgets what the copy has in these extents of its stamp, or else all that it has.
    pub(super) fn forget(&mut self, copy: u64, extents: Option<&BTreeSet<ExtentId>>) {
        for spans in self.small.generations.iter_mut().chain(&mut self.large.generations) {
            spans.retain(|(of, _), there| *of != copy || extents.is_some_and(|gone| !gone.contains(&there.extent())));
        }
    }
}
