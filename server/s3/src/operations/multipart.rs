//! Uploads in parts.

use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{
    self, BlobError, BlobInfo, Blobs, Conditions, Parts, Refusal, Summary, UploadId, tag_of_parts,
};

use super::Answer;
use super::acl::{initiator, owner};
use super::listing::{PAGE_ITEMS, limit};
use super::versions::written;
use crate::attributes::{attributes, etag, tag_conditions, time};
use crate::bucket::Bucket;
use crate::checksums::{Algorithm, Promised, combine, length, type_of, with_checksum};
use crate::errors::refused;

const MAX_PARTS: i32 = 10_000;
/// Of each part but the last.
const LEAST_PART_BYTES: u64 = 5 << 20;

pub(super) fn upload_id(text: &str) -> S3Result<UploadId> {
    text.parse().map(UploadId).map_err(|_| refused(Refusal::NoUpload.into()))
}

pub(super) fn part_number(number: i32) -> S3Result<u16> {
    match number {
        1..=MAX_PARTS => Ok(number as u16),
        _ => Err(s3_error!(InvalidArgument, "Parts are numbered from 1 to {MAX_PARTS}.")),
    }
}

/// Each part has the kind of checksum that its upload began with, if any. Also fails early if the upload has ended.
pub(super) async fn expect_checksum(
    blobs: &Blobs,
    key: &str,
    upload: UploadId,
    mut promised: Promised,
) -> S3Result<Promised> {
    if let Some(checksum) = blobs.parts(key, upload, 0, 0).await.map_err(refused)?.attributes.checksum {
        promised.expect(Algorithm::named(&checksum.algorithm)?)?;
    }
    Ok(promised)
}

async fn all_parts(blobs: &Blobs, key: &str, upload: UploadId) -> Result<Parts, BlobError> {
    let mut all = blobs.parts(key, upload, 0, PAGE_ITEMS).await?;
    while let Some(last) = all.parts.last().filter(|_| all.more) {
        let page = blobs.parts(key, upload, last.number, PAGE_ITEMS).await?;
        all.parts.extend(page.parts);
        all.more = page.more;
    }
    Ok(all)
}

/// The parts that a client has named, out of those that it uploaded.
fn choose(named: &[CompletedPart], uploaded: &[blobs::Part]) -> S3Result<Vec<blobs::Part>> {
    if !named.is_sorted_by(|one, next| one.part_number < next.part_number) {
        return Err(s3_error!(InvalidPartOrder, "The parts have to be in the order of their numbers."));
    }
    let find = |named: &CompletedPart| {
        let part =
            &uploaded[uploaded.binary_search_by_key(&named.part_number, |part| Some(part.number.into())).ok()?];
        let sums = [
            &named.checksum_crc32,
            &named.checksum_crc32c,
            &named.checksum_crc64nvme,
            &named.checksum_sha1,
            &named.checksum_sha256,
        ];
        let is_its = |sum: &String| part.checksum.as_ref().is_some_and(|own| own.value == *sum);
        (named.e_tag.as_ref()?.value().eq_ignore_ascii_case(&hex::encode(part.md5))
            && sums.into_iter().flatten().all(is_its))
        .then(|| part.clone())
    };
    let missing = |named: &CompletedPart| {
        s3_error!(
            InvalidPart,
            "There is no part {} with this ETag and checksum.",
            named.part_number.unwrap_or_default()
        )
    };
    let parts = named.iter().map(|named| find(named).ok_or_else(|| missing(named))).collect::<S3Result<Vec<_>>>()?;
    match parts.iter().rev().skip(1).find(|part| part.size < LEAST_PART_BYTES) {
        Some(part) => Err(s3_error!(EntityTooSmall, "Part {} is under 5 MiB, and is not the last.", part.number)),
        None => Ok(parts),
    }
}

async fn complete(
    blobs: &Blobs,
    input: &CompleteMultipartUploadInput,
    headers: &http::HeaderMap,
) -> S3Result<(Summary, Option<blobs::Checksum>)> {
    let named =
        input.multipart_upload.as_ref().and_then(|upload| upload.parts.as_ref()).filter(|parts| !parts.is_empty());
    let named = named.ok_or_else(|| s3_error!(MalformedXML, "An upload needs at least one part."))?;
    let (upload, mut promised) = (upload_id(&input.upload_id)?, Promised::by(headers)?);
    let Parts { mut attributes, parts, .. } = all_parts(blobs, &input.key, upload).await.map_err(refused)?;
    let parts = choose(named, &parts)?;
    if input.mpu_object_size.is_some_and(|size| size as u64 != parts.iter().map(|part| part.size).sum::<u64>()) {
        return Err(s3_error!(InvalidRequest, "The parts do not add up to x-amz-mp-object-size."));
    }
    let wanted = match attributes.checksum.take() {
        Some(begun) => promised.expect(Algorithm::named(&begun.algorithm)?).map(|()| Some(begun))?,
        None => promised.algorithm.map(|algorithm| algorithm.for_upload(headers)).transpose()?,
    };
    let checksum = wanted.map(|wanted| combine(wanted, &parts)).transpose()?;
    if let Some(checksum) = &checksum {
        let is_other =
            |value: &String| ![Some(&*checksum.value), checksum.value.split('-').next()].contains(&Some(value));
        if promised.value.as_ref().is_some_and(is_other)
            || input.checksum_type.as_ref().is_some_and(|kind| *kind != type_of(checksum))
        {
            return Err(s3_error!(BadDigest, "The parts do not match the {} of the whole.", checksum.algorithm));
        }
    }
    attributes.checksum.clone_from(&checksum);
    let summary = blobs.complete_upload(&input.key, (upload, &parts), attributes, tag_conditions(headers)).await;
    Ok((summary.map_err(refused)?, checksum))
}

/// Whether the blob is what this very list of parts has made.
fn is_made_by(blob: &BlobInfo, input: &CompleteMultipartUploadInput) -> bool {
    let named = input.multipart_upload.iter().flat_map(|upload| upload.parts.iter().flatten());
    let digests: Option<Vec<[u8; 16]>> =
        named.map(|part| hex::FromHex::from_hex(part.e_tag.as_ref()?.value()).ok()).collect();
    blob.upload.is_some_and(|upload| upload.0.to_string() == input.upload_id)
        && digests.is_some_and(|digests| tag_of_parts(&digests) == blob.summary.content_tag)
}

impl Bucket {
    pub(super) async fn create_multipart_upload(
        &self,
        request: S3Request<CreateMultipartUploadInput>,
    ) -> Answer<CreateMultipartUploadOutput> {
        let (headers, input) = (request.headers, request.input);
        let checksum = Promised::by(&headers)?.algorithm.map(|algorithm| algorithm.for_upload(&headers)).transpose()?;
        let attributes = blobs::Attributes { checksum: checksum.clone(), ..attributes(&headers, input.metadata)? };
        self.prepare_for(attributes.access, &input.bucket).await?;
        let upload = self.blobs.begin_upload(&input.key, attributes).await.map_err(refused)?;
        Ok(S3Response::new(CreateMultipartUploadOutput {
            bucket: Some(input.bucket),
            key: Some(input.key),
            upload_id: Some(upload.0.to_string()),
            checksum_type: checksum.as_ref().map(type_of),
            checksum_algorithm: checksum.map(|checksum| checksum.algorithm.into()),
            ..CreateMultipartUploadOutput::default()
        }))
    }

    pub(super) async fn upload_part(&self, request: S3Request<UploadPartInput>) -> Answer<UploadPartOutput> {
        let blobs = &self.blobs;
        let (headers, input) = (request.headers, request.input);
        let place = (upload_id(&input.upload_id)?, part_number(input.part_number)?);
        let promised = expect_checksum(blobs, &input.key, place.0, Promised::by(&headers)?).await?;
        let (body, checksum) =
            promised.receive_body(blobs, (input.body, length(&headers)), request.trailing_headers).await?;
        let summary = blobs.put_part(&input.key, place, body, checksum.clone()).await.map_err(refused)?;
        Ok(S3Response::new(with_checksum!(
            checksum.as_ref(),
            UploadPartOutput { e_tag: etag(&summary), ..Default::default() }
        )))
    }

    pub(super) async fn complete_multipart_upload(
        &self,
        request: S3Request<CompleteMultipartUploadInput>,
    ) -> Answer<CompleteMultipartUploadOutput> {
        let (headers, input) = (request.headers, request.input);
        let blobs = &self.blobs;
        let (summary, checksum) = match complete(blobs, &input, &headers).await {
            Ok(completed) => completed,
            // The client may be trying again, having missed the answer.
            Err(error) => match blobs.info(&input.key, None, Conditions::default()).await {
                Ok(blob) if is_made_by(&blob, &input) => (blob.summary, blob.attributes.checksum),
                _ => return Err(error),
            },
        };
        let output = CompleteMultipartUploadOutput {
            location: Some(request.uri.path().into()),
            version_id: written(&summary),
            bucket: Some(input.bucket),
            key: Some(input.key),
            e_tag: etag(&summary),
            checksum_type: checksum.as_ref().map(type_of),
            ..CompleteMultipartUploadOutput::default()
        };
        Ok(S3Response::new(with_checksum!(checksum.as_ref(), output)))
    }

    pub(super) async fn abort_multipart_upload(
        &self,
        request: S3Request<AbortMultipartUploadInput>,
    ) -> Answer<AbortMultipartUploadOutput> {
        self.blobs.abort_upload(&request.input.key, upload_id(&request.input.upload_id)?).await.map_err(refused)?;
        Ok(S3Response::new(AbortMultipartUploadOutput::default()))
    }

    pub(super) async fn list_parts(&self, request: S3Request<ListPartsInput>) -> Answer<ListPartsOutput> {
        let (account, input) = (self.account(), request.input);
        let (after, limit) = (input.part_number_marker.unwrap_or(0).clamp(0, MAX_PARTS), limit(input.max_parts)?);
        let page =
            self.blobs.parts(&input.key, upload_id(&input.upload_id)?, after as u16, limit).await.map_err(refused)?;
        let listed = |part: &blobs::Part| {
            let (e_tag, last_modified) = (Some(ETag::Strong(hex::encode(part.md5))), time(part.modified));
            let (part_number, size) = (Some(part.number.into()), Some(part.size as i64));
            with_checksum!(part.checksum.as_ref(), Part { e_tag, last_modified, part_number, size, ..Part::default() })
        };
        Ok(S3Response::new(ListPartsOutput {
            bucket: Some(input.bucket),
            key: Some(input.key),
            upload_id: Some(input.upload_id),
            checksum_type: page.attributes.checksum.as_ref().map(type_of),
            checksum_algorithm: page.attributes.checksum.map(|checksum| checksum.algorithm.into()),
            initiator: Some(initiator(account)),
            owner: Some(owner(account)),
            storage_class: Some(StorageClass::from_static(StorageClass::STANDARD)),
            max_parts: Some(limit as i32),
            part_number_marker: Some(after),
            next_part_number_marker: Some(page.parts.last().map_or(after, |last| last.number.into())),
            is_truncated: Some(page.more),
            parts: Some(page.parts.iter().map(listed).collect()),
            ..ListPartsOutput::default()
        }))
    }
}
