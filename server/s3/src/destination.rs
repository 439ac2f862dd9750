//! Whose account a request is for. S3's URLs do not say, so this follows [`Buckets::readable`](crate::Buckets).

use async_trait::async_trait;
use http::header::HOST;
use http::{HeaderValue, Method};
use wasctl_frontend::{Destination, Entrance, Steerable};
use wasctl_http::{Request, Response};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::errors::failed;
use crate::screening::{authorization, parameter};
use crate::{Door, forms};

#[async_trait]
impl Steerable for Door {
    fn entrance(&self) -> Entrance {
        Entrance::S3
    }

    async fn destination(&self, request: &mut Request) -> Result<Option<Destination>> {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD | Method::OPTIONS);
        let (bucket, _) = self.hosts.split(request.headers(), request.uri());
        let key = match forms::is_form(request) {
            true => key_in_form(&request.body_mut().peek(forms::MAX_HEAD_BYTES).await),
            false => key_in_head(request),
        };
        let signer = key.and_then(|key| Some(key.split_once('-')?.0.to_owned()));
        let owner = bucket.split_once('.').map(|(owner, _)| owner.to_owned()).filter(|_| is_read);
        let account = match owner.or(signer) {
            None if is_read && !bucket.is_empty() => self.holder_of(&bucket).await?,
            named => named,
        };
        Ok(account.map(|account| Destination { account, is_secondary: false, door: wasctl_proto::Door::S3, is_read }))
    }

    /// Each stamp has its own holders of bare names. Only a request that is not signed goes by them.
    fn pin(&self, request: &mut Request, account: &str) -> Result<()> {
        let (bucket, key) = self.hosts.split(request.headers(), request.uri());
        if bucket.contains('.') || forms::is_form(request) || key_in_head(request).is_some() {
            return Ok(());
        }
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("/{account}.{bucket}/{key}{query}").parse::<http::Uri>();
        *request.uri_mut() = target.map_err(|error| ErrorKind::Invalid.because(error))?;
        request.headers_mut().insert(HOST, HeaderValue::from_static("localhost"));
        Ok(())
    }

    fn refusal(&self, error: Error) -> Response {
        self.finish(None, Err(failed(error)))
    }
}

impl Door {
    async fn holder_of(&self, bucket: &str) -> Result<Option<String>> {
        let objects = self.buckets.front_end.objects();
        let Some(holder) = objects.name_holder(bucket).await.ok().flatten() else { return Ok(None) };
        Ok(objects.account_by_id(holder).await?.map(|account| account.name))
    }
}

fn key_in_head(request: &Request) -> Option<String> {
    let in_query = |name| parameter(request.uri(), name).map(Into::into);
    in_query("AWSAccessKeyId")
        .or_else(|| in_query("X-Amz-Credential"))
        .or_else(|| authorization(request.headers(), "Credential=").map(Into::into))
}

/// The value of the field, which is the line after its headers.
fn key_in_form(start: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(start).to_ascii_lowercase();
    let field = ["x-amz-credential", "awsaccesskeyid"].into_iter().find_map(|name| {
        let (_, rest) =
            text.split_once(&format!("name=\"{name}\"")).or_else(|| text.split_once(&format!("name={name}")))?;
        Some(rest)
    });
    field?.split_once("\r\n\r\n")?.1.lines().next().map(Into::into)
}
