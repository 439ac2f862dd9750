//! The queue service: queues as wholes.

mod messages;

use wasctl_frontend::FrontEnd;
use wasctl_http::RequestBody;
use wasctl_objects::{AccountId, CollectionSetting, CollectionSettings};
use wasctl_proto::ErrorKind;
use wasctl_proto::api::{
    Collection, CollectionKind, CreateCollection, DeleteCollection, DescribeQueue, ListCollections,
};
use wasctl_rows::collection::check_name;

use crate::auth::{Grant, Level, Need};
use crate::call::Call;
use crate::fault::{Code, Coded, Outcome};
use crate::reply::Reply;
use crate::xml::Xml;
use crate::{metadata, policies, service};

const KIND: CollectionKind = CollectionKind::Queue;
const MISSING: &[(ErrorKind, Code)] = &[(ErrorKind::NotFound, Code::QueueNotFound)];

pub(crate) async fn answer(front_end: &FrontEnd, call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    if call.collection.is_empty() {
        return match call.operation() {
            ("GET", "list") => {
                Box::pin(list(front_end, call, grant.require(Need::account(Level::Service, "l"))?)).await
            }
            _ => service::answer(call, grant, body).await,
        };
    }
    check_name(KIND, &call.collection).coded(&[(ErrorKind::Invalid, Code::InvalidResourceName)])?;
    match call.rest.split_once('/').unwrap_or((&call.rest, "")) {
        ("", "") => Box::pin(answer_for_queue(front_end, call, grant, body)).await,
        ("messages", id) => messages::answer(front_end, call, grant, id, body).await,
        _ => Err(Code::InvalidUri.because("a queue has nothing below it but messages")),
    }
}

async fn answer_for_queue(front_end: &FrontEnd, call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    let (objects, name) = (front_end.objects(), &call.collection);
    match call.operation() {
        ("PUT", "") => create(front_end, call, grant.require(Need::account(Level::Container, "cw"))?).await,
        ("DELETE", "") => {
            let account = grant.require(Need::account(Level::Container, "d"))?;
            let delete = DeleteCollection { kind: KIND.into(), name: name.clone(), with_contents: true };
            objects.delete_collection(account, front_end.request_id(), delete).await.coded(MISSING)?;
            Ok(Reply::new(204))
        }
        ("GET" | "HEAD", "metadata") => {
            let account = grant.require(Need::any(Level::Container, "r"))?;
            let state = objects.describe_queue(account, DescribeQueue { queue: name.clone() }).await.coded(MISSING)?;
            let settings = objects.collection_settings(account, KIND, name).await.coded(MISSING)?;
            Ok(Reply::new(200)
                .with("x-ms-approximate-messages-count", state.messages)
                .with_metadata(&settings.metadata))
        }
        ("PUT", "metadata") => {
            let account = grant.require(Need::account(Level::Container, "w"))?;
            let setting = CollectionSetting::Metadata(metadata::of(call).await?);
            objects.set_on_collection(account, front_end.request_id(), KIND, name, setting).await.coded(MISSING)?;
            Ok(Reply::new(204))
        }
        ("GET" | "HEAD" | "PUT", "acl") => {
            policies::answer(front_end, call, grant.require(Need::KEY)?, name, body).await
        }
        _ => Err(call.unknown()),
    }
}

/// To create a queue that exists is no error if its metadata is the same.
async fn create(front_end: &FrontEnd, call: &Call, account: AccountId) -> Outcome<Reply> {
    let (objects, name, metadata) = (front_end.objects(), &call.collection, metadata::of(call).await?);
    let create = CreateCollection { kind: KIND.into(), name: name.clone(), ..CreateCollection::default() };
    let settings = CollectionSettings { metadata: metadata.clone(), ..CollectionSettings::default() };
    let created = objects.create_collection_with(account, front_end.request_id(), create, settings).await;
    let codes = [(ErrorKind::Exists, Code::QueueAlreadyExists), (ErrorKind::Conflict, Code::QueueBeingDeleted)];
    match created.coded(&codes) {
        Err(fault) if fault.code == Code::QueueAlreadyExists => {
            let old = objects.collection_settings(account, KIND, name).await.coded(MISSING)?.metadata;
            let is_old = |(name, value): &(String, String)| {
                old.iter().any(|old| old.0.eq_ignore_ascii_case(name) && old.1 == *value)
            };
            if old.len() == metadata.len() && metadata.iter().all(is_old) { Ok(Reply::new(204)) } else { Err(fault) }
        }
        created => created.map(|()| Reply::new(201)),
    }
}

async fn list(front_end: &FrontEnd, call: &Call, account: AccountId) -> Outcome<Reply> {
    let (prefix, [with_metadata]) = (call.parameter("prefix").unwrap_or_default(), call.includes(["metadata"])?);
    let limit = call.number_within("maxresults", 1..=u32::MAX)?.unwrap_or(u32::MAX);
    let from = prefix.max(call.parameter("marker").unwrap_or_default()).into();
    let list = ListCollections { kind: KIND.into(), from, limit };
    let (page, settings) = front_end.objects().collections_with_settings(account, list).await?;
    let queues = page.collections.into_iter().zip(settings).filter(|(queue, _)| queue.name.starts_with(prefix));
    let entry = |xml: Xml, (queue, settings): (Collection, CollectionSettings)| {
        xml.nest("Queue", |xml| {
            xml.text("Name", queue.name).each(with_metadata.then_some(&settings.metadata[..]), metadata::write)
        })
    };
    let next = page.next.filter(|next| next.starts_with(prefix));
    Ok(service::enumeration(call, next, |xml| xml.nest("Queues", |xml| xml.each(queues, entry))))
}
