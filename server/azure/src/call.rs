//! The head of a request, taken apart.
//!
//! ```text
//! host-style   ACCOUNT.SERVICE.DOMAIN/COLLECTION/REST
//! path-style   HOST:PORT/ACCOUNT/COLLECTION/REST         the port says which service
//! ```
//!
//! In either, `ACCOUNT-secondary` means a secondary of the account.

use std::ops::RangeInclusive;
use std::str::FromStr;

use http::request::Parts;
use http::{Extensions, HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;
use wasctl_frontend::HttpVisit;
use wasctl_http::Peer;
use wasctl_proto::Door;
use wasctl_rows::quoted;

use crate::fault::{Code, Fault, Outcome};

const SECONDARY: &str = "-secondary";

pub(crate) struct Call {
    pub(crate) door: Door,
    pub(crate) method: Method,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) extensions: Extensions,
    pub(crate) account: String,
    pub(crate) is_secondary: bool,
    pub(crate) is_host_style: bool,
    /// A container, a queue, or a table with what follows it in brackets. Empty for the service as a whole.
    pub(crate) collection: String,
    /// A blob's name, or a path within a queue.
    pub(crate) rest: String,
    /// Decoded, with the names in lower case.
    pub(crate) query: Vec<(String, String)>,
}

fn decode(text: &str) -> Outcome<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(Into::into).map_err(|_| Code::InvalidUri.because("the URL has escapes that are not UTF-8"))
}

/// The names and values of a query string.
pub(crate) fn form(text: &str) -> Outcome<Vec<(String, String)>> {
    let pairs = text.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    pairs.map(|(name, value)| Ok((decode(&name.replace('+', " "))?, decode(&value.replace('+', " "))?))).collect()
}

fn first_segment(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

fn account_in_host(host: &str) -> Option<(String, Door)> {
    let mut labels = host.splitn(3, '.');
    let (account, service, _domain) = (labels.next()?, labels.next()?, labels.next()?);
    let mut doors = [Door::Blob, Door::Queue, Door::Table].into_iter();
    Some((account.to_ascii_lowercase(), doors.find(|door| service.eq_ignore_ascii_case(door.label()))?))
}

impl Call {
    pub(crate) fn new(door: Door, head: Parts) -> Outcome<Self> {
        let host = head.uri.host().or_else(|| head.headers.get("host")?.to_str().ok());
        let named = host.and_then(account_in_host);
        Self::at(named, door, head)
    }

    /// `named` is the account and the service, unless the path starts with the one and `door` is the other.
    pub(crate) fn at(named: Option<(String, Door)>, door: Door, head: Parts) -> Outcome<Self> {
        let Parts { method, uri, headers, extensions, .. } = head;
        let (path, is_host_style) = (uri.path().strip_prefix('/').unwrap_or_default(), named.is_some());
        let ((account, door), path) = match named {
            Some(named) => (named, path),
            None => ((decode(first_segment(path).0)?, door), first_segment(path).1),
        };
        let (account, is_secondary) = match account.strip_suffix(SECONDARY) {
            Some(account) => (account.to_owned(), true),
            None => (account, false),
        };
        let (collection, rest) = (decode(first_segment(path).0)?, decode(first_segment(path).1)?);
        if account.is_empty() || collection.is_empty() && !rest.is_empty() {
            return Err(Code::InvalidUri.because("a URL is HOST/ACCOUNT/RESOURCE or ACCOUNT.SERVICE.DOMAIN/RESOURCE"));
        }
        if headers.values().any(|value| str::from_utf8(value.as_bytes()).is_err()) {
            return Err(Code::InvalidHeaderValue.because("a header is not UTF-8"));
        }
        let mut query = form(uri.query().unwrap_or_default())?;
        query.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        Ok(Self {
            door,
            method,
            uri,
            headers,
            extensions,
            account,
            is_secondary,
            is_host_style,
            collection,
            rest,
            query,
        })
    }

    pub(crate) fn peer(&self) -> Option<&Peer> {
        self.extensions.get()
    }

    pub(crate) fn visit(&self) -> Outcome<&HttpVisit> {
        Ok(HttpVisit::of(&self.extensions)?)
    }

    pub(crate) fn host(&self) -> &str {
        self.uri.authority().map(|authority| authority.as_str()).or(self.header("host")).unwrap_or_default()
    }

    /// The URL of the account's service, with a slash at its end.
    pub(crate) fn endpoint(&self) -> String {
        let scheme = if self.peer().is_some_and(|peer| peer.is_secure) { "https" } else { "http" };
        let suffix = if self.is_secondary { SECONDARY } else { "" };
        match self.is_host_style {
            true => format!("{scheme}://{}/", self.host()),
            false => format!("{scheme}://{}/{}{suffix}/", self.host(), self.account),
        }
    }

    /// An empty one counts as absent.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok().filter(|value| !value.is_empty())
    }

    pub(crate) fn header_with<T>(&self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Outcome<Option<T>> {
        let invalid = |text| Code::InvalidHeaderValue.because(format_args!("{name} cannot be {}", quoted(text)));
        self.header(name).map(|text| parse(text).ok_or_else(|| invalid(text))).transpose()
    }

    /// An empty one counts as absent. `name` is in lower case.
    pub(crate) fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    pub(crate) fn parameter_with<T>(&self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Outcome<Option<T>> {
        let invalid =
            |text| Code::InvalidQueryParameterValue.because(format_args!("{name} cannot be {}", quoted(text)));
        self.parameter(name).map(|text| parse(text).ok_or_else(|| invalid(text))).transpose()
    }

    pub(crate) fn number_within(&self, name: &str, range: RangeInclusive<u32>) -> Outcome<Option<u32>> {
        let within = |number: i64| {
            u32::try_from(number).ok().filter(|number| range.contains(number)).ok_or_else(|| {
                let (least, most) = (range.start(), range.end());
                Code::OutOfRangeQueryParameterValue.because(format_args!("{name} is from {least} to {most}"))
            })
        };
        self.parameter_with(name, parsed)?.map(within).transpose()
    }

    /// Which of the `known` extras a listing is to have.
    pub(crate) fn includes<const N: usize>(&self, known: [&str; N]) -> Outcome<[bool; N]> {
        let parse = |list: &str| {
            list.split(',').try_fold([false; N], |mut asked, item| {
                asked[known.iter().position(|known| item.eq_ignore_ascii_case(known))?] = true;
                Some(asked)
            })
        };
        Ok(self.parameter_with("include", parse)?.unwrap_or([false; N]))
    }

    /// The method, and the part of the resource that it is about.
    pub(crate) fn operation(&self) -> (&str, &str) {
        (self.method.as_str(), self.parameter("comp").unwrap_or_default())
    }

    /// Whether it changes nothing. Get Messages hides what it gets.
    pub(crate) fn is_read(&self) -> bool {
        let peeks = || self.parameter("peekonly").and_then(truth) == Some(true);
        matches!(self.method, Method::GET | Method::HEAD)
            && (self.door != Door::Queue || self.rest.is_empty() || peeks())
    }

    pub(crate) fn unknown(&self) -> Fault {
        match self.operation() {
            (method, "") => Code::UnsupportedHttpVerb.because(format_args!("this resource takes no {method}")),
            (method, part) => Code::InvalidQueryParameterValue
                .because(format_args!("this resource takes no {method} with comp={}", quoted(part))),
        }
    }
}

pub(crate) fn parsed<T: FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

pub(crate) fn truth(text: &str) -> Option<bool> {
    parsed(&text.to_ascii_lowercase())
}

pub(crate) fn missing_header(name: &str) -> Fault {
    Code::MissingRequiredHeader.because(format_args!("this request needs the header {name}"))
}

pub(crate) fn missing_parameter(name: &str) -> Fault {
    Code::MissingRequiredQueryParameter.because(format_args!("this request needs the query parameter {name}"))
}
