//! How the stamp is, on one screen.

use maud::{Markup, html};
use wasctl_proto::api::{Health, NodeInfo, StampStatus};

use super::parts::{Tone, card, command, empty, last_known, prose, tiles};
use super::{busiest, charts, jobs, nodes, partitions};
use crate::format::{self, counted, size};
use crate::query::Query;
use crate::source::{Seen, Source};
use crate::traffic::{Range, Traffic};

const MOST_SENTENCES: usize = 12;
const MOST_JOBS: usize = 5;

pub(super) async fn page(source: &Source, query: &Query) -> Markup {
    let (status, traffic, partitions, jobs, top) = tokio::join!(
        source.status(),
        Traffic::fetch(source, None, Range::of(query)),
        source.partitions(),
        source.jobs(),
        source.top(),
    );
    let nodes = source.nodes(&status).await;
    let more = |page: &str, text: &str| html! { a href=(page) { (text) } };
    let map = last_known(&partitions, |all| partitions::map(all));
    let latest = last_known(&jobs, |all| match all.is_empty() {
        true => empty("No job has been run."),
        false => {
            let (running, ended): (Vec<_>, Vec<_>) = all.iter().partition(|job| job.ended.is_none());
            jobs::briefly(running.into_iter().chain(ended).take(MOST_JOBS))
        }
    });
    html! {
        (banner(source, &status, &nodes))
        @if let Some(current) = status.current() { (figures(current)) }
        (charts::charts(&traffic, query))
        div.pair {
            (card("Racks", more("nodes", "Nodes and disks"), nodes::racks(&nodes)))
            (card("Partitions by load", more("partitions", "All partitions"), map))
        }
        div.pair {
            (card("Busiest accounts", more("accounts", "All accounts"), last_known(&top, busiest::accounts)))
            (card("Jobs", more("jobs", "All jobs"), latest))
        }
    }
}

pub(super) fn health(status: &Seen<StampStatus>) -> (Tone, &'static str) {
    match status.current().map(StampStatus::health) {
        Some(Health::Ok) => (Tone::Good, "healthy"),
        Some(Health::Degraded) => (Tone::Warning, "degraded"),
        Some(Health::Unavailable) => (Tone::Bad, "unavailable in part"),
        None => (Tone::Bad, "unavailable"),
    }
}

fn banner(source: &Source, status: &Seen<StampStatus>, nodes: &[NodeInfo]) -> Markup {
    let (tone, word) = health(status);
    let up = nodes.iter().filter(|node| node.up).count();
    let sentences = |label: &str, sentences: &[String]| {
        html! {
            @for sentence in sentences.iter().take(MOST_SENTENCES) { dt { (label) } dd { (prose(sentence)) } }
            @if let Some(more @ 1..) = sentences.len().checked_sub(MOST_SENTENCES) {
                dt { (label) } dd { "and " (more) " more: " (command(source, &["status"])) }
            }
        }
    };
    let down = nodes.iter().find(|node| !node.up && !node.draining);
    html! {
        section #banner class=(tone) {
            h1 {
                "Stamp " (source.target.name) " is " (word) small {
                    (up) " of " (counted(nodes.len() as u64, "node")) " up"
                }
            }
            dl {
                @if let Some(error) = &status.error {
                    @if error.is_transient() && up > 0 {
                        dt { "Problem" } dd { "no leader answers; a majority of the voters has to be up" }
                    }
                    dt { "Error" } dd { (prose(&error.message)) }
                }
                @match (status.current(), &status.last) {
                    (Some(status), _) => {
                        (sentences("Problem", &status.problems))
                        (sentences("Doing", &status.activities))
                        (sentences("Note", &status.cautions))
                    }
                    (None, Some((_, at))) => { dt { "Note" } dd { "it last answered " (format::ago(*at)) } }
                    (None, None) => {}
                }
                @if tone != Tone::Good {
                    dt { "Try" }
                    dd {
                        @if down.is_some() && source.target.is_local { (command(source, &["up"])) " " }
                        @if status.current().is_some_and(|status| status.degraded_extents > 0) {
                            (command(source, &["repair"])) " "
                        }
                        (command(source, &["logs", "--level", "warn", "--since", "15m"]))
                    }
                }
            }
        }
    }
}

fn figures(status: &StampStatus) -> Markup {
    let short = status.degraded_extents + status.unavailable_extents;
    let all_or = |lacking: u64, all: &str, some: &str| match lacking {
        0 => all.into(),
        _ => format!("{} {some}", format::count(lacking)),
    };
    tiles(&[
        ("Live data", size(status.live_bytes), format!("{} on disk", size(status.stored_bytes))),
        (
            "Room left",
            size(status.free_bytes),
            format!("for data kept in {} {}", status.copies, if status.copies == 1 { "copy" } else { "copies" }),
        ),
        (
            "Data can lose",
            counted(status.margin, "node"),
            format!("and the quorum {}", counted(status.voter_margin, "node")),
        ),
        ("Extents", format::count(status.extents), all_or(short, "all with every copy", "short of copies")),
        ("Partitions", format::count(status.partitions), all_or(status.idle_partitions, "all served", "not served")),
    ])
}
