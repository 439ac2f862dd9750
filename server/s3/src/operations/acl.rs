//! The two access control lists that there are: private, and readable by everyone.

use http::HeaderMap;
use s3s::dto::*;
use s3s::{S3Request, S3Response, S3Result, s3_error};
use wasctl_objects::AccountRecord;
use wasctl_objects::blobs::{Access, ContainerUpdate, Public, Update};

use super::Answer;
use super::versions::of_version;
use crate::attributes::text;
use crate::bucket::Bucket;
use crate::errors::{not_implemented, refused};

const EVERYONE: &str = "http://acs.amazonaws.com/groups/global/AllUsers";

pub(super) fn initiator(account: &AccountRecord) -> Initiator {
    Initiator { display_name: Some(account.name.clone()), id: Some(account.name.clone()) }
}

pub(super) fn owner(account: &AccountRecord) -> Owner {
    Owner { display_name: Some(account.name.clone()), id: Some(account.name.clone()) }
}

pub(crate) fn of_object(headers: &HeaderMap) -> S3Result<Access> {
    match text(headers, "x-amz-acl").as_deref() {
        // An object's owner is always its bucket's.
        None | Some("bucket-owner-full-control" | "bucket-owner-read") => Ok(Access::AsContainer),
        Some("private") => Ok(Access::Private),
        Some("public-read") => Ok(Access::Public),
        Some(other) => Err(not_implemented(format_args!("the ACL {other:?}"))),
    }
}

pub(crate) fn of_bucket(headers: &HeaderMap) -> S3Result<Public> {
    of_object(headers).map(for_bucket)
}

/// As in S3, reading a bucket is listing it. Each object has its own list.
fn for_bucket(access: Access) -> Public {
    if access == Access::Public { Public::Keys } else { Public::Nothing }
}

/// What a request sets, by a canned list or by grants.
fn asked(account: &AccountRecord, headers: &HeaderMap, policy: Option<AccessControlPolicy>) -> S3Result<Access> {
    let policy = match (headers.contains_key("x-amz-acl"), policy) {
        (true, None) => return of_object(headers),
        (false, Some(policy)) => policy,
        _ => return Err(s3_error!(InvalidRequest, "Give either x-amz-acl or a list of grants.")),
    };
    policy.grants.into_iter().flatten().try_fold(Access::Private, |access, grant| {
        match (grant.grantee, grant.permission) {
            (Some(grantee), _) if grantee.id.as_ref() == Some(&account.name) => Ok(access),
            (Some(grantee), Some(may))
                if grantee.uri.as_deref() == Some(EVERYONE) && may.as_str() == Permission::READ =>
            {
                Ok(Access::Public)
            }
            _ => Err(not_implemented("any grant but READ for everyone")),
        }
    })
}

fn grants(account: &AccountRecord, is_public: bool) -> Option<Vec<Grant>> {
    let grant = |kind, id: Option<&String>, uri: Option<&str>, permission| {
        let (id, uri, type_) = (id.cloned(), uri.map(Into::into), Type::from_static(kind));
        let grantee = Grantee { display_name: id.clone(), email_address: None, id, type_, uri };
        Grant { grantee: Some(grantee), permission: Some(Permission::from_static(permission)) }
    };
    let own = grant(Type::CANONICAL_USER, Some(&account.name), None, Permission::FULL_CONTROL);
    Some(
        [own]
            .into_iter()
            .chain(is_public.then(|| grant(Type::GROUP, None, Some(EVERYONE), Permission::READ)))
            .collect(),
    )
}

impl Bucket {
    pub(super) async fn get_bucket_acl(&self, _: S3Request<GetBucketAclInput>) -> Answer<GetBucketAclOutput> {
        let account = self.account();
        let public = self.settings().await?.public;
        Ok(S3Response::new(GetBucketAclOutput {
            grants: grants(account, public.shows_keys()),
            owner: Some(owner(account)),
        }))
    }

    pub(super) async fn put_bucket_acl(&self, request: S3Request<PutBucketAclInput>) -> Answer<PutBucketAclOutput> {
        let public = Some(for_bucket(asked(self.account(), &request.headers, request.input.access_control_policy)?));
        self.configure(&request.input.bucket, ContainerUpdate { public, ..Default::default() }).await
    }

    pub(super) async fn get_object_acl(&self, request: S3Request<GetObjectAclInput>) -> Answer<GetObjectAclOutput> {
        let (account, input) = (self.account(), request.input);
        let blob = self.blobs.info(&input.key, None, of_version(input.version_id.as_deref())?).await;
        let is_public = match blob.map_err(refused)?.attributes.access {
            Access::AsContainer => self.settings().await?.public.shows_blobs(),
            access => access == Access::Public,
        };
        Ok(S3Response::new(GetObjectAclOutput {
            grants: grants(account, is_public),
            owner: Some(owner(account)),
            ..Default::default()
        }))
    }

    pub(super) async fn put_object_acl(&self, request: S3Request<PutObjectAclInput>) -> Answer<PutObjectAclOutput> {
        let input = request.input;
        let access = asked(self.account(), &request.headers, input.access_control_policy)?;
        self.prepare_for(access, &input.bucket).await?;
        let update = Update { access: Some(access), ..Update::default() };
        self.blobs.update(&input.key, update, of_version(input.version_id.as_deref())?).await.map_err(refused)?;
        Ok(S3Response::new(PutObjectAclOutput::default()))
    }
}
