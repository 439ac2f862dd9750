//! The table service: tables as wholes.

mod batch;
mod odata;
mod read;
mod write;

use odata::{Format, Resource, TABLES};
use wasctl_frontend::{FrontEnd, Resource as Subject};
use wasctl_http::RequestBody;
use wasctl_objects::AccountId;
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{CollectionKind, CreateCollection, DeleteCollection, Entity, GetCollection, ListCollections};
use wasctl_rows::collection::check_name;
use wasctl_rows::entity::{Value, property};
use wasctl_rows::filter::Filter;
use write::Write;

use crate::auth::{Grant, Level, Need, Rows, Scope};
use crate::call::Call;
use crate::fault::{Code, Coded, Outcome};
use crate::reply::Reply;
use crate::{multipart, policies, service};

const KIND: CollectionKind = CollectionKind::Table;
const MISSING: &[(ErrorKind, Code)] = &[(ErrorKind::NotFound, Code::TableNotFound)];
const MAX_PAGE: u32 = 1000;

pub(crate) async fn answer(front_end: &FrontEnd, call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    match (call.collection.as_str(), call.operation()) {
        ("", _) => return service::answer(call, grant, body).await,
        ("$batch", ("POST", "")) => return Box::pin(batch::answer(front_end, call, grant, body)).await,
        _ => {}
    }
    match (Resource::of(call)?, call.operation()) {
        (resource @ (Resource::Entities(_) | Resource::Entity { .. }), ("GET", "")) => {
            read::answer(front_end, call, grant, resource).await
        }
        (Resource::Entities(_) | Resource::Entity { .. }, (_, "")) => {
            let write = Write::parse(call, grant, &body.whole(multipart::MAX_BODY_BYTES).await?)?;
            let timestamp = write::commit(front_end, &[&write]).await.map_err(|(_, fault)| fault)?;
            write.reply(call, timestamp)
        }
        (resource, _) => Box::pin(answer_for_tables(front_end, call, grant, resource, body)).await,
    }
}

/// The table that the URL names, whether the call is about its entities, and whether a read of it is a listing.
pub(crate) fn subject(call: &Call) -> (Subject, bool, bool) {
    let is_of_entities = call.operation().1.is_empty();
    match Resource::of(call) {
        _ if call.collection == "$batch" => (Subject::Account, true, false),
        Ok(Resource::Entity { table, .. }) => (Subject::table(table), true, false),
        Ok(Resource::Entities(table)) => (Subject::table(table), is_of_entities, is_of_entities),
        Ok(Resource::Table(table)) => (Subject::table(&table), false, false),
        Ok(Resource::Tables) | Err(_) => (Subject::Account, false, true),
    }
}

async fn answer_for_tables(
    front_end: &FrontEnd,
    call: &Call,
    grant: &Grant,
    resource: Resource<'_>,
    body: RequestBody,
) -> Outcome<Reply> {
    let (objects, id) = (front_end.objects(), front_end.request_id());
    match (resource, call.operation()) {
        (Resource::Tables, ("GET", "")) => {
            list(front_end, call, grant.require(Need::account(Level::Container, "l"))?).await
        }
        (Resource::Tables, ("POST", "")) => {
            let (account, format) = (grant.require(Need::account(Level::Container, "cw"))?, Format::of(call)?);
            let json: serde_json::Value = serde_json::from_slice(&body.whole(4096).await?).unwrap_or_default();
            let name = json["TableName"]
                .as_str()
                .ok_or_else(|| Code::InvalidInput.because("the body is JSON with a TableName"))?;
            let create =
                CreateCollection { kind: KIND.into(), name: valid(name)?.into(), ..CreateCollection::default() };
            let codes = [(ErrorKind::Exists, Code::TableAlreadyExists), (ErrorKind::Conflict, Code::TableBeingDeleted)];
            objects.create_collection(account, id, create).await.coded(&codes)?;
            Ok(format
                .created(TABLES, || format.table(name))
                .with("location", format_args!("{}{TABLES}('{name}')", call.endpoint())))
        }
        (Resource::Table(name), ("GET", "")) => {
            let (account, format) = (grant.require(Need::account(Level::Container, "l"))?, Format::of(call)?);
            let table =
                objects.collection(account, GetCollection { kind: KIND.into(), name: valid(&name)?.into() }).await?;
            Ok(format.one(200, TABLES, format.table(&table.name)))
        }
        (Resource::Table(name), ("DELETE", "")) => {
            let account = grant.require(Need::account(Level::Container, "d"))?;
            let delete = DeleteCollection { kind: KIND.into(), name: valid(&name)?.into(), with_contents: true };
            Ok(objects.delete_collection(account, id, delete).await.map(|()| Reply::new(204))?)
        }
        (Resource::Entities(name), ("GET" | "HEAD" | "PUT", "acl")) => {
            policies::answer(front_end, call, grant.require(Need::KEY)?, valid(name)?, body).await
        }
        _ => Err(call.unknown()),
    }
}

fn valid(name: &str) -> Outcome<&str> {
    let code = if (3..=63).contains(&name.len()) { Code::InvalidResourceName } else { Code::OutOfRangeInput };
    check_name(KIND, name).coded(&[(ErrorKind::Invalid, code)]).map(|()| name)
}

/// The bounds that the credential puts on the entities of `table`.
fn reach<'a>(grant: &'a Grant, table: &str) -> Outcome<Option<&'a Rows>> {
    match &grant.scope {
        Scope::Resource { rows: Some(rows), .. } if rows.table.eq_ignore_ascii_case(table) => Ok(Some(rows)),
        Scope::Resource { .. } => Err(Code::AuthorizationFailure.because("the SAS is for another table")),
        _ => valid(table).map(|_| None),
    }
}

fn require_reach(grant: &Grant, table: &str, partition_key: &str, row_key: &str) -> Outcome<()> {
    let (partition_key, row_key) = (partition_key.as_bytes(), row_key.as_bytes());
    match reach(grant, table)? {
        Some(rows) if rows.start_after(partition_key, row_key) || rows.end_before(partition_key, row_key) => {
            Err(Code::AuthorizationFailure.because("the SAS is for another range of keys"))
        }
        _ => Ok(()),
    }
}

async fn list(front_end: &FrontEnd, call: &Call, account: AccountId) -> Outcome<Reply> {
    let (format, filter) = (Format::of(call)?, call.parameter("$filter").unwrap_or_default().parse::<Filter>()?);
    let top = call.number_within("$top", 1..=MAX_PAGE)?.unwrap_or(MAX_PAGE) as usize;
    let from = call.parameter("nexttablename").unwrap_or_default().into();
    let page =
        front_end.objects().collections(account, ListCollections { kind: KIND.into(), from, limit: MAX_PAGE }).await?;
    let matches = |name: &String| {
        filter.matches(&Entity {
            properties: vec![property("TableName", Value::String(name.clone()))],
            ..Entity::default()
        })
    };
    let mut names = page.collections.into_iter().map(|table| table.name).filter(matches);
    let reply = format.many(TABLES, names.by_ref().take(top).map(|name| format.table(&name)));
    Ok(reply.with_some("x-ms-continuation-nexttablename", names.next().or(page.next)))
}
