//! The background work. With nothing to enter it calls no node.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use wasctl_host::metrics::{Counter, Metric};
use wasctl_objects::AccountId;
use wasctl_proto::ErrorKind;

use super::errands::Errand;
use crate::FrontEnd;

const PERIOD: Duration = Duration::from_secs(1);
const ACCOUNTS_AT_ONCE: usize = 64;
/// So that accounts whose ledgers do not answer leave room for the others.
const TRY_LIMIT: Duration = Duration::from_secs(5);
/// A sample costs time for each container, table and queue, so an account with many is sampled less often.
const REST_FOR_EACH_HOLDER: Duration = Duration::from_millis(2);

const FAILURES: Metric = Metric("wasctl_meter_flush_failures", "Tries to enter requests in the ledger that failed.");

impl FrontEnd {
    pub(super) async fn keep_entering(self: Arc<Self>) {
        let failures = self.host.metrics().counter(FAILURES, &[]);
        keep_attending(|| self.counts.accounts(), |account| Box::pin(self.enter_batch(account, &failures))).await;
    }

    async fn enter_batch(&self, account: AccountId, failures: &Counter) -> Duration {
        if let Some(batch) = self.counts.batch(account, self.request_id()) {
            let entering = self.at_ledger(account, &batch.name, Errand::Enter(batch.id, batch.counts));
            let silent = |_| Err(ErrorKind::Unavailable.because("the ledger does not answer"));
            let outcome = timeout(TRY_LIMIT, entering).await.unwrap_or_else(silent);
            failures.add(outcome.is_err().into());
            self.counts.settle(account, outcome, self.request_id());
        }
        Duration::ZERO
    }

    pub(super) async fn keep_sampling(self: Arc<Self>) {
        keep_attending(|| self.objects.unsampled(), |account| Box::pin(self.sample(account))).await;
    }

    /// Once, since what the node's last run had yet to sample has gone with it.
    pub(super) async fn check_levels(self: Arc<Self>) {
        sleep(PERIOD).await;
        while let Err(error) = Box::pin(self.objects.note_misstated()).await {
            tracing::debug!(%error, "levels are not checked");
            sleep(TRY_LIMIT).await;
        }
    }

    async fn sample(&self, account: AccountId) -> Duration {
        let holders = self.objects.sample_unsampled(account).await.unwrap_or_else(|error| {
            tracing::debug!(account = account.0, %error, "levels are not entered");
            0
        });
        REST_FOR_EACH_HOLDER.saturating_mul(holders.try_into().unwrap_or(u32::MAX))
    }
}

/// Asks each period which accounts are `due`, and does `work` for those in turn: each once at a time, and not again
/// within the time that its work yields.
async fn keep_attending<A, F>(due: impl Fn() -> A, work: impl Fn(AccountId) -> F)
where
    A: IntoIterator<Item = AccountId>,
    F: Future<Output = Duration>,
{
    let (mut waiting, mut ready, mut running) = (BTreeSet::new(), VecDeque::new(), FuturesUnordered::new());
    // Until when each account is left alone. None is for as long as it is ready or being worked on.
    let mut taken = BTreeMap::<AccountId, Option<Instant>>::new();
    let mut next = Instant::now() + PERIOD;
    loop {
        tokio::select! {
            biased;
            () = sleep_until(next) => {
                let now = Instant::now();
                next = now + PERIOD;
                taken.retain(|_, until| until.is_none_or(|until| until > now));
                waiting.extend(due());
                let free: Vec<_> = waiting.extract_if(.., |account| !taken.contains_key(account)).collect();
                taken.extend(free.iter().map(|&account| (account, None)));
                ready.extend(free);
            }
            Some((account, rest)) = running.next() => taken.extend([(account, Some(Instant::now() + rest))]),
        }
        while running.len() < ACCOUNTS_AT_ONCE
            && let Some(account) = ready.pop_front()
        {
            let work = work(account);
            running.push(async move { (account, work.await) });
        }
    }
}
