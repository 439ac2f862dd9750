//! Whose bucket a request means, and whether it may use it.

use std::sync::Arc;

use async_trait::async_trait;
use s3s::auth::{Credentials, S3Auth, SecretKey};
use s3s::{S3Error, S3Result, s3_error};
use wasctl_frontend::{Class, Holder, Resource};
use wasctl_objects::AccountRecord;
use wasctl_objects::blobs::{BlobError, Blobs, Conditions, Refusal, Settings};
use wasctl_proto::{ErrorKind, Secret};

use crate::Buckets;
use crate::errors::{denied, failed, refused};

/// For a call that opens anything in `bucket` to strangers. They will ask for it by the name that the call has, so
/// that must not lead to another account.
pub(crate) async fn claim_name(blobs: &Blobs, bucket: &str, opens: bool) -> S3Result<()> {
    if !opens || bucket.contains('.') || Box::pin(blobs.claim_name()).await.map_err(refused)? {
        return Ok(());
    }
    Err(name_taken(bucket))
}

pub(crate) fn name_taken(bucket: &str) -> S3Error {
    s3_error!(
        BucketAlreadyExists,
        "To requests with no key, {bucket} is another account's bucket. Call yours ACCOUNT.{bucket}, here and in its URLs."
    )
}

/// A bucket's name may start with that of its account.
pub(crate) fn container_of<'a>(account: &AccountRecord, bucket: &'a str) -> &'a str {
    bucket
        .split_once('.')
        .filter(|(owner, name)| *owner == account.name && !name.is_empty())
        .map_or(bucket, |(_, name)| name)
}

/// A bucket that a request may read from, if its key allows.
#[derive(Clone)]
pub(crate) struct Readable {
    pub(crate) blobs: Blobs,
    pub(crate) holder: Holder,
    /// Absent for a stranger, who gets only the objects that are public.
    pub(crate) owner: Option<Arc<AccountRecord>>,
    may_list: bool,
}

impl Readable {
    pub(crate) fn guard(&self, conditions: Conditions) -> Conditions {
        Conditions { anonymous: self.owner.is_none(), ..conditions }
    }

    pub(crate) fn listable(self) -> S3Result<Self> {
        if self.may_list { Ok(self) } else { Err(denied()) }
    }
}

#[async_trait]
impl S3Auth for Buckets {
    async fn get_secret_key(&self, access_key: &str) -> S3Result<SecretKey> {
        Ok(self.key(access_key).await?.1.expose().into())
    }
}

impl Buckets {
    pub(crate) async fn key(&self, id: &str) -> S3Result<(Holder, Secret)> {
        self.front_end.access_key(id).await.map_err(|error| match error.kind {
            ErrorKind::Denied => s3_error!(
                InvalidAccessKeyId,
                "No account has this key, or it has been revoked; see `wasctl account env`."
            ),
            _ => failed(error),
        })
    }

    /// `s3s` has checked the signature.
    pub(crate) async fn holder(&self, credentials: Option<&Credentials>) -> S3Result<Holder> {
        Ok(self.key(&credentials.ok_or_else(denied)?.access_key).await?.0)
    }

    pub(crate) async fn signer(&self, credentials: Option<&Credentials>) -> S3Result<Arc<AccountRecord>> {
        Ok(self.holder(credentials).await?.account)
    }

    /// A bucket of the signer's account, which need not exist. Every call but a read starts here.
    pub(crate) async fn own(&self, credentials: Option<&Credentials>, bucket: &str) -> S3Result<Blobs> {
        Ok(self.bucket_of(&*self.signer(credentials).await?, bucket))
    }

    pub(crate) fn bucket_of(&self, account: &AccountRecord, bucket: &str) -> Blobs {
        self.front_end.blobs(account.id, container_of(account, bucket))
    }

    /// A bucket of the signer's, or else one that is open to strangers.
    pub(crate) async fn readable(&self, credentials: Option<&Credentials>, bucket: &str) -> S3Result<Readable> {
        if credentials.is_some() {
            let holder = self.holder(credentials).await?;
            if bucket.split_once('.').is_none_or(|(owner, _)| owner == holder.account.name) {
                let (blobs, owner) = (self.bucket_of(&holder.account, bucket), Some(holder.account.clone()));
                return Ok(Readable { blobs, holder, owner, may_list: true });
            }
        }
        match Box::pin(self.find(bucket, None)).await?.filter(|(_, settings)| settings.is_open()) {
            Some((account, settings)) => Ok(Readable {
                blobs: self.bucket_of(&account, bucket),
                holder: Holder::stranger(account),
                owner: None,
                may_list: settings.public.shows_keys(),
            }),
            None if credentials.is_some() => Err(refused(Refusal::NoContainer.into())),
            None => Err(denied()),
        }
    }

    /// The request was admitted for its own bucket only.
    pub(crate) async fn copyable(&self, credentials: Option<&Credentials>, bucket: &str) -> S3Result<Readable> {
        let source = self.readable(credentials, bucket).await?;
        let resource = Resource::Container(container_of(&source.holder.account, bucket).into());
        source.holder.permit(Class::Read, &resource).map_err(failed).map(|()| source)
    }

    /// The bucket in the account that its name starts with, or else in the one that is given, or else in the one
    /// that holds the name.
    pub(crate) async fn find(
        &self,
        bucket: &str,
        account: Option<Arc<AccountRecord>>,
    ) -> S3Result<Option<(Arc<AccountRecord>, Settings)>> {
        let found = match (bucket.split_once('.'), account) {
            (Some((owner, _)), _) => {
                self.front_end.account(owner).await.map(|own| own.standing.holds_latest().then_some(own))
            }
            (None, Some(account)) => Ok(Some(account)),
            (None, None) => match self.front_end.objects().name_holder(bucket).await.map_err(failed)? {
                Some(holder) => self.front_end.account_by_id(holder).await.map(Some),
                None => Ok(None),
            },
        };
        let found = found.or_else(|error| if error.kind == ErrorKind::Denied { Ok(None) } else { Err(failed(error)) });
        let Some(account) = found? else { return Ok(None) };
        match self.bucket_of(&account, bucket).container(Conditions::default()).await {
            Ok(container) => Ok(Some((account, container.settings))),
            Err(BlobError::Refused(_)) => Ok(None),
            Err(BlobError::Failed(error)) => Err(failed(error)),
        }
    }
}
