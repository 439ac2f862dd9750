//! Moves what is left of a deleted account, its ledger and its terms, from a stamp that leaves to one that stays.
//!
//! Each page replaces a range of rows, so it can be repeated, and nothing stays of a copy that the heir once had. The
//! present terms come last, with the rows by which the account is found. Until then the heir does not answer for it.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Row, RowRange, Transaction};
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::{DELETED, Request, deleted, deleted_key, last_entry, note_deleted};
use crate::accounts::{Entry, NEXT_NUMBER};
use crate::encoding::{from_row, key};
use crate::terms::{self, PRESENT_TERMS};
use crate::{AccountId, Objects, Role, replica};

const PAGE_ESTATES: usize = 250;
const PAGE_ROWS: usize = 2000;

/// An account that has been deleted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Estate {
    pub account: AccountId,
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EstatePage {
    /// All in the range, but for the present terms.
    rows: Vec<(Bytes, Bytes)>,
    from: Bytes,
    /// Where the range ends, unless the page is the last.
    pub next: Option<Bytes>,
    terms: Bytes,
    /// Pages belong together only if they agree in this.
    pub last_entry: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub enum Inherited {
    /// The page has to be sent again, since there was much to clear away.
    Nothing,
    Page,
    All,
}

pub(super) async fn list(tx: &mut Transaction, after: Option<Estate>) -> Result<Vec<Estate>> {
    let after = after.map_or(vec![DELETED + 1], |last| deleted_key(&last.name, last.account));
    let page = tx.scan(&deleted(), RowRange::default().after(&after), PAGE_ESTATES).await?;
    let read = |(key, row): &(Bytes, Row)| {
        let name = key.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(Estate { account: from_row(row)?, name: String::from_utf8_lossy(name).into() })
    };
    page.rows.iter().map(read).collect()
}

pub(super) async fn read(tx: &mut Transaction, account: AccountId, from: Bytes) -> Result<EstatePage> {
    let missing = || ErrorKind::Damaged.because("a deleted account has no terms");
    let terms = tx.get(&account.name(), PRESENT_TERMS).await?.ok_or_else(missing)?.value;
    let page = tx.scan(&account.name(), RowRange::default().starting_at(from.clone()), PAGE_ROWS).await?;
    let next = page.rows.last().filter(|_| page.more).map(|(last, _)| RowRange::default().after(last).start);
    let rows = page.rows.into_iter().filter(|(key, _)| key != PRESENT_TERMS).map(|(key, row)| (key, row.value));
    Ok(EstatePage { rows: rows.collect(), from, next, terms, last_entry: last_entry(tx, account).await? })
}

pub(super) async fn inherit(tx: &mut Transaction, estate: Estate, page: EstatePage) -> Result<Inherited> {
    let (Estate { account, name }, home) = (&estate, estate.account.name());
    if tx.get(&deleted(), deleted_key(name, *account)).await?.is_some() {
        return Ok(Inherited::All);
    }
    let has_role = Entry::find(tx, *account).await?.is_some_and(|entry| entry.standing.role != Role::Gone);
    if has_role || replica::is_busy(tx, *account).await? {
        return Err(ErrorKind::Busy.because(format_args!("a copy of deleted account {name} has yet to be discarded")));
    }
    // A discarding that begins later spares the rows for this.
    tx.put(&deleted(), key(DELETED, &[account.0]), Row::default());
    let old = tx.scan(&home, RowRange { start: page.from, end: page.next.clone() }, 2 * PAGE_ROWS).await?;
    let is_stale = |key: &Bytes| page.rows.binary_search_by(|(new, _)| new.cmp(key)).is_err();
    for key in old.rows.into_iter().map(|(key, _)| key).chain([PRESENT_TERMS, NEXT_NUMBER].map(Bytes::from)) {
        if is_stale(&key) {
            tx.delete(&home, key);
        }
    }
    if old.more {
        return Ok(Inherited::Nothing);
    }
    page.rows.into_iter().for_each(|(key, value)| tx.put(&home, key, Row::new(value)));
    if page.next.is_some() {
        return Ok(Inherited::Page);
    }
    tx.put(&home, PRESENT_TERMS, Row::new(page.terms));
    terms::enlist_arrival(tx, *account, name).await?;
    note_deleted(tx, *account, name).map(|()| Inherited::All)
}

impl Objects {
    /// A page of the deleted accounts that this stamp answers for. An empty one is the last.
    pub async fn estates(&self, after: Option<Estate>) -> Result<Vec<Estate>> {
        self.ask_stamp_wide(Request::Estates(after)).await
    }

    /// `from` is empty, or a page's `next`.
    pub async fn read_estate(&self, account: AccountId, from: Bytes) -> Result<EstatePage> {
        self.ask_stamp_wide(Request::ReadEstate { account, from }).await
    }

    /// Takes the pages in order. It changes nothing once this stamp has all of the estate.
    pub async fn inherit(&self, estate: Estate, page: EstatePage) -> Result<Inherited> {
        self.ask_stamp_wide(Request::Inherit(estate, page)).await
    }
}
