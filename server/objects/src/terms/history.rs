//! An account's terms over time. A period begins when its transaction runs, and is never altered.

use serde::{Deserialize, Serialize};
use wasctl_partition::{RowRange, Transaction};
use wasctl_proto::{Result, Timestamp};

use super::{Terms, TermsChange, catalogue, rolls};
use crate::encoding::{from_row, key, load, store};
use crate::{AccountId, usage};

pub(crate) const PRESENT: &str = "t";
const EARLIER: u8 = b'h';
const PAGE_PERIODS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub since: Timestamp,
    /// None once the account has been deleted.
    pub terms: Option<Terms>,
}

/// With the nonce of the change that began it.
async fn stored(tx: &mut Transaction, account: AccountId) -> Result<Option<(Period, u64)>> {
    load(tx, &account.name(), PRESENT).await
}

/// It takes no row.
fn first(account: AccountId) -> Period {
    Period { since: Timestamp(account.0), terms: Some(Terms::default()) }
}

pub(crate) async fn current(tx: &mut Transaction, account: AccountId) -> Result<Period> {
    Ok(stored(tx, account).await?.map_or_else(|| first(account), |(period, _)| period))
}

/// Oldest first.
pub(crate) async fn history(tx: &mut Transaction, account: AccountId) -> Result<Vec<Period>> {
    let (mut periods, mut rows) = (vec![first(account)], RowRange::with_prefix(vec![EARLIER]));
    let Some((present, _)) = stored(tx, account).await? else { return Ok(periods) };
    loop {
        let page = tx.scan(&account.name(), rows.clone(), PAGE_PERIODS).await?;
        for (_, row) in &page.rows {
            periods.push(from_row(row)?);
        }
        match page.rows.last().filter(|_| page.more) {
            Some((last, _)) => rows = rows.after(last),
            None => break,
        }
    }
    periods.push(present);
    Ok(periods)
}

pub(super) async fn change(
    tx: &mut Transaction,
    account: AccountId,
    name: &str,
    nonce: u64,
    change: &TermsChange,
) -> Result<()> {
    if stored(tx, account).await?.is_some_and(|(_, last)| last == nonce) {
        return Ok(());
    }
    let old = current(tx, account).await?.terms.unwrap_or_default();
    let new = change.check(tx, &old).await?;
    if new == old {
        return Ok(());
    }
    rolls::strike(tx, account, &old);
    rolls::enlist(tx, account, name, &new)?;
    begin(tx, account, Some(new), nonce).await
}

/// Notes that the account is being deleted.
pub(crate) async fn end(tx: &mut Transaction, account: AccountId) -> Result<()> {
    let old = current(tx, account).await?.terms.unwrap_or_default();
    rolls::strike(tx, account, &old);
    begin(tx, account, None, 0).await
}

async fn begin(tx: &mut Transaction, account: AccountId, terms: Option<Terms>, nonce: u64) -> Result<()> {
    let mut last = first(account).since;
    if let Some((ending, _)) = stored(tx, account).await? {
        last = ending.since;
        store(tx, &account.name(), key(EARLIER, &[last.0]), &ending)?;
    }
    // The last period may have begun by the clock of another stamp, and so may the ledger's last entry.
    last = last.max(usage::last_entry(tx, account).await?).max(catalogue::sealed(tx).await?);
    let since = tx.timestamp().max(last.next());
    store(tx, &account.name(), PRESENT, &(Period { since, terms }, nonce))
}
