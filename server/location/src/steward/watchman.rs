//! Keeps the roster true, every node informed of who leads, and the voters where they belong.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use wasctl_proto::{NodeId, Result};

use super::Steward;
use crate::atlas::Command;
use crate::guide::{Greeted, Greeting, Reign};
use crate::porter::Request;
use crate::{Phase, Roster, Seat, voters};

const GREETING_PERIOD: Duration = Duration::from_secs(1);
/// While a stamp is on its way in or out.
const HASTY_PERIOD: Duration = Duration::from_millis(200);
const CENSUS_PERIOD: Duration = Duration::from_secs(2);
/// A node that has been silent for this long is down.
const ABSENCE: Duration = Duration::from_secs(4);
/// A leader whose node has only just started may have been taken over from while it was stopped. It waits this long for
/// each stamp, which may be starting too, before it grants a lease without having heard from it.
const HOMECOMING: Duration = Duration::from_secs(10);
/// A change of voters waits for the new ones, and one that has died meanwhile must not hold up the next change.
const RESEAT_LIMIT: Duration = Duration::from_secs(20);

/// The nodes that each stamp, by its number, last said it has.
type Census = Mutex<BTreeMap<u64, Vec<Seat>>>;

impl Steward {
    pub(super) async fn keep_watch(&self, term: u64) {
        let census = Census::default();
        tokio::join!(
            self.keep_greeting(term),
            self.keep_counting(&census),
            self.keep_describing(&census),
            self.keep_seating()
        );
    }

    async fn keep_greeting(&self, term: u64) {
        loop {
            let round = Instant::now();
            self.greet(term).await;
            sleep_until(round + self.pace(GREETING_PERIOD)).await;
        }
    }

    async fn keep_counting(&self, census: &Census) {
        loop {
            self.take_census(census).await;
            let round = Instant::now();
            while round.elapsed() < self.pace(CENSUS_PERIOD) {
                sleep(HASTY_PERIOD).await;
            }
        }
    }

    async fn keep_describing(&self, census: &Census) {
        let began = Instant::now();
        loop {
            self.describe(census, began).await.ok();
            sleep(HASTY_PERIOD).await;
        }
    }

    async fn keep_seating(&self) {
        let (mut news, mut seated_for) = (self.news.subscribe(), None);
        loop {
            let edition = self.atlas.peek(|atlas| atlas.chart.edition());
            if seated_for != Some(edition) && matches!(timeout(RESEAT_LIMIT, self.reseat()).await, Ok(Ok(true))) {
                seated_for = Some(edition);
            }
            sleep(HASTY_PERIOD).await;
            timeout(GREETING_PERIOD, news.changed()).await.ok();
        }
    }

    /// A stamp that was enrolled long ago and never started is not hurried after.
    fn pace(&self, usual: Duration) -> Duration {
        let is_changing = |stamp: &crate::Stamp| stamp.phase != Phase::Serving && stamp.is_up();
        let hasty = self.atlas.peek(|atlas| atlas.chart.roster.stamps.values().any(is_changing));
        if hasty { HASTY_PERIOD } else { usual }
    }

    /// Tells every node who leads, and learns which are up, and whether any knows of a takeover.
    async fn greet(&self, term: u64) {
        let (host, roster) = (&self.location.host, self.roster());
        let (began, reign) =
            (host.lease_time(), Reign { generation: self.generation, term, address: host.address().clone() });
        let greet = |(stamp, seat): (&String, &Seat)| {
            let is_informed = self.heard.lock().get(&seat.address).is_some_and(|(_, has)| *has == roster.edition());
            let greeting = Greeting { roster: (!is_informed).then(|| roster.clone()), leader: Some(reign.clone()) };
            let (stamp, node) = (stamp.clone(), seat.address.clone());
            async move {
                let Ok(Greeted { edition, successor }) = Request::Greet(greeting).send(host, &stamp, &node).await
                else {
                    return;
                };
                self.heard.lock().insert(node, (Instant::now(), edition));
                if let Some(successor) = successor {
                    tracing::warn!(stamp, "the location service was taken over");
                    self.location.guide.learn(&successor);
                }
            }
        };
        join_all(roster.seats().map(greet).collect::<Vec<_>>()).await;
        let mut heard = self.heard.lock();
        let known: BTreeSet<_> = roster.seats().map(|(_, seat)| &seat.address).collect();
        heard.retain(|node, _| known.contains(node));
        let mut joined = roster.stamps.values().filter(|stamp| stamp.phase != Phase::Enrolled);
        let all_heard = joined.all(|stamp| stamp.nodes.iter().any(|seat| heard.contains_key(&seat.address)));
        if all_heard || self.location.started.elapsed() > HOMECOMING {
            self.vetted.send_replace(Some(began));
        }
    }

    async fn take_census(&self, census: &Census) {
        let roster = self.roster();
        census.lock().retain(|number, _| roster.stamps.values().any(|stamp| stamp.number == *number));
        let count = async |name: &str, number: u64, phase: Phase| -> Result<()> {
            let nodes: Vec<_> = self.ask(name, Request::Nodes).await?;
            if !nodes.is_empty() {
                census.lock().insert(number, nodes);
            }
            if matches!(phase, Phase::Enrolled | Phase::Unlisted) {
                let accounts = self.ask(name, Request::Accounts).await?;
                self.apply(Command::Adopt { stamp: name.into(), accounts }).await?;
            }
            Ok(())
        };
        let up = roster.stamps.iter().filter(|(_, stamp)| stamp.is_up());
        join_all(up.map(|(name, stamp)| count(name, stamp.number, stamp.phase)).collect::<Vec<_>>()).await;
    }

    /// Records whatever differs from the roster.
    async fn describe(&self, census: &Census, began: Instant) -> Result<()> {
        let (roster, voters) = (self.roster(), self.group.voters());
        let mut stamps = Vec::new();
        for (name, stamp) in &roster.stamps {
            let seat = |mut seat: Seat| {
                let was_up = stamp.nodes.iter().any(|old| old.id == seat.id && old.up);
                let heard = self.heard.lock().get(&seat.address).map(|(heard, _)| *heard);
                seat.up = heard.is_some_and(|heard| heard.elapsed() < ABSENCE) || was_up && began.elapsed() < ABSENCE;
                seat.votes = voters.contains(&stamp.voter(&seat).0);
                seat
            };
            let listed = census.lock().get(&stamp.number).cloned().unwrap_or_else(|| stamp.nodes.clone());
            let nodes: Vec<_> = listed.into_iter().map(seat).collect();
            if nodes != stamp.nodes || stamp.phase == Phase::Leaving && nodes.iter().all(|seat| !seat.votes) {
                stamps.push((name.clone(), nodes));
            }
        }
        if !stamps.is_empty() {
            self.apply(Command::Describe { stamps, version: roster.version }).await?;
        }
        Ok(())
    }

    /// Takes one step towards the seating that the chart calls for, and says whether that is reached.
    async fn reseat(&self) -> Result<bool> {
        let (wanted, roster) = self.atlas.peek(|atlas| (voters::choose(&atlas.chart), atlas.chart.roster.clone()));
        let (ids, seated) = (wanted.voters.iter().map(|(id, _)| *id).collect::<BTreeSet<_>>(), self.group.voters());
        if ids == seated && !self.group.is_changing_voters() {
            return self.group.set_learners(&wanted.learners).await.map(|()| true);
        }
        let up = nodes_up(&roster);
        if 2 * ids.intersection(&up).count() <= ids.len() {
            return Ok(true);
        }
        tracing::info!(?seated, ?ids, "changing the location service's voters");
        let successor = ids.iter().find(|id| seated.contains(id) && up.contains(id));
        // The leader does not unseat itself, which would cost an election. Its successor does.
        match successor {
            _ if ids.contains(&self.me) => self.group.set_voters(&wanted.voters).await?,
            Some(successor) if !self.group.is_changing_voters() => self.group.hand_over(*successor).await?,
            _ => {
                let me = (self.me, self.location.host.address().clone());
                self.group.set_voters(&[&wanted.voters[..], &[me]].concat()).await?;
            }
        }
        self.news.send_replace(());
        Ok(false)
    }
}

fn nodes_up(roster: &Roster) -> BTreeSet<NodeId> {
    let stamps = roster.stamps.values();
    stamps.flat_map(|stamp| stamp.nodes.iter().filter(|seat| seat.up).map(|seat| stamp.voter(seat).0)).collect()
}
