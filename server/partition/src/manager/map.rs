//! The partition map, as the Raft group keeps it.
//!
//! A split or a merge is one step here: the new partitions take the place of their parents, on the same
//! server, which closes the parents before it loads them. So no lease has to run out.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasctl_consensus::Machine;
use wasctl_proto::{Epoch, Error, ErrorKind, NodeId, PartitionId, Result, Timestamp};
use wasctl_stream::Member;

use super::Balancing;
use crate::name::{Key, Space};
use crate::protocol::Route;
use crate::{NameRange, Table};

#[derive(Default, Serialize, Deserialize)]
pub struct PartitionMap {
    /// The latest term in which a manager may have granted leases.
    term: u64,
    last_id: PartitionId,
    pub(super) partitions: BTreeMap<PartitionId, Placement>,
    pub(super) servers: BTreeMap<NodeId, Member>,
    pub(super) draining: BTreeSet<NodeId>,
    pub(super) balancing: Balancing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub(crate) id: PartitionId,
    pub(crate) table: Table,
    pub(crate) names: NameRange,
    pub(crate) epoch: Epoch,
    pub(crate) server: NodeId,
    /// Set while the server has yet to release the partition.
    pub(crate) moving_to: Option<NodeId>,
    pub(crate) parents: Vec<PartitionId>,
    /// Whether it has a manifest of its own, and so no need of its parents' streams.
    pub(crate) born: bool,
    /// When it was last split off, merged or moved, and whether an operator asked for that.
    pub(crate) changed: Timestamp,
    pub(crate) by_operator: bool,
}

impl Placement {
    pub(crate) fn precedes(&self, next: &Self) -> bool {
        self.table == next.table && self.names.end.as_ref() == Some(&next.names.start)
    }

    pub(crate) fn is_steady(&self) -> bool {
        self.born && self.moving_to.is_none()
    }

    fn give_to(&mut self, server: NodeId) {
        (self.server, self.moving_to, self.epoch) = (server, None, self.epoch.next());
    }
}

/// Each states what it assumes, since it may be applied late or twice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Lead {
        term: u64,
    },
    /// Registers a server, and gives it the tables that have no partition yet.
    Join {
        member: Member,
        tables: Vec<Table>,
    },
    Born(Vec<PartitionId>),
    Released(Vec<(PartitionId, Epoch)>),
    /// The manager of `term` has waited out the server's lease. Each partition goes to the heir with the fewest.
    Evict {
        term: u64,
        server: NodeId,
        heirs: Vec<NodeId>,
    },
    Reshape {
        reshape: Reshape,
        at: Timestamp,
        by_operator: bool,
    },
    Drain {
        node: NodeId,
        draining: bool,
    },
    SetBalancing(Balancing),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reshape {
    /// With no name, only the result of an earlier split is asked for.
    Split {
        id: PartitionId,
        at: Option<Bytes>,
    },
    Merge(PartitionId, PartitionId),
    Move {
        id: PartitionId,
        epoch: Epoch,
        to: NodeId,
    },
}

impl Machine for PartitionMap {
    const SECTION: &'static str = "partitions";
    type Command = Command;
    /// The partitions that a reshape results in.
    type Reply = Result<Vec<PartitionId>>;

    fn apply(&mut self, command: Command) -> Self::Reply {
        match command {
            Command::Lead { term } => self.term = self.term.max(term),
            Command::Join { member, tables } => {
                for table in tables {
                    if !self.has_table(table) {
                        self.create(table, NameRange::default(), member.id, Vec::new());
                    }
                }
                self.servers.insert(member.id, member);
            }
            Command::Born(ids) => {
                self.partitions
                    .values_mut()
                    .filter(|placement| ids.contains(&placement.id))
                    .for_each(|placement| placement.born = true);
            }
            Command::Released(released) => {
                for placement in
                    self.partitions.values_mut().filter(|placement| released.contains(&(placement.id, placement.epoch)))
                {
                    placement.moving_to.into_iter().for_each(|to| placement.give_to(to));
                }
            }
            Command::Evict { term, server, heirs } if term == self.term => self.evict(server, &heirs),
            Command::Evict { .. } => {}
            Command::Reshape { reshape, at, by_operator } => {
                let results = match reshape {
                    Reshape::Split { id, at } => self.split(id, at)?,
                    Reshape::Merge(one, other) => self.merge(one, other)?,
                    Reshape::Move { id, epoch, to } => self.start_move(id, epoch, to)?,
                };
                for placement in self.partitions.values_mut().filter(|placement| results.contains(&placement.id)) {
                    (placement.changed, placement.by_operator) = (at, by_operator);
                }
                return Ok(results);
            }
            Command::Drain { node, draining: true } => drop(self.draining.insert(node)),
            Command::Drain { node, draining: false } => drop(self.draining.remove(&node)),
            Command::SetBalancing(balancing) => self.balancing = balancing,
        }
        Ok(Vec::new())
    }
}

impl PartitionMap {
    pub(super) fn has_table(&self, table: Table) -> bool {
        self.partitions.values().any(|placement| placement.table == table)
    }

    pub(super) fn on(&self, server: NodeId) -> impl Iterator<Item = &Placement> {
        self.partitions.values().filter(move |placement| placement.server == server)
    }

    pub(super) fn in_key_order(&self) -> Vec<&Placement> {
        let mut placements: Vec<_> = self.partitions.values().collect();
        placements.sort_by_key(|placement| (placement.table, &placement.names.start));
        placements
    }

    pub(super) fn routes(&self) -> Vec<Route> {
        let route = |placement: &Placement| {
            Some(Route { server: self.servers.get(&placement.server)?.clone(), placement: placement.clone() })
        };
        self.in_key_order().into_iter().filter_map(route).collect()
    }

    /// Whether nothing will ever need the partition's streams again. Once true, it stays so.
    pub(super) fn is_retired(&self, id: PartitionId) -> bool {
        id <= self.last_id
            && !self.partitions.contains_key(&id)
            && self.partitions.values().all(|placement| placement.born || !placement.parents.contains(&id))
    }

    /// Among these, the server with the fewest partitions; one that is being drained only as a last resort.
    pub(super) fn least_laden(&self, servers: &[NodeId]) -> Option<NodeId> {
        let mut counts: BTreeMap<NodeId, usize> = BTreeMap::new();
        self.partitions.values().for_each(|placement| *counts.entry(placement.server).or_default() += 1);
        servers.iter().copied().min_by_key(|server| (self.draining.contains(server), counts.get(server)))
    }

    fn create(&mut self, table: Table, names: NameRange, server: NodeId, parents: Vec<PartitionId>) -> PartitionId {
        self.last_id = self.last_id.next();
        let (id, epoch, changed) = (self.last_id, Epoch(1), Timestamp(0));
        let placement = Placement {
            id,
            table,
            names,
            epoch,
            server,
            moving_to: None,
            parents,
            born: false,
            changed,
            by_operator: false,
        };
        self.partitions.insert(id, placement);
        id
    }

    fn evict(&mut self, server: NodeId, heirs: &[NodeId]) {
        let orphans: Vec<_> = self.on(server).map(|placement| (placement.id, placement.moving_to)).collect();
        for (id, moving_to) in orphans {
            let heir = moving_to.filter(|to| heirs.contains(to)).or_else(|| self.least_laden(heirs));
            if let (Some(placement), Some(heir)) = (self.partitions.get_mut(&id), heir) {
                placement.give_to(heir);
            }
        }
    }

    /// What an earlier try of the same reshape has made.
    fn children(&self, parents: &[PartitionId]) -> Vec<PartitionId> {
        let is_child = |placement: &&Placement| {
            placement.parents.len() == parents.len() && parents.iter().all(|parent| placement.parents.contains(parent))
        };
        self.partitions.values().filter(is_child).map(|placement| placement.id).collect()
    }

    fn steady(&self, id: PartitionId) -> Result<Placement> {
        let placement = self.partitions.get(&id).ok_or_else(|| no_partition(id))?;
        if !placement.is_steady() {
            return Err(
                ErrorKind::Unavailable.because(format_args!("partition {id} is still being split, merged or moved"))
            );
        }
        Ok(placement.clone())
    }

    fn split(&mut self, id: PartitionId, at: Option<Bytes>) -> Result<Vec<PartitionId>> {
        if let children @ [_, _] = &self.children(&[id])[..] {
            return Ok(children.into());
        }
        let Placement { table, names, server, .. } = self.steady(id)?;
        let Some(at) = at.filter(|at| names.contains(at) && *at != names.start) else {
            return Err(ErrorKind::Invalid
                .because(format_args!("the key to split at has to lie inside partition {id}, after its start")));
        };
        Key::first_of(Space::Rows, &at).check()?;
        self.partitions.remove(&id);
        let halves = [NameRange { start: names.start, end: Some(at.clone()) }, NameRange { start: at, end: names.end }];
        Ok(halves.map(|half| self.create(table, half, server, vec![id])).into())
    }

    fn merge(&mut self, one: PartitionId, other: PartitionId) -> Result<Vec<PartitionId>> {
        if let child @ [_] = &self.children(&[one, other])[..]
            && one != other
        {
            return Ok(child.into());
        }
        let (left, right) = match (self.steady(one)?, self.steady(other)?) {
            (left, right) if left.precedes(&right) => (left, right),
            (right, left) if left.precedes(&right) => (left, right),
            _ => {
                return Err(ErrorKind::Invalid
                    .because(format_args!("partitions {one} and {other} are not neighbours in one table")));
            }
        };
        if left.server != right.server {
            return Err(
                ErrorKind::Conflict.because(format_args!("partitions {one} and {other} do not stay on one server"))
            );
        }
        self.partitions.retain(|id, _| ![one, other].contains(id));
        let names = NameRange { start: left.names.start, end: right.names.end };
        Ok(vec![self.create(left.table, names, left.server, vec![left.id, right.id])])
    }

    /// A move is never called off within an epoch, so a server's word that it has let go stays true.
    fn start_move(&mut self, id: PartitionId, epoch: Epoch, to: NodeId) -> Result<Vec<PartitionId>> {
        let placement = self.partitions.get_mut(&id).ok_or_else(|| no_partition(id))?;
        if placement.server == to && placement.moving_to.is_none() {
            return Ok(vec![id]);
        }
        let Some(member) = self.servers.get(&to) else {
            return Err(ErrorKind::NotFound.because(format_args!("there is no node {to}")));
        };
        if self.draining.contains(&to) {
            return Err(
                ErrorKind::Conflict.because(format_args!("{} is being drained, and takes no partitions", member.name))
            );
        }
        if placement.epoch == epoch {
            placement.moving_to = Some(to);
        }
        Ok(vec![id])
    }
}

pub(crate) fn no_partition(id: PartitionId) -> Error {
    ErrorKind::NotFound.because(format_args!("there is no partition {id}"))
}
