//! The list of the blob stream: extents join it before a commit points into them, and leave it when
//! no version of any row does.

use std::collections::{BTreeMap, BTreeSet};

use wasctl_proto::{ErrorKind, ExtentId, Result};

use crate::engine::manifest::{copy_stream_name, ids, trim};
use crate::engine::state::Listing;
use crate::engine::{Partition, State};
use crate::name::{KeyRange, Space};
use crate::row::Row;
use crate::store::{Cover, Cursor, Reading};
use crate::{NameRange, points};

/// Bytes that several versions or rows point to count once, if they lie within this many spans of each other.
const SHARING_SPANS: usize = 4096;

/// For each extent that a partition lists, the bytes in it that its rows point to.
pub(crate) type Usage = BTreeMap<ExtentId, u64>;

/// Adds up a [`Usage`], row by row.
#[derive(Default)]
struct LiveBytes {
    usage: Usage,
    recent: Cover,
}

impl LiveBytes {
    fn add(&mut self, row: &Row) {
        if self.recent.len() >= SHARING_SPANS {
            self.sum_up();
        }
        row.spans().for_each(|span| self.recent.add(span));
    }

    fn sum_up(&mut self) {
        for span in self.recent.take() {
            *self.usage.entry(span.extent()).or_default() += u64::from(span.len());
        }
    }

    fn finish(mut self) -> Usage {
        self.sum_up();
        self.usage
    }
}

impl Partition {
    /// Has the blob stream list these extents, so that commits may point into them.
    pub(in crate::engine) async fn list(&self, extents: &BTreeSet<ExtentId>) -> Result<()> {
        self.context.host.press(points::COMMIT_BEFORE_LINK).await?;
        self.link(|state| extents.iter().filter(|extent| !state.listed.contains_key(extent)).copied().collect()).await
    }

    /// Lists the log's extents that hold attachments, so that the log can let go of them.
    pub(super) async fn link_log_extents(&self) -> Result<()> {
        self.link(|state| state.listed.iter().filter(|(_, listing)| !listing.linked).map(|(id, _)| *id).collect()).await
    }

    async fn link(&self, choose: impl FnOnce(&State) -> Vec<ExtentId>) -> Result<()> {
        let blobs = self.blobs.lock().await;
        let extents = self.look(choose);
        if extents.is_empty() {
            return Ok(());
        }
        blobs.link(&extents).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                ErrorKind::Expired.because(error).context("the bytes to commit were given up; send them again")
            }
            ErrorKind::Unavailable => error,
            _ => self.fail(error),
        })?;
        self.change(|state| {
            let used = state.latest;
            for extent in extents {
                state.listed.entry(extent).or_insert(Listing { used, linked: true }).linked = true;
            }
            Ok(())
        })
    }

    /// What [`Self::tidy`] would find for these names, with the other extents of the list at zero.
    pub(crate) async fn weigh(&self, names: &NameRange) -> Result<Usage> {
        let usage = self.look(|state| state.listed.keys().map(|extent| (*extent, 0)).collect());
        let mut live = LiveBytes { usage, ..LiveBytes::default() };
        for space in [Space::Rows, Space::Intents] {
            let mut rest = Some(KeyRange::of_names(space, &names.intersect(&self.names)));
            while let Some(range) = rest {
                let page = self.needed(&range).await?;
                page.found.iter().for_each(|version| live.add(&version.row));
                rest = page.next.map(|start| KeyRange { start, ..range });
            }
        }
        Ok(live.finish())
    }

    /// Compacts, then takes the extents that nothing points into off the list.
    pub(crate) async fn tidy(&self) -> Result<Usage> {
        let _collecting = self.collecting.lock().await;
        // A crash may have left this behind.
        self.context.streams.delete(&copy_stream_name(self.id), self.epoch).await?;
        self.release_adrift().await;
        self.change(|state| {
            state.keeps.note_collection(state.clock.now());
            Ok(())
        })?;
        self.compact().await?;
        let upkeep = &mut *self.upkeep.lock().await;
        let manifest = upkeep.manifest.clone();
        let mut live = LiveBytes::default();
        for space in [Space::Rows, Space::Intents] {
            let range = KeyRange::of_names(space, &self.names);
            let mut cursor =
                Cursor::new(&self.context.reader, None, &manifest.checkpoints, &range, Reading::Everything);
            while let Some(entry) = cursor.next().await? {
                entry.version.row.iter().for_each(|row| live.add(row));
                self.checkpoint_if_due(upkeep).await?;
            }
        }
        let usage = live.finish();

        self.context.host.press(points::COLLECT_BEFORE_UNLIST).await?;
        // A commit after the checkpoints has marked its extents as used. One that comes after this step
        // finds its extent unlisted, and has to link it again, which fails if it is gone.
        let blobs = self.blobs.lock().await;
        let kept: BTreeSet<ExtentId> = self.change(|state| {
            state.listed.retain(|extent, listing| listing.used > manifest.checkpointed || usage.contains_key(extent));
            Ok(state.listed.keys().copied().collect())
        })?;
        trim(&blobs, |extent| !kept.contains(&extent)).await?;
        Ok(ids(&blobs.extents().await?).map(|extent| (extent, usage.get(&extent).copied().unwrap_or(0))).collect())
    }
}
