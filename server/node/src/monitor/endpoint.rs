//! The port for metrics and health. It has connections of its own, so that it answers while the doors are full.

use async_trait::async_trait;
use http::header::{ALLOW, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use wasctl_host::metrics;
use wasctl_http::{Request, Response, Service, full};
use wasctl_proto::Secret;

use crate::Node;

pub(crate) struct Endpoint(pub(crate) Node);

impl Endpoint {
    /// How many of the process's descriptors it takes at most.
    pub(crate) const DESCRIPTORS: usize = 72;

    fn has_key(&self, request: &Request) -> bool {
        let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        header.and_then(|header| header.split_once(' ')).is_some_and(|(scheme, key)| {
            scheme.eq_ignore_ascii_case("bearer") && Secret::new(key.trim()) == self.0.monitor.key
        })
    }
}

#[async_trait]
impl Service for Endpoint {
    async fn answer(&self, request: Request) -> Response {
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return with(plain(StatusCode::METHOD_NOT_ALLOWED, "use GET\n"), ALLOW, "GET, HEAD");
        }
        let (path, has_key) = (request.uri().path().to_owned(), self.has_key(&request));
        match path.as_str() {
            "/health/alive" => plain(StatusCode::OK, "alive\n"),
            "/health/ready" if self.0.is_ready().await => plain(StatusCode::OK, "ready\n"),
            "/health/ready" => plain(StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
            "/metrics" if has_key => {
                with(plain(StatusCode::OK, self.0.metrics().await), CONTENT_TYPE, metrics::CONTENT_TYPE)
            }
            "/metrics" => {
                let refusal = "this needs the metrics key as a bearer token; see `wasctl metrics config`\n";
                with(plain(StatusCode::UNAUTHORIZED, refusal), WWW_AUTHENTICATE, "Bearer")
            }
            _ => plain(StatusCode::NOT_FOUND, "this port has /metrics, /health/alive and /health/ready\n"),
        }
    }

    fn busy(&self) -> Response {
        plain(StatusCode::SERVICE_UNAVAILABLE, "too many connections\n")
    }
}

fn plain(status: StatusCode, text: impl Into<bytes::Bytes>) -> Response {
    let mut response = Response::new(full(text));
    *response.status_mut() = status;
    with(with(response, CONTENT_TYPE, "text/plain; charset=utf-8"), CACHE_CONTROL, "no-store")
}

fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
