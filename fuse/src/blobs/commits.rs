//! Sends changes, and takes their outcomes in.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout_at};
use wasctl_proto::Error;
use wasctl_proto::api::step::Action;
use wasctl_proto::api::{Change, Changed, FileTime, Inode, InodeId, Step};
use wasctl_proto::front::Staged;

use super::{Blobs, State};
use crate::tree::{Errno, Result};

/// How long an outcome waits for that of an earlier change of the same directory, which it overtook.
const REORDER_WAIT: Duration = Duration::from_millis(5);

/// Counts a change as under way.
struct UnderWay<'a>(&'a Blobs);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.state.lock().changes_under_way -= 1;
        self.0.changed.notify_waiters();
    }
}

/// What a change left.
pub(super) struct Outcome {
    pub(super) inode: Inode,
    pub(super) progress: u64,
    /// The number of each inode that changed, and its link count.
    pub(super) touched: Vec<(u64, u32)>,
}

impl Blobs {
    /// Makes a change that has no data.
    pub(super) async fn change<T>(
        &self,
        steps: Vec<Step>,
        then: impl FnOnce(&mut State, Outcome) -> T + Send,
    ) -> wasctl_proto::Result<T> {
        self.commit(self.context.now(), steps, &Bytes::new().into(), then).await
    }

    /// Takes steps on one inode, after its buffered writes and under any lock that this mount holds on it.
    pub(super) async fn edit<T>(
        &self,
        id: InodeId,
        actions: Vec<Action>,
        to_errno: fn(Error) -> Errno,
        then: impl FnOnce(&mut State, Outcome) -> T + Send,
    ) -> Result<T> {
        self.drain(id.number).await?;
        let turn = self.turn(id.number).unwrap_or_default();
        let _turn = turn.lock().await;
        let fence = self.state.lock().files.get(&id.number).and_then(|file| file.fence());
        let steps = fence.into_iter().chain(actions).map(|action| Step::on(id, action)).collect();
        self.change(steps, then).await.map_err(to_errno)
    }

    /// `then` runs in the moment in which the outcome enters the cache.
    pub(super) async fn commit<T>(
        &self,
        now: FileTime,
        steps: Vec<Step>,
        data: &Staged,
        then: impl FnOnce(&mut State, Outcome) -> T + Send,
    ) -> wasctl_proto::Result<T> {
        let _changing = self.changing.read().await;
        self.state.lock().changes_under_way += 1;
        let _under_way = UnderWay(self);
        // The kernel's pages follow these by themselves.
        let is_seen = |step: &&Step| {
            matches!(step.action, Some(Action::Write(_) | Action::Resize(_) | Action::Allocate(_) | Action::Copy(_)))
        };
        let content_steps = steps.iter().filter(is_seen).count() as u64;
        let changed = self.client.change(Change { now, steps, ticket: None }, data).await?;
        self.await_turn(&changed).await;

        let Changed { inode, deltas, progress } = changed;
        let touched =
            deltas.iter().flat_map(|delta| &delta.inodes).map(|inode| (inode.id.number, inode.links)).collect();
        let now = self.moment();
        let mut state = self.state.lock();
        deltas.into_iter().for_each(|delta| state.cache.apply(delta, now));
        state.nodes.note_own_change(&inode, content_steps);
        Ok(then(&mut state, Outcome { inode, progress, touched }))
    }

    async fn await_turn(&self, changed: &Changed) {
        let deadline = Instant::now() + REORDER_WAIT;
        loop {
            let progress = pin!(self.changed.notified());
            let is_early = {
                let state = self.state.lock();
                state.changes_under_way > 1 && changed.deltas.iter().any(|delta| state.cache.is_early(delta))
            };
            if !is_early || timeout_at(deadline, progress).await.is_err() {
                return;
            }
        }
    }
}
