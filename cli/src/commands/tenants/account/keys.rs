//! `account keys`: an account's own two keys, and its named ones.

use wasctl_proto::api::{Account, AccountKey, CreateAccountKey, RevokeAccountKey, RotateAccountKey};
use wasctl_proto::{ErrorKind, Result, Secret, Timestamp};

use super::{described, locate};
use crate::input::{Consent, IfNotExists};
use crate::output::{Output, Record, note};
use crate::session::{PATIENCE, Session, Stamp};

pub(super) const HELP: &str = "\
Examples:
  wasctl account keys home
  wasctl account keys home --rotate
  wasctl account keys home --create laptop --container photos --read-only
  wasctl account invite home --key laptop
  wasctl account keys home --list
  wasctl account keys home --revoke laptop --yes";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("deed").args(["save", "rotate", "list", "key", "create", "revoke"]))]
#[command(mut_arg("if_not_exists", |flag| flag.requires("create").conflicts_with_all(BUT_CREATE)))]
pub(crate) struct Keys {
    /// The account, by its name in `wasctl account list`
    name: String,
    /// Keep the newer key here, in place of the one that is held, and print neither
    #[arg(long)]
    save: bool,
    /// Make a new key and keep it here. The present key goes on working, and the previous one stops
    #[arg(long)]
    rotate: bool,
    /// List the named keys, without their secrets
    #[arg(long)]
    list: bool,
    /// Print a named key
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// Make a named key: up to 63 lower-case letters, digits and hyphens
    #[arg(long, value_name = "KEY")]
    create: Option<String>,
    /// The new key can change nothing
    #[arg(long, requires = "create", conflicts_with_all = BUT_CREATE)]
    read_only: bool,
    /// The new key reaches only the contents of the container of this name
    #[arg(long, requires = "create", conflicts_with_all = BUT_CREATE)]
    container: Option<String>,
    #[command(flatten)]
    if_not_exists: IfNotExists,
    /// End a named key for good, with the links that it signed and the mounts that use it
    #[arg(long, value_name = "KEY")]
    revoke: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

/// clap does not ask for a required argument once one that conflicts with it is there.
const BUT_CREATE: [&str; 5] = ["save", "rotate", "list", "key", "revoke"];

impl Keys {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let (stamp, name) = (session.stamp_of(&self.name)?, &self.name);
        let accounts = stamp.accounts()?;
        if let Some(key) = &self.create {
            return self.create(&stamp, key).await;
        }
        if self.rotate {
            let place = locate(session, name).await?;
            stamp.keep_key(&accounts.call(RotateAccountKey { name: name.clone() }).await?)?;
            let sentence = format!(
                "Account {name} has a new key, and the last one works until the next rotation. Give clients the \
                 new one with `wasctl account env {name}` or `wasctl account invite {name}`."
            );
            return Ok(Output::said(sentence, described(&place)));
        }
        let account = accounts.account(name).await?;
        if let Some(key) = &self.revoke {
            let facts = facts(name, find(&account, key)?);
            self.consent.ask(&format!("revoke key {key} of account {name}, and end the mounts that use it"))?;
            accounts.call(RevokeAccountKey { account: name.clone(), name: key.clone() }).await?;
            return Ok(Output::said(format!("Key {key} of account {name} is revoked."), facts));
        }
        if self.save {
            stamp.keep_key(&account)?;
            return Ok(Output::said(format!("The key of {name} is saved."), described(&locate(session, name).await?)));
        }
        if self.list {
            return Ok(Output::list(account.named_keys.iter().map(|key| facts(name, key))));
        }
        if let Some(key) = &self.key {
            return find(&account, key).map(|key| Output::one(facts(name, key).with("key", &key.key)));
        }
        if !account.named_keys.is_empty() {
            note(format!("Account {name} also has named keys; see `wasctl account keys {name} --list`."));
        }
        let keys = Record::new().with("name", name).with("key", account.key);
        Ok(Output::one(keys.with("previous_key", account.previous_key)))
    }

    async fn create(&self, stamp: &Stamp, name: &str) -> Result<Output> {
        let (accounts, owner, read_only) = (stamp.accounts()?, &self.name, self.read_only);
        let in_account = self.container.as_deref().map(|name| name.strip_prefix(&format!("{owner}/")).unwrap_or(name));
        let container = in_account.map(String::from);
        let create = CreateAccountKey { account: owner.clone(), name: name.into(), read_only, container };
        let is_new = self.if_not_exists.created(accounts.call(create).await)?;
        let account = accounts.account(owner).await?;
        let key = find(&account, name)?;
        if (key.read_only, key.container.as_deref()) != (read_only, in_account) {
            return Err(ErrorKind::Conflict.because(format_args!(
                "account {owner} has a key {name:?} that {}; revoke it, or choose another name",
                powers(key)
            )));
        }
        if let Some(container) = in_account
            && let Err(error) = stamp.client(owner, &Secret::new(&key.key), PATIENCE).container(container).await
            && error.kind == ErrorKind::NotFound
        {
            note(format!("There is no container {owner}/{container} yet. The key will reach one of that name."));
        }
        let rest = format!(
            ", and {}. Hand it out with `wasctl account env {owner} --key {name}` or \
             `wasctl account invite {owner} --key {name}`.",
            powers(key)
        );
        Ok(Output::created(&format!("Key {name} of account {owner}"), is_new, &rest, facts(owner, key)))
    }
}

/// This needs the admin's key.
pub(super) async fn named(stamp: &Stamp, account: &str, name: &str) -> Result<Secret> {
    Ok(Secret::new(&find(&stamp.accounts()?.account(account).await?, name)?.key))
}

fn find<'a>(account: &'a Account, name: &str) -> Result<&'a AccountKey> {
    account.named_keys.iter().find(|key| key.name == name).ok_or_else(|| {
        let owner = &account.name;
        ErrorKind::NotFound
            .because(format_args!("account {owner} has no key {name:?}; see `wasctl account keys {owner} --list`"))
    })
}

fn powers(key: &AccountKey) -> String {
    let reach = key.container.as_ref().map_or("the whole account".into(), |name| format!("container {name}"));
    format!("can {} {reach}", if key.read_only { "read" } else { "read and change" })
}

fn facts(account: &str, key: &AccountKey) -> Record {
    Record::new()
        .detail("account", account)
        .with("name", &key.name)
        .with("read_only", key.read_only)
        .with("container", key.container.clone())
        .with("access_key_id", Secret::new(&key.key).access_key_id(account))
        .with("created", Timestamp(key.created))
}
