//! Page blobs. That a range is made of whole pages is for the door to check.

use std::collections::BTreeSet;
use std::ops::Range;

use wasctl_proto::front::{blob_changed, mode};
use wasctl_proto::{ErrorKind, Result};

use super::operation::Operation;
use super::{BlobInfo, Blobs, Body, Conditions, Outcome, Summary};
use crate::files::Located;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageRange {
    pub range: Range<u64>,
    /// The earlier blob had bytes here, and this one has none.
    pub is_cleared: bool,
}

#[derive(Debug, Default)]
pub struct PageRanges {
    pub ranges: Vec<PageRange>,
    /// The offset to go on from.
    pub next: Option<u64>,
}

impl Blobs {
    pub async fn write_pages(
        &self,
        key: &str,
        offset: u64,
        mut body: Body,
        conditions: Conditions,
    ) -> Outcome<Summary> {
        let range = offset..offset.saturating_add(body.length);
        let write =
            |bytes| Operation::WritePages { conditions: conditions.clone(), range: range.clone(), bytes: Some(bytes) };
        Ok(self.call_bringing::<(Summary, u64)>(key, &mut body, write).await?.0)
    }

    /// A range that was written in more than 1,024 pieces is cleared in steps.
    pub async fn clear_pages(&self, key: &str, mut range: Range<u64>, mut conditions: Conditions) -> Outcome<Summary> {
        loop {
            let later = conditions.only_lease();
            let clear = Operation::WritePages { conditions, range: range.clone(), bytes: None };
            let (summary, reached) = self.call(key, clear).await?;
            if reached >= range.end {
                return Ok(summary);
            }
            (range.start, conditions) = (reached, later);
        }
    }

    /// Up to `limit` ranges within `within` where `blob` has bytes or, given an `earlier` snapshot, where the two
    /// differ. Bytes that collection has moved can count as different.
    pub async fn page_ranges(
        &self,
        blob: &BlobInfo,
        earlier: Option<&BlobInfo>,
        within: Range<u64>,
        limit: usize,
    ) -> Outcome<PageRanges> {
        let (mut at, end, mut ranges) = (within.start, within.end.min(blob.summary.size), Vec::<PageRange>::new());
        if blob.inode().file_type() != mode::REGULAR {
            ranges.extend((at < end).then_some(PageRange { range: at..end, is_cleared: false }));
            at = end;
        }
        while at < end {
            let new = self.locate(blob, at..end).await?;
            let old = match earlier {
                Some(earlier) => self.locate(earlier, at..new.until).await?,
                None => Located { spans: Vec::new(), ..new },
            };
            let edges = new.spans.iter().chain(&old.spans).flat_map(|&(at, span)| [at, at + u64::from(span.len())]);
            let edges: BTreeSet<u64> = edges.chain([old.until]).filter(|&edge| edge <= old.until).collect();
            for edge in edges {
                let range = std::mem::replace(&mut at, edge)..edge;
                let now = new.within(range.clone()).next();
                if now == old.within(range.clone()).next() {
                    continue;
                }
                let (is_cleared, is_full) = (now.is_none(), ranges.len() >= limit);
                match ranges.last_mut() {
                    Some(last) if last.range.end == range.start && last.is_cleared == is_cleared => {
                        last.range.end = range.end;
                    }
                    _ if is_full => return Ok(PageRanges { ranges, next: Some(range.start) }),
                    _ => ranges.push(PageRange { range, is_cleared }),
                }
            }
        }
        Ok(PageRanges { ranges, next: None })
    }

    async fn locate(&self, blob: &BlobInfo, range: Range<u64>) -> Result<Located> {
        match self.objects.locate(self.account, None, blob.inode().id, range).await {
            Ok(located) if located.version == blob.inode().version => Ok(located),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Err(blob_changed()),
        }
    }
}
