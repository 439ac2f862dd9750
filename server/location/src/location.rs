//! One node's part in the location service, and what an operator can ask of it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use wasctl_consensus::{Group, GroupBuilder, Leader, Replicated};
use wasctl_host::Host;
use wasctl_proto::{Address, Backoff, ErrorKind, NodeId, Result, Service, Timestamp};

use crate::account::no_secondary;
use crate::site::{Porter, Request};
use crate::steward::{Call, Steward};
use crate::{Account, Charter, Guide, JobReport, Link, Migration, Order, Roster, Site, Verdict};

const EACH_TRY: Duration = Duration::from_secs(2);
/// It outlasts an election.
const PATIENCE: Duration = Duration::from_secs(5);
const SURVEY_LIMIT: Duration = Duration::from_secs(3);
/// How long an account or a stamp is given to come or go.
const CHANGE_LIMIT: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const STORE_RETRY_PAUSE: Duration = Duration::from_secs(30);

/// It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Location {
    pub(crate) host: Host,
    pub(crate) guide: Guide,
    pub(crate) site: Arc<dyn Site>,
    pub(crate) started: Instant,
    /// Of the stamp's own Raft group.
    leader: Leader,
    me: NodeId,
}

/// What an account's stamps say of it.
pub struct Condition {
    pub primary_answers: bool,
    pub copies: Vec<Copy>,
}

pub struct Copy {
    pub stamp: String,
    pub answers: bool,
    pub lag: Option<Duration>,
    pub kept_until: Option<Timestamp>,
    pub problem: Option<String>,
}

impl Location {
    /// On a stamp that is alone, this reads the charter once and then does nothing.
    pub fn start(
        host: &Host,
        me: NodeId,
        guide: Guide,
        site: Arc<dyn Site>,
        leader: Leader,
        charter: Replicated<Charter>,
    ) -> Self {
        host.serve(Service::Stamp, Porter { guide: guide.clone(), site: site.clone(), charter });
        let location = Self { host: host.clone(), guide, site, started: Instant::now(), leader, me };
        host.spawn(location.clone().run());
        location
    }

    async fn run(self) {
        let roster = loop {
            match self.charter(false).await {
                Ok(charter) => break charter.roster,
                Err(_) => sleep(RETRY_PAUSE / 10).await,
            }
        };
        self.guide.learn(&roster);
        let joined = |roster: &Option<Arc<Roster>>| roster.as_ref().is_some_and(|roster| roster.generation > 0);
        if self.guide.rosters().wait_for(joined).await.is_ok() {
            Box::pin(async {
                tokio::join!(self.guide.follow(), self.keep_charter(), self.take_part(), self.make_do())
            })
            .await;
        }
    }

    async fn ask_own_leader<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.leader.call(Service::Stamp, request.to(self.guide.stamp())?, EACH_TRY, PATIENCE).await?.unpack()
    }

    pub(crate) async fn charter(&self, seed: bool) -> Result<Charter> {
        self.ask_own_leader(Request::Charter { seed }).await
    }

    /// Yields the roster that is in force.
    pub(crate) async fn keep(&self, charter: Charter) -> Result<Roster> {
        self.ask_own_leader(Request::Keep(charter.into())).await
    }

    async fn keep_charter(&self) {
        let mut rosters = self.guide.rosters();
        loop {
            rosters.mark_unchanged();
            match self.keep(Charter { roster: Roster::clone(&self.guide.roster()), seed: None }).await {
                Ok(_) if rosters.changed().await.is_ok() => {}
                _ => sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// A node that starts while the service is down takes another's chart, so that it can still direct clients.
    async fn make_do(&self) {
        while !self.guide.has_chart() {
            sleep(2 * RETRY_PAUSE).await;
            if !self.guide.has_chart() {
                self.latest_chart().await.into_iter().for_each(|chart| self.guide.borrow(chart));
            }
        }
    }

    /// The generation that this node belongs to, and its id there.
    fn membership(&self) -> Option<(u64, NodeId)> {
        let roster = self.guide.roster();
        let stamp = roster.stamps.get(self.guide.stamp())?;
        let seat = stamp.nodes.iter().find(|seat| seat.id == self.me && seat.address == *self.host.address())?;
        Some((roster.generation, stamp.voter(seat).0))
    }

    /// Any node may be made a voter, so each runs the Raft group of the latest generation.
    async fn take_part(&self) {
        let (mut rosters, mut running) = (self.guide.rosters(), None::<(u64, Group)>);
        loop {
            rosters.mark_unchanged();
            let generation = self.guide.roster().generation;
            running.take_if(|(of, _)| *of != generation).inspect(|(_, group)| group.leave());
            if let Some((generation, id)) = self.membership().filter(|_| running.is_none()) {
                match self.start_group(generation, id).await {
                    Ok(group) => running = Some((generation, group)),
                    Err(error) => {
                        tracing::error!(%error, "this node cannot vote in the location service");
                        timeout(STORE_RETRY_PAUSE, rosters.changed()).await.ok();
                        continue;
                    }
                }
            }
            if rosters.changed().await.is_err() {
                return;
            }
        }
    }

    async fn start_group(&self, generation: u64, id: NodeId) -> Result<Group> {
        let (mut builder, roster) = (GroupBuilder::default(), self.guide.roster());
        builder.apart(Service::LocationRaft, generation);
        let atlas = builder.machine();
        let group = builder.start(&self.host, id, self.site.store(generation).await?, &roster.founders).await?;
        self.guide.set_replica(atlas.clone());
        Steward::start(self.clone(), generation, id, group.clone(), atlas);
        Ok(group)
    }

    pub(crate) async fn call<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.guide.call(call, PATIENCE).await
    }

    pub(crate) async fn answers(&self) -> bool {
        self.call::<()>(&Call::Ping).await.is_ok()
    }

    pub fn guide(&self) -> &Guide {
        &self.guide
    }

    /// Joins a stamp that has yet to run. `own_region` is that of this stamp, for when it is the first.
    pub async fn enrol(
        &self,
        own_region: Option<String>,
        name: String,
        region: Option<String>,
        nodes: Vec<Address>,
    ) -> Result<()> {
        self.found(own_region).await?;
        self.guide.call(&Call::Enrol { name, region, nodes }, CHANGE_LIMIT).await
    }

    pub async fn set_limit(&self, stamp: String, percent: u32) -> Result<()> {
        self.call(&Call::Limit { stamp, percent }).await
    }

    /// It is to be asked of a stamp that stays.
    pub async fn remove(&self, stamp: &str, lost: bool) -> Result<()> {
        self.call::<()>(&Call::Leave { stamp: stamp.into(), lost }).await?;
        let mut rosters = self.guide.rosters();
        let gone = rosters.wait_for(|roster| roster.as_ref().is_some_and(|roster| !roster.stamps.contains_key(stamp)));
        let late = || ErrorKind::Unavailable.because(format_args!("stamp {stamp} still votes in the location service"));
        timeout(CHANGE_LIMIT, gone).await.map(drop).map_err(|_| late())
    }

    /// On `stamp`, or else on the least loaded one, in `region` if that is given.
    pub async fn open(&self, nonce: u64, name: String, stamp: Option<String>, region: Option<String>) -> Result<()> {
        self.see_through(self.call(&Call::Open { nonce, name, stamp, region }).await?).await
    }

    pub async fn close(&self, nonce: u64, name: String) -> Result<()> {
        self.see_through(self.order(nonce, name, Order::Close).await?).await
    }

    async fn see_through(&self, mut report: JobReport) -> Result<()> {
        let mut backoff = Backoff::within(CHANGE_LIMIT);
        while report.job.ended.is_none() {
            if !backoff.wait().await {
                let JobReport { job, stage, .. } = report;
                return Err(ErrorKind::Unavailable.because(format_args!("the order to {} stands: {stage}", job.title)));
            }
            report = self.job(report.job.id).await?;
        }
        self.guide.refresh().await;
        match report.job.verdict {
            Some(Verdict::Refused(error)) => Err(error),
            Some(Verdict::Cancelled(cause)) => Err(ErrorKind::Conflict.because(cause)),
            _ => Ok(()),
        }
    }

    pub async fn order(&self, nonce: u64, name: String, order: Order) -> Result<JobReport> {
        self.call(&Call::Order { nonce, name, order }).await
    }

    pub async fn plan_migration(&self, name: String, to: String) -> Result<Vec<Migration>> {
        self.call(&Call::PlanMigration { name, to }).await
    }

    pub async fn balance(&self, dry_run: bool) -> Result<Vec<Migration>> {
        self.call(&Call::Balance { dry_run }).await
    }

    /// None while the service does not answer.
    pub async fn jobs(&self) -> Vec<JobReport> {
        if self.guide.roster().stamps.is_empty() || !self.guide.finds_leader().await {
            return Vec::new();
        }
        self.call(&Call::Jobs).await.unwrap_or_default()
    }

    pub async fn job(&self, id: u64) -> Result<JobReport> {
        self.call(&Call::Job(id)).await
    }

    pub async fn cancel(&self, id: u64) -> Result<JobReport> {
        self.call(&Call::Cancel(id)).await
    }

    /// Asks the account's stamps themselves, so it needs no majority.
    pub async fn survey(&self, account: &Account) -> Condition {
        let links = self.ask_briefly::<Vec<Link>>(&account.primary, Request::Links(account.id));
        let held = account.secondaries.iter().map(|stamp| self.ask_briefly(stamp, Request::KeptUntil(account.id)));
        let (links, held) = tokio::join!(links, join_all(held.collect::<Vec<_>>()));
        let copy = |(stamp, held): (&String, Option<Option<Timestamp>>)| {
            let link = links.iter().flatten().find(|link| link.stamp == *stamp);
            let (answers, kept_until) = (held.is_some(), held.flatten());
            let lag = link.and_then(|link| link.lag).or(kept_until.map(|kept| self.host.wall_time().since(kept)));
            let problem = link.and_then(|link| link.trouble.clone().or(link.caution.clone()));
            Copy { stamp: stamp.clone(), answers, lag, kept_until, problem }
        };
        Condition { primary_answers: links.is_some(), copies: account.secondaries.iter().zip(held).map(copy).collect() }
    }

    /// The secondary with the latest whole copy, among those that answer. Only `wanted` counts, if it is given.
    pub async fn freshest(&self, name: &str, wanted: Option<&str>) -> Result<String> {
        self.guide.refresh().await;
        let mut account = self.guide.known_chart(|chart| chart.account(name).cloned())??;
        if let Some(stamp) = wanted.filter(|wanted| !account.secondaries.contains(*wanted)) {
            // The order itself is refused, or has nothing to do.
            return Ok(stamp.into());
        }
        account.secondaries.retain(|stamp| wanted.is_none_or(|wanted| wanted == stamp));
        let held = account.secondaries.iter().map(|stamp| self.ask_briefly(stamp, Request::KeptUntil(account.id)));
        let held: Vec<Option<Option<Timestamp>>> = join_all(held.collect::<Vec<_>>()).await;
        let whole = held.into_iter().zip(&account.secondaries).filter_map(|(held, stamp)| Some((held??, stamp)));
        let refusal = match whole.max() {
            Some((_, stamp)) => return Ok(stamp.clone()),
            None if account.secondaries.is_empty() => no_secondary(),
            None => {
                ErrorKind::Conflict.because("no secondary that answers has a whole copy; see `wasctl account show`")
            }
        };
        Err(refusal.context(format_args!("cannot fail {name} over")))
    }

    /// A stamp that is known to be down gets one try.
    async fn ask_briefly<T: DeserializeOwned>(&self, stamp: &str, request: Request) -> Option<T> {
        let (roster, mut backoff) = (self.guide.roster(), Backoff::within(SURVEY_LIMIT));
        let ask = async {
            loop {
                let answer = request.ask(&self.host, &roster, stamp).await.ok();
                if answer.is_some() || !roster.is_up(stamp) || !backoff.wait().await {
                    return answer;
                }
            }
        };
        timeout(SURVEY_LIMIT, ask).await.ok().flatten()
    }
}
