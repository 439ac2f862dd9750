//! An account's containers as a tree. A path starts with the name of a container.
//!
//! A [`View`] reads them, now or in a snapshot. A [`Stamp`] edits them: `steps` turns a batch of edits into one commit,
//! and `large` stores a file that takes many.

mod large;
mod steps;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use steps::{Steps, attribute_names};
use tokio::sync::{Mutex, OnceCell};
use wasctl_proto::api::{Changed, Inode};
use wasctl_proto::front::{Client, Session, mode};
use wasctl_proto::{ErrorKind, Result};

pub use self::view::View;
use crate::transfer::ends_the_run;
use crate::tree::{Action, Destination, Edit, Item, LargeFile, Listed, Tree};

pub struct Stamp {
    client: Client,
    view: View,
    /// Keeps the files that have no name yet, whose numbers are in `held`.
    session: OnceCell<Session>,
    held: Arc<Mutex<BTreeSet<u64>>>,
}

impl Stamp {
    pub fn new(client: Client) -> Self {
        Self { view: View::live(client.clone()), client, session: OnceCell::new(), held: Arc::default() }
    }

    /// Lets the stamp free what is unfinished now, rather than when a lease runs out.
    pub async fn close(&self) -> Result<()> {
        match self.session.get() {
            Some(session) => session.end().await,
            None => Ok(()),
        }
    }

    async fn commit(&self, mut steps: Steps) -> Result<Changed> {
        let (data, has_many_attributes) = (steps.take_data(), steps.has_many_attributes());
        self.client.take_steps(steps.steps, data).await.map_err(|error| match error.kind {
            // It may be one file that has no room for them, which must not end the run as a full stamp does.
            ErrorKind::NoSpace if has_many_attributes => ErrorKind::TooLarge.because(error),
            _ => error,
        })
    }

    /// One commit for all. If the stamp refuses that, each half is tried, so that only the edit at fault fails.
    fn commit_edits<'a>(
        &'a self,
        directory: &'a Item,
        edits: &'a [Edit],
    ) -> BoxFuture<'a, Result<Vec<Result<Option<Item>>>>> {
        async move {
            let mut steps = Steps::default();
            edits.iter().for_each(|edit| steps.edit(directory, edit));
            match self.commit(steps).await {
                Ok(changed) => Ok(outcomes(directory, edits, changed)),
                Err(error) if ends_the_run(&error) => Err(error),
                Err(error) if edits.len() == 1 => Ok(vec![Err(error)]),
                Err(_) => {
                    let (first, second) = edits.split_at(edits.len() / 2);
                    Ok([self.commit_edits(directory, first).await?, self.commit_edits(directory, second).await?]
                        .concat())
                }
            }
        }
        .boxed()
    }
}

fn outcomes(directory: &Item, edits: &[Edit], changed: Changed) -> Vec<Result<Option<Item>>> {
    let own = changed.deltas.iter().filter(|delta| delta.directory == directory.inode.id.home);
    let added: BTreeMap<_, _> = own.flat_map(|delta| &delta.added).map(|entry| (entry.name(), entry.inode)).collect();
    let inodes: BTreeMap<_, _> =
        changed.deltas.iter().flat_map(|delta| &delta.inodes).map(|inode| (inode.id, inode)).collect();
    let outcome = |edit: &Edit| {
        let id = match (&edit.action, &edit.old) {
            (Action::Remove, _) => return Ok(None),
            (Action::SetStatus(_), Some(old)) => Some(&old.inode.id),
            _ => added.get(edit.name.as_bytes()),
        };
        let inode = id
            .and_then(|id| inodes.get(id))
            .ok_or_else(|| ErrorKind::Io.because("the stamp did not say what it made"))?;
        Ok(Some(Item { path: directory.path.join(&edit.name), inode: (*inode).clone() }))
    };
    edits.iter().map(outcome).collect()
}

#[async_trait]
impl Tree for Stamp {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        self.view.find(path).await
    }

    async fn list(&self, directory: &Item) -> Result<Vec<(OsString, Listed)>> {
        self.view.list(directory).await
    }
}

#[async_trait]
impl Destination for Stamp {
    async fn make_path(&self, path: &Path) -> Result<Item> {
        let mut found = self.find(path).await?;
        if let (None, Some(parent), Some(name)) = (&found, path.parent(), path.file_name()) {
            let mut steps = Steps::default();
            steps.create(
                &self.make_path(parent).await?,
                Some(name),
                &Inode { mode: mode::DIRECTORY | 0o755, ..Inode::default() },
            );
            match self.commit(steps).await {
                Err(error) if error.kind != ErrorKind::Exists => return Err(error),
                _ => found = self.find(path).await?,
            }
        }
        match found {
            Some(Listed::Item(item)) if item.is_directory() => Ok(item),
            _ => Err(ErrorKind::Conflict.because(format_args!("{} is not a directory", path.display()))),
        }
    }

    async fn apply(&self, directory: &Item, edits: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>> {
        if edits.is_empty() { Ok(Vec::new()) } else { self.commit_edits(directory, &edits).await }
    }

    async fn put_large(&self, directory: &Item, file: LargeFile<'_>) -> Result<Item> {
        self.store_large(directory, file).await
    }

    async fn settle(&self, directory: &Item, inode: Option<&Inode>) -> Result<()> {
        let (Some(inode), mut steps) = (inode, Steps::default()) else { return Ok(()) };
        steps.set_status(Some(directory.inode.id), inode, attribute_names(&directory.inode));
        self.commit(steps).await.map(drop)
    }
}
