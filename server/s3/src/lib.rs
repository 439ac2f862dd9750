//! The S3 door. `s3s` routes requests, checks their signatures and speaks XML; a bucket is a container of the
//! signer's account, and an object is a blob of [`wasctl_objects::blobs`].

mod access;
mod acl;
mod attributes;
mod buckets;
mod checksums;
mod chunks;
mod copies;
mod cors;
mod errors;
mod forms;
mod hosts;
mod listing;
mod multipart;
mod objects;
mod operations;
mod screening;
mod tags;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures::TryStreamExt;
use http::header::{CONTENT_RANGE, ORIGIN};
use http::{HeaderValue, Method, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;
use s3s::config::{S3Config, StaticConfigProvider};
use s3s::service::{S3Service, S3ServiceBuilder};
use s3s::{Body, HttpResponse, S3Error, S3Result, s3_error};
use wasctl_frontend::FrontEnd;
use wasctl_http::{Request, Response, Service, streamed};
use wasctl_proto::ErrorKind;

use crate::hosts::Hosts;

/// Enough for a thousand keys to delete, or ten thousand parts with their checksums.
const MAX_XML_BYTES: usize = 4 << 20;

/// Carries out the operations.
#[derive(Clone)]
struct Buckets {
    front_end: Arc<FrontEnd>,
}

struct Door {
    buckets: Buckets,
    hosts: Hosts,
    service: S3Service,
}

/// Buckets can be named in the path, or in the host as `BUCKET.s3.DOMAIN`.
pub fn door(front_end: Arc<FrontEnd>, domain: Option<&str>) -> Arc<dyn Service> {
    let (buckets, hosts, mut config) = (Buckets { front_end }, Hosts::new(domain), S3Config::default());
    config.xml_max_body_size = MAX_XML_BYTES;
    let mut service = S3ServiceBuilder::new(buckets.clone());
    service.set_config(Arc::new(StaticConfigProvider::new(config.into())));
    service.set_host(hosts.clone());
    service.set_auth(buckets.clone());
    service.set_access(screening::Screening);
    Arc::new(Door { buckets, hosts, service: service.build() })
}

impl Door {
    async fn route(&self, request: Request) -> S3Result<HttpResponse> {
        // `s3s` would hold a whole form in memory.
        if forms::is_form(&request) {
            return Box::pin(self.buckets.post_form(&self.hosts, request)).await;
        }
        let ((head, body), broke) = (request.into_parts(), Arc::new(OnceLock::new()));
        let body = if body.is_end_stream() {
            Body::empty()
        } else if screening::brings_settings(&head) && !chunks::is_chunked(&head.headers) {
            let whole = body.whole(MAX_XML_BYTES).await.map_err(errors::broken)?;
            checksums::Promised::by(&head.headers)?.check_whole(&whole)?;
            Body::from(whole)
        } else {
            let note = broke.clone();
            let body = chunks::bounded(&head.headers, body).inspect_err(move |error| drop(note.set(error.clone())));
            Body::http_body_unsync(streamed(body))
        };
        let is_head = head.method == Method::HEAD;
        let answered = self.service.call(http::Request::from_parts(head, body)).await;
        if let Some(error) = broke.get() {
            return Err(errors::broken(error.clone()));
        }
        let mut response = answered.map_err(|error| s3_error!(InternalError, "{error:?}"))?;
        if is_head && response.status() == StatusCode::OK && response.headers().contains_key(CONTENT_RANGE) {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        Ok(response)
    }

    fn finish(&self, outcome: S3Result<HttpResponse>) -> Response {
        let mut response = outcome.or_else(S3Error::to_http_response).unwrap_or_else(|_| {
            let mut response = HttpResponse::default();
            *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            response
        });
        let id = self.buckets.front_end.request_id();
        response.headers_mut().insert("x-amz-request-id", HeaderValue::from(id.client.wrapping_add(id.sequence)));
        response.map(|body| BodyExt::map_err(body, |error| ErrorKind::Io.because(error)).boxed_unsync())
    }
}

#[async_trait]
impl Service for Door {
    async fn answer(&self, request: Request) -> Response {
        if request.method() != Method::OPTIONS && !request.headers().contains_key(ORIGIN) {
            return self.finish(self.route(request).await);
        }
        let (head, body) = request.into_parts();
        let granted = Box::pin(self.buckets.cors_headers(&self.hosts, &head)).await;
        let (outcome, granted) = match granted {
            granted if head.method == Method::OPTIONS => (cors::preflight(&head, &granted), granted),
            granted => (self.route(Request::from_parts(head, body)).await, granted),
        };
        let mut response = self.finish(outcome);
        response.headers_mut().extend(granted.unwrap_or_default());
        response
    }

    fn busy(&self) -> Response {
        self.finish(Err(s3_error!(SlowDown, "This node has all the connections that it takes.")))
    }
}
