//! The pages of page blobs.

use std::ops::Range;

use wasctl_http::RequestBody;
use wasctl_objects::blobs::{BlobInfo, Conditions, Kind, PageRange, Portion};

use super::Job;
use super::describe::{changed, version};
use super::read::READ;
use crate::auth::Need;
use crate::call::{missing_header, parsed};
use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;
use crate::time;
use crate::xml::Xml;

const PAGE_BYTES: u64 = 512;
const MAX_BLOB_BYTES: u64 = 8 << 40;
const MAX_WRITE_BYTES: u64 = 4 << 20;
const RANGES_A_PAGE: u32 = 10_000;
/// A client that does not ask for pages does not look for a marker, and would take the rest for holes.
const MAX_UNPAGED_RANGES: usize = 250_000;

pub(super) fn size(text: &str) -> Option<u64> {
    parsed(text).filter(|size: &u64| size.is_multiple_of(PAGE_BYTES) && *size <= MAX_BLOB_BYTES)
}

fn misaligned() -> Fault {
    Code::InvalidPageRange.because("a range of pages lies within its blob, and starts and ends on multiples of 512")
}

fn paged(blob: BlobInfo) -> Outcome<BlobInfo> {
    let is_paged = matches!(blob.summary.kind, Kind::Page { .. });
    if is_paged { Ok(blob) } else { Err(Code::InvalidBlobType.because("it is not a page blob")) }
}

impl Job<'_> {
    fn pages(self) -> Outcome<Range<u64>> {
        match self.portion()? {
            Portion::All => Err(missing_header("x-ms-range")),
            Portion::Between { first, last: Some(last) }
                if first % PAGE_BYTES == 0 && last % PAGE_BYTES == PAGE_BYTES - 1 =>
            {
                Ok(first..last.checked_add(1).ok_or_else(misaligned)?)
            }
            _ => Err(misaligned()),
        }
    }

    pub(super) async fn put_pages(self, body: RequestBody) -> Outcome<Reply> {
        let (key, blobs, range, conditions) =
            (&self.call.rest, self.blobs(Need::object("w"))?, self.pages()?, self.conditions()?);
        let outside = |error| {
            Some(Fault::from(error)).filter(|fault| fault.code != Code::InvalidRange).unwrap_or_else(misaligned)
        };
        match self.call.header("x-ms-page-write").map(str::to_ascii_lowercase).as_deref() {
            Some("update") => {
                let (body, receipt) = self.receive(&blobs, body, MAX_WRITE_BYTES).await?;
                if body.length != range.end - range.start {
                    return Err(Code::InvalidPageRange.because("the body is not as long as the range"));
                }
                Ok(receipt.add_to(changed(
                    201,
                    &blobs.write_pages(key, range.start, body, conditions).await.map_err(outside)?,
                )))
            }
            Some("clear") => {
                self.refuse_body(body).await?;
                Ok(changed(201, &blobs.clear_pages(key, range, conditions).await.map_err(outside)?))
            }
            Some(_) => Err(Code::InvalidHeaderValue.because("x-ms-page-write is update or clear")),
            None => Err(missing_header("x-ms-page-write")),
        }
    }

    pub(super) async fn get_page_ranges(self) -> Outcome<Reply> {
        let (call, blobs) = (self.call, self.blobs(READ)?);
        let blob = paged(blobs.info(&call.rest, self.snapshot()?, self.conditions()?).await?)?;
        let earlier = match call.parameter_with("prevsnapshot", time::parse_iso)? {
            Some(earlier) if blob.snapshot.is_some_and(|own| own < earlier) => {
                return Err(Code::PreviousSnapshotCannotBeNewer.because("prevsnapshot is later than snapshot"));
            }
            Some(earlier) => {
                let conditions = Conditions { anonymous: self.is_anonymous(), ..Conditions::default() };
                match blobs.info(&call.rest, Some(earlier), conditions).await.map_err(Fault::from) {
                    Err(fault) if fault.code == Code::BlobNotFound => {
                        return Err(Code::PreviousSnapshotNotFound.because("the blob has no snapshot at prevsnapshot"));
                    }
                    found => Some(paged(found?)?),
                }
            }
            None => None,
        };
        let size = blob.summary.size;
        let (first, end) = match self.portion()? {
            Portion::Between { first, last } => (first, last.map_or(size, |last| size.min(last.saturating_add(1)))),
            Portion::All => (0, size),
            _ => return Err(misaligned()),
        };
        let (most, marker) = (call.number_within("maxresults", 1..=u32::MAX)?, call.parameter_with("marker", parsed)?);
        let (mut ranges, mut next) = (Vec::new(), Some(first.max(marker.unwrap_or(0))).filter(|&start| start < end));
        while let Some(start) = next.filter(|_| most.is_none() || ranges.is_empty()) {
            if ranges.len() >= MAX_UNPAGED_RANGES {
                return Err(
                    Code::OutOfRangeInput.because("the blob has too many ranges for one reply; give maxresults")
                );
            }
            let limit = most.unwrap_or(RANGES_A_PAGE).min(RANGES_A_PAGE) as usize;
            let page = blobs.page_ranges(&blob, earlier.as_ref(), start..end, limit).await?;
            ranges.extend(page.ranges);
            next = page.next;
        }
        let entry = |xml: Xml, PageRange { range, is_cleared }| {
            xml.nest(if is_cleared { "ClearRange" } else { "PageRange" }, |xml| {
                xml.text("Start", range.start).text("End", range.end - 1)
            })
        };
        let document = Xml::document("PageList", &[], |xml| xml.each(ranges, entry).some("NextMarker", next));
        Ok(version(200, &blob.summary.etag, blob.summary.modified).with("x-ms-blob-content-length", size).xml(document))
    }
}
