//! A rolling restart, one upgrade domain at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::sleep;
use wasctl_proto::{Backoff, ErrorKind, Result};
use wasctl_stream::{Chore, Member};

use super::runner::Run;
use crate::Node;
use crate::control::Request;
use crate::wording::{counted, names};

const RETURN_LIMIT: Duration = Duration::from_secs(120);
const HAND_OVER_LIMIT: Duration = Duration::from_secs(3);

impl Node {
    /// The upgrade domains in the order that they would restart, unless the stamp cannot spare one of them.
    pub(crate) async fn plan_upgrade(&self) -> Result<Vec<Vec<Member>>> {
        let members = self.streams.members().await?;
        let processes = self.processes(&members).await;
        if let Some(silent) = members.iter().find(|member| !processes.contains_key(&member.id)) {
            return Err(
                ErrorKind::Conflict.because(format_args!("{} is down; start it or remove it first", silent.name))
            );
        }
        let domains = domains(members);
        for domain in &domains {
            self.check_outage(domain).await.map_err(|error| {
                error.kind.because(format_args!(
                    "a rolling upgrade would interrupt service: {error}; if a pause will do, restart the nodes \
                     yourself (`systemctl restart wasctl-node`, or `wasctl down` and `wasctl up`)"
                ))
            })?;
        }
        Ok(domains)
    }
}

fn domains(members: Vec<Member>) -> Vec<Vec<Member>> {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    members.into_iter().for_each(|member| domains.entry(member.upgrade_domain.clone()).or_default().push(member));
    domains.into_values().collect()
}

pub(super) async fn run(run: &Run<'_>) -> Result<String> {
    let (node, members) = (run.node, run.node.streams.members().await?);
    if run.progress(|progress| progress.old_runs.is_empty()) {
        let processes = node.processes(&members).await;
        if processes.len() < members.len() {
            return Err(ErrorKind::Unavailable.because("a node is down; start it or remove it first"));
        }
        run.progress(|progress| progress.old_runs = processes.iter().map(|(id, process)| (*id, process.run)).collect());
    }
    run.save().await?;
    let (domains, old_runs) = (domains(members.clone()), run.progress(|progress| progress.old_runs.clone()));
    for (done, domain) in (0..).zip(&domains) {
        run.progress(|progress| (progress.done, progress.total) = (done, domains.len() as u64));
        // One that is silent may have been told to restart by the leader before this one.
        let processes = node.processes(domain).await;
        let is_old = |member: &Member, run| old_runs.get(&member.id) == Some(&run);
        let old: Vec<_> = domain
            .iter()
            .filter_map(|member| Some((member, processes.get(&member.id)?.run)))
            .filter(|(member, run)| is_old(member, *run))
            .collect();
        if !old.is_empty() {
            vacate(run, domain).await?;
            run.stage(format!("restarting {}", names(domain)));
            try_join_all(old.iter().map(|&(member, run)| restart(node, member, run)).collect::<Vec<_>>()).await?;
        }
        await_return(run, domain, is_old).await?;
        readmit(node, domain).await?;
    }
    run.progress(|progress| progress.done = progress.total);
    Ok(format!("restarted {} in {}", counted(members.len(), "node"), counted(domains.len(), "upgrade domain")))
}

/// Leaves the domain with nothing that the stamp would miss.
async fn vacate(run: &Run<'_>, domain: &[Member]) -> Result<()> {
    let node = run.node;
    run.stage("bringing copies up to date");
    for task in node.streams.plan(Chore::Repair).await? {
        node.streams.perform(&task).await?;
    }
    node.check_outage(domain).await.map_err(|error| error.context("stopped"))?;
    run.stage(format!("moving partitions off {}", names(domain)));
    try_join_all(domain.iter().map(|member| node.partitions.set_draining(member.id, true)).collect::<Vec<_>>()).await?;
    if domain.iter().all(|member| member.id != node.me.id) {
        return Ok(());
    }
    // This job then goes on at the next leader. One that has been restarted need not hand over again.
    let mut others = node.streams.members().await?;
    others.retain(|member| node.group.voters().contains(&member.id) && !domain.contains(member));
    others.sort_by(|a, b| a.upgrade_domain.cmp(&b.upgrade_domain));
    for successor in others {
        node.group.hand_over(successor.id).await?;
        sleep(HAND_OVER_LIMIT).await;
    }
    Err(ErrorKind::Unavailable.because("no other voter took over as the leader"))
}

/// The node may end before it has answered.
async fn restart(node: &Node, member: &Member, run: u64) -> Result<()> {
    node.tell(member, Request::Restart { run })
        .await
        .or_else(|error| if error.is_transient() { Ok(()) } else { Err(error) })
}

async fn await_return(run: &Run<'_>, domain: &[Member], is_old: impl Fn(&Member, u64) -> bool) -> Result<()> {
    run.stage(format!("waiting for {}", names(domain)));
    let mut backoff = Backoff::within(RETURN_LIMIT);
    loop {
        let processes = run.node.processes(domain).await;
        let is_new = domain.iter().all(|member| processes.get(&member.id).is_some_and(|now| !is_old(member, now.run)));
        if is_new {
            let mut reports = run.node.streams.survey().await?.nodes;
            reports.retain(|report| domain.contains(&report.member));
            if reports
                .iter()
                .all(|report| report.up && report.disks.iter().all(|disk| disk.draining || disk.usage.is_some()))
            {
                return Ok(());
            }
        }
        if !backoff.wait().await {
            let names = names(domain);
            return Err(
                ErrorKind::Io.because(format_args!("stopped: {names} did not come back with every disk; see its log"))
            );
        }
    }
}

async fn readmit(node: &Node, members: &[Member]) -> Result<()> {
    for member in members {
        if !node.registry.agenda.peek(|agenda| agenda.retiring.contains(&member.id)) {
            node.partitions.set_draining(member.id, false).await?;
        }
    }
    Ok(())
}

pub(super) async fn readmit_all(node: &Node) -> Result<()> {
    readmit(node, &node.streams.members().await?).await
}
