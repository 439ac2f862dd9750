//! Finds the accounts whose terms name something, without reading all accounts.
//!
//! The index is the stamp's own. An account is entered when its terms change here and when it arrives, and nothing is
//! struck when it leaves. So an entry is only a lead, which is checked against the account's role and terms.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_billing::Span;
use wasctl_partition::{PartitionName, RowRange, Transaction};
use wasctl_proto::Result;

use super::{Limits, Request, Terms, current, history};
use crate::accounts::{Entry, TABLE};
use crate::encoding::{from_row, load, store};
use crate::{AccountId, Gated, Objects};

const PAGE_MEMBERS: usize = 250;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Roll {
    /// It keeps former members too, for their bills.
    Group(String),
    Plan(String),
    /// Those with other limits than the usual.
    Limited,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub id: AccountId,
    pub name: String,
    /// False if it has left the roll or the stamp, or has been deleted.
    pub is_current: bool,
    /// Its own.
    pub limits: Limits,
}

/// An account that may be on a group's bills.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Billed {
    pub id: AccountId,
    pub name: String,
    /// The time within which it can have lines on closed bills.
    pub closed: Option<Span>,
}

impl Roll {
    fn all_of(terms: &Terms) -> impl Iterator<Item = Self> {
        let limited = (terms.limits != Terms::default().limits).then_some(Self::Limited);
        terms.groups.iter().cloned().map(Self::Group).chain(terms.plan.clone().map(Self::Plan)).chain(limited)
    }

    fn prefix(&self) -> Vec<u8> {
        match self {
            Self::Group(name) => format!("g{name}\0").into(),
            Self::Plan(name) => format!("p{name}\0").into(),
            Self::Limited => b"l".into(),
        }
    }

    fn key(&self, account: AccountId) -> Bytes {
        row_key(&self.prefix(), account)
    }
}

fn closed_prefix(group: &str) -> Vec<u8> {
    format!("b{group}\0").into()
}

fn row_key(prefix: &[u8], account: AccountId) -> Bytes {
    [prefix, &account.0.to_be_bytes()].concat().into()
}

fn rows_after(prefix: Vec<u8>, after: Option<AccountId>) -> RowRange {
    let last = after.map(|after| row_key(&prefix, after)).unwrap_or_default();
    RowRange::with_prefix(prefix).after(&last)
}

fn index() -> PartitionName {
    TABLE.name("m")
}

pub(super) fn enlist(tx: &mut Transaction, account: AccountId, name: &str, terms: &Terms) -> Result<()> {
    Roll::all_of(terms).try_for_each(|roll| store(tx, &index(), roll.key(account), &(account, name)))
}

pub(super) fn strike(tx: &mut Transaction, account: AccountId, terms: &Terms) {
    let rolls = Roll::all_of(terms).filter(|roll| !matches!(roll, Roll::Group(_)));
    rolls.for_each(|roll| tx.delete(&index(), roll.key(account)));
}

/// For an account whose terms were set on another stamp.
pub(crate) async fn enlist_arrival(tx: &mut Transaction, account: AccountId, name: &str) -> Result<()> {
    let mut all = history(tx, account).await?.into_iter().filter_map(|period| period.terms).peekable();
    while let Some(terms) = all.next() {
        let kept = if all.peek().is_some() { Terms { groups: terms.groups, ..Terms::default() } } else { terms };
        enlist(tx, account, name, &kept)?;
    }
    Ok(())
}

/// With where to go on from, unless it is the last.
pub(super) async fn page(
    tx: &mut Transaction,
    roll: &Roll,
    after: Option<AccountId>,
) -> Result<(Vec<Member>, Option<AccountId>)> {
    let rows = rows_after(roll.prefix(), after);
    let (page, mut members, mut last) = (tx.scan(&index(), rows, PAGE_MEMBERS).await?, Vec::new(), None);
    for (_, row) in &page.rows {
        let (id, name): (AccountId, String) = from_row(row)?;
        last = Some(id);
        let terms = match Entry::find(tx, id).await? {
            Some(entry) if entry.standing.holds_latest() => current(tx, id).await?.terms.unwrap_or_default(),
            _ => Terms::default(),
        };
        let is_current = Roll::all_of(&terms).any(|own| own == *roll);
        members.push(Member { id, name, is_current, limits: terms.limits });
    }
    Ok((members, last.filter(|_| page.more)))
}

/// The name of one account that is on the roll now.
pub(super) async fn any_on(tx: &mut Transaction, roll: &Roll) -> Result<Option<String>> {
    let mut after = None;
    loop {
        let members;
        (members, after) = page(tx, roll, after).await?;
        let found = members.into_iter().find(|member| member.is_current);
        if found.is_some() || after.is_none() {
            return Ok(found.map(|member| member.name));
        }
    }
}

/// Every stamp notes this, also one that has never had the account, so that the note outlasts the account's stamp.
pub(crate) async fn note_closed(
    tx: &mut Transaction,
    group: &str,
    account: AccountId,
    name: &str,
    paid: Span,
) -> Result<()> {
    let key = row_key(&closed_prefix(group), account);
    let noted = load::<Billed>(tx, &index(), key.clone()).await?.and_then(|billed| billed.closed);
    if noted.is_some_and(|noted| paid.end <= noted.end) {
        return Ok(());
    }
    store(tx, &index(), key, &Billed { id: account, name: name.into(), closed: Some(paid) })
}

pub(super) async fn billed(tx: &mut Transaction, group: &str, after: Option<AccountId>) -> Result<Vec<Billed>> {
    let members = tx.scan(&index(), rows_after(Roll::Group(group.into()).prefix(), after), PAGE_MEMBERS).await?.rows;
    let closed = tx.scan(&index(), rows_after(closed_prefix(group), after), PAGE_MEMBERS).await?.rows;
    let members = members.iter().map(|(_, row)| from_row(row).map(|(id, name)| Billed { id, name, closed: None }));
    members.chain(closed.iter().map(|(_, row)| from_row(row))).collect()
}

impl Objects {
    /// A page of those that have ever been in the group and been served by this stamp, and a page of those on its
    /// closed bills. An account can be in both.
    pub async fn billed_to(&self, group: &str, after: Option<AccountId>) -> Result<Vec<Billed>> {
        self.partitions.ask_about_terms(index(), Request::Billed { group: group.into(), after }).await
    }
}

impl Gated {
    /// Of this stamp's accounts.
    pub async fn now_on(&self, roll: Roll) -> Result<Vec<Member>> {
        let (mut members, mut after) = (Vec::new(), None);
        loop {
            let page: Vec<Member>;
            (page, after) = self.ask_about_terms(index(), Request::Roll { roll: roll.clone(), after }).await?;
            members.extend(page.into_iter().filter(|member| member.is_current));
            if after.is_none() {
                return Ok(members);
            }
        }
    }
}
