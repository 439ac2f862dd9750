//! What a run adds to the tallies.

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Message, Result};

use super::{Part, Procedure, Transaction};
use crate::name::{Key, Space};
use crate::{Row, Share, Table, Weight};

/// Enough of a row that was read to account for its replacement.
pub(super) struct Seen {
    pub(super) live_bytes: i64,
    value: Bytes,
}

impl Seen {
    pub(super) fn of(row: &Row) -> Self {
        Self { live_bytes: row.live_bytes(), value: row.value.clone() }
    }
}

/// Takes away sums of one tally that add up to nothing, each from under its name. A split leaves such sums where rows
/// that one child was charged for are deleted in the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cancel(pub(crate) Vec<(Bytes, Share)>);

#[async_trait]
impl Procedure for Cancel {
    async fn run(&self, tx: &mut Transaction, _: Message) -> Result<Message> {
        for (name, Share { tally, weight }) in &self.0 {
            // No tally has an empty name, so this write deletes nothing.
            let (key, name) = (Key::first_of(Space::Tallies, name), tx.home.table.name(name.clone()));
            let part = tx.part(&name);
            part.shifts.insert(key.clone(), Share { tally: tally.clone(), weight: Weight::default() - *weight });
            part.writes.insert(key, None);
        }
        Message::pack(&())
    }
}

impl Transaction {
    /// What the writes so far add to all tallies together, less what is spared.
    pub fn growth(&self) -> Weight {
        let remote = self.remote.iter().map(|(name, part)| (name.table, part));
        let shares = remote.chain([(self.home.table, &self.local)]).flat_map(|(table, part)| {
            part.writes.iter().filter_map(move |(key, row)| self.share(table, part, key, row.as_ref()))
        });
        shares.map(|share| share.weight).sum::<Weight>() - self.spared
    }

    /// Leaves something out of [`Transaction::growth`]. The tallies count it all the same.
    pub fn spare(&mut self, weight: Weight) {
        self.spared += weight;
    }

    /// What one write changes. None if the row counts neither before nor after.
    pub(super) fn share(&self, table: Table, part: &Part, key: &Key, row: Option<&Row>) -> Option<Share> {
        if key.space != Space::Rows {
            return part.shifts.get(key).cloned();
        }
        let name = table.name(key.name.clone());
        let weigh = |value: &Bytes| self.partition.procedure.weigh(&name, &key.row, value);
        let old = part.seen.get(key).and_then(|seen| weigh(&seen.value));
        let new = row.and_then(|row| weigh(&row.value));
        let weight = |share: &Option<Share>| share.as_ref().map(|share| share.weight).unwrap_or_default();
        let weight = weight(&new) - weight(&old);
        new.or(old).map(|share| Share { weight, ..share })
    }
}
