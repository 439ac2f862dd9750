//! Turns an operator's chore into tasks of one extent each.

use std::collections::BTreeMap;

use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::plan::{Case, Effort};
use super::rebalance;
use super::triage::Rank;
use super::view::View;
use crate::chore::MOST_TASKS;
use crate::manager::state::{Extent, StreamState};
use crate::protocol::no_extent;
use crate::{Action, Chore, Code, Coding, Plan, Task};

/// Placing a piece weighs every disk, so one part of a plan looks at this many extents for each disk, within bounds.
const WEIGHED_A_PART: usize = 10_000_000;
const EXTENTS_A_PART: (usize, usize) = (500, 50_000);

/// The part of the plan that starts at extent `from`.
pub(crate) fn plan(state: &StreamState, view: &View, chore: &Chore, from: ExtentId) -> Result<Plan> {
    let task = |extent: &Extent, action| Task { extent: extent.id, bytes: extent.file_length(extent.id), action };
    let (extents, rest) = match *chore {
        Chore::Drain(_) => (Vec::new(), None),
        Chore::Encode { extent: Some(id), .. } | Chore::Decode { extent: Some(id) } => {
            (vec![state.catalogue.get(id).ok_or_else(|| no_extent(id))?], None)
        }
        _ => {
            let count = (WEIGHED_A_PART / view.sites.len().max(1)).clamp(EXTENTS_A_PART.0, EXTENTS_A_PART.1);
            let mut all = state.catalogue.starting_at(from);
            (all.by_ref().take(count).collect(), all.next().map(|extent| extent.id))
        }
    };
    let cases = extents.iter().filter_map(|extent| Case::new(state, extent, view, Effort::NOW));
    let mut tasks: Vec<Task> = match *chore {
        Chore::Repair => {
            let rank = |case: &Case| Rank::of(case).or(case.margin().is_none().then_some(Rank::Degraded(None)));
            let ranked =
                cases.filter_map(|case| Some(((rank(&case)?, case.extent.id), task(case.extent, Action::Repair))));
            ranked.collect::<BTreeMap<_, _>>().into_values().collect()
        }
        Chore::Scrub => extents.iter().copied().map(|extent| task(extent, Action::Scrub)).collect(),
        Chore::Rebalance => rebalance::plan(state, view, &extents),
        Chore::Drain(target) => {
            state.roster.clone().set_draining(target, true)?;
            let disks = state.roster.disks_of(target)?;
            let held = disks.iter().flat_map(|&disk| state.catalogue.on_disk(disk, ExtentId(0)));
            let tasks = held
                .map(|(file, extent)| Task { bytes: extent.file_length(file), ..task(extent, Action::Leave(target)) });
            tasks.map(|task| (task.extent, task)).collect::<BTreeMap<_, _>>().into_values().collect()
        }
        Chore::Encode { extent: only, code } => {
            let mut tasks = Vec::new();
            for case in cases {
                match (check_codable(state, case.extent), only) {
                    (Err(error), Some(_)) => return Err(error),
                    (Err(_), None) => {}
                    (Ok(()), _) => tasks.extend(
                        code_for(&case, view, code)?.map(|code| task(case.extent, Action::Convert(Some(code)))),
                    ),
                }
            }
            tasks
        }
        Chore::Decode { .. } => {
            let coded = cases.filter(|case| case.extent.layout.stripe.is_some());
            coded.map(|case| task(case.extent, Action::Convert(None))).collect()
        }
        Chore::Conform { ref name, ref policy } => {
            state.roster.clone().set_policy(name, policy.clone())?;
            let would_change = |extent: &&Extent| {
                let unwished = Extent { wish: None, ..(*extent).clone() };
                Case::new(state, &unwished, view, Effort::NOW).is_some_and(|mut case| {
                    case.policy = policy;
                    case.next_step().is_some()
                })
            };
            let governed = extents.iter().copied().filter(|extent| *extent.policy == **name);
            governed.filter(would_change).map(|extent| task(extent, Action::Repair)).collect()
        }
    };
    tasks.truncate(MOST_TASKS);
    Ok(Plan { tasks, rest })
}

fn check_codable(state: &StreamState, extent: &Extent) -> Result<()> {
    match (extent.sealed_length, state.holds_blobs(extent.id)) {
        (Some(_), true) => Ok(()),
        (None, _) => Err(ErrorKind::Conflict.because(format_args!("extent {} is open; seal it first", extent.id))),
        (_, false) => Err(ErrorKind::Conflict
            .because(format_args!("extent {} holds no blob bytes, so it stays replicated", extent.id))),
    }
}

/// The code to convert to, or None if the extent is as asked already.
fn code_for(case: &Case, view: &View, asked: Option<Code>) -> Result<Option<Code>> {
    let present = case.extent.layout.stripe.map(|stripe| stripe.code);
    let of_policy = || match case.policy.coding {
        Coding::Fixed(code) => Some(code),
        Coding::Auto | Coding::Never => present.or_else(|| case.automatic_code()),
    };
    let nodes = view.staying.len();
    match asked.or_else(of_policy) {
        Some(code) if code.fragments() <= nodes => Ok(Some(code).filter(|code| Some(*code) != present)),
        Some(code) => Err(ErrorKind::Conflict.because(format_args!(
            "{code} needs {} nodes and there are {nodes}; add nodes, or name a narrower code",
            code.fragments()
        ))),
        None => Err(ErrorKind::Conflict.because(format_args!(
            "no code is both safer and smaller than policy {}'s copies on these {nodes} nodes; add nodes, or name a code",
            case.extent.policy
        ))),
    }
}
