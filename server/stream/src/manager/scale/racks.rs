//! LRC(12,2,2) outlasts only some losses of four fragments, so whatever places one has to mind which share a rack.

use wasctl_proto::ExtentId;

use super::model::{Model, NOW};
use crate::manager::decide::chores;
use crate::manager::decide::plan::{Case, Effort, Step};
use crate::manager::decide::view::View;
use crate::manager::state::{Command, PieceState};
use crate::protocol::{Order, Purpose};
use crate::{Action, Chore, Coding, DEFAULT_POLICY, Policy};

/// A stamp whose policy is that code, with some sealed extents that are yet to be coded.
fn stamp(nodes: usize, racks: usize, extents: usize) -> (Model, Vec<ExtentId>) {
    let mut model = Model::new(nodes, racks, 1);
    let policy = Policy { coding: Coding::Fixed("lrc-12-2-2".parse().unwrap()), ..Policy::default() };
    model.apply(Command::Order(Order::SetPolicy(DEFAULT_POLICY.into(), policy)));
    let owner = model.open("blobs".into(), Purpose::Blobs { policy: DEFAULT_POLICY.into() });
    let mut ids = vec![model.extend(&owner, ExtentId(0))];
    for turn in 0..extents {
        ids.push(model.extend(&owner, ids[turn]));
    }
    ids.pop();
    (model, ids)
}

/// Takes each step as if its work had been done.
fn tend(model: &mut Model, view: &View, id: ExtentId, effort: Effort) {
    loop {
        let extent = model.state.catalogue.get(id).unwrap();
        let mut layout = extent.layout.clone();
        match Case::new(&model.state, extent, view, effort).unwrap().next_step() {
            None => return,
            Some(Step::Draft(code, disks)) => model.code(id, code, disks),
            Some(Step::Rearrange(layout) | Step::Trim(layout)) => model.rearrange(id, layout),
            Some(_) => {
                layout.pieces.iter_mut().for_each(|piece| piece.state = PieceState::Settled);
                model.rearrange(id, layout);
            }
        }
    }
}

fn assert_outlasts_each_rack(model: &Model, view: &View, id: ExtentId) {
    let extent = model.state.catalogue.get(id).unwrap();
    assert_eq!(extent.condition(|piece| view.is_good(piece)).good, 16);
    for lost in model.nodes[..model.racks].iter().map(|node| &node.member.rack) {
        assert!(extent.margin(|piece| view.sites[&piece.disk].member.rack != *lost).is_some(), "{lost}: {extent:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn coding_and_repair_leave_no_rack_indispensable() {
    let (mut model, ids) = stamp(20, 4, 8);
    // Each time, one node is lost in each of two racks.
    for round in 0..12 {
        let lost = [round % 5 * 4 + round % 4, round % 3 * 4 + (round + 1 + round / 4) % 4];
        let view = model.liveness(|node| lost.contains(&node)).await.new_view(&model.state, NOW);
        for &id in &ids {
            tend(&mut model, &view, id, Effort::default());
            assert_outlasts_each_rack(&model, &view, id);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn coding_waits_for_a_rack_that_is_away() {
    let (mut model, ids) = stamp(24, 4, 1);
    for is_away in [true, false] {
        let view = model.liveness(|node| is_away && node % 4 == 0).await.new_view(&model.state, NOW);
        tend(&mut model, &view, ids[0], Effort::default());
        assert_eq!(model.state.catalogue.get(ids[0]).unwrap().layout.stripe.is_none(), is_away);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rebalance_leaves_no_rack_indispensable() {
    let (mut model, ids) = stamp(30, 5, 20);
    let view = model.liveness(|_| false).await.new_view(&model.state, NOW);
    model.nodes[20..].iter_mut().for_each(|node| node.disks[0].ailing = true);
    let smaller = model.liveness(|_| false).await.new_view(&model.state, NOW);
    ids.iter().for_each(|&id| tend(&mut model, &smaller, id, Effort::default()));
    let mut tasks = chores::plan(&model.state, &view, &Chore::Rebalance, ExtentId(0)).unwrap().tasks;
    // The stream's open extent is not coded.
    tasks.retain(|task| ids.contains(&task.extent));
    assert!(tasks.len() > ids.len());
    for task in tasks {
        let Action::Move { from, to } = task.action else { unreachable!() };
        let effort = Effort { now: false, leave: Some(crate::Target::Disk(from)), onto: Some(to) };
        tend(&mut model, &view, task.extent, effort);
        assert_outlasts_each_rack(&model, &view, task.extent);
    }
}
