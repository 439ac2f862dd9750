//! The Account table: each stamp's register of accounts, and what an account has beside its files, tables and queues.
//!
//! ```text
//! PartitionName   row          value
//! "a"             name         the account's id
//!                 "#" id       its name, and what this stamp is for it; see `roles`
//! "i" id          "e"          its era, once it has been failed over by force; see `numbers`
//!                 "k"          its keys
//!                 "K"          its named keys; see `keys`
//!                 "n"          the next inode number
//!                 "s" session  see `sessions`
//!                 "t", "h"     see `terms`
//!                 "u" ...      see `usage`
//! ```
//!
//! What is under "i" travels to other stamps with the account. All else is each stamp's own: the register "a", and
//! the names that `replica`, `rates`, `terms` and `usage` describe.

mod keys;
mod lifecycle;
mod numbers;
mod procedure;
mod record;
mod register;
pub(crate) mod sessions;

pub use keys::{KeyChange, NamedKey};
pub(crate) use numbers::{NEXT_NUMBER, Numbers, begin_era, require};
pub(crate) use procedure::{AccountProcedure, Request};
pub use record::AccountRecord;
pub use register::check_name;
pub(crate) use register::{Entry, find_to_change, register, standing};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasctl_partition::{NameRange, PartitionName, Partitions, Table};
use wasctl_proto::{RequestId, Result};

use crate::encoding::{key, numbers};
use crate::{Objects, ask, files, queues, tables};

pub const TABLE: Table = Table::new("account");
/// Starts the name of an account's own state.
pub(crate) const OWN: u8 = b'i';
const PAGE_MARKS: usize = 1024;

/// The same on every stamp. Never used again, so a new account of an old name starts empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AccountId(pub u64);

impl AccountId {
    /// Where the account's own state is.
    pub(crate) fn name(self) -> PartitionName {
        TABLE.name(key(OWN, &[self.0]))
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
const TAGS: [(Table, &[u8]); 4] = [(TABLE, &[OWN]), (files::TABLE, b"d"), (tables::TABLE, b""), (queues::TABLE, b"")];

/// The accounts whose names under `tag` are marked, in the partitions that this node serves.
pub(crate) async fn marked(partitions: &Partitions, tag: u8) -> Result<Vec<AccountId>> {
    let (mut accounts, mut after) = (Vec::new(), TABLE.name(key(tag, &[])));
    loop {
        let before = accounts.len();
        for name in partitions.marked(TABLE, Some(&after), PAGE_MARKS).await? {
            if name.bytes.starts_with(&[tag]) {
                accounts.push(AccountId(numbers::<1>(&name.bytes)?[0]));
                after = name;
            }
        }
        if accounts.len() - before < PAGE_MARKS {
            return Ok(accounts);
        }
    }
}

impl Objects {
    /// For a change that is sent to the register, whose calls no role bars. It fails unless this stamp was the
    /// account's primary throughout.
    pub(crate) async fn change_account<T: DeserializeOwned>(
        &self,
        name: &str,
        id: Option<RequestId>,
        request: Request,
    ) -> Result<T> {
        let pass = self.partitions.admit(self.account(name.into()).await?.id).await?;
        let changed = Box::pin(ask(&self.partitions, &register(), id, &request)).await;
        self.partitions.confirm(pass).await.and(changed)
    }
}
