//! How stamps come, change and go.

use wasctl_proto::{Address, ErrorKind, NodeId, Result};

use super::{Atlas, MOST_ACCOUNTS};
use crate::{Account, Chart, Job, Phase, Seat, Stamp, Verdict};

const MOST_STAMPS: usize = 64;
const MOST_NAMED: usize = 5;

impl Atlas {
    fn edit_stamp(&mut self, name: &str, edit: impl FnOnce(&mut Stamp)) {
        self.chart.roster.stamps.get_mut(name).map(edit);
        self.roster_changed();
    }

    fn roster_changed(&mut self) {
        self.chart.version += 1;
        self.chart.roster.version = self.chart.version;
    }

    pub(super) fn enrol(&mut self, name: String, region: Option<String>, nodes: Vec<Address>) -> Result<()> {
        self.require_all_listed()?;
        let roster = &self.chart.roster;
        match roster.stamps.get(&name) {
            Some(known) if known.phase == Phase::Enrolled && roster.addresses(&name) == nodes => return Ok(()),
            Some(_) => {
                return Err(ErrorKind::Exists.because(format_args!(
                    "a stamp named {name} is joined already; choose another name, or run `wasctl stamp remove {name}`"
                )));
            }
            None if roster.stamps.len() >= MOST_STAMPS => {
                return Err(ErrorKind::Conflict.because(format_args!("at most {MOST_STAMPS} stamps can be joined")));
            }
            None => {}
        }
        if let Some((other, seat)) = roster.seats().find(|(_, seat)| nodes.contains(&seat.address)) {
            return Err(ErrorKind::Exists
                .because(format_args!("stamp {other} has a node at {}; choose another address", seat.address)));
        }
        self.chart.last.stamp += 1;
        let nodes = (1..).zip(nodes).map(|(id, address)| Seat::new(NodeId(id), address)).collect();
        self.chart.roster.stamps.insert(name, Stamp::new(self.chart.last.stamp, region, nodes, Phase::Enrolled));
        self.roster_changed();
        Ok(())
    }

    pub(super) fn describe(&mut self, stamps: Vec<(String, Vec<Seat>)>, version: u64) {
        if version != self.chart.roster.version {
            return;
        }
        for (name, nodes) in stamps {
            let Some(known) = self.chart.roster.stamps.get(&name) else { continue };
            let has_left = known.phase == Phase::Leaving && nodes.iter().all(|seat| !seat.votes);
            self.edit_stamp(&name, |stamp| stamp.nodes = nodes);
            if has_left {
                self.chart.roster.stamps.remove(&name);
            }
        }
    }

    pub(super) fn adopt(&mut self, stamp: &str, accounts: Vec<(String, u64)>) {
        if !self.chart.roster.stamp(stamp).is_ok_and(|stamp| matches!(stamp.phase, Phase::Enrolled | Phase::Unlisted)) {
            return;
        }
        for (name, id) in accounts.into_iter().take(MOST_ACCOUNTS) {
            if !self.chart.accounts.contains_key(&name) {
                self.chart.last.account = self.chart.last.account.max(id);
                self.put(&name, Some(Account::new(id, stamp.into())));
            }
        }
        self.edit_stamp(stamp, |stamp| stamp.phase = Phase::Serving);
    }

    pub(super) fn limit(&mut self, stamp: &str, percent: u32) -> Result<()> {
        self.chart.roster.stamp(stamp)?;
        if !(1..=100).contains(&percent) {
            return Err(ErrorKind::Invalid.because("a stamp's limit is from 1 to 100 percent"));
        }
        self.edit_stamp(stamp, |stamp| stamp.migrate_above = percent);
        Ok(())
    }

    pub(super) fn leave(&mut self, stamp: &str, lost: bool) -> Result<()> {
        self.chart.check_removal(stamp, lost)?;
        for name in self.chart.names(|account| account.stamps().contains(stamp)) {
            let Some(before) = self.chart.accounts.get(&name) else { continue };
            let mut account = before.clone();
            if account.lose(stamp) {
                account.post_changes(before, self.next_epoch());
                account.posts.remove(stamp);
                self.put(&name, Some(account));
            } else {
                let verdict = Some(Verdict::Cancelled(format!("stamp {stamp} was removed")));
                self.keep(account.task.map(|task| Job { ended: Some(task.job.started), verdict, ..task.job }));
                self.put(&name, None);
            }
        }
        self.edit_stamp(stamp, |stamp| stamp.phase = Phase::Leaving);
        Ok(())
    }
}

impl Chart {
    fn names(&self, wanted: impl Fn(&Account) -> bool) -> Vec<String> {
        self.accounts.iter().filter(|(_, account)| wanted(account)).map(|(name, _)| name.clone()).collect()
    }

    /// Fails as the stamp's removal would.
    pub fn check_removal(&self, stamp: &str, lost: bool) -> Result<()> {
        self.check_leaving(stamp, lost).map_err(|error| error.context(format_args!("cannot remove stamp {stamp}")))
    }

    fn check_leaving(&self, stamp: &str, lost: bool) -> Result<()> {
        let roster = &self.roster;
        let refuse = |cause: String| Err(ErrorKind::Conflict.because(cause));
        if roster.stamp(stamp)?.is_up() && lost {
            return refuse("it still answers; stop it, or leave out --lost".into());
        }
        if roster.stamps.iter().all(|(name, other)| name == stamp || other.phase == Phase::Leaving || !other.is_up()) {
            return refuse("no other stamp is up to run the location service".into());
        }
        let refuse_for = |what: &str, next: &str, holds: &dyn Fn(&Account) -> bool| {
            let mut names = self.names(|account| !account.closed && holds(account));
            if names.len() > MOST_NAMED {
                names.splice(MOST_NAMED.., ["others".into()]);
            }
            if names.is_empty() { Ok(()) } else { refuse(format!("it {what} {}; {next}", names.join(", "))) }
        };
        refuse_for("is handing over the accounts", "see `wasctl job list`", &|account| {
            account.leaving().is_some_and(|from| from == stamp)
        })?;
        if lost {
            refuse_for("holds the replicated accounts", "run `wasctl account failover` for each", &|account| {
                account.primary == stamp && account.leaving().is_none() && !account.secondaries.is_empty()
            })?;
            let next =
                "cancel their jobs, and run `wasctl account replicate --stop` for all but one of their former stamps";
            return refuse_for("has left copies elsewhere of the accounts", next, &|account| {
                account.primary == stamp && account.heir().is_none() && account.stamps().len() > 1
            });
        }
        refuse_for("holds the accounts", "migrate or delete them first", &|account| account.primary == stamp)?;
        refuse_for("may hold the only copy of", "start their primaries first", &|account| {
            account.formers.contains(stamp) && !roster.is_up(&account.primary)
        })?;
        refuse_for("holds secondaries of", "run `wasctl account replicate --stop` for each", &|account| {
            account.followers().any(|follower| follower == stamp) || account.is_bound_for(stamp)
        })
    }
}
