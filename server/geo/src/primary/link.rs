//! A shipper's calls to the nodes of its secondary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::sleep;
use wasctl_objects::AccountId;
use wasctl_proto::{Address, Epoch, ErrorKind, Result, Service};

use crate::Geo;
use crate::ledger::Copy;
use crate::protocol::{Action, Greeting, Request, Step};

/// What one node may have on its way to one stamp, for all accounts together.
const WINDOW_BYTES: usize = 32 << 20;
/// A call is given this long, and the time that what is on its way takes over the slowest link.
const CALL_LIMIT: Duration = Duration::from_secs(4);
const SLOWEST_BYTES_A_SECOND: usize = 256 << 10;
const TRIES: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Link {
    geo: Geo,
    account: AccountId,
    pub(super) epoch: Epoch,
    pub(super) nodes: Vec<Address>,
    /// Calls stay with one node until it fails.
    turn: AtomicUsize,
    window: Arc<Semaphore>,
    /// The secondary's fence and its copy, as of the last greeting or step.
    pub(super) fence: u64,
    pub(super) copy: Copy,
}

impl Link {
    pub(super) fn new(geo: &Geo, account: AccountId, stamp: &str, epoch: Epoch) -> Self {
        let new_window = || Semaphore::new(WINDOW_BYTES).into();
        Self {
            geo: geo.clone(),
            account,
            epoch,
            nodes: Vec::new(),
            turn: usize::from(geo.fresh() as u16).into(),
            window: geo.0.windows.lock().entry(stamp.into()).or_insert_with(new_window).clone(),
            fence: 0,
            copy: Copy::default(),
        }
    }

    /// Learns where the secondary stands, and which nodes it has now.
    pub(super) async fn greet(&mut self) -> Result<()> {
        let Greeting { fence, copy, nodes } = self.ask(&Request::Hello(self.epoch)).await?;
        (self.fence, self.copy) = (fence, copy);
        if !nodes.is_empty() {
            self.nodes = nodes;
        }
        Ok(())
    }

    pub(super) async fn step(&mut self, action: Action) -> Result<()> {
        let step = self.plan(action);
        self.copy = self.make(step).await?;
        Ok(())
    }

    /// From now on the link counts on the step. If that is not made, the secondary has to be greeted again.
    pub(super) fn plan(&mut self, action: Action) -> Step {
        let fence = self.geo.fresh();
        Step { epoch: self.epoch, after: std::mem::replace(&mut self.fence, fence), fence, action }
    }

    pub(super) async fn make(&self, step: Step) -> Result<Copy> {
        let request = Request::Step(step);
        loop {
            if let Some(copy) = self.ask(&request).await? {
                return Ok(copy);
            }
        }
    }

    /// Waits until this many more bytes may be held in memory for the stamp.
    pub(super) async fn room(&self, bytes: usize) -> Result<SemaphorePermit<'_>> {
        self.window.acquire_many(bytes.min(WINDOW_BYTES) as u32).await.map_err(|error| ErrorKind::Io.because(error))
    }

    pub(super) async fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        self.send(request, Bytes::new()).await
    }

    pub(super) async fn send<T: DeserializeOwned>(&self, request: &Request, data: Bytes) -> Result<T> {
        let (message, mut tries) = (request.pack(self.account)?.with_data(data), 0);
        loop {
            let turn = self.turn.load(Ordering::Relaxed);
            let node = turn.checked_rem(self.nodes.len()).map(|node| &self.nodes[node]);
            let node = node.ok_or_else(|| ErrorKind::Unavailable.because("none of the stamp's nodes is known"))?;
            let on_their_way = WINDOW_BYTES - self.window.available_permits() + message.head.len();
            let limit = CALL_LIMIT + Duration::from_secs((on_their_way / SLOWEST_BYTES_A_SECOND) as u64);
            match self.geo.0.host.call(node, Service::Geo, message.clone(), limit).await {
                Err(error) if error.is_transient() => {
                    self.turn.fetch_max(turn + 1, Ordering::Relaxed);
                    tries += 1;
                    if tries == TRIES {
                        return Err(error);
                    }
                    sleep(RETRY_PAUSE * tries).await;
                }
                reply => return reply?.unpack(),
            }
        }
    }
}
