//! This stamp, as the location service commands it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, timeout_at};
use wasctl_consensus::Store;
use wasctl_frontend::FrontEnd;
use wasctl_geo::{Account, Geo, Peer, Shipment};
use wasctl_location::{Duty, Link, Post, Seat, Site, Space};
use wasctl_objects::{AccountId, Role};
use wasctl_partition::Partitions;
use wasctl_proto::{ErrorKind, Result, Timestamp};
use wasctl_stream::{Member, Streams};

use crate::Premises;
use crate::registry::Registry;

pub(crate) struct OwnStamp {
    pub(crate) streams: Streams,
    pub(crate) partitions: Partitions,
    pub(crate) front_end: Arc<FrontEnd>,
    pub(crate) geo: Geo,
    pub(crate) premises: Arc<dyn Premises>,
    pub(crate) registry: Registry,
}

impl OwnStamp {
    /// By its name, since that is how an account is deleted, but never a later account of that name.
    async fn delete(&self, post: Post) -> Result<()> {
        let objects = self.front_end.objects();
        match objects.account_by_id(AccountId(post.id)).await? {
            Some(account) if account.standing.epoch > post.epoch => {
                Err(ErrorKind::Fenced.because("the account has been given a later role here"))
            }
            Some(_) => match objects.delete_account(self.front_end.request_id(), post.name, true).await {
                Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
                deleted => deleted,
            },
            None => Ok(()),
        }
    }

    async fn ship(&self, account: &Account, post: Post) -> Result<()> {
        for stamp in self.geo.followers(account.id).await? {
            if !post.spared.contains(&stamp) {
                self.geo.stop(account, post.epoch, &stamp).await?;
            }
        }
        for (stamp, nodes) in post.peers {
            self.geo.ship(account, post.epoch, &Peer { stamp, nodes }).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Site for OwnStamp {
    async fn store(&self, generation: u64) -> Result<Store> {
        self.premises.location_store(generation).await
    }

    async fn nodes(&self) -> Result<Vec<Seat>> {
        let (members, quorum) = tokio::try_join!(self.streams.members(), self.registry.quorum())?;
        let seat =
            |Member { id, address, .. }| Seat { retiring: quorum.retiring.contains(&id), ..Seat::new(id, address) };
        Ok(members.into_iter().map(seat).collect())
    }

    async fn space(&self) -> Result<Space> {
        let capacity = self.streams.capacity().await?;
        Ok(Space { total: capacity.total_bytes, used: capacity.total_bytes.saturating_sub(capacity.free_bytes) })
    }

    async fn accounts(&self) -> Result<Vec<(String, u64)>> {
        let (mut accounts, mut after) = (Vec::new(), String::new());
        loop {
            let page = self.front_end.objects().accounts(after).await?;
            let Some(last) = page.last() else { return Ok(accounts) };
            after = last.name.clone();
            let served = page.into_iter().filter(|account| matches!(account.standing.role, Role::Primary { .. }));
            accounts.extend(served.map(|account| (account.name, account.id.0)));
        }
    }

    async fn measure(&self, accounts: Vec<u64>, limit: Duration) -> Result<Vec<u64>> {
        let (deadline, partitions) = (Instant::now() + limit, self.partitions.list().await?);
        let mut sizes = Vec::new();
        for account in accounts {
            let measure = self.partitions.bytes_in(AccountId(account).ranges(), &partitions);
            let Ok(bytes) = timeout_at(deadline, measure).await else { break };
            sizes.push(bytes?);
        }
        Ok(sizes)
    }

    /// Rows change under an account only while its role keeps clients out: the role is taken away first, and given last.
    async fn assume(&self, post: Post) -> Result<()> {
        let (account, epoch) = (Account { id: AccountId(post.id), name: post.name.clone() }, post.epoch);
        let objects = self.front_end.objects();
        let set_role = |role, forced| Box::pin(objects.set_role(&account.name, account.id, epoch, role, forced));
        match post.duty {
            Duty::Create => objects.create_account_as(post.name, account.id).await.map(drop),
            Duty::Delete => self.delete(post).await,
            Duty::Primary { paused: true, .. } => set_role(Role::Paused, false).await,
            Duty::Primary { leased, .. } => {
                let mut lacks_policies = false;
                if let Some(promotion) = &post.promotion {
                    // This can read only while the stamp is still a secondary, so a repeated post leaves it until later.
                    lacks_policies = Box::pin(self.front_end.supply_policies(account.id)).await.is_err();
                    Box::pin(self.geo.promote(&account, promotion.epoch, promotion.follower.as_deref())).await?;
                }
                set_role(Role::Primary { leased }, post.promotion.as_ref().is_some_and(|it| it.forced)).await?;
                if lacks_policies {
                    Box::pin(self.front_end.supply_policies(account.id)).await?;
                }
                Box::pin(self.ship(&account, post)).await
            }
            Duty::Secondary => {
                set_role(Role::Secondary, false).await?;
                Box::pin(self.geo.follow(&account, epoch)).await
            }
            Duty::Former => set_role(Role::Gone, false).await,
            Duty::Gone => {
                set_role(Role::Gone, false).await?;
                Box::pin(self.geo.discard(&account, epoch)).await
            }
        }
    }

    async fn links(&self, account: u64) -> Result<Vec<Link>> {
        let lacks = |policy: &String| format!("it has no policy {policy}, so it keeps those bytes under its default");
        let link = |Shipment { stamp, lag, sent_bytes, error, lacking_policies, .. }| Link {
            stamp,
            lag,
            sent_bytes,
            trouble: error,
            caution: lacking_policies.first().map(lacks),
        };
        Ok(self.geo.shipments(AccountId(account)).await?.into_iter().map(link).collect())
    }

    async fn flush(&self, account: u64, to: &str, limit: Duration) -> Result<()> {
        self.geo.flush(AccountId(account), to, limit).await.map(drop)
    }

    async fn kept_until(&self, account: u64) -> Result<Option<Timestamp>> {
        self.geo.kept_until(AccountId(account)).await
    }
}
