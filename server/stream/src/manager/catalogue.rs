//! Every extent, with the indexes that are derived from them. All changes go through `insert` and `remove`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wasctl_proto::ExtentId;

use super::extent::Extent;
use crate::DiskId;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Catalogue {
    extents: BTreeMap<ExtentId, Extent>,
    /// The last id that was given out, to an extent or a fragment.
    last_id: ExtentId,
    #[serde(skip)]
    restless: BTreeSet<ExtentId>,
    /// Each disk's files, with the extents that they are pieces of.
    #[serde(skip)]
    files: BTreeMap<(DiskId, ExtentId), ExtentId>,
}

impl Catalogue {
    pub(super) fn get(&self, id: ExtentId) -> Option<&Extent> {
        self.extents.get(&id)
    }

    pub(super) fn starting_at(&self, id: ExtentId) -> impl Iterator<Item = &Extent> {
        self.extents.range(id..).map(|(_, extent)| extent)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Extent> {
        self.extents.values()
    }

    pub(super) fn restless(&self) -> impl Iterator<Item = &Extent> {
        self.restless.iter().filter_map(|id| self.get(*id))
    }

    pub(super) fn open(&self) -> impl Iterator<Item = &Extent> {
        self.restless().filter(|extent| extent.sealed_length.is_none())
    }

    /// It never falls, so one from a state that is out of date is still true.
    pub(super) fn oldest_open(&self) -> ExtentId {
        self.open().next().map_or(self.last_id.next(), |extent| extent.id)
    }

    /// The disk's files from `first` on, each with its extent.
    pub(super) fn on_disk(&self, disk: DiskId, first: ExtentId) -> impl Iterator<Item = (ExtentId, &Extent)> {
        let files = self.files.range((disk, first)..=(disk, ExtentId(u64::MAX)));
        files.filter_map(|(&(_, file), id)| Some((file, self.get(*id)?)))
    }

    pub(super) fn owner_of(&self, disk: DiskId, file: ExtentId) -> Option<&Extent> {
        self.get(*self.files.get(&(disk, file))?)
    }

    /// Gives out `count` ids in a row, and returns the first.
    pub(super) fn take_ids(&mut self, count: usize) -> ExtentId {
        let first = self.last_id.next();
        self.last_id.0 += count as u64;
        first
    }

    pub(super) fn insert(&mut self, extent: Extent) {
        if extent.is_restless() {
            self.restless.insert(extent.id);
        }
        self.files.extend(extent.layout.pieces.iter().map(|piece| ((piece.disk, piece.file), extent.id)));
        self.extents.insert(extent.id, extent);
    }

    pub(super) fn remove(&mut self, id: ExtentId) -> Option<Extent> {
        let extent = self.extents.remove(&id)?;
        self.restless.remove(&id);
        for piece in &extent.layout.pieces {
            self.files.remove(&(piece.disk, piece.file));
        }
        Some(extent)
    }

    pub(super) fn rebuild_indexes(&mut self) {
        std::mem::take(&mut self.extents).into_values().for_each(|extent| self.insert(extent));
    }
}
