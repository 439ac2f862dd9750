//! Takes apart inodes that have no name left, a bounded piece of work at a time.

use wasctl_partition::RowRange;
use wasctl_proto::Result;
use wasctl_proto::api::{DirectoryId, InodeId};

use crate::encoding::{from_row, key, numbers};
use crate::files::content::MAX_PIECES;
use crate::files::node::{Life, Node};
use crate::files::tree::Tree;
use crate::files::{BLOCKS, HIDDEN, INODE, LOCKS, ORPHAN, REVISION, SETTINGS};

const PAGE_ORPHANS: usize = 4096;
const SWEPT_ENTRIES: usize = 256;

impl Tree<'_> {
    /// A page of the directory's orphans. An empty page is the last.
    pub(crate) async fn list_orphans(&mut self, home: DirectoryId, from: u64) -> Result<Vec<(u64, Life)>> {
        if from == 0 && home.is_container() {
            self.expire_shelves(home).await?;
        }
        let rows = RowRange::with_prefix(vec![ORPHAN]).starting_at(key(ORPHAN, &[from]));
        let page = self.scan(home, rows, PAGE_ORPHANS).await?;
        if from == 0 && page.rows.is_empty() && !self.has_shelves(home).await? {
            self.tx.mark(&self.name(home), false);
        }
        page.rows.iter().map(|(key, row)| Ok((numbers::<1>(key)?[0], from_row(row)?))).collect()
    }

    /// Works on orphans that nobody has open, in order. Says how many of them are done with.
    pub(crate) async fn reap(&mut self, home: DirectoryId, numbers: &[u64]) -> Result<usize> {
        self.now = self.tx.timestamp().into();
        let mut done = 0;
        for &number in numbers {
            if let Some(node) =
                self.find_node(InodeId { home, number }).await?.filter(|node| node.life.is_over(self.now.into()))
                && (self.pieces_left < MAX_PIECES / 2 || !self.take_apart(node).await?)
            {
                break;
            }
            done += 1;
        }
        self.finish().await?;
        if self.scan(home, RowRange::with_prefix(vec![ORPHAN]), 1).await?.rows.is_empty()
            && !self.has_shelves(home).await?
        {
            self.tx.mark(&self.name(home), false);
            // With no inode left, nothing can ever be written under this name again.
            if self.scan(home, RowRange::with_prefix(vec![INODE]), 1).await?.rows.is_empty() {
                self.delete_unread(home, REVISION).await?;
            }
        }
        Ok(done)
    }

    /// Whether the inode is now gone. If not, it is doomed, so that no client sees what is left of it.
    async fn take_apart(&mut self, mut node: Node) -> Result<bool> {
        let id = node.inode.id;
        let is_empty = if id.is_directory() {
            self.sweep(id.home).await?
        } else {
            self.cut(&mut node, 0).await?;
            node.inode.size == 0
        };
        if !is_empty {
            self.set_life(&mut node, Life::Doomed).await?;
            self.save_unseen(node)?;
            return Ok(false);
        }
        let blocks = node.record.is_some().then(|| key(BLOCKS, &[id.number]));
        let settings = (id.number == id.home.container).then(|| SETTINGS.into());
        for row in [INODE, LOCKS, ORPHAN].map(|tag| key(tag, &[id.number])).into_iter().chain(blocks).chain(settings) {
            self.delete_unread(id.home, row).await?;
        }
        Ok(true)
    }

    /// Unlinks some entries of a directory that was removed with its contents. Says whether it had none.
    async fn sweep(&mut self, directory: DirectoryId) -> Result<bool> {
        let (entries, _) = self.entries(directory, b"", SWEPT_ENTRIES).await?;
        for entry in &entries {
            self.remove_entry(directory, entry).await?;
            self.drop_link(entry.inode, if entry.inode.is_directory() { Life::Doomed } else { Life::Unlinked }).await?;
        }
        let mut hidden = Vec::new();
        if directory.is_container() {
            hidden = self.scan_hidden(directory, RowRange::with_prefix(vec![HIDDEN]), SWEPT_ENTRIES).await?;
        }
        for (row, id) in &hidden {
            self.drop_hidden(directory, row.clone(), *id).await?;
        }
        let has_no_history = !directory.is_container() || self.sweep_history(directory, SWEPT_ENTRIES).await?;
        Ok(entries.is_empty() && hidden.is_empty() && has_no_history)
    }
}
