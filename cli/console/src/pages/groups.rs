//! Groups of accounts, with their limits and their bills.

use futures::future::join_all;
use maud::{Markup, html};
use wasctl_billing::Payer;
use wasctl_proto::Result;
use wasctl_proto::api::{GetGroup, LimitKind, ListGroups};

use super::bills::{self, Month};
use super::limits;
use super::parts::{actions, card, empty, heading, paged, table};
use crate::query::{Query, link};
use crate::source::Source;

const ROWS_A_PAGE: usize = 25;
const MEMBERS_A_PAGE: usize = 200;

pub(super) async fn list(source: &Source, query: &Query) -> Result<Markup> {
    let (month, groups) = (&Month::of(query)?, source.ask(ListGroups {}).await?.groups);
    let (shown, pages) = paged(query, "page", &groups, ROWS_A_PAGE);
    let bills =
        join_all(shown.iter().map(|group| bills::fetch(source, Payer::Group(&group.name), month)).collect::<Vec<_>>())
            .await;
    let kinds =
        [LimitKind::StoredBytes, LimitKind::Objects, LimitKind::Requests, LimitKind::BytesIn, LimitKind::BytesOut];
    let rows = html! {
        @for (group, bill) in shown.iter().zip(&bills) {
            tr {
                td { a href=(link("group", &group.name)) { (group.name) } }
                @for kind in kinds {
                    td.number {
                        @for limit in group.limits.iter().filter(|limit| limit.kind() == kind) {
                            (limits::amount(limit, limit.hard))
                        }
                    }
                }
                td.number { b { (bills::due(bill)) } }
            }
        }
    };
    let names = kinds.map(|kind| format!("#{}", limits::name(kind)));
    let headings: Vec<_> = ["Group"].into_iter().chain(names.iter().map(String::as_str)).chain(["#Bill"]).collect();
    let listing = if groups.is_empty() { empty("There are none.") } else { table(&headings, rows) };
    Ok(html! {
        (heading("Groups", month.choices(query)))
        (card(&format!("Hard limits, and bills for {}", month.name), pages, listing))
        (actions(source, &[("Make a group", &["group", "create", "NAME"])]))
    })
}

pub(super) async fn one(source: &Source, name: &str, query: &Query) -> Result<Markup> {
    let month = &Month::of(query)?;
    let (group, bill) =
        tokio::join!(source.ask(GetGroup { name: name.into() }), bills::fetch(source, Payer::Group(name), month));
    let group = group?;
    let (shown, pages) = paged(query, "page", &group.members, MEMBERS_A_PAGE);
    let members = html! {
        @for stamp in &group.silent_stamps {
            p.failure { "Stamp " (stamp) " does not answer, so its members are missing." }
        }
        @if shown.is_empty() { (empty("It has none.")) }
        p.members { @for member in shown { a href=(link("account", member)) { (member) } " " } }
    };
    Ok(html! {
        (heading(name, month.choices(query)))
        div.pair {
            (card("Members", pages, members)) (card("Limits", "", limits::limits(&group.limits, &group.warnings)))
        }
        (bills::bill(&bill, month, query))
        (actions(source, &[
            ("Export the bill", &["bill", "--group", name, "--month", &month.name, "--csv"]),
            ("Set its quota", &["group", "set", name, "--quota", "SIZE"]),
            ("Add an account", &["account", "set", "ACCOUNT", "--join", name]),
        ]))
    })
}
