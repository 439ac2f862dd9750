//! The keys of accounts that are held for a stamp. Joined stamps are kept in step, since accounts move between them.

use wasctl_proto::front::Client;
use wasctl_proto::{Error, ErrorKind, Result, Secret};

use super::{PATIENCE, Stamp};

impl Stamp {
    /// A client whose key the stamp has just accepted.
    pub(crate) async fn account(&self, account: &str) -> Result<Client> {
        self.check_reachable()?;
        let client = self.client(account, &self.key_of(account).await?, PATIENCE);
        match client.learn_endpoints().await {
            Err(error) if error.kind == ErrorKind::Denied => return Err(self.wrong_key(account)),
            Err(error) => return self.check_running().and(Err(error)),
            Ok(()) => client.learnt().iter().for_each(|learnt| self.note_stamps(learnt)),
        }
        Ok(client)
    }

    fn wrong_key(&self, account: &str) -> Error {
        let next = match self.profile.admin_key {
            Some(_) => format!("fetch the right one with `wasctl account keys {account} --save`"),
            None => "ask its operator for an invitation, and give that to `wasctl connect`".into(),
        };
        let is_named = self.profile.accounts.get(account).is_some_and(Secret::is_named);
        let (file, why) = (self.home.profile_path(&self.name), if is_named { ", which has been revoked" } else { "" });
        ErrorKind::Denied.because(format_args!(
            "stamp {} refuses the key of account {account} in {}{why}; {next}",
            self.name,
            file.display()
        ))
    }

    /// An operator who does not hold the key yet fetches and keeps it.
    pub(crate) async fn key_of(&self, account: &str) -> Result<Secret> {
        if let Some(key) = self.profile.accounts.get(account) {
            return Ok(key.clone());
        }
        if self.profile.admin_key.is_none() {
            return Err(ErrorKind::Denied.because(format_args!(
                "no key of account {account} is held here; get an invitation to it, and give that to `wasctl connect`"
            )));
        }
        self.keep_key(&self.accounts()?.account(account).await?)
    }

    pub(crate) fn keep_key(&self, account: &wasctl_proto::api::Account) -> Result<Secret> {
        let key = Secret::new(&account.key);
        let holding = self.joined().into_iter().filter(|stamp| stamp.profile.accounts.contains_key(&account.name));
        for stamp in holding.chain([self.clone()]) {
            stamp.edit_profile(|profile| drop(profile.accounts.insert(account.name.clone(), key.clone())))?;
        }
        Ok(key)
    }

    pub(crate) fn drop_key(&self, account: &str) -> Result<()> {
        let stamps = self.joined().into_iter().chain(self.refreshed());
        let mut holding = stamps.filter(|stamp| stamp.profile.accounts.contains_key(account));
        holding.try_for_each(|stamp| stamp.edit_profile(|profile| drop(profile.accounts.remove(account))))
    }
}
