//! The ledger: what each account has used, as the readings of meters that only count up.
//!
//! ```text
//! PartitionName   row                 value
//! "i" id          "up" meter          its present reading
//!                 "ue" meter !time    an earlier one: the last before some minute, hour, or change of terms or prices
//!                 "ul" holder         what a container, a table or a queue held when that was last entered
//!                 "us" table          when the latest levels of that object table were sampled
//!                 "uc"                the time up to which its bills are closed; see `closing`
//! "x"             name 0 !id          the id of an account of that name that was deleted on this stamp, or inherited
//!                 "#" id              nothing: that account was, or is being inherited; see `estates`
//! ```
//!
//! An entry counts at the time that it commits, so no earlier reading ever changes. What was used in a period is the
//! difference of two readings, at a cost that does not grow with its length. An account's rows travel with it, and
//! outlive it.

mod closing;
mod estates;
mod ledger;
mod levels;
mod statements;

use bytes::Bytes;
pub use closing::Closing;
pub use estates::{Estate, EstatePage, Inherited};
pub(crate) use ledger::last_entry;
pub use ledger::{Counted, Subject};
pub(crate) use levels::Unsampled;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use statements::{Consumption, Statement, UsagePage};
use wasctl_billing::Span;
use wasctl_partition::{PartitionName, Partitions, Row, RowRange, Table, Transaction};
use wasctl_proto::{ErrorKind, Message, RequestId, Result, Timestamp};

use self::ledger::Ledger;
use crate::encoding::{from_row, key, store};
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
    Witness(Closing),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Operation {
    Enter(Vec<Counted>),
    Levels { after: Bytes },
    SetLevels { table: Table, sampled: Timestamp, changes: Vec<levels::Change> },
    Usage { span: Span, containers_from: Option<Bytes> },
    Bill { name: String, span: Span, group: Option<String>, is_witnessed: bool },
}

pub(crate) async fn run(tx: &mut Transaction, request: Request) -> Result<Message> {
    let (account, operation) = match request {
        Request::Ledger(account, operation) => (account, operation),
        Request::Deleted { name, before } => return Message::pack(&find_deleted(tx, &name, before).await?),
        Request::Estates(after) => return Message::pack(&estates::list(tx, after).await?),
        Request::ReadEstate { account, from } => return Message::pack(&estates::read(tx, account, from).await?),
        Request::Inherit(estate, page) => return Message::pack(&Box::pin(estates::inherit(tx, estate, page)).await?),
        Request::Witness(closing) => return Message::pack(&Box::pin(closing::witness(tx, closing)).await?),
    };
    let mut ledger = Ledger::open(tx, account).await?;
    match operation {
        Operation::Enter(counts) => Message::pack(&ledger.enter(counts).await?),
        Operation::Levels { after } => Message::pack(&ledger.levels(&after).await?),
        Operation::SetLevels { table, sampled, changes } => {
            Message::pack(&ledger.set_levels(table, sampled, changes).await?)
        }
        Operation::Usage { span, containers_from } => Message::pack(&ledger.usage(span, containers_from).await?),
        Operation::Bill { name, span, group, is_witnessed } => {
            Message::pack(&ledger.bill(&name, span, group, is_witnessed).await?)
        }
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
pub(crate) fn note_deleted(tx: &mut Transaction, account: AccountId, name: &str) -> Result<()> {
    tx.put(&deleted(), key(DELETED, &[account.0]), Row::default());
    store(tx, &deleted(), deleted_key(name, account), &account)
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
    /// For a request that no account's role bears on.
    async fn ask_stamp_wide<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        Box::pin(ask(&self.partitions, &deleted(), None, &accounts::Request::Usage(request))).await
    }

    async fn ask_ledger<T: DeserializeOwned>(
        &self,
        account: AccountId,
        id: Option<RequestId>,
        operation: Operation,
    ) -> Result<T> {
        let request = accounts::Request::Usage(Request::Ledger(account, operation));
        let pass = match self.partitions.admit(account).await {
            // The account's own name is barred here, so the call goes to one that no role bears on. One with an id
            // cannot, as the outcome of an earlier try is under the account's name.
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

    /// Of the accounts of this name that were deleted on this stamp, the last that was made before a time, or else
    /// the last.
    pub async fn deleted_account(&self, name: &str, before: Timestamp) -> Result<Option<AccountId>> {
        self.ask_stamp_wide(Request::Deleted { name: name.into(), before }).await
    }
}
