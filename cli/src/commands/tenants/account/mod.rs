//! `account`: making, showing and deleting accounts. The other verbs are in the modules below.

pub(crate) mod access;
mod keys;
pub(crate) mod moves;
mod terms;

use std::time::Duration;

use wasctl_proto::api::{
    AccountPlace, CheckTerms, CloseAccount, GetOwnTerms, ListFrontEnds, OpenAccount, SetTerms, TermsEdit,
};
use wasctl_proto::{Address, ErrorKind, Result, Secret, Timestamp};

use self::access::Through;
use self::moves::{FailOver, Migrate, Replicate};
use self::terms::{Set, Terms};
use crate::commands::setup::connect::print_token;
use crate::input::{self, Consent, IfNotExists};
use crate::output::{Output, Record, Value};
use crate::session::{Directory, Grant, PATIENCE, Session, Stamp};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make an account, and keep its key here
    ///
    /// It goes to the stamp that --stamp names, or else to the least loaded one in the region.
    #[command(
        after_help = "Examples:\n  wasctl account create backups\n  wasctl account create backups --region eu --group acme --quota 1TB"
    )]
    Create {
        /// 3 to 24 lower-case letters and digits
        name: String,
        /// The region to keep it in (default: that of the oldest stamp)
        #[arg(long, value_parser = input::name)]
        region: Option<String>,
        #[command(flatten)]
        if_not_exists: IfNotExists,
        #[command(flatten)]
        terms: Box<Terms>,
    },
    /// Change an account's state, groups, payer, plan or limits
    ///
    /// All that one command sets takes effect at one moment, and holds once it returns.
    #[command(
        after_help = "Examples:\n  wasctl account set home --quota 10GiB --warn-quota 8GiB\n  wasctl account set home --leave trial --join acme --plan standard\n  wasctl account set home --state read-only"
    )]
    Set(Box<Set>),
    /// List the accounts
    #[command(after_help = "Example:\n  wasctl account list --json")]
    List,
    /// Show an account's groups and limits, what it uses, and how far behind its secondaries are
    #[command(after_help = "Example:\n  wasctl account show home")]
    Show {
        /// The account, by its name in `wasctl account list`
        name: String,
    },
    /// Print or rotate an account's two keys; or make, list and revoke named keys, which can allow less
    #[command(after_help = keys::HELP)]
    Keys(keys::Keys),
    /// Print the shell variables that point Azure and S3 clients at an account
    #[command(
        after_help = "Examples:\n  eval \"$(wasctl account env home)\"\n  eval \"$(wasctl account env home --secondary)\""
    )]
    Env {
        /// The account, by its name in `wasctl account list`
        name: String,
        #[command(flatten)]
        through: Through,
    },
    /// Print a token with which another machine can use an account
    #[command(
        after_help = "Examples:\n  wasctl account invite backups | ssh laptop wasctl connect\n  wasctl account invite backups --key laptop"
    )]
    Invite {
        /// The account, by its name in `wasctl account list`
        name: String,
        /// Hand out this named key, which can be revoked, and not the account's own
        #[arg(long, value_name = "KEY")]
        key: Option<String>,
    },
    /// Keep a copy of an account on another stamp, or stop doing so
    ///
    /// It returns once the copy is whole. From then on changes follow within seconds, and the account needs the
    /// location service.
    #[command(
        after_help = "Examples:\n  wasctl account replicate home --to west\n  wasctl account replicate home --stop west --yes"
    )]
    Replicate(Replicate),
    /// Move an account to another stamp while it is in use, and free its old space
    #[command(
        after_help = "Examples:\n  wasctl account migrate home --to west --dry-run\n  wasctl account migrate home --to west"
    )]
    Migrate(Migrate),
    /// Make a secondary the account's primary
    ///
    /// While the primary answers, nothing is lost, and it becomes a secondary. Without it, this needs --yes,
    /// and says up to what moment the data is kept.
    #[command(
        after_help = "Examples:\n  wasctl account failover home --dry-run\n  wasctl account failover home --to west --yes"
    )]
    Failover(FailOver),
    /// Delete an account and everything in it, on every stamp
    #[command(after_help = "Example:\n  wasctl account delete backups --yes")]
    Delete {
        /// The account, by its name in `wasctl account list`
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

impl Command {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        match self {
            Self::Create { name, region, if_not_exists, terms } => {
                let (place, created) = create(session, &name, region, terms.edit(), if_not_exists).await?;
                let rest = format!(" on stamp {}.", place.stamp);
                Ok(Output::created(&format!("Account {name}"), created, &rest, described(&place)))
            }
            Self::List => list(session).await,
            Self::Show { name } => Box::pin(show(session, &name)).await.map(Output::one),
            Self::Set(command) => Box::pin(command.run(session)).await,
            Self::Replicate(command) => Box::pin(command.run(session)).await,
            Self::Migrate(command) => Box::pin(command.run(session)).await,
            Self::Failover(command) => Box::pin(command.run(session)).await,
            Self::Env { name, through } => through.environment(session, &name).await,
            Self::Keys(command) => Box::pin(command.run(session)).await,
            Self::Invite { name, key } => invite(session, name, key).await,
            Self::Delete { name, consent } => delete(session, name, consent).await,
        }
    }
}

/// Where the account is, and whether it is new. One that is not keeps its terms.
pub(crate) async fn create(
    session: &Session,
    name: &str,
    region: Option<String>,
    terms: Option<TermsEdit>,
    if_not_exists: IfNotExists,
) -> Result<(AccountPlace, bool)> {
    // The chosen stamp may have been joined from elsewhere, and be unknown here so far.
    if session.family().is_err() {
        Session { chosen: None, ..session.clone() }.all_stamps().await.ok();
    }
    let directory = Directory::of(&session.family()?).await?;
    let own = &directory.contact;
    if let Some(edit) = terms.clone() {
        directory.admin()?.call(CheckTerms { edit }).await?;
    }
    let created = if directory.is_joined() {
        let open = OpenAccount { nonce: rand::random(), name: name.into(), stamp: session.chosen.clone(), region };
        if_not_exists.created(directory.admin()?.call(open).await)?
    } else if let Some(region) = region.filter(|region| own.profile.region.as_ref() != Some(region)) {
        return Err(
            ErrorKind::NotFound.because(format_args!("there is no stamp in region {region}; see `wasctl stamp list`"))
        );
    } else {
        if_not_exists.created(own.accounts()?.create_account(name).await)?
    };
    if let Some(edit) = terms.filter(|_| created) {
        let set = directory.admin()?.call(SetTerms { nonce: rand::random(), name: name.into(), edit }).await;
        let half = format!("account {name} is created, but needs its groups and limits from `wasctl account set`");
        set.map_err(|error| error.context(half))?;
    }
    let place = directory.locate(name, false).await?;
    let stamp = directory.stamp(&place.stamp)?;
    stamp.keep_key(&stamp.accounts()?.account(name).await?)?;
    Ok((place, created))
}

async fn locate(session: &Session, name: &str) -> Result<AccountPlace> {
    Directory::of(&session.stamp_of(name)?).await?.locate(name, false).await
}

/// Someone who is no operator sees the terms of an account whose key they hold.
async fn show(session: &Session, name: &str) -> Result<Record> {
    let stamp = session.stamp_of(name)?;
    if stamp.profile.admin_key.is_none() {
        let terms = stamp.account(name).await?.call(GetOwnTerms {}).await?;
        return Ok(terms::shown(named(&stamp, name), Some(&terms)));
    }
    let directory = Directory::of(&stamp).await?;
    let (place, terms) = tokio::join!(directory.locate(name, true), terms::glance(&directory, name));
    Ok(terms::shown(described(&place?), terms.as_ref()))
}

pub(crate) fn named(stamp: &Stamp, name: &str) -> Record {
    Record::new().with("name", name).with("stamp", &stamp.name).detail("secondaries", Value::List(Vec::new()))
}

fn described(place: &AccountPlace) -> Record {
    let secondaries = place.secondaries.iter().map(|copy| {
        let state = copy.answers.map(|answers| match (answers, copy.kept_until) {
            (false, _) => "unreachable",
            (true, None) => "copying",
            (true, Some(_)) => "following",
        });
        Record::new()
            .with("stamp", &copy.stamp)
            .with("state", state)
            .with("lag_seconds", copy.lag_millis.map(Duration::from_millis))
            .with("kept_until", copy.kept_until.map(Timestamp))
            .with("problem", copy.problem.clone())
    });
    Record::new()
        .with("name", &place.name)
        .with("stamp", &place.stamp)
        .detail("stamp_state", place.answers.map(|answers| if answers { "up" } else { "unreachable" }))
        .with("created", Timestamp(place.created))
        .with("replicated_to", place.secondaries.iter().map(|copy| &copy.stamp).collect::<Value>())
        .detail("former_stamps", place.former_stamps.clone())
        .detail("job", place.job)
        .detail("secondaries", secondaries.collect::<Vec<_>>())
}

/// Someone who is no operator sees the accounts whose keys they hold.
async fn list(session: &Session) -> Result<Output> {
    let mut rows = Vec::new();
    for stamp in session.stamps()?.iter().filter(|stamp| stamp.profile.admin_key.is_none()) {
        rows.extend(stamp.profile.accounts.keys().map(|name| named(stamp, name)));
    }
    for stamp in session.families()? {
        let directory = Directory::of(&stamp).await?;
        let mut places = directory.places().await?;
        places.retain(|place| session.chosen.as_ref().is_none_or(|chosen| *chosen == place.stamp));
        let terms = terms::of_all(&directory, &places).await;
        rows.extend(places.iter().map(|place| terms::shown(described(place), terms.get(&place.name))));
    }
    Ok(Output::list(rows))
}

async fn invite(session: &Session, name: String, key: Option<String>) -> Result<Output> {
    let stamp = session.stamp_of(&name)?;
    let key = match key {
        Some(key) => keys::named(&stamp, &name, &key).await?,
        None => Secret::new(&stamp.accounts()?.account(&name).await?.key),
    };
    let listed = stamp.client(&name, &key, PATIENCE).call(ListFrontEnds {}).await?;
    let endpoints = listed.addresses.iter().chain(&listed.others).map(Address::new).collect();
    print_token(stamp, endpoints, Grant::Account { name, key })
}

async fn delete(session: &Session, name: String, consent: Consent) -> Result<Output> {
    let stamp = session.stamp_of(&name)?;
    let directory = Directory::of(&stamp).await?;
    let place = directory.locate(&name, false).await?;
    consent.ask(&format!("delete account {name} and everything in it"))?;
    if directory.is_joined() {
        directory.admin()?.call(CloseAccount { nonce: rand::random(), name: name.clone() }).await?;
    } else {
        stamp.accounts()?.delete_account(&name, true).await?;
    }
    stamp.drop_key(&name)?;
    Ok(Output::said(format!("Account {name} is deleted."), described(&place)))
}
