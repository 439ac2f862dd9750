//! Where a request names its bucket: in its host, or else in its path.

use http::header::HOST;
use http::{HeaderMap, Uri};
use s3s::S3Result;
use s3s::host::{S3Host, VirtualHost};

#[derive(Clone)]
pub(crate) struct Hosts {
    /// What follows a bucket's name in a host.
    suffix: String,
}

impl Hosts {
    pub(crate) fn new(domain: Option<&str>) -> Self {
        Self { suffix: format!(".s3.{}", domain.unwrap_or("localhost").to_ascii_lowercase()) }
    }

    fn bucket_in(&self, host: &str) -> Option<String> {
        let name = host.rsplit_once(':').map_or(host, |(name, _)| name).to_ascii_lowercase();
        let bucket =
            [&self.suffix, ".s3.localhost", ".localhost"].into_iter().find_map(|suffix| name.strip_suffix(suffix));
        bucket.filter(|bucket| *bucket != "s3").map(Into::into)
    }

    /// The bucket, and the key as the path spells it.
    pub(crate) fn split<'a>(&self, headers: &HeaderMap, uri: &'a Uri) -> (String, &'a str) {
        let path = uri.path().strip_prefix('/').unwrap_or_default();
        match headers.get(HOST).and_then(|host| self.bucket_in(host.to_str().ok()?)) {
            Some(bucket) => (bucket, path),
            None => path.split_once('/').map_or((path.into(), ""), |(bucket, key)| (bucket.into(), key)),
        }
    }
}

impl S3Host for Hosts {
    fn parse_host_header<'a>(&'a self, host: &'a str) -> S3Result<VirtualHost<'a>> {
        Ok(self.bucket_in(host).into_iter().fold(VirtualHost::new(host), VirtualHost::with_bucket))
    }
}
