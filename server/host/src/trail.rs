//! What a node has lately done for clients' requests, in memory, until it is known whether anyone cares.
//!
//! Only the front end learns that a request has failed or was slow, and only at its end. It then **exposes** the
//! request: it logs its own steps, and tells the nodes that it called, which do the same. A request that goes
//! well costs a few words of memory on each node, and no line.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_proto::{Address, Error, Message, Result, Service, TraceId, traced_now};

use crate::{Host, Role};

/// The target of log lines that are about one request. They are kept apart, so that they crowd out no others.
pub const REQUEST_LOG: &str = "wasctl::request";

/// A request's steps are all on one shelf, which forgets its oldest. That is 65,536 steps in 4 MiB.
const SHELVES: usize = 512;
const STEPS_A_SHELF: usize = 128;
/// A call that took this long may have outlasted its request.
const LINGERING: Duration = Duration::from_millis(20);
const TELLING_LIMIT: Duration = Duration::from_secs(2);
const MAX_ERROR_CHARS: usize = 160;

pub(crate) struct Trail {
    shelves: Box<[Mutex<Shelf>]>,
    origin: OnceLock<u64>,
    issued: AtomicU64,
}

type Shelf = VecDeque<(TraceId, Step)>;

enum Step {
    Served(Service, Served),
    Called(Address),
    Exposed,
}

struct Served {
    began: Instant,
    micros: u32,
    error: Option<Box<Error>>,
}

impl Default for Trail {
    fn default() -> Self {
        let shelves = (0..SHELVES).map(|_| Mutex::default()).collect();
        Self { shelves, origin: OnceLock::new(), issued: AtomicU64::new(0) }
    }
}

impl Trail {
    fn shelf(&self, id: TraceId) -> &Mutex<Shelf> {
        &self.shelves[id.scattered() % SHELVES]
    }

    fn note(&self, id: TraceId, step: Step) {
        let mut shelf = self.shelf(id).lock();
        if shelf.len() == STEPS_A_SHELF {
            shelf.pop_front();
        }
        shelf.push_back((id, step));
    }

    fn is_exposed(&self, id: TraceId) -> bool {
        self.shelf(id).lock().iter().any(|(of, step)| *of == id && matches!(step, Step::Exposed))
    }

    /// Each step is taken once, so telling ends though nodes have called each other.
    fn take(&self, id: TraceId) -> (BTreeMap<Service, Vec<Served>>, BTreeSet<Address>) {
        let (mut served, mut called) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        self.shelf(id).lock().retain_mut(|(of, step)| {
            match step {
                _ if *of != id => return true,
                Step::Exposed => return true,
                Step::Called(address) => drop(called.insert(address.clone())),
                Step::Served(service, call) => {
                    served.entry(*service).or_default().push(Served { error: call.error.take(), ..*call });
                }
            }
            false
        });
        (served, called)
    }

    /// The call is noted when this is dropped, so a long one is not forgotten before it ends.
    pub(crate) fn calling<'a>(&'a self, to: &'a Address) -> Option<Calling<'a>> {
        TraceId::current().map(|id| Calling(self, id, to))
    }
}

pub(crate) struct Calling<'a>(&'a Trail, TraceId, &'a Address);

impl Drop for Calling<'_> {
    fn drop(&mut self) {
        self.0.note(self.1, Step::Called(self.2.clone()));
    }
}

impl Host {
    /// An id for a request that brings none. It draws no random number, so it changes no simulation.
    pub fn new_trace(&self) -> TraceId {
        let trail = self.trail();
        let origin = || self.wall_time().0 ^ u64::from(crc32c::crc32c(self.address().as_str().as_bytes())) << 32;
        TraceId::new(*trail.origin.get_or_init(origin), trail.issued.fetch_add(1, Ordering::Relaxed))
    }

    /// Notes `call` as a step of the current request. Calls that come through the host are noted already.
    pub async fn serving(
        &self,
        service: Service,
        call: impl Future<Output = Result<Message>> + Unpin,
    ) -> Result<Message> {
        let Some(id) = TraceId::current() else { return call.await };
        let began = Instant::now();
        let outcome = call.await;
        let (took, error) = (began.elapsed(), outcome.as_ref().err().map(abridged));
        let micros = took.as_micros().try_into().unwrap_or(u32::MAX);
        self.trail().note(id, Step::Served(service, Served { began, micros, error }));
        if took >= LINGERING && self.trail().is_exposed(id) {
            self.tell_of(id);
        }
        outcome
    }

    /// Has every node that worked on the request log what it did. It waits for none of them.
    pub fn expose(&self, id: TraceId) {
        if !self.trail().is_exposed(id) {
            self.trail().note(id, Step::Exposed);
        }
        self.tell_of(id);
    }

    /// Heeds other nodes' calls of [`Host::expose`].
    pub fn serve_trail(&self) {
        self.serve(Service::Trail, Witness(self.clone()));
    }

    fn tell_of(&self, id: TraceId) {
        let (served, called) = self.trail().take(id);
        traced_now(Some(id), || served.iter().rev().for_each(|(service, calls)| log(*service, calls)));
        for address in called {
            let host = self.clone();
            self.spawn(async move { host.call(&address, Service::Trail, Message::pack(&id)?, TELLING_LIMIT).await });
        }
    }
}

fn abridged(error: &Error) -> Box<Error> {
    Box::new(error.kind.because(format_args!("{:.MAX_ERROR_CHARS$}", error.message)))
}

fn log(service: Service, calls: &[Served]) {
    let layer = service.as_str_name().trim_start_matches("SERVICE_").to_lowercase().replace('_', "-");
    let longest_ms = f64::from(calls.iter().map(|call| call.micros).max().unwrap_or_default()) / 1000.0;
    let began_ms_ago = calls.iter().map(|call| call.began.elapsed().as_millis() as u64).max();
    let errors: Vec<_> = calls.iter().filter_map(|call| call.error.as_deref()).collect();
    let (failed, error) = (Some(errors.len()).filter(|count| *count > 0), errors.last().map(|error| &error.message));
    let calls = calls.len();
    tracing::info!(target: REQUEST_LOG, layer, calls, longest_ms, began_ms_ago, failed, error, "worked on a request");
}

struct Witness(Host);

#[async_trait]
impl Role for Witness {
    async fn answer(&self, request: Message) -> Result<Message> {
        self.0.expose(request.unpack()?);
        Ok(Message::default())
    }
}
