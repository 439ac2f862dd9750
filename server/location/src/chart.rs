//! What every node knows of the atlas, and how it keeps up.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Epoch, Error, ErrorKind, Result};

use crate::roster::Edition;
use crate::{Account, Roster};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chart {
    /// Counts the changes. The epochs of accounts are drawn from it.
    pub(crate) version: u64,
    pub roster: Roster,
    pub(crate) last: Serials,
    pub(crate) accounts: BTreeMap<String, Account>,
}

/// The last of each that was given out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Serials {
    pub(crate) stamp: u64,
    pub(crate) account: u64,
    pub(crate) job: u64,
}

/// Brings a chart of the version `from`, or later, to the version `to`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Update {
    pub(crate) generation: u64,
    /// None if it replaces the chart.
    pub(crate) from: Option<u64>,
    pub(crate) to: u64,
    pub(crate) roster: Option<Roster>,
    pub(crate) last: Serials,
    pub(crate) accounts: Vec<(String, Option<Account>)>,
}

impl Chart {
    pub(crate) fn edition(&self) -> Edition {
        (self.roster.generation, self.version)
    }

    /// That of the last change in it. None if it is empty.
    pub fn epoch(&self) -> Option<Epoch> {
        (self.version > 0).then_some(Epoch(self.version))
    }

    pub fn account(&self, name: &str) -> Result<&Account> {
        self.accounts.get(name).filter(|account| !account.closed).ok_or_else(|| no_account(name))
    }

    /// In the order of their names.
    pub fn accounts_after(&self, after: &str) -> impl Iterator<Item = (&String, &Account)> {
        let later = self.accounts.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        later.filter(|(_, account)| !account.closed)
    }

    /// Says whether the chart is now at least as new as the update. Updates may arrive out of order.
    pub(crate) fn apply(&mut self, update: Update) -> bool {
        let Update { generation, from, to, roster, last, accounts } = update;
        if (generation, to) <= self.edition() {
            return generation == self.roster.generation;
        }
        match from {
            None => self.accounts.clear(),
            Some(from) if generation == self.roster.generation && from <= self.version => {}
            Some(_) => return false,
        }
        for (name, account) in accounts {
            match account {
                Some(account) => self.accounts.insert(name, account),
                None => self.accounts.remove(&name),
            };
        }
        (self.version, self.last) = (to, last);
        roster.into_iter().for_each(|roster| self.roster = roster);
        true
    }
}

pub(crate) fn no_account(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no account {name:?}"))
}
