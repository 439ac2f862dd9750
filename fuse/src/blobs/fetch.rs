//! Reads of names and inodes: from the cache where a lease allows, and else from the stamp.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;
use wasctl_proto::Address;
use wasctl_proto::api::{AwaitRecalls, DirectoryEntry, DirectoryId, Inode, InodeId, ViewDirectory};
use wasctl_proto::front::MAX_NAME_BYTES;

use super::cache::Directory;
use super::{Blobs, Moment, Shared};
use crate::tree::{Errno, Result, errno};

/// How many entries come with a directory's own inode, with the first name that is looked up in it,
/// with a later name that is missed, and with a listing.
const PAGE_WITH_INODE: u32 = 32;
const FIRST_PAGE: u32 = 256;
const PAGE_AT_NAME: u32 = 64;
const LISTING_PAGE: u32 = 512;
/// After this many answers that the mount's own changes had overtaken, those changes are held up.
const PLAIN_TRIES: usize = 3;
const MOST_TRIES: usize = 100;

const POLL_LIMIT: Duration = Duration::from_secs(15);
const POLL_PAUSE: Duration = Duration::from_millis(100);
/// Recalls are awaited at a front end for this long after its last lease.
const LISTEN_FOR: Duration = Duration::from_secs(5);

impl Blobs {
    pub(super) async fn entry(&self, parent: DirectoryId, name: &Bytes, since: Moment) -> Result<Option<InodeId>> {
        if name.len() > MAX_NAME_BYTES {
            return Err(Errno::NAMETOOLONG);
        }
        let request = |cached: Option<&Directory>| {
            let (from, limit) = match cached {
                Some(cached) if cached.contended || cached.entry(name).is_some() => (Bytes::new(), 0),
                Some(cached) if cached.knows_entries() && cached.page(&Bytes::new(), 1).is_some() => {
                    (name.clone(), PAGE_AT_NAME)
                }
                _ => (Bytes::new(), FIRST_PAGE),
            };
            ViewDirectory { name: Some(name.clone()), from, limit, ..ViewDirectory::default() }
        };
        self.consult(parent, since, |directory| directory.entry(name), request).await
    }

    /// `neighbours` gives other inodes of the same home that are worth fetching with it.
    pub(super) async fn find_inode(
        &self,
        id: InodeId,
        since: Moment,
        neighbours: impl Fn() -> Vec<u64> + Sync,
    ) -> Result<Option<Arc<Inode>>> {
        if let Some(found) = self.state.lock().cache.valid(id.home, since).and_then(|home| home.inode(id.number)) {
            return Ok(found);
        }
        let neighbours = neighbours();
        let request = |cached: Option<&Directory>| {
            let is_wanted =
                |number: &&u64| cached.is_none_or(|cached| !cached.contended && cached.inode(**number).is_none());
            let numbers = neighbours.iter().filter(is_wanted).copied().chain([id.number]).collect();
            let limit = if id.is_directory() && cached.is_none() { PAGE_WITH_INODE } else { 0 };
            ViewDirectory { numbers, limit, ..ViewDirectory::default() }
        };
        self.consult(id.home, since, |home| home.inode(id.number), request).await
    }

    /// The inode as it is now. If it is gone, the kernel has to look its name up again.
    pub(super) async fn inode(&self, id: InodeId) -> Result<Arc<Inode>> {
        self.find_inode(id, self.moment(), Vec::new).await?.ok_or(Errno::STALE)
    }

    /// Those of the inodes that exist.
    pub(super) async fn inodes(&self, home: DirectoryId, numbers: Vec<u64>, since: Moment) -> Result<Vec<Arc<Inode>>> {
        let read = |home: &Directory| numbers.iter().map(|&number| home.inode(number)).collect::<Option<Vec<_>>>();
        let request = |_: Option<&Directory>| ViewDirectory { numbers: numbers.clone(), ..ViewDirectory::default() };
        Ok(self.consult(home, since, read, request).await?.into_iter().flatten().collect())
    }

    pub(super) async fn page(
        &self,
        id: DirectoryId,
        from: &Bytes,
        limit: usize,
        since: Moment,
    ) -> Result<Vec<DirectoryEntry>> {
        let asked_before = std::sync::atomic::AtomicBool::new(false);
        let request = |cached: Option<&Directory>| {
            let is_first = !asked_before.swap(true, std::sync::atomic::Ordering::Relaxed);
            let limit = match cached {
                Some(cached) if cached.contended => limit as u32,
                // It is most likely unchanged, and needs only a new lease.
                Some(cached) if is_first && cached.page(from, 1).is_some() => 0,
                _ => LISTING_PAGE,
            };
            ViewDirectory { from: from.clone(), limit, ..ViewDirectory::default() }
        };
        self.consult(id, since, |directory| directory.page(from, limit), request).await
    }

    /// What `read` finds in the directory as it was at `since` or later. Where the cache cannot say,
    /// `request` is sent, which is shown what the cache has.
    async fn consult<T>(
        &self,
        id: DirectoryId,
        since: Moment,
        read: impl Fn(&Directory) -> Option<T> + Sync,
        request: impl Fn(Option<&Directory>) -> ViewDirectory + Sync,
    ) -> Result<T> {
        if let Some(found) = self.state.lock().cache.valid(id, since).and_then(&read) {
            return Ok(found);
        }
        self.start_ticking();
        let began = self.moment();
        for tries in 0..MOST_TRIES {
            let _no_changes = if tries < PLAIN_TRIES { None } else { Some(self.changing.write().await) };
            let request = ViewDirectory { directory: id, lease: true, ..request(self.state.lock().cache.peek(id)) };
            let sent = self.moment();
            let (view, front_end) = self.client.call_noting_endpoint(request.clone()).await.map_err(errno)?;
            let now = self.moment();
            let mut state = self.state.lock();
            state.stall.note_wait(began..now);
            if view.lease_millis > 0 && state.listening.insert(front_end.clone(), now).is_none() {
                tokio::spawn(obey_recalls(Arc::downgrade(&self.0), front_end));
            }
            state.cache.absorb(&request, view, sent, now);
            if let Some(found) = state.cache.valid(id, since).and_then(&read) {
                return Ok(found);
            }
        }
        tracing::error!(?id, "the stamp's answers about a directory never held what was asked");
        Err(Errno::IO)
    }
}

async fn obey_recalls(shared: Weak<Shared>, front_end: Address) {
    let mut obeyed = Vec::new();
    while let Some(client) = shared.upgrade().map(|shared| shared.client.clone()) {
        let answer = client.call_at(&front_end, AwaitRecalls { obeyed: std::mem::take(&mut obeyed) }, POLL_LIMIT).await;
        if answer.is_err() {
            sleep(POLL_PAUSE).await;
        }
        let Some(blobs) = shared.upgrade().map(Blobs) else { return };
        let now = blobs.moment();
        let mut state = blobs.state.lock();
        // Any call that the writer's return could lead to starts after this moment.
        let latest = state.latest;
        for recall in answer.unwrap_or_default().recalls {
            state.cache.recall(recall.directory, latest);
            obeyed.push(recall.number);
        }
        if obeyed.is_empty() && state.listening.get(&front_end).is_none_or(|leased| *leased + LISTEN_FOR < now) {
            state.listening.remove(&front_end);
            return;
        }
    }
}
