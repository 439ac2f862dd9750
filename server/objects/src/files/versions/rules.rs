//! A container's rules as a transaction finds them.
//!
//! The rules are in the container's label. A change in another partition would pay round trips for them, so a node
//! remembers for a moment that a container has never had any. The first rules wait that moment out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use wasctl_proto::api::DirectoryId;
use wasctl_proto::{Result, Timestamp};

use crate::AccountId;
use crate::blobs::{Refusal, Rules};
use crate::encoding::key;
use crate::files::node::Node;
use crate::files::tree::Tree;
use crate::files::{GUARDED, parse_name};

pub(crate) const UNWATCHED_FOR: Duration = Duration::from_secs(1);
const MOST_REMEMBERED: usize = 4096;

/// Until when a container surely has no rules, by both clocks.
type Deadlines = BTreeMap<(AccountId, u64), (Instant, Timestamp)>;

#[derive(Clone, Default)]
pub(crate) struct Unwatched(Arc<Mutex<Deadlines>>);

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

impl Tree<'_> {
    /// Those of the container that the directory is in.
    pub(crate) async fn rules(&mut self, directory: DirectoryId) -> Result<Rules> {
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
    pub(crate) async fn may_be_remembered(&mut self, container: DirectoryId) -> Result<bool> {
        let edges = [0, u64::MAX].map(|edge| self.name(DirectoryId { area: edge, number: edge, ..container }));
        Ok(!edges.iter().all(|edge| self.tx.is_local(edge))
            || self.tx.note(&self.name(container)).await?.kept_for < UNWATCHED_FOR)
    }

    /// Keeps the account's list of the containers that can hold something protected.
    pub(crate) async fn list_as_guarded(&mut self, container: DirectoryId, is_guarded: bool) -> Result<()> {
        let row = key(GUARDED, &[container.container]);
        match is_guarded {
            true => self.store(DirectoryId::TOP, row, &()),
            false => self.delete_unread(DirectoryId::TOP, row).await,
        }
    }

    /// With `bypass`, a retention of the version's own does not count unless it is locked.
    pub(crate) fn check_ended(&self, rules: &Rules, node: &Node, bypass: bool) -> Result<(), Refusal> {
        let own = if bypass { node.edition.lock.bypassed() } else { node.edition.lock };
        rules.protection(own, node.edition.written).require_ended(self.tx.wall_time())
    }
}
