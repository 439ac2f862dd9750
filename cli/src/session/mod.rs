//! Which stamp a command is about, and clients for it under the right credential.
//!
//! A [`Session`] picks a [`Stamp`] among the profiles of the home, and the stamp gives clients. Stamps that are joined
//! share an authority, and are called a family here: the [`Directory`] lists them, and `following` remembers where else
//! their accounts may be. A [`Contact`] asks one node directly, and a [`Token`] carries a stamp to another machine.

mod contacts;
mod directory;
mod following;
mod keys;
mod operator;
mod pages;
mod stamp;
mod token;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use wasctl_proto::admin::AdminClient;
use wasctl_proto::front::Client;
use wasctl_proto::{ErrorKind, Result};

pub(crate) use self::contacts::Contact;
pub(crate) use self::directory::{Directory, GLANCE};
pub(crate) use self::pages::pages;
pub(crate) use self::stamp::{Stamp, no_node};
pub(crate) use self::token::{Grant, Token};
use crate::home::Home;

/// How long a command keeps trying one call. It outlasts a failover.
pub(crate) const PATIENCE: Duration = Duration::from_secs(12);

#[derive(Clone)]
pub(crate) struct Session {
    pub(crate) home: Home,
    /// The stamp that `--stamp` named.
    pub(crate) chosen: Option<String>,
    pub(crate) json: bool,
    pub(crate) detached: bool,
}

impl Session {
    pub(crate) fn about(&self, stamp: &str) -> Self {
        Self { chosen: Some(stamp.into()), ..self.clone() }
    }

    /// The arguments that give another `wasctl` this home and this stamp.
    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let stamp = self.chosen.iter().flat_map(|name| ["--stamp".into(), name.into()]);
        self.home.arguments().into_iter().chain(stamp).collect()
    }

    /// The chosen stamp, or else all that are known, which may be none.
    pub(crate) fn known_stamps(&self) -> Result<Vec<Stamp>> {
        let names = self.chosen.clone().map_or_else(|| self.home.stamps(), |name| Ok(vec![name]))?;
        names.into_iter().map(|name| Stamp::open(&self.home, name)).collect()
    }

    /// As [`Self::known_stamps`], but at least one.
    pub(crate) fn stamps(&self) -> Result<Vec<Stamp>> {
        Some(self.known_stamps()?).filter(|stamps| !stamps.is_empty()).ok_or_else(|| {
            ErrorKind::NotFound.because(format_args!(
                "no stamp is known in {}; start one with `wasctl up`, or reach one with `wasctl connect` (beside a \
                 node that runs as a service, `wasctl connect --from-node /var/lib/wasctl`)",
                self.home.profiles().display()
            ))
        })
    }

    pub(crate) fn stamp(&self) -> Result<Stamp> {
        only(self.stamps()?)
    }

    /// The stamp for which the account's key is held. The account may be on any that is joined to it.
    pub(crate) fn stamp_of(&self, account: &str) -> Result<Stamp> {
        let (holding, others): (Vec<_>, _) =
            self.stamps()?.into_iter().partition(|stamp| stamp.profile.accounts.contains_key(account));
        let mut stamps = if holding.is_empty() { others } else { holding };
        stamps.dedup_by(|one, other| one.profile.authority == other.profile.authority);
        only(stamps)
    }

    pub(crate) fn admin(&self) -> Result<AdminClient> {
        self.stamp()?.admin()
    }

    /// A client of the front ends that acts as the account.
    pub(crate) async fn account(&self, account: &str) -> Result<Client> {
        self.stamp_of(account)?.account(account).await
    }

    /// The account that was named, or else every one whose key is held.
    pub(crate) async fn accounts(&self, named: Option<String>) -> Result<Vec<(String, Client)>> {
        if let Some(account) = named {
            return Ok(vec![(account.clone(), self.account(&account).await?)]);
        }
        let mut clients = Vec::new();
        for (stamp, accounts) in self.held_accounts()? {
            for account in accounts {
                clients.push((account.clone(), stamp.account(&account).await?));
            }
        }
        Ok(clients)
    }

    /// Each account whose key is held, under the first stamp for which it is.
    pub(crate) fn held_accounts(&self) -> Result<Vec<(Stamp, Vec<String>)>> {
        let mut seen = BTreeSet::new();
        let with_accounts = |stamp: Stamp| {
            let is_new = |account: &&String| seen.insert((stamp.profile.authority.clone(), (*account).clone()));
            let accounts = stamp.profile.accounts.keys().filter(is_new).cloned().collect();
            (stamp, accounts)
        };
        Ok(self.stamps()?.into_iter().map(with_accounts).collect())
    }
}

fn only(stamps: Vec<Stamp>) -> Result<Stamp> {
    <[Stamp; 1]>::try_from(stamps).map(|[stamp]| stamp).map_err(|stamps| {
        let names: Vec<_> = stamps.iter().map(|stamp| stamp.name.as_str()).collect();
        ErrorKind::Invalid
            .because(format_args!("several stamps are known ({}); choose one with --stamp", names.join(", ")))
    })
}
