//! Finds who signed a request, and admits it before any operation sees it.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use http::{HeaderMap, Uri};
use s3s::access::{S3Access, S3AccessContext};
use s3s::auth::{Credentials, S3Auth, SecretKey};
use s3s::{S3Error, S3Request, S3Result, s3_error};
use wasctl_frontend::{Ask, Class, FrontEnd, Holder, HttpVisit};
use wasctl_proto::{Error, ErrorKind, Secret};

use crate::bucket::Bucket;
use crate::errors::{denied, failed};
use crate::operations::locks::bypasses;
use crate::operations::{Audience, Operation};
use crate::screening::{authorization, parameter, screen};

/// `s3s` asks it for the key of a signature, and then whether the request may go on.
pub(crate) struct Admission(pub(crate) Arc<FrontEnd>);

/// What admission leaves among the extensions of a request, for its operation.
#[derive(Clone)]
struct Admitted {
    bucket: Bucket,
    /// All the headers, if a presigned URL has some in its query.
    headers: Option<HeaderMap>,
}

/// The id of the key that a request names, which it may not have been signed with.
pub(crate) fn named_key<'a>(headers: &'a HeaderMap, uri: &'a Uri) -> Option<Cow<'a, str>> {
    let in_query = parameter(uri, "AWSAccessKeyId").or_else(|| parameter(uri, "X-Amz-Credential"));
    let credential = in_query.or_else(|| authorization(headers, "Credential=").map(Into::into))?;
    Some(credential.split_once('/').map(|(id, _)| id.to_owned().into()).unwrap_or(credential))
}

/// The id of a key starts with the name of its account.
pub(crate) fn account_of(id: &str) -> &str {
    id.split_once('-').map_or(id, |(account, _)| account)
}

pub(crate) async fn find_key(front_end: &FrontEnd, id: &str) -> S3Result<(Holder, Secret)> {
    front_end.access_key(account_of(id), id).await.map_err(unknown_key)
}

fn unknown_key(error: Error) -> S3Error {
    match error.kind {
        ErrorKind::Denied => {
            s3_error!(InvalidAccessKeyId, "No account has this key, or it has been revoked; see `wasctl account env`.")
        }
        _ => failed(error),
    }
}

#[async_trait]
impl S3Auth for Admission {
    async fn get_secret_key(&self, access_key: &str) -> S3Result<SecretKey> {
        Ok(find_key(&self.0, access_key).await?.1.expose().into())
    }
}

#[async_trait]
impl S3Access for Admission {
    async fn check(&self, request: &mut S3AccessContext<'_>) -> S3Result<()> {
        let (headers, operation) = (screen(request)?, Operation::named(request.s3_op().name()));
        let visit = HttpVisit::of(request.extensions_mut()).map_err(failed)?.clone();
        let signer = match request.credentials() {
            Some(credentials) => Some(self.signer(credentials).await?),
            None => None,
        };
        let name = request.s3_path().get_bucket_name().unwrap_or_default();
        let bucket = match operation.audience {
            Audience::Anyone => Bucket::readable(&self.0, signer, name).await?,
            Audience::Signer | Audience::Governor => Bucket::own(&self.0, signer.ok_or_else(denied)?, name),
        };
        bucket.admit(&visit, operation.name, operation.class, name).await?;
        if operation.audience == Audience::Governor || bypasses(headers.as_ref().unwrap_or(request.headers())) {
            bucket.holder.permit_governing().map_err(failed)?;
        }
        request.extensions_mut().insert(Admitted { bucket, headers });
        Ok(())
    }
}

impl Admission {
    /// `s3s` has checked the signature with this secret. To find the key by that spares hashing each key for its id.
    async fn signer(&self, Credentials { access_key, secret_key }: &Credentials) -> S3Result<Holder> {
        self.0.signer(account_of(access_key), |key| key.expose() == secret_key.expose()).await.map_err(unknown_key)
    }
}

impl Bucket {
    /// A read of a public bucket counts for the bucket's owner.
    pub(crate) async fn admit(
        &self,
        visit: &HttpVisit,
        operation: &'static str,
        class: Class,
        name: &str,
    ) -> S3Result<()> {
        visit.admit(&self.holder, Ask { operation, class, resource: self.resource(name) }).await.map_err(failed)
    }

    /// The bucket that the request was admitted to. It also gives the request the headers that it had in its query.
    pub(crate) fn of<T>(request: &mut S3Request<T>) -> S3Result<Self> {
        let missing = || s3_error!(InternalError, "The request has not been admitted.");
        let Admitted { bucket, headers } = request.extensions.remove().ok_or_else(missing)?;
        if let Some(headers) = headers {
            request.headers = headers;
        }
        Ok(bucket)
    }
}
