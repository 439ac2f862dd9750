//! Batches: HTTP messages as the parts of a `multipart/mixed` body.

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use httparse::{EMPTY_HEADER, Header, Status};
use memchr::memmem;

use crate::fault::{Code, Fault, Outcome};
use crate::reply::Reply;

pub(crate) const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_HEADERS: usize = 64;

pub(crate) struct Part {
    headers: HeaderMap,
    body: Bytes,
}

fn malformed() -> Fault {
    Code::InvalidInput.because("a batch is a multipart/mixed body whose parts are HTTP requests")
}

fn header_map(headers: &[Header<'_>]) -> Option<HeaderMap> {
    let pair =
        |header: &Header<'_>| HeaderName::try_from(header.name).ok().zip(HeaderValue::try_from(header.value).ok());
    headers.iter().map(pair).collect()
}

fn boundary(headers: &HeaderMap) -> Option<&str> {
    let (kind, parameters) = headers.get("content-type")?.to_str().ok()?.split_once(';')?;
    let boundary = parameters.split(';').find_map(|parameter| parameter.trim().strip_prefix("boundary="))?;
    kind.trim().eq_ignore_ascii_case("multipart/mixed").then(|| boundary.trim_matches('"'))
}

/// The parts of a message, which has from one to `most`.
pub(crate) fn split(headers: &HeaderMap, body: &Bytes, most: usize) -> Outcome<Vec<Part>> {
    let delimiter = format!("--{}", boundary(headers).ok_or_else(malformed)?);
    let (mut parts, mut start) = (Vec::new(), None);
    for at in memmem::find_iter(body, &delimiter).filter(|&at| at == 0 || body[at - 1] == b'\n') {
        let after = &body[at + delimiter.len()..];
        let line_end = [&b"\r\n"[..], b"\n", b"--"].into_iter().find(|end| after.starts_with(end));
        let Some(line_end) = line_end else { continue };
        if let Some(start) = start {
            parts.push(Part::parse(body.slice(start..at)).ok_or_else(malformed)?);
        }
        let is_last = line_end == b"--";
        if parts.len() > most || is_last && parts.is_empty() {
            return Err(Code::InvalidInput.because(format_args!("this batch has to have from 1 to {most} parts")));
        }
        if is_last {
            return Ok(parts);
        }
        start = Some(at + delimiter.len() + line_end.len());
    }
    Err(malformed())
}

impl Part {
    fn parse(bytes: Bytes) -> Option<Self> {
        let mut headers = [EMPTY_HEADER; MAX_HEADERS];
        let Status::Complete((length, headers)) = httparse::parse_headers(&bytes, &mut headers).ok()? else {
            return None;
        };
        Some(Self { headers: header_map(headers)?, body: bytes.slice(length..) })
    }

    pub(crate) fn id(&self) -> Option<&str> {
        self.headers.get("content-id")?.to_str().ok()
    }

    /// Its own parts, if it is multipart itself.
    pub(crate) fn parts(&self, most: usize) -> Outcome<Option<Vec<Self>>> {
        boundary(&self.headers).map(|_| split(&self.headers, &self.body, most)).transpose()
    }

    /// The head and the body of the request that it holds.
    pub(crate) fn request(&self) -> Outcome<(Parts, Bytes)> {
        // Some clients let the line break before the next boundary also end the head.
        let (text, mut headers) = (Bytes::from([self.body.as_ref(), b"\r\n"].concat()), [EMPTY_HEADER; MAX_HEADERS]);
        let mut parsed = httparse::Request::new(&mut headers);
        let Ok(Status::Complete(length)) = parsed.parse(&text) else { return Err(malformed()) };
        let request =
            http::Request::builder().method(parsed.method.unwrap_or_default()).uri(parsed.path.unwrap_or_default());
        let (mut head, ()) = request.body(()).map_err(|_| malformed())?.into_parts();
        head.headers = header_map(parsed.headers).ok_or_else(malformed)?;
        Ok((head, text.slice_ref(text[length..].trim_ascii())))
    }
}

/// A reply as a part, which names the part that it answers.
pub(crate) fn answer(id: Option<&str>, reply: Reply) -> Vec<u8> {
    let id = id.map(|id| format!("Content-ID: {id}\r\n")).unwrap_or_default();
    let head = "Content-Type: application/http\r\nContent-Transfer-Encoding: binary";
    let mut part = format!("{head}\r\n{id}\r\nHTTP/1.1 {}\r\n", reply.status).into_bytes();
    for (name, value) in &reply.headers {
        // Some clients look for "ETag: " in the text.
        let name = if name == "etag" { "ETag" } else { name.as_str() };
        part.extend([name.as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    let length =
        if reply.body.is_empty() { String::new() } else { format!("Content-Length: {}\r\n", reply.body.len()) };
    [&part, length.as_bytes(), b"\r\n", &reply.body].concat()
}

/// The content type and the body of a message with these parts. No line of them may start with the boundary.
pub(crate) fn join(boundary: &str, parts: impl IntoIterator<Item = Vec<u8>>) -> (String, Vec<u8>) {
    let mut body = Vec::new();
    for part in parts {
        body.extend([b"--", boundary.as_bytes(), b"\r\n", &part, b"\r\n"].concat());
    }
    body.extend([b"--", boundary.as_bytes(), b"--\r\n"].concat());
    (format!("multipart/mixed; boundary={boundary}"), body)
}
