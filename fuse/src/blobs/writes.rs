//! Buffered writes. They gather in a batch, which is sealed when it is full, old, or needed. Sealed
//! batches upload side by side but commit in order, so nobody ever sees a hole where a write is late.

use bytes::{Bytes, BytesMut};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{FileTime, Inode, InodeId, SetStatusStep, Step, WriteStep};
use wasctl_proto::front::{Staged, mode};

use super::files::OpenFile;
use super::{Blobs, Moment, State};
use crate::tree::{Errno, Result, Write, handle_errno};

const BATCH_BYTES: usize = 4 << 20;
const BATCH_WRITES: usize = 512;
/// A write of this much cannot replace more ranges than one change may.
const SMALLEST_SLICE: u32 = 4096;

/// The outcome of a sealed batch. If that is good, so were those of all before it.
type Commit = Shared<BoxFuture<'static, Result<()>>>;

/// Whoever holds this may send the commit from its own thread, which saves a hand-over. Once it is
/// dropped, a task does the rest.
struct Sending(Commit, Handle);

impl Drop for Sending {
    fn drop(&mut self) {
        if self.0.peek().is_none() {
            self.1.spawn(self.0.clone());
        }
    }
}

#[derive(Default)]
pub(super) struct Writes {
    open: Option<Batch>,
    sealed: usize,
    last: Option<Commit>,
    /// Rises with each failure, which drops every batch there is.
    failures: u64,
    /// What the batches will do to the file's attributes.
    pending: Option<Pending>,
}

struct Batch {
    started: Moment,
    data: BytesMut,
    writes: Vec<WriteStep>,
    status: SetStatusStep,
    now: FileTime,
    budget: OwnedSemaphorePermit,
}

struct Pending {
    size: u64,
    stored: u64,
    status: SetStatusStep,
    changed: FileTime,
}

impl Writes {
    pub(super) fn is_clean(&self) -> bool {
        self.open.is_none() && self.sealed == 0
    }

    /// The inode as it will be, if any writes are pending.
    pub(super) fn preview(&self, inode: &Inode) -> Option<Inode> {
        let pending = self.pending.as_ref()?;
        let size = inode.size.max(pending.size);
        let stored = inode.stored.max(pending.stored).min(size);
        let mut inode = Inode { size, stored, changed: pending.changed, ..inode.clone() };
        pending.status.apply_to(&mut inode);
        Some(inode)
    }

    /// Lets new attributes ride with the writes that are gathering, if there are any.
    pub(super) fn add_status(&mut self, status: SetStatusStep, now: FileTime) -> bool {
        let (Some(batch), Some(pending)) = (&mut self.open, &mut self.pending) else { return false };
        batch.status.extend(status);
        pending.status.extend(status);
        (batch.now, pending.changed) = (now, now);
        true
    }

    fn add(&mut self, inode: &Inode, write: &Write, now: FileTime, started: Moment, budget: OwnedSemaphorePermit) {
        let status = SetStatusStep::default();
        let batch = match &mut self.open {
            Some(batch) => {
                batch.budget.merge(budget);
                batch
            }
            empty => empty.insert(Batch { started, data: BytesMut::new(), writes: Vec::new(), status, now, budget }),
        };
        if batch.data.len() + write.data.len() >= BATCH_BYTES / 32 {
            batch.data.reserve(BATCH_BYTES.saturating_sub(batch.data.len()));
        }
        batch.data.extend_from_slice(&write.data);
        let (offset, length) = ((!write.append).then_some(write.offset), write.data.len() as u32);
        match batch.writes.last_mut() {
            Some(last) if last.offset.map(|start| start + u64::from(last.length)) == offset => last.length += length,
            _ => batch.writes.push(WriteStep { offset, length }),
        }

        let pending =
            self.pending.get_or_insert(Pending { size: inode.size, stored: inode.stored, status, changed: now });
        pending.size = pending.size.max(offset.unwrap_or(pending.size).saturating_add(length.into()));
        pending.stored = pending.stored.saturating_add(length.into());
        self.add_status(
            SetStatusStep { modified: Some(now), clear_set_id: write.clear_set_id.then_some(true), ..status },
            now,
        );
    }

    fn has_room(&self, bytes: usize) -> bool {
        self.open
            .as_ref()
            .is_none_or(|batch| batch.data.len() + bytes <= BATCH_BYTES && batch.writes.len() < BATCH_WRITES)
    }
}

impl OpenFile {
    /// Drops all that is not committed. Each handle that wrote some of it fails from now on.
    pub(super) fn fail(&mut self, errno: Errno) {
        self.writes = Writes { failures: self.writes.failures + 1, ..Writes::default() };
        for handle in self.handles.values_mut().filter(|handle| handle.dirty) {
            (handle.failed, handle.lost) = (Some(errno), Some(errno));
        }
    }

    fn end_batch(&mut self) {
        self.writes.sealed -= 1;
        if self.writes.is_clean() {
            (self.writes.pending, self.writes.last) = (None, None);
            self.handles.values_mut().for_each(|handle| handle.dirty = false);
        }
    }
}

impl State {
    pub(super) fn is_clean(&self, number: u64) -> bool {
        self.files.get(&number).is_none_or(|file| file.writes.is_clean())
    }

    /// The file, unless it has failed since it had `failures`.
    fn unfailed(&mut self, number: u64, failures: u64) -> Option<&mut OpenFile> {
        self.files.get_mut(&number).filter(|file| file.writes.failures == failures)
    }
}

impl Blobs {
    /// Adds a write that is not empty to the file's batch.
    pub(super) async fn buffer(&self, id: InodeId, handle: u64, write: &Write) -> Result<()> {
        let budget = self.reserve(write.data.len() as u32).await?;
        // Any state that the mount has seen will do: the server decides where an append lands.
        let inode = self.find_inode(id, Moment::ZERO, Vec::new).await?.ok_or(Errno::IO)?;
        let (now, moment) = (self.context.now(), self.moment());
        {
            let state = &mut *self.state.lock();
            self.usable(state, id.number, handle)?.dirty = true;
            let file = state.files.get_mut(&id.number).ok_or(Errno::BADF)?;
            if !file.writes.has_room(write.data.len()) {
                self.seal(file);
            }
            file.writes.add(state.cache.latest(&inode), write, now, moment, budget);
            if !file.writes.has_room(1) {
                self.seal(file);
            }
        }
        if write.clear_set_id && inode.mode & (mode::SET_USER | mode::SET_GROUP) != 0 {
            self.context.kernel.drop_attributes(self.ino(id.number));
        }
        Ok(())
    }

    /// Waits for room in the mount's buffers. Batches that are only gathering must not hold it all.
    async fn reserve(&self, bytes: u32) -> Result<OwnedSemaphorePermit> {
        let budget = &self.context.write_budget;
        if let Ok(permit) = budget.clone().try_acquire_many_owned(bytes) {
            return Ok(permit);
        }
        if self.state.lock().files.values().all(|file| file.writes.sealed == 0) {
            self.seal_batches(Moment::MAX);
        }
        budget.clone().acquire_many_owned(bytes).await.map_err(|_| Errno::IO)
    }

    /// Commits the file's writes so far.
    pub(super) async fn drain(&self, number: u64) -> Result<()> {
        let sealed = self.state.lock().files.get_mut(&number).map(|file| (self.seal(file), file.writes.last.clone()));
        let (_sending, last) = sealed.unwrap_or_default();
        match last {
            Some(last) => last.await,
            None => Ok(()),
        }
    }

    pub(super) async fn drain_all(&self) -> Result<()> {
        let numbers: Vec<u64> = self.state.lock().files.keys().copied().collect();
        // Dropping pages makes the kernel write those that were changed through mmap.
        join_all(numbers.iter().map(|&number| self.context.kernel.drop_pages(self.ino(number)))).await;
        let drained: Result<()> =
            join_all(numbers.into_iter().map(|number| self.drain(number))).await.into_iter().collect();
        // A commit may have failed earlier, with no `close` yet to report it.
        let state = self.state.lock();
        let lost = state.files.values().flat_map(|file| file.handles.values()).find_map(|handle| handle.lost);
        lost.map_or(drained, Err)
    }

    /// Seals the batches that were started before `before`.
    pub(super) fn seal_batches(&self, before: Moment) {
        for file in self.state.lock().files.values_mut() {
            if file.writes.open.as_ref().is_some_and(|batch| batch.started < before) {
                self.seal(file);
            }
        }
    }

    fn seal(&self, file: &mut OpenFile) -> Option<Sending> {
        let batch = file.writes.open.take()?;
        let (blobs, id, failures, previous) = (self.clone(), file.id, file.writes.failures, file.writes.last.take());
        let is_first = previous.is_none();
        let send = async move {
            let outcome = blobs.send_batch(id, failures, batch, previous).await;
            if let Err(errno) = outcome {
                blobs.give_up(id, failures, errno);
            }
            outcome
        };
        // The others have tasks of their own, or polling one would descend through all before it.
        let commit = match is_first {
            true => send.boxed().shared(),
            false => tokio::spawn(send).map(|ended| ended.unwrap_or(Err(Errno::IO))).boxed().shared(),
        };
        file.writes.sealed += 1;
        file.writes.last = Some(commit.clone());
        is_first.then(|| Sending(commit, Handle::current()))
    }

    async fn send_batch(&self, id: InodeId, failures: u64, batch: Batch, previous: Option<Commit>) -> Result<()> {
        let Batch { data, writes, status, now, budget: _budget, .. } = batch;
        let data = data.freeze();
        let staged = self.client.stage(id, data.clone()).await;
        if let Some(previous) = previous {
            previous.await?;
        }
        let (staged, turn) = (staged.map_err(handle_errno)?, self.turn(id.number)?);
        let _turn = turn.lock().await;
        self.notice_era(&mut self.state.lock());
        let fence = self.state.lock().unfailed(id.number, failures).ok_or(Errno::IO)?.fence();

        let send = async |writes: &[WriteStep], staged: &Staged, is_last: bool| {
            let actions = fence.clone().into_iter().chain(writes.iter().copied().map(Action::Write));
            let steps = actions.chain([Action::SetStatus(status)]).map(|action| Step::on(id, action)).collect();
            let end = |state: &mut State, _| {
                if is_last && let Some(file) = state.unfailed(id.number, failures) {
                    file.end_batch();
                    state.drop_if_unused(id.number);
                }
            };
            self.commit(now, steps, staged, end).await
        };
        match send(&writes, &staged, true).await {
            Err(error) if error.kind == ErrorKind::TooLarge && data.len() > SMALLEST_SLICE as usize => {
                let mut slices = slices(&writes, data).peekable();
                while let Some((write, data)) = slices.next() {
                    send(&[write], &data.into(), slices.peek().is_none()).await.map_err(handle_errno)?;
                }
                Ok(())
            }
            outcome => outcome.map_err(handle_errno),
        }
    }

    fn give_up(&self, id: InodeId, failures: u64, errno: Errno) {
        let mut state = self.state.lock();
        if let Some(file) = state.unfailed(id.number, failures) {
            tracing::error!(inode = self.ino(id.number), %errno, "writes to a file were not committed");
            file.fail(errno);
            state.drop_if_unused(id.number);
        }
        // The kernel's pages and size show writes that never happened.
        if let Some(node) = state.nodes.get_mut(id.number) {
            node.paged = u64::MAX;
        }
        let (kernel, ino) = (self.context.kernel.clone(), self.ino(id.number));
        tokio::spawn(async move { kernel.drop_pages(ino).await });
    }
}

/// The same writes in small parts, for a file whose old content is in too many ranges. Appends replace nothing, and stay whole.
fn slices(writes: &[WriteStep], mut data: Bytes) -> impl Iterator<Item = (WriteStep, Bytes)> + use<> {
    let mut slices = Vec::new();
    for write in writes {
        let stride = if write.offset.is_some() { SMALLEST_SLICE } else { write.length };
        for start in (0..write.length).step_by(stride as usize) {
            let (offset, length) =
                (write.offset.map(|offset| offset + u64::from(start)), stride.min(write.length - start));
            slices.push((WriteStep { offset, length }, data.split_to(length as usize)));
        }
    }
    slices.into_iter()
}
