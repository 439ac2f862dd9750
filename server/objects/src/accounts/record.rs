//! Looks accounts up, each with all that a front end needs to admit its requests.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_partition::Transaction;
use wasctl_proto::{Epoch, ErrorKind, Result, Secret, Timestamp};

use super::keys::{self, NamedKey, Random, random};
use super::numbers::ERA;
use super::register::{Entry, check_name, no_account, register};
use super::{AccountId, Request};
use crate::encoding::{from_row, load};
use crate::roles::{Role, Standing};
use crate::terms::{self, Group, Terms};
use crate::{Gated, Objects, ask, replica};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountRecord {
    pub name: String,
    pub id: AccountId,
    /// The newer one first. A stamp that lacks the account's rows gives keys that nobody holds.
    pub keys: [Secret; 2],
    pub named_keys: Vec<Arc<NamedKey>>,
    pub created: Timestamp,
    pub standing: Standing,
    /// Changes with each forced failover.
    pub era: u64,
    pub terms: Terms,
    /// Those that its terms name.
    pub groups: Vec<Group>,
}

pub(super) async fn describe(
    tx: &mut Transaction,
    id: AccountId,
    entry: Entry,
    random: Random,
) -> Result<AccountRecord> {
    let (keys, named_keys) = match entry.standing.role {
        Role::Gone => (keys::new_pair(id, random), Vec::new()),
        _ => (keys::pair(tx, id, random).await?, keys::named(tx, id).await?),
    };
    let era = match entry.standing.epoch {
        Epoch(0) => 0,
        _ => load(tx, &id.name(), ERA).await?.unwrap_or(0),
    };
    let terms = terms::current(tx, id).await?.terms.unwrap_or_default();
    let groups = terms::groups_of(tx, &terms).await?;
    Ok(AccountRecord {
        name: entry.name,
        id,
        keys,
        named_keys,
        created: Timestamp(id.0),
        standing: entry.standing,
        era,
        terms,
        groups,
    })
}

impl Objects {
    /// Whatever this stamp is for it.
    pub async fn account(&self, name: String) -> Result<AccountRecord> {
        check_name(&name).map_err(|_| no_account(&name))?;
        let (asked, request) = (self.host.lease_time(), Request::Get { name, random: random(&self.host) });
        let mut account: AccountRecord = ask(&self.partitions, &register(), None, &request).await?;
        self.partitions.note(account.id, &account.name, account.standing, asked);
        self.partitions.quotas().note(&account, asked);
        if account.standing.role == Role::Secondary {
            account.era = Box::pin(self.era_shown(account.id)).await?.unwrap_or(account.era);
        }
        Ok(account)
    }

    /// A reader must not learn of a new era before it is shown the rows of that era.
    async fn era_shown(&self, account: AccountId) -> Result<Option<u64>> {
        let Some(shown) = replica::shown_in(&self.partitions, account).await? else { return Ok(None) };
        match self.partitions.rows(&[(account.name(), ERA.into())], Some(shown.moment)).await {
            Ok(mut rows) => rows.pop().flatten().as_ref().map_or(Ok(0), from_row).map(Some),
            Err(error) if error.kind == ErrorKind::Expired => Err(ErrorKind::Moved.because(error)),
            Err(error) => Err(error),
        }
    }

    pub async fn account_by_id(&self, account: AccountId) -> Result<Option<AccountRecord>> {
        self.partitions.account_record(account).await
    }

    /// Whether the account has left this stamp and been deleted on another, which does not tell this one.
    pub fn has_ended(&self, account: &AccountRecord) -> bool {
        let locator = self.partitions.locator();
        account.standing.role == Role::Gone
            && locator.known_until().is_some_and(|known| known >= account.standing.epoch)
            && locator.place(&account.name).is_none_or(|place| place.account != account.id)
    }

    /// A page, whatever this stamp is for each. An empty one is the last.
    pub async fn accounts(&self, after: String) -> Result<Vec<AccountRecord>> {
        ask(&self.partitions, &register(), None, &Request::List { after, random: random(&self.host) }).await
    }

    /// Those whose primary this stamp is.
    pub(crate) async fn all_accounts(&self) -> Result<Vec<AccountRecord>> {
        let (mut accounts, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.accounts(after).await?;
            let Some(last) = page.last() else { return Ok(accounts) };
            after = last.name.clone();
            let serves = |own: &AccountRecord| self.partitions.admit_with(own.id, &own.name, &own.standing).is_some();
            accounts.extend(page.into_iter().filter(serves));
        }
    }
}

impl Gated {
    /// Whatever this stamp is for it.
    pub(crate) async fn account_record(&self, account: AccountId) -> Result<Option<AccountRecord>> {
        ask(self, &register(), None, &Request::GetById { account, random: random(self.host()) }).await
    }
}
