//! The card of charts: requests, bytes and latency over time.

use maud::{Markup, html};

use super::parts::{card, choices, empty};
use crate::chart::{Series, Unit, chart};
use crate::format;
use crate::query::Query;
use crate::traffic::{Range, Traffic};

pub(super) fn charts(traffic: &Traffic, query: &Query) -> Markup {
    if traffic.is_unknown() {
        return card("Traffic", "", empty("No node that keeps this answers."));
    }
    let series = |name, look, values| Series { name, look, values };
    let requests = [
        series("All", "blue filled", traffic.rates(|step| step.requests)),
        series("Throttled", "amber", traffic.rates(|step| step.throttled)),
        series("Failed", "red", traffic.rates(|step| step.failed)),
    ];
    let bytes = [
        series("In", "violet filled", traffic.rates(|step| step.bytes_in)),
        series("Out", "teal filled", traffic.rates(|step| step.bytes_out)),
    ];
    let latencies = [
        series("Write p99", "violet", traffic.latencies(0.99, |step| &step.write_latencies)),
        series("Write p50", "violet dashed", traffic.latencies(0.5, |step| &step.write_latencies)),
        series("Read p99", "teal", traffic.latencies(0.99, |step| &step.read_latencies)),
        series("Read p50", "teal dashed", traffic.latencies(0.5, |step| &step.read_latencies)),
    ];
    let aside = html! {
        @if traffic.silent > 0 { span { "Without " (format::counted(traffic.silent, "silent node")) } }
        (choices(query, "range", Range::ALL.map(|range| range.name), traffic.range.name))
    };
    let charts = html! {
        div.charts {
            (chart("Requests a second", Unit::Count, traffic, &requests))
            (chart("Bytes a second", Unit::Bytes, traffic, &bytes))
            (chart("Latency", Unit::Milliseconds, traffic, &latencies))
        }
    };
    card("Traffic", aside, charts)
}
