//! Performs the tasks of an operator's chores, and has the disks audited on order.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep_until};
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::Manager;
use super::decide::plan::Effort;
use super::decide::view::{Site, View};
use super::state::{Command, Extent, Held, Piece, PieceState, StreamState};
use crate::protocol::NodeRequest;
use crate::{Action, CopyHealth, MAX_EXTENT_BYTES, Target, Task};

/// A page of an audit is read with the state locked, so audits together ask about no more pieces than this.
const AUDITED_A_SECOND: u32 = 100_000;
const AUDITS_AT_ONCE: usize = 64;

impl Manager {
    /// Yields how many damaged pieces it found.
    pub(super) async fn perform(&self, task: &Task) -> Result<u64> {
        let (id, mut damaged) = (task.extent, 0);
        let effort = match task.action {
            Action::Repair => Effort::NOW,
            Action::Scrub => {
                damaged = self.scrub(id).await?;
                Effort::default()
            }
            Action::Move { from, to } => Effort { now: false, leave: Some(Target::Disk(from)), onto: Some(to) },
            Action::Leave(target) => Effort { leave: Some(target), ..Effort::NOW },
            Action::Convert(code) => self.propose(Command::Wish(id, code)).await.map(|_| Effort::NOW)?,
        };
        self.tend(id, effort).await?;
        let view = self.view()?;
        let outcome = self
            .state
            .read(|state| state.catalogue.get(id).and_then(|extent| shortfall(extent, &view, task.action, effort)));
        outcome.await?.map_or(Ok(damaged), |(kind, cause)| Err(kind.because(format_args!("extent {id} {cause}"))))
    }

    /// Has each disk that is up audited, at the pace that the disks keep by themselves.
    pub(super) async fn sweep(&self, view: &View) -> Result<()> {
        let (began, turns) = (Instant::now(), self.state.peek(|state| audit_turns(state, view)));
        let audits = turns.into_iter().map(|(turn, site)| async move {
            sleep_until(began + turn).await;
            if self.view()?.sites.get(&site.disk).and_then(Site::beat).is_none() {
                return Ok(());
            }
            self.work_at::<()>(site, &NodeRequest::Audit, MAX_EXTENT_BYTES).await
        });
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

/// The least time over which the audits of so many pieces are spread.
pub(super) fn audit_time(pieces: usize) -> Duration {
    Duration::from_secs(pieces as u64) / AUDITED_A_SECOND
}

/// Each disk that is up, with how long after the start of a sweep its audit may begin.
pub(super) fn audit_turns<'a>(state: &StreamState, view: &'a View) -> Vec<(Duration, &'a Site)> {
    let mut pieces = 0;
    let turn = |site: &'a Site| {
        let turn = audit_time(pieces);
        pieces += state.catalogue.held(site.disk).map_or(0, Held::pieces);
        (turn, site)
    };
    view.sites.values().filter(|site| site.beat().is_some()).map(turn).collect()
}
