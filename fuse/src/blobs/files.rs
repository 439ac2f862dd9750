//! Open files, from `open` to `release`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::{sleep, timeout};
use wasctl_proto::api::{Inode, InodeId};
use wasctl_proto::front::mode;

use super::locks::Holding;
use super::reads::ReadAhead;
use super::writes::Writes;
use super::{Blobs, Moment, State, TICK, number};
use crate::tree::{Attributes, Caller, Errno, Files, Ino, NewAttributes, NewNode, OpenMode, Opened, Result, errno};

/// How often a create goes round while another client keeps making and removing the name.
const CREATE_TRIES: usize = 64;
/// A session that cannot be ended in this time is left to run out.
const FAREWELL: Duration = Duration::from_secs(1);

/// Lives while it has a handle or writes to commit.
pub(super) struct OpenFile {
    pub(super) id: InodeId,
    pub(super) handles: BTreeMap<u64, Handle>,
    pub(super) writes: Writes,
    /// By owner, and whether they are of `flock`.
    pub(super) locks: BTreeMap<(u64, bool), Holding>,
    /// Keeps commits and changes of locks from crossing.
    pub(super) turn: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
pub(super) struct Handle {
    /// It has written something that may not be committed yet.
    pub(super) dirty: bool,
    /// Its writes or its lock were lost. That stays its answer.
    pub(super) failed: Option<Errno>,
    /// Why writes of its own were dropped.
    pub(super) lost: Option<Errno>,
    pub(super) reads: ReadAhead,
    is_running: bool,
}

impl OpenFile {
    pub(super) fn drop_idle_reads(&mut self, now: Moment) {
        self.handles.values_mut().for_each(|handle| handle.reads.drop_if_idle(now));
    }
}

/// A handle that the kernel has not been given yet, which goes again unless it is kept.
struct Opening<'a> {
    blobs: &'a Blobs,
    number: u64,
    handle: u64,
    is_kept: bool,
}

impl<'a> Opening<'a> {
    fn new(blobs: &'a Blobs, id: InodeId, mode: OpenMode) -> Self {
        let handle = blobs.state.lock().add_handle(id, mode);
        Self { blobs, number: id.number, handle, is_kept: false }
    }

    /// A forced failover that was noticed during the open does not fail the handle, as nothing has gone through it.
    fn keep(mut self) -> u64 {
        self.is_kept = true;
        let mut state = self.blobs.state.lock();
        if let Some(handle) = state.files.get_mut(&self.number).and_then(|file| file.handles.get_mut(&self.handle)) {
            handle.failed = None;
        }
        self.handle
    }
}

impl Drop for Opening<'_> {
    fn drop(&mut self) {
        if !self.is_kept {
            self.blobs.state.lock().drop_handle(self.number, self.handle);
        }
    }
}

impl State {
    fn add_handle(&mut self, id: InodeId, mode: OpenMode) -> u64 {
        let handle = self.new_handle();
        let new = || OpenFile {
            id,
            handles: BTreeMap::new(),
            writes: Writes::default(),
            locks: BTreeMap::new(),
            turn: Arc::default(),
        };
        let file = self.files.entry(id.number).or_insert_with(new);
        file.handles.insert(handle, Handle { is_running: mode.execute, ..Handle::default() });
        handle
    }

    fn drop_handle(&mut self, number: u64, handle: u64) {
        if let Some(file) = self.files.get_mut(&number) {
            file.handles.remove(&handle);
        }
        self.drop_if_unused(number);
    }

    pub(super) fn drop_if_unused(&mut self, number: u64) {
        if self.files.get(&number).is_some_and(|file| file.handles.is_empty() && file.writes.is_clean()) {
            self.files.remove(&number);
        }
    }
}

#[async_trait]
impl Files for Blobs {
    async fn create(
        &self,
        caller: Caller,
        parent: Ino,
        name: Option<Bytes>,
        new: NewNode,
        mode: OpenMode,
    ) -> Result<(Attributes, Opened)> {
        let parent = self.id(parent)?;
        self.by_path(caller, async {
            self.session().await?;
            let _unnamed = if name.is_none() { Some(self.creating_unnamed.read().await) } else { None };
            let open = |state: &mut State, inode: &Inode, attributes| {
                let handle = state.add_handle(inode.id, mode);
                (attributes, Opened { handle, direct: mode.append, keep_pages: false })
            };
            for _ in 0..CREATE_TRIES {
                let name = match (self.make_node(caller, parent, name.clone(), new.clone(), open).await, &name) {
                    (Err(Errno::EXIST), Some(name)) if !mode.exclusive => name,
                    (outcome, _) => return outcome,
                };
                if let Some(opened) = self.open_existing(caller, parent, name, mode).await? {
                    return Ok(opened);
                }
            }
            Err(Errno::STALE)
        })
        .await
    }

    async fn open(&self, caller: Caller, ino: Ino, mode: OpenMode) -> Result<Opened> {
        let id = self.id(ino)?;
        self.by_path(caller, async {
            self.session().await?;
            // The handle comes first, so that the stamp keeps the file if it asks for the open ones during the checks.
            let opening = Opening::new(self, id, mode);
            let since = self.moment();
            self.check_paths(caller, &[id.number], since).await?;
            let inode = self.inode(id).await?;
            let (is_sized, keep_pages) = {
                let state = &mut *self.state.lock();
                let (version, is_clean) = (state.cache.latest(&inode).version, state.is_clean(id.number));
                let is_excused = state.excuse(caller, id.number, since).is_some();
                let node = state.nodes.get_mut(id.number).ok_or(Errno::STALE)?;
                node.seen = node.seen.max(version);
                (node.sized == version || !is_clean || is_excused, node.paged == version)
            };
            // Some reads trust the kernel's size without asking, and only a lookup is sure to correct it.
            if !is_sized && !mode.truncate {
                return Err(self.refuse(caller, &[id.number]));
            }
            self.prepare_for_writing(&inode, mode).await?;
            if !keep_pages || mode.truncate {
                self.context.kernel.drop_attributes(self.ino(id.number));
            }
            if let Some(node) = self.state.lock().nodes.get_mut(id.number).filter(|_| !keep_pages) {
                node.paged = node.seen;
            }
            let handle = opening.keep();
            Ok(Opened { handle, direct: mode.append, keep_pages })
        })
        .await
    }

    async fn flush(&self, ino: Ino, handle: u64, owner: u64) -> Result<()> {
        let id = self.id(ino)?;
        self.commit_if_dirty(id, handle).await;
        let unlocked = self.unlock_all(id, |(holder, flock), _| holder == owner && !flock).await;
        self.check_handle(id.number, handle).and(unlocked)
    }

    async fn release(&self, ino: Ino, handle: u64) {
        let Some(id) = self.state.lock().files.get(&number(ino)).map(|file| file.id) else { return };
        // Pages that were changed through mmap can have been written since the last close.
        self.commit_if_dirty(id, handle).await;
        // The session can outlast any absence of the stamp, and then nothing else would ever free these.
        while self.unlock_all(id, |_, holding| holding.handle == handle).await.is_err() {
            sleep(TICK).await;
        }
        self.state.lock().drop_handle(id.number, handle);
    }

    async fn shut_down(&self) -> Result<()> {
        let drained = self.drain_all().await;
        if let Some(session) = self.session.get() {
            timeout(FAREWELL, session.end()).await.ok();
        }
        drained
    }
}

impl Blobs {
    /// Refuses now what the stamp would refuse only at `close`, where many programs do not look. Then it truncates, if
    /// that is asked for.
    async fn prepare_for_writing(&self, inode: &Inode, mode: OpenMode) -> Result<()> {
        if let Some(until) = inode.leased_until.filter(|_| mode.writable)
            && self.client.now().await.map_err(errno)?.0 < until
        {
            return Err(Errno::BUSY);
        }
        if mode.writable || mode.truncate {
            self.reopen(inode.id).await?;
        }
        if !mode.truncate {
            return Ok(());
        }
        // The kernel refuses `O_RDONLY | O_TRUNC` on a running program only after the open, too late for its bytes.
        let is_running = |file: &OpenFile| file.handles.values().any(|handle| handle.is_running);
        if !mode.writable && self.state.lock().files.get(&inode.id.number).is_some_and(is_running) {
            return Err(Errno::TXTBSY);
        }
        let new = NewAttributes { size: Some(0), clear_set_id: mode.clear_set_id, ..NewAttributes::default() };
        self.set_status(inode.id, new).await.map(drop)
    }

    /// Opens the file that another client created first. None if it is gone again.
    ///
    /// The kernel checks no permission on what a create returns. Unless it is plain that the caller
    /// has them all, `ESTALE` sends it the long way, through a lookup.
    async fn open_existing(
        &self,
        caller: Caller,
        parent: InodeId,
        name: &Bytes,
        mode: OpenMode,
    ) -> Result<Option<(Attributes, Opened)>> {
        let since = self.moment();
        let Some(id) = self.entry(parent.home, name, since).await? else { return Ok(None) };
        let opening = Opening::new(self, id, mode);
        let Some(inode) = self.find_inode(id, since, Vec::new).await? else { return Ok(None) };
        let is_own = inode.uid.unwrap_or(self.context.owner.0) == caller.uid && inode.mode & 0o600 == 0o600;
        if inode.file_type() != mode::REGULAR || !is_own {
            return Err(Errno::STALE);
        }
        self.prepare_for_writing(&inode, mode).await?;
        let handle = opening.keep();
        let attributes = self.tell(&mut self.state.lock(), &inode, Some((parent.number, name.clone())), since);
        Ok(Some((attributes, Opened { handle, direct: mode.append, keep_pages: false })))
    }

    /// A failure is left in the handle.
    async fn commit_if_dirty(&self, id: InodeId, handle: u64) {
        if self.with_handle(id.number, handle, |handle| handle.dirty) == Ok(true) {
            self.drain(id.number).await.ok();
        }
    }

    /// Fails if the handle has lost writes or a lock.
    pub(super) fn check_handle(&self, number: u64, handle: u64) -> Result<()> {
        self.with_handle(number, handle, |_| ())
    }

    /// Fails as [`Blobs::check_handle`] does.
    pub(super) fn with_handle<T>(&self, number: u64, handle: u64, look: impl FnOnce(&mut Handle) -> T) -> Result<T> {
        let mut state = self.state.lock();
        self.usable(&mut state, number, handle).map(look)
    }

    pub(super) fn usable<'a>(&self, state: &'a mut State, number: u64, handle: u64) -> Result<&'a mut Handle> {
        self.notice_era(state);
        let file = state.files.get_mut(&number).ok_or(Errno::BADF)?;
        if !file.locks.is_empty() {
            file.notice_lost_locks(self.session.get().map(|session| session.id()));
        }
        let handle = file.handles.get_mut(&handle).ok_or(Errno::BADF)?;
        handle.failed.map_or(Ok(handle), Err)
    }
}
