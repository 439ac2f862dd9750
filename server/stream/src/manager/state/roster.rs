//! The stamp's nodes, disks and policies, and the rules that keep them fit for each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasctl_proto::{Error, ErrorKind, NodeId, Result};

use crate::{Coding, Copies, DEFAULT_POLICY, DiskId, Member, Policy, Settings, Target};

const MOST_COPIES: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub(crate) members: BTreeMap<NodeId, Arc<Member>>,
    pub(crate) disks: BTreeMap<DiskId, DiskRecord>,
    pub(crate) draining: BTreeSet<Target>,
    /// Kept so that what was removed cannot come back by itself.
    pub(crate) removed: BTreeSet<Target>,
    pub(crate) policies: BTreeMap<Arc<str>, Policy>,
    pub(crate) settings: Settings,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct DiskRecord {
    pub(crate) node: NodeId,
    pub(crate) path: PathBuf,
    /// How many pieces it has ever been relieved of.
    pub(crate) drops: u64,
}

impl Default for Roster {
    fn default() -> Self {
        Self {
            members: BTreeMap::new(),
            disks: BTreeMap::new(),
            draining: BTreeSet::new(),
            removed: BTreeSet::new(),
            policies: [(DEFAULT_POLICY.into(), Policy::default())].into(),
            settings: Settings::default(),
        }
    }
}

impl Roster {
    /// `founders` count only at the very first call. They keep a new stamp from taking itself for a smaller one.
    pub(crate) fn register(&mut self, founders: Vec<Member>, member: Member, disks: Vec<(DiskId, PathBuf)>) {
        if self.members.is_empty() {
            self.members.extend(founders.into_iter().map(|founder| (founder.id, founder.into())));
        }
        if self.removed.contains(&Target::Node(member.id)) {
            return;
        }
        for (id, path) in disks.into_iter().filter(|(id, _)| !self.removed.contains(&Target::Disk(*id))) {
            let drops = self.disks.get(&id).map_or(0, |known| known.drops);
            self.disks.insert(id, DiskRecord { node: member.id, path, drops });
        }
        self.members.insert(member.id, member.into());
    }

    pub(crate) fn policy(&self, name: &str) -> Result<(&Arc<str>, &Policy)> {
        self.policies
            .get_key_value(name)
            .ok_or_else(|| ErrorKind::NotFound.because(format_args!("there is no policy {name}")))
    }

    pub(crate) fn note_drops(&mut self, disks: &[DiskId]) {
        for disk in disks {
            self.disks.entry(*disk).and_modify(|record| record.drops += 1);
        }
    }

    pub(crate) fn is_draining(&self, disk: DiskId) -> bool {
        let node = self.disks.get(&disk).map(|record| Target::Node(record.node));
        self.draining.contains(&Target::Disk(disk)) || node.is_some_and(|node| self.draining.contains(&node))
    }

    pub(crate) fn disks_of(&self, target: Target) -> Result<Vec<DiskId>> {
        match target {
            Target::Disk(disk) if self.disks.contains_key(&disk) => Ok(vec![disk]),
            Target::Node(node) if self.members.contains_key(&node) => {
                Ok(self.disks.iter().filter(|(_, record)| record.node == node).map(|(id, _)| *id).collect())
            }
            Target::Disk(disk) => Err(ErrorKind::NotFound.because(format_args!("there is no disk {disk}"))),
            Target::Node(node) => Err(ErrorKind::NotFound.because(format_args!("there is no node {node}"))),
        }
    }

    /// The nodes that have a disk which is not being drained.
    pub(crate) fn staying(&self) -> Vec<&Member> {
        let disks = self.disks.iter().filter(|(id, _)| !self.is_draining(**id));
        let nodes: BTreeSet<NodeId> = disks.map(|(_, record)| record.node).collect();
        nodes.iter().filter_map(|node| Some(&**self.members.get(node)?)).collect()
    }

    pub(crate) fn set_policy(&mut self, name: &str, policy: Policy) -> Result<()> {
        if !(1..=MOST_COPIES).contains(&policy.wanted(self.members.len())) {
            return Err(ErrorKind::Invalid.because(format_args!("a policy keeps from 1 to {MOST_COPIES} copies")));
        }
        self.check_fit(name, &policy)?;
        self.policies.insert(name.into(), policy);
        Ok(())
    }

    pub(crate) fn set_draining(&mut self, target: Target, draining: bool) -> Result<()> {
        self.disks_of(target)?;
        if !draining {
            self.draining.remove(&target);
        } else if self.draining.insert(target)
            && let Err(error) = self.policies.iter().try_for_each(|(name, policy)| self.check_fit(name, policy))
        {
            self.draining.remove(&target);
            return Err(error.context("without it"));
        }
        Ok(())
    }

    pub(crate) fn remove(&mut self, target: Target, disks: &[DiskId]) {
        for gone in disks.iter().map(|&disk| Target::Disk(disk)).chain([target]) {
            match gone {
                Target::Disk(disk) => drop(self.disks.remove(&disk)),
                Target::Node(node) => drop(self.members.remove(&node)),
            }
            self.draining.remove(&gone);
            self.removed.insert(gone);
        }
    }

    fn check_fit(&self, name: &str, policy: &Policy) -> Result<()> {
        let staying = self.staying();
        let short = |needed: usize, there: usize, place: &str| -> Result<(), Error> {
            let cause =
                format!("policy {name} needs {needed} nodes{place} and there are {there}; add nodes, or ask for less");
            if there < needed { Err(ErrorKind::Conflict.because(cause)) } else { Ok(()) }
        };
        if let Copies::PerDataCentre(copies) = &policy.copies {
            for (centre, &needed) in copies {
                let there = staying.iter().filter(|member| member.data_centre == *centre).count();
                short(needed, there, &format!(" in data centre {centre}"))?;
            }
        }
        if let Coding::Fixed(code) = policy.coding {
            short(code.fragments(), staying.len(), &format!(" for {code}"))?;
        }
        short(policy.wanted(self.members.len()), staying.len(), "")
    }
}
