//! Moves the blobs of a range of names to another policy, a step at a time.

use std::collections::BTreeSet;

use wasctl_proto::{ExtentId, Result};

use super::Partitions;
use crate::name::{Key, KeyRange, Space};
use crate::protocol::{Chore, Evacuate};
use crate::{NameRange, Table};

/// One pass over the rows, and over their kept versions. A blob that cannot be read, or that a commit brings to
/// a row which the pass has left behind, stays where it is.
pub struct Evacuation {
    partitions: Partitions,
    table: Table,
    rest: Option<KeyRange>,
    victims: BTreeSet<ExtentId>,
    policy: String,
}

impl Partitions {
    /// Prepares to copy what the rows of `names` have in `victims` into new extents of `policy`.
    pub fn evacuate(&self, table: Table, names: NameRange, victims: BTreeSet<ExtentId>, policy: &str) -> Evacuation {
        let rest = Some(KeyRange::of_names(Space::Rows, &names));
        Evacuation { partitions: self.clone(), table, rest, victims, policy: policy.into() }
    }
}

impl Evacuation {
    /// Copies about `most_bytes`, or fewer, and says how many. None once the pass is over.
    pub async fn step(&mut self, most_bytes: u64) -> Result<Option<u64>> {
        let Some(rows) = self.rest.clone() else { return Ok(None) };
        let placement = self.partitions.placement_of(self.table, &rows.start.name).await?;
        let (victims, policy) = (self.victims.clone(), self.policy.clone());
        let chore = Chore::Evacuate(Evacuate { victims, policy, rows: rows.clone(), most_bytes, frees: false }.into());
        let (copied, next): (u64, Option<Key>) = match self.partitions.chore(placement.id, chore).await {
            Ok(done) => done,
            Err(error) => {
                let is_there = self.partitions.fetch_map().await?.iter().any(|now| now.placement.id == placement.id);
                // If it was split or merged, the next step finds its successor.
                return if is_there { Err(error) } else { Ok(Some(0)) };
            }
        };
        let next = next.or_else(|| placement.names.end.as_ref().map(|end| Key::first_of(Space::Rows, end)));
        self.rest = next.filter(|next| rows.reaches(next)).map(|start| KeyRange { start, ..rows });
        Ok(Some(copied))
    }
}
