//! The tallies' part of `fsck`: counts from the rows, and compares.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;
use wasctl_partition::{Kind, MAX_PIN_LIFETIME, NameRange, Share, Side, Table, Weight};
use wasctl_proto::{ErrorKind, Result};

use super::{Figures, Holder, Level, Tally, levels, ranges, weigh, whole_stamp};
use crate::{AccountId, Objects, files};

/// A split, a merge or a transaction across partitions can make one comparison fail, but not two in the same way.
const MOST_TRIES: usize = 6;
/// A pin keeps garbage alive, so it lasts only some times as long as the count without it took.
const PIN_MARGIN: u32 = 4;
const LEAST_PIN: Duration = Duration::from_secs(10);

type Sums = BTreeMap<Bytes, Weight>;

#[derive(Debug, Default)]
pub struct Recount {
    /// What the rows of each account hold, by its name.
    pub counted: BTreeMap<String, Level>,
    pub findings: Vec<String>,
}

fn add(sums: &mut Sums, share: Share) {
    *sums.entry(share.tally).or_default() += share.weight;
}

/// By how much the tallies exceed the count, where they differ.
fn differences(tallied: &Sums, counted: &Sums) -> Sums {
    let of = |sums: &Sums, name| sums.get::<Bytes>(name).copied().unwrap_or_default();
    let all = tallied.keys().chain(counted.keys()).map(|name| (name.clone(), of(tallied, name) - of(counted, name)));
    all.filter(|(_, difference)| !difference.is_zero()).collect()
}

fn account_of(tally: &[u8]) -> Option<AccountId> {
    Tally::parse(tally).map(|(account, _)| account)
}

impl Objects {
    /// Checks every tally of the stamp while it is in use, whatever the stamp is for the account.
    pub async fn recount(&self) -> Result<Recount> {
        let (started, mut counted, mut findings) = (Instant::now(), Sums::new(), Vec::new());
        for (table, names) in whole_stamp() {
            self.count(table, names, Side::Now, &mut counted).await?;
        }
        let lifetime = (started.elapsed() * PIN_MARGIN).clamp(LEAST_PIN, MAX_PIN_LIFETIME);
        // A write during the count looks like a fault.
        let doubtful = differences(&self.partitions.tallies(&whole_stamp()).await?, &counted);
        for account in doubtful.keys().filter_map(|tally| account_of(tally)).collect::<BTreeSet<_>>() {
            let (own, faults) = self.compare_until_certain(account, lifetime).await?;
            for (name, excess) in faults {
                findings.extend(self.word_fault(&name, own.get(&name).copied().unwrap_or_default(), excess).await?);
            }
            counted.retain(|tally, _| account_of(tally) != Some(account));
            counted.extend(own);
        }
        let (mut levels, mut recount) = (levels(&counted, |account, _| account), Recount::default());
        for account in self.all_accounts().await? {
            recount.counted.insert(account.name, levels.remove(&account.id).unwrap_or_default());
        }
        Ok(Recount { findings, ..recount })
    }

    /// A file's bytes are counted by its pieces, and not by what its inode says.
    async fn count(&self, table: Table, names: NameRange, at: Side, sums: &mut Sums) -> Result<()> {
        let mut rows = self.partitions.changes(&[(table, names)], Kind::ROWS, Side::Nothing, at);
        while let Some(page) = rows.next().await? {
            for (name, key, row) in page.iter().filter_map(|row| Some((&row.name, &row.key, row.new.as_ref()?))) {
                let share =
                    if table == files::TABLE { files::count(name, key, row) } else { weigh(name, key, &row.value) };
                share.into_iter().for_each(|share| add(sums, share));
            }
        }
        Ok(())
    }

    /// The account's count, and the differences.
    async fn compare_until_certain(&self, account: AccountId, lifetime: Duration) -> Result<(Sums, Sums)> {
        let mut before = None;
        for _ in 0..MOST_TRIES {
            let (counted, found) = match self.compare(account, lifetime).await {
                Err(error) if error.kind == ErrorKind::Expired => continue,
                outcome => outcome?,
            };
            if found.is_empty() || before.as_ref() == Some(&found) {
                return Ok((counted, found));
            }
            before = Some(found);
        }
        Err(ErrorKind::Unavailable.because("an account's partitions keep changing; try again"))
    }

    async fn compare(&self, account: AccountId, lifetime: Duration) -> Result<(Sums, Sums)> {
        let (mut tallied, mut counted) = (Sums::new(), Sums::new());
        for (table, names) in ranges(account) {
            for part in self.partitions.pin_tallies(table, names, lifetime).await? {
                part.shares.into_iter().for_each(|share| add(&mut tallied, share));
                self.count(table, part.names, Side::At(part.at), &mut counted).await?;
            }
        }
        let found = differences(&tallied, &counted);
        Ok((counted, found))
    }

    async fn word_fault(&self, tally: &[u8], counted: Weight, excess: Weight) -> Result<Option<String>> {
        let Some((account, tally)) = Tally::parse(tally) else { return Ok(None) };
        let owner = self.account_by_id(account).await?.map_or_else(|| "a deleted account".into(), |own| own.name);
        let place = match tally.holder() {
            Holder::Container(number) => match self.container_name(account, number).await? {
                Some(name) => format!("{owner}/{name}"),
                None => format!("container {number} of {owner}"),
            },
            Holder::Table(name) => format!("table {name} of {owner}"),
            Holder::Queue(name) => format!("queue {name} of {owner}"),
        };
        let words = |weight: Weight| {
            let Figures { bytes, objects, metadata, leaving_bytes, leaving_objects, leaving_trees } = weight.into();
            let leaving = leaving_objects + leaving_trees;
            format!(
                "{bytes} bytes in {objects} objects, {metadata} of metadata, and {leaving_bytes} in {leaving} deleted"
            )
        };
        Ok(Some(format!("{place}: its rows hold {}, but its tally says {}", words(counted), words(counted + excess))))
    }
}
