//! Emptying a node or a disk, so that it can be unplugged.

use std::time::Duration;

use wasctl_proto::{Backoff, ErrorKind, Result};
use wasctl_stream::{Chore, Target};

use super::chores;
use super::runner::Run;
use crate::Node;
use crate::control::Request;
use crate::registry::Command;

/// Nothing new is placed on the target, so a further round finds only what was being written meanwhile.
const ROUNDS: usize = 10;
const UNSEAT_LIMIT: Duration = Duration::from_secs(150);

pub(super) async fn run(run: &Run<'_>, target: Target) -> Result<String> {
    let node = run.node;
    node.streams.drain(target).await?;
    if let Target::Node(id) = target {
        run.stage("moving its partitions");
        node.partitions.set_draining(id, true).await?;
        // What a node that is down had hold of is let go by the others, once its leases have run out.
        if let Some(member) = node.streams.members().await?.iter().find(|member| member.id == id) {
            node.tell::<()>(member, Request::Reap).await.ok();
        }
        run.stage("giving its vote to another node");
        node.registry.apply(Command::Retire(id, true)).await?;
        let mut backoff = Backoff::within(UNSEAT_LIMIT);
        while node.group.voters().contains(&id) || node.location.guide().votes(id) {
            if !backoff.wait().await {
                return Err(ErrorKind::Conflict
                    .because("too few other nodes are up to vote in its place; start them, and drain it again"));
            }
        }
    }
    for _ in 0..ROUNDS {
        if !chores::perform(run, &Chore::Drain(target)).await? {
            return Ok("it holds nothing now, and can be stopped and removed".into());
        }
        if run.progress(|progress| progress.failed) > 0 {
            break;
        }
    }
    Err(ErrorKind::Io
        .because("some copies could not be moved, so do not unplug it; mend the cause, and drain it again"))
}

impl Node {
    pub(crate) async fn undo_drain(&self, target: Target) -> Result<()> {
        if let Target::Node(id) = target {
            self.registry.apply(Command::Retire(id, false)).await?;
            self.partitions.set_draining(id, false).await?;
        }
        self.streams.cancel_drain(target).await
    }
}
