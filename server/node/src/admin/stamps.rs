//! Joined stamps, and where accounts are.

use std::collections::BTreeMap;

use wasctl_location::{Account, Chart, JobReport, Migration, Order, Phase, Stamp, Verdict};
use wasctl_objects::{Role, check_account_name};
use wasctl_proto::api::move_account::Kind;
use wasctl_proto::api::{
    AccountPlace, EnrolStamp, Enrolment, JobInfo, JobState, LocateAccount, MigrationPlan, MoveAccount, OpenAccount,
    PlacePage, SecondaryInfo, StampInfo, StampList, migration_plan,
};
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, ErrorKind, Result};

use crate::{Node, StampIdentity};

const PAGE_ACCOUNTS: usize = 2000;
const MOST_FIRST_NODES: usize = 64;
const LONGEST_NAME: usize = 63;

pub(super) async fn enrol(node: &Node, own: &StampIdentity, call: EnrolStamp) -> Result<Enrolment> {
    let nodes: Vec<_> = call.nodes.iter().map(Address::new).collect();
    if !(1..=MOST_FIRST_NODES).contains(&nodes.len()) || !(1..=LONGEST_NAME).contains(&call.name.len()) {
        return Err(ErrorKind::Invalid.because("a new stamp needs a name, and the addresses of its first nodes"));
    }
    if let Some(stray) = nodes.iter().find(|new| is_loopback(new) != is_loopback(node.host.address())) {
        return Err(ErrorKind::Invalid.because(format_args!(
            "nodes at {stray} and {} could not reach each other: either all joined stamps are on loopback or none is",
            node.host.address()
        )));
    }
    if call.name == own.name {
        return Err(ErrorKind::Exists.because(format_args!("stamp {} exists already", own.name)));
    }
    if own.joined && !node.location.guide().is_joined().await? {
        return Err(unheard(node));
    }
    node.location.enrol(own.region.clone(), call.name.clone(), call.region.clone(), nodes).await?;
    let keys = own.enrolment(1, call.nodes);
    Ok(Enrolment { stamp: call.name, region: call.region, joined: true, pressure_points: false, ..keys })
}

fn unheard(node: &Node) -> wasctl_proto::Error {
    ErrorKind::Unavailable.because(format_args!(
        "stamp {} has yet to hear from the stamps that it joins; check that they reach its nodes",
        node.location.guide().stamp()
    ))
}

pub(super) async fn list(node: &Node) -> Result<StampList> {
    if !node.is_joined().await? {
        return Ok(StampList { stamps: Vec::new(), current: true, settled: true });
    }
    let guide = node.location.guide();
    let (current, roster) = (guide.refresh_patiently().await, guide.roster());
    if roster.stamps.is_empty() {
        return Err(unheard(node));
    }
    let mut counts = BTreeMap::<String, (u64, u64)>::new();
    guide.chart(|chart| {
        for (_, account) in chart.accounts_after("") {
            counts.entry(account.primary.clone()).or_default().0 += 1;
            account.secondaries.iter().for_each(|stamp| counts.entry(stamp.clone()).or_default().1 += 1);
        }
    });
    let stamps = roster.stamps.iter().map(|(name, stamp)| {
        let (accounts, secondaries) = counts.get(name).copied().unwrap_or_default();
        StampInfo {
            name: name.clone(),
            region: stamp.region.clone(),
            nodes: stamp.nodes.iter().map(|seat| seat.address.to_string()).collect(),
            nodes_up: stamp.nodes.iter().filter(|seat| seat.up).count() as u64,
            voters: stamp.nodes.iter().filter(|seat| seat.votes).count() as u64,
            accounts,
            secondaries,
            joining: stamp.phase == Phase::Enrolled,
            migrate_above_percent: stamp.migrate_above,
        }
    });
    Ok(StampList { stamps: stamps.collect(), current, settled: current && guide.chart(Chart::is_settled) })
}

pub(super) async fn remove(node: &Node, name: &str, lost: bool) -> Result<()> {
    let location = node.joined().await?;
    if !lost {
        hand_over_ledgers(node, name).await?;
    }
    location.remove(name, lost).await
}

/// The stamp has to be empty first, or an account could be deleted there after the others have been handed over.
async fn hand_over_ledgers(node: &Node, name: &str) -> Result<()> {
    let guide = node.location.guide();
    if !guide.refresh_patiently().await {
        return Err(ErrorKind::Unavailable.because("the location service does not answer; see `wasctl status`"));
    }
    guide.chart(|chart| chart.check_removal(name, false))?;
    let roster = guide.roster();
    let has_served = |stamp: &&Stamp| matches!(stamp.phase, Phase::Serving | Phase::Unlisted);
    let Some(leaving) = roster.stamps.get(name).filter(has_served) else { return Ok(()) };
    if !leaving.is_up() {
        return Err(ErrorKind::Conflict.because(format_args!(
            "cannot remove stamp {name}: it does not answer, and has to hand over the ledgers of the accounts that were \
             deleted on it; start it, or add --lost, and bills will lack those accounts"
        )));
    }
    let staying = roster.stamps.iter().filter(|(other, stamp)| *other != name && has_served(stamp) && stamp.is_up());
    let alone = || ErrorKind::Unavailable.because(format_args!("no stamp is up to take the ledgers of stamp {name}"));
    let (heir, _) = staying.max_by_key(|(other, _)| *other == guide.stamp()).ok_or_else(alone)?;
    let handed = node.front_end.bequeath_ledgers(name, heir).await;
    handed.map_err(|error| error.context(format_args!("stamp {name} stays until stamp {heir} has its ledgers")))
}

pub(super) async fn open(node: &Node, call: OpenAccount) -> Result<AccountPlace> {
    check_account_name(&call.name)?;
    node.joined().await?.open(call.nonce, call.name.clone(), call.stamp, call.region).await?;
    locate(node, LocateAccount { name: call.name, survey: false }).await
}

pub(super) async fn locate(node: &Node, LocateAccount { name, survey }: LocateAccount) -> Result<AccountPlace> {
    let guide = node.location.guide();
    let is_joined = node.is_joined().await?;
    guide.refresh().await;
    let account = match guide.known_chart(|chart| chart.account(&name).cloned()) {
        Ok(account) => account?,
        // The stamp itself knows of an account that needs no lease.
        Err(unknown) => {
            return match node.front_end.objects().account(name.clone()).await {
                Ok(own) if own.standing.role == (Role::Primary { leased: false }) => {
                    let (stamp, answers) = (guide.stamp().into(), survey.then_some(true));
                    Ok(AccountPlace { name, stamp, created: own.created.0, answers, ..AccountPlace::default() })
                }
                Err(error) if !is_joined => Err(error),
                _ => Err(unknown),
            };
        }
    };
    let mut place = described(&name, &account);
    if survey {
        let condition = node.location.survey(&account).await;
        let copies = condition.copies.into_iter().map(|copy| SecondaryInfo {
            stamp: copy.stamp,
            answers: Some(copy.answers),
            problem: copy.problem,
            lag_millis: copy.lag.map(|lag| lag.as_millis() as u64),
            kept_until: copy.kept_until.map(|time| time.0),
        });
        (place.answers, place.secondaries) = (Some(condition.primary_answers), copies.collect());
    }
    Ok(place)
}

pub(super) async fn places(node: &Node, after: &str) -> Result<PlacePage> {
    let guide = node.joined().await?.guide();
    guide.refresh().await;
    guide.known_chart(|chart| {
        let page = chart.accounts_after(after).take(PAGE_ACCOUNTS);
        PlacePage { places: page.map(|(name, account)| described(name, account)).collect() }
    })
}

fn described(name: &str, account: &Account) -> AccountPlace {
    let secondary = |stamp: &String| SecondaryInfo { stamp: stamp.clone(), ..SecondaryInfo::default() };
    AccountPlace {
        name: name.into(),
        stamp: account.primary.clone(),
        created: account.id,
        secondaries: account.secondaries.iter().map(secondary).collect(),
        former_stamps: account.formers.iter().cloned().collect(),
        job: account.job(),
        answers: None,
    }
}

pub(super) async fn order(node: &Node, call: MoveAccount) -> Result<JobInfo> {
    let location = node.joined().await?;
    let kind =
        Kind::try_from(call.kind).map_err(|_| ErrorKind::Unsupported.because("the stamp does not know this move"))?;
    let order = match (kind, call.stamp) {
        (Kind::Replicate, Some(to)) => Order::Replicate(to),
        (Kind::StopReplicating, Some(to)) => Order::StopReplicating(to),
        (Kind::Migrate, Some(to)) => Order::Migrate(to),
        (Kind::FailOver, Some(to)) => Order::FailOver(to),
        (Kind::FailOver, None) => Order::FailOver(location.freshest(&call.name, None).await?),
        (Kind::ForceFailOver, to) => {
            // The lease is not withheld for a failover that could not succeed.
            location.freshest(&call.name, to.as_deref()).await?;
            Order::Force(to)
        }
        (_, None) => return Err(ErrorKind::Invalid.because("this move needs the name of a stamp")),
    };
    location.order(call.nonce, call.name, order).await.map(job_info)
}

pub(super) fn job_info(JobReport { job, stage, bytes, stalled }: JobReport) -> JobInfo {
    let state = match (&job.verdict, job.ended) {
        (Some(Verdict::Cancelled(_)), None) => JobState::Cancelling,
        (_, None) => JobState::Running,
        (Some(Verdict::Done(_)), _) => JobState::Done,
        (Some(Verdict::Cancelled(_)), _) => JobState::Cancelled,
        _ => JobState::Failed,
    };
    JobInfo {
        id: job.id,
        title: job.title,
        state: state.into(),
        stage,
        done: (state == JobState::Done).into(),
        total: 1,
        bytes,
        started: job.started.0,
        ended: job.ended.map(|ended| ended.0),
        stalled_millis: stalled.map(|time| time.as_millis() as u64),
        kept_until: job.kept_until.map(|time| time.0),
        ..JobInfo::default()
    }
}

pub(super) fn plan(migrations: Vec<Migration>) -> MigrationPlan {
    let step =
        |Migration { account, from, to, bytes, job }| migration_plan::Migration { account, from, to, bytes, job };
    MigrationPlan { migrations: migrations.into_iter().map(step).collect() }
}
