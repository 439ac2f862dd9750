//! `fsck`: each layer's invariants, from the bottom up.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use wasctl_objects::{Damage, Level, Recount};
use wasctl_partition::Problem;
use wasctl_proto::{ErrorKind, Result};
use wasctl_stream::{Chore, CopyHealth, ExtentReport};

use super::chores;
use super::runner::Run;
use crate::wording::counted;

/// The accounts whose counts the job keeps.
const MOST_COUNTED: usize = 1000;
const MOST_ROUNDS: usize = 20;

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
    let mut damage = Damage::default();
    let partitions = check_partitions(run, &mut damage).await?;
    let files = check_files(run, damage).await;
    let stored = check_tallies(run).await;
    let verdict =
        if run.progress(|progress| progress.findings.is_empty()) { "all is sound" } else { "something is wrong" };
    let (extents, partitions) = (counted(extents, "extent"), counted(partitions, "partition"));
    let (inodes, stored) =
        (counted(files, "inode"), [counted(stored.bytes, "byte"), counted(stored.objects, "object")]);
    Ok(format!("checked {extents}, {partitions} and {inodes}, and counted {}: {verdict}", stored.join(" in ")))
}

async fn check_extents(run: &Run<'_>) -> Result<u64> {
    run.stage("checking extents");
    let mut count = 0;
    let check = |extent: &ExtentReport| {
        count += 1;
        if extent.margin.is_none() {
            run.progress(|progress| progress.note_damaged(extent.id));
        }
        if let Some(fault) = fault_of(extent) {
            run.progress(|progress| progress.find(format!("extent {} {fault}", extent.id)));
        }
        Ok(())
    };
    run.node.streams.for_each_extent(check).await?;
    Ok(count)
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

/// The faults in the rows of files are left in `damage`, to be told by name.
///
/// A partition that is not found has been split or merged meanwhile, and a further round checks what took its place.
/// In the last round, that is a finding like any other error.
async fn check_partitions(run: &Run<'_>, damage: &mut Damage) -> Result<u64> {
    run.stage("checking partitions");
    let (mut checked, mut round) = (BTreeSet::new(), 0);
    loop {
        round += 1;
        let ids: BTreeSet<_> = run.node.partitions.list().await?.iter().map(|partition| partition.id).collect();
        for id in &ids - &checked {
            let findings: Vec<String> = match run.node.partitions.check(id).await {
                Ok(mut problems) => {
                    problems.retain(|found| {
                        !found.row.as_ref().is_some_and(|(name, key)| damage.note(name, key, &found.fault))
                    });
                    problems.iter().map(in_words).collect()
                }
                Err(error) if error.kind == ErrorKind::NotFound && round < MOST_ROUNDS => {
                    tracing::debug!(partition = %id, "a partition was split or merged during the check");
                    continue;
                }
                Err(error) => vec![error.to_string()],
            };
            checked.insert(id);
            for finding in findings {
                run.progress(|progress| progress.find(format!("partition {id}: {finding}")));
            }
        }
        if ids.is_subset(&checked) {
            return Ok(ids.len() as u64);
        }
    }
}

/// Yields what the stamp's own accounts store.
async fn check_tallies(run: &Run<'_>) -> Level {
    run.stage("counting what accounts store");
    let recount = Box::pin(run.node.front_end.objects().recount()).await.unwrap_or_else(|error| Recount {
        findings: vec![format!("what accounts store could not be counted: {error}")],
        ..Recount::default()
    });
    let (total, mut counted) = (recount.counted.values().copied().sum(), Vec::from_iter(recount.counted));
    counted.sort_by_key(|(_, level)| Reverse(level.bytes));
    counted.truncate(MOST_COUNTED);
    run.progress(|progress| {
        progress.counted = counted;
        recount.findings.into_iter().for_each(|finding| progress.find(finding));
    });
    total
}

async fn check_files(run: &Run<'_>, damage: Damage) -> u64 {
    run.stage("checking files");
    let (inodes, findings) = match run.node.front_end.objects().check_files(damage).await {
        Ok(checked) => (checked.inodes, checked.findings),
        Err(error) => (0, vec![format!("the files could not be checked: {error}")]),
    };
    run.progress(|progress| findings.into_iter().for_each(|finding| progress.find(finding)));
    inodes
}
