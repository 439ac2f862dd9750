//! The calls that the leader answers.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use wasctl_host::Role;
use wasctl_proto::{Address, Message, Result};

use super::Steward;
use crate::Order;
use crate::atlas::{Atlas, Command};
use crate::chart::Update;
use crate::guide::no_service;
use crate::roster::Edition;

/// How long a renewal is held back, at most, for want of news.
const RENEWAL_PERIOD: Duration = Duration::from_secs(1);
/// No lease is granted this long after the other stamps were last asked whether they have taken over.
const VETTING_LASTS: Duration = Duration::from_secs(4);

/// Each is safe to repeat. Beside each is its reply, which is inside a `Result`: an error outside that is the leader's.
#[derive(Serialize, Deserialize)]
pub(crate) enum Call {
    /// `()`
    Ping,
    /// `Update`
    Renew { known: Edition, may_wait: bool, stamp: String, node: Address },
    /// `()`
    Enrol { name: String, region: Option<String>, nodes: Vec<Address> },
    /// `()`
    Limit { stamp: String, percent: u32 },
    /// `()`
    Leave { stamp: String, lost: bool },
    /// `JobReport`
    Open { nonce: u64, name: String, stamp: Option<String>, region: Option<String> },
    /// `JobReport`
    Order { nonce: u64, name: String, order: Order },
    /// `Vec<JobReport>`
    Jobs,
    /// `JobReport`
    Job(u64),
    /// `JobReport`
    Cancel(u64),
    /// `Vec<Migration>`
    PlanMigration { name: String, to: String },
    /// `Vec<Migration>`
    Balance { dry_run: bool },
}

impl Call {
    pub(crate) fn limit(&self) -> Duration {
        Duration::from_secs(match self {
            Self::PlanMigration { .. } | Self::Balance { .. } => 35,
            Self::Order { order: Order::Migrate(_) | Order::Replicate(_), .. } => 14,
            Self::Open { .. } | Self::Order { order: Order::StopReplicating(_), .. } => 10,
            _ => 4,
        })
    }
}

pub(super) struct Desk(pub(super) Arc<Steward>);

#[async_trait]
impl Role for Desk {
    async fn answer(&self, request: Message) -> Result<Message> {
        let (steward, call) = (&self.0, request.unpack()?);
        if let Call::Renew { known, may_wait, stamp, node } = call {
            return Message::pack(&steward.renew(known, may_wait, &stamp, &node).await);
        }
        if !steward.atlas.read(Atlas::is_founded).await? {
            return Err(no_service());
        }
        let apply = async |command| Message::pack(&steward.apply(command).await.map(drop));
        let report = |job: Result<u64>| Message::pack(&job.and_then(|id| steward.job(id)));
        match call {
            Call::Ping | Call::Renew { .. } => Message::pack(&Result::<()>::Ok(())),
            Call::Enrol { name, region, nodes } => apply(Command::Enrol { name, region, nodes }).await,
            Call::Limit { stamp, percent } => apply(Command::Limit { stamp, percent }).await,
            Call::Leave { stamp, lost } => apply(Command::Leave { stamp, lost }).await,
            Call::Open { nonce, name, stamp, region } => report(steward.open(nonce, name, stamp, region).await),
            Call::Order { nonce, name, order } => report(steward.order(nonce, name, order).await),
            Call::Jobs => Message::pack(&Result::<_>::Ok(steward.jobs())),
            Call::Job(id) => report(Ok(id)),
            Call::Cancel(id) => report(steward.apply(Command::Cancel(id)).await.map(|_| id)),
            Call::PlanMigration { name, to } => Message::pack(&steward.plan_migration(name, to).await),
            Call::Balance { dry_run } => Message::pack(&steward.balance(dry_run).await),
        }
    }
}

impl Steward {
    /// The update holds every change that was committed before the node asked, which is what makes it a lease.
    async fn renew(&self, known: Edition, may_wait: bool, stamp: &str, node: &Address) -> Result<Update> {
        let mut news = self.news.subscribe();
        if may_wait && self.atlas.peek(|atlas| atlas.chart.edition() == known) {
            timeout(RENEWAL_PERIOD, news.changed()).await.ok();
        }
        let host = &self.location.host;
        let is_recent = |at: &Option<Duration>| at.is_some_and(|at| host.lease_time() < at + VETTING_LASTS);
        let is_vetted = timeout(RENEWAL_PERIOD, self.vetted.subscribe().wait_for(is_recent)).await.is_ok();
        if !is_vetted || self.location.guide.roster().generation != self.generation {
            return Err(no_service());
        }
        // A stamp that was removed may run on, and its name may be another's by now.
        let is_member = |atlas: &Atlas| atlas.chart.roster.addresses(stamp).contains(node);
        self.atlas.read(|atlas| is_member(atlas).then(|| atlas.update(known))).await?.ok_or_else(no_service)
    }
}
