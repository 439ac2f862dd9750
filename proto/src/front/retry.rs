//! The tries of one call: where each goes, how long it is given, and what follows each kind of failure.

use std::time::Duration;

use bytes::Bytes;
use rand::RngExt;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::client::{Answered, Reply, Ticket};
use super::{Client, Staged, TICKET_LIFETIME};
use crate::api::{FrontRequest, front_request};
use crate::{Address, Backoff, Error, ErrorKind, Message, Result};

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

pub(super) struct Retry<'a> {
    client: &'a Client,
    request: FrontRequest,
    data: &'a Bytes,
    /// While it is good, the request goes to its front end, without the data.
    ticket: Option<Ticket>,
    /// The tries so far, but for those that were throttled, which the stamp never began.
    pub(super) tries: usize,
    /// Those that had no answer.
    failures: usize,
    backoff: Backoff,
    silence_limit: Duration,
    busy_pause: Duration,
    throttled_pause: Duration,
}

impl<'a> Retry<'a> {
    pub(super) fn new(client: &'a Client, mut request: FrontRequest, staged: &'a Staged) -> Self {
        let bytes = match &request.call {
            Some(front_request::Call::ReadFile(read)) => read.length as usize,
            _ => staged.data.len(),
        };
        request.era = staged.era.or(request.era);
        Self {
            client,
            request,
            data: &staged.data,
            ticket: staged.ticket.clone(),
            tries: 0,
            failures: 0,
            backoff: Backoff::within(client.0.patience),
            silence_limit: FIRST_TRY + Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_A_SECOND),
            busy_pause: BUSY_PAUSE,
            throttled_pause: THROTTLED_PAUSE,
        }
    }

    /// Tries until the call is answered or refused for good, or the client's patience ends.
    pub(super) async fn run(&mut self) -> Result<Answered> {
        loop {
            let ((endpoint, message), sent) = (self.prepare()?, Instant::now());
            self.tries += 1;
            let error = match self.send(&endpoint, message).await {
                Ok(Reply::Answered(answered)) => return Ok(answered),
                Ok(Reply::Elsewhere(endpoints)) => {
                    self.client.0.state.lock().endpoints.move_to(endpoints);
                    served_elsewhere()
                }
                Ok(Reply::InEra(era)) => {
                    self.request.era = self.client.cross_era(self.request.era, era, self.request.once.is_some())?;
                    ErrorKind::Moved.because("the account has been failed over")
                }
                // The data goes with its change instead: see `Client::stage`.
                Ok(Reply::Paused(_)) if matches!(self.request.call, Some(front_request::Call::Upload(_))) => {
                    return Err(over_a_rate());
                }
                Ok(Reply::Paused(pause)) => {
                    sleep(pause).await;
                    over_a_rate()
                }
                Err(error) => error,
            };
            match error.kind {
                ErrorKind::Throttled => self.after_throttling(&endpoint).await,
                _ if error.is_transient() => self.after_failure(endpoint, sent, error).await?,
                _ => return Err(error),
            }
        }
    }

    fn prepare(&mut self) -> Result<(Address, Message)> {
        self.ticket.take_if(|ticket| ticket.issued.elapsed() >= TICKET_LIFETIME);
        if let Some(front_request::Call::Change(change)) = &mut self.request.call {
            change.ticket = self.ticket.as_ref().map(|ticket| ticket.number);
        }
        let message = Message::from_proto(&self.request);
        if let Some(ticket) = &self.ticket {
            return Ok((ticket.endpoint.clone(), message));
        }
        let preferred = self.client.0.state.lock().endpoints.preferred();
        let endpoint = preferred.ok_or_else(|| ErrorKind::Invalid.because("the stamp lists no node"))?;
        Ok((endpoint, message.with_data(self.data.clone())))
    }

    /// Gives up early on a front end that is silent, or whose stamp is found not to serve the account any more.
    async fn send(&self, endpoint: &Address, message: Message) -> Result<Reply> {
        let limit = LONGEST_TRY.min(self.backoff.remaining());
        tokio::select! {
            biased;
            outcome = self.client.exchange(endpoint, self.request.era, message, limit) => outcome,
            () = self.silence(endpoint) => Err(ErrorKind::Unavailable.because(format_args!("{endpoint} is silent"))),
            () = async { Box::pin(self.client.scout_beyond(endpoint)).await }, if self.failures > 0 => {
                Err(served_elsewhere())
            }
        }
    }

    /// Returns once `endpoint` has answered no call of this client for the silence limit.
    async fn silence(&self, endpoint: &Address) {
        let mut since = Instant::now();
        loop {
            sleep_until(since + self.silence_limit).await;
            match self.client.0.state.lock().endpoints.last_answer(endpoint) {
                Some(answered) if answered > since => since = answered,
                _ => return,
            }
        }
    }

    /// The stamp does answer, so the client's patience starts afresh.
    async fn after_throttling(&mut self, endpoint: &Address) {
        self.make_way(endpoint, self.throttled_pause).await;
        self.throttled_pause = LONGEST_THROTTLED_PAUSE.min(2 * self.throttled_pause);
        self.backoff = Backoff::within(self.client.0.patience);
        self.tries -= 1;
        // The wait may outlast an id, which can be replaced while no try under it has been begun.
        if self.tries == 0 && self.request.once.is_some() {
            self.request.once = Some(self.client.next_once());
        }
    }

    /// Fails if there is no time for another try.
    async fn after_failure(&mut self, endpoint: Address, sent: Instant, error: Error) -> Result<()> {
        if error.kind == ErrorKind::Busy {
            self.make_way(&endpoint, self.busy_pause.min(self.backoff.remaining() / 2)).await;
            self.busy_pause = LONGEST_BUSY_PAUSE.min(2 * self.busy_pause);
        } else {
            self.ticket = None;
        }
        if sent.elapsed() >= self.silence_limit {
            self.silence_limit = LONGEST_TRY.min(2 * self.silence_limit);
        }
        if error.kind == ErrorKind::Unavailable {
            self.client.0.state.lock().endpoints.turn_from(endpoint);
            self.failures += 1;
            if self.failures >= SCOUT_AFTER {
                timeout(self.backoff.remaining(), Box::pin(self.client.scout())).await.ok();
            }
        }
        if self.backoff.wait().await {
            return Ok(());
        }
        let patience = self.client.0.patience;
        Err(ErrorKind::Unavailable
            .because(error)
            .context(format_args!("the stamp did not answer within {patience:.0?}")))
    }

    /// Pauses for a random time up to `longest`. A refusal is an answer, so `busy` does not count as silent.
    async fn make_way(&self, busy: &Address, longest: Duration) {
        let pause = {
            let mut state = self.client.0.state.lock();
            state.endpoints.note_answer(busy, None);
            longest.mul_f64(state.random.random())
        };
        sleep(pause).await;
    }
}

fn served_elsewhere() -> Error {
    ErrorKind::Moved.because("the account is served by another stamp")
}

pub(super) fn over_a_rate() -> Error {
    ErrorKind::Throttled.because("the account is over a rate limit")
}
