//! A network in memory, on which each message may be lost, late or repeated.

use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use rand::RngExt;
use tokio::time::sleep;
use wasctl_proto::{
    Address, Credential, ErrorKind, Handler, Message, Network, Result, Service, TraceId, answer_within, traced,
};

use super::{World, mishaps};
use crate::gate::Gate;

/// After this long the kernel gives up a connection on which something has vanished.
const CONNECTION_LIMIT: Duration = Duration::from_secs(15);

/// The chances, for each message, of each mishap. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    /// With or without a broken connection to tell of it.
    pub lost: f64,
    /// Held up for as long as three seconds.
    pub late: f64,
    pub repeated: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Obstacle {
    Cut,
    Stall,
}

enum Fate {
    Arrived,
    Vanished,
    /// The caller learns that no reply will come.
    Reset,
}

#[derive(Clone)]
pub(super) struct SimNetwork {
    world: World,
    from: Address,
    credential: Credential,
}

impl SimNetwork {
    pub(super) fn new(world: &World, from: &Address, credential: Credential) -> Self {
        world.with_machine(from, |_| ());
        Self { world: world.clone(), from: from.clone(), credential }
    }

    /// Takes as long as one message does.
    async fn travel(&self, from: &Address, to: &Address, head: &[u8]) -> Fate {
        // Raft and the clients have tasks that belong to no host, so a pause has to hold their messages.
        Gate::pass(Some(&self.world.gate(from)), pin!(ready(()))).await;
        let (way, mut stalled) = ((from.clone(), to.clone()), false);
        let (fate, millis) = loop {
            let mended = {
                let state = &mut *self.world.0.lock();
                match state.obstacles.get(&way) {
                    Some(Obstacle::Stall) => state.mended.clone().notified_owned(),
                    obstacle => break self.draw_fate(obstacle.is_some(), stalled, head, state),
                }
            };
            mended.await;
            stalled = true;
        };
        sleep(Duration::from_millis(millis)).await;
        Gate::pass(Some(&self.world.gate(to)), pin!(ready(()))).await;
        fate
    }

    /// What becomes of a message, and after how many milliseconds.
    fn draw_fate(&self, is_cut: bool, stalled: bool, head: &[u8], state: &mut super::State) -> (Fate, u64) {
        let now = state.started.elapsed().as_nanos().to_le_bytes();
        state.fingerprint = crc32c::crc32c_append(crc32c::crc32c_append(state.fingerprint, &now), head);
        let (random, weather) = (&mut state.random, state.weather);
        let (mishap, fate, most) = if is_cut {
            (Some(mishaps::CUT), Fate::Vanished, 2)
        } else if random.random_bool(weather.lost) {
            // A client waits half a minute for a front end that answers its other calls.
            match matches!(self.credential, Credential::Node(_)) && random.random() {
                true => (Some(mishaps::LOST), Fate::Vanished, 2),
                false => (Some(mishaps::RESET), Fate::Reset, 50),
            }
        } else if random.random_bool(weather.late) {
            (Some(mishaps::LATE), Fate::Arrived, 3000)
        } else {
            (stalled.then_some(mishaps::STALLED), Fate::Arrived, 2)
        };
        mishap.map(|mishap| state.mishaps.visit(mishap));
        (fate, random.random_range(1..=most))
    }

    /// The reply, unless it or the request vanished.
    async fn deliver(self, to: Address, service: Service, request: Message) -> Option<Result<Message>> {
        let unless = |fate| match fate {
            Fate::Arrived => None,
            Fate::Vanished => Some(None),
            Fate::Reset => Some(Some(reset(&to))),
        };
        if let Some(failure) = unless(self.travel(&self.from, &to, &request.head).await) {
            return failure;
        }
        let reply = match self.world.host(&to) {
            None => Err(ErrorKind::Unavailable.because(format_args!("{to}: connection refused"))),
            Some(host) => {
                let (callee, caller) = (host.clone(), self.credential.clone());
                host.run_to_end(async move { callee.handle(&caller, service, request).await?.within_limit() }).await
            }
        };
        let head = reply.as_ref().map(|reply| reply.head.clone()).unwrap_or_default();
        unless(self.travel(&to, &self.from, &head).await).unwrap_or(Some(reply))
    }

    /// For some calls, how long after them a second copy is sent.
    fn draw_repeat(&self) -> Option<Duration> {
        let state = &mut *self.world.0.lock();
        if !state.random.random_bool(state.weather.repeated) {
            return None;
        }
        state.mishaps.visit(mishaps::REPEATED);
        let most = [0, 100, 3000][state.random.random_range(0..3)];
        Some(Duration::from_millis(state.random.random_range(0..=most)))
    }
}

fn reset(to: &Address) -> Result<Message> {
    Err(ErrorKind::Unavailable.because(format_args!("{to}: connection reset")))
}

#[async_trait]
impl Network for SimNetwork {
    // A message that has left goes on though its sender ends, so its task belongs to no host.
    #[allow(clippy::disallowed_methods)]
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let request = request.within_limit()?;
        if let Some(pause) = self.draw_repeat() {
            let again = traced(TraceId::current(), self.clone().deliver(to.clone(), service, request.clone()));
            tokio::spawn(async move {
                sleep(pause).await;
                again.await
            });
        }
        let delivery = tokio::spawn(traced(TraceId::current(), self.clone().deliver(to.clone(), service, request)));
        let reply = async {
            match delivery.await {
                Ok(Some(reply)) => reply,
                _ => {
                    sleep(CONNECTION_LIMIT).await;
                    reset(to)
                }
            }
        };
        answer_within(limit, to, reply).await
    }
}
