//! Blobs by key, as the S3 and Azure endpoints reach them.

use bytes::Bytes;
use futures::stream;
use wasctl_objects::blobs::{Attributes, BlobError, Blobs, Body, Conditions};

use super::stamp::Stamp;

pub(crate) async fn container(stamp: &Stamp, name: &str) -> Blobs {
    let front_end = stamp.front_end();
    front_end.blobs(front_end.account("home").await.unwrap().id, name)
}

pub(crate) async fn body(blobs: &Blobs, data: &[u8]) -> Body {
    blobs.receive(stream::iter([Ok::<_, BlobError>(Bytes::copy_from_slice(data))]), u64::MAX).await.unwrap()
}

pub(crate) async fn put(blobs: &Blobs, key: &str, data: &[u8]) {
    blobs.put(key, body(blobs, data).await, Attributes::default(), Conditions::default()).await.unwrap();
}
