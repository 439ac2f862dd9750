//! The local file system as a tree.

mod reading;
mod status;
mod writing;

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use reading::Reader;
use status::User;
use tokio::task::spawn_blocking;
use wasctl_proto::api::Inode;
use wasctl_proto::{Error, ErrorKind, Result};
use writing::{Draft, make_writable};

use crate::tree::{Destination, Edit, Item, LargeFile, Listed, Pieces, Source, Tree};

pub struct Disk(Arc<Shared>);

/// Says why a directory is to be left alone. It is asked before the directory is touched.
type Guard = Box<dyn Fn(&Path) -> Option<&'static str> + Send + Sync>;

struct Shared {
    user: User,
    guard: Guard,
}

impl Disk {
    pub fn new(guard: impl Fn(&Path) -> Option<&'static str> + Send + Sync + 'static) -> Result<Self> {
        Ok(Self(Arc::new(Shared { user: User::current()?, guard: Box::new(guard) })))
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Shared) -> Result<T> + Send + 'static) -> Result<T> {
        let shared = self.0.clone();
        spawn_blocking(move || work(&shared)).await.map_err(|error| ErrorKind::Io.because(error))?.map_err(of_disk)
    }
}

fn of_disk(error: Error) -> Error {
    match error.kind {
        // A disk denies access path by path, whereas a stamp that denies a key ends the run.
        ErrorKind::Denied => ErrorKind::NotPermitted.because(error),
        ErrorKind::NoSpace => error.kind.because(format_args!(
            "the local disk takes no more: {error}; make room, and run the same command again to go on"
        )),
        _ => error,
    }
}

impl Shared {
    /// None if there is nothing at the path.
    fn look_at(&self, path: &Path) -> Option<Listed> {
        match self.user.describe(path) {
            Ok(item) => Some(Listed::Item(item)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => Some(Listed::Failed(error.into())),
        }
    }
}

#[async_trait]
impl Tree for Disk {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        let path = path.to_owned();
        self.blocking(move |shared| Ok(shared.look_at(&path))).await
    }

    async fn list(&self, directory: &Item) -> Result<Vec<(OsString, Listed)>> {
        let path = directory.path.clone();
        self.blocking(move |shared| {
            let mut entries = Vec::new();
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                let (path, is_directory) = (entry.path(), entry.file_type().is_ok_and(|of| of.is_dir()));
                let skipped = is_directory.then(|| (shared.guard)(&path)).flatten().map(Listed::Skipped);
                entries.extend(skipped.or_else(|| shared.look_at(&path)).map(|listed| (entry.file_name(), listed)));
            }
            entries.sort_by(|(one, _), (other, _)| one.cmp(other));
            Ok(entries)
        })
        .await
    }
}

#[async_trait]
impl Source for Disk {
    async fn ranges(&self, file: &Item) -> Result<Vec<Range<u64>>> {
        let file = file.clone();
        self.blocking(move |_| Reader::open(&file)?.ranges()).await
    }

    async fn read(&self, file: &Item, ranges: Vec<Range<u64>>) -> Result<Pieces> {
        let file = file.clone();
        self.blocking(move |_| Reader::open(&file)?.read(ranges)).await
    }

    async fn read_whole(&self, files: Vec<Item>) -> Result<Vec<Result<Pieces>>> {
        let read = |file: &Item| Reader::open(file).and_then(|reader| reader.read(reader.ranges()?)).map_err(of_disk);
        self.blocking(move |_| Ok(files.iter().map(read).collect())).await
    }
}

#[async_trait]
impl Destination for Disk {
    async fn make_path(&self, path: &Path) -> Result<Item> {
        let path = path.to_owned();
        self.blocking(move |shared| {
            let made = fs::create_dir_all(&path).and_then(|()| shared.user.describe(&path.canonicalize()?));
            made.map_err(|error| {
                Error::from(error).context(format_args!("cannot make the directory {}", path.display()))
            })
        })
        .await
    }

    fn adapt(&self, inode: &mut Inode) {
        self.0.user.adapt(inode);
    }

    async fn apply(&self, directory: &Item, edits: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>> {
        let directory = directory.clone();
        self.blocking(move |Shared { user, .. }| {
            make_writable(user, &directory);
            let apply = |edit| writing::apply(user, &directory.path, edit).map_err(|error| of_disk(error.into()));
            Ok(edits.into_iter().map(apply).collect())
        })
        .await
    }

    async fn put_large(&self, directory: &Item, mut file: LargeFile<'_>) -> Result<Item> {
        let (path, inode, directory) = (directory.path.join(file.name), file.inode.clone(), directory.clone());
        let start = move |shared: &Shared| {
            make_writable(&shared.user, &directory);
            Ok(match file.draft {
                Some((name, left)) => Draft::lasting(&directory.path.join(name), left.is_none())?,
                None => Draft::new(&directory.path)?,
            })
        };
        let mut draft = self.blocking(start).await?;
        while let Some(pieces) = file.chunks.try_next().await? {
            draft = self.blocking(move |_| Ok(draft.write(&pieces).map(|()| draft)?)).await?;
        }
        self.blocking(move |Shared { user, .. }| {
            Ok(draft.finish(user, &inode, &path).and_then(|()| user.describe(&path))?)
        })
        .await
    }

    async fn settle(&self, directory: &Item, inode: Option<&Inode>) -> Result<()> {
        let (directory, inode) = (directory.clone(), inode.cloned());
        self.blocking(move |Shared { user, .. }| {
            let opened = File::open(&directory.path)?;
            if let Some(inode) = inode {
                make_writable(user, &directory);
                user.set_status(&directory.path, &inode)?;
            } else if opened.metadata()?.mode() != directory.inode.mode {
                opened.set_permissions(Permissions::from_mode(directory.inode.mode))?;
            }
            Ok(opened.sync_all()?)
        })
        .await
    }
}
