//! Every extent, with the indexes and sums that are derived from them. All changes go through here.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use serde::de::{SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wasctl_proto::ExtentId;

use super::extent::{Condition, Extent, Piece};
use super::paged_map::PagedMap;
use crate::DiskId;

/// How many extents of each policy are in each condition.
pub(crate) type Conditions = BTreeMap<(Arc<str>, Condition), u64>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    #[serde(serialize_with = "write_extents", deserialize_with = "read_extents")]
    extents: PagedMap<ExtentId, Extent>,
    /// The last id that was given out, to an extent or a fragment.
    last_id: ExtentId,
    #[serde(skip)]
    derived: Derived,
}

#[derive(Clone, Default)]
struct Derived {
    open: PagedMap<ExtentId, ()>,
    /// Sealed, with work to do that the record alone shows.
    restless: PagedMap<ExtentId, ()>,
    wished: PagedMap<ExtentId, ()>,
    /// As they are while every disk is well.
    conditions: Conditions,
    disks: BTreeMap<DiskId, Held>,
    pieces: usize,
}

/// What one disk holds.
#[derive(Clone, Default)]
pub(crate) struct Held {
    /// Each with the extent that it is a piece of.
    files: Arc<PagedMap<ExtentId, ExtentId>>,
    /// Of the sealed pieces.
    pub(crate) bytes: u64,
    pub(crate) open: usize,
}

impl Held {
    pub(crate) fn pieces(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn extents(&self) -> impl Iterator<Item = ExtentId> {
        self.files.iter().map(|(_, extent)| *extent)
    }

    fn count(&mut self, extent: &Extent, piece: &Piece, adds: bool) {
        shift(&mut self.bytes, extent.file_length(piece.file), adds);
        shift(&mut self.open, usize::from(extent.sealed_length.is_none()), adds);
    }
}

impl Catalogue {
    pub(crate) fn len(&self) -> usize {
        self.extents.len()
    }

    pub(crate) fn pieces(&self) -> usize {
        self.derived.pieces
    }

    pub(crate) fn get(&self, id: ExtentId) -> Option<&Extent> {
        self.extents.get(&id)
    }

    pub(crate) fn starting_at(&self, id: ExtentId) -> impl Iterator<Item = &Extent> {
        self.extents.starting_at(id).map(|(_, extent)| extent)
    }

    pub(crate) fn restless(&self, first: ExtentId) -> impl Iterator<Item = ExtentId> {
        self.derived.restless.starting_at(first).map(|(id, ())| *id)
    }

    pub(crate) fn open(&self) -> impl Iterator<Item = ExtentId> {
        self.derived.open.iter().map(|(id, ())| *id)
    }

    /// It never falls, so one from a state that is out of date is still true.
    pub(crate) fn oldest_open(&self) -> ExtentId {
        self.open().next().unwrap_or(self.last_id.next())
    }

    pub(crate) fn conditions(&self) -> &Conditions {
        &self.derived.conditions
    }

    /// None if it holds nothing.
    pub(crate) fn held(&self, disk: DiskId) -> Option<&Held> {
        self.derived.disks.get(&disk)
    }

    /// The disk's files from `first` on, each with its extent.
    pub(crate) fn on_disk(&self, disk: DiskId, first: ExtentId) -> impl Iterator<Item = (ExtentId, &Extent)> {
        let files = self.held(disk).into_iter().flat_map(move |held| held.files.starting_at(first));
        files.filter_map(|(file, id)| Some((*file, self.get(*id)?)))
    }

    pub(crate) fn owner_of(&self, disk: DiskId, file: ExtentId) -> Option<ExtentId> {
        self.held(disk)?.files.get(&file).copied()
    }

    /// Gives out `count` ids in a row, and returns the first.
    pub(crate) fn take_ids(&mut self, count: usize) -> ExtentId {
        let first = self.last_id.next();
        self.last_id.0 += count as u64;
        first
    }

    pub(crate) fn insert(&mut self, extent: Extent) {
        self.derived.refile(extent.id, &[], &extent.layout.pieces);
        self.derived.count(&extent, true);
        self.extents.insert(extent.id, extent);
    }

    /// Yields a disk for each piece that was dropped.
    pub(crate) fn change(&mut self, id: ExtentId, change: impl FnOnce(&mut Extent)) -> Vec<DiskId> {
        let Some(extent) = self.extents.get_mut(&id) else { return Vec::new() };
        self.derived.count(extent, false);
        let before = extent.layout.pieces.clone();
        change(extent);
        extent.revision += 1;
        let dropped = self.derived.refile(id, &before, &extent.layout.pieces);
        self.derived.count(extent, true);
        dropped
    }

    /// Yields the same.
    pub(crate) fn remove(&mut self, id: ExtentId) -> Vec<DiskId> {
        let Some(extent) = self.extents.remove(&id) else { return Vec::new() };
        self.derived.count(&extent, false);
        self.derived.refile(id, &extent.layout.pieces, &[])
    }

    pub(crate) fn forget_wishes(&mut self, policy: &str) {
        for &(id, ()) in std::mem::take(&mut self.derived.wished).iter() {
            match self.extents.get_mut(&id).filter(|extent| *extent.policy == *policy) {
                Some(extent) => (extent.wish, extent.revision) = (None, extent.revision + 1),
                None => self.derived.wished.insert(id, ()),
            }
        }
    }

    pub(crate) fn rebuild_indexes(&mut self) {
        // Sorting each disk's files once is several times faster than putting each in its place.
        let mut disks: BTreeMap<DiskId, (Held, Vec<_>)> = BTreeMap::new();
        for (id, extent) in self.extents.iter() {
            self.derived.count_extent(extent, true);
            for piece in &extent.layout.pieces {
                let (held, files) = disks.entry(piece.disk).or_default();
                held.count(extent, piece, true);
                files.push((piece.file, *id));
            }
        }
        let filed = |(disk, (held, files))| (disk, Held { files: Arc::new(PagedMap::from(files)), ..held });
        self.derived.disks = disks.into_iter().map(filed).collect();
    }
}

impl Derived {
    /// Adds an extent to the sums and lists, or takes it out.
    fn count(&mut self, extent: &Extent, adds: bool) {
        self.count_extent(extent, adds);
        for piece in &extent.layout.pieces {
            self.disks.entry(piece.disk).and_modify(|held| held.count(extent, piece, adds));
        }
    }

    fn count_extent(&mut self, extent: &Extent, adds: bool) {
        let is_open = extent.sealed_length.is_none();
        let lists = [
            (&mut self.open, is_open),
            (&mut self.restless, !is_open && extent.is_restless()),
            (&mut self.wished, extent.wish.is_some()),
        ];
        for (list, _) in lists.into_iter().filter(|(_, belongs)| *belongs) {
            if adds {
                list.insert(extent.id, ());
            } else {
                list.remove(&extent.id);
            }
        }
        shift(&mut self.pieces, extent.layout.pieces.len(), adds);
        let key = (extent.policy.clone(), extent.condition_at_best());
        let count = self.conditions.entry(key.clone()).or_default();
        shift(count, 1, adds);
        if *count == 0 {
            self.conditions.remove(&key);
        }
    }

    /// Touches only the files that differ. Yields a disk for each that is gone.
    fn refile(&mut self, id: ExtentId, before: &[Piece], after: &[Piece]) -> Vec<DiskId> {
        let lacks = |pieces: &[Piece], one: &Piece| !pieces.iter().any(|it| (it.file, it.disk) == (one.file, one.disk));
        for piece in after.iter().filter(|piece| lacks(before, piece)) {
            Arc::make_mut(&mut self.disks.entry(piece.disk).or_default().files).insert(piece.file, id);
        }
        let dropped = before.iter().filter(|piece| lacks(after, piece)).map(|piece| {
            let files = Arc::make_mut(&mut self.disks.entry(piece.disk).or_default().files);
            files.remove(&piece.file);
            if files.len() == 0 {
                self.disks.remove(&piece.disk);
            }
            piece.disk
        });
        dropped.collect()
    }
}

fn shift<T: AddAssign + SubAssign>(sum: &mut T, amount: T, adds: bool) {
    if adds { *sum += amount } else { *sum -= amount }
}

fn write_extents<S: Serializer>(extents: &PagedMap<ExtentId, Extent>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(Some(extents.len()))?;
    extents.iter().try_for_each(|(_, extent)| list.serialize_element(extent))?;
    list.end()
}

/// Extents of one policy share its name.
fn read_extents<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PagedMap<ExtentId, Extent>, D::Error> {
    struct Reader;

    impl<'de> Visitor<'de> for Reader {
        type Value = PagedMap<ExtentId, Extent>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list of extents")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let (mut extents, mut names) = (PagedMap::default(), BTreeMap::new());
            while let Some(mut extent) = list.next_element::<Extent>()? {
                extent.policy = names.entry(extent.policy.clone()).or_insert(extent.policy).clone();
                extents.insert(extent.id, extent);
            }
            Ok(extents)
        }
    }

    deserializer.deserialize_seq(Reader)
}
