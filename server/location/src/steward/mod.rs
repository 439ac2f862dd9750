//! The leader of the location service. A change of term drops whatever it was doing, and the next one goes on
//! from the atlas.
//!
//! `desk` answers calls, with `precautions` and `reports`. Meanwhile `watchman` keeps the roster true, `driver` carries
//! out posts and jobs, and `placing` moves accounts off full stamps.

mod desk;
mod driver;
mod placing;
mod precautions;
mod reports;
mod watchman;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use desk::Call;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep};
use wasctl_consensus::{Group, Replicated};
use wasctl_proto::{Address, ErrorKind, NodeId, Result, Service};

use self::driver::{Progress, Step};
use crate::atlas::{Atlas, Command};
use crate::porter::Request;
use crate::roster::Edition;
use crate::{Location, Roster};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

pub(crate) struct Steward {
    location: Location,
    generation: u64,
    me: NodeId,
    group: Group,
    atlas: Replicated<Atlas>,
    /// Changes after each command that this node proposes.
    news: watch::Sender<()>,
    /// The lease time at which the other stamps were last asked whether they have taken over.
    vetted: watch::Sender<Option<Duration>>,
    /// Each node's last answer to a greeting, and the edition of its roster.
    heard: Mutex<BTreeMap<Address, (Instant, Edition)>>,
    progress: Mutex<BTreeMap<Step, Progress>>,
    /// Limits the posts that are on their way to each stamp.
    turns: Mutex<BTreeMap<String, Arc<Semaphore>>>,
}

impl Steward {
    pub(crate) fn start(location: Location, generation: u64, me: NodeId, group: Group, atlas: Replicated<Atlas>) {
        let host = location.host.clone();
        let (news, vetted, heard, progress, turns) = Default::default();
        let steward = Arc::new(Self { location, generation, me, group, atlas, news, vetted, heard, progress, turns });
        host.serve(Service::Location, desk::Desk(steward.clone()));
        host.spawn(async move { steward.while_leading().await });
    }

    async fn while_leading(&self) {
        let (mut leadership, mut rosters) = (self.group.leadership(), self.location.guide.rosters());
        loop {
            let term = *leadership.borrow_and_update();
            let superseded = async {
                let later =
                    |roster: &Option<Arc<Roster>>| roster.as_ref().is_some_and(|it| it.generation > self.generation);
                rosters.wait_for(later).await.is_ok()
            };
            tokio::select! {
                biased;
                _ = superseded => return,
                changed = leadership.changed() => if changed.is_err() { return },
                () = Box::pin(self.lead(term.unwrap_or_default())), if term.is_some() => {}
            }
        }
    }

    async fn lead(&self, term: u64) {
        self.vetted.send_replace(None);
        self.progress.lock().clear();
        while let Err(error) = self.take_office().await {
            tracing::debug!(%error, "the location service cannot start yet");
            sleep(RETRY_PAUSE).await;
        }
        tokio::join!(self.keep_watch(term), self.drive(), self.keep_balance());
    }

    /// After this, the node's own copy holds all that earlier leaders recorded.
    async fn take_office(&self) -> Result<()> {
        if self.atlas.read(Atlas::is_founded).await? {
            return Ok(());
        }
        let seed = self.location.charter(true).await?.seed.filter(|seed| seed.roster.generation == self.generation);
        let seed = seed.ok_or_else(|| ErrorKind::Fenced.because("the stamp has no seed for this generation"))?;
        self.apply(Command::Found(seed.into())).await.map(drop)
    }

    async fn apply(&self, command: Command) -> Result<u64> {
        let reply = self.atlas.propose(command).await;
        self.news.send_replace(());
        reply?
    }

    fn roster(&self) -> Roster {
        self.atlas.peek(|atlas| atlas.chart.roster.clone())
    }

    async fn ask<T: DeserializeOwned>(&self, stamp: &str, request: Request) -> Result<T> {
        request.ask(&self.location.host, &self.roster(), stamp).await
    }
}
