//! What is known of a blob, beside its bytes.

use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;
use wasctl_proto::api::Inode;

use super::{LeaseState, Lock, UploadId, Version};
use crate::encoding::as_proto;

/// Names and values, in the order and the case in which they were given.
pub type Pairs = Vec<(String, String)>;

/// Headers that are stored with a blob, and given back as they came.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Properties {
    pub content_type: Option<String>,
    pub content_encoding: Option<String>,
    pub content_language: Option<String>,
    pub content_disposition: Option<String>,
    pub cache_control: Option<String>,
    pub expires: Option<String>,
    /// Not checked here. A later write into the blob clears it.
    pub content_md5: Option<[u8; 16]>,
}

/// Whether strangers may read a blob.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    #[default]
    AsContainer,
    Private,
    Public,
}

/// A checksum of the content, as a door spells it. A later write into the blob clears it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    pub algorithm: String,
    pub value: String,
    /// Whether it is a checksum of the parts' checksums.
    pub is_composite: bool,
}

/// The copy that made a blob. A later write into it, or new properties, clear this.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CopyRecord {
    pub id: String,
    pub source: String,
    pub completed: Timestamp,
}

/// All that a writer says of a blob.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attributes {
    pub properties: Properties,
    /// On a mount, the extended attributes `user.NAME`. A name is an HTTP token, and a value has no control characters.
    pub metadata: Pairs,
    pub tags: Pairs,
    pub access: Access,
    pub checksum: Option<Checksum>,
    pub copy: Option<CopyRecord>,
    /// The version's own. No copy and no snapshot inherits it.
    pub lock: Lock,
}

/// A file that a mount made is a block blob.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Block,
    Append {
        blocks: u32,
        sealed: bool,
    },
    Page {
        sequence: u64,
    },
}

/// One version of a blob. Of a container, only `etag` and `modified` mean anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Azure's ETag, without quotes. It is new after each change to the content, the properties or the metadata.
    pub etag: String,
    /// S3's ETag, without quotes. It is an MD5 only if it is that of the content.
    pub content_tag: String,
    pub size: u64,
    /// The file's time. One before 1970 is given as 1970.
    pub modified: Timestamp,
    pub kind: Kind,
    /// None for a snapshot, and in a container that has never kept versions.
    pub version: Option<Version>,
    /// Without its extended attributes.
    #[serde(with = "as_proto")]
    pub inode: Inode,
}

impl Summary {
    /// A tag of either kind will do, without its quotes.
    pub fn has_tag(&self, tag: &str) -> bool {
        tag == self.etag || tag == self.content_tag
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BlobInfo {
    pub key: String,
    /// Its time, a multiple of 100 ns, if this is a snapshot.
    pub snapshot: Option<Timestamp>,
    pub summary: Summary,
    pub created: Timestamp,
    pub attributes: Attributes,
    pub lease: LeaseState,
    /// How many blocks or parts it was put together from. Zero if it was not, or has been written into since.
    pub parts: u32,
    /// The upload that made it.
    pub upload: Option<UploadId>,
    /// Its own lock together with its container's rules.
    pub protection: Lock,
    /// Whether it is the newest of its key.
    pub is_latest: bool,
    /// A delete marker has only a key, a version and a time.
    pub is_marker: bool,
}

impl BlobInfo {
    pub(crate) fn inode(&self) -> &Inode {
        &self.summary.inode
    }
}

/// What an inode holds for the sake of keys alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Once stored, its metadata is among the inode's extended attributes instead, and its lock in its edition.
    pub(crate) attributes: Attributes,
    pub(crate) kind: Kind,
    pub(crate) content_tag: Option<String>,
    /// The length of the blob's list of blocks. Of a directory of staged blocks, how many it has.
    pub(crate) parts: u32,
    pub(crate) upload: Option<UploadId>,
    /// A snapshot, and a version that was copied from its file, keep that of the blob.
    pub(crate) etag: Option<String>,
    /// A part of an upload, or a staged block, counts as no object.
    pub(crate) is_part: bool,
}

impl Record {
    /// Drops all that described the content as it was.
    pub(crate) fn forget_content(&mut self) {
        (self.content_tag, self.parts, self.upload) = (None, 0, None);
        let Attributes { properties, checksum, copy, .. } = &mut self.attributes;
        (properties.content_md5, *checksum, *copy) = (None, None, None);
    }
}
