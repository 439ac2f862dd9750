//! An account's keys: its own pair, and named ones, which may allow less. They travel with it.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use wasctl_host::Host;
use wasctl_partition::Transaction;
use wasctl_proto::{ErrorKind, RequestId, Result, Secret, Timestamp};

use super::{AccountId, AccountRecord, Request};
use crate::encoding::{load, store};
use crate::{Objects, files};

pub(super) const PAIR: &str = "k";
pub(super) const NAMED: &str = "K";
/// A signature of Azure's does not say which key made it, so it is tried with each.
const MAX_KEYS: usize = 100;
const MAX_NAME_BYTES: usize = 63;

#[derive(Debug, Serialize, Deserialize)]
pub struct NamedKey {
    pub name: String,
    pub secret: Secret,
    pub created: Timestamp,
    pub read_only: bool,
    /// It reaches whichever container has this name, and nothing else.
    pub container: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum KeyChange {
    Create { name: String, read_only: bool, container: Option<String> },
    Revoke { name: String },
}

/// Enough for a pair of keys. A request brings it, since a procedure has no randomness of its own.
pub(crate) type Random = [[u8; 32]; 2];

pub(super) fn random(host: &Host) -> Random {
    host.random(|rng| rng.random())
}

impl Objects {
    /// Puts a new key first, and drops the older of the two.
    pub async fn rotate_account_key(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        self.change_account(&name, Some(id), Request::Rotate { name: name.clone(), random: random(&self.host) }).await
    }

    pub async fn change_named_keys(&self, id: RequestId, account: String, change: KeyChange) -> Result<AccountRecord> {
        if let KeyChange::Create { name, container, .. } = &change {
            check_name(name)?;
            container.iter().try_for_each(|container| files::check_container_name(container.as_bytes()))?;
        }
        let request = Request::ChangeKeys { name: account.clone(), change, random: random(&self.host) };
        self.change_account(&account, Some(id), request).await
    }
}

pub(super) fn new_pair(account: AccountId, random: Random) -> [Secret; 2] {
    random.map(|random| Secret::for_account(account.0, random))
}

/// A secondary that lacks the row so far gives keys that nobody holds.
pub(super) async fn pair(tx: &mut Transaction, account: AccountId, random: Random) -> Result<[Secret; 2]> {
    Ok(load(tx, &account.name(), PAIR).await?.unwrap_or_else(|| new_pair(account, random)))
}

pub(super) fn rotate(tx: &mut Transaction, mut account: AccountRecord, random: [u8; 32]) -> Result<AccountRecord> {
    account.keys = [Secret::for_account(account.id.0, random), account.keys[0].clone()];
    store(tx, &account.id.name(), PAIR, &account.keys).map(|()| account)
}

/// In the order of their names.
pub(super) async fn named(tx: &mut Transaction, account: AccountId) -> Result<Vec<Arc<NamedKey>>> {
    load(tx, &account.name(), NAMED).await.map(Option::unwrap_or_default)
}

pub(super) fn change_named(
    tx: &mut Transaction,
    mut account: AccountRecord,
    change: KeyChange,
    random: [u8; 32],
) -> Result<AccountRecord> {
    let (owner, keys) = (&account.name, &mut account.named_keys);
    let (KeyChange::Create { name, .. } | KeyChange::Revoke { name }) = &change;
    match (keys.binary_search_by(|key| key.name.cmp(name)), change) {
        (Ok(_), KeyChange::Create { name, .. }) => {
            return Err(ErrorKind::Exists.because(format_args!(
                "account {owner} has a key {name:?} already; revoke it, or choose another name"
            )));
        }
        (Err(_), KeyChange::Create { .. }) if keys.len() >= MAX_KEYS => {
            return Err(
                ErrorKind::TooLarge.because(format_args!("an account has at most {MAX_KEYS} named keys; revoke some"))
            );
        }
        (Err(place), KeyChange::Create { name, read_only, container }) => {
            let secret = Secret::named(account.id.0, random, read_only);
            keys.insert(place, NamedKey { name, secret, created: tx.timestamp(), read_only, container }.into());
        }
        (Ok(place), KeyChange::Revoke { .. }) => drop(keys.remove(place)),
        (Err(_), KeyChange::Revoke { name }) => {
            return Err(ErrorKind::NotFound.because(format_args!(
                "account {owner} has no key {name:?}; see `wasctl account keys {owner} --list`"
            )));
        }
    }
    store(tx, &account.id.name(), NAMED, keys)?;
    Ok(account)
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed) && !name.starts_with('-') {
        return Ok(());
    }
    Err(ErrorKind::Invalid.because(format_args!(
        "{name:?} cannot name a key: use up to {MAX_NAME_BYTES} lower-case letters, digits and hyphens"
    )))
}
