//! The front end's side of the Entity table.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use wasctl_partition::{MAX_PIN_LIFETIME, NameRange};
use wasctl_proto::api::{
    ChangeTableDirectory, CollectionKind, EntitiesWritten, EntityCursor, EntityFound, EntityPage, GetEntity,
    ListTableDirectories, QueryEntities, TableDirectoryPage, WriteEntities,
};
use wasctl_proto::{Address, ErrorKind, Message, RequestId, Result, Timestamp};
use wasctl_rows::entity::{self, MAX_PROPERTIES, PARTITION_KEY, check_batch, check_key};
use wasctl_rows::filter::Filter;

use super::{EntityRefusal, Request, TABLE};
use crate::collections::{self, CollectionId};
use crate::encoding::Proto;
use crate::{AccountId, Objects, ask};

fn place(account: AccountId, table: &str) -> Result<CollectionId> {
    CollectionId::new(account, CollectionKind::Table, table)
}

impl Objects {
    /// The node that serves a partition key, if that is known.
    pub fn server_of_entities(&self, account: AccountId, table: &str, partition_key: &str) -> Option<Address> {
        self.partitions.server_of(&place(account, table).ok()?.name(partition_key.as_bytes()))
    }

    async fn ask_table<T: DeserializeOwned>(
        &self,
        table: &CollectionId,
        key: &[u8],
        id: Option<RequestId>,
        request: Request,
    ) -> Result<T> {
        ask(&self.partitions, &table.name(key), id, &collections::Request::Contents(table.clone(), request)).await
    }

    pub async fn entity(&self, account: AccountId, call: GetEntity) -> Result<EntityFound> {
        let GetEntity { table, partition_key, row_key } = call;
        entity::check(&partition_key, &row_key, &[])?;
        let request = Request::Get { row_key };
        self.ask_table(&place(account, &table)?, partition_key.as_bytes(), None, request)
            .await
            .map(|Proto(found)| found)
    }

    pub async fn write_entities(
        &self,
        account: AccountId,
        id: RequestId,
        call: WriteEntities,
    ) -> Result<EntitiesWritten> {
        let is_batch = call.operations.len() > 1;
        self.try_entities(account, id, call).await?.map_err(|EntityRefusal { index, error }| match is_batch {
            true => error.context(format_args!("operation {} of the batch", index + 1)),
            false => error,
        })
    }

    /// As [`Self::write_entities`], but it tells the fault of one operation from that of the table or the batch.
    pub async fn try_entities(
        &self,
        account: AccountId,
        id: RequestId,
        call: WriteEntities,
    ) -> Result<Result<EntitiesWritten, EntityRefusal>> {
        check_key(PARTITION_KEY, &call.partition_key)?;
        check_batch(&call.partition_key, &call.operations)?;
        let (table, key) = (place(account, &call.table)?, call.partition_key.clone());
        let outcome: Result<_, _> =
            self.ask_table(&table, key.as_bytes(), Some(id), Request::Write(Proto(call))).await?;
        Ok(outcome.map(|Proto(written)| written))
    }

    pub async fn change_table_directory(
        &self,
        account: AccountId,
        id: RequestId,
        call: ChangeTableDirectory,
    ) -> Result<()> {
        let (table, key) = (place(account, &call.table)?, call.directory.partition_key.clone());
        check_key(PARTITION_KEY, &key)?;
        self.ask_table(&table, key.as_bytes(), Some(id), Request::ChangeDirectory(Proto(call))).await
    }

    pub async fn table_directories(
        &self,
        account: AccountId,
        call: ListTableDirectories,
    ) -> Result<TableDirectoryPage> {
        let table = place(account, &call.table)?;
        let from = call.prefix.as_bytes().max(&call.from);
        let page = self.directories_from(&table, from, &call.prefix, call.limit as usize).await?;
        self.collection_at(&table).await.map(|_| page)
    }

    async fn directories_from(
        &self,
        table: &CollectionId,
        from: &[u8],
        prefix: &str,
        limit: usize,
    ) -> Result<TableDirectoryPage> {
        self.ask_table(table, from, None, Request::ListDirectories { prefix: prefix.into(), limit })
            .await
            .map(|Proto(page)| page)
    }

    pub(crate) async fn has_rows(&self, table: &CollectionId) -> Result<bool> {
        let mut page = TableDirectoryPage { directories: Vec::new(), next: Some(Bytes::new()) };
        while let (true, Some(from)) = (page.directories.is_empty(), &page.next) {
            page = self.directories_from(table, from, "", 1).await?;
        }
        Ok(!page.directories.is_empty())
    }

    /// A query that one page answers is one transaction. Only a longer one pays for a snapshot.
    pub async fn query_entities(&self, account: AccountId, mut call: QueryEntities) -> Result<EntityPage> {
        if call.limit == 0 || call.select.len() > MAX_PROPERTIES + 3 {
            return Err(
                ErrorKind::Invalid.because("a query asks for at least one entity, and selects at most 255 properties")
            );
        }
        let lifetime = Duration::from_secs(call.snapshot_seconds.into());
        if lifetime > MAX_PIN_LIFETIME {
            return Err(ErrorKind::Invalid.because("a query shows one moment for an hour at most"));
        }
        let (table, keys) = (place(account, &call.table)?, call.filter.parse::<Filter>()?.range_of(PARTITION_KEY));
        let first = EntityCursor { partition_key: keys.start.into(), ..EntityCursor::default() };
        let mut from = call.from.take().filter(|from| from.partition_key >= first.partition_key).unwrap_or(first);
        if let Some(snapshot) = from.snapshot
            && Timestamp(snapshot) < self.partitions.arrival(account).await?
        {
            return Err(ErrorKind::Expired.because("the account has moved to another stamp; start the query again"));
        }
        if from.snapshot.is_none() {
            let page = self.entities_from(&table, &call, &from).await?;
            if page.next.is_none() || call.snapshot_seconds == 0 {
                return self.collection_at(&table).await.map(|_| page);
            }
            let end = keys.end.map(|end| table.name(&end).bytes).or(table.names(b"").end);
            let names = NameRange { start: table.name(&from.partition_key).bytes, end };
            let snapshot = self.partitions.pin(TABLE, names, lifetime).await?;
            // A table that is there now and was created before the snapshot was there at the snapshot.
            if self.collection_at(&table).await?.created > snapshot.0 {
                return Err(table.missing());
            }
            from.snapshot = Some(snapshot.0);
        }
        self.entities_from(&table, &call, &from).await
    }

    async fn entities_from(
        &self,
        table: &CollectionId,
        query: &QueryEntities,
        from: &EntityCursor,
    ) -> Result<EntityPage> {
        let request = Request::Query { query: Proto(query.clone()), from_row: from.row_key.clone() };
        let (name, request) =
            (table.name(&from.partition_key), Message::pack(&collections::Request::Contents(table.clone(), request))?);
        let reply = match from.snapshot {
            Some(snapshot) => self.partitions.call_at(&name, Timestamp(snapshot), request).await?,
            None => self.partitions.call(&name, None, request).await?,
        };
        let Proto::<EntityPage>(page) = reply.unpack()?;
        Ok(EntityPage { next: page.next.map(|next| EntityCursor { snapshot: from.snapshot, ..next }), ..page })
    }
}
