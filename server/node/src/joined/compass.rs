//! The location service, as this stamp's layers see it.

use async_trait::async_trait;
use wasctl_frontend::{Locator, Place};
use wasctl_location::{Chart, Guide};
use wasctl_objects::AccountId;
use wasctl_proto::{Address, Epoch, Result};

pub(crate) struct Compass {
    pub(crate) guide: Guide,
    /// Such a stamp is one of several even before it has heard from the others.
    pub(crate) was_founded_joined: bool,
}

#[async_trait]
impl Locator for Compass {
    fn holds_lease(&self, account: &str) -> bool {
        self.guide.holds_lease(account)
    }

    fn place(&self, account: &str) -> Option<Place> {
        self.guide.chart(|chart| {
            chart.account(account).ok().map(|account| Place {
                account: AccountId(account.id),
                primary: account.primary.clone(),
                epoch: account.epoch.0,
                secondaries: account.secondaries.iter().cloned().collect(),
            })
        })
    }

    async fn find(&self, account: &str) -> Option<Place> {
        self.guide.search().await;
        self.place(account)
    }

    fn known_until(&self) -> Option<Epoch> {
        self.guide.chart(Chart::epoch)
    }

    fn stamp(&self) -> &str {
        self.guide.stamp()
    }

    fn addresses(&self, stamp: &str) -> Vec<Address> {
        self.guide.roster().addresses(stamp)
    }

    fn stamps(&self) -> Vec<String> {
        self.guide.roster().stamps.keys().cloned().collect()
    }

    async fn is_joined(&self) -> Result<bool> {
        Ok(self.was_founded_joined || self.guide.is_joined().await?)
    }
}
