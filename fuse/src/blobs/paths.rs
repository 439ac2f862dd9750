//! Catches calls that the kernel's cache of names has led to the wrong inode.
//!
//! A call names an inode, not the path to it, and for a second the kernel may follow a name that
//! another client has since moved or replaced. So the names that it was lately given, for the inode
//! and the directories above, are checked. `ESTALE` makes it look the whole path up again, once;
//! a second `ESTALE` would reach the program, so no thread is refused twice for one cause.

use bytes::Bytes;

use super::nodes::NAME_IN_USE;
use super::{Blobs, Moment};
use crate::tree::{Caller, Errno, Result};

const MAX_WARNED: usize = 256;

impl Blobs {
    /// Fails with `ESTALE` if the caller may have come to one of the inodes by a stale name.
    pub(super) async fn check_paths(&self, caller: Caller, numbers: &[u64], since: Moment) -> Result<()> {
        if self.is_second_try(caller, since) {
            return Ok(());
        }
        let (mut queue, mut next, mut stale) = (numbers.to_vec(), 0, Vec::new());
        while let Some(&number) = queue.get(next) {
            next += 1;
            for (parent, name) in self.names_in_use(caller, number, since) {
                let Ok(directory) = self.id(parent) else { continue };
                if self.entry(directory.home, &name, since).await?.is_none_or(|id| id.number != number) {
                    stale.push((number, parent, name));
                }
                if !queue.contains(&parent) {
                    queue.push(parent);
                }
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        let mut state = self.state.lock();
        for (number, parent, stale) in stale {
            let names = state.nodes.get_mut(number).into_iter().flat_map(|node| &mut node.names);
            for name in names.filter(|name| name.parent == parent && name.name == stale) {
                if name.warned.len() == MAX_WARNED {
                    name.warned.remove(0);
                }
                name.warned.push(caller.pid);
            }
        }
        Err(Errno::STALE)
    }

    fn names_in_use(&self, caller: Caller, number: u64, now: Moment) -> Vec<(u64, Bytes)> {
        let state = self.state.lock();
        let names = state.nodes.get(number).into_iter().flat_map(|node| &node.names);
        let in_use = names.filter(|name| name.told + NAME_IN_USE > now && !name.warned.contains(&caller.pid));
        in_use.map(|name| (name.parent, name.name.clone())).collect()
    }

    /// Whether the caller has just looked its whole path up anew, for an open that was refused.
    pub(super) fn is_second_try(&self, caller: Caller, now: Moment) -> bool {
        self.state.lock().nodes.second_tries.get(&caller.pid).is_some_and(|refused| *refused + NAME_IN_USE > now)
    }

    /// Notes how an open ended. Its second try is never refused, however fast others replace the file.
    pub(super) fn end_try<T>(&self, caller: Caller, outcome: Result<T>) -> Result<T> {
        let now = self.moment();
        let second_tries = &mut self.state.lock().nodes.second_tries;
        match outcome {
            Err(Errno::STALE) => second_tries.insert(caller.pid, now),
            _ => second_tries.remove(&caller.pid),
        };
        outcome
    }
}
