//! Whose account a request is for. S3's URLs do not say, so this follows the rules of [`crate::bucket`].

use async_trait::async_trait;
use http::header::HOST;
use http::{HeaderName, HeaderValue, Method};
use wasctl_frontend::Entrance;
use wasctl_frontend::rest::{Destination, RestDoor};
use wasctl_http::{Request, Response};
use wasctl_proto::{Error, ErrorKind, Result};

use crate::admission::named_key;
use crate::bucket::owner_in;
use crate::errors::failed;
use crate::operations::forms;
use crate::{Door, finish};

#[async_trait]
impl RestDoor for Door {
    fn entrance(&self) -> Entrance {
        Entrance::S3
    }

    fn request_id_header(&self) -> HeaderName {
        const { HeaderName::from_static("x-amz-request-id") }
    }

    async fn destination(&self, request: &mut Request) -> Result<Option<Destination>> {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD | Method::OPTIONS);
        let (bucket, _) = self.hosts.split(request.headers(), request.uri());
        let key = match forms::is_form(request) {
            true => key_in_form(&request.body_mut().peek(forms::MAX_HEAD_BYTES).await),
            false => named_key(request.headers(), request.uri()).map(Into::into),
        };
        let signer = key.and_then(|key| Some(key.split_once('-')?.0.to_owned()));
        let owner = owner_in(&bucket).filter(|_| is_read).map(String::from);
        let account = match owner.or(signer) {
            None if is_read && !bucket.is_empty() => self.holder_of(&bucket).await?,
            named => named,
        };
        Ok(account.map(|account| Destination { account, is_secondary: false, door: wasctl_proto::Door::S3, is_read }))
    }

    /// Each stamp has its own holders of bare names. Only a request that is not signed goes by them.
    fn pin(&self, request: &mut Request, account: &str) -> Result<()> {
        let (bucket, key) = self.hosts.split(request.headers(), request.uri());
        if owner_in(&bucket).is_some()
            || forms::is_form(request)
            || named_key(request.headers(), request.uri()).is_some()
        {
            return Ok(());
        }
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("/{account}.{bucket}/{key}{query}").parse::<http::Uri>();
        *request.uri_mut() = target.map_err(|error| ErrorKind::Invalid.because(error))?;
        request.headers_mut().insert(HOST, HeaderValue::from_static("localhost"));
        Ok(())
    }

    fn refusal(&self, error: Error) -> Response {
        finish(Err(failed(error)))
    }
}

impl Door {
    async fn holder_of(&self, bucket: &str) -> Result<Option<String>> {
        let objects = self.front_end.objects();
        let Some(holder) = objects.name_holder(bucket).await.ok().flatten() else { return Ok(None) };
        Ok(objects.account_by_id(holder).await?.map(|account| account.name))
    }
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
