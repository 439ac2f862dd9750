//! What an operator asks of the location service. Each is a call to its leader.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::timeout;
use wasctl_proto::{Address, Backoff, ErrorKind, Result};

use super::{Location, PATIENCE};
use crate::steward::Call;
use crate::{JobReport, Migration, Order, Verdict};

/// How long an account or a stamp is given to come or go.
const CHANGE_LIMIT: Duration = Duration::from_secs(20);

impl Location {
    async fn call<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.guide.call(call, PATIENCE).await
    }

    pub(super) async fn answers(&self) -> bool {
        self.call::<()>(&Call::Ping).await.is_ok()
    }

    /// Joins a stamp that has yet to run. `own_region` is that of this stamp, for when it is the first.
    pub async fn enrol(
        &self,
        own_region: Option<String>,
        name: String,
        region: Option<String>,
        nodes: Vec<Address>,
    ) -> Result<()> {
        self.found(own_region).await?;
        self.guide.call(&Call::Enrol { name, region, nodes }, CHANGE_LIMIT).await
    }

    pub async fn set_limit(&self, stamp: String, percent: u32) -> Result<()> {
        self.call(&Call::Limit { stamp, percent }).await
    }

    /// It is to be asked of a stamp that stays.
    pub async fn remove(&self, stamp: &str, lost: bool) -> Result<()> {
        self.call::<()>(&Call::Leave { stamp: stamp.into(), lost }).await?;
        let mut rosters = self.guide.rosters();
        let gone = rosters.wait_for(|roster| roster.as_ref().is_some_and(|roster| !roster.stamps.contains_key(stamp)));
        let late = || ErrorKind::Unavailable.because(format_args!("stamp {stamp} still votes in the location service"));
        timeout(CHANGE_LIMIT, gone).await.map(drop).map_err(|_| late())
    }

    /// On `stamp`, or else on the least loaded one, in `region` if that is given.
    pub async fn open(&self, nonce: u64, name: String, stamp: Option<String>, region: Option<String>) -> Result<()> {
        self.see_through(self.call(&Call::Open { nonce, name, stamp, region }).await?).await
    }

    pub async fn close(&self, nonce: u64, name: String) -> Result<()> {
        self.see_through(self.order(nonce, name, Order::Close).await?).await
    }

    async fn see_through(&self, mut report: JobReport) -> Result<()> {
        let mut backoff = Backoff::within(CHANGE_LIMIT);
        while report.job.ended.is_none() {
            if !backoff.wait().await {
                let JobReport { job, stage, .. } = report;
                return Err(ErrorKind::Unavailable.because(format_args!("the order to {} stands: {stage}", job.title)));
            }
            report = self.job(report.job.id).await?;
        }
        self.guide.refresh().await;
        match report.job.verdict {
            Some(Verdict::Refused(error)) => Err(error),
            Some(Verdict::Cancelled(cause)) => Err(ErrorKind::Conflict.because(cause)),
            _ => Ok(()),
        }
    }

    pub async fn order(&self, nonce: u64, name: String, order: Order) -> Result<JobReport> {
        self.call(&Call::Order { nonce, name, order }).await
    }

    pub async fn plan_migration(&self, name: String, to: String) -> Result<Vec<Migration>> {
        self.call(&Call::PlanMigration { name, to }).await
    }

    pub async fn balance(&self, dry_run: bool) -> Result<Vec<Migration>> {
        self.call(&Call::Balance { dry_run }).await
    }

    /// Empty while the service does not answer.
    pub async fn jobs(&self) -> Vec<JobReport> {
        if self.guide.roster().stamps.is_empty() || !self.guide.finds_leader().await {
            return Vec::new();
        }
        self.call(&Call::Jobs).await.unwrap_or_default()
    }

    pub async fn job(&self, id: u64) -> Result<JobReport> {
        self.call(&Call::Job(id)).await
    }

    pub async fn cancel(&self, id: u64) -> Result<JobReport> {
        self.call(&Call::Cancel(id)).await
    }
}
