//! Copies. A source is a bucket of the signer's, or a public one of this stamp.

use futures::TryStreamExt;
use http::HeaderMap;
use parking_lot::Mutex;
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{self, Attributes, BlobInfo, Conditions, Portion, Properties};

use super::Answer;
use super::multipart::{expect_checksum, part_number, upload_id};
use super::objects::portion;
use super::versions::{self, spelled, written};
use crate::attributes::{attributes, conditions, etag, tag_conditions, text, time};
use crate::bucket::Bucket;
use crate::checksums::{Algorithm, MAX_BODY_BYTES, Promised, Summer, type_of, with_checksum};
use crate::errors::{failed, not_implemented, refused};

struct Source {
    bucket: Bucket,
    key: Box<str>,
    conditions: Conditions,
}

impl Source {
    /// Reads it all, and makes the copy depend on its staying as it was.
    async fn sum(&mut self, algorithm: Algorithm) -> S3Result<Option<blobs::Checksum>> {
        let reading = self.bucket.blobs.read(&self.key, None, self.conditions.clone(), Portion::All).await;
        let (mut reading, mut summer) = (reading.map_err(refused)?, Summer::new(Some(algorithm)));
        while let Some(data) = reading.content.try_next().await.map_err(failed)? {
            summer.add(&data);
        }
        self.conditions.if_match = vec![reading.info.summary.etag];
        Ok(summer.finish())
    }
}

/// Whether the header says REPLACE, rather than COPY.
fn replaces(headers: &HeaderMap, name: &str) -> S3Result<bool> {
    match text(headers, name).as_deref() {
        None | Some("COPY") => Ok(false),
        Some("REPLACE") => Ok(true),
        Some(_) => Err(s3_error!(InvalidArgument, "{name} is COPY or REPLACE.")),
    }
}

impl Bucket {
    async fn copy_source(&self, source: CopySource, headers: &HeaderMap) -> S3Result<Source> {
        match source {
            CopySource::Bucket { bucket, key, version_id } => {
                let version = versions::version_id(version_id.as_deref())?;
                let bucket = self.source(&bucket).await?;
                let conditions = bucket.guard(Conditions { version, ..conditions(headers, "x-amz-copy-source-") });
                Ok(Source { bucket, key, conditions })
            }
            _ => Err(not_implemented("copies from access points")),
        }
    }

    pub(super) async fn copy_object(&self, request: S3Request<CopyObjectInput>) -> Answer<CopyObjectOutput> {
        let (blobs, headers, input) = (&self.blobs, request.headers, request.input);
        let is_itself = match &input.copy_source {
            CopySource::Bucket { bucket, key, version_id: None } => **bucket == input.bucket && **key == input.key,
            _ => false,
        };
        let mut source = self.copy_source(input.copy_source, &headers).await?;
        let (given, algorithm) = (attributes(&headers, input.metadata)?, Promised::by(&headers)?.algorithm);
        let (new_metadata, new_tags) =
            (replaces(&headers, "x-amz-metadata-directive")?, replaces(&headers, "x-amz-tagging-directive")?);
        if is_itself && !new_metadata && algorithm.is_none() && input.storage_class.is_none() {
            return Err(s3_error!(InvalidRequest, "An object can be copied onto itself only to change its metadata."));
        }
        self.prepare_for(given.access, &input.bucket).await?;
        let summed = match algorithm {
            Some(algorithm) => source.sum(algorithm).await?,
            None => None,
        };
        let is_stranger = source.bucket.is_stranger;
        let copied = Mutex::new(None);
        let edit = |original: &BlobInfo, copy: &mut Attributes| {
            (*copied.lock(), copy.lock) = (original.summary.version, given.lock);
            if new_metadata {
                copy.properties = Properties { content_md5: copy.properties.content_md5, ..given.properties.clone() };
                copy.metadata.clone_from(&given.metadata);
            }
            // Tags are not public.
            if new_tags || is_stranger {
                copy.tags = if new_tags { given.tags.clone() } else { Vec::new() };
            }
            (copy.access, copy.checksum) = (given.access, summed.clone().or(copy.checksum.take()));
        };
        let from = blobs::CopySource {
            blobs: &source.bucket.blobs,
            key: &source.key,
            snapshot: None,
            conditions: source.conditions,
        };
        let summary = blobs.copy(&input.key, from, tag_conditions(&headers), edit).await.map_err(refused)?;
        let (e_tag, last_modified, checksum_type) =
            (etag(&summary), time(summary.modified), summed.as_ref().map(type_of));
        let result = with_checksum!(
            summed.as_ref(),
            CopyObjectResult { e_tag, last_modified, checksum_type, ..Default::default() }
        );
        Ok(S3Response::new(CopyObjectOutput {
            copy_object_result: Some(result),
            version_id: written(&summary),
            copy_source_version_id: spelled(copied.into_inner()),
            ..CopyObjectOutput::default()
        }))
    }

    /// The bytes pass through here, since a part's ETag is their MD5.
    pub(super) async fn upload_part_copy(
        &self,
        request: S3Request<UploadPartCopyInput>,
    ) -> Answer<UploadPartCopyOutput> {
        let (blobs, headers, input) = (&self.blobs, request.headers, request.input);
        let place = (upload_id(&input.upload_id)?, part_number(input.part_number)?);
        let promised = expect_checksum(blobs, &input.key, place.0, Promised::default()).await?;
        let source = self.copy_source(input.copy_source, &headers).await?;
        let wanted = match input.copy_source_range.as_deref().map(Range::parse) {
            None => Portion::All,
            Some(Ok(range @ Range::Int { last: Some(_), .. })) => portion(range),
            Some(_) => return Err(s3_error!(InvalidArgument, "The range of a source has the form bytes=FIRST-LAST.")),
        };
        let reading = source.bucket.blobs.read(&source.key, None, source.conditions, wanted).await.map_err(refused)?;
        if matches!(wanted, Portion::Between { last: Some(last), .. } if last >= reading.range.end) {
            return Err(s3_error!(InvalidArgument, "The source has only {} bytes.", reading.info.summary.size));
        }
        if reading.range.end - reading.range.start > MAX_BODY_BYTES {
            return Err(s3_error!(EntityTooLarge, "A part holds at most 5 GiB."));
        }
        let copy_source_version_id = spelled(reading.info.summary.version);
        let (body, checksum) = promised.receive(blobs, reading.content.map_err(failed), MAX_BODY_BYTES, None).await?;
        let summary = blobs.put_part(&input.key, place, body, checksum.clone()).await.map_err(refused)?;
        let result =
            CopyPartResult { e_tag: etag(&summary), last_modified: time(summary.modified), ..Default::default() };
        let copy_part_result = Some(with_checksum!(checksum.as_ref(), result));
        Ok(S3Response::new(UploadPartCopyOutput {
            copy_part_result,
            copy_source_version_id,
            ..UploadPartCopyOutput::default()
        }))
    }
}
