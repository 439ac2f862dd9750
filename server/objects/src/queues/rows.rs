//! The rows of one queue. Every change to a message goes through [`Queue::replace`], which keeps the
//! indexes and the head in step with it.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, Row, RowRange, Transaction};
use wasctl_proto::api::{FileStatus, QueueMessage, QueueState};
use wasctl_proto::{ErrorKind, Result, Timestamp};
use wasctl_rows::collection::changed_status;
use wasctl_rows::message::line_bytes;

use crate::collections::CollectionId;
use crate::encoding::{Proto, from_row, key, numbers, store};
use crate::tally::Figures;

const HEAD: &str = "h";
const MESSAGE: u8 = b'm';
const READY: u8 = b'r';
const TIMER: u8 = b't';
const APPEARS: u64 = 0;
const EXPIRES: u64 = 1;
/// About the bytes of a message's other fields, and of the rows that index it.
const MESSAGE_METADATA: usize = 128;

/// One run works off this many timers, or as many as have this many bytes of messages.
const TIMERS_A_RUN: usize = 1024;
const TIMER_BYTES_A_RUN: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Head {
    state: Proto<QueueState>,
    /// The messages that will expire. While there are any, the queue is marked for the sweeper.
    expiring: u64,
}

pub(super) struct Queue<'a> {
    pub(super) tx: &'a mut Transaction,
    pub(super) place: &'a CollectionId,
    pub(super) now: Timestamp,
    pub(super) is_changed: bool,
    name: PartitionName,
    head: Head,
    is_marked: bool,
}

pub(crate) fn create(tx: &mut Transaction, place: &CollectionId, status: FileStatus) -> Result<()> {
    let state = QueueState { changed: tx.timestamp().0, status, ..QueueState::default() };
    store(tx, &place.name(b""), HEAD, &Head { state: Proto(state), expiring: 0 })
}

pub(crate) async fn set_status(tx: &mut Transaction, place: &CollectionId, change: FileStatus) -> Result<()> {
    let mut queue = Queue::open(tx, place).await?;
    queue.head.state.0.status = changed_status(queue.state().status, change);
    queue.is_changed = true;
    queue.close()
}

pub(crate) async fn is_empty(tx: &mut Transaction, place: &CollectionId) -> Result<bool> {
    Ok(Queue::open(tx, place).await?.state().messages == 0)
}

/// With no head, the queue takes no more calls.
pub(crate) async fn retire(tx: &mut Transaction, place: &CollectionId) -> Result<()> {
    let Queue { tx, name, .. } = Queue::open(tx, place).await?;
    tx.delete(&name, HEAD);
    tx.mark(&name, false);
    Ok(())
}

/// A message's metadata counts the same whatever its state, so that no quota stops a receive.
pub(crate) fn weigh(key: &[u8], row: &Row) -> Option<Figures> {
    let Proto(QueueMessage { body, .. }) = from_row(key.starts_with(&[MESSAGE]).then_some(row)?).ok()?;
    Some(Figures { bytes: body.len() as i64, objects: 1, ..Figures::of_row(MESSAGE_METADATA) })
}

fn index_keys(message: &QueueMessage) -> impl Iterator<Item = Bytes> {
    let place = message
        .hidden_until
        .map_or_else(|| key(READY, &[message.id]), |until| key(TIMER, &[until, message.id, APPEARS]));
    [place].into_iter().chain(message.expires.map(|expires| key(TIMER, &[expires, message.id, EXPIRES])))
}

impl<'a> Queue<'a> {
    pub(super) async fn open(tx: &'a mut Transaction, place: &'a CollectionId) -> Result<Self> {
        let name = place.name(b"");
        let head: Head = from_row(&tx.get(&name, HEAD).await?.ok_or_else(|| place.missing())?)?;
        Ok(Self { now: tx.timestamp(), is_changed: false, is_marked: head.expiring > 0, tx, place, name, head })
    }

    pub(super) fn close(self) -> Result<()> {
        if self.is_changed {
            store(self.tx, &self.name, HEAD, &self.head)?;
        }
        if self.is_marked != (self.head.expiring > 0) {
            self.tx.mark(&self.name, !self.is_marked);
        }
        Ok(())
    }

    pub(super) fn state(&self) -> QueueState {
        self.head.state.0
    }

    /// Also one that has expired and is not deleted yet.
    pub(super) async fn find(&mut self, id: u64) -> Result<Option<QueueMessage>> {
        let row = self.tx.get(&self.name, key(MESSAGE, &[id])).await?;
        row.map(|row| from_row(&row).map(|Proto(message)| message)).transpose()
    }

    pub(super) fn has_expired(&self, message: &QueueMessage) -> bool {
        message.expires.is_some_and(|expires| expires <= self.now.0)
    }

    /// The first messages that can be received.
    pub(super) async fn ready(&mut self, count: usize) -> Result<Vec<QueueMessage>> {
        let mut messages = Vec::new();
        for (key, _) in self.tx.scan(&self.name, RowRange::with_prefix(vec![READY]), count).await?.rows {
            let [id] = numbers(&key)?;
            messages.push(
                self.find(id)
                    .await?
                    .ok_or_else(|| ErrorKind::Damaged.because("a queue lists a message that it lacks"))?,
            );
        }
        Ok(messages)
    }

    /// Some of the messages after an id, and whether there are more.
    pub(super) async fn after(&mut self, id: u64, limit: usize) -> Result<(Vec<QueueMessage>, bool)> {
        let page =
            self.tx.scan(&self.name, RowRange::with_prefix(vec![MESSAGE]).after(&key(MESSAGE, &[id])), limit).await?;
        let messages = page.rows.iter().map(|(_, row)| from_row(row).map(|Proto(message)| message));
        Ok((messages.collect::<Result<_>>()?, page.more))
    }

    /// Deletes messages that have expired, and shows those whose hiding is over. Says whether that was all.
    pub(super) async fn catch_up(&mut self) -> Result<bool> {
        if self.head.expiring + self.state().hidden == 0 {
            return Ok(true);
        }
        let due = RowRange::between(vec![TIMER], key(TIMER, &[self.now.next().0]));
        let (page, mut bytes) = (self.tx.scan(&self.name, due, TIMERS_A_RUN).await?, 0);
        for (key, _) in page.rows {
            let [_, id, _] = numbers(&key)?;
            // The first of a message's two timers may have dealt with both.
            let Some(old) = self.find(id).await? else { continue };
            let new = (!self.has_expired(&old)).then(|| QueueMessage { hidden_until: None, ..old.clone() });
            self.replace(Some(&old), new.as_ref())?;
            bytes += old.body.len();
            if bytes >= TIMER_BYTES_A_RUN {
                return Ok(false);
            }
        }
        Ok(!page.more)
    }

    /// Adds, changes or deletes one message.
    pub(super) fn replace(&mut self, old: Option<&QueueMessage>, new: Option<&QueueMessage>) -> Result<()> {
        if let Some(old) = old {
            self.tx.delete(&self.name, key(MESSAGE, &[old.id]));
            index_keys(old).for_each(|key| self.tx.delete(&self.name, key));
        }
        if let Some(new) = new {
            store(self.tx, &self.name, key(MESSAGE, &[new.id]), &Proto(new.clone()))?;
            index_keys(new).for_each(|key| self.tx.put(&self.name, key, Row::default()));
        }
        let recount = |count: &mut u64, share: fn(&QueueMessage) -> u64| {
            *count = (*count + new.map_or(0, share)).saturating_sub(old.map_or(0, share));
        };
        let Head { state: Proto(state), expiring } = &mut self.head;
        recount(expiring, |message| message.expires.is_some().into());
        recount(&mut state.hidden, |message| message.hidden_until.is_some().into());
        if old.map(|old| &old.body) != new.map(|new| &new.body) {
            recount(&mut state.messages, |_| 1);
            recount(&mut state.line_bytes, |message| line_bytes(&message.body));
            (state.changed, state.status.modified) = (self.now.0, None);
        }
        self.is_changed = true;
        Ok(())
    }
}
