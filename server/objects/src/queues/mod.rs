//! The Message table. A PartitionName is a queue; `collections` says how it is spelt.
//!
//! ```text
//! row                 value
//! "h"                 the head: counts, and the queue's status
//! "m" id              a message
//! "r" id              says that the message can be received
//! "t" time id reason  says that the message stops being hidden then, or expires
//! ```
//!
//! A receive reads only the first rows of "t" and of "r", so its cost does not depend on how many
//! messages are hidden, waiting or gone.

mod calls;
mod operations;
mod rows;

use async_trait::async_trait;
pub(crate) use calls::expire;
use rows::Queue;
pub(crate) use rows::{create, is_empty, retire, set_status, weigh};
use serde::{Deserialize, Serialize};
use wasctl_partition::{Procedure, Table, Transaction};
use wasctl_proto::api::{AcknowledgeMessage, ReceiveMessages, SendMessages, UpdateMessage};
use wasctl_proto::{Message, Result};

use crate::collections;
use crate::encoding::Proto;

pub(crate) const TABLE: Table = Table::new("message");

/// The reply is `None` if the run only worked off timers that were due, or cleared a part, and the request has
/// to be made again.
#[derive(Serialize, Deserialize)]
enum Request {
    Send(Proto<SendMessages>),
    Update(Proto<UpdateMessage>),
    Acknowledge(Proto<AcknowledgeMessage>),
    Clear,
    Describe,
    Peek { count: u32 },
    Receive(Proto<ReceiveMessages>),
    Read { after: u64 },
}

pub(crate) struct MessageProcedure;

#[async_trait]
impl Procedure for MessageProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        let (place, request) = match request.unpack()? {
            collections::Request::Catalogue(request) => return request.run(tx).await,
            collections::Request::Contents(place, request) => (place, request),
        };
        // A moment is shown as it was, with its timers not worked off.
        let is_present = tx.pinned().is_none();
        let mut queue = Queue::open(tx, &place).await?;
        let looks_at_all = is_present
            && !matches!(request, Request::Send(_) | Request::Update(_) | Request::Acknowledge(_) | Request::Clear);
        let reply = match request {
            _ if looks_at_all && !queue.catch_up().await? => Message::pack(&None::<()>),
            Request::Send(send) => answer(queue.send(send.0)?),
            Request::Update(update) => answer(queue.update(update.0).await?),
            Request::Acknowledge(acknowledge) => answer(queue.acknowledge(acknowledge.0).await?),
            Request::Clear => Message::pack(&queue.clear().await?.map(Proto)),
            Request::Describe => answer(queue.state()),
            Request::Peek { count } => answer(queue.peek(count).await?),
            Request::Receive(receive) => answer(queue.receive(&receive.0).await?),
            Request::Read { after } => answer(queue.read(after).await?),
        };
        queue.close().and(reply)
    }
}

fn answer(answer: impl prost::Message) -> Result<Message> {
    Message::pack(&Some(Proto(answer)))
}
