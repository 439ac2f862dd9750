//! The S3 door. `s3s` routes requests, checks their signatures and speaks XML; a bucket is a container of the
//! signer's account, and an object is a blob of [`wasctl_objects::blobs`].

mod access;
mod acl;
mod admission;
mod attributes;
mod buckets;
mod checksums;
mod chunks;
mod copies;
mod cors;
mod destination;
mod errors;
mod forms;
mod hosts;
mod listing;
mod locks;
mod multipart;
mod objects;
mod operations;
mod screening;
mod tags;
mod versions;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::channel::oneshot;
use futures::{Stream, TryStreamExt, stream};
use http::header::{CONTENT_RANGE, ORIGIN};
use http::{Method, StatusCode};
use http_body::Body as _;
use http_body_util::BodyExt;
use s3s::config::{S3Config, StaticConfigProvider};
use s3s::service::{S3Service, S3ServiceBuilder};
use s3s::{Body, HttpResponse, S3Error, S3Result, s3_error};
use wasctl_frontend::{FrontEnd, HttpVisit, Steerable};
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
pub fn door(front_end: Arc<FrontEnd>, domain: Option<&str>) -> Arc<dyn Steerable> {
    let (buckets, hosts, mut config) = (Buckets { front_end }, Hosts::new(domain), S3Config::default());
    config.xml_max_body_size = MAX_XML_BYTES;
    let mut service = S3ServiceBuilder::new(buckets.clone());
    service.set_config(Arc::new(StaticConfigProvider::new(config.into())));
    service.set_host(hosts.clone());
    service.set_auth(buckets.clone());
    service.set_access(screening::Screening(buckets.clone()));
    Arc::new(Door { buckets, hosts, service: service.build() })
}

/// `s3s` does not say why a body failed, so the cause goes to `note`.
fn watched(body: impl Stream<Item = S3Result<Bytes>> + Send + 'static, note: oneshot::Sender<S3Error>) -> Body {
    let mut note = Some(note);
    Body::http_body_unsync(streamed(body.map_err(move |error| {
        drop(note.take().map(|note| note.send(error)));
        ErrorKind::Invalid.because("the body of the request failed")
    })))
}

impl Door {
    async fn route(&self, request: Request) -> S3Result<HttpResponse> {
        // `s3s` would hold a whole form in memory.
        if forms::is_form(&request) {
            return Box::pin(self.buckets.post_form(&self.hosts, request)).await;
        }
        let ((head, body), (note, mut broke)) = (request.into_parts(), oneshot::channel());
        let is_of_bucket = || head.method == Method::PUT && self.hosts.split(&head.headers, &head.uri).1.is_empty();
        let body = if body.is_end_stream() {
            Body::empty()
        } else if (screening::brings_settings(&head) || is_of_bucket()) && !chunks::is_chunked(&head.headers) {
            // Nothing is read until `s3s` has checked the signature, and asks for it.
            let promised = checksums::Promised::by(&head.headers)?;
            let checked = async move {
                let whole = body.whole(MAX_XML_BYTES).await.map_err(errors::broken)?;
                promised.check_whole(&whole).and_then(|()| screening::check_xml(&whole)).map(|()| whole)
            };
            watched(stream::once(checked), note)
        } else {
            watched(chunks::bounded(&head.headers, body).map_err(errors::broken), note)
        };
        let is_head = head.method == Method::HEAD;
        let answered = self.service.call(http::Request::from_parts(head, body)).await;
        if let Ok(Some(error)) = broke.try_recv() {
            return Err(error);
        }
        let mut response = answered.map_err(|error| s3_error!(InternalError, "{error:?}"))?;
        if is_head && response.status() == StatusCode::OK && response.headers().contains_key(CONTENT_RANGE) {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        Ok(response)
    }

    fn finish(&self, visit: Option<&HttpVisit>, outcome: S3Result<HttpResponse>) -> Response {
        let mut response = outcome.or_else(S3Error::to_http_response).unwrap_or_else(|_| {
            let mut response = HttpResponse::default();
            *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            response
        });
        if let Some((visit, xml)) = visit.filter(|_| !response.status().is_success()).zip(response.body().bytes()) {
            let xml = String::from_utf8_lossy(&xml);
            let field = |tag| xml.split_once(tag).and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
            visit.explain(field("<Code>"), field("<Message>"));
        }
        // An object is always a stream, so this is XML, whose parsers take a bare carriage return for a line feed.
        if let Some(xml) = response.body().bytes().filter(|xml| xml.contains(&b'\r')) {
            *response.body_mut() = String::from_utf8_lossy(&xml).replace('\r', "&#13;").into();
        }
        response.map(|body| BodyExt::map_err(body, |error| ErrorKind::Io.because(error)).boxed_unsync())
    }
}

#[async_trait]
impl Service for Door {
    async fn answer(&self, request: Request) -> Response {
        let visit = HttpVisit::of(request.extensions()).ok().cloned();
        if request.method() != Method::OPTIONS && !request.headers().contains_key(ORIGIN) {
            return self.finish(visit.as_ref(), self.route(request).await);
        }
        let (head, body) = request.into_parts();
        let granted = Box::pin(self.buckets.cors_headers(&self.hosts, &head)).await;
        let (outcome, granted) = match granted {
            granted if head.method == Method::OPTIONS => (cors::preflight(&head, &granted), granted),
            granted => (self.route(Request::from_parts(head, body)).await, granted),
        };
        let mut response = self.finish(visit.as_ref(), outcome);
        response.headers_mut().extend(granted.unwrap_or_default());
        response
    }

    fn busy(&self) -> Response {
        self.finish(None, Err(s3_error!(SlowDown, "This node has all the connections that it takes.")))
    }
}
