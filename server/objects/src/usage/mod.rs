//! The ledger: what each account has used, as the readings of meters that only count up.
//!
//! ```text
//! PartitionName   row                 value
//! "i" id          "up" meter          its present reading
//!                 "ue" meter !time    an earlier one: the last before some minute, hour, or change of terms or prices
//!                 "ul" holder         what a container, a table or a queue held when that was last entered
//!                 "us"                when the latest levels were sampled
//! "x"             name 0 !id          the id of an account of that name that was deleted on this stamp, or inherited
//!                 "#" id              nothing: that account was, or is being inherited; see `estates`
//! ```
//!
//! An entry counts at the time that it commits, so no earlier reading ever changes. What was used in a period is the
//! difference of two readings, at a cost that does not grow with its length. An account's rows travel with it, and
//! outlive it.

mod estates;
mod ledger;
mod levels;
mod statements;

use bytes::Bytes;
pub use estates::{Estate, EstatePage, Inherited};
pub(crate) use ledger::last_entry;
pub use ledger::{Counted, Subject};
pub use levels::Sampled;
pub(crate) use levels::Unsampled;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use statements::{Consumption, Statement, UsagePage};
use wasctl_billing::Span;
use wasctl_partition::{PartitionName, Partitions, Row, RowRange, Transaction};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Timestamp};

use self::ledger::Ledger;
use crate::encoding::{from_row, key, to_row};
use crate::{AccountId, Objects, accounts, ask};

/// Sorts before every name.
const DELETED: u8 = b'#';

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Ledger(AccountId, Operation),
    Deleted { name: String, before: Timestamp },
    Estates(Option<Estate>),
    ReadEstate { account: AccountId, from: Bytes },
    Inherit(Estate, EstatePage),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Operation {
    Enter(Vec<Counted>),
    Levels { after: Bytes },
    SetLevels { sampled: Timestamp, changes: Vec<levels::Change> },
    Usage { span: Span, containers_from: Option<Bytes> },
    Bill { name: String, span: Span, group: Option<String> },
}

pub(crate) async fn run(tx: &mut Transaction, request: Request) -> Result<Message> {
    let (account, operation) = match request {
        Request::Ledger(account, operation) => (account, operation),
        Request::Deleted { name, before } => return Message::pack(&find_deleted(tx, &name, before).await?),
        Request::Estates(after) => return Message::pack(&estates::list(tx, after).await?),
        Request::ReadEstate { account, from } => return Message::pack(&estates::read(tx, account, from).await?),
        Request::Inherit(estate, page) => return Message::pack(&Box::pin(estates::inherit(tx, estate, page)).await?),
    };
    let mut ledger = Ledger::open(tx, account).await?;
    match operation {
        Operation::Enter(counts) => Message::pack(&ledger.enter(counts).await?),
        Operation::Levels { after } => Message::pack(&ledger.levels(&after).await?),
        Operation::SetLevels { sampled, changes } => Message::pack(&ledger.set_levels(sampled, changes).await?),
        Operation::Usage { span, containers_from } => Message::pack(&ledger.usage(span, containers_from).await?),
        Operation::Bill { name, span, group } => Message::pack(&ledger.bill(&name, span, group).await?),
    }
}

fn deleted() -> PartitionName {
    accounts::TABLE.name("x")
}

/// The latest comes first.
fn deleted_key(name: &str, account: AccountId) -> Vec<u8> {
    [name.as_bytes(), &[0], &(!account.0).to_be_bytes()].concat()
}

/// Lets the ledger of an account that is being deleted still be found by its name.
pub(crate) fn close(tx: &mut Transaction, account: AccountId, name: &str) -> Result<()> {
    tx.put(&deleted(), key(DELETED, &[account.0]), Row::default());
    to_row(&account).map(|row| tx.put(&deleted(), deleted_key(name, account), row))
}

/// If so, this stamp keeps what is left of it in the Account table, whatever role it is given afterwards.
pub async fn was_deleted_here(partitions: &Partitions, account: AccountId) -> Result<bool> {
    Ok(partitions.rows(&[(deleted(), key(DELETED, &[account.0]))], None).await?.pop().flatten().is_some())
}

async fn find_deleted(tx: &mut Transaction, name: &str, before: Timestamp) -> Result<Option<AccountId>> {
    let all = RowRange::with_prefix(format!("{name}\0"));
    for rows in [all.clone().after(&deleted_key(name, AccountId(before.0))), all] {
        if let Some((_, row)) = tx.scan(&deleted(), rows, 1).await?.rows.first() {
            return from_row(row).map(Some);
        }
    }
    Ok(None)
}

/// Those that take an account's id are `Moved` on a stamp that is not its primary, and `NotFound` on one that knows
/// nothing of it. The stamp on which an account was deleted goes on answering for it.
impl Objects {
    async fn ask_ledger<T: DeserializeOwned>(
        &self,
        account: AccountId,
        id: Option<RequestId>,
        operation: Operation,
    ) -> Result<T> {
        let request = accounts::Request::Usage(Request::Ledger(account, operation));
        let pass = match self.partitions.admit(account).await {
            // No role stands in the way of another name. A batch cannot go there, as its outcome may be under this one.
            Err(error)
                if error.kind == ErrorKind::Moved
                    && id.is_none()
                    && Box::pin(was_deleted_here(&self.partitions, account)).await? =>
            {
                return Box::pin(ask(&self.partitions, &deleted(), None, &request)).await;
            }
            admitted => admitted?,
        };
        let answer = Box::pin(ask(&self.partitions, &account.name(), id, &request)).await;
        // Without an id it may have gone to a stamp that has just become a secondary.
        if id.is_some() { answer } else { self.partitions.confirm(pass).await.and(answer) }
    }

    /// Adds requests to the ledger, once for each `id`, on whichever stamp it is tried.
    pub async fn enter_usage(&self, account: AccountId, id: RequestId, mut counts: Vec<Counted>) -> Result<()> {
        self.partitions.admit(account).await?;
        self.name_containers(account, counts.iter_mut().map(|counted| &mut counted.subject).collect()).await?;
        self.ask_ledger(account, Some(id), Operation::Enter(counts)).await
    }

    /// With a page of its containers, tables and queues, if `containers_from` is empty or a page's `next`.
    pub async fn usage(&self, account: AccountId, span: Span, containers_from: Option<Bytes>) -> Result<UsagePage> {
        self.ask_ledger(account, None, Operation::Usage { span, containers_from }).await
    }

    /// All of the account's lines, or those for which `group` pays.
    pub async fn bill(&self, account: AccountId, name: &str, span: Span, group: Option<String>) -> Result<Statement> {
        self.ask_ledger(account, None, Operation::Bill { name: name.into(), span, group }).await
    }

    /// Of the accounts of this name that were deleted on this stamp, the last that was made before a time, or else
    /// the last.
    pub async fn deleted_account(&self, name: &str, before: Timestamp) -> Result<Option<AccountId>> {
        let request = accounts::Request::Usage(Request::Deleted { name: name.into(), before });
        Box::pin(ask(&self.partitions, &deleted(), None, &request)).await
    }
}
