//! A file's content: pieces that do not overlap, with holes between them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wasctl_partition::{Blob, Row, RowRange};
use wasctl_proto::api::{AllocateStep, CopyStep, InodeId};
use wasctl_proto::front::{MAX_FILE_BYTES, mode};
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::Span;

use super::PIECE;
use super::names::check_container;
use super::node::Node;
use super::status::drop_capabilities;
use super::tree::Tree;
use crate::encoding::{key, numbers, to_row};

/// The most pieces that one transaction reads or replaces.
pub(super) const MAX_PIECES: usize = 4096;
const MAX_INLINE_PIECES: usize = 8;
/// A step that can stop early takes on no more pieces than this.
const STRIDE: usize = MAX_PIECES / 4;

#[derive(Clone)]
pub(super) struct Piece {
    pub(super) offset: u64,
    pub(super) blob: Blob,
}

impl Piece {
    pub(super) fn end(&self) -> u64 {
        self.offset + u64::from(self.blob.len())
    }

    /// The part that lies in `range`.
    pub(super) fn clip(&self, range: Range<u64>) -> Option<Self> {
        let (start, end) = (range.start.max(self.offset), range.end.min(self.end()));
        let within = |offset| (offset - self.offset) as u32;
        (start < end).then(|| Self { offset: start, blob: self.blob.slice(within(start)..within(end)) })
    }

    /// Rows are keyed by where the piece ends, so that a forward scan finds the one that holds an offset.
    pub(super) fn from_row(key: &[u8], mut row: Row) -> Result<Self> {
        let [_, end] = numbers(key)?;
        let blob = row.blobs.pop().filter(|blob| u64::from(blob.len()) <= end);
        let blob = blob.ok_or_else(|| ErrorKind::Damaged.because("a piece of the file has no bytes"))?;
        Ok(Self { offset: end - u64::from(blob.len()), blob })
    }
}

/// Where the bytes of a range of a file are.
#[derive(Serialize, Deserialize)]
pub(crate) struct Located {
    pub(crate) version: u64,
    pub(crate) size: u64,
    pub(crate) spans: Vec<(u64, Span)>,
    /// How far the spans account for the range.
    pub(crate) until: u64,
}

impl Located {
    /// What lies in a part of the range.
    pub(crate) fn within(&self, range: Range<u64>) -> impl Iterator<Item = (u64, Span)> {
        let first = self.spans.partition_point(|(offset, span)| offset + u64::from(span.len()) <= range.start);
        let pieces = self.spans[first..].iter().map(|&(offset, span)| Piece { offset, blob: Blob::Stored(span) });
        pieces
            .map_while(move |piece| piece.clip(range.clone()))
            .filter_map(|piece| Some((piece.offset, piece.blob.span()?)))
    }
}

impl Tree<'_> {
    pub(super) async fn locate(&mut self, id: InodeId, range: Range<u64>) -> Result<Located> {
        let node = self.file(id).await?;
        self.locate_in(&node, range).await
    }

    pub(super) async fn locate_in(&mut self, node: &Node, range: Range<u64>) -> Result<Located> {
        let (pieces, until) = self.pieces(node, range.clone(), MAX_PIECES).await?;
        let pieces = pieces.iter().filter_map(|piece| piece.clip(range.clone()));
        let spans = pieces.map(|piece| Some((piece.offset, piece.blob.span()?))).collect::<Option<_>>();
        let spans = spans.ok_or_else(|| ErrorKind::Io.because("a committed piece has no place"))?;
        Ok(Located { version: node.inode.version, size: node.inode.size, spans, until })
    }

    pub(super) async fn write(&mut self, id: InodeId, offset: Option<u64>, blob: Blob) -> Result<()> {
        let mut node = self.file(id).await?;
        let range = within_limit(offset.unwrap_or(node.inode.size), blob.len().into())?;
        if !range.is_empty() {
            let before = node.inode.stored;
            self.replace(&mut node, range.clone(), vec![Piece { offset: range.start, blob }]).await?;
            if node.inode.stored == before {
                self.require_room();
            }
            node.inode.size = node.inode.size.max(range.end);
            self.save_content(node)?;
        }
        Ok(())
    }

    pub(super) async fn resize(&mut self, id: InodeId, size: u64) -> Result<()> {
        let mut node = self.file(id).await?;
        self.cut(&mut node, within_limit(size, 0)?.end).await?;
        self.save_content(node)
    }

    /// Makes the file `length` bytes longer. The offsets of the pieces count from its old end. The caller saves it.
    pub(super) async fn extend(&mut self, node: &mut Node, mut pieces: Vec<Piece>, length: u64) -> Result<()> {
        let range = within_limit(node.inode.size, length)?;
        pieces.iter_mut().for_each(|piece| piece.offset += range.start);
        self.replace(node, range.clone(), pieces).await?;
        node.inode.size = range.end;
        Ok(())
    }

    /// Sets the size or, if that would take too many pieces off, one between it and the old size.
    /// So a crash leaves a shorter file, never a hole where there was data.
    pub(super) async fn cut(&mut self, node: &mut Node, mut size: u64) -> Result<()> {
        let old = node.inode.size;
        loop {
            let (_, until) = self.pieces(node, size..old, STRIDE).await?;
            if until == old {
                break;
            }
            size = size.midpoint(old);
        }
        self.replace(node, size..old, Vec::new()).await?;
        node.inode.size = size;
        Ok(())
    }

    pub(super) async fn allocate(&mut self, id: InodeId, step: AllocateStep) -> Result<u64> {
        let mut node = self.file(id).await?;
        let mut range = within_limit(step.offset, step.length)?;
        if step.punch {
            range.end = self.pieces(&node, range.clone(), STRIDE).await?.1;
            self.replace(&mut node, range.clone(), Vec::new()).await?;
        }
        if step.grow {
            node.inode.size = node.inode.size.max(range.end);
        }
        self.save_content(node)?;
        Ok(range.end - range.start)
    }

    pub(super) async fn copy(&mut self, id: InodeId, step: CopyStep) -> Result<u64> {
        check_container(step.source.home, id.home)?;
        let mut node = self.file(id).await?;
        self.read_in(step.snapshot, step.source.home).await?;
        let source = self.file(step.source).await?;
        let length = step.length.min(source.inode.size.saturating_sub(step.source_offset));
        let (pieces, source_end) =
            self.pieces(&source, step.source_offset..step.source_offset + length, STRIDE).await?;
        self.past = None;
        if length == 0 {
            return Ok(0);
        }
        let (_, end) = self.pieces(&node, within_limit(step.offset, source_end - step.source_offset)?, STRIDE).await?;
        let length = end - step.offset;
        let copied = pieces.iter().filter_map(|piece| piece.clip(step.source_offset..step.source_offset + length));
        let moved = copied.map(|piece| Piece { offset: piece.offset - step.source_offset + step.offset, ..piece });
        self.replace(&mut node, step.offset..end, moved.collect()).await?;
        node.inode.size = node.inode.size.max(end);
        self.save_content(node)?;
        Ok(length)
    }

    pub(super) async fn file(&mut self, id: InodeId) -> Result<Node> {
        let node = self.node(id).await?;
        match node.inode.file_type() {
            mode::REGULAR => Ok(node),
            mode::DIRECTORY => Err(ErrorKind::IsDirectory.because("a directory has no content")),
            _ => Err(ErrorKind::Invalid.because("only a regular file has content")),
        }
    }

    pub(super) fn save_content(&mut self, mut node: Node) -> Result<()> {
        self.respect_lease(&mut node)?;
        node.record.iter_mut().for_each(|record| record.forget_content());
        node.inode.version += 1;
        self.note_written(&mut node);
        (node.inode.modified, node.inode.changed) = (self.now, self.now);
        drop_capabilities(&mut node.inode);
        self.save(node);
        Ok(())
    }

    /// Up to `limit` whole pieces that reach into `range`, and how far they account for it.
    pub(super) async fn pieces(&mut self, node: &Node, range: Range<u64>, limit: usize) -> Result<(Vec<Piece>, u64)> {
        if range.is_empty() || range.start >= node.inode.size {
            return Ok((Vec::new(), range.end));
        }
        if let Some(inline) = &node.inline {
            let reach = |piece: &&Piece| piece.offset < range.end && piece.end() > range.start;
            return Ok((inline.iter().filter(reach).cloned().collect(), range.end));
        }
        let (id, mut pieces) = (node.inode.id, Vec::<Piece>::new());
        loop {
            let after = pieces.last().map_or(range.start, Piece::end);
            if after >= range.end {
                return Ok((pieces, range.end));
            }
            let rows = RowRange::with_prefix(key(PIECE, &[id.number])).after(&key(PIECE, &[id.number, after]));
            // Most ranges lie in one or two pieces, so the pages start small.
            let page = self.scan(id.home, rows, (2 + 3 * pieces.len()).min(limit + 1 - pieces.len())).await?;
            for (key, row) in page.rows {
                let piece = Piece::from_row(&key, row)?;
                if piece.offset >= range.end || pieces.len() == limit {
                    return Ok((pieces, piece.offset.min(range.end)));
                }
                pieces.push(piece);
            }
            if !page.more {
                return Ok((pieces, range.end));
            }
        }
    }

    /// Makes `new`, which lie within `range`, all that the file has there.
    async fn replace(&mut self, node: &mut Node, range: Range<u64>, mut new: Vec<Piece>) -> Result<()> {
        let (mut old, until) = self.pieces(node, range.clone(), self.pieces_left).await?;
        if until != range.end {
            return Err(ErrorKind::TooLarge.because(format_args!("a change replaces at most {MAX_PIECES} ranges")));
        }
        self.pieces_left = self.pieces_left.saturating_sub(old.len());
        new.extend(old.first().and_then(|first| first.clip(0..range.start)));
        new.extend(old.last().and_then(|last| last.clip(range.end..u64::MAX)));
        let bytes = |pieces: &[Piece]| pieces.iter().map(|piece| u64::from(piece.blob.len())).sum::<u64>();
        node.inode.stored = (node.inode.stored + bytes(&new)).saturating_sub(bytes(&old));

        if let Some(mut inline) = node.inline.take() {
            inline.retain(|piece| old.iter().all(|old| old.offset != piece.offset));
            new.append(&mut inline);
            if new.len() <= MAX_INLINE_PIECES {
                new.sort_by_key(|piece| piece.offset);
                node.inline = Some(new);
                return Ok(());
            }
            old.clear();
        }
        let id = node.inode.id;
        for piece in old {
            self.delete(id.home, key(PIECE, &[id.number, piece.end()]));
        }
        for piece in new {
            let key = key(PIECE, &[id.number, piece.end()]);
            self.put(id.home, key, Row { blobs: vec![piece.blob], ..to_row(&())? });
        }
        node.inline = (node.inode.stored == 0).then(Vec::new);
        Ok(())
    }
}

fn within_limit(offset: u64, length: u64) -> Result<Range<u64>> {
    match offset.checked_add(length) {
        Some(end @ ..=MAX_FILE_BYTES) => Ok(offset..end),
        _ => Err(ErrorKind::TooLarge.because(format_args!("a file holds at most {MAX_FILE_BYTES} bytes"))),
    }
}
