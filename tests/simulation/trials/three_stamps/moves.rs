//! The operator, who has the location service move the account about.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::{Either, join, select};
use tokio::time::sleep;
use wasctl_proto::admin::AdminCall;
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{
    AccountPlace, CancelJob, CloseAccount, JobInfo, JobState, LocateAccount, MoveAccount, ShowJob,
};
use wasctl_proto::{Result, Timestamp};

use super::log::Failover;
use super::writers::CONTAINER;
use super::{ACCOUNT, STAMPS, Voyage, stamp_name};
use crate::trials::{Chance, choices};

const POLL: Duration = Duration::from_millis(200);
/// A stamp that is taken away for a forced failover comes back after this long, if that has not ended by then.
const LONGEST_LOSS: Duration = Duration::from_secs(20);

choices!(Move {
    Replicate,
    StopReplicating,
    Migrate,
    FailOver,
    ForceAfterPowerCut,
    /// The old primary runs on, with clients that reach it.
    ForceAfterCutOff,
    ForceForNoReason,
});

fn index(stamp: &str) -> usize {
    (0..STAMPS).find(|index| stamp_name(*index) == stamp).unwrap()
}

fn secondaries(place: &AccountPlace) -> Vec<usize> {
    place.secondaries.iter().map(|secondary| index(&secondary.stamp)).collect()
}

impl Voyage {
    /// Asks one stamp after another, until one gives an answer that stands.
    async fn ask<C: AdminCall + Clone>(&self, call: C) -> Result<C::Answer> {
        loop {
            let reachable = |stamp: &usize| !self.lost[*stamp].load(Ordering::Relaxed);
            let stamp = self.pick(&(0..STAMPS).filter(reachable).collect::<Vec<_>>());
            match Box::pin(self.stamps[stamp].operator().call(call.clone())).await {
                Err(error) if error.is_transient() => sleep(POLL).await,
                answer => return answer,
            }
        }
    }

    async fn place(&self) -> AccountPlace {
        self.ask(LocateAccount { name: ACCOUNT.into(), survey: false }).await.unwrap()
    }

    /// A stamp that has been cut off answers from its old copy until it hears from the service again.
    async fn agreed_place(&self) -> AccountPlace {
        loop {
            let mut places = Vec::new();
            for stamp in &self.stamps {
                let locate = LocateAccount { name: ACCOUNT.into(), survey: false };
                places.extend(Box::pin(stamp.operator().call(locate)).await.ok());
            }
            let roles = |place: &AccountPlace| (index(&place.stamp), secondaries(place));
            if places.len() == STAMPS && places.iter().all(|place| roles(place) == roles(&places[0])) {
                return places.remove(0);
            }
            sleep(POLL).await;
        }
    }

    /// Yields the job once it has ended. The order may be refused, since it may rest on old news.
    async fn order(&self, kind: Kind, stamp: Option<usize>, cancel_after: Option<usize>) -> Result<JobInfo> {
        let (nonce, stamp) = (self.below(usize::MAX) as u64, stamp.map(stamp_name));
        tracing::info!(?kind, ?stamp, "ordered");
        let mut job = self.ask(MoveAccount { nonce, name: ACCOUNT.into(), kind: kind.into(), stamp }).await?;
        if let Some(most_millis) = cancel_after {
            self.pause(most_millis).await;
            self.ask(CancelJob { id: job.id }).await.ok();
        }
        while job.ended.is_none() {
            sleep(POLL).await;
            job = self.ask(ShowJob { id: job.id }).await.unwrap_or(job);
        }
        tracing::info!(?job);
        Ok(job)
    }

    pub(super) async fn move_about(&self) {
        while self.goes_on(2500).await {
            let place = self.place().await;
            let (primary, secondaries) = (index(&place.stamp), secondaries(&place));
            let other = (primary + 1 + self.below(STAMPS - 1)) % STAMPS;
            let choice = match (secondaries.is_empty(), self.below(4)) {
                (true, 0) => Move::Migrate,
                (true, _) => Move::Replicate,
                (false, 0) if !secondaries.contains(&other) => Move::Replicate,
                (false, _) => self.pick(&Move::ALL[1..]),
            };
            let secondary = || Some(self.pick(&secondaries));
            let job = match choice {
                Move::Replicate => self.order(Kind::Replicate, Some(other), None).await,
                Move::StopReplicating => self.order(Kind::StopReplicating, secondary(), None).await,
                Move::Migrate => self.order(Kind::Migrate, Some(other), (self.below(3) == 0).then_some(4000)).await,
                Move::FailOver => self.order(Kind::FailOver, secondary(), None).await,
                _ => self.force(choice, primary, secondary().filter(|_| self.below(2) == 0)).await,
            };
            match job.map(|job| job.state()) {
                Ok(JobState::Done) => self.count("move", choice),
                Ok(JobState::Cancelled) => self.count("path", "migration cancelled"),
                refused => tracing::info!(?choice, ?refused),
            }
        }
    }

    async fn force(&self, how: Move, primary: usize, to: Option<usize>) -> Result<JobInfo> {
        let strike = |on| match how {
            Move::ForceAfterPowerCut => self.lose(primary, on),
            Move::ForceAfterCutOff => self.cut_off(primary, on),
            _ => {}
        };
        strike(true);
        let (ordered, order) = (self.now(), Box::pin(self.order(Kind::ForceFailOver, to, None)));
        let job = match select(order, Box::pin(sleep(LONGEST_LOSS))).await {
            Either::Left((job, _)) => job,
            Either::Right(((), order)) => join(order, async { strike(false) }).await.0,
        };
        if let Some(kept_until) = job.as_ref().ok().and_then(|job| job.kept_until) {
            let kept_until = Timestamp(kept_until);
            self.log.borrow_mut().failovers.push(Failover { ordered, kept_until, ended: self.now() });
        }
        self.pause(2000).await;
        strike(false);
        job
    }

    /// Makes every other stamp a secondary, and says which is the primary.
    pub(super) async fn spread(&self) -> usize {
        loop {
            let place = self.agreed_place().await;
            let (primary, secondaries) = (index(&place.stamp), secondaries(&place));
            let Some(next) = (0..STAMPS).find(|stamp| *stamp != primary && !secondaries.contains(stamp)) else {
                return primary;
            };
            let job = self.order(Kind::Replicate, Some(next), None).await;
            if job.is_ok_and(|job| job.state() == JobState::Done) && place.former_stamps.contains(&stamp_name(next)) {
                self.count("path", "former primary follows");
            }
            sleep(POLL).await;
        }
    }

    /// Deletes the account, and waits until no stamp has a row or a moment of it, but for one ledger.
    pub(super) async fn close(&self) {
        self.stamps[0].connect("last user", self.key.clone()).0.destroy_container(CONTAINER).await.unwrap();
        self.ask(CloseAccount { nonce: 1, name: ACCOUNT.into() }).await.unwrap();
        sleep(Duration::from_secs(5)).await;
        let mut ledgers = 0;
        for stamp in &self.stamps {
            if wasctl_objects::usage::was_deleted_here(&stamp.partitions, self.account).await.unwrap() {
                stamp.erase_ledgers().await.unwrap();
                ledgers += 1;
            }
        }
        assert_eq!(ledgers, 1);
        for stamp in &self.stamps {
            while !stamp.is_rid_of(self.account).await {
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}
