//! What accounts and groups use, beside their limits.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use wasctl_objects::terms::{Amounts, Limit, Limits, Measure, Member, Roll, Share};
use wasctl_objects::{AccountId, Spender};
use wasctl_proto::Result;

use crate::FrontEnd;

const ACCOUNTS_AT_ONCE: usize = 8;
/// Terms are shown without what is used, if that takes longer to tell.
const USE_LIMIT: Duration = Duration::from_secs(1);

/// One limit of an account or a group, and how much of it is used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub is_group: bool,
    pub name: String,
    pub measure: Measure,
    pub limit: Limit,
    pub used: u64,
}

impl Reading {
    /// One for each limit that has a level.
    pub(super) fn all(is_group: bool, name: &str, limits: Limits, used: Amounts) -> Vec<Self> {
        let set = Measure::ALL.into_iter().filter(|measure| limits[*measure] != Limit::default());
        set.map(|measure| Self { is_group, name: name.into(), measure, limit: limits[measure], used: used[measure] })
            .collect()
    }

    pub fn scope(&self) -> &'static str {
        if self.is_group { "group" } else { "account" }
    }

    /// The highest level that has been reached, and whether that is the hard one.
    pub fn reached(&self) -> Option<(u64, bool)> {
        self.limit.reached(self.used)
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, measure, used, .. } = self;
        let shown = |amount| match measure.is_of_bytes() {
            true => ByteSize(amount).display().iec().to_string(),
            false => amount.to_string(),
        };
        write!(f, "{} {name} ", self.scope())?;
        match self.reached() {
            Some((level, is_hard)) => {
                let kind = if is_hard { "limit" } else { "warning level" };
                write!(f, "has reached its {kind} for {measure} ({}) with {}", shown(level), shown(*used))
            }
            None => write!(f, "is under its levels for {measure}: {}", shown(*used)),
        }
    }
}

impl FrontEnd {
    async fn stored_by(&self, account: AccountId) -> Result<Amounts> {
        let (level, mut stored) = (Box::pin(self.objects.stored(account)).await?.total(), Amounts::default());
        (stored[Measure::StoredBytes], stored[Measure::Objects]) = (level.bytes, level.objects);
        Ok(stored)
    }

    async fn rates_of(&self, spender: Spender) -> Result<Amounts> {
        let (used, mut rates) = (Box::pin(self.objects.rates_used(&spender)).await?, Amounts::default());
        Measure::RATES.into_iter().zip(used).for_each(|(measure, used)| rates[measure] = used);
        Ok(rates)
    }

    async fn used_by(&self, account: AccountId) -> Result<Amounts> {
        let mut used = self.stored_by(account).await?;
        used += self.rates_of(Spender::Account(account)).await?;
        Ok(used)
    }

    pub(super) async fn used_if_known(&self, account: AccountId) -> Option<Amounts> {
        timeout(USE_LIMIT, self.used_by(account)).await.ok()?.ok()
    }

    /// What the group's members on this stamp use now.
    pub(super) async fn share(&self, group: &str) -> Result<Share> {
        let members = self.partitions.now_on(Roll::Group(group.into())).await?;
        let measure = async |Member { id, name, .. }| self.stored_by(id).await.map(|stored| (name, stored));
        let measuring: Vec<_> = members.into_iter().map(measure).collect();
        let members = stream::iter(measuring).buffered(ACCOUNTS_AT_ONCE).try_collect().await?;
        Ok(Share { members, rates: self.rates_of(Spender::Group(group.into())).await? })
    }

    /// Of every group, and of this stamp's accounts that have been given limits.
    pub async fn readings(&self) -> Result<Vec<Reading>> {
        let read = async |Member { id, name, limits, .. }| {
            self.used_by(id).await.map(|used| Reading::all(false, &name, limits, used))
        };
        let reading: Vec<_> = self.partitions.now_on(Roll::Limited).await?.into_iter().map(read).collect();
        let mut readings = stream::iter(reading).buffered(ACCOUNTS_AT_ONCE).try_concat().await?;
        for group in self.objects.groups().await?.into_iter().filter(|group| !group.limits.is_empty()) {
            let mut used = self.share(&group.name).await?.total();
            used += self.partitions.group_elsewhere_soon(&group.name).await;
            readings.extend(Reading::all(true, &group.name, group.limits, used));
        }
        Ok(readings)
    }
}
