//! A month's bill.

use jiff::ToSpan;
use maud::{Markup, html};
use wasctl_billing::{Bill, Payer, Period};
use wasctl_proto::Result;

use super::parts::{Tone, badge, card, choices, empty, failure, paged, table};
use crate::format;
use crate::query::{Query, link};
use crate::source::{Source, in_time};

const OFFERED_MONTHS: i32 = 6;
const LINES_A_PAGE: usize = 50;

/// The month that a page is about: the present one, unless the query names another.
pub(super) struct Month {
    pub(super) name: String,
    pub(super) period: Period,
}

impl Month {
    pub(super) fn of(query: &Query) -> Result<Self> {
        let name = query.get("month").map_or_else(|| format::time(format::now(), "%Y-%m"), Into::into);
        Ok(Self { period: Period::month(&name)?, name })
    }

    pub(super) fn choices(&self, query: &Query) -> Markup {
        let today = format::calendar(format::now()).date();
        let months =
            (0..OFFERED_MONTHS).rev().map(|back| today.saturating_sub(back.months()).strftime("%Y-%m").to_string());
        choices(query, "month", months, self.name.clone())
    }
}

pub(super) async fn fetch(source: &Source, payer: Payer<'_>, month: &Month) -> Result<Bill> {
    in_time(wasctl_billing::bill(&source.front(), payer, month.period)).await
}

/// In each currency.
pub(super) fn due(bill: &Result<Bill>) -> String {
    let totals =
        |bill: &Bill| bill.totals.iter().map(|total| format!("{} {}", total.due, total.currency)).collect::<Vec<_>>();
    bill.as_ref()
        .map(totals)
        .map_or("no answer".into(), |totals| if totals.is_empty() { "–".into() } else { totals.join(" + ") })
}

pub(super) fn bill(bill: &Result<Bill>, month: &Month, query: &Query) -> Markup {
    let title = format!("Bill for {}", month.name);
    let Bill { lines, totals, is_closed, lost, .. } = match bill {
        Ok(bill) if bill.lines.is_empty() && bill.lost.is_empty() => {
            return card(&title, "", empty("Nothing was used in this month."));
        }
        Ok(bill) => bill,
        Err(error) => return card(&title, "", failure(error)),
    };
    let (shown, pages) = paged(query, "lines", lines, LINES_A_PAGE);
    let rows = html! {
        @for line in shown {
            tr {
                td { a href=(link("account", &line.account)) { (line.account) } }
                td {
                    @match &line.group { Some(group) => a href=(link("group", group)) { (group) }, None => "itself", }
                }
                td { (format::time(line.from, "%b %-d %H:%M")) " to " (format::time(line.to, "%b %-d %H:%M")) }
                td { (line.item.name().replace('_', " ")) }
                td.number { (line.quantity.to_string()) }
                td { small { (line.item.unit()) } }
                @match &line.charge {
                    Some(charge) => {
                        td { bdi { (charge.plan) } }
                        td.number { (charge.price.to_string()) }
                        td.number { (charge.amount.to_string()) " " (charge.currency) }
                    }
                    None => td colspan="3" { small { "no plan" } },
                }
            }
        }
        @for total in totals {
            tr.total { td colspan="8" { "Due" } td.number { (total.due.to_string()) " " (total.currency) } }
        }
    };
    let state = match (is_closed, lost.len()) {
        (true, _) => badge(Tone::Plain, "closed"),
        (false, 0) => badge(Tone::Busy, "still open"),
        (false, _) => badge(Tone::Busy, "lacks lost accounts"),
    };
    let headings = ["Account", "Paid by", "Period (UTC)", "Item", "#Quantity", "", "Plan", "#Price", "#Amount"];
    card(&title, html! { (pages) (state) }, table(&headings, rows))
}
