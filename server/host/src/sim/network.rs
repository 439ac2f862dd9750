use std::future::pending;
use std::time::Duration;

use async_trait::async_trait;
use rand::RngExt;
use tokio::time::{sleep, timeout};
use wasctl_proto::{Address, Credential, ErrorKind, Handler, MAX_MESSAGE_BYTES, Message, Network, Result, Service};

use super::World;

/// The chances, for each message, of each mishap. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub lost: f64,
    /// Held up for as long as three seconds.
    pub late: f64,
    pub repeated: f64,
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

    /// Takes as long as one message does, and says whether it arrived.
    async fn travel(&self, from: &Address, to: &Address, head: &[u8]) -> bool {
        let delay = {
            let state = &mut *self.world.0.lock();
            let now = state.started.elapsed().as_nanos().to_le_bytes();
            state.fingerprint = crc32c::crc32c_append(crc32c::crc32c_append(state.fingerprint, &now), head);
            if state.cuts.contains(&(from.clone(), to.clone())) || state.random.random_bool(state.weather.lost) {
                return false;
            }
            let most = if state.random.random_bool(state.weather.late) { 3000 } else { 2 };
            Duration::from_millis(state.random.random_range(1..=most))
        };
        sleep(delay).await;
        true
    }

    /// The reply, unless it or the request was lost.
    async fn deliver(self, to: Address, service: Service, request: Message) -> Option<Result<Message>> {
        if !self.travel(&self.from, &to, &request.head).await {
            return None;
        }
        let reply = match self.world.host(&to) {
            None => Err(ErrorKind::Unavailable.because(format_args!("{to}: connection refused"))),
            Some(host) => {
                let (callee, caller) = (host.clone(), self.credential.clone());
                host.run_to_end(async move { callee.handle(&caller, service, request).await.and_then(fits) }).await
            }
        };
        let head = reply.as_ref().map(|reply| reply.head.clone()).unwrap_or_default();
        self.travel(&to, &self.from, &head).await.then_some(reply)
    }
}

fn fits(message: Message) -> Result<Message> {
    if message.size() > MAX_MESSAGE_BYTES {
        return Err(ErrorKind::TooLarge.because("the message is too large"));
    }
    Ok(message)
}

#[async_trait]
impl Network for SimNetwork {
    // A message that has left goes on though its sender ends, so its task belongs to no host.
    #[allow(clippy::disallowed_methods)]
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let request = fits(request)?;
        let repeated = self.world.0.lock().weather.repeated;
        if self.world.random(|rng| rng.random_bool(repeated)) {
            tokio::spawn(self.clone().deliver(to.clone(), service, request.clone()));
        }
        let delivery = tokio::spawn(self.clone().deliver(to.clone(), service, request));
        let reply = async {
            match delivery.await {
                Ok(Some(reply)) => reply,
                _ => pending().await,
            }
        };
        timeout(limit, reply).await.unwrap_or_else(|_| {
            Err(ErrorKind::Unavailable.because(format_args!("{to} did not answer within {limit:.1?}")))
        })
    }
}
