//! A node's tasks, and its calls in both directions.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
use rand::rngs::StdRng;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use wasctl_proto::{
    Address, Credential, Error, ErrorKind, Handler, Message, Network, Result, Secret, Service, Timestamp, TraceId,
    answer_within, traced,
};

use crate::gate::Gate;
use crate::metrics::Metrics;
use crate::trail::Trail;
use crate::{Action, Clock, Point, Pressure};

/// A part of a node that only other nodes may call.
#[async_trait]
pub trait Role: Send + Sync + 'static {
    async fn answer(&self, request: Message) -> Result<Message>;
}

/// One run of one node's process. It is a cheap handle: clone it freely.
///
/// As a [`Handler`] it passes incoming calls to whoever serves them.
#[derive(Clone)]
pub struct Host(Arc<Shared>);

struct Shared {
    address: Address,
    credential: Credential,
    network: Arc<dyn Network>,
    clock: Arc<dyn Clock>,
    random: Mutex<StdRng>,
    handlers: RwLock<BTreeMap<Service, Arc<dyn Handler>>>,
    stopped: CancellationToken,
    pressure: OnceLock<Arc<Pressure>>,
    gate: OnceLock<Arc<Gate>>,
    trail: Trail,
    metrics: Metrics,
}

impl Host {
    /// `network` has to present `node_key`, which all nodes of a stamp share.
    pub fn new(
        address: Address,
        node_key: Secret,
        network: Arc<dyn Network>,
        clock: Arc<dyn Clock>,
        random: StdRng,
    ) -> Self {
        Self(Arc::new(Shared {
            address,
            credential: Credential::Node(node_key),
            network,
            clock,
            random: Mutex::new(random),
            handlers: RwLock::default(),
            stopped: CancellationToken::new(),
            pressure: OnceLock::new(),
            gate: OnceLock::new(),
            trail: Trail::default(),
            metrics: Metrics::default(),
        }))
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub fn wall_time(&self) -> Timestamp {
        self.0.clock.wall_time()
    }

    pub fn lease_time(&self) -> Duration {
        self.0.clock.lease_time()
    }

    /// Draws from a generator that is fit for keys: `host.random(|rng| rng.random::<u64>())`.
    pub fn random<T>(&self, draw: impl FnOnce(&mut StdRng) -> T) -> T {
        draw(&mut self.0.random.lock())
    }

    /// Turns the pressure points on, for the rest of this run. Without this they do nothing.
    pub fn apply_pressure(&self, pressure: Arc<Pressure>) {
        self.0.pressure.get_or_init(|| pressure);
    }

    pub fn pressure(&self) -> Option<&Arc<Pressure>> {
        self.0.pressure.get()
    }

    /// Notes that the code has come to `point`, where a test may crash the node.
    pub fn reach(&self, point: Point) {
        self.visit(point);
    }

    /// As [`Host::reach`], but a test may also hold the step up here, or make it fail.
    pub async fn press(&self, point: Point) -> Result<()> {
        match self.visit(point) {
            None => {}
            Some(Action::Delay(pause)) => tokio::time::sleep(pause).await,
            Some(Action::Crash) => return Err(self.away()),
            Some(Action::Fail) => {
                return Err(ErrorKind::Unavailable.because(format_args!("a fault was triggered at {}", point.name)));
            }
        }
        Ok(())
    }

    fn visit(&self, point: Point) -> Option<Action> {
        self.pressure().filter(|_| !self.is_stopped())?.visit(point)
    }

    pub(crate) fn trail(&self) -> &Trail {
        &self.0.trail
    }

    pub(crate) fn put_behind(&self, gate: Arc<Gate>) {
        self.0.gate.get_or_init(|| gate);
    }

    /// Starts a task that ends when the node stops, if not before. It then yields `None`.
    #[allow(clippy::disallowed_methods)]
    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<Option<T>> {
        let (stopped, gate) = (self.0.stopped.clone(), self.0.gate.get().cloned());
        tokio::spawn(async move {
            let task = std::pin::pin!(task);
            tokio::select! {
                biased;
                () = stopped.cancelled() => None,
                output = Gate::pass(gate.as_deref(), task) => Some(output),
            }
        })
    }

    /// Runs `work`, as part of the current request, to its end even if the caller stops waiting.
    pub async fn run_to_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.spawn(traced(TraceId::current(), work)).await.ok().flatten().unwrap_or_else(|| Err(self.away()))
    }

    /// Ends every task and service, with no chance to tidy up: stopping is the same as crashing.
    pub fn stop(&self) {
        self.0.stopped.cancel();
        let handlers = std::mem::take(&mut *self.0.handlers.write());
        drop(handlers);
        self.0.metrics.close();
    }

    pub fn is_stopped(&self) -> bool {
        self.0.stopped.is_cancelled()
    }

    pub async fn stopped(&self) {
        self.0.stopped.cancelled().await;
    }

    /// Serves callers that hold the nodes' credential.
    pub fn serve(&self, service: Service, role: impl Role) {
        self.serve_clients(service, Arc::new(NodesOnly { credential: self.0.credential.clone(), role }));
    }

    /// Serves any caller. The handler checks the credential.
    pub fn serve_clients(&self, service: Service, handler: Arc<dyn Handler>) {
        if !self.is_stopped() {
            self.0.handlers.write().insert(service, handler);
        }
    }

    /// As [`Network::call`]. A call to this node skips the network.
    pub async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        if self.is_stopped() {
            return Err(self.away());
        }
        if to != self.address() {
            let _calling = self.0.trail.calling(to);
            return self.0.network.call(to, service, request, limit).await;
        }
        let host = self.clone();
        let call = self.run_to_end(async move { host.handle(&host.0.credential, service, request).await });
        answer_within(limit, to, call).await
    }

    fn away(&self) -> Error {
        ErrorKind::Unavailable.because(format_args!("{} is starting or stopping", self.address()))
    }
}

#[async_trait]
impl Handler for Host {
    async fn admit(&self, caller: &Credential, service: Service) -> Result<()> {
        let handler = self.0.handlers.read().get(&service).cloned();
        handler.ok_or_else(|| self.away())?.admit(caller, service).await
    }

    async fn handle(&self, caller: &Credential, service: Service, request: Message) -> Result<Message> {
        let handler = self.0.handlers.read().get(&service).cloned();
        let handler = handler.ok_or_else(|| self.away())?;
        let call = handler.handle(caller, service, request);
        if matches!(caller, Credential::Node(_)) { self.serving(service, call).await } else { call.await }
    }
}

struct NodesOnly<R> {
    credential: Credential,
    role: R,
}

impl<R> NodesOnly<R> {
    fn check(&self, caller: &Credential) -> Result<()> {
        if *caller != self.credential {
            return Err(ErrorKind::Denied.because("only the nodes of this stamp may make this call"));
        }
        Ok(())
    }
}

#[async_trait]
impl<R: Role> Handler for NodesOnly<R> {
    async fn admit(&self, caller: &Credential, _: Service) -> Result<()> {
        self.check(caller)
    }

    async fn handle(&self, caller: &Credential, _: Service, request: Message) -> Result<Message> {
        self.check(caller)?;
        self.role.answer(request).await
    }
}
