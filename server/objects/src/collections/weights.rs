//! What the rows of tables and queues count for.

use bytes::Bytes;
use wasctl_partition::{PartitionName, Row, Share};

use super::{DELETED, LIVE};
use crate::tally::{Figures, Tally};
use crate::{AccountId, queues, tables};

pub(crate) fn weigh(name: &PartitionName, key: &[u8], value: &Bytes) -> Option<Share> {
    let (account, rest) = name.bytes.split_first_chunk()?;
    let is_queue = name.table == queues::TABLE;
    let (collection, figures) = match rest.iter().position(|&byte| byte == b'/') {
        Some(end) if is_queue => (&rest[..end], queues::weigh(key, &Row::new(value.clone()))?),
        Some(end) => (&rest[..end], tables::weigh(&rest[end + 1..], key, &Row::new(value.clone()))?),
        None => {
            let (live, deleted) = (key.strip_prefix(LIVE.as_bytes()), key.strip_prefix(DELETED.as_bytes()));
            let own = Figures::of_row(key.len() + value.len());
            (live.or(deleted)?, Figures { leaving_trees: deleted.is_some().into(), ..own })
        }
    };
    let tally = if is_queue { Tally::Queue(collection) } else { Tally::Table(collection) };
    Some(figures.towards(tally, AccountId(u64::from_be_bytes(*account))))
}
