//! One entity, or a page of a query.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use tokio::time::Instant;
use wasctl_frontend::FrontEnd;
use wasctl_objects::AccountId;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{EntityCursor, GetEntity, QueryEntities};
use wasctl_rows::entity::{MAX_PROPERTIES, check_property_name};
use wasctl_rows::filter::Filter;

use super::odata::{Format, Resource, etag};
use super::{MAX_PAGE, MISSING, reach, require_reach};
use crate::auth::{Grant, Need, Rows};
use crate::call::Call;
use crate::fault::{Code, Coded, Outcome};
use crate::reply::Reply;

/// For how long a query looks for a first match, before it answers with only a continuation.
const SEARCH_LIMIT: Duration = Duration::from_secs(5);
/// So that the token of an empty key is not empty.
const TOKEN_START: &str = "1!";

pub(super) async fn answer(front_end: &FrontEnd, call: &Call, grant: &Grant, resource: Resource<'_>) -> Outcome<Reply> {
    let (account, format, select) = (grant.require(Need::object("r"))?, Format::of(call)?, selection(call)?);
    match resource {
        Resource::Entity { table, partition_key, row_key } => {
            require_reach(grant, table, &partition_key, &row_key)?;
            let filter = call.parameter("$filter").map(str::parse::<Filter>).transpose()?;
            let found =
                front_end.objects().entity(account, GetEntity { table: table.into(), partition_key, row_key }).await;
            let found = found.coded(&[MISSING[0], (ErrorKind::TooLarge, Code::OutOfRangeInput)])?.entity;
            let found = found.filter(|entity| filter.is_none_or(|filter| filter.matches(entity)));
            let entity = found.ok_or_else(|| Code::ResourceNotFound.because("the entity does not exist"))?;
            Ok(format.one(200, table, format.entity(table, &entity, &select)).with("etag", etag(entity.timestamp)))
        }
        Resource::Entities(table) => {
            Box::pin(query(front_end, call, account, table, reach(grant, table)?, select)).await
        }
        Resource::Tables | Resource::Table(_) => Err(Code::InvalidInput.because("a batch can only read entities")),
    }
}

fn selection(call: &Call) -> Outcome<Vec<String>> {
    let list = call.parameter("$select").filter(|list| list.trim() != "*");
    let names: Vec<String> = list.iter().flat_map(|list| list.split(',')).map(|name| name.trim().into()).collect();
    if names.len() > MAX_PROPERTIES + 3 {
        return Err(Code::InvalidInput.because("$select names at most 255 properties"));
    }
    names.iter().try_for_each(|name| check_property_name(name))?;
    Ok(names)
}

fn token(key: Bytes) -> String {
    format!("{TOKEN_START}{}", URL_SAFE_NO_PAD.encode(key))
}

fn parse_token(token: &str) -> Option<Bytes> {
    URL_SAFE_NO_PAD.decode(token.strip_prefix(TOKEN_START)?).ok().map(Into::into)
}

async fn query(
    front_end: &FrontEnd,
    call: &Call,
    account: AccountId,
    table: &str,
    rows: Option<&Rows>,
    select: Vec<String>,
) -> Outcome<Reply> {
    let row_key = call.parameter_with("nextrowkey", parse_token)?.unwrap_or_default();
    let marked = call.parameter_with("nextpartitionkey", parse_token)?.map(|partition_key| (partition_key, row_key));
    let first = rows.and_then(|rows| rows.first.clone()).map(|(key, row)| (key.into(), row.unwrap_or_default().into()));
    let mut query = QueryEntities {
        table: table.into(),
        filter: call.parameter("$filter").unwrap_or_default().into(),
        select,
        limit: call.number_within("$top", 1..=MAX_PAGE)?.unwrap_or(MAX_PAGE),
        snapshot_seconds: 0,
        from: marked.max(first).map(|(partition_key, row_key)| EntityCursor { partition_key, row_key, snapshot: None }),
    };
    let is_past =
        |partition_key: &[u8], row_key: &[u8]| rows.is_some_and(|rows| rows.end_before(partition_key, row_key));
    let (format, began) = (Format::of(call)?, Instant::now());
    let page = loop {
        let mut page = front_end.objects().query_entities(account, query.clone()).await.coded(MISSING)?;
        // A continuation holds keys too.
        page.entities.retain(|entity| !is_past(entity.partition_key.as_bytes(), entity.row_key.as_bytes()));
        page.next.take_if(|next| is_past(&next.partition_key, &next.row_key));
        if !page.entities.is_empty() || page.next.is_none() || began.elapsed() > SEARCH_LIMIT {
            break page;
        }
        query.from = page.next;
    };
    let (partition_key, row_key) = page.next.map(|next| (token(next.partition_key), token(next.row_key))).unzip();
    Ok(format
        .many(table, page.entities.iter().map(|entity| format.entity(table, entity, &query.select)))
        .with_some("x-ms-continuation-nextpartitionkey", partition_key)
        .with_some("x-ms-continuation-nextrowkey", row_key))
}
