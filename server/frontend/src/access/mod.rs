//! Who is calling: the admin, or the [`Holder`] of one of an account's keys.
//!
//! Accounts are cached for a second. A key that the cached account lacks has it fetched again, so a new key works at
//! once, and a call that ends a key waits out the cache before it returns.

mod holder;

use std::sync::Arc;
use std::time::Duration;

use wasctl_objects::{AccountId, AccountRecord, Objects, Role, Standing};
use wasctl_proto::{Credential, ErrorKind, Result, Secret};

pub use self::holder::Holder;
use crate::FrontEnd;
use crate::cached::Cached;
use crate::relay::Errand;

/// For this long after an account is deleted or a key is dropped, a front end may still take the key.
pub(crate) const KEYS_KEPT: Duration = Duration::from_secs(1);
/// An account keeps its name for life.
const NAMES_KEPT: Duration = Duration::from_mins(10);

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
    /// As their primaries have them, where that is another stamp.
    foreign: Cached<String, Arc<AccountRecord>>,
    names: Cached<AccountId, String>,
    /// The numbers of the containers that keys are limited to.
    pub(crate) containers: Cached<(AccountId, String), Option<u64>>,
}

impl Access {
    pub(crate) fn new(admin_key: Secret) -> Self {
        let lifetime = |account: &Arc<AccountRecord>| account.standing.lifetime().min(KEYS_KEPT);
        Self {
            admin_key,
            accounts: Cached::with_lifetimes(lifetime),
            foreign: Cached::new(KEYS_KEPT),
            names: Cached::new(NAMES_KEPT),
            containers: Cached::new(KEYS_KEPT),
        }
    }

    /// What this stamp has of the account, if anything, and if that still exists.
    pub(crate) async fn local(&self, objects: &Objects, name: &str) -> Result<Option<Arc<AccountRecord>>> {
        if let Some(account) = self.accounts.get(name) {
            return Ok(Some(account));
        }
        let fetch = async {
            match objects.account(name.into()).await? {
                account if objects.has_ended(&account) => Err(ErrorKind::NotFound.because("it has been deleted")),
                account => Ok(Arc::new(account)),
            }
        };
        match self.accounts.refresh(name.into(), Box::pin(fetch)).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    pub(crate) fn forget(&self, name: &str) {
        self.accounts.forget(name);
    }
}

impl FrontEnd {
    /// The caller's account, or none for the admin.
    pub(crate) async fn identify(&self, credential: &Credential) -> Result<Option<Holder>> {
        match credential {
            Credential::Account { name, key } => {
                let proven = self.prove(name, |account| Some(Holder::find(account, |own| own == key)?.0)).await;
                proven.map(Some).map_err(|error| match error.kind {
                    ErrorKind::Denied if key.is_named() => error.kind.because(format_args!(
                        "this key of account {name} has been revoked, or the account deleted; ask for a new key"
                    )),
                    _ => error,
                })
            }
            Credential::Admin(key) if *key == self.access.admin_key => Ok(None),
            _ => Err(ErrorKind::Denied
                .because("this is not the stamp's admin key; `wasctl connect --from-node DIR` gets that from a node")),
        }
    }

    /// What `proof` makes of the account. It is `Denied` if that is nothing, or if there is no such account.
    async fn prove<T>(&self, name: &str, proof: impl Fn(&Arc<AccountRecord>) -> Option<T>) -> Result<T> {
        if let Some(proven) = self.access.accounts.get(name).as_ref().and_then(&proof) {
            return Ok(proven);
        }
        Box::pin(self.prove_afresh(name, proof)).await
    }

    async fn prove_afresh<T>(&self, name: &str, proof: impl Fn(&Arc<AccountRecord>) -> Option<T>) -> Result<T> {
        self.access.forget(name);
        let local = self.access.local(&self.objects, name).await?;
        if let Some(proven) = local.as_ref().and_then(&proof) {
            return Ok(proven);
        }
        let standing = local.map(|account| account.standing);
        let may_be_elsewhere = match standing {
            Some(standing) => !standing.holds_latest(),
            None => self.partitions.locator().is_joined().await?,
        };
        if may_be_elsewhere {
            // The keys are the primary's, and the role this stamp's.
            let standing = standing.unwrap_or(Standing::ABSENT);
            let proof =
                |account: Arc<AccountRecord>| proof(&Arc::new(AccountRecord { standing, ..(*account).clone() }));
            if let Some(proven) = self.access.foreign.get(name).and_then(proof) {
                return Ok(proven);
            }
            let fetch = async { self.at_primary(name, Errand::Get, None).await.map(Arc::new) };
            match self.access.foreign.refresh(name.into(), Box::pin(fetch)).await.map(proof) {
                Ok(Some(proven)) => return Ok(proven),
                // A secondary has the keys that it needs while its primary is away.
                Err(error) if error.kind != ErrorKind::NotFound && standing.role != Role::Secondary => {
                    return Err(error);
                }
                _ => {}
            }
        }
        // A stranger does not learn which accounts exist.
        Err(ErrorKind::Denied.because(format_args!("the stamp has no account {name:?} with this key")))
    }
}

/// For the HTTP doors, whose clients sign with a key and do not send it. Each is `Denied` if there is no
/// such account.
impl FrontEnd {
    /// For a request with no credential.
    pub async fn account(&self, name: &str) -> Result<Arc<AccountRecord>> {
        self.prove(name, |account| Some(account.clone())).await
    }

    /// The same, for a name that the account holds among all of the stamp's.
    pub async fn account_by_id(&self, id: AccountId) -> Result<Arc<AccountRecord>> {
        let gone = || ErrorKind::Denied.because("the account has been deleted");
        let fetch = async { Ok(self.objects.account_by_id(id).await?.ok_or_else(gone)?.name) };
        let name = self.access.names.get_or(id, Box::pin(fetch)).await?;
        Some(self.account(&name).await?).filter(|account| account.id == id).ok_or_else(gone)
    }

    /// Who holds the account's key for which `signed` is true.
    pub async fn signer(&self, name: &str, signed: impl Fn(&Secret) -> bool) -> Result<Holder> {
        self.prove(name, |account| Some(Holder::find(account, &signed)?.0)).await
    }

    /// The account's key that a [`Secret::access_key_id`] stands for, and who holds it.
    pub async fn access_key(&self, name: &str, id: &str) -> Result<(Holder, Secret)> {
        let find = |account: &Arc<AccountRecord>| {
            Holder::find(account, |key| key.access_key_id(name) == id).map(|(holder, key)| (holder, key.clone()))
        };
        self.prove(name, find).await
    }
}
