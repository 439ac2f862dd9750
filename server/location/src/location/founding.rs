//! How a generation of the location service begins: when a second stamp joins, and at a takeover.

use std::time::Duration;

use futures::future::join_all;
use wasctl_proto::{Address, Epoch, ErrorKind, Result};

use crate::chart::Serials;
use crate::guide::{Greeted, Greeting};
use crate::porter::Request;
use crate::roster::{Edition, no_stamp};
use crate::steward::Call;
use crate::{Chart, Charter, FIRST_JOB, Location, Phase, Roster, Seat, Stamp};

const MOST_FOUNDERS: usize = 3;
const FIRST_ELECTION_LIMIT: Duration = Duration::from_secs(20);
/// A generation's low bits are its founder's number, so two that are founded at once differ.
const FOUNDER_BITS: u32 = 16;
/// How far a takeover skips ahead of whatever the lost voters may have given out.
const VERSIONS_SKIPPED: u64 = 1 << 32;
const SERIALS_SKIPPED: u64 = 1000;

impl Location {
    /// Does nothing on a stamp that is joined already.
    pub(super) async fn found(&self, region: Option<String>) -> Result<()> {
        let mut roster = self.charter(false).await?.roster;
        if roster.generation == 0 {
            let stamp = Stamp::new(1, region, Vec::new(), Phase::Unlisted);
            let mut chart = Chart { last: Serials { stamp: 1, account: 0, job: FIRST_JOB - 1 }, ..Chart::default() };
            chart.roster.stamps.insert(self.guide.stamp().into(), stamp);
            roster = self.begin_generation(chart).await?;
        }
        self.proclaim(&roster).await;
        Ok(())
    }

    /// Founds the service anew on this stamp, from the latest chart that any node has.
    ///
    /// The old voters, if they still run out of this stamp's reach, go on granting leases. Nothing here can stop that.
    pub async fn take_over(&self) -> Result<()> {
        if !self.guide.is_joined().await? {
            return Err(ErrorKind::Invalid.because("the stamp is joined to no other, so there is nothing to take over"));
        }
        if self.answers().await {
            return Err(ErrorKind::Conflict.because("the location service answers, so it needs no takeover"));
        }
        let roster = self.guide.roster();
        let mut chart = self.latest_chart().await.ok_or_else(|| {
            ErrorKind::Damaged.because("no node that answers has a copy of the location service's state")
        })?;
        if roster.edition() > chart.roster.edition() {
            chart.roster = Roster::clone(&roster);
        }
        for stamp in chart.roster.stamps.values_mut() {
            stamp.nodes.iter_mut().for_each(|seat| (seat.up, seat.votes) = (false, false));
            if stamp.phase == Phase::Serving {
                stamp.phase = Phase::Unlisted;
            }
        }
        chart.version = chart.version.max(roster.version) + VERSIONS_SKIPPED;
        let posts = chart.accounts.values_mut().flat_map(|account| account.posts.values_mut());
        posts.for_each(|epoch| *epoch = Epoch(chart.version));
        (chart.last.stamp, chart.last.job) = (chart.last.stamp + SERIALS_SKIPPED, chart.last.job + SERIALS_SKIPPED);
        tracing::warn!("taking the location service over");
        self.proclaim(&self.begin_generation(chart).await?).await;
        self.guide.call(&Call::Ping, FIRST_ELECTION_LIMIT).await
    }

    /// The charter is kept before any node hears of the generation, so its first leader finds the seed there.
    async fn begin_generation(&self, mut chart: Chart) -> Result<Roster> {
        let (name, nodes) = (self.guide.stamp(), self.site.nodes().await?);
        let answers =
            join_all(nodes.iter().map(|seat| Request::Ping.send::<()>(&self.host, name, &seat.address))).await;
        let roster = &mut chart.roster;
        let stamp = roster.stamps.get_mut(name).ok_or_else(|| no_stamp(name))?;
        let seat = |(seat, answer): (Seat, Result<()>)| Seat { up: answer.is_ok(), ..seat };
        stamp.nodes = nodes.iter().cloned().zip(answers).map(seat).collect();
        stamp.nodes.iter_mut().filter(|seat| seat.up).take(MOST_FOUNDERS).for_each(|seat| seat.votes = true);
        roster.founders = stamp.nodes.iter().filter(|seat| seat.votes).map(|seat| stamp.voter(seat)).collect();
        if roster.founders.is_empty() {
            return Err(ErrorKind::Unavailable.because("the stamp's nodes are still starting"));
        }
        roster.generation =
            ((roster.generation >> FOUNDER_BITS) + 1) << FOUNDER_BITS | (stamp.number % (1 << FOUNDER_BITS));
        chart.version += 1;
        roster.version = chart.version;
        self.keep(Charter { roster: roster.clone(), seed: Some(chart) }).await
    }

    /// Tells this stamp's nodes, among which the founders are.
    async fn proclaim(&self, roster: &Roster) {
        self.guide.learn(roster);
        let (stamp, greeting) =
            (self.guide.stamp(), Request::Greet(Greeting { roster: Some(roster.clone()), leader: None }));
        let nodes = roster.addresses(stamp);
        join_all(nodes.iter().map(|node| greeting.send::<Greeted>(&self.host, stamp, node))).await;
    }

    /// The latest that any node within reach has.
    pub(super) async fn latest_chart(&self) -> Option<Chart> {
        let roster = self.guide.roster();
        let seats: Vec<(&String, &Address)> = roster.seats().map(|(stamp, seat)| (stamp, &seat.address)).collect();
        let asked: Vec<_> = seats.iter().map(|(stamp, node)| Request::Edition.send(&self.host, stamp, node)).collect();
        let editions: Vec<Result<Edition>> = join_all(asked).await;
        let (edition, index) =
            editions.into_iter().zip(0..).filter_map(|(edition, at)| Some((edition.ok()?, at))).max()?;
        let (stamp, node) = seats.get(index).filter(|_| edition.0 > 0)?;
        Request::Chart.send(&self.host, stamp, node).await.ok()
    }
}
