//! The operations that there are, with what each counts as and who may ask for it. Each is a method of the [`Bucket`]
//! that its request was admitted to. `s3s` answers any other with `NotImplemented`.

pub(crate) mod acl;
mod buckets;
mod copies;
pub(crate) mod cors;
pub(crate) mod forms;
mod listing;
pub(crate) mod locks;
mod multipart;
mod objects;
pub(crate) mod tags;
pub(crate) mod versions;

use s3s::dto::*;
use s3s::{S3, S3Request, S3Response, S3Result};
use wasctl_frontend::Class;

use crate::bucket::Bucket;

type Answer<T> = S3Result<S3Response<T>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    /// Also strangers, as far as the bucket is open to them.
    Anyone,
    /// Any key that reaches the bucket.
    Signer,
    /// Only a key of the whole account; see [`wasctl_frontend::Holder::permit_governing`].
    Governor,
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub(crate) name: &'static str,
    pub(crate) class: Class,
    pub(crate) audience: Audience,
}

impl Operation {
    /// By the name that `s3s` gives it.
    pub(crate) fn named(name: &str) -> Self {
        if let Some(known) = OPERATIONS.iter().find(|known| known.name == name) {
            return *known;
        }
        let is_read = ["Get", "Head", "List"].iter().any(|verb| name.starts_with(verb));
        Self { name: "Other", class: if is_read { Class::Read } else { Class::Write }, audience: Audience::Signer }
    }
}

/// The name of an operation, from that of the type of its input.
const fn name_of(input: &'static str) -> &'static str {
    input.split_at(input.len() - "Input".len()).0
}

pub(crate) struct Operations;

macro_rules! operations {
    ($($class:ident $audience:ident $method:ident($input:ident) -> $output:ident;)*) => {
        const OPERATIONS: &[Operation] = &[$(
            Operation { name: name_of(stringify!($input)), class: Class::$class, audience: Audience::$audience },
        )*];

        #[async_trait::async_trait]
        impl S3 for Operations {$(
            async fn $method(&self, mut request: S3Request<$input>) -> Answer<$output> {
                Bucket::of(&mut request)?.$method(request).await
            }
        )*}
    };
}

operations! {
    List Signer list_buckets(ListBucketsInput) -> ListBucketsOutput;
    Write Signer create_bucket(CreateBucketInput) -> CreateBucketOutput;
    Read Anyone head_bucket(HeadBucketInput) -> HeadBucketOutput;
    Delete Governor delete_bucket(DeleteBucketInput) -> DeleteBucketOutput;
    Read Signer get_bucket_location(GetBucketLocationInput) -> GetBucketLocationOutput;
    Read Signer get_bucket_versioning(GetBucketVersioningInput) -> GetBucketVersioningOutput;
    Write Governor put_bucket_versioning(PutBucketVersioningInput) -> PutBucketVersioningOutput;
    Read Signer get_object_lock_configuration(GetObjectLockConfigurationInput) -> GetObjectLockConfigurationOutput;
    Write Governor put_object_lock_configuration(PutObjectLockConfigurationInput) -> PutObjectLockConfigurationOutput;
    Read Signer get_bucket_acl(GetBucketAclInput) -> GetBucketAclOutput;
    Write Governor put_bucket_acl(PutBucketAclInput) -> PutBucketAclOutput;
    Read Signer get_bucket_cors(GetBucketCorsInput) -> GetBucketCorsOutput;
    Write Governor put_bucket_cors(PutBucketCorsInput) -> PutBucketCorsOutput;
    Write Governor delete_bucket_cors(DeleteBucketCorsInput) -> DeleteBucketCorsOutput;
    Read Signer get_bucket_tagging(GetBucketTaggingInput) -> GetBucketTaggingOutput;
    Write Governor put_bucket_tagging(PutBucketTaggingInput) -> PutBucketTaggingOutput;
    Write Governor delete_bucket_tagging(DeleteBucketTaggingInput) -> DeleteBucketTaggingOutput;
    List Anyone list_objects(ListObjectsInput) -> ListObjectsOutput;
    List Anyone list_objects_v2(ListObjectsV2Input) -> ListObjectsV2Output;
    List Signer list_object_versions(ListObjectVersionsInput) -> ListObjectVersionsOutput;
    Write Signer put_object(PutObjectInput) -> PutObjectOutput;
    Read Anyone get_object(GetObjectInput) -> GetObjectOutput;
    Read Anyone head_object(HeadObjectInput) -> HeadObjectOutput;
    Read Signer get_object_attributes(GetObjectAttributesInput) -> GetObjectAttributesOutput;
    Write Signer copy_object(CopyObjectInput) -> CopyObjectOutput;
    Delete Signer delete_object(DeleteObjectInput) -> DeleteObjectOutput;
    Delete Signer delete_objects(DeleteObjectsInput) -> DeleteObjectsOutput;
    Read Signer get_object_acl(GetObjectAclInput) -> GetObjectAclOutput;
    Write Signer put_object_acl(PutObjectAclInput) -> PutObjectAclOutput;
    Read Signer get_object_tagging(GetObjectTaggingInput) -> GetObjectTaggingOutput;
    Write Signer put_object_tagging(PutObjectTaggingInput) -> PutObjectTaggingOutput;
    Write Signer delete_object_tagging(DeleteObjectTaggingInput) -> DeleteObjectTaggingOutput;
    Read Signer get_object_retention(GetObjectRetentionInput) -> GetObjectRetentionOutput;
    Write Signer put_object_retention(PutObjectRetentionInput) -> PutObjectRetentionOutput;
    Read Signer get_object_legal_hold(GetObjectLegalHoldInput) -> GetObjectLegalHoldOutput;
    Write Signer put_object_legal_hold(PutObjectLegalHoldInput) -> PutObjectLegalHoldOutput;
    Write Signer create_multipart_upload(CreateMultipartUploadInput) -> CreateMultipartUploadOutput;
    Write Signer upload_part(UploadPartInput) -> UploadPartOutput;
    Write Signer upload_part_copy(UploadPartCopyInput) -> UploadPartCopyOutput;
    Write Signer complete_multipart_upload(CompleteMultipartUploadInput) -> CompleteMultipartUploadOutput;
    Delete Signer abort_multipart_upload(AbortMultipartUploadInput) -> AbortMultipartUploadOutput;
    List Signer list_parts(ListPartsInput) -> ListPartsOutput;
    List Signer list_multipart_uploads(ListMultipartUploadsInput) -> ListMultipartUploadsOutput;
}
