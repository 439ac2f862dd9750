//! HTTP's conditional and range requests, on blobs.

use std::ops::Range;
use std::time::{Duration, UNIX_EPOCH};

use http::{HeaderMap, HeaderName};
use httpdate::HttpDate;
use wasctl_objects::blobs::{BlobError, BlobInfo, Blobs, Conditions, Portion, Reading, Refusal};
use wasctl_proto::Timestamp;

pub fn http_date(time: Timestamp) -> HttpDate {
    (UNIX_EPOCH + Duration::from_nanos(time.0)).into()
}

/// The value of `Content-Range`. An empty range is one that could not be served.
pub fn content_range(range: Range<u64>, size: u64) -> String {
    if range.is_empty() { format!("bytes */{size}") } else { format!("bytes {}-{}/{size}", range.start, range.end - 1) }
}

/// From `If-Match`, `If-None-Match`, `If-Modified-Since` and `If-Unmodified-Since`, with `prefix` before each name.
/// `date` reads the header of the name that it is given, since the APIs differ on what a bad one means.
pub fn conditions<E>(
    headers: &HeaderMap,
    prefix: &str,
    date: impl Fn(&HeaderName) -> Result<Option<Timestamp>, E>,
) -> Result<Conditions, E> {
    let mut conditions = Conditions::default();
    for name in headers.keys() {
        match name.as_str().strip_prefix(prefix) {
            Some("if-match") => conditions.if_match = tags(headers, name, ""),
            // A weak tag, which a proxy may have made of ours, counts only here.
            Some("if-none-match") => conditions.if_none_match = tags(headers, name, "W/"),
            Some("if-modified-since") => conditions.if_modified_since = date(name)?,
            Some("if-unmodified-since") => conditions.if_unmodified_since = date(name)?,
            _ => {}
        }
    }
    Ok(conditions)
}

/// Those of every line of the header, without their quotes, and without `mark` before those.
fn tags(headers: &HeaderMap, name: &HeaderName, mark: &str) -> Vec<String> {
    let bare = |tag: &[u8]| {
        let tag = String::from_utf8_lossy(tag.trim_ascii());
        tag.strip_prefix(mark).unwrap_or(&tag).trim_matches('"').to_owned()
    };
    let lines = headers.get_all(name).into_iter().filter(|line| !line.is_empty());
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).map(bare).collect()
}

/// As [`Blobs::read`], but if the blob is no longer the one that `if_range` names, it reads all of it. So a download
/// goes on where it broke off only in the same version. Also yields the portion that was read.
pub async fn read_range(
    blobs: &Blobs,
    key: &str,
    snapshot: Option<Timestamp>,
    conditions: Conditions,
    portion: Portion,
    if_range: Option<&str>,
) -> Result<(Reading, Portion), BlobError> {
    let part = blobs.read(key, snapshot, conditions.clone(), portion).await;
    let Some(known) = if_range.filter(|_| portion != Portion::All) else { return Ok((part?, portion)) };
    let outside = match part {
        Ok(part) if is_still(&part.info, known) => return Ok((part, portion)),
        Ok(_) => None,
        // A shorter blob may have taken its place.
        Err(BlobError::Refused(outside @ Refusal::OutOfRange { .. })) => Some(outside),
        Err(error) => return Err(error),
    };
    let whole = Box::pin(blobs.read(key, snapshot, conditions, Portion::All)).await?;
    match outside.filter(|_| is_still(&whole.info, known)) {
        Some(outside) => Err(outside.into()),
        None => Ok((whole, Portion::All)),
    }
}

/// Whether the tag or the date of an `If-Range` is the blob's.
fn is_still(blob: &BlobInfo, known: &str) -> bool {
    blob.summary.has_tag(known.trim_matches('"')) || known == http_date(blob.summary.modified).to_string()
}
