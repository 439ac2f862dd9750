//! What a stamp records about the copies of an account. These rows are in the Account table, and never travel.
//!
//! ```text
//! PartitionName   row   value
//! "g" id          "f"   the fence, which each write into the copy has to match; none while there is nothing to do
//!                 "l"   the ledger of replication, which only the layer above can read
//!                 "s"   the moment that a secondary shows
//! ```
//!
//! The name's note says that the shown moment stands for a later time too, so an idle account costs no appends.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Anchor, Guard, PartitionName, Partitions, Row, Transaction};
use wasctl_proto::{Message, Result, Timestamp, decode, encode};

use crate::encoding::{key, load, to_row};
pub use crate::files::{container_of, labelled, policy_at};
use crate::{AccountId, Objects, accounts};

const NAME: u8 = b'g';
const FENCE: &str = "f";
const LEDGER: &str = "l";
const SHOWN: &str = "s";
const NOTE_LIFETIME: Duration = Duration::from_hours(24 * 365);

/// The moment at which a secondary is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    /// In this stamp's time.
    pub moment: Timestamp,
    /// All that the primary acknowledged before this time of its own is there.
    pub as_of: Timestamp,
}

/// The rows, which change together.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub ledger: Bytes,
    /// While there is one, the account is among the [`busy`] ones.
    pub fence: Option<u64>,
    pub shown: Option<Shown>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Read,
    Swap { expected: Option<Bytes>, new: Entry },
    Shown,
    Confirm(Shown),
}

pub fn name(account: AccountId) -> PartitionName {
    accounts::TABLE.name(key(NAME, &[account.0]))
}

pub fn guard(account: AccountId, fence: u64) -> Result<Guard> {
    Ok(Guard { name: name(account), row: FENCE.into(), value: to_row(&fence)?.value })
}

/// Holds moments for as long as there is a fence.
pub fn anchor(account: AccountId) -> Anchor {
    Anchor { name: name(account), row: FENCE.into() }
}

async fn call<T: DeserializeOwned>(partitions: &Partitions, account: AccountId, request: Request) -> Result<T> {
    partitions.call(&name(account), None, Message::pack(&accounts::Request::Replica(request))?).await?.unpack()
}

pub async fn ledger(partitions: &Partitions, account: AccountId) -> Result<Option<Bytes>> {
    call(partitions, account, Request::Read).await
}

/// Says whether the ledger was the one expected, or is the new one already. No ledger may ever recur.
pub async fn swap(partitions: &Partitions, account: AccountId, expected: Option<Bytes>, new: Entry) -> Result<bool> {
    call(partitions, account, Request::Swap { expected, new }).await
}

/// Notes a later time for the moment, if that is still the one shown.
pub async fn confirm(partitions: &Partitions, account: AccountId, shown: Shown) -> Result<()> {
    call(partitions, account, Request::Confirm(shown)).await
}

/// None unless the stamp is a secondary with a whole moment.
pub async fn shown_in(partitions: &Partitions, account: AccountId) -> Result<Option<Shown>> {
    call(partitions, account, Request::Shown).await
}

/// The accounts with a fence whose rows this node serves.
pub async fn busy(partitions: &Partitions) -> Result<Vec<AccountId>> {
    accounts::marked(partitions, NAME).await
}

/// Whether the account has a fence, behind which its rows may be written or discarded.
pub(crate) async fn is_busy(tx: &mut Transaction, account: AccountId) -> Result<bool> {
    Ok(tx.get(&name(account), FENCE).await?.is_some())
}

impl Objects {
    /// As [`shown_in`].
    pub async fn shown(&self, account: AccountId) -> Result<Option<Shown>> {
        shown_in(&self.partitions, account).await
    }
}

pub(crate) async fn run(tx: &mut Transaction, request: Request) -> Result<Message> {
    let home = tx.home().clone();
    match request {
        Request::Read => Message::pack(&load::<Bytes>(tx, &home, LEDGER).await?),
        Request::Swap { expected, new } => {
            let found = load::<Bytes>(tx, &home, LEDGER).await?;
            if found == expected {
                write(tx, &home, LEDGER, Some(to_row(&new.ledger)?)).await?;
                write(tx, &home, FENCE, new.fence.as_ref().map(to_row).transpose()?).await?;
                write(tx, &home, SHOWN, new.shown.as_ref().map(to_row).transpose()?).await?;
                tx.mark(&home, new.fence.is_some());
            }
            Message::pack(&(found == expected || found == Some(new.ledger)))
        }
        Request::Shown => Message::pack(&shown(tx, &home).await?),
        Request::Confirm(new) => {
            if shown(tx, &home).await?.is_some_and(|old| old.moment == new.moment && old.as_of < new.as_of) {
                tx.set_note(&home, encode(&new)?, NOTE_LIFETIME);
            }
            Message::pack(&())
        }
    }
}

/// Leaves an equal row alone, so that those who only read it are not disturbed.
async fn write(tx: &mut Transaction, home: &PartitionName, row: &'static str, new: Option<Row>) -> Result<()> {
    if tx.get(home, row).await? != new {
        match new {
            Some(new) => tx.put(home, row, new),
            None => tx.delete(home, row),
        }
    }
    Ok(())
}

async fn shown(tx: &mut Transaction, home: &PartitionName) -> Result<Option<Shown>> {
    let Some(stored) = load::<Shown>(tx, home, SHOWN).await? else { return Ok(None) };
    let note = tx.note(home).await?.value;
    let noted = (!note.is_empty()).then(|| decode::<Shown>(&note)).transpose()?;
    Ok(noted.filter(|noted| noted.moment == stored.moment).or(Some(stored)))
}
