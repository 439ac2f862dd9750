//! Makes a container, or a path in it, what it was in a snapshot.
//!
//! It compares a directory at a time, and changes the container by the same steps as a mount, so all that protects a
//! file protects it here. A file that differs is replaced whole, by a new one that shares the snapshot's bytes.
//! Nothing is kept between runs: one that was cut off goes on by comparing again.

mod directory;
mod large;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use wasctl_proto::api::{DirectoryId, Inode, InodeId};
use wasctl_proto::front::{Blob, Client};
use wasctl_proto::{Error, ErrorKind, Result};

use self::directory::{Directory, Visit};
use crate::transfer::ends_the_run;
use crate::{Event, Listener};

const DIRECTORIES_AT_ONCE: usize = 16;

pub struct Restore {
    client: Client,
    container: DirectoryId,
    snapshot: u64,
    is_dry: bool,
    tell: Listener,
    /// Locked while the first name of a file with several is restored.
    links: tokio::sync::Mutex<Links>,
    large: large::Workbench,
}

#[derive(Default)]
struct Links {
    /// What each file of the snapshot that has several names is now. None for one that a dry run would make.
    made: BTreeMap<u64, Option<InodeId>>,
    /// The files with several names that stand for one of the snapshot's. None may stand for two.
    kept: BTreeSet<u64>,
}

impl Restore {
    /// `container` is its number. A dry run only tells what it would do.
    pub fn new(
        client: Client,
        container: u64,
        snapshot: u64,
        is_dry: bool,
        tell: impl Fn(Event<'_>) + Send + Sync + 'static,
    ) -> Self {
        let (container, (links, large)) = (DirectoryId::of_container(container), Default::default());
        Self { client, container, snapshot, is_dry, tell: Box::new(tell), links, large }
    }

    /// Whether anything is at the path now. Fails if the snapshot has nothing at `from`.
    pub async fn would_replace(&self, from: &[Bytes], to: &[Bytes]) -> Result<bool> {
        self.find_source(from).await?;
        Ok(self.walk(None, to).await?.len() > to.len())
    }

    /// Makes the path `to` what `from` was. With no names, a path is the whole container. Where the two are the same,
    /// the directories above are brought back too. A name that cannot be changed is told, and the rest goes on.
    pub async fn run(&self, from: &[Bytes], to: &[Bytes]) -> Result<()> {
        let (mut waiting, mut running) = (self.begin(from, to).await?, FuturesUnordered::new());
        loop {
            while running.len() < DIRECTORIES_AT_ONCE
                && let Some(visit) = waiting.pop()
            {
                running.push(Box::pin(Directory::new(self, visit).mirror()));
            }
            match running.next().await {
                Some(below) => waiting.extend(below?),
                None => return self.large.close().await,
            }
        }
    }

    /// Restores the last name of the path, and yields what is left to do below it.
    async fn begin(&self, from: &[Bytes], to: &[Bytes]) -> Result<Vec<Visit>> {
        let (olds, mut lives) = (self.find_source(from).await?, self.walk(None, to).await?.into_iter());
        let (Some(top), Some(old)) = (lives.next(), olds.last()) else {
            return Err(ErrorKind::NotFound.because("the container has been deleted"));
        };
        let mut visit = Visit { old: olds[0].clone(), live: Some(top), path: PathBuf::new(), is_new: false };
        let Some((last, above)) = to.split_last() else {
            let refusal = "only the whole snapshot can take the place of the whole container";
            return if from.is_empty() { Ok(vec![visit]) } else { Err(ErrorKind::Invalid.because(refusal)) };
        };
        for (depth, name) in above.iter().enumerate() {
            let (path, old) = (joined(&visit.path, name), olds.get(depth + 1).unwrap_or(old).clone());
            visit = match lives.next() {
                Some(live) if live.id.is_directory() => Visit { old, live: Some(live), path, is_new: false },
                None if from == to => {
                    let blob = Blob { name: name.clone(), inode: old };
                    let Some(made) = Directory::new(self, visit).restore_one(blob, None).await?.pop() else {
                        return Ok(Vec::new());
                    };
                    made
                }
                live => {
                    let kind = if live.is_some() { ErrorKind::NotDirectory } else { ErrorKind::NotFound };
                    return Err(kind.because(format_args!("the container has no directory {}", path.display())));
                }
            };
        }
        Directory::new(self, visit).restore_one(Blob { name: last.clone(), inode: old.clone() }, lives.next()).await
    }

    async fn find_source(&self, path: &[Bytes]) -> Result<Vec<Inode>> {
        let inodes = self.walk(Some(self.snapshot), path).await?;
        if inodes.len() > path.len() {
            return Ok(inodes);
        }
        let path = path.iter().fold(PathBuf::new(), |path, name| joined(&path, name));
        Err(ErrorKind::NotFound.because(format_args!("the snapshot has no {}", path.display())))
    }

    /// The inodes of the container and of each name, as far as they exist. It follows no symbolic link.
    async fn walk(&self, snapshot: Option<u64>, names: &[Bytes]) -> Result<Vec<Inode>> {
        let mut inodes = Vec::from_iter(self.client.inode(snapshot, self.container.inode()).await?);
        for name in names {
            let Some(directory) = inodes.last().filter(|last| last.id.is_directory()) else { break };
            let Some(next) = self.client.look_up(snapshot, directory.id.home, name.clone()).await? else { break };
            inodes.push(next);
        }
        Ok(inodes)
    }

    /// Tells a failure that is about one path. Any other ends the run.
    fn blame(&self, path: &Path, error: Error) -> Result<()> {
        if ends_the_run(&error) {
            return Err(error);
        }
        (self.tell)(Event::Failed(path, error));
        Ok(())
    }
}

fn joined(path: &Path, name: &[u8]) -> PathBuf {
    path.join(OsStr::from_bytes(name))
}
