//! Listings, in the byte order of keys. A page costs the same wherever it starts.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::Timestamp;

use super::operation::{Hidden, Item, LAST, Operation, Page, Seek};
use super::{BlobInfo, Blobs, Outcome, UploadId};

const MOST_A_CALL: usize = 1024;

/// Where a page starts. The default is the beginning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marker {
    pub(crate) key: String,
    pub(crate) id: u64,
}

impl Marker {
    pub fn at(key: &str) -> Self {
        Self { key: key.into(), id: 0 }
    }

    /// Past a key. If the key lies under a common prefix, or is one, past all of that.
    pub fn after(key: &str) -> Self {
        Self { key: format!("{key}\0"), id: 0 }
    }

    pub fn after_upload(key: &str, upload: UploadId) -> Self {
        Self { key: key.into(), id: upload.0.saturating_add(1) }
    }

    /// Hexadecimal digits, for a client to hand back.
    pub fn token(&self) -> String {
        hex::encode([&self.id.to_be_bytes(), self.key.as_bytes()].concat())
    }

    pub fn from_token(token: &str) -> Option<Self> {
        let bytes = hex::decode(token).ok()?;
        let (id, key) = bytes.split_first_chunk()?;
        Some(Self { key: str::from_utf8(key).ok()?.into(), id: u64::from_be_bytes(*id) })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub prefix: String,
    /// Unless it is empty, the keys that have it after the prefix are listed as one, up to and with it.
    pub delimiter: String,
    pub from: Marker,
    pub limit: usize,
    /// Also each key's snapshots, from the oldest, before its blob.
    pub snapshots: bool,
    /// Also the keys that have staged blocks and no blob, as blobs of no bytes.
    pub staged: bool,
    /// Also each key's earlier versions, from the oldest, before its blob.
    pub versions: bool,
}

#[derive(Debug)]
pub enum Listed<T> {
    Item(T),
    /// Any directory counts as one, also if a mount left it empty.
    Prefix(String),
}

/// As many items as the limit, unless this is the last page.
#[derive(Debug)]
pub struct Listing<T> {
    pub items: Vec<Listed<T>>,
    pub next: Option<Marker>,
}

impl Blobs {
    pub async fn list(&self, query: &Query) -> Outcome<Listing<BlobInfo>> {
        let mut items = self.gather(query, None).await?;
        for (hidden, is_wanted) in
            [(Hidden::Snapshot, query.snapshots), (Hidden::Version, query.versions), (Hidden::Blocks, query.staged)]
        {
            if is_wanted {
                items.extend(self.gather(query, Some(hidden)).await?);
                merge(&mut items);
            }
        }
        let is_snapshot = |id, blob: &BlobInfo| id != LAST && blob.summary.version.is_none();
        Ok(page(items, query.limit, |id, blob| BlobInfo {
            snapshot: is_snapshot(id, &blob).then_some(Timestamp(id)),
            ..blob
        }))
    }

    /// The uploads that have not ended. Each is described as a blob of no bytes, created when it began.
    pub async fn list_uploads(&self, query: &Query) -> Outcome<Listing<(UploadId, BlobInfo)>> {
        Ok(page(self.gather(query, Some(Hidden::Upload)).await?, query.limit, |id, blob| (UploadId(id), blob)))
    }

    /// One more item than the limit, if there are that many.
    pub(super) async fn gather(&self, query: &Query, hidden: Option<Hidden>) -> Outcome<Vec<Item>> {
        let near = self.directory_near(if hidden.is_some() { "" } else { &query.prefix });
        let (mut items, mut next) = (Vec::new(), Some((query.from.clone(), near)));
        while let Some((from, near)) = next.filter(|_| items.len() <= query.limit) {
            let limit = (query.limit - items.len()).saturating_add(1).min(MOST_A_CALL);
            let seek = Seek { delimiter: query.delimiter.clone(), from, limit };
            let list = match hidden {
                Some(hidden) => Operation::ListHidden(hidden, seek),
                None => Operation::List(seek),
            };
            let page: Page = self.call_at(Some(near), &query.prefix, list, Bytes::new()).await?;
            items.extend(page.items);
            next = page.next;
        }
        Ok(items)
    }
}

/// Puts the items of several listings in order. Of two for the same place, the earlier stays.
pub(super) fn merge(items: &mut Vec<Item>) {
    items.sort_by(|one, other| (&one.key, one.id).cmp(&(&other.key, other.id)));
    items.dedup_by(|one, other| (&one.key, one.id) == (&other.key, other.id));
}

pub(super) fn page<T>(mut items: Vec<Item>, limit: usize, make: impl Fn(u64, BlobInfo) -> T) -> Listing<T> {
    let next = items.get(limit).map(|item| Marker { key: item.key.clone(), id: item.id });
    items.truncate(limit);
    let listed = |Item { key, id, info }| match info {
        Some(info) => Listed::Item(make(id, *info)),
        None => Listed::Prefix(key),
    };
    Listing { items: items.into_iter().map(listed).collect(), next }
}
