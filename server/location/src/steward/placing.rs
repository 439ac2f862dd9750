//! Gathers the facts for [`crate::balance`], and acts on its decisions.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use rand::RngExt;
use tokio::time::sleep;
use wasctl_proto::{ErrorKind, Result};

use super::Steward;
use crate::atlas::Command;
use crate::balance::{self, Load, Tenant};
use crate::porter::Request;
use crate::{Migration, Order, Phase, Stamp};

const BALANCE_PERIOD: Duration = Duration::from_secs(15);
/// Measuring accounts is work, so a stamp that is too full and cannot be helped is looked at less often.
const HOPELESS_PERIOD: Duration = Duration::from_mins(5);
/// The space of an account that has left takes a while to show as free.
const COOLING: Duration = Duration::from_mins(10);

impl Steward {
    /// Of the stamps that are `wanted`, and answer.
    async fn loads(&self, wanted: impl Fn(&Stamp) -> bool) -> Vec<Load> {
        let mut stamps = self.roster().stamps;
        stamps.retain(|_, stamp| stamp.phase == Phase::Serving && stamp.is_up() && wanted(stamp));
        let spaces = join_all(stamps.keys().map(|name| self.ask(name, Request::Space)).collect::<Vec<_>>()).await;
        let load = |((name, stamp), space): ((String, Stamp), Result<_>)| {
            let accounts =
                self.atlas.peek(|atlas| atlas.chart.accounts.values().filter(|it| it.primary == name).count());
            Some(Load {
                stamp: name,
                region: stamp.region,
                space: space.ok()?,
                limit_percent: stamp.migrate_above,
                accounts,
            })
        };
        stamps.into_iter().zip(spaces).filter_map(load).collect()
    }

    pub(super) async fn open(
        &self,
        nonce: u64,
        name: String,
        stamp: Option<String>,
        region: Option<String>,
    ) -> Result<u64> {
        let roster = self.roster();
        // Data goes to another region than the oldest stamp's only when it is asked to.
        let oldest = roster.stamps.values().min_by_key(|stamp| stamp.number).and_then(|stamp| stamp.region.clone());
        let (is_named, wanted) = (stamp.is_some() && region.is_none(), region.clone().or(oldest));
        let is_there = |stamp: &Stamp| is_named || stamp.region == wanted;
        let nowhere = |what: &str| {
            let region = region.as_deref().unwrap_or_default();
            format!("{what} in region {region}; see `wasctl stamp list`")
        };
        let stamp = match stamp {
            Some(name) if is_there(roster.stamp(&name)?) => name,
            Some(name) => return Err(ErrorKind::Invalid.because(nowhere(&format!("stamp {name} is not")))),
            None if !roster.stamps.values().any(is_there) => {
                return Err(ErrorKind::NotFound.because(nowhere("there is no stamp")));
            }
            None => match balance::least_loaded(&self.loads(is_there).await) {
                Some(load) => load.stamp.clone(),
                None => return Err(ErrorKind::Unavailable.because("no stamp that could take the account answers")),
            },
        };
        self.apply(Command::Open { nonce, now: self.location.host.wall_time(), name, stamp }).await
    }

    pub(super) async fn plan_migration(&self, account: String, to: String) -> Result<Vec<Migration>> {
        let found = self.atlas.peek(|atlas| {
            atlas.check(&account, Order::Migrate(to.clone()))?;
            atlas.chart.account(&account).cloned()
        })?;
        let from = found.primary.clone();
        if from == to {
            return Ok(Vec::new());
        }
        let sizes: Vec<u64> = self.ask(&from, Request::Measure(vec![found.id])).await?;
        let bytes = sizes.into_iter().sum();
        self.require_room(&account, &found, &to, Some(bytes)).await?;
        Ok(vec![Migration { account, from, to, bytes, job: None }])
    }

    /// The stamps whose figures are about to change: those that a migration is filling, or has lately left.
    fn unsettled(&self) -> BTreeSet<String> {
        let now = self.location.host.wall_time();
        self.atlas.peek(|atlas| {
            let recent = atlas.jobs().filter(|job| job.ended.is_none_or(|ended| now.since(ended) < COOLING));
            let filling = |stamp: &&String| atlas.busy().any(|(_, account)| account.is_bound_for(stamp));
            recent
                .filter_map(|job| job.vacates.as_ref())
                .chain(atlas.chart.roster.stamps.keys().filter(filling))
                .cloned()
                .collect()
        })
    }

    /// None if no accounts had to be measured.
    async fn plan(&self) -> Option<Vec<Migration>> {
        let (mut loads, unsettled) = (self.loads(|_| true).await, self.unsettled());
        loads.retain(|load| !unsettled.contains(&load.stamp));
        let has_help = |load: &Load| loads.iter().any(|other| other.region == load.region && other.room() > 0);
        let full = loads.iter().filter(|load| load.excess() > 0 && has_help(load));
        let measured = join_all(full.map(|load| self.tenants(&load.stamp)).collect::<Vec<_>>()).await;
        (!measured.is_empty()).then(|| balance::plan(loads, measured.concat()))
    }

    async fn tenants(&self, stamp: &str) -> Vec<Tenant> {
        let mut idle: Vec<_> = self.atlas.peek(|atlas| {
            let own = atlas.chart.accounts_after("").filter(|(_, it)| it.primary == stamp && it.task.is_none());
            own.map(|(name, account)| (name.clone(), account.id, account.stamps())).collect()
        });
        // There may be no time to measure them all, and the oldest are the likeliest to be large.
        idle.sort_by_key(|(_, id, _)| *id);
        let measure = Request::Measure(idle.iter().map(|(_, id, _)| *id).collect());
        let sizes: Vec<u64> = self.ask(stamp, measure).await.unwrap_or_default();
        let tenant = |((account, _, copies), bytes)| Tenant { account, stamp: stamp.into(), bytes, copies };
        idle.into_iter().zip(sizes).map(tenant).collect()
    }

    async fn carry_out(&self, mut migrations: Vec<Migration>) -> Result<Vec<Migration>> {
        // Another plan may have been carried out while this one was made.
        let (host, unsettled) = (&self.location.host, self.unsettled());
        migrations.retain(|migration| !unsettled.contains(&migration.from) && !unsettled.contains(&migration.to));
        for Migration { account, from, to, job, .. } in &mut migrations {
            tracing::info!(account, from, to, "moving an account off a stamp that is too full");
            let (nonce, name, order) = (host.random(|rng| rng.random()), account.clone(), Order::Migrate(to.clone()));
            *job = Some(self.apply(Command::Order { nonce, now: host.wall_time(), name, order }).await?);
        }
        Ok(migrations)
    }

    pub(super) async fn balance(&self, dry_run: bool) -> Result<Vec<Migration>> {
        let migrations = self.plan().await.unwrap_or_default();
        if dry_run { Ok(migrations) } else { self.carry_out(migrations).await }
    }

    pub(super) async fn keep_balance(&self) {
        loop {
            sleep(BALANCE_PERIOD).await;
            match self.plan().await {
                None => {}
                Some(migrations) if migrations.is_empty() => sleep(HOPELESS_PERIOD).await,
                Some(migrations) => drop(self.carry_out(migrations).await),
            }
        }
    }
}
