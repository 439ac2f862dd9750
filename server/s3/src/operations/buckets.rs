//! Buckets as wholes.

use s3s::dto::{self, *};
use s3s::{S3Request, S3Response, s3_error};
use wasctl_objects::blobs::{Conditions, ContainerInfo, ContainerUpdate, Public, RulesUpdate, Versioning};

use super::{Answer, acl};
use crate::attributes::{is_true, time};
use crate::bucket::{Bucket, name_taken};
use crate::errors::{failed, not_implemented, refused};

const PAGE_BUCKETS: i32 = 10_000;

impl Bucket {
    /// Changes the settings of the bucket of this name, and answers with nothing.
    pub(super) async fn configure<T: Default>(&self, name: &str, update: ContainerUpdate) -> Answer<T> {
        if update.cors.as_ref().is_some_and(|rules| !rules.is_empty()) || update.public == Some(Public::Keys) {
            self.prepare_for_strangers(name).await?;
        }
        self.blobs.update_container(update, Conditions::default()).await.map_err(refused)?;
        Ok(S3Response::new(T::default()))
    }

    /// The endpoint decides where a bucket is, so any region will do.
    pub(super) async fn create_bucket(&self, request: S3Request<CreateBucketInput>) -> Answer<CreateBucketOutput> {
        let (headers, input) = (request.headers, request.input);
        let public = acl::of_bucket(&headers)?;
        if input.create_bucket_configuration.is_some_and(|asked| asked.bucket.is_some() || asked.location.is_some()) {
            return Err(not_implemented("directory buckets"));
        }
        let (opens, locks) = (public != Public::Nothing, is_true(&headers, "x-amz-bucket-object-lock-enabled"));
        if opens || locks {
            self.holder.permit_governing().map_err(failed)?;
        }
        if opens
            && let Some(holder) = self.front_end.objects().name_holder(&input.bucket).await.map_err(failed)?
            && holder != self.account().id
        {
            return Err(name_taken(&input.bucket));
        }
        self.blobs.create_container(Vec::new(), public).await.map_err(refused)?;
        if locks {
            let update = RulesUpdate { versioning: Some(Versioning::Enabled), object_lock: true, ..Default::default() };
            self.blobs.set_rules(update).await.map_err(refused)?;
        }
        if opens {
            self.prepare_for_strangers(&input.bucket).await?;
        }
        Ok(S3Response::new(CreateBucketOutput { location: Some(format!("/{}", input.bucket)) }))
    }

    pub(super) async fn head_bucket(&self, request: S3Request<HeadBucketInput>) -> Answer<HeadBucketOutput> {
        self.permit_listing()?;
        self.settings().await?;
        let bucket_region = request.region.map(|region| region.as_str().into());
        Ok(S3Response::new(HeadBucketOutput { bucket_region, ..HeadBucketOutput::default() }))
    }

    pub(super) async fn delete_bucket(&self, _: S3Request<DeleteBucketInput>) -> Answer<DeleteBucketOutput> {
        self.blobs.delete_container(false, Conditions::default()).await.map_err(refused)?;
        Ok(S3Response::new(DeleteBucketOutput::default()))
    }

    pub(super) async fn list_buckets(&self, request: S3Request<ListBucketsInput>) -> Answer<ListBucketsOutput> {
        let (account, input) = (self.account(), request.input);
        let limit = match input.max_buckets.unwrap_or(PAGE_BUCKETS) {
            limit @ 1..=PAGE_BUCKETS => limit as usize,
            _ => return Err(s3_error!(InvalidArgument, "max-buckets is 1 to {PAGE_BUCKETS}.")),
        };
        let (prefix, from) =
            (input.prefix.as_deref().unwrap_or_default(), input.continuation_token.unwrap_or_default());
        let (containers, next) =
            self.front_end.objects().containers(account.id, prefix, &from, limit).await.map_err(failed)?;
        let bucket = |container: ContainerInfo| dto::Bucket {
            name: Some(container.name),
            creation_date: time(container.created),
            bucket_region: None,
        };
        let (buckets, owner) = (Some(containers.into_iter().map(bucket).collect()), Some(acl::owner(account)));
        Ok(S3Response::new(ListBucketsOutput { buckets, owner, continuation_token: next, prefix: input.prefix }))
    }

    /// A signature for any region is taken, so clients are told to go on with the one that they used.
    pub(super) async fn get_bucket_location(
        &self,
        request: S3Request<GetBucketLocationInput>,
    ) -> Answer<GetBucketLocationOutput> {
        self.settings().await?;
        let region = request.region.map(|region| region.as_str().to_owned()).filter(|region| region != "us-east-1");
        Ok(S3Response::new(GetBucketLocationOutput { location_constraint: region.map(Into::into) }))
    }
}
