//! Closes an account's bills up to a time, so that nothing can change them.
//!
//! A bill follows from the ledger, the account's terms and the prices. So once its period is over:
//!
//! 1. The ledger's time is taken past the end. Later entries and changes of terms then fall after it.
//! 2. Every joined stamp **witnesses** the closing. It promises to date nothing before the end any more, and says which
//!    prices it has. A secondary does that only once its copy has step 1, so a forced failover keeps the bill.
//! 3. If all have the same prices, the ledger notes that it is closed. Later bills up to that time ask no other stamp.
//!
//! Each step can be repeated, and until the last the bill is open. A witness also notes which groups paid, so that
//! their bills can tell if the ledger is lost with its stamp.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use wasctl_billing::{Contract, Span};
use wasctl_partition::Transaction;
use wasctl_proto::{ErrorKind, Result, Timestamp};

use super::ledger::{self, PRESENT, Reading};
use super::{Operation, Request, Statement};
use crate::encoding::from_row;
use crate::terms::{self, Digest, Errand};
use crate::{AccountId, Objects, Role, accounts, replica};

/// A secondary of an idle account takes up to a second to catch up. A caller takes two seconds of silence for a
/// failure.
const WITNESS_LIMIT: Duration = Duration::from_millis(1500);
const WITNESS_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Serialize, Deserialize)]
pub struct Closing {
    account: AccountId,
    name: String,
    until: Timestamp,
    /// For each group, from when it first paid for the account to when it last did.
    payers: BTreeMap<String, Span>,
}

impl Closing {
    pub(super) fn new(account: AccountId, name: &str, until: Timestamp, contracts: &[Contract]) -> Self {
        let ends = contracts.iter().skip(1).map(|next| next.since.min(until)).chain([until]);
        let mut payers = BTreeMap::new();
        for (contract, end) in contracts.iter().zip(ends).filter(|(contract, _)| contract.since < until) {
            if let Some(group) = &contract.group {
                payers.entry(group.clone()).or_insert(contract.since..end).end = end;
            }
        }
        Self { account, name: name.into(), until, payers }
    }
}

pub(super) async fn witness(tx: &mut Transaction, closing: Closing) -> Result<Digest> {
    for (group, paid) in closing.payers {
        terms::note_closed(tx, &group, closing.account, &closing.name, paid).await?;
    }
    terms::seal(tx, closing.until).await
}

impl Objects {
    /// All of the account's lines, or those for which `group` pays. It closes a period that is over, if it can.
    pub async fn bill(&self, account: AccountId, name: &str, span: Span, group: Option<String>) -> Result<Statement> {
        let ask = |is_witnessed| {
            let bill = Operation::Bill { name: name.into(), span: span.clone(), group: group.clone(), is_witnessed };
            self.ask_ledger::<(Statement, Option<Closing>)>(account, None, bill)
        };
        let (statement, closing) = ask(false).await?;
        let Some(closing) = closing else { return Ok(statement) };
        let late = |_| Err(ErrorKind::Unavailable.because("a stamp is silent or behind"));
        let closed = match timeout(WITNESS_LIMIT, Box::pin(self.await_witnesses(closing))).await.unwrap_or_else(late) {
            // This stamp may have learnt of other prices meanwhile.
            Ok(()) => ask(true).await,
            Err(error) => Err(error),
        };
        let closed = closed.inspect_err(|error| tracing::info!(account = name, %error, "a bill stays open for now"));
        Ok(closed.map_or(statement, |(closed, _)| closed))
    }

    /// Returns once all joined stamps have witnessed the closing, with the same catalogue.
    async fn await_witnesses(&self, closing: Closing) -> Result<()> {
        let (stamps, errand) = (self.partitions.stamps_besides().await?, Errand::Witness(closing.clone()));
        loop {
            let own = self.witness_closing(closing.clone()).await?;
            let asking = stamps.iter().map(|stamp| self.partitions.send_errand::<Option<Digest>>(stamp, &errand));
            if own.is_some() && try_join_all(asking).await?.iter().all(|theirs| *theirs == own) {
                return Ok(());
            }
            sleep(WITNESS_PAUSE).await;
        }
    }

    /// Yields the digest of this stamp's catalogue, or none if the stamp is behind. It goes by its own clock, so one
    /// stamp whose clock is far ahead cannot have the others date their changes in the future.
    pub async fn witness_closing(&self, closing: Closing) -> Result<Option<Digest>> {
        if self.partitions.now() < closing.until || Box::pin(self.is_copy_behind(&closing)).await? {
            return Ok(None);
        }
        self.ask_stamp_wide(Request::Witness(closing)).await.map(Some)
    }

    async fn is_copy_behind(&self, &Closing { account, until, .. }: &Closing) -> Result<bool> {
        let standing = accounts::standing(&self.partitions, account).await?;
        if standing.is_none_or(|(_, standing)| standing.role != Role::Secondary) {
            return Ok(false);
        }
        let Some(shown) = replica::shown_in(&self.partitions, account).await? else { return Ok(true) };
        let reading =
            match self.partitions.rows(&[(account.name(), ledger::key(PRESENT, None)?)], Some(shown.moment)).await {
                // The copy has just moved on to another moment.
                Err(error) if error.kind == ErrorKind::Expired => None,
                rows => rows?.pop().flatten().as_ref().map(from_row::<Reading>).transpose()?,
            };
        Ok(reading.is_none_or(|reading| reading.at < until))
    }
}
