//! Where a new account goes, and which accounts leave a stamp that is too full.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A stamp takes accounts only up to this far below its own limit, so that none comes straight back.
const MARGIN_PERCENT: u32 = 5;
const MOST_MIGRATIONS: usize = 4;

/// In bytes that users can store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Space {
    pub total: u64,
    pub used: u64,
}

/// A stamp that answers.
#[derive(Clone, Debug)]
pub(crate) struct Load {
    pub(crate) stamp: String,
    pub(crate) region: Option<String>,
    pub(crate) space: Space,
    pub(crate) limit_percent: u32,
    pub(crate) accounts: usize,
}

/// An account that is free to move.
#[derive(Clone, Debug)]
pub(crate) struct Tenant {
    pub(crate) account: String,
    pub(crate) stamp: String,
    pub(crate) bytes: u64,
    /// A move to one of these would cost it a copy.
    pub(crate) copies: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Migration {
    pub account: String,
    pub from: String,
    pub to: String,
    pub bytes: u64,
    pub job: Option<u64>,
}

impl Load {
    fn share(&self, percent: u32) -> u64 {
        self.space.total / 100 * u64::from(percent)
    }

    pub(crate) fn excess(&self) -> u64 {
        if self.limit_percent < 100 { self.space.used.saturating_sub(self.share(self.limit_percent)) } else { 0 }
    }

    pub(crate) fn room(&self) -> u64 {
        self.share(self.limit_percent.saturating_sub(MARGIN_PERCENT)).saturating_sub(self.space.used)
    }

    /// Stamps that are about as full are told apart by their accounts.
    fn rank(&self) -> (u64, usize, String) {
        (self.space.used / self.share(1).max(1), self.accounts, self.stamp.clone())
    }
}

pub(crate) fn least_loaded(loads: &[Load]) -> Option<&Load> {
    loads.iter().min_by_key(|load| load.rank())
}

/// From each stamp over its limit: the smallest account that brings it under, or else the largest, and so on.
pub(crate) fn plan(mut loads: Vec<Load>, mut tenants: Vec<Tenant>) -> Vec<Migration> {
    let mut migrations = Vec::new();
    while migrations.len() < MOST_MIGRATIONS {
        let Some((from, to, tenant)) = next_move(&loads, &tenants) else { break };
        let Tenant { account, stamp, bytes, .. } = tenants.swap_remove(tenant);
        loads[from].space.used = loads[from].space.used.saturating_sub(bytes);
        loads[to].space.used += bytes;
        migrations.push(Migration { account, from: stamp, to: loads[to].stamp.clone(), bytes, job: None });
    }
    migrations
}

/// The indexes of the source, the target and the tenant.
fn next_move(loads: &[Load], tenants: &[Tenant]) -> Option<(usize, usize, usize)> {
    let moves = tenants.iter().enumerate().filter(|(_, tenant)| tenant.bytes > 0).filter_map(|(index, tenant)| {
        let (from, source) =
            loads.iter().enumerate().find(|(_, load)| load.stamp == tenant.stamp && load.excess() > 0)?;
        let fits = |load: &Load| {
            load.region == source.region && load.room() >= tenant.bytes && !tenant.copies.contains(&load.stamp)
        };
        let (to, _) = loads.iter().enumerate().filter(|(_, load)| fits(load)).min_by_key(|(_, load)| load.rank())?;
        let rank = (tenant.bytes < source.excess(), tenant.bytes.abs_diff(source.excess()), &tenant.account);
        Some((rank, (from, to, index)))
    });
    moves.min().map(|(_, found)| found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(stamp: &str, region: &str, used: u64) -> Load {
        let space = Space { total: 100, used };
        Load { stamp: stamp.into(), region: Some(region.into()), space, limit_percent: 70, accounts: 0 }
    }

    fn planned(loads: &[Load], sizes: &[u64], copies: &[&str]) -> Vec<(u64, String)> {
        let copies: BTreeSet<String> = copies.iter().map(|&stamp| stamp.into()).collect();
        let tenant =
            |&bytes: &u64| Tenant { account: bytes.to_string(), stamp: "a".into(), bytes, copies: copies.clone() };
        plan(loads.into(), sizes.iter().map(tenant).collect()).into_iter().map(|step| (step.bytes, step.to)).collect()
    }

    #[test]
    fn a_new_account_goes_to_the_emptiest_stamp_and_then_to_the_one_with_fewest() {
        let mut loads = [load("a", "eu", 30), load("b", "eu", 10), load("c", "eu", 10)];
        loads[1].accounts = 1;
        assert_eq!(least_loaded(&loads).unwrap().stamp, "c");
    }

    #[test]
    fn a_full_stamp_gives_up_as_little_as_will_do() {
        let loads = [load("a", "eu", 80), load("b", "eu", 40), load("c", "us", 0)];
        assert_eq!(planned(&loads, &[5, 12, 20, 43], &[]), [(12, "b".into())]);
        assert_eq!(planned(&loads, &[3, 8, 69], &[]), [(8, "b".into()), (3, "b".into())]);
        assert_eq!(planned(&[load("a", "eu", 70), load("b", "eu", 0)], &[30, 40], &[]), []);
    }

    #[test]
    fn nothing_moves_to_another_region_a_secondary_or_a_stamp_that_it_would_fill() {
        assert_eq!(planned(&[load("a", "eu", 80), load("c", "us", 0)], &[20], &[]), []);
        assert_eq!(planned(&[load("a", "eu", 80), load("b", "eu", 0)], &[20], &["b"]), []);
        assert_eq!(planned(&[load("a", "eu", 80), load("b", "eu", 50)], &[20], &[]), []);
    }
}
