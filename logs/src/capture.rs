//! Turns what this process logs, and its panics, into lines.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fmt, panic};

use parking_lot::Mutex;
use serde_json::Value;
use tracing::callsite::Identifier;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use wasctl_proto::{ErrorKind, Result, TraceId};

use crate::line::fit;
use crate::queue::Queue;
use crate::series::Appender;
use crate::{Level, Line, Series, safe_json};

const FILTER_VARIABLE: &str = "WASCTL_LOG";
const USUAL_FILTER: &str = "warn,wasctl=info,openraft=off";
/// These log whole requests, with their signatures, so no filter turns them on.
const INDISCREET: [&str; 5] = ["s3s", "h2", "hyper", "tonic", "rustls"];
const FLUSH_LIMIT: Duration = Duration::from_secs(1);
/// So that no one complaint pushes all else out of the log. Debug lines are asked for, and not counted.
const LINES_A_SITE: u64 = 1000;
const SITE_PERIOD: Duration = Duration::from_secs(60);

static OUTLETS: OnceLock<Outlets> = OnceLock::new();

pub struct Setup {
    pub events: Series,
    /// A log of its own for the lines with this target.
    pub apart: Option<(&'static str, Series)>,
    /// Of all the files together.
    pub total_bytes: u64,
}

struct Outlets {
    events: Arc<Queue>,
    apart: Option<(&'static str, Arc<Queue>)>,
    /// Standard error gets the events too, unless it is their file.
    console: Option<Arc<Queue>>,
}

/// From now on this process logs to the files. It can be called once.
pub fn start(Setup { events, apart, total_bytes }: Setup) -> Result<()> {
    let filter = filter(env::var(FILTER_VARIABLE).ok().filter(|text| !text.is_empty()).as_deref())?;
    let share = total_bytes / (1 + u64::from(apart.is_some()));
    let to_files = |series| {
        let mut appender = Appender::new(series, share);
        Queue::start(move |line| appender.append((safe_json(line) + "\n").as_bytes()))
    };
    let to_console = || Queue::start(|line| io::stderr().write_all(format!("{} {line}\n", line.time).as_bytes()));
    let outlets = Outlets {
        console: (!events.is_standard_error()).then(to_console).transpose()?,
        apart: apart.map(|(target, series)| to_files(series).map(|queue| (target, queue))).transpose()?,
        events: to_files(events)?,
    };
    let capture = Capture { outlets: OUTLETS.get_or_init(|| outlets), sites: Mutex::default() };
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(capture).with(filter))
        .map_err(|error| ErrorKind::Io.because(error))?;
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !last_words(&panic.to_string().replace('\n', " ")) || env::var_os("RUST_BACKTRACE").is_some() {
            usual(panic);
        }
    }));
    Ok(())
}

pub(crate) fn filter(wanted: Option<&str>) -> Result<Targets> {
    let targets: Targets = wanted.unwrap_or(USUAL_FILTER).parse().map_err(|error| {
        ErrorKind::Invalid.because(format_args!("{FILTER_VARIABLE}: {error}; write it such as warn,wasctl=debug"))
    })?;
    let discreet = targets.iter().filter(|(target, _)| !INDISCREET.iter().any(|name| target.starts_with(name)));
    let filter = Targets::new().with_targets(discreet).with_targets(INDISCREET.map(|name| (name, LevelFilter::OFF)));
    Ok(filter.with_default(targets.default_level().unwrap_or(LevelFilter::WARN)))
}

/// Waits, for a second at most, until all that has been logged is written. A process has to call it before it ends.
pub fn flush() {
    let (Some(outlets), deadline) = (OUTLETS.get(), Instant::now() + FLUSH_LIMIT) else { return };
    let queues = [Some(&outlets.events), outlets.apart.as_ref().map(|(_, queue)| queue), outlets.console.as_ref()];
    queues.into_iter().flatten().for_each(|queue| queue.flush(deadline));
}

/// Logs why the process fails, whatever the filter, and flushes. Says whether standard error has it now, too.
pub fn last_words(words: &str) -> bool {
    let Some(outlets) = OUTLETS.get() else { return false };
    let request = TraceId::current().map(|id| id.to_string());
    outlets.events.push(Line { request, ..Line::new(Level::Error, "wasctl", words) });
    flush();
    outlets.console.is_none()
}

struct Capture {
    outlets: &'static Outlets,
    sites: Mutex<HashMap<Identifier, Site>>,
}

/// A place in the code that logs.
struct Site {
    since: Instant,
    lines: u64,
}

impl Site {
    /// None if it has said enough for now, and otherwise how many of its lines were left out before this one.
    fn admit(&mut self) -> Option<u64> {
        let mut skipped = 0;
        if self.since.elapsed() >= SITE_PERIOD {
            skipped = self.lines.saturating_sub(LINES_A_SITE);
            *self = Self { since: Instant::now(), lines: 0 };
        }
        self.lines += 1;
        (self.lines <= LINES_A_SITE).then_some(skipped)
    }
}

impl<S: Subscriber> Layer<S> for Capture {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let about = event.metadata();
        let level = match *about.level() {
            tracing::Level::ERROR => Level::Error,
            tracing::Level::WARN => Level::Warn,
            tracing::Level::INFO => Level::Info,
            _ => Level::Debug,
        };
        let apart = self.outlets.apart.as_ref().filter(|(target, _)| *target == about.target());
        let mut skipped = 0;
        if level > Level::Debug && apart.is_none() {
            let new = || Site { since: Instant::now(), lines: 0 };
            let Some(count) = self.sites.lock().entry(about.callsite()).or_insert_with(new).admit() else { return };
            skipped = count;
        }
        let request = TraceId::current().map(|id| id.to_string());
        let mut line = Line { request, ..Line::new(level, about.target(), "") };
        event.record(&mut Fields(&mut line));
        line.fields.extend((skipped > 0).then(|| ("skipped".into(), skipped.into())));
        if let Some((_, queue)) = apart {
            return queue.push(line);
        }
        self.outlets.console.iter().for_each(|console| console.push(line.clone()));
        self.outlets.events.push(line);
    }
}

struct Fields<'a>(&'a mut Line);

impl Fields<'_> {
    fn add(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.fields.insert(field.name().into(), value.into());
    }
}

impl Visit for Fields<'_> {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "message" { self.0.message = fit(value) } else { self.add(field, fit(value)) }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, value);
    }
}
