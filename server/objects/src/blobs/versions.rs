//! The versions of a key, and the calls that set what is kept of them.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_proto::Timestamp;

use super::listing::{merge, page};
use super::operation::{Hidden, Operation};
use super::{
    BlobError, BlobInfo, Blobs, Conditions, Listing, Lock, LockUpdate, Marker, Outcome, Query, Refusal, Rules,
    RulesUpdate,
};
use crate::files::UNWATCHED_FOR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// When it began. No two versions of a key have the same.
    pub time: Timestamp,
    /// It was written while versioning was not on. A key has one such version at most.
    pub is_null: bool,
}

/// How a call names a version. The null version also answers to its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VersionId {
    Null,
    At(Timestamp),
}

/// What a delete removed, or the delete marker that it made.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Deleted {
    pub version: Option<Version>,
    pub is_marker: bool,
}

impl Version {
    pub fn id(self) -> VersionId {
        if self.is_null { VersionId::Null } else { VersionId::At(self.time) }
    }

    pub(crate) fn is(self, id: VersionId) -> bool {
        id == self.id() || id == VersionId::At(self.time)
    }

    /// Sorts a key's versions from the newest.
    pub(crate) fn rank(self) -> u64 {
        !self.time.0
    }
}

impl VersionId {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let time = || hex::FromHex::from_hex(text).ok().map(|bytes| Self::At(Timestamp(u64::from_be_bytes(bytes))));
        if text == "null" { Some(Self::Null) } else { time() }
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::At(time) => write!(f, "{:016x}", time.0),
        }
    }
}

impl Blobs {
    pub async fn rules(&self) -> Outcome<Rules> {
        Ok(self.container(Conditions::default()).await?.settings.rules)
    }

    /// Once this returns, every change obeys the new rules. A container's first rules can take a second.
    pub async fn set_rules(&self, update: RulesUpdate) -> Outcome<Rules> {
        let old = self.rules().await?;
        if old.updated(update)? == old {
            return Ok(old);
        }
        loop {
            match self.call::<Result<Rules, Timestamp>>("", Operation::SetRules(update)).await? {
                Ok(rules) => return Ok(rules),
                Err(watched) => {
                    sleep(UNWATCHED_FOR).await;
                    self.objects.partitions.observe(watched.next());
                }
            }
        }
    }

    /// Changes the lock of a snapshot, or of the version that the conditions name, or else of the blob.
    pub async fn set_lock(
        &self,
        key: &str,
        snapshot: Option<Timestamp>,
        update: LockUpdate,
        conditions: Conditions,
    ) -> Outcome<Lock> {
        self.call(key, Operation::SetLock { snapshot, update, conditions }).await
    }

    /// Each key's versions and delete markers, from the newest.
    pub async fn list_versions(&self, query: &Query) -> Outcome<Listing<BlobInfo>> {
        // The blobs come first, so one that is replaced meanwhile is met twice rather than missed.
        let mut items = self.gather(&Query { limit: query.limit.saturating_add(1), ..query.clone() }, None).await?;
        let live: BTreeSet<_> = items.iter().map(|item| item.key.clone()).collect();
        items.retain_mut(|item| {
            item.id = item.info.as_ref().and_then(|blob| blob.summary.version).map_or(0, Version::rank);
            item.key != query.from.key || item.id >= query.from.id
        });
        for mut item in self.gather(query, Some(Hidden::History)).await? {
            item.info.iter_mut().for_each(|past| past.is_latest &= !live.contains(&item.key));
            items.push(item);
        }
        merge(&mut items);
        Ok(page(items, query.limit, |_, blob| blob))
    }

    /// Where [`Blobs::list_versions`] goes on after a version. After a null version that is gone, the key starts again.
    pub async fn marker_after(&self, key: &str, id: VersionId) -> Outcome<Marker> {
        let version = match id {
            VersionId::At(time) => Some(Version { time, is_null: false }),
            VersionId::Null => match self.info(key, None, Conditions::of_version(Some(id))).await {
                Ok(blob) => blob.summary.version,
                Err(BlobError::Refused(Refusal::IsMarker(version))) => Some(version),
                Err(BlobError::Refused(Refusal::NoVersion)) => return Ok(Marker::at(key)),
                Err(error) => return Err(error),
            },
        };
        let id = version.and_then(|version| version.rank().checked_add(1));
        Ok(id.map_or_else(|| Marker::after(key), |id| Marker { key: key.into(), id }))
    }
}
