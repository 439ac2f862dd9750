//! Which nodes to ask last.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_proto::Address;

/// Long enough for the manager to notice a dead node by itself.
const SUSPICION: Duration = Duration::from_secs(3);
const SLOW_FOR: Duration = Duration::from_secs(10);

/// The nodes that have just failed this one, or kept it waiting, so that each is waited for only once.
#[derive(Default)]
pub(crate) struct Suspects {
    failed: Expiring,
    slow: Expiring,
}

/// Each with the time until which it counts.
#[derive(Default)]
struct Expiring(Mutex<BTreeMap<Address, Instant>>);

impl Suspects {
    pub(crate) fn add(&self, address: &Address) {
        self.failed.add(address, SUSPICION);
    }

    pub(crate) fn list(&self) -> Vec<Address> {
        self.failed.now()
    }

    /// A node that was slow to read is only asked last. It still gets appends.
    pub(crate) fn add_slow(&self, address: &Address) {
        self.slow.add(address, SLOW_FOR);
    }

    pub(crate) fn slow(&self) -> Vec<Address> {
        self.slow.now()
    }
}

impl Expiring {
    fn add(&self, address: &Address, time: Duration) {
        self.0.lock().insert(address.clone(), Instant::now() + time);
    }

    fn now(&self) -> Vec<Address> {
        let mut listed = self.0.lock();
        listed.retain(|_, until| *until > Instant::now());
        listed.keys().cloned().collect()
    }
}
