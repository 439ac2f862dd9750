//! Opening streams, and giving their writers new extents.

use rand::RngExt;
use wasctl_proto::Result;

use super::Manager;
use super::decide::placement;
use super::state::{Command, NewExtent, PieceState};
use crate::allowance::longest_extent;
use crate::points;
use crate::protocol::{Allocated, Extension, Opened, Owner, Purpose};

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
        let sites = placement::for_new_extent(&view, &policy, allowance, hash, Some(&writer), &avoid)?;
        let replicas = sites.into_iter().filter_map(|site| Some((site.disk, site.beat()?.incarnation))).collect();
        let new = NewExtent { replicas, hash, now: self.host.wall_time() };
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
