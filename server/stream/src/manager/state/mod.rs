//! The manager's replicated state: the `roster` of nodes, disks and policies, the `catalogue` of extents, and the
//! streams that list those. Every command says what it assumes, and is safe to apply late or twice.

mod catalogue;
mod extent;
mod paged_map;
mod roster;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use catalogue::Catalogue;
pub(crate) use catalogue::Held;
pub(crate) use extent::{Condition, Extent, Layout, Piece, PieceState};
use paged_map::PagedMap;
use roster::Roster;
use serde::{Deserialize, Serialize};
use wasctl_consensus::Machine;
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};

use crate::protocol::{Edit, Finished, Order, Owner, Purpose, no_extent};
use crate::topology::Incarnation;
use crate::{Code, DEFAULT_POLICY, DiskId, Member, Target};

/// A target is removed in steps of this many pieces, so that no command takes long.
const SHED_AT_ONCE: usize = 10_000;

/// A clone is cheap, and is how long work gets a state that holds still.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StreamState {
    pub(crate) roster: Roster,
    pub(crate) catalogue: Catalogue,
    pub(crate) streams: BTreeMap<Arc<str>, Arc<Stream>>,
    /// Each extent with each stream that lists it.
    #[serde(skip)]
    listers: PagedMap<(ExtentId, Arc<str>), ()>,
    /// Rises with whatever may change the nodes, disks, policies or settings.
    #[serde(skip)]
    pub(crate) edition: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Stream {
    pub(crate) owner: Owner,
    pub(crate) purpose: Purpose,
    /// The number of the owner's last edit.
    edits: u64,
    pub(crate) extents: BTreeSet<ExtentId>,
    pub(crate) sealed_bytes: u64,
    /// The last extent that was made for this stream.
    pub(crate) newest: ExtentId,
}

/// Opaque outside this crate.
#[derive(Serialize, Deserialize)]
pub struct Proposal(pub(crate) Command);

#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Register {
        founders: Vec<Member>,
        member: Member,
        disks: Vec<(DiskId, PathBuf)>,
    },
    /// A removal has to be repeated until the roster shows it.
    Order(Order),
    Open(Owner, Purpose),
    Finish(Owner, Finished, Timestamp),
    /// Yields the stream's newest extent, which is a new one if it was `after`.
    Extend {
        owner: Owner,
        after: ExtentId,
        finished: Option<Finished>,
        new: NewExtent,
    },
    Edit(Owner, Edit),
    Delete(Owner),
    /// The first seal of an extent stands. `holders` have all of `length`.
    Seal {
        extent: ExtentId,
        length: u64,
        holders: Vec<DiskId>,
        now: Timestamp,
    },
    Rearrange {
        extent: ExtentId,
        revision: u64,
        layout: Layout,
    },
    Wish(ExtentId, Option<Code>),
    /// Yields the first of this many ids.
    TakeIds(usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct NewExtent {
    pub(crate) replicas: Vec<(DiskId, Incarnation)>,
    pub(crate) hash: u64,
    pub(crate) now: Timestamp,
}

impl Machine for StreamState {
    const SECTION: &'static str = "streams";
    type Command = Proposal;
    /// The id is zero but for the commands that say what they yield.
    type Reply = Result<ExtentId>;

    fn apply(&mut self, Proposal(command): Proposal) -> Result<ExtentId> {
        self.edition += u64::from(matches!(command, Command::Register { .. } | Command::Order(_)));
        match command {
            Command::Register { founders, member, disks } => self.roster.register(founders, member, disks),
            Command::Order(order) => self.obey(order)?,
            Command::Open(owner, purpose) => self.open(owner, purpose)?,
            Command::Finish(owner, finished, now) => self.finish(&owner, Some(finished), now)?,
            Command::Extend { owner, after, finished, new } => return self.extend(&owner, after, finished, new),
            Command::Edit(owner, edit) => self.edit(&owner, edit)?,
            Command::Delete(owner) => self.delete(&owner)?,
            Command::Seal { extent, length, holders, now } => {
                self.seal(extent, length, now, |disk| holders.contains(&disk))
            }
            Command::Rearrange { extent, revision, layout } => self.rearrange(extent, revision, layout)?,
            Command::Wish(extent, code) => self.change(extent, |extent| extent.wish = Some(code)),
            Command::TakeIds(count) => return Ok(self.catalogue.take_ids(count)),
        }
        Ok(ExtentId::default())
    }

    fn restored(&mut self) {
        self.catalogue.rebuild_indexes();
        let links = self.streams.iter().flat_map(|(name, stream)| stream.extents.iter().map(|id| (*id, name.clone())));
        self.listers = links.map(|link| (link, ())).collect::<Vec<_>>().into();
    }

    fn freeze(&self) -> Option<Self> {
        Some(self.clone())
    }
}

impl Stream {
    pub(crate) fn policy(&self) -> &str {
        match &self.purpose {
            Purpose::Working => DEFAULT_POLICY,
            Purpose::Blobs { policy } => policy,
        }
    }
}

impl StreamState {
    pub(crate) fn listers(&self, extent: ExtentId) -> impl Iterator<Item = &Arc<str>> {
        let links = self.listers.starting_at((extent, Arc::default()));
        links.map_while(move |((id, name), ())| (*id == extent).then_some(name))
    }

    pub(crate) fn holds_blobs(&self, extent: ExtentId) -> bool {
        self.listers(extent).filter_map(|name| self.streams.get(name)).any(|stream| stream.purpose != Purpose::Working)
    }

    fn stream_mut(&mut self, name: &str) -> Option<&mut Stream> {
        self.streams.get_mut(name).map(Arc::make_mut)
    }

    /// The open extent that takes the stream's appends.
    pub(crate) fn tail(&self, stream: &Stream) -> Option<&Extent> {
        self.catalogue.get(stream.newest).filter(|extent| extent.sealed_length.is_none())
    }

    pub(crate) fn owned(&self, owner: &Owner) -> Result<&Stream> {
        let fenced =
            || ErrorKind::Fenced.because(format_args!("stream {} has a later owner, or is deleted", owner.stream));
        self.streams.get(owner.stream.as_str()).map(Arc::as_ref).filter(|it| it.owner == *owner).ok_or_else(fenced)
    }

    fn open(&mut self, owner: Owner, purpose: Purpose) -> Result<()> {
        if let Purpose::Blobs { policy } = &purpose {
            self.roster.policy(policy)?;
        }
        match self.stream_mut(&owner.stream) {
            Some(stream) if stream.owner == owner => {}
            Some(stream) if stream.owner.epoch > owner.epoch => self.owned(&owner).map(drop)?,
            Some(stream) => (stream.owner, stream.purpose, stream.edits) = (owner, purpose, 0),
            None => {
                let (name, extents) = (owner.stream.as_str().into(), BTreeSet::new());
                let stream = Stream { owner, purpose, edits: 0, extents, sealed_bytes: 0, newest: ExtentId(0) };
                self.streams.insert(name, stream.into());
            }
        }
        Ok(())
    }

    fn finish(&mut self, owner: &Owner, finished: Option<Finished>, now: Timestamp) -> Result<()> {
        self.owned(owner)?;
        if let Some(Finished { extent, length }) = finished {
            self.seal(extent, length, now, |_| true);
        }
        Ok(())
    }

    fn extend(
        &mut self,
        owner: &Owner,
        after: ExtentId,
        finished: Option<Finished>,
        new: NewExtent,
    ) -> Result<ExtentId> {
        self.finish(owner, finished, new.now)?;
        let stream = self.owned(owner)?;
        if stream.newest != after || self.tail(stream).is_some() {
            return Ok(stream.newest);
        }
        let policy = self.roster.policy(stream.policy())?.0.clone();
        new.replicas.iter().try_for_each(|(disk, _)| self.check_takes_pieces(*disk))?;
        let id = self.catalogue.take_ids(1);
        let pieces =
            new.replicas.iter().map(|&(disk, run)| Piece { file: id, disk, state: PieceState::Open(run) }).collect();
        let layout = Layout { pieces, ..Layout::default() };
        let NewExtent { hash, now: since, .. } = new;
        self.catalogue.insert(Extent { id, policy, hash, sealed_length: None, since, wish: None, revision: 0, layout });
        self.link(&owner.stream, id);
        if let Some(stream) = self.stream_mut(&owner.stream) {
            stream.newest = id;
        }
        Ok(id)
    }

    fn check_takes_pieces(&self, disk: DiskId) -> Result<()> {
        if !self.roster.disks.contains_key(&disk) || self.roster.is_draining(disk) {
            return Err(ErrorKind::Unavailable.because(format_args!("disk {disk} has just been taken out of use")));
        }
        Ok(())
    }

    fn edit(&mut self, owner: &Owner, edit: Edit) -> Result<()> {
        let stream = self.owned(owner)?;
        if edit.sequence <= stream.edits {
            return Ok(());
        }
        if let Some(gone) = edit.link.iter().find(|id| self.catalogue.get(**id).is_none()) {
            return Err(no_extent(*gone));
        }
        if let Some(tail) = self.tail(stream).filter(|tail| edit.unlink.contains(&tail.id)) {
            return Err(ErrorKind::Conflict.because(format_args!("extent {} is taking this stream's appends", tail.id)));
        }
        if let Some(stream) = self.stream_mut(&owner.stream) {
            stream.edits = edit.sequence;
        }
        edit.link.into_iter().for_each(|id| self.link(&owner.stream, id));
        edit.unlink.into_iter().for_each(|id| self.unlink(&owner.stream, id));
        Ok(())
    }

    fn delete(&mut self, owner: &Owner) -> Result<()> {
        if self.streams.contains_key(owner.stream.as_str()) {
            self.owned(owner)?.extents.clone().into_iter().for_each(|id| self.unlink(&owner.stream, id));
            self.streams.remove(owner.stream.as_str());
        }
        Ok(())
    }

    /// The stream, with its name as all share it, and the bytes of the extent that count towards it.
    fn listing(&mut self, name: &str, id: ExtentId) -> Option<(Arc<str>, u64, &mut Stream)> {
        let bytes = self.catalogue.get(id)?.sealed_length.unwrap_or_default();
        Some((self.streams.get_key_value(name)?.0.clone(), bytes, self.stream_mut(name)?))
    }

    fn link(&mut self, name: &str, id: ExtentId) {
        if let Some((name, bytes, stream)) = self.listing(name, id)
            && stream.extents.insert(id)
        {
            stream.sealed_bytes += bytes;
            self.listers.insert((id, name), ());
        }
    }

    fn unlink(&mut self, name: &str, id: ExtentId) {
        if let Some((name, bytes, stream)) = self.listing(name, id)
            && stream.extents.remove(&id)
        {
            stream.sealed_bytes -= bytes;
            self.listers.remove(&(id, name));
            if self.listers(id).next().is_none() {
                self.roster.note_drops(&self.catalogue.remove(id));
            }
        }
    }

    /// An extent that is sealed empty is dropped.
    fn seal(&mut self, id: ExtentId, length: u64, now: Timestamp, holds_all: impl Fn(DiskId) -> bool) {
        if self.catalogue.get(id).is_none_or(|extent| extent.sealed_length.is_some()) {
            return;
        }
        self.change(id, |extent| {
            (extent.sealed_length, extent.since) = (Some(length), now);
            for piece in &mut extent.layout.pieces {
                let is_whole = piece.state != PieceState::Lacking && holds_all(piece.disk);
                piece.state = if is_whole { PieceState::Uncut } else { PieceState::Lacking };
            }
        });
        for name in self.listers(id).cloned().collect::<Vec<_>>() {
            match self.stream_mut(&name) {
                Some(stream) if length > 0 => stream.sealed_bytes += length,
                _ => self.unlink(&name, id),
            }
        }
    }

    fn rearrange(&mut self, id: ExtentId, revision: u64, layout: Layout) -> Result<()> {
        let changed = || ErrorKind::Unavailable.because(format_args!("extent {id} has changed meanwhile"));
        let extent = self.catalogue.get(id).filter(|extent| extent.revision == revision).ok_or_else(changed)?;
        let added = layout.pieces.iter().filter(|piece| self.catalogue.owner_of(piece.disk, piece.file).is_none());
        added.map(|piece| piece.disk).try_for_each(|disk| self.check_takes_pieces(disk))?;
        self.change(extent.id, |extent| extent.layout = layout);
        Ok(())
    }

    fn change(&mut self, id: ExtentId, change: impl FnOnce(&mut Extent)) {
        self.roster.note_drops(&self.catalogue.change(id, change));
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::SetPolicy(name, policy) => {
                self.roster.set_policy(&name, policy)?;
                self.catalogue.forget_wishes(&name);
            }
            Order::DeletePolicy(name) => {
                if name == DEFAULT_POLICY || self.catalogue.conditions().keys().any(|(policy, _)| **policy == name) {
                    return Err(
                        ErrorKind::Conflict.because(format_args!("the stamp still keeps data under policy {name}"))
                    );
                }
                self.roster.policies.remove(name.as_str());
            }
            Order::SetSettings(settings) => self.roster.settings = settings,
            Order::Drain(target, draining) => self.roster.set_draining(target, draining)?,
            Order::Remove(target) if self.roster.removed.contains(&target) => {}
            Order::Remove(target) => self.remove(target)?,
        }
        Ok(())
    }

    /// The extent of each piece on these disks.
    pub(crate) fn on_disks(&self, disks: &[DiskId]) -> impl Iterator<Item = &Extent> {
        disks.iter().flat_map(|&disk| self.catalogue.on_disk(disk, ExtentId(0))).map(|(_, extent)| extent)
    }

    /// Takes some pieces off the target, and forgets it once it has none.
    fn remove(&mut self, target: Target) -> Result<()> {
        let disks = self.roster.disks_of(target)?;
        if matches!(target, Target::Node(_)) && self.roster.members.len() == 1 {
            return Err(ErrorKind::Conflict.because("it is the stamp's last node"));
        }
        let held: Vec<&Extent> = self.on_disks(&disks).take(SHED_AT_ONCE).collect();
        held.iter().try_for_each(|extent| extent.check_can_lose(&disks, |piece| piece.state != PieceState::Lacking))?;
        let is_last_step = held.len() < SHED_AT_ONCE;
        for id in held.iter().map(|extent| extent.id).collect::<BTreeSet<_>>() {
            self.change(id, |extent| extent.layout.pieces.retain(|piece| !disks.contains(&piece.disk)));
        }
        if is_last_step {
            self.roster.remove(target, &disks);
        }
        Ok(())
    }
}
