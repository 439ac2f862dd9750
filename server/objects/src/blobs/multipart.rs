//! Multipart uploads. One that gets no part for a week is aborted.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use super::operation::{Operation, Role, Shelf, Source, Target};
use super::{Attributes, BlobError, Blobs, Block, Body, Checksum, Conditions, Outcome, Record, Refusal, Summary};

/// Those of one key sort by when they began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UploadId(pub u64);

#[derive(Clone)]
pub struct Part {
    pub number: u16,
    pub size: u64,
    pub modified: Timestamp,
    pub md5: [u8; 16],
    pub checksum: Option<Checksum>,
    source: Source,
}

pub struct Parts {
    /// As the upload began with them.
    pub attributes: Attributes,
    pub parts: Vec<Part>,
    pub more: bool,
}

/// Names sort as their numbers do.
fn name(number: u32) -> String {
    format!("{number:05}")
}

/// S3's ETag of a blob whose parts have these MD5s.
pub fn tag_of_parts(digests: &[[u8; 16]]) -> String {
    format!("{}-{}", hex::encode(<md5::Md5 as md5::Digest>::digest(digests.as_flattened())), digests.len())
}

impl Blobs {
    pub async fn begin_upload(&self, key: &str, attributes: Attributes) -> Outcome<UploadId> {
        self.call(key, Operation::BeginUpload(attributes.into())).await
    }

    /// Replaces any part of the number.
    pub async fn put_part(
        &self,
        key: &str,
        (upload, number): (UploadId, u16),
        body: Body,
        checksum: Option<Checksum>,
    ) -> Outcome<Summary> {
        let attributes = Attributes { checksum, ..Attributes::default() };
        let record = Record { attributes, content_tag: Some(hex::encode(body.md5)), ..Record::default() };
        let role = Role::Part { upload: Some(upload), name: name(number.into()) };
        Ok(self.store(key, None, body, Target::new(role, Conditions::default(), record)).await?.0)
    }

    /// Up to `limit` of the parts with numbers above `after`.
    pub async fn parts(&self, key: &str, upload: UploadId, after: u16, limit: usize) -> Outcome<Parts> {
        let list = Operation::ListShelf { upload: Some(upload), from: name(u32::from(after) + 1), limit };
        let Shelf { attributes, parts, more } = self.call(key, list).await?;
        let parts = parts.into_iter().filter_map(|part| {
            Some(Part {
                number: part.key.parse().ok()?,
                size: part.summary.size,
                modified: part.summary.modified,
                md5: hex::FromHex::from_hex(&part.summary.content_tag).ok()?,
                source: part.excerpt(0..part.summary.size),
                checksum: part.attributes.checksum,
            })
        });
        Ok(Parts { attributes, parts: parts.collect(), more })
    }

    /// As [`Blobs::put`], of these parts. No bytes move, and the other parts go with the upload.
    pub async fn complete_upload(
        &self,
        key: &str,
        (upload, parts): (UploadId, &[Part]),
        attributes: Attributes,
        conditions: Conditions,
    ) -> Outcome<Summary> {
        let content_tag = tag_of_parts(&parts.iter().map(|part| part.md5).collect::<Vec<_>>());
        let record = Record { attributes, content_tag: Some(content_tag), upload: Some(upload), ..Record::default() };
        let blocks = parts.iter().map(|part| Block { id: Bytes::new(), size: part.size }).collect();
        let body = Body::of(parts.iter().map(|part| part.source.clone()).collect());
        match self.store(key, None, body, Target { blocks, ..Target::new(Role::Blob, conditions, record) }).await {
            Err(BlobError::Refused(Refusal::SourceChanged)) => Err(Refusal::NoPart.into()),
            stored => Ok(stored?.0),
        }
    }

    pub async fn abort_upload(&self, key: &str, upload: UploadId) -> Outcome<()> {
        self.call(key, Operation::AbortUpload(upload)).await
    }
}
