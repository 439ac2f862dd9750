//! One stamp that is known here: clients for it, and what its profile records of its nodes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wasctl_node::at_path;
use wasctl_proto::admin::AdminClient;
use wasctl_proto::api::{ListNodes, NodeInfo};
use wasctl_proto::front::Client;
use wasctl_proto::net::{Grpc, Links, Trust};
use wasctl_proto::{Address, Credential, Error, ErrorKind, Network, Result, Secret};

use super::PATIENCE;
use crate::home::{Home, Profile};
use crate::local::{LocalStamp, is_elsewhere};

#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) name: String,
    pub(crate) profile: Profile,
    pub(crate) local: Option<LocalStamp>,
    pub(crate) home: Home,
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
        let has_other_hosts = |local: &LocalStamp| {
            local.configs().map(|configs| self.profile.endpoints.iter().any(|node| is_elsewhere(node, &configs)))
        };
        match &self.local {
            Some(local) if !local.is_running()? && !has_other_hosts(local)? => Err(ErrorKind::Unavailable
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

    pub(crate) fn admin_key(&self) -> Result<Secret> {
        self.profile.admin_key.clone().ok_or_else(|| {
            ErrorKind::Denied.because(format_args!(
                "this needs the admin key of stamp {}, and only account keys are held here; run it where the stamp \
                 was created, or on a node's host after `wasctl connect --from-node DIR`",
                self.name
            ))
        })
    }

    /// `check` is made once the key is found, so that a missing key is the first thing to be told.
    pub(crate) fn admin_network(&self, check: fn(&Self) -> Result<()>) -> Result<Arc<dyn Network>> {
        let key = self.admin_key()?;
        check(self)?;
        Ok(super::operator::signing(Grpc::new(Credential::Admin(key), self.profile.authority.clone())))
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

    /// Writes the certificate of its authority, for other programs to trust: in `directory`, or beside the profile.
    pub(crate) fn save_authority(&self, directory: Option<&Path>) -> Result<PathBuf> {
        let path = match directory {
            Some(directory) => std::path::absolute(directory.join(format!("wasctl-{}.pem", self.name)))?,
            None => self.home.profile_path(&self.name).with_extension("pem"),
        };
        if fs::read_to_string(&path).ok().as_ref() != Some(&self.profile.authority) {
            fs::write(&path, &self.profile.authority).map_err(at_path(&path))?;
        }
        Ok(path)
    }

    /// A stamp that is not recorded may have the name of another that is, whose profile is left alone.
    pub(super) fn edit_profile(&self, edit: impl FnOnce(&mut Profile)) -> Result<()> {
        self.home.edit_profile(&self.name, None, |profile| {
            if profile.authority == self.profile.authority {
                edit(profile);
            }
            Ok(())
        })
    }
}

pub(crate) fn no_node(name: &str) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no node {name}; see `wasctl node list`"))
}
