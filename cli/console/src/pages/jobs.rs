//! Long work: what runs, and what has lately ended.

use std::time::Duration;

use maud::{Markup, html};
use wasctl_proto::api::{JobInfo, JobState, ShowJob};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::parts::{Tone, actions, badge, bar, card, command, empty, facts, heading, last_known, prose, table};
use crate::format;
use crate::query::link;
use crate::source::Source;

pub(super) async fn list(source: &Source) -> Markup {
    let rows = |jobs: &[JobInfo]| {
        html! {
            @for job in jobs {
                tr {
                    td.number { (job.id) }
                    (cells(job))
                    td.text { (prose(&job.stage)) }
                    td {
                        @if job.state() == JobState::Running {
                            (command(source, &["job", "cancel", &job.id.to_string()]))
                        }
                    }
                }
            }
        }
    };
    let jobs = last_known(&source.jobs().await, |jobs| match jobs.is_empty() {
        true => empty("No job has been run."),
        false => table(&["#Id", "Job", "State", "Progress", "Started", "Stage", ""], rows(jobs)),
    });
    html! {
        (card("Jobs", "The latest first", jobs))
        (actions(source, &[
            ("Rebuild missing copies", &["repair"]),
            ("Read every copy back", &["scrub"]),
            ("Free the space of deleted data", &["gc"]),
            ("Check every layer", &["fsck"]),
        ]))
    }
}

pub(super) fn briefly<'a>(jobs: impl Iterator<Item = &'a JobInfo>) -> Markup {
    table(&["Job", "State", "Progress", "Started"], html! { @for job in jobs { tr { (cells(job)) } } })
}

fn cells(job: &JobInfo) -> Markup {
    let (tone, word) = state(job);
    html! {
        td.text { a href=(link("job", job.id)) { bdi { (job.title) } } }
        td { (badge(tone, word)) }
        td { (progress(job)) }
        td { (format::ago(Timestamp(job.started))) }
    }
}

fn progress(job: &JobInfo) -> Markup {
    let (done, total) = if job.state() == JobState::Done { (1, 1) } else { (job.done, job.total) };
    bar(state(job).0, done as f64, total as f64)
}

fn state(job: &JobInfo) -> (Tone, &'static str) {
    match job.state() {
        JobState::Running if job.stalled_millis.is_some() => (Tone::Warning, "stalled"),
        JobState::Running => (Tone::Busy, "running"),
        JobState::Cancelling => (Tone::Warning, "cancelling"),
        JobState::Done => (Tone::Good, "done"),
        JobState::Failed => (Tone::Bad, "failed"),
        JobState::Cancelled => (Tone::Plain, "cancelled"),
    }
}

pub(super) async fn one(source: &Source, id: &str) -> Result<Markup> {
    let number = id.parse().map_err(|_| ErrorKind::NotFound.because(format_args!("there is no job {id}")))?;
    let (job, id) = (source.ask(ShowJob { id: number }).await?, &number.to_string());
    let (tone, word) = state(&job);
    let lasted = Duration::from_nanos(job.ended.unwrap_or(format::now().0).saturating_sub(job.started));
    let about = facts(&[
        ("Stage", &prose(&job.stage)),
        ("Progress", &progress(&job)),
        ("Steps", &format!("{} of {}, of which {} failed", job.done, job.total, job.failed)),
        ("Bytes", &format::size(job.bytes)),
        ("Started", &format::time(Timestamp(job.started), "%F %T UTC")),
        (if job.ended.is_some() { "Took" } else { "So far" }, &format::span(lasted)),
    ]);
    let deeds: [(_, &[_]); 3] = [
        ("Show it", &["job", "show", id]),
        ("Wait for it", &["job", "wait", id]),
        ("Cancel it", &["job", "cancel", id]),
    ];
    Ok(html! {
        (heading(&format!("Job {id}: {}", job.title), badge(tone, word)))
        div.pair { (card("Job", "", about)) (actions(source, &deeds[..if job.ended.is_some() { 1 } else { 3 }])) }
        @if !job.findings.is_empty() {
            (card("Findings", "", html! { ul.findings { @for finding in &job.findings { li { (prose(finding)) } } } }))
        }
    })
}
