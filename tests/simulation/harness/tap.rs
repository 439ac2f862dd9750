//! Watches a client's calls on their way to the network.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use wasctl_proto::api::FrontRequest;
use wasctl_proto::api::front_request::Call;
use wasctl_proto::front::SESSION_LEASE;
use wasctl_proto::{Address, ErrorKind, Message, Network, Result, Service};

pub(crate) struct Tap {
    network: Arc<dyn Network>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    counts: Counts,
    held_until: Option<Instant>,
    stalled_until: Option<Instant>,
    is_unplugged: bool,
    /// When the last renewal of the session that succeeded was sent.
    renewed: Option<Instant>,
    has_lapsed: bool,
}

/// Of the calls about files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub(crate) views: usize,
    pub(crate) reads: usize,
    pub(crate) changes: usize,
}

impl Tap {
    pub(crate) fn new(network: Arc<dyn Network>) -> Self {
        Self { network, state: Mutex::default() }
    }

    /// For this long, changes are made but their answers do not arrive.
    pub(crate) fn hold_answers(&self, time: Duration) {
        self.state.lock().held_until = Some(Instant::now() + time);
    }

    /// For this long, no call leaves.
    pub(crate) fn stall(&self, time: Duration) {
        self.state.lock().stalled_until = Some(Instant::now() + time);
    }

    /// Those since the last time.
    pub(crate) fn take(&self) -> Counts {
        std::mem::take(&mut self.state.lock().counts)
    }

    /// The machine has died: nothing more leaves it, and what is left of its tasks ends.
    pub(crate) fn unplug(&self) {
        self.state.lock().is_unplugged = true;
    }

    /// Whether a whole lease has ever passed with no renewal.
    pub(crate) fn may_have_lost_session(&self) -> bool {
        let state = self.state.lock();
        state.has_lapsed || state.renewed.is_some_and(|renewed| renewed.elapsed() >= SESSION_LEASE)
    }
}

#[async_trait]
impl Network for Tap {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let stalled_until = self.state.lock().stalled_until;
        if let Some(until) = stalled_until {
            sleep_until(until).await;
        }
        let (call, sent) = (request.to_proto::<FrontRequest>()?.call, Instant::now());
        {
            let state = &mut *self.state.lock();
            match call {
                _ if state.is_unplugged => return Err(ErrorKind::Io.because("the machine has died")),
                Some(Call::ViewDirectory(_)) => state.counts.views += 1,
                Some(Call::ReadFile(_)) => state.counts.reads += 1,
                Some(Call::Change(_)) => state.counts.changes += 1,
                // A retry renews nothing if an earlier try began the session.
                Some(Call::BeginSession(_)) => drop(state.renewed.get_or_insert(sent)),
                _ => {}
            }
        }
        let answer = self.network.call(to, service, request, limit).await;
        if answer.is_ok() && matches!(call, Some(Call::RenewSession(_))) {
            let has_lapsed = self.may_have_lost_session();
            let state = &mut *self.state.lock();
            (state.has_lapsed, state.renewed) = (has_lapsed, Some(sent));
        }
        let held_until = self.state.lock().held_until.filter(|_| matches!(call, Some(Call::Change(_))));
        if let Some(until) = held_until {
            sleep_until(until).await;
        }
        answer
    }
}
