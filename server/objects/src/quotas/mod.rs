//! Quotas on what accounts and groups store. They are applied where a change commits, to what it really adds, so they
//! hold for every door alike.

mod gauge;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use gauge::{Bound, FREEING, Gauge, Quota, Verdict, claim_of};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};
use wasctl_partition::{Transaction, Weight};
use wasctl_proto::api::Space;
use wasctl_proto::{Error, ErrorKind, Result};

use crate::tally::{self, Figures, Level};
use crate::terms::{Limits, Measure, Roll};
use crate::{AccountId, AccountRecord, Gated, Objects, files};

/// As long as front ends keep an account's terms.
const TERMS_KEPT: Duration = Duration::from_secs(1);
const MAX_ENTRIES: usize = 1 << 16;
/// A write waits for this long to hear from the partitions of its account's other rows.
const LOOK_PATIENCE: Duration = Duration::from_secs(2);
/// Between two looks for the sake of one write.
const LOOK_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Account(AccountId),
    Group(Arc<str>),
}

/// An account's own quota, and those of its groups that have any.
struct Binding {
    account: String,
    quotas: Vec<(Scope, Quota)>,
}

impl Binding {
    fn of(account: &AccountRecord) -> Self {
        let quota = |limits: &Limits| Quota {
            bytes: limits[Measure::StoredBytes].hard,
            objects: limits[Measure::Objects].hard,
        };
        let groups =
            account.groups.iter().map(|group| (Scope::Group(group.name.as_str().into()), quota(&group.limits)));
        let all = [(Scope::Account(account.id), quota(&account.terms.limits))].into_iter().chain(groups);
        let quotas = all.filter(|(_, quota)| quota.bytes.or(quota.objects).is_some()).collect();
        Self { account: account.name.clone(), quotas }
    }

    fn refusal(&self, scope: &Scope, Bound { what, limit, used, wanted, .. }: Bound) -> Error {
        let owner = match scope {
            Scope::Account(_) => format!("account {}", self.account),
            Scope::Group(name) => format!("group {name}"),
        };
        ErrorKind::OverQuota.because(format_args!(
            "quota exceeded: {owner} may store {limit} {what}, has {used}, and this needs {wanted} more; \
             delete something, with the snapshots and versions that keep it, or ask the operator to raise the quota"
        ))
    }
}

/// What one node knows.
#[derive(Default)]
pub(crate) struct Quotas {
    /// Each with when it runs out, by the lease clock.
    bindings: Mutex<BTreeMap<AccountId, (Arc<Binding>, Duration)>>,
    gauges: Mutex<Gauges>,
    looked: Notify,
    /// The accounts whose deleted files are being freed for a write that waits.
    reaping: Mutex<BTreeSet<AccountId>>,
}

#[derive(Default)]
struct Gauges {
    all: BTreeMap<Scope, Gauge>,
    looks: u64,
}

/// What to do about a claim, after all its quotas have been asked.
enum Step {
    Done,
    /// Until then, for a look.
    Wait(Instant),
    Await(Error),
    Fail(Error),
}

impl Quotas {
    /// Keeps the quotas of a record that was asked for at `asked`, by the lease clock.
    pub(crate) fn note(&self, account: &AccountRecord, asked: Duration) {
        self.keep(account.id, Binding::of(account).into(), asked);
    }

    fn keep(&self, account: AccountId, binding: Arc<Binding>, asked: Duration) {
        let mut bindings = self.bindings.lock();
        if bindings.len() >= MAX_ENTRIES {
            bindings.clear();
        }
        if bindings.get(&account).is_none_or(|(_, until)| *until < asked + TERMS_KEPT) {
            bindings.insert(account, (binding, asked + TERMS_KEPT));
        }
    }
}

impl Gated {
    /// Fails unless the account may store what the run has written.
    pub(crate) async fn claim_quota(&self, tx: &mut Transaction, account: AccountId) -> Result<()> {
        let Some(claim) = claim_of(tx.growth().into()) else { return Ok(()) };
        // `Busy` is neither recorded as the request's outcome nor sent here again.
        let Some(binding) = self.binding(account).await.map_err(|error| ErrorKind::Busy.because(error))? else {
            return Ok(());
        };
        let (quotas, arrived) = (self.quotas(), Instant::now());
        let looks = quotas.gauges.lock().looks;
        loop {
            let looked = quotas.looked.notified();
            match self.judge(&binding, claim, looks, arrived) {
                Step::Done => return Ok(()),
                Step::Wait(until) => drop(timeout_at(until, looked).await),
                Step::Await(_) if tx.waited() < FREEING => {
                    if quotas.reaping.lock().insert(account) {
                        self.host().spawn(self.clone().make_room(account));
                    }
                    return Err(tx.wait(LOOK_PAUSE));
                }
                Step::Await(refusal) | Step::Fail(refusal) => return Err(refusal),
            }
        }
    }

    /// None for an account that has been deleted.
    async fn binding(&self, account: AccountId) -> Result<Option<Arc<Binding>>> {
        let (quotas, now) = (self.quotas(), self.host().lease_time());
        if let Some((binding, _)) = quotas.bindings.lock().get(&account).filter(|(_, until)| *until > now) {
            return Ok(Some(binding.clone()));
        }
        let binding = Box::pin(self.account_record(account)).await?.map(|record| Arc::new(Binding::of(&record)));
        Ok(binding.inspect(|binding| quotas.keep(account, binding.clone(), now)))
    }

    /// Lets the claim in under all of the quotas, or under none.
    fn judge(&self, binding: &Binding, claim: Figures, looks: u64, arrived: Instant) -> Step {
        let (gauges, now, mut step) = (&mut *self.quotas().gauges.lock(), Instant::now(), Step::Done);
        if gauges.all.len() >= MAX_ENTRIES {
            gauges.all.retain(|_, gauge| gauge.running.is_some());
        }
        for (scope, quota) in &binding.quotas {
            let gauge = gauges.all.entry(scope.clone()).or_default();
            let verdict = gauge.judge(*quota, claim, looks, now);
            if matches!(verdict, Verdict::AdmitAndLook | Verdict::Look { .. })
                && gauge.begin_look(gauges.looks + 1, now)
            {
                gauges.looks += 1;
                self.host().spawn(self.clone().look(scope.clone()));
            }
            let deadline = gauge.running.map_or(arrived, |look| look.began.min(arrived)) + LOOK_PATIENCE;
            match verdict {
                Verdict::Refuse(bound) => return Step::Fail(binding.refusal(scope, bound)),
                Verdict::Await(bound) => step = Step::Await(binding.refusal(scope, bound)),
                Verdict::Look { .. } if now < deadline => step = Step::Wait(deadline),
                Verdict::Look { fits: false } => {
                    let silence = "the account seems to be at a quota, and some of its partitions do not answer";
                    return Step::Fail(ErrorKind::Busy.because(silence));
                }
                // A partition that is away does not stop writes to the others.
                Verdict::Look { fits: true } | Verdict::Admit | Verdict::AdmitAndLook => {}
            }
        }
        if matches!(step, Step::Done) {
            binding.quotas.iter().for_each(|(scope, _)| gauges.all.entry(scope.clone()).or_default().admit(claim));
        }
        step
    }

    async fn look(self, scope: Scope) {
        let found = Box::pin(self.used_by(&scope)).await;
        if let Err(error) = &found {
            tracing::info!(?scope, %error, "cannot tell how much is stored, for a quota");
            sleep(LOOK_PAUSE).await;
        }
        if let Some(gauge) = self.quotas().gauges.lock().all.get_mut(&scope) {
            gauge.end_look(found.ok(), Instant::now());
        }
        self.quotas().looked.notify_waiters();
    }

    async fn make_room(self, account: AccountId) {
        if let Err(error) = Box::pin(files::reap_now(&self, account, None)).await {
            tracing::info!(%error, "cannot free deleted files for a write at its quota");
        }
        self.quotas().reaping.lock().remove(&account);
    }

    async fn used_by(&self, scope: &Scope) -> Result<Weight> {
        let group = match scope {
            Scope::Account(account) => return self.total(&tally::ranges(*account)).await,
            Scope::Group(name) => name,
        };
        let members = self.now_on(Roll::Group(group.to_string())).await?;
        let elsewhere = self.group_elsewhere_soon(group).await;
        let [bytes, objects] = Measure::STORED.map(|measure| elsewhere[measure].cast_signed());
        let ranges: Vec<_> = members.iter().flat_map(|member| tally::ranges(member.id)).collect();
        Ok(self.total(&ranges).await? + Figures { bytes, objects, ..Figures::default() }.into())
    }
}

impl Objects {
    /// What an account has of the stamp's space. Its size is that of the quota with the least room, where that is
    /// smaller than the stamp. What has been deleted counts as free, since a write would wait for it.
    pub async fn space_for(&self, account: AccountId, stamp: Space) -> Result<Space> {
        let (mut bytes, mut objects) = (Vec::new(), Vec::new());
        let Some(binding) = self.partitions.binding(account).await? else { return Ok(stamp) };
        for (scope, quota) in &binding.quotas {
            let quota = Quota { bytes: quota.bytes.filter(|limit| *limit < stamp.total_bytes), ..*quota };
            if quota.bytes.or(quota.objects).is_none() {
                continue;
            }
            let all = Figures::from(self.partitions.used_by(scope).await?);
            let staying =
                Figures { bytes: all.bytes - all.leaving_bytes, objects: all.objects - all.leaving_objects, ..all };
            let used = Level::from(Weight::from(staying));
            bytes.extend(quota.bytes.map(|limit| (limit.saturating_sub(used.bytes), limit)));
            objects.extend(quota.objects.map(|limit| (limit.saturating_sub(used.objects), limit)));
        }
        let (free_bytes, total_bytes) = bytes.into_iter().min().unwrap_or((stamp.free_bytes, stamp.total_bytes));
        let (free_objects, total_objects) = objects.into_iter().min().unzip();
        Ok(Space { total_bytes, free_bytes: free_bytes.min(stamp.free_bytes), total_objects, free_objects })
    }
}
