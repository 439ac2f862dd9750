//! The values of a result. Each knows its unit, so JSON can be exact where a table rounds.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use serde::{Serialize, Serializer};

/// Named values, in the order that they are shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record(pub(super) Vec<Field>);

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) name: Cow<'static, str>,
    pub(super) value: Value,
    pub(super) in_lists: bool,
}

impl Record {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        self.0.push(Field { name: name.into(), value: value.into(), in_lists: true });
        self
    }

    /// A field that JSON and a single record show, but that gets no column in a list.
    pub(crate) fn detail(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.push(Field { name: name.into(), value: value.into(), in_lists: false });
        self
    }
}

/// A number of bytes: exact in JSON, rounded in a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size(pub(crate) u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        ByteSize(self.0).display().iec().fmt(f)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Plain(serde_json::Value),
    Size(Size),
    Time(jiff::Timestamp),
    /// Seconds in JSON.
    Span(Duration),
    List(Vec<Value>),
    Record(Record),
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::Plain(value.into())
            }
        }
    )*};
}

plain!(bool, u32, u64, usize, &str, String, serde_json::Value);

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Path> for Value {
    fn from(path: &Path) -> Self {
        path.display().to_string().into()
    }
}

impl From<Size> for Value {
    fn from(size: Size) -> Self {
        Self::Size(size)
    }
}

impl From<jiff::Timestamp> for Value {
    fn from(time: jiff::Timestamp) -> Self {
        Self::Time(time)
    }
}

impl From<wasctl_proto::Timestamp> for Value {
    fn from(time: wasctl_proto::Timestamp) -> Self {
        jiff::Timestamp::from_nanosecond(time.0.into()).ok().into()
    }
}

impl From<wasctl_proto::api::FileTime> for Value {
    fn from(time: wasctl_proto::api::FileTime) -> Self {
        jiff::Timestamp::new(time.seconds, time.nanos as i32).ok().into()
    }
}

impl From<Duration> for Value {
    fn from(span: Duration) -> Self {
        Self::Span(span)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Plain(serde_json::Value::Null), Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(values: Vec<T>) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|field| (&field.name, &field.value)))
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Plain(value) => value.serialize(serializer),
            Self::Size(size) => size.0.serialize(serializer),
            Self::Time(time) => serializer.collect_str(time),
            Self::Span(span) if span.subsec_nanos() == 0 => span.as_secs().serialize(serializer),
            Self::Span(span) => span.as_secs_f64().serialize(serializer),
            Self::List(values) => values.serialize(serializer),
            Self::Record(record) => record.serialize(serializer),
        }
    }
}
