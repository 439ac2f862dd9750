//! A queue of jobs that all users fill, and whose consumers move each job to a second queue.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use wasctl_proto::api::QueueMessage;
use wasctl_proto::{Error, ErrorKind, Result};
use wasctl_rows::Queue;
use wasctl_rows::message::claim_of;

use super::Trial;
use super::users::User;
use crate::trials::Chance;

pub(super) const QUEUES: [&str; 2] = ["jobs", "done"];

#[derive(Default)]
pub(super) struct Ledger {
    jobs: BTreeMap<u32, Job>,
    /// The highest ids that a send, and the first delivery of a message, have returned.
    last_sent: u64,
    last_delivered: u64,
}

#[derive(Debug, Default)]
struct Job {
    /// The first job of its send.
    batch: u32,
    is_sent: bool,
    deliveries: BTreeSet<u32>,
    /// Acknowledgements that have not succeeded or been refused.
    open_moves: u32,
    /// When an acknowledgement succeeded.
    moved: Option<u32>,
}

fn number(message: &QueueMessage) -> u32 {
    u32::from_be_bytes(*message.body.first_chunk().unwrap())
}

/// Another consumer has received the message since, and may have acknowledged it.
fn is_overtaken(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound)
}

async fn read_all(user: &User, name: &str) -> Result<Vec<QueueMessage>> {
    let page = Queue::new(&user.client, name).read(0).await?;
    let held: Vec<_> = page.messages.iter().map(number).collect();
    tracing::debug!(name, ?held);
    assert_eq!((page.more, page.state.messages), (false, held.len() as u64), "{name} miscounts {held:?}");
    Ok(page.messages)
}

impl Trial {
    fn job<T>(&self, number: u32, change: impl FnOnce(&mut Job) -> T) -> T {
        change(self.records.messages.borrow_mut().jobs.get_mut(&number).expect("nobody sent this message"))
    }

    pub(super) async fn use_queue(&self, user: &User) {
        let queue = Queue::new(&user.client, QUEUES[0]);
        match self.below(11) {
            0..5 => self.send(&queue).await,
            5..10 => self.consume(&queue).await,
            _ => drop(read_all(user, self.pick(&QUEUES)).await.map_err(|error| self.excuse::<()>(&error))),
        }
    }

    async fn send(&self, queue: &Queue) {
        let numbers: Vec<u32> = (0..self.pick(&[1, 1, 3])).map(|_| self.fresh()).collect();
        let jobs = numbers.iter().map(|&number| (number, Job { batch: numbers[0], ..Job::default() }));
        self.records.messages.borrow_mut().jobs.extend(jobs);
        let body = |number: &u32| Bytes::from(number.to_be_bytes().repeat(self.pick(&[1, 20, 300])));
        let (bodies, floor) = (numbers.iter().map(body).collect::<Vec<_>>(), self.records.messages.borrow().last_sent);
        let Ok(ids) = queue.send(&bodies).await.map_err(|error| self.excuse::<()>(&error)) else { return };
        tracing::debug!(?numbers, ?ids, "sent");
        assert!(ids.is_sorted() && ids[0] > floor, "a message was put ahead of one that was sent before it");
        numbers.iter().for_each(|&number| self.job(number, |job| job.is_sent = true));
        let ledger = &mut *self.records.messages.borrow_mut();
        ledger.last_sent = ledger.last_sent.max(ids[ids.len() - 1]);
    }

    async fn consume(&self, queue: &Queue) {
        let (began, floor, hide) =
            (self.fresh(), self.records.messages.borrow().last_delivered, Duration::from_secs(2));
        let received = queue.receive(self.pick(&[1, 3]), hide, Duration::from_millis(300)).await;
        let Ok(messages) = received.map_err(|error| self.excuse::<()>(&error)) else { return };
        for message in &messages {
            self.job(number(message), |job| {
                assert!(job.deliveries.insert(message.dequeue_count), "two consumers were given one delivery");
                assert!(job.moved.is_none_or(|moved| moved > began), "a message came back after its acknowledgement");
            });
            if message.dequeue_count == 1 {
                assert!(message.id > floor, "a message was delivered after a later one");
                let ledger = &mut *self.records.messages.borrow_mut();
                ledger.last_delivered = ledger.last_delivered.max(message.id);
            }
        }
        for message in &messages {
            let claim =
                if self.one_in(4) { queue.update(claim_of(message), hide, None).await } else { Ok(claim_of(message)) };
            self.job(number(message), |job| job.open_moves += 1);
            let moved = async { queue.acknowledge(claim?, Some(QUEUES[1])).await }.await;
            let now = self.fresh();
            tracing::debug!(number = number(message), message.id, ?moved);
            self.job(number(message), |job| match moved {
                Ok(()) => assert_eq!(job.moved.replace(now), None, "a message was acknowledged twice"),
                Err(error) if is_overtaken(&error) => job.open_moves -= 1,
                Err(error) => drop(self.excuse::<()>(&error)),
            });
        }
    }

    pub(super) async fn check_messages(&self, user: &User) {
        let mut places = BTreeMap::new();
        for name in QUEUES {
            for message in &read_all(user, name).await.unwrap() {
                self.job(number(message), |_| ());
                assert_eq!(places.insert(number(message), name), None, "a message is there twice");
            }
        }
        for (number, job) in &self.records.messages.borrow().jobs {
            let place = places.get(number).copied();
            let is_right = match place {
                None => !job.is_sent && job.deliveries.is_empty(),
                Some(name) if name == QUEUES[0] => job.moved.is_none(),
                Some(_) => job.open_moves > 0,
            };
            assert!(is_right, "message {number} is in {place:?}, which is not where its calls left it: {job:?}");
            assert_eq!(place.is_some(), places.contains_key(&job.batch), "a send was carried out in part");
        }
    }
}
