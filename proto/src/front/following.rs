//! How a client follows its account from stamp to stamp.
//!
//! A stamp that does not serve the account says which does. When none of its stamp's front ends answers, a client
//! asks those of the others. A forced failover gives up changes that were acknowledged, and so starts a new **era**
//! of the account. Each request says in which era its client lives, and none is carried out in another.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use prost::Message as _;
use tokio::time::{Instant, sleep};

use super::client::{Answered, Reply};
use super::{Call, Client, Learnt};
use crate::api::{FrontEnds, ListFrontEnds};
use crate::{Address, ErrorKind, Message, Result};

/// Longer than a front end holds a call while it waits to hear where the account is.
const SCOUTING_LIMIT: Duration = Duration::from_millis(1500);
const SCOUTING_PAUSE: Duration = Duration::from_secs(1);

pub(super) fn addresses(listed: &[String]) -> Vec<Address> {
    listed.iter().map(Address::new).collect()
}

impl Client {
    /// Makes this a client of a secondary: that on `stamp`, or any. It can change nothing.
    #[must_use]
    pub fn of_secondary(self, stamp: Option<&str>) -> Self {
        self.0.state.lock().secondary = Some(stamp.unwrap_or_default().into());
        self
    }

    /// Adds front ends that were heard of in another way, for when none of the known ones answers.
    pub fn also_try(&self, endpoints: Vec<Address>) {
        self.0.state.lock().endpoints.add_others(endpoints);
    }

    /// Asks for the front ends of all stamps. A [`Session`](super::Session) does that by itself.
    pub async fn learn_endpoints(&self) -> Result<()> {
        self.learn(self.perform(ListFrontEnds {}.into_request(), false, &Bytes::new().into()).await?)
    }

    fn learn(&self, answered: Answered) -> Result<()> {
        let FrontEnds { addresses: own, others, stamp, is_secondary } = FrontEnds::decode(answered.answer)?;
        let learnt = Learnt {
            stamp,
            endpoints: addresses(&own),
            others: addresses(&others),
            is_secondary: is_secondary.unwrap_or_default(),
        };
        self.0.state.lock().endpoints.learn(answered.endpoint, learnt);
        Ok(())
    }

    pub fn learnt(&self) -> Option<Learnt> {
        self.0.state.lock().endpoints.learnt.clone()
    }

    /// By default every call fails once the client has met a new era. After this only the changes that were under
    /// way do, and the caller has to watch [`Client::eras_passed`] and drop what it knows.
    pub fn outlive_eras(&self) {
        self.0.state.lock().outlives_eras = true;
    }

    pub fn eras_passed(&self) -> u64 {
        self.0.eras_passed.load(Ordering::Relaxed)
    }

    /// A request of the era `left` has been turned away, in the era `met`. Fails unless it can be made anew.
    pub(super) fn cross_era(&self, left: Option<u64>, met: u64, is_change: bool) -> Result<Option<u64>> {
        let mut state = self.0.state.lock();
        if state.outlives_eras && state.era == left {
            tracing::warn!("the account was failed over by force; its latest changes may be gone");
            state.era = Some(met);
            self.0.eras_passed.fetch_add(1, Ordering::Relaxed);
        }
        if state.outlives_eras && !is_change {
            return Ok(state.era);
        }
        Err(ErrorKind::Fenced.because(
            "the account was failed over by force meanwhile, so its latest changes may be gone; check them, and start again",
        ))
    }

    /// Asks one front end of another stamp for the way.
    pub(super) async fn scout(&self) {
        let Some(other) = self.0.state.lock().endpoints.next_other() else { return };
        let request = self.request(ListFrontEnds {}.into_request(), None);
        match self.exchange(&other, request.era, Message::from_proto(&request), SCOUTING_LIMIT).await {
            Ok(Reply::Elsewhere(endpoints)) => self.0.state.lock().endpoints.move_to(endpoints),
            Ok(Reply::Answered(answered)) => self.learn(answered).unwrap_or(()),
            Ok(Reply::InEra(_) | Reply::Paused(_)) => self.0.state.lock().endpoints.move_to(vec![other]),
            Err(error) => tracing::debug!(%error, "another stamp cannot tell the way"),
        }
    }

    /// Returns once the account is known to be served by others than `silent`, which a try may wait long for.
    pub(super) async fn scout_beyond(&self, silent: &Address) {
        loop {
            let since = Instant::now();
            sleep(SCOUTING_PAUSE).await;
            if self.0.state.lock().endpoints.last_answer(silent).is_some_and(|answered| answered > since) {
                continue;
            }
            self.scout().await;
            if !self.0.state.lock().endpoints.is_current(silent) {
                return;
            }
        }
    }
}
