//! What a request returned is a row under its PartitionName, committed with its changes. A retry finds
//! that row, on whichever server has the name by then, and returns it again.

use std::time::Duration;

use bytes::Bytes;
use wasctl_proto::{Message, RequestId, Result, Timestamp, decode, encode};

use crate::name::{Key, Space};
use crate::row::Row;

/// How long after it was issued a request can be retried, at the least.
pub const OUTCOME_LIFETIME: Duration = Duration::from_mins(10);

pub(crate) fn key(name: &Bytes, id: RequestId) -> Key {
    Key::new(Space::Outcomes, name, [id.issued.0, id.client, id.sequence].map(u64::to_be_bytes).concat())
}

pub(crate) fn is_older(key: &Key, floor: Timestamp) -> bool {
    key.space == Space::Outcomes && key.row[..] < floor.0.to_be_bytes()[..]
}

pub(crate) fn store(outcome: &Result<Message>) -> Result<Row> {
    Ok(Row::new(encode(&outcome.as_ref().map(|reply| (&reply.head, &reply.data)))?))
}

pub(crate) fn recall(row: &Row) -> Result<Message> {
    decode::<Result<(Bytes, Bytes)>>(&row.value)?.map(|(head, data)| Message { head, data })
}
