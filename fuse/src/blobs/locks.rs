//! Locks. The server decides each; the mount remembers only which owners may hold any.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{FileLock, InodeId, LockAnswer, LockKind, RequireLockStep, SetLock, TestLock};

use super::Blobs;
use super::files::OpenFile;
use crate::tree::{Errno, Ino, Lock, Locks, Result, handle_errno};

const FIRST_POLL: Duration = Duration::from_millis(1);
const LONGEST_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub(super) struct Holding {
    session: u64,
    /// The handle through which the owner last locked.
    pub(super) handle: u64,
    /// False while it is not known whether the server granted the lock.
    granted: bool,
}

impl OpenFile {
    /// A step that makes a commit fail if another client has been given this mount's lock.
    pub(super) fn fence(&self) -> Option<Action> {
        let holding = self.locks.values().find(|holding| holding.granted)?;
        Some(Action::RequireLock(RequireLockStep { session: holding.session }))
    }

    /// Fails the handles whose locks went with an earlier session.
    pub(super) fn notice_lost_locks(&mut self, session: Option<u64>) {
        let lost: Vec<_> = self.locks.extract_if(.., |_, holding| Some(holding.session) != session).collect();
        for (_, holding) in lost.iter().filter(|(_, holding)| holding.granted) {
            if let Some(handle) = self.handles.get_mut(&holding.handle) {
                handle.failed = Some(Errno::IO);
            }
            self.fail(Errno::IO);
        }
    }
}

fn to_api(lock: Lock, session: u64) -> FileLock {
    let Lock { owner, flock, kind, first, last, pid } = lock;
    FileLock { session, owner, flock, kind: kind.into(), first, last, pid }
}

fn whole(owner: u64, flock: bool) -> Lock {
    Lock { owner, flock, kind: LockKind::None, first: 0, last: u64::MAX, pid: 0 }
}

#[async_trait]
impl Locks for Blobs {
    async fn test_lock(&self, ino: Ino, lock: Lock) -> Result<Option<Lock>> {
        self.find_conflict(self.id(ino)?, lock).await
    }

    async fn set_lock(&self, ino: Ino, handle: u64, lock: Lock, wait: Option<CancellationToken>) -> Result<()> {
        let id = self.id(ino)?;
        if lock.kind == LockKind::None {
            return self.try_lock(id, handle, lock).await.map(drop);
        }
        self.check_handle(id.number, handle)?;
        while !self.try_lock(id, handle, lock).await? {
            if lock.flock {
                // As on Linux, a conversion that has to wait gives the old lock up, so that two cannot wait for each other.
                self.try_lock(id, handle, whole(lock.owner, true)).await?;
            }
            let wait = wait.as_ref().ok_or(Errno::AGAIN)?;
            wait.run_until_cancelled(self.await_free(id, lock)).await.ok_or(Errno::INTR)??;
        }
        self.revalidate(id).await
    }
}

impl Blobs {
    pub(super) fn turn(&self, number: u64) -> Result<Arc<tokio::sync::Mutex<()>>> {
        self.state.lock().files.get(&number).map(|file| file.turn.clone()).ok_or(Errno::IO)
    }

    async fn find_conflict(&self, id: InodeId, lock: Lock) -> Result<Option<Lock>> {
        let session = self.session().await?.id();
        let answer =
            self.client.call(TestLock { inode: id, lock: to_api(lock, session) }).await.map_err(handle_errno)?;
        Ok(answer.conflict.map(|held| {
            // A process of another mount may well be on another machine.
            let pid = if held.session == session { held.pid } else { 0 };
            Lock { owner: held.owner, flock: held.flock, kind: held.kind(), first: held.first, last: held.last, pid }
        }))
    }

    async fn await_free(&self, id: InodeId, lock: Lock) -> Result<()> {
        let mut pause = FIRST_POLL;
        loop {
            let unlocked = pin!(self.unlocked.notified());
            if self.find_conflict(id, lock).await?.is_none() {
                return Ok(());
            }
            timeout(pause, unlocked).await.ok();
            pause = LONGEST_POLL.min(pause * 2);
        }
    }

    /// Whether the lock was set. What was written under the old lock is committed first.
    async fn try_lock(&self, id: InodeId, handle: u64, lock: Lock) -> Result<bool> {
        let key = (lock.owner, lock.flock);
        let is_held = self.state.lock().files.get(&id.number).is_some_and(|file| file.locks.contains_key(&key));
        if lock.kind == LockKind::None && !is_held {
            return Ok(true);
        }
        if is_held && lock.kind != LockKind::Exclusive {
            // If that fails, the writers hear of it, and the lock still has to go.
            self.drain(id.number).await.ok();
        }
        let (session, turn) = (self.session().await?.id(), self.turn(id.number)?);
        let _turn = turn.lock().await;
        if let Some(file) = self.state.lock().files.get_mut(&id.number) {
            file.notice_lost_locks(Some(session));
            file.locks.entry(key).or_insert(Holding { session, handle, granted: false });
        }
        let answer = match self.client.call(SetLock { inode: id, lock: to_api(lock, session) }).await {
            Ok(answer) => answer,
            // The locks went with the file, or go with the session of a key that no longer works.
            Err(error)
                if lock.kind == LockKind::None && matches!(error.kind, ErrorKind::NotFound | ErrorKind::Denied) =>
            {
                LockAnswer::default()
            }
            Err(error) if error.kind == ErrorKind::TooLarge => return Err(Errno::NOLCK),
            Err(error) => return Err(handle_errno(error)),
        };
        if let Some(file) = self.state.lock().files.get_mut(&id.number) {
            if answer.holds_any {
                file.locks.insert(key, Holding { session, handle, granted: true });
            } else {
                file.locks.remove(&key);
            }
        }
        if lock.kind != LockKind::Exclusive {
            self.unlocked.notify_waiters();
        }
        Ok(answer.conflict.is_none())
    }

    /// Frees all locks of the owners that `chosen` picks.
    pub(super) async fn unlock_all(
        &self,
        id: InodeId,
        chosen: impl Fn((u64, bool), Holding) -> bool + Send,
    ) -> Result<()> {
        let held: Vec<_> = match self.state.lock().files.get(&id.number) {
            Some(file) => file
                .locks
                .iter()
                .map(|(key, holding)| (*key, *holding))
                .filter(|(key, holding)| chosen(*key, *holding))
                .collect(),
            None => Vec::new(),
        };
        for ((owner, flock), holding) in held {
            self.try_lock(id, holding.handle, whole(owner, flock)).await?;
        }
        Ok(())
    }

    /// Makes the kernel see what was written before the lock was taken.
    async fn revalidate(&self, id: InodeId) -> Result<()> {
        let inode = self.inode(id).await?;
        let stale = {
            let state = &mut *self.state.lock();
            let version = state.cache.latest(&inode).version;
            state.nodes.get_mut(id.number).and_then(|node| {
                node.seen = node.seen.max(version);
                (node.paged != node.seen).then_some(node.seen)
            })
        };
        if let Some(version) = stale {
            self.refresh_pages(id.number, version).await;
        }
        Ok(())
    }

    /// Drops the kernel's pages. Those that it reads afterwards are of `version` or later.
    pub(super) async fn refresh_pages(&self, number: u64, version: u64) {
        self.context.kernel.drop_pages(self.ino(number)).await;
        if let Some(node) = self.state.lock().nodes.get_mut(number) {
            node.paged = version;
        }
    }
}
