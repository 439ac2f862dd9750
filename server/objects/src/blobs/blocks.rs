//! Block blobs that are staged a block at a time. Staged blocks go a week after the last of them came.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{ErrorKind, Timestamp};

use super::copies::until_steady;
use super::operation::{Operation, Role, Shelf, Source, Target};
use super::{Attributes, BlobError, BlobInfo, Blobs, Body, Conditions, Kind, Outcome, Record, Refusal, Summary};

/// In a block list, or in an append blob. Twice as many can be staged.
pub const MAX_BLOCKS: usize = 50_000;
const MAX_ID_BYTES: usize = 64;
const PAGE_BLOCKS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Not in base64. The parts of an upload have none.
    pub id: Bytes,
    pub size: u64,
}

/// Where a block list looks for an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockChoice {
    Committed,
    Staged,
    /// Among the staged blocks first.
    Latest,
}

#[derive(Debug)]
pub struct Blocks {
    /// None while the key has only staged blocks.
    pub blob: Option<BlobInfo>,
    pub committed: Vec<Block>,
    /// In the order of their ids.
    pub staged: Vec<Block>,
}

impl BlobInfo {
    pub(crate) fn excerpt(&self, range: Range<u64>) -> Source {
        Source::Excerpt { inode: self.inode().id, version: self.inode().version, range }
    }
}

impl Blobs {
    /// Replaces any staged block of the id. Of the conditions, only the lease counts.
    pub async fn stage_block(&self, key: &str, id: &[u8], body: Body, conditions: Conditions) -> Outcome<()> {
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(Refusal::BlockId.into());
        }
        let role = Role::Part { upload: None, name: hex::encode(id) };
        self.store(key, None, body, Target::new(role, conditions, Record::default())).await.map(drop)
    }

    /// As [`Blobs::put`], of these blocks. No bytes move.
    pub async fn put_blocks(
        &self,
        key: &str,
        list: &[(BlockChoice, Bytes)],
        attributes: Attributes,
        conditions: Conditions,
    ) -> Outcome<Summary> {
        if list.len() > MAX_BLOCKS {
            return Err(Refusal::TooManyBlocks.into());
        }
        let record = Record { attributes, ..Record::default() };
        let target = Target::new(Role::Blob, Conditions { same_kind: true, ..conditions }, record);
        until_steady(|| self.try_put_blocks(key, list, target.clone())).await
    }

    async fn try_put_blocks(&self, key: &str, list: &[(BlockChoice, Bytes)], mut target: Target) -> Outcome<Summary> {
        let whole = |part: BlobInfo| (part.key.clone(), part.excerpt(0..part.summary.size));
        let staged: BTreeMap<String, Source> = self.staged(key, whole).await?.into_iter().collect();
        let mut committed = BTreeMap::new();
        if let Some(blob) = self.blob_if_any(key, None, Conditions::default()).await? {
            target.conditions.check(Some(&blob.summary))?;
            let mut end = 0;
            for block in self.layout(&blob).await? {
                end += block.size;
                committed.insert(block.id, blob.excerpt(end - block.size..end));
            }
        }
        let mut sources = Vec::new();
        for (choice, id) in list {
            let staged = staged.get(&hex::encode(id)).filter(|_| *choice != BlockChoice::Committed);
            let found = staged.or(committed.get(id).filter(|_| *choice != BlockChoice::Staged && !id.is_empty()));
            let source = found.ok_or(Refusal::NoPart)?;
            target.blocks.push(Block { id: id.clone(), size: source.len() });
            sources.push(source.clone());
        }
        Ok(self.store(key, None, Body::of(sources), target).await?.0)
    }

    pub async fn blocks(&self, key: &str, snapshot: Option<Timestamp>, conditions: Conditions) -> Outcome<Blocks> {
        let block =
            |part: BlobInfo| Block { id: hex::decode(part.key).unwrap_or_default().into(), size: part.summary.size };
        until_steady(|| async {
            let is_current = snapshot.is_none() && conditions.version.is_none();
            let staged = if is_current { self.staged(key, block).await? } else { Vec::new() };
            let blob = self.blob_if_any(key, snapshot, conditions.clone()).await?;
            let mut committed = match &blob {
                Some(blob) if blob.summary.kind != Kind::Block => return Err(Refusal::WrongKind.into()),
                Some(blob) => self.layout(blob).await?,
                None if staged.is_empty() => return Err(Refusal::NoBlob.into()),
                None => Vec::new(),
            };
            committed.retain(|block| !block.id.is_empty());
            Ok(Blocks { blob, committed, staged })
        })
        .await
    }

    /// The blocks or the parts that the blob was put together from.
    pub(super) async fn layout(&self, blob: &BlobInfo) -> Outcome<Vec<Block>> {
        if blob.parts == 0 {
            return Ok(Vec::new());
        }
        match self.objects.layout(self.account, blob.inode().id).await {
            Ok(blocks) if blocks.len() == blob.parts as usize => Ok(blocks),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error.into()),
            _ => Err(Refusal::SourceChanged.into()),
        }
    }

    async fn blob_if_any(
        &self,
        key: &str,
        snapshot: Option<Timestamp>,
        conditions: Conditions,
    ) -> Outcome<Option<BlobInfo>> {
        match self.info(key, snapshot, conditions).await {
            Err(BlobError::Refused(Refusal::NoBlob | Refusal::Deleted(_))) => Ok(None),
            found => found.map(Some),
        }
    }

    async fn staged<T>(&self, key: &str, keep: impl Fn(BlobInfo) -> T) -> Outcome<Vec<T>> {
        let (mut all, mut next) = (Vec::new(), Some(String::new()));
        while let Some(from) = next {
            let shelf: Shelf = self.call(key, Operation::ListShelf { upload: None, from, limit: PAGE_BLOCKS }).await?;
            next = shelf.parts.last().filter(|_| shelf.more).map(|last| format!("{}\0", last.key));
            all.extend(shelf.parts.into_iter().map(&keep));
        }
        Ok(all)
    }
}
