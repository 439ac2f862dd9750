//! Where else an account may be, so that it is found after it has moved and its old stamp is gone.

use std::time::Duration;

use wasctl_proto::front::{Client, Learnt};
use wasctl_proto::{Address, ErrorKind, Result, Secret};

use super::Stamp;
use crate::home::Profile;

impl Profile {
    /// Takes in what a client of one of the profile's accounts has been told. The profile stays that of its stamp,
    /// unless its only use is to reach an account that has left.
    pub(crate) fn learn_stamps(&mut self, learnt: &Learnt) {
        if learnt.stamp.is_none() {
            return;
        }
        let is_own = self.is_of(learnt);
        if !is_own && !learnt.is_secondary && self.admin_key.is_none() && self.accounts.len() == 1 {
            self.endpoints.clone_from(&learnt.endpoints);
        }
        let all = learnt.endpoints.iter().filter(|_| !is_own).chain(&learnt.others);
        self.elsewhere = all.filter(|address| !self.endpoints.contains(address)).cloned().collect();
        self.elsewhere.sort();
    }

    pub(crate) fn is_of(&self, learnt: &Learnt) -> bool {
        learnt.endpoints.iter().any(|endpoint| self.endpoints.contains(endpoint))
    }
}

impl Stamp {
    /// The nodes of the stamps that this one is joined to: those that it has told of, and those that the home has
    /// profiles of. Local stamps that are stopped are left out.
    pub(crate) fn others(&self) -> Vec<Address> {
        let (mut others, mut stopped) = (self.profile.elsewhere.clone(), Vec::new());
        for stamp in self.joined() {
            if stamp.check_running().is_ok() { &mut others } else { &mut stopped }.extend(stamp.profile.endpoints);
        }
        others.retain(|other| !stopped.contains(other));
        others
    }

    /// Joined stamps share their authority.
    pub(crate) fn joined(&self) -> Vec<Self> {
        let names = self.home.stamps().unwrap_or_default().into_iter().filter(|name| *name != self.name);
        let stamps = names.filter_map(|name| Self::open(&self.home, name).ok());
        stamps.filter(|stamp| stamp.profile.authority == self.profile.authority).collect()
    }

    /// As far as this home knows.
    pub(crate) fn is_alone(&self) -> bool {
        self.profile.elsewhere.is_empty() && self.joined().is_empty()
    }

    /// Fails at once if there is nowhere that the stamp's accounts could be served.
    pub(crate) fn check_reachable(&self) -> Result<()> {
        self.check_running().or_else(|stopped| if self.others().is_empty() { Err(stopped) } else { Ok(()) })
    }

    /// Records what a client has been told: the nodes that have joined this stamp, and the other stamps. A home that
    /// cannot be written to is still good for everything else.
    pub(crate) fn note_stamps(&self, learnt: &Learnt) {
        if self.profile.is_of(learnt) && learnt.endpoints.iter().any(|node| !self.profile.endpoints.contains(node)) {
            self.learn_endpoints(learnt.endpoints.clone());
        }
        let mut profile = self.profile.clone();
        profile.learn_stamps(learnt);
        if (&profile.endpoints, &profile.elsewhere) != (&self.profile.endpoints, &self.profile.elsewhere) {
            self.edit_profile(|kept| kept.learn_stamps(learnt)).ok();
        }
    }

    /// A client that a secondary of the account has just answered: that on `stamp`, or any.
    pub(crate) async fn secondary(
        &self,
        account: &str,
        key: &Secret,
        stamp: Option<&str>,
        patience: Duration,
    ) -> Result<Client> {
        self.check_reachable()?;
        let client = self.client(account, key, patience).of_secondary(stamp);
        client.learn_endpoints().await?;
        match client.learnt().filter(|learnt| learnt.is_secondary) {
            Some(learnt) => {
                self.note_stamps(&learnt);
                Ok(client)
            }
            None => Err(ErrorKind::NotFound.because(format_args!(
                "account {account} has no secondary{}; make one with `wasctl account replicate {account} --to STAMP`",
                stamp.map(|stamp| format!(" on stamp {stamp}")).unwrap_or_default()
            ))),
        }
    }
}
