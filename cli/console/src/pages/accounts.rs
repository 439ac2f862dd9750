//! Accounts and groups, with what they use and owe. Only the accounts of one page are asked after.

use futures::future::join_all;
use maud::{Markup, html};
use wasctl_billing::{Bill, Payer, Usage};
use wasctl_proto::Result;
use wasctl_proto::api::{AccountState, AccountTerms, GetGroup, GetTerms, LimitKind, ListGroups, ListTerms};

use super::bills::{self, Month};
use super::limits;
use super::parts::{Tone, actions, badge, card, empty, facts, failure, heading, paged, table, tiles};
use crate::format::{count, counted, size};
use crate::query::{Query, link};
use crate::source::{Source, in_time};

const ROWS_A_PAGE: usize = 25;
const MEMBERS_A_PAGE: usize = 200;

async fn usage(source: &Source, account: &str, month: &Month, by_container: bool) -> Result<Usage> {
    in_time(wasctl_billing::usage(&source.front(), account, month.period, by_container)).await
}

async fn bill(source: &Source, payer: Payer<'_>, month: &Month) -> Result<Bill> {
    in_time(wasctl_billing::bill(&source.front(), payer, month.period)).await
}

/// Those of one page, from the name `from` on, and the name that starts the next.
async fn page_of_accounts(source: &Source, from: &str) -> Result<(Vec<AccountTerms>, Option<String>)> {
    let mut after: String = from.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    // Names are letters and digits, so none lies between this and `from`.
    if let Some(last) = after.pop() {
        after.extend([char::from(last as u8 - 1), '~']);
    }
    let mut accounts = Vec::new();
    while accounts.len() <= ROWS_A_PAGE {
        let page = source.ask(ListTerms { after }).await?.accounts;
        let Some(last) = page.last() else { break };
        after = last.name.clone();
        accounts.extend(page);
    }
    let next = accounts.get(ROWS_A_PAGE).map(|account| account.name.clone());
    accounts.truncate(ROWS_A_PAGE);
    Ok((accounts, next))
}

pub(super) async fn list(source: &Source, query: &Query) -> Result<Markup> {
    let (month, from) = (&Month::of(query)?, query.get("from").unwrap_or_default());
    let (accounts, next) = page_of_accounts(source, from).await?;
    let ask = accounts.iter().map(|AccountTerms { name, .. }| async move {
        tokio::join!(usage(source, name, month, false), bill(source, Payer::Account(name), month))
    });
    let answers = join_all(ask.collect::<Vec<_>>()).await;
    let rows = html! {
        @for (account, (usage, bill)) in accounts.iter().zip(&answers) {
            @let quota = account.limits.iter().find(|limit| limit.kind() == LimitKind::StoredBytes);
            tr {
                td { a href=(link("account", &account.name)) { (account.name) } }
                td { (state(account)) }
                td.text { (groups_of(account)) }
                td { bdi { (account.plan.as_deref().unwrap_or("–")) } }
                @match usage {
                    Ok(Usage { figures, .. }) => {
                        td.number { (size(figures.stored_bytes)) }
                        td { @if let Some(quota) = quota {
                            div.disk {
                                (limits::nearness(quota, Some(figures.stored_bytes))) small {
                                    (limits::amount(quota, quota.hard))
                                }
                            }
                        } }
                        @for figure in [figures.objects, figures.requests] { td.number { (count(figure)) } }
                        @for bytes in [figures.bytes_in, figures.bytes_out] { td.number { (size(bytes)) } }
                    }
                    Err(error) => td.text colspan="6" { small { (error.message) } },
                }
                td.number { b { (bills::due(bill)) } }
            }
        }
    };
    let finder = html! {
        form {
            input type="hidden" name="month" value=(month.name);
            input type="search" name="from" value=(from) placeholder="Start at a name" aria-label="Start at a name";
        }
        @if !from.is_empty() || next.is_some() {
            span.choices {
                @if !from.is_empty() { a href=(query.with("from", "")) { "First" } }
                @if let Some(next) = next { a href=(query.with("from", next)) { "Next" } }
            }
        }
    };
    let headings =
        ["Account", "State", "Groups", "Plan", "#Stored", "Quota", "#Objects", "#Requests", "#In", "#Out", "#Bill"];
    let listing = if accounts.is_empty() { empty("There are none here.") } else { table(&headings, rows) };
    Ok(html! {
        (heading("Accounts", month.choices(query)))
        (card(&format!("Usage and bills for {}", month.name), finder, listing))
        (actions(source, &[("Make an account", &["account", "create", "NAME"]), ("List the plans", &["plan", "list"])]))
    })
}

fn state(account: &AccountTerms) -> Markup {
    match account.state() {
        AccountState::Active => badge(Tone::Good, "active"),
        AccountState::ReadOnly => badge(Tone::Warning, "read-only"),
        AccountState::Suspended => badge(Tone::Bad, "suspended"),
    }
}

fn groups_of(account: &AccountTerms) -> Markup {
    html! {
        @for (index, group) in account.groups.iter().enumerate() {
            @if index > 0 { ", " }
            a href=(link("group", group)) { (group) }
            @if account.groups.len() > 1 && account.payer.as_ref() == Some(group) { " (pays)" }
        }
        @if account.groups.is_empty() { "–" }
    }
}

pub(super) async fn one(source: &Source, name: &str, query: &Query) -> Result<Markup> {
    let month = &Month::of(query)?;
    let (terms, usage, bill) = tokio::join!(
        source.ask(GetTerms { name: name.into() }),
        usage(source, name, month, true),
        bill(source, Payer::Account(name), month),
    );
    let terms = terms?;
    let about = facts(&[
        ("Groups", &groups_of(&terms)),
        ("Paid by", &terms.payer.as_deref().unwrap_or("itself")),
        ("Plan", &terms.plan.as_deref().unwrap_or("none")),
    ]);
    let is_active = terms.state() == AccountState::Active;
    let deeds = actions(
        source,
        &[
            ("Export the bill", &["bill", name, "--month", &month.name, "--csv"]),
            ("Set its quota", &["account", "set", name, "--quota", "SIZE"]),
            ("Change its plan", &["account", "set", name, "--plan", "PLAN"]),
            (
                if is_active { "Suspend it" } else { "Make it active" },
                &["account", "set", name, "--state", if is_active { "suspended" } else { "active" }],
            ),
            ("Invite a machine", &["account", "invite", name]),
        ],
    );
    Ok(html! {
        (heading(name, html! { (state(&terms)) (month.choices(query)) }))
        div.terms { (about) }
        @if let Ok(Usage { figures, .. }) = &usage {
            (tiles(&[
                ("Stored", size(figures.stored_bytes), counted(figures.objects, "object")),
                ("Requests", count(figures.requests), format!("{} of them writes", count(figures.writes))),
                ("In", size(figures.bytes_in), format!("in {}", month.name)),
                ("Out", size(figures.bytes_out), format!("in {}", month.name)),
                ("Bill", bills::due(&bill), format!("for {}", month.name)),
            ]))
        }
        div.pair { (card("Limits", "", limits::limits(&terms.limits, &terms.warnings))) (deeds) }
        (containers(usage, query))
        (bills::bill(&bill, month, query))
    })
}

fn containers(usage: Result<Usage>, query: &Query) -> Markup {
    const TITLE: &str = "Containers, tables and queues";
    let mut containers = match usage {
        Ok(usage) if usage.containers.is_empty() => return card(TITLE, "", empty("None was used in this month.")),
        Ok(usage) => usage.containers,
        Err(error) => return card(TITLE, "", failure(&error)),
    };
    containers.sort_by_key(|container| std::cmp::Reverse(container.figures.stored_bytes));
    let (shown, pages) = paged(query, "page", &containers, ROWS_A_PAGE);
    let rows = html! {
        @for wasctl_billing::ContainerUsage { kind, name, figures } in shown {
            tr {
                td.text { @if kind == "account" { small { "the account itself" } } @else { bdi { (name) } } }
                td { (kind) }
                td.number { (size(figures.stored_bytes)) }
                @for figure in [figures.objects, figures.reads, figures.writes, figures.lists, figures.deletes] {
                    td.number { (count(figure)) }
                }
                @for bytes in [figures.bytes_in, figures.bytes_out] { td.number { (size(bytes)) } }
            }
        }
    };
    let headings = ["Name", "Kind", "#Stored", "#Objects", "#Reads", "#Writes", "#Lists", "#Deletes", "#In", "#Out"];
    card(TITLE, pages, table(&headings, rows))
}

pub(super) async fn groups(source: &Source, query: &Query) -> Result<Markup> {
    let (month, groups) = (&Month::of(query)?, source.ask(ListGroups {}).await?.groups);
    let (shown, pages) = paged(query, "page", &groups, ROWS_A_PAGE);
    let bills =
        join_all(shown.iter().map(|group| bill(source, Payer::Group(&group.name), month)).collect::<Vec<_>>()).await;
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

pub(super) async fn group(source: &Source, name: &str, query: &Query) -> Result<Markup> {
    let month = &Month::of(query)?;
    let (group, bill) =
        tokio::join!(source.ask(GetGroup { name: name.into() }), bill(source, Payer::Group(name), month));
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
