//! The files' part of `fsck`: audits each account, and says which files a fault affects.

mod audit;
pub(super) mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::Instant;
use wasctl_partition::{MAX_PIN_LIFETIME, PartitionName};
use wasctl_proto::{ExtentId, Result, Timestamp};
use wasctl_stream::DEFAULT_POLICY;

use self::audit::Audit;
use self::scan::Scan;
use crate::encoding::numbers;
use crate::files::names::entries::parse_entry;
use crate::files::names::hidden::hidden_name;
use crate::files::{ENTRY, HIDDEN, INODE, PIECE, TABLE, names_under, parse_name};
use crate::{AccountId, AccountRecord, Objects};

/// A pin keeps garbage alive, so it lasts only some times as long as the audit without it took.
const PIN_MARGIN: u32 = 4;
const LEAST_PIN: Duration = Duration::from_secs(30);
const MOST_NAMES: usize = 8;

/// Faults that a lower layer has found in the rows of files.
#[derive(Default)]
pub struct Damage(BTreeMap<AccountId, BTreeSet<(u64, String)>>);

impl Damage {
    /// Takes the fault if the row is a file's, and says whether it is.
    pub fn note(&mut self, name: &PartitionName, key: &[u8], fault: &str) -> bool {
        let number = match key.first().copied() {
            Some(INODE) => numbers(key).ok().map(|[number]| number),
            Some(PIECE) => numbers(key).ok().map(|[number, _]| number),
            _ => None,
        };
        let place = parse_name(name).ok().filter(|_| name.table == TABLE).zip(number);
        place.map(|((account, _), number)| self.0.entry(account).or_default().insert((number, fault.into()))).is_some()
    }
}

#[derive(Debug, Default)]
pub struct Checked {
    /// Files and directories.
    pub inodes: u64,
    /// Each starts with what it affects, as `ACCOUNT/CONTAINER/NAME`.
    pub findings: Vec<String>,
}

impl Objects {
    /// Checks every account while it is in use. The findings include `damage`, by name.
    pub async fn check_files(&self, mut damage: Damage) -> Result<Checked> {
        let (policies, mut checked) = (self.policies_of_extents().await?, Checked::default());
        for account in self.all_accounts().await? {
            let started = Instant::now();
            let mut audit = self.audit(account.id, None).await?;
            if !audit.faults.is_empty() {
                // A change between two pages looks like a fault.
                let lifetime = (started.elapsed() * PIN_MARGIN).clamp(LEAST_PIN, MAX_PIN_LIFETIME);
                let snapshot = self.partitions.pin(TABLE, names_under(&[account.id.0]), lifetime).await?;
                audit = self.audit(account.id, Some(snapshot)).await?;
            }
            audit.faults.extend(damage.0.remove(&account.id).unwrap_or_default());
            find_strays(&mut audit, &policies);
            checked.inodes += audit.inodes;
            checked.findings.extend(self.name_faults(&account, &audit).await?);
        }
        Ok(checked)
    }

    async fn audit(&self, account: AccountId, snapshot: Option<Timestamp>) -> Result<Audit> {
        let (mut scan, mut audit) =
            (Scan::new(&self.partitions, names_under(&[account.0]), snapshot), Audit::default());
        while let Some(rows) = scan.page().await? {
            rows.into_iter().for_each(|(directory, key, row)| audit.take(directory, &key, row));
        }
        audit.finish();
        Ok(audit)
    }

    /// A file does not know its names, so this reads every entry once more.
    async fn name_faults(&self, account: &AccountRecord, audit: &Audit) -> Result<Vec<String>> {
        let mut names: BTreeMap<_, _> = audit.faults.iter().map(|(number, _)| (*number, Vec::new())).collect();
        let mut scan = Scan::new(&self.partitions, names_under(&[account.id.0]), None);
        while !names.is_empty()
            && let Some(rows) = scan.page().await?
        {
            for (directory, key, row) in rows.iter().filter(|(_, key, _)| matches!(key.first(), Some(&ENTRY | &HIDDEN)))
            {
                if let Ok((entry, _)) = parse_entry(key, row)
                    && let Some(found) = names.get_mut(&entry.inode.number).filter(|found| found.len() < MOST_NAMES)
                {
                    let name = if key.starts_with(&[HIDDEN]) { hidden_name(key)?.into() } else { entry.name() };
                    found.push(format!("{}/{}", account.name, path(audit, directory.number, &name)));
                }
            }
        }
        let sentence = |(number, fault): &(u64, String)| match names.get(number).filter(|names| !names.is_empty()) {
            Some(names) => format!("{}: {fault}", names.join(", ")),
            None => format!("inode {number} of {}, which has no name: {fault}", account.name),
        };
        Ok(audit.faults.iter().map(sentence).collect())
    }
}

fn find_strays(audit: &mut Audit, policies: &BTreeMap<ExtentId, String>) {
    for (number, (policy, extents)) in audit.containers.iter().filter(|(number, _)| audit.places.contains_key(number)) {
        let policy = policy.as_deref().unwrap_or(DEFAULT_POLICY);
        if let Some(other) = extents.iter().filter_map(|extent| policies.get(extent)).find(|other| *other != policy) {
            let cure = format!("`wasctl container set --policy {policy}` converts them, unless a job is doing so");
            audit.faults.insert((*number, format!("some of its bytes are still under policy {other}; {cure}")));
        }
    }
}

/// From the container down. One that is cut off from it starts with a question mark.
fn path(audit: &Audit, mut directory: u64, name: &[u8]) -> String {
    let mut names = vec![name];
    while let Some((parent, name)) = audit.places.get(&directory).filter(|_| names.len() <= audit.places.len()) {
        names.push(name);
        directory = *parent;
    }
    names.extend((directory != 0).then_some(&b"?"[..]));
    names.reverse();
    String::from_utf8_lossy(&names.join(&b'/')).into_owned()
}
