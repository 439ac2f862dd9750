//! Who is calling.

use std::time::Duration;

use wasctl_objects::{AccountId, Objects};
use wasctl_proto::{Credential, ErrorKind, Result, Secret};

use crate::cached::Cached;

/// For this long after an account is deleted, a front end may still take its key.
const KEYS_KEPT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Identity {
    Admin,
    Account(AccountId),
}

impl Identity {
    pub(crate) fn account(self) -> Result<AccountId> {
        match self {
            Self::Account(account) => Ok(account),
            Self::Admin => Err(ErrorKind::Denied.because("this call needs the key of an account")),
        }
    }

    pub(crate) fn require_admin(self) -> Result<()> {
        match self {
            Self::Admin => Ok(()),
            Self::Account(_) => Err(ErrorKind::Denied.because("this call needs the stamp's admin credential")),
        }
    }
}

pub(crate) struct Access {
    admin_key: Secret,
    keys: Cached<String, (AccountId, Secret)>,
}

impl Access {
    pub(crate) fn new(admin_key: Secret) -> Self {
        Self { admin_key, keys: Cached::new(KEYS_KEPT) }
    }

    pub(crate) async fn identify(&self, objects: &Objects, credential: &Credential) -> Result<Identity> {
        let (name, key) = match credential {
            Credential::Account { name, key } => (name, key),
            Credential::Admin(key) if *key == self.admin_key => return Ok(Identity::Admin),
            _ => {
                return Err(ErrorKind::Denied.because(
                    "this is not the stamp's admin key; `wasctl connect --from-node DIR` gets that from a node",
                ));
            }
        };
        if let Some((account, _)) = self.keys.get(name).filter(|(_, known)| known == key) {
            return Ok(Identity::Account(account));
        }
        let fetch = async { objects.account(name.clone()).await.map(|account| (account.id, account.key)) };
        match self.keys.refresh(name.clone(), fetch).await {
            Ok((account, known)) if known == *key => Ok(Identity::Account(account)),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            // A stranger does not learn which accounts exist.
            _ => Err(ErrorKind::Denied.because(format_args!("the stamp has no account {name:?} with this key"))),
        }
    }
}
