//! Keeps the stamp's policies in step with the containers that name them.

use bytes::Bytes;
use futures::future::try_join_all;
use wasctl_objects::{AccountId, Caller, Container, PolicyRead};
use wasctl_proto::api::{DirectoryEntry, ViewDirectory};
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::DEFAULT_POLICY;

use crate::FrontEnd;

const PAGE_CONTAINERS: u32 = 256;

impl FrontEnd {
    /// A policy that exists can be placed: the stamp refuses whatever would make that untrue.
    pub async fn require_policy(&self, name: &str) -> Result<()> {
        if self.streams.policies().await?.contains_key(name) {
            return Ok(());
        }
        Err(ErrorKind::NotFound.because(format_args!("there is no policy {name:?}; see `wasctl policy list`")))
    }

    /// Refused while a container has the policy, or an extent still does.
    pub async fn delete_policy(&self, name: &str) -> Result<()> {
        if name == DEFAULT_POLICY {
            let refusal = "the stamp's own policy cannot be deleted; change it with `wasctl policy set default`";
            return Err(ErrorKind::Conflict.because(refusal));
        }
        match self.objects.user_of_policy(name).await? {
            None => self.streams.delete_policy(name).await,
            Some(container) => Err(ErrorKind::Conflict.because(format_args!(
                "container {container} has policy {name}; give it another with `wasctl container set`"
            ))),
        }
    }

    /// For an account that has arrived from another stamp. A container whose policy this stamp lacks could take no
    /// writes, so it gets a copy of the stamp's own.
    pub async fn supply_policies(&self, account: AccountId) -> Result<()> {
        let objects = self.objects();
        let (mut known, mut next) = (self.streams.policies().await?, Some(Bytes::new()));
        while let Some(from) = next {
            let page = ViewDirectory { from, limit: PAGE_CONTAINERS, ..ViewDirectory::default() };
            let page = objects.view(Caller { account, client: 0 }, page).await?;
            let read = |entry: &DirectoryEntry| objects.policy(Container { account, number: entry.inode.number });
            for PolicyRead { name, .. } in try_join_all(page.entries.iter().map(read).collect::<Vec<_>>()).await? {
                if let Some(own) = known.get(DEFAULT_POLICY).filter(|_| !known.contains_key(&name)).cloned() {
                    tracing::warn!(
                        policy = name,
                        "an account has arrived with an unknown policy, now made like the default"
                    );
                    self.streams.set_policy(&name, own.clone()).await?;
                    known.insert(name, own);
                }
            }
            next = page.next;
        }
        Ok(())
    }
}
