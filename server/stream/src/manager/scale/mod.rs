//! The manager's state and decisions, on a stamp too large to simulate. `tests/benchmarks/managers` runs the
//! first test at full size, for what it prints.

mod model;
mod racks;

use std::collections::BTreeMap;

use model::{Model, NOW};
use parking_lot::Mutex;
use wasctl_consensus::Machine;
use wasctl_host::sim::costs::{self, measure, show_memory};
use wasctl_proto::{ExtentId, decode, encode};

use super::decide::census::{self, Census};
use super::decide::plan::{Case, Effort};
use super::decide::triage::{self, Rank, Rotation};
use super::decide::view::{SILENCE, View};
use super::decide::{chores, placement};
use super::members::{briefings_for, is_registered};
use super::state::{Command, StreamState};
use super::supervisor::RANKED_AT_ONCE;
use super::{perform, reports};
use crate::allowance::Allowance;
use crate::protocol::Order;
use crate::topology::Incarnation;
use crate::{Chore, Policy, Target};

/// What a census has to find, by looking at every extent.
fn count_all(state: &StreamState, view: &View) -> Census {
    let mut census = Census { degraded: 0, unavailable: 0, margin: usize::MAX };
    for extent in state.catalogue.starting_at(ExtentId(0)) {
        let case = Case::new(state, extent, view, Effort::default()).unwrap();
        census.unavailable += u64::from(case.margin().is_none());
        census.degraded += u64::from(case.margin().is_some() && case.good() < case.wanted());
        census.margin = census.margin.min(case.margin().unwrap_or(0));
    }
    census
}

/// What is derived from the extents, and so has to come out the same from a snapshot.
fn sums(state: &StreamState) -> impl PartialEq + use<> {
    let catalogue = &state.catalogue;
    let held = |disk| catalogue.held(disk).map(|held| (held.pieces(), held.bytes, held.open, held.extents().max()));
    let disks: Vec<_> = state.roster.disks.keys().copied().map(held).collect();
    let listers: Vec<_> = catalogue.open().flat_map(|id| state.listers(id).cloned()).collect();
    (catalogue.len(), catalogue.pieces(), catalogue.conditions().clone(), disks, listers)
}

#[tokio::test(start_paused = true)]
async fn the_stream_manager_at_scale() {
    let (mut model, extents, runs) = match costs::extents() {
        Some(extents) => (Model::new(360, 20, 12), extents, 100),
        None => (Model::new(20, 20, 2), 1100, 1),
    };
    measure("make the state, by three or so commands an extent", 1, || model.fill(extents));
    show_memory("memory");
    assert_eq!(model.state.catalogue.len(), extents);
    in_health(&model, runs).await;
    without_a_rack(&model, runs).await;

    let target = Target::Node(model.nodes[0].member.id);
    let remove = || Command::Order(Order::Remove(target));
    measure("remove a dead node, one step (locked)", 1, || model.apply(remove()));
    while !model.state.roster.removed.contains(&target) {
        model.apply(remove());
    }
    assert!(model.nodes[0].disks.iter().all(|disk| model.state.catalogue.held(disk.id).is_none()));
    assert_eq!(model.state.roster.members.len(), model.nodes.len() - 1);

    let frozen = measure("snapshot: freeze the state (locked)", 1, || model.state.freeze().unwrap());
    let before = sums(&model.state);
    drop(model);
    let image = measure("snapshot: encode", 1, || encode(&frozen).unwrap());
    println!("| snapshot: size | {} MiB |", image.len() >> 20);
    drop(frozen);
    let restored = measure("snapshot: restore", 1, || {
        let mut state: StreamState = decode(&image).unwrap();
        state.restored();
        state
    });
    show_memory("memory after that, with the snapshot");
    assert!(sums(&restored) == before);
}

async fn in_health(model: &Model, runs: u32) {
    let (state, beat, mut liveness) = (&model.state, &model.nodes[7], model.liveness(|_| false).await);
    measure("heartbeat (locked)", 100 * runs, || {
        assert!(is_registered(state, beat));
        liveness.hear(beat.clone());
        briefings_for(state, beat)
    });
    let view = &measure("a new view of the disks (locked)", runs, || liveness.new_view(state, NOW));
    let mut all = state.catalogue.starting_at(ExtentId(0)).step_by(7).map(|extent| extent.id);
    measure("locate an extent (locked)", 100 * runs, || {
        let extent = state.catalogue.get(all.next().unwrap_or(ExtentId(1))).unwrap();
        liveness.view(state, NOW).locate(extent, None)
    });
    let place = || placement::for_new_extent(view, &Policy::default(), Allowance::Users, 1, None, &[]).unwrap();
    assert_eq!(measure("place a new extent", runs, place).len(), 3);
    let liveness = Mutex::new(liveness);
    let (census, _) = measure("status (locked)", 1, || {
        (census::take(state, view, |_, _| {}), reports::node_reports(state, view, &liveness, &BTreeMap::new()))
    });
    assert_eq!(census, Census { degraded: 0, unavailable: 0, margin: 2 });
    measure("a page of streams (locked)", 1, || state.stream_page(""));
    measure("a page of a disk's audit (locked)", 1, || state.inventory(beat.disks[0].id, ExtentId(0)).unwrap());
    let (turns, all_audits) = (perform::audit_turns(state, view), briefings_for(state, beat)[0].1.audit_gap);
    let (last_turn, last) = turns[view.sites.len() - 1];
    let last_audit = perform::audit_time(state.catalogue.held(last.disk).unwrap().pieces());
    assert!(turns.is_sorted_by(|one, next| one.0 < next.0) && last_turn + last_audit == all_audits);
    let look = || triage::rank(state, view, &Rotation::default().next(state, view, 0));
    assert!(measure("the supervisor's look, twice a second", 1, look).iter().all(|(_, rank)| rank.is_none()));

    let (mut scrubbed, mut rest) = (0, Some(ExtentId(0)));
    while let Some(part) = rest.map(|from| chores::plan(state, view, &Chore::Scrub, from).unwrap()) {
        (scrubbed, rest) = (scrubbed + part.tasks.len(), part.rest);
    }
    assert_eq!(scrubbed, state.catalogue.len());
    let middle = ExtentId(state.catalogue.len() as u64);
    measure("plan a part of a rebalance", 1, || chores::plan(state, view, &Chore::Rebalance, middle).unwrap());
}

async fn without_a_rack(model: &Model, runs: u32) {
    let state = &model.state;
    let view = &model.liveness(|node| node.is_multiple_of(model.racks)).await.new_view(state, NOW);
    let (census, worst) = measure("lose a rack: count, and pick the worst", 1, || triage::search(state, view));
    println!("| lose a rack: extents to repair | {} |", census.degraded);
    assert_eq!((census.unavailable, census.margin), (0, 1));
    let ranked = measure("lose a rack: plan for the worst 10,000", 1, || triage::rank(state, view, &worst));
    assert!(ranked.iter().all(|(_, rank)| rank.is_some_and(|rank| rank < Rank::Healthy)));
    assert!(ranked[0].1 <= Some(Rank::Degraded(Some(1))));
    let coded = state.catalogue.starting_at(ExtentId(0)).filter(|extent| {
        extent.layout.stripe.is_some() && extent.layout.pieces.iter().any(|piece| !view.is_good(piece))
    });
    let coded: Vec<_> = coded.take(RANKED_AT_ONCE).map(|extent| extent.id).collect();
    measure("lose a rack: plan for 100 coded extents (locked)", runs / 50 + 1, || triage::rank(state, view, &coded));
    let middle = ExtentId(state.catalogue.len() as u64);
    let repair = || chores::plan(state, view, &Chore::Repair, middle).unwrap();
    assert!(!measure("lose a rack: plan a part of `repair`", 1, repair).tasks.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_census_finds_what_a_walk_through_every_extent_does() {
    let mut model = Model::new(20, 20, 1);
    model.fill(1000);
    let disk = model.nodes[18].disks[0].id;
    model.nodes[18].disks[0].damaged = model.state.catalogue.on_disk(disk, ExtentId(0)).map(|(file, _)| file).collect();
    model.nodes[19].disks[0].incarnation = Incarnation([0; 7]);
    for lost in [0, 1, 3, 20] {
        let view = model.liveness(|node| node < lost).await.new_view(&model.state, NOW);
        assert_eq!(census::take(&model.state, &view, |_, _| {}), count_all(&model.state, &view));
    }
    for (stream, summary) in model.state.streams.values().zip(model.state.stream_page("")) {
        let lengths = model.state.listed(stream).into_iter().filter_map(|extent| extent.sealed_length);
        assert_eq!(summary.sealed_bytes, lengths.sum::<u64>());
    }
}

#[tokio::test(start_paused = true)]
async fn a_view_is_used_again_until_there_is_news() {
    let mut model = Model::new(20, 20, 4);
    let mut liveness = model.liveness(|node| node == 0).await;
    let mut last = liveness.view(&model.state, NOW);
    let disk = model.nodes[1].disks[0].id;
    for step in 0..7 {
        match step {
            0 => liveness.hear(model.nodes[1].clone()),
            1 => liveness.hear(model.nodes[0].clone()),
            2 => liveness.set_damaged(disk, ExtentId(1), true),
            3 => liveness.note_slow(disk),
            4 => {
                model.nodes[2].disks[0].incarnation = Incarnation([0; 7]);
                liveness.hear(model.nodes[2].clone());
            }
            5 => drop(model.apply(Command::Order(Order::Drain(Target::Disk(disk), true)))),
            _ => tokio::time::advance(SILENCE).await,
        }
        let earlier = std::mem::replace(&mut last, liveness.view(&model.state, NOW));
        assert_eq!(std::sync::Arc::ptr_eq(&earlier, &last), step == 0, "at step {step}");
    }
}
