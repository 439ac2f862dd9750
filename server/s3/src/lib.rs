//! The S3 door. `s3s` routes requests, checks their signatures and speaks XML; a bucket is a container of the
//! signer's account, and an object is a blob of [`wasctl_objects::blobs`].
//!
//! This file wraps `s3s`: it bounds and checks bodies on their way in (`chunks`, `checksums`), and takes forms and CORS
//! preflights aside. Once `s3s` has checked the signature, `screening` refuses what would have no effect, `admission`
//! finds the `bucket` and has the front end admit the request, and one of the `operations` carries it out.

mod admission;
mod attributes;
mod bucket;
mod checksums;
mod chunks;
mod destination;
mod errors;
mod hosts;
mod operations;
mod screening;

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
use wasctl_frontend::FrontEnd;
use wasctl_frontend::rest::RestDoor;
use wasctl_http::{Request, Response, Service, streamed};
use wasctl_proto::ErrorKind;

use crate::admission::Admission;
use crate::hosts::Hosts;
use crate::operations::{Operations, cors, forms};

/// Enough for a thousand keys to delete, or ten thousand parts with their checksums.
const MAX_XML_BYTES: usize = 4 << 20;

struct Door {
    front_end: Arc<FrontEnd>,
    hosts: Hosts,
    service: S3Service,
}

/// Buckets can be named in the path, or in the host as `BUCKET.s3.DOMAIN`.
pub fn door(front_end: Arc<FrontEnd>, domain: Option<&str>) -> Arc<dyn RestDoor> {
    let (hosts, mut config) = (Hosts::new(domain), S3Config::default());
    config.xml_max_body_size = MAX_XML_BYTES;
    let mut service = S3ServiceBuilder::new(Operations);
    service.set_config(Arc::new(StaticConfigProvider::new(config.into())));
    service.set_host(hosts.clone());
    service.set_auth(Admission(front_end.clone()));
    service.set_access(Admission(front_end.clone()));
    Arc::new(Door { front_end, hosts, service: service.build() })
}

/// `s3s` does not say why a body failed, so the cause goes to the receiver.
fn watched(body: impl Stream<Item = S3Result<Bytes>> + Send + 'static) -> (Body, Option<oneshot::Receiver<S3Error>>) {
    let (note, cause) = oneshot::channel();
    let mut note = Some(note);
    let body = body.map_err(move |error| {
        drop(note.take().map(|note| note.send(error)));
        ErrorKind::Invalid.because("the body of the request failed")
    });
    (Body::http_body_unsync(streamed(body)), Some(cause))
}

impl Door {
    async fn route(&self, request: Request) -> S3Result<HttpResponse> {
        // `s3s` would hold a whole form in memory.
        if forms::is_form(&request) {
            return Box::pin(forms::post(&self.front_end, &self.hosts, request)).await;
        }
        let (head, body) = request.into_parts();
        let is_of_bucket = || head.method == Method::PUT && self.hosts.split(&head.headers, &head.uri).1.is_empty();
        let (body, cause) = if body.is_end_stream() {
            (Body::empty(), None)
        } else if (screening::brings_settings(&head) || is_of_bucket()) && !chunks::is_chunked(&head.headers) {
            // Nothing is read until `s3s` has checked the signature, and asks for it.
            let promised = checksums::Promised::by(&head.headers)?;
            let checked = async move {
                let whole = body.whole(MAX_XML_BYTES).await.map_err(errors::broken)?;
                promised.check_whole(&whole).and_then(|()| screening::check_xml(&whole)).map(|()| whole)
            };
            watched(stream::once(checked))
        } else {
            watched(chunks::bounded(&head.headers, body).map_err(errors::broken))
        };
        let is_head = head.method == Method::HEAD;
        let answered = self.service.call(http::Request::from_parts(head, body)).await;
        if let Some(Ok(Some(error))) = cause.map(|mut cause| cause.try_recv()) {
            return Err(error);
        }
        let mut response = answered.map_err(|error| s3_error!(InternalError, "{error:?}"))?;
        if is_head && response.status() == StatusCode::OK && response.headers().contains_key(CONTENT_RANGE) {
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
        }
        Ok(response)
    }

    /// For a request from a page of another origin.
    async fn answer_with_cors(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let granted = cors::granted(&self.front_end, &self.hosts, &head).await;
        let mut response = finish(match head.method {
            Method::OPTIONS => cors::preflight(&head, &granted),
            _ => self.route(Request::from_parts(head, body)).await,
        });
        response.headers_mut().extend(granted.unwrap_or_default());
        response
    }
}

fn finish(outcome: S3Result<HttpResponse>) -> Response {
    let mut response = outcome.or_else(S3Error::to_http_response).unwrap_or_else(|_| {
        let mut response = HttpResponse::default();
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
        response
    });
    // An object is always a stream, so a body that is at hand is XML.
    if let Some(xml) = response.body().bytes() {
        if !response.status().is_success() {
            response.extensions_mut().insert(errors::failure_in(&xml));
        }
        // Its parsers would take a bare carriage return for a line feed.
        if xml.contains(&b'\r') {
            *response.body_mut() = String::from_utf8_lossy(&xml).replace('\r', "&#13;").into();
        }
    }
    response.map(|body| BodyExt::map_err(body, |error| ErrorKind::Io.because(error)).boxed_unsync())
}

#[async_trait]
impl Service for Door {
    async fn answer(&self, request: Request) -> Response {
        if request.method() == Method::OPTIONS || request.headers().contains_key(ORIGIN) {
            return Box::pin(self.answer_with_cors(request)).await;
        }
        finish(self.route(request).await)
    }

    fn busy(&self) -> Response {
        finish(Err(s3_error!(SlowDown, "This node has all the connections that it takes.")))
    }
}
