//! What each call does to a queue. The front end has checked it against the limits.

use std::time::Duration;

use wasctl_proto::api::{
    AcknowledgeMessage, Done, MessageClaim, MessagePage, MessagesSent, QueueMessage, QueueMessages, ReceiveMessages,
    SendMessages, UpdateMessage,
};
use wasctl_proto::{ErrorKind, Result};

use super::Queue;

/// Less than the age at which the outcome of a request is stored even if it changed nothing, so that
/// a receiver which waits on an empty queue costs no append.
const LONGEST_WAIT: Duration = Duration::from_millis(750);
const PAGE_MESSAGES: usize = 4096;
const CLEARED_A_RUN: usize = 1024;

fn without_receipts(messages: Vec<QueueMessage>) -> Vec<QueueMessage> {
    messages.into_iter().map(|message| QueueMessage { receipt: 0, ..message }).collect()
}

impl Queue<'_> {
    fn time_after(&self, millis: u64) -> u64 {
        self.now.plus(Duration::from_millis(millis)).0
    }

    fn hidden_for(&self, millis: u64) -> Option<u64> {
        (millis > 0).then(|| self.time_after(millis))
    }

    pub(super) fn send(&mut self, send: SendMessages) -> Result<MessagesSent> {
        if send.only_if_empty && self.state().messages > 0 {
            return Err(self.place.not_empty());
        }
        let (expires, hidden_until) =
            (send.life_millis.map(|life| self.time_after(life)), self.hidden_for(send.delay_millis));
        let mut ids = Vec::new();
        for body in send.bodies {
            let id = self.tx.timestamp().0;
            self.replace(None, Some(&QueueMessage { id, body, expires, hidden_until, dequeue_count: 0, receipt: id }))?;
            ids.push(id);
        }
        Ok(MessagesSent { ids })
    }

    pub(super) async fn peek(&mut self, count: u32) -> Result<QueueMessages> {
        Ok(QueueMessages { messages: without_receipts(self.ready(count as usize).await?) })
    }

    pub(super) async fn read(&mut self, after: u64) -> Result<MessagePage> {
        let (messages, more) = self.after(after, PAGE_MESSAGES).await?;
        Ok(MessagePage { messages: without_receipts(messages), more, state: self.state() })
    }

    pub(super) async fn receive(&mut self, receive: &ReceiveMessages) -> Result<QueueMessages> {
        self.tx.poll();
        let ready = self.ready(receive.count as usize).await?;
        let wait = Duration::from_millis(receive.wait_millis).min(LONGEST_WAIT).saturating_sub(self.tx.waited());
        if ready.is_empty() && !self.is_changed && !wait.is_zero() {
            return Err(self.tx.wait(wait));
        }
        let (hidden_until, mut messages) = (self.hidden_for(receive.hide_millis), Vec::new());
        for old in ready {
            let dequeue_count = old.dequeue_count.saturating_add(1);
            let new = QueueMessage { hidden_until, dequeue_count, receipt: self.now.0, ..old.clone() };
            self.replace(Some(&old), Some(&new))?;
            messages.push(new);
        }
        Ok(QueueMessages { messages })
    }

    pub(super) async fn update(&mut self, update: UpdateMessage) -> Result<MessageClaim> {
        let old = self.claimed(update.claim).await?;
        let body = update.body.unwrap_or_else(|| old.body.clone());
        let new = QueueMessage { body, hidden_until: self.hidden_for(update.hide_millis), receipt: self.now.0, ..old };
        self.replace(Some(&old), Some(&new))?;
        Ok(MessageClaim { id: new.id, receipt: new.receipt })
    }

    pub(super) async fn acknowledge(&mut self, acknowledge: AcknowledgeMessage) -> Result<Done> {
        let old = self.claimed(acknowledge.claim).await?;
        self.replace(Some(&old), None)?;
        if let Some(other) = acknowledge.move_to {
            let place = self.place.sibling(&other)?;
            let mut other = Queue::open(self.tx, &place).await?;
            other.send(SendMessages { bodies: vec![old.body], ..SendMessages::default() })?;
            other.close()?;
        }
        Ok(Done {})
    }

    /// Deletes the oldest messages, and is done if those were all.
    pub(super) async fn clear(&mut self) -> Result<Option<Done>> {
        let (messages, more) = self.after(0, CLEARED_A_RUN).await?;
        messages.iter().try_for_each(|message| self.replace(Some(message), None))?;
        Ok((!more).then_some(Done {}))
    }

    async fn claimed(&mut self, claim: MessageClaim) -> Result<QueueMessage> {
        match self.find(claim.id).await?.filter(|message| !self.has_expired(message)) {
            Some(message) if message.receipt == claim.receipt => Ok(message),
            Some(_) => {
                Err(ErrorKind::Conflict
                    .because("the receipt is out of date: the message was received or updated since"))
            }
            None => {
                Err(ErrorKind::NotFound.because("the queue has no such message; it was acknowledged, or it expired"))
            }
        }
    }
}
