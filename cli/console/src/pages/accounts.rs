//! Accounts, with what they use and owe. Only the accounts of one page are asked after.

use futures::future::join_all;
use maud::{Markup, html};
use wasctl_billing::{Payer, Usage};
use wasctl_proto::Result;
use wasctl_proto::api::{AccountState, AccountTerms, GetTerms, LimitKind, ListTerms};

use super::bills::{self, Month};
use super::limits;
use super::parts::{Tone, actions, badge, card, empty, facts, failure, heading, paged, table, tiles};
use crate::format::{count, counted, size};
use crate::query::{Query, link};
use crate::source::{Source, in_time};

const ROWS_A_PAGE: usize = 25;

async fn usage(source: &Source, account: &str, month: &Month, by_container: bool) -> Result<Usage> {
    in_time(wasctl_billing::usage(&source.front(), account, month.period, by_container)).await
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
        tokio::join!(usage(source, name, month, false), bills::fetch(source, Payer::Account(name), month))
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
        bills::fetch(source, Payer::Account(name), month),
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
