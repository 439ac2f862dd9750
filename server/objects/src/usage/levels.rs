//! Brings what the ledger takes an account to store into line with its tallies. Only a change is written.
//!
//! Several nodes may sample one account at once. Whoever has written a level samples again, until it finds nothing to
//! change, so the last level to be written has been checked. Each object table is sampled by itself, so one that the
//! account does not write is not asked.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use wasctl_partition::{RowRange, Table, TallyWatch};
use wasctl_proto::{Result, Timestamp, encode};

use super::ledger::{self, Ledger, PRESENT, Reading};
use super::{Operation, Subject};
use crate::encoding::{from_row, store};
use crate::tally::{self, Holder, Level};
use crate::{AccountId, Objects, accounts};

const LEVELS: &[u8] = b"ul";
const SAMPLED: &str = "us";
const PAGE_LEVELS: usize = 1000;
const PAGE_CHANGES: usize = 100;
const NAMES_AT_ONCE: usize = 16;

/// A holder's new level, or its last one.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    holder: Holder,
    /// The meter that it counts on.
    pub(super) subject: Subject,
    level: Level,
}

type LevelPage = (Vec<Change>, Option<Bytes>);

#[derive(Default)]
struct Sampled {
    /// These have to be sampled again.
    changed: Vec<Table>,
    holders: usize,
}

/// What this node is to sample.
#[derive(Default)]
pub(crate) struct Unsampled {
    watch: Mutex<TallyWatch>,
    tables: Mutex<BTreeMap<AccountId, BTreeSet<Table>>>,
}

impl Unsampled {
    fn note(&self, account: AccountId, tables: impl IntoIterator<Item = Table>) {
        for table in tables {
            self.tables.lock().entry(account).or_default().insert(table);
        }
    }
}

fn key(holder: &Holder) -> Result<Bytes> {
    Ok([LEVELS, &encode(holder)?].concat().into())
}

fn shift(from: Level, to: Level) -> impl FnOnce(&mut Reading) {
    move |Reading { level, .. }| {
        level.bytes = level.bytes.saturating_sub(from.bytes).saturating_add(to.bytes);
        level.objects = level.objects.saturating_sub(from.objects).saturating_add(to.objects);
    }
}

impl Ledger<'_> {
    pub(super) async fn held(&mut self, holder: &Holder) -> Result<Option<Change>> {
        self.get(key(holder)?).await
    }

    pub(super) async fn levels(&mut self, after: &[u8]) -> Result<LevelPage> {
        let page = self.tx.scan(&self.home, RowRange::with_prefix(LEVELS).after(after), PAGE_LEVELS).await?;
        let levels = page.rows.iter().map(|(_, row)| from_row(row)).collect::<Result<_>>()?;
        Ok((levels, page.rows.last().filter(|_| page.more).map(|(key, _)| key.clone())))
    }

    /// A sample that a later one has overtaken is dropped.
    pub(super) async fn set_levels(&mut self, table: Table, sampled: Timestamp, changes: Vec<Change>) -> Result<()> {
        let row = Bytes::from(format!("{SAMPLED}{table}"));
        if self.get(row.clone()).await?.is_some_and(|latest: Timestamp| latest > sampled) {
            return Ok(());
        }
        store(self.tx, &self.home, row, &sampled)?;
        let (none, mut before, mut after) = (Level::default(), Level::default(), Level::default());
        for mut new in changes {
            let old = self.held(&new.holder).await?;
            if matches!(new.subject, Subject::Numbered(_)) {
                new.subject = old.as_ref().map_or(Subject::Account, |old| old.subject.clone());
            }
            if let Some(old) = old {
                self.update(Some(&old.subject), shift(old.level, none)).await?;
                self.tx.delete(&self.home, key(&new.holder)?);
                before = before + old.level;
            }
            if new.level != none {
                self.update(Some(&new.subject), shift(none, new.level)).await?;
                store(self.tx, &self.home, key(&new.holder)?, &new)?;
                after = after + new.level;
            }
        }
        self.update(None, shift(before, after)).await
    }
}

impl Objects {
    /// The accounts that may have come to store more or less since they were sampled. It asks no other node.
    pub fn unsampled(&self) -> Vec<AccountId> {
        for (account, table) in tally::changed(&self.partitions, &mut self.unsampled.watch.lock()) {
            self.unsampled.note(account, [table]);
        }
        self.unsampled.tables.lock().keys().copied().collect()
    }

    /// For when the ledger may be behind though none of the account's rows has changed here.
    pub fn note_unsampled(&self, account: AccountId) {
        self.unsampled.note(account, tally::TABLES);
    }

    /// Notes the accounts whose ledgers differ from what they store. A tally that has come to nothing is soon
    /// forgotten, so only this finds an account that was emptied while an earlier run of the node could not enter that.
    pub async fn note_misstated(&self) -> Result<()> {
        let (mut entered, mut after) = (Vec::new(), String::new());
        loop {
            let mut page = self.accounts(after).await?;
            let Some(last) = page.last() else { break };
            after = last.name.clone();
            page.retain(|account| account.standing.holds_latest());
            let present = ledger::key(PRESENT, None)?;
            let keys: Vec<_> = page.iter().map(|account| (account.id.name(), present.clone())).collect();
            for (account, row) in page.iter().zip(self.partitions.rows(&keys, None).await?) {
                let level = row.as_ref().map(from_row::<Reading>).transpose()?.unwrap_or_default().level;
                entered.extend((level != Level::default()).then_some((account.id, level)));
            }
        }
        if !entered.is_empty() {
            let stored = self.stored_by_account().await?;
            entered.retain(|(account, level)| stored.get(account) != Some(level));
        }
        entered.into_iter().for_each(|(account, _)| self.note_unsampled(account));
        Ok(())
    }

    /// Samples what has put the account among the [`Objects::unsampled`]. Yields how many containers, tables and queues
    /// it had to look at.
    pub async fn sample_unsampled(&self, account: AccountId) -> Result<usize> {
        let Some(tables) = self.unsampled.tables.lock().remove(&account).map(Vec::from_iter) else { return Ok(0) };
        let sampled = self.sample(account, &tables).await.inspect_err(|_| self.unsampled.note(account, tables))?;
        self.unsampled.note(account, sampled.changed);
        Ok(sampled.holders)
    }

    /// Samples all of the account now. The caller then notes it as unsampled, so that what this wrote is checked.
    pub async fn sample_levels(&self, account: AccountId) -> Result<()> {
        self.sample(account, &tally::TABLES).await.map(drop)
    }

    /// There is nothing to do for an account that has been deleted, or that another stamp serves.
    async fn sample(&self, account: AccountId, tables: &[Table]) -> Result<Sampled> {
        if !accounts::standing(&self.partitions, account).await?.is_some_and(|(_, standing)| standing.holds_latest()) {
            return Ok(Sampled::default());
        }
        let (mut entered, mut next) = (BTreeMap::new(), Some(Bytes::new()));
        while let Some(after) = next {
            let page: Vec<Change>;
            (page, next) = self.ask_ledger(account, None, Operation::Levels { after }).await?;
            entered.extend(page.into_iter().map(|held| (held.holder, held.level)));
        }
        let mut outcome = Sampled::default();
        for &table in tables {
            let sampled = self.partitions.now();
            let mut levels = tally::levels_in(&self.partitions, account, table).await?;
            for holder in entered.keys().filter(|holder| holder.table() == table) {
                levels.entry(holder.clone()).or_default();
            }
            outcome.holders += levels.len();
            let changed = levels.into_iter().filter(|(holder, level)| entered.get(holder) != Some(level));
            let mut changes: Vec<_> =
                changed.map(|(holder, level)| Change { subject: holder.clone().into(), holder, level }).collect();
            for page in changes.chunks_mut(PAGE_CHANGES) {
                self.name_containers(account, page.iter_mut().map(|change| &mut change.subject).collect()).await?;
                let set = Operation::SetLevels { table, sampled, changes: page.into() };
                self.ask_ledger::<()>(account, None, set).await?;
            }
            outcome.changed.extend((!changes.is_empty()).then_some(table));
        }
        Ok(outcome)
    }

    /// Those that have been deleted keep their numbers.
    pub(super) async fn name_containers(&self, account: AccountId, subjects: Vec<&mut Subject>) -> Result<()> {
        let mut lookups = Vec::new();
        for subject in subjects {
            lookups.push(Ok(self.name_container(account, subject)));
        }
        stream::iter(lookups).try_buffer_unordered(NAMES_AT_ONCE).try_collect().await
    }

    async fn name_container(&self, account: AccountId, subject: &mut Subject) -> Result<()> {
        if let Subject::Numbered(number) = *subject
            && let Some(name) = Box::pin(self.container_name(account, number)).await?
        {
            *subject = Subject::Container(name);
        }
        Ok(())
    }
}

impl From<Holder> for Subject {
    fn from(holder: Holder) -> Self {
        match holder {
            Holder::Container(number) => Self::Numbered(number),
            Holder::Table(name) => Self::Table(name),
            Holder::Queue(name) => Self::Queue(name),
        }
    }
}
