//! What a copy or a restore tells while it runs, and at its end.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use indicatif::ProgressBar;
use parking_lot::Mutex;
use wasctl_copy::{Deed, Event, Listener};
use wasctl_node::counted;
use wasctl_proto::{ErrorKind, Result};

use crate::daemon::told_to_stop;
use crate::output::{Exit, Output, Record, Size, note, progress};

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Telling {
    /// List what would be done, and do nothing
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
    /// Name each path as it is done
    #[arg(long, short, conflicts_with = "dry_run")]
    verbose: bool,
    /// Print nothing but errors
    #[arg(long, short, conflicts_with_all = ["dry_run", "verbose"])]
    quiet: bool,
}

impl Telling {
    /// Shows the progress of `work` until it ends or is interrupted. `done` is the verb of the last sentence.
    pub(crate) async fn watch(self, done: &str, work: impl AsyncFnOnce(Listener) -> Result<()>) -> Result<Output> {
        let (report, interrupted) = (Arc::new(Report::new(self)), told_to_stop()?);
        let taker = report.clone();
        let listener: Listener = Box::new(move |event| taker.take(event));
        let outcome = tokio::select! {
            outcome = work(listener) => outcome,
            () = interrupted => Err(ErrorKind::Io.because("interrupted; run the same command again to go on")),
        };
        report.bar.finish_and_clear();
        outcome.map(|()| report.output_as(done))
    }
}

struct Report {
    bar: ProgressBar,
    start: Instant,
    telling: Telling,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    deeds: BTreeMap<Deed, u64>,
    bytes: u64,
    unchanged: u64,
    skipped: u64,
    failed: u64,
    /// Of a dry run.
    plan: Option<Vec<(String, Deed, u64)>>,
}

fn verb(deed: Deed) -> &'static str {
    match deed {
        Deed::Copy => "copy",
        Deed::MakeDirectory => "mkdir",
        Deed::Link => "link",
        Deed::SetStatus => "update",
        Deed::Delete => "delete",
    }
}

fn shown(path: &Path) -> String {
    if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() }
}

impl Report {
    fn new(telling: Telling) -> Self {
        let tally = Tally { plan: telling.dry_run.then(Vec::new), ..Tally::default() }.into();
        let bar = if telling.quiet { ProgressBar::hidden() } else { progress::bytes(Some(0)) };
        Self { bar, start: Instant::now(), telling, tally }
    }

    fn note(&self, text: String) {
        self.bar.suspend(|| note(text));
    }

    fn take(&self, event: Event<'_>) {
        let mut tally = self.tally.lock();
        match event {
            Event::Found(bytes) => self.bar.inc_length(bytes),
            Event::Moved(bytes) => self.bar.inc(bytes),
            Event::Unchanged => tally.unchanged += 1,
            Event::Did(deed, path, bytes) => {
                *tally.deeds.entry(deed).or_default() += 1;
                tally.bytes = tally.bytes.saturating_add(bytes);
                tally.plan.iter_mut().for_each(|plan| plan.push((shown(path), deed, bytes)));
                if self.telling.verbose {
                    self.note(format!("{} {}", verb(deed), shown(path)));
                }
            }
            Event::Skipped(path, reason) => {
                tally.skipped += 1;
                if !self.telling.quiet {
                    self.note(format!("Skipping {}: {reason}.", shown(path)));
                }
            }
            Event::Failed(path, error) => {
                tally.failed += 1;
                self.note(format!("error: {}: {error}", shown(path)));
            }
        }
    }

    fn output_as(&self, done: &str) -> Output {
        let Tally { deeds, bytes, unchanged, skipped, failed, plan } = std::mem::take(&mut *self.tally.lock());
        let exit = if failed > 0 { Exit::Failed } else { Exit::Done };
        if let Some(mut plan) = plan {
            plan.sort();
            let row = |(path, deed, bytes): (String, Deed, u64)| {
                Record::new().with("action", verb(deed)).with("size", Size(bytes)).with("path", path)
            };
            return Output::list(plan.into_iter().map(row)).with_exit(exit);
        }
        let count = |deed| deeds.get(&deed).copied().unwrap_or(0);
        let others = [
            ("directories", count(Deed::MakeDirectory)),
            ("linked", count(Deed::Link)),
            ("updated", count(Deed::SetStatus)),
            ("deleted", count(Deed::Delete)),
            ("unchanged", unchanged),
            ("skipped", skipped),
            ("failed", failed),
        ];
        let (copied, time) = (count(Deed::Copy), self.start.elapsed());
        let rest: String =
            others.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!("; {name}: {count}")).collect();
        let sentence = format!("{done} {} ({}) in {time:.1?}{rest}.", counted(copied, "file"), Size(bytes));
        let facts = Record::new().with("copied", copied).with("bytes", Size(bytes)).with("seconds", time);
        let lines = if self.telling.quiet { Vec::new() } else { vec![sentence] };
        Output::lines(lines, others.into_iter().fold(facts, |facts, (name, count)| facts.with(name, count)))
            .with_exit(exit)
    }
}
