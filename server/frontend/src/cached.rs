//! A cache whose entries age from when they were asked for, so none shows a state older than its lifetime.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_proto::Result;

const MAX_ENTRIES: usize = 1 << 16;

/// Answers that are good for a short while.
pub(crate) struct Cached<K, V> {
    lifetime: Box<dyn Fn(&V) -> Duration + Send + Sync>,
    entries: Mutex<BTreeMap<K, (V, Instant)>>,
}

impl<K: Ord, V: Clone> Cached<K, V> {
    pub(crate) fn new(lifetime: Duration) -> Self {
        Self::with_lifetimes(move |_| lifetime)
    }

    pub(crate) fn with_lifetimes(lifetime: impl Fn(&V) -> Duration + Send + Sync + 'static) -> Self {
        Self { lifetime: Box::new(lifetime), entries: Mutex::default() }
    }

    pub(crate) fn forget<Q: Ord + ?Sized>(&self, key: &Q)
    where
        K: Borrow<Q>,
    {
        self.entries.lock().remove(key);
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.entries
            .lock()
            .get(key)
            .filter(|(value, asked)| asked.elapsed() < (self.lifetime)(value))
            .map(|(value, _)| value.clone())
    }

    pub(crate) async fn refresh(&self, key: K, fetch: impl Future<Output = Result<V>>) -> Result<V> {
        let asked = Instant::now();
        let value = fetch.await?;
        let mut entries = self.entries.lock();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(key, (value.clone(), asked));
        Ok(value)
    }

    pub(crate) async fn get_or(&self, key: K, fetch: impl Future<Output = Result<V>>) -> Result<V> {
        match self.get(&key) {
            Some(value) => Ok(value),
            None => self.refresh(key, fetch).await,
        }
    }
}
