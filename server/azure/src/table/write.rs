//! Changes to entities, alone or in a batch.

use wasctl_frontend::FrontEnd;
use wasctl_objects::{AccountId, EntityRefusal};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{Entity, EntityAction, EntityOperation, WriteEntities};
use wasctl_rows::entity::json::{self, Given};
use wasctl_rows::entity::operation;

use super::odata::{Format, Resource, etag, parse_etag, path_of};
use super::{MISSING, require_reach};
use crate::auth::{Grant, Need};
use crate::call::{Call, missing_header};
use crate::fault::{Code, Coded, Fault, Outcome};
use crate::reply::Reply;

const TOO_LARGE: (ErrorKind, Code) = (ErrorKind::TooLarge, Code::EntityTooLarge);

/// A change that the credential allows.
pub(super) struct Write {
    account: AccountId,
    pub(super) table: String,
    pub(super) partition_key: String,
    pub(super) operation: EntityOperation,
}

fn given(body: &[u8]) -> Outcome<Given> {
    let text = str::from_utf8(body).map_err(|_| Code::InvalidInput.because("an entity is JSON in UTF-8"))?;
    json::parse(text.trim_start_matches('\u{feff}')).coded(&[TOO_LARGE])
}

impl Write {
    pub(super) fn parse(call: &Call, grant: &Grant, body: &[u8]) -> Outcome<Self> {
        Format::of(call)?;
        let method = call.header("x-http-method").filter(|_| call.method == "POST").unwrap_or(call.method.as_str());
        let (resource, is_conditional) = (Resource::of(call)?, call.header("if-match").is_some());
        let (action, needs): (_, &[_]) = match (&resource, method, is_conditional) {
            (Resource::Entities(_), "POST", _) => (EntityAction::Insert, &["a"]),
            (Resource::Entity { .. }, "PUT", true) => (EntityAction::Replace, &["u"]),
            (Resource::Entity { .. }, "PUT", false) => (EntityAction::InsertOrReplace, &["a", "u"]),
            (Resource::Entity { .. }, "MERGE" | "PATCH", true) => (EntityAction::Merge, &["u"]),
            (Resource::Entity { .. }, "MERGE" | "PATCH", false) => (EntityAction::InsertOrMerge, &["a", "u"]),
            (Resource::Entity { .. }, "DELETE", true) => (EntityAction::Delete, &["d"]),
            (Resource::Entity { .. }, "DELETE", false) => return Err(missing_header("If-Match")),
            _ => return Err(call.unknown()),
        };
        let account = grant.require(Need::object(needs[0]))?;
        needs.iter().try_for_each(|letter| grant.require(Need::object(letter)).map(drop))?;
        let Given { partition_key, row_key, properties, .. } =
            if action == EntityAction::Delete { Given::default() } else { given(body)? };
        let (table, partition_key, row_key) = match (resource, partition_key, row_key) {
            (Resource::Entity { table, partition_key, row_key }, ..) => (table, partition_key, row_key),
            (Resource::Entities(table), Some(partition_key), Some(row_key)) => (table, partition_key, row_key),
            _ => return Err(Code::PropertiesNeedValue.because("an entity needs a PartitionKey and a RowKey")),
        };
        require_reach(grant, table, &partition_key, &row_key)?;
        let if_match =
            call.header_with("if-match", |text| if text == "*" { Some(None) } else { parse_etag(text).map(Some) })?;
        let if_match = if_match.flatten().filter(|_| action != EntityAction::Insert);
        let operation = EntityOperation { if_match, ..operation(action, row_key, properties) };
        Ok(Self { account, table: table.into(), partition_key, operation })
    }

    pub(super) fn reply(self, call: &Call, timestamp: u64) -> Outcome<Reply> {
        let (action, Self { table, partition_key, operation, .. }) = (self.operation.action(), self);
        Ok(match action {
            EntityAction::Delete => Reply::new(204),
            EntityAction::Insert => {
                let (format, EntityOperation { row_key, properties, .. }) = (Format::of(call)?, operation);
                let location = call.endpoint() + &path_of(&table, &partition_key, &row_key);
                let entity = Entity { partition_key, row_key, properties, timestamp, ..Entity::default() };
                format
                    .created(&table, || format.entity(&table, &entity, &[]))
                    .with("location", location)
                    .with("etag", etag(timestamp))
            }
            _ => Reply::new(204).with("etag", etag(timestamp)),
        })
    }
}

/// Carries out writes to one partition key, all or none. Yields their timestamp, or which one failed.
pub(super) async fn commit(front_end: &FrontEnd, writes: &[&Write]) -> Result<u64, (usize, Fault)> {
    let Some(first) = writes.first() else { return Ok(0) };
    let batch = WriteEntities {
        table: first.table.clone(),
        partition_key: first.partition_key.clone(),
        operations: writes.iter().map(|write| write.operation.clone()).collect(),
        keep_directory: false,
    };
    let outcome = front_end.objects().try_entities(first.account, front_end.request_id(), batch).await;
    let codes = [
        TOO_LARGE,
        (ErrorKind::Exists, Code::EntityAlreadyExists),
        (ErrorKind::Conflict, Code::UpdateConditionNotSatisfied),
    ];
    match outcome.coded(&[MISSING[0], TOO_LARGE]).map_err(|fault| (0, fault))? {
        Ok(written) => Ok(written.timestamp),
        Err(EntityRefusal { index, error }) => Err((index, Fault::of(error, &codes))),
    }
}
