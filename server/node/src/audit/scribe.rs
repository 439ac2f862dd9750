//! Gets one node's records into the trail.
//!
//! A call waits for its record, but not for long: a stamp with no quorum must still take the calls that mend it.
//! Records wait in memory meanwhile, and are in the node's log in any case.

use std::collections::VecDeque;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout};
use wasctl_consensus::{Leader, Replicated};
use wasctl_host::Host;
use wasctl_proto::api::{AuditPage, ReadAudit};
use wasctl_proto::{Message, Result, Service, Timestamp};

use super::trail::{Keeper, Key, Record, Request, Search, Trail};

const MOST_WAITING: usize = 2048;
const RECORDS_AT_ONCE: usize = 256;
const WAIT_LIMIT: Duration = Duration::from_secs(1);
const EACH_TRY: Duration = Duration::from_secs(2);
const LIMIT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Anybody can cause a denial, and each costs the voters a sync.
const DENIALS_A_MINUTE: u32 = 30;
const MINUTE: Duration = Duration::from_secs(60);

/// It is a cheap handle: clone it freely.
#[derive(Clone)]
pub(crate) struct Scribe(Arc<Shared>);

struct Shared {
    host: Host,
    leader: Leader,
    node: String,
    desk: Mutex<Desk>,
    work: Notify,
}

struct Desk {
    waiting: VecDeque<((Key, Record), oneshot::Sender<()>)>,
    /// A call has waited in vain, and nothing has been written since.
    is_stuck: bool,
    last: Timestamp,
    /// How many since when.
    denials: (u32, Instant),
}

impl Scribe {
    /// `news` is told, on the leader, whenever an admin may have changed something.
    pub(crate) fn start(host: &Host, leader: &Leader, node: &str, trail: Replicated<Trail>, news: Arc<Notify>) -> Self {
        host.serve(Service::Audit, Keeper { trail, news });
        let desk = Desk { waiting: VecDeque::new(), is_stuck: false, last: Timestamp(0), denials: (0, Instant::now()) };
        let (leader, node, desk) = (leader.clone(), node.into(), Mutex::new(desk));
        let scribe = Self(Arc::new(Shared { host: host.clone(), leader, node, desk, work: Notify::new() }));
        host.spawn(scribe.clone().keep_writing());
        scribe
    }

    /// For a call that arrives now.
    pub(super) fn key(&self) -> Key {
        let mut desk = self.0.desk.lock();
        desk.last = self.0.host.wall_time().max(desk.last.next());
        (desk.last, self.0.node.clone())
    }

    /// Whether one more denial may be recorded now.
    pub(super) fn allows_denial(&self) -> bool {
        let (count, since) = &mut self.0.desk.lock().denials;
        if since.elapsed() >= MINUTE {
            (*count, *since) = (0, Instant::now());
        }
        *count = count.saturating_add(1);
        *count <= DENIALS_A_MINUTE
    }

    /// What it yields is told once the record is kept. None if there is no use in waiting for that.
    pub(super) fn hand_in(&self, key: Key, record: Record) -> Option<oneshot::Receiver<()>> {
        let (mut desk, (kept, receiver)) = (self.0.desk.lock(), oneshot::channel());
        if desk.waiting.len() >= if record.is_denied() { MOST_WAITING / 2 } else { MOST_WAITING } {
            tracing::error!(action = record.action, "too many audit records wait for a quorum, so this one is dropped");
            return None;
        }
        desk.waiting.push_back(((key, record), kept));
        self.0.work.notify_one();
        Some(receiver).filter(|_| !desk.is_stuck)
    }

    pub(super) async fn write(&self, key: Key, record: Record) {
        if let Some(kept) = self.hand_in(key, record)
            && timeout(WAIT_LIMIT, kept).await.is_err()
        {
            let mut desk = self.0.desk.lock();
            desk.is_stuck = !desk.waiting.is_empty();
        }
    }

    async fn keep_writing(self) {
        loop {
            let lot: Vec<_> =
                self.0.desk.lock().waiting.iter().take(RECORDS_AT_ONCE).map(|(record, _)| record.clone()).collect();
            let count = lot.len();
            if count == 0 {
                self.0.work.notified().await;
            } else if self.ask(&Request::Append(lot)).await.is_err() {
                sleep(RETRY_PAUSE).await;
            } else {
                let mut desk = self.0.desk.lock();
                desk.is_stuck = false;
                desk.waiting.drain(..count).for_each(|(_, kept)| kept.send(()).unwrap_or_default());
            }
        }
    }

    pub(crate) async fn read(&self, ReadAudit { since, until, text, after }: ReadAudit) -> Result<AuditPage> {
        let from = match after.filter(|after| after.time >= since) {
            Some(after) => Bound::Excluded((Timestamp(after.time), after.node)),
            None => Bound::Included((Timestamp(since), String::new())),
        };
        let search = Search { from, until: Timestamp(until.unwrap_or(u64::MAX)), text };
        let page: Vec<(Key, Record)> = self.ask(&Request::Read(search)).await?.unpack()?;
        Ok(AuditPage { records: page.into_iter().map(|(key, record)| record.described(key)).collect() })
    }

    async fn ask(&self, request: &Request) -> Result<Message> {
        self.0.leader.call(Service::Audit, Message::pack(request)?, EACH_TRY, LIMIT).await
    }
}
