//! What a copy tells while it runs, and at its end.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use indicatif::ProgressBar;
use parking_lot::Mutex;
use wasctl_copy::{Deed, Event};

use crate::exit::Exit;
use crate::output::{Output, Record, Size, note};
use crate::progress;

pub(in crate::commands) struct Report {
    bar: ProgressBar,
    start: Instant,
    is_verbose: bool,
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
    pub(in crate::commands) fn new(is_dry: bool, is_verbose: bool) -> Self {
        let tally = Tally { plan: is_dry.then(Vec::new), ..Tally::default() }.into();
        Self { bar: progress::bytes(Some(0)), start: Instant::now(), is_verbose, tally }
    }

    fn note(&self, text: String) {
        self.bar.suspend(|| note(text));
    }

    pub(in crate::commands) fn take(&self, event: Event<'_>) {
        let mut tally = self.tally.lock();
        match event {
            Event::Found(bytes) => self.bar.inc_length(bytes),
            Event::Moved(bytes) => self.bar.inc(bytes),
            Event::Unchanged => tally.unchanged += 1,
            Event::Did(deed, path, bytes) => {
                *tally.deeds.entry(deed).or_default() += 1;
                tally.bytes = tally.bytes.saturating_add(bytes);
                tally.plan.iter_mut().for_each(|plan| plan.push((shown(path), deed, bytes)));
                if self.is_verbose {
                    self.note(format!("{} {}", verb(deed), shown(path)));
                }
            }
            Event::Skipped(path, reason) => {
                tally.skipped += 1;
                self.note(format!("Skipping {}: {reason}.", shown(path)));
            }
            Event::Failed(path, error) => {
                tally.failed += 1;
                self.note(format!("error: {}: {error}", shown(path)));
            }
        }
    }

    pub(in crate::commands) fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub(in crate::commands) fn output_as(&self, done: &str) -> Output {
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
        let sentence = format!(
            "{done} {copied} {} ({}) in {time:.1?}{rest}.",
            if copied == 1 { "file" } else { "files" },
            Size(bytes)
        );
        let facts = Record::new().with("copied", copied).with("bytes", Size(bytes)).with("seconds", time);
        Output::said(sentence, others.into_iter().fold(facts, |facts, (name, count)| facts.with(name, count)))
            .with_exit(exit)
    }
}
