//! Admits a request whose signature has been checked, before any operation sees it.

use http::Extensions;
use s3s::auth::Credentials;
use s3s::{S3Result, s3_error};
use wasctl_frontend::{Ask, Class, Holder, HttpVisit, Resource};

use crate::access::{Readable, container_of};
use crate::errors::failed;
use crate::{Buckets, operations};

/// What a bucket that is open lets strangers ask for.
const PUBLIC_READS: [&str; 6] =
    ["GetObject", "HeadObject", "GetObjectAttributes", "HeadBucket", "ListObjects", "ListObjectsV2"];

fn class_of(operation: &str) -> Class {
    match operation {
        "DeleteObject" | "DeleteObjects" | "DeleteBucket" | "AbortMultipartUpload" => Class::Delete,
        _ if operation.starts_with("List") => Class::List,
        _ if operation.starts_with("Get") || operation.starts_with("Head") => Class::Read,
        _ => Class::Write,
    }
}

/// `bucket` is empty for the account as a whole.
pub(crate) async fn admit(visit: &HttpVisit, holder: &Holder, operation: &'static str, bucket: &str) -> S3Result<()> {
    let resource = match container_of(&holder.account, bucket) {
        "" => Resource::Account,
        name => Resource::Container(name.into()),
    };
    visit.admit(holder, Ask { operation, class: class_of(operation), resource }).await.map_err(failed)
}

/// The bucket of one of the [`PUBLIC_READS`].
pub(crate) fn opened(extensions: &Extensions) -> S3Result<Readable> {
    extensions.get().cloned().ok_or_else(|| s3_error!(InternalError, "The request has not been admitted."))
}

impl Buckets {
    /// A read of a public bucket counts for the bucket's owner. That yields the bucket, for [`opened`].
    pub(crate) async fn admit(
        &self,
        visit: &HttpVisit,
        credentials: Option<&Credentials>,
        operation: &str,
        bucket: &str,
    ) -> S3Result<Option<Readable>> {
        let operation = operations::known(operation);
        if !PUBLIC_READS.contains(&operation) {
            return admit(visit, &self.holder(credentials).await?, operation, bucket).await.map(|()| None);
        }
        let readable = self.readable(credentials, bucket).await?;
        admit(visit, &readable.holder, operation, bucket).await.map(|()| Some(readable))
    }
}
