//! Takes, lists and releases kept moments, and does whatever else needs every partition of some names.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::Partitions;
use crate::protocol::{Request, Survey, Which};
use crate::{Anchor, Kind, Moment, NameRange, Table, points};

const PARTITIONS_AT_ONCE: usize = 64;
/// A partition that loads between the two steps may have the moment taken again.
const MOST_TRIES: usize = 8;

impl Partitions {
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

    /// Whether a commit that returned before this call has written to these names since a moment. It costs no append.
    pub async fn changed_since(&self, ranges: &[(Table, NameRange)], kinds: &[Kind], since: Timestamp) -> Result<bool> {
        Ok(self.survey(ranges, Survey::Changed(kinds.into(), since)).await?.contains(&true))
    }

    /// Has these names behave as if their partitions had just been loaded: they have no notes, and have been
    /// kept for no time.
    pub async fn forget_notes(&self, ranges: &[(Table, NameRange)]) -> Result<()> {
        self.survey::<()>(ranges, Survey::ForgetNotes).await.map(drop)
    }

    /// Asks every partition that has some of the names, side by side as far as the map is known.
    pub(super) async fn survey<T: DeserializeOwned>(
        &self,
        ranges: &[(Table, NameRange)],
        survey: Survey,
    ) -> Result<Vec<T>> {
        let pieces: Vec<_> = ranges.iter().flat_map(|(table, names)| self.pieces(*table, names)).collect();
        let walks = stream::iter(pieces).map(|(table, names)| self.walk(table, names, survey.clone()));
        walks.buffer_unordered(PARTITIONS_AT_ONCE).try_concat().await
    }

    pub(super) async fn walk<T: DeserializeOwned>(
        &self,
        table: Table,
        mut rest: NameRange,
        survey: Survey,
    ) -> Result<Vec<T>> {
        let mut answers = Vec::new();
        loop {
            let (first, request) = (table.name(rest.start.clone()), Request::Survey(rest.end.clone(), survey.clone()));
            let (answer, end): (T, Option<Bytes>) = Box::pin(self.ask(&first, request)).await?;
            answers.push(answer);
            match end.filter(|end| rest.contains(end)) {
                Some(end) => rest.start = end,
                None => return Ok(answers),
            }
        }
    }

    /// The range, cut where partitions began when this node last looked.
    fn pieces(&self, table: Table, names: &NameRange) -> Vec<(Table, NameRange)> {
        let (mut pieces, mut rest) = (Vec::new(), names.clone());
        while !rest.is_empty() {
            let end = self.route(&table.name(rest.start.clone())).and_then(|route| route.placement.names.end.clone());
            let Some(end) = end.filter(|end| *end > rest.start && rest.contains(end)) else {
                pieces.push((table, rest));
                break;
            };
            pieces.push((table, NameRange { start: std::mem::replace(&mut rest.start, end.clone()), end: Some(end) }));
        }
        pieces
    }
}
