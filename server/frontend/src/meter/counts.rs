//! The requests that this front end has served, and that no ledger is known to have yet.
//!
//! They leave in batches, one at a time for each account. A batch keeps its request id over all tries, on any stamp, so
//! it is entered once. Whatever is served meanwhile gathers for the next.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use wasctl_billing::{Item, Quantities};
use wasctl_objects::AccountId;
use wasctl_objects::usage::{Counted, Subject};
use wasctl_proto::{ErrorKind, RequestId, Result};

use crate::visits::{Class, Outcome, Report, Resource};

/// Beyond these, requests count for the account but not for their container.
const MOST_SUBJECTS: usize = 1 << 16;
const MOST_SUBJECTS_EACH: usize = 1 << 12;
const LONGEST_NAME: usize = 255;

#[derive(Default)]
pub(crate) struct Counts(Mutex<State>);

#[derive(Default)]
struct State {
    accounts: BTreeMap<AccountId, Tab>,
    /// Those of all tabs' `gathered`.
    subjects: usize,
}

struct Tab {
    name: String,
    /// With whether any request succeeded.
    gathered: BTreeMap<Subject, (Quantities, bool)>,
    sent: Option<Batch>,
}

#[derive(Clone)]
pub(super) struct Batch {
    pub(super) name: String,
    pub(super) id: RequestId,
    pub(super) counts: Vec<Counted>,
}

impl Counts {
    pub(crate) fn add(&self, report: &mut Report) {
        let Some((holder, ask)) = report.take_billable() else { return };
        let mut used = Quantities::default();
        used[match ask.class {
            Class::Read => Item::Reads,
            Class::List => Item::Lists,
            Class::Write => Item::Writes,
            Class::Delete => Item::Deletes,
            Class::Upkeep => return,
        }] = 1;
        (used[Item::BytesIn], used[Item::BytesOut]) =
            (report.billed_in.unwrap_or(report.bytes_in).into(), report.bytes_out.into());
        let subject = match ask.resource {
            Resource::Numbered(number) => Subject::Numbered(number),
            Resource::Container(name) if name.len() <= LONGEST_NAME => Subject::Container(name),
            Resource::Table(name) if name.len() <= LONGEST_NAME => Subject::Table(name),
            Resource::Queue(name) if name.len() <= LONGEST_NAME => Subject::Queue(name),
            _ => Subject::Account,
        };
        let (account, counted) = (&holder.account, Counted { subject, used, exists: report.outcome == Outcome::Done });
        let State { accounts, subjects } = &mut *self.0.lock();
        let new = || Tab { name: account.name.clone(), gathered: BTreeMap::new(), sent: None };
        accounts.entry(account.id).or_insert_with(new).gather(counted, subjects);
    }

    pub(super) fn accounts(&self) -> Vec<AccountId> {
        self.0.lock().accounts.keys().copied().collect()
    }

    /// That which is in doubt, or else a new one under `id`.
    pub(super) fn batch(&self, account: AccountId, id: RequestId) -> Option<Batch> {
        let State { accounts, subjects } = &mut *self.0.lock();
        let Tab { name, gathered, sent } = accounts.get_mut(&account)?;
        let new = || {
            *subjects -= gathered.len();
            let counted = |(subject, (used, exists))| Counted { subject, used, exists };
            Batch { name: name.clone(), id, counts: std::mem::take(gathered).into_iter().map(counted).collect() }
        };
        Some(sent.get_or_insert_with(new).clone())
    }

    /// Takes the outcome of a try of the account's batch. `id` is a new one.
    pub(super) fn settle(&self, account: AccountId, outcome: Result<()>, id: RequestId) {
        let State { accounts, subjects } = &mut *self.0.lock();
        let Some(tab) = accounts.get_mut(&account) else { return };
        let Some(batch) = tab.sent.take() else { return };
        match outcome {
            Ok(()) => {}
            // The refusal is the batch's outcome, so no try of it has been entered or will be.
            Err(error) if error.kind == ErrorKind::NoSpace => {
                batch.counts.into_iter().for_each(|counted| tab.gather(counted, subjects));
            }
            Err(error) if error.kind == ErrorKind::NotFound => {
                tracing::warn!(account = batch.name, %error, "some requests are not billed");
            }
            // Nobody can tell any more whether it was entered. An empty batch finds out when the ledger is back, so
            // that what has gathered is not put in doubt too.
            Err(error) if error.kind == ErrorKind::Expired => {
                if !batch.counts.is_empty() {
                    tracing::warn!(account = batch.name, %error, "some requests may not be billed");
                }
                tab.sent = Some(Batch { id, counts: Vec::new(), ..batch });
            }
            Err(error) => {
                tracing::debug!(account = batch.name, %error, "requests have yet to be entered in the ledger");
                tab.sent = Some(batch);
            }
        }
        if tab.sent.is_none() && tab.gathered.is_empty() {
            accounts.remove(&account);
        }
    }
}

impl Tab {
    fn gather(&mut self, Counted { mut subject, used, exists }: Counted, subjects: &mut usize) {
        let before = self.gathered.len();
        if (before >= MOST_SUBJECTS_EACH || *subjects >= MOST_SUBJECTS) && !self.gathered.contains_key(&subject) {
            subject = Subject::Account;
        }
        let (sum, any_exists) = self.gathered.entry(subject).or_default();
        sum.add(&used);
        *any_exists |= exists;
        *subjects += self.gathered.len() - before;
    }
}
