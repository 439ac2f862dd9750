//! Opening streams, and giving their writers new extents.

use rand::RngExt;
use wasctl_proto::{Address, ErrorKind, Result};

use super::extent::PieceState;
use super::state::{Command, NewExtent};
use super::view::{Site, Status, View};
use super::{Manager, placement};
use crate::allowance::{Allowance, longest_extent};
use crate::protocol::{Allocated, Extension, Opened, Owner, Purpose};
use crate::{Policy, points};

/// The disks for a new extent: as many as the policy wants and at least its write level. Nodes in `avoid`,
/// and slow disks, are used only to reach that level.
pub(super) fn place<'a>(
    view: &'a View,
    policy: &Policy,
    allowance: Allowance,
    hash: u64,
    writer: Option<&Address>,
    avoid: &[Address],
) -> Result<Vec<&'a Site>> {
    let (wanted, least) = (policy.wanted(view.nodes), policy.least(view.nodes));
    let with_room = view.sites.values().filter(|site| site.takes(0, allowance));
    let candidates = placement::order(with_room.collect(), policy.placement, hash, writer);
    let trusted: Vec<&Site> =
        candidates.iter().copied().filter(|site| !site.slow && !avoid.contains(&site.member.address)).collect();
    let mut chosen = Vec::new();
    placement::fill(&mut chosen, &trusted, wanted, &policy.copies);
    placement::fill(&mut chosen, &candidates, least, &policy.copies);
    if chosen.len() >= least {
        return Ok(chosen);
    }
    let working: Vec<&Site> =
        view.sites.values().filter(|site| !site.draining && site.beat().is_some_and(|beat| !beat.ailing)).collect();
    placement::fill(&mut chosen, &working, least, &policy.copies);
    Err(match chosen.len() {
        up if up < least => {
            ErrorKind::Unavailable.because(format_args!("writing needs {least} nodes, and {up} can take it"))
        }
        _ => ErrorKind::NoSpace.because("the stamp's disks are full; delete something, or add a disk"),
    })
}

impl Manager {
    /// The earlier writer is fenced first, so that it cannot replace the tail that is then sealed.
    pub(super) async fn open(&self, owner: Owner, purpose: Purpose) -> Result<Opened> {
        self.propose(Command::Open(owner.clone(), purpose)).await?;
        if let Some(tail) = self.state.peek(|state| state.owned(&owner).map(|stream| Some(state.tail(stream)?.id)))? {
            self.seal(tail).await?;
        }
        self.state.peek(|state| {
            state.owned(&owner).map(|stream| Opened { newest: stream.newest, extents: state.listed(stream) })
        })
    }

    pub(super) async fn extend(&self, extension: Extension) -> Result<Allocated> {
        let Extension { owner, after, finished, writer, avoid, slow, allowance } = extension;
        if let Some(disk) = slow {
            self.liveness()?.note_slow(disk);
        }
        let rules = self.state.read(|state| -> Result<_> {
            let stream = state.owned(&owner)?;
            Ok(state.roster.policy(stream.policy())?.1.clone())
        });
        let policy = rules.await??;
        let view = self.view_of_all_but(&avoid).await?;
        let hash = self.host.random(|rng| rng.random());
        let replicas = place(&view, &policy, allowance, hash, Some(&writer), &avoid)?.into_iter().filter_map(|site| {
            match site.status {
                Status::Up(incarnation, _) => Some((site.disk, incarnation)),
                Status::Unheard(_) => None,
            }
        });
        let new = NewExtent { replicas: replicas.collect(), hash, now: self.host.wall_time() };
        let id = self.propose(Command::Extend { owner, after, finished, new }).await?;
        self.host.press(points::EXTEND_AFTER_COMMIT).await?;

        let view = self.view()?;
        let pieces = self.state.peek(|state| Some(state.catalogue.get(id)?.layout.pieces.clone())).unwrap_or_default();
        let replicas = pieces.iter().map(|piece| match piece.state {
            PieceState::Open(incarnation) => Some((view.sites.get(&piece.disk)?.place(), incarnation)),
            _ => None,
        });
        let disks = pieces.iter().filter_map(|piece| view.sites.get(&piece.disk)?.beat());
        let most_bytes = disks.map(|beat| longest_extent(beat.total_bytes)).min().unwrap_or(0);
        Ok(Allocated { extent: id, replicas: replicas.flatten().collect(), most_bytes })
    }
}
