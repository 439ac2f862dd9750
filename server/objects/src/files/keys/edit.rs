//! Changes to a blob that exists.

use std::ops::Range;

use bytes::Bytes;
use wasctl_proto::Result;
use wasctl_proto::api::{AllocateStep, InodeId, Removal};

use super::Walk;
use super::describe::set_metadata;
use crate::blobs::operation::{Hidden, Incoming};
use crate::blobs::{
    Conditions, Deleted, Deletion, Kind, Lease, LeaseAction, Leased, MAX_BLOCKS, Outcome, Refusal, Sequence, Summary,
    Update, Versioning,
};
use crate::files::content::MAX_PIECES;
use crate::files::names::hidden::{hidden_row, rows_of};
use crate::files::node::Node;
use crate::files::tree::Tree;

const SNAPSHOTS_AT_ONCE: usize = 256;
/// The longest write to pages replaces this many, if each page was written alone.
const MOST_PAGES: usize = 2 * MAX_PIECES;

impl Walk<'_, '_> {
    /// The blob, if the conditions and its lease let it be changed.
    pub(super) async fn admitted(&mut self, conditions: &Conditions) -> Outcome<(Node, Summary)> {
        let mut node = self.chosen(None, conditions).await?.ok_or(Refusal::NoBlob)?;
        let summary = self.summary(&node);
        conditions.check(Some(&summary))?;
        node.set_lease(Lease::guard(node.lease, conditions.lease, self.now)?);
        Ok((node, summary))
    }

    /// Whether the file may be changed in place.
    fn require_changeable(&self, node: &Node) -> Result<(), Refusal> {
        Tree::require_current(node).and_then(|()| self.tree.check_ended(&self.rules, node, false))
    }

    async fn summary_now(&mut self, id: InodeId) -> Outcome<Summary> {
        let node = self.tree.node(id).await?;
        Ok(self.summary(&node))
    }

    pub(super) async fn update(
        &mut self,
        conditions: &Conditions,
        update: Update,
        seen: Option<String>,
    ) -> Outcome<Summary> {
        let (mut node, summary) = self.admitted(conditions).await?;
        let is_kept = self.rules.keeps(node.edition.version);
        match seen {
            Some(seen) if seen != summary.etag => return Err(Refusal::SourceChanged.into()),
            Some(_) if is_kept => return Err(Refusal::KeepsVersions.into()),
            _ => {}
        }
        let Update { properties, metadata, tags, access, copy, checksum, seal, sequence, size } = update;
        let (id, is_of_pages) = (node.inode.id, sequence.is_some() || size.is_some());
        let is_edit = properties.is_some() || metadata.is_some() || seal || is_of_pages;
        if is_edit {
            self.require_changeable(&node)?;
        }
        if is_kept && metadata.is_some() {
            return Err(Refusal::KeepsVersions.into());
        }
        let kind = match summary.kind {
            kind if !seal && !is_of_pages => kind,
            Kind::Append { blocks, .. } if !is_of_pages => {
                check_position(conditions, &summary).map(|()| Kind::Append { blocks, sealed: true })?
            }
            Kind::Page { sequence: old } if !seal => Kind::Page { sequence: next_sequence(old, sequence)? },
            _ => return Err(Refusal::WrongKind.into()),
        };
        if let Some(size) = size {
            self.tree.save(node);
            self.tree.resize(id, size).await?;
            node = self.tree.node(id).await?;
        }
        if is_edit {
            node.edits += 1;
            (node.inode.modified, node.inode.changed) = (self.tree.now, self.tree.now);
        }
        metadata.map(|metadata| set_metadata(&mut node.inode, metadata)).transpose()?;
        let record = node.record.get_or_insert_default();
        let attributes = &mut record.attributes;
        if let Some(properties) = properties {
            (attributes.properties, attributes.copy) = (properties, copy);
            attributes.checksum = checksum.or(attributes.checksum.take());
        }
        attributes.tags = tags.unwrap_or_else(|| std::mem::take(&mut attributes.tags));
        (attributes.access, record.kind) = (access.unwrap_or(attributes.access), kind);
        self.allow_access(access.unwrap_or_default()).await?;
        self.tree.save(node);
        self.summary_now(id).await
    }

    pub(super) async fn append(&mut self, conditions: &Conditions, bytes: Incoming, data: Bytes) -> Outcome<Summary> {
        let (mut node, summary) = self.admitted(conditions).await?;
        self.require_changeable(&node)?;
        let blocks = match summary.kind {
            Kind::Append { sealed: true, .. } => return Err(Refusal::Sealed.into()),
            Kind::Append { blocks, .. } if blocks as usize >= MAX_BLOCKS => return Err(Refusal::TooManyBlocks.into()),
            Kind::Append { blocks, .. } => blocks + 1,
            _ => return Err(Refusal::WrongKind.into()),
        };
        check_position(conditions, &summary)?;
        let (pieces, length) = self.gather(bytes, data).await?;
        if conditions.max_size.is_some_and(|most| summary.size.saturating_add(length) > most) {
            return Err(Refusal::MaxSize.into());
        }
        node.record.get_or_insert_default().kind = Kind::Append { blocks, sealed: false };
        self.tree.extend(&mut node, pieces, length).await?;
        self.tree.save_content(node)?;
        self.summary_now(summary.inode.id).await
    }

    /// Also says how far it got.
    pub(super) async fn write_pages(
        &mut self,
        conditions: &Conditions,
        mut range: Range<u64>,
        bytes: Option<Incoming>,
        data: Bytes,
    ) -> Outcome<(Summary, u64)> {
        let (node, summary) = self.admitted(conditions).await?;
        self.require_changeable(&node)?;
        let Kind::Page { sequence } = summary.kind else { return Err(Refusal::WrongKind.into()) };
        conditions.check_sequence(sequence)?;
        if range.is_empty() || range.end > summary.size {
            return Err(Refusal::OutOfRange { size: summary.size }.into());
        }
        let id = node.inode.id;
        self.tree.save(node);
        if let Some(bytes) = bytes {
            self.tree.pieces_left = MOST_PAGES + MAX_PIECES;
            for piece in self.gather(bytes, data).await?.0 {
                self.tree.write(id, Some(range.start + piece.offset), piece.blob).await?;
            }
        } else {
            let punch = AllocateStep { offset: range.start, length: range.end - range.start, punch: true, grow: false };
            range.end = range.start + self.tree.allocate(id, punch).await?;
        }
        Ok((self.summary_now(id).await?, range.end))
    }

    pub(super) async fn lease_blob(&mut self, conditions: &Conditions, action: LeaseAction) -> Outcome<Leased> {
        let node = self.blob().await?.ok_or(Refusal::NoBlob)?;
        let summary = self.summary(&node);
        self.lease(node, summary, conditions, action)
    }

    pub(super) fn lease(
        &mut self,
        mut node: Node,
        summary: Summary,
        conditions: &Conditions,
        action: LeaseAction,
    ) -> Outcome<Leased> {
        conditions.check(Some(&summary))?;
        node.set_lease(Lease::act(node.lease, action, self.now)?);
        let remaining = Lease::remaining(node.lease, self.now);
        self.tree.save(node);
        Ok(Leased { summary, remaining })
    }

    /// None until it is done. The blob goes last, so the conditions hold for each step.
    pub(super) async fn delete(&mut self, conditions: &Conditions, deletion: Deletion) -> Outcome<Option<Deleted>> {
        if let Some(id) = conditions.version {
            return Box::pin(self.delete_version(id, conditions, deletion)).await.map(Some);
        }
        if let Deletion::Snapshot(time) = deletion {
            let row = hidden_row(Hidden::Snapshot, self.key.as_bytes(), time.0);
            let node = self.tree.find_hidden(self.container, &row).await?.ok_or(Refusal::NoBlob)?;
            conditions.check(Some(&self.summary(&node)))?;
            self.tree.check_ended(&self.rules, &node, false)?;
            self.tree.drop_hidden(self.container, row, node.inode.id).await?;
            return Ok(Some(Deleted::default()));
        }
        let blob = match self.entry {
            Some(_) => Some(self.admitted(conditions).await?.0),
            None if conditions.if_match.is_empty() => None,
            None => return Err(Refusal::NoBlob.into()),
        };
        let mut snapshots = Vec::new();
        if deletion != Deletion::Blob {
            blob.iter().try_for_each(|blob| self.require_changeable(blob))?;
            let rows = rows_of(Hidden::Snapshot, &self.key);
            snapshots = self.tree.scan_hidden(self.container, rows, SNAPSHOTS_AT_ONCE + 1).await?;
        }
        let (mut found, has_more) = (blob.is_some() || !snapshots.is_empty(), snapshots.len() > SNAPSHOTS_AT_ONCE);
        if deletion == Deletion::Alone && !snapshots.is_empty() {
            return Err(Refusal::HasSnapshots.into());
        }
        for (row, id) in snapshots.into_iter().take(SNAPSHOTS_AT_ONCE) {
            if self.rules.can_protect() {
                let snapshot = self.tree.node(id).await?;
                self.tree.check_ended(&self.rules, &snapshot, false)?;
            }
            self.tree.drop_hidden(self.container, row, id).await?;
        }
        let is_marked = deletion == Deletion::Blob && self.rules.versioning != Versioning::Off && !self.key.is_empty();
        let marked = is_marked.then(|| self.key.clone());
        if !has_more && deletion != Deletion::OnlySnapshots {
            found |= self.drop_staged_blocks().await?;
            match blob {
                Some(blob) => {
                    self.unlink(blob).await?;
                    self.tree.prune(self.directory()).await?;
                }
                None => found |= self.remove_empty_directory().await?,
            }
        }
        if let Some(key) = marked {
            let marker = Box::pin(self.tree.mark_deleted(self.container, &key)).await?;
            return Ok(Some(Deleted { version: Some(marker), is_marker: true }));
        }
        if found { Ok((!has_more).then(Deleted::default)) } else { Err(Refusal::NoBlob.into()) }
    }

    /// Takes the key from the blob, which stays as an earlier version if the rules say so.
    pub(super) async fn unlink(&mut self, mut blob: Node) -> Outcome<()> {
        if !self.rules.keeps_nothing() {
            Box::pin(self.tree.retire(self.container, &self.key, &mut blob, false)).await?;
        }
        Ok(self.drop_name(blob).await?)
    }

    /// The file may have other names, to which the key's lease does not pass.
    pub(super) async fn drop_name(&mut self, mut blob: Node) -> Result<()> {
        blob.set_lease(None);
        self.tree.save(blob);
        match self.entry.take() {
            Some(entry) => self.tree.unlink(self.directory(), &entry, Removal::File).await,
            None => Ok(()),
        }
    }

    /// Says whether the key is the path of one.
    async fn remove_empty_directory(&mut self) -> Result<bool> {
        let directory = self.directory();
        if !self.rest().is_empty() || directory == self.container || self.tree.has_entries(directory).await? {
            return Ok(false);
        }
        self.key.pop();
        let part = self.key.split_off(self.key.rfind('/').map_or(0, |slash| slash + 1)) + "/";
        self.follow_key().await?;
        let parent = self.directory();
        let Some(entry) = self.tree.entry_by_part(parent, part.as_bytes()).await? else { return Ok(false) };
        self.tree.unlink(parent, &entry, Removal::EmptyDirectory).await?;
        self.tree.prune(parent).await.map(|()| true)
    }
}

fn check_position(conditions: &Conditions, blob: &Summary) -> Result<(), Refusal> {
    if conditions.append_position.is_some_and(|end| end != blob.size) { Err(Refusal::AppendPosition) } else { Ok(()) }
}

fn next_sequence(old: u64, change: Option<Sequence>) -> Result<u64, Refusal> {
    match change {
        None => Ok(old),
        Some(Sequence::Set(new)) => Ok(new),
        Some(Sequence::AtLeast(least)) => Ok(old.max(least)),
        Some(Sequence::Increment) if old < i64::MAX as u64 => Ok(old + 1),
        Some(Sequence::Increment) => Err(Refusal::SequenceOverflow),
    }
}
