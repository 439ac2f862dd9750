//! A container's rules as a transaction finds them, and the check that nothing in a tree is protected.
//!
//! The rules are in the container's label. A change in another partition would pay round trips for them, so a node
//! remembers for a moment that a container has never had any. The first rules wait that moment out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_partition::{RowRange, Transaction};
use wasctl_proto::api::{DirectoryId, InodeId};
use wasctl_proto::{Error, Result, Timestamp};

use super::hidden::rows_start;
use super::tree::{Node, Tree, quoted};
use super::{GUARDED, Request, name_of, parse_name};
use crate::blobs::operation::Hidden;
use crate::blobs::{MOST_CHECKED, Outcome, Refusal, Rules};
use crate::encoding::{key, numbers, to_row};
use crate::{AccountId, Objects, ask};

pub(crate) const UNWATCHED_FOR: Duration = Duration::from_secs(1);
const MOST_REMEMBERED: usize = 4096;
const CHECKED_AT_ONCE: usize = 256;

/// Until when a container surely has no rules, by both clocks.
type Deadlines = BTreeMap<(AccountId, u64), (Instant, Timestamp)>;

#[derive(Clone, Default)]
pub(super) struct Unwatched(Arc<Mutex<Deadlines>>);

impl Unwatched {
    fn until(&self, container: (AccountId, u64)) -> Option<Timestamp> {
        self.0.lock().get(&container).filter(|(instant, _)| Instant::now() < *instant).map(|&(_, until)| until)
    }

    fn remember(&self, container: (AccountId, u64), until: (Instant, Timestamp)) {
        let mut containers = self.0.lock();
        if containers.len() >= MOST_REMEMBERED {
            containers.clear();
        }
        containers.insert(container, until);
    }
}

/// Fails with `NotPermitted` while any version in the account is retained or held.
pub(crate) async fn require_unprotected(tx: &mut Transaction, account: AccountId) -> Result<()> {
    let (mut tree, mut room) = (Tree::new(tx, account), MOST_CHECKED);
    for (row, _) in tree.scan(DirectoryId::TOP, RowRange::with_prefix(vec![GUARDED]), MOST_CHECKED + 1).await?.rows {
        let container = DirectoryId::of_container(numbers::<1>(&row)?[0]);
        if let Err(error) = tree.check_below(container, &mut room).await {
            let name = tree.label(container).await?.map(|label| label.name).unwrap_or_default();
            return Err(Error::from(error).context(format_args!("container {}", quoted(&name))));
        }
    }
    Ok(())
}

impl Objects {
    /// Fails as deleting the account would, if anything in it is retained or held.
    pub async fn require_deletable(&self, account: AccountId) -> Result<()> {
        ask(&self.partitions, &name_of(account, DirectoryId::TOP), None, &Request::RequireUnprotected).await
    }
}

impl Tree<'_> {
    /// Those of the container that the directory is in.
    pub(super) async fn rules(&mut self, directory: DirectoryId) -> Result<Rules> {
        if directory == DirectoryId::TOP {
            return Ok(Rules::default());
        }
        if let Some(rules) = self.keeper.rules.get(&directory.container) {
            return Ok(*rules);
        }
        let rules = self.read_rules(DirectoryId::of_container(directory.container)).await?;
        self.keeper.rules.insert(directory.container, rules);
        Ok(rules)
    }

    async fn read_rules(&mut self, container: DirectoryId) -> Result<Rules> {
        let is_within = || parse_name(self.tx.home()).is_ok_and(|(_, home)| home.container == container.container);
        let unwatched = self.keeper.unwatched.as_ref();
        let Some(unwatched) = unwatched.filter(|_| !self.tx.is_local(&self.name(container)) && is_within()).cloned()
        else {
            return Ok(self.label(container).await?.map(|label| label.rules).unwrap_or_default());
        };
        let id = (self.account, container.container);
        if unwatched.until(id).is_some_and(|until| self.tx.commits_by(until)) {
            return Ok(Rules::default());
        }
        let until = (Instant::now() + UNWATCHED_FOR, self.tx.timestamp().plus(UNWATCHED_FOR));
        let rules = self.label(container).await?.map(|label| label.rules);
        if rules.is_some_and(|rules| rules.watched.is_none()) {
            unwatched.remember(id, until);
        }
        Ok(rules.unwrap_or_default())
    }

    /// Whether any node can be remembering that the container has no rules.
    pub(super) async fn may_be_remembered(&mut self, container: DirectoryId) -> Result<bool> {
        let edges = [0, u64::MAX].map(|edge| self.name(DirectoryId { area: edge, number: edge, ..container }));
        Ok(!edges.iter().all(|edge| self.tx.is_local(edge))
            || self.tx.note(&self.name(container)).await?.kept_for < UNWATCHED_FOR)
    }

    /// Keeps the account's list of the containers that can hold something protected.
    pub(super) async fn list_as_guarded(&mut self, container: DirectoryId, is_guarded: bool) -> Result<()> {
        let row = key(GUARDED, &[container.container]);
        match is_guarded {
            true => to_row(&()).map(|value| self.put(DirectoryId::TOP, row, value)),
            false => self.delete_unread(DirectoryId::TOP, row).await,
        }
    }

    /// With `bypass`, a retention of the version's own does not count unless it is locked.
    pub(super) fn check_ended(&self, rules: &Rules, node: &Node, bypass: bool) -> Result<(), Refusal> {
        let own = if bypass { node.edition.lock.bypassed() } else { node.edition.lock };
        rules.protection(own, node.edition.written).require_ended(self.tx.wall_time())
    }

    /// Whether a directory, or a container with its earlier versions and snapshots, holds nothing that is protected.
    pub(super) async fn require_unprotected_below(&mut self, top: DirectoryId) -> Outcome<()> {
        Box::pin(self.check_below(top, &mut { MOST_CHECKED })).await
    }

    /// It reads all that it vouches for, so a write that would make it wrong conflicts with the transaction.
    async fn check_below(&mut self, top: DirectoryId, room: &mut usize) -> Outcome<()> {
        let rules = self.rules(top).await?;
        if !rules.can_protect() {
            return Ok(());
        }
        let mut unseen = vec![(top, Vec::new())];
        while let Some((directory, from)) = unseen.pop() {
            *room = room.checked_sub(1).ok_or(Refusal::TooManyToCheck)?;
            let (entries, more) = self.entries(directory, &from, CHECKED_AT_ONCE).await?;
            unseen.extend(entries.last().filter(|_| more).map(|last| (directory, [&last.key[..], &[0]].concat())));
            for entry in entries {
                match entry.inode.is_directory() {
                    true => unseen.push((entry.inode.home, Vec::new())),
                    false => self.check_one(&rules, entry.inode, room).await?,
                }
            }
        }
        for hidden in [Hidden::Version, Hidden::Snapshot].into_iter().filter(|_| top.is_container()) {
            let mut rows = RowRange::with_prefix(rows_start(hidden, b""));
            loop {
                let page = self.scan_hidden(top, rows.clone(), CHECKED_AT_ONCE).await?;
                let Some((last, _)) = page.last() else { break };
                rows = rows.after(last);
                for (_, id) in page {
                    self.check_one(&rules, id, room).await?;
                }
            }
        }
        Ok(())
    }

    async fn check_one(&mut self, rules: &Rules, id: InodeId, room: &mut usize) -> Outcome<()> {
        *room = room.checked_sub(1).ok_or(Refusal::TooManyToCheck)?;
        let node = self.node(id).await?;
        Ok(self.check_ended(rules, &node, false)?)
    }
}
