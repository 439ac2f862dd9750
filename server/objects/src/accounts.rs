//! The Account table.
//!
//! ```text
//! PartitionName   row          value
//! "a"             name         the account's id and keys
//! "i" id          "n"          the next inode number
//!                 "s" session  see `sessions`
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, Procedure, RowRange, Table, Transaction};
use wasctl_proto::front::NUMBER_BITS;
use wasctl_proto::{Error, ErrorKind, Message, RequestId, Result, Secret, Timestamp};

use crate::encoding::{from_row, key, to_row};
use crate::{Objects, ask, collections, files, sessions};

pub(crate) const TABLE: Table = Table::new("account");
const NEXT_NUMBER: &str = "n";
const PAGE_ACCOUNTS: usize = 1000;
/// How many inode numbers a front end takes at a time.
const NUMBERS_RESERVED: u64 = 1 << 14;
const ACCOUNTS_WITH_NUMBERS: usize = 1 << 16;

/// Never used again, so a new account of an old name starts empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccountId(pub(crate) u64);

impl AccountId {
    /// Where the account's own state is.
    pub(crate) fn name(self) -> PartitionName {
        TABLE.name(key(b'i', &[self.0]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountRecord {
    pub name: String,
    pub id: AccountId,
    /// The newer one first.
    pub keys: [Secret; 2],
    pub created: Timestamp,
}

fn register() -> PartitionName {
    TABLE.name("a")
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Create { name: String, random: [[u8; 32]; 2] },
    Rotate { name: String, random: [u8; 32] },
    Get { name: String },
    List { after: String },
    Delete { name: String, with_contents: bool },
    ReserveNumbers { account: AccountId, count: u64 },
    Session(AccountId, sessions::Request),
}

impl Objects {
    pub async fn create_account(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        check_name(&name)?;
        let random = self.host.random(|rng| rng.random());
        ask(&self.partitions, &register(), Some(id), &Request::Create { name, random }).await
    }

    /// Puts a new key first, and drops the older of the two.
    pub async fn rotate_account_key(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        check_name(&name).map_err(|_| no_account(&name))?;
        let random = self.host.random(|rng| rng.random());
        ask(&self.partitions, &register(), Some(id), &Request::Rotate { name, random }).await
    }

    pub async fn account(&self, name: String) -> Result<AccountRecord> {
        check_name(&name).map_err(|_| no_account(&name))?;
        ask(&self.partitions, &register(), None, &Request::Get { name }).await
    }

    pub async fn accounts(&self, after: String) -> Result<Vec<AccountRecord>> {
        ask(&self.partitions, &register(), None, &Request::List { after }).await
    }

    pub(crate) async fn all_accounts(&self) -> Result<Vec<AccountRecord>> {
        let mut accounts = Vec::<AccountRecord>::new();
        loop {
            let page = self.accounts(accounts.last().map(|last| last.name.clone()).unwrap_or_default()).await?;
            if page.is_empty() {
                return Ok(accounts);
            }
            accounts.extend(page);
        }
    }

    pub async fn delete_account(&self, id: RequestId, name: String, with_contents: bool) -> Result<()> {
        ask(&self.partitions, &register(), Some(id), &Request::Delete { name, with_contents }).await
    }

    /// Inode numbers that nobody else has had or will get.
    pub(crate) async fn take_numbers(&self, account: AccountId, count: u64) -> Result<Range<u64>> {
        if count == 0 {
            return Ok(0..0);
        }
        if let Some(taken) = self.numbers.take(account, count) {
            return Ok(taken);
        }
        let request = Request::ReserveNumbers { account, count: count + NUMBERS_RESERVED };
        let reserved: Range<u64> = ask(&self.partitions, &account.name(), None, &request).await?;
        self.numbers.keep(account, reserved.start + count..reserved.end);
        Ok(reserved.start..reserved.start + count)
    }
}

/// The inode numbers that this node has reserved and not yet used. Losing them costs nothing.
#[derive(Default)]
pub(crate) struct Numbers(Mutex<BTreeMap<AccountId, Range<u64>>>);

impl Numbers {
    fn take(&self, account: AccountId, count: u64) -> Option<Range<u64>> {
        let mut accounts = self.0.lock();
        let left = accounts.get_mut(&account).filter(|left| left.end - left.start >= count)?;
        left.start += count;
        Some(left.start - count..left.start)
    }

    fn keep(&self, account: AccountId, numbers: Range<u64>) {
        let mut accounts = self.0.lock();
        if accounts.len() >= ACCOUNTS_WITH_NUMBERS {
            accounts.pop_first();
        }
        accounts.insert(account, numbers);
    }
}

pub(crate) struct AccountProcedure;

#[async_trait]
impl Procedure for AccountProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        match request.unpack()? {
            Request::Create { name, random } => Message::pack(&create(tx, name, random).await?),
            Request::Rotate { name, random } => Message::pack(&rotate(tx, name, random).await?),
            Request::Get { name } => Message::pack(&get(tx, &name).await?.ok_or_else(|| no_account(&name))?),
            Request::List { after } => {
                let page = tx.scan(&register(), RowRange::default().after(after.as_bytes()), PAGE_ACCOUNTS).await?;
                Message::pack(&page.rows.iter().map(|(_, row)| from_row(row)).collect::<Result<Vec<AccountRecord>>>()?)
            }
            Request::Delete { name, with_contents } => Message::pack(&delete(tx, name, with_contents).await?),
            Request::ReserveNumbers { account, count } => Message::pack(&reserve(tx, account, count).await?),
            Request::Session(account, request) => sessions::run(tx, account, request).await,
        }
    }
}

async fn get(tx: &mut Transaction, name: &str) -> Result<Option<AccountRecord>> {
    tx.get(&register(), Bytes::copy_from_slice(name.as_bytes())).await?.as_ref().map(from_row).transpose()
}

async fn create(tx: &mut Transaction, name: String, random: [[u8; 32]; 2]) -> Result<AccountRecord> {
    if get(tx, &name).await?.is_some() {
        return Err(ErrorKind::Exists.because(format_args!("the account {name:?} exists already")));
    }
    let created = tx.timestamp();
    let keys = random.map(|random| Secret::for_account(created.0, random));
    let account = AccountRecord { name, id: AccountId(created.0), keys, created };
    tx.put(&register(), account.name.clone(), to_row(&account)?);
    tx.put(&account.id.name(), NEXT_NUMBER, to_row(&1_u64)?);
    files::create_top(tx, account.id, created).await?;
    Ok(account)
}

async fn rotate(tx: &mut Transaction, name: String, random: [u8; 32]) -> Result<AccountRecord> {
    let mut account = get(tx, &name).await?.ok_or_else(|| no_account(&name))?;
    account.keys = [Secret::for_account(account.id.0, random), account.keys[0].clone()];
    tx.put(&register(), name, to_row(&account)?);
    Ok(account)
}

async fn delete(tx: &mut Transaction, name: String, with_contents: bool) -> Result<()> {
    let account = get(tx, &name).await?.ok_or_else(|| no_account(&name))?.id;
    if !with_contents && files::has_containers(tx, account).await? {
        return Err(ErrorKind::NotEmpty.because(format_args!("the account {name:?} still has containers")));
    }
    files::remove_top(tx, account).await?;
    collections::abandon(tx, account, with_contents).await?;
    for (row, _) in tx.scan(&account.name(), RowRange::default(), sessions::MAX_SESSIONS + 1).await?.rows {
        tx.delete(&account.name(), row);
    }
    tx.delete(&register(), name);
    Ok(())
}

/// The next inode number. Fails if the account has been deleted.
pub(crate) async fn require(tx: &mut Transaction, account: AccountId) -> Result<u64> {
    let row = tx.get(&account.name(), NEXT_NUMBER).await?;
    from_row(&row.ok_or_else(|| ErrorKind::Denied.because("the account has been deleted"))?)
}

async fn reserve(tx: &mut Transaction, account: AccountId, count: u64) -> Result<Range<u64>> {
    let next = require(tx, account).await?;
    if next + count > 1 << NUMBER_BITS {
        return Err(ErrorKind::NoSpace.because("the account has used up its inode numbers"));
    }
    tx.put(&account.name(), NEXT_NUMBER, to_row(&(next + count))?);
    Ok(next..next + count)
}

fn check_name(name: &str) -> Result<()> {
    if (3..=24).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')) {
        return Ok(());
    }
    Err(ErrorKind::Invalid
        .because(format_args!("{name:?} cannot name an account: use 3 to 24 lower-case letters and digits")))
}

fn no_account(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no account {name:?}"))
}
