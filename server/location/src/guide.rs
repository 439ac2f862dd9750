//! One node's knowledge of the other stamps and of where accounts are, and its lease.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use wasctl_consensus::Replicated;
use wasctl_host::Host;
use wasctl_proto::{Address, Backoff, Error, ErrorKind, Message, NodeId, Result, Service};

use crate::atlas::Atlas;
use crate::chart::Update;
use crate::roster::Edition;
use crate::steward::Call;
use crate::{Chart, Roster};

/// For this long after a node asked for its chart, it may act as the primary that the chart says it is.
pub const LEASE: Duration = Duration::from_secs(10);
/// The leader greets every node each second. One that has not for this long is taken to be gone.
const SILENCE: Duration = Duration::from_secs(4);
const RENEW_LIMIT: Duration = Duration::from_secs(3);
/// A whole chart may be large.
const FIRST_RENEW_LIMIT: Duration = Duration::from_secs(15);
const REFRESH_LIMIT: Duration = Duration::from_millis(1500);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// Calls that cannot be served here cost the service one question in this long, however many there are.
const SEARCH_GAP: Duration = Duration::from_millis(50);
const CHARTER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub(crate) struct Greeting {
    /// For a node that is not known to have it.
    pub(crate) roster: Option<Roster>,
    pub(crate) leader: Option<Reign>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Greeted {
    pub(crate) edition: Edition,
    /// The node's roster, if it is of a later generation than the greeter.
    pub(crate) successor: Option<Roster>,
}

/// A later one is greater.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Reign {
    pub(crate) generation: u64,
    pub(crate) term: u64,
    pub(crate) address: Address,
}

/// It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Guide(Arc<Shared>);

struct Shared {
    host: Host,
    stamp: String,
    /// None until the stamp's charter has been read.
    roster: watch::Sender<Option<Arc<Roster>>>,
    leader: watch::Sender<Option<Reign>>,
    greeted: Mutex<Option<Instant>>,
    searched: tokio::sync::Mutex<Option<Instant>>,
    /// With the lease time at which it stops being a lease.
    chart: RwLock<(Chart, Duration)>,
    /// This node's part of the Raft group, which is empty unless it votes or learns.
    replica: Mutex<Option<Replicated<Atlas>>>,
}

impl Guide {
    pub fn new(host: &Host, stamp: &str) -> Self {
        let (roster, leader, greeted, searched, chart, replica) = Default::default();
        Self(Arc::new(Shared {
            host: host.clone(),
            stamp: stamp.into(),
            roster,
            leader,
            greeted,
            searched,
            chart,
            replica,
        }))
    }

    pub fn stamp(&self) -> &str {
        &self.0.stamp
    }

    /// Whether this stamp may answer for an account that needs the lease.
    pub fn holds_lease(&self, account: &str) -> bool {
        let (chart, until) = &*self.0.chart.read();
        self.0.host.lease_time() < *until
            && chart.accounts.get(account).is_some_and(|account| account.is_leased_to(self.stamp()))
    }

    /// It has no stamps on a stamp that is alone, or that does not know yet.
    pub fn roster(&self) -> Arc<Roster> {
        self.0.roster.borrow().clone().unwrap_or_default()
    }

    /// Whether a node of this stamp votes in the location service.
    pub fn votes(&self, node: NodeId) -> bool {
        self.roster().seats().any(|(stamp, seat)| stamp == self.stamp() && seat.id == node && seat.votes)
    }

    /// Looks at the chart as it last stood. It is empty if the node has had none since it started.
    pub fn chart<T>(&self, look: impl FnOnce(&Chart) -> T) -> T {
        look(&self.0.chart.read().0)
    }

    /// As [`Self::chart`], but fails where that is empty.
    pub fn known_chart<T>(&self, look: impl FnOnce(&Chart) -> T) -> Result<T> {
        if self.has_chart() { Ok(self.chart(look)) } else { Err(no_service()) }
    }

    pub(crate) fn has_chart(&self) -> bool {
        self.chart(|chart| chart.version > 0)
    }

    pub async fn is_joined(&self) -> Result<bool> {
        // Every request to a door asks, so the usual case sets no timer.
        if let Some(roster) = &*self.0.roster.borrow() {
            return Ok(roster.generation > 0);
        }
        let mut roster = self.0.roster.subscribe();
        match timeout(CHARTER_LIMIT, roster.wait_for(Option::is_some)).await {
            Ok(Ok(roster)) => Ok(roster.as_ref().is_some_and(|roster| roster.generation > 0)),
            _ => {
                Err(ErrorKind::Unavailable
                    .because("the stamp's voters have no leader; a majority of them has to be up"))
            }
        }
    }

    /// Brings the chart up to the present, and says whether that worked.
    pub async fn refresh(&self) -> bool {
        self.is_led() && matches!(timeout(REFRESH_LIMIT, self.renew(false)).await, Ok(Ok(())))
    }

    /// As [`Self::refresh`], but it waits out an election.
    pub async fn refresh_patiently(&self) -> bool {
        let mut backoff = Backoff::within(SILENCE);
        while !self.refresh().await {
            if !self.is_led() || !backoff.wait().await {
                return false;
            }
        }
        true
    }

    /// As [`Self::refresh`], for callers that strangers can cause. Those that wait together share one question.
    pub async fn search(&self) {
        let asked = Instant::now();
        let search = async {
            let mut searched = self.0.searched.lock().await;
            if searched.is_none_or(|began| began < asked) && self.is_led() {
                sleep(searched.map_or(Duration::ZERO, |began| SEARCH_GAP.saturating_sub(began.elapsed()))).await;
                *searched = Some(Instant::now());
                self.refresh().await;
            }
        };
        timeout(REFRESH_LIMIT, search).await.ok();
    }

    /// Whether the service has a leader that reaches this node. One that has just started waits for a greeting.
    pub async fn finds_leader(&self) -> bool {
        let mut backoff = Backoff::within(REFRESH_LIMIT);
        while !self.is_led() && backoff.wait().await {}
        self.is_led()
    }

    pub(crate) fn is_led(&self) -> bool {
        self.0.greeted.lock().is_some_and(|greeted| greeted.elapsed() < SILENCE)
    }

    pub(crate) fn rosters(&self) -> watch::Receiver<Option<Arc<Roster>>> {
        self.0.roster.subscribe()
    }

    /// Takes the roster if it is news. A lease does not outlast its generation.
    pub(crate) fn learn(&self, roster: &Roster) {
        self.0.roster.send_if_modified(|known| {
            if known.as_ref().is_some_and(|known| known.edition() >= roster.edition()) {
                return false;
            }
            if known.replace(roster.clone().into()).is_some_and(|known| known.generation < roster.generation) {
                self.0.chart.write().1 = Duration::ZERO;
            }
            true
        });
    }

    /// A node that has yet to read its stamp's charter could not tell of a takeover, so it does not answer.
    pub(crate) fn greeted(&self, Greeting { roster, leader }: Greeting) -> Result<Greeted> {
        if self.0.roster.borrow().is_none() {
            return Err(ErrorKind::Unavailable.because("the node is starting"));
        }
        roster.inspect(|roster| self.learn(roster));
        let known = self.roster();
        let is_superseded = leader.as_ref().is_some_and(|leader| leader.generation < known.generation);
        if leader.is_some() && !is_superseded && leader >= *self.0.leader.borrow() {
            *self.0.greeted.lock() = Some(Instant::now());
            self.0.leader.send_if_modified(|known| std::mem::replace(known, leader.clone()) != leader);
        }
        Ok(Greeted { edition: known.edition(), successor: is_superseded.then(|| Roster::clone(&known)) })
    }

    pub(crate) fn set_replica(&self, replica: Replicated<Atlas>) {
        *self.0.replica.lock() = Some(replica);
    }

    /// Looks at the later of the chart and this node's replica of the atlas.
    pub(crate) fn best_chart<T>(&self, look: impl FnOnce(&Chart) -> T) -> T {
        let (own, replica) = (self.chart(Chart::edition), self.0.replica.lock().clone());
        match replica.filter(|replica| replica.peek(|atlas| atlas.chart.edition() > own)) {
            Some(replica) => replica.peek(|atlas| look(&atlas.chart)),
            None => self.chart(look),
        }
    }

    /// Takes a chart that did not come from the leader, and so is no lease.
    pub(crate) fn borrow(&self, chart: Chart) {
        let own = &mut self.0.chart.write().0;
        if chart.edition() > own.edition() {
            *own = chart;
        }
    }

    /// Renews the lease for as long as it is polled. The leader holds each question back until it has news.
    pub(crate) async fn follow(&self) {
        let mut leaders = self.0.leader.subscribe();
        loop {
            leaders.mark_unchanged();
            let renew = async {
                if self.renew(true).await.is_err() {
                    sleep(RETRY_PAUSE).await;
                }
            };
            tokio::select! {
                biased;
                _ = leaders.changed() => {}
                () = renew => {}
            }
        }
    }

    async fn renew(&self, may_wait: bool) -> Result<()> {
        let (sent, known) = (self.0.host.lease_time(), self.chart(Chart::edition));
        let limit = if known.0 == self.roster().generation { RENEW_LIMIT } else { FIRST_RENEW_LIMIT };
        let call = Call::Renew { known, may_wait, stamp: self.stamp().into(), node: self.0.host.address().clone() };
        let update: Update = self.call_once(&Message::pack(&call)?, limit).await?.unpack::<Result<_>>()??;
        update.roster.iter().for_each(|roster| self.learn(roster));
        // The roster is held, so that no takeover is learnt of between the check and the lease.
        let roster = self.0.roster.borrow();
        let (chart, until) = &mut *self.0.chart.write();
        if roster.as_ref().is_some_and(|roster| roster.generation == update.generation) && chart.apply(update) {
            *until = (sent + LEASE).max(*until);
            return Ok(());
        }
        Err(no_service())
    }

    async fn call_once(&self, call: &Message, limit: Duration) -> Result<Message> {
        let leader = self.0.leader.borrow().clone().ok_or_else(no_service)?;
        self.0.host.call(&leader.address, Service::Location, call.clone(), limit).await
    }

    /// Calls the leader, whichever node that is or becomes within `patience`. The call may be carried out twice.
    pub(crate) async fn call<T: DeserializeOwned>(&self, call: &Call, patience: Duration) -> Result<T> {
        let (message, mut backoff) = (Message::pack(call)?, Backoff::within(patience));
        let mut leaders = self.0.leader.subscribe();
        loop {
            leaders.mark_unchanged();
            let outcome = tokio::select! {
                biased;
                _ = leaders.changed() => continue,
                outcome = self.call_once(&message, call.limit()) => outcome,
            };
            let error = match outcome.map(|reply| reply.unpack::<Result<T>>()) {
                Ok(Ok(Err(error))) if error.is_transient() => error,
                Ok(reply) => return reply?,
                Err(_) => no_service(),
            };
            if !backoff.wait().await {
                return Err(error);
            }
        }
    }
}

pub(crate) fn no_service() -> Error {
    ErrorKind::Unavailable.because(
        "the location service does not answer; start the stamps that are down, or if they are lost, see `wasctl stamp \
         takeover --help`",
    )
}
