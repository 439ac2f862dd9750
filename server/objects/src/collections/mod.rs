//! The catalogue of an account's tables, in the Entity table, and that of its queues, in the Message table.
//!
//! ```text
//! PartitionName            row        value
//! account                  "a"        says that the account is deleted
//!                          "d" name   a deleted collection whose rows are not all freed yet
//!                          "l" name   a live collection
//! account name "/" ...                the collection's own rows
//! ```
//!
//! Every write to a collection reads a row that its deletion removes, and its name is not given out again
//! before its rows are freed. So no row is left behind, and none turns up in a namesake.

mod calls;
mod settings;
mod sweeper;
mod weights;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
pub use settings::{AccessPolicy, CollectionSetting, CollectionSettings};
pub(crate) use sweeper::keep_sweeping;
pub use sweeper::sweep;
use wasctl_partition::{NameRange, PartitionName, Row, RowRange, Table, Transaction};
use wasctl_proto::api::{Collection, CollectionKind, FileStatus};
use wasctl_proto::{Error, ErrorKind, Message, Result, Timestamp};
use wasctl_rows::collection::{changed_status, check_name, noun};
pub(crate) use weights::weigh;

use crate::encoding::{Proto, from_row, load, store};
use crate::{AccountId, accounts, queues, tables};

const ABANDONED: &str = "a";
const DELETED: &str = "d";
const LIVE: &str = "l";
const PAGE_COLLECTIONS: usize = 1000;
const RETIRED_AT_ONCE: usize = 32;
const FREED_AT_ONCE: usize = 1024;

/// The tables of an account, or its queues.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    account: AccountId,
    is_of_queues: bool,
}

/// Names a table or a queue, which need not exist.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CollectionId {
    catalogue: Catalogue,
    name: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    collection: Proto<Collection>,
    settings: CollectionSettings,
    /// When a search for a table's rows began, unless one was written since. A table can span
    /// partitions, so no single transaction can see that it is empty.
    watched: Option<Timestamp>,
}

/// What the procedure of either table is asked.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request<T> {
    Catalogue(CatalogueRequest),
    Contents(CollectionId, T),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum CatalogueRequest {
    Create(CollectionId, Proto<FileStatus>, CollectionSettings),
    Get(CollectionId),
    Set(CollectionId, CollectionSetting),
    List { catalogue: Catalogue, from: String, limit: usize },
    SetStatus(CollectionId, Proto<FileStatus>),
    Watch(CollectionId),
    Delete { place: CollectionId, with_contents: bool, empty_since: Option<Timestamp> },
    FindDeleted(CollectionId),
    NextDeleted(Catalogue),
    Free { place: CollectionId, created: u64, from_row: Bytes },
    Forget { place: CollectionId, created: u64 },
}

impl Catalogue {
    fn new(account: AccountId, kind: CollectionKind) -> Self {
        Self { account, is_of_queues: kind == CollectionKind::Queue }
    }

    fn kind(self) -> CollectionKind {
        if self.is_of_queues { CollectionKind::Queue } else { CollectionKind::Table }
    }

    fn table(self) -> Table {
        if self.is_of_queues { queues::TABLE } else { tables::TABLE }
    }

    fn name(self) -> PartitionName {
        self.table().name(self.account.0.to_be_bytes().to_vec())
    }

    async fn scan(self, tx: &mut Transaction, rows: RowRange, limit: usize) -> Result<Vec<Collection>> {
        let page = tx.scan(&self.name(), rows, limit).await?;
        page.rows.iter().map(|(_, row)| from_row(row).map(|record: Record| record.collection.0)).collect()
    }

    /// Some records, and the name to go on from.
    async fn list(self, tx: &mut Transaction, from: &str, limit: usize) -> Result<(Vec<Record>, Option<String>)> {
        let rows = RowRange::with_prefix(LIVE).starting_at(row_key(LIVE, from));
        let limit = limit.clamp(1, PAGE_COLLECTIONS);
        let page = tx.scan(&self.name(), rows, limit + 1).await?;
        let mut records: Vec<Record> = page.rows.iter().map(|(_, row)| from_row(row)).collect::<Result<_>>()?;
        let next = if page.more || records.len() > limit { records.pop() } else { None };
        Ok((records, next.map(|record| record.collection.0.name)))
    }

    /// A collection whose rows are to be freed. With none left, the catalogue loses its mark.
    async fn next_deleted(self, tx: &mut Transaction) -> Result<Option<Proto<Collection>>> {
        if tx.get(&self.name(), ABANDONED).await?.is_some() {
            for collection in self.scan(tx, RowRange::with_prefix(LIVE), RETIRED_AT_ONCE).await? {
                CollectionId { catalogue: self, name: collection.name.clone() }.retire(tx, collection).await?;
            }
        }
        let next = self.scan(tx, RowRange::with_prefix(DELETED), 1).await?.pop();
        if next.is_none() {
            tx.delete(&self.name(), ABANDONED);
            tx.mark(&self.name(), false);
        }
        Ok(next.map(Proto))
    }
}

fn row_key(state: &str, name: &str) -> String {
    format!("{state}{}", name.to_ascii_lowercase())
}

impl CollectionId {
    pub(crate) fn new(account: AccountId, kind: CollectionKind, name: &str) -> Result<Self> {
        check_name(kind, name).map(|()| Self { catalogue: Catalogue::new(account, kind), name: name.into() })
    }

    /// Another collection of the same kind and account.
    pub(crate) fn sibling(&self, name: &str) -> Result<Self> {
        Self::new(self.catalogue.account, self.catalogue.kind(), name)
    }

    /// One of the collection's own PartitionNames.
    pub(crate) fn name(&self, key: &[u8]) -> PartitionName {
        let name = self.name.to_ascii_lowercase();
        self.catalogue.table().name([&self.catalogue.account.0.to_be_bytes(), name.as_bytes(), b"/", key].concat())
    }

    /// The key that one of its own names was made from.
    pub(crate) fn key_in(&self, name: &Bytes) -> Bytes {
        name.slice(name.len().min(size_of::<u64>() + self.name.len() + 1)..)
    }

    /// Its own names whose keys start with `prefix`.
    pub(crate) fn names(&self, prefix: &[u8]) -> NameRange {
        NameRange::with_prefix(self.name(prefix).bytes)
    }

    pub(crate) fn missing(&self) -> Error {
        ErrorKind::NotFound.because(format_args!("there is no {self}"))
    }

    pub(crate) fn not_empty(&self) -> Error {
        ErrorKind::NotEmpty.because(format_args!("the {self} is not empty"))
    }

    async fn find(&self, tx: &mut Transaction, state: &str) -> Result<Option<Record>> {
        load(tx, &self.catalogue.name(), row_key(state, &self.name)).await
    }

    async fn live(&self, tx: &mut Transaction) -> Result<Record> {
        self.find(tx, LIVE).await?.ok_or_else(|| self.missing())
    }

    fn store(&self, tx: &mut Transaction, state: &str, record: &Record) -> Result<()> {
        store(tx, &self.catalogue.name(), row_key(state, &self.name), record)
    }

    pub(crate) async fn require(&self, tx: &mut Transaction) -> Result<()> {
        self.live(tx).await.map(drop)
    }

    /// As [`CollectionId::require`], for a transaction that may add rows to a table.
    pub(crate) async fn require_for_writing(&self, tx: &mut Transaction) -> Result<()> {
        match self.live(tx).await? {
            Record { watched: None, .. } => Ok(()),
            record => self.store(tx, LIVE, &Record { watched: None, ..record }),
        }
    }

    async fn create(&self, tx: &mut Transaction, mut status: FileStatus, settings: CollectionSettings) -> Result<()> {
        accounts::require(tx, self.catalogue.account).await?;
        if self.find(tx, LIVE).await?.is_some() {
            return Err(ErrorKind::Exists.because(format_args!("the {self} exists already")));
        }
        if self.find(tx, DELETED).await?.is_some() {
            return Err(ErrorKind::Conflict
                .because(format_args!("an earlier {self} is still being deleted; try again shortly")));
        }
        if self.catalogue.is_of_queues {
            queues::create(tx, self, std::mem::take(&mut status))?;
        }
        let collection = Collection { name: self.name.clone(), created: tx.timestamp().0, status };
        self.store(tx, LIVE, &Record { collection: Proto(collection), settings, watched: None })
    }

    async fn set(&self, tx: &mut Transaction, setting: CollectionSetting) -> Result<()> {
        let mut record = self.live(tx).await?;
        record.settings.set(setting);
        self.store(tx, LIVE, &record)
    }

    async fn set_status(&self, tx: &mut Transaction, change: FileStatus) -> Result<()> {
        if self.catalogue.is_of_queues {
            return queues::set_status(tx, self, change).await;
        }
        let mut record = self.live(tx).await?;
        record.collection.0.status = changed_status(record.collection.0.status, change);
        self.store(tx, LIVE, &record)
    }

    async fn watch(&self, tx: &mut Transaction) -> Result<Option<Timestamp>> {
        let Some(mut record) = self.find(tx, LIVE).await? else { return Ok(None) };
        record.watched.get_or_insert_with(|| tx.timestamp());
        self.store(tx, LIVE, &record).map(|()| record.watched)
    }

    async fn delete(&self, tx: &mut Transaction, with_contents: bool, empty_since: Option<Timestamp>) -> Result<()> {
        let record = self.live(tx).await?;
        let is_empty = match self.catalogue.is_of_queues {
            true => queues::is_empty(tx, self).await?,
            false => empty_since.is_some() && empty_since == record.watched,
        };
        if is_empty || with_contents { self.retire(tx, record.collection.0).await } else { Err(self.not_empty()) }
    }

    async fn retire(&self, tx: &mut Transaction, collection: Collection) -> Result<()> {
        if self.catalogue.is_of_queues {
            queues::retire(tx, self).await?;
        }
        tx.delete(&self.catalogue.name(), row_key(LIVE, &self.name));
        tx.mark(&self.catalogue.name(), true);
        let settings = CollectionSettings::default();
        self.store(tx, DELETED, &Record { collection: Proto(collection), settings, watched: None })
    }

    async fn find_deleted(&self, tx: &mut Transaction) -> Result<Option<u64>> {
        Ok(self.find(tx, DELETED).await?.map(|record| record.collection.0.created))
    }

    /// Deletes rows from the home name on, and says where to go on. A sweeper that another has
    /// overtaken stops here, before it reaches the rows of a namesake.
    async fn free(&self, tx: &mut Transaction, created: u64, from_row: Bytes) -> Result<Option<(Bytes, Bytes)>> {
        if self.find_deleted(tx).await? != Some(created) {
            return Ok(None);
        }
        let page = tx.scan_table(from_row, self.names(b"").end, FREED_AT_ONCE).await?;
        for (name, row, _) in page.rows {
            tx.delete(&self.catalogue.table().name(name), row);
        }
        Ok(page.next)
    }

    async fn forget(&self, tx: &mut Transaction, created: u64) -> Result<()> {
        if self.find_deleted(tx).await? == Some(created) {
            tx.delete(&self.catalogue.name(), row_key(DELETED, &self.name));
        }
        Ok(())
    }
}

impl std::fmt::Display for CollectionId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", noun(self.catalogue.kind()), self.name)
    }
}

impl CatalogueRequest {
    pub(crate) async fn run(self, tx: &mut Transaction) -> Result<Message> {
        match self {
            Self::Create(place, status, settings) => Message::pack(&place.create(tx, status.0, settings).await?),
            Self::Get(place) => Message::pack(&place.live(tx).await?),
            Self::Set(place, setting) => Message::pack(&place.set(tx, setting).await?),
            Self::List { catalogue, from, limit } => Message::pack(&catalogue.list(tx, &from, limit).await?),
            Self::SetStatus(place, status) => Message::pack(&place.set_status(tx, status.0).await?),
            Self::Watch(place) => Message::pack(&place.watch(tx).await?),
            Self::Delete { place, with_contents, empty_since } => {
                Message::pack(&place.delete(tx, with_contents, empty_since).await?)
            }
            Self::FindDeleted(place) => Message::pack(&place.find_deleted(tx).await?),
            Self::NextDeleted(catalogue) => Message::pack(&catalogue.next_deleted(tx).await?),
            Self::Free { place, created, from_row } => Message::pack(&place.free(tx, created, from_row).await?),
            Self::Forget { place, created } => Message::pack(&place.forget(tx, created).await?),
        }
    }
}

/// For the transaction that deletes an account. Leaves its tables and queues to the sweeper.
pub(crate) async fn abandon(tx: &mut Transaction, account: AccountId, with_contents: bool) -> Result<()> {
    for kind in [CollectionKind::Table, CollectionKind::Queue] {
        let catalogue = Catalogue::new(account, kind);
        if catalogue.scan(tx, RowRange::with_prefix(LIVE), 1).await?.is_empty() {
            continue;
        }
        if !with_contents {
            return Err(ErrorKind::NotEmpty.because(format_args!("the account still has {}s", noun(kind))));
        }
        tx.put(&catalogue.name(), ABANDONED, Row::default());
        tx.mark(&catalogue.name(), true);
    }
    Ok(())
}
