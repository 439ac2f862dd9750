//! Finds the accounts whose terms name something, without reading all accounts.
//!
//! The index is the stamp's own. An account is entered when its terms change here and when it arrives, and nothing is
//! struck when it leaves. So an entry is only a lead, which is checked against the account's role and terms.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, RowRange, Transaction};
use wasctl_proto::Result;

use super::{Limits, Request, Terms, current, history};
use crate::accounts::{Entry, TABLE};
use crate::encoding::{from_row, to_row};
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
        [self.prefix(), account.0.to_be_bytes().into()].concat().into()
    }
}

fn index() -> PartitionName {
    TABLE.name("m")
}

pub(super) fn enlist(tx: &mut Transaction, account: AccountId, name: &str, terms: &Terms) -> Result<()> {
    Roll::all_of(terms)
        .try_for_each(|roll| to_row(&(account, name)).map(|row| tx.put(&index(), roll.key(account), row)))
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
    let rows = RowRange::with_prefix(roll.prefix()).after(&after.map(|after| roll.key(after)).unwrap_or_default());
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

impl Objects {
    /// All that have ever been in the group, of those that this stamp serves or has served since.
    pub async fn members(&self, group: &str) -> Result<Vec<Member>> {
        self.partitions.ever_on(Roll::Group(group.into())).await
    }
}

impl Gated {
    /// A page of all that have ever been in the group, of those that this stamp serves or has served since.
    pub async fn page_of_members(&self, group: &str, after: Option<AccountId>) -> Result<Vec<Member>> {
        let request = Request::Roll { roll: Roll::Group(group.into()), after };
        self.ask_about_terms::<(_, Option<AccountId>)>(index(), request).await.map(|(members, _)| members)
    }

    /// Of this stamp's accounts.
    pub async fn now_on(&self, roll: Roll) -> Result<Vec<Member>> {
        Ok(self.ever_on(roll).await?.into_iter().filter(|member| member.is_current).collect())
    }

    async fn ever_on(&self, roll: Roll) -> Result<Vec<Member>> {
        let (mut members, mut after) = (Vec::new(), None);
        loop {
            let page: Vec<_>;
            (page, after) = self.ask_about_terms(index(), Request::Roll { roll: roll.clone(), after }).await?;
            members.extend(page);
            if after.is_none() {
                return Ok(members);
            }
        }
    }
}
