//! Listings of objects, of versions and of uploads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{BlobInfo, Listed, Listing, Marker, Query, UploadId, VersionId};

use super::Answer;
use super::acl::{initiator, owner};
use super::versions::{spelled, version_id};
use crate::attributes::{etag, time};
use crate::bucket::Bucket;
use crate::checksums::type_of;
use crate::errors::refused;

pub(super) const PAGE_ITEMS: usize = 1000;
pub(super) const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn limit(asked: Option<i32>) -> S3Result<usize> {
    let asked = asked.map_or(Ok(PAGE_ITEMS), usize::try_from);
    asked
        .map(|asked| asked.min(PAGE_ITEMS))
        .map_err(|_| s3_error!(InvalidArgument, "A page cannot hold less than nothing."))
}

/// What the four listings have in common.
struct Asked {
    query: Query,
    /// Whether keys are to be spelled as in a URL, since XML cannot hold them all.
    escapes: bool,
}

/// A page in the terms of the answer.
struct Page<T> {
    items: Option<Vec<T>>,
    prefixes: Option<Vec<CommonPrefix>>,
    count: usize,
    /// The key or the prefix that came last.
    last: Option<String>,
    next: Option<Marker>,
}

impl Asked {
    fn new(
        prefix: Option<String>,
        delimiter: Option<String>,
        from: Marker,
        most: Option<i32>,
        encoding: Option<&EncodingType>,
    ) -> S3Result<Self> {
        if encoding.is_some_and(|encoding| encoding.as_str() != EncodingType::URL) {
            return Err(s3_error!(InvalidArgument, "The only encoding-type is url."));
        }
        let (prefix, delimiter) = (prefix.unwrap_or_default(), delimiter.unwrap_or_default());
        Ok(Self {
            query: Query { prefix, delimiter, from, limit: limit(most)?, ..Query::default() },
            escapes: encoding.is_some(),
        })
    }

    fn spell(&self, text: &str) -> Option<String> {
        Some(if self.escapes { utf8_percent_encode(text, ESCAPED).to_string() } else { text.into() })
    }

    fn delimiter(&self) -> Option<String> {
        self.spell(&self.query.delimiter).filter(|delimiter| !delimiter.is_empty())
    }

    /// `convert` also gives the key of its item, as it is spelled there.
    fn page<T, U>(&self, listing: Listing<T>, convert: impl Fn(T) -> (Option<String>, U)) -> Page<U> {
        let (mut items, mut prefixes, mut last, count) = (Vec::new(), Vec::new(), None, listing.items.len());
        for listed in listing.items {
            match listed {
                Listed::Item(item) => {
                    let item = convert(item);
                    last = item.0;
                    items.push(item.1);
                }
                Listed::Prefix(prefix) => {
                    last = self.spell(&prefix);
                    prefixes.push(CommonPrefix { prefix: last.clone() });
                }
            }
        }
        // A client that asks for nothing is not sent round for more.
        let next = listing.next.filter(|_| count > 0);
        Page { items: Some(items), prefixes: Some(prefixes), count, last: last.filter(|_| next.is_some()), next }
    }

    fn objects(&self, listing: Listing<BlobInfo>, owner: Option<Owner>) -> Page<Object> {
        self.page(listing, |blob| {
            let object = Object {
                key: self.spell(&blob.key),
                e_tag: etag(&blob.summary),
                last_modified: time(blob.summary.modified),
                size: Some(blob.summary.size as i64),
                checksum_type: blob.attributes.checksum.as_ref().map(type_of),
                checksum_algorithm: blob.attributes.checksum.map(|checksum| vec![checksum.algorithm.into()]),
                owner: owner.clone(),
                storage_class: Some(ObjectStorageClass::from_static(ObjectStorageClass::STANDARD)),
                restore_status: None,
            };
            (object.key.clone(), object)
        })
    }
}

fn after(key: Option<&str>) -> Marker {
    key.filter(|key| !key.is_empty()).map(Marker::after).unwrap_or_default()
}

impl Bucket {
    /// A stranger is not told.
    fn owner(&self) -> Option<Owner> {
        (!self.is_stranger).then(|| owner(self.account()))
    }

    pub(super) async fn list_objects(&self, request: S3Request<ListObjectsInput>) -> Answer<ListObjectsOutput> {
        let input = request.input;
        self.permit_listing()?;
        let from = after(input.marker.as_deref());
        let asked = Asked::new(input.prefix, input.delimiter, from, input.max_keys, input.encoding_type.as_ref())?;
        let page = asked.objects(self.blobs.list(&asked.query).await.map_err(refused)?, self.owner());
        Ok(S3Response::new(ListObjectsOutput {
            name: Some(input.bucket),
            prefix: asked.spell(&asked.query.prefix),
            delimiter: asked.delimiter(),
            marker: asked.spell(&input.marker.unwrap_or_default()),
            max_keys: Some(asked.query.limit as i32),
            encoding_type: input.encoding_type,
            is_truncated: Some(page.next.is_some()),
            next_marker: page.last,
            contents: page.items,
            common_prefixes: page.prefixes,
            ..ListObjectsOutput::default()
        }))
    }

    pub(super) async fn list_objects_v2(&self, request: S3Request<ListObjectsV2Input>) -> Answer<ListObjectsV2Output> {
        let input = request.input;
        self.permit_listing()?;
        let from = match input.continuation_token.as_deref().filter(|token| !token.is_empty()) {
            Some(token) => {
                Marker::from_token(token).ok_or_else(|| s3_error!(InvalidArgument, "No page ends with this token."))?
            }
            None => after(input.start_after.as_deref()),
        };
        let asked = Asked::new(input.prefix, input.delimiter, from, input.max_keys, input.encoding_type.as_ref())?;
        let owner = self.owner().filter(|_| input.fetch_owner == Some(true));
        let page = asked.objects(self.blobs.list(&asked.query).await.map_err(refused)?, owner);
        Ok(S3Response::new(ListObjectsV2Output {
            name: Some(input.bucket),
            prefix: asked.spell(&asked.query.prefix),
            delimiter: asked.delimiter(),
            start_after: input.start_after.and_then(|key| asked.spell(&key)),
            continuation_token: input.continuation_token,
            max_keys: Some(asked.query.limit as i32),
            encoding_type: input.encoding_type,
            key_count: Some(page.count as i32),
            is_truncated: Some(page.next.is_some()),
            next_continuation_token: page.next.as_ref().map(Marker::token),
            contents: page.items,
            common_prefixes: page.prefixes,
            ..ListObjectsV2Output::default()
        }))
    }

    pub(super) async fn list_object_versions(
        &self,
        request: S3Request<ListObjectVersionsInput>,
    ) -> Answer<ListObjectVersionsOutput> {
        let (account, input) = (self.account(), request.input);
        let (blobs, key) = (&self.blobs, input.key_marker.unwrap_or_default());
        let from = match version_id(input.version_id_marker.as_deref().filter(|id| !id.is_empty()))? {
            Some(_) if key.is_empty() => {
                return Err(s3_error!(InvalidArgument, "A version-id-marker needs a key-marker."));
            }
            Some(id) => blobs.marker_after(&key, id).await.map_err(refused)?,
            None => after(Some(&key)),
        };
        let asked = Asked::new(input.prefix, input.delimiter, from, input.max_keys, input.encoding_type.as_ref())?;
        let page = asked.page(blobs.list_versions(&asked.query).await.map_err(refused)?, |blob| {
            let version = ObjectVersion {
                key: asked.spell(&blob.key),
                version_id: spelled(blob.summary.version).or(Some(VersionId::Null.to_string())),
                is_latest: Some(blob.is_latest),
                e_tag: etag(&blob.summary),
                last_modified: time(blob.summary.modified),
                size: Some(blob.summary.size as i64),
                checksum_type: blob.attributes.checksum.as_ref().map(type_of),
                checksum_algorithm: blob.attributes.checksum.map(|checksum| vec![checksum.algorithm.into()]),
                owner: Some(owner(account)),
                storage_class: Some(ObjectVersionStorageClass::from_static(ObjectVersionStorageClass::STANDARD)),
                restore_status: None,
            };
            (version.key.clone(), (blob.is_marker, version))
        });
        let last = page.items.iter().flatten().last().filter(|(_, version)| version.key == page.last);
        let next_version_id_marker = last.and_then(|(_, version)| version.version_id.clone());
        let (markers, versions): (Vec<_>, Vec<_>) =
            page.items.into_iter().flatten().partition(|(is_marker, _)| *is_marker);
        let marker = |(_, ObjectVersion { key, version_id, is_latest, last_modified, owner, .. })| DeleteMarkerEntry {
            is_latest,
            key,
            last_modified,
            owner,
            version_id,
        };
        Ok(S3Response::new(ListObjectVersionsOutput {
            name: Some(input.bucket),
            prefix: asked.spell(&asked.query.prefix),
            delimiter: asked.delimiter(),
            key_marker: asked.spell(&key),
            version_id_marker: Some(input.version_id_marker.unwrap_or_default()),
            max_keys: Some(asked.query.limit as i32),
            encoding_type: input.encoding_type,
            is_truncated: Some(page.next.is_some()),
            next_key_marker: page.last,
            next_version_id_marker,
            versions: Some(versions.into_iter().map(|(_, version)| version).collect()),
            delete_markers: Some(markers.into_iter().map(marker).collect()),
            common_prefixes: page.prefixes,
            request_charged: None,
        }))
    }

    pub(super) async fn list_multipart_uploads(
        &self,
        request: S3Request<ListMultipartUploadsInput>,
    ) -> Answer<ListMultipartUploadsOutput> {
        let (account, input) = (self.account(), request.input);
        let from = match (input.key_marker.as_deref(), input.upload_id_marker.as_deref().filter(|id| !id.is_empty())) {
            (Some(key), Some(id)) => {
                let id = id
                    .parse()
                    .map_err(|_| s3_error!(InvalidArgument, "The upload-id-marker is no id of an upload."))?;
                Marker::after_upload(key, UploadId(id))
            }
            (key, _) => after(key),
        };
        let asked = Asked::new(input.prefix, input.delimiter, from, input.max_uploads, input.encoding_type.as_ref())?;
        let listing = self.blobs.list_uploads(&asked.query).await.map_err(refused)?;
        let page = asked.page(listing, |(id, upload)| {
            let upload = MultipartUpload {
                key: asked.spell(&upload.key),
                upload_id: Some(id.0.to_string()),
                initiated: time(upload.created),
                checksum_type: upload.attributes.checksum.as_ref().map(type_of),
                checksum_algorithm: upload.attributes.checksum.map(|checksum| checksum.algorithm.into()),
                initiator: Some(initiator(account)),
                owner: Some(owner(account)),
                storage_class: Some(StorageClass::from_static(StorageClass::STANDARD)),
            };
            (upload.key.clone(), upload)
        });
        let last_upload = page.items.iter().flatten().last().filter(|upload| upload.key == page.last);
        Ok(S3Response::new(ListMultipartUploadsOutput {
            bucket: Some(input.bucket),
            prefix: asked.spell(&asked.query.prefix),
            delimiter: asked.delimiter(),
            key_marker: asked.spell(&input.key_marker.unwrap_or_default()),
            upload_id_marker: input.upload_id_marker,
            max_uploads: Some(asked.query.limit as i32),
            encoding_type: input.encoding_type,
            is_truncated: Some(page.next.is_some()),
            next_upload_id_marker: last_upload.and_then(|upload| upload.upload_id.clone()),
            next_key_marker: page.last,
            uploads: page.items,
            common_prefixes: page.prefixes,
            ..ListMultipartUploadsOutput::default()
        }))
    }
}
