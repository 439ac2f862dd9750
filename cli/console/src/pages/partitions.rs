//! The partition map: each table's ranges in key order, coloured by their requests a second.

use std::collections::BTreeMap;

use maud::{Markup, html};
use wasctl_proto::{ErrorKind, Result};

use super::busiest;
use super::parts::{Tone, actions, badge, bar, card, facts, heading, last_known, paged, table};
use crate::format::{self, counted, size};
use crate::query::{Query, link};
use crate::source::{Partition, Source};

/// A table with more partitions has several in a cell, which looks like the worst of them.
const MOST_CELLS: usize = 300;
/// With more cells than this, they are too small for text.
const MOST_LABELLED: usize = 10;
/// Where each colour starts, after the first.
const HEAT: [f64; 5] = [10.0, 100.0, 500.0, 2000.0, 10_000.0];
const ROWS_A_PAGE: usize = 25;
const MOST_SERVERS: usize = 12;

impl Partition {
    /// One that is not served comes before any that is busy.
    fn urgency(&self) -> (bool, u64) {
        (self.info.load.is_none(), (self.rate.unwrap_or_default() * 1000.0) as u64)
    }

    fn load(&self) -> String {
        match (self.info.load, self.rate) {
            (None, _) => "not served".into(),
            (_, None) => "just loaded".into(),
            (_, Some(rate)) => format!("{}/s", format::rate(rate)),
        }
    }

    fn colour(&self) -> String {
        let heat = HEAT.partition_point(|&from| from <= self.rate.unwrap_or_default());
        self.info.load.map_or("unserved".into(), |_| format!("heat{heat}"))
    }
}

pub(super) async fn list(source: &Source, query: &Query) -> Markup {
    let (partitions, top) = tokio::join!(source.partitions(), source.top());
    html! {
        div.pair {
            (card("Partitions by load", "In key order", last_known(&partitions, |all| map(all))))
            (card("Busiest servers", "", last_known(&partitions, |all| servers(all))))
        }
        (card("All partitions", "The busiest first", last_known(&partitions, |all| by_load(all.iter(), query))))
        (card("Busiest names", "", last_known(&top, busiest::names)))
        (actions(source, &[("Even out the servers", &["rebalance", "--dry-run"]), ("See who is busy", &["top"])]))
    }
}

pub(super) fn map(partitions: &[Partition]) -> Markup {
    html! {
        div.map {
            @for table in partitions.chunk_by(|one, other| one.info.table == other.info.table) {
                @let is_labelled = table.len() <= MOST_LABELLED;
                h3 { (table[0].info.table) }
                div.cells.dense[!is_labelled] {
                    @for cell in table.chunks(table.len().div_ceil(MOST_CELLS)) {
                        @let worst = cell.iter().max_by_key(|partition| partition.urgency()).unwrap_or(&cell[0]);
                        a class=(worst.colour()) href=(link("partition", worst.info.id))
                            title={
                                "Partition " (worst.info.id) " on " (worst.info.server) ": " (worst.load())
                                @if cell.len() > 1 { ", the worst of " (cell.len()) }
                            } {
                            @if is_labelled { b { (worst.load()) } small { (worst.info.server) } }
                        }
                    }
                }
            }
        }
        ul.legend.scale {
            li { "Requests a second" }
            @for (heat, from) in [0.0].into_iter().chain(HEAT).enumerate() {
                li { i class={ "heat" (heat) } {} (format::rate(from)) }
            }
            li { i.unserved {} "not served" }
        }
    }
}

fn servers(partitions: &[Partition]) -> Markup {
    let mut servers = BTreeMap::<_, (f64, u64)>::new();
    for partition in partitions {
        let (rate, count) = servers.entry(&partition.info.server).or_default();
        (*rate, *count) = (*rate + partition.rate.unwrap_or_default(), *count + 1);
    }
    let mut servers = Vec::from_iter(servers);
    servers.sort_by(|(_, (one, _)), (_, (other, _))| other.total_cmp(one));
    let rows = html! {
        @for (server, (rate, count)) in servers.iter().take(MOST_SERVERS) {
            tr {
                td { a href=(link("node", server)) { (server) } }
                td { (counted(*count, "partition")) }
                td.wide { (bar(Tone::Busy, *rate, servers[0].1.0.max(HEAT[0]))) }
                td.number { (format::rate(*rate)) "/s" }
            }
        }
    };
    table(&["Node", "Serves", "", "#Load"], rows)
}

pub(super) fn by_load<'a>(partitions: impl Iterator<Item = &'a Partition>, query: &Query) -> Markup {
    let mut partitions: Vec<_> = partitions.collect();
    partitions.sort_by_key(|partition| std::cmp::Reverse(partition.urgency()));
    let (shown, pages) = paged(query, "page", &partitions, ROWS_A_PAGE);
    let rows = html! {
        @for partition @ Partition { info, .. } in shown {
            tr {
                td { a href=(link("partition", info.id)) { (info.id) } }
                td { (info.table) }
                td { a href=(link("node", &info.server)) { (info.server) } }
                td.number { (partition.load()) " " i.swatch.(partition.colour()) {} }
                td.number { (info.load.map_or("–".into(), |load| size(load.live_bytes))) }
                td.text.wide { (key(Some(&info.start), "the first key")) }
            }
        }
    };
    html! {
        (table(&["Partition", "Table", "Server", "#Load", "#Holds", "Starts at"], rows)) div.aside.below { (pages) }
    }
}

/// As `wasctl partition` shows and takes it.
fn key(key: Option<&[u8]>, none: &str) -> Markup {
    let spelt = |&byte: &u8| match byte.is_ascii_graphic() && byte != b'%' {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    match key.filter(|key| !key.is_empty()) {
        Some(key) => html! { code { (key.iter().map(spelt).collect::<String>()) } },
        None => html! { small { (none) } },
    }
}

pub(super) async fn one(source: &Source, id: &str) -> Result<Markup> {
    let (seen, status) = tokio::join!(source.partitions(), source.status());
    let all = seen.current().map_or(&[][..], Vec::as_slice);
    let missing =
        || seen.error.clone().unwrap_or(ErrorKind::NotFound.because(format_args!("there is no partition {id}")));
    let index = all.iter().position(|partition| partition.info.id.to_string() == id).ok_or_else(missing)?;
    let (partition, info) = (&all[index], &all[index].info);
    let load = info.load.unwrap_or_default();
    let about = facts(&[
        ("Table", &info.table),
        ("Server", &html! { a href=(link("node", &info.server)) { (info.server) } ", in epoch " (info.epoch) }),
        ("From", &key(Some(&info.start), "the first key")),
        ("Up to", &key(info.end.as_deref(), "the last key")),
        ("Holds", &size(load.live_bytes)),
        ("Checkpoints", &format!("{}, with {}", load.checkpoints, size(load.row_bytes))),
        ("Memory table", &size(load.memory_bytes)),
        ("Commit log", &size(load.log_bytes)),
    ]);
    let mut loads = BTreeMap::<_, u64>::new();
    all.iter().for_each(|other| *loads.entry(&other.info.server).or_default() += other.urgency().1);
    let others = status
        .value()
        .iter()
        .flat_map(|status| &status.nodes)
        .filter(|node| node.up && !node.draining)
        .collect::<Vec<_>>();
    let idlest = others.into_iter().filter(|node| node.name != info.server).min_by_key(|node| loads.get(&node.name));
    let next = all.get(index + 1).filter(|next| next.info.table == info.table).map(|next| next.info.id.to_string());
    let deeds = [
        Some(("Split it", vec!["partition", "split", id])),
        next.as_ref().map(|next| ("Merge it with the next", vec!["partition", "merge", id, next])),
        idlest.map(|node| ("Move it to the idlest node", vec!["partition", "move", id, "--to", &node.name])),
        Some(("Cut its log", vec!["partition", "checkpoint", id])),
        Some(("Merge its checkpoints", vec!["partition", "compact", id])),
    ];
    let deeds: Vec<_> = deeds.iter().flatten().map(|(deed, words)| (*deed, &words[..])).collect();
    Ok(html! {
        (heading(&format!("Partition {id}"), badge(info.load.map_or(Tone::Bad, |_| Tone::Good), &partition.load())))
        div.pair { (card("Partition", "", about)) (actions(source, &deeds)) }
    })
}

#[cfg(test)]
mod tests {
    use wasctl_proto::api::{PartitionInfo, PartitionLoad};

    use super::*;

    #[test]
    fn a_huge_table_is_a_small_map_that_still_shows_what_is_hot_or_not_served() {
        let partition = |id| Partition {
            info: PartitionInfo { id, load: (id != 7001).then(PartitionLoad::default), ..PartitionInfo::default() },
            rate: Some(if id == 31_337 { 20_000.0 } else { 1.0 }),
        };
        let page = map(&(0..50_000).map(partition).collect::<Vec<_>>()).into_string();
        assert!(page.matches("<a ").count() <= MOST_CELLS);
        assert!(page.contains(r#"class="heat5" href="partition?name=31337""#));
        assert!(page.contains(r#"class="unserved" href="partition?name=7001""#));
    }
}
