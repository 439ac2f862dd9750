//! Racks, nodes and disks. What is in trouble comes first, so that it shows however many there are.

use std::collections::BTreeMap;

use maud::{Markup, html};
use wasctl_proto::api::{DiskInfo, NodeInfo};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::parts::{Tone, actions, badge, bar, card, command, empty, facts, heading, last_known, paged, prose, table};
use super::{charts, partitions};
use crate::format::{self, size};
use crate::query::{Query, link};
use crate::source::Source;
use crate::traffic::{Range, Traffic};

/// With more nodes than this, each is a square in its rack.
const MOST_NAMED: usize = 18;
const NODES_A_PAGE: usize = 50;

pub(super) async fn list(source: &Source, query: &Query) -> Markup {
    let status = source.status().await;
    let nodes = source.nodes(&status).await;
    let mut ordered: Vec<_> = nodes.iter().collect();
    ordered.sort_by_key(|node| (state(node).0, node.name.len(), &node.name));
    let (shown, pages) = paged(query, "page", &ordered, NODES_A_PAGE);
    let rows = html! {
        @for node in shown {
            @let (tone, word) = state(node);
            tr {
                td { a href=(link("node", &node.name)) { (node.name) } }
                td { (badge(tone, word)) }
                td { (role(node)) }
                td { (node.rack) }
                td { (node.address) }
                td { (node.process.as_ref().map_or("", |process| &process.version)) }
                td.wide {
                    @for disk in &node.disks {
                        div.disk { span.path title=(disk.path) { bdi { (disk.path) } } (room(disk)) }
                    }
                }
            }
        }
    };
    let add: (_, &[_]) = match source.target.is_local {
        true => ("Add a node", &["node", "add"]),
        false => ("Let a node join", &["node", "token"]),
    };
    html! {
        @if status.error.is_some() {
            p.failure {
                "The stamp does not answer, so each node was asked whether it is up. The rest is as last known."
            }
        }
        (card("Racks", "", racks(&nodes)))
        (card("Nodes and disks", pages, table(&["Node", "State", "Role", "Rack", "Address", "Version", "Disks"], rows)))
        (actions(source, &[
            add,
            ("Even out the disks", &["rebalance", "--dry-run"]),
            ("Restart each in turn", &["stamp", "upgrade"]),
        ]))
    }
}

pub(super) async fn one(source: &Source, name: &str, query: &Query) -> Result<Markup> {
    let (status, partitions) = tokio::join!(source.status(), source.partitions());
    let node = source.nodes(&status).await.into_iter().find(|node| node.name == name);
    let node = node.ok_or_else(|| ErrorKind::NotFound.because(format_args!("there is no node {name}")))?;
    let traffic = Traffic::fetch(source, Some(&node.address), Range::of(query)).await;
    let (tone, word) = state(&node);
    let process = node.process.as_ref().map_or("not known".into(), |process| {
        format!("{}, version {}, started {}", process.pid, process.version, format::ago(Timestamp(process.started)))
    });
    let about = facts(&[
        ("Address", &node.address),
        ("Data centre", &node.data_centre),
        ("Rack", &node.rack),
        ("Upgrade domain", &node.upgrade_domain),
        ("Role", &role(&node)),
        ("Process", &process),
    ]);
    let served = last_known(&partitions, |all| match all.iter().any(|partition| partition.info.server == name) {
        true => partitions::by_load(all.iter().filter(|partition| partition.info.server == name), query),
        false => empty("It serves none."),
    });
    Ok(html! {
        (heading(name, badge(tone, word)))
        div.pair { (card("Node", "", about)) (node_actions(source, &node)) }
        (charts::charts(&traffic, query))
        (card("Disks", "", disks(source, &node)))
        (card("Partitions", "", served))
    })
}

fn node_actions(source: &Source, node: &NodeInfo) -> Markup {
    let name = node.name.as_str();
    let (run, drain, undo) = (
        ["node", if node.up { "stop" } else { "start" }, name],
        ["node", "drain", name],
        ["node", "drain", name, "--undo"],
    );
    let all: [(_, &[_]); 5] = [
        (if node.up { "Stop it" } else { "Start it" }, &run),
        if node.draining { ("Put it back to use", &undo) } else { ("Move its data off", &drain) },
        ("Remove it", &["node", "remove", name]),
        ("Read its logs", &["logs", "--node", name]),
        ("See its metrics", &["metrics", "show", name]),
    ];
    actions(source, &all[usize::from(!source.target.is_local)..])
}

fn disks(source: &Source, node: &NodeInfo) -> Markup {
    let rows = html! {
        @for disk in &node.disks {
            @let verb = if disk.space.is_some() && !(disk.draining && disk.pieces == 0) { "drain" } else { "remove" };
            tr {
                td.text { bdi { (disk.path) } @if let Some(fault) = &disk.fault { small { (prose(fault)) } } }
                td { div.disk { (room(disk)) } }
                td.number { (disk.space.map_or("–".into(), |space| size(space.stored_bytes))) }
                td.number { (format::count(disk.pieces)) }
                td.text { (command(source, &["disk", verb, &node.name, &disk.path])) }
            }
        }
    };
    table(&["Disk", "File system", "#Holds", "#Pieces", "Action"], rows)
}

pub(super) fn racks(nodes: &[NodeInfo]) -> Markup {
    let mut racks = BTreeMap::<_, Vec<&NodeInfo>>::new();
    for node in nodes {
        racks.entry((&node.data_centre, node.rack.len(), &node.rack)).or_default().push(node);
    }
    racks.values_mut().for_each(|nodes| nodes.sort_by_key(|&node| (node.name.len(), &node.name)));
    let has_centres = nodes.iter().any(|node| node.data_centre != nodes[0].data_centre);
    let is_dense = nodes.len() > MOST_NAMED;
    html! {
        div.racks.dense[is_dense] {
            @for ((centre, _, rack), nodes) in racks {
                div.rack {
                    h3 { @if has_centres { (centre) " / " } (if rack.is_empty() { "rack not known" } else { rack }) }
                    @for node in nodes {
                        @let (tone, word) = state(node);
                        a class={ "node " (tone) } href=(link("node", &node.name)) title={ (node.name) ": " (word) } {
                            @if !is_dense {
                                b { (node.name) }
                                small { (if tone == Tone::Good && node.leader { "up, leader" } else { word }) }
                                span.disks { @for disk in &node.disks { (fullness(disk)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn state(node: &NodeInfo) -> (Tone, &'static str) {
    let is_lost =
        |disk: &DiskInfo| (disk.space.is_none() || disk.fault.is_some()) && !(disk.draining && disk.pieces == 0);
    let is_drained = node.draining && node.disks.iter().all(|disk| disk.pieces == 0);
    match node.up {
        _ if is_drained => (Tone::Plain, "drained"),
        false => (Tone::Bad, "down"),
        true if node.disks.iter().any(is_lost) => (Tone::Warning, "disk down"),
        true if node.draining => (Tone::Busy, "draining"),
        true if node.recovering => (Tone::Busy, "recovering"),
        true => (Tone::Good, "up"),
    }
}

fn role(node: &NodeInfo) -> &'static str {
    match (node.leader, node.voter) {
        (true, _) => "leader",
        (false, true) => "voter",
        (false, false) => "–",
    }
}

fn fullness(disk: &DiskInfo) -> Markup {
    let Some(space) = disk.space.filter(|_| disk.fault.is_none()) else { return bar(Tone::Bad, 1.0, 1.0) };
    let (used, total) = (space.total_bytes.saturating_sub(space.free_bytes) as f64, space.total_bytes as f64);
    bar(if used > 0.85 * total { Tone::Warning } else { Tone::Busy }, used, total)
}

fn room(disk: &DiskInfo) -> Markup {
    html! {
        (fullness(disk))
        small {
            @match disk.space.filter(|_| disk.fault.is_none()) {
                Some(space) => { (size(space.free_bytes)) " free of " (size(space.total_bytes)) }
                None => "down",
            }
            @if disk.draining { ", draining" }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_node_that_is_down_stands_out_among_a_thousand() {
        let node = |n: u32| NodeInfo {
            name: format!("n{n}"),
            rack: format!("r{}", n % 40),
            up: n != 777,
            ..NodeInfo::default()
        };
        let page = racks(&(0..1000).map(node).collect::<Vec<_>>()).into_string();
        assert_eq!((page.matches("node good").count(), page.matches("node bad").count()), (999, 1));
        assert!(page.contains("n777: down") && page.len() < 100_000);
    }
}
