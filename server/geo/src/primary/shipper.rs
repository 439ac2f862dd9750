//! Ships one account to one secondary, round after round. After any failure it asks the secondary where it stands,
//! and goes on from there.
//!
//! A moment is in the ledger before the secondary hears of it, and leaves only once the secondary shows a later
//! one. So whatever crashes, the two have a moment in common.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};
use wasctl_objects::AccountId;
use wasctl_partition::{Kind, Side};
use wasctl_proto::{Epoch, Error, ErrorKind, Result, Timestamp};

use super::link::Link;
use super::luggage::Before;
use super::status::{Gauge, Phase};
use super::transfer::Transfer;
use crate::Geo;
use crate::ledger::{Cut, Ledger, Origin, Route, overtaken};
use crate::protocol::{Action, Request};
use crate::walk::Walk;

/// From the start of one round, or one look at an idle account, to that of the next.
const PERIOD: Duration = Duration::from_millis(400);
/// An account that has not changed for this long is looked at less often.
const QUIET_AFTER: Duration = Duration::from_secs(30);
const QUIET_PERIOD: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// While shipping fails, this is how often it is asked whether the secondary's moments are still worth their space.
const BACKLOG_PERIOD: Duration = Duration::from_mins(1);
const LONGEST_OUTAGE: Duration = Duration::from_hours(24);
/// In a stamp with no more than one part in so many free, they are not.
const CRAMPED_PARTS: u64 = 10;

pub(super) struct Shipper {
    pub(super) geo: Geo,
    pub(super) account: AccountId,
    stamp: String,
    epoch: Epoch,
    pub(super) link: Link,
    gauge: Arc<Gauge>,
    /// As last read or written.
    route: Route,
    /// The names of snapshots that the secondary has been seen to have, since it was greeted.
    pub(super) snapshots_there: BTreeSet<String>,
    /// The latest time at which this stamp is known to have been the account's only primary.
    vouched: Timestamp,
}

/// Runs until it is aborted.
pub(crate) async fn ship(geo: Geo, account: AccountId, stamp: String, epoch: Epoch) {
    let mut shipper = Shipper {
        link: Link::new(&geo, account, &stamp, epoch),
        gauge: geo.new_gauge(account, &stamp),
        route: Route::default(),
        snapshots_there: BTreeSet::new(),
        vouched: Timestamp(0),
        geo,
        account,
        stamp,
        epoch,
    };
    let (mut pause, mut weighed) = (FIRST_PAUSE, Instant::now());
    loop {
        let before = shipper.headway();
        let Err(error) = Box::pin(shipper.run_rounds()).await;
        shipper.complain(&error);
        if shipper.headway() != before {
            (pause, weighed) = (FIRST_PAUSE, Instant::now());
            shipper.end_outage().await.ok();
        } else if weighed.elapsed() >= BACKLOG_PERIOD {
            weighed = Instant::now();
            shipper.bound_backlog(&error).await.ok();
        }
        timeout(pause, shipper.gauge.hurry.notified()).await.ok();
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

impl Shipper {
    fn headway(&self) -> u64 {
        self.gauge.reading.borrow().headway
    }

    fn complain(&self, error: &Error) {
        self.gauge.note(|shipment| {
            if shipment.error.is_none() && !self.route.nodes.is_empty() {
                tracing::info!(account = self.account.0, stamp = self.stamp, %error, "cannot ship an account for now");
            }
            (shipment.phase, shipment.error) = (Phase::Waiting, Some(error.to_string()));
        });
    }

    async fn change_route(&mut self, change: &(dyn Fn(&mut Route) + Sync)) -> Result<()> {
        let change = |ledger: &mut Ledger| ledger.route(&self.stamp, self.epoch).map(change);
        self.route = self.geo.update(self.account, &change).await?.route(&self.stamp, self.epoch)?.clone();
        Ok(())
    }

    async fn run_rounds(&mut self) -> Result<Infallible> {
        self.greet().await?;
        loop {
            // A flush counts only a round that began after it, so the clock has to move on from the one that woke us.
            sleep(Duration::from_nanos(1)).await;
            let began = Instant::now();
            let as_of = self.vouch().await;
            // A round that is resumed leads to an older moment, and so is not current.
            let is_current = match (self.route.base, self.route.next) {
                (_, Some(next)) => self.round(next).await.map(|()| false)?,
                (Some(base), None) if self.shows(base) && self.is_idle_since(base).await? => {
                    self.link.ask::<()>(&Request::Confirm { epoch: self.epoch, cut: base.origin.id, as_of }).await?;
                    true
                }
                _ => {
                    let next = self.cut(as_of).await?;
                    self.round(next).await.map(|()| true)?
                }
            };
            let shown = self.link.copy.shown.ok_or_else(overtaken)?.origin;
            self.gauge.reading.send_modify(|reading| {
                (reading.shipment.phase, reading.shipment.error) = (Phase::Shipping, None);
                reading.shipment.as_of = Some(if is_current { as_of } else { shown.as_of });
                reading.covered = is_current.then_some(began).or(reading.covered);
                reading.headway += 1;
            });
            self.catch_up().await?;
            self.end_outage().await?;
            if is_current {
                let period = if as_of.since(shown.as_of) < QUIET_AFTER { PERIOD } else { QUIET_PERIOD };
                timeout_at(began + period, self.gauge.hurry.notified()).await.ok();
            }
        }
    }

    /// Brings the route into line with what the secondary has, and with the moments that are still kept.
    async fn greet(&mut self) -> Result<()> {
        self.change_route(&|_| {}).await?;
        self.link.nodes.clone_from(&self.route.nodes);
        self.link.greet().await?;
        self.snapshots_there.clear();
        self.catch_up().await?;
        let mut lost = Vec::new();
        for cut in [self.route.base, self.route.next].into_iter().flatten() {
            lost.extend((!self.geo.is_kept(&self.account.ranges(), cut.at).await?).then_some(cut));
        }
        let nodes = self.link.nodes.clone();
        self.change_route(&|route| {
            route.nodes.clone_from(&nodes);
            route.base.take_if(|cut| lost.contains(cut));
            route.next.take_if(|cut| lost.contains(cut));
        })
        .await?;
        self.vouched = self.vouched.max(self.route.base.map_or(Timestamp(0), |base| base.origin.as_of));
        let shown = self.link.copy.shown.map(|shown| shown.origin.as_of);
        self.gauge.note(|shipment| shipment.as_of = shown.map(|shown| shown.max(shipment.as_of.unwrap_or(shown))));
        Ok(())
    }

    fn shows(&self, cut: Cut) -> bool {
        self.link.copy.shown.is_some_and(|shown| shown.origin.id == cut.origin.id)
    }

    /// Once the secondary shows the next cut, that is the base.
    async fn catch_up(&mut self) -> Result<()> {
        let Some(shown) = self.route.next.filter(|next| self.shows(*next)) else { return Ok(()) };
        self.change_route(&|route| route.base = route.next.take_if(|next| *next == shown).or(route.base)).await
    }

    async fn is_idle_since(&self, base: Cut) -> Result<bool> {
        Ok(!self.geo.0.partitions.changed_since(&self.account.ranges(), Kind::ALL, base.at).await?)
    }

    /// A time before which nothing was acknowledged that this stamp lacks. It stands still on a stamp that has been
    /// deposed, or may have been.
    async fn vouch(&mut self) -> Timestamp {
        let now = self.geo.0.host.wall_time();
        if self.geo.0.roles.is_primary(self.account).await.unwrap_or(false) {
            self.vouched = now;
        }
        self.vouched
    }

    /// Keeps the moment that the next round leads to.
    async fn cut(&mut self, as_of: Timestamp) -> Result<Cut> {
        let (ticket, fresh) = (self.route.ticket, self.geo.fresh());
        let at = self.geo.keep(self.account, ticket, &self.account.ranges()).await?.at;
        let cut = Cut { origin: Origin { id: self.geo.fresh(), as_of, clock: at }, at };
        self.change_route(&|route| {
            if route.ticket == ticket && route.next.is_none() {
                (route.next, route.ticket) = (Some(cut), fresh);
            }
        })
        .await?;
        self.route.next.filter(|next| *next == cut).ok_or_else(overtaken)
    }

    /// Takes the secondary to the cut `to`: from the base if it has that, and otherwise from nothing.
    async fn round(&mut self, to: Cut) -> Result<()> {
        let from = self.route.base.filter(|base| self.link.copy.bases().any(|cut| cut.origin.id == base.origin.id));
        let phase = if from.is_some() && self.link.copy.shown.is_some() { Phase::Shipping } else { Phase::Seeding };
        let from_id = from.map(|from| from.origin.id);
        let begin = Action::Begin { from: from_id, to: to.origin };
        // A secondary that is at rest can give only one answer, so the first bytes do not wait for it.
        let opening = if self.link.copy.rests_at(from_id) {
            self.link.copy.begin(from_id, to.origin)?;
            Some(self.link.plan(begin))
        } else {
            self.link.step(begin).await?;
            None
        };
        self.gauge.note(|shipment| (shipment.phase, shipment.error) = (phase, None));

        let round = self.link.copy.round()?.clone();
        let mut sum = round.progress.sum;
        if round.whole.is_none() {
            let likeness = self.link.copy.bases().next().map_or(Before::Nothing, |cut| Before::Likeness(cut.at));
            let before = round.from.map_or(likeness, |from| Before::Base(from.at));
            let sides = (from.map_or(Side::Nothing, |from| Side::At(from.at)), Side::At(to.at));
            let walk = Walk::new(&self.geo.0.partitions, &self.account.ranges(), Kind::ALL, sides, &round.progress);
            sum = self.transfer(before, to.at).run(walk, Some(round.progress), opening).await?;
            if from.is_none() {
                self.delete_stale_snapshots(to.at).await?;
            }
        }
        self.send_snapshots(to.at, sum).await?;
        self.link.step(Action::Show { sum }).await
    }

    pub(super) fn transfer(&self, before: Before, at: Timestamp) -> Transfer<'_> {
        Transfer { geo: &self.geo, link: &self.link, gauge: &self.gauge, before, at }
    }

    async fn end_outage(&mut self) -> Result<()> {
        match self.route.failing_since {
            Some(_) => self.change_route(&|route| route.failing_since = None).await,
            None => Ok(()),
        }
    }

    /// Gives up the moments of a secondary that has been away for too long. It is seeded again when it returns.
    async fn bound_backlog(&mut self, error: &Error) -> Result<()> {
        let now = self.geo.0.host.wall_time();
        self.change_route(&|route| route.failing_since = route.failing_since.or(Some(now))).await?;
        // The bytes that cannot be read may have been deleted or replaced since.
        if let Some(next) = self.route.next.filter(|_| error.kind == ErrorKind::Damaged)
            && !self.is_idle_since(next).await?
        {
            self.change_route(&|route| route.next = route.next.filter(|cut| *cut != next)).await?;
        }
        let Some(oldest) = self.route.base.or(self.route.next) else { return Ok(()) };
        let capacity = self.geo.0.streams.capacity().await?;
        let is_due = self.route.failing_since.is_some_and(|since| now.since(since) >= LONGEST_OUTAGE)
            || capacity.free_bytes <= capacity.total_bytes / CRAMPED_PARTS;
        if is_due && !self.is_idle_since(oldest).await? {
            tracing::warn!(account = self.account.0, stamp = self.stamp, "a secondary will have to be seeded again");
            let fresh = self.geo.fresh();
            self.change_route(&|route| (route.base, route.next, route.ticket) = (None, None, fresh)).await?;
        }
        Ok(())
    }
}
