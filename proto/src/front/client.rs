use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message as _;
use rand::RngExt;
use rand::rngs::StdRng;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Call;
use super::endpoints::Endpoints;
use super::following::addresses;
use crate::api::{Change, Changed, FrontReply, FrontRequest, Hello, InodeId, Once, Upload, front_request};
use crate::{Address, Backoff, ErrorKind, Message, Network, Result, Service, Timestamp, TraceId, traced, traced_now};

/// How long a front end may answer no call at all before the next one is tried. This doubles with
/// each that is silent. One that does answer others is given the longest try.
const FIRST_TRY: Duration = Duration::from_secs(2);
const LONGEST_TRY: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: f64 = (2 << 20) as f64;
/// From this many failures of one call on, other stamps are asked whether the account has moved.
const SCOUT_AFTER: usize = 2;
/// A front end that is busy is left alone for a random time up to this. That doubles with each refusal, since
/// a request that is sent again is work for it too.
const BUSY_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_BUSY_PAUSE: Duration = Duration::from_secs(8);
/// A call that is throttled pauses as it is told to, and for a random time more, up to this. That doubles too.
const THROTTLED_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_THROTTLED_PAUSE: Duration = Duration::from_secs(2);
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
    patience: Duration,
    id: u64,
    traces: AtomicU64,
    pub(super) state: Mutex<State>,
    pub(super) eras_passed: AtomicU64,
}

pub(super) struct State {
    random: StdRng,
    sequence: u64,
    pub(super) endpoints: Endpoints,
    seen: Timestamp,
    /// When `seen` arrived.
    heard: Option<Instant>,
    /// When a rate last held a call up.
    paused: Option<Instant>,
    pub(super) era: Option<u64>,
    pub(super) outlives_eras: bool,
    /// As in a request.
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
    data: Bytes,
    /// The front end that has it, its name for it, and since when.
    ticket: Option<(Address, u64, Instant)>,
    /// That in which it was staged. The change is made in no other.
    era: Option<u64>,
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
            return Err(ErrorKind::Throttled.because("the account is over a rate limit"));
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
                staged.ticket = Some((endpoint, <Upload as Call>::Answer::decode(answer)?.ticket, Instant::now()));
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
        self.retry(self.request(Hello {}.into_request(), None), &Bytes::new().into(), &mut 0).await.map(drop)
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
        let mut tries = 0;
        if !changes {
            return self.retry(self.request(call, None), data, &mut tries).await;
        }
        match self.retry(self.request(call.clone(), Some(self.once().await?)), data, &mut tries).await {
            // After a suspend the client's idea of the time is old, and so is an id made from it.
            // The only try was refused, so the change can safely go under another id.
            Err(error) if error.kind == ErrorKind::Expired && tries == 1 => {
                self.hello().await?;
                self.retry(self.request(call, Some(self.once().await?)), data, &mut 0).await
            }
            outcome => outcome,
        }
    }

    async fn once(&self) -> Result<Once> {
        Ok(self.once_from(self.now().await?))
    }

    fn once_from(&self, issued: Timestamp) -> Once {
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

    async fn retry(&self, mut request: FrontRequest, staged: &Staged, tries: &mut usize) -> Result<Answered> {
        let mut backoff = Backoff::within(self.0.patience);
        let bytes = match &request.call {
            Some(front_request::Call::ReadFile(read)) => read.length as usize,
            _ => staged.data.len(),
        };
        let mut limit = FIRST_TRY + Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_A_SECOND);
        let (mut ticket, mut busy_pause) = (staged.ticket.clone(), BUSY_PAUSE);
        let (mut failures, mut throttled_pause) = (0, THROTTLED_PAUSE);
        request.era = staged.era.or(request.era);
        loop {
            *tries += 1;
            ticket.take_if(|(.., issued)| issued.elapsed() >= TICKET_LIFETIME);
            let (endpoint, data) = match &ticket {
                Some((endpoint, ..)) => (endpoint.clone(), Bytes::new()),
                None => (self.preferred()?, staged.data.clone()),
            };
            if let Some(front_request::Call::Change(change)) = &mut request.call {
                change.ticket = ticket.as_ref().map(|(_, ticket, _)| *ticket);
            }
            let sent = Instant::now();
            let message = Message::from_proto(&request).with_data(data);
            let outcome = tokio::select! {
                biased;
                outcome = self.exchange(&endpoint, request.era, message, LONGEST_TRY.min(backoff.remaining())) => outcome,
                () = self.silence(&endpoint, limit) => Err(ErrorKind::Unavailable.because(format_args!("{endpoint} is silent"))),
                () = async { Box::pin(self.scout_beyond(&endpoint)).await }, if failures > 0 => {
                    Err(ErrorKind::Moved.because("the account is served by another stamp"))
                }
            };
            let error = match outcome {
                Ok(Reply::Answered(answered)) => return Ok(answered),
                Ok(Reply::Elsewhere(endpoints)) => {
                    self.0.state.lock().endpoints.move_to(endpoints);
                    ErrorKind::Moved.because("the account is served by another stamp")
                }
                Ok(Reply::InEra(era)) => {
                    request.era = self.cross_era(request.era, era, request.once.is_some())?;
                    ErrorKind::Moved.because("the account has been failed over")
                }
                Ok(Reply::Paused(pause)) => {
                    let refusal = ErrorKind::Throttled.because("the account is over a rate limit");
                    if matches!(request.call, Some(front_request::Call::Upload(_))) {
                        return Err(refusal);
                    }
                    sleep(pause).await;
                    refusal
                }
                Err(error) if error.is_transient() || error.kind == ErrorKind::Throttled => error,
                Err(error) => return Err(error),
            };
            if error.kind == ErrorKind::Throttled {
                self.make_way(&endpoint, throttled_pause).await;
                throttled_pause = LONGEST_THROTTLED_PAUSE.min(2 * throttled_pause);
                backoff = Backoff::within(self.0.patience);
                *tries -= 1;
                // The wait may outlast an id, which can be replaced while no try under it has been begun.
                if *tries == 0 && request.once.is_some() {
                    request.once = Some(self.once_from(self.time_now()));
                }
                continue;
            }
            if error.kind == ErrorKind::Busy {
                self.make_way(&endpoint, busy_pause.min(backoff.remaining() / 2)).await;
                busy_pause = LONGEST_BUSY_PAUSE.min(2 * busy_pause);
            } else {
                ticket = None;
            }
            if error.kind == ErrorKind::Unavailable {
                self.0.state.lock().endpoints.turn_from(endpoint);
                failures += 1;
            }
            if sent.elapsed() >= limit {
                limit = LONGEST_TRY.min(limit * 2);
            }
            if error.kind == ErrorKind::Unavailable && failures >= SCOUT_AFTER {
                timeout(backoff.remaining(), Box::pin(self.scout())).await.ok();
            }
            if !backoff.wait().await {
                let doing = format_args!("the stamp did not answer within {:.0?}", self.0.patience);
                return Err(ErrorKind::Unavailable.because(error).context(doing));
            }
        }
    }

    async fn make_way(&self, busy: &Address, longest: Duration) {
        let pause = {
            let mut state = self.0.state.lock();
            state.endpoints.note_answer(busy, None);
            longest.mul_f64(state.random.random())
        };
        sleep(pause).await;
    }

    /// Returns once `endpoint` has answered nothing for `limit`.
    async fn silence(&self, endpoint: &Address, limit: Duration) {
        let mut since = Instant::now();
        loop {
            sleep_until(since + limit).await;
            match self.0.state.lock().endpoints.last_answer(endpoint) {
                Some(answered) if answered > since => since = answered,
                _ => return,
            }
        }
    }

    fn preferred(&self) -> Result<Address> {
        self.0.state.lock().endpoints.preferred().ok_or_else(|| ErrorKind::Invalid.because("the stamp lists no node"))
    }

    /// `era` is that of the request.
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
