//! Keeps a mount working while its account's keys are rotated.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use wasctl_proto::{Address, Credential, ErrorKind, Message, Network, Result, Secret, Service};

use crate::session::Stamp;

/// Calls as an account. When its key is refused, it takes up the one that the profile has by then.
/// That goes only for the account's own keys: another key may allow more than a named one, or less.
pub(super) struct Rotating {
    stamp: Stamp,
    account: String,
    current: Mutex<(Secret, Arc<dyn Network>)>,
}

impl Rotating {
    pub(super) fn new(stamp: &Stamp, account: &str, key: &Secret) -> Arc<Self> {
        let current = Mutex::new((key.clone(), connect(stamp, account, key)));
        Arc::new(Self { stamp: stamp.clone(), account: account.into(), current })
    }

    /// Never that of a new account of the same name, whose files are others than those that the mount knows.
    fn successor(&self, refused: &Secret) -> Option<Arc<dyn Network>> {
        if refused.is_named() {
            return None;
        }
        // The stamp that the mount began at may have been removed, and its keys kept under another's name.
        let stamps = self.stamp.refreshed().into_iter().chain(self.stamp.joined());
        let mut keys = stamps.filter_map(|mut stamp| stamp.profile.accounts.remove(&self.account));
        let key = keys.find(|key| key != refused && !key.is_named() && key.is_for_account_of(refused))?;
        let mut current = self.current.lock();
        if current.0 != key {
            *current = (key.clone(), connect(&self.stamp, &self.account, &key));
        }
        Some(current.1.clone())
    }
}

fn connect(stamp: &Stamp, account: &str, key: &Secret) -> Arc<dyn Network> {
    stamp.network(Credential::Account { name: account.into(), key: key.clone() })
}

#[async_trait]
impl Network for Rotating {
    async fn call(&self, to: &Address, service: Service, request: Message, limit: Duration) -> Result<Message> {
        let (key, network) = self.current.lock().clone();
        let outcome = network.call(to, service, request.clone(), limit).await;
        match outcome.as_ref().err().filter(|error| error.kind == ErrorKind::Denied).and_then(|_| self.successor(&key))
        {
            Some(network) => network.call(to, service, request, limit).await,
            None => outcome,
        }
    }
}
