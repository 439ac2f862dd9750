//! What a client knows of its stamp, and how a call becomes a request. That carries the time, the era and, for a
//! change, an id under which it applies once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message as _;
use rand::RngExt;
use rand::rngs::StdRng;
use tokio::time::Instant;

use super::Call;
use super::endpoints::Endpoints;
use super::following::addresses;
use super::retry::{Retry, over_a_rate};
use crate::api::{Change, Changed, FrontReply, FrontRequest, Hello, InodeId, Once, Upload, Uploaded, front_request};
use crate::{Address, ErrorKind, Message, Network, Result, Service, Timestamp, TraceId, traced, traced_now};

/// Less data than this travels with its change.
const LEAST_STAGED_BYTES: usize = 1 << 20;
/// How long staged data awaits its change.
pub const TICKET_LIFETIME: Duration = Duration::from_secs(30);
/// For this long after a rate has held a call up, no data is staged. It is longer than any one pause.
const UNSTAGED_FOR: Duration = Duration::from_secs(10);

/// Calls to the front ends under one credential, at whichever stamp serves its account. It is a cheap handle: clone
/// it freely.
#[derive(Clone)]
pub struct Client(pub(super) Arc<Shared>);

pub(super) struct Shared {
    network: Arc<dyn Network>,
    pub(super) patience: Duration,
    id: u64,
    traces: AtomicU64,
    pub(super) state: Mutex<State>,
    pub(super) eras_passed: AtomicU64,
}

pub(super) struct State {
    pub(super) random: StdRng,
    sequence: u64,
    pub(super) endpoints: Endpoints,
    /// The highest timestamp in any reply.
    seen: Timestamp,
    /// When `seen` arrived.
    heard: Option<Instant>,
    /// When a rate last held a call up.
    paused: Option<Instant>,
    pub(super) era: Option<u64>,
    pub(super) outlives_eras: bool,
    /// Set for a client of a secondary: the stamp that it is on, or empty for any.
    pub(super) secondary: Option<String>,
}

/// Only the clones of one client are equal.
impl PartialEq for Client {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The data of a change that is yet to be made. It may be in the stamp already.
pub struct Staged {
    pub(super) data: Bytes,
    pub(super) ticket: Option<Ticket>,
    /// The era in which it was staged. The change is made in no other.
    pub(super) era: Option<u64>,
}

/// Stands for data that one front end has stored ahead of its change.
#[derive(Clone)]
pub(super) struct Ticket {
    pub(super) endpoint: Address,
    pub(super) number: u64,
    pub(super) issued: Instant,
}

impl From<Bytes> for Staged {
    fn from(data: Bytes) -> Self {
        Self { data, ticket: None, era: None }
    }
}

pub(super) struct Answered {
    pub(super) endpoint: Address,
    pub(super) answer: Bytes,
    data: Bytes,
}

pub(super) enum Reply {
    Answered(Answered),
    /// The call was not carried out, as the account is at these front ends.
    Elsewhere(Vec<Address>),
    /// Nor was it if the account is in another era than the request.
    InEra(u64),
    /// Nor if the account is over a rate, as it will be for this long.
    Paused(Duration),
}

impl Client {
    /// A call is retried, at each of `endpoints` in turn, for as long as `patience`. While it is being throttled
    /// the stamp does answer, so that time does not count.
    pub fn new(network: Arc<dyn Network>, endpoints: Vec<Address>, patience: Duration) -> Self {
        Self::with_random(network, endpoints, patience, rand::make_rng())
    }

    /// As [`Client::new`], with ids drawn from `random`.
    pub fn with_random(
        network: Arc<dyn Network>,
        endpoints: Vec<Address>,
        patience: Duration,
        mut random: StdRng,
    ) -> Self {
        let id = random.random();
        let state = State {
            random,
            sequence: 0,
            endpoints: Endpoints::new(endpoints),
            seen: Timestamp(0),
            heard: None,
            paused: None,
            era: None,
            outlives_eras: false,
            secondary: None,
        };
        let (traces, eras_passed) = Default::default();
        Self(Arc::new(Shared { network, patience, id, traces, state: Mutex::new(state), eras_passed }))
    }

    pub(super) fn draw(&self) -> u64 {
        self.0.state.lock().random.random()
    }

    pub async fn call<C: Call>(&self, call: C) -> Result<C::Answer> {
        Ok(self.call_with(call, Bytes::new()).await?.0)
    }

    /// A call with bulk bytes, either way.
    pub async fn call_with<C: Call>(&self, call: C, data: Bytes) -> Result<(C::Answer, Bytes)> {
        let answered = self.perform(call.into_request(), C::CHANGES, &data.into()).await?;
        Ok((C::Answer::decode(answered.answer)?, answered.data))
    }

    /// As [`Client::call`], and says which front end answered.
    pub async fn call_noting_endpoint<C: Call>(&self, call: C) -> Result<(C::Answer, Address)> {
        let answered = self.perform(call.into_request(), C::CHANGES, &Bytes::new().into()).await?;
        Ok((C::Answer::decode(answered.answer)?, answered.endpoint))
    }

    /// Tries once, at one front end, a call that changes nothing.
    pub async fn call_at<C: Call>(&self, endpoint: &Address, call: C, limit: Duration) -> Result<C::Answer> {
        let request = Message::from_proto(&self.request(call.into_request(), None));
        let reply: FrontReply = self.0.network.call(endpoint, Service::FrontEnd, request, limit).await?.to_proto()?;
        if !reply.elsewhere.is_empty() || self.0.state.lock().era.is_some_and(|era| reply.era != Some(era)) {
            return Err(ErrorKind::Moved.because(format_args!("{endpoint} does not serve the account as it did")));
        }
        if reply.pause_millis.is_some() {
            return Err(over_a_rate());
        }
        Ok(C::Answer::decode(reply.answer)?)
    }

    /// Starts the data of a change to `file` on its way, if there is enough of it for that to pay.
    ///
    /// It does not pay while a rate holds calls up. Uploads would get through in any order, and their tickets run out
    /// behind earlier changes, so that the same bytes were sent and charged twice.
    pub async fn stage(&self, file: InodeId, data: Bytes) -> Result<Staged> {
        let mut staged = Staged { era: self.0.state.lock().era, ..Staged::from(data) };
        let is_held_up = || self.0.state.lock().paused.is_some_and(|paused| paused.elapsed() < UNSTAGED_FOR);
        if staged.data.len() < LEAST_STAGED_BYTES || is_held_up() {
            return Ok(staged);
        }
        match self.perform(Upload { container: file.home.container }.into_request(), false, &staged).await {
            Ok(Answered { endpoint, answer, .. }) => {
                staged.ticket =
                    Some(Ticket { endpoint, number: Uploaded::decode(answer)?.ticket, issued: Instant::now() });
            }
            Err(error) if error.kind == ErrorKind::Throttled => {}
            Err(error) => return Err(error),
        }
        Ok(staged)
    }

    pub async fn change(&self, change: Change, data: &Staged) -> Result<Changed> {
        Ok(Changed::decode(self.perform(change.into_request(), true, data).await?.answer)?)
    }

    /// The stamp's time, as this client knows it.
    pub async fn now(&self) -> Result<Timestamp> {
        if self.0.state.lock().heard.is_none() {
            self.hello().await?;
        }
        Ok(self.time_now())
    }

    fn time_now(&self) -> Timestamp {
        let state = self.0.state.lock();
        state.seen.plus(state.heard.map(|heard| heard.elapsed()).unwrap_or_default())
    }

    async fn hello(&self) -> Result<()> {
        Retry::new(self, self.request(Hello {}.into_request(), None), &Bytes::new().into()).run().await.map(drop)
    }

    /// All tries of a call have one id, which its error names unless it is a routine one.
    pub(super) async fn perform(&self, call: front_request::Call, changes: bool, data: &Staged) -> Result<Answered> {
        let (name, trace) = (call.name(), TraceId::new(self.0.id, self.0.traces.fetch_add(1, Ordering::Relaxed)));
        traced(Some(trace), self.carry_out(call, changes, data)).await.map_err(|error| {
            if error.is_routine() || error.kind == ErrorKind::Throttled {
                return error;
            }
            traced_now(Some(trace), || tracing::info!(call = name, %error, "a call to the stamp failed"));
            error.kind.because(format_args!("{error} (request {trace})"))
        })
    }

    async fn carry_out(&self, call: front_request::Call, changes: bool, data: &Staged) -> Result<Answered> {
        if !changes {
            return Retry::new(self, self.request(call, None), data).run().await;
        }
        let mut retry = Retry::new(self, self.request(call.clone(), Some(self.once().await?)), data);
        match retry.run().await {
            // After a suspend the client's idea of the time is old, and so is an id made from it.
            // The only try was refused, so the change can safely go under another id.
            Err(error) if error.kind == ErrorKind::Expired && retry.tries == 1 => {
                self.hello().await?;
                retry = Retry::new(self, self.request(call, Some(self.once().await?)), data);
                retry.run().await
            }
            outcome => outcome,
        }
    }

    async fn once(&self) -> Result<Once> {
        self.now().await?;
        Ok(self.next_once())
    }

    /// A new id for a change. The stamp's time has to be known.
    pub(super) fn next_once(&self) -> Once {
        let issued = self.time_now();
        let mut state = self.0.state.lock();
        state.sequence += 1;
        Once { issued: issued.0, sequence: state.sequence }
    }

    pub(super) fn request(&self, call: front_request::Call, once: Option<Once>) -> FrontRequest {
        let State { seen, era, secondary, .. } = &*self.0.state.lock();
        FrontRequest {
            client: self.0.id,
            seen: seen.0,
            once,
            era: *era,
            secondary: secondary.clone(),
            call: Some(call),
        }
    }

    /// Sends a request of this `era` once, and takes note of what the reply says beside the answer.
    pub(super) async fn exchange(
        &self,
        endpoint: &Address,
        era: Option<u64>,
        request: Message,
        limit: Duration,
    ) -> Result<Reply> {
        let message = self.0.network.call(endpoint, Service::FrontEnd, request, limit).await?;
        let reply: FrontReply = message.to_proto()?;
        let mut state = self.0.state.lock();
        state.endpoints.note_answer(endpoint, reply.nearer.as_deref());
        if !reply.elsewhere.is_empty() {
            return Ok(Reply::Elsewhere(addresses(&reply.elsewhere)));
        }
        if reply.timestamp >= state.seen.0 {
            (state.seen, state.heard) = (Timestamp(reply.timestamp), Some(Instant::now()));
        }
        if let Some(millis) = reply.pause_millis {
            state.paused = Some(Instant::now());
            return Ok(Reply::Paused(Duration::from_millis(millis.into())));
        }
        state.era = state.era.or(reply.era);
        match reply.era {
            // An answer from an era that the client has left meanwhile counts no more than a refusal.
            Some(met) if state.era != reply.era || era.is_some_and(|era| era != met) => Ok(Reply::InEra(met)),
            _ => Ok(Reply::Answered(Answered { endpoint: endpoint.clone(), answer: reply.answer, data: message.data })),
        }
    }
}
