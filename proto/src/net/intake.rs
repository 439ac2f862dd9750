//! What a node's port lets in: how many connections, and how many bytes of requests.
//!
//! A connection is a stranger's until it has shown a good credential, and nothing that a stranger sends is
//! kept. Nodes and operators then count against no limit, so that no crowd of clients can keep them out.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{Credential, ErrorKind, Handler, Result, Service, Share, Shares};

const MOST_STRANGERS: usize = 512;
const MOST_CLIENTS: usize = 4096;
/// Small requests have room of their own, so that no upload holds up the renewal of a session.
pub(super) const SMALL_BYTES: usize = 8 << 10;
const SMALL_REQUESTS: usize = 8192;
const LARGE_BYTES: usize = 128 << 20;
const ROOM_WAIT: Duration = Duration::from_millis(500);
/// A client that has room for a request, and takes longer than this to send it, is cut off.
pub(super) const SENDING_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Intake {
    handler: Arc<dyn Handler>,
    /// By the order of their arrival.
    strangers: Mutex<BTreeMap<u64, CancellationToken>>,
    most_strangers: usize,
    seats: Arc<Semaphore>,
    small: Shares,
    large: Shares,
    /// Makes the name of an account the owner of its shares.
    owners: RandomState,
}

/// One connection.
pub(super) struct Guest {
    intake: Arc<Intake>,
    number: u64,
    /// Ends the connection of the oldest stranger, to make way for a new one.
    pub(super) dismissed: CancellationToken,
    seat: OnceLock<OwnedSemaphorePermit>,
}

impl Intake {
    /// Strangers and clients together get at most `connections`.
    pub(super) fn new(handler: Arc<dyn Handler>, connections: usize) -> Arc<Self> {
        let most_strangers = MOST_STRANGERS.min(connections / 4).max(1);
        Arc::new(Self {
            handler,
            strangers: Mutex::default(),
            most_strangers,
            seats: Semaphore::new(MOST_CLIENTS.min(connections.saturating_sub(most_strangers))).into(),
            small: Shares::new(SMALL_REQUESTS),
            large: Shares::new(LARGE_BYTES),
            owners: RandomState::new(),
        })
    }

    /// Each `number` has to be higher than the last.
    pub(super) fn receive(self: &Arc<Self>, number: u64) -> Arc<Guest> {
        let (mut strangers, dismissed) = (self.strangers.lock(), CancellationToken::new());
        if strangers.len() >= self.most_strangers
            && let Some((_, oldest)) = strangers.pop_first()
        {
            oldest.cancel();
        }
        strangers.insert(number, dismissed.clone());
        Arc::new(Guest { intake: self.clone(), number, dismissed, seat: OnceLock::new() })
    }
}

impl Guest {
    pub(super) fn handler(&self) -> &dyn Handler {
        &*self.intake.handler
    }

    /// After a refusal it can be asked again.
    pub(super) async fn admit(&self, caller: &Credential, service: Service) -> Result<()> {
        self.handler().admit(caller, service).await?;
        if is_client(caller) && self.seat.get().is_none() {
            let full = |_| ErrorKind::Busy.because("the node has as many clients as it can take");
            self.seat.set(self.intake.seats.clone().try_acquire_owned().map_err(full)?).ok();
        }
        self.intake.strangers.lock().remove(&self.number);
        Ok(())
    }

    /// Room for a request of `size` bytes, to be held until it is answered.
    pub(super) async fn room(&self, caller: &Credential, size: usize) -> Result<Option<Share>> {
        let Credential::Account { name, .. } = caller else { return Ok(None) };
        let (pool, permits) = if size <= SMALL_BYTES { (&self.intake.small, 1) } else { (&self.intake.large, size) };
        let room = timeout(ROOM_WAIT, pool.take(self.intake.owners.hash_one(name), permits)).await;
        room.map(Some).map_err(|_| ErrorKind::Busy.because("the node has as many requests as it can hold"))
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.intake.strangers.lock().remove(&self.number);
    }
}

fn is_client(caller: &Credential) -> bool {
    matches!(caller, Credential::Account { .. })
}
