//! Lets small appends to many replicas share one sync, of a file that never changes its size.
//!
//! ```text
//! batch = checksum: u32, length: u32, entry..., zeros to the next page      little-endian
//! entry = extent: u64, offset: u64, length: u32, blocks
//! ```
//!
//! An entry says that an extent has these bytes at this offset, which stays true for ever. So
//! recovery replays every good batch that it finds, in any order, and a torn or rotten batch costs
//! only itself. The file has two halves; one is overwritten only after the replicas that it speaks
//! of have been synced.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use wasctl_host::{Directory, Disk, File, Host, PAGE_BYTES, Pages};
use wasctl_proto::{ErrorKind, ExtentId, Result};

use super::label::Label;
use super::ledger::Ledger;
use crate::block::file_name;
use crate::points;

const BATCH_HEADER_BYTES: usize = 8;
const ENTRY_HEADER_BYTES: usize = 20;

pub(super) struct Journal {
    /// Each is awaited by a call under way, so their number has the same bound.
    waiting: Mutex<VecDeque<Write>>,
    /// Whichever append holds this commits a batch, for itself and for those that wait.
    keeper: tokio::sync::Mutex<Keeper>,
    /// Larger appends are better off syncing their own file than being written twice.
    pub(super) largest_append: usize,
}

struct Write {
    extent: ExtentId,
    file: Arc<dyn File>,
    offset: u64,
    blocks: Bytes,
    done: oneshot::Sender<Result<()>>,
}

/// Replays the disk's journal, on it or on `journal_disk`, and returns it wiped. It is wiped only after
/// the replicas that it speaks of are synced.
pub(super) async fn recover(
    host: &Host,
    disk: &Disk,
    journal_disk: Option<&Disk>,
    label: Label,
    size: usize,
) -> Result<Arc<dyn File>> {
    let name = format!("{}.journal", label.id);
    let open = move |directory: &dyn Directory| {
        let journal = directory.create(&name)?;
        directory.sync()?;
        Ok(journal)
    };
    // The disk's own is replayed even beside a journal disk, which may have been given to it after a crash.
    let mut journals = vec![disk.run(open.clone()).await?];
    if let Some(journal_disk) = journal_disk {
        journals.push(journal_disk.run(open).await?);
    }
    let host = host.clone();
    let recover = disk.run(move |directory| {
        for journal in &journals {
            if replay(directory, &journal.read_at(0, journal.length()? as usize)?, label.salt)? {
                host.reach(points::JOURNAL_REPLAYED);
            }
        }
        let journal = journals.remove(journals.len() - 1);
        journals.iter().try_for_each(|unused| unused.set_length(0))?;
        // Real zeros, so that later writes find their blocks allocated and their sync has no metadata to wait for.
        journal.write_at(0, &vec![0; size])?;
        journal.set_length(size as u64)?;
        journal.sync()?;
        journal.forget_cached()?;
        journal.bypass_cache();
        Ok(journal)
    });
    recover.await
}

/// Says whether there was anything to replay. It has one file open at a time, however many the journal speaks of.
fn replay(directory: &dyn Directory, journal: &[u8], salt: u32) -> Result<bool> {
    let mut replicas = BTreeMap::<_, Vec<_>>::new();
    for start in (0..journal.len()).step_by(PAGE_BYTES) {
        let mut batch = good_batch(&journal[start..], salt).unwrap_or_default();
        while let Some((extent, offset, blocks)) = take_entry(&mut batch) {
            replicas.entry(extent).or_default().push((offset, blocks));
        }
    }
    for (&extent, writes) in &replicas {
        let file = directory.create(&file_name(extent))?;
        writes.iter().try_for_each(|&(offset, blocks)| file.write_at(offset, blocks))?;
        file.sync()?;
    }
    directory.sync()?;
    Ok(!replicas.is_empty())
}

fn good_batch(mut bytes: &[u8], salt: u32) -> Option<&[u8]> {
    let (checksum, length) = (bytes.try_get_u32_le().ok()?, bytes.try_get_u32_le().ok()?);
    bytes.get(..length as usize).filter(|entries| crc32c::crc32c_append(salt, entries) == checksum)
}

fn take_entry<'a>(batch: &mut &'a [u8]) -> Option<(ExtentId, u64, &'a [u8])> {
    let (extent, offset) = (ExtentId(batch.try_get_u64_le().ok()?), batch.try_get_u64_le().ok()?);
    let length = batch.try_get_u32_le().ok()?;
    Some((extent, offset, batch.split_off(..length as usize)?))
}

fn encode_batch<'a>(writes: impl Iterator<Item = (ExtentId, u64, &'a [u8])> + Clone, salt: u32) -> Pages {
    let length: usize = writes.clone().map(|(_, _, blocks)| ENTRY_HEADER_BYTES + blocks.len()).sum();
    let mut batch = Pages::to_hold(BATCH_HEADER_BYTES + length);
    let (mut header, entries) = batch.bytes().split_at_mut(BATCH_HEADER_BYTES);
    let mut rest = &mut entries[..];
    for (extent, offset, blocks) in writes {
        rest.put_u64_le(extent.0);
        rest.put_u64_le(offset);
        rest.put_u32_le(blocks.len() as u32);
        rest.put_slice(blocks);
    }
    header.put_u32_le(crc32c::crc32c_append(salt, &entries[..length]));
    header.put_u32_le(length as u32);
    batch
}

impl Journal {
    /// `file` is what [`recover`] returned.
    pub(super) fn new(
        host: &Host,
        disk: Disk,
        file: Arc<dyn File>,
        salt: u32,
        size: usize,
        ledger: Arc<Mutex<Ledger>>,
    ) -> Self {
        let half_bytes = size / 2;
        let keeper = Keeper {
            host: host.clone(),
            disk,
            file,
            salt,
            ledger,
            half_bytes,
            half: 0,
            used: 0,
            dirty: BTreeMap::new(),
            cleaning: None,
        };
        Self { waiting: Mutex::default(), keeper: keeper.into(), largest_append: half_bytes / 32 }
    }

    /// Writes `blocks` into the replica's file, and returns once they would survive a power cut. It has
    /// to run to its end, since it may be committing for others.
    pub(super) async fn append(&self, extent: ExtentId, file: Arc<dyn File>, offset: u64, blocks: Bytes) -> Result<()> {
        let (done, mut outcome) = oneshot::channel();
        self.waiting.lock().push_back(Write { extent, file, offset, blocks, done });
        loop {
            tokio::select! {
                biased;
                outcome = &mut outcome => {
                    return outcome.unwrap_or_else(|_| Err(ErrorKind::Unavailable.because("the node is stopping")));
                }
                mut keeper = self.keeper.lock() => {
                    let writes = self.take_batch(keeper.half_bytes / 4);
                    if !writes.is_empty() {
                        keeper.commit(writes).await;
                    }
                }
            }
        }
    }

    fn take_batch(&self, enough_bytes: usize) -> Vec<Write> {
        let (mut waiting, mut writes, mut bytes) = (self.waiting.lock(), Vec::new(), 0);
        while bytes < enough_bytes
            && let Some(write) = waiting.pop_front()
        {
            bytes += ENTRY_HEADER_BYTES + write.blocks.len();
            writes.push(write);
        }
        writes
    }
}

struct Keeper {
    host: Host,
    disk: Disk,
    file: Arc<dyn File>,
    salt: u32,
    ledger: Arc<Mutex<Ledger>>,
    half_bytes: usize,
    half: usize,
    used: usize,
    /// The replicas with bytes that only this half makes durable.
    dirty: BTreeMap<ExtentId, Arc<dyn File>>,
    /// Syncs the replicas of the other half.
    cleaning: Option<JoinHandle<Option<()>>>,
}

impl Keeper {
    async fn commit(&mut self, writes: Vec<Write>) {
        let mut batch =
            encode_batch(writes.iter().map(|write| (write.extent, write.offset, &write.blocks[..])), self.salt);
        if self.used + batch.bytes().len() > self.half_bytes {
            self.turn().await;
        }
        let (journal, at) = (self.file.clone(), (self.half * self.half_bytes + self.used) as u64);
        self.used += batch.bytes().len();
        self.dirty.extend(writes.iter().map(|write| (write.extent, write.file.clone())));
        let commit = self.disk.run(move |_| {
            let written: Vec<_> = writes.iter().map(|write| write.file.write_at(write.offset, &write.blocks)).collect();
            let synced: Result<()> =
                journal.write_at(at, batch.bytes()).and_then(|()| journal.sync()).map_err(Into::into);
            for (write, written) in writes.into_iter().zip(written) {
                write.done.send(written.map_err(Into::into).and_then(|()| synced.clone())).ok();
            }
            synced
        });
        if let Err(error) = commit.await {
            tracing::error!(disk = %self.disk.path().display(), %error, "cannot write the journal");
        }
    }

    async fn turn(&mut self) {
        if let Some(cleaning) = self.cleaning.take() {
            cleaning.await.ok();
        }
        let (disk, ledger, dirty) = (self.disk.clone(), self.ledger.clone(), std::mem::take(&mut self.dirty));
        self.cleaning = Some(self.host.spawn(async move {
            for (extent, file) in dirty {
                if let Err(error) = disk.run(move |_| Ok(file.sync()?)).await {
                    tracing::error!(disk = %disk.path().display(), %extent, %error, "cannot sync a replica");
                    ledger.lock().sync_failed(extent);
                }
            }
        }));
        (self.half, self.used) = (1 - self.half, 0);
        self.host.reach(points::JOURNAL_TURNED);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SALT: u32 = 77;

    /// The entries that a replay would write.
    fn entries(journal: &[u8]) -> Vec<(ExtentId, u64, &[u8])> {
        let mut batch = good_batch(journal, SALT).unwrap_or_default();
        std::iter::from_fn(|| take_entry(&mut batch)).collect()
    }

    #[test]
    fn a_fuzzed_batch_is_replayed_whole_or_not_at_all() {
        let written = [(ExtentId(3), 4104, &b"some blocks"[..]), (ExtentId(9), 0, b"others")];
        let mut batch = encode_batch(written.into_iter(), SALT);
        let batch = &batch.bytes()[..80];
        assert_eq!(entries(batch), written);
        for input in wasctl_fuzz::mutants(5000, &[batch]) {
            let found = entries(&input);
            assert!(found.is_empty() || found == written);
            // The same with a checksum that happens to fit.
            let mut rest = input.get(BATCH_HEADER_BYTES..).unwrap_or_default();
            let taken: usize = std::iter::from_fn(|| take_entry(&mut rest)).map(|entry| entry.2.len()).sum();
            assert!(taken <= input.len());
        }
    }
}
