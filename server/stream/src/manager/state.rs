//! The manager's replicated state. Every command says what it assumes, and is safe to apply late or twice.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_consensus::Machine;
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};

use super::catalogue::Catalogue;
use super::extent::{Extent, Layout, Piece, PieceState};
use super::roster::Roster;
use crate::protocol::{Edit, Finished, Order, Owner, Purpose, no_extent};
use crate::topology::Incarnation;
use crate::{Code, DEFAULT_POLICY, DiskId, Member, Target};

#[derive(Default, Serialize, Deserialize)]
pub struct StreamState {
    pub(super) roster: Roster,
    pub(super) catalogue: Catalogue,
    pub(super) streams: BTreeMap<Arc<str>, Stream>,
    /// The streams that list each extent.
    #[serde(skip)]
    listers: BTreeMap<ExtentId, Vec<Arc<str>>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stream {
    pub(super) owner: Owner,
    pub(super) purpose: Purpose,
    /// The number of the owner's last edit.
    edits: u64,
    pub(super) extents: BTreeSet<ExtentId>,
    /// The last extent that was made for this stream.
    pub(super) newest: ExtentId,
}

/// Opaque outside this crate.
#[derive(Serialize, Deserialize)]
pub struct Proposal(pub(super) Command);

#[derive(Serialize, Deserialize)]
pub(super) enum Command {
    Register {
        founders: Vec<Member>,
        member: Member,
        disks: Vec<(DiskId, PathBuf)>,
    },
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
pub(super) struct NewExtent {
    pub(super) replicas: Vec<(DiskId, Incarnation)>,
    pub(super) hash: u64,
    pub(super) now: Timestamp,
}

impl Machine for StreamState {
    const SECTION: &'static str = "streams";
    type Command = Proposal;
    type Reply = Result<ExtentId>;

    fn apply(&mut self, Proposal(command): Proposal) -> Result<ExtentId> {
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
        for (name, stream) in &self.streams {
            stream.extents.iter().for_each(|id| self.listers.entry(*id).or_default().push(name.clone()));
        }
    }
}

impl Stream {
    pub(super) fn policy(&self) -> &str {
        match &self.purpose {
            Purpose::Working => DEFAULT_POLICY,
            Purpose::Blobs { policy } => policy,
        }
    }
}

impl StreamState {
    pub(super) fn listers(&self, extent: ExtentId) -> &[Arc<str>] {
        self.listers.get(&extent).map_or(&[], Vec::as_slice)
    }

    pub(super) fn holds_blobs(&self, extent: ExtentId) -> bool {
        self.listers(extent)
            .iter()
            .filter_map(|name| self.streams.get(name))
            .any(|stream| stream.purpose != Purpose::Working)
    }

    /// The open extent that takes the stream's appends.
    pub(super) fn tail(&self, stream: &Stream) -> Option<&Extent> {
        self.catalogue.get(stream.newest).filter(|extent| extent.sealed_length.is_none())
    }

    pub(super) fn owned(&self, owner: &Owner) -> Result<&Stream> {
        let fenced =
            || ErrorKind::Fenced.because(format_args!("stream {} has a later owner, or is deleted", owner.stream));
        self.streams.get(owner.stream.as_str()).filter(|stream| stream.owner == *owner).ok_or_else(fenced)
    }

    fn open(&mut self, owner: Owner, purpose: Purpose) -> Result<()> {
        if let Purpose::Blobs { policy } = &purpose {
            self.roster.policy(policy)?;
        }
        match self.streams.get_mut(owner.stream.as_str()) {
            Some(stream) if stream.owner == owner => {}
            Some(stream) if stream.owner.epoch > owner.epoch => self.owned(&owner).map(drop)?,
            Some(stream) => (stream.owner, stream.purpose, stream.edits) = (owner, purpose, 0),
            None => {
                let name = owner.stream.as_str().into();
                self.streams
                    .insert(name, Stream { owner, purpose, edits: 0, extents: BTreeSet::new(), newest: ExtentId(0) });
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
        if let Some(stream) = self.streams.get_mut(owner.stream.as_str()) {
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
        if let Some(stream) = self.streams.get_mut(owner.stream.as_str()) {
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

    fn link(&mut self, name: &str, id: ExtentId) {
        if self.streams.get_mut(name).is_some_and(|stream| stream.extents.insert(id)) {
            self.listers.entry(id).or_default().extend(self.streams.get_key_value(name).map(|(name, _)| name.clone()));
        }
    }

    fn unlink(&mut self, name: &str, id: ExtentId) {
        if self.streams.get_mut(name).is_some_and(|stream| stream.extents.remove(&id)) {
            let listers = self.listers.entry(id).or_default();
            listers.retain(|lister| **lister != *name);
            if listers.is_empty() {
                self.listers.remove(&id);
                self.change(id, |extent| extent.layout.pieces.clear());
                self.catalogue.remove(id);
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
        if length == 0 {
            self.listers(id).to_vec().iter().for_each(|name| self.unlink(name, id));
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
        let Some(mut extent) = self.catalogue.remove(id) else { return };
        let before = extent.layout.pieces.clone();
        change(&mut extent);
        extent.revision += 1;
        self.catalogue.insert(extent);
        for piece in before.iter().filter(|piece| self.catalogue.owner_of(piece.disk, piece.file).is_none()) {
            self.roster.disks.entry(piece.disk).and_modify(|disk| disk.drops += 1);
        }
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::SetPolicy(name, policy) => {
                self.roster.set_policy(&name, policy)?;
                let wished = self.catalogue.all().filter(|extent| *extent.policy == name && extent.wish.is_some());
                for id in wished.map(|extent| extent.id).collect::<Vec<_>>() {
                    self.change(id, |extent| extent.wish = None);
                }
            }
            Order::DeletePolicy(name) => {
                if name == DEFAULT_POLICY || self.catalogue.all().any(|extent| *extent.policy == name) {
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

    /// Fails if some extent has too few pieces that `counts`, apart from those on `disks`.
    pub(super) fn check_can_lose(&self, disks: &[DiskId], counts: impl Fn(&Piece) -> bool) -> Result<()> {
        let mut held = disks.iter().flat_map(|&disk| self.catalogue.on_disk(disk, ExtentId(0)));
        match held.find(|(_, extent)| extent.margin(|piece| !disks.contains(&piece.disk) && counts(piece)).is_none()) {
            Some((_, extent)) => Err(ErrorKind::Conflict.because(format_args!(
                "extent {} cannot be read without it; bring it, or the other nodes that are down, back first",
                extent.id
            ))),
            None => Ok(()),
        }
    }

    fn remove(&mut self, target: Target) -> Result<()> {
        let disks = self.roster.disks_of(target)?;
        if matches!(target, Target::Node(_)) && self.roster.members.len() == 1 {
            return Err(ErrorKind::Conflict.because("it is the stamp's last node"));
        }
        self.check_can_lose(&disks, |piece| piece.state != PieceState::Lacking)?;
        let held = disks.iter().flat_map(|&disk| self.catalogue.on_disk(disk, ExtentId(0)));
        for id in held.map(|(_, extent)| extent.id).collect::<BTreeSet<_>>() {
            self.change(id, |extent| extent.layout.pieces.retain(|piece| !disks.contains(&piece.disk)));
        }
        self.roster.remove(target, &disks);
        Ok(())
    }
}
