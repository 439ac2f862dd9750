//! The workloads of the paper, each as one call that a client repeats.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use futures::future::{try_join, try_join_all};
use wasctl_proto::api::EntityAction;
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};
use wasctl_rows::entity::{MAX_BATCH_OPERATIONS, Value, operation, property};
use wasctl_rows::message::{MAX_RECEIVED_MESSAGES, MAX_SENT_MESSAGES, claim_of};
use wasctl_rows::{Queue, Table};

const ITEM_BYTES: usize = 1 << 10;
pub(super) const BLOB_BYTES: usize = 4 << 20;
const SHORT_BYTES: usize = 16;
const READ_ENTITIES: u64 = 1000;
/// A client overwrites this many blobs in turn.
const BLOBS: u64 = 4;
const REFILLED_MESSAGES: usize = 1024;
const HIDING: Duration = Duration::from_hours(1);

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub(super) enum Workload {
    /// Insert a 1 KiB entity
    EntityPut,
    /// Insert 100 of them in a batch
    EntityBatchPut,
    /// Read one of 1000 such entities, at random
    EntityGet,
    /// Store a 4 MiB blob
    BlobPut,
    /// Read one
    BlobGet,
    /// Send a 1 KiB message
    QueueSend,
    /// Receive one, and acknowledge it
    QueueReceive,
}

impl Workload {
    /// The entities, blobs or messages that one call moves, and the size of each.
    pub(super) fn load(self) -> (u64, usize) {
        match self {
            Self::EntityBatchPut => (MAX_BATCH_OPERATIONS as u64, ITEM_BYTES),
            Self::BlobPut | Self::BlobGet => (1, BLOB_BYTES),
            _ => (1, ITEM_BYTES),
        }
    }
}

/// One client. It has a partition key, a directory and a queue to itself.
pub(super) struct Worker {
    pub(super) client: Client,
    /// Of the table and of the container.
    pub(super) name: String,
    pub(super) queue: String,
    pub(super) key: String,
    /// Random, and as long as a blob.
    pub(super) data: Bytes,
    pub(super) calls: AtomicU64,
    /// The messages that its queue holds.
    pub(super) waiting: AtomicU64,
}

impl Worker {
    fn table(&self) -> Table {
        Table::new(&self.client, &self.name)
    }

    async fn put_entities(&self, keys: impl Iterator<Item = String>) -> Result<()> {
        let properties = vec![property("Data", Value::Binary(self.data.slice(..ITEM_BYTES)))];
        let batch = keys.map(|key| operation(EntityAction::InsertOrReplace, key, properties.clone())).collect();
        self.table().write(&self.key, batch).await.map(drop)
    }

    fn blob_name(&self, number: u64) -> Vec<u8> {
        format!("{}/{}", self.key, number % BLOBS).into()
    }

    async fn put_blob(&self, number: u64) -> Result<()> {
        self.client.put_blob(&self.name, &self.blob_name(number), &self.data[..]).await.map(drop)
    }

    async fn send(&self, count: usize) -> Result<()> {
        Queue::new(&self.client, &self.queue).send(&vec![self.data.slice(..ITEM_BYTES); count]).await?;
        self.waiting.fetch_add(count as u64, Ordering::Relaxed);
        Ok(())
    }

    /// Stores what the workload reads.
    pub(super) async fn prepare(&self, workload: Workload) -> Result<()> {
        match workload {
            Workload::EntityGet => {
                for first in (0..READ_ENTITIES).step_by(MAX_BATCH_OPERATIONS) {
                    self.put_entities((first..).take(MAX_BATCH_OPERATIONS).map(|number| format!("read-{number}")))
                        .await?;
                }
            }
            Workload::BlobGet => {
                for number in 0..BLOBS {
                    self.put_blob(number).await?;
                }
            }
            _ => {}
        }
        self.refill(workload).await
    }

    /// Sends, receives and acknowledges this many short messages, as fast as it can, and any that were waiting.
    pub(super) async fn pass_messages(&self, count: u64) -> Result<()> {
        let queue = &Queue::new(&self.client, &self.queue);
        let drain = || async {
            loop {
                let messages = queue.receive(MAX_RECEIVED_MESSAGES, HIDING, Duration::ZERO).await?;
                if try_join_all(messages.iter().map(|message| queue.acknowledge(claim_of(message), None)))
                    .await?
                    .is_empty()
                {
                    return Result::<()>::Ok(());
                }
            }
        };
        for sent in (0..count).step_by(MAX_SENT_MESSAGES) {
            queue
                .send(&vec![self.data.slice(..SHORT_BYTES); (count - sent).min(MAX_SENT_MESSAGES as u64) as usize])
                .await?;
            try_join(drain(), drain()).await?;
            self.waiting.store(0, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Keeps a receiver's queue from running dry.
    pub(super) async fn refill(&self, workload: Workload) -> Result<()> {
        let is_dry = workload == Workload::QueueReceive && self.waiting.load(Ordering::Relaxed) == 0;
        if is_dry { self.send(REFILLED_MESSAGES).await } else { Ok(()) }
    }

    /// Fails if a read gives anything but what was stored.
    pub(super) async fn call(&self, workload: Workload) -> Result<()> {
        let number = self.calls.fetch_add(1, Ordering::Relaxed);
        let is_right = match workload {
            Workload::EntityPut | Workload::EntityBatchPut => {
                return self
                    .put_entities((0..workload.load().0).map(move |index| format!("{number:012}-{index:02}")))
                    .await;
            }
            Workload::BlobPut => return self.put_blob(number).await,
            Workload::QueueSend => return self.send(1).await,
            Workload::EntityGet => {
                let row_key = format!("read-{}", rand::random_range(0..READ_ENTITIES));
                let value =
                    self.table().get(&self.key, &row_key).await?.and_then(|mut entity| entity.properties.pop()?.value);
                value == Some(Value::Binary(self.data.slice(..ITEM_BYTES)))
            }
            Workload::BlobGet => {
                let blob = self.client.blob(&self.name, &self.blob_name(number)).await?;
                let (mut chunks, mut rest) = (self.client.read_blob(&blob), Some(&self.data[..]));
                while let Some(chunk) = chunks.try_next().await? {
                    rest = rest.and_then(|rest| rest.strip_prefix(&chunk[..]));
                }
                rest.is_some_and(<[u8]>::is_empty)
            }
            Workload::QueueReceive => {
                let queue = Queue::new(&self.client, &self.queue);
                let message = queue.receive(1, HIDING, Duration::ZERO).await?.pop();
                if let Some(message) = &message {
                    queue.acknowledge(claim_of(message), None).await?;
                    self.waiting.fetch_sub(1, Ordering::Relaxed);
                }
                message.is_some_and(|message| message.body == self.data[..ITEM_BYTES])
            }
        };
        if is_right {
            Ok(())
        } else {
            Err(ErrorKind::Damaged.because("a read gave something other than what was stored"))
        }
    }
}
