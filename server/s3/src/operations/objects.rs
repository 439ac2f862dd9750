//! Puts, gets and deletes.

use std::ops::Range;

use futures::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_RANGE, IF_RANGE};
use http::{HeaderMap, StatusCode};
use s3s::dto::{self, *};
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_frontend::rest::{content_range, read_range};
use wasctl_http::streamed;
use wasctl_objects::blobs::{
    self, Attributes, BlobError, BlobInfo, Blobs, Body, Conditions, Deleted, Deletion, Lock, Portion, Reading, Refusal,
};

use super::Answer;
use super::locks::bypasses;
use super::multipart::part_number;
use super::versions::{set_version, spelled, version_id, written};
use crate::attributes::{
    PROPERTIES, attributes, conditions, describe, etag, set, set_etag, tag_conditions, text, time,
};
use crate::bucket::Bucket;
use crate::checksums::{Promised, length, set_checksum, type_of, with_checksum};
use crate::errors::{custom, not_implemented, not_read, refused};
use crate::screening::{pairs, parameter};

const MOST_DELETED: usize = 1000;
const DELETED_AT_ONCE: usize = 32;

/// What a get or a head asks for.
struct Read {
    is_stranger: bool,
    conditions: Conditions,
    portion: Portion,
    wants_checksum: bool,
    overrides: HeaderMap,
}

impl Read {
    fn answer(self, mut blob: BlobInfo, range: Range<u64>) -> (HeaderMap, Option<Metadata>) {
        if self.is_stranger {
            blob.attributes.lock = Lock::default();
        }
        let (size, parts, checksum) = (blob.summary.size, blob.parts, blob.attributes.checksum.take());
        let (mut headers, metadata) = describe(blob);
        headers.insert(CONTENT_LENGTH, (range.end - range.start).into());
        if self.portion != Portion::All && !range.is_empty() {
            set(&mut headers, CONTENT_RANGE, content_range(range.clone(), size));
        }
        if matches!(self.portion, Portion::Part(_)) && parts > 0 {
            headers.insert("x-amz-mp-parts-count", parts.into());
        }
        if let Some(checksum) = checksum.filter(|_| self.wants_checksum && range == (0..size)) {
            set_checksum(&mut headers, &checksum);
        }
        headers.extend(self.overrides);
        (headers, metadata)
    }

    fn refusal(&self, error: BlobError) -> s3s::S3Error {
        match (error, self.portion) {
            (BlobError::Refused(Refusal::OutOfRange { .. }), Portion::Part(_)) => {
                custom("InvalidPartNumber", StatusCode::RANGE_NOT_SATISFIABLE, "The object has no such part.")
            }
            (error, _) => not_read(error),
        }
    }
}

pub(super) fn portion(range: dto::Range) -> Portion {
    match range {
        dto::Range::Int { first, last } => Portion::Between { first, last },
        dto::Range::Suffix { length } => Portion::Last(length),
    }
}

/// That there is nothing to delete is no error, unless a tag was to match.
async fn delete(blobs: &Blobs, key: &str, conditions: Conditions) -> S3Result<Deleted> {
    let must_exist = !conditions.if_match.is_empty();
    match blobs.delete(key, Deletion::Blob, conditions).await {
        Err(BlobError::Refused(Refusal::NoBlob | Refusal::NoVersion)) if !must_exist => Ok(Deleted::default()),
        outcome => outcome.map_err(refused),
    }
}

impl Bucket {
    /// Stores a body that has been checked. Gives the headers of the answer.
    pub(super) async fn put(
        &self,
        key: &str,
        (body, checksum): (Body, Option<blobs::Checksum>),
        mut attributes: Attributes,
        conditions: Conditions,
    ) -> S3Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        checksum.iter().for_each(|checksum| set_checksum(&mut headers, checksum));
        (attributes.checksum, attributes.properties.content_md5) = (checksum, Some(body.md5));
        let summary = self.blobs.put(key, body, attributes, conditions).await.map_err(refused)?;
        set_etag(&mut headers, &summary);
        set_version(&mut headers, written(&summary));
        Ok(headers)
    }

    pub(super) async fn put_object(&self, request: S3Request<PutObjectInput>) -> Answer<PutObjectOutput> {
        let (headers, input) = (request.headers, request.input);
        let attributes = attributes(&headers, input.metadata)?;
        self.prepare_for(attributes.access, &input.bucket).await?;
        let body = Promised::by(&headers)?
            .receive_body(&self.blobs, (input.body, length(&headers)), request.trailing_headers)
            .await?;
        let headers = self.put(&input.key, body, attributes, tag_conditions(&headers)).await?;
        Ok(S3Response::with_headers(PutObjectOutput::default(), headers))
    }

    fn read<T>(&self, request: &S3Request<T>, wanted: (Option<dto::Range>, Option<i32>)) -> S3Result<Read> {
        let portion = match wanted {
            (None, None) => Portion::All,
            (Some(range), None) => portion(range),
            (None, Some(number)) => Portion::Part(part_number(number)?.into()),
            (Some(_), Some(_)) => {
                return Err(s3_error!(InvalidRequest, "Ask for a range or for a part, not for both."));
            }
        };
        let mut overrides = HeaderMap::new();
        for (name, value) in pairs(request.uri.query().filter(|query| query.contains("response-")).unwrap_or_default())
        {
            if let Some(name) = PROPERTIES.into_iter().find(|known| name.strip_prefix("response-") == Some(known)) {
                set(&mut overrides, name, &*value);
            }
        }
        if !overrides.is_empty() && self.is_stranger {
            return Err(s3_error!(
                InvalidRequest,
                "Only a request that the owner signed can set the headers of its answer."
            ));
        }
        let wants_checksum =
            request.headers.get("x-amz-checksum-mode").is_some_and(|mode| mode == ChecksumMode::ENABLED);
        let version = version_id(parameter(&request.uri, "versionId").as_deref())?;
        Ok(Read {
            conditions: self.guard(Conditions { version, ..conditions(&request.headers, "") }),
            is_stranger: self.is_stranger,
            portion,
            wants_checksum,
            overrides,
        })
    }

    pub(super) async fn get_object(&self, request: S3Request<GetObjectInput>) -> Answer<GetObjectOutput> {
        let input = &request.input;
        let mut read = self.read(&request, (input.range, input.part_number))?;
        let (conditions, if_range) =
            (read.conditions.clone(), input.range.and_then(|_| text(&request.headers, IF_RANGE)));
        let reading = read_range(&self.blobs, &input.key, None, conditions, read.portion, if_range.as_deref()).await;
        let (Reading { info, range, content }, portion) = reading.map_err(|error| read.refusal(error))?;
        read.portion = portion;
        let (headers, metadata) = read.answer(info, range);
        let (body, content_range) = (s3s::Body::http_body_unsync(streamed(content)), text(&headers, CONTENT_RANGE));
        let output = GetObjectOutput { body: Some(body.into()), metadata, content_range, ..GetObjectOutput::default() };
        Ok(S3Response::with_headers(output, headers))
    }

    pub(super) async fn head_object(&self, request: S3Request<HeadObjectInput>) -> Answer<HeadObjectOutput> {
        let input = &request.input;
        let read = self.read(&request, (input.range, input.part_number))?;
        let (blobs, conditions) = (&self.blobs, read.conditions.clone());
        let found = match read.portion {
            Portion::All => blobs.info(&input.key, None, conditions).await.map(|info| (0..info.summary.size, info)),
            portion => blobs.measure(&input.key, None, conditions, portion).await.map(|(info, range)| (range, info)),
        };
        let (range, info) = found.map_err(|error| read.refusal(error))?;
        let (headers, metadata) = read.answer(info, range);
        Ok(S3Response::with_headers(HeadObjectOutput { metadata, ..HeadObjectOutput::default() }, headers))
    }

    pub(super) async fn get_object_attributes(
        &self,
        request: S3Request<GetObjectAttributesInput>,
    ) -> Answer<GetObjectAttributesOutput> {
        let input = &request.input;
        let asked =
            Conditions { version: version_id(input.version_id.as_deref())?, ..conditions(&request.headers, "") };
        let blob = self.blobs.info(&input.key, None, asked).await.map_err(not_read)?;
        let wants = |name| {
            input.object_attributes.iter().flat_map(|list| list.as_str().split(',')).any(|wanted| wanted.trim() == name)
        };
        let checksum = blob.attributes.checksum.as_ref().filter(|_| wants(ObjectAttributes::CHECKSUM));
        let parts = GetObjectAttributesParts { total_parts_count: Some(blob.parts as i32), ..Default::default() };
        Ok(S3Response::new(GetObjectAttributesOutput {
            checksum: checksum.map(|sum| {
                with_checksum!(checksum, Checksum { checksum_type: Some(type_of(sum)), ..Checksum::default() })
            }),
            e_tag: etag(&blob.summary).filter(|_| wants(ObjectAttributes::ETAG)),
            last_modified: time(blob.summary.modified),
            version_id: spelled(blob.summary.version),
            object_parts: (wants(ObjectAttributes::OBJECT_PARTS) && blob.parts > 0).then_some(parts),
            object_size: wants(ObjectAttributes::OBJECT_SIZE).then_some(blob.summary.size as i64),
            storage_class: wants(ObjectAttributes::STORAGE_CLASS)
                .then(|| StorageClass::from_static(StorageClass::STANDARD)),
            ..GetObjectAttributesOutput::default()
        }))
    }

    pub(super) async fn delete_object(&self, request: S3Request<DeleteObjectInput>) -> Answer<DeleteObjectOutput> {
        let (headers, input) = (request.headers, request.input);
        let (version, bypass) = (version_id(input.version_id.as_deref())?, bypasses(&headers));
        let deleted =
            delete(&self.blobs, &input.key, Conditions { version, bypass, ..tag_conditions(&headers) }).await?;
        let (delete_marker, version_id) = (deleted.is_marker.then_some(true), spelled(deleted.version));
        Ok(S3Response::new(DeleteObjectOutput { delete_marker, version_id, request_charged: None }))
    }

    pub(super) async fn delete_objects(&self, request: S3Request<DeleteObjectsInput>) -> Answer<DeleteObjectsOutput> {
        let blobs = &self.blobs;
        let bypass = bypasses(&request.headers);
        let Delete { objects, quiet } = request.input.delete;
        if !(1..=MOST_DELETED).contains(&objects.len()) {
            return Err(s3_error!(MalformedXML, "One request deletes 1 to {MOST_DELETED} objects."));
        }
        blobs.container(Conditions::default()).await.map_err(refused)?;
        let delete_one = |object: ObjectIdentifier| async move {
            let if_match = object.e_tag.iter().map(|tag| tag.value().into()).collect();
            let outcome = match version_id(object.version_id.as_deref()) {
                _ if object.size.is_some() || object.last_modified_time.is_some() => {
                    Err(not_implemented("deletes by size or time"))
                }
                Ok(version) => {
                    delete(blobs, &object.key, Conditions { if_match, version, bypass, ..Default::default() }).await
                }
                Err(error) => Err(error),
            };
            (Some(object.key), object.version_id, outcome)
        };
        let (mut deleted, mut errors) = (Vec::new(), Vec::new());
        for (key, version_id, outcome) in
            stream::iter(objects).map(delete_one).buffered(DELETED_AT_ONCE).collect::<Vec<_>>().await
        {
            match outcome {
                Ok(_) if quiet == Some(true) => {}
                Ok(Deleted { version, is_marker }) => {
                    let (delete_marker, marker) = (is_marker.then_some(true), version.filter(|_| is_marker));
                    deleted.push(DeletedObject {
                        key,
                        version_id,
                        delete_marker,
                        delete_marker_version_id: spelled(marker),
                    });
                }
                Err(error) => {
                    let (code, message) = (Some(error.code().as_str().into()), error.message().map(Into::into));
                    errors.push(dto::Error { code, key, message, version_id });
                }
            }
        }
        Ok(S3Response::new(DeleteObjectsOutput { deleted: Some(deleted), errors: Some(errors), ..Default::default() }))
    }
}
