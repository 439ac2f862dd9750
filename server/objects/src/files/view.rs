//! Reads of names and inodes.

use std::collections::BTreeSet;

use prost::Message as _;
use wasctl_proto::api::{DirectoryId, DirectoryView, InodeId, ViewDirectory, Walk, Walked};
use wasctl_proto::{Address, ErrorKind, Result};

use super::node::Life;
use super::tree::Tree;

/// The most entries, and the most inodes by number, that one view gives.
const MAX_VIEWED: usize = 1024;
/// Past this, a page of entries ends early.
const PAGE_BYTES: usize = 1 << 20;
const MAX_REPLY_BYTES: usize = 16 << 20;

impl Tree<'_> {
    pub(super) async fn walk(&mut self, walk: Walk) -> Result<Walked> {
        let (mut directory, mut inodes) = (DirectoryId::TOP, Vec::new());
        for name in &walk.names {
            let entry = match self.entry(directory, name).await {
                Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NameTooLong) => None,
                entry => entry?,
            };
            let Some(entry) = entry else { break };
            inodes.push(self.node(entry.inode).await?.inode);
            if !entry.inode.is_directory() {
                break;
            }
            directory = entry.inode.home;
        }
        Ok(Walked { inodes })
    }

    pub(super) async fn view(
        &mut self,
        request: ViewDirectory,
        client: u64,
        front_end: Address,
    ) -> Result<DirectoryView> {
        let home = request.directory;
        if request.numbers.len().max(request.limit as usize) > MAX_VIEWED {
            return Err(
                ErrorKind::TooLarge.because(format_args!("a view shows at most {MAX_VIEWED} entries or inodes"))
            );
        }
        self.read_in(request.snapshot, home).await?;
        let mut view = DirectoryView { revision: self.revision(home).await?, ..DirectoryView::default() };
        if request.lease && request.snapshot.is_none() && view.revision > 0 {
            view.lease_millis = self.grant_lease(home, client, front_end).await?.as_millis() as u32;
        }
        if let Some(name) = &request.name {
            view.named = self.entry(home, name).await?;
        }

        let (mut shown, mut bytes) = (BTreeSet::new(), 0);
        let named = view.named.as_ref().map(|entry| entry.inode).filter(|id| id.home == home).map(|id| id.number);
        for number in [home.number].into_iter().chain(named).chain(request.numbers) {
            bytes += self.show(InodeId { home, number }, &mut shown, &mut view).await?;
            if bytes > MAX_REPLY_BYTES {
                return Err(ErrorKind::TooLarge.because("the inodes do not fit in one reply; ask for fewer"));
            }
        }
        view.next = Some(request.from.clone());
        if request.limit > 0 {
            let (entries, mut more) = self.entries(home, &request.from, request.limit as usize).await?;
            for entry in entries {
                if bytes > PAGE_BYTES && !view.entries.is_empty() {
                    more = true;
                    break;
                }
                if entry.inode.home == home {
                    bytes += self.show(entry.inode, &mut shown, &mut view).await?;
                }
                view.entries.push(entry);
            }
            view.next = view.entries.last().filter(|_| more).map(|last| [&last.key[..], &[0]].concat().into());
        }
        Ok(view)
    }

    /// Adds an inode to the view, if it exists and is not there yet, and says how many bytes that took.
    async fn show(&mut self, id: InodeId, shown: &mut BTreeSet<u64>, view: &mut DirectoryView) -> Result<usize> {
        if !shown.insert(id.number) {
            return Ok(0);
        }
        let Some(node) = self.find_node(id).await?.filter(|node| node.life != Life::Doomed) else { return Ok(0) };
        let bytes = node.inode.encoded_len();
        view.inodes.push(node.inode);
        Ok(bytes)
    }
}
