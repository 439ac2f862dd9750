//! Headers, to and from what is stored with an object.

use std::convert::Infallible;
use std::time::{Duration, UNIX_EPOCH};

use http::header::{ACCEPT_RANGES, AsHeaderName, ETAG, IntoHeaderName, LAST_MODIFIED};
use http::{HeaderMap, HeaderName, HeaderValue};
use s3s::dto::{self, ETag, Metadata};
use s3s::{S3Result, s3_error};
use wasctl_frontend::rest;
use wasctl_objects::blobs::{Attributes, BlobInfo, Conditions, Properties, Summary};
use wasctl_proto::Timestamp;

use crate::operations::{acl, locks, tags, versions};

const MAX_METADATA_BYTES: usize = 2 << 10;
const MAX_PROPERTY_BYTES: usize = 2 << 10;
const METADATA: &str = "x-amz-meta-";
/// In the order of [`fields`].
pub(crate) const PROPERTIES: [&str; 6] =
    ["content-type", "content-encoding", "content-language", "content-disposition", "cache-control", "expires"];

pub(crate) fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<String> {
    headers.get(name).filter(|value| !value.is_empty()).map(|value| String::from_utf8_lossy(value.as_bytes()).into())
}

pub(crate) fn is_true(headers: &HeaderMap, name: &str) -> bool {
    headers.get(name).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"))
}

/// Leaves out a value that no header can have. It goes by way of bytes, since text would have to be ASCII.
pub(crate) fn set(headers: &mut HeaderMap, name: impl IntoHeaderName, value: impl Into<String>) {
    if let Ok(value) = HeaderValue::try_from(value.into().into_bytes()) {
        headers.insert(name, value);
    }
}

pub(crate) fn time(time: Timestamp) -> Option<dto::Timestamp> {
    Some((UNIX_EPOCH + Duration::from_nanos(time.0)).into())
}

pub(crate) fn set_etag(headers: &mut HeaderMap, summary: &Summary) {
    set(headers, ETAG, ["\"", &summary.content_tag, "\""].concat());
}

/// The headers by which a client can later ask whether the object has changed.
pub(crate) fn set_validators(headers: &mut HeaderMap, summary: &Summary) {
    set_etag(headers, summary);
    set(headers, LAST_MODIFIED, rest::http_date(summary.modified).to_string());
}

pub(crate) fn etag(summary: &Summary) -> Option<ETag> {
    Some(ETag::Strong(summary.content_tag.clone()))
}

fn fields(properties: &mut Properties) -> [&mut Option<String>; 6] {
    let Properties {
        content_type,
        content_encoding,
        content_language,
        content_disposition,
        cache_control,
        expires,
        ..
    } = properties;
    [content_type, content_encoding, content_language, content_disposition, cache_control, expires]
}

/// What a request says of its object. `decoded` is the metadata that `s3s` has found.
pub(crate) fn attributes(headers: &HeaderMap, decoded: Option<Metadata>) -> S3Result<Attributes> {
    let mut attributes = Attributes { access: acl::of_object(headers)?, ..Attributes::default() };
    for (name, field) in PROPERTIES.into_iter().zip(fields(&mut attributes.properties)) {
        *field = text(headers, name);
        if field.as_ref().is_some_and(|value| value.len() > MAX_PROPERTY_BYTES) {
            return Err(s3_error!(RequestHeaderSectionTooLarge, "{name} holds at most {MAX_PROPERTY_BYTES} bytes."));
        }
    }
    if let Some(encodings) = attributes.properties.content_encoding.take() {
        let kept =
            encodings.split(',').filter(|encoding| encoding.trim() != "aws-chunked").collect::<Vec<_>>().join(",");
        attributes.properties.content_encoding = Some(kept.trim().to_owned()).filter(|kept| !kept.is_empty());
    }
    for name in headers.keys() {
        if let Some(short) = name.as_str().strip_prefix(METADATA) {
            let value =
                decoded.as_ref().and_then(|decoded| decoded.get(short).cloned()).or_else(|| text(headers, name));
            attributes.metadata.push((short.into(), value.unwrap_or_default()));
        }
    }
    if attributes.metadata.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_METADATA_BYTES {
        return Err(s3_error!(MetadataTooLarge, "Metadata holds at most {MAX_METADATA_BYTES} bytes."));
    }
    (attributes.tags, attributes.lock) = (tags::in_header(headers)?, locks::in_headers(headers)?);
    Ok(attributes)
}

/// The headers of an answer that describes an object, and its metadata, which `s3s` encodes.
pub(crate) fn describe(blob: BlobInfo) -> (HeaderMap, Option<Metadata>) {
    let (mut headers, Attributes { mut properties, metadata, tags, lock, .. }) =
        (HeaderMap::with_capacity(8), blob.attributes);
    properties.content_type.get_or_insert_with(|| "binary/octet-stream".into());
    for (name, value) in PROPERTIES.into_iter().zip(fields(&mut properties)) {
        value.take().into_iter().for_each(|value| set(&mut headers, name, value));
    }
    set_validators(&mut headers, &blob.summary);
    headers.insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
    versions::set_version(&mut headers, versions::spelled(blob.summary.version));
    locks::set_lock(&mut headers, lock);
    if !tags.is_empty() {
        headers.insert("x-amz-tagging-count", tags.len().into());
    }
    (headers, Some(metadata.into_iter().collect()))
}

/// Those on the object that a request changes, for which S3 takes only the tags.
pub(crate) fn tag_conditions(headers: &HeaderMap) -> Conditions {
    Conditions { if_modified_since: None, if_unmodified_since: None, ..conditions(headers, "") }
}

/// From the headers whose names have this in front. A date that cannot be read asks nothing.
pub(crate) fn conditions(headers: &HeaderMap, prefix: &str) -> Conditions {
    let date = |name: &HeaderName| {
        let since = httpdate::parse_http_date(&text(headers, name)?).ok()?.duration_since(UNIX_EPOCH);
        Some(Timestamp(0).plus(since.unwrap_or_default()))
    };
    let Ok(conditions) = rest::conditions(headers, prefix, |name| Ok::<_, Infallible>(date(name)));
    conditions.preferring_tags()
}
