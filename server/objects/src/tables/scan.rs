//! One page of a table's rows, from the transaction's home name on. A page ends with its partition.

use bytes::Bytes;
use wasctl_partition::{RowRange, TablePage, Transaction};
use wasctl_proto::Result;
use wasctl_proto::api::{EntityCursor, EntityPage, QueryEntities, TableDirectory, TableDirectoryPage};
use wasctl_rows::entity::{PARTITION_KEY, ROW_KEY};
use wasctl_rows::filter::{Filter, successor};

use super::{DIRECTORY, ENTITY, entity_row, key_text, to_entity};
use crate::collections::CollectionId;
use crate::encoding::{Proto, from_row};

/// The most rows that one page of a query looks at.
const PAGE_ROWS: usize = 1000;
const ROWS_FOR_DIRECTORIES: usize = 128;

pub(super) async fn entities(
    tx: &mut Transaction,
    table: &CollectionId,
    query: &QueryEntities,
    from_row: &[u8],
) -> Result<EntityPage> {
    let (filter, limit) = (query.filter.parse::<Filter>()?, query.limit as usize);
    let looked_at = if query.filter.is_empty() { limit.min(PAGE_ROWS) } else { PAGE_ROWS };
    let TablePage { rows, mut next } = candidates(tx, table, &filter, from_row, looked_at).await?;
    let mut entities = Vec::new();
    for (name, key, row) in rows {
        let Some(row_key) = key.strip_prefix(ENTITY) else { continue };
        let mut entity = to_entity(&table.key_in(&name), row_key, &row)?;
        if !filter.matches(&entity) {
            continue;
        }
        if entities.len() == limit {
            next = Some((name, key));
            break;
        }
        if !query.select.is_empty() {
            entity.properties.retain(|property| query.select.contains(&property.name));
            entity.text = None;
        }
        entities.push(entity);
    }
    let cursor = |(name, key): (Bytes, Bytes)| {
        let row_key = Bytes::copy_from_slice(key.strip_prefix(ENTITY).unwrap_or_default());
        EntityCursor { partition_key: table.key_in(&name), row_key, snapshot: None }
    };
    Ok(EntityPage { entities, next: next.map(cursor) })
}

/// The next rows within the keys that the filter allows.
async fn candidates(
    tx: &mut Transaction,
    table: &CollectionId,
    filter: &Filter,
    from_row: &[u8],
    limit: usize,
) -> Result<TablePage> {
    let (home, partition_keys) = (tx.home().clone(), filter.range_of(PARTITION_KEY));
    let until = partition_keys.end.as_ref().map(|end| table.name(end).bytes).or(table.names(b"").end);
    if until.as_ref().is_some_and(|until| *until <= home.bytes) {
        return Ok(TablePage::default());
    }
    if !partition_keys.is_single() {
        return tx.scan_table(entity_row(from_row), until, limit).await;
    }
    let row_keys = filter.range_of(ROW_KEY);
    let rows = RowRange { start: entity_row(from_row.max(&row_keys.start)), end: row_keys.end.map(entity_row) };
    if rows.end.as_ref().is_some_and(|end| *end <= rows.start) {
        return Ok(TablePage::default());
    }
    let page = tx.scan(&home, rows, limit).await?;
    let next = page.rows.last().filter(|_| page.more).map(|(key, _)| (home.bytes.clone(), successor(key).into()));
    Ok(TablePage { rows: page.rows.into_iter().map(|(key, row)| (home.bytes.clone(), key, row)).collect(), next })
}

/// The next page starts after the last key of this one, however many rows that key has.
pub(super) async fn directories(
    tx: &mut Transaction,
    table: &CollectionId,
    prefix: &str,
    limit: usize,
) -> Result<TableDirectoryPage> {
    let names = table.names(prefix.as_bytes());
    if !names.contains(&tx.home().bytes) {
        return Ok(TableDirectoryPage::default());
    }
    let mut page = tx.scan_table(Bytes::new(), names.end, limit.clamp(1, ROWS_FOR_DIRECTORIES)).await?;
    page.rows.dedup_by(|(later, ..), (first, ..)| later == first);
    let after_last = page.rows.last().map(|(name, ..)| Bytes::from(successor(name)));
    let next = page.next.map(|(name, _)| table.key_in(&name.max(after_last.unwrap_or_default())));
    let mut directories = Vec::new();
    for (name, key, row) in page.rows {
        let status = (key == DIRECTORY).then(|| from_row(&row).map(|Proto(status)| status)).transpose()?;
        directories.push(TableDirectory {
            partition_key: key_text(&table.key_in(&name))?,
            status: status.unwrap_or_default(),
        });
    }
    Ok(TableDirectoryPage { directories, next })
}
