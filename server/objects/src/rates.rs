//! What all front ends together have spent of an account's or a group's rates.
//!
//! Each spender has a note in the Account table, so a report commits nothing. If the note's server fails, what was
//! owed is forgiven.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasctl_partition::{PartitionName, Transaction};
use wasctl_proto::{Result, Timestamp, decode, encode};

use crate::encoding::key;
use crate::{AccountId, Objects, accounts, ask};

const MINUTE: Duration = Duration::from_mins(1);
/// A debt is forgiven once nothing has been reported for this long.
const LONGEST_KEPT: Duration = Duration::from_hours(24);

/// Requests, bytes in and bytes out, as in [`Measure::RATES`](crate::terms::Measure::RATES).
pub type Flow = [f64; 3];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spender {
    Account(AccountId),
    Group(String),
}

/// A leaky bucket for each rate.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Debt {
    pub owed: Flow,
    /// How much of that each second pays off. Where this is zero there is no limit, and nothing is owed.
    pub per_second: Flow,
    /// The limits that `per_second` comes from, or zero. A group's other stamps change only that.
    pub hard: Flow,
}

impl Debt {
    /// A debt shrinks with its limit, or what took seconds to pay off could take days. Yields the share that is left
    /// of each, which is nothing where there was no limit before.
    pub fn set_limits(&mut self, hard: Flow, per_second: Flow) -> Flow {
        let left = std::array::from_fn(|rate| match (self.hard[rate], hard[rate]) {
            (_, 0.0) => 1.0,
            (0.0, _) => 0.0,
            (old, new) => (new / old).min(1.0),
        });
        *self = Self { owed: std::array::from_fn(|rate| self.owed[rate] * left[rate]), per_second, hard };
        // Forgives what was owed for a limit that has been lifted.
        self.add(Flow::default());
        left
    }

    pub fn age(&mut self, time: Duration) {
        self.add(self.per_second.map(|rate| -rate * time.as_secs_f64()));
    }

    /// A negative amount gives back what was charged and not used.
    pub fn add(&mut self, spent: Flow) {
        for ((owed, rate), spent) in self.owed.iter_mut().zip(self.per_second).zip(spent) {
            *owed = if rate > 0.0 { (*owed + spent).max(0.0) } else { 0.0 };
        }
    }

    /// How many seconds it takes to pay off each.
    pub fn seconds(&self) -> Flow {
        std::array::from_fn(|rate| if self.owed[rate] > 0.0 { self.owed[rate] / self.per_second[rate] } else { 0.0 })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Spending {
    pub owed: Flow,
    /// Estimated from the totals of this minute of the clock and of the one before.
    pub last_minute: Flow,
}

/// What was spent since the last report, and the rates that hold now.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    spent: Flow,
    hard: Flow,
    per_second: Flow,
}

#[derive(Default, Serialize, Deserialize)]
struct Note {
    at: Timestamp,
    debt: Debt,
    this_minute: Flow,
    minute_before: Flow,
}

impl Spender {
    fn name(&self) -> PartitionName {
        match self {
            Self::Account(account) => accounts::TABLE.name(key(b'r', &[account.0])),
            Self::Group(name) => accounts::TABLE.name(format!("R{name}")),
        }
    }
}

impl Objects {
    /// Adds to what the spender owes on this stamp, under the limits that the caller's `copy` has.
    pub async fn report_spending(&self, spender: &Spender, spent: Flow, copy: Debt) -> Result<Spending> {
        let request = accounts::Request::Rates(Some(Report { spent, hard: copy.hard, per_second: copy.per_second }));
        ask(&self.partitions, &spender.name(), None, &request).await
    }

    /// In about the last minute, on this stamp. It is counted only for those that have a level on some rate.
    pub async fn rates_used(&self, spender: &Spender) -> Result<[u64; 3]> {
        let spending: Spending = ask(&self.partitions, &spender.name(), None, &accounts::Request::Rates(None)).await?;
        Ok(spending.last_minute.map(|amount| amount.round() as u64))
    }
}

pub(crate) async fn run(tx: &mut Transaction, report: Option<Report>) -> Result<Spending> {
    let name = tx.home().clone();
    let stored = tx.note(&name).await?.value;
    let mut note: Note = if stored.is_empty() { Note::default() } else { decode(&stored)? };
    note.advance(tx.timestamp().max(note.at));
    if let Some(Report { spent, hard, per_second }) = report {
        note.debt.set_limits(hard, per_second);
        note.debt.add(spent);
        note.this_minute = std::array::from_fn(|rate| note.this_minute[rate] + spent[rate]);
        let to_pay = note.debt.seconds().into_iter().fold(0.0, f64::max).min(LONGEST_KEPT.as_secs_f64());
        tx.set_note(&name, encode(&note)?, Duration::from_secs_f64(to_pay).max(2 * MINUTE));
    }
    Ok(Spending { owed: note.debt.owed, last_minute: note.last_minute() })
}

impl Note {
    fn advance(&mut self, now: Timestamp) {
        let minute = |time: Timestamp| time.0 / MINUTE.as_nanos() as u64;
        for _ in 0..(minute(now) - minute(self.at)).min(2) {
            self.minute_before = std::mem::take(&mut self.this_minute);
        }
        self.debt.age(now.since(self.at));
        self.at = now;
    }

    fn last_minute(&self) -> Flow {
        let overlap = 1.0 - Duration::from_nanos(self.at.0 % MINUTE.as_nanos() as u64).div_duration_f64(MINUTE);
        std::array::from_fn(|rate| (self.this_minute[rate] + overlap * self.minute_before[rate]).max(0.0))
    }
}
