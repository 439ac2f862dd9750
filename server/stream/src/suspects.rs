use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_proto::Address;

/// Long enough for the manager to notice a dead node by itself.
const SUSPICION: Duration = Duration::from_secs(3);

/// The nodes that have just failed this one, so that each failure is waited for only once.
#[derive(Default)]
pub(crate) struct Suspects(Mutex<BTreeMap<Address, Instant>>);

impl Suspects {
    pub(crate) fn add(&self, address: &Address) {
        self.0.lock().insert(address.clone(), Instant::now() + SUSPICION);
    }

    pub(crate) fn list(&self) -> Vec<Address> {
        let mut suspects = self.0.lock();
        suspects.retain(|_, until| *until > Instant::now());
        suspects.keys().cloned().collect()
    }
}
