//! Makes new files: blobs, parts and snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use bytes::Bytes;
use wasctl_partition::Blob;
use wasctl_proto::api::{CreateStep, DirectoryId, InodeId};
use wasctl_proto::front::{ACCESS_ACL, mode};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::Walk;
use super::describe::set_metadata;
use crate::blobs::operation::{Hidden, Incoming, LAST, Reached, Role, Source, Store, Stored, Target};
use crate::blobs::{
    Access, Attributes, Block, Conditions, Kind, Lease, MAX_BLOCKS, Outcome, Pairs, Record, Refusal, Summary, UploadId,
};
use crate::encoding::key;
use crate::files::BLOCKS;
use crate::files::content::{MAX_PIECES, Piece};
use crate::files::names::check_container;
use crate::files::names::hidden::hidden_row;
use crate::files::names::places::Place;
use crate::files::node::{DRAFT_LIFE, Life, Node};
use crate::files::status::put_attribute;
use crate::files::versions::history::{Edition, Stage};
use crate::tally::Figures;

/// Bytes for the end of a new file. Offsets count from there.
struct Content {
    draft: Option<InodeId>,
    pieces: Vec<Piece>,
    length: u64,
}

impl Walk<'_, '_> {
    pub(super) async fn store(&mut self, store: Store, data: Bytes) -> Outcome<Stored> {
        if self.key.is_empty() {
            return Err(Refusal::EmptyKey.into());
        }
        let all: u64 = store.bytes.sources.iter().map(Source::len).sum();
        let passed_on = self.bytes_passed_on(&store);
        let (pieces, length) = self.gather(store.bytes, data).await?;
        self.tree.tx.spare(Figures::of_bytes(passed_on.min(length)).into());
        let content = Content { draft: store.draft, pieces, length };
        let Some(target) = store.target.filter(|_| length == all) else {
            let mut node = self.fill(self.directory(), content).await?;
            let draft = node.inode.id;
            node.inode.links = 0;
            self.tree.set_life(&mut node, Life::Draft { until: self.now.plus(DRAFT_LIFE) }).await?;
            self.tree.save(node);
            return Ok(Stored::Draft { draft, taken: length });
        };
        let (node, snapshot) = match target.role.clone() {
            Role::Blob => (self.store_blob(content, target).await?, None),
            Role::Part { upload, name } => (self.store_part(content, target, upload, name.into()).await?, None),
            Role::Snapshot => {
                let (node, time) = self.store_snapshot(content, target).await?;
                (node, Some(time))
            }
        };
        let summary = self.summary(&node).into();
        self.tree.save(node);
        Ok(Stored::Done { summary, snapshot })
    }

    /// The bytes that a new blob takes over from the one that it replaces. That goes with the same commit, so they
    /// need no room under a quota a second time.
    fn bytes_passed_on(&self, store: &Store) -> u64 {
        let replaces = store.target.as_ref().is_some_and(|target| matches!(target.role, Role::Blob));
        let going = self.entry.as_ref().map(|entry| entry.inode).filter(|_| replaces && self.rules.keeps_nothing());
        let excerpts = store.bytes.sources.iter().filter_map(|source| match source {
            Source::Excerpt { inode, range, .. } if Some(*inode) == going => Some((range.start, source.len())),
            _ => None,
        });
        BTreeMap::from_iter(excerpts).values().sum()
    }

    /// As many pieces as one transaction takes, and how many bytes of the sources they account for.
    pub(super) async fn gather(&mut self, bytes: Incoming, data: Bytes) -> Outcome<(Vec<Piece>, u64)> {
        if bytes.policy.is_some_and(|policy| policy != self.policy) {
            return Err(Refusal::PolicyChanged(self.policy.clone()).into());
        }
        let (mut pieces, mut length, mut parts) = (Vec::new(), 0, BTreeSet::new());
        for source in bytes.sources {
            match &source {
                Source::Attached(0) | Source::Hole(_) => {}
                Source::Attached(_) => pieces.push(Piece { offset: length, blob: Blob::Attached(data.clone()) }),
                Source::Stored(span) => pieces.push(Piece { offset: length, blob: Blob::Stored(*span) }),
                Source::Excerpt { inode, version, range } => {
                    let node = self.tree.find_node(*inode).await?;
                    let node = node.filter(|node| node.life == Life::Named && node.inode.version == *version);
                    let (node, room) = (node.ok_or(Refusal::SourceChanged)?, MAX_PIECES.saturating_sub(pieces.len()));
                    let (found, until) = self.tree.pieces(&node, range.clone(), room).await?;
                    // Nor do the bytes of a part need room again.
                    if node.record.as_ref().is_some_and(|record| record.is_part) && parts.insert(inode.number) {
                        self.tree.tx.spare(Figures::of_bytes(until.saturating_sub(range.start)).into());
                    }
                    let found = found.iter().filter_map(|piece| piece.clip(range.start..until));
                    pieces.extend(found.map(|piece| Piece { offset: piece.offset - range.start + length, ..piece }));
                    if until < range.end {
                        return Ok((pieces, length + until.saturating_sub(range.start)));
                    }
                }
            }
            length += source.len();
        }
        Ok((pieces, length))
    }

    /// The draft, or else a new file at `home`, with the content at its end and as if it had one name.
    async fn fill(&mut self, home: DirectoryId, content: Content) -> Result<Node> {
        let mut node = match content.draft {
            Some(draft) => {
                check_container(draft.home, self.container)?;
                let mut node = self.tree.file(draft).await?;
                if !matches!(node.life, Life::Unnamed | Life::Draft { .. }) {
                    return Err(ErrorKind::Invalid.because("only a file that has never had a name can become a blob"));
                }
                self.tree.set_life(&mut node, Life::Named).await?;
                (node.inode.links, node.inode.modified, node.inode.changed) = (1, self.tree.now, self.tree.now);
                node
            }
            None => self.new_node(home, mode::REGULAR | 0o644).await?,
        };
        self.tree.extend(&mut node, content.pieces, content.length).await?;
        Ok(node)
    }

    async fn new_node(&mut self, parent: DirectoryId, mode: u32) -> Result<Node> {
        let (parent, number) = (self.tree.directory(parent.inode()).await?.inode, self.tree.number()?);
        self.tree.new_node(&parent, CreateStep { mode, ..CreateStep::default() }, number)
    }

    async fn set_record(&mut self, node: &mut Node, mut record: Record, blocks: &[Block]) -> Outcome<()> {
        set_metadata(&mut node.inode, std::mem::take(&mut record.attributes.metadata))?;
        node.edition.lock = std::mem::take(&mut record.attributes.lock);
        self.allow_access(record.attributes.access).await?;
        if !blocks.is_empty() {
            self.tree.store(node.inode.id.home, key(BLOCKS, &[node.inode.id.number]), &blocks)?;
        }
        node.record = Some(Record { parts: blocks.len() as u32, ..record }.into());
        Ok(())
    }

    /// Strangers find a public blob only if its container says that it has some.
    pub(super) async fn allow_access(&mut self, access: Access) -> Result<()> {
        if access == Access::Public {
            let mut row = self.tree.settings(self.container).await?;
            if !std::mem::replace(&mut row.settings.has_public_blobs, true) {
                self.tree.save_settings(self.container, self.name.as_bytes(), row).await?;
            }
        }
        Ok(())
    }

    async fn store_blob(&mut self, content: Content, target: Target) -> Outcome<Node> {
        let Target { conditions, record, blocks, seen, .. } = target;
        match record.upload {
            Some(upload) => self.end_upload(upload).await?,
            None => self.allow_lock(record.attributes.lock)?,
        }
        let old = self.blob().await?;
        let summary = old.as_ref().map(|old| self.summary(old));
        if seen.is_some_and(|seen| summary.as_ref().is_none_or(|old| old.etag != seen)) {
            return Err(Refusal::SourceChanged.into());
        }
        conditions.check(summary.as_ref())?;
        if conditions.same_kind && summary.is_some_and(|old| discriminant(&old.kind) != discriminant(&record.kind)) {
            return Err(Refusal::WrongKind.into());
        }
        let lease = Lease::guard(old.as_ref().and_then(|old| old.lease), conditions.lease, self.now)?;
        self.drop_staged_blocks().await?;
        self.make_directories().await?;

        let directory = self.directory();
        let mut node = self.fill(directory, content).await?;
        node.set_lease(lease);
        if let Some(old) = old.as_ref().filter(|old| old.inode.file_type() == mode::REGULAR) {
            // What was private to its owner stays so. No set-id bit passes to other content.
            node.inode.mode = mode::REGULAR | old.inode.mode & 0o777;
            (node.inode.uid, node.inode.gid, node.created) = (old.inode.uid, old.inode.gid, old.created);
            put_attribute(&mut node.inode, ACCESS_ACL, old.inode.attribute(ACCESS_ACL).cloned());
        }
        self.set_record(&mut node, record, &blocks).await?;
        match self.entry.clone().zip(old) {
            Some((entry, old)) => {
                self.unlink(old).await?;
                node.place = Some(self.tree.add_entry(directory, &entry.name(), &node.inode).await?);
            }
            None => self.give_key(&mut node).await?,
        }
        let lock = node.edition.lock;
        self.tree.begin_version(self.container, Some(&self.key), &mut node, lock).await?;
        Ok(node)
    }

    /// The key has to be free, and its directories there. The caller saves the file.
    pub(super) async fn give_key(&mut self, node: &mut Node) -> Result<()> {
        let (directory, part) = (self.directory(), self.rest().to_owned());
        self.tree.add_part(directory, &part, &node.inode).await?;
        node.place = Some(Place { directory, part: part.into() });
        self.tree.touch(directory, 0).await
    }

    /// Makes the directories that the key still lacks. They go again with their last blob.
    pub(super) async fn make_directories(&mut self) -> Result<()> {
        while let Some(part) = self.rest().split_once('/').map(|(part, _)| part.to_owned()) {
            let (parent, bytes) = (self.directory(), self.key.len() - self.rest().len() + part.len() + 1);
            let mut node = self.new_node(parent, mode::DIRECTORY | 0o755).await?;
            node.implicit = Some(self.tree.add_part(parent, &part, &node.inode).await?);
            node.place = Some(Place { directory: parent, part: (part + "/").into() });
            self.reached = Some(Reached { directory: node.inode.id.home, bytes });
            self.tree.save(node);
            self.tree.touch(parent, 1).await?;
        }
        Ok(())
    }

    async fn store_part(
        &mut self,
        content: Content,
        target: Target,
        upload: Option<UploadId>,
        name: Bytes,
    ) -> Outcome<Node> {
        let mut shelf = match (self.shelf(upload).await?, upload) {
            (Some(shelf), _) => shelf,
            (None, Some(_)) => return Err(Refusal::NoUpload.into()),
            (None, None) => {
                let number = self.tree.number()?;
                self.tree.new_shelf(self.container, self.shelf_row(None), number)?
            }
        };
        let home = shelf.inode.id.home;
        let old = self.tree.entry(home, &name).await?;
        if upload.is_none() {
            let blob = self.blob().await?;
            if blob.as_ref().is_some_and(|blob| self.summary(blob).kind != Kind::Block) {
                return Err(Refusal::WrongKind.into());
            }
            Lease::guard(blob.and_then(|blob| blob.lease), target.conditions.lease, self.now)?;
            if self.tree.entries(home, b"", 1).await?.0.iter().any(|first| first.key.len() != name.len()) {
                return Err(Refusal::BlockId.into());
            }
            let count = &mut shelf.record.get_or_insert_default().parts;
            *count += u32::from(old.is_none());
            if *count as usize > 2 * MAX_BLOCKS {
                return Err(Refusal::TooManyBlocks.into());
            }
        }
        shelf.inode.modified = self.tree.now;
        self.tree.save(shelf);
        if let Some(old) = old {
            self.tree.drop_link(old.inode, Life::Unlinked).await?;
        }
        let mut node = self.fill(home, content).await?;
        self.set_record(&mut node, Record { is_part: true, ..target.record }, &[]).await?;
        self.tree.add_entry(home, &name, &node.inode).await?;
        Ok(node)
    }

    /// In one transaction, which no writer of the blob can get in the way of.
    pub(super) async fn snapshot(
        &mut self,
        conditions: &Conditions,
        metadata: Option<Pairs>,
    ) -> Outcome<Option<(Timestamp, Summary)>> {
        let blob = self.open(None, conditions, None).await?.info;
        let whole = Incoming { sources: vec![blob.excerpt(0..blob.summary.size)], policy: None };
        let (pieces, length) = self.gather(whole, Bytes::new()).await?;
        if length < blob.summary.size || blob.inode().file_type() != mode::REGULAR {
            return Ok(None);
        }
        let target = Target::snapshot_of(&blob, metadata, self.tree.layout(blob.inode().id).await?);
        let (node, time) = self.store_snapshot(Content { draft: None, pieces, length }, target).await?;
        let summary = self.summary(&node);
        self.tree.save(node);
        Ok(Some((time, summary)))
    }

    async fn store_snapshot(&mut self, content: Content, target: Target) -> Outcome<(Node, Timestamp)> {
        let blob = self.blob().await?.filter(|blob| Some(self.summary(blob).etag) == target.seen);
        let blob = blob.ok_or(Refusal::SourceChanged)?;
        let mut node = self.fill(self.directory(), content).await?;
        node.created = blob.created;
        node.edition = Edition { stage: Stage::Snapshot, ..Edition::new(self.now) };
        if target.record.etag.is_some() {
            node.inode.modified = blob.inode.modified;
        }
        self.set_record(&mut node, target.record, &target.blocks).await?;
        let (time, row) = self.tree.new_hidden(self.container, Hidden::Snapshot, &self.key).await?;
        self.tree.hide(self.container, row, &node.inode)?;
        Ok((node, Timestamp(time)))
    }

    pub(super) async fn begin_upload(&mut self, attributes: Attributes) -> Outcome<UploadId> {
        if self.key.is_empty() {
            return Err(Refusal::EmptyKey.into());
        }
        self.allow_lock(attributes.lock)?;
        let ((id, row), number) =
            (self.tree.new_hidden(self.container, Hidden::Upload, &self.key).await?, self.tree.number()?);
        let mut shelf = self.tree.new_shelf(self.container, row, number)?;
        self.set_record(&mut shelf, Record { attributes, ..Record::default() }, &[]).await?;
        self.tree.save(shelf);
        Ok(UploadId(id))
    }

    pub(super) async fn end_upload(&mut self, upload: UploadId) -> Outcome<()> {
        let shelf = self.shelf(Some(upload)).await?.ok_or(Refusal::NoUpload)?;
        Ok(self.tree.drop_hidden(self.container, self.shelf_row(Some(upload)), shelf.inode.id).await?)
    }

    /// Says whether there were any.
    pub(super) async fn drop_staged_blocks(&mut self) -> Result<bool> {
        let Some(shelf) = self.shelf(None).await? else { return Ok(false) };
        self.tree.drop_hidden(self.container, self.shelf_row(None), shelf.inode.id).await.map(|()| true)
    }

    /// That of an upload to the key, or else of its staged blocks.
    pub(super) async fn shelf(&mut self, upload: Option<UploadId>) -> Result<Option<Node>> {
        self.tree.find_hidden(self.container, &self.shelf_row(upload)).await
    }

    fn shelf_row(&self, upload: Option<UploadId>) -> Bytes {
        let (hidden, id) = upload.map_or((Hidden::Blocks, LAST), |upload| (Hidden::Upload, upload.0));
        hidden_row(hidden, self.key.as_bytes(), id)
    }
}
