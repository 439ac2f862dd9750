//! An account's meters: one for all of it, and one for each thing in it.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasctl_billing::{HOUR, Item, MINUTE, Quantities, floor};
use wasctl_partition::{PartitionName, RowRange, Transaction};
use wasctl_proto::{ErrorKind, Result, Timestamp, encode};

use crate::encoding::{from_row, load, store};
use crate::tally::{Holder, Level};
use crate::terms::{self, Period};
use crate::{AccountId, accounts};

pub(super) const PRESENT: &[u8] = b"up";
const EARLIER: &[u8] = b"ue";

/// What a request is for, or what holds bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// The account itself, or something that is not in it.
    Account,
    Container(String),
    Table(String),
    Queue(String),
    /// A container whose name has not been looked up, or has gone with it. It has no meter.
    Numbered(u64),
}

/// Requests that have been served, and their bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counted {
    pub subject: Subject,
    pub used: Quantities,
    /// Whether any succeeded. Names that clients merely try get no meter.
    pub exists: bool,
}

/// None is that of the whole account.
pub(super) type Meter<'a> = Option<&'a Subject>;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub(super) at: Timestamp,
    /// What is stored from then on.
    pub(super) level: Level,
    /// Since the account was made.
    pub(super) used: Quantities,
}

pub(super) struct Ledger<'a> {
    pub(super) tx: &'a mut Transaction,
    pub(super) account: AccountId,
    pub(super) home: PartitionName,
    terms: Period,
    /// No earlier than any reading or change of terms, though those may be by the clock of another stamp.
    pub(super) now: Timestamp,
}

/// No meter's encoding starts with that of another.
pub(super) fn key(tag: &[u8], meter: Meter<'_>) -> Result<Bytes> {
    Ok([tag, &encode(&meter)?].concat().into())
}

/// The latest comes first.
fn earlier_key(meter: Meter<'_>, at: Timestamp) -> Result<Bytes> {
    Ok([&key(EARLIER, meter)?[..], &(!at.0).to_be_bytes()].concat().into())
}

/// A change of terms has to come after this time, up to which bills may have been closed.
pub(crate) async fn last_entry(tx: &mut Transaction, account: AccountId) -> Result<Timestamp> {
    let row = tx.get(&account.name(), key(PRESENT, None)?).await?;
    Ok(row.as_ref().map(from_row::<Reading>).transpose()?.unwrap_or_default().at)
}

impl<'a> Ledger<'a> {
    pub(super) async fn open(tx: &'a mut Transaction, account: AccountId) -> Result<Self> {
        let terms = terms::current(tx, account).await?;
        if terms.terms.is_some() {
            accounts::require(tx, account).await.map_err(|error| match error.kind {
                ErrorKind::Denied => ErrorKind::NotFound.because("this stamp has no record of the account"),
                _ => error,
            })?;
        }
        let now = last_entry(tx, account).await?.max(terms.since).max(tx.timestamp());
        Ok(Self { tx, account, home: account.name(), terms, now })
    }

    pub(super) async fn get<T: DeserializeOwned>(&mut self, key: Bytes) -> Result<Option<T>> {
        load(self.tx, &self.home, key).await
    }

    pub(super) async fn present(&mut self, meter: Meter<'_>) -> Result<Option<Reading>> {
        self.get(key(PRESENT, meter)?).await
    }

    /// What the meter showed at `time`, before any entry of that time.
    pub(super) async fn reading(&mut self, meter: Meter<'_>, time: Timestamp) -> Result<Reading> {
        let mut last = self.present(meter).await?.unwrap_or_default();
        if last.at >= time {
            let rows = RowRange::with_prefix(key(EARLIER, meter)?).after(&earlier_key(meter, time)?);
            let page = self.tx.scan(&self.home, rows, 1).await?;
            last = page.rows.first().map(|(_, row)| from_row(row)).transpose()?.unwrap_or_default();
        }
        Ok(self.run_on(last, time.min(self.now)))
    }

    /// Adds what was stored until `time`, by whole seconds of the calendar, so that the parts of a time add up.
    fn run_on(&self, mut reading: Reading, time: Timestamp) -> Reading {
        let ended = self.terms.terms.is_none().then_some(self.terms.since).filter(|ended| *ended <= time);
        let [from, to] = [reading.at, ended.unwrap_or(time)].map(|time| floor(time, Duration::from_secs(1)));
        let (seconds, mut stored) = (u128::from(to.since(from).as_secs()), Quantities::default());
        stored[Item::Storage] = seconds * u128::from(reading.level.bytes);
        stored[Item::Objects] = seconds * u128::from(reading.level.objects);
        reading.used.add(&stored);
        Reading { at: time, level: if ended.is_some() { Level::default() } else { reading.level }, ..reading }
    }

    /// The last time at which the meter may be read. Those of the whole account are the ones that bills go by.
    async fn last_cut(&mut self, meter: Meter<'_>) -> Result<Timestamp> {
        if meter.is_some() {
            return Ok(floor(self.now, HOUR));
        }
        let plan = match self.terms.terms.as_ref().and_then(|terms| terms.plan.as_deref()) {
            Some(plan) => terms::plan(self.tx, plan).await?,
            None => None,
        };
        let versions = plan.into_iter().flat_map(|plan| plan.versions).map(|version| version.since);
        Ok(versions.filter(|since| *since <= self.now).fold(floor(self.now, MINUTE).max(self.terms.since), Ord::max))
    }

    /// Whoever changes another meter changes that of the whole account too, whose time is the latest.
    pub(super) async fn update(&mut self, meter: Meter<'_>, change: impl FnOnce(&mut Reading)) -> Result<()> {
        let old = self.present(meter).await?;
        if let Some(old) = old
            && old.at < self.last_cut(meter).await?
        {
            store(self.tx, &self.home, earlier_key(meter, old.at)?, &old)?;
        }
        let mut new = self.run_on(old.unwrap_or_default(), self.now);
        change(&mut new);
        store(self.tx, &self.home, key(PRESENT, meter)?, &new)?;
        Ok(())
    }

    pub(super) async fn enter(&mut self, counts: Vec<Counted>) -> Result<()> {
        let (mut by_subject, mut total) = (BTreeMap::<_, Quantities>::new(), Quantities::default());
        for Counted { subject, used, exists } in counts {
            let subject = match subject {
                Subject::Numbered(number) => {
                    self.held(&Holder::Container(number)).await?.map_or(Subject::Account, |held| held.subject)
                }
                _ if exists || self.present(Some(&subject)).await?.is_some() => subject,
                _ => Subject::Account,
            };
            by_subject.entry(subject).or_default().add(&used);
            total.add(&used);
        }
        for (subject, used) in by_subject {
            self.update(Some(&subject), |reading| reading.used.add(&used)).await?;
        }
        self.update(None, |reading| reading.used.add(&total)).await
    }
}
