//! Copies a file's pointers to a new inode, for a version whose own inode goes on under some name.
//!
//! A change that needs the copy of a long file is refused. The front end then has a draft filled in steps, and sends
//! the change again with it. A draft that is not used expires.

use wasctl_proto::api::{Inode, InodeId};
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Result};

use crate::encoding::key;
use crate::files::BLOCKS;
use crate::files::content::{MAX_PIECES, Piece};
use crate::files::node::{DRAFT_LIFE, Life, Node};
use crate::files::tree::Tree;

impl Tree<'_> {
    /// With the same attributes, tags and edition. The caller names and saves it.
    pub(crate) async fn duplicate(&mut self, node: &Node) -> Result<Node> {
        let id = node.inode.id;
        let draft = self.keeper.drafts.iter().rfind(|(source, _)| *source == id).map(|&(_, number)| number);
        let mut copy = match draft {
            Some(number) => self.node(InodeId { number, ..id }).await?,
            None => blank_copy(node, self.number()?),
        };
        if copy.inode.version != node.inode.version || !self.copy_on(node, &mut copy).await? {
            self.keeper.wanted = Some(id);
            return Err(ErrorKind::TooLarge.because("the file is in too many pieces to keep this version of it"));
        }
        self.set_life(&mut copy, Life::Named).await?;
        let (etag, content_tag) = self.tags(node);
        let mut record = node.record.clone().unwrap_or_default();
        (record.etag, record.content_tag) = (Some(etag), Some(content_tag));
        if record.parts > 0
            && let Some(blocks) = self.get(id.home, key(BLOCKS, &[id.number])).await?
        {
            self.put(id.home, key(BLOCKS, &[copy.inode.id.number]), blocks);
        }
        let inode = Inode { id: copy.inode.id, ..node.inode.clone() };
        Ok(Node { inode, inline: copy.inline, record: Some(record), ..node.clone() })
    }

    /// Takes the draft of this number a step further. Says whether it is whole, or can never be.
    pub(crate) async fn fill_draft(&mut self, id: InodeId, number: u64) -> Result<bool> {
        let (node, found) = (self.file(id).await?, self.find_node(InodeId { number, ..id }).await?);
        let mut draft = found.unwrap_or_else(|| blank_copy(&node, number));
        if draft.inode.version != node.inode.version || draft.life == Life::Doomed || draft.inode.links > 0 {
            return Ok(true);
        }
        let (is_whole, until) = (self.copy_on(&node, &mut draft).await?, self.tx.timestamp().plus(DRAFT_LIFE));
        self.set_life(&mut draft, Life::Draft { until }).await?;
        self.tx.mark(&self.name(id.home), true);
        self.save_unseen(draft).map(|()| is_whole)
    }

    /// Adds as many pieces as one transaction takes. Says whether those were the last.
    async fn copy_on(&mut self, node: &Node, copy: &mut Node) -> Result<bool> {
        let (start, size) = (copy.inode.size, node.inode.size);
        let (pieces, until) = self.pieces(node, start..size, MAX_PIECES).await?;
        let pieces = pieces.iter().filter_map(|piece| piece.clip(start..until));
        let pieces = pieces.map(|piece| Piece { offset: piece.offset - start, ..piece }).collect();
        self.extend(copy, pieces, until.saturating_sub(start)).await.map(|()| until == size)
    }
}

/// It has the content version of its source, which any write to either of them changes.
fn blank_copy(source: &Node, number: u64) -> Node {
    let id = InodeId { number, ..source.inode.id };
    Node::new(Inode { id, mode: mode::REGULAR, version: source.inode.version, ..Inode::default() })
}
