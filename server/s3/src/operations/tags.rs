//! The tags of objects and of buckets.

use http::HeaderMap;
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{ContainerUpdate, Pairs, Update};

use super::Answer;
use super::versions::{of_version, spelled};
use crate::attributes::text;
use crate::bucket::Bucket;
use crate::errors::refused;
use crate::screening::pairs;

const MOST_OF_AN_OBJECT: usize = 10;
const MOST_OF_A_BUCKET: usize = 50;
const MAX_KEY_LETTERS: usize = 128;
const MAX_VALUE_LETTERS: usize = 256;

fn checked(mut tags: Pairs, most: usize) -> S3Result<Pairs> {
    let fits = |text: &str, most| text.chars().count() <= most && !text.contains(char::is_control);
    tags.sort();
    let are_distinct = tags.is_sorted_by(|one, next| one.0 < next.0);
    if tags.len() <= most
        && are_distinct
        && tags
            .iter()
            .all(|(key, value)| !key.is_empty() && fits(key, MAX_KEY_LETTERS) && fits(value, MAX_VALUE_LETTERS))
    {
        return Ok(tags);
    }
    Err(s3_error!(
        InvalidTag,
        "Give at most {most} tags, with distinct keys of 1 to {MAX_KEY_LETTERS} characters and values of up to {MAX_VALUE_LETTERS}."
    ))
}

pub(crate) fn in_header(headers: &HeaderMap) -> S3Result<Pairs> {
    let header = text(headers, "x-amz-tagging").unwrap_or_default();
    checked(pairs(&header).map(|(key, value)| (key.into(), value.into())).collect(), MOST_OF_AN_OBJECT)
}

fn in_xml(tagging: Tagging, most: usize) -> S3Result<Pairs> {
    checked(
        tagging.tag_set.into_iter().map(|tag| (tag.key.unwrap_or_default(), tag.value.unwrap_or_default())).collect(),
        most,
    )
}

fn as_xml(tags: Pairs) -> Vec<Tag> {
    tags.into_iter().map(|(key, value)| Tag { key: Some(key), value: Some(value) }).collect()
}

impl Bucket {
    /// Gives the id of the version.
    async fn tag(&self, key: &str, version: Option<&str>, tags: Pairs) -> S3Result<Option<String>> {
        let update = Update { tags: Some(tags), ..Update::default() };
        Ok(spelled(self.blobs.update(key, update, of_version(version)?).await.map_err(refused)?.version))
    }

    pub(super) async fn get_object_tagging(
        &self,
        request: S3Request<GetObjectTaggingInput>,
    ) -> Answer<GetObjectTaggingOutput> {
        let conditions = of_version(request.input.version_id.as_deref())?;
        let blob = self.blobs.info(&request.input.key, None, conditions).await.map_err(refused)?;
        Ok(S3Response::new(GetObjectTaggingOutput {
            tag_set: as_xml(blob.attributes.tags),
            version_id: spelled(blob.summary.version),
        }))
    }

    pub(super) async fn put_object_tagging(
        &self,
        request: S3Request<PutObjectTaggingInput>,
    ) -> Answer<PutObjectTaggingOutput> {
        let input = request.input;
        let version_id =
            self.tag(&input.key, input.version_id.as_deref(), in_xml(input.tagging, MOST_OF_AN_OBJECT)?).await?;
        Ok(S3Response::new(PutObjectTaggingOutput { version_id }))
    }

    pub(super) async fn delete_object_tagging(
        &self,
        request: S3Request<DeleteObjectTaggingInput>,
    ) -> Answer<DeleteObjectTaggingOutput> {
        let version_id = self.tag(&request.input.key, request.input.version_id.as_deref(), Pairs::new()).await?;
        Ok(S3Response::new(DeleteObjectTaggingOutput { version_id }))
    }

    pub(super) async fn get_bucket_tagging(
        &self,
        _: S3Request<GetBucketTaggingInput>,
    ) -> Answer<GetBucketTaggingOutput> {
        match self.settings().await?.tags {
            tags if tags.is_empty() => Err(s3_error!(NoSuchTagSet, "The bucket has no tags.")),
            tags => Ok(S3Response::new(GetBucketTaggingOutput { tag_set: as_xml(tags) })),
        }
    }

    pub(super) async fn put_bucket_tagging(
        &self,
        request: S3Request<PutBucketTaggingInput>,
    ) -> Answer<PutBucketTaggingOutput> {
        let update =
            ContainerUpdate { tags: Some(in_xml(request.input.tagging, MOST_OF_A_BUCKET)?), ..Default::default() };
        self.configure(&request.input.bucket, update).await
    }

    pub(super) async fn delete_bucket_tagging(
        &self,
        request: S3Request<DeleteBucketTaggingInput>,
    ) -> Answer<DeleteBucketTaggingOutput> {
        let update = ContainerUpdate { tags: Some(Pairs::new()), ..Default::default() };
        self.configure(&request.input.bucket, update).await
    }
}
