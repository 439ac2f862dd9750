//! Keeps the past readable: for a while with a pin, or with a moment until that is released.

use std::time::Duration;

use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::Partitions;
use crate::protocol::{Survey, Which};
use crate::{Anchor, Kind, Moment, NameRange, Table, points};

pub const MAX_PIN_LIFETIME: Duration = Duration::from_hours(1);

/// A partition that loads between the two steps may have the moment taken again.
const MOST_TRIES: usize = 8;

impl Partitions {
    /// Keeps these names readable as they are now, for `lifetime`, and yields the time to read them at. That has every
    /// commit that returned before this call, and of each transaction all or nothing.
    pub async fn pin(&self, table: Table, names: NameRange, lifetime: Duration) -> Result<Timestamp> {
        if lifetime > MAX_PIN_LIFETIME {
            return Err(ErrorKind::TooLarge.because(format_args!("a snapshot lasts {MAX_PIN_LIFETIME:?} at most")));
        }
        let pinned: Vec<Timestamp> = self.walk(table, names.clone(), Survey::Pin(lifetime)).await?;
        if pinned.len() > 1 {
            // These carry this node's clock, so each partition durably passes the highest of the times.
            self.walk::<Timestamp>(table, names, Survey::Pin(lifetime)).await?;
        }
        Ok(pinned.into_iter().max().unwrap_or_default())
    }

    /// Keeps these names readable as they are now, through [`Partitions::call_at`] and [`Partitions::changes`]. The
    /// moment has every commit that returned before this call, and of each transaction all or nothing. It replaces
    /// any other of its name.
    pub async fn keep_moment(&self, name: &str, ranges: &[(Table, NameRange)], anchor: Anchor) -> Result<Moment> {
        for _ in 0..MOST_TRIES {
            let clocks: Vec<Timestamp> = self.survey(ranges, Survey::Promise(name.into())).await?;
            let at = clocks.into_iter().max().unwrap_or_else(|| self.now());
            let moment = Moment { name: name.into(), at, ranges: ranges.into(), anchor: anchor.clone() };
            self.0.host.press(points::MOMENT_BEFORE_KEEP).await?;
            match self.survey::<()>(ranges, Survey::Keep(moment.clone().into())).await {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                kept => return kept.map(|_| moment),
            }
        }
        Err(ErrorKind::Unavailable.because("the partitions keep being loaded anew; try again"))
    }

    /// Keeps the time of another moment, for some or all of its names, under a name and an anchor of its own. Its
    /// anchor's grace counts from that time too. Fails with `Expired` if the other is gone.
    pub async fn keep_again(&self, moment: &Moment) -> Result<()> {
        match self.survey::<()>(&moment.ranges, Survey::Keep(moment.clone().into())).await {
            Err(error) if error.kind == ErrorKind::Conflict => Err(ErrorKind::Expired.because("the moment is gone")),
            kept => kept.map(drop),
        }
    }

    pub async fn release_moment(&self, moment: &Moment) -> Result<()> {
        self.survey::<()>(&moment.ranges, Survey::Release(Which::One(moment.name.clone(), moment.at))).await.map(drop)
    }

    /// Releases the moments of these names that were taken before a time, and whose own names start with `prefix`.
    pub async fn release_moments(&self, ranges: &[(Table, NameRange)], prefix: &str, before: Timestamp) -> Result<()> {
        self.survey::<()>(ranges, Survey::Release(Which::Before(prefix.into(), before))).await.map(drop)
    }

    /// The moments of any of these names, oldest first. One may be only half taken, or half released.
    pub async fn moments(&self, ranges: &[(Table, NameRange)], prefix: &str) -> Result<Vec<Moment>> {
        let mut moments = self.survey::<Vec<Moment>>(ranges, Survey::Moments(prefix.into())).await?.concat();
        moments.sort_by(|one, other| (one.at, &one.name).cmp(&(other.at, &other.name)));
        moments.dedup();
        Ok(moments)
    }

    /// The ranges of the moments that this node's partitions keep, and whose own names start with `prefix`.
    pub fn names_kept_here(&self, prefix: &str) -> Vec<NameRange> {
        let partitions = self.served_here();
        partitions.iter().flat_map(|partition| partition.names_kept(prefix)).collect()
    }

    /// Whether a commit that returned before this call has written to these names since a moment. It costs no append.
    pub async fn changed_since(&self, ranges: &[(Table, NameRange)], kinds: &[Kind], since: Timestamp) -> Result<bool> {
        Ok(self.survey(ranges, Survey::Changed(kinds.into(), since)).await?.contains(&true))
    }
}
