//! An answer while it is being put together. It becomes a response, or a part of the answer to a batch.

use std::fmt::Display;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use wasctl_frontend::rest::Failure;
use wasctl_http::{Response, ResponseBody, full, spelling};

use crate::metadata;

pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// In the place of `body`.
    stream: Option<ResponseBody>,
    /// The names of the headers that are not all in lower case.
    spellings: Vec<String>,
    pub(crate) failure: Option<Box<Failure>>,
}

impl Reply {
    pub(crate) fn new(status: u16) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers = HeaderMap::with_capacity(8);
        Self { status, headers, body: Bytes::new(), stream: None, spellings: Vec::new(), failure: None }
    }

    /// A value that no header can hold, such as one with a line break, is left out.
    pub(crate) fn with(self, name: &'static str, value: impl Display) -> Self {
        self.with_text(name, value.to_string())
    }

    pub(crate) fn with_text(mut self, name: &'static str, value: String) -> Self {
        if let Ok(value) = HeaderValue::try_from(value) {
            self.headers.insert(name, value);
        }
        self
    }

    pub(crate) fn with_some(self, name: &'static str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |reply, value| reply.with(name, value))
    }

    pub(crate) fn with_metadata(mut self, metadata: &[(String, String)]) -> Self {
        for (name, value) in metadata {
            let spelling = format!("{}{name}", metadata::PREFIX);
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(&spelling), HeaderValue::try_from(value)) {
                self.spellings.extend((name.as_str() != spelling).then_some(spelling));
                self.headers.insert(name, value);
            }
        }
        self
    }

    pub(crate) fn body(self, content_type: impl Display, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self.with("content-type", content_type) }
    }

    pub(crate) fn xml(self, document: String) -> Self {
        self.body("application/xml", document)
    }

    pub(crate) fn stream(self, body: ResponseBody) -> Self {
        Self { stream: Some(body), ..self }
    }

    pub(crate) async fn into_response(mut self) -> Response {
        let spellings = std::mem::take(&mut self.spellings);
        let mut response = self.into_plain_response();
        if !spellings.is_empty() {
            let spelt = Box::pin(spelling::keeping(spellings.into_iter())).await;
            response.extensions_mut().extend(spelt);
        }
        response
    }

    /// With every header's name in lower case.
    pub(crate) fn into_plain_response(self) -> Response {
        let mut response = Response::new(self.stream.unwrap_or_else(|| full(self.body)));
        (*response.status_mut(), *response.headers_mut()) = (self.status, self.headers);
        if let Some(failure) = self.failure {
            response.extensions_mut().insert(*failure);
        }
        response
    }
}
