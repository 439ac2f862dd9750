//! Who is calling.

use std::sync::Arc;
use std::time::Duration;

use wasctl_objects::{AccountId, AccountRecord, Objects};
use wasctl_proto::{Credential, ErrorKind, Result, Secret};

use crate::FrontEnd;
use crate::cached::Cached;

/// For this long after an account is deleted or a key is dropped, a front end may still take the key.
pub(crate) const KEYS_KEPT: Duration = Duration::from_secs(1);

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
    accounts: Cached<String, Arc<AccountRecord>>,
}

impl Access {
    pub(crate) fn new(admin_key: Secret) -> Self {
        Self { admin_key, accounts: Cached::new(KEYS_KEPT) }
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
        let holds_key = |account: &Arc<AccountRecord>| account.keys.contains(key).then_some(account.id);
        self.prove(objects, name, holds_key).await.map(Identity::Account)
    }

    /// What `proof` makes of the account. A cached account that it rejects is fetched again, so a new key
    /// works at once.
    async fn prove<T>(
        &self,
        objects: &Objects,
        name: &str,
        proof: impl Fn(&Arc<AccountRecord>) -> Option<T>,
    ) -> Result<T> {
        if let Some(proven) = self.accounts.get(name).as_ref().and_then(&proof) {
            return Ok(proven);
        }
        let fetch = async { objects.account(name.into()).await.map(Arc::new) };
        match self.accounts.refresh(name.into(), fetch).await.map(|account| proof(&account)) {
            Ok(Some(proven)) => Ok(proven),
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            // A stranger does not learn which accounts exist.
            _ => Err(ErrorKind::Denied.because(format_args!("the stamp has no account {name:?} with this key"))),
        }
    }
}

/// For the HTTP doors, whose clients sign with a key and do not send it. Each is `Denied` if there is no
/// such account.
impl FrontEnd {
    /// For a request with no credential.
    pub async fn account(&self, name: &str) -> Result<Arc<AccountRecord>> {
        self.access.prove(&self.objects, name, |account| Some(account.clone())).await
    }

    /// The account, if `signed` holds for one of its keys.
    pub async fn signer(&self, name: &str, signed: impl Fn(&Secret) -> bool) -> Result<AccountId> {
        self.access.prove(&self.objects, name, |account| account.keys.iter().any(&signed).then_some(account.id)).await
    }

    /// The account and the key that a [`Secret::access_key_id`] stands for.
    pub async fn access_key(&self, id: &str) -> Result<(Arc<AccountRecord>, Secret)> {
        let name = id.split_once('-').map_or(id, |(name, _)| name);
        let find = |account: &Arc<AccountRecord>| {
            account.keys.iter().find(|key| key.access_key_id(name) == id).map(|key| (account.clone(), key.clone()))
        };
        self.access.prove(&self.objects, name, find).await
    }
}
