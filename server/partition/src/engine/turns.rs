//! A queue for each name that transactions are running on.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::TransactionId;

/// Each queue, with how many are in it.
type Queues = Arc<Mutex<BTreeMap<Bytes, (Arc<tokio::sync::Mutex<()>>, usize)>>>;

#[derive(Default)]
pub(super) struct Turns {
    queues: Queues,
    /// Turns kept for transactions that run on other partitions.
    pub(super) lent: Mutex<BTreeMap<(TransactionId, Bytes), Turn>>,
}

pub(crate) struct Turn {
    queues: Queues,
    name: Bytes,
    front: Option<OwnedMutexGuard<()>>,
}

impl Turns {
    pub(super) async fn take(&self, name: &Bytes) -> Turn {
        let queue = {
            let mut queues = self.queues.lock();
            let (queue, length) = queues.entry(name.clone()).or_default();
            *length += 1;
            queue.clone()
        };
        let mut turn = Turn { queues: self.queues.clone(), name: name.clone(), front: None };
        turn.front = Some(queue.lock_owned().await);
        turn
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        match queues.get_mut(&self.name) {
            Some((_, length)) if *length > 1 => *length -= 1,
            _ => drop(queues.remove(&self.name)),
        }
    }
}
