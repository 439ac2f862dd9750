//! Changes to the rows of one partition key, which is that of the transaction's home name.

use wasctl_partition::{RowRange, Transaction};
use wasctl_proto::api::{
    ChangeTableDirectory, EntitiesWritten, Entity, EntityAction, EntityOperation, FileStatus, Property,
    TableDirectoryAction, WriteEntities,
};
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::collection::changed_status;
use wasctl_rows::{entity, quoted};

use super::{DIRECTORY, ENTITY, EntityRefusal, entity_row, get};
use crate::collections::CollectionId;
use crate::encoding::{Proto, load, store, to_row};

/// The front end has checked the batch against its limits.
pub(super) async fn batch(
    tx: &mut Transaction,
    table: &CollectionId,
    batch: WriteEntities,
) -> Result<Result<EntitiesWritten, EntityRefusal>> {
    table.require_for_writing(tx).await?;
    let (home, count) = (tx.home().clone(), batch.operations.len());
    let mut found = Vec::with_capacity(count);
    for operation in &batch.operations {
        found.push(get(tx, table, &operation.row_key).await?);
    }
    // After the reads, so that it is above the timestamp of each entity that is replaced.
    let timestamp = next_tick(tx);
    let mut changes = Vec::with_capacity(count);
    for (index, (operation, old)) in batch.operations.into_iter().zip(found).enumerate() {
        let row = entity_row(&operation.row_key);
        match apply(&batch.partition_key, operation, old, timestamp) {
            Ok(new) => changes.push((row, new)),
            Err(error) => return Ok(Err(EntityRefusal { index, error })),
        }
    }
    for (row, new) in changes {
        match new {
            Some(new) => tx.put(&home, row, to_row(&Proto(new))?),
            None => tx.delete(&home, row),
        }
    }
    if batch.keep_directory && tx.get(&home, DIRECTORY).await?.is_none() {
        store(tx, &home, DIRECTORY, &Proto(FileStatus::default()))?;
    }
    Ok(Ok(EntitiesWritten { timestamp }))
}

/// Azure's clients make an ETag from the Timestamp property, which counts in ticks. So a version's timestamp
/// is a whole tick, and the clock is taken past it, so that no later version gets the same one.
fn next_tick(tx: &mut Transaction) -> u64 {
    let tick = tx.timestamp().0.next_multiple_of(entity::TICK_NANOS.cast_unsigned());
    while tx.timestamp().0 < tick {}
    tick
}

/// What is to be stored in the place of `old`.
fn apply(
    partition_key: &str,
    operation: EntityOperation,
    old: Option<Entity>,
    timestamp: u64,
) -> Result<Option<Entity>> {
    let action = EntityAction::try_from(operation.action).map_err(|unknown| ErrorKind::Unsupported.because(unknown))?;
    check_conditions(partition_key, &operation, action, old.as_ref())?;
    let old = Entity { partition_key: String::new(), row_key: String::new(), ..old.unwrap_or_default() };
    let status = changed_status(FileStatus { modified: None, ..old.status }, operation.status);
    Ok(match action {
        EntityAction::Delete => None,
        EntityAction::SetStatus => Some(Entity { status: changed_status(old.status, operation.status), ..old }),
        EntityAction::Insert | EntityAction::Replace | EntityAction::InsertOrReplace => {
            Some(Entity { properties: operation.properties, text: operation.text, timestamp, status, ..old })
        }
        EntityAction::Merge | EntityAction::InsertOrMerge => {
            let properties = merged(old.properties, operation.properties);
            entity::check(partition_key, &operation.row_key, &properties)?;
            Some(Entity { properties, text: None, timestamp, status, ..old })
        }
    })
}

fn check_conditions(
    partition_key: &str,
    operation: &EntityOperation,
    action: EntityAction,
    old: Option<&Entity>,
) -> Result<()> {
    let may_insert =
        matches!(action, EntityAction::Insert | EntityAction::InsertOrReplace | EntityAction::InsertOrMerge);
    let (kind, fault) = match (old, operation.if_match) {
        (Some(_), _) if action == EntityAction::Insert => (ErrorKind::Exists, "exists already"),
        (Some(old), Some(wanted)) if old.timestamp != wanted => {
            (ErrorKind::Conflict, "has changed since it had that ETag")
        }
        (Some(_), _) => return Ok(()),
        (None, None) if may_insert => return Ok(()),
        (None, _) => (ErrorKind::NotFound, "does not exist"),
    };
    Err(kind.because(format_args!("the entity {} {} {fault}", quoted(partition_key), quoted(&operation.row_key))))
}

fn merged(mut properties: Vec<Property>, changes: Vec<Property>) -> Vec<Property> {
    for change in changes {
        match properties.iter_mut().find(|property| property.name == change.name) {
            Some(property) => *property = change,
            None => properties.push(change),
        }
    }
    properties
}

pub(super) async fn directory(tx: &mut Transaction, table: &CollectionId, change: ChangeTableDirectory) -> Result<()> {
    table.require_for_writing(tx).await?;
    let home = tx.home().clone();
    let status: Option<Proto<FileStatus>> = load(tx, &home, DIRECTORY).await?;
    let has_entities = tx.scan(&home, RowRange::with_prefix(ENTITY), 0).await?.more;
    let refuse = |kind: ErrorKind, fault| {
        Err(kind.because(format_args!("the partition {} {fault}", quoted(&change.directory.partition_key))))
    };
    match (change.action(), status.is_some() || has_entities) {
        (TableDirectoryAction::Make, true) => return refuse(ErrorKind::Exists, "exists already"),
        (TableDirectoryAction::SetStatus | TableDirectoryAction::Remove, false) => {
            return refuse(ErrorKind::NotFound, "does not exist");
        }
        (TableDirectoryAction::Remove, true) if has_entities => return refuse(ErrorKind::NotEmpty, "has entities"),
        (TableDirectoryAction::Remove, true) => tx.delete(&home, DIRECTORY),
        (TableDirectoryAction::Make, false) | (TableDirectoryAction::SetStatus, true) => {
            let status = changed_status(status.map(|status| status.0).unwrap_or_default(), change.directory.status);
            store(tx, &home, DIRECTORY, &Proto(status))?;
        }
    }
    Ok(())
}
