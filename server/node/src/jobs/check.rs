//! `fsck`: each layer's invariants, from the bottom up.

use wasctl_partition::Problem;
use wasctl_proto::{ExtentId, Result};
use wasctl_stream::{Chore, CopyHealth, ExtentReport};

use super::chores;
use super::runner::Run;
use crate::admin::counted;

pub(super) async fn run(run: &Run<'_>, read_all: bool) -> Result<String> {
    if read_all {
        chores::perform(run, &Chore::Scrub).await?;
        run.progress(|progress| {
            // What could not be read is a finding of the check, and no failure of it.
            progress.failed = 0;
            if progress.mended > 0 {
                progress.find(format!("found and mended {}", counted(progress.mended, "damaged copy")));
            }
        });
    }
    let extents = check_extents(run).await?;
    let partitions = check_partitions(run).await?;
    let verdict =
        if run.progress(|progress| progress.findings.is_empty()) { "all is sound" } else { "something is wrong" };
    Ok(format!("checked {} and {}: {verdict}", counted(extents, "extent"), counted(partitions, "partition")))
}

async fn check_extents(run: &Run<'_>) -> Result<u64> {
    run.stage("checking extents");
    let (mut after, mut count) = (ExtentId(0), 0);
    loop {
        let page = run.node.streams.extents(after).await?;
        for extent in &page {
            run.progress(|progress| {
                if extent.margin.is_none() {
                    progress.note_damaged(extent.id);
                }
                fault_of(extent).into_iter().for_each(|fault| progress.find(format!("extent {} {fault}", extent.id)));
            });
        }
        count += page.len() as u64;
        match page.last() {
            Some(last) => after = last.id,
            None => return Ok(count),
        }
    }
}

fn fault_of(extent: &ExtentReport) -> Option<String> {
    let good = extent.copies.iter().filter(|copy| copy.health == CopyHealth::Good).count();
    if extent.margin.is_none() {
        Some("cannot be read whole".into())
    } else if good < extent.wanted {
        Some(format!("has {good} of its {} copies", extent.wanted))
    } else {
        extent.streams.is_empty().then(|| "is in no stream".into())
    }
}

fn in_words(problem: &Problem) -> String {
    match &problem.row {
        Some((name, key)) => format!("row {} of {}: {}", key.escape_ascii(), name.bytes.escape_ascii(), problem.fault),
        None => problem.fault.clone(),
    }
}

async fn check_partitions(run: &Run<'_>) -> Result<u64> {
    run.stage("checking partitions");
    let partitions = run.node.partitions.list().await?;
    for partition in &partitions {
        let findings: Vec<String> = match run.node.partitions.check(partition.id).await {
            Ok(problems) => problems.iter().map(in_words).collect(),
            // It has been split or merged meanwhile.
            Err(error) if error.kind == wasctl_proto::ErrorKind::NotFound => {
                return Box::pin(check_partitions(run)).await;
            }
            Err(error) => vec![error.to_string()],
        };
        run.progress(|progress| {
            findings.iter().for_each(|finding| progress.find(format!("partition {}: {finding}", partition.id)))
        });
    }
    Ok(partitions.len() as u64)
}
