//! `$batch`: one set of changes to a partition key, or one read.

use wasctl_frontend::{Ask, Class, FrontEnd, Resource as Subject};
use wasctl_http::RequestBody;
use wasctl_proto::Door;
use wasctl_proto::api::EntityAction;
use wasctl_rows::entity::MAX_BATCH_OPERATIONS;

use super::odata::Resource;
use super::read;
use super::write::{Write, commit};
use crate::admission::ask_of;
use crate::auth::Grant;
use crate::call::Call;
use crate::fault::{Code, Fault, Outcome};
use crate::fresh_id;
use crate::multipart::{self, Part};
use crate::reply::Reply;

pub(super) async fn answer(front_end: &FrontEnd, call: &Call, grant: &Grant, body: RequestBody) -> Outcome<Reply> {
    let mut answers = Vec::new();
    for part in multipart::split(&call.headers, &body.whole(multipart::MAX_BODY_BYTES).await?, 1)? {
        answers.push(match part.parts(MAX_BATCH_OPERATIONS)? {
            Some(changes) => change_set(front_end, call, grant, &changes).await?,
            None => {
                let reply =
                    read_one(front_end, call, grant, &part).await.unwrap_or_else(|fault| fault.reply(Door::Table));
                multipart::answer(part.id(), reply)
            }
        });
    }
    let (content_type, body) = multipart::join(&format!("batchresponse_{}", fresh_id(front_end)), answers);
    Ok(Reply::new(202).body(content_type, body))
}

/// The request in a part. It acts on the batch's account, with the batch's credential.
fn inner(outer: &Call, part: &Part) -> Outcome<(Call, bytes::Bytes)> {
    let (mut head, body) = part.request()?;
    head.extensions = outer.extensions.clone();
    let is_path_style = head.uri.path().strip_prefix('/').is_some_and(|path| path.contains('/'));
    let call = Call::at((!is_path_style).then(|| (outer.account.clone(), Door::Table)), Door::Table, head)?;
    match call.account == outer.account {
        true => Ok((call, body)),
        false => Err(Code::InvalidInput.because("a batch acts on one account")),
    }
}

async fn read_one(front_end: &FrontEnd, outer: &Call, grant: &Grant, part: &Part) -> Outcome<Reply> {
    let (call, _) = inner(outer, part)?;
    match call.operation() {
        ("GET", "") => {
            let Ask { class, resource, .. } = ask_of(&call);
            outer.visit()?.narrow(class, resource);
            read::answer(front_end, &call, grant, Resource::of(&call)?).await
        }
        _ => Err(Code::InvalidInput.because("the changes of a batch go in a change set")),
    }
}

async fn change_set(front_end: &FrontEnd, outer: &Call, grant: &Grant, parts: &[Part]) -> Outcome<Vec<u8>> {
    let answers = match apply(front_end, outer, grant, parts).await {
        Ok(replies) => parts.iter().zip(replies).map(|(part, reply)| multipart::answer(part.id(), reply)).collect(),
        // Clients retry by the status of the whole.
        Err((_, fault)) if matches!(fault.code, Code::ServerBusy | Code::OperationTimedOut) => return Err(fault),
        Err((index, Fault { code, message, .. })) => {
            let reply = code.because(format_args!("{index}:{message}")).reply(Door::Table);
            vec![multipart::answer(parts.get(index).and_then(Part::id), reply)]
        }
    };
    let (content_type, body) = multipart::join(&format!("changesetresponse_{}", fresh_id(front_end)), answers);
    Ok([format!("Content-Type: {content_type}\r\n\r\n").into_bytes(), body].concat())
}

async fn apply(
    front_end: &FrontEnd,
    outer: &Call,
    grant: &Grant,
    parts: &[Part],
) -> Result<Vec<Reply>, (usize, Fault)> {
    let mut writes = Vec::<(Call, Write)>::new();
    for (index, part) in parts.iter().enumerate() {
        let next = inner(outer, part).and_then(|(call, body)| {
            let write = Write::parse(&call, grant, &body)?;
            writes.iter().try_for_each(|(_, earlier)| check_together(earlier, &write)).map(|()| (call, write))
        });
        writes.push(next.map_err(|fault| (index, fault))?);
    }
    if let (Ok(visit), Some((_, first))) = (outer.visit(), writes.first()) {
        let only_deletes = writes.iter().all(|(_, write)| write.operation.action() == EntityAction::Delete);
        visit.narrow(if only_deletes { Class::Delete } else { Class::Write }, Subject::table(&first.table));
    }
    let timestamp = commit(front_end, &writes.iter().map(|(_, write)| write).collect::<Vec<_>>()).await?;
    writes.into_iter().map(|(call, write)| write.reply(&call, timestamp).map_err(|fault| (0, fault))).collect()
}

fn check_together(one: &Write, other: &Write) -> Outcome<()> {
    if !one.table.eq_ignore_ascii_case(&other.table) || one.partition_key != other.partition_key {
        return Err(
            Code::CommandsInBatchActOnDifferentPartitions.because("a batch acts on one partition key of one table")
        );
    }
    match one.operation.row_key == other.operation.row_key {
        true => Err(Code::InvalidDuplicateRow.because("a batch can name an entity only once")),
        false => Ok(()),
    }
}
