//! Sealing an extent whose writer cannot say how much it acknowledged.
//!
//! An acknowledged append is on every replica. So any replica that has lost nothing, once it refuses
//! appends, bounds what was or can be acknowledged, and the shortest such length is safe. A replica
//! that restarted may have lost bytes, and rot in its last block looks like a torn write, so it has no
//! vote. With no votes at all, the longest good prefix among two replicas survives one such loss.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, timeout_at};
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::Manager;
use super::decide::placement;
use super::decide::view::{Site, View};
use super::state::{Command, Extent, Piece, PieceState};
use crate::allowance::Allowance;
use crate::protocol::{Location, Mend, NodeRequest};
use crate::{Copies, DiskId, MAX_EXTENT_BYTES, Policy, points};

const FREEZE_LIMIT: Duration = Duration::from_secs(2);
/// Once there are enough answers, how long the other replicas are waited for.
const STRAGGLERS: Duration = Duration::from_millis(200);

/// What a replica has said that it holds.
type Answer = (DiskId, u64);

impl Manager {
    /// Does nothing if the extent is sealed or gone.
    pub(super) async fn seal(&self, id: ExtentId) -> Result<()> {
        let _claim = self.sealing.claim(id).await;
        let found = self.state.read(|state| {
            let extent = state.catalogue.get(id).filter(|extent| extent.sealed_length.is_none())?;
            Some((extent.clone(), state.roster.policies.get(&extent.policy)?.clone()))
        });
        let Some((extent, policy)) = found.await? else { return Ok(()) };
        let view = self.view()?;
        let (length, answers) = self.find_length(&extent, &view).await?;
        let mut holders: Vec<DiskId> =
            answers.iter().filter(|(_, held)| *held >= length).map(|(disk, _)| *disk).collect();
        if length > 0 {
            self.reach_write_level(extent, &policy, length, &mut holders).await?;
        }
        tracing::info!(extent = %id, length, holders = holders.len(), "sealing");
        self.host.press(points::SEAL_BEFORE_COMMIT).await?;
        self.propose(Command::Seal { extent: id, length, holders, now: self.host.wall_time() }).await.map(drop)
    }

    async fn find_length(&self, extent: &Extent, view: &View) -> Result<(u64, Vec<Answer>)> {
        let originals = extent.layout.pieces.iter().filter_map(|piece| match piece.state {
            PieceState::Open(incarnation) => Some((view.sites.get(&piece.disk)?, incarnation)),
            _ => None,
        });
        let originals: Vec<_> = originals.collect();
        let freezes = originals.iter().map(|&(site, incarnation)| async move {
            let request = NodeRequest::Freeze { extent: extent.id, incarnation };
            let vote: Option<u64> = request.ask(&self.host, &site.place(), FREEZE_LIMIT).await.ok()?;
            Some((site.disk, vote?))
        });
        let votes = gather(freezes.collect(), 1).await;
        if let Some(shortest) = votes.iter().map(|(_, length)| *length).min() {
            self.host.reach(points::SEAL_BY_VOTES);
            return Ok((shortest, votes));
        }
        let measures = originals.iter().map(|&(site, _)| async move {
            Some((site.disk, self.work_at(site, &NodeRequest::Measure(extent.id), MAX_EXTENT_BYTES).await.ok()?))
        });
        let needed = originals.len().clamp(1, 2);
        let lengths = gather(measures.collect(), needed).await;
        match lengths.iter().map(|(_, length)| *length).max() {
            Some(longest) if lengths.len() >= needed => {
                self.host.reach(points::SEAL_BY_LONGEST);
                Ok((longest, lengths))
            }
            _ => Err(ErrorKind::Unavailable.because(format_args!(
                "extent {} cannot be sealed until {needed} of the nodes that hold it are up",
                extent.id
            ))),
        }
    }

    /// The tail may never have been acknowledged, and must not become visible on too few disks.
    async fn reach_write_level(
        &self,
        mut extent: Extent,
        policy: &Policy,
        length: u64,
        holders: &mut Vec<DiskId>,
    ) -> Result<()> {
        let view = self.view()?;
        let mut failed = Vec::new();
        while holders.len() < policy.least(view.nodes) {
            let has = |site: &Site| extent.layout.pieces.iter().any(|piece| piece.disk == site.disk);
            let mut candidates: Vec<&Site> = view
                .sites
                .values()
                .filter(|site| site.takes(0, Allowance::Upkeep) && !failed.contains(&site.disk))
                .collect();
            let mut chosen: Vec<&Site> = holders.iter().filter_map(|disk| view.sites.get(disk)).collect();
            let (known, wanted) = (chosen.len(), chosen.len() + 1);
            let own: Vec<&Site> = candidates.extract_if(.., |site| has(site)).collect();
            placement::fill(&mut chosen, &own, wanted, &Copies::Standard);
            placement::fill(&mut chosen, &candidates, wanted, &Copies::Standard);
            let Some(&site) = chosen.get(known) else {
                let cause = format!("too few nodes are up to seal extent {} at its write level", extent.id);
                return Err(ErrorKind::Unavailable.because(cause));
            };
            if !has(site) {
                extent.layout.pieces.push(Piece { file: extent.id, disk: site.disk, state: PieceState::Lacking });
                self.rearrange(&extent, extent.layout.clone()).await?;
                extent.revision += 1;
            }
            let source = Location::Replicas(chosen[..known].iter().map(|site| site.place()).collect());
            let mend = Mend { extent: extent.id, length, sealed: false, source, fragment: None };
            match self.work_at(site, &NodeRequest::Mend(mend), length).await {
                Ok(()) => {
                    self.host.reach(points::SEAL_TAIL_COPIED);
                    holders.push(site.disk);
                }
                Err(_) => failed.push(site.disk),
            }
        }
        Ok(())
    }
}

async fn gather(mut asked: FuturesUnordered<impl Future<Output = Option<Answer>>>, enough: usize) -> Vec<Answer> {
    let mut answers = Vec::new();
    while answers.len() < enough
        && let Some(answer) = asked.next().await
    {
        answers.extend(answer);
    }
    let deadline = Instant::now() + STRAGGLERS;
    while let Ok(Some(answer)) = timeout_at(deadline, asked.next()).await {
        answers.extend(answer);
    }
    answers
}
