//! The front end's side of the Message table.

use std::time::Duration;

use wasctl_proto::api::{
    AcknowledgeMessage, CollectionKind, DescribeQueue, Done, MessageClaim, MessagePage, MessagesSent, PeekMessages,
    QueueMessages, QueueState, ReadMessages, ReceiveMessages, SendMessages, UpdateMessage,
};
use wasctl_proto::{Address, ErrorKind, RequestId, Result};
use wasctl_rows::message::{MAX_HIDING, MAX_RECEIVED_MESSAGES, MAX_SENT_BYTES, MAX_SENT_MESSAGES, check_body};

use super::Request;
use crate::collections::{self, CollectionId};
use crate::encoding::Proto;
use crate::{AccountId, Gated, Objects, ask};

/// How many runs a call may spend on timers that are due.
const MOST_ROUNDS: u64 = 4096;

fn place(account: AccountId, queue: &str) -> Result<CollectionId> {
    CollectionId::new(account, CollectionKind::Queue, queue)
}

/// Each round has an id that follows from the caller's, so a retry replays the rounds that were committed.
async fn ask_queue<T: prost::Message + Default>(
    partitions: &Gated,
    queue: &CollectionId,
    id: Option<RequestId>,
    request: Request,
) -> Result<T> {
    let (name, request) = (queue.name(b""), collections::Request::Contents(queue.clone(), request));
    for round in 0..MOST_ROUNDS {
        let id = id.map(|id| RequestId { client: id.client.wrapping_add(round), ..id });
        if let Some(Proto(answer)) = ask(partitions, &name, id, &request).await? {
            return Ok(answer);
        }
    }
    Err(ErrorKind::Conflict.because(format_args!("the {queue} is still deleting messages; try again shortly")))
}

/// Deletes the expired messages of a queue, if it is still there.
pub(crate) async fn expire(partitions: &Gated, queue: &CollectionId) -> Result<()> {
    match ask_queue::<QueueState>(partitions, queue, None, Request::Describe).await {
        Err(error) if error.kind != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(ErrorKind::Invalid.because(rule)) }
}

fn check_count(count: u32) -> Result<()> {
    require((1..=MAX_RECEIVED_MESSAGES).contains(&count), "ask for 1 to 32 messages at a time")
}

fn check_hiding(millis: u64) -> Result<()> {
    require(Duration::from_millis(millis) <= MAX_HIDING, "a message can be hidden for seven days at most")
}

impl Objects {
    /// The node that serves the queue, if that is known.
    pub fn server_of_queue(&self, account: AccountId, queue: &str) -> Option<Address> {
        self.partitions.server_of(&place(account, queue).ok()?.name(b""))
    }

    pub async fn describe_queue(&self, account: AccountId, call: DescribeQueue) -> Result<QueueState> {
        ask_queue(&self.partitions, &place(account, &call.queue)?, None, Request::Describe).await
    }

    pub async fn send_messages(&self, account: AccountId, id: RequestId, call: SendMessages) -> Result<MessagesSent> {
        call.bodies.iter().try_for_each(|body| check_body(body))?;
        if call.bodies.len() > MAX_SENT_MESSAGES
            || call.bodies.iter().map(|body| body.len()).sum::<usize>() > MAX_SENT_BYTES
        {
            return Err(ErrorKind::TooLarge
                .because(format_args!("one call sends at most {MAX_SENT_MESSAGES} messages and 2 MiB")));
        }
        check_hiding(call.delay_millis)?;
        require(
            call.life_millis.is_none_or(|life| life > call.delay_millis),
            "a message has to live for longer than its delay",
        )?;
        ask_queue(&self.partitions, &place(account, &call.queue)?, Some(id), Request::Send(Proto(call))).await
    }

    /// Deletes every message, the oldest first, in as many commits as that takes.
    pub async fn clear_queue(&self, account: AccountId, id: RequestId, queue: &str) -> Result<Done> {
        ask_queue(&self.partitions, &place(account, queue)?, Some(id), Request::Clear).await
    }

    pub async fn peek_messages(&self, account: AccountId, call: PeekMessages) -> Result<QueueMessages> {
        check_count(call.count)?;
        ask_queue(&self.partitions, &place(account, &call.queue)?, None, Request::Peek { count: call.count }).await
    }

    pub async fn read_messages(&self, account: AccountId, call: ReadMessages) -> Result<MessagePage> {
        ask_queue(&self.partitions, &place(account, &call.queue)?, None, Request::Read { after: call.after }).await
    }

    pub async fn receive_messages(
        &self,
        account: AccountId,
        id: RequestId,
        call: ReceiveMessages,
    ) -> Result<QueueMessages> {
        check_count(call.count)?;
        check_hiding(call.hide_millis)?;
        require(call.hide_millis > 0, "a message that is received has to be hidden for some time")?;
        ask_queue(&self.partitions, &place(account, &call.queue)?, Some(id), Request::Receive(Proto(call))).await
    }

    pub async fn update_message(&self, account: AccountId, id: RequestId, call: UpdateMessage) -> Result<MessageClaim> {
        call.body.iter().try_for_each(|body| check_body(body))?;
        check_hiding(call.hide_millis)?;
        ask_queue(&self.partitions, &place(account, &call.queue)?, Some(id), Request::Update(Proto(call))).await
    }

    pub async fn acknowledge_message(
        &self,
        account: AccountId,
        id: RequestId,
        call: AcknowledgeMessage,
    ) -> Result<Done> {
        require(call.move_to.as_ref() != Some(&call.queue), "a message can only be moved to another queue")?;
        ask_queue(&self.partitions, &place(account, &call.queue)?, Some(id), Request::Acknowledge(Proto(call))).await
    }
}
