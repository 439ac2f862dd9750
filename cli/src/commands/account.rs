use wasctl_proto::api::{Account, ListFrontEnds, RotateAccountKey};
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, Result, Secret, Timestamp};

use super::access::Through;
use crate::home::Profile;
use crate::input::{Consent, IfNotExists};
use crate::output::{Output, Record, Value, note};
use crate::session::{Session, Stamp};
use crate::token::{Grant, Token};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make an account, and keep its key here
    #[command(after_help = "Example:\n  wasctl account create backups")]
    Create {
        /// 3 to 24 lower-case letters and digits
        name: String,
        #[command(flatten)]
        if_not_exists: IfNotExists,
    },
    /// List the accounts
    #[command(after_help = "Example:\n  wasctl account list --json")]
    List,
    /// Show an account
    #[command(after_help = "Example:\n  wasctl account show home")]
    Show { name: String },
    /// Print an account's two keys, or replace the older one
    #[command(after_help = "Examples:\n  wasctl account keys home\n  wasctl account keys home --rotate")]
    Keys {
        name: String,
        /// Keep the newer key here, in place of the one that is held, and print neither
        #[arg(long)]
        save: bool,
        /// Make a new key and keep it here. The present key goes on working, and the previous one stops
        #[arg(long, conflicts_with = "save")]
        rotate: bool,
    },
    /// Print the shell variables that point Azure and S3 clients at an account
    #[command(after_help = "Example:\n  eval \"$(wasctl account env home)\"")]
    Env {
        name: String,
        #[command(flatten)]
        through: Through,
    },
    /// Print a token with which another machine can use an account
    #[command(after_help = "Example:\n  wasctl account invite backups | ssh laptop wasctl connect")]
    Invite { name: String },
    /// Delete an account and everything in it
    #[command(after_help = "Example:\n  wasctl account delete backups --yes")]
    Delete {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { name, if_not_exists } => {
                let stamp = session.stamp()?;
                let (account, created) = create(&stamp, &name, if_not_exists).await?;
                let sentence = format!("Account {name} {}.", if created { "is created" } else { "exists already" });
                Ok(Output::said(sentence, described(&stamp, &account)))
            }
            Self::List => list(session).await,
            Self::Show { name } => {
                let (stamp, account) = find(session, &name).await?;
                Ok(Output::one(described(&stamp, &account)))
            }
            Self::Env { name, through } => through.environment(session, &name).await,
            Self::Keys { name, rotate: true, .. } => {
                let stamp = session.stamp_of(&name)?;
                let account = stamp.accounts()?.call(RotateAccountKey { name: name.clone() }).await?;
                stamp.keep_key(&account)?;
                let sentence = format!(
                    "Account {name} has a new key, and the last one works until the next rotation. Give clients the \
                     new one with `wasctl account env {name}` or `wasctl account invite {name}`."
                );
                Ok(Output::said(sentence, described(&stamp, &account)))
            }
            Self::Keys { name, save, .. } => {
                let (stamp, account) = find(session, &name).await?;
                if save {
                    stamp.keep_key(&account)?;
                    return Ok(Output::said(format!("The key of {name} is saved."), described(&stamp, &account)));
                }
                Ok(Output::one(
                    Record::new()
                        .with("name", name)
                        .with("key", account.key)
                        .with("previous_key", account.previous_key),
                ))
            }
            Self::Invite { name } => invite(session, name).await,
            Self::Delete { name, consent } => {
                let (stamp, account) = find(session, &name).await?;
                consent.ask(&format!("delete account {name} and everything in it"))?;
                stamp.accounts()?.delete_account(&name, true).await?;
                stamp.edit_profile(|profile| drop(profile.accounts.remove(&name)))?;
                Ok(Output::said(format!("Account {name} is deleted."), described(&stamp, &account)))
            }
        }
    }
}

/// The account, and whether it is new.
pub(super) async fn create(stamp: &Stamp, name: &str, if_not_exists: IfNotExists) -> Result<(Account, bool)> {
    let client = stamp.accounts()?;
    let created = if_not_exists.created(client.create_account(name).await)?;
    let account = client.account(name).await?;
    stamp.keep_key(&account)?;
    Ok((account, created))
}

async fn find(session: &Session, name: &str) -> Result<(Stamp, Account)> {
    let stamp = session.stamp_of(name)?;
    let account = stamp.accounts()?.account(name).await?;
    Ok((stamp, account))
}

fn named(stamp: &Stamp, name: &str) -> Record {
    Record::new().with("name", name).with("stamp", &stamp.name).detail("secondaries", Value::List(Vec::new()))
}

fn described(stamp: &Stamp, account: &Account) -> Record {
    named(stamp, &account.name).with("created", Timestamp(account.created))
}

/// Someone who is no operator sees the accounts whose keys they hold.
async fn list(session: &Session) -> Result<Output> {
    let mut rows = Vec::new();
    for stamp in session.stamps()? {
        if stamp.profile.admin_key.is_some() {
            rows.extend(stamp.accounts()?.accounts().await?.iter().map(|account| described(&stamp, account)));
        } else {
            rows.extend(stamp.profile.accounts.keys().map(|name| named(&stamp, name)));
        }
    }
    Ok(Output::list(rows))
}

async fn invite(session: &Session, name: String) -> Result<Output> {
    let (stamp, account) = find(session, &name).await?;
    let listed =
        stamp.client(&name, &Secret::new(&account.key), crate::session::PATIENCE).call(ListFrontEnds {}).await?;
    print_token(
        stamp,
        listed.addresses.iter().map(Address::new).collect(),
        Grant::Account { name, key: Secret::new(&account.key) },
    )
}

pub(super) fn print_token(stamp: Stamp, endpoints: Vec<Address>, grant: Grant) -> Result<Output> {
    if endpoints.iter().all(is_loopback) {
        note(format!("Stamp {} listens on loopback alone, so this token works only on this machine.", stamp.name));
    }
    let Profile { region, authority, .. } = stamp.profile;
    let token = Token { stamp: stamp.name, region, endpoints, authority, grant }.encode()?;
    Ok(Output::said(&token, Record::new().with("token", &token)))
}

/// Keeps an invitation's key, once the stamp has accepted it.
pub(super) async fn connect(session: &Session) -> Result<Output> {
    let Token { stamp, region, endpoints, authority, grant } = Token::from_standard_input("wasctl account invite")?;
    let Grant::Account { name, key } = grant else {
        return Err(ErrorKind::Invalid.because("this token is for a new node; give it to `wasctl node run --join`"));
    };
    let invited = Profile { endpoints, region, authority, admin_key: None, accounts: [(name.clone(), key)].into() };
    let stamp = Stamp::unrecorded(&session.home, session.chosen.clone().unwrap_or(stamp), invited.clone());
    stamp.account(&name).await.map_err(|error| match error.kind {
        ErrorKind::Denied => error.kind.because("the stamp refuses the key in this token; ask for a new invitation"),
        _ => error.context("cannot reach the stamp at the addresses in this token"),
    })?;
    session.home.add_to_profile(&stamp.name, invited)?;
    let sentence =
        format!("Connected to account {name} on stamp {}. Mount it with `wasctl mount {name} DIR`.", stamp.name);
    Ok(Output::said(sentence, named(&stamp, &name)))
}
