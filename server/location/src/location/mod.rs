//! One node's part in the location service: it renews its chart, keeps its stamp's charter, and is ready to vote.

mod founding;
mod orders;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};
use wasctl_consensus::{Group, GroupBuilder, Leader, Replicated};
use wasctl_host::Host;
use wasctl_proto::{NodeId, Result, Service};

pub use self::survey::{Condition, Copy};
use crate::porter::{Porter, Request};
use crate::steward::Steward;
use crate::{Charter, Guide, Roster, Site};

const EACH_TRY: Duration = Duration::from_secs(2);
/// It outlasts an election.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const STORE_RETRY_PAUSE: Duration = Duration::from_secs(30);

/// It is a cheap handle: clone it freely.
#[derive(Clone)]
pub struct Location {
    pub(crate) host: Host,
    pub(crate) guide: Guide,
    site: Arc<dyn Site>,
    pub(crate) started: Instant,
    /// Of the stamp's own Raft group.
    leader: Leader,
    me: NodeId,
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
                tokio::join!(self.guide.follow(), self.keep_charter(), self.take_part(), self.borrow_chart())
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
    async fn keep(&self, charter: Charter) -> Result<Roster> {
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
    async fn borrow_chart(&self) {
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

    pub fn guide(&self) -> &Guide {
        &self.guide
    }
}
