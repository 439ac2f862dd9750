//! Planning, starting and watching jobs.

use std::collections::BTreeMap;

use wasctl_objects::Level;
use wasctl_partition::Step;
use wasctl_proto::api::work_order::{self, Plain};
use wasctl_proto::api::{JobInfo, JobList, JobState, Part, PlannedStep, StartJob, StoredCount, WorkOrder, WorkPlan};
use wasctl_proto::{ErrorKind, ExtentId, PartitionId, Result};
use wasctl_stream::{Action, Chore, Member, Target, Task};

use super::{nodes, stamps};
use crate::Node;
use crate::jobs::{Conversion, Job, State, Work};
use crate::registry::Command;
use crate::wording::names;

const MOST_STEPS: usize = 10_000;

/// The work, and its title.
async fn understand(node: &Node, order: WorkOrder) -> Result<(Work, String)> {
    let unknown = || ErrorKind::Unsupported.because("the stamp does not know this kind of job; upgrade its nodes");
    let which = |extent: Option<u64>| extent.map_or("all extents".into(), |id| format!("extent {id}"));
    Ok(match order.work.ok_or_else(unknown)? {
        work_order::Work::Plain(plain) => match Plain::try_from(plain).map_err(|_| unknown())? {
            Plain::Repair => (Work::Chore(Chore::Repair), "repair".into()),
            Plain::Scrub => (Work::Chore(Chore::Scrub), "scrub".into()),
            Plain::Rebalance => (Work::Chore(Chore::Rebalance), "rebalance".into()),
            Plain::Collect => (Work::Collect, "gc".into()),
            Plain::Upgrade => (Work::Upgrade, "upgrade".into()),
            Plain::Check => (Work::Check { read_all: true }, "fsck".into()),
            Plain::QuickCheck => (Work::Check { read_all: false }, "quick fsck".into()),
        },
        work_order::Work::Drain(part) => {
            let disk = part.disk.as_ref().map(|disk| format!("{disk} of ")).unwrap_or_default();
            (Work::Drain(nodes::target(node, &part).await?), format!("drain {disk}{}", part.node))
        }
        work_order::Work::Encode(coding) => {
            let code = coding.code.as_deref().map(str::parse).transpose()?;
            (
                Work::Chore(Chore::Encode { extent: coding.extent.map(ExtentId), code }),
                format!("encode {}", which(coding.extent)),
            )
        }
        work_order::Work::Decode(coding) => (
            Work::Chore(Chore::Decode { extent: coding.extent.map(ExtentId) }),
            format!("decode {}", which(coding.extent)),
        ),
        work_order::Work::Convert(work_order::Conversion { account, container, policy }) => {
            let title = format!("convert {account}/{container} to policy {policy}");
            (Work::Convert(Conversion { account, container, policy }), title)
        }
        work_order::Work::Compact(id) => (Work::Compact(PartitionId(id)), format!("compact partition {id}")),
    })
}

pub(super) async fn plan(node: &Node, order: WorkOrder) -> Result<WorkPlan> {
    let plain = |action: String| PlannedStep { action, ..PlannedStep::default() };
    let mut steps = Vec::new();
    match understand(node, order).await?.0 {
        Work::Chore(chore) => {
            steps.extend(planned(node, chore.clone()).await?);
            if chore == Chore::Rebalance {
                let members = node.streams.members().await?;
                steps.extend(node.partitions.rebalance(true).await?.iter().map(|step| plain(in_words(step, &members))));
            }
        }
        Work::Drain(target) => {
            let mut partitions = node.partitions.list().await?;
            partitions.retain(|partition| target == Target::Node(partition.server.id));
            steps.extend(partitions.iter().map(|partition| plain(format!("move partition {}", partition.id))));
            steps.extend(planned(node, Chore::Drain(target)).await?);
        }
        Work::Upgrade => {
            steps.extend(node.plan_upgrade().await?.iter().map(|domain| plain(format!("restart {}", names(domain)))))
        }
        Work::Convert(conversion) => {
            let action = format!("copy into policy {}", conversion.policy);
            let step =
                |(extent, bytes): (ExtentId, _)| PlannedStep { action: action.clone(), extent: Some(extent.0), bytes };
            steps.extend(conversion.plan(node).await?.into_iter().map(step));
        }
        Work::Collect => steps.extend(node.partitions.plan_collection().await?.into_iter().map(|(extent, bytes)| {
            let action = if bytes == 0 { "delete" } else { "copy the live bytes, and delete" };
            PlannedStep { action: action.into(), extent: Some(extent.0), bytes }
        })),
        Work::Check { .. } | Work::Compact(_) => {
            return Err(ErrorKind::Unsupported.because("this job finds its work as it goes, so it has no plan to show"));
        }
    }
    Ok(bounded(steps))
}

pub(super) fn bounded(mut steps: Vec<PlannedStep>) -> WorkPlan {
    let omitted = steps.len().saturating_sub(MOST_STEPS) as u64;
    steps.truncate(MOST_STEPS);
    WorkPlan { steps, omitted }
}

fn in_words(step: &Step, members: &[Member]) -> String {
    match *step {
        Step::Split(id) => format!("split partition {id}"),
        Step::Merge(first, second) => format!("merge partitions {first} and {second}"),
        Step::Move(id, to) => {
            let name = members.iter().find(|member| member.id == to).map_or("another node", |member| &member.name);
            format!("move partition {id} to {name}")
        }
    }
}

pub(super) async fn planned(node: &Node, chore: Chore) -> Result<Vec<PlannedStep>> {
    let (tasks, survey) = (node.streams.plan(chore).await?, node.streams.survey().await?);
    let disks = survey.nodes.iter().flat_map(|node| node.disks.iter().map(move |disk| (node, disk)));
    let names: BTreeMap<_, _> =
        disks.map(|(node, disk)| (disk.id, format!("{}:{}", node.member.name, disk.path.display()))).collect();
    let name = |disk| names.get(&disk).cloned().unwrap_or_else(|| disk.to_string());
    let step = |task: Task| {
        let action = match task.action {
            Action::Repair => "repair".into(),
            Action::Scrub => "scrub".into(),
            Action::Move { from, to } => format!("move from {} to {}", name(from), name(to)),
            Action::Leave(_) => "move".into(),
            Action::Convert(Some(code)) => format!("encode as {code}"),
            Action::Convert(None) => "decode".into(),
        };
        PlannedStep { action, extent: Some(task.extent.0), bytes: task.bytes }
    };
    Ok(tasks.into_iter().map(step).collect())
}

/// Work that cannot even begin is refused here, with its own kind of error, and never becomes a job.
pub(super) async fn start(node: &Node, call: StartJob) -> Result<JobInfo> {
    if call.bytes_a_second == Some(0) {
        return Err(ErrorKind::Invalid.because("a rate of zero would never end"));
    }
    let (work, title) = understand(node, call.order).await?;
    match &work {
        Work::Chore(chore @ (Chore::Encode { .. } | Chore::Decode { .. })) => {
            drop(node.streams.plan_from(chore, Default::default()).await?)
        }
        Work::Drain(target) => node.streams.drain(*target).await?,
        Work::Upgrade => drop(node.plan_upgrade().await?),
        Work::Compact(id) => drop(node.partitions.show(*id).await?),
        Work::Convert(conversion) => conversion.find(node).await.map(drop)?,
        Work::Chore(_) | Work::Collect | Work::Check { .. } => {}
    }
    let job = Job::new(call.nonce, work, title, call.bytes_a_second, node.host.wall_time());
    let id = node.registry.apply(Command::Submit(Box::new(job))).await?;
    node.registry.job(id).await.map(info)
}

pub(super) async fn undo_drain(node: &Node, part: &Part) -> Result<()> {
    let target = nodes::target(node, part).await?;
    if let Some(job) =
        node.registry.jobs().await?.iter().find(|job| job.ended.is_none() && job.work == Work::Drain(target))
    {
        return Err(
            ErrorKind::Conflict.because(format_args!("it is still being drained; run `wasctl job cancel {}`", job.id))
        );
    }
    node.undo_drain(target).await
}

pub(super) async fn list(node: &Node) -> Result<JobList> {
    let (own, shared) = tokio::join!(node.registry.jobs(), node.location.jobs());
    Ok(JobList { jobs: own?.into_iter().map(info).chain(shared.into_iter().map(stamps::job_info)).collect() })
}

pub(super) async fn cancel(node: &Node, id: u64) -> Result<JobInfo> {
    node.registry.apply(Command::Cancel(id)).await?;
    node.registry.job(id).await.map(info)
}

pub(super) fn info(job: Job) -> JobInfo {
    let state = match job.state {
        State::Running => JobState::Running,
        State::Cancelling => JobState::Cancelling,
        State::Done => JobState::Done,
        State::Failed => JobState::Failed,
        State::Cancelled => JobState::Cancelled,
    };
    let count = |(account, Level { bytes, objects })| StoredCount { account, bytes, objects };
    JobInfo {
        id: job.id,
        title: job.title,
        state: state.into(),
        stage: job.progress.stage,
        done: job.progress.done,
        total: job.progress.total,
        failed: job.progress.failed,
        bytes: job.progress.bytes,
        started: job.started.0,
        ended: job.ended.map(|ended| ended.0),
        findings: job.progress.findings,
        counted: job.progress.counted.into_iter().map(count).collect(),
        damaged_extents: job.progress.damaged.iter().map(|extent| extent.0).collect(),
        ..JobInfo::default()
    }
}
