//! The one way from the object layer to an account's procedures.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use wasctl_host::Host;
use wasctl_partition::{OUTCOME_LIFETIME, PartitionName, Partitions};
use wasctl_proto::{Backoff, Epoch, Error, ErrorKind, Message, RequestId, Result, Timestamp};

use super::{Locator, Role, Standing};
use crate::quotas::Quotas;
use crate::terms::Hearsay;
use crate::{AccountId, accounts, replica};

const MAX_COPIES: usize = 1 << 16;
/// How long a change that has been made waits for a lease that has lapsed.
const LEASE_WAIT: Duration = Duration::from_secs(5);
/// How often a read of a secondary starts again because its moment has been let go.
const MOMENT_TRIES: usize = 3;

/// [`Partitions`], whose calls check the role of the account that they are about. It is a cheap handle.
#[derive(Clone)]
pub struct Gated(Arc<Shared>);

struct Shared {
    host: Host,
    partitions: Partitions,
    locator: Arc<dyn Locator>,
    copies: RwLock<BTreeMap<AccountId, Known>>,
    hearsay: Hearsay,
    quotas: Quotas,
}

/// A copy of an account's role.
#[derive(Clone)]
struct Known {
    name: Arc<str>,
    standing: Standing,
    /// By the lease clock.
    until: Duration,
}

/// Says that the stamp was the account's primary when some work began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    account: AccountId,
    pub(crate) tenure: Epoch,
}

impl Deref for Gated {
    type Target = Partitions;

    fn deref(&self) -> &Partitions {
        &self.0.partitions
    }
}

impl Gated {
    pub fn new(host: &Host, partitions: Partitions, locator: Arc<dyn Locator>) -> Self {
        Self(Arc::new(Shared {
            host: host.clone(),
            partitions,
            locator,
            copies: RwLock::default(),
            hearsay: Hearsay::default(),
            quotas: Quotas::default(),
        }))
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn quotas(&self) -> &Quotas {
        &self.0.quotas
    }

    pub(crate) fn hearsay(&self) -> &Hearsay {
        &self.0.hearsay
    }

    pub fn locator(&self) -> &dyn Locator {
        &*self.0.locator
    }

    /// As [`Partitions::call`]. On a secondary, a call with no id reads the moment that it shows.
    ///
    /// `Moved` means that nothing was done. `Fenced` means that the stamp stopped being the primary while a change
    /// was under way, and that only the new primary knows whether the change is kept.
    pub async fn call(&self, name: &PartitionName, id: Option<RequestId>, request: Message) -> Result<Message> {
        let Some(account) = AccountId::owning(name) else { return self.0.partitions.call(name, id, request).await };
        let known = self.known(account).await?;
        if known.standing.role == Role::Secondary && id.is_none() {
            return Box::pin(self.read_secondary(account, name, request)).await;
        }
        let pass = self.pass(account, &known)?;
        if id.is_some_and(|id| id.issued.plus(OUTCOME_LIFETIME) < known.standing.arrived) {
            return Err(
                ErrorKind::Expired.because("the request is too old to know whether another stamp carried it out")
            );
        }
        let outcome = self.0.partitions.call(name, id, request).await;
        match self.confirm(pass).await {
            Ok(()) => outcome,
            Err(error) if id.is_none() || outcome.as_ref().is_err_and(|own| own.kind == ErrorKind::Busy) => Err(error),
            Err(_) => Box::pin(self.await_lease(pass)).await.and(outcome),
        }
    }

    /// As [`Partitions::call_at`]. A moment that is kept can be read on a secondary too.
    pub async fn call_at(&self, name: &PartitionName, at: Timestamp, request: Message) -> Result<Message> {
        let pass = match AccountId::owning(name) {
            Some(account) => match self.known(account).await? {
                known if known.standing.role == Role::Secondary => None,
                known => Some(self.pass(account, &known)?),
            },
            None => None,
        };
        let outcome = self.0.partitions.call_at(name, at, request).await;
        match pass {
            Some(pass) => self.confirm(pass).await.and(outcome),
            None => outcome,
        }
    }

    /// Whether background work may change the account. It may free what a deleted one has left.
    pub async fn is_primary(&self, account: AccountId) -> Result<bool> {
        Ok(self.pass(account, &self.known(account).await?).is_ok())
    }

    /// Fails unless the stamp is the account's primary.
    pub async fn admit(&self, account: AccountId) -> Result<Pass> {
        self.pass(account, &self.known(account).await?)
    }

    /// Fails unless what was done since [`Gated::admit`] may be told to a client. A pause is no obstacle: whatever
    /// has been committed is in its last round.
    pub async fn confirm(&self, pass: Pass) -> Result<()> {
        let known = self.known(pass.account).await?;
        if !known.standing.holds_latest() || known.standing.tenure != pass.tenure {
            return Err(not_primary(&known));
        }
        self.require_lease(&known)
    }

    /// As [`Gated::admit`], from a copy that the caller has and that has not run out.
    pub fn admit_with(&self, account: AccountId, name: &str, standing: &Standing) -> Option<Pass> {
        (standing.is_primary() && (!standing.needs_lease || self.0.locator.holds_lease(name)))
            .then_some(Pass { account, tenure: standing.tenure })
    }

    /// When the stamp last began to serve the account. A time from before may be of another stamp's.
    pub(crate) async fn arrival(&self, account: AccountId) -> Result<Timestamp> {
        Ok(self.known(account).await?.standing.arrived)
    }

    /// How long a change of the account may still take to commit. None if no role can change.
    pub(crate) async fn time_to_commit(&self, account: AccountId) -> Result<Option<Duration>> {
        loop {
            let known = self.known(account).await?;
            self.pass(account, &known)?;
            if known.standing.epoch == Epoch(0) && self.0.locator.stamps().is_empty() {
                return Ok(None);
            }
            let end = known.until + known.standing.validity().overrun;
            if let Some(left) = end.checked_sub(self.0.host.lease_time()) {
                return Ok(Some(left));
            }
        }
    }

    /// Keeps a copy that was asked for at `asked`, by the lease clock.
    pub(crate) fn note(&self, account: AccountId, name: &str, standing: Standing, asked: Duration) {
        self.keep(account, Known { name: name.into(), standing, until: asked + standing.lifetime() });
    }

    fn keep(&self, account: AccountId, known: Known) {
        let mut copies = self.0.copies.write();
        if copies.len() >= MAX_COPIES {
            copies.clear();
        }
        if copies.get(&account).is_none_or(|kept| kept.standing.epoch <= known.standing.epoch || known.name.is_empty())
        {
            copies.insert(account, known);
        }
    }

    /// The role as it was at some time since this was called, or not long enough before for a change to be in force.
    async fn known(&self, account: AccountId) -> Result<Known> {
        let now = self.0.host.lease_time();
        if let Some(known) = self.0.copies.read().get(&account).filter(|known| known.until > now) {
            return Ok(known.clone());
        }
        let found = Box::pin(accounts::standing(&self.0.partitions, account)).await?;
        // Only a primary deletes an account, and no other stamp takes up what it leaves.
        let last = self.0.copies.read().get(&account).map_or(Epoch(0), |known| known.standing.tenure);
        let (name, standing) = found.unwrap_or((String::new(), Standing { tenure: last, ..Standing::FIRST }));
        let known = Known { name: name.into(), standing, until: now + standing.lifetime() };
        self.keep(account, known.clone());
        Ok(known)
    }

    fn pass(&self, account: AccountId, known: &Known) -> Result<Pass> {
        if !known.standing.is_primary() {
            return Err(not_primary(known));
        }
        self.require_lease(known).map(|()| Pass { account, tenure: known.standing.tenure })
    }

    fn require_lease(&self, known: &Known) -> Result<()> {
        if !known.standing.needs_lease || self.0.locator.holds_lease(&known.name) {
            return Ok(());
        }
        Err(ErrorKind::Moved.because(format_args!(
            "this stamp has not heard from the location service that it is still the primary of account {}",
            known.name
        )))
    }

    async fn await_lease(&self, pass: Pass) -> Result<()> {
        let mut backoff = Backoff::within(LEASE_WAIT);
        while self.known(pass.account).await.is_ok_and(|known| known.standing.is_primary()) && backoff.wait().await {
            if self.confirm(pass).await.is_ok() {
                return Ok(());
            }
        }
        Err(ErrorKind::Fenced.because(
            "this stamp stopped being the account's primary during the change, which may or may not have been kept; look before you repeat it",
        ))
    }

    async fn read_secondary(&self, account: AccountId, name: &PartitionName, request: Message) -> Result<Message> {
        for _ in 0..MOMENT_TRIES {
            let shown = replica::shown_in(&self.0.partitions, account).await?.ok_or_else(|| {
                ErrorKind::Moved.because("this secondary is still being filled; see `wasctl account show`")
            })?;
            match self.0.partitions.call_at(name, shown.moment, request.clone()).await {
                Err(error) if error.kind == ErrorKind::Expired => {}
                outcome => return outcome,
            }
        }
        Err(ErrorKind::Busy.because("the secondary moves on faster than it can be read"))
    }
}

fn not_primary(known: &Known) -> Error {
    let name = &known.name;
    match known.standing.role {
        Role::Paused => {
            ErrorKind::Moved.because(format_args!("account {name} is paused while it moves to another stamp"))
        }
        _ => ErrorKind::Moved.because(format_args!("this stamp is no longer the primary of account {name}")),
    }
}
