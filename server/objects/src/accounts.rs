//! The Account table.
//!
//! ```text
//! PartitionName   row          value
//! "a"             name         the account's id
//!                 "#" id       its name, and what this stamp is for it; see `roles`
//! "i" id          "e"          its era, once it has been failed over by force
//!                 "k"          its keys
//!                 "K"          its named keys; see `named_keys`
//!                 "n"          the next inode number
//!                 "s" session  see `sessions`
//!                 "t", "h"     see `terms`
//!                 "u" ...      see `usage`
//! ```
//!
//! What is under "i" travels to other stamps with the account. The register "a" is each stamp's own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use wasctl_partition::{NameRange, PartitionName, Partitions, Procedure, RowRange, Table, Transaction};
use wasctl_proto::front::NUMBER_BITS;
use wasctl_proto::{Epoch, Error, ErrorKind, Message, RequestId, Result, Secret, Timestamp};

use crate::encoding::{from_row, key, to_row};
use crate::named_keys::{self, KeyChange, NamedKey};
use crate::roles::{self, Pass, Role, Standing};
use crate::terms::{self, Group, Terms};
use crate::{Objects, ask, collections, files, queues, replica, sessions, tables, usage};

pub const TABLE: Table = Table::new("account");
/// Sorts before every name.
const ENTRY: u8 = b'#';
const ERA: &str = "e";
const KEYS: &str = "k";
pub(crate) const NEXT_NUMBER: &str = "n";
const PAGE_ACCOUNTS: usize = 250;
/// How many inode numbers a front end takes at a time.
const NUMBERS_RESERVED: u64 = 1 << 14;
/// More inode numbers than a lost primary can have given out since it last shipped.
const NUMBERS_LOST: u64 = 1 << 28;
const ACCOUNTS_WITH_NUMBERS: usize = 1 << 16;

/// The same on every stamp. Never used again, so a new account of an old name starts empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccountId(pub u64);

impl AccountId {
    /// Where the account's own state is.
    pub(crate) fn name(self) -> PartitionName {
        TABLE.name(key(b'i', &[self.0]))
    }

    /// All that the account is made of, and that travels with it.
    pub fn ranges(self) -> Vec<(Table, NameRange)> {
        let range = |(table, tag): (Table, &[u8])| {
            (table, NameRange::with_prefix([tag, &self.0.to_be_bytes()].concat().into()))
        };
        TAGS.into_iter().map(range).collect()
    }

    /// The account among whose [`AccountId::ranges`] the name is.
    pub(crate) fn owning(name: &PartitionName) -> Option<Self> {
        let (_, tag) = TAGS.into_iter().find(|(table, _)| *table == name.table)?;
        Some(Self(u64::from_be_bytes(*name.bytes.strip_prefix(tag)?.first_chunk()?)))
    }
}

/// What comes before an account's id in the names of each table.
const TAGS: [(Table, &[u8]); 4] = [(TABLE, b"i"), (files::TABLE, b"d"), (tables::TABLE, b""), (queues::TABLE, b"")];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountRecord {
    pub name: String,
    pub id: AccountId,
    /// The newer one first. A stamp that lacks the account's rows gives keys that nobody holds.
    pub keys: [Secret; 2],
    pub named_keys: Vec<Arc<NamedKey>>,
    pub created: Timestamp,
    pub standing: Standing,
    /// Changes with each forced failover.
    pub era: u64,
    pub terms: Terms,
    /// Those that its terms name.
    pub groups: Vec<Group>,
}

/// What the register has under an account's id. It stays when the account leaves for another stamp.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) standing: Standing,
}

impl Entry {
    pub(crate) async fn find(tx: &mut Transaction, account: AccountId) -> Result<Option<Self>> {
        tx.get(&register(), key(ENTRY, &[account.0])).await?.as_ref().map(from_row).transpose()
    }

    /// The name passes to the account only from one that is gone, and not to one that is gone itself.
    pub(crate) async fn store(&self, tx: &mut Transaction, account: AccountId) -> Result<()> {
        match find(tx, &self.name).await? {
            Some((holder, _)) if holder == account => {}
            Some(_) if self.standing.role == Role::Gone => {}
            Some((_, entry)) if entry.standing.role != Role::Gone => return Err(exists(&self.name)),
            _ => tx.put(&register(), self.name.clone(), to_row(&account)?),
        }
        to_row(self).map(|row| tx.put(&register(), key(ENTRY, &[account.0]), row))
    }
}

pub(crate) fn register() -> PartitionName {
    TABLE.name("a")
}

type Random = [[u8; 32]; 2];

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Create { name: String, id: Option<AccountId>, random: Random },
    Rotate { name: String, random: Random },
    ChangeKeys { name: String, change: KeyChange, random: Random },
    Rates(Option<crate::rates::Report>),
    Get { name: String, random: Random },
    GetById { account: AccountId, random: Random },
    List { after: String, random: Random },
    Delete { name: String, with_contents: bool },
    Standing(AccountId),
    ChangeRole(roles::Change),
    Replica(replica::Request),
    ReserveNumbers { account: AccountId, count: u64 },
    Session(AccountId, sessions::Request),
    Terms(terms::Request),
    Usage(usage::Request),
}

impl Objects {
    fn random(&self) -> Random {
        self.host.random(|rng| rng.random())
    }

    pub async fn create_account(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        check_name(&name)?;
        ask(&self.partitions, &register(), Some(id), &Request::Create { name, id: None, random: self.random() }).await
    }

    /// Yields the account as it is if it has that id already.
    pub async fn create_account_as(&self, name: String, id: AccountId) -> Result<AccountRecord> {
        check_name(&name)?;
        ask(&self.partitions, &register(), None, &Request::Create { name, id: Some(id), random: self.random() }).await
    }

    /// Puts a new key first, and drops the older of the two.
    pub async fn rotate_account_key(&self, id: RequestId, name: String) -> Result<AccountRecord> {
        let pass = self.partitions.admit(self.account(name.clone()).await?.id).await?;
        let rotated =
            ask(&self.partitions, &register(), Some(id), &Request::Rotate { name, random: self.random() }).await;
        self.partitions.confirm(pass).await.and(rotated)
    }

    /// Whatever this stamp is for it.
    pub async fn account(&self, name: String) -> Result<AccountRecord> {
        check_name(&name).map_err(|_| no_account(&name))?;
        let (asked, request) = (self.host.lease_time(), Request::Get { name, random: self.random() });
        let mut account: AccountRecord = ask(&self.partitions, &register(), None, &request).await?;
        self.partitions.note(account.id, &account.name, account.standing, asked);
        self.partitions.quotas().note(&account, asked);
        if account.standing.role == Role::Secondary {
            account.era = Box::pin(self.era_shown(account.id)).await?.unwrap_or(account.era);
        }
        Ok(account)
    }

    /// A reader must not learn of a new era before it is shown the rows of that era.
    async fn era_shown(&self, account: AccountId) -> Result<Option<u64>> {
        let Some(shown) = replica::shown_in(&self.partitions, account).await? else { return Ok(None) };
        match self.partitions.rows(&[(account.name(), ERA.into())], Some(shown.moment)).await {
            Ok(mut rows) => rows.pop().flatten().as_ref().map_or(Ok(0), from_row).map(Some),
            Err(error) if error.kind == ErrorKind::Expired => Err(ErrorKind::Moved.because(error)),
            Err(error) => Err(error),
        }
    }

    pub async fn account_by_id(&self, account: AccountId) -> Result<Option<AccountRecord>> {
        self.partitions.account_record(account).await
    }

    /// Whether the account has left this stamp and been deleted on another, which does not tell this one.
    pub fn has_ended(&self, account: &AccountRecord) -> bool {
        let locator = self.partitions.locator();
        account.standing.role == Role::Gone
            && locator.known_until().is_some_and(|known| known >= account.standing.epoch)
            && locator.place(&account.name).is_none_or(|place| place.account != account.id)
    }

    /// A page, whatever this stamp is for each. An empty one is the last.
    pub async fn accounts(&self, after: String) -> Result<Vec<AccountRecord>> {
        ask(&self.partitions, &register(), None, &Request::List { after, random: self.random() }).await
    }

    /// Those whose primary this stamp is.
    pub(crate) async fn all_accounts(&self) -> Result<Vec<AccountRecord>> {
        let (mut accounts, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.accounts(after).await?;
            let Some(last) = page.last() else { return Ok(accounts) };
            after = last.name.clone();
            let serves = |own: &AccountRecord| self.partitions.admit_with(own.id, &own.name, &own.standing).is_some();
            accounts.extend(page.into_iter().filter(serves));
        }
    }

    pub async fn delete_account(&self, id: RequestId, name: String, with_contents: bool) -> Result<()> {
        if with_contents
            && let Ok(account) = self.account(name.clone()).await
            && account.standing.is_primary()
        {
            self.survey(account.id, None).await;
        }
        ask(&self.partitions, &register(), Some(id), &Request::Delete { name, with_contents }).await
    }

    /// Whether background work may change the account.
    pub async fn is_primary(&self, account: AccountId) -> Result<bool> {
        self.partitions.is_primary(account).await
    }

    /// Inode numbers that nobody else has had or will get.
    pub(crate) async fn take_numbers(&self, account: AccountId, count: u64) -> Result<Range<u64>> {
        if count == 0 {
            return Ok(0..0);
        }
        let pass = self.partitions.admit(account).await?;
        if let Some(taken) = self.numbers.take(account, pass, count) {
            return Ok(taken);
        }
        let request = Request::ReserveNumbers { account, count: count + NUMBERS_RESERVED };
        let reserved: Range<u64> = ask(&self.partitions, &account.name(), None, &request).await?;
        self.numbers.keep(account, pass, reserved.start + count..reserved.end);
        Ok(reserved.start..reserved.start + count)
    }
}

impl crate::Gated {
    /// Whatever this stamp is for it.
    pub async fn account_record(&self, account: AccountId) -> Result<Option<AccountRecord>> {
        let random = self.host().random(|rng| rng.random());
        ask(self, &register(), None, &Request::GetById { account, random }).await
    }
}

/// The account's name, and what this stamp is for it.
pub(crate) async fn standing(partitions: &Partitions, account: AccountId) -> Result<Option<(String, Standing)>> {
    let entry: Option<Entry> =
        partitions.call(&register(), None, Message::pack(&Request::Standing(account))?).await?.unpack()?;
    Ok(entry.map(|entry| (entry.name, entry.standing)))
}

/// The inode numbers that this node has reserved and not yet used. Losing them costs nothing. Those from an earlier
/// time as the primary are not used, since their reservation may have been rolled back.
#[derive(Default)]
pub(crate) struct Numbers(Mutex<BTreeMap<AccountId, (Epoch, Range<u64>)>>);

impl Numbers {
    fn take(&self, account: AccountId, pass: Pass, count: u64) -> Option<Range<u64>> {
        let mut accounts = self.0.lock();
        let (_, left) = accounts
            .get_mut(&account)
            .filter(|(tenure, left)| *tenure == pass.tenure && left.end - left.start >= count)?;
        left.start += count;
        Some(left.start - count..left.start)
    }

    fn keep(&self, account: AccountId, pass: Pass, numbers: Range<u64>) {
        let mut accounts = self.0.lock();
        if accounts.len() >= ACCOUNTS_WITH_NUMBERS {
            accounts.pop_first();
        }
        accounts.insert(account, (pass.tenure, numbers));
    }
}

pub(crate) struct AccountProcedure;

#[async_trait]
impl Procedure for AccountProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        match request.unpack()? {
            Request::Create { name, id, random } => Message::pack(&create(tx, name, id, random).await?),
            Request::Rotate { name, random } => Message::pack(&rotate(tx, name, random).await?),
            Request::ChangeKeys { name, change, random } => {
                let (account, entry) = find_to_change(tx, &name).await?;
                let account = describe(tx, account, entry, random).await?;
                Message::pack(&named_keys::change(tx, account, change, random[0])?)
            }
            Request::Rates(report) => Message::pack(&crate::rates::run(tx, report).await?),
            Request::Get { name, random } => {
                let (account, entry) = find(tx, &name).await?.ok_or_else(|| no_account(&name))?;
                Message::pack(&describe(tx, account, entry, random).await?)
            }
            Request::GetById { account, random } => match Entry::find(tx, account).await? {
                Some(entry) => Message::pack(&Some(describe(tx, account, entry, random).await?)),
                None => Message::pack(&None::<()>),
            },
            Request::List { after, random } => Message::pack(&list(tx, &after, random).await?),
            Request::Delete { name, with_contents } => Message::pack(&delete(tx, name, with_contents).await?),
            Request::Standing(account) => Message::pack(&Entry::find(tx, account).await?),
            Request::ChangeRole(change) => Message::pack(&roles::run(tx, change).await?),
            Request::Terms(request) => Box::pin(terms::run(tx, request)).await,
            Request::Usage(request) => Box::pin(usage::run(tx, request)).await,
            Request::Replica(request) => replica::run(tx, request).await,
            Request::ReserveNumbers { account, count } => Message::pack(&reserve(tx, account, count).await?),
            Request::Session(account, request) => sessions::run(tx, account, request).await,
        }
    }
}

async fn find(tx: &mut Transaction, name: &str) -> Result<Option<(AccountId, Entry)>> {
    let Some(row) = tx.get(&register(), Bytes::copy_from_slice(name.as_bytes())).await? else { return Ok(None) };
    let account = from_row(&row)?;
    Ok(Entry::find(tx, account).await?.map(|entry| (account, entry)))
}

/// The role is read in the same transaction, so this is never after a pause.
pub(crate) async fn find_to_change(tx: &mut Transaction, name: &str) -> Result<(AccountId, Entry)> {
    check_name(name).map_err(|_| no_account(name))?;
    match find(tx, name).await? {
        Some((account, entry)) if entry.standing.is_primary() => Ok((account, entry)),
        Some((_, entry)) if entry.standing.role == Role::Paused => {
            Err(ErrorKind::Busy.because(format_args!("account {name} is paused while it moves to another stamp")))
        }
        _ => Err(no_account(name)),
    }
}

async fn describe(tx: &mut Transaction, id: AccountId, entry: Entry, random: Random) -> Result<AccountRecord> {
    let keys = tx.get(&id.name(), KEYS).await?.filter(|_| entry.standing.role != Role::Gone);
    let keys = keys.as_ref().map_or_else(|| Ok(new_keys(id, random)), from_row)?;
    let named_keys = if entry.standing.role == Role::Gone { Vec::new() } else { named_keys::all(tx, id).await? };
    let era = match entry.standing.epoch {
        Epoch(0) => 0,
        _ => tx.get(&id.name(), ERA).await?.as_ref().map_or(Ok(0), from_row)?,
    };
    let terms = terms::current(tx, id).await?.terms.unwrap_or_default();
    let groups = terms::groups_of(tx, &terms).await?;
    Ok(AccountRecord {
        name: entry.name,
        id,
        keys,
        named_keys,
        created: Timestamp(id.0),
        standing: entry.standing,
        era,
        terms,
        groups,
    })
}

async fn list(tx: &mut Transaction, after: &str, random: Random) -> Result<Vec<AccountRecord>> {
    let (rows, mut accounts) = (RowRange::default().after(after.as_bytes().max(&[ENTRY + 1])), Vec::new());
    for (_, row) in tx.scan(&register(), rows, PAGE_ACCOUNTS).await?.rows {
        let account = from_row(&row)?;
        if let Some(entry) = Entry::find(tx, account).await? {
            accounts.push(describe(tx, account, entry, random).await?);
        }
    }
    Ok(accounts)
}

fn new_keys(account: AccountId, random: Random) -> [Secret; 2] {
    random.map(|random| Secret::for_account(account.0, random))
}

async fn create(tx: &mut Transaction, name: String, id: Option<AccountId>, random: Random) -> Result<AccountRecord> {
    let now = tx.timestamp();
    let account = id.unwrap_or(AccountId(now.0));
    if let Some(entry) = Entry::find(tx, account).await? {
        return if entry.name == name { describe(tx, account, entry, random).await } else { Err(exists(&entry.name)) };
    }
    let entry = Entry { name, standing: Standing::FIRST };
    entry.store(tx, account).await?;
    tx.put(&account.name(), KEYS, to_row(&new_keys(account, random))?);
    tx.put(&account.name(), NEXT_NUMBER, to_row(&1_u64)?);
    files::create_top(tx, account, now).await?;
    describe(tx, account, entry, random).await
}

async fn rotate(tx: &mut Transaction, name: String, random: Random) -> Result<AccountRecord> {
    let (account, entry) = find_to_change(tx, &name).await?;
    let mut account = describe(tx, account, entry, random).await?;
    account.keys = [Secret::for_account(account.id.0, random[0]), account.keys[0].clone()];
    tx.put(&account.id.name(), KEYS, to_row(&account.keys)?);
    Ok(account)
}

async fn delete(tx: &mut Transaction, name: String, with_contents: bool) -> Result<()> {
    let (account, _) = find_to_change(tx, &name).await?;
    if !with_contents && files::has_containers(tx, account).await? {
        return Err(ErrorKind::NotEmpty.because(format_args!("the account {name:?} still has containers")));
    }
    Box::pin(files::require_unprotected(tx, account)).await?;
    files::remove_top(tx, account).await?;
    collections::abandon(tx, account, with_contents).await?;
    sessions::end_all(tx, account).await?;
    terms::end(tx, account).await?;
    usage::close(tx, account, &name)?;
    for row in [ERA, KEYS, named_keys::ROW, NEXT_NUMBER] {
        tx.delete(&account.name(), row);
    }
    tx.delete(&register(), key(ENTRY, &[account.0]));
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

/// Mounts may know inodes that were lost, so no new one gets such a number. The gap depends on the epoch, since two
/// secondaries can be promoted one after the other from the same moment.
pub(crate) async fn begin_era(tx: &mut Transaction, account: AccountId, epoch: Epoch) -> Result<()> {
    let next = require(tx, account).await? + NUMBERS_LOST * (1 + epoch.0 % 32);
    tx.put(&account.name(), NEXT_NUMBER, to_row(&next.min(1 << NUMBER_BITS))?);
    to_row(&epoch.0).map(|row| tx.put(&account.name(), ERA, row))
}

pub fn check_name(name: &str) -> Result<()> {
    if (3..=24).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')) {
        return Ok(());
    }
    Err(ErrorKind::Invalid
        .because(format_args!("{name:?} cannot name an account: use 3 to 24 lower-case letters and digits")))
}

fn exists(name: &str) -> Error {
    ErrorKind::Exists.because(format_args!("the account {name:?} exists already"))
}

fn no_account(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no account {name:?}"))
}
