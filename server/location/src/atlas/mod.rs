//! The replicated state of the location service.

mod stamps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use wasctl_consensus::Machine;
use wasctl_proto::{Address, Epoch, Error, ErrorKind, Result, Timestamp};

use crate::account::{Event, Stage, Task};
use crate::chart::{Update, no_account};
use crate::roster::Edition;
use crate::{Account, Chart, Job, Order, Phase, Seat};

/// A whole chart has to fit in one message.
const MOST_ACCOUNTS: usize = 50_000;
const MOST_UNFINISHED_JOBS: usize = 256;
const KEPT_JOBS: usize = 256;
/// A node that is further behind than this gets a whole chart.
const KEPT_CHANGES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Atlas {
    pub(crate) chart: Chart,
    /// The accounts that changed in each version after `forgotten`, oldest first.
    changes: VecDeque<(u64, String)>,
    forgotten: u64,
    /// The accounts that have a task or a post.
    busy: BTreeSet<String>,
    /// Oldest first.
    ended: VecDeque<Job>,
}

/// A repeat changes nothing. The reply is the id of the job, if there is one.
#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Found(Box<Chart>),
    Enrol {
        name: String,
        region: Option<String>,
        nodes: Vec<Address>,
    },
    /// A stamp's nodes, as they were seen while the roster had this version.
    Describe {
        stamps: Vec<(String, Vec<Seat>)>,
        version: u64,
    },
    /// The accounts that a stamp serves, each with its id.
    Adopt {
        stamp: String,
        accounts: Vec<(String, u64)>,
    },
    Limit {
        stamp: String,
        percent: u32,
    },
    Leave {
        stamp: String,
        lost: bool,
    },
    Open {
        nonce: u64,
        now: Timestamp,
        name: String,
        stamp: String,
    },
    Order {
        nonce: u64,
        now: Timestamp,
        name: String,
        order: Order,
    },
    Cancel(u64),
    Settle {
        name: String,
        stamp: String,
        epoch: Epoch,
        refusal: Option<Error>,
    },
    Observe {
        name: String,
        since: Epoch,
        event: Event,
    },
}

impl Machine for Atlas {
    const SECTION: &'static str = "atlas";
    type Command = Command;
    type Reply = Result<u64>;

    fn apply(&mut self, command: Command) -> Result<u64> {
        if let Command::Open { nonce, .. } | Command::Order { nonce, .. } = &command
            && let Some(repeated) = self.jobs().find(|job| job.nonce == *nonce)
        {
            return Ok(repeated.id);
        }
        match command {
            Command::Found(chart) => self.found(*chart),
            _ if !self.is_founded() => return Err(ErrorKind::Unavailable.because("the location service is starting")),
            Command::Enrol { name, region, nodes } => self.enrol(name, region, nodes)?,
            Command::Describe { stamps, version } => self.describe(stamps, version),
            Command::Adopt { stamp, accounts } => self.adopt(&stamp, accounts),
            Command::Limit { stamp, percent } => self.limit(&stamp, percent)?,
            Command::Leave { stamp, lost } => self.leave(&stamp, lost)?,
            Command::Open { nonce, now, name, stamp } => return self.open(nonce, now, name, stamp),
            Command::Order { nonce, now, name, order } => return self.order(nonce, now, &name, order),
            Command::Cancel(id) => {
                let found = self.busy().find(|(_, account)| account.job() == Some(id)).map(|(name, _)| name.clone());
                let Some(name) = found else { return Ok(id) };
                self.change(&name, |account| {
                    account.cancel();
                    Ok(None)
                })?;
            }
            Command::Settle { name, stamp, epoch, refusal } => self.change(&name, |account| {
                account.settle(&stamp, epoch, refusal);
                Ok(None)
            })?,
            Command::Observe { name, since, event } => {
                self.change(&name, |account| Ok(account.observe(since, event)))?
            }
        }
        Ok(0)
    }
}

impl Atlas {
    pub(crate) fn is_founded(&self) -> bool {
        self.chart.roster.generation > 0
    }

    pub(crate) fn busy(&self) -> impl Iterator<Item = (&String, &Account)> {
        self.busy.iter().filter_map(|name| self.chart.accounts.get_key_value(name))
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.ended.iter().chain(self.busy().filter_map(|(_, account)| account.task.as_ref().map(|task| &task.job)))
    }

    /// For a node whose chart is of this edition.
    pub(crate) fn update(&self, (generation, version): Edition) -> Update {
        let Chart { roster, accounts, last, version: to } = &self.chart;
        let from = (generation == roster.generation && version >= self.forgotten).then_some(version);
        let names: BTreeSet<_> = match from {
            Some(from) => self.changes.iter().rev().take_while(|(at, _)| *at > from).map(|(_, name)| name).collect(),
            None => accounts.keys().collect(),
        };
        Update {
            generation: roster.generation,
            from,
            to: *to,
            roster: from.is_none_or(|from| roster.version > from).then(|| roster.clone()),
            last: *last,
            accounts: names.into_iter().map(|name| (name.clone(), accounts.get(name).cloned())).collect(),
        }
    }

    /// Whether `order` would be taken now.
    pub(crate) fn check(&self, name: &str, order: Order) -> Result<()> {
        let job = self.new_job(0, Timestamp(0), String::new())?;
        self.chart.account(name)?.clone().begin(order, job, &self.chart.roster).map(drop)
    }

    fn found(&mut self, chart: Chart) {
        if !self.is_founded() {
            let busy = chart.accounts.iter().filter(|(_, account)| is_busy(account)).map(|(name, _)| name.clone());
            *self = Self { busy: busy.collect(), forgotten: chart.version, chart, ..Self::default() };
        }
    }

    fn new_job(&self, nonce: u64, started: Timestamp, title: String) -> Result<Job> {
        if self.busy().filter(|(_, account)| account.task.is_some()).count() >= MOST_UNFINISHED_JOBS {
            return Err(ErrorKind::Conflict.because(format_args!(
                "{MOST_UNFINISHED_JOBS} jobs are unfinished; wait for some, or cancel them (see `wasctl job list`)"
            )));
        }
        let id = self.chart.last.job + 1;
        Ok(Job {
            id,
            nonce,
            title,
            listed: false,
            vacates: None,
            started,
            ended: None,
            verdict: None,
            kept_until: None,
        })
    }

    fn open(&mut self, nonce: u64, now: Timestamp, name: String, stamp: String) -> Result<u64> {
        self.require_all_listed()?;
        match self.chart.accounts.get(&name) {
            Some(account) if account.closed => {
                let stamps = Vec::from_iter(account.posts.keys().map(String::as_str)).join(", ");
                return Err(ErrorKind::Conflict.because(format_args!(
                    "an earlier account {name:?} is still being deleted from {stamps}; wait, or choose another name"
                )));
            }
            Some(Account { primary, .. }) => {
                return Err(
                    ErrorKind::Exists.because(format_args!("the account {name:?} exists already, on stamp {primary}"))
                );
            }
            None if self.chart.accounts.len() >= MOST_ACCOUNTS => {
                return Err(
                    ErrorKind::NoSpace.because(format_args!("joined stamps hold {MOST_ACCOUNTS} accounts at most"))
                );
            }
            None => self.chart.roster.serving(&stamp).map(drop)?,
        }
        let job = self.new_job(nonce, now, format!("create {name}"))?;
        let (epoch, last) = (self.next_epoch(), &mut self.chart.last);
        (last.account, last.job) = (now.0.max(last.account + 1), job.id);
        let account = Account {
            epoch,
            task: Some(Task { job, stage: Stage::Opening, since: epoch }),
            posts: [(stamp.clone(), epoch)].into(),
            ..Account::new(last.account, stamp)
        };
        self.put(&name, Some(account));
        Ok(self.chart.last.job)
    }

    /// Names are global only once every stamp's accounts are known. One that is lost cannot be waited for.
    fn require_all_listed(&self) -> Result<()> {
        match self.chart.roster.stamps.iter().find(|(_, stamp)| stamp.phase == Phase::Unlisted && stamp.is_up()) {
            Some((name, _)) => {
                Err(ErrorKind::Unavailable.because(format_args!("stamp {name} has yet to list its accounts")))
            }
            None => Ok(()),
        }
    }

    fn order(&mut self, nonce: u64, now: Timestamp, name: &str, order: Order) -> Result<u64> {
        let (primary, roster) = (self.chart.account(name)?.primary.clone(), self.chart.roster.clone());
        let title = match &order {
            Order::Replicate(to) => format!("replicate {name} to {to}"),
            Order::StopReplicating(to) => format!("stop replicating {name} to {to}"),
            Order::Migrate(to) => format!("migrate {name} to {to}"),
            Order::FailOver(to) => format!("fail {name} over to {to}"),
            Order::Force(_) => format!("fail {name} over without {primary}"),
            Order::Close => format!("delete {name}"),
        };
        let (listed, vacates) = (order != Order::Close, matches!(order, Order::Migrate(_)).then_some(primary));
        let job = Job { listed, vacates, ..self.new_job(nonce, now, title.clone())? };
        let id = job.id;
        self.change(name, |account| account.begin(order, job, &roster))
            .map_err(|error| error.context(format_args!("cannot {title}")))?;
        self.chart.last.job = id;
        Ok(id)
    }

    /// `edit` yields any job that it has ended. If it fails, nothing changes.
    fn change(&mut self, name: &str, edit: impl FnOnce(&mut Account) -> Result<Option<Job>>) -> Result<()> {
        let before = self.chart.accounts.get(name).ok_or_else(|| no_account(name))?;
        let mut account = before.clone();
        let ended = edit(&mut account)?;
        if account != *before {
            account.post_changes(before, self.next_epoch());
            self.put(name, Some(account));
        }
        self.keep(ended);
        Ok(())
    }

    fn keep(&mut self, ended: Option<Job>) {
        self.ended.extend(ended);
        self.ended.drain(..self.ended.len().saturating_sub(KEPT_JOBS));
    }

    fn next_epoch(&self) -> Epoch {
        Epoch(self.chart.version + 1)
    }

    /// Every change of an account ends here.
    fn put(&mut self, name: &str, account: Option<Account>) {
        self.chart.version += 1;
        self.changes.push_back((self.chart.version, name.into()));
        if self.changes.len() > KEPT_CHANGES {
            self.forgotten = self.changes.pop_front().map_or(self.forgotten, |(version, _)| version);
        }
        self.busy.remove(name);
        self.chart.accounts.remove(name);
        if let Some(account) = account.filter(|account| is_busy(account) || !account.closed) {
            self.busy.extend(is_busy(&account).then(|| name.into()));
            self.chart.accounts.insert(name.into(), account);
        }
    }
}

fn is_busy(account: &Account) -> bool {
    account.task.is_some() || !account.posts.is_empty()
}
