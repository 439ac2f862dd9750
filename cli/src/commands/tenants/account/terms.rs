//! What holds for an account: its state, groups, payer, plan and limits.

use std::collections::BTreeMap;

use futures::future::join_all;
use tokio::time::timeout;
use wasctl_proto::api::{AccountPlace, AccountState, AccountTerms, GetTerms, ListTerms, SetTerms, TermsEdit};
use wasctl_proto::{ErrorKind, Result};

use crate::commands::tenants::limits::{self, Limits};
use crate::input;
use crate::output::{Output, Record, warn};
use crate::session::{Directory, GLANCE, Session, Stamp};

#[derive(Clone, Copy, clap::ValueEnum)]
enum State {
    Active,
    /// Nothing can be written or deleted
    ReadOnly,
    /// Nothing can be read either
    Suspended,
}

/// The flags that `account create` and `account set` share.
#[derive(clap::Args)]
pub(crate) struct Terms {
    /// What its keys may do
    #[arg(long)]
    state: Option<State>,
    /// Be in these groups and no others, or in "none"
    #[arg(long, value_name = "GROUP", value_delimiter = ',', value_parser = input::name)]
    group: Vec<String>,
    /// Who pays for it: one of its groups, or "self" (default: the first group that it joins)
    #[arg(long, value_name = "GROUP", value_parser = input::name)]
    payer: Option<String>,
    /// The plan whose prices it is billed by, or "none"
    #[arg(long, value_parser = input::name)]
    plan: Option<String>,
    #[command(flatten)]
    limits: Limits,
}

impl Terms {
    /// None if no flag was given.
    pub(super) fn edit(self) -> Option<TermsEdit> {
        let state = self.state.map(|state| match state {
            State::Active => AccountState::Active.into(),
            State::ReadOnly => AccountState::ReadOnly.into(),
            State::Suspended => AccountState::Suspended.into(),
        });
        let empty_for = |word: &str, name: String| if name == word { String::new() } else { name };
        let edit = TermsEdit {
            state,
            levels: self.limits.levels(),
            leave_others: !self.group.is_empty(),
            join: if self.group == ["none"] { Vec::new() } else { self.group },
            leave: Vec::new(),
            payer: self.payer.map(|payer| empty_for("self", payer)),
            plan: self.plan.map(|plan| empty_for("none", plan)),
        };
        Some(edit).filter(|edit| *edit != TermsEdit::default())
    }
}

#[derive(clap::Args)]
pub(crate) struct Set {
    /// The account
    name: String,
    /// Add it to these groups
    #[arg(long, value_name = "GROUP", value_delimiter = ',', value_parser = input::name, conflicts_with = "group")]
    join: Vec<String>,
    /// Take it out of these groups. If one of them paid for it, the group that it joins pays
    #[arg(long, value_name = "GROUP", value_delimiter = ',', value_parser = input::name, conflicts_with = "group")]
    leave: Vec<String>,
    #[command(flatten)]
    terms: Terms,
}

impl Set {
    pub(super) async fn run(self, session: &Session) -> Result<Output> {
        let Self { name, join, leave, terms } = self;
        let mut edit = terms.edit().unwrap_or_default();
        edit.join.extend(join);
        edit.leave = leave;
        if edit == TermsEdit::default() {
            return Err(input::nothing_to_set("account"));
        }
        let admin = session.stamp_of(&name)?.shared_admin()?;
        admin.call(SetTerms { nonce: rand::random(), name: name.clone(), edit }).await?;
        let terms = admin.call(GetTerms { name: name.clone() }).await?;
        Ok(Output::one(shown(Record::new().with("name", name), Some(&terms))))
    }
}

/// None, with a note, if the account's primary does not answer soon.
pub(super) async fn glance(directory: &Directory, name: &str) -> Option<AccountTerms> {
    let ask = async { directory.admin()?.call(GetTerms { name: name.into() }).await };
    match timeout(GLANCE, ask).await {
        Ok(Ok(terms)) => return Some(terms),
        Ok(Err(error)) if error.kind == ErrorKind::NotFound => {}
        _ => warn(format!("the limits and groups of {name} are left out, since its stamp did not answer in time")),
    }
    None
}

/// By the names of the accounts, from those of their stamps that answer.
pub(super) async fn of_all(directory: &Directory, places: &[AccountPlace]) -> BTreeMap<String, AccountTerms> {
    let mut stamps: Vec<_> = places.iter().map(|place| &place.stamp).collect();
    stamps.sort();
    stamps.dedup();
    let ask = async |name: &String| (name.clone(), on_stamp(directory.stamp(name)).await);
    let mut all = BTreeMap::new();
    for (stamp, answer) in join_all(stamps.into_iter().map(ask)).await {
        match answer {
            Ok(terms) => all.extend(terms.into_iter().map(|terms| (terms.name.clone(), terms))),
            Err(error) => warn(format!("the limits and groups of the accounts on {stamp} are left out: {error}")),
        }
    }
    all
}

async fn on_stamp(stamp: Result<Stamp>) -> Result<Vec<AccountTerms>> {
    let (admin, mut all) = (stamp?.admin()?, Vec::<AccountTerms>::new());
    loop {
        let after = all.last().map(|terms| terms.name.clone()).unwrap_or_default();
        let page = timeout(GLANCE, admin.call(ListTerms { after })).await;
        let page = page.map_err(|_| ErrorKind::Unavailable.because("it did not answer in time"))??.accounts;
        if page.is_empty() {
            return Ok(all);
        }
        all.extend(page);
    }
}

/// Adds the terms, if they are known.
pub(super) fn shown(record: Record, terms: Option<&AccountTerms>) -> Record {
    let Some(terms) = terms else { return record };
    let state = match terms.state() {
        AccountState::Active => "active",
        AccountState::ReadOnly => "read-only",
        AccountState::Suspended => "suspended",
    };
    let record = record
        .with("state", state)
        .with("groups", terms.groups.clone())
        .with("payer", terms.payer.as_deref().unwrap_or("self"))
        .with("plan", terms.plan.clone());
    limits::shown(record, &terms.limits).detail("warnings", terms.warnings.clone())
}
