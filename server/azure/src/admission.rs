//! What a request asks for, as the front end's visit needs to know it.

use http::Method;
use wasctl_frontend::{Ask, Class, Resource};
use wasctl_proto::Door;

use crate::call::Call;
use crate::table;

/// The names of operations, for the logs. A row is for what a URL names: the service, a container, a blob, a queue, its
/// messages, a table, its entities. The columns are in the order of [`Class`].
const OPERATIONS: [[&str; 4]; 7] = [
    ["GetService", "ListService", "PutService", "DeleteInService"],
    ["GetContainer", "ListBlobs", "PutContainer", "DeleteContainer"],
    ["GetBlob", "ListBlob", "PutBlob", "DeleteBlob"],
    ["GetQueue", "ListQueue", "PutQueue", "DeleteQueue"],
    ["PeekMessages", "ListMessages", "ChangeMessages", "DeleteMessages"],
    ["GetTable", "ListTables", "PutTable", "DeleteTable"],
    ["GetEntity", "QueryEntities", "WriteEntities", "DeleteEntities"],
];

pub(crate) fn ask_of(call: &Call) -> Ask {
    let (name, is_within) = (&call.collection, !call.rest.is_empty());
    let is_blob_batch = call.door == Door::Blob && !is_within && call.operation() == ("POST", "batch");
    let (level, resource, is_query) = match call.door {
        _ if name.is_empty() => (0, Resource::Account, false),
        Door::Blob | Door::S3 => {
            (1 + usize::from(is_within || is_blob_batch), Resource::Container(name.clone()), false)
        }
        Door::Queue => (3 + usize::from(is_within), Resource::Queue(name.clone()), false),
        Door::Table => {
            let (resource, is_of_entities, is_query) = table::subject(call);
            (5 + usize::from(is_of_entities), resource, is_query)
        }
    };
    let class = match call.is_read() {
        true if is_query || call.operation().1 == "list" => Class::List,
        true => Class::Read,
        false if call.method == Method::DELETE || is_blob_batch => Class::Delete,
        false => Class::Write,
    };
    Ask { operation: OPERATIONS[level][class as usize], class, resource }
}
