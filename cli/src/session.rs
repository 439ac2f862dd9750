//! Which stamp a command is about, and clients for it under the right credential.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::{ListNodes, NodeInfo};
use wasctl_proto::front::Client;
use wasctl_proto::net::{Grpc, Links, Trust};
use wasctl_proto::{Address, Credential, ErrorKind, Network, Result, Secret};

use crate::home::{Home, Profile};
use crate::local::LocalStamp;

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

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) name: String,
    pub(crate) profile: Profile,
    pub(crate) local: Option<LocalStamp>,
    pub(crate) home: Home,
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
            ErrorKind::NotFound
                .because("no stamp is known here; start one with `wasctl up`, or reach one with `wasctl connect`")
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

impl Stamp {
    pub(crate) fn open(home: &Home, name: String) -> Result<Self> {
        let local = Some(LocalStamp::named(home, &name)).filter(LocalStamp::exists);
        Ok(Self { profile: home.profile(&name)?, local, name, home: home.clone() })
    }

    /// A stamp to try out before its profile is kept.
    pub(crate) fn unrecorded(home: &Home, name: String, profile: Profile) -> Self {
        Self { name, profile, local: None, home: home.clone() }
    }

    /// The same stamp, with its profile as it is now.
    pub(crate) fn refreshed(&self) -> Result<Self> {
        Ok(Self { profile: self.home.profile(&self.name)?, ..self.clone() })
    }

    /// Spares a command the wait for nodes that are known not to run.
    pub(crate) fn check_running(&self) -> Result<()> {
        match &self.local {
            Some(local) if !local.is_running()? => Err(ErrorKind::Unavailable
                .because(format_args!("stamp {} is stopped; start it with `wasctl up`", self.name))),
            _ => Ok(()),
        }
    }

    pub(crate) fn local(&self) -> Result<&LocalStamp> {
        self.local.as_ref().ok_or_else(|| {
            ErrorKind::Invalid.because(format_args!(
                "stamp {} is not a local one; its nodes are run on their own hosts, with `wasctl node run`",
                self.name
            ))
        })
    }

    pub(crate) fn network(&self, credential: Credential) -> Arc<dyn Network> {
        Links::new(credential, Trust { authority: self.profile.authority.clone(), identity: None })
    }

    pub(crate) fn admin_network(&self, check: fn(&Self) -> Result<()>) -> Result<Arc<dyn Network>> {
        let key = self.profile.admin_key.clone().ok_or_else(|| {
            ErrorKind::Denied.because(format_args!(
                "this needs the admin key of stamp {}, and only account keys are held here; run it where the stamp was created",
                self.name
            ))
        })?;
        check(self)?;
        Ok(crate::operator::signing(Grpc::new(Credential::Admin(key), self.profile.authority.clone())))
    }

    pub(crate) fn admin(&self) -> Result<AdminClient> {
        Ok(AdminClient::new(self.admin_network(Self::check_running)?, self.profile.endpoints.clone(), PATIENCE))
    }

    /// A client of the front ends that manages accounts.
    pub(crate) fn accounts(&self) -> Result<Client> {
        let client = Client::new(self.admin_network(Self::check_reachable)?, self.profile.endpoints.clone(), PATIENCE);
        client.also_try(self.others());
        Ok(client)
    }

    pub(crate) fn client(&self, account: &str, key: &Secret, patience: Duration) -> Client {
        let network = self.network(Credential::Account { name: account.into(), key: key.clone() });
        let client = Client::new(network, self.profile.endpoints.clone(), patience);
        client.also_try(self.others());
        client
    }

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

    fn wrong_key(&self, account: &str) -> wasctl_proto::Error {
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

    /// Records where the nodes are now, since in time all those that the profile began with may be gone.
    pub(crate) fn learn_endpoints(&self, mut endpoints: Vec<Address>) {
        endpoints.sort();
        if !endpoints.is_empty() && endpoints != self.profile.endpoints {
            // A home that cannot be written to is still good for everything else.
            self.edit_profile(|profile| profile.endpoints = endpoints).ok();
        }
    }

    pub(crate) fn learn_nodes(&self, nodes: &[NodeInfo]) {
        let names: BTreeMap<_, _> = nodes.iter().map(|node| (Address::new(&node.address), node.name.clone())).collect();
        self.learn_endpoints(names.keys().cloned().collect());
        if !names.is_empty() && names != self.profile.names {
            self.edit_profile(|profile| profile.names = names).ok();
        }
    }

    pub(crate) async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        Ok(self.admin()?.call(ListNodes {}).await.inspect(|list| self.learn_nodes(&list.nodes))?.nodes)
    }

    pub(crate) fn edit_profile(&self, edit: impl FnOnce(&mut Profile)) -> Result<()> {
        self.home.edit_profile(&self.name, None, |profile| {
            edit(profile);
            Ok(())
        })
    }
}
