//! Reads at a snapshot. They take no lock, and may see commits that are not synced yet: each says how
//! far the log has to be synced before what it found may be told.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, Result, Timestamp};

use super::gaps::Gap;
use super::{Partition, Snapshot, State, conflict};
use crate::name::{Key, KeyRange, NameRange};
use crate::row::{Entry, Row};
use crate::store::{Cursor, Layers, Reading};

/// A scan ends early once it has found this much.
const PAGE_BYTES: usize = 4 << 20;
/// A run of this many deletions is worth remembering.
const GAP_ROWS: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Scanned {
    pub(crate) rows: Vec<(Key, Row)>,
    /// The first row of the range that is not among them.
    pub(crate) next: Option<Key>,
}

impl Partition {
    pub(crate) async fn get(&self, snapshot: &Snapshot, key: &Key) -> Result<(Option<Row>, Timestamp)> {
        if snapshot.doubtful.contains(&key.name) {
            return Err(conflict());
        }
        loop {
            let layers = self.layers_at(snapshot.at, || NameRange::only(key.name.clone()))?;
            match layers.get(&self.context.reader, key, snapshot.at).await {
                Ok(None) => return Ok((None, Timestamp(0))),
                Ok(Some(found)) if found.row.as_ref().is_some_and(Row::has_attached) => self.synced(found.at).await?,
                Ok(Some(found)) => return Ok((found.row, found.at)),
                Err(error) => Box::pin(self.excuse(&layers, error)).await?,
            }
        }
    }

    pub(crate) async fn scan(
        &self,
        snapshot: &Snapshot,
        range: &KeyRange,
        limit: usize,
    ) -> Result<(Scanned, Timestamp)> {
        loop {
            let layers = self.layers_at(snapshot.at, || range.names())?;
            match self.scan_layers(&layers, snapshot.at, range, limit).await {
                Ok((found, newest)) if found.rows.iter().any(|(_, row)| row.has_attached()) => {
                    self.synced(newest).await?
                }
                Ok((found, newest)) => {
                    let seen = found.covered(range);
                    let sure = !snapshot.doubtful.iter().any(|name| seen.touches(name));
                    return if sure { Ok((found, newest)) } else { Err(conflict()) };
                }
                Err(error) => Box::pin(self.excuse(&layers, error)).await?,
            }
        }
    }

    /// A page of rows as they are now, for the engine's own work: it waits for no holder and no sync.
    pub(crate) async fn glance(&self, range: &KeyRange, limit: usize) -> Result<Scanned> {
        loop {
            let snapshot = Snapshot::sure_at(self.look(State::latest));
            match self.scan(&snapshot, range, limit).await {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                found => return Ok(found?.0),
            }
        }
    }

    pub(super) fn layers_at(&self, at: Timestamp, names: impl FnOnce() -> NameRange) -> Result<Arc<Layers>> {
        self.look(|state| state.check_kept(at, names).map(|()| state.layers.clone()))
    }

    /// Succeeds if a read failed only because compaction has replaced what it was reading.
    pub(super) async fn excuse(&self, layers: &Arc<Layers>, error: Error) -> Result<()> {
        if error.is_transient() {
            return Err(error);
        }
        self.confirm_lease().await?;
        if self.look(|state| Arc::ptr_eq(&state.layers, layers)) {
            return Err(ErrorKind::Damaged.because(error).context(format_args!("partition {}", self.id)));
        }
        Ok(())
    }

    async fn scan_layers(
        &self,
        layers: &Layers,
        at: Timestamp,
        range: &KeyRange,
        limit: usize,
    ) -> Result<(Scanned, Timestamp)> {
        let (mut found, mut newest, mut bytes) = (Scanned::default(), Timestamp(0), 0);
        let mut rest = range.clone();
        // The deletions since the last row, and where that row ended.
        let (mut deleted, mut run_start) = (0, range.start.clone());
        'seek: loop {
            while let Some(gap) = self.look(|state| state.gaps.around(&rest.start, at).cloned()) {
                newest = newest.max(gap.emptied);
                let Some(end) = gap.range.end.filter(|end| range.reaches(end)) else { break 'seek };
                rest.start = end;
            }
            let mut cursor =
                Cursor::new(&self.context.reader, layers.memtables(), &layers.checkpoints, &rest, Reading::At(at));
            while let Some(Entry { key, version }) = cursor.next().await? {
                newest = newest.max(version.at);
                let Some(row) = version.row else {
                    if deleted == 0
                        && let Some((before, _)) = found.rows.last()
                    {
                        run_start = before.successor();
                    }
                    deleted += 1;
                    if deleted % GAP_ROWS == 0 && self.look(|state| state.gaps.around(&key, at).is_some()) {
                        rest.start = key;
                        continue 'seek;
                    }
                    tokio::task::consume_budget().await;
                    continue;
                };
                if std::mem::take(&mut deleted) >= GAP_ROWS {
                    self.add_gap(KeyRange { start: run_start.clone(), end: Some(key.clone()) }, at, newest);
                }
                if found.rows.len() >= limit || bytes >= PAGE_BYTES {
                    found.next = Some(key);
                    break;
                }
                bytes += key.size() + row.size() + size_of::<Entry>();
                found.rows.push((key, row));
            }
            break;
        }
        if deleted >= GAP_ROWS {
            self.add_gap(KeyRange { start: run_start, end: range.end.clone() }, at, newest);
        }
        Ok((found, newest))
    }

    fn add_gap(&self, range: KeyRange, found_at: Timestamp, newest: Timestamp) {
        let mut state = self.state.lock();
        if !state.changed(found_at, |key| range.contains(key)) {
            state.gaps.add(Gap { range, emptied: newest });
        }
    }
}

impl Scanned {
    /// The part of the scanned range that the result depends on.
    pub(crate) fn covered(&self, range: &KeyRange) -> KeyRange {
        KeyRange {
            start: range.start.clone(),
            end: self.next.as_ref().map(Key::successor).or_else(|| range.end.clone()),
        }
    }
}
