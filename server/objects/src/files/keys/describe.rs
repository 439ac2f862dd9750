//! A file as a blob, and the reads of one.

use std::ops::Range;

use bytes::Bytes;
use wasctl_proto::api::{ExtendedAttribute, Inode, InodeId};
use wasctl_proto::front::{MAX_NAME_BYTES, mode};
use wasctl_proto::{Result, Timestamp};

use super::Walk;
use crate::blobs::operation::Opened;
use crate::blobs::{
    Access, Attributes, BlobInfo, Block, Conditions, Lease, MAX_METADATA_BYTES, Outcome, Pairs, Portion, Refusal,
    Summary, Versioning,
};
use crate::encoding::{from_row, key};
use crate::files::BLOCKS;
use crate::files::node::Node;
use crate::files::status::{has_room, put_attribute};
use crate::files::tree::Tree;
use crate::files::versions::history::Stage;

/// Metadata is in the extended attributes whose names start with this.
const USER: &str = "user.";

fn fits_header(name: &str, value: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !name.is_empty() && name.bytes().all(is_token) && value.chars().all(|letter| letter == '\t' || !letter.is_control())
}

fn as_pair(attribute: &ExtendedAttribute) -> Option<(&str, &str)> {
    let pair = (str::from_utf8(&attribute.name).ok()?.strip_prefix(USER)?, str::from_utf8(&attribute.value).ok()?);
    fits_header(pair.0, pair.1).then_some(pair)
}

/// The extended attributes that headers can carry. A mount can set others.
pub(super) fn metadata(inode: &Inode) -> Pairs {
    let (mut pairs, mut room) = (Pairs::new(), MAX_METADATA_BYTES);
    for (name, value) in inode.attributes.iter().filter_map(as_pair) {
        if let Some(left) = room.checked_sub(name.len() + value.len())
            && pairs.iter().all(|(other, _)| !other.eq_ignore_ascii_case(name))
        {
            room = left;
            pairs.push((name.into(), value.into()));
        }
    }
    pairs
}

/// Replaces what [`metadata`] shows, and leaves the other extended attributes.
pub(super) fn set_metadata(inode: &mut Inode, pairs: Pairs) -> Result<(), Refusal> {
    let bytes: usize = pairs.iter().map(|(name, value)| name.len() + value.len()).sum();
    if bytes > MAX_METADATA_BYTES || pairs.iter().any(|(name, _)| USER.len() + name.len() > MAX_NAME_BYTES) {
        return Err(Refusal::MetadataTooLarge);
    }
    for (name, _) in metadata(inode) {
        put_attribute(inode, format!("{USER}{name}").as_bytes(), None);
    }
    let others = std::mem::take(&mut inode.attributes);
    for (name, value) in pairs {
        let attribute = ExtendedAttribute { name: format!("{USER}{name}").into(), value: value.into() };
        if as_pair(&attribute).is_none() || has_namesake(inode, &attribute.name) {
            return Err(Refusal::BadMetadata);
        }
        inode.attributes.push(attribute);
        if !has_room(inode) {
            return Err(Refusal::MetadataTooLarge);
        }
    }
    let others: Vec<_> = others.into_iter().filter(|other| !has_namesake(inode, &other.name)).collect();
    inode.attributes.extend(others);
    if has_room(inode) { Ok(()) } else { Err(Refusal::MetadataTooLarge) }
}

fn has_namesake(inode: &Inode, name: &Bytes) -> bool {
    inode.attributes.iter().any(|attribute| attribute.name.eq_ignore_ascii_case(name))
}

impl Tree<'_> {
    /// Azure's ETag, and S3's.
    pub(crate) fn tags(&self, node: &Node) -> (String, String) {
        let Inode { id: InodeId { number, .. }, version, .. } = node.inode;
        let record = node.record.as_deref();
        let etag = record.and_then(|record| record.etag.clone());
        let content_tag = record.and_then(|record| record.content_tag.clone());
        (
            etag.unwrap_or_else(|| format!("0x8{number:011X}{:04X}", version + node.edits)),
            // Clients know that a tag with a hyphen is no MD5, and the letter stops those that try to work it out.
            content_tag.unwrap_or_else(|| format!("w{:x}{number:011x}{version:x}-1", self.account.0)),
        )
    }

    pub(crate) async fn layout(&mut self, id: InodeId) -> Result<Vec<Block>> {
        let has_parts = self.node(id).await?.record.is_some_and(|record| record.parts > 0);
        let row = if has_parts { self.get(id.home, key(BLOCKS, &[id.number])).await? } else { None };
        row.as_ref().map_or(Ok(Vec::new()), from_row)
    }
}

impl Walk<'_, '_> {
    pub(super) fn summary(&self, node: &Node) -> Summary {
        let (etag, content_tag) = self.tree.tags(node);
        let is_version = node.edition.stage != Stage::Snapshot && !node.inode.id.is_directory();
        Summary {
            etag,
            content_tag,
            size: node.inode.size,
            modified: node.inode.modified.into(),
            kind: node.record.as_ref().map(|record| record.kind).unwrap_or_default(),
            version: (is_version && self.rules.versioning != Versioning::Off).then_some(node.edition.version),
            inode: Inode { attributes: Vec::new(), ..node.inode.clone() },
        }
    }

    pub(super) fn describe(&self, key: String, node: &Node) -> BlobInfo {
        let record = node.record.as_deref().cloned().unwrap_or_default();
        BlobInfo {
            key,
            snapshot: None,
            summary: self.summary(node),
            created: node.created,
            attributes: Attributes { metadata: metadata(&node.inode), lock: node.edition.lock, ..record.attributes },
            lease: Lease::state(node.lease, self.now),
            parts: record.parts,
            upload: record.upload,
            protection: self.rules.protection(node.edition.lock, node.edition.written),
            is_latest: node.edition.stage == Stage::Current,
            is_marker: false,
        }
    }

    pub(super) async fn open(
        &mut self,
        snapshot: Option<Timestamp>,
        conditions: &Conditions,
        portion: Option<Portion>,
    ) -> Outcome<Opened> {
        let node = self.chosen(snapshot, conditions).await?;
        if conditions.anonymous && !self.is_public(node.as_ref()).await? {
            return Err(Refusal::NotPublic.into());
        }
        let Some(node) = node else {
            let is_told = snapshot.is_none() && !conditions.anonymous;
            return Err(if is_told { self.absence().await? } else { Refusal::NoBlob }.into());
        };
        let info = BlobInfo { snapshot, ..self.describe(self.key.clone(), &node) };
        conditions.check(Some(&info.summary))?;
        Lease::admit(node.lease, conditions.lease, self.now)?;
        let Some(portion) = portion else { return Ok(Opened { info, range: 0..0, located: None }) };
        let range = self.range(&info, portion).await?;
        let is_file = node.inode.file_type() == mode::REGULAR;
        let located = if is_file { Some(self.tree.locate_in(&node, range.clone()).await?) } else { None };
        Ok(Opened { info, range, located })
    }

    /// Whoever may list the keys may also learn that one is missing.
    async fn is_public(&mut self, blob: Option<&Node>) -> Result<bool> {
        let access = blob.and_then(|node| node.record.as_ref()).map(|record| record.attributes.access);
        if let Some(access @ (Access::Private | Access::Public)) = access {
            return Ok(access == Access::Public);
        }
        let public = self.tree.settings(self.container).await?.settings.public;
        Ok(public.shows_blobs() || blob.is_none() && public.shows_keys())
    }

    async fn range(&mut self, blob: &BlobInfo, portion: Portion) -> Outcome<Range<u64>> {
        let size = blob.summary.size;
        let range = match portion {
            Portion::All => return Ok(0..size),
            Portion::Part(1) if blob.parts == 0 => return Ok(0..size),
            Portion::Between { first, last } => first..last.map_or(size, |last| size.min(last.saturating_add(1))),
            Portion::Last(length) => size.saturating_sub(length)..size,
            Portion::Part(number) => {
                let parts = self.tree.layout(blob.inode().id).await?;
                let Some([before @ .., part]) = parts.get(..number as usize) else {
                    return Err(Refusal::OutOfRange { size }.into());
                };
                let start = before.iter().map(|part| part.size).sum();
                return Ok(start..start + part.size);
            }
        };
        if range.is_empty() { Err(Refusal::OutOfRange { size }.into()) } else { Ok(range) }
    }
}
