//! Which visits leave lines in the logs: those that fail, and those that are slow.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_host::{Host, REQUEST_LOG};
use wasctl_proto::traced_now;

use super::{Class, Outcome, Report, Resource};

/// A request is slow if its reply takes this long, and as long again for each so many bytes that it brings.
const SLOW: Duration = Duration::from_secs(1);
const SLOWEST_BYTES_A_SECOND: f64 = (4 << 20) as f64;
/// Each has a cost on every node that it touched.
const LOGGED_A_SECOND: u64 = 100;

/// Each kind has an allowance of its own, so that a flood of one hides none of another.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// By the stamp's doing.
    Broken,
    Slow,
    /// For what it asks.
    Failed,
    /// For who asks.
    Refused,
    Throttled,
}

#[derive(Default)]
pub(crate) struct Recorder([Mutex<Allowance>; Kind::Throttled as usize + 1]);

#[derive(Default)]
struct Allowance {
    since: Option<Instant>,
    asked: u64,
}

impl Allowance {
    /// None if it is used up, and otherwise how many were left out before this one.
    fn take(&mut self) -> Option<u64> {
        let mut skipped = 0;
        if self.since.is_none_or(|since| since.elapsed() >= Duration::from_secs(1)) {
            skipped = self.asked.saturating_sub(LOGGED_A_SECOND);
            *self = Self { since: Some(Instant::now()), asked: 0 };
        }
        self.asked += 1;
        (self.asked <= LOGGED_A_SECOND).then_some(skipped)
    }
}

impl Recorder {
    pub(super) fn record(&self, host: &Host, report: &Report) {
        // A visit also ends when its node does.
        let Some((kind, trace)) = kind_of(report).zip(report.trace).filter(|_| !host.is_stopped()) else { return };
        if let Some(skipped) = self.0[kind as usize].lock().take() {
            traced_now(Some(trace), || log(kind, report, skipped));
            host.expose(trace);
        }
    }
}

fn kind_of(report: &Report) -> Option<Kind> {
    match report.outcome {
        _ if report.cut_short.is_some() => Some(Kind::Broken),
        Outcome::Broken => Some(Kind::Broken),
        Outcome::Retry if report.error.is_some() || report.status.is_some() => Some(Kind::Broken),
        Outcome::Failed if !report.is_routine => Some(Kind::Failed),
        Outcome::Refused => Some(Kind::Refused),
        Outcome::Throttled => Some(Kind::Throttled),
        _ => is_slow(report).then_some(Kind::Slow),
    }
}

fn is_slow(report: &Report) -> bool {
    let is_meant_to_wait = || match &report.ask {
        _ if report.http.is_some() => false,
        Some(ask) => ask.class == Class::Upkeep || report.may_await_messages(),
        None => true,
    };
    report.latency >= SLOW
        && report.latency >= SLOW.mul_f64(1.0 + report.bytes_in as f64 / SLOWEST_BYTES_A_SECOND)
        && !is_meant_to_wait()
}

/// Neither a query nor a header is logged, since either may hold a signature. Nor is the reason that a stranger was
/// given, which may quote them.
fn log(kind: Kind, report: &Report, skipped: u64) {
    let (holder, ask, http) = (report.holder.as_ref(), report.ask.as_ref(), report.http.as_ref());
    let mut error = report.cut_short.as_deref().or(report.error.as_deref());
    if holder.is_none() && http.is_some() && kind != Kind::Broken {
        error = error.and_then(|error| error.split(':').next());
    }
    let resource = ask.and_then(|ask| match &ask.resource {
        Resource::Container(name) | Resource::Table(name) | Resource::Queue(name) => Some(name.clone()),
        Resource::Numbered(number) => Some(format!("#{number}")),
        Resource::Account => None,
    });
    macro_rules! line {
        ($level:ident, $message:literal) => {
            tracing::$level!(
                target: REQUEST_LOG,
                door = report.entrance.label(),
                account = holder.map(|holder| &holder.account.name),
                key = holder.and_then(|holder| holder.key.as_ref()).map(|key| &key.name),
                operation = ask.map(|ask| ask.operation),
                resource,
                method = http.map(|http| http.method.as_str()),
                path = http.map(|http| http.uri.path()),
                client = http.and_then(|http| http.client).map(tracing::field::display),
                status = report.status,
                error,
                took_ms = report.latency.as_micros() as f64 / 1000.0,
                skipped = (skipped > 0).then_some(skipped),
                $message
            )
        };
    }
    match kind {
        Kind::Broken => line!(warn, "a request failed"),
        Kind::Slow => line!(info, "a request was slow"),
        Kind::Failed => line!(info, "a request failed"),
        Kind::Refused => line!(info, "a request was refused"),
        Kind::Throttled => line!(info, "a request was throttled"),
    }
}
