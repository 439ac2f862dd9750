//! A container's policy, which its own inode names, and the conversion of its bytes to a new one.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use wasctl_partition::{Blob, Evacuation};
use wasctl_proto::api::{DirectoryId, ViewDirectory, Walk};
use wasctl_proto::front::no_container;
use wasctl_proto::{ExtentId, Result};
use wasctl_stream::DEFAULT_POLICY;

use super::scan::{Scan, names_under};
use super::tree::Tree;
use super::{Request, TABLE, name_of};
use crate::{AccountId, Caller, Objects, ask};

const PAGE_CONTAINERS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Container {
    pub account: AccountId,
    pub number: u64,
}

impl Container {
    fn directory(self) -> DirectoryId {
        DirectoryId { container: self.number, area: self.number, number: self.number }
    }

    /// For a view that takes no lease.
    fn caller(self) -> Caller {
        Caller { account: self.account, client: 0 }
    }
}

impl Tree<'_> {
    pub(super) async fn set_policy(&mut self, container: DirectoryId, policy: String) -> Result<()> {
        let mut node = self.directory(container.inode()).await?;
        node.inode.policy = Some(policy);
        self.save(node);
        self.finish().await.map(drop)
    }
}

impl Objects {
    pub async fn find_container(&self, account: &str, name: &str) -> Result<Container> {
        let account = self.account(account.into()).await?.id;
        let found = self.walk(account, Walk { names: vec![name.to_owned().into()] }).await?.inodes.pop();
        Ok(Container { account, number: found.ok_or_else(|| no_container(name))?.id.number })
    }

    /// Files can stay open after their container is gone. Those follow the stamp's policy.
    pub async fn policy(&self, container: Container) -> Result<String> {
        let view = ViewDirectory { directory: container.directory(), ..ViewDirectory::default() };
        let policy = self.view(container.caller(), view).await?.inodes.pop().and_then(|inode| inode.policy);
        Ok(policy.unwrap_or_else(|| DEFAULT_POLICY.into()))
    }

    /// Only new bytes follow the policy by themselves. [`Objects::convert`] moves the old.
    pub async fn set_policy(&self, container: Container, policy: &str) -> Result<()> {
        let name = name_of(container.account, container.directory());
        ask(&self.partitions, &name, None, &Request::SetPolicy(policy.into())).await
    }

    /// Some container that has the policy, as `ACCOUNT/NAME`.
    pub async fn user_of_policy(&self, policy: &str) -> Result<Option<String>> {
        for account in self.all_accounts().await? {
            let (top, mut next) = (Container { account: account.id, number: 0 }, Some(Bytes::new()));
            while let Some(from) = next {
                let page = ViewDirectory { from, limit: PAGE_CONTAINERS, ..ViewDirectory::default() };
                let page = self.view(top.caller(), page).await?;
                for entry in page.entries {
                    if self.policy(Container { number: entry.inode.number, ..top }).await? == policy {
                        return Ok(Some(format!("{}/{}", account.name, String::from_utf8_lossy(&entry.name()))));
                    }
                }
                next = page.next;
            }
        }
        Ok(None)
    }

    /// The extents of other policies than this one that hold bytes of the container, and how many each does.
    pub async fn strays(&self, container: Container, policy: &str) -> Result<BTreeMap<ExtentId, u64>> {
        let mut scan = Scan::new(&self.partitions, names_under(&[container.account.0, container.number]), None);
        let mut held = BTreeMap::new();
        while let Some(rows) = scan.page().await? {
            for span in rows.iter().flat_map(|(_, _, row)| &row.blobs).filter_map(Blob::span) {
                *held.entry(span.extent()).or_default() += u64::from(span.len());
            }
        }
        let policies = self.policies_of_extents().await?;
        held.retain(|extent, _| policies.get(extent).is_some_and(|other| other != policy));
        Ok(held)
    }

    /// One pass that copies the container's bytes out of `strays`, into extents of `policy`.
    pub fn convert(&self, container: Container, strays: BTreeSet<ExtentId>, policy: &str) -> Evacuation {
        self.partitions.evacuate(TABLE, names_under(&[container.account.0, container.number]), strays, policy)
    }
}
