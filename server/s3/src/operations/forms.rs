//! Uploads from HTML forms. The fields come first, so the signature and the policy are checked before the file is read.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::BytesMut;
use futures::channel::oneshot;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_TYPE, ETAG, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use multer::{Field, Multipart};
use percent_encoding::utf8_percent_encode;
use ring::hmac;
use s3s::dto::PostResponse;
use s3s::post_policy::{PostPolicy, PostPolicyCondition as Condition};
use s3s::xml::{Serialize, Serializer};
use s3s::{HttpResponse, S3Error, S3Result, s3_error};
use wasctl_frontend::{Class, FrontEnd, Holder, HttpVisit};
use wasctl_http::Request;
use wasctl_objects::blobs::Conditions;
use wasctl_proto::Error;

use super::listing::ESCAPED;
use crate::admission::find_key;
use crate::attributes::{attributes, set, text, time};
use crate::bucket::Bucket;
use crate::checksums::{MAX_BODY_BYTES, Promised};
use crate::errors::{broken, denied, failed, not_implemented};
use crate::hosts::Hosts;
use crate::screening::check_settings;

/// The file has to start within this much of the form.
pub(crate) const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_KEY_BYTES: usize = 1024;
/// A policy has to speak of every other field.
const UNCONDITIONAL: [&str; 4] = ["policy", "x-amz-signature", "signature", "awsaccesskeyid"];

/// By their names in lower case.
type Fields = BTreeMap<String, String>;

pub(crate) fn is_form(request: &Request) -> bool {
    let is_of_form = |kind: String| kind.to_ascii_lowercase().starts_with("multipart/form-data");
    request.method() == Method::POST && text(request.headers(), CONTENT_TYPE).is_some_and(is_of_form)
}

fn malformed(error: multer::Error) -> S3Error {
    match &error {
        multer::Error::StreamReadFailed(cause) => cause.downcast_ref::<Error>().cloned().map(broken),
        _ => None,
    }
    .unwrap_or_else(|| s3_error!(MalformedPOSTRequest, "{error}"))
}

/// The fields that come before the file, and the file.
async fn read_head(request: Request) -> S3Result<(Fields, Field<'static>)> {
    let boundary =
        multer::parse_boundary(text(request.headers(), CONTENT_TYPE).unwrap_or_default()).map_err(malformed)?;
    let (mut body, mut start) = (request.into_body(), BytesMut::new());
    while start.len() < MAX_HEAD_BYTES
        && let Some(data) = body.try_next().await.map_err(broken)?
    {
        start.extend_from_slice(&data);
    }
    // The parser keeps all that it is given, so it gets no more until it has found the file.
    let (first, mut second) = (start.split_to(MAX_HEAD_BYTES.min(start.len())).freeze(), Some(start.freeze()));
    let (found, mut is_found) = oneshot::channel::<()>();
    let rest = stream::poll_fn(move |context| {
        if second.is_some() {
            return is_found.poll_unpin(context).map(|_| second.take().map(Ok));
        }
        body.poll_next_unpin(context)
    });
    let head = parse_head(Multipart::new(stream::iter([Ok(first)]).chain(rest), boundary)).now_or_never();
    drop(found);
    head.ok_or_else(|| {
        s3_error!(MalformedPOSTRequest, "No file starts in the first {MAX_HEAD_BYTES} bytes of the form.")
    })?
}

async fn parse_head(mut form: Multipart<'static>) -> S3Result<(Fields, Field<'static>)> {
    let mut fields = Fields::new();
    while let Some(field) = form.next_field().await.map_err(malformed)? {
        let name = field.name().unwrap_or_default().to_ascii_lowercase();
        if name == "file" {
            return Ok((fields, field));
        }
        if fields.insert(name, field.text().await.map_err(malformed)?).is_some() {
            return Err(s3_error!(InvalidArgument, "The form has two fields of one name."));
        }
    }
    Err(s3_error!(InvalidArgument, "The form has no file."))
}

fn check_policy(policy: &PostPolicy, fields: &Fields) -> S3Result<()> {
    let mut covered = UNCONDITIONAL.map(String::from).to_vec();
    for condition in &policy.conditions {
        let (Condition::Eq { field, value: wanted } | Condition::StartsWith { field, prefix: wanted }) = condition
        else {
            continue;
        };
        let field = field.to_ascii_lowercase();
        let value = fields.get(&field).map_or("", String::as_str);
        let holds = match condition {
            Condition::Eq { .. } => value == wanted,
            _ if field == "content-type" => value.split(',').all(|one| one.trim().starts_with(wanted)),
            _ => value.starts_with(wanted),
        };
        if !holds {
            return Err(s3_error!(AccessDenied, "The policy does not allow this value of {field:?}."));
        }
        covered.push(field);
    }
    match fields.keys().find(|name| !covered.contains(name) && !name.starts_with("x-ignore-")) {
        Some(name) => Err(s3_error!(AccessDenied, "The policy does not allow the field {name:?}.")),
        None => Ok(()),
    }
}

/// The headers that a put of the same object would have.
fn as_headers(fields: &Fields) -> S3Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in
        fields.iter().filter(|(name, _)| !matches!(name.as_str(), "key" | "policy") && !name.starts_with("x-ignore-"))
    {
        let name = match name.as_str() {
            "tagging" => return Err(not_implemented("tags as XML in a form; use the field x-amz-tagging")),
            "acl" => "x-amz-acl",
            name => name,
        };
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        let appended = header.and_then(|(name, value)| headers.try_insert(name, value).ok());
        appended.ok_or_else(|| s3_error!(InvalidArgument, "The field {name:?} cannot be a header."))?;
    }
    Ok(headers)
}

fn answer(fields: &Fields, bucket: &str, key: &str, headers: HeaderMap) -> S3Result<HttpResponse> {
    let (mut response, etag) = (HttpResponse::default(), text(&headers, ETAG).unwrap_or_default());
    let escape = |text| utf8_percent_encode(text, ESCAPED);
    let mut location = format!("/{}/{}", escape(bucket), escape(key));
    *response.headers_mut() = headers;
    let redirect = fields.get("success_action_redirect").or(fields.get("redirect")).filter(|url| !url.is_empty());
    *response.status_mut() = match (redirect, fields.get("success_action_status").map(String::as_str)) {
        (Some(url), _) => {
            let joint = if url.contains('?') { '&' } else { '?' };
            location = format!("{url}{joint}bucket={}&key={}&etag={}", escape(bucket), escape(key), escape(&etag));
            StatusCode::SEE_OTHER
        }
        (None, Some("200")) => StatusCode::OK,
        (None, Some("201")) => {
            let (mut xml, posted) = (Vec::new(), PostResponse { location: &location, bucket, key, etag: &etag });
            posted.serialize(&mut Serializer::new(&mut xml)).map_err(S3Error::internal_error)?;
            set(response.headers_mut(), CONTENT_TYPE, "application/xml");
            *response.body_mut() = xml.into();
            StatusCode::CREATED
        }
        (None, _) => StatusCode::NO_CONTENT,
    };
    set(response.headers_mut(), LOCATION, location);
    Ok(response)
}

/// Who signed the form's policy, and the policy.
async fn signer(front_end: &FrontEnd, fields: &Fields) -> S3Result<(Holder, PostPolicy)> {
    let field = |name| fields.get(name).ok_or_else(denied);
    let policy = field("policy")?;
    let (holder, key, signature) = if let Some(credential) = fields.get("x-amz-credential") {
        let (id, scope) = credential.split_once('/').ok_or_else(denied)?;
        let (holder, secret) = find_key(front_end, id).await?;
        let first = hmac::Key::new(hmac::HMAC_SHA256, format!("AWS4{}", secret.expose()).as_bytes());
        let derive = |key, part: &str| hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&key, part.as_bytes()).as_ref());
        (holder, scope.splitn(4, '/').fold(first, derive), hex::decode(field("x-amz-signature")?).ok())
    } else {
        let (holder, secret) = find_key(front_end, field("awsaccesskeyid")?).await?;
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret.expose().as_bytes());
        (holder, key, STANDARD.decode(field("signature")?).ok())
    };
    if hmac::verify(&key, policy.as_bytes(), &signature.unwrap_or_default()).is_err() {
        return Err(s3_error!(SignatureDoesNotMatch, "The policy is not as it was signed."));
    }
    let policy = PostPolicy::from_base64(policy).map_err(|error| s3_error!(InvalidPolicyDocument, "{error}"))?;
    if Some(&policy.expiration) <= time(front_end.now()).as_ref() {
        return Err(s3_error!(AccessDenied, "The policy has expired."));
    }
    Ok((holder, policy))
}

pub(crate) async fn post(front_end: &Arc<FrontEnd>, hosts: &Hosts, request: Request) -> S3Result<HttpResponse> {
    let (name, "") = hosts.split(request.headers(), request.uri()) else {
        return Err(s3_error!(MethodNotAllowed, "A form goes to a bucket, not to a key."));
    };
    let (name, visit) = (name.as_str(), HttpVisit::of(request.extensions()).map_err(failed)?.clone());
    let (mut fields, file) = read_head(request).await?;
    let (holder, policy) = signer(front_end, &fields).await?;
    let file_name = file.file_name().unwrap_or_default().rsplit(['/', '\\']).next().unwrap_or_default();
    let key = fields
        .get("key")
        .ok_or_else(|| s3_error!(InvalidArgument, "The form has no key."))?
        .replace("${filename}", file_name);
    if key.len() > MAX_KEY_BYTES {
        return Err(s3_error!(KeyTooLongError, "A key holds at most {MAX_KEY_BYTES} bytes."));
    }
    fields.extend([("key".into(), key.clone()), ("bucket".into(), name.into())]);
    check_policy(&policy, &fields)?;
    let bucket = Bucket::own(front_end, holder, name);
    bucket.admit(&visit, "PostObject", Class::Write, name).await?;
    let headers = as_headers(&fields)?;
    check_settings(&headers, name, Some(&bucket.account().name))?;
    let (attributes, (least, most)) =
        (attributes(&headers, None)?, policy.content_length_range().unwrap_or((0, u64::MAX)));
    bucket.prepare_for(attributes.access, name).await?;
    let body =
        Promised::by(&headers)?.receive(&bucket.blobs, file.map_err(malformed), most.min(MAX_BODY_BYTES), None).await?;
    if body.0.length < least {
        return Err(s3_error!(EntityTooSmall, "The policy asks for at least {least} bytes."));
    }
    answer(&fields, name, &key, bucket.put(&key, body, attributes, Conditions::default()).await?)
}
