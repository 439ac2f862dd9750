//! Takes snapshots on a schedule.
//!
//! An account that has a schedule is marked, so the node that serves its name looks after it. Time is cut into periods
//! from 1970, and each has at most one snapshot, however many nodes try. Old ones go only in the commit of a new one,
//! so a stamp that was down for long still has its last.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use wasctl_host::Host;
use wasctl_partition::RowRange;
use wasctl_proto::api::snapshot_schedule::Keep;
use wasctl_proto::api::{Snapshot, SnapshotSchedule};
use wasctl_proto::front::SCHEDULED_PREFIX;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::calls::{ask_top, take};
use super::{MAX_SNAPSHOTS, Request, SCHEDULE, TOP};
use crate::encoding::{Proto, from_row, key, numbers};
use crate::files::node::Life;
use crate::files::tree::Tree;
use crate::{AccountId, Container, Gated, accounts};

/// Of one account. They are read together.
const MAX_SCHEDULES: usize = 4096;
const LONGEST_PERIOD: Duration = Duration::from_hours(366 * 24);
const TICK: Duration = Duration::from_secs(1);
/// A new schedule, in an account that has others, is noticed within this time. So is a failure tried again.
const LOOK_PERIOD: Duration = Duration::from_secs(5);
const ACCOUNTS_AT_ONCE: usize = 8;

#[derive(Serialize, Deserialize)]
pub(super) struct ScheduleRow {
    pub(super) schedule: Proto<SnapshotSchedule>,
    /// When it last took a snapshot.
    last: Timestamp,
}

impl ScheduleRow {
    fn due(&self) -> Timestamp {
        let period = self.schedule.0.every_seconds.max(1).saturating_mul(1_000_000_000);
        Timestamp((self.last.0 / period + 1).saturating_mul(period))
    }
}

impl Tree<'_> {
    pub(super) async fn schedule(&mut self, container: u64) -> Result<Option<ScheduleRow>> {
        self.load(TOP, key(SCHEDULE, &[container])).await
    }

    pub(super) async fn set_schedule(&mut self, container: u64, schedule: Option<SnapshotSchedule>) -> Result<()> {
        self.require_container(container).await?;
        let Some(schedule) = schedule else { return self.delete_unread(TOP, key(SCHEDULE, &[container])).await };
        check(&schedule)?;
        let last = self.schedule(container).await?.map(|row| row.last);
        if last.is_none() && self.scan(TOP, RowRange::with_prefix(vec![SCHEDULE]), MAX_SCHEDULES - 1).await?.more {
            return Err(ErrorKind::TooLarge.because(format_args!("an account has {MAX_SCHEDULES} schedules at most")));
        }
        let row = ScheduleRow { schedule: Proto(schedule), last: last.unwrap_or_default() };
        self.store(TOP, key(SCHEDULE, &[container]), &row)?;
        self.tx.mark(&self.account.name(), true);
        Ok(())
    }

    pub(super) async fn next_due(&mut self) -> Result<Vec<(u64, Timestamp)>> {
        let mut rows = self.scan(TOP, RowRange::with_prefix(vec![SCHEDULE]), MAX_SCHEDULES).await?.rows;
        if self.find_node(TOP.inode()).await?.is_none_or(|top| top.life != Life::Named) {
            rows.drain(..).for_each(|(key, _)| self.delete(TOP, key));
        }
        if rows.is_empty() {
            self.tx.mark(&self.account.name(), false);
        }
        let due = rows.iter().map(|(key, row)| Ok((numbers::<1>(key)?[0], from_row::<ScheduleRow>(row)?.due())));
        let mut due = due.collect::<Result<Vec<_>>>()?;
        due.sort_by_key(|(_, at)| *at);
        Ok(due)
    }

    /// The name of the schedule's snapshot of this time, and the ids of the `others` that go.
    pub(super) async fn take_turn(
        &mut self,
        container: u64,
        others: &[Snapshot],
        taken: Timestamp,
    ) -> Result<(String, Vec<u64>)> {
        let row = self.schedule(container).await?.filter(|row| row.due() <= taken);
        let row = row.ok_or_else(|| ErrorKind::Exists.because("no snapshot of the container is due"))?;
        let surplus = row.schedule.0.surplus(others, taken).iter().map(|snapshot| snapshot.id).collect();
        self.store(TOP, key(SCHEDULE, &[container]), &ScheduleRow { last: taken, ..row })?;
        let time = jiff::Timestamp::from_nanosecond(taken.0.into()).unwrap_or_default();
        Ok((format!("{SCHEDULED_PREFIX}{}", time.strftime("%Y-%m-%dT%H%M%SZ")), surplus))
    }
}

fn check(schedule: &SnapshotSchedule) -> Result<()> {
    if !(1..=LONGEST_PERIOD.as_secs()).contains(&schedule.every_seconds) {
        return Err(ErrorKind::Invalid.because("snapshots can be from a second to 366 days apart"));
    }
    let kept = match schedule.keep {
        Some(Keep::Count(count)) => count.into(),
        Some(Keep::Seconds(age)) => age.div_ceil(schedule.every_seconds),
        None => 0,
    };
    if !(1..MAX_SNAPSHOTS as u64).contains(&kept) {
        let limits = format!("a schedule keeps 1 to {} snapshots", MAX_SNAPSHOTS - 1);
        return Err(ErrorKind::Invalid.because(format_args!("{limits}, and this one would keep {kept}")));
    }
    Ok(())
}

pub(crate) async fn keep_scheduling(host: Host, partitions: Gated) {
    let mut looks = BTreeMap::new();
    loop {
        sleep(if looks.is_empty() { 2 * TICK } else { TICK }).await;
        let Ok(accounts) = accounts::marked(&partitions, accounts::OWN).await else { continue };
        let (host, partitions, before) = (&host, &partitions, &looks);
        let look = |account| async move {
            let now = partitions.now();
            if let Some(&later) = before.get(&account).filter(|at| **at > now) {
                return (account, later);
            }
            let outcome = Box::pin(take_due(host, partitions, account)).await;
            let due = outcome.inspect_err(|error| tracing::warn!(%error, "cannot take a scheduled snapshot"));
            (account, due.ok().flatten().into_iter().fold(now.plus(LOOK_PERIOD), Timestamp::min))
        };
        looks = stream::iter(accounts).map(look).buffer_unordered(ACCOUNTS_AT_ONCE).collect().await;
    }
}

/// Says when to look again. One container's failure does not hold up the others.
async fn take_due(host: &Host, partitions: &Gated, account: AccountId) -> Result<Option<Timestamp>> {
    if !partitions.is_primary(account).await? {
        return Ok(None);
    }
    let schedules: Vec<(u64, Timestamp)> = ask_top(partitions, account, None, Request::Due).await?;
    let (now, mut outcome) = (partitions.now(), Ok(schedules.first().map(|(_, due)| *due)));
    for (number, _) in schedules.into_iter().take_while(|(_, due)| *due <= now) {
        let taken = take(host, partitions, Container { account, number }, partitions.request_id(), None).await;
        outcome = outcome.and_then(|again| taken.map(|_| again));
    }
    outcome
}
