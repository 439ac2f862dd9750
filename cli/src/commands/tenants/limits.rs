//! The limits of an account or a group: their flags, and how they are shown.

use wasctl_proto::api::{LimitInfo, LimitKind, SetLevel};

use crate::input;
use crate::output::{Record, Size, Value};

/// None lifts it.
#[derive(Clone, Copy)]
struct Level(Option<u64>);

fn size(text: &str) -> Result<Level, &'static str> {
    if text == "none" { Ok(Level(None)) } else { input::size(text).map(Some).map(Level) }
}

fn count(text: &str) -> Result<Level, &'static str> {
    let whole = || text.parse().map_err(|_| "write a whole number, or \"none\"");
    if text == "none" { Ok(Level(None)) } else { whole().map(Some).map(Level) }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits (\"none\" lifts one)")]
pub(crate) struct Limits {
    /// The most bytes stored. An account has 100TB unless it is given another quota
    #[arg(long, value_name = "SIZE", value_parser = size)]
    quota: Option<Level>,
    /// The most files, blobs, entities and messages stored
    #[arg(long, value_name = "N", value_parser = count)]
    max_objects: Option<Level>,
    /// The most requests a minute
    #[arg(long, value_name = "N", value_parser = count)]
    max_requests: Option<Level>,
    /// The most bytes written a minute
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_bytes_in: Option<Level>,
    /// The most bytes read a minute
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_bytes_out: Option<Level>,
    /// Warn from this many bytes stored
    #[arg(long, value_name = "SIZE", value_parser = size)]
    warn_quota: Option<Level>,
    /// Warn from this many objects stored
    #[arg(long, value_name = "N", value_parser = count)]
    warn_objects: Option<Level>,
    /// Warn from this many requests a minute
    #[arg(long, value_name = "N", value_parser = count)]
    warn_requests: Option<Level>,
    /// Warn from this many bytes written a minute
    #[arg(long, value_name = "SIZE", value_parser = size)]
    warn_bytes_in: Option<Level>,
    /// Warn from this many bytes read a minute
    #[arg(long, value_name = "SIZE", value_parser = size)]
    warn_bytes_out: Option<Level>,
}

impl Limits {
    pub(super) fn levels(&self) -> Vec<SetLevel> {
        let flags = [
            (LimitKind::StoredBytes, self.quota, self.warn_quota),
            (LimitKind::Objects, self.max_objects, self.warn_objects),
            (LimitKind::Requests, self.max_requests, self.warn_requests),
            (LimitKind::BytesIn, self.max_bytes_in, self.warn_bytes_in),
            (LimitKind::BytesOut, self.max_bytes_out, self.warn_bytes_out),
        ];
        let set = |kind: LimitKind, is_hard, Level(level)| SetLevel { kind: kind.into(), is_hard, level };
        let both = |(kind, hard, warning): (_, Option<_>, Option<_>)| {
            [hard.map(|level| set(kind, true, level)), warning.map(|level| set(kind, false, level))]
        };
        flags.into_iter().flat_map(both).flatten().collect()
    }
}

/// Adds the quota, and a table of all limits.
pub(super) fn shown(record: Record, limits: &[LimitInfo]) -> Record {
    let row = |limit: &LimitInfo| {
        let (name, is_size) = match limit.kind() {
            LimitKind::StoredBytes => ("stored_bytes", true),
            LimitKind::Objects => ("objects", false),
            LimitKind::Requests => ("requests_a_minute", false),
            LimitKind::BytesIn => ("bytes_in_a_minute", true),
            LimitKind::BytesOut => ("bytes_out_a_minute", true),
        };
        let amount = |amount: Option<u64>| if is_size { Value::from(amount.map(Size)) } else { amount.into() };
        Record::new()
            .with("limit", name)
            .with("used", amount(limit.used))
            .with("warning", amount(limit.warning))
            .with("hard", amount(limit.hard))
    };
    let quota = limits.iter().find(|limit| limit.kind() == LimitKind::StoredBytes).and_then(|limit| limit.hard);
    record.with("quota", quota.map(Size)).detail("limits", limits.iter().map(row).collect::<Value>())
}
