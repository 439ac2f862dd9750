//! Open directories: the dots, the temporary files, and then what the stamp has, in key order.

use std::collections::BTreeMap;

use async_trait::async_trait;
use wasctl_proto::front::mode;

use super::Rows;
use super::store::{Found, Path};
use crate::tree::{Caller, DOTS, Errno, Ino, Listed, Listings, Position, Result, Sink, list_dots};

/// About as many as one of the kernel's buffers takes.
const PLAIN_BATCH: u32 = 128;
const BATCH_WITH_ATTRIBUTES: u32 = 32;
/// Going back further than this counts entries from the start.
const KEPT_OFFSETS: usize = 4096;

#[derive(Default)]
pub(super) struct Listing {
    temporaries: Vec<Path>,
    /// For an offset, where the store's listing goes on.
    places: BTreeMap<u64, String>,
}

#[async_trait]
impl Listings for Rows {
    async fn open_directory(&self, _: Caller, _: Ino) -> Result<u64> {
        let state = &mut *self.state.lock();
        state.last_handle += 1;
        state.listings.insert(state.last_handle, Listing::default());
        Ok(state.last_handle)
    }

    async fn list(&self, at: Position, with_attributes: bool, sink: Sink<'_>) -> Result<()> {
        let (directory, parent) = self.with_node(at.ino, |node| (node.path.clone(), node.parent))?;
        let directory = directory.ok_or(Errno::NOENT)?;
        let (temporaries, place) = {
            let state = &mut *self.state.lock();
            let listing = state.listings.get_mut(&at.handle).ok_or(Errno::BADF)?;
            if at.offset == 0 {
                *listing = Listing { temporaries: state.nodes.temporaries_in(&directory), places: BTreeMap::new() };
            }
            let place = listing.places.range(..=at.offset).next_back().map(|(&offset, from)| (offset, from.clone()));
            (listing.temporaries.clone(), place)
        };
        let (mut offset, mut from) = place.unwrap_or((DOTS + temporaries.len() as u64, String::new()));
        let batch = if with_attributes { BATCH_WITH_ATTRIBUTES } else { PLAIN_BATCH };
        let entries = loop {
            let mut entries = self.store.list(&directory, from, batch, with_attributes).await?;
            let Some(last) = entries.last() else { break entries };
            from = last.next.clone();
            let passed = entries.len().min(at.offset.saturating_sub(offset) as usize);
            offset += entries.drain(..passed).len() as u64;
            if !entries.is_empty() {
                break entries;
            }
        };

        if !list_dots(at, parent, sink) {
            return Ok(());
        }
        let mut give = |next, path: Path, found: Option<Found>| {
            let file_type = if found.is_some_and(|found| found.is_directory) { mode::DIRECTORY } else { mode::REGULAR };
            let attributes = with_attributes.then(|| self.tell(at.ino, path.clone(), found));
            let ino = self.state.lock().nodes.number(&path);
            let name = path.last().map(String::as_bytes).unwrap_or_default();
            let fits = sink(Listed { next, name, ino, file_type, attributes });
            if with_attributes && !fits {
                self.state.lock().nodes.forget(ino, 1);
            }
            fits
        };
        for (next, path) in (DOTS + 1..).zip(temporaries).filter(|(next, _)| *next > at.offset) {
            let is_there = self.state.lock().nodes.at(&path).is_some();
            if is_there && !give(next, path, None) {
                return Ok(());
            }
        }
        for (next, entry) in (offset + 1..).zip(entries) {
            if !give(next, directory.iter().cloned().chain([entry.name]).collect(), Some(entry.found)) {
                break;
            }
            if let Some(Listing { places, .. }) = self.state.lock().listings.get_mut(&at.handle) {
                places.split_off(&next);
                places.insert(next, entry.next);
                if places.len() > KEPT_OFFSETS {
                    places.pop_first();
                }
            }
        }
        Ok(())
    }

    fn release_directory(&self, _: Ino, handle: u64) {
        self.state.lock().listings.remove(&handle);
    }
}
