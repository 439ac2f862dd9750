//! The pointer that the layers above keep to their bytes.

use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::ExtentId;

use crate::block::{self, BLOCK_BYTES, PAYLOAD_BYTES};

/// Points to some or all of the bytes of one record. It stays good while any stream lists the extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    extent: ExtentId,
    /// Where the block that holds the first byte starts.
    offset: u64,
    /// The bytes of that block's payload that come before the first.
    skip: u32,
    length: u32,
}

impl Span {
    pub(crate) fn of_record(extent: ExtentId, offset: u64, length: usize) -> Self {
        Self { extent, offset, skip: 0, length: length as u32 }
    }

    pub fn extent(&self) -> ExtentId {
        self.extent
    }

    /// Where in the extent the span's first block starts. For a whole record, a scan can start here.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Where in the extent the span ends. For a whole record, the next one starts here.
    pub fn end(&self) -> u64 {
        self.offset + block::framed_length(self.reach()) as u64
    }

    pub fn len(&self) -> u32 {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The part of the span in `range`, which is clipped to it.
    #[must_use]
    pub fn slice(&self, range: Range<u32>) -> Self {
        let end = range.end.min(self.length);
        let start = range.start.min(end);
        let skip = self.skip as usize + start as usize;
        Self {
            extent: self.extent,
            offset: self.offset.saturating_add((skip / PAYLOAD_BYTES * BLOCK_BYTES) as u64),
            skip: (skip % PAYLOAD_BYTES) as u32,
            length: end - start,
        }
    }

    /// The range that [`Span::slice`] would cut out of `outer` to make this span, if there is one.
    pub fn within(&self, outer: &Self) -> Option<Range<u32>> {
        let start = self.distance_from(outer)?;
        start.checked_add(self.length).filter(|end| *end <= outer.length).map(|end| start..end)
    }

    /// The span of the bytes of both, if `later` starts at one of this span's bytes, or where it does.
    pub fn join(&self, later: &Self) -> Option<Self> {
        let start = later.distance_from(self).filter(|start| *start < self.length.max(1))?;
        Some(Self { length: self.length.max(start.checked_add(later.length)?), ..*self })
    }

    /// How many bytes after the start of `earlier` this span starts, if they are of one record.
    fn distance_from(&self, earlier: &Self) -> Option<u32> {
        let apart = self.offset.checked_sub(earlier.offset)?;
        if self.extent != earlier.extent || !apart.is_multiple_of(BLOCK_BYTES as u64) {
            return None;
        }
        let start = apart / BLOCK_BYTES as u64 * PAYLOAD_BYTES as u64 + u64::from(self.skip);
        start.checked_sub(earlier.skip.into())?.try_into().ok()
    }

    fn reach(&self) -> usize {
        self.skip as usize + self.length as usize
    }

    pub(crate) fn block_count(&self) -> usize {
        self.reach().div_ceil(PAYLOAD_BYTES)
    }

    /// The span's bytes, out of the blocks at its offset, if those are all there and good.
    pub(crate) fn extract(&self, framed: &Bytes) -> Option<Bytes> {
        let mut blocks = block::blocks(self.extent, self.offset, framed).take(self.block_count());
        let payloads = if self.block_count() == 1 {
            framed.slice_ref(blocks.next()?.payload)
        } else {
            let mut joined = Vec::with_capacity(framed.len());
            blocks.for_each(|block| joined.extend_from_slice(block.payload));
            joined.into()
        };
        (payloads.len() >= self.reach()).then(|| payloads.slice(self.skip as usize..self.reach()))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn slices_of_slices_point_to_the_right_bytes() {
        let mut rng = StdRng::seed_from_u64(1);
        let record: Vec<u8> = (0..5 * PAYLOAD_BYTES + 17).map(|_| rng.random()).collect();
        let (whole, framed) = (Span::of_record(ExtentId(3), 0, record.len()), block::frame(ExtentId(3), 0, &record));
        assert_eq!(whole.end(), framed.len() as u64);
        for _ in 0..100 {
            let (mut span, mut expected) = (whole, &record[..]);
            while span.len() > 1 {
                let start = rng.random_range(0..span.len());
                let end = rng.random_range(start + 1..=span.len());
                (span, expected) = (span.slice(start..end), &expected[start as usize..end as usize]);
                assert_eq!(span.extract(&framed.slice(span.offset() as usize..)).unwrap(), expected);
                assert_eq!(span.extract(&framed.slice(span.offset() as usize..span.end() as usize - 1)), None);
            }
        }
    }
}
