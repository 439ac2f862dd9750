//! Restores the entries of one directory.

use std::cmp::Ordering;
use std::path::PathBuf;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{
    CreateStep, DirectoryEntry, Inode, InodeId, LinkStep, Removal, RemoveStep, RespellStep, RestoreStep, Step,
};
use wasctl_proto::front::{Blob, ESCAPE, mode};
use wasctl_proto::{Error, ErrorKind, Result};

use super::{Restore, joined};
use crate::{Deed, Event};

/// This many edits share a commit.
const BATCH: usize = 64;

pub(super) struct Visit {
    pub(super) old: Inode,
    /// None in a dry run, for a directory that it would make.
    pub(super) live: Option<Inode>,
    pub(super) path: PathBuf,
    pub(super) is_new: bool,
}

/// What is to be done to one name.
struct Edit {
    deed: Deed,
    /// The entry as it was, or as it is if it is to be deleted.
    blob: Blob,
    steps: Vec<Step>,
}

pub(super) struct Directory<'a> {
    restore: &'a Restore,
    visit: Visit,
    batch: Vec<Edit>,
    has_changed: bool,
    below: Vec<Visit>,
}

impl<'a> Directory<'a> {
    pub(super) fn new(restore: &'a Restore, visit: Visit) -> Self {
        Self { restore, visit, batch: Vec::new(), has_changed: false, below: Vec::new() }
    }

    /// Yields the subdirectories, which exist by then.
    pub(super) async fn mirror(mut self) -> Result<Vec<Visit>> {
        let client = &self.restore.client;
        let mut olds = client.list_directory_in(Some(self.restore.snapshot), self.visit.old.id.home);
        let mut lives: BoxStream<'_, _> = match self.visit.live.as_ref().filter(|_| !self.visit.is_new) {
            Some(live) => client.list_directory(live.id.home),
            None => stream::empty().boxed(),
        };
        let (mut old, mut live) = futures::try_join!(olds.try_next(), lives.try_next())?;
        loop {
            let order = match (&old, &live) {
                (Some(old), Some(live)) => key(old).cmp(&key(live)),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            match (old.take_if(|_| order.is_le()), live.take_if(|_| order.is_ge())) {
                (Some(old), live) => self.put(old, live.map(|live| live.inode)).await?,
                (None, Some(live)) => self.add(self.removal(live)).await?,
                (None, None) => return self.finish(true).await,
            }
            if order.is_le() {
                old = olds.try_next().await?;
            }
            if order.is_ge() {
                live = lives.try_next().await?;
            }
        }
    }

    /// Leaves the other entries alone.
    pub(super) async fn restore_one(mut self, old: Blob, mut live: Option<Inode>) -> Result<Vec<Visit>> {
        if let Some(inode) = live.take_if(|live| live.id.is_directory() != old.inode.id.is_directory()) {
            self.add(self.removal(Blob { name: old.name.clone(), inode })).await?;
        }
        self.put(old, live).await?;
        self.finish(false).await
    }

    /// The directory's own attributes come last, since its time follows its entries.
    async fn finish(mut self, is_whole: bool) -> Result<Vec<Visit>> {
        self.flush().await?;
        let Visit { old, live, path, is_new } = &self.visit;
        let differs = live.as_ref().is_some_and(|live| !has_status(live, old));
        if *is_new || (is_whole && (self.has_changed || differs)) {
            match self.take(vec![Step::on(self.id(), self.restoring(old))]).await {
                Ok(_) if differs && !is_new => (self.restore.tell)(Event::Did(Deed::SetStatus, path, 0)),
                Ok(_) => {}
                Err(error) => self.restore.blame(path, error)?,
            }
        }
        Ok(self.below)
    }

    /// `live` is a directory if and only if `old` is one.
    async fn put(&mut self, old: Blob, live: Option<Inode>) -> Result<()> {
        if old.inode.id.is_directory() {
            let (path, is_new) = (joined(&self.visit.path, &old.name), live.is_none());
            let live = match live {
                None => match self.make_now(self.creation(old.clone(), false)).await? {
                    None => return Ok(()),
                    Some(made) => made,
                },
                live => live,
            };
            self.below.push(Visit { old: old.inode, live, path, is_new });
            return Ok(());
        }
        let (number, same) = (old.inode.id.number, live.as_ref().filter(|live| is_same(live, &old.inode)));
        if old.inode.links <= 1 && same.is_none_or(|same| same.links <= 1) {
            return if same.is_some() { self.leave() } else { self.add(self.creation(old, live.is_some())).await };
        }
        let mut links = self.restore.links.lock().await;
        match links.made.get(&number).copied() {
            Some(Some(file)) if live.as_ref().is_some_and(|live| live.id == file) => self.leave(),
            Some(file) => {
                drop(links);
                let link = Step::on(file.unwrap_or_default(), self.link(&old.name));
                let steps = self.respelling(&old).into_iter().chain([link]).collect();
                self.add(Edit { deed: Deed::Link, blob: old, steps }).await
            }
            None => match same.filter(|same| links.kept.insert(same.id.number)) {
                Some(same) => {
                    links.made.insert(number, Some(same.id));
                    self.leave()
                }
                None => {
                    let made = self.make_now(self.creation(old, live.is_some())).await?;
                    links.made.extend(made.map(|made| (number, made.map(|made| made.id))));
                    Ok(())
                }
            },
        }
    }

    fn leave(&self) -> Result<()> {
        (self.restore.tell)(Event::Unchanged);
        Ok(())
    }

    fn id(&self) -> InodeId {
        self.visit.live.as_ref().map(|live| live.id).unwrap_or_default()
    }

    fn restoring(&self, old: &Inode) -> Action {
        Action::Restore(RestoreStep { snapshot: self.restore.snapshot, source: old.id, copied: 0 })
    }

    fn link(&self, name: &Bytes) -> Action {
        Action::Link(LinkStep { directory: self.id().home, name: name.clone(), replace: true })
    }

    /// Only a name with an escape in it can stand for a key that does not follow from it.
    fn respelling(&self, old: &Blob) -> Option<Step> {
        let step = RespellStep { snapshot: self.restore.snapshot, source: self.visit.old.id.home, key: key(old) };
        String::from_utf8_lossy(&old.name).contains(ESCAPE).then(|| Step::on(self.id(), Action::Respell(step)))
    }

    fn removal(&self, live: Blob) -> Edit {
        let removal = if live.inode.id.is_directory() { Removal::Tree } else { Removal::File };
        Edit { deed: Deed::Delete, steps: vec![remove(self.id(), &live.name, removal)], blob: live }
    }

    fn creation(&self, old: Blob, replaces: bool) -> Edit {
        let Inode { mode, uid, gid, device, ref target, .. } = old.inode;
        let create = |name| {
            let create = CreateStep { name, mode, uid, gid, device, target: target.clone(), ..CreateStep::default() };
            Step::on(self.id(), Action::Create(create))
        };
        let (mut steps, restore) = (Vec::from_iter(self.respelling(&old)), Step::then(self.restoring(&old.inode)));
        match old.inode.file_type() {
            mode::DIRECTORY => steps.push(create(Some(old.name.clone()))),
            mode::REGULAR => steps.extend([create(None), restore, Step::then(self.link(&old.name))]),
            _ => {
                steps.extend(replaces.then(|| remove(self.id(), &old.name, Removal::File)));
                steps.extend([create(Some(old.name.clone())), restore]);
            }
        }
        Edit { deed: if old.inode.id.is_directory() { Deed::MakeDirectory } else { Deed::Copy }, blob: old, steps }
    }

    async fn add(&mut self, edit: Edit) -> Result<()> {
        self.batch.push(edit);
        if self.batch.len() >= BATCH { self.flush().await } else { Ok(()) }
    }

    /// If the batch is refused, each edit is tried alone.
    async fn flush(&mut self) -> Result<()> {
        let mut batch = std::mem::take(&mut self.batch);
        batch.sort_by_key(|edit| edit.deed != Deed::Delete);
        if batch.len() > 1 {
            match self.take(batch.iter().flat_map(|edit| edit.steps.clone()).collect()).await {
                Ok(_) => batch.drain(..).for_each(|edit| self.note(&edit)),
                Err(error) if error.is_transient() => return Err(error),
                Err(_) => {}
            }
        }
        for edit in batch {
            self.make(edit).await?;
        }
        Ok(())
    }

    /// For an inode that is needed at once. What waits in the batch may be in its way.
    async fn make_now(&mut self, edit: Edit) -> Result<Option<Option<Inode>>> {
        if self.batch.iter().any(|other| other.blob.name == edit.blob.name) {
            self.flush().await?;
        }
        self.make(edit).await
    }

    /// None if it failed, and that has been told. Otherwise, but for a dry run, the inode that it made.
    async fn make(&mut self, edit: Edit) -> Result<Option<Option<Inode>>> {
        let (mut outcome, name) = (self.attempt(&edit).await, &edit.blob.name);
        match (edit.deed, outcome.as_ref().map_err(|error| error.kind)) {
            // It has gone, or has made way for a file already.
            (Deed::Delete, Err(ErrorKind::NotFound | ErrorKind::NotDirectory)) => return Ok(None),
            // A directory sorts after the file of its name, so its turn to go has not come yet.
            (Deed::Copy | Deed::Link, Err(ErrorKind::IsDirectory | ErrorKind::Exists)) => {
                let found = self.restore.client.look_up(None, self.id().home, name.clone()).await?;
                if let Some(inode) = found.filter(|found| found.id.is_directory()) {
                    Box::pin(self.make(self.removal(Blob { name: name.clone(), inode }))).await?;
                    outcome = self.attempt(&edit).await;
                }
            }
            _ => {}
        }
        match outcome {
            Ok(made) => {
                self.note(&edit);
                Ok(Some(made))
            }
            Err(error) => self.restore.blame(&joined(&self.visit.path, name), error).map(|()| None),
        }
    }

    async fn attempt(&self, Edit { deed, blob, steps }: &Edit) -> Result<Option<Inode>> {
        match (deed, self.take(steps.clone()).await) {
            (Deed::Copy, Err(error))
                if error.kind == ErrorKind::TooLarge && blob.inode.file_type() == mode::REGULAR =>
            {
                let naming = self.respelling(blob);
                Box::pin(self.restore.make_large(self.id(), &blob.inode, naming, self.link(&blob.name))).await.map(Some)
            }
            (Deed::Delete, Err(Error { kind: ErrorKind::NotPermitted | ErrorKind::NotEmpty, .. }))
                if blob.inode.id.is_directory() =>
            {
                Box::pin(self.remove_one_by_one(blob)).await.map(|()| None)
            }
            (_, outcome) => outcome,
        }
    }

    /// For a container whose rules have to see each file go.
    async fn remove_one_by_one(&self, top: &Blob) -> Result<()> {
        let (mut directories, mut next) = (vec![(self.id(), top.clone(), joined(&self.visit.path, &top.name))], 0);
        while let Some((_, Blob { inode: Inode { id, .. }, .. }, path)) = directories.get(next).cloned() {
            let mut entries = self.restore.client.list_directory(id.home);
            while let Some(entry) = entries.try_next().await? {
                let path = joined(&path, &entry.name);
                if entry.inode.id.is_directory() {
                    directories.push((id, entry, path));
                } else if let Err(error) = self.take(vec![remove(id, &entry.name, Removal::File)]).await {
                    self.restore.blame(&path, error)?;
                }
            }
            next += 1;
        }
        let mut outcome = Ok(());
        for (parent, directory, _) in directories.into_iter().rev() {
            outcome = self.take(vec![remove(parent, &directory.name, Removal::EmptyDirectory)]).await.map(drop);
        }
        outcome
    }

    async fn take(&self, steps: Vec<Step>) -> Result<Option<Inode>> {
        if self.restore.is_dry {
            return Ok(None);
        }
        Ok(Some(self.restore.client.take_steps(steps, Bytes::new()).await?.inode))
    }

    fn note(&mut self, Edit { deed, blob, .. }: &Edit) {
        let bytes = if *deed == Deed::Copy && blob.inode.file_type() == mode::REGULAR { blob.inode.size } else { 0 };
        self.has_changed = true;
        for event in
            [Event::Found(bytes), Event::Moved(bytes), Event::Did(*deed, &joined(&self.visit.path, &blob.name), bytes)]
        {
            (self.restore.tell)(event);
        }
    }
}

fn remove(directory: InodeId, name: &Bytes, removal: Removal) -> Step {
    Step::on(directory, Action::Remove(RemoveStep { name: name.clone(), removal: removal.into() }))
}

/// What a directory's entries are sorted by.
fn key(blob: &Blob) -> Bytes {
    if blob.inode.id.is_directory() { DirectoryEntry::directory_key(&blob.name) } else { blob.name.clone() }
}

fn has_status(one: &Inode, other: &Inode) -> bool {
    (one.mode, one.uid, one.gid, one.modified, &one.attributes)
        == (other.mode, other.uid, other.gid, other.modified, &other.attributes)
}

fn is_same(one: &Inode, other: &Inode) -> bool {
    has_status(one, other)
        && (one.size, one.device, &one.target) == (other.size, other.device, &other.target)
        && (one.file_type() != mode::REGULAR || one.content() == other.content())
}
