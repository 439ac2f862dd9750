//! Times as Azure writes them.

use std::time::{Duration, UNIX_EPOCH};

use httpdate::HttpDate;
pub(crate) use wasctl_frontend::rest::http_date as http_of;
use wasctl_proto::Timestamp;
use wasctl_rows::entity::{TICK_NANOS, Type, Value};

/// The last second of the year 9999.
pub(crate) const END_OF_TIME: i64 = 253_402_300_799;
const NANOS_A_SECOND: u64 = 1_000_000_000;

pub(crate) fn seconds(time: Timestamp) -> i64 {
    (time.0 / NANOS_A_SECOND).cast_signed()
}

/// A time outside the years 1970 to 9999 is shown as the nearest within them.
pub(crate) fn http(seconds: i64) -> HttpDate {
    (UNIX_EPOCH + Duration::from_secs(seconds.clamp(0, END_OF_TIME).cast_unsigned())).into()
}

/// In seconds since 1970.
pub(crate) fn parse_http(text: &str) -> Option<i64> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok().map(|time| time.as_second())
}

/// A time outside the range of a timestamp is read as the nearest within it.
pub(crate) fn parse_http_timestamp(text: &str) -> Option<Timestamp> {
    Some(Timestamp(parse_http(text)?.max(0).cast_unsigned().saturating_mul(NANOS_A_SECOND)))
}

/// ISO 8601, with seven decimals.
pub(crate) fn iso(time: Timestamp) -> String {
    format!("{:.7}", jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or_default())
}

/// A time outside the range of a timestamp is read as the nearest within it.
pub(crate) fn parse_iso(text: &str) -> Option<Timestamp> {
    let Ok(Value::DateTime(ticks)) = Type::DateTime.parse(text) else { return None };
    Some(Timestamp(ticks.max(0).cast_unsigned().saturating_mul(TICK_NANOS.cast_unsigned())))
}
