//! The calls of the contract for blobs by key. They use the same handle as the S3 and Azure doors.

use bytes::Bytes;
use futures::stream;
use wasctl_objects::AccountId;
use wasctl_objects::blobs::{Attributes, BlobError, BlobInfo, Conditions, Deletion, Listed, Marker, Query, Refusal};
use wasctl_proto::api::{BlobFound, BlobPage, DeleteBlob, FindBlob, Inode, ListBlobs, ListedBlob, PutBlob};
use wasctl_proto::front::{no_blob, no_container};
use wasctl_proto::{Error, ErrorKind, RequestId, Result};

use crate::FrontEnd;

pub(super) const PAGE_BLOBS: usize = 512;

impl FrontEnd {
    pub(super) async fn find_blob(&self, account: AccountId, call: FindBlob) -> Result<BlobFound> {
        let blobs = self.blobs(account, &call.container);
        let inode = match blobs.info(&call.key, None, Conditions::default()).await {
            Err(BlobError::Refused(Refusal::NoBlob | Refusal::Deleted(_))) => None,
            found => Some(found.map_err(about(&call.container, &call.key))?.summary.inode),
        };
        Ok(BlobFound { near: blobs.directory_near(&call.key), inode })
    }

    pub(super) async fn put_blob(
        &self,
        account: AccountId,
        id: RequestId,
        call: PutBlob,
        data: Bytes,
    ) -> Result<Inode> {
        let blobs = self.blobs(account, &call.container).once(id, call.near);
        let put = async {
            if let Some(file) = call.file {
                return blobs.put_file(&call.key, file).await;
            }
            let body = blobs.receive(stream::iter([Ok::<_, BlobError>(data)]), u64::MAX).await?;
            let mut attributes = Attributes::default();
            attributes.properties.content_md5 = Some(body.md5);
            blobs.put(&call.key, body, attributes, Conditions::default()).await
        };
        Ok(put.await.map_err(about(&call.container, &call.key))?.inode)
    }

    pub(super) async fn delete_blob(&self, account: AccountId, id: RequestId, call: DeleteBlob) -> Result<()> {
        let blobs = self.blobs(account, &call.container).once(id, call.near);
        blobs
            .delete(&call.key, Deletion::Blob, Conditions::default())
            .await
            .map(drop)
            .map_err(about(&call.container, &call.key))
    }

    pub(super) async fn list_blobs(&self, account: AccountId, call: ListBlobs) -> Result<BlobPage> {
        let from = marker(call.from)?;
        let query =
            Query { prefix: call.prefix, from, limit: PAGE_BLOBS, snapshots: call.snapshots, ..Query::default() };
        let listing = self.blobs(account, &call.container).list(&query).await;
        let listing = listing.map_err(about(&call.container, &query.prefix))?;
        let listed = |item| match item {
            Listed::Item(BlobInfo { key, summary, snapshot, .. }) => {
                Some(ListedBlob { key, inode: summary.inode, snapshot: snapshot.map(|time| time.0) })
            }
            Listed::Prefix(_) => None,
        };
        let blobs = listing.items.into_iter().filter_map(listed).collect();
        Ok(BlobPage { blobs, next: listing.next.as_ref().map(Marker::token) })
    }
}

pub(super) fn marker(token: Option<String>) -> Result<Marker> {
    let from = token.map_or(Some(Marker::default()), |token| Marker::from_token(&token));
    from.ok_or_else(|| ErrorKind::Invalid.because("no page of a listing ends like that"))
}

/// Names the container or the key in an error that says it is missing.
pub(super) fn about(container: &str, key: &str) -> impl Fn(BlobError) -> Error {
    move |error| match error {
        BlobError::Refused(Refusal::NoContainer) => no_container(container),
        BlobError::Refused(Refusal::NoBlob | Refusal::Deleted(_)) => no_blob(container, key),
        error => error.into(),
    }
}
