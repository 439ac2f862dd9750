//! Carries out what a directory needs: small files many at a time, and large ones in chunks.

use std::ffi::OsString;
use std::ops::Range;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use wasctl_proto::front::{in_task, mode};
use wasctl_proto::{ErrorKind, Result};

use super::Directory;
use crate::transfer::{Deed, Event, Transfer};
use crate::tree::{Action, CHUNK_BYTES, CHUNKS_IN_FLIGHT, Edit, Item, LargeFile};

pub(super) const BATCH_EDITS: usize = 256;
const BATCHES_AT_ONCE: usize = 4;
const CHUNK_RANGES: usize = 1024;

pub(super) struct Task {
    pub(super) name: OsString,
    pub(super) source: Item,
    pub(super) old: Option<Item>,
    pub(super) draft: Option<(OsString, Option<Item>)>,
    pub(super) work: Work,
}

pub(super) enum Work {
    Put,
    SetStatus,
    Link(Box<Item>),
}

impl Task {
    /// Of the content that it moves.
    pub(super) fn bytes(&self) -> u64 {
        let has_content = matches!(self.work, Work::Put) && self.source.inode.file_type() == mode::REGULAR;
        if has_content { self.source.inode.size } else { 0 }
    }

    fn weight(&self) -> u64 {
        self.bytes()
            + self.source.inode.attributes.iter().map(|own| (own.name.len() + own.value.len()) as u64).sum::<u64>()
    }

    fn deed(&self) -> Deed {
        match self.work {
            Work::Put if self.source.is_directory() => Deed::MakeDirectory,
            Work::Put => Deed::Copy,
            Work::SetStatus => Deed::SetStatus,
            Work::Link(_) => Deed::Link,
        }
    }
}

/// A large file is alone in its batch.
fn batches(tasks: Vec<Task>) -> Vec<Vec<Task>> {
    let (mut batches, mut weight) = (Vec::<Vec<Task>>::new(), 0_u64);
    for task in tasks {
        weight = weight.saturating_add(task.weight());
        match batches.last_mut() {
            Some(batch) if batch.len() < BATCH_EDITS && weight <= CHUNK_BYTES => batch.push(task),
            _ => {
                weight = task.weight();
                batches.push(vec![task]);
            }
        }
    }
    batches
}

/// The parts of `ranges` from `start` on, in groups that each make a chunk.
fn chunks(ranges: Vec<Range<u64>>, start: u64) -> impl Iterator<Item = Vec<Range<u64>>> + Send + 'static {
    let cut = move |range: Range<u64>| {
        (range.start.max(start)..range.end)
            .step_by(CHUNK_BYTES as usize)
            .map(move |at| at..range.end.min(at + CHUNK_BYTES))
    };
    let mut parts = ranges.into_iter().flat_map(cut).peekable();
    std::iter::from_fn(move || {
        let (mut chunk, mut room) = (Vec::new(), CHUNK_BYTES);
        while let Some(part) = parts.next_if(|part| part.end - part.start <= room && chunk.len() < CHUNK_RANGES) {
            room -= part.end - part.start;
            chunk.push(part);
        }
        (!chunk.is_empty()).then_some(chunk)
    })
}

impl Directory {
    pub(super) async fn carry_out(&mut self, tasks: Vec<Task>) -> Result<()> {
        self.is_edited |= !tasks.is_empty();
        let batches: Vec<_> = batches(tasks).into_iter().map(|batch| self.carry_batch(batch).boxed()).collect();
        let done: Vec<_> = stream::iter(batches).buffer_unordered(BATCHES_AT_ONCE).try_concat().await?;
        done.into_iter().for_each(|(task, copy)| self.note_copy(task, copy));
        Ok(())
    }

    /// Gives the tasks that succeeded, each with what it made.
    async fn carry_batch(&self, batch: Vec<Task>) -> Result<Vec<(Task, Item)>> {
        let outcomes = match &batch[..] {
            [task] if task.bytes() > CHUNK_BYTES => vec![self.put_large(task).await.map(Some)],
            _ => self.edit(&batch).await?,
        };
        let mut done = Vec::new();
        for (task, outcome) in batch.into_iter().zip(outcomes) {
            let relative = self.at.relative.join(&task.name);
            if let Some(copy) = self.transfer.survive(&relative, outcome)?.flatten() {
                self.tell(Event::Did(task.deed(), &relative, task.bytes()));
                done.push((task, copy));
            }
        }
        Ok(done)
    }

    async fn edit(&self, batch: &[Task]) -> Result<Vec<Result<Option<Item>>>> {
        let Transfer { source, destination, buffers, .. } = &*self.transfer;
        let bytes: u64 = batch.iter().map(Task::bytes).sum();
        let _room = buffers.acquire_many(bytes as u32).await.map_err(|error| ErrorKind::Io.because(error))?;
        let files = batch.iter().filter(|task| task.bytes() > 0).map(|task| task.source.clone()).collect();
        let mut contents = source.read_whole(files).await?.into_iter();
        let (mut edits, mut unread) = (Vec::new(), Vec::new());
        for task in batch {
            let content = if task.bytes() > 0 { contents.next() } else { None }.transpose();
            unread.push(content.as_ref().err().cloned());
            let action = match (&task.work, content) {
                (_, Err(_)) => continue,
                (Work::Put, Ok(content)) => Action::Put(task.source.inode.clone(), content.unwrap_or_default()),
                (Work::SetStatus, _) => Action::SetStatus(task.source.inode.clone()),
                (Work::Link(copy), _) => Action::Link(Item::clone(copy)),
            };
            edits.push(Edit { name: task.name.clone(), old: task.old.clone(), action });
        }
        let mut applied = destination.apply(&self.at.destination, edits).await?.into_iter();
        self.tell(Event::Moved(bytes));
        Ok(unread.into_iter().filter_map(|error| error.map(Err).or_else(|| applied.next())).collect())
    }

    async fn put_large(&self, task: &Task) -> Result<Item> {
        let _turn = self.transfer.large_files.acquire().await.map_err(|error| ErrorKind::Io.because(error))?;
        let left = task.draft.as_ref().and_then(|(_, left)| left.as_ref());
        let start = left.map_or(0, |left| left.inode.size.min(task.bytes()));
        let ranges = self.transfer.source.ranges(&task.source).await?;
        let to_read: u64 = ranges.iter().map(|range| range.end.saturating_sub(range.start.max(start))).sum();
        self.tell(Event::Moved(task.bytes().saturating_sub(to_read)));
        let (transfer, file) = (self.transfer.clone(), task.source.clone());
        let read = move |ranges: Vec<Range<u64>>| {
            let (transfer, file) = (transfer.clone(), file.clone());
            in_task(async move {
                let pieces = transfer.source.read(&file, ranges).await?;
                (transfer.tell)(Event::Moved(pieces.iter().map(|(_, data)| data.len() as u64).sum()));
                Ok(pieces)
            })
        };
        let chunks = stream::iter(chunks(ranges, start)).map(read).buffered(CHUNKS_IN_FLIGHT).boxed();
        let file = LargeFile { name: &task.name, inode: &task.source.inode, draft: task.draft.clone(), chunks };
        self.transfer.destination.put_large(&self.at.destination, file).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_data_after_the_start_once_and_in_order() {
        const MIB: u64 = 1 << 20;
        let cut: Vec<_> =
            chunks(vec![0..MIB, 2 * MIB..9 * MIB, 20 * MIB..21 * MIB, 30 * MIB..34 * MIB], 3 * MIB).collect();
        let in_mib = |chunk: &Vec<Range<u64>>| chunk.iter().map(|range| (range.start / MIB, range.end / MIB)).collect();
        assert_eq!(
            cut.iter().map(in_mib).collect::<Vec<Vec<_>>>(),
            [vec![(3, 7)], vec![(7, 9), (20, 21)], vec![(30, 34)]]
        );
    }
}
