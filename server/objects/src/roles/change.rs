//! Changes of role. Each step can be repeated, and is refused once a later epoch has been here.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_partition::Transaction;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Backoff, Epoch, ErrorKind, Result};

use super::{Role, SETTLED, Standing, UNSETTLED, Validity};
use crate::accounts::{self, Entry, sessions};
use crate::blobs::operation::{Call, Operation};
use crate::{AccountId, Objects, ask, terms};

/// Clocks may run at rates that differ by one part in this many.
const DRIFT: u32 = 16;
const PAGE_CONTAINERS: usize = 256;
/// How long a new primary tries to claim its containers' names. Its lease may be yet to come.
const CLAIMING_LIMIT: Duration = Duration::from_secs(3);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    name: String,
    account: AccountId,
    epoch: Epoch,
    role: Role,
    forced: bool,
    /// The copies from before the primary began to close have run out.
    has_closed: bool,
}

/// What is left to do before the change is in force.
#[derive(Serialize, Deserialize)]
pub(crate) enum Left {
    Nothing,
    /// Wait out the settled copies, and then make the change again.
    Close,
    WaitOutSettled,
    WaitOutUnsettled,
    ClaimNames,
}

impl Objects {
    /// Returns once no node acts on an earlier role. `forced` says that a new primary lacks changes that the old
    /// one acknowledged.
    pub async fn set_role(&self, name: &str, account: AccountId, epoch: Epoch, role: Role, forced: bool) -> Result<()> {
        let mut change = Change { name: name.into(), account, epoch, role, forced, has_closed: false };
        loop {
            let request = accounts::Request::ChangeRole(change.clone());
            match ask(&self.partitions, &accounts::register(), None, &request).await? {
                Left::Nothing => {}
                Left::Close => {
                    self.wait_out(SETTLED).await;
                    change.has_closed = true;
                    continue;
                }
                Left::WaitOutSettled => self.wait_out(Validity { overrun: Duration::ZERO, ..SETTLED }).await,
                Left::WaitOutUnsettled => self.wait_out(UNSETTLED).await,
                Left::ClaimNames => Box::pin(self.claim_names(name, account)).await,
            }
            // What it last stored on another stamp may not be in its ledger yet.
            self.note_unsampled(account);
            return Ok(());
        }
    }

    async fn wait_out(&self, validity: Validity) {
        let time = validity.lifetime + validity.overrun;
        let end = self.partitions.now().plus(time);
        sleep(time + time / DRIFT).await;
        self.partitions.observe(end);
    }

    /// The register of the containers that strangers may ask for by name alone does not travel.
    async fn claim_names(&self, name: &str, account: AccountId) {
        let mut backoff = Backoff::within(CLAIMING_LIMIT);
        sleep(UNSETTLED.lifetime).await;
        self.partitions.locator().find(name).await;
        while let Err(error) = self.try_to_claim_names(account).await {
            if !backoff.wait().await {
                return tracing::warn!(account = name, %error, "its public buckets can be reached only as ACCOUNT.BUCKET");
            }
        }
    }

    async fn try_to_claim_names(&self, account: AccountId) -> Result<()> {
        let mut next = Some(String::new());
        while let Some(from) = next {
            let page;
            (page, next) = self.containers(account, "", &from, PAGE_CONTAINERS).await?;
            for container in page.into_iter().filter(|container| container.settings.holds_name) {
                self.name_holder(&container.name).await?;
                let operation = Operation::ClaimName;
                let call = Call { container: container.name, key: String::new(), numbers: 0..0, operation };
                self.call_by_key(account, DirectoryId::TOP, None, call, Bytes::new()).await?;
            }
        }
        Ok(())
    }
}

pub(crate) async fn run(tx: &mut Transaction, change: Change) -> Result<Left> {
    let Change { name, account, epoch, role, forced, has_closed } = change;
    let found = Entry::find(tx, account).await?;
    let (is_new, old) = (found.is_none(), found.map_or(Standing::ABSENT, |entry| entry.standing));
    let is_repeated = !is_new && epoch == old.epoch;
    let will_serve = matches!(role, Role::Primary { .. });
    if epoch < old.epoch || is_repeated && role != old.role && (will_serve || !old.is_closing) {
        return Err(ErrorKind::Conflict.because(format_args!("account {name} has been given a later role here")));
    }
    if !old.holds_latest() && role == Role::Paused || is_new && will_serve {
        return Err(ErrorKind::Conflict.because(format_args!("this stamp does not hold the latest of account {name}")));
    }
    let mut new = Standing { epoch, role, is_closing: false, ..old };
    let left = match role {
        Role::Primary { leased } => {
            new.needs_lease = leased;
            if !old.is_primary() {
                new.arrived = tx.timestamp();
            }
            if !old.holds_latest() {
                new.tenure = epoch;
                Box::pin(terms::enlist_arrival(tx, account, &name)).await?;
            }
            if forced && !is_repeated {
                sessions::end_all(tx, account).await?;
                accounts::begin_era(tx, account, epoch).await?;
            }
            match old.holds_latest() {
                false => Left::ClaimNames,
                true if leased && (is_repeated || !old.needs_lease) => Left::WaitOutSettled,
                true => Left::Nothing,
            }
        }
        _ if old.is_primary() && !(has_closed && is_repeated) => {
            new = Standing { epoch, is_closing: true, ..old };
            Left::Close
        }
        _ if old.is_primary() || is_repeated => Left::WaitOutUnsettled,
        // A front end that still takes the stamp for paused would pass on what it reads while rows are discarded.
        _ if old.role == Role::Paused => Left::WaitOutUnsettled,
        _ => Left::Nothing,
    };
    if is_new || new != old {
        Entry { name, standing: new }.store(tx, account).await?;
    }
    Ok(left)
}
