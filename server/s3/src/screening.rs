//! What is refused before any operation sees it: what was not signed, and settings that would have no effect.

use std::borrow::Cow;
use std::collections::BTreeSet;

use http::header::AUTHORIZATION;
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, Uri};
use s3s::access::S3AccessContext;
use s3s::dto::CopySource;
use s3s::{S3Result, s3_error};

use crate::admission::account_of;
use crate::attributes::{set, text};
use crate::bucket::owner_in;
use crate::errors::{denied, not_implemented};

/// The starts of the names of headers, each with the values that ask for nothing.
const UNIMPLEMENTED: [(&str, &[&str]); 12] = [
    ("x-amz-server-side-encryption", &[]),
    ("x-amz-copy-source-server-side-encryption", &[]),
    ("x-amz-bucket-object-lock-token", &[]),
    ("x-amz-bucket-namespace", &["global"]),
    ("x-amz-object-ownership", &["ObjectWriter", "BucketOwnerPreferred"]),
    ("x-amz-storage-class", &["STANDARD"]),
    ("x-amz-grant-", &[]),
    ("x-amz-website-redirect-location", &[]),
    ("x-amz-write-offset-bytes", &[]),
    ("x-amz-if-match-", &[]),
    ("x-amz-rename-source", &[]),
    ("x-amz-mfa", &[]),
];
/// `s3s` takes any request that it does not know for one of these.
const FALLBACKS: [&str; 5] = ["PutObject", "CopyObject", "DeleteObject", "CreateBucket", "DeleteBucket"];
const HARMLESS: [&str; 6] = ["AWSAccessKeyId", "Signature", "Expires", "content-type", "content-md5", "versionId"];
/// `s3s` leaves their parameters out of a signature of version 2, so a URL for a put or a get would pass for one of them.
const OF_LOCKS: [&str; 4] = ["GetObjectRetention", "PutObjectRetention", "GetObjectLegalHold", "PutObjectLegalHold"];
/// With those, the operations that can be about one version.
const OF_VERSIONS: [&str; 9] = [
    "GetObject",
    "HeadObject",
    "GetObjectAttributes",
    "DeleteObject",
    "GetObjectAcl",
    "PutObjectAcl",
    "GetObjectTagging",
    "PutObjectTagging",
    "DeleteObjectTagging",
];
const OF_LISTINGS: [&str; 4] = ["prefix", "delimiter", "marker", "encoding-type"];
const COPY_SOURCE: &str = "x-amz-copy-source";
const LONGEST_PRESIGNED_SECONDS: u64 = 7 * 24 * 3600;

/// Names and values, decoded.
pub(crate) fn pairs(query: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    form_urlencoded::parse(query.as_bytes())
}

pub(crate) fn parameter<'a>(uri: &'a Uri, name: &str) -> Option<Cow<'a, str>> {
    pairs(uri.query()?).find(|(other, _)| other == name).map(|(_, value)| value)
}

/// A field of a SigV4 `Authorization` header, such as `Credential=`.
pub(crate) fn authorization<'a>(headers: &'a HeaderMap, field: &str) -> Option<&'a str> {
    headers.get(AUTHORIZATION)?.to_str().ok()?.split([' ', ',']).find_map(|part| part.strip_prefix(field))
}

/// Whether the body is XML whose checksums, if it has any, are its own.
pub(crate) fn brings_settings(head: &Parts) -> bool {
    let is_setting = |(name, _): (Cow<'_, str>, _)| {
        matches!(&*name, "delete" | "tagging" | "cors" | "acl" | "retention" | "legal-hold")
    };
    matches!(head.method, Method::PUT | Method::POST) && pairs(head.uri.query().unwrap_or_default()).any(is_setting)
}

/// `s3s` skips the elements that it does not know.
pub(crate) fn check_xml(xml: &[u8]) -> S3Result<()> {
    match String::from_utf8_lossy(xml).contains("<Tags>") {
        true => Err(not_implemented("tags in CreateBucket; use PutBucketTagging")),
        false => Ok(()),
    }
}

/// `signer` is the name of the account that signed the request.
pub(crate) fn check_settings(headers: &HeaderMap, bucket: &str, signer: Option<&str>) -> S3Result<()> {
    for (name, value) in headers.iter().filter(|(name, _)| name.as_str().starts_with("x-amz-")) {
        let is_harmless =
            |values: &[&str]| values.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(value.as_bytes()));
        if UNIMPLEMENTED.iter().any(|(start, harmless)| name.as_str().starts_with(start) && !is_harmless(harmless)) {
            return Err(not_implemented(format_args!("what the header {name} asks for")));
        }
        // `s3s` checks a signature as if such a header were not there.
        if str::from_utf8(value.as_bytes()).is_err() {
            return Err(s3_error!(InvalidArgument, "The header {name} is not UTF-8."));
        }
    }
    let check_owner = |name: &str, bucket: &str| {
        let owner = owner_in(bucket).or(signer);
        if text(headers, name).is_none_or(|expected| Some(&*expected) == owner) { Ok(()) } else { Err(denied()) }
    };
    if let Some(Ok(CopySource::Bucket { bucket, .. })) = text(headers, COPY_SOURCE).as_deref().map(CopySource::parse) {
        check_owner("x-amz-source-expected-bucket-owner", &bucket)?;
    }
    check_owner("x-amz-expected-bucket-owner", bucket)
}

/// Yields all the headers of the request, if it is a presigned URL that has some in its query.
pub(crate) fn screen(request: &S3AccessContext<'_>) -> S3Result<Option<HeaderMap>> {
    let (operation, headers) = (request.s3_op().name(), request.headers());
    let access_key = request.credentials().map(|credentials| credentials.access_key.as_str());
    if access_key.is_none() && !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Err(denied());
    }
    let query: Vec<_> = pairs(request.uri().query().unwrap_or_default()).collect();
    // A signature of version 2 leaves out a parameter that comes twice, so `&acl&acl` would go unnoticed.
    if query.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len() < query.len() {
        return Err(s3_error!(InvalidArgument, "The query has two parameters of one name."));
    }
    let find = |name| query.iter().find(|(other, _)| other == name).map(|(_, value)| &**value);
    if find("Signature").is_some() && OF_LOCKS.contains(&operation) {
        return Err(s3_error!(AccessDenied, "This needs a signature of version 4."));
    }
    let mut hoisted = HeaderMap::new();
    // In the order in which `s3s` looks for a signature. One of version 2 covers all the headers that matter.
    if find("Signature").is_none() && access_key.is_some() {
        if text(headers, AUTHORIZATION).is_some_and(|value| !value.starts_with("AWS4-")) {
            return Err(s3_error!(InvalidRequest, "This kind of signature is not supported. Use AWS4-HMAC-SHA256."));
        }
        if find("X-Amz-Signature").is_none() {
            check_signed(headers, authorization(headers, "SignedHeaders="))?;
        } else {
            check_signed(headers, find("X-Amz-SignedHeaders"))?;
            if find("X-Amz-Expires").and_then(|seconds| seconds.parse().ok()) > Some(LONGEST_PRESIGNED_SECONDS) {
                return Err(s3_error!(AuthorizationQueryParametersError, "A presigned URL lasts a week at most."));
            }
            for (name, value) in query.iter().filter(|(name, value)| is_header(name, value)) {
                set(
                    &mut hoisted,
                    HeaderName::try_from(&**name).map_err(|error| s3_error!(error, InvalidArgument))?,
                    &**value,
                );
            }
        }
    }
    query.iter().try_for_each(|(name, value)| check_parameter(operation, name, value))?;
    if hoisted.contains_key(COPY_SOURCE) {
        return Err(not_implemented("a copy whose source is in the query"));
    }
    let signer = access_key.map(account_of);
    let bucket = request.s3_path().get_bucket_name().unwrap_or_default();
    if hoisted.is_empty() {
        return check_settings(headers, bucket, signer).map(|()| None);
    }
    let mut all = headers.clone();
    all.extend(hoisted);
    check_settings(&all, bucket, signer).map(|()| Some(all))
}

/// Whether a parameter of a presigned URL counts as a header. Some SDKs add the CRC of no bytes, which is zero, to a
/// URL for bytes that they have not seen.
fn is_header(name: &str, value: &str) -> bool {
    let is_zero = name.starts_with("x-amz-checksum-crc") && value.trim_matches(['A', '=']).is_empty();
    name.starts_with("x-amz-") && !is_zero && name != "x-amz-sdk-checksum-algorithm"
}

/// Or whoever holds a URL for one put could make it a copy of any object, or make its object public.
fn check_signed(headers: &HeaderMap, signed: Option<&str>) -> S3Result<()> {
    let matters =
        |name: &&str| name.starts_with("x-amz-") && !matches!(*name, "x-amz-content-sha256" | "x-amz-user-agent");
    let mut names = headers.keys().map(HeaderName::as_str).filter(matters).chain(["host"]);
    match names.find(|name| !signed.unwrap_or_default().split(';').any(|signed| signed == *name)) {
        Some(name) => Err(s3_error!(AccessDenied, "The request has the header {name}, which is not signed.")),
        None => Ok(()),
    }
}

fn check_parameter(operation: &str, name: &str, value: &str) -> S3Result<()> {
    if name == "versionId" && value != "null" && !OF_VERSIONS.contains(&operation) && !OF_LOCKS.contains(&operation) {
        return Err(s3_error!(InvalidArgument, "This operation takes no versionId."));
    }
    let is_harmless = HARMLESS.contains(&name) || name.starts_with("x-") || name.starts_with("X-");
    let is_unknown = match operation {
        "ListObjects" => value.is_empty() && !OF_LISTINGS.contains(&name),
        _ => FALLBACKS.contains(&operation),
    };
    if is_unknown && !is_harmless { Err(not_implemented(format_args!("the parameter {name:?} here"))) } else { Ok(()) }
}
