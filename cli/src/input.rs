//! What people type or pipe in: answers, sizes, times, names and text.

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::output::printable;

/// The flag of every command that destroys data.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Consent {
    /// Do not ask first. Needed where standard input is not a terminal
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// `deed` completes the sentence "This will ...".
    pub(crate) fn ask(self, deed: &str) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            return Err(ErrorKind::Invalid.because(format_args!("this would {deed}; add --yes to go ahead")));
        }
        write!(io::stderr(), "This will {}. Go ahead? [y/N] ", printable(deed))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(ErrorKind::Io.because("not confirmed, so nothing was changed")),
        }
    }
}

/// The flag of every `create`.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct IfNotExists {
    /// Succeed if it exists already
    #[arg(long)]
    if_not_exists: bool,
}

impl IfNotExists {
    pub(crate) const SET: Self = Self { if_not_exists: true };

    /// For a `create` that has found `subject` to be there.
    pub(crate) fn excuse(self, subject: &str) -> Result<()> {
        self.created::<()>(Err(ErrorKind::Exists.because(format_args!("{subject} exists already")))).map(drop)
    }

    /// Whether `creation` made something new.
    pub(crate) fn created<T>(self, creation: Result<T>) -> Result<bool> {
        match creation {
            Ok(_) => Ok(true),
            Err(error) if error.kind == ErrorKind::Exists && self.if_not_exists => Ok(false),
            Err(error) => Err(error),
        }
    }
}

/// The flags that narrow a search to a span of time.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Window {
    /// From this long ago, such as 10m, or from this time, such as 2027-01-31 or 2027-01-31T09:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<jiff::Timestamp>,
    /// Up to this long ago, or to this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<jiff::Timestamp>,
}

impl Window {
    /// Its start and its end.
    pub(crate) fn bounds(self) -> Result<[Option<jiff::Timestamp>; 2]> {
        if self.since.zip(self.until).is_some_and(|(since, until)| since > until) {
            return Err(ErrorKind::Invalid.because("--since is later than --until; swap them"));
        }
        Ok([self.since, self.until])
    }
}

/// For a `set` that was given no flag.
pub(crate) fn nothing_to_set(noun: &str) -> Error {
    ErrorKind::Invalid.because(format_args!("nothing to set; see `wasctl {noun} set --help`"))
}

/// `ACCOUNT/NAME`: a container, a table or a queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InAccount {
    pub(crate) account: String,
    pub(crate) name: String,
}

impl std::str::FromStr for InAccount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim_end_matches('/').split_once('/') {
            Some((account, name)) if !account.is_empty() && !name.contains('/') => {
                Ok(Self { account: account.into(), name: name.into() })
            }
            _ => Err("write it as ACCOUNT/NAME, such as home/files"),
        }
    }
}

impl std::fmt::Display for InAccount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.account, self.name)
    }
}

/// The name of a stamp, node, rack or the like. It is safe as a file name and in a list with commas.
pub(crate) fn name(text: &str) -> Result<String, &'static str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.len() <= 63 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(allowed) {
        return Ok(text.into());
    }
    Err("a name is up to 63 letters, digits, hyphens, dots and underscores, and starts with a letter or a digit")
}

pub(crate) fn domain(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.split('.').all(is_label).then(|| text.to_ascii_lowercase()).ok_or("write it such as storage.example.org")
}

pub(crate) fn size(text: &str) -> Result<u64, &'static str> {
    match text.trim().parse() {
        // The parser saturates.
        Ok(ByteSize(u64::MAX)) => Err("a size has to be under 16 EiB"),
        Ok(ByteSize(size)) => Ok(size),
        Err(_) => Err("write a size such as 512KiB, 10GiB or 1.5TB"),
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok().and_then(|span| span.try_into().ok()).ok_or("write a time with its unit, such as 90s, 15m, 2h or 30d")
}

/// How long ago, or a time, which is local unless it says otherwise.
fn moment(text: &str) -> Result<jiff::Timestamp, &'static str> {
    let ago = || jiff::Timestamp::now().checked_sub(duration(text).ok()?).ok();
    let local = || jiff::tz::TimeZone::system().to_timestamp(text.parse().ok()?).ok();
    let time = text.parse().ok().or_else(local).or_else(ago);
    time.ok_or("write how long ago, such as 10m or 2d, or a time such as 2027-01-31 or 2027-01-31T09:00Z")
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Reads at most `limit` bytes of text: UTF-8, or whatever its byte order mark says.
pub(crate) fn text(source: impl Read, limit: u64, what: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| Error::from(error).context(what))?;
    if bytes.len() as u64 > limit {
        return Err(ErrorKind::Invalid.because(format_args!("{what} is longer than {}", ByteSize(limit))));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(ErrorKind::Invalid.because(format_args!("{what} is not text; save it as UTF-8"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_are_read_as_people_write_them() {
        assert_eq!(
            ["10GiB", "1.5 TB", "4096", "2 mib"].map(size),
            [Ok(10 << 30), Ok(1_500_000_000_000), Ok(4096), Ok(2 << 20)]
        );
        assert!(["", "-1", "ten", "1,5 GB", "20EB"].map(size).iter().all(Result::is_err));
        let seconds = ["90s", "30d", "1h 30m", "2 weeks"].map(|text| duration(text).unwrap().as_secs());
        assert_eq!(seconds, [90, 30 * 86_400, 5400, 14 * 86_400]);
        assert!(["", "90", "-5s", "1 month"].map(duration).iter().all(Result::is_err));
    }
}
