//! Keeps the newest snapshot, in memory and in the store.
//!
//! A large one is stored in parts, each synced by itself, so that the log never waits behind more than one.
//! The last part goes in one batch with the label and with the removal of all older parts. So a crash
//! leaves the old snapshot whole, or the new one.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use openraft::type_config::alias::SnapshotMetaOf;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Result, decode};

use crate::Types;
use crate::store::{Change, Key, PART_BYTES, StoreWriter, Stored};

pub(crate) type Image = (SnapshotMetaOf<Types>, Bytes);

#[derive(Serialize, Deserialize)]
struct Label {
    meta: SnapshotMetaOf<Types>,
    /// Tells this snapshot's parts from those of others.
    serial: u64,
    bytes: usize,
}

#[derive(Clone)]
pub(crate) struct Shelf {
    newest: Arc<Mutex<Option<Image>>>,
    /// The serial and the number of every part in the store, in order. Held while a snapshot is written.
    parts: Arc<tokio::sync::Mutex<Vec<(u64, usize)>>>,
    store: StoreWriter,
}

impl Shelf {
    /// Takes the parts out of `stored`, so that they are not in memory twice.
    pub(crate) fn load(store: StoreWriter, stored: &mut Stored) -> Result<Self> {
        let label: Option<Label> = stored.get(&Key::Snapshot).map(|bytes| decode(bytes)).transpose()?;
        let (mut parts, mut data) = (Vec::new(), Vec::new());
        for (key, part) in stored.split_off(&Key::Part(0, 0)) {
            let Key::Part(serial, number) = key else { continue };
            parts.push((serial, number));
            if label.as_ref().is_some_and(|label| label.serial == serial) {
                data.extend_from_slice(&part);
            }
        }
        if label.as_ref().is_some_and(|label| label.bytes != data.len()) {
            return Err(ErrorKind::Damaged.because("the Raft store has lost a part of its snapshot"));
        }
        let newest = label.map(|label| (label.meta, data.into()));
        Ok(Self { newest: Arc::new(newest.into()), parts: Arc::new(parts.into()), store })
    }

    pub(crate) fn newest(&self) -> Option<Image> {
        self.newest.lock().clone()
    }

    /// A snapshot that was being built while a later one was installed is not kept.
    pub(crate) async fn keep(&self, (meta, data): Image) -> io::Result<()> {
        let mut parts = self.parts.lock().await;
        if self.newest().is_some_and(|(newest, _)| newest.last_log_id > meta.last_log_id) {
            return Ok(());
        }
        let (older, serial) = (parts.len(), parts.last().map_or(0, |(serial, _)| serial + 1));
        let count = data.len().div_ceil(PART_BYTES).max(1);
        for number in 0..count {
            let part = data.slice(number * PART_BYTES..data.len().min((number + 1) * PART_BYTES));
            let mut batch: Vec<Change> = vec![(Key::Part(serial, number), Some(part))];
            if number + 1 == count {
                batch.push(Key::Snapshot.put(&Label { meta: meta.clone(), serial, bytes: data.len() })?);
                batch.extend(parts[..older].iter().map(|&(serial, number)| (Key::Part(serial, number), None)));
            }
            parts.push((serial, number));
            self.store.sync(batch).await?;
        }
        parts.drain(..older);
        // The old one, which may be gigabytes, is freed after the lock is.
        let _spent = self.newest.lock().replace((meta, data));
        Ok(())
    }
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "RocksDB runs on real threads, and in real time")]
mod tests {
    use std::path::Path;
    use std::time::{Duration, Instant};

    use openraft::{SnapshotMeta, StoredMembership};
    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};
    use wasctl_host::sim::{self, costs};
    use wasctl_proto::Address;

    use super::*;
    use crate::Store;
    use crate::store::OPEN_FILES;

    /// About what the stream manager's snapshot takes.
    const BYTES_AN_EXTENT: usize = 190;

    /// Opens the store, as a node does that starts.
    fn restart(path: &Path, work: impl AsyncFnOnce(Result<Shelf>)) {
        sim::run(0, async |world| {
            let host = world.boot(&Address::new("node"));
            let (writer, mut stored) = Store::rocksdb(path).unwrap().open(&host).await.unwrap();
            work(Shelf::load(writer, &mut stored)).await;
        });
    }

    fn image(bytes: usize) -> Image {
        let mut data = vec![0; bytes];
        StdRng::seed_from_u64(1).fill_bytes(&mut data);
        (SnapshotMeta { last_log_id: None, last_membership: StoredMembership::default() }, data.into())
    }

    #[test]
    fn a_snapshot_at_scale_is_stored_while_the_log_goes_on() {
        let directory = tempfile::tempdir().unwrap();
        let large = image(costs::extents().map_or(2 * PART_BYTES + 1, |extents| extents * BYTES_AN_EXTENT));
        restart(directory.path(), async |shelf| {
            let (shelf, began) = (shelf.unwrap(), Instant::now());
            let (mut longest, mut commits) = (Duration::ZERO, 0);
            let log = async {
                while shelf.newest().is_none() {
                    let began = Instant::now();
                    shelf.store.sync(vec![Key::Entry(commits).put(&commits).unwrap()]).await.unwrap();
                    (longest, commits) = (longest.max(began.elapsed()), commits + 1);
                }
            };
            tokio::join!(shelf.keep(large.clone()), log).0.unwrap();
            assert!(commits as usize >= large.1.len() / PART_BYTES / 2);
            println!("| store a snapshot of {} MiB, by the clock | {:.1?} |", large.1.len() >> 20, began.elapsed());
            println!("| the slowest commit meanwhile, by the clock | {longest:.1?} |");
        });
        let began = Instant::now();
        restart(directory.path(), async |shelf| {
            println!("| read it back, by the clock | {:.1?} |", began.elapsed());
            let shelf = shelf.unwrap();
            assert!(shelf.newest().unwrap().1 == large.1);
            let open =
                std::fs::read_dir("/proc/self/fd").unwrap().filter_map(|file| file.ok()?.path().read_link().ok());
            let open = open.filter(|path| path.starts_with(directory.path())).count();
            assert!((1..=OPEN_FILES).contains(&open), "{open} files are open");
        });
    }

    #[test]
    fn a_snapshot_that_was_cut_short_is_ignored_and_then_removed() {
        let directory = tempfile::tempdir().unwrap();
        restart(directory.path(), async |shelf| {
            let shelf = shelf.unwrap();
            shelf.keep(image(100)).await.unwrap();
            shelf.store.sync([0, 1].map(|number| Key::Part(1, number).put(&7).unwrap()).into()).await.unwrap();
        });
        restart(directory.path(), async |shelf| {
            let shelf = shelf.unwrap();
            assert_eq!(shelf.newest().unwrap().1, image(100).1);
            shelf.keep(image(200)).await.unwrap();
        });
        restart(directory.path(), async |shelf| {
            let shelf = shelf.unwrap();
            assert_eq!(shelf.newest().unwrap().1, image(200).1);
            assert_eq!(*shelf.parts.lock().await, [(2, 0)]);
            shelf.store.sync(vec![(Key::Part(2, 0), None)]).await.unwrap();
        });
        restart(directory.path(), async |shelf| assert_eq!(shelf.err().unwrap().kind, ErrorKind::Damaged));
    }
}
