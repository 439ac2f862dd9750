//! Copies and snapshots. Within an account, and under one policy, they share the bytes of their source.

use futures::TryStreamExt;
use wasctl_proto::front::mode;
use wasctl_proto::{ErrorKind, Timestamp};

use super::operation::{Operation, Role, Source, Target};
use super::{
    Access, Attributes, BlobError, BlobInfo, Blobs, Block, Body, Conditions, Kind, Lock, Outcome, Pairs, Record,
    Refusal, Summary, Update,
};

const TRIES: usize = 8;

pub struct CopySource<'a> {
    /// The caller has checked that it may be read.
    pub blobs: &'a Blobs,
    pub key: &'a str,
    pub snapshot: Option<Timestamp>,
    pub conditions: Conditions,
}

/// Does it again if what it read changed before it committed.
pub(super) async fn until_steady<T, F: Future<Output = Outcome<T>>>(attempt: impl Fn() -> F) -> Outcome<T> {
    for _ in 1..TRIES {
        match attempt().await {
            Err(BlobError::Refused(Refusal::SourceChanged)) => {}
            outcome => return outcome,
        }
    }
    attempt().await
}

impl BlobError {
    /// Says that a refusal was of the source of a copy.
    #[must_use]
    pub fn of_source(self) -> Self {
        match self {
            Self::Refused(refusal) => Refusal::Source(refusal.into()).into(),
            failed @ Self::Failed(_) => failed,
        }
    }
}

impl Target {
    fn like(blob: &BlobInfo, role: Role, attributes: Attributes, blocks: Vec<Block>) -> Self {
        let content_tag = Some(blob.summary.content_tag.clone());
        let record = Record { attributes, kind: blob.summary.kind, content_tag, ..Record::default() };
        Self { blocks, ..Self::new(role, Conditions::default(), record) }
    }

    pub(crate) fn snapshot_of(blob: &BlobInfo, metadata: Option<Pairs>, blocks: Vec<Block>) -> Self {
        let seen = blob.summary.etag.clone();
        let attributes = Attributes { lock: Lock::default(), ..blob.attributes.clone() };
        let mut target = Self { seen: Some(seen.clone()), ..Self::like(blob, Role::Snapshot, attributes, blocks) };
        match metadata {
            Some(metadata) => target.record.attributes.metadata = metadata,
            None => target.record.etag = Some(seen),
        }
        target
    }
}

impl Blobs {
    /// As [`Blobs::put`], with the content and the kind of `source`. `edit` is given the source, and the attributes
    /// that the copy is about to get from it. A blob that is copied onto itself stays the same file,
    /// unless its version is kept.
    pub async fn copy(
        &self,
        key: &str,
        source: CopySource<'_>,
        conditions: Conditions,
        edit: impl Fn(&BlobInfo, &mut Attributes) + Sync,
    ) -> Outcome<Summary> {
        until_steady(|| async {
            let from = source.blobs;
            let found = from.info(source.key, source.snapshot, source.conditions.clone()).await;
            let found = found.map_err(BlobError::of_source)?;
            let mut attributes = Attributes {
                access: Access::AsContainer,
                copy: None,
                lock: Lock::default(),
                ..found.attributes.clone()
            };
            edit(&found, &mut attributes);
            let is_same_container = (from.account, &from.container) == (self.account, &self.container);
            if is_same_container && source.key == key && found.is_latest {
                return self.restate(found, attributes, conditions.clone()).await;
            }
            let policy = self.policy().await?;
            let can_share = is_same_container || from.account == self.account && from.policy().await? == policy;
            let mut body = self.duplicate(from, &found, can_share).await?;
            body.bytes.policy = body.bytes.policy.or((!is_same_container).then_some(policy));
            let mut target = Target::like(&found, Role::Blob, attributes, from.layout(&found).await?);
            if let Kind::Append { sealed, .. } = &mut target.record.kind {
                *sealed = false;
            }
            Ok(self.store(key, None, body, Target { conditions: conditions.clone(), ..target }).await?.0)
        })
        .await
    }

    /// Keeps the blob as it is now, for reads that name the time which this returns. With no `metadata`
    /// the snapshot has that of the blob, and its ETag. A blob of over 4,096 pieces has to stay as it is meanwhile.
    pub async fn snapshot(
        &self,
        key: &str,
        metadata: Option<Pairs>,
        conditions: Conditions,
    ) -> Outcome<(Timestamp, Summary)> {
        let at_once = Operation::Snapshot { conditions: conditions.clone(), metadata: metadata.clone() };
        if let Some(made) = self.call(key, at_once).await? {
            return Ok(made);
        }
        until_steady(|| async {
            let found = self.info(key, None, conditions.clone()).await?;
            let target = Target::snapshot_of(&found, metadata.clone(), self.layout(&found).await?);
            let (summary, time) = self.store(key, None, self.duplicate(self, &found, true).await?, target).await?;
            Ok((time.unwrap_or_default(), summary))
        })
        .await
    }

    async fn restate(&self, blob: BlobInfo, attributes: Attributes, conditions: Conditions) -> Outcome<Summary> {
        let Attributes { properties, metadata, tags, access, copy, checksum, lock } = attributes.clone();
        let (properties, metadata, tags, access) = (Some(properties), Some(metadata), Some(tags), Some(access));
        let update = Update { properties, metadata, tags, access, copy, checksum, ..Update::default() }.into();
        let in_place =
            Operation::Update { conditions: conditions.clone(), update, seen: Some(blob.summary.etag.clone()) };
        if lock == Lock::default() {
            match self.call(&blob.key, in_place).await {
                Err(BlobError::Refused(Refusal::KeepsVersions)) => {}
                outcome => return outcome,
            }
        }
        Box::pin(self.rewrite(&blob, attributes, conditions)).await
    }

    pub(super) async fn rewrite_metadata(
        &self,
        key: &str,
        metadata: Pairs,
        conditions: Conditions,
    ) -> Outcome<Summary> {
        until_steady(|| async {
            let blob = self.info(key, None, Conditions::default()).await?;
            let attributes =
                Attributes { metadata: metadata.clone(), lock: Lock::default(), ..blob.attributes.clone() };
            self.rewrite(&blob, attributes, conditions.clone()).await
        })
        .await
    }

    /// Makes a new version with the content of the current one.
    async fn rewrite(&self, blob: &BlobInfo, attributes: Attributes, conditions: Conditions) -> Outcome<Summary> {
        let target = Target::like(blob, Role::Blob, attributes, self.layout(blob).await?);
        let target = Target { conditions, seen: Some(blob.summary.etag.clone()), ..target };
        Ok(self.store(&blob.key, None, self.duplicate(self, blob, true).await?, target).await?.0)
    }

    /// The content of a blob of `from`, for this container. Holes stay holes.
    async fn duplicate(&self, from: &Self, blob: &BlobInfo, can_share: bool) -> Outcome<Body> {
        let size = blob.summary.size;
        if can_share && blob.inode().file_type() == mode::REGULAR {
            return Ok(Body::of(vec![blob.excerpt(0..size)]));
        }
        let copy = async {
            let mut body = Body::default();
            for stored in from.page_ranges(blob, None, 0..size, usize::MAX).await?.ranges {
                body.extend(Body::of(vec![Source::Hole(stored.range.start - body.length)]));
                let content = from.content(blob.inode(), stored.range, None).map_err(BlobError::from);
                body.extend(self.take_in(content, u64::MAX, false).await?);
            }
            body.extend(Body::of(vec![Source::Hole(size - body.length)]));
            Ok(body)
        };
        copy.await.map_err(|error| match error {
            BlobError::Failed(error) if error.kind == ErrorKind::Conflict => Refusal::SourceChanged.into(),
            error => error,
        })
    }
}
