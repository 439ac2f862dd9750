//! The accounts that a mount shows: those whose keys are held, as the profiles say at each moment.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use wasctl_proto::front::Client;
use wasctl_proto::{Result, Secret};

use super::Options;
use super::rotation::Rotating;
use crate::session::Session;

const ENDPOINTS_PERIOD: Duration = Duration::from_secs(2);
/// A mount with no file open has no session, which would keep it told of other stamps. It asks after this many periods.
const PERIODS_A_QUESTION: u64 = 8;

pub(super) struct Keyring {
    session: Session,
    options: Options,
    held: Mutex<BTreeMap<String, Held>>,
}

struct Held {
    stamp: String,
    key: Secret,
    client: Client,
}

impl Keyring {
    pub(super) fn new(session: &Session, options: &Options) -> Arc<Self> {
        Arc::new(Self { session: session.clone(), options: options.clone(), held: Mutex::default() })
    }

    /// An account keeps its client until another account takes its name.
    pub(super) fn clients(&self) -> Result<BTreeMap<String, Client>> {
        let (stamps, mut held) = (self.session.known_stamps()?, self.held.lock());
        let mut before = std::mem::take(&mut *held);
        for stamp in stamps {
            for (account, key) in &stamp.profile.accounts {
                let fresh = || {
                    let (network, endpoints) = (Rotating::new(&stamp, account, key), stamp.profile.endpoints.clone());
                    let client = self.options.reading(Client::new(network, endpoints, self.options.timeout()));
                    client.also_try(stamp.others());
                    Held { stamp: stamp.name.clone(), key: key.clone(), client }
                };
                let kept =
                    || before.remove(account).filter(|kept| kept.key.is_for_account_of(key)).unwrap_or_else(fresh);
                held.entry(account.clone()).or_insert_with(kept).stamp.clone_from(&stamp.name);
            }
        }
        Ok(held.iter().map(|(account, held)| (account.clone(), held.client.clone())).collect())
    }

    pub(super) fn can_only_read(&self, account: &str) -> bool {
        self.clients().is_ok() && self.held.lock().get(account).is_some_and(|held| held.key.is_read_only())
    }

    /// As [`super::revocation::of_all`] wants them.
    pub(super) fn shown(&self, only: Option<&str>) -> Vec<(String, Option<Client>)> {
        let held = self.held.lock();
        let shown = held.iter().filter(|(account, _)| only.is_none_or(|only| only == *account));
        shown.map(|(account, held)| (account.clone(), held.key.is_named().then(|| held.client.clone()))).collect()
    }

    /// Passes on what either the client or the profile has learnt, since each may be left with nodes that
    /// are all gone. Only a change counts: the client of an account that is not in use learns nothing.
    pub(super) async fn share_endpoints(self: Arc<Self>, only: Option<String>) {
        let mut known = BTreeMap::new();
        for period in 0_u64.. {
            let mut held: Vec<_> = self
                .held
                .lock()
                .iter()
                .map(|(account, held)| (account.clone(), held.stamp.clone(), held.client.clone()))
                .collect();
            held.retain(|(account, ..)| only.as_ref().is_none_or(|only| only == account));
            // One account at a time, so that the cost does not grow with their number.
            if period % PERIODS_A_QUESTION == 0
                && let Some(turn) = (period / PERIODS_A_QUESTION).checked_rem(held.len() as u64)
            {
                timeout(ENDPOINTS_PERIOD, held[turn as usize].2.learn_endpoints()).await.ok();
            }
            let mut stamps = BTreeMap::new();
            for (account, name, client) in held {
                let open = || self.session.about(&name).stamp().ok().map(|stamp| (stamp.others(), stamp));
                let Some((others, stamp)) = stamps.entry(name.clone()).or_insert_with(open) else { continue };
                let (learnt, recorded) = (client.learnt(), [&stamp.profile.endpoints[..], others].concat());
                let (learnt_before, recorded_before) =
                    known.insert(account, (learnt.clone(), recorded.clone())).unzip();
                if let Some(learnt) = learnt.as_ref().filter(|_| learnt_before.as_ref() != Some(&learnt)) {
                    if stamp.profile.is_of(learnt) {
                        stamp.learn_endpoints(learnt.endpoints.clone());
                    }
                    stamp.note_stamps(learnt);
                }
                if recorded_before.as_ref() != Some(&recorded) {
                    client.also_try(recorded);
                }
            }
            sleep(ENDPOINTS_PERIOD).await;
        }
    }
}
