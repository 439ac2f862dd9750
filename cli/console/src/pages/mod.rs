//! The pages, and the frame around them. `html!` escapes every value, and nothing here opts out of that.

mod accounts;
mod bills;
mod busiest;
mod charts;
mod groups;
mod jobs;
mod limits;
mod nodes;
mod overview;
mod partitions;
mod parts;

use futures::FutureExt;
use futures::future::BoxFuture;
use http::StatusCode;
use maud::{DOCTYPE, Markup, html};
use wasctl_proto::{ErrorKind, Result};

use self::parts::{badge, prose};
use crate::format;
use crate::query::Query;
use crate::source::Source;

const SECTIONS: [(&str, &str); 6] = [
    ("overview", "Overview"),
    ("nodes", "Nodes"),
    ("partitions", "Partitions"),
    ("jobs", "Jobs"),
    ("accounts", "Accounts"),
    ("groups", "Groups"),
];
/// These load themselves again, every so many seconds.
const LIVE: [&str; 4] = ["overview", "nodes", "partitions", "jobs"];
const REFRESH_SECONDS: u32 = 10;

fn body<'a>(source: &'a Source, page: &str, query: &'a Query) -> BoxFuture<'a, Result<Markup>> {
    let name = query.get("name").unwrap_or_default();
    match page {
        "overview" => overview::page(source, query).map(Ok).boxed(),
        "nodes" => nodes::list(source, query).map(Ok).boxed(),
        "node" => nodes::one(source, name, query).boxed(),
        "partitions" => partitions::list(source, query).map(Ok).boxed(),
        "partition" => partitions::one(source, name).boxed(),
        "jobs" => jobs::list(source).map(Ok).boxed(),
        "job" => jobs::one(source, name).boxed(),
        "accounts" => accounts::list(source, query).boxed(),
        "account" => accounts::one(source, name, query).boxed(),
        "groups" => groups::list(source, query).boxed(),
        "group" => groups::one(source, name, query).boxed(),
        _ => async { Err(ErrorKind::NotFound.because("the console has no such page")) }.boxed(),
    }
}

pub(crate) async fn render(source: &Source, page: &str, query: &Query) -> (StatusCode, Markup) {
    let (status, body) = tokio::join!(source.status(), body(source, page, query));
    let (code, body) = match body {
        Ok(body) => (StatusCode::OK, body),
        Err(error) => {
            let (code, title) = match error.kind {
                ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
                ErrorKind::Invalid => (StatusCode::BAD_REQUEST, "That will not do"),
                _ => (StatusCode::SERVICE_UNAVAILABLE, "This cannot be shown now"),
            };
            (code, html! { section.card.notice { h1 { (title) } p { (prose(&error.message)) } } })
        }
    };
    let section = SECTIONS.into_iter().find(|(path, _)| *path == page || path.strip_suffix('s') == Some(page));
    let (stamp, is_paused) = (&source.target.name, query.get("paused").is_some());
    let (tone, health) = overview::health(&status);
    let title = format!("{} · {stamp}", query.get("name").or(section.map(|(_, title)| title)).unwrap_or("Not found"));
    let frame = html! {
        header {
            div.brand { img src="/icon.svg" alt=""; b { "wasctl" } span.stamp { (stamp) } }
            nav {
                @for (path, title) in SECTIONS {
                    a href=(path) aria-current=[(section == Some((path, title))).then_some("page")] { (title) }
                }
            }
            div.aside {
                span { (format::time(format::now(), "%H:%M:%S UTC")) }
                @if LIVE.contains(&page) {
                    @if is_paused { a href=(query.with("paused", "")) { "Resume" } }
                    @else { a href=(query.with("paused", "yes")) { "Pause" } }
                }
                a #health href="overview" { (badge(tone, health)) }
            }
        }
        main { (body) }
    };
    (code, document(&title, LIVE.contains(&page) && !is_paused, frame))
}

/// A page for those who are not let in. It says nothing of the stamp.
pub(crate) fn notice(title: &str, text: &str) -> Markup {
    document("wasctl console", false, html! { main { section.card.notice { h1 { (title) } p { (prose(text)) } } } })
}

fn document(title: &str, refreshes: bool, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if refreshes { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                title { (title) }
                link rel="stylesheet" href="/console.css";
                link rel="icon" href="/icon.svg";
            }
            body { (body) }
        }
    }
}
