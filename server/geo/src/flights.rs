//! Work that may outlast the call that asks for it. A call that comes again joins it.

use std::collections::BTreeMap;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use wasctl_objects::AccountId;
use wasctl_proto::{ErrorKind, Result};

use crate::Geo;
use crate::ledger::Ledger;

type Work = BoxFuture<'static, Result<Ledger>>;

/// By account and fence.
pub(crate) type Flights = Mutex<BTreeMap<(AccountId, u64), Shared<Work>>>;

impl Geo {
    /// Runs `work` to its end, unless this node is running some under the same key.
    pub(crate) fn fly(&self, key: (AccountId, u64), work: Work) -> Shared<Work> {
        let start = || {
            let (geo, host) = (self.clone(), self.0.host.clone());
            let task = self.0.host.spawn(async move {
                let outcome = work.await;
                geo.0.flights.lock().remove(&key);
                outcome
            });
            let stopped = move || ErrorKind::Unavailable.because(format_args!("{} stops", host.address()));
            task.map(move |ended| ended.ok().flatten().unwrap_or_else(|| Err(stopped()))).boxed().shared()
        };
        self.0.flights.lock().entry(key).or_insert_with(start).clone()
    }
}
