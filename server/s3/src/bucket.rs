//! Whose bucket a request means. A name is one of the signer's account, unless it is `ACCOUNT.BUCKET`. To a request
//! with no key, a bare name means the bucket that first claimed it.

use std::sync::Arc;

use s3s::{S3Error, S3Result, s3_error};
use wasctl_frontend::{Class, FrontEnd, Holder, Resource};
use wasctl_objects::AccountRecord;
use wasctl_objects::blobs::{Access, BlobError, Blobs, Conditions, Refusal, Settings};
use wasctl_proto::ErrorKind;

use crate::errors::{denied, failed, refused};

/// A bucket, which need not exist, with who is asking. The operations are its methods.
#[derive(Clone)]
pub(crate) struct Bucket {
    pub(crate) front_end: Arc<FrontEnd>,
    pub(crate) blobs: Blobs,
    /// For a stranger, this is the bucket's account with no key.
    pub(crate) holder: Holder,
    /// A stranger gets only the objects that are public.
    pub(crate) is_stranger: bool,
    may_list: bool,
}

impl Bucket {
    /// One of the signer's account. `name` is empty for a request about the account as a whole.
    pub(crate) fn own(front_end: &Arc<FrontEnd>, holder: Holder, name: &str) -> Self {
        let blobs = blobs_of(front_end, &holder.account, name);
        Self { front_end: front_end.clone(), blobs, holder, is_stranger: false, may_list: true }
    }

    /// One of the signer's, or else one that is open to strangers.
    pub(crate) async fn readable(front_end: &Arc<FrontEnd>, signer: Option<Holder>, name: &str) -> S3Result<Self> {
        let is_signed = signer.is_some();
        let is_own = |holder: &Holder| owner_in(name).is_none_or(|owner| owner == holder.account.name);
        if let Some(holder) = signer.filter(is_own) {
            return Ok(Self::own(front_end, holder, name));
        }
        match Box::pin(find(front_end, name, None)).await?.filter(|(_, settings)| settings.is_open()) {
            Some((account, settings)) => {
                let bucket = Self::own(front_end, Holder::stranger(account), name);
                Ok(Self { is_stranger: true, may_list: settings.public.shows_keys(), ..bucket })
            }
            None if is_signed => Err(refused(Refusal::NoContainer.into())),
            None => Err(denied()),
        }
    }

    /// The bucket that a copy into this one reads. The request was admitted only for this one.
    pub(crate) async fn source(&self, name: &str) -> S3Result<Self> {
        let source = Self::readable(&self.front_end, Some(self.holder.clone()), name).await?;
        source.holder.permit(Class::Read, &source.resource(name)).map_err(failed).map(|()| source)
    }

    pub(crate) fn account(&self) -> &AccountRecord {
        &self.holder.account
    }

    pub(crate) fn resource(&self, name: &str) -> Resource {
        match container_of(self.account(), name) {
            "" => Resource::Account,
            container => Resource::Container(container.into()),
        }
    }

    /// The conditions of a read, with the one that keeps a stranger to public objects.
    pub(crate) fn guard(&self, conditions: Conditions) -> Conditions {
        Conditions { anonymous: self.is_stranger, ..conditions }
    }

    pub(crate) fn permit_listing(&self) -> S3Result<()> {
        if self.may_list { Ok(()) } else { Err(denied()) }
    }

    pub(crate) async fn settings(&self) -> S3Result<Settings> {
        Ok(self.blobs.container(Conditions::default()).await.map_err(refused)?.settings)
    }

    /// Has to succeed before an object is given this access.
    pub(crate) async fn prepare_for(&self, access: Access, name: &str) -> S3Result<()> {
        if access == Access::Public { self.prepare_for_strangers(name).await } else { Ok(()) }
    }

    /// Strangers will ask for the bucket by the name that the request has, so that must not lead to another account.
    pub(crate) async fn prepare_for_strangers(&self, name: &str) -> S3Result<()> {
        self.holder.permit_governing().map_err(failed)?;
        let is_ours = owner_in(name).is_some() || Box::pin(self.blobs.claim_name()).await.map_err(refused)?;
        if is_ours { Ok(()) } else { Err(name_taken(name)) }
    }
}

/// The account, if the name is `ACCOUNT.BUCKET`.
pub(crate) fn owner_in(name: &str) -> Option<&str> {
    name.split_once('.').map(|(owner, _)| owner)
}

fn container_of<'a>(account: &AccountRecord, name: &'a str) -> &'a str {
    let own = name.split_once('.').filter(|(owner, container)| *owner == account.name && !container.is_empty());
    own.map_or(name, |(_, container)| container)
}

fn blobs_of(front_end: &FrontEnd, account: &AccountRecord, name: &str) -> Blobs {
    front_end.blobs(account.id, container_of(account, name))
}

pub(crate) fn name_taken(name: &str) -> S3Error {
    s3_error!(
        BucketAlreadyExists,
        "To requests with no key, {name} is another account's bucket. Call yours ACCOUNT.{name}, here and in its URLs."
    )
}

/// The bucket in the account that its name starts with, or else in the one that is given, or else in the one that holds
/// the name.
pub(crate) async fn find(
    front_end: &FrontEnd,
    name: &str,
    account: Option<Arc<AccountRecord>>,
) -> S3Result<Option<(Arc<AccountRecord>, Settings)>> {
    let found = match (owner_in(name), account) {
        (Some(owner), _) => front_end.account(owner).await.map(|own| own.standing.holds_latest().then_some(own)),
        (None, Some(account)) => Ok(Some(account)),
        (None, None) => match front_end.objects().name_holder(name).await.map_err(failed)? {
            Some(holder) => front_end.account_by_id(holder).await.map(Some),
            None => Ok(None),
        },
    };
    let found = found.or_else(|error| if error.kind == ErrorKind::Denied { Ok(None) } else { Err(failed(error)) });
    let Some(account) = found? else { return Ok(None) };
    match blobs_of(front_end, &account, name).container(Conditions::default()).await {
        Ok(container) => Ok(Some((account, container.settings))),
        Err(BlobError::Refused(_)) => Ok(None),
        Err(BlobError::Failed(error)) => Err(failed(error)),
    }
}
