//! The nodes of a stamp, each to be asked for itself. That works with no quorum.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_node::Question;
use wasctl_proto::{Address, Credential, ErrorKind, Message, Network, Result, Service};

use super::Stamp;

/// Longer than the stamp waits for a silent node, when it lists them.
const LISTING_LIMIT: Duration = Duration::from_secs(2);
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Contact {
    pub(crate) stamp: String,
    /// Its address, if its name was never heard.
    pub(crate) name: String,
    /// Its name, after its stamp's where there are several.
    pub(crate) label: String,
    pub(crate) address: Address,
    network: Arc<dyn Network>,
}

impl Contact {
    pub(crate) async fn ask<T: DeserializeOwned>(&self, question: &Question) -> Result<T> {
        self.network.call(&self.address, Service::Diagnostics, Message::pack(question)?, ANSWER_LIMIT).await?.unpack()
    }

    /// The nodes of all of `stamps`, by name.
    pub(crate) async fn all(stamps: &[Stamp]) -> Result<Vec<Self>> {
        Ok(try_join_all(stamps.iter().map(|stamp| stamp.contacts(stamps.len() > 1))).await?.concat())
    }
}

impl Stamp {
    pub(crate) async fn contacts(&self, is_one_of_several: bool) -> Result<Vec<Contact>> {
        let key = self.admin_key()?;
        let names = match timeout(LISTING_LIMIT, self.nodes()).await {
            Ok(Ok(nodes)) => nodes.into_iter().map(|node| (Address::new(node.address), node.name)).collect(),
            Ok(Err(error)) if error.kind == ErrorKind::Denied => return Err(error),
            _ => self.last_known_nodes(),
        };
        let network = self.network(Credential::Admin(key));
        let contact = |(address, name): (Address, String)| Contact {
            stamp: self.name.clone(),
            label: if is_one_of_several { format!("{}/{name}", self.name) } else { name.clone() },
            name,
            address,
            network: network.clone(),
        };
        let mut contacts: Vec<_> = names.into_iter().map(contact).collect();
        contacts.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(contacts)
    }

    fn last_known_nodes(&self) -> BTreeMap<Address, String> {
        let name = |address: &Address| self.profile.names.get(address).cloned().unwrap_or_else(|| address.to_string());
        let listed = self.profile.endpoints.iter().map(|address| (address.clone(), name(address)));
        let local = self.local.iter().flat_map(|local| local.nodes()).flatten();
        listed.chain(local.filter_map(|node| Some((node.directory.config().ok()?.address, node.name)))).collect()
    }
}
