//! A procedure that carries out a list of steps, and the rows that tests store with it.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_partition::{Blob, PartitionName, Procedure, Row, RowRange, Table, Transaction};
use wasctl_proto::{ErrorKind, Message, Result};

pub(crate) const MAIN: Table = Table::new("main");
pub(crate) const SIDE: Table = Table::new("side");

/// The key of the row that [`Op::Count`] raises. It comes before every other.
pub(crate) const COUNTER: u32 = 0;

/// What one step read.
pub(crate) type Rows = Vec<(u32, Row)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Op {
    Get(PartitionName, u32),
    /// From a key on, up to a number of rows.
    Scan(PartitionName, u32, usize),
    Put(PartitionName, u32, Row),
    Delete(PartitionName, u32),
    /// Moves a row to the same key of another name.
    Rename(PartitionName, u32, PartitionName),
    Count(PartitionName),
    Mark(PartitionName, bool),
    /// Yields the note as a row, and sets a new one for a second.
    SwapNote(PartitionName, Bytes),
    /// Waits until the row is there.
    Await(PartitionName, u32),
    /// Refuses the request if the name has any row.
    RequireEmpty(PartitionName),
    Pause(Duration),
    Refuse,
}

pub(crate) fn name(text: &str) -> PartitionName {
    MAIN.name(text.to_owned())
}

pub(crate) fn key(number: u32) -> Vec<u8> {
    number.to_be_bytes().into()
}

pub(crate) fn number(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(*bytes.first_chunk().unwrap())
}

pub(crate) fn numbered(value: u32) -> Row {
    Row::new(key(value))
}

/// The bytes that the blobs of a row with this value have to hold.
pub(crate) fn contents(value: &[u8]) -> Bytes {
    let length = value.get(4..).filter(|rest| !rest.is_empty()).map_or(0, number);
    let seed = number(value);
    (0..length).map(|at| (seed.wrapping_add(at).wrapping_mul(0x9e37_79b1) >> 24) as u8).collect()
}

/// A row with `length` bytes attached, in two blobs.
pub(crate) fn with_blobs(seed: u32, length: u32) -> Row {
    let value = [key(seed), key(length)].concat();
    let whole = Blob::Attached(contents(&value));
    Row { value: value.into(), blobs: vec![whole.slice(0..length / 3), whole.slice(length / 3..length)] }
}

pub(crate) struct Script;

#[async_trait]
impl Procedure for Script {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        let mut found = Vec::new();
        for op in request.unpack::<Vec<Op>>()? {
            found.push(step(tx, op).await?);
        }
        Message::pack(&found)
    }

    fn owner(&self, name: &PartitionName) -> Option<u64> {
        name.bytes.last().copied().map(u64::from)
    }
}

async fn step(tx: &mut Transaction, op: Op) -> Result<Rows> {
    match op {
        Op::Get(name, row) => {
            return Ok(tx.get(&name, key(row)).await?.map(|found| (row, found)).into_iter().collect());
        }
        Op::Scan(name, from, limit) => {
            let page = tx.scan(&name, RowRange::default().starting_at(key(from)), limit).await?;
            return Ok(page.rows.into_iter().map(|(key, row)| (number(&key), row)).collect());
        }
        Op::Put(name, row, contents) => tx.put(&name, key(row), contents),
        Op::Delete(name, row) => tx.delete(&name, key(row)),
        Op::Rename(from, row, to) => {
            if let Some(contents) = tx.get(&from, key(row)).await? {
                tx.delete(&from, key(row));
                tx.put(&to, key(row), contents);
            }
        }
        Op::Count(name) => {
            let count = tx.get(&name, key(COUNTER)).await?.map_or(0, |row| number(&row.value));
            tx.put(&name, key(COUNTER), numbered(count + 1));
        }
        Op::Mark(name, marked) => tx.mark(&name, marked),
        Op::SwapNote(name, value) => {
            let note = tx.note(&name).await?;
            tx.set_note(&name, value, Duration::from_secs(1));
            return Ok(vec![(note.kept_for.as_secs() as u32, Row::new(note.value))]);
        }
        Op::Await(name, row) if tx.get(&name, key(row)).await?.is_none() => return Err(tx.wait(Duration::from_secs(8))),
        Op::RequireEmpty(name) if tx.scan(&name, RowRange::default(), 0).await?.more => {
            return Err(ErrorKind::NotEmpty.because("the name has rows"));
        }
        Op::Await(..) | Op::RequireEmpty(_) => {}
        Op::Pause(time) => sleep(time).await,
        Op::Refuse => return Err(ErrorKind::Invalid.because("refused")),
    }
    Ok(Vec::new())
}
