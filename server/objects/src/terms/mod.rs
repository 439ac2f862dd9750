//! What holds for an account, and the catalogue of the groups and plans that this can name.
//!
//! ```text
//! PartitionName   row                   value
//! "i" id          "t"                   the account's present terms, once they have been changed
//!                 "h" time              each earlier period, but for the first
//! "c"             "d"                   a digest of the catalogue
//!                 "f"                   the time before which nothing is dated any more; see `usage::closing`
//!                 "g" name              a group
//!                 "p" name 0 time nonce a version of a plan
//! "m"             roll id               the name of an account that may be on the roll; see `rolls`
//!                 "b" group 0 id        an account that is on a closed bill of the group
//! ```
//!
//! An account's rows travel with it, and outlive it. "c" is the stamp's copy of the catalogue, and "m" its own index.

mod catalogue;
mod change;
mod history;
mod limits;
mod rolls;
mod stamps;

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
pub use catalogue::{Article, Digest, Edit, Group, Plan, PlanVersion, check_name};
pub(crate) use catalogue::{groups_of, plan, seal};
pub use change::TermsChange;
pub use history::Period;
pub(crate) use history::{PRESENT as PRESENT_TERMS, current, end, history};
pub use limits::{Amounts, LevelChange, Limit, Limits, Measure, Measured};
pub use rolls::{Billed, Member, Roll};
pub(crate) use rolls::{enlist_arrival, note_closed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub(crate) use stamps::Hearsay;
pub use stamps::{Elsewhere, Errand, Share};
use wasctl_partition::{PartitionName, Transaction};
use wasctl_proto::{Message, Result};

use crate::{AccountId, Gated, Objects, accounts, ask};

/// What an account may store unless it has been given another quota: 100 TB.
pub const USUAL_QUOTA: u64 = 100_000_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Active,
    ReadOnly,
    Suspended,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub state: State,
    /// There is always a hard level for stored bytes.
    pub limits: Limits,
    pub groups: BTreeSet<String>,
    /// One of its groups, or else the account pays for itself.
    pub payer: Option<String>,
    pub plan: Option<String>,
}

impl Default for Terms {
    fn default() -> Self {
        let mut limits = Limits::default();
        limits[Measure::StoredBytes].hard = Some(USUAL_QUOTA);
        Self { state: State::Active, limits, groups: BTreeSet::new(), payer: None, plan: None }
    }
}

/// Each is safe to repeat.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Change { account: String, nonce: u64, change: TermsChange },
    Check(TermsChange),
    History(AccountId),
    Roll { roll: Roll, after: Option<AccountId> },
    Billed { group: String, after: Option<AccountId> },
    Edit { nonce: u64, edit: Edit, notice: Duration },
    Merge(Vec<Article>),
    Digest,
    Articles { prefix: Bytes, after: Bytes },
    Group(String),
    Plan(String),
}

pub(crate) async fn run(tx: &mut Transaction, request: Request) -> Result<Message> {
    match request {
        Request::Change { account, nonce, change } => {
            let (account, entry) = accounts::find_to_change(tx, &account).await?;
            Message::pack(&history::change(tx, account, &entry.name, nonce, &change).await?)
        }
        Request::Check(change) => Message::pack(&change.check(tx, &Terms::default()).await.map(drop)?),
        Request::History(account) => Message::pack(&history(tx, account).await?),
        Request::Roll { roll, after } => Message::pack(&rolls::page(tx, &roll, after).await?),
        Request::Billed { group, after } => Message::pack(&rolls::billed(tx, &group, after).await?),
        Request::Edit { nonce, edit, notice } => Message::pack(&catalogue::edit(tx, nonce, edit, notice).await?),
        Request::Merge(articles) => Message::pack(&catalogue::merge(tx, articles).await?),
        Request::Digest => Message::pack(&catalogue::digest(tx).await?),
        Request::Articles { prefix, after } => Message::pack(&catalogue::page(tx, prefix, &after).await?),
        Request::Group(name) => Message::pack(&catalogue::group(tx, &name).await?),
        Request::Plan(name) => Message::pack(&plan(tx, &name).await?),
    }
}

impl Gated {
    async fn ask_about_terms<T: DeserializeOwned>(&self, home: PartitionName, request: Request) -> Result<T> {
        Box::pin(ask(self, &home, None, &accounts::Request::Terms(request))).await
    }
}

impl Objects {
    /// On the account's primary. A repeat under the same `nonce` changes nothing.
    pub async fn change_terms(&self, account: &str, nonce: u64, change: TermsChange) -> Result<()> {
        let request = Request::Change { account: account.into(), nonce, change };
        self.change_account(account, None, accounts::Request::Terms(request)).await
    }

    /// Whether a new account would take the change.
    pub async fn check_terms(&self, change: TermsChange) -> Result<()> {
        self.partitions.ask_about_terms(catalogue::name(), Request::Check(change)).await
    }

    /// Oldest first, from the account's creation on. Ask its primary, or the stamp on which it was deleted.
    pub async fn terms_history(&self, account: AccountId) -> Result<Vec<Period>> {
        self.partitions.ask_about_terms(accounts::register(), Request::History(account)).await
    }
}
