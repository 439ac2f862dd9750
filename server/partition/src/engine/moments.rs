//! Kept moments, as one partition sees them.
//!
//! Taking one has two steps. First each partition tells its clock, and promises in memory to keep what that time and
//! later ones see. The highest of those is the moment's time. Then each logs the moment, which also takes its clock
//! past that time for good, or refuses if it has lost its promise and dropped versions since.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::log::{Commit, Pinning};
use super::pins::Pin;
use super::{Partition, State, conflict};
use crate::moment::MOST_MOMENTS;
use crate::protocol::Which;
use crate::store::Kept;
use crate::{ANCHOR_GRACE, Moment, NameRange};

const PROMISE: Duration = Duration::from_secs(10);
const SWEEP_PERIOD: Duration = Duration::from_mins(2);

impl State {
    /// Yields the time up to which the log has to be synced.
    fn keep(&mut self, kept: Kept) -> Result<Timestamp> {
        self.promises.remove(&kept.moment.name);
        if self.keeps.has(&kept) {
            return Ok(self.logged);
        }
        if kept.moment.at < self.floor && !self.keeps.has_time_of(&kept) {
            return Err(conflict());
        }
        if self.keeps.all().len() >= MOST_MOMENTS {
            let refusal = format!("a partition keeps {MOST_MOMENTS} snapshots at most; delete some, or split it");
            return Err(ErrorKind::TooLarge.because(refusal));
        }
        self.clock.observe(kept.moment.at);
        self.keeps.add(kept.clone());
        let at = self.tick();
        self.append(Commit::pinning(Pinning::Keep(kept.into()), at))
    }

    fn release_moments(&mut self, unwanted: impl Fn(&Kept) -> bool) -> Result<Timestamp> {
        let unwanted = self.keeps.all().iter().filter(|kept| unwanted(kept));
        let names: Vec<String> = unwanted.map(|kept| kept.moment.name.clone()).collect();
        if names.is_empty() {
            return Ok(self.logged);
        }
        let at = self.tick();
        self.keeps.release(&names, at);
        self.append(Commit::pinning(Pinning::Release(names), at))
    }
}

impl Partition {
    /// A time after that of every commit to these names that has been acknowledged.
    pub(crate) async fn promise(&self, moment: String, names: &NameRange) -> Result<Timestamp> {
        self.settle(names).await?;
        let at = self.change(|state| {
            let at = state.clock.tick();
            state.promises.retain(|_, promise| promise.until > at);
            let promise = state.promises.entry(moment).or_insert(Pin { at, until: at });
            promise.until = at.plus(PROMISE);
            Ok(at)
        })?;
        self.confirm_lease().await.map(|()| at)
    }

    pub(crate) async fn keep(&self, moment: Moment) -> Result<()> {
        let own = moment.ranges.iter().filter(|(table, _)| *table == self.table);
        let own: Vec<_> = own.map(|(_, names)| names.intersect(&self.names)).collect();
        self.synced(self.change(|state| state.keep(Kept::new(moment, own)))?).await
    }

    pub(crate) async fn release(&self, which: &Which, names: &NameRange) -> Result<()> {
        let is_meant = |Moment { name, at, .. }: &Moment| match which {
            Which::One(one, taken) => (name, at) == (one, taken),
            Which::Before(prefix, before) => name.starts_with(prefix) && at < before,
        };
        let logged = self.change(|state| state.release_moments(|kept| is_meant(&kept.moment) && kept.overlaps(names)));
        self.synced(logged?).await?;
        self.confirm_lease().await
    }

    pub(crate) async fn moments(&self, prefix: &str, names: &NameRange) -> Result<Vec<Moment>> {
        let (keeps, logged) = self.look(|state| (state.keeps.clone(), state.logged));
        self.synced(logged).await?;
        self.confirm_lease().await?;
        let found = keeps.all().iter().filter(|kept| kept.moment.name.starts_with(prefix) && kept.overlaps(names));
        Ok(found.map(|kept| kept.moment.clone()).collect())
    }

    /// The ranges of the moments whose own names start with `prefix`.
    pub(crate) fn names_kept(&self, prefix: &str) -> Vec<NameRange> {
        self.look(|state| {
            let moments = state.keeps.all().iter().map(|kept| &kept.moment);
            let ranges = moments.filter(|moment| moment.name.starts_with(prefix)).flat_map(|moment| &moment.ranges);
            ranges.map(|(_, names)| names.clone()).collect()
        })
    }

    pub(crate) fn time_of(&self, moment: &str, name: &[u8]) -> Option<Timestamp> {
        self.look(|state| state.keeps.named(moment).filter(|kept| kept.holds(name)).map(|kept| kept.moment.at))
    }

    /// Releases the moments whose anchors are gone, or never came. The read carries this node's clock, so an anchor
    /// that it does not find can no longer be committed within its grace.
    pub(super) async fn release_adrift(&self) {
        let sweep = async {
            let (keeps, now) = (self.look(|state| state.keeps.clone()), self.context.partitions.now());
            let is_due = |kept: &Kept| now.since(kept.moment.at) > ANCHOR_GRACE;
            let anchors = keeps.all().iter().filter(|kept| is_due(kept)).map(|kept| &kept.moment.anchor);
            let anchors = BTreeSet::from_iter(anchors);
            let keys: Vec<_> = anchors.iter().map(|anchor| (anchor.name.clone(), anchor.row.clone())).collect();
            let rows = self.context.partitions.rows(&keys, None).await?;
            let gone: BTreeSet<_> =
                anchors.into_iter().zip(rows).filter(|(_, row)| row.is_none()).map(|(anchor, _)| anchor).collect();
            self.change(|state| state.release_moments(|kept| is_due(kept) && gone.contains(&kept.moment.anchor)))
        };
        if let Err(error) = Box::pin(sweep).await {
            tracing::info!(partition = %self.id, %error, "cannot look for the anchors of kept moments yet");
        }
    }

    pub(super) async fn keep_releasing_adrift(self: Arc<Self>) {
        loop {
            sleep(SWEEP_PERIOD).await;
            self.release_adrift().await;
        }
    }
}
