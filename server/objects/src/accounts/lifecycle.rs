//! Makes and deletes accounts. Each is one transaction over all four tables, and what a deleted account held is left to
//! the reaper and the sweeper.

use wasctl_partition::Transaction;
use wasctl_proto::{ErrorKind, RequestId, Result};

use super::keys::{self, Random, random};
use super::numbers::{ERA, NEXT_NUMBER};
use super::record::{AccountRecord, describe};
use super::register::{Entry, check_name, exists, find_to_change, register, strike};
use super::{AccountId, Request, sessions};
use crate::encoding::store;
use crate::roles::Standing;
use crate::{Objects, ask, collections, files, terms, usage};

impl Objects {
    pub async fn create_account(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        check_name(&name)?;
        ask(&self.partitions, &register(), Some(id), &Request::Create { name, id: None, random: random(&self.host) })
            .await
    }

    /// Yields the account as it is if it has that id already.
    pub async fn create_account_as(&self, name: String, id: AccountId) -> Result<AccountRecord> {
        check_name(&name)?;
        ask(&self.partitions, &register(), None, &Request::Create { name, id: Some(id), random: random(&self.host) })
            .await
    }

    pub async fn delete_account(&self, id: RequestId, name: String, with_contents: bool) -> Result<()> {
        if with_contents
            && let Ok(account) = self.account(name.clone()).await
            && account.standing.is_primary()
        {
            self.survey(account.id, None).await;
        }
        ask(&self.partitions, &register(), Some(id), &Request::Delete { name, with_contents }).await
    }
}

pub(super) async fn create(
    tx: &mut Transaction,
    name: String,
    id: Option<AccountId>,
    random: Random,
) -> Result<AccountRecord> {
    let now = tx.timestamp();
    let account = id.unwrap_or(AccountId(now.0));
    if let Some(entry) = Entry::find(tx, account).await? {
        return if entry.name == name { describe(tx, account, entry, random).await } else { Err(exists(&entry.name)) };
    }
    let entry = Entry { name, standing: Standing::FIRST };
    entry.store(tx, account).await?;
    store(tx, &account.name(), keys::PAIR, &keys::new_pair(account, random))?;
    store(tx, &account.name(), NEXT_NUMBER, &1_u64)?;
    files::create_top(tx, account, now).await?;
    describe(tx, account, entry, random).await
}

pub(super) async fn delete(tx: &mut Transaction, name: String, with_contents: bool) -> Result<()> {
    let (account, _) = find_to_change(tx, &name).await?;
    if !with_contents && files::has_containers(tx, account).await? {
        return Err(ErrorKind::NotEmpty.because(format_args!("the account {name:?} still has containers")));
    }
    Box::pin(files::require_unprotected(tx, account)).await?;
    files::remove_top(tx, account).await?;
    collections::abandon(tx, account, with_contents).await?;
    sessions::end_all(tx, account).await?;
    terms::end(tx, account).await?;
    usage::note_deleted(tx, account, &name)?;
    for row in [ERA, keys::PAIR, keys::NAMED, NEXT_NUMBER] {
        tx.delete(&account.name(), row);
    }
    strike(tx, account, name);
    Ok(())
}
