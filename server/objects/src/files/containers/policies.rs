//! A container's policy, which its own inode names, and the conversion of its bytes to a new one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_partition::Evacuation;
use wasctl_proto::api::{DirectoryId, ViewDirectory, Walk};
use wasctl_proto::front::no_container;
use wasctl_proto::{ErrorKind, ExtentId, Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use super::settings::Label;
use crate::files::tree::Tree;
use crate::files::{Request, TABLE, name_of, names_under};
use crate::{AccountId, Caller, Objects, ask};

const PAGE_CONTAINERS: u32 = 256;
/// For this long after a policy was read, a commit of bytes that were stored under it need not read it again.
const POLICY_HOLDS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Container {
    pub account: AccountId,
    pub number: u64,
}

/// A container's policy, as it was at some moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PolicyRead {
    pub name: String,
    /// No conversion to a later policy looks for bytes before this time.
    until: Timestamp,
}

impl Container {
    fn directory(self) -> DirectoryId {
        DirectoryId::of_container(self.number)
    }

    /// For a view that takes no lease.
    fn caller(self) -> Caller {
        Caller { account: self.account, client: 0 }
    }
}

impl Tree<'_> {
    /// Fails with `Busy`, which has the client send its bytes again, if a conversion could miss this commit.
    pub(crate) async fn require_policy(&mut self, container: u64, read: &PolicyRead) -> Result<()> {
        if self.tx.commits_by(read.until) {
            return Ok(());
        }
        let node = self.find_node(DirectoryId::of_container(container).inode()).await?;
        if node.is_none_or(|node| node.inode.policy.as_deref().unwrap_or(DEFAULT_POLICY) == read.name) {
            return Ok(());
        }
        Err(ErrorKind::Busy.because("the container has been given another policy meanwhile"))
    }

    pub(crate) async fn set_policy(&mut self, container: DirectoryId, policy: String) -> Result<()> {
        let mut node = self.directory(container.inode()).await?;
        if let Some(label) = self.label(container).await? {
            self.set_label(container, Label { policy: policy.clone(), ..label })?;
        }
        node.inode.policy = Some(policy);
        self.save(node);
        self.finish().await.map(drop)
    }
}

impl Objects {
    pub(crate) async fn policies_of_extents(&self) -> Result<BTreeMap<ExtentId, String>> {
        let mut policies = BTreeMap::new();
        loop {
            let page = self.streams.extents(policies.keys().next_back().copied().unwrap_or(ExtentId(0))).await?;
            if page.is_empty() {
                return Ok(policies);
            }
            policies.extend(page.into_iter().map(|extent| (extent.id, extent.policy)));
        }
    }

    pub async fn find_container(&self, account: &str, name: &str) -> Result<Container> {
        let account = self.account(account.into()).await?.id;
        let found = self.walk(account, Walk { names: vec![name.to_owned().into()] }).await?.inodes.pop();
        Ok(Container { account, number: found.ok_or_else(|| no_container(name))?.id.number })
    }

    /// Files can stay open after their container is gone. Those follow the stamp's policy.
    pub async fn policy(&self, container: Container) -> Result<PolicyRead> {
        let until = self.partitions.now().plus(POLICY_HOLDS);
        let view = ViewDirectory { directory: container.directory(), ..ViewDirectory::default() };
        let policy = self.view(container.caller(), view).await?.inodes.pop().and_then(|inode| inode.policy);
        Ok(PolicyRead { name: policy.unwrap_or_else(|| DEFAULT_POLICY.into()), until })
    }

    /// Once this returns, no more bytes are committed under an earlier policy. [`Objects::convert`] moves the old.
    pub async fn set_policy(&self, container: Container, policy: &str) -> Result<()> {
        let name = name_of(container.account, container.directory());
        ask::<()>(&self.partitions, &name, None, &Request::SetPolicy(policy.into())).await?;
        let until = self.partitions.now().plus(POLICY_HOLDS);
        sleep(POLICY_HOLDS).await;
        self.partitions.observe(until.next());
        Ok(())
    }

    /// Some container that has the policy, as `ACCOUNT/NAME`.
    pub async fn user_of_policy(&self, policy: &str) -> Result<Option<String>> {
        for account in self.all_accounts().await? {
            let (top, mut next) = (Container { account: account.id, number: 0 }, Some(Bytes::new()));
            while let Some(from) = next {
                let page = ViewDirectory { from, limit: PAGE_CONTAINERS, ..ViewDirectory::default() };
                let page = self.view(top.caller(), page).await?;
                for entry in page.entries {
                    if self.policy(Container { number: entry.inode.number, ..top }).await?.name == policy {
                        return Ok(Some(format!("{}/{}", account.name, String::from_utf8_lossy(&entry.name()))));
                    }
                }
                next = page.next;
            }
        }
        Ok(None)
    }

    /// The extents of other policies than this one that hold bytes of the container or its snapshots, and how many.
    pub async fn strays(&self, container: Container, policy: &str) -> Result<BTreeMap<ExtentId, u64>> {
        let mut held = self.partitions.usage_of(TABLE, &names_under(&[container.account.0, container.number])).await?;
        let policies = self.policies_of_extents().await?;
        held.retain(|extent, _| policies.get(extent).is_some_and(|other| other != policy));
        Ok(held)
    }

    /// One pass that copies the container's bytes out of `strays`, into extents of `policy`.
    pub fn convert(&self, container: Container, strays: BTreeSet<ExtentId>, policy: &str) -> Evacuation {
        self.partitions.evacuate(TABLE, names_under(&[container.account.0, container.number]), strays, policy)
    }
}
