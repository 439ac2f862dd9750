//! `doctor`: gathers facts about this machine and each node, and has them judged. It changes nothing.

mod judge;
#[cfg(test)]
mod tests;

use std::time::Duration;

use futures::future::join_all;
use jiff::SignedDuration;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use wasctl_node::{Checkup, DiskFacts, Question, counted};
use wasctl_proto::{Door, Error, ErrorKind, Result, Timestamp, monitor_port};

use self::judge::{Clock, Finding, Verdict};
use crate::mounts::{self, Mount};
use crate::output::{Exit, Output, Record};
use crate::session::{Contact, Session, Stamp};

const HERE: &str = "this machine";
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
const CLOCK_SAMPLES: usize = 3;

pub(super) async fn run(session: &Session) -> Result<Output> {
    let mut findings = this_machine(session)?;
    let stamps = if session.known_stamps()?.is_empty() { Vec::new() } else { session.operated_stamps().await? };
    findings.extend(join_all(stamps.iter().map(|stamp| examine(stamp, stamps.len() > 1))).await.concat());
    let count = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    let (problems, warnings) = (count(Verdict::Problem), count(Verdict::Warning));
    let mut lines: Vec<_> = findings.iter().flat_map(Finding::lines).collect();
    lines.extend(stamps.is_empty().then(|| "No stamp is known here; `wasctl up` starts one.".into()));
    lines.push(format!("Found {} and {}.", counted(problems, "problem"), counted(warnings, "warning")));
    let records: Vec<_> = findings.iter().map(Finding::record).collect();
    let facts = Record::new().with("problems", problems).with("warnings", warnings).with("findings", records);
    Ok(Output::lines(lines, facts).with_exit(if problems > 0 { Exit::Degraded } else { Exit::Done }))
}

fn this_machine(session: &Session) -> Result<Vec<Finding>> {
    let mut findings = vec![judge::fuse(HERE, mounts::point::check_fuse(&mounts::Options::default()))];
    let dead = Mount::all(&session.home)?.into_iter().filter(|(_, process)| process.is_none());
    findings.extend(dead.map(|(mount, _)| judge::dead_mount(HERE, &mount.point)));
    findings.push(judge::open_files(HERE, &Checkup::of_process()));
    let stamps = session.home.local_stamps();
    let home = stamps.ancestors().skip(1).find(|path| path.exists()).unwrap_or(&stamps);
    findings.push(judge::disk(HERE, &DiskFacts::at(home.into(), false)));
    Ok(findings)
}

async fn examine(stamp: &Stamp, is_one_of_several: bool) -> Vec<Finding> {
    let subject = format!("stamp {}", stamp.name);
    if let Err(stopped) = stamp.check_running() {
        return vec![judge::stopped(&subject, &stopped)];
    }
    if stamp.profile.admin_key.is_none() {
        let probe = async |node: &wasctl_proto::Address| judge::ports(node.as_str(), &closed_ports(node).await);
        return join_all(stamp.profile.endpoints.iter().map(probe)).await;
    }
    let contacts = match stamp.contacts(is_one_of_several).await {
        Ok(contacts) => contacts,
        Err(error) => return vec![judge::stopped(&subject, &error)],
    };
    let (mut findings, mut clocks, mut answering) = (Vec::new(), Vec::new(), Vec::new());
    for (contact, clock) in contacts.iter().zip(join_all(contacts.iter().map(read_clock)).await) {
        match clock {
            Ok(clock) => (answering.push(contact), clocks.push(clock)).0,
            Err(error) => {
                findings.push(match stamp.local.as_ref().map(|it| it.place_of(&contact.name).check_present()) {
                    Some(Err(absent)) => judge::absent(&contact.label, &absent),
                    local => judge::silent(&contact.label, &error, local.is_some()),
                })
            }
        }
    }
    let mut checkups = Vec::new();
    for (found, checkup) in join_all(answering.iter().map(|contact| examine_node(contact, &answering))).await {
        findings.extend(found);
        checkups.extend(checkup);
    }
    findings.extend(judge::shared_devices(&subject, &checkups));
    findings.extend(judge::clocks(&subject, &clocks));
    findings
}

async fn examine_node(node: &Contact, all: &[&Contact]) -> (Vec<Finding>, Option<(String, Checkup)>) {
    let (label, reach) = (&node.label, Question::Reach(all.iter().map(|peer| peer.address.clone()).collect()));
    let (closed, reached, checkup) = tokio::join!(
        closed_ports(&node.address),
        node.ask::<Vec<Result<()>>>(&reach),
        node.ask::<Checkup>(&Question::Checkup)
    );
    let reached = reached.unwrap_or_else(|error| vec![Err(error); all.len()]);
    let missed = all.iter().zip(reached).filter_map(|(peer, outcome)| Some((peer.label.clone(), outcome.err()?)));
    let mut findings = vec![judge::ports(label, &closed)];
    findings.extend((all.len() > 1).then(|| judge::peers(label, &missed.collect::<Vec<_>>())));
    match &checkup {
        Ok(checkup) => {
            findings.push(judge::open_files(label, checkup));
            findings.extend(judge::disks(label, checkup));
        }
        Err(error) => findings.push(judge::unexamined(label, error)),
    }
    (findings, checkup.ok().map(|checkup| (label.clone(), checkup)))
}

/// The quickest of a few readings, which is the surest.
async fn read_clock(node: &Contact) -> Result<Clock> {
    let mut best: Option<Clock> = None;
    for _ in 0..CLOCK_SAMPLES {
        let (asked, here) = (Instant::now(), jiff::Timestamp::now());
        let there: Timestamp = node.ask(&Question::Time).await?;
        let doubt = SignedDuration::try_from(asked.elapsed() / 2).unwrap_or_default();
        let lead = SignedDuration::from_nanos_i128(i128::from(there.0) - here.as_nanosecond()) - doubt;
        best = best.filter(|best| best.doubt < doubt).or(Some(Clock { node: node.label.clone(), lead, doubt }));
    }
    best.ok_or_else(|| ErrorKind::Unavailable.because("it did not tell its time"))
}

async fn closed_ports(node: &wasctl_proto::Address) -> Vec<(String, Error)> {
    let (host, own) = node.host_and_port().unwrap_or_default();
    let doors = Door::ALL.map(|door| (door.label(), door.port(own)));
    let ports = [("node", Ok(own))].into_iter().chain(doors).chain([("metrics", monitor_port(own))]);
    let probe = async |(name, port): (&str, Result<u16>)| {
        let address = format!("{host}:{}", port.ok()?);
        let connected = timeout(CONNECT_LIMIT, TcpStream::connect(&address)).await;
        let error = connected.unwrap_or_else(|late| Err(late.into())).err()?;
        Some((format!("{address} ({name})"), error.into()))
    };
    join_all(ports.map(probe)).await.into_iter().flatten().collect()
}
