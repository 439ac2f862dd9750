//! Nodes that start again at other addresses.

use std::time::Duration;

use tokio::time::sleep;
use wasctl_proto::api::ListNodes;

use crate::harness::machine::Machine;
use crate::harness::nodes::Shape;
use crate::harness::stamp::{Stamp, address, content, simulate_on};

/// Waits until each node is up where it is now, reads the files of earlier rounds, and writes one more.
async fn carry_on(stamp: &Stamp, round: u64) {
    stamp.restart_the_dead().await;
    let is_whole = async || {
        let listed = stamp.operator().call(ListNodes {}).await.map(|list| list.nodes).unwrap_or_default();
        let is_up = |at: &_| listed.iter().any(|node| node.up && node.address == format!("{at}"));
        stamp.nodes.addresses().iter().all(is_up)
    };
    stamp.until("every node is up at its address", is_whole).await;
    let machine = Machine::mount(stamp, &format!("client{round}")).await;
    for earlier in 0..round {
        assert_eq!(machine.get(&earlier.to_string()).await.unwrap(), content(earlier, 300_000));
    }
    machine.put(&round.to_string(), &content(round, 300_000)).await.unwrap();
}

#[test]
fn all_nodes_move_at_once_and_again_before_the_stamp_has_recorded_it() {
    for (nodes, run_millis) in [(1, 0), (3, 700), (3, 1900)] {
        simulate_on(run_millis, Shape { nodes, ..Shape::default() }, async |stamp| {
            let shift = |from, to| stamp.nodes.relocate(&Vec::from_iter((1..=nodes).map(|n| (from + n, to + n))));
            carry_on(&stamp, 0).await;
            shift(0, 10);
            stamp.restart_the_dead().await;
            sleep(Duration::from_millis(run_millis)).await;
            shift(10, 20);
            carry_on(&stamp, 1).await;

            // Started with no word of the others, they have only the membership to find each other by.
            sleep(Duration::from_secs(3)).await;
            (21..=20 + nodes).for_each(|node| stamp.nodes.relocate(&[(node, node)]));
            carry_on(&stamp, 2).await;
        });
    }
}

#[test]
fn a_voter_that_moves_alone_is_found_though_there_is_no_majority_without_it() {
    simulate_on(1, Shape { nodes: 2, ..Shape::default() }, async |stamp| {
        carry_on(&stamp, 0).await;
        stamp.nodes.relocate(&[(2, 12)]);
        carry_on(&stamp, 1).await;
    });
}

#[test]
fn a_voter_that_moves_with_only_old_addresses_in_its_log_goes_by_its_configuration() {
    simulate_on(4, Shape::default(), async |stamp| {
        carry_on(&stamp, 0).await;
        stamp.nodes.relocate(&[(1, 11), (2, 12)]);
        stamp.nodes.relocate(&[(3, 13)]);
        carry_on(&stamp, 1).await;
    });
}

#[test]
fn a_node_at_a_dead_ones_address_does_not_answer_for_it() {
    simulate_on(3, Shape { nodes: 5, ..Shape::default() }, async |stamp| {
        carry_on(&stamp, 0).await;
        stamp.nodes.scrap(5);
        stamp.nodes.relocate(&[(4, 5)]);
        stamp.restart_the_dead().await;
        sleep(Duration::from_secs(5)).await;
        let listed = stamp.operator().call(ListNodes {}).await.unwrap().nodes;
        assert_eq!(listed.iter().filter(|node| node.process.is_some()).count(), 3);
    });
}

#[test]
fn a_node_without_a_vote_is_told_where_the_voters_have_gone() {
    simulate_on(2, Shape { nodes: 4, ..Shape::default() }, async |stamp| {
        carry_on(&stamp, 0).await;
        let listed = stamp.operator().call(ListNodes {}).await.unwrap().nodes;
        let votes = |node: &u64| listed.iter().any(|it| it.voter && it.address == address(*node).as_str());
        let moves = Vec::from_iter((1..=4).filter(votes).map(|node| (node, node + 12)));
        assert_eq!(moves.len(), 3);
        stamp.nodes.relocate(&moves);
        carry_on(&stamp, 1).await;
    });
}
