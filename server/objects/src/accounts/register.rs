//! The register: the names of the accounts that this stamp knows of, and what it is for each.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, Partitions, RowRange, Transaction};
use wasctl_proto::{Error, ErrorKind, Message, Result};

use super::{AccountId, Request, TABLE};
use crate::encoding::{from_row, key, load, store, to_row};
use crate::roles::{Role, Standing};

/// Sorts before every name.
const ENTRY: u8 = b'#';
const PAGE_ACCOUNTS: usize = 250;

/// What the register has under an account's id. It stays when the account leaves for another stamp.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) standing: Standing,
}

impl Entry {
    pub(crate) async fn find(tx: &mut Transaction, account: AccountId) -> Result<Option<Self>> {
        load(tx, &register(), key(ENTRY, &[account.0])).await
    }

    /// The name passes to the account only from one that is gone, and not to one that is gone itself.
    pub(crate) async fn store(&self, tx: &mut Transaction, account: AccountId) -> Result<()> {
        match find(tx, &self.name).await? {
            Some((holder, _)) if holder == account => {}
            Some(_) if self.standing.role == Role::Gone => {}
            Some((_, entry)) if entry.standing.role != Role::Gone => return Err(exists(&self.name)),
            _ => tx.put(&register(), self.name.clone(), to_row(&account)?),
        }
        store(tx, &register(), key(ENTRY, &[account.0]), self)
    }
}

pub(crate) fn register() -> PartitionName {
    TABLE.name("a")
}

/// The account's name, and what this stamp is for it.
pub(crate) async fn standing(partitions: &Partitions, account: AccountId) -> Result<Option<(String, Standing)>> {
    let entry: Option<Entry> =
        partitions.call(&register(), None, Message::pack(&Request::Standing(account))?).await?.unpack()?;
    Ok(entry.map(|entry| (entry.name, entry.standing)))
}

pub(super) async fn find(tx: &mut Transaction, name: &str) -> Result<Option<(AccountId, Entry)>> {
    let Some(row) = tx.get(&register(), Bytes::copy_from_slice(name.as_bytes())).await? else { return Ok(None) };
    let account = from_row(&row)?;
    Ok(Entry::find(tx, account).await?.map(|entry| (account, entry)))
}

/// The role is read in the same transaction, so this is never after a pause.
pub(crate) async fn find_to_change(tx: &mut Transaction, name: &str) -> Result<(AccountId, Entry)> {
    check_name(name).map_err(|_| no_account(name))?;
    match find(tx, name).await? {
        Some((account, entry)) if entry.standing.is_primary() => Ok((account, entry)),
        Some((_, entry)) if entry.standing.role == Role::Paused => {
            Err(ErrorKind::Busy.because(format_args!("account {name} is paused while it moves to another stamp")))
        }
        _ => Err(no_account(name)),
    }
}

/// A page of the accounts whose names come after this one.
pub(super) async fn page(tx: &mut Transaction, after: &str) -> Result<Vec<(AccountId, Entry)>> {
    let (rows, mut accounts) = (RowRange::default().after(after.as_bytes().max(&[ENTRY + 1])), Vec::new());
    for (_, row) in tx.scan(&register(), rows, PAGE_ACCOUNTS).await?.rows {
        let account = from_row(&row)?;
        accounts.extend(Entry::find(tx, account).await?.map(|entry| (account, entry)));
    }
    Ok(accounts)
}

pub(super) fn strike(tx: &mut Transaction, account: AccountId, name: String) {
    tx.delete(&register(), key(ENTRY, &[account.0]));
    tx.delete(&register(), name);
}

pub fn check_name(name: &str) -> Result<()> {
    if (3..=24).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')) {
        return Ok(());
    }
    Err(ErrorKind::Invalid
        .because(format_args!("{name:?} cannot name an account: use 3 to 24 lower-case letters and digits")))
}

pub(super) fn exists(name: &str) -> Error {
    ErrorKind::Exists.because(format_args!("the account {name:?} exists already"))
}

pub(super) fn no_account(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no account {name:?}"))
}
