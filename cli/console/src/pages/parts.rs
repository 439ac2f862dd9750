//! What many pages have.

use std::fmt::Display;

use maud::{Markup, Render, html};
use wasctl_proto::Error;

use crate::format;
use crate::query::Query;
use crate::source::{Seen, Source};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Bad,
    Warning,
    Busy,
    Good,
    Plain,
}

/// As a class.
impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(["bad", "warning", "busy", "good", "plain"][*self as usize]);
    }
}

pub(super) fn badge(tone: Tone, word: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (word) } }
}

pub(super) fn card(title: &str, aside: impl Render, body: Markup) -> Markup {
    html! { section.card { div.head { h2 { (title) } div.aside { (aside) } } div.body { (body) } } }
}

pub(super) fn heading(title: &str, beside: impl Render) -> Markup {
    html! { div.heading { h1 { bdi { (title) } } (beside) } }
}

/// Each is a label, a figure and a remark.
pub(super) fn tiles(tiles: &[(&str, String, String)]) -> Markup {
    html! {
        div.tiles {
            @for (label, figure, remark) in tiles { div.tile { span { (label) } b { (figure) } small { (remark) } } }
        }
    }
}

pub(super) fn facts(facts: &[(&str, &dyn Render)]) -> Markup {
    html! { dl { @for (name, value) in facts { dt { (name) } dd { (value) } } } }
}

/// A heading that starts with `#` is that of numbers, and goes without it.
pub(super) fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        table {
            thead {
                tr {
                    @for heading in headings {
                        th.number[heading.starts_with('#')] { (heading.trim_start_matches('#')) }
                    }
                }
            }
            tbody { (rows) }
        }
    }
}

pub(super) fn empty(text: &str) -> Markup {
    html! { p.empty { (text) } }
}

/// The stamp's sentences name commands between backticks.
pub(super) fn prose(text: &str) -> Markup {
    html! {
        @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
    }
}

pub(super) fn bar(tone: Tone, part: f64, whole: f64) -> Markup {
    let percent = if whole > 0.0 { (100.0 * part / whole).min(100.0) } else { 0.0 };
    html! {
        svg class={ "bar " (tone) } role="img" aria-label={ (percent.round()) "%" } {
            rect width={ (format!("{percent:.1}")) "%" } height="100%" {}
        }
    }
}

/// One click selects all of it.
pub(super) fn command(source: &Source, words: &[&str]) -> Markup {
    html! { code.command { (source.command(words)) } }
}

/// Each is what it does, and the words after `wasctl`.
pub(super) fn actions(source: &Source, actions: &[(&str, &[&str])]) -> Markup {
    let list = html! { dl.actions { @for (deed, words) in actions { dt { (deed) } dd { (command(source, words)) } } } };
    card("Actions", "Run these in a terminal. The console changes nothing.", list)
}

pub(super) fn failure(error: &Error) -> Markup {
    html! { p.failure { "No answer: " (prose(&error.message)) } }
}

/// What was last known, marked if it is no longer current.
pub(super) fn last_known<T>(seen: &Seen<T>, show: impl FnOnce(&T) -> Markup) -> Markup {
    match (&seen.last, &seen.error) {
        (Some((value, _)), None) => show(value),
        (Some((value, at)), Some(_)) => {
            html! {
                p.failure { "No answer now. This is how it was " (format::ago(*at)) "." } div.stale { (show(value)) }
            }
        }
        (None, error) => html! { @if let Some(error) = error { (failure(error)) } },
    }
}

/// Links that set one value of the query.
pub(super) fn choices<V: Display + PartialEq>(
    query: &Query,
    name: &str,
    all: impl IntoIterator<Item = V>,
    chosen: V,
) -> Markup {
    html! {
        span.choices {
            @for value in all {
                a href=(query.with(name, &value)) aria-current=[(value == chosen).then_some("true")] {
                    (value.to_string())
                }
            }
        }
    }
}

/// The items of the page that is asked for, and the links to its neighbours.
pub(super) fn paged<'a, T>(query: &Query, name: &str, items: &'a [T], size: usize) -> (&'a [T], Markup) {
    let last = items.len().div_ceil(size).max(1);
    let page = query.get(name).and_then(|page| page.parse().ok()).unwrap_or(1).clamp(1, last);
    let (from, to) = ((page - 1) * size, items.len().min(page * size));
    let links = html! {
        @if last > 1 {
            (from + 1) " to " (to) " of " (format::count(items.len() as u64))
            span.choices {
                @if page > 1 { a href=(query.with(name, page - 1)) { "Previous" } }
                @if page < last { a href=(query.with(name, page + 1)) { "Next" } }
            }
        }
    };
    (&items[from..to], links)
}
