//! The messages of a queue.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use uuid::Uuid;
use wasctl_frontend::FrontEnd;
use wasctl_http::RequestBody;
use wasctl_objects::AccountId;
use wasctl_proto::api::{
    AcknowledgeMessage, MessageClaim, PeekMessages, QueueMessage, ReceiveMessages, SendMessages, UpdateMessage,
};
use wasctl_proto::{ErrorKind, Result, Timestamp};
use wasctl_rows::message::{MAX_BODY_BYTES, MAX_HIDING, MAX_RECEIVED_MESSAGES, escaped};

use super::{KIND, MISSING};
use crate::auth::{Grant, Level, Need};
use crate::call::{Call, missing_parameter, parsed, truth};
use crate::fault::{Code, Coded, Outcome};
use crate::reply::Reply;
use crate::time;
use crate::xml::{self, Element, Xml};

const MESSAGE: &str = "QueueMessage";
const HIDING: &str = "visibilitytimeout";
const MAX_HIDING_SECONDS: u32 = MAX_HIDING.as_secs() as u32;
const DEFAULT_HIDING_SECONDS: u32 = 30;
const DEFAULT_LIFE_SECONDS: u32 = 7 * 24 * 3600;
/// With every character escaped.
const MAX_XML_BYTES: usize = 8 * MAX_BODY_BYTES;

pub(super) async fn answer(
    front_end: &FrontEnd,
    call: &Call,
    grant: &Grant,
    id: &str,
    body: RequestBody,
) -> Outcome<Reply> {
    let (objects, queue) = (front_end.objects(), call.collection.clone());
    match (call.operation(), id) {
        (("POST", ""), "") => put(front_end, call, grant.require(Need::object("a"))?, body).await,
        (("GET", ""), "") => get(front_end, call, grant).await,
        (("DELETE", ""), "") => {
            let account = grant.require(Need::account(Level::Object, "d"))?;
            let codes = [MISSING[0], (ErrorKind::Conflict, Code::OperationTimedOut)];
            objects.clear_queue(account, front_end.request_id(), &queue).await.coded(&codes).map(|_| Reply::new(204))
        }
        (_, "") => Err(call.unknown()),
        (("PUT", ""), id) => {
            let (account, claim) = (grant.require(Need::object("u"))?, claim(call, id)?);
            let hiding =
                call.number_within(HIDING, 0..=MAX_HIDING_SECONDS)?.ok_or_else(|| missing_parameter(HIDING))?;
            let body = Element::read(body, MESSAGE, MAX_XML_BYTES).await?.map(text_in).transpose()?;
            let update = UpdateMessage { queue, claim, hide_millis: millis(hiding), body };
            let updated = objects.update_message(account, front_end.request_id(), update).await;
            let receipt = judge_claim(front_end, call, account, updated).await?.receipt;
            let visible = time::http_of(after(receipt, hiding));
            Ok(Reply::new(204).with("x-ms-popreceipt", receipt_text(receipt)).with("x-ms-time-next-visible", visible))
        }
        (("DELETE", ""), id) => {
            let account = grant.require(Need::object("p"))?;
            let acknowledge = AcknowledgeMessage { queue, claim: claim(call, id)?, move_to: None };
            let deleted = objects.acknowledge_message(account, front_end.request_id(), acknowledge).await;
            judge_claim(front_end, call, account, deleted).await.map(|_| Reply::new(204))
        }
        _ => Err(call.unknown()),
    }
}

fn millis(seconds: u32) -> u64 {
    u64::from(seconds) * 1000
}

fn after(time: u64, seconds: u32) -> Timestamp {
    Timestamp(time).plus(Duration::from_secs(seconds.into()))
}

fn receipt_text(receipt: u64) -> String {
    format!("{receipt:016x}")
}

fn claim(call: &Call, id: &str) -> Outcome<MessageClaim> {
    let receipt = call.parameter_with("popreceipt", |text| u64::from_str_radix(text, 16).ok())?;
    let receipt = receipt.ok_or_else(|| missing_parameter("popreceipt"))?;
    let id = Uuid::try_parse(id).ok().and_then(|id| id.as_u128().try_into().ok());
    Ok(MessageClaim { id: id.ok_or_else(|| Code::MessageNotFound.because("no message has such an id"))?, receipt })
}

async fn judge_claim<T>(front_end: &FrontEnd, call: &Call, account: AccountId, outcome: Result<T>) -> Outcome<T> {
    if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound) {
        Box::pin(front_end.objects().collection_settings(account, KIND, &call.collection)).await.coded(MISSING)?;
    }
    outcome.coded(&[(ErrorKind::NotFound, Code::MessageNotFound), (ErrorKind::Conflict, Code::PopReceiptMismatch)])
}

fn text_in(message: Element) -> Outcome<Bytes> {
    let text = message.children.into_iter().find(|child| child.name == "MessageText");
    text.filter(|text| text.children.is_empty())
        .map(|text| text.text.into())
        .ok_or_else(|| Code::InvalidXmlDocument.because("a message needs a <MessageText>, with any markup escaped"))
}

async fn put(front_end: &FrontEnd, call: &Call, account: AccountId, body: RequestBody) -> Outcome<Reply> {
    let delay = call.number_within(HIDING, 0..=MAX_HIDING_SECONDS)?.unwrap_or(0);
    let read_life =
        |text: &str| if text == "-1" { Some(None) } else { parsed(text).filter(|&life| life > 0).map(Some) };
    let life = call.parameter_with("messagettl", read_life)?.unwrap_or(Some(DEFAULT_LIFE_SECONDS));
    let send = SendMessages {
        queue: call.collection.clone(),
        bodies: vec![text_in(Element::require(body, MESSAGE, MAX_XML_BYTES).await?)?],
        delay_millis: millis(delay),
        life_millis: life.map(millis),
        only_if_empty: false,
    };
    let sent = front_end.objects().send_messages(account, front_end.request_id(), send).await;
    let sent = sent.coded(&[MISSING[0], (ErrorKind::Invalid, Code::InvalidQueryParameterValue)])?;
    let messages = sent.ids.into_iter().map(|id| QueueMessage {
        id,
        receipt: id,
        expires: life.map(|life| after(id, life).0),
        hidden_until: Some(after(id, delay).0),
        ..QueueMessage::default()
    });
    Ok(Reply::new(201).xml(list(messages, |xml, _| xml)))
}

async fn get(front_end: &FrontEnd, call: &Call, grant: &Grant) -> Outcome<Reply> {
    let (objects, queue) = (front_end.objects(), call.collection.clone());
    let count = call.number_within("numofmessages", 1..=MAX_RECEIVED_MESSAGES)?.unwrap_or(1);
    let found = if call.parameter_with("peekonly", truth)? == Some(true) {
        objects.peek_messages(grant.require(Need::object("r"))?, PeekMessages { queue, count }).await
    } else {
        let hide_millis = millis(call.number_within(HIDING, 1..=MAX_HIDING_SECONDS)?.unwrap_or(DEFAULT_HIDING_SECONDS));
        let receive = ReceiveMessages { queue, count, hide_millis, wait_millis: 0 };
        objects.receive_messages(grant.require(Need::object("p"))?, front_end.request_id(), receive).await
    };
    let content = |xml: Xml, message: &QueueMessage| {
        let text = str::from_utf8(&message.body).ok().filter(|text| text.chars().all(xml::can_hold));
        let text = text.map_or_else(|| escaped(&message.body, |character| !xml::can_hold(character)).into(), Cow::from);
        xml.text("DequeueCount", message.dequeue_count).text("MessageText", text)
    };
    Ok(Reply::new(200).xml(list(found.coded(MISSING)?.messages, content)))
}

/// A message that is only peeked at is not hidden, and has no receipt.
fn list(messages: impl IntoIterator<Item = QueueMessage>, content: impl Fn(Xml, &QueueMessage) -> Xml) -> String {
    let fields = |xml: Xml, message: QueueMessage| {
        let expires = message.expires.map_or(time::END_OF_TIME, |expires| time::seconds(Timestamp(expires)));
        let xml = xml
            .text("MessageId", Uuid::from_u128(message.id.into()))
            .text("InsertionTime", time::http_of(Timestamp(message.id)))
            .text("ExpirationTime", time::http(expires))
            .some("PopReceipt", message.hidden_until.map(|_| receipt_text(message.receipt)))
            .some("TimeNextVisible", message.hidden_until.map(|until| time::http_of(Timestamp(until))));
        content(xml, &message)
    };
    Xml::document("QueueMessagesList", &[], |xml| {
        xml.each(messages, |xml, message| xml.nest(MESSAGE, |xml| fields(xml, message)))
    })
}
