//! The case of header names, which Azure keeps for the names of metadata.
//!
//! hyper records it in a private extension of a request, and obeys the same extension of a response, so that
//! a proxy can pass it on. The only way to read or make one is to have hyper write or parse a message, which
//! these functions do in memory.

use std::convert::Infallible;
use std::sync::OnceLock;

use http::{Extensions, HeaderMap};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use crate::full;

/// The names of `headers`, as they were spelt in the request that has these `extensions`.
pub async fn of(extensions: &Extensions, headers: &HeaderMap) -> Vec<String> {
    let (_, written) = exchange("", extensions, headers).await;
    let names = written.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b':').next());
    names
        .filter_map(|name| str::from_utf8(name).ok())
        .filter(|name| headers.contains_key(*name))
        .map(Into::into)
        .collect()
}

/// The extensions that make a response spell these names as they are given. Each has to be a valid name.
pub async fn keeping(names: impl Iterator<Item = impl AsRef<str>>) -> Extensions {
    let lines: String = names.map(|name| format!("{}: \r\n", name.as_ref())).collect();
    exchange(&lines, &Extensions::new(), &HeaderMap::new()).await.0
}

/// Answers a request that has these header `lines`. Yields the request's extensions, and the response as text.
async fn exchange(lines: &str, extensions: &Extensions, headers: &HeaderMap) -> (Extensions, Vec<u8>) {
    let (request, mut written, parsed) = (format!("GET / HTTP/1.1\r\n{lines}\r\n"), Vec::new(), OnceLock::new());
    let answer = |request: http::Request<_>| {
        parsed.get_or_init(|| request.into_parts().0.extensions);
        let mut response = http::Response::new(full(""));
        (*response.extensions_mut(), *response.headers_mut()) = (extensions.clone(), headers.clone());
        std::future::ready(Ok::<_, Infallible>(response))
    };
    let mut http = http1::Builder::new();
    http.half_close(true).keep_alive(false).preserve_header_case(true).max_headers(lines.lines().count() + 1);
    let stream = TokioIo::new(tokio::io::join(request.as_bytes(), &mut written));
    http.serve_connection(stream, service_fn(answer)).await.ok();
    (parsed.into_inner().unwrap_or_default(), written)
}
