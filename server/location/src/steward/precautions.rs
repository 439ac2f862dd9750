//! Refuses orders that the atlas would take, and that the stamps' own facts speak against.

use std::time::Duration;

use tokio::time::timeout;
use wasctl_proto::{ErrorKind, Result};

use super::Steward;
use crate::atlas::Command;
use crate::porter::Request;
use crate::{Account, Order, Space};

/// An order is not held up for longer to learn whether there is room.
const SIZING_LIMIT: Duration = Duration::from_secs(10);
const MIB: u64 = 1 << 20;

impl Steward {
    pub(super) async fn order(&self, nonce: u64, name: String, order: Order) -> Result<u64> {
        // A repeat, and an order that is refused anyway, get the atlas's own answer.
        let account = self.atlas.peek(|atlas| {
            let is_new = atlas.jobs().all(|job| job.nonce != nonce) && atlas.check(&name, order.clone()).is_ok();
            atlas.chart.accounts.get(&name).filter(|_| is_new).cloned()
        });
        match (&account, &order) {
            (Some(account), Order::Migrate(to) | Order::Replicate(to)) => {
                timeout(SIZING_LIMIT, self.require_room(&name, account, to, None)).await.unwrap_or(Ok(()))?;
            }
            (Some(account), Order::StopReplicating(at)) => self.require_another_copy(&name, account, at).await?,
            _ => {}
        }
        self.apply(Command::Order { nonce, now: self.location.host.wall_time(), name, order }).await
    }

    /// `bytes` is the account's size, if that is known. What cannot be found out is no reason to refuse.
    pub(super) async fn require_room(&self, name: &str, account: &Account, to: &str, bytes: Option<u64>) -> Result<()> {
        if account.stamps().contains(to) {
            return Ok(());
        }
        let space = |stamp| self.ask::<Space>(stamp, Request::Space);
        let (Ok(source), Ok(target)) = tokio::join!(space(&account.primary), space(to)) else { return Ok(()) };
        let free = target.total.saturating_sub(target.used);
        let bytes = match bytes {
            Some(bytes) => bytes,
            None if source.used <= free => return Ok(()),
            None => {
                let sizes: Result<Vec<u64>> = self.ask(&account.primary, Request::Measure(vec![account.id])).await;
                sizes.into_iter().flatten().sum()
            }
        };
        if bytes <= free {
            return Ok(());
        }
        Err(ErrorKind::NoSpace.because(format_args!(
            "stamp {to} has room for {} MiB, and {name} holds {} MiB; give it another disk, or choose another stamp",
            free / MIB,
            bytes.div_ceil(MIB)
        )))
    }

    /// While the primary is silent, the copy on `at` may be all that is left of the account.
    async fn require_another_copy(&self, name: &str, account: &Account, at: &str) -> Result<()> {
        let is_former = account.formers.contains(at);
        if !(account.secondaries.contains(at) || is_former && account.formers.len() == 1) {
            return Ok(());
        }
        let (primary, condition) = (&account.primary, self.location.survey(account).await);
        let is_spare = condition.copies.iter().any(|copy| match copy.stamp == at {
            true => copy.answers && copy.kept_until.is_none(),
            false => copy.kept_until.is_some(),
        });
        if condition.primary_answers || is_spare {
            return Ok(());
        }
        let next = match is_former {
            true => format!("`wasctl stamp remove {primary} --lost`"),
            false => format!("`wasctl account failover {name}`"),
        };
        Err(ErrorKind::Conflict.because(format_args!(
            "stamp {primary} does not answer, so stamp {at} may have the only copy of {name}; start {primary}, or if \
             it is lost, run {next}"
        )))
    }
}
