//! The Entity table. A PartitionName is one partition key of one table; `collections` says how it is spelt.
//!
//! ```text
//! row       value
//! "d"       the status of the key's directory, once a mount has made or changed that
//! "e" key   an entity, without its keys
//! ```

mod calls;
mod scan;
mod write;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Procedure, Row, Table, Transaction};
use wasctl_proto::api::{ChangeTableDirectory, Entity, EntityFound, QueryEntities, WriteEntities};
use wasctl_proto::{Error, ErrorKind, Message, Result};

use crate::collections::{self, CollectionId};
use crate::encoding::{Proto, from_row};
use crate::tally::Figures;

pub(crate) const TABLE: Table = Table::new("entity");

const DIRECTORY: &[u8] = b"d";
const ENTITY: &[u8] = b"e";

/// Why none of a batch was carried out.
#[derive(Debug, Serialize, Deserialize)]
pub struct EntityRefusal {
    /// That of the first operation which failed, from zero.
    pub index: usize,
    pub error: Error,
}

/// The partition key is that of the name which is called.
#[derive(Serialize, Deserialize)]
enum Request {
    Get {
        row_key: String,
    },
    Write(Proto<WriteEntities>),
    ChangeDirectory(Proto<ChangeTableDirectory>),
    /// This and the next do not look whether the table exists. A run that also read another partition
    /// would be repeated for as long as others write to the rows that it scans.
    Query {
        query: Proto<QueryEntities>,
        from_row: Bytes,
    },
    ListDirectories {
        prefix: String,
        limit: usize,
    },
}

pub(crate) struct EntityProcedure;

#[async_trait]
impl Procedure for EntityProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        let (table, request) = match request.unpack()? {
            collections::Request::Catalogue(request) => return request.run(tx).await,
            collections::Request::Contents(table, request) => (table, request),
        };
        match request {
            Request::Get { row_key } => {
                table.require(tx).await?;
                Message::pack(&Proto(EntityFound { entity: get(tx, &table, &row_key).await? }))
            }
            Request::Write(batch) => Message::pack(&write::batch(tx, &table, batch.0).await?.map(Proto)),
            Request::ChangeDirectory(change) => Message::pack(&write::directory(tx, &table, change.0).await?),
            Request::Query { query, from_row } => {
                Message::pack(&Proto(scan::entities(tx, &table, &query.0, &from_row).await?))
            }
            Request::ListDirectories { prefix, limit } => {
                Message::pack(&Proto(scan::directories(tx, &table, &prefix, limit).await?))
            }
        }
    }
}

pub(crate) fn weigh(partition_key: &[u8], key: &[u8], row: &Row) -> Option<Figures> {
    let all = partition_key.len() + key.len() + row.value.len();
    let Some(row_key) = key.strip_prefix(ENTITY) else { return Some(Figures::of_row(all)) };
    let Proto(Entity { properties, .. }) = from_row(row).ok()?;
    let bytes = partition_key.len() + row_key.len() + wasctl_rows::entity::size("", "", &properties);
    Some(Figures { bytes: bytes as i64, objects: 1, ..Figures::of_row(all.saturating_sub(bytes)) })
}

fn entity_row(row_key: impl AsRef<[u8]>) -> Bytes {
    [ENTITY, row_key.as_ref()].concat().into()
}

fn key_text(key: &[u8]) -> Result<String> {
    String::from_utf8(key.into()).map_err(|_| ErrorKind::Damaged.because("an entity has a malformed key"))
}

fn to_entity(partition_key: &[u8], row_key: &[u8], row: &Row) -> Result<Entity> {
    let Proto(stored) = from_row(row)?;
    Ok(Entity { partition_key: key_text(partition_key)?, row_key: key_text(row_key)?, ..stored })
}

async fn get(tx: &mut Transaction, table: &CollectionId, row_key: &str) -> Result<Option<Entity>> {
    let home = tx.home().clone();
    let row = tx.get(&home, entity_row(row_key)).await?;
    row.map(|row| to_entity(&table.key_in(&home.bytes), row_key.as_bytes(), &row)).transpose()
}
