//! Buckets as wholes.

use s3s::auth::Credentials;
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::blobs::{Conditions, ContainerInfo, ContainerUpdate, Public, RulesUpdate, Settings, Versioning};

use crate::access::{claim_name, name_taken};
use crate::admission::opened;
use crate::attributes::{is_true, time};
use crate::errors::{failed, not_implemented, refused};
use crate::screening::headers;
use crate::{Buckets, acl};

const PAGE_BUCKETS: i32 = 10_000;

impl Buckets {
    pub(crate) async fn settings(&self, credentials: Option<&Credentials>, bucket: &str) -> S3Result<Settings> {
        Ok(self.own(credentials, bucket).await?.container(Conditions::default()).await.map_err(refused)?.settings)
    }

    /// Answers with nothing.
    pub(crate) async fn configure<T: Default>(
        &self,
        credentials: Option<&Credentials>,
        bucket: &str,
        update: ContainerUpdate,
    ) -> S3Result<S3Response<T>> {
        let blobs = self.own(credentials, bucket).await?;
        let has_rules = update.cors.as_ref().is_some_and(|rules| !rules.is_empty());
        claim_name(&blobs, bucket, has_rules || update.public == Some(Public::Keys)).await?;
        blobs.update_container(update, Conditions::default()).await.map_err(refused)?;
        Ok(S3Response::new(T::default()))
    }

    /// The endpoint decides where a bucket is, so any region will do.
    pub(crate) async fn create_bucket(
        &self,
        mut request: S3Request<CreateBucketInput>,
    ) -> S3Result<S3Response<CreateBucketOutput>> {
        let (headers, input) = (headers(&mut request), request.input);
        let public = acl::of_bucket(&headers)?;
        if input.create_bucket_configuration.is_some_and(|asked| asked.bucket.is_some() || asked.location.is_some()) {
            return Err(not_implemented("directory buckets"));
        }
        let (account, opens) = (self.signer(request.credentials.as_ref()).await?, public != Public::Nothing);
        let blobs = self.bucket_of(&account, &input.bucket);
        if opens
            && let Some(holder) = self.front_end.objects().name_holder(&input.bucket).await.map_err(failed)?
            && holder != account.id
        {
            return Err(name_taken(&input.bucket));
        }
        blobs.create_container(Vec::new(), public).await.map_err(refused)?;
        if is_true(&headers, "x-amz-bucket-object-lock-enabled") {
            let update = RulesUpdate { versioning: Some(Versioning::Enabled), object_lock: true, ..Default::default() };
            blobs.set_rules(update).await.map_err(refused)?;
        }
        claim_name(&blobs, &input.bucket, opens).await?;
        Ok(S3Response::new(CreateBucketOutput { location: Some(format!("/{}", input.bucket)) }))
    }

    pub(crate) async fn head_bucket(
        &self,
        request: S3Request<HeadBucketInput>,
    ) -> S3Result<S3Response<HeadBucketOutput>> {
        let bucket = opened(&request.extensions)?.listable()?;
        bucket.blobs.container(Conditions::default()).await.map_err(refused)?;
        let bucket_region = request.region.map(|region| region.as_str().into());
        Ok(S3Response::new(HeadBucketOutput { bucket_region, ..HeadBucketOutput::default() }))
    }

    pub(crate) async fn delete_bucket(
        &self,
        request: S3Request<DeleteBucketInput>,
    ) -> S3Result<S3Response<DeleteBucketOutput>> {
        let blobs = self.own(request.credentials.as_ref(), &request.input.bucket).await?;
        blobs.delete_container(false, Conditions::default()).await.map_err(refused)?;
        Ok(S3Response::new(DeleteBucketOutput::default()))
    }

    pub(crate) async fn list_buckets(
        &self,
        request: S3Request<ListBucketsInput>,
    ) -> S3Result<S3Response<ListBucketsOutput>> {
        let (account, input) = (self.signer(request.credentials.as_ref()).await?, request.input);
        let limit = match input.max_buckets.unwrap_or(PAGE_BUCKETS) {
            limit @ 1..=PAGE_BUCKETS => limit as usize,
            _ => return Err(s3_error!(InvalidArgument, "max-buckets is 1 to {PAGE_BUCKETS}.")),
        };
        let (prefix, from) =
            (input.prefix.as_deref().unwrap_or_default(), input.continuation_token.unwrap_or_default());
        let (containers, next) =
            self.front_end.objects().containers(account.id, prefix, &from, limit).await.map_err(failed)?;
        let bucket = |container: ContainerInfo| Bucket {
            name: Some(container.name),
            creation_date: time(container.created),
            bucket_region: None,
        };
        let (buckets, owner) = (Some(containers.into_iter().map(bucket).collect()), Some(acl::owner(&account)));
        Ok(S3Response::new(ListBucketsOutput { buckets, owner, continuation_token: next, prefix: input.prefix }))
    }

    /// A signature for any region is taken, so clients are told to go on with the one that they used.
    pub(crate) async fn get_bucket_location(
        &self,
        request: S3Request<GetBucketLocationInput>,
    ) -> S3Result<S3Response<GetBucketLocationOutput>> {
        self.settings(request.credentials.as_ref(), &request.input.bucket).await?;
        let region = request.region.map(|region| region.as_str().to_owned()).filter(|region| region != "us-east-1");
        Ok(S3Response::new(GetBucketLocationOutput { location_constraint: region.map(Into::into) }))
    }
}
