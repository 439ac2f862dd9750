//! Ends that read no content and change nothing, so that a dry run is made by the code of a real one.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use wasctl_proto::Result;
use wasctl_proto::api::Inode;
use wasctl_proto::front::mode;

use crate::tree::{Action, Destination, Edit, Item, LargeFile, Listed, Pieces, Source, Tree};

/// Around either end of a transfer. It reads no content, and makes only imaginary items.
pub(crate) struct Rehearsal<T: ?Sized>(pub(crate) Arc<T>);

/// It is told from a real item by having no links.
fn imagined(path: &Path, mode: u32) -> Item {
    Item { path: path.into(), inode: Inode { mode, links: 0, ..Inode::default() } }
}

#[async_trait]
impl<T: Tree + ?Sized> Tree for Rehearsal<T> {
    async fn find(&self, path: &Path) -> Result<Option<Listed>> {
        self.0.find(path).await
    }

    async fn list(&self, directory: &Item) -> Result<Vec<(OsString, Listed)>> {
        if directory.inode.links == 0 { Ok(Vec::new()) } else { self.0.list(directory).await }
    }
}

#[async_trait]
impl Source for Rehearsal<dyn Source> {
    async fn ranges(&self, _: &Item) -> Result<Vec<Range<u64>>> {
        Ok(Vec::new())
    }

    async fn read(&self, _: &Item, _: Vec<Range<u64>>) -> Result<Pieces> {
        Ok(Pieces::new())
    }

    async fn read_whole(&self, files: Vec<Item>) -> Result<Vec<Result<Pieces>>> {
        Ok(vec![Ok(Pieces::new()); files.len()])
    }
}

#[async_trait]
impl Destination for Rehearsal<dyn Destination> {
    async fn make_path(&self, path: &Path) -> Result<Item> {
        match self.find(path).await? {
            Some(_) => self.0.make_path(path).await,
            None => Ok(imagined(path, mode::DIRECTORY)),
        }
    }

    fn adapt(&self, inode: &mut Inode) {
        self.0.adapt(inode);
    }

    async fn apply(&self, directory: &Item, edits: Vec<Edit>) -> Result<Vec<Result<Option<Item>>>> {
        let outcome = |edit: Edit| match edit.action {
            Action::Remove => Ok(None),
            Action::Put(inode, _) => Ok(Some(imagined(&directory.path.join(edit.name), inode.mode))),
            Action::Link(item) => Ok(Some(item)),
            Action::SetStatus(_) => Ok(edit.old),
        };
        Ok(edits.into_iter().map(outcome).collect())
    }

    async fn put_large(&self, directory: &Item, file: LargeFile<'_>) -> Result<Item> {
        Ok(imagined(&directory.path.join(file.name), file.inode.mode))
    }

    async fn settle(&self, _: &Item, _: Option<&Inode>) -> Result<()> {
        Ok(())
    }
}
