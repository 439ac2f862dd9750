//! Whom the partition servers have lately worked for.

use maud::{Markup, html};
use wasctl_proto::api::Top;

use super::parts::{Tone, badge, bar, empty, table};
use crate::format;
use crate::query::link;

const MOST_ACCOUNTS: usize = 5;
const MOST_NAMES: usize = 10;

pub(super) fn accounts(top: &Top) -> Markup {
    if top.accounts.is_empty() {
        return empty("No account is busy.");
    }
    let most = top.accounts.iter().map(|account| account.calls.served).fold(0.0, f64::max);
    let rows = html! {
        @for account in top.accounts.iter().take(MOST_ACCOUNTS) {
            tr {
                td { a href=(link("account", &account.name)) { (account.name) } }
                td { @if account.is_held_back { (badge(Tone::Warning, "throttled")) } }
                td.wide { (bar(Tone::Busy, account.calls.served, most)) }
                td.number { (format::rate(account.calls.served)) "/s" }
            }
        }
    };
    table(&["Account", "", "", "#Calls"], rows)
}

pub(super) fn names(top: &Top) -> Markup {
    if top.names.is_empty() {
        return empty("No name is busy.");
    }
    let rows = html! {
        @for name in top.names.iter().take(MOST_NAMES) {
            tr {
                td { @if let Some(account) = &name.account { a href=(link("account", account)) { (account) } } }
                td { (name.table) }
                td.text.wide { bdi { (name.name) } }
                td { a href=(link("partition", name.partition)) { (name.partition) } }
                td { a href=(link("node", &name.server)) { (name.server) } }
                td.number { (format::rate(name.calls.served)) "/s" }
            }
        }
    };
    table(&["Account", "Table", "Name", "Partition", "Server", "#Calls"], rows)
}
