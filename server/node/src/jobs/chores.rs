//! Jobs that go through extents one by one, and garbage collection.

use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};
use wasctl_proto::{ErrorKind, ExtentId, Result};
use wasctl_stream::{Action, Chore, Task};

use super::runner::Run;
use crate::control::Request;
use crate::wording::counted;

const TASKS_AT_ONCE: usize = 4;
/// The pause before each further try, which lets the manager notice a node that has just died.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

pub(super) async fn run(run: &Run<'_>, chore: &Chore) -> Result<String> {
    perform(run, chore).await?;
    let (done, failed, mended) =
        run.progress(|progress| (progress.done - progress.failed, progress.failed, progress.mended));
    let extents = counted(done, "extent");
    let mut parts = vec![match chore {
        Chore::Repair | Chore::Conform { .. } => format!("repaired {extents}"),
        Chore::Scrub => format!("read {extents} back and mended {}", counted(mended, "damaged copy")),
        Chore::Encode { .. } => format!("coded {extents}"),
        Chore::Decode { .. } => format!("restored the replicas of {extents}"),
        Chore::Rebalance | Chore::Drain(_) => format!("moved {}", counted(done, "copy")),
    }];
    if *chore == Chore::Rebalance {
        run.stage("balancing partitions");
        parts.push(format!(
            "made {} to partitions",
            counted(run.node.partitions.rebalance(false).await?.len(), "change")
        ));
    }
    if failed > 0 {
        parts.push(format!("{} failed", counted(failed, "step")));
    }
    if matches!(chore, Chore::Repair | Chore::Scrub) {
        let survey = run.node.streams.survey().await?;
        if survey.degraded_extents > 0 {
            parts.push(format!(
                "copies of {} have to wait for a node or a disk",
                counted(survey.degraded_extents, "extent")
            ));
        }
        if survey.unavailable_extents > 0 {
            parts.push(format!(
                "{} cannot be read; `wasctl fsck` names the files",
                counted(survey.unavailable_extents, "extent")
            ));
            return Err(ErrorKind::Damaged.because(parts.join("; ")));
        }
    }
    Ok(parts.join("; "))
}

/// Plans the chore and performs its tasks, noting those that fail. Says whether there were any tasks.
pub(super) async fn perform(run: &Run<'_>, chore: &Chore) -> Result<bool> {
    // Any other chore's plan leaves out by itself what an earlier leader did.
    let first = if *chore == Chore::Scrub { run.progress(|progress| progress.scrubbed).next() } else { ExtentId(0) };
    let (mut rest, mut had_tasks) = (Some(first), false);
    while let Some(from) = rest {
        run.stage("planning");
        let part = run.node.streams.plan_from(chore, from).await?;
        (rest, had_tasks) = (part.rest, had_tasks || !part.tasks.is_empty());
        perform_all(run, chore, part.tasks).await;
    }
    Ok(had_tasks)
}

async fn perform_all(run: &Run<'_>, chore: &Chore, tasks: Vec<Task>) {
    let (count, started, mut bytes) = (tasks.len() as u64, Instant::now(), 0);
    run.progress(|progress| progress.total = progress.done + count);
    run.stage(if *chore == Chore::Scrub { "reading extents" } else { "copying extents" });
    let paced = move |task: Task| {
        bytes += task.bytes;
        let due =
            run.job.bytes_a_second.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(bytes as f64 / rate as f64));
        async move {
            sleep_until(started + due).await;
            (attempt(run, &task).await, task)
        }
    };
    let mut outcomes = stream::iter(tasks).map(paced).buffered(TASKS_AT_ONCE);
    while let Some((outcome, task)) = outcomes.next().await {
        run.progress(|progress| {
            (progress.done, progress.bytes) = (progress.done + 1, progress.bytes + task.bytes);
            if task.action == Action::Scrub {
                progress.scrubbed = task.extent;
            }
            match outcome {
                Ok(mended) => progress.mended += mended,
                Err(error) => {
                    progress.failed += 1;
                    let (named, cause) = (format!("extent {}", task.extent), error.to_string());
                    progress.find(if cause.starts_with(&named) { cause } else { format!("{named}: {cause}") });
                    if error.kind == ErrorKind::Damaged {
                        progress.note_damaged(task.extent);
                    }
                }
            }
        });
    }
}

async fn attempt(run: &Run<'_>, task: &Task) -> Result<u64> {
    let mut outcome = run.node.streams.perform(task).await;
    for pause in RETRY_PAUSES {
        if outcome.as_ref().is_err_and(|error| error.is_transient() || error.kind == ErrorKind::Conflict) {
            sleep(pause).await;
            outcome = run.node.streams.perform(task).await;
        }
    }
    outcome
}

/// Garbage is let go from the top layer down: files, then the extents that they were in, then disk space.
pub(super) async fn collect(run: &Run<'_>) -> Result<String> {
    let node = run.node;
    let before = node.streams.survey().await?.stored_bytes();
    run.stage("letting go of deleted files");
    let members = node.streams.members().await?;
    let processes = node.processes(&members).await;
    let answering = members.iter().filter(|member| processes.contains_key(&member.id));
    let reaps: Vec<_> = answering.map(|member| node.tell::<()>(member, Request::Reap)).collect();
    join_all(reaps).await.into_iter().collect::<Result<()>>()?;
    node.front_end.release_for_removed_nodes().await?;
    run.stage("rewriting extents that are mostly garbage");
    node.partitions.collect_garbage_at(run.job.bytes_a_second).await?;
    run.stage("deleting extents");
    node.streams.sweep().await?;
    let freed = before.saturating_sub(node.streams.survey().await?.stored_bytes());
    run.progress(|progress| progress.bytes = freed);
    Ok(format!("freed {} on disk", bytesize::ByteSize(freed).display().iec()))
}
