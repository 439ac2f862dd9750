//! A bucket's rules for pages of other origins, and the headers that follow from them.

use http::header::*;
use http::request::Parts;
use http::{Method, StatusCode};
use s3s::dto::{
    CORSRule, DeleteBucketCorsInput, DeleteBucketCorsOutput, GetBucketCorsInput, GetBucketCorsOutput,
    PutBucketCorsInput, PutBucketCorsOutput,
};
use s3s::{HttpResponse, S3Request, S3Response, S3Result, s3_error};
use wasctl_frontend::FrontEnd;
use wasctl_objects::blobs::{ContainerUpdate, CorsRule};

use super::Answer;
use crate::admission::{find_key, named_key};
use crate::attributes::{set, text};
use crate::bucket::{Bucket, find};
use crate::errors::custom;
use crate::hosts::Hosts;

const MOST_RULES: usize = 100;
const MAX_BYTES: usize = 64 << 10;
const METHODS: [&str; 5] = ["GET", "PUT", "HEAD", "POST", "DELETE"];

/// What to add to the answer. Rules are no secret, so the key that a request names need not have signed it.
pub(crate) async fn granted(front_end: &FrontEnd, hosts: &Hosts, head: &Parts) -> S3Result<HeaderMap> {
    let (origin, mut method, mut asked) =
        (text(&head.headers, ORIGIN).unwrap_or_default(), head.method.to_string(), String::new());
    if head.method == Method::OPTIONS {
        method = text(&head.headers, ACCESS_CONTROL_REQUEST_METHOD).unwrap_or_default();
        asked = text(&head.headers, ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
    }
    let account = match named_key(&head.headers, &head.uri) {
        Some(id) => find_key(front_end, &id).await.ok().map(|(holder, _)| holder.account),
        None => None,
    };
    let found = find(front_end, &hosts.split(&head.headers, &head.uri).0, account).await?;
    let mut rules = found.into_iter().flat_map(|(_, settings)| settings.cors);
    let mut granted = HeaderMap::new();
    set(&mut granted, VARY, "Origin, Access-Control-Request-Headers, Access-Control-Request-Method");
    let Some(rule) = rules.find(|rule| rule.allows(&origin, &method, &asked)) else { return Ok(granted) };
    let is_for_all = rule.origins.iter().any(|origin| origin == "*");
    let values = [
        (ACCESS_CONTROL_ALLOW_ORIGIN, if is_for_all { "*".into() } else { origin }),
        (ACCESS_CONTROL_ALLOW_CREDENTIALS, if is_for_all { String::new() } else { "true".into() }),
        (ACCESS_CONTROL_ALLOW_METHODS, rule.methods.join(", ")),
        (ACCESS_CONTROL_ALLOW_HEADERS, asked),
        (ACCESS_CONTROL_EXPOSE_HEADERS, rule.exposed_headers.join(", ")),
        (ACCESS_CONTROL_MAX_AGE, rule.max_age_seconds.map(|seconds| seconds.to_string()).unwrap_or_default()),
    ];
    values.into_iter().filter(|(_, value)| !value.is_empty()).for_each(|(name, value)| set(&mut granted, name, value));
    Ok(granted)
}

/// The answer to an `OPTIONS`, before it is given the headers that were granted.
pub(crate) fn preflight(head: &Parts, granted: &S3Result<HeaderMap>) -> S3Result<HttpResponse> {
    if !head.headers.contains_key(ORIGIN) || !head.headers.contains_key(ACCESS_CONTROL_REQUEST_METHOD) {
        return Err(custom(
            "BadRequest",
            StatusCode::BAD_REQUEST,
            "OPTIONS needs Origin and Access-Control-Request-Method.",
        ));
    }
    match granted {
        Ok(granted) if granted.contains_key(ACCESS_CONTROL_ALLOW_ORIGIN) => Ok(HttpResponse::default()),
        Ok(_) => Err(custom("AccessForbidden", StatusCode::FORBIDDEN, "No CORS rule of the bucket allows this.")),
        Err(error) => Err(s3_error!(ServiceUnavailable, "{}", error.message().unwrap_or_default())),
    }
}

fn from_xml(rule: CORSRule) -> S3Result<CorsRule> {
    let (allowed_headers, exposed_headers) =
        (rule.allowed_headers.unwrap_or_default(), rule.expose_headers.unwrap_or_default());
    let (origins, methods) = (rule.allowed_origins, rule.allowed_methods);
    if let Some(method) = methods.iter().find(|method| !METHODS.contains(&method.as_str())) {
        return Err(s3_error!(InvalidRequest, "A CORS rule cannot allow the method {method:?}."));
    }
    if origins.iter().chain(&allowed_headers).any(|pattern| pattern.matches('*').count() > 1) {
        return Err(s3_error!(InvalidRequest, "An origin or a header has at most one *."));
    }
    let max_age_seconds =
        rule.max_age_seconds.map(u32::try_from).transpose().map_err(|error| s3_error!(error, MalformedXML))?;
    Ok(CorsRule { id: rule.id, origins, methods, allowed_headers, exposed_headers, max_age_seconds })
}

fn as_xml(rule: CorsRule) -> CORSRule {
    CORSRule {
        id: rule.id,
        allowed_origins: rule.origins,
        allowed_methods: rule.methods,
        allowed_headers: Some(rule.allowed_headers),
        expose_headers: Some(rule.exposed_headers),
        max_age_seconds: rule.max_age_seconds.map(|seconds| seconds as i32),
    }
}

fn bytes(rule: &CorsRule) -> usize {
    let lists = [&rule.origins, &rule.methods, &rule.allowed_headers, &rule.exposed_headers];
    lists.into_iter().flatten().chain(&rule.id).map(|text| text.len() + 1).sum()
}

impl Bucket {
    pub(super) async fn get_bucket_cors(&self, _: S3Request<GetBucketCorsInput>) -> Answer<GetBucketCorsOutput> {
        match self.settings().await?.cors {
            rules if rules.is_empty() => Err(s3_error!(NoSuchCORSConfiguration, "The bucket has no CORS rules.")),
            rules => {
                Ok(S3Response::new(GetBucketCorsOutput { cors_rules: Some(rules.into_iter().map(as_xml).collect()) }))
            }
        }
    }

    pub(super) async fn put_bucket_cors(&self, request: S3Request<PutBucketCorsInput>) -> Answer<PutBucketCorsOutput> {
        let rules =
            request.input.cors_configuration.cors_rules.into_iter().map(from_xml).collect::<S3Result<Vec<_>>>()?;
        if rules.len() > MOST_RULES || rules.iter().map(bytes).sum::<usize>() > MAX_BYTES {
            return Err(s3_error!(MalformedXML, "A bucket has at most {MOST_RULES} CORS rules, of 64 KiB in all."));
        }
        let update = ContainerUpdate { cors: Some(rules), ..ContainerUpdate::default() };
        self.configure(&request.input.bucket, update).await
    }

    pub(super) async fn delete_bucket_cors(
        &self,
        request: S3Request<DeleteBucketCorsInput>,
    ) -> Answer<DeleteBucketCorsOutput> {
        let update = ContainerUpdate { cors: Some(Vec::new()), ..ContainerUpdate::default() };
        self.configure(&request.input.bucket, update).await
    }
}
