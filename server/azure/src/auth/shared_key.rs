//! Shared Key and Shared Key Lite.

use std::collections::BTreeMap;

use wasctl_frontend::{FrontEnd, Holder};
use wasctl_proto::Door;

use super::{failed, signer};
use crate::call::Call;
use crate::fault::{Outcome, not_implemented};
use crate::time;

const MAX_SKEW_SECONDS: u64 = 15 * 60;
const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];
const SIGNED_BY_LITE: [&str; 3] = ["content-md5", "content-type", "date"];
/// Before this version a length of zero was signed as "0".
const EMPTY_LENGTH_SINCE: &str = "2015-02-21";

pub(super) async fn check(front_end: &FrontEnd, call: &Call, authorization: &str) -> Outcome<Holder> {
    let (is_lite, credential) = match authorization.split_once(' ') {
        Some(("SharedKey", credential)) => (false, credential),
        Some(("SharedKeyLite", credential)) => (true, credential),
        Some(("Bearer", _)) => return Err(not_implemented("bearer tokens; use the account's key or a SAS")),
        _ => return Err(failed("the Authorization header has to start with SharedKey or SharedKeyLite")),
    };
    let signature = credential.strip_prefix(&call.account).and_then(|rest| rest.strip_prefix(':'));
    let signature = signature.ok_or_else(|| failed("the Authorization header names another account than the URL"))?;
    let (date, now) =
        (call.header("x-ms-date").or(call.header("date")).unwrap_or_default(), time::seconds(front_end.now()));
    if time::parse_http(date).is_none_or(|sent| sent.abs_diff(now) > MAX_SKEW_SECONDS) {
        return Err(failed(format_args!(
            "x-ms-date has to be within 15 minutes of {}; check the clocks",
            time::http(now)
        )));
    }
    if call.door == Door::Table {
        return signer(front_end, &call.account, &[text_for_table(call, is_lite, date)], signature).await;
    }
    // Today's clients sort the headers as the service does, and older ones by their bytes.
    let mut names: Vec<_> =
        call.headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with("x-ms-")).collect();
    names.sort_by(|one, other| weights(one).cmp(weights(other)).then(other.cmp(one)));
    let mut texts = vec![text(call, is_lite, &names)];
    if !names.is_sorted() {
        names.sort();
        texts.push(text(call, is_lite, &names));
    }
    signer(front_end, &call.account, &texts, signature).await
}

/// The service's order ignores hyphens, and puts other punctuation before digits.
fn weights(name: &str) -> impl Iterator<Item = u8> {
    let weight = |byte| (0..).zip(b"!#$%&*.^_`|~+").find(|&(_, &mark)| mark == byte).map_or(byte, |(rank, _)| rank);
    name.bytes().filter(|byte| !b"-'".contains(byte)).map(weight)
}

fn text(call: &Call, is_lite: bool, own_headers: &[&str]) -> String {
    let mut text = format!("{}\n", call.method);
    for &name in if is_lite { &SIGNED_BY_LITE[..] } else { &SIGNED_HEADERS } {
        let is_left_out = |value: &&str| match name {
            "date" => call.header("x-ms-date").is_some(),
            "content-length" => {
                *value == "0" && call.header("x-ms-version").is_none_or(|own| own >= EMPTY_LENGTH_SINCE)
            }
            _ => false,
        };
        text.extend([call.header(name).filter(|value| !is_left_out(value)).unwrap_or_default(), "\n"]);
    }
    for &name in own_headers {
        let values: Vec<_> =
            call.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        text.extend([name, ":", &values.join(","), "\n"]);
    }
    if is_lite {
        return text + &short_resource(call);
    }
    text.extend(["/", &call.account, call.uri.path()]);
    let mut parameters = BTreeMap::<_, Vec<_>>::new();
    call.query.iter().for_each(|(name, value)| parameters.entry(name.as_str()).or_default().push(value.as_str()));
    for (name, mut values) in parameters {
        values.sort();
        text.extend(["\n", name, ":", &values.join(",")]);
    }
    text
}

fn text_for_table(call: &Call, is_lite: bool, date: &str) -> String {
    let ([md5, kind], resource) = (["content-md5", "content-type"].map(|name| call.header(name)), short_resource(call));
    match is_lite {
        true => [date, &resource].join("\n"),
        false => [call.method.as_str(), md5.unwrap_or_default(), kind.unwrap_or_default(), date, &resource].join("\n"),
    }
}

fn short_resource(call: &Call) -> String {
    let part = call.parameter("comp").map(|part| format!("?comp={part}")).unwrap_or_default();
    format!("/{}{}{part}", call.account, call.uri.path())
}
