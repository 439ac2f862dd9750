//! Keeps accounts and groups within their rates, across all front ends.
//!
//! Each has a debt for each rate, which its limit pays off evenly. The stamp holds the true debt. A front end goes by
//! its own copy, and reports whenever it has spent a second's worth, so it neither polls nor asks for each request.
//! The copy lacks only what others have spent, so a refusal needs no report, and all that is overspent is paid later.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep, timeout};
use wasctl_objects::terms::{Amounts, Limit, Limits, Measure};
use wasctl_objects::{AccountRecord, Debt, Flow, Objects, Spender};
use wasctl_proto::{Error, ErrorKind};

use crate::FrontEnd;

/// Requests are refused while more than this many seconds' worth is owed.
const BURST_SECONDS: f64 = 15.0;
/// A body under way slows down sooner, so that one long transfer does not have all other requests refused.
const PACED_SECONDS: f64 = 10.0;
/// A body is charged in pieces of this many seconds' worth, and of no fewer bytes.
const PIECE_SECONDS: f64 = 0.125;
const LEAST_PIECE_BYTES: usize = 256;
/// Less than HTTP clients wait for the next byte.
const LONGEST_PIECE_WAIT: Duration = Duration::from_secs(20);
/// A client that is refused asks again this soon, in case the limit has been raised.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Without an answer, the front end goes on by its own copy.
const REPORT_LIMIT: Duration = Duration::from_millis(300);
/// However much its members on other stamps spend, a group keeps this share of a rate here.
const LEAST_SHARE: f64 = 0.1;
const MAX_BUCKETS: usize = 1 << 16;

/// Indexes a [`Flow`].
#[derive(Clone, Copy)]
pub(super) enum Direction {
    In = 1,
    Out = 2,
}

/// The rates of bytes that hold a request up, each with what is charged ahead. That of requests always does.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) bytes_in: Option<u64>,
    pub(super) bytes_out: Option<u64>,
    /// Otherwise it is only charged.
    pub(super) can_wait: bool,
}

/// Of those that have a level on some rate.
#[derive(Default)]
pub(crate) struct Buckets(Mutex<BTreeMap<Spender, Arc<Bucket>>>);

struct Bucket {
    spender: Spender,
    /// As messages name the spender.
    title: String,
    copy: Mutex<Known>,
    /// Locked for the length of a report.
    reporting: tokio::sync::Mutex<()>,
}

struct Known {
    debt: Debt,
    /// When `debt` was last aged.
    at: Instant,
    limits: Limits,
    unreported: Flow,
}

/// The buckets that one request is charged to.
#[derive(Clone)]
pub(super) struct Tab(Arc<[Arc<Bucket>]>);

fn has_rates(limits: &Limits) -> bool {
    Measure::RATES.iter().any(|&measure| limits[measure] != Limit::default())
}

impl Buckets {
    /// `elsewhere` is what was spent on other stamps in the last minute.
    fn find(&self, spender: Spender, name: &str, limits: Limits, elsewhere: Amounts) -> Arc<Bucket> {
        let mut buckets = self.0.lock();
        if buckets.len() >= MAX_BUCKETS {
            buckets.clear();
        }
        let bucket = buckets.entry(spender).or_insert_with_key(|spender| {
            let title = format!("{} {name}", if matches!(spender, Spender::Group(_)) { "group" } else { "account" });
            let copy = Known { debt: Debt::default(), at: Instant::now(), limits, unreported: Flow::default() };
            Arc::new(Bucket { spender: spender.clone(), title, copy: copy.into(), reporting: Default::default() })
        });
        let mut copy = bucket.copy();
        copy.limits = limits;
        let per_second = Measure::RATES.map(|measure| {
            let left = |hard: u64| (hard as f64 - elsewhere[measure] as f64).max(LEAST_SHARE * hard.max(1) as f64);
            limits[measure].hard.map_or(0.0, left) / 60.0
        });
        let hard = Measure::RATES.map(|measure| limits[measure].hard.unwrap_or_default() as f64);
        let left = copy.debt.set_limits(hard, per_second);
        copy.unreported.iter_mut().zip(left).for_each(|(unreported, left)| *unreported *= left);
        bucket.clone()
    }
}

impl Bucket {
    fn copy(&self) -> MutexGuard<'_, Known> {
        let (mut copy, now) = (self.copy.lock(), Instant::now());
        let passed = now - std::mem::replace(&mut copy.at, now);
        copy.debt.age(passed);
        copy
    }

    fn is_due(&self) -> bool {
        let copy = self.copy.lock();
        Measure::RATES.into_iter().zip(copy.unreported).any(|(measure, unreported)| {
            let Limit { warning, hard } = copy.limits[measure];
            warning.into_iter().chain(hard).min().is_some_and(|level| 60.0 * unreported.abs() >= level.max(1) as f64)
        })
    }

    /// What is reported in vain is not reported again: it may have been counted.
    async fn report_if_due(&self, objects: &Objects) {
        if !self.is_due() {
            return;
        }
        let report = async {
            let _turn = self.reporting.lock().await;
            if !self.is_due() {
                return;
            }
            let (spent, debt) = {
                let mut copy = self.copy();
                (std::mem::take(&mut copy.unreported), copy.debt)
            };
            match objects.report_spending(&self.spender, spent, debt).await {
                Ok(spending) => {
                    let copy = &mut *self.copy();
                    // The answer may be of a limit that has been changed meanwhile.
                    if copy.debt.hard == debt.hard {
                        copy.debt.owed = spending.owed;
                        copy.debt.add(copy.unreported);
                    }
                }
                Err(error) => tracing::debug!(%error, "cannot report what has been spent of a rate"),
            }
        };
        timeout(REPORT_LIMIT, report).await.ok();
    }
}

impl Tab {
    /// None if neither the account nor a group of its has a level on a rate.
    pub(super) fn of(front_end: &FrontEnd, account: &AccountRecord) -> Option<Self> {
        let (buckets, limits) = (&front_end.buckets, account.terms.limits);
        let own = has_rates(&limits)
            .then(|| buckets.find(Spender::Account(account.id), &account.name, limits, Amounts::default()));
        let groups = account.groups.iter().filter(|group| has_rates(&group.limits)).map(|group| {
            let elsewhere = front_end.partitions.group_elsewhere(&group.name);
            buckets.find(Spender::Group(group.name.clone()), &group.name, group.limits, elsewhere)
        });
        let all: Vec<_> = own.into_iter().chain(groups).collect();
        (!all.is_empty()).then(|| Self(all.into()))
    }

    /// A refusal costs nothing, and comes with how long to wait.
    pub(super) async fn admit(&self, objects: &Objects, load: Load) -> Result<(), (Error, Duration)> {
        // Requests that come together must not all pass by a copy that is about to be corrected.
        self.settle(objects).await;
        let amounts = [Some(1), load.bytes_in, load.bytes_out];
        for bucket in &*self.0 {
            let copy = bucket.copy();
            for ((measure, amount), owed) in Measure::RATES.into_iter().zip(amounts).zip(copy.debt.seconds()) {
                if load.can_wait && amount.is_some() && owed > BURST_SECONDS {
                    let (title, hard) = (&bucket.title, copy.limits[measure].hard.unwrap_or_default());
                    let refusal = format!("{title} is over its limit of {hard} {measure}; slow down");
                    return Err((ErrorKind::Throttled.because(refusal), at_most(owed - BURST_SECONDS, LONGEST_PAUSE)));
                }
            }
        }
        self.charge(amounts.map(|amount| amount.unwrap_or_default() as f64));
        self.settle(objects).await;
        Ok(())
    }

    pub(super) fn charge(&self, spent: Flow) {
        for bucket in &*self.0 {
            let mut copy = bucket.copy();
            copy.debt.add(spent);
            copy.unreported.iter_mut().zip(spent).for_each(|(unreported, spent)| *unreported += spent);
        }
    }

    pub(super) async fn settle(&self, objects: &Objects) {
        for bucket in &*self.0 {
            bucket.report_if_due(objects).await;
        }
    }

    /// Charges for the next piece of a body that has `bytes` in hand. Yields its length, and how long it should wait.
    pub(super) fn take_piece(&self, direction: Direction, bytes: usize) -> (usize, Duration) {
        let (rate, mut length, mut owed) = (direction as usize, bytes, 0.0_f64);
        for debt in self.0.iter().map(|bucket| bucket.copy().debt).filter(|debt| debt.per_second[rate] > 0.0) {
            length = length.min(LEAST_PIECE_BYTES.max((PIECE_SECONDS * debt.per_second[rate]) as usize));
            owed = owed.max(debt.seconds()[rate]);
        }
        self.charge(std::array::from_fn(|other| if other == rate { length as f64 } else { 0.0 }));
        (length, at_most(owed - PACED_SECONDS, LONGEST_PIECE_WAIT))
    }

    /// None if there is nothing to wait for.
    pub(super) fn hold_piece(
        &self,
        objects: &Arc<Objects>,
        wait: Duration,
    ) -> Option<impl Future<Output = ()> + Send + use<>> {
        (!wait.is_zero() || self.0.iter().any(|bucket| bucket.is_due())).then(|| {
            let (tab, objects) = (self.clone(), objects.clone());
            async move {
                tab.settle(&objects).await;
                if !wait.is_zero() {
                    sleep(wait).await;
                }
            }
        })
    }
}

fn at_most(seconds: f64, longest: Duration) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.0, longest.as_secs_f64()))
}
