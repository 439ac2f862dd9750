//! The eight types of a property: their names, their text and their order.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
use jiff::fmt::temporal::Pieces;
use uuid::Uuid;
use wasctl_proto::{Error, Result};

use super::Value;
use crate::{invalid, quoted};

pub const TICK_NANOS: i64 = 100;
const TICKS_A_SECOND: i64 = 10_000_000;
const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// The years 1601 to 9999.
const TICKS: std::ops::Range<i64> = -11_644_473_600 * TICKS_A_SECOND..253_402_300_800 * TICKS_A_SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Boolean,
    Int32,
    Int64,
    Double,
    DateTime,
    Guid,
    Binary,
}

impl Type {
    const ALL: [Self; 8] =
        [Self::String, Self::Boolean, Self::Int32, Self::Int64, Self::Double, Self::DateTime, Self::Guid, Self::Binary];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Boolean(_) => Self::Boolean,
            Value::Int32(_) => Self::Int32,
            Value::Int64(_) => Self::Int64,
            Value::Double(_) => Self::Double,
            Value::DateTime(_) => Self::DateTime,
            Value::Guid(_) => Self::Guid,
            Value::Binary(_) => Self::Binary,
        }
    }

    /// The type of a number that names none: the narrowest that its spelling allows.
    pub(crate) fn of_number(number: &str) -> Self {
        match number.parse::<i32>() {
            Ok(_) => Self::Int32,
            Err(_) if number.contains(['.', 'e', 'E']) => Self::Double,
            Err(_) => Self::Int64,
        }
    }

    /// Reads what [`to_text`] writes.
    pub fn parse(self, text: &str) -> Result<Value> {
        let (value, form) = match self {
            Self::String => return Ok(Value::String(text.into())),
            Self::Boolean => (text.to_ascii_lowercase().parse().ok().map(Value::Boolean), "true or false"),
            Self::Int32 => (text.parse().ok().map(Value::Int32), "a whole number that fits in 32 bits"),
            Self::Int64 => (text.parse().ok().map(Value::Int64), "a whole number that fits in 64 bits"),
            Self::Double => (parse_double(text).map(Value::Double), "a number such as -1234.5 or 6e23"),
            Self::DateTime => {
                (parse_time(text).map(Value::DateTime), "a time from 1601 on, such as 2027-01-31T12:00:00Z")
            }
            Self::Guid => {
                let guid = Uuid::try_parse(text).ok().map(|guid| Bytes::copy_from_slice(guid.as_bytes()));
                (guid.map(Value::Guid), "32 hexadecimal digits, grouped 8-4-4-4-12")
            }
            Self::Binary => (STANDARD.decode(text).ok().map(|bytes| Value::Binary(bytes.into())), "base64"),
        };
        value.ok_or_else(|| invalid(format_args!("{} is no {self}, which is {form}", quoted(text))))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Edm.{self:?}")
    }
}

impl FromStr for Type {
    type Err = Error;

    /// In any case, and with or without "Edm.".
    fn from_str(name: &str) -> Result<Self> {
        let bare = name
            .split_at_checked(4)
            .filter(|(start, _)| start.eq_ignore_ascii_case("Edm."))
            .map_or(name, |(_, bare)| bare);
        Self::ALL.into_iter().find(|known| format!("{known:?}").eq_ignore_ascii_case(bare)).ok_or_else(|| {
            invalid(format_args!(
                "{} is no type; use one of {}",
                quoted(name),
                Self::ALL.map(|known| known.to_string()).join(", ")
            ))
        })
    }
}

/// A number that is too large is refused, rather than read as infinity.
fn parse_double(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() || !text.contains(|digit: char| digit.is_ascii_digit()))
}

/// A time with no offset is in UTC.
fn parse_time(text: &str) -> Option<i64> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN));
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    let nanos = (local.duration_since(EPOCH) - SignedDuration::from_secs(offset.into())).as_nanos();
    i64::try_from(nanos.div_euclid(TICK_NANOS.into())).ok().filter(|ticks| TICKS.contains(ticks))
}

pub fn to_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Int32(number) => number.to_string(),
        Value::Int64(number) => number.to_string(),
        Value::Double(f64::INFINITY) => "Infinity".into(),
        Value::Double(f64::NEG_INFINITY) => "-Infinity".into(),
        Value::Double(number) => format!("{number:?}"),
        Value::DateTime(ticks) => {
            let since = SignedDuration::new(ticks / TICKS_A_SECOND, (ticks % TICKS_A_SECOND * TICK_NANOS) as i32);
            format!("{}Z", EPOCH.saturating_add(since))
        }
        Value::Guid(bytes) => Uuid::from_slice(bytes).map_or_else(|_| hex::encode(bytes), |guid| guid.to_string()),
        Value::Binary(bytes) => STANDARD.encode(bytes),
    }
}

/// The Timestamp property of an entity with this timestamp.
pub fn timestamp_value(timestamp: u64) -> Value {
    Value::DateTime((timestamp / TICK_NANOS.cast_unsigned()).cast_signed())
}

pub(super) fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Guid(bytes) | Value::Binary(bytes) => bytes.len(),
        Value::Boolean(_) => 1,
        Value::Int32(_) => 4,
        Value::Int64(_) | Value::Double(_) | Value::DateTime(_) => 8,
    }
}

pub(super) fn is_valid(value: &Value) -> bool {
    match value {
        Value::DateTime(ticks) => TICKS.contains(ticks),
        Value::Guid(bytes) => bytes.len() == 16,
        _ => true,
    }
}

/// Numbers compare by their exact values, whatever their types. Other values compare only within a type.
pub fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    match (one, other) {
        (Value::Int32(one), _) => compare(&Value::Int64((*one).into()), other),
        (_, Value::Int32(other)) => compare(one, &Value::Int64((*other).into())),
        (Value::Int64(one), Value::Int64(other)) | (Value::DateTime(one), Value::DateTime(other)) => {
            Some(one.cmp(other))
        }
        (Value::Double(one), Value::Double(other)) => one.partial_cmp(other),
        // Rounding can only make the two seem equal, and then the double is a whole number.
        (Value::Int64(one), Value::Double(other)) => {
            (*one as f64).partial_cmp(other).map(|order| order.then(i128::from(*one).cmp(&(*other as i128))))
        }
        (Value::Double(_), Value::Int64(_)) => compare(other, one).map(Ordering::reverse),
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        (Value::Boolean(one), Value::Boolean(other)) => Some(one.cmp(other)),
        (Value::Guid(one), Value::Guid(other)) | (Value::Binary(one), Value::Binary(other)) => Some(one.cmp(other)),
        _ => None,
    }
}
