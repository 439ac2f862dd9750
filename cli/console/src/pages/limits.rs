//! The limits of an account or a group, and how near it is to them.

use maud::{Markup, html};
use wasctl_proto::api::{LimitInfo, LimitKind};

use super::parts::{Tone, bar, prose, table};
use crate::format;

pub(super) fn limits(limits: &[LimitInfo], warnings: &[String]) -> Markup {
    let rows = html! {
        @for limit in limits {
            tr {
                td { (name(limit.kind())) }
                td.number { (amount(limit, limit.used)) }
                td.wide { (nearness(limit, limit.used)) }
                td.number { (amount(limit, limit.warning)) }
                td.number { (amount(limit, limit.hard)) }
            }
        }
    };
    html! {
        @for warning in warnings { p.failure { (prose(warning)) } }
        (table(&["Limit", "#Used", "", "#Warning", "#Hard"], rows))
    }
}

pub(super) fn name(kind: LimitKind) -> &'static str {
    match kind {
        LimitKind::StoredBytes => "Stored bytes",
        LimitKind::Objects => "Objects",
        LimitKind::Requests => "Requests a minute",
        LimitKind::BytesIn => "Bytes in a minute",
        LimitKind::BytesOut => "Bytes out a minute",
    }
}

pub(super) fn amount(limit: &LimitInfo, amount: Option<u64>) -> String {
    let is_count = matches!(limit.kind(), LimitKind::Objects | LimitKind::Requests);
    amount.map_or("–".into(), if is_count { format::count } else { format::size })
}

pub(super) fn nearness(limit: &LimitInfo, used: Option<u64>) -> Markup {
    let Some((used, level)) = used.zip(limit.hard.or(limit.warning)) else { return Markup::default() };
    let reached = |level: Option<u64>| level.is_some_and(|level| used >= level);
    let tone = match (reached(limit.hard), reached(limit.warning)) {
        (true, _) => Tone::Bad,
        (false, true) => Tone::Warning,
        (false, false) => Tone::Busy,
    };
    bar(tone, used as f64, level as f64)
}
