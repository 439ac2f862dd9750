//! An account's further keys, which may allow less than its own two. They are one row, which travels with it.

use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use wasctl_partition::Transaction;
use wasctl_proto::{ErrorKind, RequestId, Result, Secret, Timestamp};

use crate::accounts::{self, register};
use crate::encoding::{from_row, to_row};
use crate::{AccountId, AccountRecord, Objects, ask, files};

pub(crate) const ROW: &str = "K";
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

impl Objects {
    pub async fn change_named_keys(&self, id: RequestId, account: String, change: KeyChange) -> Result<AccountRecord> {
        if let KeyChange::Create { name, container, .. } = &change {
            check_name(name)?;
            container.iter().try_for_each(|container| files::check_container_name(container.as_bytes()))?;
        }
        let pass = self.partitions.admit(self.account(account.clone()).await?.id).await?;
        let request =
            accounts::Request::ChangeKeys { name: account, change, random: self.host.random(|rng| rng.random()) };
        let changed = ask(&self.partitions, &register(), Some(id), &request).await;
        self.partitions.confirm(pass).await.and(changed)
    }
}

/// In the order of their names.
pub(crate) async fn all(tx: &mut Transaction, account: AccountId) -> Result<Vec<Arc<NamedKey>>> {
    tx.get(&account.name(), ROW).await?.as_ref().map_or(Ok(Vec::new()), from_row)
}

pub(crate) fn change(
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
    tx.put(&account.id.name(), ROW, to_row(keys)?);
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
