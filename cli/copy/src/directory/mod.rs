//! Brings one directory of the destination in line with one of the source.
//!
//! It compares the two listings and plans a task for each entry that differs. Then `prune` removes what has to go, `carry`
//! copies, and last the directory gets its own status.

mod carry;
mod prune;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use carry::{Task, Work};
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Result};

use crate::compare::{draft_name, has_content_of, has_status_of, is_draft};
use crate::transfer::{Deed, Event, Transfer};
use crate::tree::{CHUNK_BYTES, Item, Listed};

pub(crate) struct Visit {
    pub(crate) relative: PathBuf,
    /// None for a directory that only takes in what the caller names, and keeps its own status.
    pub(crate) source: Option<Item>,
    pub(crate) destination: Item,
}

pub(crate) struct Directory {
    transfer: Arc<Transfer>,
    at: Visit,
    subdirectories: Vec<Self>,
    /// Names of files that have another name which was met first.
    later_names: Vec<Task>,
    is_edited: bool,
}

type Listing = BTreeMap<OsString, Listed>;

impl Directory {
    pub(crate) fn new(transfer: &Arc<Transfer>, at: Visit) -> Self {
        Self { transfer: transfer.clone(), at, subdirectories: Vec::new(), later_names: Vec::new(), is_edited: false }
    }

    pub(crate) fn take_subdirectories(&mut self) -> Vec<Self> {
        std::mem::take(&mut self.subdirectories)
    }

    pub(crate) fn has_links_to_make(&self) -> bool {
        !self.later_names.is_empty()
    }

    fn tell(&self, event: Event<'_>) {
        (self.transfer.tell)(event);
    }

    /// If either side cannot be listed, nothing is changed.
    pub(crate) async fn mirror(self) -> Result<Self> {
        let (Transfer { source, destination, .. }, Some(from)) = (&*self.transfer, &self.at.source) else {
            return Ok(self);
        };
        let listed = tokio::try_join!(source.list(from), destination.list(&self.at.destination));
        match self.transfer.survive(&self.at.relative, listed)? {
            Some((new, old)) if self.spares_all() && self.would_empty(&new, &old) => Err(ErrorKind::Conflict.because(
                "the source is empty, so all in the destination would be deleted; check that its disk is \
                     mounted, or add --allow-empty-source",
            )),
            Some((new, old)) => self.merge(new, old.into_iter().collect()).await,
            None => Ok(self),
        }
    }

    /// Whether this is the top of a transfer that deletes, but may not delete everything.
    fn spares_all(&self) -> bool {
        let options = &self.transfer.options;
        options.delete && !options.allow_empty_source && self.at.relative.as_os_str().is_empty()
    }

    /// For the listings of the top. A disk that has just been formatted is empty but for its `lost+found`.
    fn would_empty(&self, new: &[(OsString, Listed)], old: &[(OsString, Listed)]) -> bool {
        let counts = |name: &OsString| name != "lost+found";
        !new.iter().any(|(name, _)| counts(name))
            && old.iter().any(|(name, listed)| counts(name) && !self.is_excluded(Path::new(name), listed))
    }

    fn is_excluded(&self, relative: &Path, listed: &Listed) -> bool {
        let is_directory = !matches!(listed, Listed::Item(item) if !item.is_directory());
        self.transfer.options.excludes.matches(relative, is_directory)
    }

    /// Copies these entries in, and leaves the others alone.
    pub(crate) async fn add(self, new: Vec<(OsString, Listed)>) -> Result<Self> {
        let mut old = Listing::new();
        for (name, listed) in &new {
            let draft = if let Listed::Item(item) = listed { self.draft_name(name, item) } else { None };
            for name in [name.clone()].into_iter().chain(draft) {
                let found = self.transfer.destination.find(&self.at.destination.path.join(&name)).await?;
                old.extend(found.map(|found| (name, found)));
            }
        }
        self.merge(new, old).await
    }

    fn draft_name(&self, name: &OsString, source: &Item) -> Option<OsString> {
        (self.transfer.options.partial && source.inode.size > CHUNK_BYTES).then(|| draft_name(name, &source.inode))
    }

    async fn merge(mut self, new: Vec<(OsString, Listed)>, mut old: Listing) -> Result<Self> {
        let mut tasks = Vec::new();
        for (name, listed) in new {
            let (relative, existing) = (self.at.relative.join(&name), old.remove(&name));
            let Some(source) = self.admit(&relative, listed) else { continue };
            let existing = match existing.map(|existing| self.admit(&relative, existing)) {
                Some(None) => continue,
                existing => existing.flatten(),
            };
            let draft = self.draft_name(&name, &source).map(|draft| match old.remove(&draft) {
                Some(Listed::Item(left)) if left.inode.file_type() == mode::REGULAR => (draft, Some(left)),
                _ => (draft, None),
            });
            let mut task = Task { name, source, old: existing, draft, work: Work::Put };
            self.transfer.destination.adapt(&mut task.source.inode);
            if self.make_way(&mut task).await? {
                tasks.extend(self.plan(task));
            }
        }
        // What a run that was cut off has left goes in any case.
        old.retain(|name, _| self.transfer.options.delete || is_draft(name));
        self.is_edited |= !old.is_empty();
        self.prune(&self.at.destination, &self.at.relative, old.into_iter().collect()).await?;
        self.carry_out(tasks).await?;
        if !self.has_links_to_make() {
            self.settle().await?;
        }
        Ok(self)
    }

    /// The item, unless it is to be left alone.
    fn admit(&self, relative: &Path, listed: Listed) -> Option<Item> {
        match listed {
            _ if self.is_excluded(relative, &listed) => {}
            Listed::Item(item) => return Some(item),
            Listed::Skipped(reason) => self.tell(Event::Skipped(relative, reason)),
            Listed::Failed(error) => self.tell(Event::Failed(relative, error)),
        }
        None
    }

    /// Removes a directory that has the name of a file, and says whether the file can then be put there.
    async fn make_way(&mut self, task: &mut Task) -> Result<bool> {
        let Some(old) = task.old.take_if(|old| old.is_directory() && !task.source.is_directory()) else {
            return Ok(true);
        };
        if !self.transfer.options.delete {
            let error = ErrorKind::Conflict
                .because("the destination has a directory of this name; `wasctl sync --delete` replaces it");
            self.tell(Event::Failed(&self.at.relative.join(&task.name), error));
            return Ok(false);
        }
        self.is_edited = true;
        self.prune(&self.at.destination, &self.at.relative, vec![(task.name.clone(), Listed::Item(old))]).await
    }

    /// The task, if there is something to do now.
    fn plan(&mut self, mut task: Task) -> Option<Task> {
        let new = &task.source.inode;
        if !task.source.is_directory() && new.links > 1 {
            match self.transfer.copies.lock().entry(new.id) {
                Entry::Vacant(first) => drop(first.insert(None)),
                Entry::Occupied(_) => {
                    self.later_names.push(task);
                    return None;
                }
            }
        }
        let is_forced = self.transfer.options.ignore_times && new.file_type() == mode::REGULAR;
        match task.old.as_ref().filter(|old| !is_forced && has_content_of(&old.inode, new)) {
            Some(old) if old.is_directory() || has_status_of(&old.inode, new) => {
                if !old.is_directory() {
                    self.tell(Event::Unchanged);
                }
                let old = old.clone();
                self.note_copy(task, old);
                return None;
            }
            // Its other names may be those of an older backup, which has to stay as it is.
            Some(old) if old.inode.links == 1 => task.work = Work::SetStatus,
            _ => self.tell(Event::Found(task.bytes())),
        }
        Some(task)
    }

    fn note_copy(&mut self, task: Task, copy: Item) {
        if task.source.is_directory() {
            let relative = self.at.relative.join(task.name);
            let visit = Visit { relative, source: Some(task.source), destination: copy };
            let is_edited = !task.old.is_some_and(|old| old.is_directory());
            self.subdirectories.push(Self { is_edited, ..Self::new(&self.transfer, visit) });
        } else if task.source.inode.links > 1 {
            self.transfer.copies.lock().insert(task.source.inode.id, Some(copy));
        }
    }

    /// For when every directory has been visited.
    pub(crate) async fn make_links(mut self) -> Result<()> {
        let mut tasks = Vec::new();
        for task in std::mem::take(&mut self.later_names) {
            match self.transfer.copies.lock().get(&task.source.inode.id).cloned().flatten() {
                Some(copy) if task.old.as_ref().is_some_and(|old| old.inode.id == copy.inode.id) => {
                    self.tell(Event::Unchanged)
                }
                Some(copy) => tasks.push(Task { work: Work::Link(copy.into()), ..task }),
                None => {
                    let error = ErrorKind::Io.because("it is a hard link to a file that could not be copied");
                    self.tell(Event::Failed(&self.at.relative.join(task.name), error));
                }
            }
        }
        self.carry_out(tasks).await?;
        self.settle().await
    }

    /// Comes last, since each edit changes the directory's time.
    async fn settle(&self) -> Result<()> {
        let Visit { relative, source, destination } = &self.at;
        let mut wanted = source.as_ref().map(|source| source.inode.clone());
        wanted.iter_mut().for_each(|inode| self.transfer.destination.adapt(inode));
        let differs = wanted.as_ref().is_some_and(|wanted| !has_status_of(&destination.inode, wanted));
        if self.is_edited || differs {
            let settled = self.transfer.destination.settle(destination, wanted.as_ref()).await;
            if self.transfer.survive(relative, settled)?.is_some() && !self.is_edited {
                self.tell(Event::Did(Deed::SetStatus, relative, 0));
            }
        }
        Ok(())
    }
}
