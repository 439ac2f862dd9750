//! Catches calls that the kernel's cache of names has led to the wrong inode.
//!
//! A call names an inode, not the path to it, and for a second the kernel may follow a name that
//! another client has since moved or replaced. So the names that it was lately given, for the inode
//! and the directories above, are checked. `ESTALE` makes it look the whole path up again, once.
//!
//! A second `ESTALE` would reach the program. So the thread's second try is **excused**: the inodes that it has
//! just looked up, and those that it was refused for, are not checked again.
//!
//! The second try can also end inside the kernel, where the mount does not see it, and leave its excuses to the
//! thread's next call. That call must not come by a stale name either. So the kernel is told to expire the old names
//! of what is excused, and may cache no new name for a while. An inode whose name it has cached all the same loses
//! its excuse.
//!
//! A long wait for the stamp is a **stall**. A call that arrives during one may have walked its path before it, so
//! both names and excuses then count from the start of the stall.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;

use super::nodes::NAME_IN_USE;
use super::{Blobs, Moment, State};
use crate::tree::{Caller, Errno, Result};

/// Enough for the longest path.
const MAX_EXCUSED: usize = 4096;

/// A wait for the stamp of this length counts as a stall, and for as long again it may have led to a call.
const STALL: Duration = Duration::from_millis(250);

/// How long a refusal is remembered, in case its second try is in a stall.
const RETRY_KEPT: Duration = Duration::from_secs(600);

/// The last run of stalls. The kernel may have walked a path before it, waited in it for attributes or a
/// session, and only now come to the call that the path was for.
#[derive(Default)]
pub(super) struct Stall(Range<Moment>);

impl Stall {
    pub(super) fn note_wait(&mut self, wait: Range<Moment>) {
        if wait.end >= wait.start + STALL {
            self.0 = self.earliest_walk(wait.start)..wait.end;
        }
    }

    fn earliest_walk(&self, call: Moment) -> Moment {
        if call < self.0.end + STALL { call.min(self.0.start) } else { call }
    }
}

/// The threads whose call was answered with `ESTALE`.
#[derive(Default)]
pub(super) struct Retries {
    threads: BTreeMap<u32, Retry>,
    /// When the kernel may cache names again.
    until: Moment,
}

#[derive(Default)]
struct Retry {
    refused: Moment,
    excused: BTreeSet<u64>,
}

impl Retry {
    /// Whether a walk that may have begun at `walked` can be this second try.
    fn covers(&self, walked: Moment) -> bool {
        self.refused + NAME_IN_USE > walked
    }
}

impl Retries {
    pub(super) fn may_cache_names(&self, now: Moment) -> bool {
        now >= self.until
    }

    pub(super) fn drop_old(&mut self, now: Moment) {
        self.threads.retain(|_, retry| retry.refused + RETRY_KEPT > now);
    }

    fn refuse(&mut self, caller: Caller, now: Moment) {
        self.threads.insert(caller.pid, Retry { refused: now, ..Retry::default() });
        self.until = now + NAME_IN_USE;
    }
}

impl State {
    /// When the caller was refused, if that still excuses the inode.
    pub(super) fn excuse(&self, caller: Caller, number: u64, now: Moment) -> Option<Moment> {
        let retry = self.retries.threads.get(&caller.pid)?;
        let mut names = self.nodes.get(number).into_iter().flat_map(|node| &node.names);
        let is_cached_since = names.any(|name| name.cached_until > name.told.max(retry.refused + NAME_IN_USE));
        (retry.covers(self.stall.earliest_walk(now)) && retry.excused.contains(&number) && !is_cached_since)
            .then_some(retry.refused)
    }
}

impl Blobs {
    /// Fails with `ESTALE` if the caller may have come to one of the inodes by a stale name.
    pub(super) async fn check_paths(&self, caller: Caller, numbers: &[u64], since: Moment) -> Result<()> {
        let stale = self.stale_ways(caller, numbers, since).await?;
        if stale.is_empty() { Ok(()) } else { Err(self.refuse(caller, &stale)) }
    }

    /// As [`Blobs::check_paths`], for a name that `directory` lacks. Before `mkdir`, `mknod`, `symlink` and `link`
    /// the kernel does not try a lookup again, so this fails only if a fresh path would give another answer.
    pub(super) async fn check_absence(
        &self,
        caller: Caller,
        directory: u64,
        name: &Bytes,
        since: Moment,
    ) -> Result<()> {
        let stale = self.stale_ways(caller, &[directory], since).await?;
        let (mut number, mut names, mut left) = (directory, vec![name.clone()], stale.len());
        while left > 0 && names.len() < MAX_EXCUSED {
            let place = self
                .state
                .lock()
                .nodes
                .get(number)
                .and_then(|node| node.names.last().map(|own| (own.parent, own.name.clone())));
            let Some((parent, name)) = place else { break };
            names.push(name);
            if stale.contains(&number) {
                if !self.leads_nowhere(parent, &names, since).await? {
                    break;
                }
                left -= 1;
            }
            number = parent;
        }
        if left == 0 { Ok(()) } else { Err(self.refuse(caller, &stale)) }
    }

    /// Whether a walk from `start` ends in `ENOENT`. The last of `names` comes first.
    async fn leads_nowhere(&self, start: u64, names: &[Bytes], since: Moment) -> Result<bool> {
        let Ok(mut at) = self.id(start) else { return Ok(false) };
        for name in names.iter().rev() {
            match self.entry(at.home, name, since).await? {
                Some(found) if found.is_directory() => at = found,
                found => return Ok(found.is_none()),
            }
        }
        Ok(false)
    }

    /// Those of the inodes, and of the directories above them, that a stale name leads to.
    async fn stale_ways(&self, caller: Caller, numbers: &[u64], since: Moment) -> Result<Vec<u64>> {
        let (mut queue, mut next, mut stale) = (numbers.to_vec(), 0, Vec::new());
        while let Some(&number) = queue.get(next) {
            next += 1;
            for (parent, cached) in self.ways_to(caller, number, since) {
                let Ok(directory) = self.id(parent) else { continue };
                if let Some(name) = cached
                    && self.entry(directory.home, &name, since).await?.is_none_or(|id| id.number != number)
                {
                    stale.push(number);
                }
                if !queue.contains(&parent) {
                    queue.push(parent);
                }
            }
        }
        Ok(stale)
    }

    /// Sends the caller round again, because of these inodes.
    pub(super) fn refuse(&self, caller: Caller, causes: &[u64]) -> Errno {
        let now = self.moment();
        let state = &mut *self.state.lock();
        tracing::debug!(caller.pid, ?causes, "a call may have come by a stale name");
        state.retries.refuse(caller, now);
        causes.iter().for_each(|&number| self.excuse_if_retrying(state, caller, number));
        Errno::STALE
    }

    pub(super) fn excuse_if_retrying(&self, state: &mut State, caller: Caller, number: u64) {
        let (now, walked) = (state.latest, state.stall.earliest_walk(state.latest));
        let is_on = |retry: &&mut Retry| retry.covers(walked) && retry.excused.len() < MAX_EXCUSED;
        let Some(retry) = state.retries.threads.get_mut(&caller.pid).filter(is_on) else { return };
        if walked < now {
            state.retries.until = state.retries.until.max(now + STALL);
        }
        if !retry.excused.insert(number) {
            return;
        }
        let names = state.nodes.get(number).into_iter().flat_map(|node| &node.names);
        let cached =
            names.filter(|name| name.cached_until > now).map(|name| (self.ino(name.parent), name.name.clone()));
        let (cached, kernel) = (cached.collect::<Vec<_>>(), self.context.kernel.clone());
        if !cached.is_empty() {
            tokio::spawn(async move { kernel.expire_names(cached).await });
        }
    }

    /// The parents from which the caller may have come to the inode, each with the name if that has to be checked.
    fn ways_to(&self, caller: Caller, number: u64, now: Moment) -> Vec<(u64, Option<Bytes>)> {
        let state = self.state.lock();
        let (excuse, walked) = (state.excuse(caller, number, now), state.stall.earliest_walk(now));
        let names = state.nodes.get(number).into_iter().flat_map(|node| &node.names);
        let in_use =
            names.filter(|name| name.told + NAME_IN_USE > walked && excuse.is_none_or(|since| name.told >= since));
        in_use
            .map(|name| (name.parent, (excuse.is_none() && name.cached_until > walked).then(|| name.name.clone())))
            .collect()
    }

    /// Makes a call that may have come by a path, and so ends a try. A lookup is only a part of one.
    pub(super) async fn by_path<T>(&self, caller: Caller, call: impl Future<Output = Result<T>>) -> Result<T> {
        let (began, outcome) = (self.moment(), call.await);
        let now = self.moment();
        let retries = &mut self.state.lock().retries;
        match outcome {
            Err(Errno::STALE) if retries.threads.get(&caller.pid).is_some_and(|retry| retry.refused > began) => {}
            Err(Errno::STALE) => retries.refuse(caller, now),
            _ => drop(retries.threads.remove(&caller.pid)),
        }
        outcome
    }
}
