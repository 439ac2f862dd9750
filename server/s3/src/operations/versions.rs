//! Versioning, and the ids of versions.

use http::HeaderMap;
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{Conditions, RulesUpdate, Summary, Version, VersionId, Versioning};

use super::Answer;
use crate::attributes::set;
use crate::bucket::Bucket;
use crate::errors::{not_implemented, refused};

pub(crate) fn version_id(text: Option<&str>) -> S3Result<Option<VersionId>> {
    let parse = |text| VersionId::parse(text).ok_or_else(|| s3_error!(InvalidArgument, "No version has such an id."));
    text.map(parse).transpose()
}

/// For a call that asks nothing but which version it is about.
pub(crate) fn of_version(text: Option<&str>) -> S3Result<Conditions> {
    version_id(text).map(Conditions::of_version)
}

pub(crate) fn spelled(version: Option<Version>) -> Option<String> {
    version.map(|version| version.id().to_string())
}

/// A write does not name the null version.
pub(crate) fn written(summary: &Summary) -> Option<String> {
    spelled(summary.version.filter(|version| !version.is_null))
}

pub(crate) fn set_version(headers: &mut HeaderMap, id: Option<String>) {
    id.into_iter().for_each(|id| set(headers, "x-amz-version-id", id));
}

impl Bucket {
    pub(super) async fn get_bucket_versioning(
        &self,
        _: S3Request<GetBucketVersioningInput>,
    ) -> Answer<GetBucketVersioningOutput> {
        let status = match self.settings().await?.rules.versioning {
            Versioning::Off => None,
            Versioning::Enabled => Some(BucketVersioningStatus::ENABLED),
            Versioning::Suspended => Some(BucketVersioningStatus::SUSPENDED),
        };
        let status = status.map(BucketVersioningStatus::from_static);
        Ok(S3Response::new(GetBucketVersioningOutput { status, mfa_delete: None }))
    }

    pub(super) async fn put_bucket_versioning(
        &self,
        request: S3Request<PutBucketVersioningInput>,
    ) -> Answer<PutBucketVersioningOutput> {
        let asked = request.input.versioning_configuration;
        if asked.mfa_delete.is_some_and(|mfa| mfa.as_str() != MFADelete::DISABLED) {
            return Err(not_implemented("MFA delete"));
        }
        let versioning = Some(match asked.status.as_ref().map(BucketVersioningStatus::as_str) {
            Some(BucketVersioningStatus::ENABLED) => Versioning::Enabled,
            Some(BucketVersioningStatus::SUSPENDED) => Versioning::Suspended,
            _ => return Err(s3_error!(MalformedXML, "The status is Enabled or Suspended.")),
        });
        self.blobs.set_rules(RulesUpdate { versioning, ..RulesUpdate::default() }).await.map_err(refused)?;
        Ok(S3Response::new(PutBucketVersioningOutput::default()))
    }
}
