//! Numbers and times, as people read them.

use std::time::Duration;

use bytesize::ByteSize;
use jiff::tz::TimeZone;
use wasctl_proto::Timestamp;

pub(crate) fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_nanosecond().try_into().unwrap_or_default())
}

pub(crate) fn size(bytes: u64) -> String {
    ByteSize(bytes).display().iec().to_string()
}

/// With commas between the thousands.
pub(crate) fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn counted(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Whole, or with one decimal if it is small.
pub(crate) fn rate(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.1}").trim_end_matches(".0").into(),
        _ => count(value.round() as u64),
    }
}

pub(crate) fn latency(millis: f64) -> String {
    match millis {
        ..1.0 => format!("{} ms", (millis * 100.0).round() / 100.0),
        ..1000.0 => format!("{} ms", rate(millis)),
        _ => format!("{} s", rate(millis / 1000.0)),
    }
}

pub(crate) fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(crate) fn ago(time: Timestamp) -> String {
    format!("{} ago", span(now().since(time)))
}

/// In UTC, as logs and bills are.
pub(crate) fn time(time: Timestamp, pattern: &str) -> String {
    calendar(time).strftime(pattern).to_string()
}

pub(crate) fn calendar(time: Timestamp) -> jiff::civil::DateTime {
    TimeZone::UTC.to_datetime(jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or_default())
}
