//! Planning an operator's chores, and performing their tasks.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::extent::{Extent, Piece, PieceState};
use super::plan::{Case, Effort};
use super::state::Command;
use super::triage::Rank;
use super::view::View;
use super::{Manager, StreamState, rebalance};
use crate::chore::MOST_TASKS;
use crate::protocol::{NodeRequest, no_extent};
use crate::{Action, Chore, Code, Coding, CopyHealth, MAX_EXTENT_BYTES, Plan, Target, Task};

/// Placing a piece weighs every disk, so one part of a plan looks at this many extents for each disk, within bounds.
const WEIGHED_A_PART: usize = 10_000_000;
const EXTENTS_A_PART: (usize, usize) = (500, 50_000);
const AUDITS_AT_ONCE: usize = 64;
const NOW: Effort = Effort { now: true, leave: None, onto: None };

/// The part of the plan that starts at extent `from`.
pub(super) fn plan(state: &StreamState, view: &View, chore: &Chore, from: ExtentId) -> Result<Plan> {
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
    let cases = extents.iter().filter_map(|extent| Case::new(state, extent, view, NOW));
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
                Case::new(state, &unwished, view, NOW).is_some_and(|mut case| {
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

impl Manager {
    /// Yields how many damaged pieces it found.
    pub(super) async fn perform(&self, task: &Task) -> Result<u64> {
        let (id, mut damaged) = (task.extent, 0);
        let effort = match task.action {
            Action::Repair => NOW,
            Action::Scrub => {
                damaged = self.scrub(id).await?;
                Effort::default()
            }
            Action::Move { from, to } => Effort { now: false, leave: Some(Target::Disk(from)), onto: Some(to) },
            Action::Leave(target) => Effort { leave: Some(target), ..NOW },
            Action::Convert(code) => self.propose(Command::Wish(id, code)).await.map(|_| NOW)?,
        };
        self.tend(id, effort).await?;
        let view = self.view()?;
        let outcome = self
            .state
            .read(|state| state.catalogue.get(id).and_then(|extent| shortfall(extent, &view, task.action, effort)));
        outcome.await?.map_or(Ok(damaged), |(kind, cause)| Err(kind.because(format_args!("extent {id} {cause}"))))
    }

    pub(super) async fn sweep(&self, view: &View) -> Result<()> {
        let up = view.sites.values().filter(|site| site.beat().is_some());
        let audits = up.map(|site| self.work_at::<()>(site, &NodeRequest::Audit, MAX_EXTENT_BYTES));
        stream::iter(audits.collect::<Vec<_>>()).buffer_unordered(AUDITS_AT_ONCE).try_collect().await
    }

    /// An open extent is sealed first, since only then is its length known.
    async fn scrub(&self, id: ExtentId) -> Result<u64> {
        self.seal(id).await?;
        let _claim = self.tending.claim(id).await;
        let (Some(extent), view) = (self.state.peek(|state| state.catalogue.get(id).cloned()), self.view()?) else {
            return Ok(0);
        };
        let is_there =
            |piece: &&Piece| piece.state != PieceState::Lacking && view.health(piece) != CopyHealth::Unreachable;
        self.check(&extent, &view, &extent.in_use().filter(is_there).copied().collect::<Vec<_>>()).await
    }
}

/// Why a task has not reached its end, though no step is left.
fn shortfall(extent: &Extent, view: &View, action: Action, effort: Effort) -> Option<(ErrorKind, &'static str)> {
    let mut sites = extent.layout.pieces.iter().filter_map(|piece| view.sites.get(&piece.disk));
    if extent.margin(|piece| view.is_good(piece)).is_none() {
        Some((ErrorKind::Unavailable, "has too few pieces left on the disks that are up"))
    } else if effort.leave.is_some_and(|target| sites.any(|site| site.is(target))) {
        Some((ErrorKind::Conflict, "cannot move: too few other nodes are up and have room"))
    } else if matches!(action, Action::Convert(code) if code != extent.layout.stripe.map(|stripe| stripe.code)) {
        Some((ErrorKind::Conflict, "cannot be converted yet: too few nodes are up and have room"))
    } else {
        None
    }
}
