//! The times that usage and bills are for. Months are those of UTC.

use std::ops::Range;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::Offset;
use wasctl_proto::{Error, ErrorKind, Result, Timestamp, api};

/// How finely the usage of an account can be told apart.
pub const MINUTE: Duration = Duration::from_mins(1);
/// How finely that of a container can.
pub const HOUR: Duration = Duration::from_hours(1);

pub type Span = Range<Timestamp>;

/// The start of the step that `time` is in.
pub fn floor(time: Timestamp, step: Duration) -> Timestamp {
    Timestamp(time.0 - time.0 % Timestamp(0).plus(step).0.max(1))
}

/// With no start it begins with the month that it ends in, and with no end it lasts to the end of the present month.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

impl Period {
    /// Such as `2027-01`.
    pub fn month(text: &str) -> Result<Self> {
        let first = format!("{}-01", text.trim()).parse::<Date>();
        let first = first.map_err(|_| ErrorKind::Invalid.because("write a month such as 2027-01"))?;
        month_of(midnight(first)?).map(Self::from)
    }

    /// Such as `2027-01-15`, `2027-01-15T09:30` or `2027-01-15T09:30+01:00`. One with no offset is in UTC.
    pub fn time(text: &str) -> Result<Timestamp> {
        let text = text.trim();
        let time = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse()?)).map_err(|_: jiff::Error| {
            ErrorKind::Invalid.because("write a time such as 2027-01-15, 2027-01-15T09:30 or 2027-01-15T09:30+01:00")
        });
        from_calendar(time?)
    }

    /// Both ends, which have to be multiples of `step`: a [`MINUTE`] or an [`HOUR`].
    pub fn resolve(self, now: Timestamp, step: Duration) -> Result<Span> {
        let end = self.to.map_or_else(|| month_of(now).map(|month| month.end), Ok)?;
        let last = Timestamp(end.0.saturating_sub(1));
        let start = self.from.map_or_else(|| month_of(last).map(|month| month.start), Ok)?;
        if let Some(ragged) = [start, end].into_iter().find(|&time| floor(time, step) != time) {
            let kept = if step == HOUR { "for each container by the hour" } else { "by the minute" };
            return Err(ErrorKind::Invalid.because(format_args!(
                "usage is kept {kept}, so a period cannot start or end at {}; try {}",
                on_calendar(ragged),
                on_calendar(floor(ragged, step))
            )));
        }
        if start >= end {
            return Err(ErrorKind::Invalid.because(format_args!(
                "the period would start at {} and end at {}; give it an end that is after its start",
                on_calendar(start),
                on_calendar(end)
            )));
        }
        Ok(start..end)
    }
}

impl From<Span> for Period {
    fn from(span: Span) -> Self {
        Self { from: Some(span.start), to: Some(span.end) }
    }
}

impl From<api::Period> for Period {
    fn from(period: api::Period) -> Self {
        Self { from: period.from.map(Timestamp), to: period.to.map(Timestamp) }
    }
}

impl From<Period> for api::Period {
    fn from(period: Period) -> Self {
        Self { from: period.from.map(|time| time.0), to: period.to.map(|time| time.0) }
    }
}

pub(crate) fn month_of(time: Timestamp) -> Result<Span> {
    let day = Offset::UTC.to_datetime(on_calendar(time)).date();
    let next = day.last_of_month().tomorrow().map_err(|_| out_of_range())?;
    Ok(midnight(day.first_of_month())?..midnight(next)?)
}

fn midnight(day: Date) -> Result<Timestamp> {
    from_calendar(Offset::UTC.to_timestamp(day.into()).map_err(|_| out_of_range())?)
}

/// The calendar has room for every timestamp.
pub(crate) fn on_calendar(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.0.into()).unwrap_or(jiff::Timestamp::MAX)
}

fn from_calendar(time: jiff::Timestamp) -> Result<Timestamp> {
    time.as_nanosecond().try_into().map(Timestamp).map_err(|_| out_of_range())
}

fn out_of_range() -> Error {
    ErrorKind::Invalid.because("a period has to lie between the years 1970 and 2553")
}
