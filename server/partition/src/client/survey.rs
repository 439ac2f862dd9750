//! Asks something of every partition of some names. Each says where it ends, so none is missed, however old the map.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use wasctl_proto::Result;

use super::Partitions;
use crate::protocol::{Request, Survey};
use crate::{NameRange, Table};

const PARTITIONS_AT_ONCE: usize = 64;

impl Partitions {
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

    /// Asks them one after another, in the order of their names.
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
