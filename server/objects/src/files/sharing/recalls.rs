//! Carries the recall of a directory lease to its holder, who waits for it at the front end that
//! the lease came through. A recall that gets lost only costs time: the lease runs out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep_until, timeout};
use wasctl_host::{Host, Role};
use wasctl_proto::api::{DirectoryId, Recall, Recalls};
use wasctl_proto::{Address, ErrorKind, Message, Result, Service};

use crate::encoding::Proto;
use crate::{AccountId, Caller, Objects};

const LONGEST_POLL: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Delivery {
    account: AccountId,
    client: u64,
    directory: Proto<DirectoryId>,
    limit: Duration,
}

/// Returns once the holder has given the lease up, or after `left`, when it has run out.
pub(crate) async fn recall(host: &Host, front_end: &Address, holder: Caller, directory: DirectoryId, left: Duration) {
    let end = Instant::now() + left;
    let delivery =
        Delivery { account: holder.account, client: holder.client, directory: Proto(directory), limit: left };
    if async { host.call(front_end, Service::Recall, Message::pack(&delivery)?, left).await }.await.is_err() {
        sleep_until(end).await;
    }
}

/// A client has a mailbox only while a recall or a poll waits in it.
#[derive(Clone)]
pub(crate) struct Mailboxes(Arc<Mutex<State>>);

struct State {
    boxes: BTreeMap<(AccountId, u64), Mailbox>,
    last_number: u64,
}

#[derive(Default)]
struct Mailbox {
    visitors: usize,
    arrived: Arc<Notify>,
    recalls: BTreeMap<u64, (DirectoryId, oneshot::Sender<()>)>,
}

/// Keeps a mailbox in being.
struct Visit<'a> {
    mailboxes: &'a Mailboxes,
    owner: (AccountId, u64),
}

impl Mailboxes {
    /// Recalls are numbered from `first`, so that a poll meant for an earlier run of the node obeys none.
    pub(crate) fn new(first: u64) -> Self {
        Self(Arc::new(Mutex::new(State { boxes: BTreeMap::new(), last_number: first })))
    }

    fn visit(&self, account: AccountId, client: u64) -> Visit<'_> {
        let visit = Visit { mailboxes: self, owner: (account, client) };
        visit.with(|mailbox| mailbox.visitors += 1);
        visit
    }

    fn next_number(&self) -> u64 {
        let mut state = self.0.lock();
        state.last_number = state.last_number.wrapping_add(1);
        state.last_number
    }
}

impl Visit<'_> {
    fn with<T>(&self, act: impl FnOnce(&mut Mailbox) -> T) -> T {
        act(self.mailboxes.0.lock().boxes.entry(self.owner).or_default())
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        let boxes = &mut self.mailboxes.0.lock().boxes;
        if let Some(mailbox) = boxes.get_mut(&self.owner) {
            mailbox.visitors -= 1;
            mailbox.recalls.retain(|_, (_, obeyed)| !obeyed.is_closed());
            if mailbox.visitors == 0 {
                boxes.remove(&self.owner);
            }
        }
    }
}

#[async_trait]
impl Role for Mailboxes {
    async fn answer(&self, request: Message) -> Result<Message> {
        let delivery: Delivery = request.unpack()?;
        let (visit, number) = (self.visit(delivery.account, delivery.client), self.next_number());
        let (sender, obeyed) = oneshot::channel();
        visit.with(|mailbox| {
            mailbox.recalls.insert(number, (delivery.directory.0, sender));
            mailbox.arrived.notify_waiters();
        });
        match timeout(delivery.limit, obeyed).await {
            Ok(Ok(())) => Ok(Message::default()),
            _ => Err(ErrorKind::Unavailable.because("the client did not answer the recall")),
        }
    }
}

impl Objects {
    pub async fn await_recalls(&self, caller: Caller, obeyed: &[u64]) -> Recalls {
        let visit = self.mailboxes.visit(caller.account, caller.client);
        let notify = visit.with(|mailbox| mailbox.arrived.clone());
        let arrived = notify.notified();
        let is_empty = visit.with(|mailbox| {
            for (_, waiter) in obeyed.iter().filter_map(|number| mailbox.recalls.remove(number)) {
                waiter.send(()).ok();
            }
            mailbox.recalls.is_empty()
        });
        if is_empty {
            timeout(LONGEST_POLL, arrived).await.ok();
        }
        let list = |mailbox: &mut Mailbox| {
            mailbox.recalls.iter().map(|(&number, &(directory, _))| Recall { number, directory }).collect()
        };
        Recalls { recalls: visit.with(list) }
    }
}
