//! The Account table's procedure. It hands each request to the module that owns its rows.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use wasctl_partition::{Procedure, Transaction};
use wasctl_proto::{Message, Result};

use super::keys::{self, KeyChange, Random};
use super::lifecycle::{create, delete};
use super::numbers::reserve;
use super::record::describe;
use super::register::{self, Entry, find, find_to_change, no_account};
use super::{AccountId, sessions};
use crate::{rates, replica, roles, terms, usage};

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Create { name: String, id: Option<AccountId>, random: Random },
    Rotate { name: String, random: Random },
    ChangeKeys { name: String, change: KeyChange, random: Random },
    Rates(Option<rates::Report>),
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

pub(crate) struct AccountProcedure;

#[async_trait]
impl Procedure for AccountProcedure {
    async fn run(&self, tx: &mut Transaction, request: Message) -> Result<Message> {
        match request.unpack()? {
            Request::Create { name, id, random } => Message::pack(&create(tx, name, id, random).await?),
            Request::Rotate { name, random } => {
                let (account, entry) = find_to_change(tx, &name).await?;
                let account = describe(tx, account, entry, random).await?;
                Message::pack(&keys::rotate(tx, account, random[0])?)
            }
            Request::ChangeKeys { name, change, random } => {
                let (account, entry) = find_to_change(tx, &name).await?;
                let account = describe(tx, account, entry, random).await?;
                Message::pack(&keys::change_named(tx, account, change, random[0])?)
            }
            Request::Rates(report) => Message::pack(&rates::run(tx, report).await?),
            Request::Get { name, random } => {
                let (account, entry) = find(tx, &name).await?.ok_or_else(|| no_account(&name))?;
                Message::pack(&describe(tx, account, entry, random).await?)
            }
            Request::GetById { account, random } => match Entry::find(tx, account).await? {
                Some(entry) => Message::pack(&Some(describe(tx, account, entry, random).await?)),
                None => Message::pack(&None::<()>),
            },
            Request::List { after, random } => {
                let mut accounts = Vec::new();
                for (account, entry) in register::page(tx, &after).await? {
                    accounts.push(describe(tx, account, entry, random).await?);
                }
                Message::pack(&accounts)
            }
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
